"""Choices made without labels: the distance, and advice on the number of types."""

from collections.abc import Sequence

import numpy as np

from grazing_core.pastures.method.clustering import Method, cluster, partitions, stability
from grazing_core.pastures.method.distances import Distances, measure
from grazing_core.pastures.method.signals import Signals

ADVICE_COUNTS = range(2, 7)
SAMPLE = 800
# Always the paper's three, so that asking for another number of types does not change the distance.
TRIAL_TYPES = 3
FEWEST_UNITS = 30  # among fewer, stability is mostly chance
CLEARER = 1.2
NO_STRUCTURE = 0.1  # cutting mere noise gives a silhouette of about half this


def choose_distance(signals: Signals, warp_days: float | None = None, seed: int = 0) -> str:
    """The blend, unless Euclidean types are more stable and have a silhouette that is a fifth higher.

    Where types differ in when they grow, as crops do, warping blurs them, and both measures show it. The
    rule was settled with the labels of the sets in docs/accuracy.md in view.
    """
    if len(signals.units) < FEWEST_UNITS:
        return "blend"
    sample = signals.subset(_thinned(len(signals.units), seed))
    blend_stability, blend_silhouette = _trial(measure(sample, "blend", warp_days, seed), seed)
    own_stability, own_silhouette = _trial(measure(sample, "euclidean", seed=seed), seed)
    if own_stability > blend_stability and own_silhouette > max(CLEARER * blend_silhouette, NO_STRUCTURE):
        return "euclidean"
    return "blend"


def silhouettes(distances: Distances, method: Method) -> dict[int, float]:
    """Advice on the number of types, from one run of the method for each."""
    rows = _thinned(len(distances.matrix), method.seed)
    thinned = distances.subset(rows)
    counts = [k for k in ADVICE_COUNTS if k <= min(thinned.shape_count, len(rows) - 1)]
    return {k: silhouette(thinned, labels) for k, labels in zip(counts, partitions(thinned, counts, method))}


def silhouette(distances: Distances, labels: np.ndarray) -> float:
    """The mean of (b - a) / max(a, b), the paper's equation 7. NaN for one cluster, or one to each unit."""
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(labels)) < len(labels):
        return np.nan
    return float(silhouette_score(distances.matrix, labels, metric="precomputed"))


def labels_by(distances: Distances, counts: Sequence[int], method: Method) -> list[np.ndarray]:
    """The sample's labels for each k. This spares the draws, unless the method is their consensus."""
    if method.name == "consensus":
        return [cluster(distances, k, method).labels for k in counts]
    return partitions(distances, counts, method)


def _trial(distances: Distances, seed: int) -> tuple[float, float]:
    """The mean stability and the silhouette of the consensus."""
    found = cluster(distances, TRIAL_TYPES, Method(seed=seed))
    firmness = stability(found.votes, found.labels, TRIAL_TYPES, distances.stand_in)
    return firmness.mean(), silhouette(distances, found.labels)


def _thinned(count: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(count)[:SAMPLE])
