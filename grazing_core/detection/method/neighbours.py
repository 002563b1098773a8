"""The fields around a field, which share its weather."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from grazing_core.imagery.ground import KM_PER_DEGREE

# Neighbours share weather, altitude and haze. They are those in a field's cell and the eight adjoining ones.
CELL_KM = 10.0
# More than there are rows of cells on Earth, or cells in a row.
_STRIDE = 10_000
# A sample of this many tells the neighbours' mean about as well as all of them.
SAMPLE_SIZE = 300


@dataclass(frozen=True)
class Neighbours:
    """`in_cell` is (row, cell), and `adjoining` is (cell, cell). A row without a place is in no cell."""

    in_cell: csr_array
    adjoining: csr_array

    @classmethod
    def of(cls, seasons: pd.DataFrame) -> Self:
        """`seasons` has year, longitude and latitude, which may be missing."""
        placed = seasons["latitude"].notna().to_numpy()
        year, longitude, latitude = (
            seasons[name].to_numpy()[placed] for name in ("year", "longitude", "latitude")
        )
        row = np.floor(latitude * KM_PER_DEGREE / CELL_KM).astype(np.int64)
        own, cells = pd.factorize(_cell(year, row, longitude))
        member = np.empty(len(cells), int)
        member[own] = np.arange(len(own))
        year, row, width = year[member], row[member], _width(row[member])
        middle = (np.floor(longitude[member] / width) + 0.5) * width
        steps = list(product((-1, 0, 1), repeat=2))
        others = np.concatenate([_cell(year, row + up, middle) + across for up, across in steps])
        around, cell = pd.Index(cells).get_indexer(others), np.tile(np.arange(len(cells)), len(steps))
        pairs = cell[around >= 0], around[around >= 0]
        return cls(
            csr_array((np.ones(len(own)), own, np.append(0, placed.cumsum())), (len(seasons), len(cells))),
            csr_array((np.ones(len(pairs[0])), pairs), (len(cells), len(cells))),
        )

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the other rows around it in the same year. Zero without a place."""
        placed = np.diff(self.in_cell.indptr)[:, None]
        return self.in_cell @ (self.adjoining @ (self.in_cell.T @ values)) - values * placed


def with_neighbours(places: pd.DataFrame, field_ids: pd.Series) -> pd.Series:
    """These fields' ids, and those of the `places` around them. Of very many, an even sample stands in."""
    own = places["field_id"].isin(field_ids).to_numpy()
    near = Neighbours.of(places.assign(year=0)).total(own[:, None].astype(float))[:, 0] > 0
    others = np.flatnonzero(near & ~own)
    step = len(others) // max(SAMPLE_SIZE, own.sum()) + 1
    return places["field_id"].iloc[np.union1d(np.flatnonzero(own), others[::step])]


def _width(row: np.ndarray) -> np.ndarray:
    """Of the cells in a row, in degrees."""
    height = CELL_KM / KM_PER_DEGREE
    return np.asarray(height / np.cos(np.radians((row + 0.5) * height)))


def _cell(year: np.ndarray, row: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    column = np.floor(longitude / _width(row)).astype(np.int64)
    return (year.astype(np.int64) * _STRIDE + row) * _STRIDE + column
