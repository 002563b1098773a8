"""What a field-season is weighed beside: the grass around it that year, and its own earlier seasons."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from grazing_core.detection.method.neighbours import Neighbours

# Few neighbours are weak evidence, so their mean is taken as if this many more had been ordinary.
ORDINARY_NEIGHBOURS = 3


@dataclass(frozen=True)
class Tally:
    """A weighted sum over a field's seasons, and the sum of the weights. Each row is one field."""

    total: np.ndarray
    weight: np.ndarray

    @classmethod
    def empty(cls, fields: int, width: int) -> Self:
        return cls(np.zeros((fields, width)), np.zeros((fields, width)))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.total[rows], self.weight[rows])

    def __setitem__(self, rows: np.ndarray, other: Self) -> None:
        self.total[rows], self.weight[rows] = other.total, other.weight

    def at_least(self, mean: ArrayLike) -> Self:
        """As if the seasons' weighted mean had been no lower than this."""
        return type(self)(
            np.maximum(self.total, np.where(self.weight > 0, mean, 0) * self.weight), self.weight
        )

    @property
    def level(self) -> np.ndarray:
        """Between the mean and the sum: seasons that agree say more than one, but they are not independent.

        With the plain mean, fields in their first season crowd the top of the ranking.
        """
        return np.asarray(self.total / np.sqrt(self.weight))


@dataclass(frozen=True)
class Context:
    """The share of the neighbours' mean that is put down to weather and altitude, and the share of a
    season's weight that is left a season later. Each is one number, or one for each column."""

    shared: np.ndarray
    memory: np.ndarray

    def tally(self, own: np.ndarray, around: np.ndarray, earlier: Tally) -> Tally:
        """t = own - shared * around + memory * earlier t, with the weight w = 1 + memory * earlier w."""
        total = own - self.shared * around + self.memory * earlier.total
        return Tally(total, 1 + self.memory * earlier.weight)

    def earlier(self, own: np.ndarray, around: np.ndarray, rows: pd.DataFrame) -> Tally:
        """For rows of any years, with field_id, year and `typical`: the tally before each."""
        (field, ids), typical = pd.factorize(rows["field_id"]), rows["typical"].to_numpy()
        latest, found = Tally.empty(len(ids), own.shape[1]), Tally.empty(*own.shape)
        for _, now in sorted(rows.groupby("year").indices.items()):
            found[now] = latest[field[now]]
            kept = now[typical[now]]
            latest[field[kept]] = self.tally(own[kept], around[kept], found[kept])
        return found


def mean_around(values: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Of the `typical` neighbours in the same year, for values that are zero on ordinary grass."""
    typical = rows[["typical"]].to_numpy(bool)
    sums = Neighbours.of(rows).total(np.where(typical, np.column_stack([values, typical]), 0))
    return sums[:, :-1] / (sums[:, -1:] + ORDINARY_NEIGHBOURS)
