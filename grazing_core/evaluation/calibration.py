"""Turning scores into probabilities that mean what they say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

# Keeps a chance off 0 and 1, where its log odds would be infinite.
LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class Platt:
    """A logistic curve over a score on the logit scale."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, scores: ArrayLike, truth: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Fit on out-of-fold scores. The slope stays positive, so the ranking is never reversed."""
        from scipy.optimize import minimize

        score, positive = np.asarray(scores, float), np.asarray(truth, bool)
        weight = np.ones(len(score)) if weights is None else np.asarray(weights, float)
        # Platt's softened targets keep a few separable rows from giving certainty.
        target = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))

        def loss(line: np.ndarray) -> float:
            odds = line[0] * score + line[1]
            return float(np.average(np.logaddexp(0, odds) - target * odds, weights=weight))

        slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(0.01, None), (None, None)]).x
        return cls(float(slope), float(intercept))

    def __call__(self, scores: ArrayLike) -> np.ndarray:
        return expit(self.slope * np.asarray(scores, float) + self.intercept)


def shift_prevalence(probabilities: ArrayLike, trained: float, expected: float) -> np.ndarray:
    """Probabilities that were calibrated at one prevalence, restated for another (Bayes' rule)."""
    probability = np.asarray(probabilities, float)
    raised = probability * expected / trained
    return raised / (raised + (1 - probability) * (1 - expected) / (1 - trained))


def reliability(
    truth: ArrayLike, probabilities: ArrayLike, bins: int = 10, weights: ArrayLike | None = None
) -> pd.DataFrame:
    """For each tenth of the scale: the mean `predicted`, the share `observed`, and the `count` of rows."""
    rows = pd.DataFrame({"predicted": np.asarray(probabilities, float), "observed": np.asarray(truth, float)})
    weight = pd.Series(1.0 if weights is None else np.asarray(weights, float), rows.index)
    step = (rows["predicted"] * bins // 1).clip(upper=bins - 1)
    means = rows.mul(weight, axis=0).groupby(step).sum().div(weight.groupby(step).sum(), axis=0)
    return means.assign(count=step.value_counts()).reset_index(drop=True)
