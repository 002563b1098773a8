"""Whether a series is of the kind that a model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.observations import Observations

SUMMER = (0.27, 0.83)
WHOLE = (0.0, 1.0)
UNLIKE = "Unlike the fields that the model was trained on"
LABELS_HELP = "Labels from such fields would help: add them and train."
UNSCALED = (
    f"{UNLIKE}: the values are not on the scale of 0 to 1. Import them again as reflectance, scaled to 1 or "
    "to 10,000. Labels would help only after that."
)


@dataclass(frozen=True)
class Check:
    """How far beyond the training range a measure may lie, and what lying further out suggests.

    Some measures mean nothing until the share of the season given by `after` has passed.
    """

    margin: float
    too_low: str = ""
    too_high: str = ""
    after: float = 0.0


_DARK = "it is too dark in summer, like forest, water or deep shade"
_ELSEWHERE = "it lies in another hemisphere or climate zone, with other seasons"
_BROWN = "it is not green in summer, like dry rangeland, a crop or another hemisphere's season"
# The first that fails gives the reason.
CHECKS = {
    "latitude": Check(22, _ELSEWHERE, _ELSEWHERE),
    "peak NDVI": Check(0.08, "it never gets as green, like dry rangeland, bare ground, water or buildings"),
    "summer NDVI": Check(0.08, _BROWN),
    "low NDVI": Check(0.01, _BROWN, "it stays densely green all summer, like forest", after=0.8),
    "NDVI range": Check(0.02, "it hardly changes through the season, like evergreen forest", after=0.8),
    "B03": Check(0.004, _DARK),
    "B04": Check(0.004, _DARK),
    "B08": Check(0.03, _DARK),
    "B11": Check(0.008, _DARK),
}
_TAIL = 0.005
# A small sample misses the tails, so its range is widened by this many standard deviations over its size.
_SMALL_SAMPLE = 30


@dataclass(frozen=True)
class Familiarity:
    """The `low` and `high` end of each of `CHECKS` in training. NaN where the bands were missing."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, observations: Observations) -> Self:
        measures = _measures(observations)
        low, high = measures.quantile([_TAIL, 1 - _TAIL]).to_numpy()
        widening = (_SMALL_SAMPLE * measures.std() / measures.count()).to_numpy()
        return cls(low - widening, high + widening)

    def problems(self, observations: Observations, elapsed: np.ndarray) -> np.ndarray:
        """For each field-season, why it is unfamiliar, or ""."""
        problem = np.full(len(observations), "", object)
        measures = _measures(observations)
        for (name, check), low, high in zip(CHECKS.items(), self.low, self.high, strict=True):
            below, above = measures[name] < low - check.margin, measures[name] > high + check.margin
            for outside, cause in ((below, check.too_low), (above, check.too_high)):
                if cause:
                    fails = outside & (elapsed >= check.after) & (problem == "")
                    problem[fails] = f"{UNLIKE}: {cause}. {LABELS_HELP}"
        return problem


def _measures(observations: Observations) -> pd.DataFrame:
    summer, whole = observations.ordered("NDVI", SUMMER), observations.ordered("NDVI", WHOLE)
    middle = summer.shape[1] // 2
    found = {
        "latitude": observations.keys["latitude"].to_numpy(),
        "peak NDVI": whole[:, -2],
        "summer NDVI": summer[:, middle],
        "low NDVI": summer[:, 2],
        "NDVI range": whole[:, -1] - whole[:, 0],
    }
    bands = CHECKS.keys() & observations.values.keys()
    found |= {band: observations.ordered(band, SUMMER)[:, middle] for band in bands}
    return pd.DataFrame(found).reindex(columns=list(CHECKS))
