"""Several scenes on one day give one observation, on one grid."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine
from odc.geo.geobox import GeoBox

from grazing_core import fetch
from grazing_core.project.series import load_series, series_run
from harness import builders, stac_items
from harness.stac_items import SCENE, earth_search, planetary


def test_empty_pixels_do_not_hide_the_next_tile(project, server):
    left_empty = np.where(np.arange(120) < 60, 0, 1)
    planetary(server, "2023-06-01", red=1500 * left_empty, nir=5000 * left_empty, name="B")
    planetary(server, "2023-06-01T10:30:04Z", red=1800, name="A")
    fetch(project, [2023], stac_url=server.url)
    series = load_series(project)
    assert series["B04"].tolist() == pytest.approx([0.08, 0.05])
    assert series["clear"].all()


@pytest.mark.parametrize("order", [1, -1])
def test_the_newer_duplicate_wins_with_its_own_offset(project, server, order):
    earth_search(server, "2020-06-01", 700, 4000, baseline="02.14", name="S2A_32UNA_20200601_0_L2A")
    earth_search(server, "2020-06-01", 1500, 5000, "05.00", applied=False, name="S2A_32UNA_20200601_1_L2A")
    server.items = server.items[::order]
    fetch(project, [2020], stac_url=server.url)
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05, 0.05])
    assert server.scenes_read == {"S2A_32UNA_20200601_1_L2A"}


def test_both_halves_of_a_split_tile_are_kept(project, server):
    for name, rows, red in (("north", slice(0, 60), 1500), ("south", slice(60, 120), 1600)):
        seen = np.zeros(SCENE.shape, int)
        seen[rows] = 1
        planetary(
            server,
            "2023-06-01",
            red * seen,
            5000 * seen,
            4 * seen,
            name=name,
            footprint=SCENE[rows].extent.geom,
        )
    fetch(project, [2023], stac_url=server.url)
    series = load_series(project)
    assert series["field_id"].tolist() == ["north", "south"]
    assert series["B04"].tolist() == pytest.approx([0.05, 0.06])


def test_mask_and_bands_come_from_the_same_scene(project, server):
    scl = np.full(SCENE.shape, 4)
    scl[60:] = 9
    planetary(server, "2023-06-01", red=np.where(scl == 9, 9000, 1500), scl=scl, baseline="05.10", name="new")
    planetary(server, "2023-06-01", red=1700, baseline="04.00", name="old")
    fetch(project, [2023], stac_url=server.url)
    series = load_series(project)
    assert series["clear"].tolist() == [True, False]
    assert series["B04"][0] == pytest.approx(0.05)


@pytest.mark.parametrize("keep", ["imagery", "series"])
def test_a_field_on_a_zone_border_gets_one_grid(tmp_path, server, keep):
    field = gpd.GeoDataFrame(
        {"field_id": ["a"]}, geometry=[shapely.box(17.997, 59, 18.003, 59.003)], crs=4326
    )
    hectares = field.to_crs(3035).area[0] / 1e4
    project = builders.project_with(tmp_path / "p", field.assign(area_ha=hectares))
    # Each tile reaches a little past the middle of the field.
    for epsg, west in ((32633, 17.99), (32634, 17.999)):
        corner = gpd.GeoSeries([shapely.Point(west, 59.007)], crs=4326).to_crs(epsg)[0]
        left, top = corner.x // 20 * 20, corner.y // 20 * 20
        tile = builders.grid(120, 66, left=left, top=top, crs=f"EPSG:{epsg}")
        planetary(server, "2023-06-01", geobox=tile, name=f"T{epsg}")
    fetch(project, [2023], stac_url=server.url, keep=keep)
    assert server.scenes_read == {"T32633", "T32634"}
    assert len({piece.crs for piece in project.imagery().pieces}) == 1
    assert load_series(project)["B04"].tolist() == pytest.approx([0.05])
    (covered,) = series_run(project).table("coverage").itertuples()
    assert covered.share_on_imagery == pytest.approx(1)
    assert covered.pixels / 100 == pytest.approx(hectares, rel=0.002)


def test_pixels_from_the_next_zone_land_in_the_right_place(project, server):
    """The scene's values are the easting, in our zone, of each of its pixels."""
    other = GeoBox.from_bbox(SCENE.extent.to_crs(32631).buffer(200).boundingbox, resolution=20).zoom_out(0.5)
    x, y = other.transform @ np.meshgrid(np.arange(other.width) + 0.5, np.arange(other.height) + 0.5)
    east, _ = other.crs.transformer_to_crs(SCENE.crs)(x, y)
    planetary(server, "2023-06-01", red=2000 + east - builders.LEFT, geobox=other)
    planetary(server, "2023-06-06")
    fetch(project, [2023], stac_url=server.url)
    first_day = load_series(project, end="2023-06-01")
    assert (first_day["B04"] * 1e4 - 1000).tolist() == pytest.approx([200, 900], abs=1)


@pytest.mark.parametrize("east", [0, 110])
def test_coarse_pixels_land_in_the_right_place_inside_a_scene_and_at_its_edge(tmp_path, server, east):
    values = 1000 + 40 * (np.arange(120) // 2) + np.arange(120)[:, None] // 2
    planetary(server, "2023-06-01", more={"B11": (values, "uint16")})
    project = builders.project_with(
        tmp_path / "p", builders.fields({"a": builders.plot(east, 210, 200, 200)})
    )
    fetch(project, [2023], stac_url=server.url)
    stored = project.imagery().read(SCENE[20:45, 5:30])["B11"].to_numpy()[0]
    np.testing.assert_allclose(stored, values[20:45, 5:30] / 1e4 - 0.1, atol=1e-6)


def test_a_renamed_projection_field_changes_nothing(tmp_path, project, server):
    item = planetary(server, "2023-06-01", red=1100 + np.arange(120))
    twin = builders.project_with(tmp_path / "twin", project.fields())
    fetch(project, [2023], stac_url=server.url)
    del item["properties"]["proj:epsg"]
    for asset in item["assets"].values():
        asset["proj:code"] = "EPSG:32632"
    fetch(twin, [2023], stac_url=server.url)
    assert twin.imagery().pieces == project.imagery().pieces != []


def test_elevation_tiles_join_without_a_line(project, server):
    """The tiles meet inside the northern field."""
    second = 1 / 3600
    for name, west in (("west", 9.003 - 100 * second), ("east", 9.003)):
        tile = GeoBox((100, 100), Affine(second, 0, west, 0, -second, 50.56), 4326)
        x, y = tile.transform @ np.meshgrid(np.arange(100) + 0.5, np.arange(100) + 0.5)
        east, north = tile.crs.transformer_to_crs(SCENE.crs)(x, y)
        heights = 300 + 0.05 * (east - builders.LEFT) + 0.02 * (north - builders.TOP)
        stac_items.elevation(server, heights, tile, name=f"Copernicus_DSM_{name}")
    fetch(project, [2023], stac_url=server.url, sensors=["elevation"])
    assert len(server.scenes_read) == 2
    heights = project.imagery().read(builders.grid(100, 100), "elevation")["elevation"].to_numpy()
    assert np.diff(heights, axis=1) / 10 == pytest.approx(0.05, abs=1e-3)
    assert np.diff(heights, axis=0) / 10 == pytest.approx(-0.02, abs=1e-3)


def test_radar_is_averaged_in_power_and_stored_in_decibels(project, server):
    power = np.where(np.arange(120) % 2, 0.01, 0.19)
    stac_items.radar(server, "2023-06-01T05:30:00Z", power)
    stac_items.radar(server, "2023-06-13T05:30:00Z", np.where(np.arange(120) % 2, -1, 0.1))
    fetch(project, [2023], stac_url=server.url, sensors=["radar"], resolution=20)
    series = load_series(project)
    assert series["VV"].tolist() == pytest.approx([-10] * 4, abs=0.01)
    assert series["VH"].tolist() == pytest.approx([-20] * 4, abs=0.01)


def test_radar_passes_in_opposite_directions_never_share_an_image(project, server):
    stac_items.radar(
        server, "2023-06-01T17:30:00Z", np.where(np.arange(120) < 60, 0.1, -32768), orbit="ascending"
    )
    stac_items.radar(server, "2023-06-01T05:30:00Z", 0.01)
    result = fetch(project, [2023], stac_url=server.url, sensors=["radar"])
    values = project.imagery().read(SCENE, "radar")["VV"].to_numpy()
    assert np.unique(values[np.isfinite(values)]).tolist() == pytest.approx([-10])
    assert any("ascending and descending" in note for note in result.notes)


def test_one_orbit_direction_can_be_chosen(project, server):
    stac_items.radar(server, "2023-06-01T17:30:00Z", 0.1, orbit="ascending")
    stac_items.radar(server, "2023-06-03T05:30:00Z", 0.01)
    fetch(project, [2023], stac_url=server.url, sensors=["radar"], orbit="descending")
    assert load_series(project)["VV"].tolist() == pytest.approx([-20, -20])


def test_all_sensors_come_by_default_and_elevation_whatever_its_date(project, server):
    planetary(server, "2023-06-01")
    stac_items.radar(server, "2023-06-03T05:30:00Z", 0.1)
    stac_items.elevation(server, 250)
    result = fetch(project, [2023], stac_url=server.url)
    assert result["new_dates"] == {"optical": 1, "radar": 1, "elevation": 1}
    assert project.imagery().read(SCENE[20:30, 20:30], "elevation")["elevation"].to_numpy() == pytest.approx(
        250
    )
