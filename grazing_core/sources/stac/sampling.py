"""Takes a window of pixels from an open GeoTIFF onto our grid, reading only the blocks beneath it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import rasterio
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox
from rasterio.windows import Window

# Between map projections, positions are exact at this many points a side and interpolated between them.
CONTROL_POINTS = 17
MAX_POINTS_A_SIDE = 6


@dataclass(frozen=True)
class Source:
    """An open file, and the value that stands for no data in it even if it does not say so."""

    dataset: rasterio.DatasetReader
    nodata: float
    # For radar power, where zero and below are faults.
    positive: bool = False

    def points(self, geobox: GeoBox, *, overviews: bool = True) -> np.ndarray:
        """The nearest values at a few points in each pixel, as (point, y, x), NaN where there is no data.

        There is one point unless our pixels are larger than the file's.
        """
        shrink = geobox.resolution.x / abs(self.dataset.transform.a) if self.dataset.crs.is_projected else 1
        factor = max([1, *(f for f in self.dataset.overviews(1) if overviews and f <= shrink)])
        side = min(max(math.ceil(shrink / factor - 0.01), 1), MAX_POINTS_A_SIDE)
        rows, columns = (np.floor(axis / factor).astype(np.intp) for axis in self._positions(geobox, side))
        values = self._gather(rows, columns, factor)
        height, width = geobox.shape
        return values.reshape(height, side, width, side).transpose(1, 3, 0, 2).reshape(-1, height, width)

    def mean(self, geobox: GeoBox) -> np.ndarray:
        points = self.points(geobox)
        if len(points) == 1:
            return points[0]
        with np.errstate(invalid="ignore"):
            return np.nansum(points, axis=0) / np.isfinite(points).sum(axis=0, dtype=np.float32)

    def bilinear(self, geobox: GeoBox) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of each pixel's four neighbours in this file, and the weight that they carry.

        Along an edge the other neighbours lie in the next file, and the two files' sums add up.
        """
        rows, columns = (axis - 0.5 for axis in self._positions(geobox, 1))
        top, left = np.floor(rows).astype(np.intp), np.floor(columns).astype(np.intp)
        total, weight = np.zeros((2, *geobox.shape))
        for row, row_share in ((top, 1 + top - rows), (top + 1, rows - top)):
            for column, column_share in ((left, 1 + left - columns), (left + 1, columns - left)):
                values = self._gather(row, column, 1)
                share = np.where(np.isnan(values), 0, row_share * column_share)
                total += np.nan_to_num(values) * share
                weight += share
        return total, weight

    def thumbnail(self, side: int) -> np.ndarray:
        """The whole file at `side` pixels a side, which its smallest overview serves."""
        return self._valid(self.dataset.read(1, out_shape=(side, side)))

    @cached_property
    def _crs(self) -> CRS:
        return CRS(self.dataset.crs.to_wkt())

    def _positions(self, geobox: GeoBox, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The file's row and column of each point, as two arrays that broadcast to (y, x)."""
        down, across = ((np.arange(length * side) + 0.5) / side for length in geobox.shape)
        to_file, crs = ~self.dataset.transform, self._crs
        if crs == geobox.crs and to_file.is_rectilinear:
            move = to_file @ geobox.transform
            return (move.e * down + move.f)[:, None], (move.a * across + move.c)[None, :]
        control_down, control_across = (np.linspace(0, length, CONTROL_POINTS) for length in geobox.shape)
        x, y = geobox.pix2wld(*np.meshgrid(control_across, control_down))
        columns, rows = to_file @ CRS(geobox.crs).transformer_to_crs(crs)(x, y)
        left, right = _interpolator(control_down, down), _interpolator(control_across, across).T
        return left @ rows @ right, left @ columns @ right

    def _gather(self, rows: np.ndarray, columns: np.ndarray, factor: int) -> np.ndarray:
        """Values at these rows and columns of the file reduced by `factor`, NaN beyond its edges."""
        height, width = self.dataset.shape
        top, bottom = max(rows.min(), 0), min(rows.max() + 1, math.ceil(height / factor))
        left, right = max(columns.min(), 0), min(columns.max() + 1, math.ceil(width / factor))
        if top >= bottom or left >= right:
            return np.full(np.broadcast_shapes(rows.shape, columns.shape), np.nan, np.float32)
        window = Window.from_slices(
            (top * factor, min(bottom * factor, height)), (left * factor, min(right * factor, width))
        )
        framed = np.full((bottom - top + 2, right - left + 2), np.nan, np.float32)
        framed[1:-1, 1:-1] = self._valid(
            self.dataset.read(1, window=window, out_shape=(bottom - top, right - left))
        )
        rows, columns = np.clip(rows, top - 1, bottom) - top + 1, np.clip(columns, left - 1, right) - left + 1
        if rows.shape[1] == columns.shape[0] == 1:
            return framed.take(rows[:, 0], axis=0).take(columns[0], axis=1)
        return framed[rows, columns]

    def _valid(self, stored: np.ndarray) -> np.ndarray:
        values = stored.astype(np.float32)
        values[values <= 0 if self.positive else values == self.nodata] = np.nan
        if self.dataset.nodata not in (None, self.nodata):
            values[stored == self.dataset.nodata] = np.nan
        return values


def _interpolator(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The matrix that interpolates linearly from evenly spaced `known` positions to `wanted` ones."""
    return np.maximum(1 - np.abs(wanted[:, None] - known) / (known[1] - known[0]), 0)
