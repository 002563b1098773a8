"""The chance that a field was cut within a period: a logistic regression on what the detectors saw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from grazing_core.compliance.method.sightings import Period, Sightings
from grazing_core.labels import MOWING

# Keeps logarithms finite, and any one sign from deciding alone.
_FLOOR = 0.01
# Signs this near to a period may belong to a cut that was dated inside it.
NEARBY_DAYS = 20
# What stands in where a model gives no probability.
USUAL_NO_ACTIVITY = 0.03
# Mown and unmown fields together see about one cut in this many growing days.
DAYS_PER_CUT = 130


def cut_features(period: Period, cuts: Sightings | None = None) -> pd.DataFrame:
    verdicts = period.seen.verdicts
    surest = (cuts or period.sightings(MOWING)).inside["confidence"].fillna(0)
    inside, elsewhere = period.expected_cuts()
    wider = replace(period, first=period.first - NEARBY_DAYS, last=period.last + NEARBY_DAYS)
    dated = (surest > 0).astype(float)
    no_activity = _log_odds(verdicts["p_no_activity"].fillna(USUAL_NO_ACTIVITY))
    return pd.DataFrame(
        {
            # A cut that only radar saw is in no optical gap's count.
            "expected cuts": np.log(np.maximum(inside, surest) + _FLOOR),
            "surest cut": surest**2,
            # Without a dated cut, the question is whether one was missed.
            "cut at another time": np.minimum(elsewhere, 1) * (1 - dated),
            "length of the period": np.log(period.share + _FLOOR) * (1 - dated),
            "no activity": no_activity * (1 - dated),
            # With one, it is whether that is real, and on the right side of the limit.
            "signs just outside": np.clip(wider.expected_cuts()[0] - inside, 0, 1) * dated,
            "dated cut": dated,
            "no activity despite it": no_activity * dated,
        }
    )


@dataclass(frozen=True)
class CutChance:
    """logit p = intercept + weights . features. Blind days then add the usual rate of cuts (Poisson)."""

    weights: tuple[float, ...]
    intercept: float

    @classmethod
    def fit(cls, features: pd.DataFrame, was_cut: np.ndarray) -> Self:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression().fit(features, was_cut)
        return cls(tuple(fitted.coef_[0].round(2).tolist()), round(float(fitted.intercept_[0]), 2))

    def seen(self, period: Period, cuts: Sightings) -> np.ndarray:
        return np.asarray(expit(cut_features(period, cuts).to_numpy(float) @ self.weights + self.intercept))


def with_unseen_cuts(chance: np.ndarray, period: Period) -> np.ndarray:
    blind = np.where(period.has_blind_gap, period.blindest_gap["blind"], 0)
    return np.asarray(1 - (1 - chance) * np.exp(-blind / DAYS_PER_CUT))


def _log_odds(chance: pd.Series) -> pd.Series:
    return logit(chance.clip(_FLOOR, 1 - _FLOOR))


# Fitted to the dated cuts of Swiss and Slovak fields by `python -m benchmarks.rules_accuracy`.
FITTED = CutChance(weights=(0.8, 2.92, -1.66, 0.94, -0.53, -1.11, -0.28, -0.24), intercept=-0.18)
