"""Classifying a grid part by part, into a cloud-optimised GeoTIFF."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox
from rasterio.features import geometry_mask
from threadpoolctl import threadpool_limits

from grazing_core.errors import InputError
from grazing_core.execution import cores, map_tasks
from grazing_core.grassland.method import places, rasters
from grazing_core.grassland.method.model import GrassModel, Tally, columns_of
from grazing_core.grassland.method.periods import Periods
from grazing_core.grassland.method.records import MapSettings
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.grids import crs_name, transformer, window_over
from grazing_core.imagery.ground import EQUAL_AREA, SQUARE_METRES_PER_HECTARE
from grazing_core.imagery.pieces import TILE_PIXELS
from grazing_core.imagery.zarr_arrays import CHUNK_PIXELS

# Probabilities are stored in these steps, which a float holds exactly and which compress well.
LEVELS = 1024
# Pixels times dates that a part holds for each band. With the threads, this bounds the memory.
VALUES_PER_PART = 8_000_000
COLUMNS_PER_DATE = 6  # this many columns of features, with their working copies, weigh as much as a date
MOST_TILES_ACROSS = 4  # for a coarse map, whose parts still read every stored pixel
MOST_THREADS = 3
MOST_PIXELS = 4_000_000_000
PREVIEW_SIDE = 500


@dataclass(frozen=True)
class _Part:
    """A square of the map: where it lies in the map's grid, and what a task needs for it."""

    top: int
    left: int
    geobox: GeoBox
    imagery: Imagery
    outline: shapely.Geometry | None


@dataclass(frozen=True)
class _Classified:
    p_grass: np.ndarray
    applicable: np.ndarray
    previews: np.ndarray
    tally: Tally


@threadpool_limits.wrap(limits=1)  # The tasks bring their own threads.
def write_map(
    imagery: Imagery,
    model: GrassModel,
    settings: MapSettings,
    path: Path,
    area: gpd.GeoSeries | None,
    others: Mapping[str, GrassModel],
) -> tuple[pd.DataFrame, Tally]:
    """Map the area (default: all imagery). Small maps by `others` go beside it, for comparison.

    Returns the `pixels` and `hectares` at each `p_grass`, and the tally of the pixels.
    """
    grid, periods = imagery.grid_over(area, settings.resolution), settings.periods
    if grid.height * grid.width > MOST_PIXELS:
        raise InputError(
            f"The map would have {grid.height * grid.width:,} pixels, and the limit is {MOST_PIXELS:,}. "
            "Choose a coarser --resolution, or a smaller area with `grazing init PROJECT --area FILE`."
        )
    parts = _parts(imagery, grid, area, _part_side(imagery, grid, periods, len(model.columns)))
    stride = -(-max(grid.shape) // PREVIEW_SIDE)
    previews = np.full((len(others), -(-grid.height // stride), -(-grid.width // stride)), np.nan, np.float32)
    pixels, hectares, tally = np.zeros(LEVELS + 1, np.int64), np.zeros(LEVELS + 1), Tally()
    classify = partial(_classify, model, list(others.values()), periods, stride)
    classified = map_tasks(classify, parts, "Mapping grass", threads=min(cores(), MOST_THREADS))
    tags = {"model": model.kind, "period": periods.behind(model.columns), "simulated": model.origin.simulated}
    with rasters.writing_map(path, grid, settings.threshold, tags) as write:
        for part, done in zip(parts, classified):
            write(part.top, part.left, done.p_grass, done.applicable)
            steps = (done.p_grass[np.isfinite(done.p_grass)] * LEVELS).astype(int)
            counts = np.bincount(steps, minlength=LEVELS + 1)
            pixels += counts
            hectares += counts * _pixel_hectares(part.geobox)
            tally += done.tally
            top, left = -(-part.top // stride), -(-part.left // stride)
            _, height, width = done.previews.shape
            previews[:, top : top + height, left : left + width] = done.previews
    if others:
        small_maps = dict(zip(others, previews))
        rasters.write_previews(path.with_name(rasters.PREVIEWS), grid.zoom_out(stride), small_maps)
    levels = {"p_grass": np.arange(LEVELS + 1) / LEVELS, "pixels": pixels, "hectares": hectares}
    return pd.DataFrame(levels), tally


def _part_side(imagery: Imagery, grid: GeoBox, periods: Periods, columns: int) -> int:
    """In pixels of the map: a stored tile, or less where that would not fit in memory."""
    start, end = periods.seasonal.start, periods.seasonal.end
    dates = max(len(imagery.dates(sensor, start, end)) for sensor in ("optical", "radar"))
    side = TILE_PIXELS
    while side > CHUNK_PIXELS and side**2 * max(dates, columns / COLUMNS_PER_DATE) > VALUES_PER_PART:
        side //= 2
    coarseness = grid.transform.a / imagery.tiles[0].transform.a
    return min(side, max(int(MOST_TILES_ACROSS * TILE_PIXELS / coarseness), 1))


def _corners(imagery: Imagery, grid: GeoBox, side: int) -> list[tuple[int, int]]:
    """The top row and left column of each square that has imagery, in line with the first stored tile."""
    spans = []
    for tile in imagery.tiles:
        to_grid = transformer(crs_name(tile.crs), crs_name(grid.crs))
        covering = window_over(grid, to_grid.transform_bounds(*tile.boundingbox.bbox))
        left, top = map(round, ~grid.transform @ (covering.transform.c, covering.transform.f))
        spans.append((top, top + covering.height, left, left + covering.width))
    first_top, _, first_left, _ = spans[0]
    corners = {
        (row, column)
        for top, bottom, left, right in spans
        for row in range(top - (top - first_top) % side, min(bottom, grid.height), side)
        for column in range(left - (left - first_left) % side, min(right, grid.width), side)
        if row > -side and column > -side
    }
    return sorted(corners)


def _parts(imagery: Imagery, grid: GeoBox, area: gpd.GeoSeries | None, side: int) -> list[_Part]:
    """The squares of the grid that have imagery and touch the area."""
    shapes = None if area is None else area.to_crs(crs_name(grid.crs)).make_valid()
    outline = None if shapes is None else shapes.union_all()
    parts = []
    for row, column in _corners(imagery, grid, side):
        top, left = max(row, 0), max(column, 0)
        geobox = grid[top : min(row + side, grid.height), left : min(column + side, grid.width)]
        inside = None if outline is None else shapely.clip_by_rect(outline, *geobox.boundingbox.bbox)
        if inside is None or inside.area:
            parts.append(_Part(top, left, geobox, places.surroundings(imagery, geobox), inside))
    return parts


def _classify(
    model: GrassModel, others: Sequence[GrassModel], periods: Periods, stride: int, part: _Part
) -> _Classified:
    shape = tuple(part.geobox.shape)
    inside = np.ones(shape, bool)
    if part.outline is not None:
        inside = geometry_mask([part.outline], shape, part.geobox.transform, invert=True)
    their_columns = columns_of(others)
    observations = places.observe_grid(part.imagery, part.geobox, [*model.reads, *their_columns], periods)
    table = observations.features(model.reads, periods)
    table[~inside.ravel()] = np.nan
    prediction = model.predict(table, model.reads)
    p_grass = (np.floor(prediction.p_grass * LEVELS) / LEVELS).reshape(shape)
    unseen = int(observations.is_covered(np.flatnonzero(inside & np.isnan(p_grass))).sum())

    shown = np.arange(inside.size).reshape(shape)[-part.top % stride :: stride, -part.left % stride :: stride]
    theirs = observations.features(their_columns, periods, shown.ravel())
    theirs[~inside.flat[shown.ravel()]] = np.nan
    previews = [other.predict(theirs, their_columns).p_grass for other in others]
    small_maps = np.reshape(previews, (len(others), *shown.shape))
    tally = replace(prediction.tally, unseen=unseen)
    return _Classified(p_grass, prediction.applicable.reshape(shape), small_maps, tally)


def _pixel_hectares(geobox: GeoBox) -> float:
    """On the ground, which differs from the grid's own metres in some projections."""
    corners = shapely.get_coordinates(shapely.box(*geobox.boundingbox.bbox))
    on_earth = np.column_stack(transformer(crs_name(geobox.crs), EQUAL_AREA).transform(*corners.T))
    return shapely.Polygon(on_earth).area / SQUARE_METRES_PER_HECTARE / (geobox.height * geobox.width)
