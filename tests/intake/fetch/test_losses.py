"""Files that are gone for good cost as little as they can, and are reported once."""

import numpy as np
import pytest

from grazing_core import InputError, fetch
from grazing_core.project.series import load_series
from harness.stac_items import SCENE, earth_search, planetary
from harness.stac_server import Fault

COASTAL = {"B01": (1300, "uint16")}


def fetched(project, server):
    return fetch(project, [2023], stac_url=server.url, sensors="optical")


def duplicates(server):
    planetary(server, "2023-06-01", red=1500, baseline="05.10", name="new", more=COASTAL)
    planetary(server, "2023-06-01", red=1600, baseline="05.00", name="old", more=COASTAL)


@pytest.mark.parametrize(("asset", "status"), [("B01", 404), ("B04", 403), ("SCL", 404), ("B08", 500)])
def test_a_healthy_duplicate_makes_up_for_a_file(project, server, asset, status):
    duplicates(server)
    server.faults.append(Fault(f"new/{asset}", status))
    assert not any("cannot deliver" in note for note in fetched(project, server).notes)
    series = load_series(project)
    assert series[["B01", "B04"]].to_numpy() == pytest.approx(np.array([[0.03, 0.06]] * 2))
    assert series["clear"].all()
    server.reads = []
    assert "Nothing new" in fetched(project, server).summary
    assert server.reads == []


def test_a_duplicate_makes_up_for_a_scene_whose_offset_cannot_be_judged(project, server):
    earth_search(server, "2023-06-01", 500, 4000, applied=False, name="b")
    earth_search(server, "2023-06-01", 600, 4000, applied=False, name="a")
    server.faults.append(Fault("/b/red", 404))
    fetched(project, server)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.06] * 2)


def test_a_day_does_without_a_minor_band(project, server):
    for day in ("2023-06-01", "2023-06-06"):
        planetary(server, day, more=COASTAL)
    server.faults.append(Fault("06-01/B01", 404))
    assert any("cannot deliver B01 on 2023-06-01" in note for note in fetched(project, server).notes)
    series = load_series(project)
    assert series["clear"].all()
    assert series["B01"].tolist() == pytest.approx([np.nan, 0.03] * 2, nan_ok=True)
    assert not any("B01" in note for note in fetched(project, server).notes)


def test_half_a_split_tile_stays_clear_without_a_band_that_the_other_half_has(project, server):
    for name, rows in (("north", slice(0, 60)), ("south", slice(60, 120))):
        seen = np.zeros(SCENE.shape, int)
        seen[rows] = 1
        more, outline = {"B01": (1300 * seen, "uint16")}, SCENE[rows].extent.geom
        planetary(
            server, "2023-06-01", 1500 * seen, 5000 * seen, 4 * seen, name=name, more=more, footprint=outline
        )
    server.faults.append(Fault("north/B01", 404))
    fetched(project, server)
    assert load_series(project)["clear"].tolist() == [True, True]


def test_days_of_closed_links_do_not_block_the_others_and_are_named_once(project, server):
    for day in range(1, 21):
        planetary(server, f"2023-06-{day:02d}")
    server.faults.append(Fault(r"06-(0[1-3]|09|1[01])/", 403))
    first = fetched(project, server)
    assert first["new_dates"] == {"optical": 14} and len(project.imagery().dates()) == 14
    (note,) = [note for note in first.notes if "cannot deliver" in note]
    assert "Sentinel-2 on 2023-06-01" in note and "3 more" in note and "error 403" in note
    assert project.missing_data() == ""

    second = fetched(project, server)
    assert "Nothing new" in second.summary
    assert not any("cannot deliver" in note for note in second.notes)

    server.faults = []
    assert fetched(project, server)["new_dates"] == {"optical": 6}


@pytest.mark.parametrize(("asset", "content"), [("B04", "truncated"), ("SCL", b"<html>Sorry</html>")])
def test_a_damaged_file_is_named_and_never_stored_as_cloud(project, server, asset, content):
    for day in ("2023-06-01", "2023-06-02"):
        planetary(server, day)
    path = f"/files/sentinel-2-l2a/S2_2023-06-02/{asset}.tif"
    server.files[path] = server.files[path][:-200] if content == "truncated" else content
    assert any("2023-06-02" in note and "damaged" in note for note in fetched(project, server).notes)
    assert project.imagery().dates().day.tolist() == [1]


def test_the_loss_of_every_date_is_an_error_each_time(project, server):
    planetary(server, "2023-06-01")
    server.faults.append(Fault("/files/", 404))
    for _ in range(2):
        with pytest.raises(InputError, match="error 404"):
            fetched(project, server)


@pytest.mark.parametrize("absent", [("B04", "B08"), ("B01",)])
def test_an_item_that_lacks_bands_does_not_displace_a_complete_one(project, server, absent):
    duplicates(server)
    for band in absent:
        del server.items[0]["assets"][band]
    fetched(project, server)
    series = load_series(project)
    assert series[["B01", "NDVI"]].to_numpy() == pytest.approx(np.array([[0.03, 0.34 / 0.46]] * 2), abs=1e-4)


def test_an_item_without_its_main_bands_is_never_stored_as_clear(project, server):
    planetary(server, "2023-06-01")
    del planetary(server, "2023-06-06", more=COASTAL)["assets"]["B08"]
    assert any("S2_2023-06-06" in note for note in fetched(project, server).notes)
    assert project.imagery().dates().day.tolist() == [1]


def test_a_block_on_all_new_dates_is_an_error_until_it_is_lifted(project, server):
    planetary(server, "2023-05-01")
    fetch(project, [2023], stac_url=server.url)
    for day in ("2023-06-01", "2023-06-06"):
        planetary(server, day)
    server.faults.append(Fault(r"06-0[16]/", 403))
    for _ in range(2):
        with pytest.raises(InputError, match="error 403"):
            fetch(project, [2023], stac_url=server.url)
        assert project.missing_data().startswith("2 Sentinel-2 dates are missing")
    server.faults.clear()
    fetch(project, [2023], stac_url=server.url)
    assert (len(project.imagery().dates()), project.missing_data()) == (3, "")


def test_a_minor_band_that_was_refused_is_fetched_once_it_is_given(project, server):
    for day in ("2023-06-01", "2023-06-06"):
        planetary(server, day, more=COASTAL)
    server.faults.append(Fault("06-01/B01", 403))
    fetched(project, server)
    server.reads = []
    assert "Nothing new" in fetched(project, server).summary
    assert server.reads == []

    server.faults = []
    assert fetched(project, server)["new_dates"] == {"optical": 1}
    assert load_series(project)["B01"].tolist() == pytest.approx([0.03] * 4)
    server.reads = []
    fetched(project, server)
    assert server.reads == []
