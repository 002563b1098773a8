"""Ridge logistic regressions on a season's traits. Few labels support nothing more flexible."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from grazing_core.evaluation.calibration import Platt

TRAIT_LIMIT = 3.5
NEWTON_STEPS = 8
_OFFSET_PENALTY = 0.1


@dataclass(frozen=True)
class Sample:
    """Who the rows of a training set are: their `region`, inner `fold` and design `weight`."""

    region: np.ndarray
    fold: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.region[rows], self.fold[rows], self.weight[rows])


@dataclass(frozen=True)
class Head:
    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, traits: np.ndarray, truth: np.ndarray, sample: Sample, penalty: float) -> Self:
        """Calibrated on scores from the inner folds. One class alone gives its smoothed share."""
        share = (truth.sum() + 0.5) / (len(truth) + 1)
        width = traits.shape[1]
        flat = cls(np.zeros(width), np.ones(width), np.zeros(width), np.array([np.log(share / (1 - share))]))
        if min(truth.sum(), (~truth).sum()) < 2:
            return flat
        head = replace(flat, centre=traits.mean(axis=0), scale=traits.std(axis=0) + 1e-6)
        inputs = head._standardise(traits)
        weights = _regress(inputs, truth, sample.region, penalty)
        scores = inputs @ weights
        for fold in np.unique(sample.fold) if np.ptp(sample.fold) else ():
            rest = sample.fold != fold
            scores[~rest] = inputs[~rest] @ _regress(inputs[rest], truth[rest], sample.region[rest], penalty)
        line = Platt.fit(scores, truth, sample.weight)
        return replace(head, weights=weights * line.slope, bias=np.array([line.intercept]))

    def __call__(self, traits: np.ndarray) -> np.ndarray:
        return expit(self._standardise(traits) @ self.weights + self.bias)

    def _standardise(self, traits: np.ndarray) -> np.ndarray:
        return np.clip((traits - self.centre) / self.scale, -TRAIT_LIMIT, TRAIT_LIMIT)


def _regress(inputs: np.ndarray, truth: np.ndarray, region: np.ndarray, penalty: float) -> np.ndarray:
    """Each region gets an offset that is then dropped, so that no weight learns where a field is."""
    design = np.column_stack([inputs, pd.get_dummies(region).to_numpy(float)])
    penalties = np.where(np.arange(design.shape[1]) < inputs.shape[1], penalty, _OFFSET_PENALTY)
    weights = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = expit(design @ weights)
        curvature = design.T * (chance * (1 - chance)) @ design + np.diag(penalties)
        weights -= np.linalg.solve(curvature, design.T @ (chance - truth) + penalties * weights)
    return weights[: inputs.shape[1]]
