"""From stored imagery to segments and their series, one block of pixels at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from threading import Lock

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox
from rasterio import features

from grazing_core.imagery import indices
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.composites import monthly_medians, moving_average
from grazing_core.imagery.weights import label_weights
from grazing_core.imagery.zonal import window_series
from grazing_core.pastures.periods import Period, tabulate
from grazing_core.pastures.segments import segment

BLOCK_PIXELS = 320
SMOOTHING = 4

# rasterio silences a warning of its own in a way that fails when two threads do so at once.
_DRAWING = Lock()


@dataclass(frozen=True)
class Block:
    """`land` holds the shapes to segment, in the grid's CRS; None stands for every pixel."""

    imagery: Imagery
    geobox: GeoBox
    land: np.ndarray | None
    periods: Sequence[Period]
    bands: Sequence[str]
    mean_pixels: float


@dataclass(frozen=True)
class Segments:
    """Outlines in the grid's CRS, and for each period the values as `(segment, step, band)`."""

    outlines: np.ndarray
    values: list[np.ndarray]


def split(grid: GeoBox) -> tuple[list[tuple[slice, slice]], gpd.GeoSeries]:
    """Blocks of equal size that cover the grid: their rows and columns, and their outlines."""
    rows, columns = (
        np.linspace(0, size, -(-size // BLOCK_PIXELS) + 1).astype(int).tolist() for size in grid.shape
    )
    parts = [(slice(*down), slice(*across)) for down in pairwise(rows) for across in pairwise(columns)]
    corners = np.array([(x.start, y.stop, x.stop, y.start) for y, x in parts]).T
    boxes = shapely.box(*(grid.transform @ tuple(corners[:2])), *(grid.transform @ tuple(corners[2:])))
    return parts, gpd.GeoSeries(boxes, crs=str(grid.crs))


def segment_block(block: Block) -> Segments:
    geobox, periods = block.geobox, block.periods
    inside = None
    if block.land is not None:
        with _DRAWING:
            inside = features.geometry_mask(block.land, geobox.shape, geobox.transform, invert=True)
    layers = np.concatenate([_monthly_ndvi(block, period) for period in periods])
    labels = segment(layers, block.mean_pixels, inside)
    ids = pd.RangeIndex(labels.max())
    series = window_series(
        block.imagery, geobox, label_weights(labels - 1), ids, periods[0].start, periods[-1].end, ["optical"]
    )
    outlines = np.empty(len(ids), object)
    with _DRAWING:
        for shape, number in features.shapes(labels, labels > 0, transform=geobox.transform):
            outlines[int(number) - 1] = shapely.geometry.shape(shape)
    return Segments(outlines, [tabulate(series, ids, period, block.bands) for period in periods])


def _monthly_ndvi(block: Block, period: Period) -> np.ndarray:
    """The paper's composites: red and near infrared are smoothed, and NDVI's median is taken by month."""
    has_both = set(indices.INDICES["NDVI"].bands) <= set(block.imagery.bands())
    bands = indices.INDICES["NDVI"].bands if has_both else ("NDVI",)
    cube = block.imagery.read(block.geobox, bands=bands, start=period.start, end=period.end)
    # A day of solid cloud is no step of the moving average.
    cube = cube.isel(time=cube["clear"].values.any(axis=(1, 2)))
    smooth = {band: moving_average(np.where(cube["clear"], cube[band], np.nan), SMOOTHING) for band in bands}
    return monthly_medians(indices.compute("NDVI", smooth), cube["time"].values)[1]
