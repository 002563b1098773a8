"""Calibrating a verdict model whose scores rank fields well, but are not yet probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from grazing_core import labels
from grazing_core.evaluation.calibration import LEAST_CHANCE, Platt


@dataclass(frozen=True)
class Calibration:
    """Platt's curves. Fields that were only mown are calibrated on even where the model did not learn from
    them, so the two probabilities leave room for them."""

    grazed: Platt
    no_activity: Platt

    @classmethod
    def fit(cls, held_out: pd.DataFrame) -> Self:
        """On the predictions of all folds together: a curve for each would scramble their common ranking."""
        label, weight = held_out["label"], held_out["weight"]
        return cls(
            Platt.fit(_log_odds(held_out["p_grazed"].fillna(0.5)), labels.is_grazed(label), weight),
            Platt.fit(_log_odds(held_out["p_no_activity"]), label == labels.NO_ACTIVITY, weight),
        )

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        no_activity = self.no_activity(_log_odds(rows["p_no_activity"]))
        grazed = np.minimum(self.grazed(_log_odds(rows["p_grazed"])), 1 - no_activity)
        return rows.assign(p_grazed=grazed, p_no_activity=no_activity)


def _log_odds(chances: pd.Series) -> np.ndarray:
    return logit(chances.to_numpy(float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
