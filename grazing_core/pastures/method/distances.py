"""A period's distances, measured once so that any method and any number of types can reuse them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from grazing_core.pastures.method.signals import Signals

SAMPLE = 2400  # up to this many units are all compared with each other
LANDMARKS, RANDOM_LANDMARKS = 256, 224
DIMENSIONS = 32
WEAKEST_AXIS = 1e-4  # as a share of the strongest
DRAWS = 30
DRAW_SHARE, LARGEST_DRAW = 0.8, 300
TIMING_SHARE = 0.4  # the Euclidean part of the blend
NEIGHBOURHOOD = 0.1  # the share of the units that are a unit's neighbours
LEAST_REACH = 0.05  # as a share of the mean distance
SAME = 1e-5  # a distance this small is rounding


@dataclass(frozen=True)
class Distances:
    """The `matrix` compares a sample of the `units`; `stand_in` is each unit's nearest row of it.

    `places` puts every unit in a Euclidean space that mimics the distances. K-Means averages the sample's
    `series` with a warp limit of `radius`. `looseness` grows with a row's distance from its neighbours.
    `draws` are random subsets of the sample, and `nearest_drawn` each row's nearest member of each.
    """

    units: np.ndarray
    filled: np.ndarray
    series: np.ndarray
    radius: np.ndarray
    matrix: np.ndarray
    looseness: np.ndarray
    stand_in: np.ndarray
    places: np.ndarray
    draws: np.ndarray
    nearest_drawn: np.ndarray
    first_alike: np.ndarray

    @property
    def shape_count(self) -> int:
        """The number of distinct shapes, and so the most clusters that there can be."""
        return len(np.unique(self.first_alike))

    def subset(self, rows: np.ndarray) -> Self:
        """Enough to partition these rows of the sample."""
        parts = {name: getattr(self, name)[rows] for name in ("series", "looseness", "first_alike")}
        return replace(self, matrix=self.matrix[rows].take(rows, axis=1), **parts)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, array in vars(self).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{part.name}.npy", mmap_mode="r")) for part in fields(cls)))


def measure(
    signals: Signals, distance: str = "blend", warp_days: float | None = None, seed: int = 0
) -> Distances:
    """`distance` is "euclidean", "dtw" with shifts of up to `warp_days`, or a "blend" of the two.

    The Euclidean distance sees when things grow, and DTW sees how, whenever they do. Types differ in both.
    """
    from grazing_core.pastures.method.dtw import dtw_between, dtw_matrix

    rng = np.random.default_rng(seed)
    count, parts = len(signals.units), _parts(distance, signals.radius(warp_days))
    sample = np.sort(rng.permutation(count)[:SAMPLE])
    series = signals.values[sample]
    matrix, weights = np.zeros((len(sample), len(sample)), np.float32), []
    for radius, share in parts:
        part = dtw_matrix(series, radius)
        # Each part of a blend is scaled to a mean of its share.
        weights.append((radius, share / max(part.mean(), SAME) if share < 1 else 1.0))
        part *= weights[-1][1]
        matrix += part
    landmarks = _spread_out(matrix, rng)
    to_landmarks = matrix[:, landmarks]
    if sampled := len(sample) < count:
        measured = [
            weight * dtw_between(signals.values, series[landmarks], radius) for radius, weight in weights
        ]
        to_landmarks = np.sum(measured, axis=0)
    places = _places(matrix[np.ix_(landmarks, landmarks)], to_landmarks)
    stand_in = _nearest(places, places[sample]) if sampled else np.empty(count, np.intp)
    stand_in[sample] = np.arange(len(sample))
    size = min(int(np.ceil(DRAW_SHARE * len(sample))), LARGEST_DRAW)
    draws = np.array([rng.permutation(len(sample))[:size] for _ in range(DRAWS)])
    looseness = _looseness(matrix)
    return Distances(
        units=signals.units,
        filled=signals.filled,
        # A blend has no barycentre, so K-Means takes plain means of the places.
        series=places[sample, None] if distance == "blend" else series,
        radius=np.array([parts[0][0]]),
        matrix=matrix,
        looseness=looseness,
        stand_in=stand_in,
        places=places,
        draws=draws,
        nearest_drawn=np.array([(matrix[draw] / looseness[draw, None]).argmin(axis=0) for draw in draws]),
        first_alike=(matrix <= SAME).argmax(axis=1),
    )


def _parts(distance: str, radius: int) -> list[tuple[int, float]]:
    """The warp limit and the share of each part of a distance. With a limit of 0, DTW is Euclidean."""
    if distance == "blend":
        return [(0, TIMING_SHARE), (radius, 1 - TIMING_SHARE)]
    return [(radius if distance == "dtw" else 0, 1.0)]


def _looseness(matrix: np.ndarray) -> np.ndarray:
    """r^(1/4), where r reaches a row's neighbours. Zelnik-Manor and Perona (2004) scale by r^(1/2)."""
    rank = int(np.ceil(NEIGHBOURHOOD * (len(matrix) - 1)))
    reach = np.partition(matrix, rank, axis=1)[:, rank]
    return np.maximum(reach, max(LEAST_REACH * matrix.mean(), SAME)) ** 0.25


def _spread_out(matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random rows, and a few far from all of them, so that a rare type is not left without a landmark."""
    chosen = list(rng.permutation(len(matrix))[:RANDOM_LANDMARKS])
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
    kept = np.flatnonzero(strengths > max(WEAKEST_AXIS * strengths[-1], SAME**2))[-DIMENSIONS:]
    if not len(kept):
        return np.zeros((len(to_landmarks), 1), np.float32)
    projection = -0.5 * axes[:, kept] / np.sqrt(strengths[kept])
    return ((np.square(to_landmarks) - mean) @ projection).astype(np.float32)


def _nearest(places: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    from sklearn.metrics import pairwise_distances_argmin

    return pairwise_distances_argmin(places, candidates)
