"""Only what is needed is read, and only once."""

import io
import shutil
from collections import Counter

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

from grazing_core import InputError, fetch
from grazing_core.intake.workflow.fetch.receipts import last_settings
from grazing_core.intake.workflow.repair import repair
from grazing_core.project.folder import Project
from grazing_core.project.series import load_series
from grazing_core.sources.stac import batches, windows
from grazing_core.sources.stac.remote import PAGE_BYTES
from harness import builders, stac_items
from harness.stac_items import SCENE, planetary

WIDE = builders.grid(1024, 1024)
RED_FILE = "/files/sentinel-2-l2a/S2_2023-06-01/B04.tif"


@pytest.fixture(scope="module")
def noise():
    """Values that do not compress, so that each block fills several pages."""
    return np.random.default_rng(0).integers(1100, 9000, WIDE.shape).astype("uint16")


def with_area(path, shape):
    project = Project.create(path)
    with project.runs.create("area") as draft:
        draft.write_table("area", gpd.GeoDataFrame(geometry=[shape], crs=builders.CRS).to_crs(4326))
    return project


def times_each_block_was_read(server, path):
    with rasterio.open(io.BytesIO(server.files[path])) as file:
        middles = {
            (row, column): int(file.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", 1)) + 3 * PAGE_BYTES
            for (row, column), _ in file.block_windows(1)
        }
    return Counter(
        block
        for name, first, last in server.reads
        for block, middle in middles.items()
        if name == path and first <= middle <= last
    )


def test_scattered_parcels_read_only_their_blocks_and_each_once(tmp_path, server, noise):
    planetary(server, "2023-06-01", red=noise, geobox=WIDE)
    corners = {"a": (300, 300), "b": (1500, 1900), "c": (9000, 9000), "across": (5000, 8000)}
    shapes = {name: builders.plot(east, south, 300, 200) for name, (east, south) in corners.items()}
    project = builders.project_with(tmp_path / "p", builders.fields(shapes))
    fetch(project, [2023], stac_url=server.url)
    assert times_each_block_was_read(server, RED_FILE) == {(0, 0): 1, (3, 3): 1, (3, 1): 1, (3, 2): 1}
    means = {
        name: noise[s // 10 :, e // 10 :][:20, :30].mean() / 1e4 - 0.1 for name, (e, s) in corners.items()
    }
    assert dict(load_series(project)[["field_id", "B04"]].to_numpy()) == pytest.approx(means, abs=1e-4)


def test_an_area_gets_every_pixel_in_batches_of_bounded_size(tmp_path, server, noise, monkeypatch):
    monkeypatch.setattr(windows, "GROUP_PIXELS", 256**2)
    monkeypatch.setattr(windows, "BLOCK_M", 2560)
    planetary(server, "2023-06-01", red=noise, geobox=WIDE)
    inner = WIDE[20:480, 20:480]
    project = with_area(tmp_path / "p", inner.extent.geom)
    fetch(project, [2023], stac_url=server.url)
    stored = project.imagery().read(inner)["B04"].to_numpy()[0]
    np.testing.assert_allclose(stored, noise[20:480, 20:480] / 1e4 - 0.1, atol=1e-6)
    assert project.runs.current("fetched").table("windows")["batch"].nunique() == 4
    assert times_each_block_was_read(server, RED_FILE) == {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 1}


def test_a_coarser_resolution_reads_overviews(tmp_path, server, noise):
    planetary(server, "2023-06-01", red=noise, geobox=WIDE, overviews=True)
    project = with_area(tmp_path / "p", WIDE.extent.geom)
    fetch(project, [2023], stac_url=server.url, resolution=40)
    stored = project.imagery().read(WIDE.zoom_out(4))["B04"].to_numpy()[0]
    np.testing.assert_allclose(stored, noise.reshape(256, 4, 256, 4).mean((1, 3)) / 1e4 - 0.1, atol=2e-4)
    assert server.bytes_served < len(server.files[RED_FILE]) / 5


def test_samples_narrow_the_fetch_of_an_area(tmp_path, server, noise):
    planetary(server, "2023-06-01", red=noise, geobox=WIDE)
    project = with_area(tmp_path / "p", WIDE.extent.geom)
    points = gpd.GeoSeries([builders.plot(1000, 1000, 1, 1).centroid], crs=builders.CRS)
    points.to_file(tmp_path / "samples.gpkg")
    fetch(project, [2023], stac_url=server.url, samples=tmp_path / "samples.gpkg")
    assert times_each_block_was_read(server, RED_FILE) == {(0, 0): 1}


def test_a_coarse_fetch_around_samples_leaves_the_fields_resolution(project, server, tmp_path):
    planetary(server, "2023-06-01")
    fetch(project, [2023], stac_url=server.url)
    planetary(server, "2022-06-01")
    project.fields()[["geometry"]].to_file(tmp_path / "samples.gpkg")
    fetch(project, [2022], stac_url=server.url, samples=tmp_path / "samples.gpkg", resolution=20)
    assert (last_settings(project).years, last_settings(project).resolution) == ((2022,), 10)


def test_a_batch_holds_a_bounded_number_of_values(project, server, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_VALUES", 1)
    for day in ("2023-06-01", "2023-06-02"):
        planetary(server, day)
    fetch(project, [2023], stac_url=server.url)
    assert [len(piece.dates) for piece in project.imagery().pieces] == [1, 1]


def test_bands_under_solid_cloud_are_not_downloaded(project, server):
    planetary(server, "2023-06-01", scl=9)
    planetary(server, "2023-06-06")
    fetch(project, [2023], stac_url=server.url)
    assert RED_FILE not in {path for path, _, _ in server.reads}
    assert load_series(project)["clear"].tolist() == [False, True] * 2


def test_a_place_that_was_always_cloudy_is_cloudy_rather_than_off_the_imagery(project, server):
    planetary(server, "2023-06-01", scl=9)
    fetch(project, [2023], stac_url=server.url)
    assert load_series(project)["clear"].tolist() == [False, False]
    assert project.runs.current("series").table("coverage")["share_on_imagery"].tolist() == pytest.approx(
        [1, 1]
    )


def test_a_later_run_fetches_only_new_dates(project, server):
    planetary(server, "2023-06-01")
    planetary(server, "2023-06-03", red=0, nir=0, scl=0)
    stac_items.elevation(server, 100)
    fetch(project, [2023], stac_url=server.url)
    imagery, server.reads = project.runs.ids("imagery"), []
    assert "Nothing new" in fetch(project, [2023], stac_url=server.url).summary
    assert (server.reads, project.runs.ids("imagery")) == ([], imagery)

    planetary(server, "2023-06-06")
    fetch(project, [2023], stac_url=server.url)
    assert server.scenes_read == {"S2_2023-06-06"}
    assert len(load_series(project)) == 4


def test_a_reprocessed_scene_replaces_its_day(project, server):
    planetary(server, "2021-06-01", red=700, baseline="03.00", name="first")
    fetch(project, [2021], stac_url=server.url)
    planetary(server, "2021-06-01", red=1500, baseline="05.00", name="reprocessed")
    fetch(project, [2021], stac_url=server.url)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05, 0.05])


def test_a_new_field_is_fetched_for_the_dates_already_held(tmp_path, server):
    planetary(server, "2023-06-01")
    shapes = {"north": builders.plot(100, 100, 200, 200)}
    project = builders.project_with(tmp_path / "p", builders.fields(shapes))
    fetch(project, [2023], stac_url=server.url)
    builders.project_with(
        project.root, builders.fields(shapes | {"south": builders.plot(800, 800, 200, 200)})
    )
    fetch(project, [2023], stac_url=server.url)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05, 0.05])


def test_imagery_lost_from_the_disk_is_fetched_again(project, server):
    for day in ("2022-06-01", "2023-06-01"):
        planetary(server, day)
    fetch(project, [2022, 2023], stac_url=server.url)
    shutil.rmtree(project.tiles_folder / f"{project.imagery().pieces[-1].name}.zarr")
    repair(project)
    server.reads = []
    fetch(project, [2022, 2023], stac_url=server.url)
    assert server.scenes_read == {"S2_2023-06-01"}
    assert np.nanmax(project.imagery().read(SCENE)["B04"], axis=(1, 2)) == pytest.approx([0.05, 0.05])


def test_a_dry_run_gives_the_size_and_reads_nothing(project, server):
    planetary(server, "2023-06-01")
    result = fetch(project, [2023], stac_url=server.url, dry_run=True)
    assert result["new_dates"]["optical"] == 1
    assert result["estimated_download_bytes"] > 0
    assert (server.reads, bool(project.imagery())) == ([], False)


def test_a_fetch_that_cannot_fit_on_the_disk_is_refused_before_it_starts(project, server, monkeypatch):
    planetary(server, "2023-06-01")
    usage = shutil.disk_usage(project.root)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InputError, match=r"has 1\.0 kB free"):
        fetch(project, [2023], stac_url=server.url)
    assert server.reads == []


def test_a_continent_is_refused_without_a_search(tmp_path, server):
    project = with_area(tmp_path / "p", shapely.box(0, 4_500_000, 1_000_000, 6_000_000))
    with pytest.raises(InputError, match="coarser --resolution"):
        fetch(project, [2023], stac_url=server.url)
    assert server.requests == []


def test_many_parcels_make_few_searches():
    spots = np.random.default_rng(0).uniform((11, 55), (19, 63), (5000, 2))
    boxes = windows.search_boxes(gpd.GeoSeries(shapely.points(spots), crs=4326))
    assert len(boxes) == 9
    assert shapely.contains_xy(shapely.union_all(shapely.box(*np.array(boxes).T)), *spots.T).all()
