import json

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from odc.geo.xr import xr_coords

from grazing_core.errors import InputError
from grazing_core.imagery import indices
from grazing_core.imagery.pieces import write_pieces
from grazing_core.imagery.weights import coverage_weights, label_weights
from grazing_core.imagery.zonal import zonal_series
from grazing_core.project.series import load_series, season_years, series_run
from harness.builders import CRS, LEFT, TOP, cube, fields, grid, plot, project_with

DAYS = ["2021-05-01", "2021-05-11"]


def test_a_cube_comes_back_across_tile_borders_and_years(tmp_path):
    values = np.random.default_rng(0).uniform(0, 0.2, (2, 30, 600)).astype("float32")
    values[0, 3, 4] = np.nan
    geobox = grid(30, 600)
    imagery = project_with(tmp_path, cubes=[cube(geobox, ["2020-12-30", "2021-01-04"], B04=values)]).imagery()
    assert len(imagery.tiles) == 3
    assert imagery.grid_over() == geobox
    read = imagery.read(geobox)
    np.testing.assert_allclose(read["B04"], values, atol=5.1e-5)
    assert read["clear"].sum() == values.size - 1
    assert imagery.read(geobox, start="2021-01-01").sizes["time"] == 1


def test_xarray_opens_a_piece_as_it_is(tmp_path):
    (piece,) = write_pieces(cube(grid(), DAYS, B04=0.05), tmp_path)
    opened = xr.open_zarr(tmp_path / f"{piece.name}.zarr", consolidated=False, decode_coords="all")
    assert opened.odc.geobox == grid()
    assert float(opened["B04"].mean()) == pytest.approx(0.05)


def test_a_coarse_files_mask_applies_to_a_fine_files_bands(tmp_path):
    clear = np.ones((2, 10, 10), bool)
    clear[0, :, :5] = False
    parts = [cube(grid(10, 10, 20), DAYS, B11=0.2, clear=clear), cube(grid(), DAYS, B04=0.05, B08=0.45)]
    imagery = project_with(tmp_path, cubes=parts).imagery()
    assert imagery.tiles == [grid()]
    read = imagery.read(grid(), bands=["NDVI", "B11"])
    np.testing.assert_array_equal(read["clear"], clear.repeat(2, 1).repeat(2, 2))
    np.testing.assert_allclose(read["NDVI"], 0.8, atol=1e-6)


def test_the_mask_of_a_day_without_bands_applies_to_no_other_day(tmp_path):
    days = pd.date_range("2021-05-01", periods=5, freq="5D")
    masks = cube(grid(), days, clear=np.reshape([True, True, False, False, True], (5, 1, 1)))
    read = project_with(tmp_path, cubes=[masks, cube(grid(), days[::2], B04=0.05)]).imagery().read(grid())
    assert read["clear"].mean(["y", "x"]).values.tolist() == [1, 0, 1]
    alone = cube(grid(), days[1:2], clear=True)
    parts = [alone, cube(grid(), days[::2], B04=0.05, clear=False)]
    assert not project_with(tmp_path / "other", cubes=parts).imagery().read(grid())["clear"].any()


@pytest.mark.parametrize("order", [1, -1])
def test_a_clear_pixel_wins_over_a_cloudy_one_of_the_same_day(tmp_path, order):
    parts = [cube(grid(), DAYS, B04=0.05, clear=True), cube(grid(), DAYS, B04=0.6, clear=False)][::order]
    read = project_with(tmp_path, cubes=parts).imagery().read(grid())
    assert read["clear"].all()
    np.testing.assert_allclose(read["B04"], 0.05, atol=1e-6)


def test_snow_is_masked_but_water_is_not(tmp_path):
    snow_then_water = {"B03": [0.7, 0.14], "B08": [0.6, 0.04], "B11": [0.05, 0.01], "B04": [0.7, 0.1]}
    bands = {name: np.reshape(values, (2, 1, 1)) for name, values in snow_then_water.items()}
    imagery = project_with(tmp_path, cubes=[cube(grid(), DAYS, clear=True, **bands)]).imagery()
    assert imagery.read(grid(), bands=["B04"])["clear"].mean(["y", "x"]).values.tolist() == [0, 1]


def test_imagery_is_read_in_another_zone(tmp_path):
    east = np.broadcast_to(np.arange(40) / 100, (1, 40, 40))
    imagery = project_with(tmp_path, cubes=[cube(grid(40, 40), DAYS[:1], B04=east)]).imagery()
    centre = fields({"a": shapely.Point(LEFT + 205, TOP - 205)}).to_crs(32633).geometry[0]
    other = grid(61, 61, left=centre.x - 305, top=centre.y + 305, crs="EPSG:32633")
    read = imagery.read(other)["B04"][0]
    assert read[30, 30] == pytest.approx(0.2)
    assert int(read.notnull().sum()) == pytest.approx(1600, rel=0.03)


def test_a_coarse_slope_has_no_steps_on_a_fine_grid(tmp_path):
    coarse = grid(10, 10, 30)
    plane = xr.Dataset({"elevation": (("y", "x"), np.tile(np.arange(10) * 3.0, (10, 1)))}, xr_coords(coarse))
    heights = project_with(tmp_path, cubes=[plane]).imagery().read(grid(30, 30)[3:27, 3:27], "elevation")
    np.testing.assert_allclose(np.diff(heights["elevation"], axis=1), 1, atol=1e-4)


def test_the_same_cube_is_stored_once(tmp_path):
    project = project_with(tmp_path, cubes=[cube(grid(), DAYS, B04=0.05)])
    before = project.runs.ids("imagery")
    assert project.add_pieces(write_pieces(cube(grid(), DAYS, B04=0.05), project.tiles_folder)) == 0
    assert project.runs.ids("imagery") == before


@pytest.mark.parametrize("harm", ["garble", "delete"])
def test_a_damaged_chunk_is_an_error_and_never_cloud(tmp_path, harm):
    project = project_with(tmp_path, cubes=[cube(grid(), DAYS, B04=0.05)])
    chunk = next(project.tiles_folder.glob("*/B04/c/0/0/0"))
    chunk.write_bytes(b"not a chunk" * 9) if harm == "garble" else chunk.unlink()
    with pytest.raises(InputError, match="damaged"):
        project.imagery().read(grid())


def test_a_codec_that_a_piece_names_is_never_loaded(tmp_path):
    project = project_with(tmp_path, cubes=[cube(grid(), DAYS, B04=0.05)])
    described = next(project.tiles_folder.glob("*/B04/zarr.json"))
    metadata = json.loads(described.read_text())
    metadata["codecs"] = [{"name": "numcodecs.pickle", "configuration": {}}]
    described.write_text(json.dumps(metadata))
    np.testing.assert_allclose(project.imagery().read(grid())["B04"], 0.05)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_zonal_means_equal_area_weighted_means(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(-20, 100, (5, 2)) * (1, -1) + (LEFT, TOP)
    shape = shapely.convex_hull(shapely.multipoints([*corners, (LEFT + 40, TOP - 40)]))
    red, infrared = random.uniform(0.01, 0.5, (2, 2, 8, 8))
    clear = random.random((2, 8, 8)) < 0.8
    geobox = grid(8, 8)
    weights = coverage_weights(fields({"a": shape}).geometry, geobox)
    series = zonal_series(cube(geobox, DAYS, B04=red, B08=infrared, clear=clear), weights, ["a"])
    area = np.array(
        [[plot(10 * x, 10 * y, 10, 10).intersection(shape).area for x in range(8)] for y in range(8)]
    )
    for name, values in (("B04", red), ("NDVI", (infrared - red) / (infrared + red))):
        expected = (values * clear * area).sum((1, 2)) / (clear * area).sum((1, 2))
        np.testing.assert_allclose(series[name], expected, atol=1e-5)


def test_radar_is_averaged_in_linear_power():
    radar = cube(grid(1, 2), DAYS[:1], VV=[[[-10, -20]]])
    series = zonal_series(radar, label_weights(np.zeros((1, 2), int)), ["a"])
    assert series["VV"][0] == pytest.approx(10 * np.log10(0.055), abs=1e-4)
    assert not series["clear"][0]


def test_series_of_large_tiny_point_and_distant_fields(tmp_path):
    geobox = grid(20, 900)
    red = np.broadcast_to(np.arange(900) / 10_000, (2, 20, 900)).copy()
    red[1, :, :300] = np.nan
    shapes = {
        "long": plot(0, 0, 9000, 100),
        "strip": plot(8, 0, 4, 200),
        "point": shapely.Point(LEFT + 55, TOP - 5),
        "half off": plot(8900, 0, 200, 100),
        "far": plot(90_000, 0, 100, 100),
    }
    project = project_with(
        tmp_path, fields(shapes), [cube(geobox, DAYS, B04=red), cube(geobox, ["2021-05-03"], VV=-9)]
    )
    series = load_series(project).set_index(["field_id", "date"])
    assert series.loc["long", "B04"].tolist() == pytest.approx([0.04495, np.nan, 0.05995], nan_ok=True)
    assert series.loc["long", "clear"].tolist() == [True, False, False]
    assert series.loc[("long", "2021-05-03"), "VV"] == pytest.approx(-9)
    assert series.loc[("point", DAYS[0]), "B04"] == pytest.approx(0.0005)
    coverage = series_run(project).table("coverage").set_index("field_id").loc[list(shapes)]
    assert coverage["pixels"].tolist() == pytest.approx([9000, 8, 1, 200, 100], rel=1e-3)
    assert coverage["share_on_imagery"].tolist() == pytest.approx([1, 1, 1, 0.5, 0], abs=1e-3)
    assert season_years(project) == [2021]
    assert load_series(project, []).empty


def test_each_year_is_averaged_over_its_own_boundary(tmp_path):
    moved = pd.concat(
        [
            fields({"a": plot(east, 0, 50, 50)}, boundary_year=[year])
            for east, year in ((0, 2020), (100, 2021))
        ],
        ignore_index=True,
    )
    halves = np.where(np.arange(20) < 10, 0.1, 0.2)
    days = [f"{year}-06-01" for year in (2019, 2020, 2021, 2022)]
    project = project_with(tmp_path, moved, [cube(grid(), days, B04=halves)])
    assert load_series(project)["B04"].tolist() == pytest.approx([0.1, 0.1, 0.2, 0.2])
    assert project.fields(2020).to_crs(CRS).total_bounds[0] == pytest.approx(LEFT)
    assert len(project.fields()) == 1


def test_negative_reflectance_cannot_push_ndvi_past_one():
    assert indices.compute("NDVI", {"B08": np.array([0.3]), "B04": np.array([-0.01])}) == 1
