"""The features of places: of pixels from stored imagery, and of fields from their series."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox

from grazing_core.execution import map_tasks
from grazing_core.grassland.method import features
from grazing_core.grassland.method.features import (
    MONTHS,
    QUANTILES,
    RADAR_RATIO,
    TERRAIN,
    measures_for,
    source_of,
)
from grazing_core.grassland.method.periods import Period, Periods
from grazing_core.imagery import composites, indices, terrain
from grazing_core.imagery.archive import HomeTile, Imagery
from grazing_core.imagery.bands import RADAR, SENSOR_BANDS
from grazing_core.imagery.zarr_arrays import CHUNK_PIXELS

LEAST_MONTHS = 3
PLACES_AT_ONCE = 4096  # keeps the working arrays in the processor's cache
PIXELS_IN_POLYGONS = 5000
MOST_PER_POLYGON = 50
TRIES_PER_PIXEL = 20
HALF_DIAGONAL = 0.7  # of a pixel, in sides
# Opening a tile's bands costs about as much as unpacking this many of its chunks.
CHUNKS_PER_OPENING = 3


@dataclass(frozen=True)
class Stack:
    """One sensor's bands as (date, place), in order of date. NaN, or False in `clear`, marks a gap."""

    dates: np.ndarray = field(default_factory=lambda: np.array([], "datetime64[D]"))
    bands: Mapping[str, np.ndarray] = field(default_factory=dict)
    clear: np.ndarray | None = None

    def at(self, places: slice | np.ndarray) -> Stack:
        """These places, with everything that is not clear set to NaN."""
        veil = np.float32(0) if self.clear is None else _veil(self.clear[:, places])
        bands = {name: np.add(band[:, places], veil, order="C") for name, band in self.bands.items()}
        return Stack(self.dates, bands)


@dataclass(frozen=True)
class Observations:
    places: int
    optical: Stack
    radar: Stack
    terrain: Mapping[str, np.ndarray]

    def is_covered(self, places: np.ndarray) -> np.ndarray:
        """Whether the imagery reaches these places on any date, under cloud or not."""
        layers = [*self.optical.bands.values(), *self.radar.bands.values()]
        return np.isfinite(layers[0][:, places]).any(axis=0) if layers else np.zeros(len(places), bool)

    def features(
        self, columns: Sequence[str], periods: Periods, places: np.ndarray | None = None
    ) -> np.ndarray:
        """The (place, column) table, for all places or those listed. NaN where seen too seldom."""
        count = self.places if places is None else len(places)
        table = np.full((count, len(columns)), np.nan, np.float32, order="F")
        positions: dict[str, dict[str, int]] = {}
        for position, (signal, statistic) in enumerate(name.split(":") for name in columns):
            positions.setdefault(signal, {})[statistic] = position
        for first in range(0, len(table) if columns else 0, PLACES_AT_ONCE):
            rows = slice(first, first + PLACES_AT_ONCE)
            part = rows if places is None else places[rows]
            stacks = {"optical": self.optical.at(part), "radar": self.radar.at(part)}
            relief = {name: values[part] for name, values in self.terrain.items()}
            for signal, wanted in positions.items():
                if signal in TERRAIN:
                    statistics = _terrain(signal, relief)
                else:
                    statistics = _statistics(signal, wanted, stacks[source_of(signal)], periods)
                for statistic in statistics.keys() & wanted.keys():
                    table[rows, wanted[statistic]] = statistics[statistic]
        return table


def _statistics(
    signal: str, wanted: Collection[str], stack: Stack, periods: Periods
) -> dict[str, np.ndarray]:
    if not len(stack.dates) or not measures_for(signal, stack.bands) <= set(stack.bands):
        return {}
    if signal == RADAR_RATIO:
        values = stack.bands["VH"] - stack.bands["VV"]
    else:
        values = indices.compute(signal, stack.bands) if signal in indices.INDICES else stack.bands[signal]
    statistics = {}
    if "composite" in wanted:
        first, last = periods.composite.month_starts(stack.dates)[[0, -1]]
        statistics["composite"] = composites.nan_median(values[first:last])
    if levels := {name: level for name, level in QUANTILES.items() if name in wanted}:
        starts, least = periods.seasonal.month_starts(stack.dates), _least_months(periods.seasonal)
        is_radar = source_of(signal) == "radar"
        if not is_radar or any(month in wanted for month in MONTHS):
            course = monthly_course(values, starts, least)
            months = (MONTHS[month % len(MONTHS)] for month in periods.seasonal.months.astype(int))
            statistics |= dict(zip(months, course))
        if is_radar:
            # Radar sees through cloud, so its dates are spread evenly and each can count.
            course = _without_seldom_seen(values, starts, least)
        statistics |= dict(zip(levels, composites.nan_quantiles(course, list(levels.values()))))
        if "spread" in wanted:
            statistics["spread"] = _spread(course)
        if "months" in wanted:
            seen = _months_seen(values, starts)
            statistics["months"] = seen + _veil(seen >= least)
    return statistics


def monthly_course(values: np.ndarray, month_starts: np.ndarray, least_months: int) -> np.ndarray:
    """Each month's median, with gaps interpolated. All NaN for a place seen in too few months.

    With one value for every month, sunny months and overlapping orbits do not count for more.
    """
    medians = composites.medians_between(values, month_starts)
    seen = np.isfinite(medians).sum(axis=0, dtype=np.int16)
    return composites.fill_gaps(medians) + _veil(seen >= least_months)


def _least_months(period: Period) -> int:
    months = len(period.months)
    return max(min(LEAST_MONTHS, (months + 1) // 2), months // 4)


def _months_seen(values: np.ndarray, month_starts: np.ndarray) -> np.ndarray:
    present = np.isfinite(values)
    return np.sum([present[first:last].any(axis=0) for first, last in pairwise(month_starts)], axis=0)


def _without_seldom_seen(values: np.ndarray, month_starts: np.ndarray, least_months: int) -> np.ndarray:
    seen = _months_seen(values, month_starts)
    return values[month_starts[0] : month_starts[-1]] + _veil(seen >= least_months)


def _veil(kept: np.ndarray) -> np.ndarray:
    """Zero where kept and NaN elsewhere. Adding it is several times quicker than `np.where`."""
    return np.array([np.nan, 0], np.float32).take(kept.view(np.uint8))


def _spread(values: np.ndarray) -> np.ndarray:
    """The standard deviation of the values present."""
    present = np.isfinite(values)
    if len(values) and present.all():
        return values.std(axis=0)
    with np.errstate(invalid="ignore"):
        count = present.sum(axis=0, dtype=np.float32)
        deviations = values - np.where(present, values, 0).sum(axis=0) / count
        return np.sqrt(np.where(present, deviations**2, 0).sum(axis=0) / count)


def _terrain(signal: str, relief: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if signal not in relief:
        return {}
    if signal != "aspect":
        return {"value": relief[signal]}
    angle = np.radians(relief["aspect"])
    flat = relief.get("slope", np.nan) == 0
    return {"north": np.where(flat, 0, np.cos(angle)), "east": np.where(flat, 0, np.sin(angle))}


def measures_in(imagery: Imagery) -> list[str]:
    return [*imagery.bands(), *imagery.bands("radar"), *(TERRAIN if imagery.bands("elevation") else ())]


def observe_grid(imagery: Imagery, geobox: GeoBox, columns: Sequence[str], periods: Periods) -> Observations:
    """What these columns are made from, for every pixel of the grid in reading order."""
    measures = measures_in(imagery)
    needed = {
        name for signal in features.signals_of(columns) for name in features.measures_for(signal, measures)
    }
    period = periods.behind(columns)
    stacks = {"optical": Stack(), "radar": Stack()}
    for sensor in stacks:
        if bands := [band for band in imagery.bands(sensor) if band in needed]:
            cube = imagery.read(geobox, sensor, bands, period.start, period.end)
            shape = (cube.sizes["time"], geobox.height * geobox.width)
            layers = {str(name): cube[name].values.reshape(shape) for name in cube}
            clear = layers.pop("clear", None)
            stacks[sensor] = Stack(cube["time"].values, layers, clear)
    relief = _read_terrain(imagery, geobox) if needed & set(TERRAIN) & set(measures) else {}
    return Observations(geobox.height * geobox.width, stacks["optical"], stacks["radar"], relief)


def _read_terrain(imagery: Imagery, geobox: GeoBox) -> dict[str, np.ndarray]:
    margin = terrain.reach(geobox.transform.a)
    heights = imagery.read(geobox.pad(margin), "elevation")["elevation"].values
    layers = (heights, *terrain.slope_aspect(heights, geobox.transform.a))
    return {name: layer[margin:-margin, margin:-margin].ravel() for name, layer in zip(TERRAIN, layers)}


def surroundings(imagery: Imagery, geobox: GeoBox) -> Imagery:
    """The imagery that a task on this grid needs, with the margin for slopes."""
    return imagery.within(geobox.pad(terrain.reach(geobox.transform.a) + 2))


def point_features(
    imagery: Imagery, points: gpd.GeoSeries, columns: Sequence[str], periods: Periods
) -> np.ndarray:
    """The (point, column) table, read from only the stored chunks around the points. NaN off the imagery."""
    numbered = gpd.GeoDataFrame(geometry=points.reset_index(drop=True))
    tiles = [part for tile in imagery.home_windows(numbered) for part in _worth_reading(imagery, tile)]
    tasks = [(surroundings(imagery, tile.geobox), tile) for tile in tiles]
    table = np.full((len(points), len(columns)), np.nan, np.float32)
    read = partial(_tile_features, columns, periods)
    for tile, rows in zip(tiles, map_tasks(read, tasks, "Reading the imagery at the samples")):
        table[tile.fields.index] = rows
    return table


def _pixels_of(tile: HomeTile) -> tuple[np.ndarray, np.ndarray]:
    x, y = ~tile.geobox.transform @ tuple(shapely.get_coordinates(tile.fields.geometry).T)
    return y.astype(int).clip(0, tile.geobox.height - 1), x.astype(int).clip(0, tile.geobox.width - 1)


def _worth_reading(imagery: Imagery, tile: HomeTile) -> Iterator[HomeTile]:
    """The tile, or where its points are few and far apart, a small tile for each cluster."""
    rows, columns = _pixels_of(tile)
    clusters = pd.Series(rows).groupby([rows // CHUNK_PIXELS, columns // CHUNK_PIXELS]).indices.values()
    if len(clusters) * CHUNKS_PER_OPENING >= tile.geobox.height * tile.geobox.width / CHUNK_PIXELS**2:
        yield tile
        return
    for members in clusters:
        down, across = (slice(int(at[members].min()), int(at[members].max()) + 1) for at in (rows, columns))
        yield HomeTile(tile.geobox[down, across], tile.fields.iloc[members])


def _tile_features(columns: Sequence[str], periods: Periods, task: tuple[Imagery, HomeTile]) -> np.ndarray:
    imagery, tile = task
    places = np.ravel_multi_index(_pixels_of(tile), tuple(tile.geobox.shape))
    return observe_grid(imagery, tile.geobox, columns, periods).features(columns, periods, places)


def as_points(samples: gpd.GeoDataFrame, grid: GeoBox, seed: int) -> gpd.GeoDataFrame:
    """Points as they are, and some of each polygon's pixel centres. `group` numbers the original rows."""
    samples = samples.assign(group=np.arange(len(samples)))
    is_area = shapely.get_dimensions(samples.geometry.to_numpy()) == 2
    polygons = samples[is_area].to_crs(str(grid.crs))
    each = int(np.clip(PIXELS_IN_POLYGONS // max(len(polygons), 1), 1, MOST_PER_POLYGON))
    generator = np.random.default_rng(seed)
    polygons["geometry"] = [_inner_centres(shape, grid, each, generator) for shape in polygons.geometry]
    if len(polygons):
        samples = pd.concat([samples[~is_area], polygons.set_crs(str(grid.crs)).to_crs(samples.crs)])
    return samples.explode(ignore_index=True)


def _inner_centres(
    shape: shapely.Geometry, grid: GeoBox, count: int, generator: np.random.Generator
) -> shapely.MultiPoint:
    """Pixels that lie wholly inside come first, since those on the edge are mixed with the neighbours."""
    left, bottom, right, top = shape.bounds
    tries = generator.uniform((left, bottom), (right, top), (TRIES_PER_PIXEL * count, 2))
    pixels = np.unique(np.floor(~grid.transform @ tuple(tries.T)), axis=1) + 0.5
    centres = generator.permutation(np.column_stack(grid.transform @ tuple(pixels)))
    for region in (shape.buffer(-HALF_DIAGONAL * grid.transform.a, quad_segs=2), shape):
        if (inside := shapely.contains_xy(region, *centres.T)).any():
            return shapely.MultiPoint(centres[inside][:count])
    return shapely.MultiPoint([shape.representative_point()])


def field_features(
    series: pd.DataFrame, fields: pd.DataFrame, columns: Sequence[str], periods: Periods
) -> np.ndarray:
    """The (field, column) table. Of the fields' own columns, only elevation, slope and aspect are read."""
    place = pd.Index(fields["field_id"]).get_indexer(series["field_id"])
    series, place = series[place >= 0], place[place >= 0]
    day, dates = pd.factorize(series["date"], sort=True)

    def layer(name: str, empty: np.generic) -> np.ndarray:
        values = np.full((len(dates), len(fields)), empty)
        values[day, place] = series[name]
        return values

    def bands(names: Sequence[str]) -> dict[str, np.ndarray]:
        return {name: layer(name, np.float32("nan")) for name in names if name in series}

    observations = Observations(
        len(fields),
        Stack(dates.to_numpy(), bands(SENSOR_BANDS["optical"]), layer("clear", np.False_)),
        Stack(dates.to_numpy(), bands(RADAR)),
        {name: fields[name].to_numpy("f4") for name in TERRAIN if name in fields},
    )
    return observations.features(columns, periods)
