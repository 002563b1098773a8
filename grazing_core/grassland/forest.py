"""Decision forests as plain arrays: quick to apply, and safe to store and load."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

ROWS_IN_STEP = 16


@dataclass(frozen=True)
class Forest:
    """Arrays of (tree, node). A leaf is its own child, and any other child comes after its parent."""

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (tree, node, 2): at or below the threshold, above it
    value: np.ndarray  # the share of grass among the node's training samples

    @classmethod
    def from_sklearn(cls, fitted: Any) -> Forest:
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        forest = cls.of_leaves(len(trees), max(tree.node_count for tree in trees))
        for number, tree in enumerate(trees):
            splits = np.flatnonzero(tree.children_left >= 0)
            # Rounding down keeps every float32 input on the side that the float64 threshold gives it.
            nearest = tree.threshold.astype(np.float32)
            below = np.where(nearest > tree.threshold, np.nextafter(nearest, -np.inf), nearest)
            forest.feature[number, splits] = tree.feature[splits]
            forest.threshold[number, splits] = below[splits]
            forest.children[number, splits, 0] = tree.children_left[splits]
            forest.children[number, splits, 1] = tree.children_right[splits]
            forest.value[number, : tree.node_count] = tree.value[:, 0, 1]
        return forest

    @classmethod
    def of_leaves(cls, trees: int, nodes: int) -> Forest:
        children = np.empty((trees, nodes, 2), np.uint32)
        children[:] = np.arange(nodes)[:, None]
        shape = (trees, nodes)
        return cls(np.zeros(shape, np.uint32), np.zeros(shape, "f4"), children, np.zeros(shape, "f4"))

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """The mean of the trees' shares of grass for each row."""
        return self.running_means(columns, np.array([len(self.value)]))[0]

    def running_means(self, columns: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """What the first `sizes[i]` trees predict, for rising sizes: (size, row)."""
        rows = np.ascontiguousarray(columns, np.float32)
        return _running_means(rows, self.feature, self.threshold, self.children, self.value, sizes)

    def pruned(self, nodes: int) -> Forest:
        """The trees cut to their first `nodes` nodes: for best-first trees, a limit on the leaves."""
        children = self.children[:, :nodes]
        itself = np.arange(children.shape[1], dtype=np.uint32)[:, None]
        return Forest(
            self.feature[:, :nodes].copy(),
            self.threshold[:, :nodes].copy(),
            np.where(children < nodes, children, itself),
            self.value[:, :nodes].copy(),
        )

    def is_sound(self, n_columns: int) -> bool:
        """Whether every walk stays inside the arrays and ends. The compiled walk checks neither."""
        shape = self.value.shape
        return bool(
            len(shape) == 2
            and min(shape) > 0
            and self.feature.shape == self.threshold.shape == shape
            and self.children.shape == (*shape, 2)
            and self.feature.dtype == self.children.dtype == np.uint32
            and self.threshold.dtype == self.value.dtype == np.float32
            and self.feature.max() < n_columns
            and self.children.max() < shape[1]
            and (self.children >= np.arange(shape[1])[:, None]).all()
        )


@njit(nogil=True, cache=True)
def _running_means(
    rows: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    # Several rows walk a tree in step and without branches, so that their memory reads overlap.
    means = np.empty((len(sizes), len(rows)), np.float32)
    nodes = np.empty(ROWS_IN_STEP, np.uint32)
    for first in range(0, len(rows), 1024):
        batch = rows[first : first + 1024]
        totals = np.zeros(len(batch))
        size = 0
        for tree in range(sizes[-1]):
            features, thresholds, next_nodes = feature[tree], threshold[tree], children[tree]
            for start in range(0, len(batch), ROWS_IN_STEP):
                group = batch[start : start + ROWS_IN_STEP]
                nodes[:] = 0
                moved = True
                while moved:
                    moved = False
                    for row in range(len(group)):
                        node = nodes[row]
                        nodes[row] = next_nodes[
                            node, np.uint32(group[row, features[node]] > thresholds[node])
                        ]
                        moved |= nodes[row] != node
                for row in range(len(group)):
                    totals[start + row] += value[tree, nodes[row]]
            if tree + 1 == sizes[size]:
                for row in range(len(batch)):
                    means[size, first + row] = totals[row] / (tree + 1)
                size += 1
    return means
