"""Series of zones: coverage weights are taken once, and applied to every layer as a sparse matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox
from scipy import sparse

from grazing_core.imagery import indices
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.bands import MEASURES, RADAR
from grazing_core.imagery.masks import CLEAR_SHARE
from grazing_core.imagery.series import merge_series

BLOCK_PIXELS = 384
# Pixels times dates that one task holds for each band.
VALUES_PER_READ = 8_000_000


def zonal_series(cube: xr.Dataset, weights: sparse.csr_array, ids: Sequence[Any]) -> pd.DataFrame:
    """The coverage-weighted mean of each zone's clear pixels on each of the cube's days."""
    return _as_series(_sum_cube(cube, weights), ids)


def window_series(
    imagery: Imagery,
    geobox: GeoBox,
    weights: sparse.csr_array,
    ids: Sequence[Any],
    start: Any = None,
    end: Any = None,
    sensors: Sequence[str] = ("optical", "radar"),
) -> pd.DataFrame:
    """`zonal_series` over stored imagery, read block by block. Zones without any data get no rows.

    `pixels` counts the zone's pixels that the imagery covers.
    """
    imagery = imagery.within(geobox)
    blocks = list(_blocks(geobox, weights))
    frames = [
        _as_series(_sum_imagery(imagery, sensor, blocks, imagery.dates(sensor, start, end)), ids)
        for sensor in sensors
        if blocks and len(imagery.dates(sensor, start, end))
    ]
    return merge_series(frames)


@dataclass
class _Sums:
    """Weighted sums, each (zone, day). They add up across the blocks that a zone lies in."""

    dates: pd.DatetimeIndex
    values: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    seen: np.ndarray
    clear: np.ndarray

    @classmethod
    def zeros(cls, zones: int, dates: pd.DatetimeIndex, bands: Sequence[str]) -> "_Sums":
        def blank() -> np.ndarray:
            return np.zeros((zones, len(dates)), np.float32)

        return cls(
            dates, {band: blank() for band in bands}, {band: blank() for band in bands}, blank(), blank()
        )

    def add(self, part: "_Sums") -> None:
        days = self.dates.get_indexer(part.dates)
        self.seen[:, days] += part.seen
        self.clear[:, days] += part.clear
        for band in part.values:
            self.values[band][:, days] += part.values[band]
            self.weights[band][:, days] += part.weights[band]


def _measures(bands: Any) -> list[str]:
    return [band for band in MEASURES if band in bands or band in indices.available(list(bands))]


def _sum_imagery(
    imagery: Imagery, sensor: str, blocks: list[tuple[GeoBox, sparse.csr_array]], dates: pd.DatetimeIndex
) -> _Sums:
    total = _Sums.zeros(blocks[0][1].shape[0], dates, _measures(imagery.bands(sensor)))
    for block, weights in blocks:
        # Pieces end at New Year, so reading by year unpacks each chunk once.
        for year in np.unique(dates.year):
            days = dates[dates.year == year]
            batches = -(-len(days) * block.width * block.height // VALUES_PER_READ)
            for batch in np.array_split(days.to_numpy(), batches):
                total.add(_sum_cube(imagery.read(block, sensor, start=batch[0], end=batch[-1]), weights))
    return total


def _sum_cube(cube: xr.Dataset, weights: sparse.csr_array) -> _Sums:
    shape = (cube.sizes["time"], weights.shape[1])
    layers = {
        str(name): np.ascontiguousarray(cube[name].transpose("time", "y", "x")).reshape(shape)
        for name in cube
    }
    sums = _Sums.zeros(weights.shape[0], pd.DatetimeIndex(cube["time"].values), _measures(layers))
    usable = layers.get("clear", np.ones((1, shape[1]), bool))
    stretches = np.flatnonzero(np.diff(weights.indices, prepend=-2, append=-2) != 1)
    starts, pixels = weights.indptr.astype(np.uint64), weights.indices.astype(np.uint64)
    matrix = starts, pixels, stretches.astype(np.uint64), weights.data
    for band in sums.values:
        values = indices.compute("NDVI", layers) if band == "NDVI" else layers[band]
        if band in RADAR:  # Backscatter adds up in linear power, not in decibels.
            values = np.exp(values * np.float32(np.log(10) / 10))
        values = values.astype(np.float32, copy=False)
        _sum_layers(values, usable, *matrix, sums.values[band], sums.weights[band], sums.seen)
        if band not in RADAR:
            np.maximum(sums.clear, sums.weights[band], out=sums.clear)
    return sums


@numba.njit(nogil=True, cache=True)
def _gather(layer: np.ndarray, pixels: np.ndarray, stretches: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = layer[pixels]`, copying each stretch of adjoining pixels whole."""
    for stretch in range(len(stretches) - 1):
        first = stretches[stretch]
        source = np.uint64(pixels[first])
        for step in range(stretches[stretch + 1] - first):
            out[first + step] = layer[source + step]


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _sum_layers(
    layers: np.ndarray,
    usable: np.ndarray,
    starts: np.ndarray,
    pixels: np.ndarray,
    stretches: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
    seen: np.ndarray,
) -> None:
    """`usable` has a row for each day, or one for all. Unsigned positions spare the checks for negatives."""
    zero = np.float32(0)
    values, clear = np.empty(len(pixels), np.float32), np.empty(len(pixels), usable.dtype)
    for day in range(len(layers)):
        _gather(layers[day], pixels, stretches, values)
        if day < len(usable):
            _gather(usable[day], pixels, stretches, clear)
        for zone in range(len(starts) - 1):
            total = weight = present = zero
            for entry in range(starts[zone], starts[zone + 1]):
                known = not np.isnan(values[entry])
                share = shares[entry] if known else zero
                present += share
                share = share if clear[entry] else zero
                weight += share
                total += share * (values[entry] if known else zero)
            sums[zone, day], used[zone, day] = total, weight
            seen[zone, day] = max(seen[zone, day], present)


def _as_series(sums: _Sums, ids: Sequence[Any]) -> pd.DataFrame:
    # Some files mark cloud as missing data, so a zone's size is the most that any day shows of it.
    pixels = sums.seen.max(axis=1, initial=0)
    zones, days = np.flatnonzero(pixels > 0), len(sums.dates)
    columns = {"field_id": pd.Index(ids)[zones].repeat(days), "date": np.tile(sums.dates, len(zones))}
    with np.errstate(divide="ignore", invalid="ignore"):
        for band, total in sums.values.items():
            mean = (total[zones] / sums.weights[band][zones]).ravel()
            columns[band] = 10 * np.log10(mean) if band in RADAR else mean
    columns["clear"] = (sums.clear[zones] >= CLEAR_SHARE * pixels[zones, None]).ravel()
    columns["pixels"] = pixels[zones].repeat(days)
    return pd.DataFrame(columns, copy=False)


def _blocks(geobox: GeoBox, weights: sparse.csr_array) -> Iterator[tuple[GeoBox, sparse.csr_array]]:
    """The parts of the grid that zones touch, each with its own weights."""
    entries = weights.tocoo()
    row, column = np.divmod(entries.col, geobox.width)
    block = row // BLOCK_PIXELS * geobox.width + column // BLOCK_PIXELS
    for members in pd.Series(block).groupby(block).indices.values():
        y, x = row[members], column[members]
        top, left, height, width = y.min(), x.min(), np.ptp(y) + 1, np.ptp(x) + 1
        local = (entries.data[members], (entries.row[members], (y - top) * width + x - left))
        part = geobox[int(top) : int(top + height), int(left) : int(left + width)]
        yield part, sparse.csr_array(local, shape=(weights.shape[0], height * width))
