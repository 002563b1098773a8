"""Remembers roughly where a model was trained, without keeping the training fields."""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import product
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

# With the adjoining cells, this reaches 300 to 1,000 m from a training field.
CELL_DEGREES = 0.004
# Hashing is slow, so cells are looked up only inside the right blocks, of this many cells a side.
BLOCK_CELLS = 50


@dataclass(frozen=True)
class TrainingSites:
    """Hashes of the map cells in and around which a model was trained, and of the blocks that hold them."""

    cells: frozenset[str]
    blocks: frozenset[str]

    @classmethod
    def around(cls, geometries: gpd.GeoSeries) -> Self:
        steps = np.array(list(product((-1, 0, 1), repeat=2)))
        cells = (_cells(geometries)[:, None] + steps).reshape(-1, 2)
        return cls(frozenset(map(_hashed, cells)), frozenset(map(_hashed, cells // BLOCK_CELLS)))

    def contain(self, geometries: gpd.GeoSeries) -> np.ndarray:
        cells = _cells(geometries)
        inside = _among(cells // BLOCK_CELLS, self.blocks)
        inside[inside] = _among(cells[inside], self.cells)
        return inside


def centres(geometries: gpd.GeoSeries) -> np.ndarray:
    """Longitude and latitude, NaN for a field without a place."""
    boxes = shapely.bounds(geometries.to_crs(4326).to_numpy()).reshape(-1, 4)
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _cells(geometries: gpd.GeoSeries) -> np.ndarray:
    return np.floor(np.nan_to_num(centres(geometries)) / CELL_DEGREES).astype("<i4")


def _among(cells: np.ndarray, hashes: frozenset[str]) -> np.ndarray:
    which, distinct = pd.factorize(np.ascontiguousarray(cells).view(np.int64).ravel())
    return np.array([_hashed(cell) in hashes for cell in distinct.view("<i4").reshape(-1, 2)], bool)[which]


def _hashed(cell: np.ndarray) -> str:
    return blake2b(cell.astype("<i4").tobytes(), digest_size=6).hexdigest()
