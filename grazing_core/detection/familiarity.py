"""Whether a series is of the kind that a model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.observations import BANDS, BRIGHTEST, Observations

SUMMER = (0.25, 0.8)
WHOLE = (0.1, 0.9)
UNLIKE = "Unlike the fields that the model was trained on"
LABELS_HELP = "Labels from such fields would help: add them and train."
UNSCALED = (
    f"{UNLIKE}: the values are not on the scale of 0 to 1. Import them again as reflectance, scaled to 1 or "
    "to 10,000. Labels would help only after that."
)


@dataclass(frozen=True)
class Check:
    """A measure, how far beyond the training range it may lie, and what lying further out suggests."""

    margin: float
    too_low: str
    too_high: str = ""


_DARK = "it is too dark in summer, like forest, water or deep shade"
_BRIGHT = "it is too bright in summer, like dry rangeland, bare ground or unmasked cloud"
_ELSEWHERE = "it lies in another hemisphere or climate zone, with other seasons"
CHECKS = {
    "latitude": Check(22, _ELSEWHERE, _ELSEWHERE),
    "peak NDVI": Check(0.08, "it never gets as green, like dry rangeland, bare ground or buildings"),
    "summer NDVI": Check(
        0.1, "it is not green in summer, like dry rangeland, a crop or another hemisphere's season"
    ),
    "B08": Check(0.03, _DARK),
    "B03": Check(0.005, _DARK),
    "B11": Check(0.01, _DARK),
}


@dataclass(frozen=True)
class Familiarity:
    """The `low` and `high` end of each of `CHECKS` in training. NaN where the bands were missing."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, observations: Observations) -> Self:
        ends = _measures(observations).quantile([0.005, 0.995]).to_numpy()
        return cls(ends[0], ends[1])

    def problems(self, observations: Observations) -> np.ndarray:
        """For each field-season, why it is unfamiliar, or ""."""
        problem = np.full(len(observations), "", object)
        measures = _measures(observations)
        for (name, check), low, high in reversed(list(zip(CHECKS.items(), self.low, self.high, strict=True))):
            problem[measures[name] < low - check.margin] = f"{UNLIKE}: {check.too_low}. {LABELS_HELP}"
            if check.too_high:
                problem[measures[name] > high + check.margin] = f"{UNLIKE}: {check.too_high}. {LABELS_HELP}"
        for name in {"NDVI", *BANDS} & observations.values.keys():
            problem[observations.median(observations.values[name], WHOLE) > BRIGHTEST] = UNSCALED
        return problem


def _measures(observations: Observations) -> pd.DataFrame:
    values = observations.values
    found = {
        "latitude": observations.keys["latitude"].to_numpy(),
        "peak NDVI": observations.median(values["NDVI"], WHOLE, 0.9),
        "summer NDVI": observations.median(values["NDVI"], SUMMER),
    }
    found |= {band: observations.median(values[band], SUMMER) for band in CHECKS if band in values}
    return pd.DataFrame(found).reindex(columns=list(CHECKS))
