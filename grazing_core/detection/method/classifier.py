"""The chances of grazed, mown and no activity, from a season's features.

A few hundred labels support nothing more flexible than a weighted sum. Each field-season gets such a score
on its own. It is then weighed in its context, and a logistic curve turns it into a chance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from grazing_core import labels
from grazing_core.detection.method.context import Context
from grazing_core.evaluation.scaling import Scaling

# Shares of the season that have regressions of their own: in April to October, the ends of June to October.
HORIZONS = (0.42, 0.57, 0.71, 0.85, 1.0)
# In standard deviations.
FEATURE_LIMIT = 3.5
# The mean of |z| for a normal z, and a scale that holds the weights of |z| more tightly than those of z.
USUAL_SIZE, SIZE_SCALE = 0.8, 0.4


@dataclass(frozen=True)
class Question:
    """What a regression answers, and the first words of the features that it reads.

    `shared` has the candidates for `Context.shared`. No activity stands out against the neighbours, whereas
    pastures lie among pastures, so their signs of grazing are added. Grazed fields lie between the mown and
    those with no activity, so that question also `reads_sizes`, or |z|.
    Use may stop in any year, so earlier seasons of heavy use count as no lower a score than `lowest_past`.
    """

    truth: Callable[[pd.Series], pd.Series]
    features: tuple[str, ...]
    shared: tuple[float, ...] = (0.0,)
    reads_sizes: bool = False
    lowest_past: float = -np.inf


QUESTIONS = {
    "grazed": Question(
        labels.is_grazed,
        ("event", "cut", "shape", "tone", "swing", "colour", "timing"),
        shared=(0.0, -0.5, -1.0),
        reads_sizes=True,
    ),
    "mown": Question(labels.is_mown, ("event", "cut", "shape", "tone")),
    # The detectors learn from the same seasons, so a regression would trust their cuts too much.
    "no_activity": Question(
        labels.Find.NO_ACTIVITY.among,
        ("shape", "tone", "swing red edge up"),
        shared=(0.0, 0.5, 1.0),
        lowest_past=-0.5,
    ),
}
PROBABILITIES = [f"p_{name}" for name in QUESTIONS]


@dataclass(frozen=True)
class Regressions:
    """Those of one horizon. `weights` is (question, `inputs`), with zeros for those not read.

    `slope` and `bias` turn each question's score, in its context, into log odds.
    """

    scaling: Scaling
    weights: np.ndarray
    slope: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Classifier:
    """`horizons` follows `HORIZONS`. They read the `features`, each no further down than its `lowest` z.

    Both steps interpolate between horizons by the share of the season that was `seen`, so that a week's new
    data moves a chance only a little.
    """

    features: tuple[str, ...]
    lowest: np.ndarray
    horizons: tuple[Regressions, ...]
    context: Context

    def scores(self, features: pd.DataFrame, seen: np.ndarray) -> np.ndarray:
        """(field-season, question), each from that season alone. Ordinary grass scores zero."""
        features = features[list(self.features)]
        scores = np.zeros((len(features), len(QUESTIONS)), np.float32)
        for share, fitted in zip(_shares(seen).T, self.horizons, strict=True):
            if (near := share > 0).any():
                scores[near] += share[near, None] * (
                    inputs(features[near], fitted.scaling, self.lowest) @ fitted.weights.T
                )
        return scores

    def probabilities(self, scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """`PROBABILITIES`, from scores that were weighed in their context."""
        shares = _shares(seen)
        slope = shares @ [fitted.slope for fitted in self.horizons]
        bias = shares @ [fitted.bias for fitted in self.horizons]
        grazed, mown, no_activity = expit(slope * scores + bias).T
        # The three must agree: a field in use was grazed, mown or both.
        grazed = np.minimum(grazed, 1 - no_activity)
        return np.column_stack(
            [grazed, np.clip(mown, 1 - no_activity - grazed, 1 - no_activity), no_activity]
        )


def inputs(features: pd.DataFrame, scaling: Scaling, lowest: np.ndarray) -> np.ndarray:
    """Each feature in standard deviations, z, and then each one's size, 0.4 (|z| - 0.8)."""
    scaled = np.maximum(scaling(features, FEATURE_LIMIT), lowest)
    return np.hstack([scaled, SIZE_SCALE * (np.abs(scaled) - USUAL_SIZE)])


def _shares(seen: np.ndarray) -> np.ndarray:
    """(field-season, horizon): the weights of linear interpolation."""
    return np.column_stack([np.interp(seen, HORIZONS, peak) for peak in np.eye(len(HORIZONS))])
