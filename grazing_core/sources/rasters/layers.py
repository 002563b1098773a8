"""One band on one date of a raster file: where it is and what its tags say, without its pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from affine import Affine
from odc.geo.geobox import GeoBox
from pyproj import CRS
from shapely import box

from grazing_core.errors import InputError
from grazing_core.imagery.grids import crs_name, overlap
from grazing_core.sources import limits
from grazing_core.sources.notices import reading
from grazing_core.sources.vectors.geometry import require_fitting_crs

Slices = tuple[slice, slice]


@dataclass(frozen=True)
class Layer:
    """`variable` and `position` say where `reader` finds it. Elevation has no `moment`.

    `chunk_pixels` are unpacked together, and `linear` marks radar that is not in decibels.
    """

    path: Path
    reader: Callable[[Sequence["Layer"], Slices], np.ndarray]
    variable: str
    position: tuple[tuple[str, int], ...]
    grid: GeoBox
    band: str
    moment: pd.Timestamp | None
    scale: float = 1.0
    offset: float = 0.0
    missing: tuple[float, ...] = ()
    chunk_pixels: int = 0
    linear: bool = False


@lru_cache(maxsize=64)
def checked_grid(shape: tuple[int, int], transform: Affine, crs: CRS | None) -> GeoBox:
    """The grid of a file, refused if it is too large, rotated, or not where its CRS can be."""
    limits.check(shape[0] * shape[1], limits.LAYER_PIXELS, "A layer has {} pixels", "Cut it into tiles.")
    if transform.b or transform.d:
        raise InputError("Its pixel grid is rotated. Resample it with north up, for example with gdalwarp.")
    corners = (*transform @ (0, 0), *transform @ (shape[1], shape[0]))
    require_fitting_crs(gpd.GeoSeries([box(*corners)]), crs)
    return GeoBox(shape, transform, crs_name(crs))


def read_layers(layers: Sequence[Layer], target: GeoBox) -> np.ndarray:
    """Stored values at the pixels nearest to `target`'s, as (layer, y, x) with NaN for missing."""
    result = np.full((len(layers), target.height, target.width), np.nan, np.float32)
    first = 0
    for _, group in groupby(layers, lambda layer: (layer.path, layer.variable)):
        together = list(group)
        layer = together[0]
        if part := overlap(layer.grid, target):
            with reading(layer.path):
                stored = layer.reader(together, part.source)
            with np.errstate(over="ignore"):
                values = stored.astype(np.float32, copy=False)
            for missing in layer.missing:
                values[stored == missing] = np.nan
            result[first : first + len(together), *part.target] = part.resample(values, np.nan)
        first += len(together)
    return result
