"""A fitted classifier as plain arrays, and how each kind turns features into a probability of grass."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from grazing_core.evaluation.scaling import Scaling
from grazing_core.grassland.method.applicability import Applicability
from grazing_core.grassland.method.features import are_untimed

if TYPE_CHECKING:
    from grazing_core.grassland.method.forest import Forest

# An unmasked cloud or a glint must not outvote every other feature of a linear model.
FARTHEST_DEVIATION = 5
# With this share of its features at that limit, a place is of another world, or in other units.
ALIEN_SHARE = 0.25
EVEN_BLEND = np.array([0.5], np.float32)
KERNEL_ROWS = 1024
# Below exp() of this lies the subnormal range, where processors are very slow.
LEAST_EXPONENT = -60

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Classifier:
    kind: str  # a key of catalogue.KINDS
    columns: tuple[str, ...]
    arrays: Arrays
    tuned: Mapping[str, Any]  # what tuning chose, for people to read

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The probability of grass for each row. A missing value counts as a typical one."""
        return self.predict_standardised(self.scaling(features, FARTHEST_DEVIATION))

    def predict_standardised(self, features: np.ndarray) -> np.ndarray:
        if self.kind == "cnn":
            from grazing_core.grassland.method import cnn

            return cnn.predict(self.arrays, features)
        if self.kind == "svm":
            return expit(self.arrays["steepness"] * margin(self.arrays, features))
        from_trees = self.forest.predict(features)
        if self.kind == "rf":
            return from_trees
        share = self.arrays.get("linear_share", EVEN_BLEND)
        return (1 - share) * from_trees + share * expit(margin(self.arrays, features))

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.arrays["mean"], self.arrays["spread"])

    @property
    def forest(self) -> Forest:
        from grazing_core.grassland.method.forest import Forest

        return Forest(*(self.arrays[part.name] for part in fields(Forest)))

    @property
    def applicability(self) -> Applicability | None:
        """None for a model of release 0.1.0, which did not keep its samples."""
        if "samples" not in self.arrays:
            return None
        return Applicability(self.arrays["samples"], self.arrays["radius"])

    def holds_for_partial(self, features: np.ndarray) -> np.ndarray:
        """Whether standardised rows of part of a year lie near samples that were seen as little."""
        return Applicability(self.arrays["partial_samples"], self.arrays["radius"]).holds(
            self.untimed(features)
        )

    def untimed(self, features: np.ndarray) -> np.ndarray:
        """The columns that the area of applicability is measured in."""
        wanted = are_untimed(self.columns)
        return features if wanted.all() else features[:, wanted]


def is_alien(features: np.ndarray) -> np.ndarray:
    """Whether a standardised row lies so far from the samples that no map should be made of such rows."""
    return np.count_nonzero(np.abs(features) >= FARTHEST_DEVIATION, axis=1) >= ALIEN_SHARE * features.shape[1]


def margin(arrays: Arrays, features: np.ndarray) -> np.ndarray:
    """The signed score of a linear model, w.x + b, or of a kernel machine, sum(w K(x, v)) + b."""
    if "vectors" not in arrays:
        return features @ arrays["weights"] + arrays["intercept"]
    batches = np.split(features, range(KERNEL_ROWS, len(features), KERNEL_ROWS))
    kernels = (radial_kernel(batch, arrays["vectors"], arrays["gamma"].item()) for batch in batches)
    return np.concatenate([kernel @ arrays["weights"] for kernel in kernels]) + arrays["intercept"]


def radial_kernel(rows: np.ndarray, others: np.ndarray, gamma: float) -> np.ndarray:
    """K(a, b) = exp(-gamma |a - b|²)."""
    squares = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T
    return np.exp(np.maximum(-gamma * squares, LEAST_EXPONENT))
