"""A fetch that keeps only series gives what a fetch of imagery gives."""

import numpy as np
import pandas as pd
import pytest
import shapely

from grazing_core import InputError, fetch, forget, history, repair, undo, update
from grazing_core.intake.workflow.fetch import plan, receipts
from grazing_core.project.series import load_series, series_run
from grazing_core.sources.stac import batches, windows
from harness import builders, stac_items
from harness.builders import plot
from harness.stac_items import SCENE, earth_search, planetary, radar
from harness.stac_server import Fault

EAST = builders.grid(120, 120, left=500_980, top=5_600_020)
ORIGIN = (builders.LEFT, builders.TOP)
# With blocks of 640 m, their edges lie 620 m east and south of the origin. The two tiles overlap at 980 m.
SHAPES = {
    "inside": plot(105, 95, 200, 210),
    "on two blocks": plot(503, 207, 250, 150),
    "on four blocks": shapely.Point(ORIGIN[0] + 640, ORIGIN[1] - 600).buffer(130),
    "on two tiles": plot(900, 800, 420, 170),
    "in two parts": plot(100, 900, 60, 60).union(plot(1500, 100, 80, 80)),
    "a point": shapely.Point(ORIGIN[0] + 333, ORIGIN[1] - 777),
    "over the edge": plot(300, 1100, 200, 130),
    "a twin": plot(105, 95, 200, 210),
    "far off": plot(9000, 9000, 100, 100),
}
TWO = {name: SHAPES[name] for name in ("inside", "on two blocks")}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(windows, "GROUP_PIXELS", 32**2)
    monkeypatch.setattr(windows, "BLOCK_M", 640)


def farm(path, shapes=TWO, **columns):
    return builders.project_with(path, builders.fields(shapes, **columns))


def series_only(project, server, years=2023, **options):
    return fetch(project, years, stac_url=server.url, keep="series", **options)


def varied(server, day, seed=0, geobox=SCENE, **options):
    red, nir = np.random.default_rng(seed).integers((1200, 3000), (2200, 6000), (120, 120, 2)).T
    return planetary(server, day, red, nir, geobox=geobox, name=f"{day}-{geobox.transform.c:.0f}", **options)


def assert_same_series(one, other):
    pd.testing.assert_frame_equal(load_series(one), load_series(other), check_like=True, atol=2e-6)


def test_series_and_coverage_equal_those_from_imagery(tmp_path, server, small_blocks):
    cloud, swath, snow = np.full((3, *SCENE.shape), 4)
    cloud[20:66, 40:70], swath[:, 66:], snow[:20] = 9, 0, 0
    wintry = {"B03": (np.where(snow, 1500, 8000), "uint16"), "B11": (2000, "uint16")}
    varied(server, "2023-06-01", 1, scl=cloud, more=wintry)
    varied(server, "2023-06-01", 2, EAST, baseline="03.00", more=wintry)
    varied(server, "2023-06-06", 3, scl=swath)
    varied(server, "2023-06-06", 4, EAST, scl=9)
    for geobox in (SCENE, EAST):
        power = np.random.default_rng(5).gamma(4, 0.02, SCENE.shape)
        radar(server, f"2023-06-06T05:{geobox is EAST:02d}:00Z", power, power / 5, geobox=geobox)
    full, lean = farm(tmp_path / "full", SHAPES), farm(tmp_path / "lean", SHAPES)
    fetch(full, 2023, stac_url=server.url)
    bytes_for_imagery, server.reads = server.bytes_served, []
    result = series_only(lean, server)
    assert result["new_dates"] == {"optical": 2, "radar": 1} and server.bytes_served <= bytes_for_imagery
    assert not lean.imagery() and not list(lean.tiles_folder.glob("*.zarr"))
    assert_same_series(lean, full)
    series = load_series(lean)
    assert series["field_id"].nunique() == 8 and 4 < series["clear"].sum() < 12
    columns = ["field_id", "pixels", "share_on_imagery"]
    coverages = (series_run(project).table("coverage", columns) for project in (lean, full))
    pd.testing.assert_frame_equal(*coverages, rtol=1e-5)
    assert lean.missing_data() == ""
    assert "Nothing new" in series_only(lean, server).summary


def test_the_spread_is_the_standard_deviation_of_the_clear_pixels(tmp_path, server):
    nir, scl = np.full(SCENE.shape, 5000), np.full(SCENE.shape, 4)
    nir[:, 64:], nir[:, 72:], scl[:, 72:] = 2500, 9000, 9
    earth_search(server, "2023-06-01", 1500, nir, scl=scl, collection="sentinel-2-c1-l2a")
    project = farm(tmp_path, {"even": plot(100, 100, 200, 200), "uneven": plot(500, 200, 300, 100)})
    series_only(project, server)
    assert load_series(project)["NDVI_spread"].tolist() == pytest.approx(
        [0, np.std([35 / 45] * 12 + [10 / 20] * 8)], abs=1e-5
    )


def test_a_fetch_that_stopped_between_the_halves_of_a_field_reads_only_what_is_left(
    tmp_path, server, monkeypatch, small_blocks
):
    varied(server, "2023-06-01")
    stopped, whole = farm(tmp_path / "stopped"), farm(tmp_path / "whole")
    series_only(whole, server)
    add = receipts.Receipt.add

    def add_and_stop(*arguments):
        add(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(receipts.Receipt, "add", add_and_stop)
        series_only(stopped, server)
    assert load_series(stopped)["field_id"].tolist() == ["inside"]
    assert "missing" in stopped.missing_data()
    fetch(stopped, 2023, stac_url=server.url)
    assert sum(len(piece.read_rows(stopped.tiles_folder)) for piece in stopped.imagery().pieces) == 2
    assert_same_series(stopped, whole)
    assert stopped.missing_data() == ""


def test_each_fetch_is_one_change_that_undo_takes_back(tmp_path, server, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_VALUES", 1)
    monkeypatch.setattr(receipts, "PUBLISHING_SHARE", np.inf)
    project = farm(tmp_path)
    for day in ("2023-06-01", "2023-06-06"):
        planetary(server, day)
    series_only(project, server)
    planetary(server, "2023-06-11")
    server.reads = []
    assert update(project)["new_dates"] == {"optical": 1, "radar": 0}
    assert server.scenes_read == {"S2_2023-06-11"} and len(load_series(project)) == 6
    changes = history(project)["changes"]
    assert [change["what"][:22] for change in changes[:-1]] == ["Fetched series of 2023"] * 2

    files = len(list(project.tiles_folder.glob("*.parquet")))
    undo(project)
    assert len(load_series(project)) == 4
    forget(project, changes[0]["id"])
    assert len(list(project.tiles_folder.glob("*.parquet"))) < files
    assert fetch(project, 2023, stac_url=server.url)["new_dates"]["optical"] == 1
    assert len(load_series(project)) == 6 and "Nothing" in repair(project).summary


def test_changed_boundaries_lack_series_and_say_so_until_an_update_fetches_them(tmp_path, server):
    for day in ("2021-06-01", "2023-06-01"):
        varied(server, day)
    project = farm(tmp_path / "p")
    series_only(project, server, [2021, 2023])
    shapes = {
        "renamed": TWO["inside"],
        "on two blocks": plot(503, 207, 200, 150),
        "new": plot(50, 900, 90, 90),
    }
    farm(project.root, shapes)
    assert set(load_series(project)["field_id"]) == {"renamed"}
    assert project.missing_data().startswith("Series are missing for 2 fields")
    update(project)
    fetch(full := farm(tmp_path / "full", shapes), [2021, 2023], stac_url=server.url)
    assert_same_series(project, full)
    assert project.missing_data() == ""


def test_a_boundary_that_returns_says_that_it_has_missed_dates(tmp_path, server):
    planetary(server, "2023-06-01")
    series_only(project := farm(tmp_path), server)
    farm(tmp_path, {"inside": TWO["inside"]})
    planetary(server, "2023-06-06")
    update(project)
    farm(tmp_path)
    assert len(load_series(project)) == 3 and "missing for 1 field" in project.missing_data()
    update(project)
    assert len(load_series(project)) == 4 and project.missing_data() == ""


def test_a_date_that_is_lost_leaves_no_field_waiting_and_the_loss_of_all_stores_nothing(tmp_path, server):
    for day in ("2023-06-01", "2023-06-06"):
        planetary(server, day)
    project, server.faults = farm(tmp_path), [Fault("/files/", 404)]
    with pytest.raises(InputError, match="error 404"):
        series_only(project, server)
    assert project.imagery().pieces == []
    server.faults = [Fault("06-01/", 404)]
    assert any("cannot deliver" in note for note in series_only(project, server).notes)
    assert len(load_series(project)) == 2 and project.missing_data() == ""


def test_each_year_is_averaged_over_its_own_boundaries(tmp_path, server):
    for day in ("2022-06-01", "2023-06-01"):
        varied(server, day)
    fields = builders.fields(TWO, boundary_year=[2022, 2023]).assign(field_id="a")
    full, lean = (builders.project_with(tmp_path / name, fields) for name in ("full", "lean"))
    fetch(full, [2022, 2023], stac_url=server.url)
    series_only(lean, server, [2022, 2023])
    assert_same_series(lean, full)
    assert lean.missing_data() == ""


def test_reprocessed_scenes_refused_bands_and_failed_days_are_read_later(tmp_path, server):
    for day in ("2023-06-01", "2023-06-06", "2023-06-11"):
        planetary(server, day, more={"B01": (1300, "uint16")})
    server.faults += [Fault("06-06/B01", 404), Fault("06-11/B04", 503)]
    project = farm(tmp_path)
    with pytest.raises(InputError, match="error 503"):
        series_only(project, server)
    assert load_series(project)["B01"].tolist() == pytest.approx([0.03, np.nan] * 2, nan_ok=True)
    server.faults = []
    planetary(server, "2023-06-01", 1700, baseline="05.10", name="again", more={"B01": (1300, "uint16")})
    assert series_only(project, server)["new_dates"]["optical"] == 3
    series = load_series(project)
    assert series["B01"].tolist() == pytest.approx([0.03] * 6)
    assert series["B04"].tolist() == pytest.approx([0.07, 0.05, 0.05] * 2)
    server.reads = []
    series_only(project, server)
    assert server.reads == []


def test_a_damaged_piece_is_named_and_fetched_again_after_repair(tmp_path, server):
    planetary(server, "2023-06-01")
    series_only(project := farm(tmp_path), server)
    for path in project.tiles_folder.glob("*.parquet"):
        path.write_bytes(path.read_bytes().replace(b"PAR1", b"PAR2"))
    with pytest.raises(InputError, match="damaged"):
        load_series(project)
    repair(project)
    series_only(project, server)
    assert len(load_series(project)) == 2


def test_a_project_that_has_imagery_fetches_series_only_of_what_it_lacks(tmp_path, server):
    varied(server, "2023-06-01")
    mixed, full = farm(tmp_path / "mixed"), farm(tmp_path / "full")
    fetch(mixed, 2023, stac_url=server.url)
    varied(server, "2023-06-06", 1)
    assert series_only(mixed, server)["new_dates"]["optical"] == 1
    fetch(full, 2023, stac_url=server.url)
    assert_same_series(mixed, full)
    assert mixed.missing_data() == ""


@pytest.mark.parametrize(("km", "keep"), [(26, "imagery"), (29, "series")])
def test_a_few_fields_count_as_large_from_ten_gigabytes_a_year(tmp_path, km, keep):
    """760 km² at 12 bytes a pixel on 110 days."""
    assert plan.usual_keep(farm(tmp_path, {"station": plot(0, 0, 1000 * km, 1000 * km)}), 10) == keep


def test_a_large_project_keeps_series_and_says_so_unless_told_otherwise(tmp_path, server, monkeypatch):
    planetary(server, "2023-06-01")
    stac_items.elevation(server, 100)
    project = farm(tmp_path)
    assert fetch(project, 2023, stac_url=server.url, dry_run=True)["keep"] == "imagery"
    monkeypatch.setattr(plan, "MANY_FIELDS", 2)
    trial = fetch(project, 2023, stac_url=server.url, dry_run=True)
    assert "keeping only series" in trial.summary and "--keep imagery" in trial.notes[0]
    assert fetch(project, 2023, stac_url=server.url, keep="imagery")["keep"] == "imagery"
    assert fetch(project, 2023, stac_url=server.url)["keep"] == "imagery"
    with pytest.raises(InputError, match="need --keep imagery"):
        series_only(project, server, sensors="elevation")
