import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from support.user_files import contents, geotiff, imported, text_file

import grazing_core as grazing
from grazing_core import InputError
from grazing_core.sources.notices import Log
from grazing_core.sources.rasters import reader
from grazing_core.sources.units import Hints, Units
from harness import builders

DAYS = ["2021-05-03", "2021-06-21"]
GRID, COARSE = builders.grid(), builders.grid(10, 10, 20)
# Differs in every row and column, so that a flip or a transposition shows.
RED = 300 + 10 * np.arange(20)[:, None] + np.arange(20)


def read(*paths, log=None, **hints):
    """The first cube that the files give."""
    return next(
        reader.cube_parts(reader.read_scenes(paths, Hints(**hints), paths[0].parent, log or Log()))
    ).cube()


def counts(days=DAYS, **bands):
    return builders.cube(GRID, days, **(bands or {"B04": RED, "B08": 4000}))


def saved(cube, folder, name="cube.nc"):
    if name.endswith(".zarr"):
        cube.to_zarr(folder / name, zarr_format=2 if "2" in name else 3, consolidated=False)
    else:
        cube.to_netcdf(folder / name, format="NETCDF3_CLASSIC" if "3" in name else "NETCDF4")
    return folder / name


def packed(cube):
    for band in cube.values():
        band.encoding = {"dtype": "int16", "scale_factor": 0.0001, "add_offset": 0.035, "_FillValue": -32768}
    return cube


FORMS = {
    "plain.nc": lambda cube: cube,
    "classic3.nc": lambda cube: cube,
    "format2.zarr": lambda cube: cube,
    "format3.zarr": lambda cube: cube,
    "reflectance.nc": lambda cube: cube / 1e4,
    "packed.nc": lambda cube: packed(cube / 1e4),
    "south_up.nc": lambda cube: cube.isel(y=slice(None, None, -1), time=[1, 0]),
    "transposed.nc": lambda cube: cube.transpose("x", "time", "y"),
    "other_names.nc": lambda cube: cube.rename(time="t", x="X", y="Y", B04="red", B08="b8"),
    "band_dimension.nc": lambda cube: cube.to_dataarray("band").to_dataset(name="reflectance"),
    "area_mask.nc": lambda cube: cube.assign(mask=cube.B04[0].drop_vars("time") * 0),
    "text_dates.nc": lambda cube: cube.assign_coords(time=DAYS),
    "crs_attribute.nc": lambda cube: cube.drop_vars("spatial_ref").assign_attrs(crs=builders.CRS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_cube_gives_the_same_pixels(tmp_path, name):
    cube = read(saved(FORMS[name](counts()), tmp_path, name))
    assert cube.odc.geobox == GRID
    assert cube.time.dt.strftime("%Y-%m-%d").values.tolist() == DAYS
    np.testing.assert_allclose(cube.B04, np.broadcast_to(RED / 1e4, (2, 20, 20)), atol=1e-6)


@pytest.mark.parametrize(
    "write",
    [
        lambda folder, day: [geotiff(folder / f"T32_{day.replace('-', '')}T101031_B04_10m.tif", [RED])],
        lambda folder, day: [geotiff(folder / day / "red.TIF", [RED])],
        lambda folder, day: [
            geotiff(folder / "saved_20240301" / f"B04_{pd.Timestamp(day):%d.%m.%Y}.tif", [RED])
        ],
        lambda folder, day: [geotiff(folder / day.replace("-", "/") / "B4.tiff", [RED])],
        lambda folder, day: [geotiff(folder / f"openEO_{day}Z.tif", [4000, RED], names=["B08", "B04"])],
        lambda folder, day: [geotiff(folder / "stack.tif", [RED, RED], names=[f"{d}_B4" for d in DAYS])][
            : day == DAYS[0]
        ],
    ],
)
def test_geotiffs_name_their_dates_and_bands_in_many_places(tmp_path, write):
    cube = read(*(path for day in DAYS for path in write(tmp_path, day)))
    assert cube.time.dt.strftime("%Y-%m-%d").values.tolist() == DAYS
    np.testing.assert_allclose(cube.B04[1], RED / 1e4, atol=1e-6)


def test_a_folder_at_mixed_resolutions_is_masked_and_imports_once(project, tmp_path):
    folder = tmp_path / "scenes"
    cloud_on_the_right = np.where(np.arange(10) < 5, 4, 9)
    for day, scl in zip(DAYS, (4, cloud_on_the_right)):
        geotiff(folder / f"{day}_10m.tif", [RED, 4000], names=["B04", "B08"])
        geotiff(folder / f"{day}_B04_20m.tif", [777], COARSE)
        geotiff(folder / f"{day}_B11_20m.tif", [2000], COARSE)
        geotiff(folder / f"{day}_SCL_20m.tif", [scl], COARSE, dtype="uint8")
    geotiff(folder / "dem.tif", [250], COARSE)
    geotiff(folder / "land_cover.tif", [1])
    text_file(folder / "scenes.csv", "date,cloud_cover\n2021-05-03,4")
    series = imported(project, folder)
    assert series["clear"].to_dict() == {
        (name, pd.Timestamp(day)): day == DAYS[0] or name == "007"
        for name in ("007", "NA", "=A1")
        for day in DAYS
    }
    assert series.loc["007", ["B04", "B11"]].iloc[1].tolist() == pytest.approx(
        [RED[:10, :10].mean() / 1e4, 0.2], 1e-3
    )
    assert project.imagery().read(GRID, "elevation").elevation[10, 10] == 250
    before = contents(project)
    archive = shutil.make_archive(tmp_path / "scenes", "zip", folder)
    assert not any(grazing.import_data(project, path)["changed"] for path in (folder, archive))
    assert contents(project) == before


def test_of_two_passes_in_a_day_each_keeps_its_own_mask(project, tmp_path):
    times = ["2021-05-03 10:00", "2021-05-03 10:10"]
    fine = counts(times, B04=np.array([500, 3000])[:, None, None], B08=4000)
    masks = builders.cube(COARSE, times, SCL=np.array([4, 9])[:, None, None])
    series = imported(project, saved(fine, tmp_path), saved(masks, tmp_path, "scl.nc"))
    assert series["B04"].tolist() == pytest.approx([0.05] * 3)


def test_a_raster_in_degrees_gets_a_metric_grid(project, tmp_path):
    degrees = GRID.pad(3).to_crs(4326)
    west_half = np.where(np.arange(degrees.width) < degrees.width / 2, 0.8, 0.2)
    series = imported(project, geotiff(tmp_path / "ndvi_20210503.tif", [west_half], degrees, dtype="float32"))
    assert project.imagery().tiles[0].crs == builders.CRS
    assert series["NDVI"].tolist() == pytest.approx([0.8, 0.5, 0.2], abs=0.07)


def test_a_large_mostly_empty_raster_is_scaled_and_stored_whole(project, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_VALUES", 1)
    large = builders.grid(600, 1100)
    red = np.zeros((600, 1100))
    red[570:, 1070:] = 500
    grazing.import_data(project, geotiff(tmp_path / "B04_2021-05-03.tif", [red], large))
    stored = project.imagery().read(large).B04[0]
    np.testing.assert_allclose(stored, np.where(red > 0, 0.05, np.nan), rtol=1e-6)
    assert len(project.imagery().pieces) == 1


def test_layers_stored_as_one_chunk_give_the_same_pixels(tmp_path, monkeypatch):
    cube = counts(B04=np.stack([RED, RED + 7]), B08=4000)
    cube.B04.encoding = {"zlib": True, "chunksizes": (1, 20, 20)}
    path = saved(cube, tmp_path)
    direct = read(path)
    monkeypatch.setattr(reader, "CHUNK_PIXELS", 100)
    xr.testing.assert_equal(read(path), direct)
    assert len(list(tmp_path.glob("*.npy"))) == 2


def test_a_cluster_stores_the_same_imagery(project, tmp_path):
    from distributed import LocalCluster

    paths = [saved(counts(), tmp_path), geotiff(tmp_path / "dem.tif", [250])]
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, processes=False, **loopback) as local,
        grazing.cluster(local.scheduler_address),
    ):
        assert grazing.import_data(project, paths)["changed"]
    assert not grazing.import_data(project, paths)["changed"]


def test_radar_in_linear_power_and_scaled_ndvi(tmp_path):
    assert read(saved(counts(VV=0.1), tmp_path)).VV.mean() == pytest.approx(-10)
    assert read(geotiff(tmp_path / "NDVI_20210503.tif", [7500], dtype="int16")).NDVI.mean() == pytest.approx(
        0.75
    )


def test_a_cloud_mask_that_declares_zero_as_missing_is_clear_there(tmp_path):
    mask = geotiff(tmp_path / "20210503_cloudmask.tif", [np.arange(20) < 5], nodata=0, dtype="uint8")
    assert read(geotiff(tmp_path / "20210503_B04.tif", [RED]), mask).clear.mean() == 0.75


@pytest.mark.parametrize("route", ["GeoTIFF", "NetCDF", "Zarr"])
def test_scale_and_offset_tags_apply_by_every_route(project, tmp_path, route):
    if route == "GeoTIFF":
        path = geotiff(tmp_path / "B04_2021-05-03.tif", [1500], scale=0.0001, offset=-0.1)
    else:
        cube = counts(B04=1500).astype("uint16")
        cube.B04.attrs.update(scale_factor=0.0001, add_offset=-0.1)
        path = saved(cube, tmp_path, "cube.nc" if route == "NetCDF" else "cube.zarr")
    np.testing.assert_allclose(imported(project, path)["B04"], 0.05, atol=1e-6)


def test_an_offset_that_is_declared_but_gone_is_not_removed_again(tmp_path):
    path = geotiff(tmp_path / "2025-03-02.tif", [500, 4000], names=["red", "nir"], scale=0.0001, offset=-0.1)
    log = Log()
    assert read(path, log=log).mean().to_dataarray().values == pytest.approx([0.05, 0.4])
    assert "not in their values" in log.notes[0]


def test_an_undeclared_offset_is_removed_from_every_resolution(project, tmp_path):
    fine = saved(counts(["2022-06-01"], B04=1500, B08=5000), tmp_path)
    coarse = saved(builders.cube(COARSE, ["2022-06-01"], B11=3000), tmp_path, "coarse.nc")
    row = imported(project, fine, coarse).iloc[0]
    assert pytest.approx((0.778, 0.2), abs=1e-3) == (row.NDVI, row.B11)
    assert pytest.approx(0.538, abs=1e-3) == imported(project, fine, coarse, offset=0).iloc[0].NDVI
    assert pytest.approx(0.778, abs=1e-3) == imported(project, fine, coarse).iloc[0].NDVI


def test_the_offset_follows_the_pixels_and_not_the_date(tmp_path):
    red = np.stack([RED, RED + 1000, RED])
    red[1, 0, :2] = 0, 900
    cube = counts([*DAYS, "2021-07-01"], B04=red, B08=np.array([4000, 5000, 4000])[:, None, None], SCL=4)
    values = read(saved(cube, tmp_path)).B04.values
    np.testing.assert_allclose(values[:, 1:], np.broadcast_to(RED[1:] / 1e4, (3, 19, 20)), atol=1e-6)
    np.testing.assert_allclose(values[1, 0, :2], [np.nan, -0.01], atol=1e-6)


def test_undeclared_zeros_do_not_hide_the_other_tile(project, tmp_path):
    whole = geotiff(tmp_path / "a_B04_20210503.tif", [600])
    half = geotiff(tmp_path / "b_B04_20210503.tif", [np.where(np.arange(20) < 10, 0, 500)])
    assert imported(project, whole, half).loc[["007", "NA"], "B04"].tolist() == pytest.approx(
        [0.06, 0.05], 1e-3
    )


def test_numbered_layers_past_ten_are_not_sentinels_bands(tmp_path):
    layers = {f"Band{number}": 400 * number for number in range(1, 13)}
    image = geotiff(tmp_path / "2021-05-03.tif", list(layers.values()), names=list(layers))
    for path in (image, saved(counts(**layers), tmp_path)):
        with pytest.raises(InputError, match=r"It has 12 .* without a known band name"):
            read(path)
        cube = read(path, bands=["B04", *["skip"] * 10, "B08"])
        assert cube.mean().to_dataarray().values == pytest.approx([0.04, 0.48])


def test_unsigned_bytes_keep_their_missing_value(tmp_path):
    cube = counts(NDVI=np.repeat([200, 255], 10)).astype("uint8").astype("int8")
    cube.NDVI.attrs.update(_Unsigned="true", _FillValue=np.int8(-1), scale_factor=0.004, add_offset=-0.08)
    ndvi = read(saved(cube, tmp_path, "classic3.nc")).NDVI
    np.testing.assert_allclose(ndvi[0, 0, [0, -1]], [0.72, np.nan], atol=1e-6)


@pytest.mark.parametrize("mask", [[0, 1], [1, 0]])
def test_ndvi_alone_shows_which_way_a_mask_points(tmp_path, mask):
    cube = read(saved(counts(NDVI=np.repeat([8000, 1000], 10), mask=np.repeat(mask, 10)), tmp_path))
    assert cube.clear[0, 0, [0, -1]].values.tolist() == [True, False]


def test_options_name_what_a_file_does_not(tmp_path):
    path = geotiff(tmp_path / "2021-05-03.tif", [5, 99, 40])
    cube = read(path, bands=["B04", "skip", "B08"], units=Units(scale=0.01))
    assert cube.mean().to_dataarray().values == pytest.approx([0.05, 0.4])
    assert read(saved(counts().drop_vars("spatial_ref"), tmp_path), crs=builders.CRS).odc.geobox == GRID


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (
            lambda folder: saved(counts().drop_vars("spatial_ref"), folder),
            "cube.nc: .*no coordinate ref.*--crs",
        ),
        (
            lambda folder: saved(counts().drop_vars("spatial_ref").assign_attrs(crs=4326), folder),
            "impossible",
        ),
        (lambda folder: saved(counts().drop_vars("time"), folder), "holds no dates"),
        (lambda folder: saved(counts().assign_coords(time=[0, 1]), folder), "not a date"),
        (lambda folder: saved(counts().isel(x=[0, 1, 5]), folder), "not evenly spaced"),
        (lambda folder: saved(counts(rain=1), folder), "'rain'.*--bands"),
        (lambda folder: saved(counts(B04=np.nan), folder), "is empty"),
        (lambda folder: saved(xr.Dataset({"a": ("z", [1])}), folder), "x and y"),
        (lambda folder: text_file(folder / "cube.nc", "<html>Sign in</html>"), "cannot be read as a cube"),
        (lambda folder: geotiff(folder / "B04.tif", [RED]), "no date"),
        (lambda folder: geotiff(folder / "B04_01-05-2021.tif", [RED]), "ambiguous.*--date-order"),
        (lambda folder: geotiff(folder / "20210503.tif", [RED, RED]), "--bands"),
        (lambda folder: geotiff(folder / "B04_20210503.tif", [40], dtype="uint8"), "--scale"),
        (
            lambda folder: geotiff(
                folder / "dem.tif", [1], GeoBox((9, 9), GRID.transform @ Affine.rotation(9), GRID.crs)
            ),
            "rotated",
        ),
        (lambda folder: text_file(folder / "notes.docx", "x"), "nothing to import"),
        (lambda folder: folder / "absent.nc", "no file"),
    ],
)
def test_what_cannot_be_read_is_named_and_changes_nothing(project, tmp_path, write, message):
    before = contents(project)
    with pytest.raises(InputError, match=message):
        grazing.import_data(project, write(tmp_path))
    assert contents(project) == before


def test_a_failure_after_some_tiles_leaves_the_project_as_it_was(project, tmp_path, monkeypatch):
    series = text_file(tmp_path / "series.csv", "field_id,date,NDVI\n007,2021-05-01,0.5")
    cube = saved(counts(["2020-05-01", "2021-05-01"]), tmp_path)
    whole = reader.CubePart.cube

    def fails_in_2021(block):
        if block.scenes[0].day.year == 2021:
            raise InputError("damaged")
        return whole(block)

    monkeypatch.setattr(reader.CubePart, "cube", fails_in_2021)
    before = contents(project)
    with pytest.raises(InputError, match="damaged"):
        grazing.import_data(project, [series, cube])
    assert contents(project) == before


def test_a_zarr_store_that_needs_pickle_is_refused_unread(project, tmp_path):
    path = saved(counts(), tmp_path, "format2.zarr")
    described = json.loads((path / "time/.zarray").read_text())
    text_file(path / "time/.zarray", json.dumps({**described, "filters": [{"id": "pickle"}]}))
    with pytest.raises(InputError, match=r"'pickle'.*could run code"):
        grazing.import_data(project, path)


def test_files_that_point_to_other_files_are_refused(project, tmp_path):
    import h5py

    other = geotiff(tmp_path / "other.tif", [RED])
    source = f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
    virtual = (
        f'<VRTDataset rasterXSize="20" rasterYSize="20"><VRTRasterBand>{source}</VRTRasterBand></VRTDataset>'
    )
    with pytest.raises(InputError, match="cannot be read as an image"):
        grazing.import_data(project, text_file(tmp_path / "B04_20210503.tif", virtual))
    with h5py.File(tmp_path / "linked.nc", "w") as file:
        file["B04"] = h5py.ExternalLink(str(saved(counts(), tmp_path)), "B04")
    with pytest.raises(InputError, match="points to other files"):
        grazing.import_data(project, tmp_path / "linked.nc")
