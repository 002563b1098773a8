"""The project's own cloud-free picture, which maps are drawn over."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from grazing_core.execution import map_tasks
from grazing_core.imagery import indices
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.bands import TRUE_COLOUR
from grazing_core.imagery.grids import overlap
from grazing_core.imagery.pieces import TILE_PIXELS
from grazing_core.project.folder import Project
from grazing_core.ui.views import pictures

# A wider view would keep the page waiting, and shows too little of each field to help.
MAX_TILES = 40
MAX_PIXELS = 1200
_DATES = 12


def picture_bands(imagery: Imagery) -> Sequence[str]:
    """The bands that `pictures.landscape` needs, or none if the imagery has neither set."""
    stored = imagery.bands()
    if set(TRUE_COLOUR) <= set(stored):
        return TRUE_COLOUR
    return ["NDVI"] if "NDVI" in indices.available(stored) else []


def backdrop(project: Project, bounds: Sequence[float]) -> tuple[np.ndarray, GeoBox] | None:
    """A cloud-free picture of the latest mid-season over bounds in degrees, if there is one."""
    imagery = project.imagery()
    if not picture_bands(imagery) or not imagery.bounds:
        return None
    margin = max(bounds[2] - bounds[0], bounds[3] - bounds[1], 0.01) / 3
    around = (
        shapely.box(*bounds).buffer(margin, join_style="mitre").intersection(shapely.box(*imagery.bounds))
    )
    if around.is_empty:
        return None
    geobox = imagery.grid_over(gpd.GeoSeries([around], crs=4326))
    imagery = imagery.within(geobox)
    dates = imagery.dates()
    tiles = sum(max(tile.width * tile.height // TILE_PIXELS**2, 1) for tile in imagery.tiles)
    if not len(dates) or tiles > MAX_TILES:
        return None
    geobox = geobox.zoom_out(max(1, -(-max(geobox.shape) // MAX_PIXELS)))
    years = project.season.year_of(dates)
    seasons = [dates[years == year] for year in np.unique(years[years >= 0])] or [dates]
    season = next((days for days in reversed(seasons) if len(days) >= _DATES), max(seasons, key=len))
    middle = season[max((len(season) - _DATES) // 2, 0) :][:_DATES]
    parts = [shared.target for tile in imagery.tiles if (shared := overlap(tile, geobox))]
    paint = partial(_cloud_free, imagery, middle[0], middle[-1])
    rgba = np.zeros((geobox.height, geobox.width, 4), np.uint8)
    for part, painted in zip(
        parts, map_tasks(paint, [geobox[part] for part in parts], "Drawing the landscape")
    ):
        rgba[part] = painted
    return rgba, geobox


def _cloud_free(imagery: Imagery, start: object, end: object, geobox: GeoBox) -> np.ndarray:
    """Each pixel on its clear date of middling brightness, which leaves out missed clouds and shadows."""
    bands = picture_bands(imagery)
    cube, dates = imagery.arrays(geobox, "optical", bands, start, end)
    if not len(dates):
        return np.zeros((geobox.height, geobox.width, 4), np.uint8)
    layers = np.stack([cube[band] for band in bands])
    # Bright roofs and the like are never called clear, and would otherwise be holes.
    usable = cube["clear"] | ~cube["clear"].any(axis=0)
    brightness = np.where(usable, layers.sum(axis=0), np.nan)
    middle = np.isfinite(brightness).sum(axis=0, keepdims=True) // 2
    step = np.take_along_axis(brightness.argsort(axis=0), middle, 0)
    return pictures.landscape(dict(zip(bands, np.take_along_axis(layers, step[None], 1)[:, 0])))
