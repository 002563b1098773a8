"""North-up pixel grids, and where one grid's pixels lie in another.

Stored pieces are put on a grid by indexing, which is worked out once for all their dates and bands. With
GDAL's warper, series from 10 m and 20 m bands took 29% more processor time.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from odc.geo.geobox import GeoBox
from pyproj import CRS, Transformer
from rasterio.warp import Resampling, reproject

from grazing_core.imagery.ground import DEGREES

# A pixel centre on the border of two source pixels must fall the same way whatever the rounding.
_NUDGE = 1e-6
# rasterio silences a warning of its own in a way that is not safe for threads.
_warping = threading.Lock()


def crs_name(crs: Any) -> str:
    """The CRS as short text, equal for equal systems where they have an EPSG code."""
    return _crs_name(str(crs))


@lru_cache(maxsize=256)
def _crs_name(text: str) -> str:
    crs = CRS.from_user_input(text)
    code = crs.to_epsg()
    return f"EPSG:{code}" if code else crs.to_wkt()


@lru_cache(maxsize=256)
def transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def lonlat_bounds(geobox: GeoBox) -> tuple[float, float, float, float]:
    to_degrees = transformer(crs_name(geobox.crs), DEGREES)
    west, south, east, north = to_degrees.transform_bounds(*geobox.boundingbox.bbox)
    return (west, south, east, north) if west <= east else (-180.0, south, 180.0, north)


def window_over(grid: GeoBox, bounds: Sequence[float], pad: int = 0) -> GeoBox:
    """The pixels of `grid`, continued past its edges, that hold `bounds` and `pad` more on each side."""
    first_column, first_row = ~grid.transform @ (bounds[0], bounds[3])
    last_column, last_row = ~grid.transform @ (bounds[2], bounds[1])
    column, row = (int(np.floor(edge + _NUDGE)) - pad for edge in (first_column, first_row))
    width = max(int(np.ceil(last_column - _NUDGE)) + pad - column, 1)
    height = max(int(np.ceil(last_row - _NUDGE)) + pad - row, 1)
    return GeoBox((height, width), grid.translate_pix(column, row).transform, grid.crs)


def grid_under(source: GeoBox, target: GeoBox) -> GeoBox:
    """The pixels of `source`, continued past its edges, that interpolation onto `target` draws on."""
    move = transformer(crs_name(target.crs), crs_name(source.crs))
    return window_over(source, move.transform_bounds(*target.pad(1).boundingbox.bbox), pad=2)


def interpolated(values: np.ndarray, source: GeoBox, target: GeoBox) -> np.ndarray:
    """Bilinear values on `target`, with NaN for no data."""
    with _warping:
        return reproject(
            values,
            np.full(target.shape, np.nan, np.float32),
            src_transform=source.transform,
            src_crs=crs_name(source.crs),
            src_nodata=np.nan,
            dst_transform=target.transform,
            dst_crs=crs_name(target.crs),
            dst_nodata=np.nan,
            resampling=Resampling.bilinear,
        )[0]


@dataclass(frozen=True)
class Overlap:
    """Takes the nearest source pixel for each pixel in the `target` rows and columns."""

    source: tuple[slice, slice]
    target: tuple[slice, slice]
    picks: tuple[np.ndarray, np.ndarray] | None = None
    outside: np.ndarray | None = None

    def resample(self, values: np.ndarray, fill: float) -> np.ndarray:
        """`values` holds the `source` rows and columns in its last two axes."""
        if self.picks is None:
            return values
        rows, columns = self.picks
        if self.outside is None:  # In one projection, whole rows and columns repeat.
            return values.take(columns[0], axis=-1).take(rows[:, 0], axis=-2)
        picked = values[..., rows, columns]
        picked[..., self.outside] = fill
        return picked


def overlap(source: GeoBox, target: GeoBox) -> Overlap | None:
    """None where the grids do not meet."""
    x = (target.transform.c + (np.arange(target.width) + 0.5) * target.transform.a)[None, :]
    y = (target.transform.f + (np.arange(target.height) + 0.5) * target.transform.e)[:, None]
    same_crs = crs_name(source.crs) == crs_name(target.crs)
    if not same_crs:
        x, y = np.broadcast_arrays(x, y)
        x, y = transformer(crs_name(target.crs), crs_name(source.crs)).transform(x, y)
    columns = np.floor((x - source.transform.c) / source.transform.a + _NUDGE)
    rows = np.floor((y - source.transform.f) / source.transform.e + _NUDGE)
    on_rows, on_columns = (rows >= 0) & (rows < source.height), (columns >= 0) & (columns < source.width)
    if not same_crs:
        on_rows = on_columns = inside = on_rows & on_columns
    if not (on_rows.any() and on_columns.any()):
        return None
    down, across = _span(np.flatnonzero(on_rows.any(1))), _span(np.flatnonzero(on_columns.any(0)))
    rows = rows[down, slice(None) if same_crs else across].clip(0, source.height - 1).astype(np.intp)
    columns = columns[slice(None) if same_crs else down, across].clip(0, source.width - 1).astype(np.intp)
    needed = (_span(rows), _span(columns))
    if same_crs and (np.diff(rows[:, 0]) == 1).all() and (np.diff(columns[0]) == 1).all():
        return Overlap(needed, (down, across))
    picks = (rows - rows.min(), columns - columns.min())
    return Overlap(needed, (down, across), picks, None if same_crs else ~inside[down, across])


def _span(positions: np.ndarray) -> slice:
    return slice(int(positions.min()), int(positions.max()) + 1)
