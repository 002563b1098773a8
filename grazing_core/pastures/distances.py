"""A period's distances, measured once so that any method and any number of types can reuse them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from grazing_core.pastures.signals import Signals

SAMPLE = 2400  # up to this many units are all compared with each other
LANDMARKS = 256
DIMENSIONS = 32
DRAWS = 30
DRAW_SHARE, LARGEST_DRAW = 0.8, 300
SAME = 1e-5  # a distance this small is rounding


@dataclass(frozen=True)
class Distances:
    """The `matrix` compares a sample of the `units`; `stand_in` is each unit's nearest row of it.

    `series` are the sample's. `places` puts every unit in a Euclidean space that mimics the distances.
    `draws` are random subsets of the sample, and `nearest_drawn` each row's nearest member of each.
    """

    units: np.ndarray
    filled: np.ndarray
    sample: np.ndarray
    series: np.ndarray
    radius: np.ndarray
    matrix: np.ndarray
    stand_in: np.ndarray
    places: np.ndarray
    draws: np.ndarray
    nearest_drawn: np.ndarray
    distinct: np.ndarray

    def subset(self, rows: np.ndarray) -> Self:
        """Enough to partition these rows of the sample."""
        return replace(self, series=self.series[rows], matrix=self.matrix[rows][:, rows])

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, array in vars(self).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{part.name}.npy", mmap_mode="r")) for part in fields(cls)))


def measure(signals: Signals, warp_days: float | None, seed: int = 0, most: int = SAMPLE) -> Distances:
    """DTW distances with shifts of up to `warp_days`: 0 is the Euclidean distance, None sets no limit."""
    from grazing_core.pastures.dtw import dtw_between, dtw_matrix

    rng = np.random.default_rng(seed)
    count, steps, _ = signals.values.shape
    radius = steps if warp_days is None else int(min(np.ceil(warp_days / signals.step_days - 0.25), steps))
    sample = np.sort(rng.permutation(count)[:most])
    series = signals.values[sample]
    matrix = dtw_matrix(series, radius).astype(np.float32)
    landmarks = _spread_out(matrix, rng)
    sampled = len(sample) < count
    to_landmarks = dtw_between(signals.values, series[landmarks], radius) if sampled else matrix[:, landmarks]
    places = _places(matrix[np.ix_(landmarks, landmarks)], to_landmarks)
    stand_in = _nearest(places, places[sample]) if sampled else np.empty(count, np.intp)
    stand_in[sample] = np.arange(len(sample))
    size = min(int(np.ceil(DRAW_SHARE * len(sample))), LARGEST_DRAW)
    draws = np.array([rng.permutation(len(sample))[:size] for _ in range(DRAWS)])
    return Distances(
        units=signals.units,
        filled=signals.filled,
        sample=sample,
        series=series,
        radius=np.array([radius]),
        matrix=matrix,
        stand_in=stand_in,
        places=places,
        draws=draws,
        nearest_drawn=np.array([matrix[draw].argmin(axis=0) for draw in draws]),
        distinct=np.unique((matrix <= SAME).argmax(axis=1)),
    )


def _spread_out(matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random rows, and a few far from all of them, so that a rare type is not left without a landmark."""
    chosen = list(rng.permutation(len(matrix))[: LANDMARKS * 7 // 8])
    gap = matrix[chosen].min(axis=0)
    while len(chosen) < LANDMARKS and gap.max() > SAME:
        chosen.append(gap.argmax())
        gap = np.minimum(gap, matrix[chosen[-1]])
    return np.array(chosen)


def _places(among: np.ndarray, to_landmarks: np.ndarray) -> np.ndarray:
    """Landmark multidimensional scaling (de Silva and Tenenbaum 2004)."""
    squared = np.square(among, dtype=np.float64)
    mean = squared.mean(axis=0)
    strengths, axes = np.linalg.eigh(-0.5 * (squared - mean - mean[:, None] + mean.mean()))
    kept = np.flatnonzero(strengths > max(1e-4 * strengths[-1], SAME**2))[-DIMENSIONS:]
    if not len(kept):
        return np.zeros((len(to_landmarks), 1), np.float32)
    projection = -0.5 * axes[:, kept] / np.sqrt(strengths[kept])
    return ((np.square(to_landmarks) - mean) @ projection).astype(np.float32)


def _nearest(places: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    from sklearn.metrics import pairwise_distances_argmin

    return pairwise_distances_argmin(places, candidates)
