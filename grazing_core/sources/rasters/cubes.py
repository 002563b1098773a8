"""NetCDF and Zarr cubes: each layer's band and date. No file can run code or draw on other files."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from pyproj import CRS
from pyproj.exceptions import CRSError

from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES
from grazing_core.sources import limits, products
from grazing_core.sources.bands import MASKS, band_in, band_of, bands_among, bands_of, named_bands
from grazing_core.sources.rasters.layers import Layer, Slices, checked_grid
from grazing_core.sources.tables import columns
from grazing_core.sources.tables.columns import find_column
from grazing_core.sources.tables.dates import as_dates, split_date
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.geometry import parse_crs
from grazing_core.wording import listed

X_NAMES = (*columns.EASTING_NAMES, *columns.LONGITUDE_NAMES)
Y_NAMES = (*columns.NORTHING_NAMES, *columns.LATITUDE_NAMES)
CRS_ATTRIBUTES = ("crs_wkt", "spatial_ref", "crs", "proj:code", "proj:epsg", "epsg", "proj4")

# Codecs that only move bytes about. Others, such as pickle, can run code.
PLAIN_CODECS = frozenset(
    {"bytes", "transpose", "sharding_indexed", "vlen-utf8", "blosc", "zstd", "gzip", "zlib", "lz4", "bz2"}
    | {"lzma", "shuffle", "delta", "fixedscaleoffset", "quantize", "bitround", "packbits", "astype"}
    | {"crc32c", "crc32", "adler32", "fletcher32"}
)

# The NetCDF library is not safe for threads.
_netcdf_lock = threading.RLock()


def cube_layers(path: Path, hints: Hints) -> list[Layer]:
    check_self_contained(path)
    with open_cube(path) as cube:
        longest = max(cube.sizes.values(), default=0)
        limits.check(longest, limits.AXIS_LENGTH, "An axis has {} steps", "Cut it into parts.")
        gridded = [str(name) for name, variable in cube.items() if all(_axes(variable))]
        if not gridded:
            raise InputError(
                f"No variable has x and y dimensions; its dimensions are {listed(cube.sizes)}. "
                "Export it as a raster, or its series as a table."
            )
        values = sum(cube[name].size for name in gridded)
        limits.check(values, limits.CUBE_VALUES, "It holds {} values", "Cut it into parts.")
        products.refuse_landsat(path.name, gridded)
        layers, found = [], list(_bands(cube, gridded, path, hints.bands))
        bands = [band for _, band, _ in found]
        # Digital Earth Australia has an Fmask too, but names its bands.
        if products.is_hls(path.name) or ("fmask" in bands and not any("nbart" in name for name in gridded)):
            renamed = ((name, products.hls_band(band, bands, path.name), at) for name, band, at in found)
            found = [(name, band, at) for name, band, at in renamed if band]
        for name, band, chosen in found:
            variable = cube[name]
            _check_chunks(variable)
            grid, tags = _grid(cube, variable, hints.crs), variable.attrs
            scale, offset = float(tags.get("scale_factor", 1)), float(tags.get("add_offset", 0))
            details = (scale, offset, _missing(variable), _chunk_pixels(variable))
            for moment, step in _steps(cube, variable.isel(dict(chosen)), band, path):
                layers.append(Layer(path, _read, name, (*chosen, *step), grid, band, moment, *details))
        return layers


def _times_of(coordinate: xr.DataArray) -> pd.Series:
    """A time coordinate's values, whether they are counted from a day or written as text."""
    decoded = _decoded(coordinate).ravel()
    if decoded.dtype.kind == "M":
        return pd.Series(decoded)
    return as_dates(pd.Series(decoded.astype(str), name=coordinate.name))


def _axes(variable: xr.DataArray) -> tuple[str | None, str | None]:
    dimensions = list(map(str, variable.dims))
    return find_column(dimensions, *Y_NAMES), find_column(dimensions, *X_NAMES)


def _bands(
    cube: xr.Dataset, gridded: list[str], path: Path, given: Sequence[str] | None
) -> Iterator[tuple[str, str, tuple[tuple[str, int], ...]]]:
    """Each band, with its variable and its place along a dimension of bands, if there is one."""
    if named := bands_among(gridded):
        yield from ((name, band, ()) for band, name in named.items())
        return
    places: list[tuple[str, tuple[tuple[str, int], ...]]] = []
    labels: list[str] = []
    for name in gridded:
        described = np.atleast_1d(cube[name].attrs.get("long_name", name)).tolist()
        if axis := find_column(map(str, cube[name].dims), "band", "bands", "variable", "channel"):
            places += [(name, ((axis, at),)) for at in range(cube.sizes[axis])]
            written = _decoded(cube[axis]).astype(str).tolist()
            labels += described if len(described) == len(written) and not band_of(written[0]) else written
        else:
            places.append((name, ()))
            labels.append(described[0])
    found = bands_of(list(map(str, labels)))
    if len(places) == 1 and not any(found):
        found = [band_in(path.stem)]
    if not any(found):
        found = named_bands(list(given or ()), len(places), f"variables or bands ({listed(labels)})")
    yield from ((name, band, chosen) for (name, chosen), band in zip(places, found) if band)


def _decoded(coordinate: xr.DataArray) -> np.ndarray:
    return xr.decode_cf(xr.Dataset({"values": coordinate.variable.to_base_variable()}))["values"].values


def _steps(
    cube: xr.Dataset, variable: xr.DataArray, band: str, path: Path
) -> list[tuple[pd.Timestamp | None, tuple[tuple[str, int], ...]]]:
    """The moment of each layer of a variable, and its place along the other dimensions."""
    others = [str(name) for name in variable.dims if name not in _axes(variable)]
    firsts = dict.fromkeys(others, 0)
    if band == "elevation":
        return [(None, tuple(firsts.items()))]
    counted = [
        str(name) for name, values in cube.variables.items() if " since " in str(values.attrs.get("units"))
    ]
    candidates = [
        str(name) for name, values in cube.variables.items() if len(set(values.dims) - set(others)) == 0
    ]
    clock = find_column(
        candidates, *(name for name in others if name in counted), *columns.DATE_NAMES, *counted
    )
    along = cube[clock].dims[:1] if clock else ()
    if extra := [name for name in others if cube.sizes[name] > 1 and name not in along]:
        raise InputError(
            f"Its dimension {listed(extra)} holds no dates. Save it with a time coordinate, "
            "and with no dimensions but time, y and x."
        )
    moments = _times_of(cube[clock]) if clock else pd.Series([split_date(path.stem)[0]])
    if band in MASKS and not clock and moments.isna().all():  # It marks an area, and not cloud.
        return []
    if moments.isna().any():
        raise InputError(
            f"It has {band} without a date. Give it a time coordinate, or put the date in its name."
        )
    return [
        (moment, tuple((firsts | dict.fromkeys(map(str, along), at)).items()))
        for at, moment in enumerate(moments)
    ]


def _grid(cube: xr.Dataset, variable: xr.DataArray, crs: str | None) -> GeoBox:
    y, x = map(str, _axes(variable))
    (top, down), (left, across) = (_edge_and_step(cube, axis) for axis in (y, x))
    system = parse_crs(crs) if crs else _declared_crs(cube, variable)
    if system is None and find_column([x], *columns.LONGITUDE_NAMES):
        system = CRS(DEGREES)
    return checked_grid((cube.sizes[y], cube.sizes[x]), Affine(across, 0, left, 0, down, top), system)


def _edge_and_step(cube: xr.Dataset, axis: str) -> tuple[float, float]:
    centres = cube[axis].values.astype("float64") if axis in cube.variables else np.array([])
    if len(centres) < 2:
        raise InputError(
            f"It needs at least two coordinates along {axis!r} to place its pixels. Export it again."
        )
    step = (centres[-1] - centres[0]) / (len(centres) - 1)
    if not (step and np.allclose(np.diff(centres), step, rtol=0.2, atol=0)):
        raise InputError(f"Its {axis!r} coordinates are not evenly spaced. Resample it to a regular grid.")
    return centres[0] - step / 2, step


def _declared_crs(cube: xr.Dataset, variable: xr.DataArray) -> CRS | None:
    names = (variable.attrs.get("grid_mapping"), "spatial_ref", "crs", "projection", "epsg")
    mappings = [cube[name] for name in names if name in cube.variables]
    for attributes in (*(mapping.attrs for mapping in mappings), variable.attrs, cube.attrs):
        if name := find_column(attributes, *CRS_ATTRIBUTES):
            return parse_crs(attributes[name])
        with suppress(CRSError, KeyError):
            return CRS.from_cf(attributes)
    return parse_crs(int(cube["epsg"])) if "epsg" in cube.variables else None


def _chunk_pixels(variable: xr.DataArray) -> int:
    """Zero for chunks that span several layers, since unpacking one layer at a time would not help."""
    chunks = dict(variable.encoding.get("preferred_chunks", {}))
    pixels = prod(chunks.pop(axis, 0) for axis in _axes(variable))
    return pixels if prod(chunks.values()) == 1 else 0


def _missing(variable: xr.DataArray) -> tuple[float, ...]:
    tags = variable.attrs
    stated = [
        value for name in ("_FillValue", "missing_value", "nodata") for value in np.ravel(tags.get(name, []))
    ]
    numbers = [value.item() for value in stated if isinstance(value, np.number) and not np.isnan(value)]
    if _is_unsigned(variable):
        return tuple(number % 256**variable.dtype.itemsize for number in numbers)
    return tuple(numbers)


def _is_unsigned(variable: xr.DataArray) -> bool:
    """Classic NetCDF has only signed types, so it stores 255 as -1, in its tags too."""
    return variable.attrs.get("_Unsigned") == "true" and variable.dtype.kind == "i"


def _read(layers: Sequence[Layer], window: Slices) -> np.ndarray:
    with open_cube(layers[0].path) as cube:
        variable = cube[layers[0].variable]
        axes = _axes(variable)
        part = variable.variable.isel(dict(zip(axes, window)))
        places = pd.DataFrame([dict(layer.position) for layer in layers])
        spans = {name: slice(steps.min(), steps.max() + 1) for name, steps in places.items()}
        values = part.isel(spans).load().transpose(*spans, *axes).values
        if _is_unsigned(variable):
            values = values.view(f"u{values.dtype.itemsize}")
        return values[tuple((places - places.min()).to_numpy().T)] if spans else values[None]


@contextmanager
def open_cube(path: Path) -> Iterator[xr.Dataset]:
    """The file with its values as stored, since xarray's decoding fails on some providers' tags."""
    options: dict[str, Any] = {"decode_cf": False, "create_default_indexes": False, "cache": False}
    try:
        with ExitStack() as stack:
            if path.is_dir():
                options |= {"engine": "zarr", "consolidated": False}
            else:
                stack.enter_context(_netcdf_lock)
                options |= {"engine": "netcdf4"}
            yield stack.enter_context(xr.open_dataset(path, **options))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, EOFError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"It cannot be read as a cube ({cause}). Export or download it again.") from error


def check_self_contained(path: Path) -> None:
    """Refuse a cube that needs code or other files to be read. Call this before `open_cube`."""
    try:
        (_check_zarr if path.is_dir() else _check_hdf5)(path)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"It cannot be read as a cube ({error}). Export or download it again.") from error


def _check_chunks(variable: xr.DataArray) -> None:
    """A chunk is unpacked whole, however little of it is read."""
    size = variable.dtype.itemsize * prod(variable.encoding.get("preferred_chunks", {}).values())
    limits.check(size, limits.CHUNK_BYTES, "A chunk unpacks to {} bytes", "Save it with smaller chunks.")


def _check_zarr(path: Path) -> None:
    for file in (
        file for name in (".zarray", "zarr.json") for file in (*path.glob(name), *path.glob(f"*/{name}"))
    ):
        described = json.loads(file.read_bytes())
        used = _codec_names([described.get(key) for key in ("codecs", "filters", "compressor")])
        if refused := sorted({name.removeprefix("numcodecs.") for name in used} - PLAIN_CODECS):
            raise InputError(
                f"It is stored with {listed(refused)}, and reading that could run code. "
                "Save it with a usual compressor, such as Blosc or Zstandard."
            )


def _codec_names(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (str(part[key]) for key in ("id", "name") if key in part)
        yield from _codec_names([value for value in part.values() if not isinstance(value, str)])
    elif isinstance(part, list):
        for entry in part:
            yield from [entry] if isinstance(entry, str) else _codec_names(entry)


def _check_hdf5(path: Path) -> None:
    import h5py

    def points_elsewhere(name: str, link: object) -> bool | None:
        if isinstance(link, h5py.HardLink):
            member = file[name]
            return (isinstance(member, h5py.Dataset) and bool(member.is_virtual or member.external)) or None
        return True

    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            if file.visititems_links(points_elsewhere):
                raise InputError("It points to other files, which are not followed. Export the data itself.")
