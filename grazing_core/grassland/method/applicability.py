"""Where a classifier's validation holds: its area of applicability (Meyer and Pebesma 2021).

A place lies inside if, in standardised features, it is no further from the nearest sample than held-out
samples were from the training samples of their fold, outliers aside (beyond Q3 + 1.5 IQR). Their
dissimilarity index divides both distances by one constant, which changes no answer and is left out.
They also weight each feature by its importance. Here all weigh alike, because a feature that does not tell
the known covers apart may be the one that gives a new cover away. Monthly values are left out, because
they are many and noisy, and would drown the rest.

A missing season moves the features little, and the answer much. So a place that was seen in only part of
the year is compared only with samples that were too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from grazing_core.evaluation.folds import Split

WHISKER = 1.5  # interquartile ranges
# Most places lie near one of the first few samples, and are spared the rest.
FIRST_SAMPLES = (32, 256)
ROWS_AT_ONCE = 2048
ENOUGH_MONTHS = 0.7  # of those that the usual sample was seen in


@dataclass(frozen=True)
class Applicability:
    samples: np.ndarray  # (sample, feature), standardised and in random order
    radius: np.ndarray  # one number

    @classmethod
    def fit(cls, samples: np.ndarray, splits: Sequence[Split], seed: int) -> Self:
        """`splits` are those that the classifier was scored on."""
        gaps = [_nearest(samples[split.test], samples[split.train]) for split in splits if len(split.train)]
        distances = np.concatenate(gaps) if gaps else np.zeros(1)
        lower, upper = np.quantile(distances, [0.25, 0.75])
        radius = distances[distances <= upper + WHISKER * (upper - lower)].max()
        return cls(np.random.default_rng(seed).permutation(samples), np.array([radius], np.float32))

    def holds(self, features: np.ndarray) -> np.ndarray:
        """Whether each row of standardised features lies inside."""
        inside = np.zeros(len(features), bool)
        for first in range(0, len(features), ROWS_AT_ONCE):
            rows, is_near = features[first : first + ROWS_AT_ONCE], inside[first : first + ROWS_AT_ONCE]
            for samples in filter(len, np.split(self.samples, FIRST_SAMPLES)):
                far = np.flatnonzero(~is_near)
                is_near[far] = _nearest(rows if len(far) == len(rows) else rows[far], samples) <= self.radius
        return inside


def _nearest(rows: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The distance from each row to its nearest sample, by |a - b|² = |a|² - 2 a.b + |b|²."""
    squares = (-2 * samples) @ rows.T
    squares += np.einsum("ij,ij->i", samples, samples)[:, None]
    return np.sqrt(np.maximum(squares.min(axis=0) + np.einsum("ij,ij->i", rows, rows), 0))
