"""Series of zones: coverage weights are taken once, and applied to every layer as a sparse matrix."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox
from scipy import sparse

from grazing_core.imagery import indices
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.bands import MEASURES, RADAR, SPREAD
from grazing_core.imagery.masks import mostly_clear
from grazing_core.imagery.series import merge_series

BLOCK_PIXELS = 384
# Pixels times dates that one task holds for each band.
VALUES_PER_READ = 8_000_000


@dataclass(frozen=True)
class Sums:
    """Weighted sums over zones' pixels. They add up across the parts of a grid that a zone lies in.

    The first axis of `layers` runs over the pixels seen, those clear, the squares of NDVI, and then each
    measure's total and weight.
    """

    measures: Sequence[str]
    layers: np.ndarray

    @classmethod
    def zeros(cls, measures: Sequence[str], *shape: int) -> Self:
        return cls(measures, np.zeros((3 + 2 * len(measures), *shape)))

    @property
    def seen(self) -> np.ndarray:
        return self.layers[0]

    @property
    def clear(self) -> np.ndarray:
        return self.layers[1]

    @property
    def squares(self) -> np.ndarray:
        return self.layers[2]

    def total_and_weight(self, measure: str) -> np.ndarray:
        return self.layers[3 + 2 * self.measures.index(measure) :][:2]

    def means(self) -> dict[str, np.ndarray]:
        """Each measure's mean, and NDVI's standard deviation. NaN without a usable pixel."""
        means = {}
        with np.errstate(divide="ignore", invalid="ignore"):
            for measure in self.measures:
                mean = np.divide(*self.total_and_weight(measure))
                means[measure] = 10 * np.log10(mean) if measure in RADAR else mean
            if "NDVI" in means:
                variance = self.squares / self.total_and_weight("NDVI")[1] - means["NDVI"] ** 2
                means[SPREAD] = np.sqrt(np.maximum(variance, 0))
        return {name: values.astype(np.float32) for name, values in means.items()}


def zonal_series(cube: xr.Dataset, weights: sparse.csr_array, ids: Sequence[Any]) -> pd.DataFrame:
    """The coverage-weighted mean of each zone's clear pixels on each of the cube's days."""
    return _as_series(sum_cube(cube, weights, measures_of(cube)), ids, cube.indexes["time"])


def window_series(
    imagery: Imagery,
    geobox: GeoBox,
    weights: sparse.csr_array,
    ids: Sequence[Any],
    start: Any = None,
    end: Any = None,
    sensors: Sequence[str] = ("optical", "radar"),
    seen_before: np.ndarray | float = 0,
) -> pd.DataFrame:
    """`zonal_series` over stored imagery, read block by block. Zones without any data get no rows.

    `pixels` counts the zone's pixels that the imagery covers, of which other days showed `seen_before`.
    """
    imagery = imagery.within(geobox)
    blocks = list(_blocks(geobox, weights))
    frames = [
        _as_series(_sum_imagery(imagery, sensor, blocks, dates), ids, dates, seen_before)
        for sensor in sensors
        if blocks and len(dates := imagery.dates(sensor, start, end))
    ]
    return merge_series(frames)


def measures_of(bands: Collection[Any]) -> list[str]:
    """What a series of these bands holds."""
    return [band for band in MEASURES if band in bands or band in indices.available(list(bands))]


def _sum_imagery(
    imagery: Imagery, sensor: str, blocks: list[tuple[GeoBox, sparse.csr_array]], dates: pd.DatetimeIndex
) -> Sums:
    total = Sums.zeros(measures_of(imagery.bands(sensor)), blocks[0][1].shape[0], len(dates))
    for block, weights in blocks:
        # Pieces end at New Year, so reading by year unpacks each chunk once.
        for year in np.unique(dates.year):
            days = dates[dates.year == year]
            batches = -(-len(days) * block.width * block.height // VALUES_PER_READ)
            for batch in np.array_split(days.to_numpy(), batches):
                cube = imagery.read(block, sensor, start=batch[0], end=batch[-1])
                part = sum_cube(cube, weights, total.measures)
                total.layers[..., dates.get_indexer(cube.indexes["time"])] += part.layers
    return total


def sum_cube(cube: xr.Dataset, weights: sparse.csr_array, measures: Sequence[str]) -> Sums:
    """Sums by zone and day. Those of a measure that the cube lacks are zero."""
    shape = (cube.sizes["time"], weights.shape[1])
    layers = {
        str(name): np.ascontiguousarray(cube.variables[name].transpose("time", "y", "x")).reshape(shape)
        for name in cube
    }
    sums = Sums.zeros(measures, weights.shape[0], shape[0])
    usable = layers.get("clear", np.ones((1, shape[1]), bool))
    stretches = np.flatnonzero(np.diff(weights.indices, prepend=-2, append=-2) != 1)
    starts, pixels = weights.indptr.astype(np.uint64), weights.indices.astype(np.uint64)
    matrix = starts, pixels, stretches.astype(np.uint64), weights.data
    for band in measures_of(layers):
        values = indices.compute("NDVI", layers) if band == "NDVI" else layers[band]
        if band in RADAR:  # Backscatter adds up in linear power, not in decibels.
            values = np.exp(values * np.float32(np.log(10) / 10))
        values = values.astype(np.float32, copy=False)
        total, weight = sums.total_and_weight(band)
        _sum_layers(values, usable, *matrix, total, weight, sums.seen, sums.squares, band == "NDVI")
        if band not in RADAR:
            np.maximum(sums.clear, weight, out=sums.clear)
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
    squares: np.ndarray,
    with_squares: bool,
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
            if with_squares and weight > 0:
                # Around the mean, since 32 bits would lose a small spread among the plain squares.
                mean, scatter = total / weight, zero
                for entry in range(starts[zone], starts[zone + 1]):
                    departure = values[entry] - mean
                    counts = clear[entry] and not np.isnan(departure)
                    scatter += shares[entry] * departure * departure if counts else zero
                squares[zone, day] = scatter + np.float64(total) ** 2 / weight


def _as_series(
    sums: Sums, ids: Sequence[Any], dates: pd.Index, seen_before: np.ndarray | float = 0
) -> pd.DataFrame:
    # Some files mark cloud as missing data, so a zone's size is the most that any day shows of it.
    pixels = np.maximum(sums.seen.max(axis=1, initial=0), seen_before).astype(np.float32)
    zones, days = np.flatnonzero(pixels > 0), len(dates)
    columns = {"field_id": pd.Index(ids)[zones].repeat(days), "date": np.tile(dates, len(zones))}
    columns |= {name: means[zones].ravel() for name, means in sums.means().items()}
    columns["clear"] = mostly_clear(sums.clear[zones], pixels[zones, None]).ravel()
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
