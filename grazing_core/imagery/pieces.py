"""Stored imagery. A piece is one sensor's dates over one tile: an immutable Zarr named after its content.

Where a fetch kept only series, it is a table of them instead: see `series_pieces`.
"""

import hashlib
import io
import re
import shutil
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import odc.geo.xr
import pandas as pd
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox

from grazing_core import storage
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.bands import RADAR, SENSOR_BANDS
from grazing_core.imagery.grids import crs_name, lonlat_bounds
from grazing_core.imagery.zarr_arrays import read_array, write_array, write_group

TILE_PIXELS = 256
DATES_PER_PIECE = 64
NO_DATA = -32768
SERIES_PREFIX = "series"
_DRAFTS = ".drafts"


def step(band: str) -> float:
    """What one unit of a stored 16-bit value is worth."""
    return 0.002 if band in RADAR else 0.0001


@dataclass(frozen=True)
class Piece:
    """One row of the imagery index. `days` is space-separated, and `scenes` has a line for each day."""

    name: str
    sensor: str
    variables: str
    days: str
    scenes: str
    source: str
    crs: str
    left: float
    top: float
    pixel_width: float
    pixel_height: float
    columns: int
    rows: int
    west: float
    south: float
    east: float
    north: float

    def __post_init__(self) -> None:
        # Both become paths, and the index may be someone else's.
        if not re.fullmatch(r"[\w-]+", self.name) or not re.fullmatch(r"[\w ]+", self.variables):
            raise ValueError(f"{self.name!r} is not the name of a piece")

    @cached_property
    def geobox(self) -> GeoBox:
        transform = Affine(self.pixel_width, 0, self.left, 0, -self.pixel_height, self.top)
        return GeoBox((self.rows, self.columns), transform, self.crs)

    @cached_property
    def dates(self) -> np.ndarray:
        return np.array(self.days.split(), dtype="datetime64[D]")

    @property
    def bands(self) -> list[str]:
        return [name for name in self.variables.split() if name != "clear"]

    @property
    def has_mask(self) -> bool:
        return "clear" in self.variables.split()

    @property
    def is_series(self) -> bool:
        return self.name.startswith(SERIES_PREFIX)

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.{'parquet' if self.is_series else 'zarr'}"

    def read(self, folder: Path, variable: str, window: tuple[slice, ...] | None = None) -> np.ndarray:
        """Stored values, not yet scaled."""
        with self._reading(folder):
            return read_array(self.path(folder) / variable, window)

    def read_rows(self, folder: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The table of a piece of series."""
        with self._reading(folder):
            content = self.path(folder).read_bytes()
            if content_name(SERIES_PREFIX, hashlib.sha256(content)) != self.name:
                raise ValueError("the file has changed since it was written")
            return pd.read_parquet(io.BytesIO(content), columns=columns)

    def is_sound(self, folder: Path) -> bool:
        try:
            if self.is_series:
                self.read_rows(folder, ["boundary"])
            else:
                for variable in self.variables.split():
                    self.read(folder, variable)
        except storage.DamageError:
            return False
        return True

    def delete(self, folder: Path) -> None:
        if self.is_series:
            self.path(folder).unlink(missing_ok=True)
        else:
            shutil.rmtree(self.path(folder), ignore_errors=True)

    @contextmanager
    def _reading(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except (*storage.LOST, ValueError) as error:
            _require_project(folder)
            raise storage.damaged(self.path(folder)) from error


def content_name(prefix: str, digest: "hashlib._Hash") -> str:
    return f"{prefix}-{digest.hexdigest()[:24]}"


def store(piece: Piece, folder: Path, write: Callable[[Path], object]) -> None:
    """Have `write` make the piece's file or folder, unless the same content is there already."""
    path = piece.path(folder)
    if not path.exists():
        _require_project(folder)
        (folder / _DRAFTS).mkdir(parents=True, exist_ok=True)
        try:
            with storage.replacing(path, folder / _DRAFTS) as draft:
                write(draft)
        except OSError:
            if not path.exists():  # Otherwise another task has just stored it.
                raise


def write_pieces(cube: xr.Dataset, folder: Path, source: str = "", side: int = TILE_PIXELS) -> list[Piece]:
    """Store one sensor's cube, which may be lazy and larger than memory. Tiles without data are skipped."""
    geobox = cube.odc.geobox
    sensor = next((name for name, bands in SENSOR_BANDS.items() if set(bands) & set(cube)), "optical")
    cube = cube[[name for name in (*SENSOR_BANDS[sensor], "clear") if name in cube]]
    batches = [cube]
    if sensor != "elevation":
        cube = cube if cube.indexes["time"].is_monotonic_increasing else cube.sortby("time")
        years = cube.time.dt.year.values
        # Slices are views, where lists of days would copy the cube.
        in_year = (cube.isel(time=slice(*years.searchsorted([year, year + 1]))) for year in np.unique(years))
        batches = [one.isel(time=part) for one in in_year for part in spans(len(one.time), DATES_PER_PIECE)]
    parts = [
        (batch.isel(y=rows, x=columns), geobox[rows, columns])
        for rows in spans(geobox.height, side)
        for columns in spans(geobox.width, side)
        for batch in batches
    ]
    write = partial(_write_piece, folder=folder, sensor=sensor, source=source)
    return [piece for piece in map_tasks(write, parts, f"Storing {sensor} imagery") if piece]


def spans(length: int, size: int, at_once: int = 1) -> list[slice]:
    """Runs of `at_once` times `size`. A remainder of up to a quarter of `size` joins the last run."""
    edges = [*range(0, max(length - size // 4, 1), at_once * size), length]
    return [slice(*pair) for pair in pairwise(edges)]


def _write_piece(part: tuple[xr.Dataset, GeoBox], folder: Path, sensor: str, source: str) -> Piece | None:
    cube, geobox = part
    dimensions = ("y", "x") if sensor == "elevation" else ("time", "y", "x")
    # On a Dask worker, a lazy cube would otherwise wait for the very threads that are waiting for it.
    loaded = (cube.variables[name].transpose(*dimensions).compute(scheduler="synchronous") for name in cube)
    stored = {str(name): encode(str(name), variable.values) for name, variable in zip(cube, loaded)}
    # A mask without values still records that those days were looked at.
    if "clear" not in stored and not any(
        ((one != NO_DATA) & np.isfinite(one)).any() for one in stored.values()
    ):
        return None
    dates = (
        cube.time.values.astype("datetime64[D]") if "time" in dimensions else np.array([], "datetime64[D]")
    )
    transform = geobox.transform
    grid = (
        crs_name(geobox.crs),
        transform.c,
        transform.f,
        transform.a,
        -transform.e,
        geobox.width,
        geobox.height,
    )
    days = " ".join(dates.astype(str))
    digest = hashlib.sha256(f"{grid} {list(stored)} {days}".encode())
    for values in stored.values():
        digest.update(values.data)
    scenes = "\n".join(map(str, cube["scene"].values)) if "scene" in cube.coords else ""
    name = content_name(sensor, digest)
    piece = Piece(name, sensor, " ".join(stored), days, scenes, source, *grid, *lonlat_bounds(geobox))
    store(piece, folder, lambda draft: _write_zarr(draft, stored, dimensions, dates, geobox))
    return piece


def _require_project(folder: Path) -> None:
    if not folder.parent.is_dir():
        raise InputError(
            f"{socket.gethostname()} cannot see {folder.parent}. Check that its disk is connected. "
            "On a cluster, every worker needs the project on shared storage at that same path."
        )


def encode(name: str, values: np.ndarray) -> np.ndarray:
    """Values as they are stored. 16-bit ones are taken to be so already."""
    if name == "clear":
        return np.ascontiguousarray(values, dtype=np.uint8)
    if name == "elevation":  # 16 bits would leave steps in gentle slopes.
        return np.ascontiguousarray(values, dtype=np.float32)
    if values.dtype == np.int16:
        return np.ascontiguousarray(values)
    scaled = np.multiply(values, 1 / step(name), dtype=np.float32)
    missing = ~np.isfinite(scaled)
    np.clip(np.rint(scaled, out=scaled), NO_DATA + 1, -NO_DATA - 1, out=scaled)
    scaled[missing] = NO_DATA
    return np.ascontiguousarray(scaled, dtype=np.int16)


def decode(band: str, stored: np.ndarray) -> np.ndarray:
    values = np.multiply(stored, step(band), dtype=np.float32)
    np.copyto(values, np.nan, where=stored == NO_DATA)
    return values


def _write_zarr(
    path: Path, stored: dict[str, np.ndarray], dimensions: tuple[str, ...], dates: np.ndarray, geobox: GeoBox
) -> None:
    """With the CF attributes that let xarray open the piece as it is."""
    write_group(path)
    for name, coordinate in odc.geo.xr.xr_coords(geobox, always_yx=True).items():
        write_array(path / str(name), coordinate.values, [*map(str, coordinate.dims)], 0, coordinate.attrs)
    if len(dates):
        write_array(path / "time", dates.astype(np.int32), ["time"], 0, {"units": "days since 1970-01-01"})
    for name, values in stored.items():
        scaled = values.dtype == np.int16
        scaling = {"scale_factor": step(name), "_FillValue": NO_DATA} if scaled else {}
        fill = NO_DATA if scaled else "NaN" if name == "elevation" else 0
        write_array(path / name, values, dimensions, fill, {"grid_mapping": "spatial_ref", **scaling})
