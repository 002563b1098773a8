"""Clusters of one period from its distances, and how firmly each unit belongs to its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from grazing_core.pastures.method.distances import Distances

KMEANS_STARTS = 3


@dataclass(frozen=True)
class Method:
    """`name` is "consensus", "kmedoids", "hierarchical" or "kmeans"; `linkage` is the hierarchy's."""

    name: str = "consensus"
    linkage: str = "ward"
    seed: int = 0


@dataclass(frozen=True)
class Clusters:
    """A label from 0 for each row of the distances' sample; `votes` holds one such labelling per draw."""

    labels: np.ndarray
    votes: np.ndarray


def cluster(distances: Distances, k: int, method: Method) -> Clusters:
    """Up to `k` clusters: fewer only where there are fewer distinct shapes.

    The consensus is the majority of hierarchies on random draws (after Dudoit and Fridlyand 2003).
    """
    k = min(k, distances.shape_count)
    votes = _votes(distances, k, method)
    if method.name != "consensus":
        return Clusters(partitions(distances, [k], method)[0], votes)
    labels = _majority(votes, k)
    if len(np.unique(labels)) < k:  # a rare shape can be missing from most draws
        labels = partitions(distances, [k], Method("hierarchical", method.linkage))[0]
    return Clusters(labels, votes)


def partitions(
    distances: Distances, counts: Sequence[int], method: Method, starts: int = KMEANS_STARTS
) -> list[np.ndarray]:
    """One run of the method on the sample for each number of clusters. Consensus runs are hierarchical."""
    matrix = distances.matrix
    counts = [min(k, distances.shape_count) for k in counts]
    if max(counts, default=1) == 1:
        return [np.zeros(len(matrix), np.intp) for _ in counts]
    if method.name == "kmedoids":
        from grazing_core.pastures.method.pam import pam

        return [pam(matrix, k)[1] for k in counts]
    if method.name == "kmeans":
        from grazing_core.pastures.method.kmeans import kmeans

        return [
            kmeans(distances.series, matrix, k, int(distances.radius[0]), starts, method.seed) for k in counts
        ]
    merges = tree(distances, method)
    return [cut(merges, k) for k in counts]


def cut(merges: np.ndarray, k: int) -> np.ndarray:
    # By the order of the merges, since a cut by height gives too few clusters where heights tie.
    order = np.arange(len(merges), dtype=float)
    return hierarchy.fcluster(merges, len(merges) - k, "monocrit", monocrit=order).astype(np.intp) - 1


def tree(distances: Distances, method: Method) -> np.ndarray:
    matrix = distances.matrix
    if method.name == "consensus":
        # Otherwise a loose type, such as mixed crops, is split while two tight pasture types are merged.
        matrix = matrix / distances.looseness / distances.looseness[:, None]
    return hierarchy.linkage(squareform(matrix, checks=False), method.linkage)


def overlaps(first: np.ndarray, second: np.ndarray, k: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The `(k, k)` weight of the units in each pair of clusters. Negative labels are left out."""
    both = (first >= 0) & (second >= 0)
    pairs = first[both] * k + second[both]
    return np.bincount(pairs, None if weights is None else weights[both], k * k).reshape(k, k)


def renumber_like(
    labels: np.ndarray, model: np.ndarray, k: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """`labels` with its clusters renumbered, one to one, to overlap those of `model` most."""
    numbers = linear_sum_assignment(overlaps(labels, model, k, weights), maximize=True)[1]
    return np.where(labels >= 0, numbers[labels], -1)


def stability(votes: np.ndarray, labels: np.ndarray, k: int, stand_in: np.ndarray) -> np.ndarray:
    """For each unit, the share of the draws that put it, or its stand-in, in its cluster."""
    return np.mean([renumber_like(vote[stand_in], labels, k) == labels for vote in votes], axis=0)


def _votes(distances: Distances, k: int, method: Method) -> np.ndarray:
    """Cluster each draw, and give every other row the cluster of its nearest member."""
    pairs = zip(distances.draws, distances.nearest_drawn)
    return np.array(
        [partitions(distances.subset(draw), [k], method, 1)[0][nearest] for draw, nearest in pairs]
    )


def _majority(votes: np.ndarray, k: int) -> np.ndarray:
    """Each row's most frequent cluster, with all votes numbered like the most typical one."""
    members = np.eye(k, dtype=np.float32)[votes.T].reshape(votes.shape[1], -1)
    shared_pairs = np.square(members.T @ members).reshape(len(votes), k, len(votes), k).sum(axis=(1, 3))
    # The Fowlkes-Mallows index between votes, which does not favour a vote with one huge cluster.
    own_pairs = np.sqrt(shared_pairs.diagonal())
    labels = votes[(shared_pairs / own_pairs / own_pairs[:, None]).sum(axis=1).argmax()]
    for _ in range(2):
        aligned = np.array([renumber_like(vote, labels, k) for vote in votes])
        labels = np.argmax([(aligned == number).sum(axis=0) for number in range(k)], axis=0)
    return labels
