"""Whether a series is of the kind that a model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.observations import Observations
from grazing_core.seasons import Season
from grazing_core.sentences import picked

SUMMER = (0.27, 0.83)
UNLIKE = "Unlike the fields that the model was trained on"
LABELS_HELP = "Labels from such fields would help: add them and train."
UNSCALED = (
    f"{UNLIKE}: the values are not on the scale of 0 to 1. Import them again as reflectance, scaled to 1 or "
    "to 10,000. Labels would help only after that."
)


@dataclass(frozen=True)
class Check:
    """A `measure` may lie this far below (negative `margin`) or above the training range.

    Some measures mean nothing until the share of the season given by `after` has passed.
    """

    measure: str
    margin: float
    cause: str
    after: float = 0.0


_DARK = "it is too dark in summer, like forest, water or deep shade"
_ELSEWHERE = "it lies in another hemisphere or climate zone, with other seasons"
_BROWN = "it is not green in summer, like dry rangeland, a crop or another hemisphere's season"
# The first that fails gives the reason.
CHECKS = (
    Check("latitude", -22, _ELSEWHERE),
    Check("latitude", 22, _ELSEWHERE),
    Check("peak NDVI", -0.08, "it never gets as green, like dry rangeland, bare ground, water or buildings"),
    Check("summer NDVI", -0.1, _BROWN),
    Check("low NDVI", -0.04, _BROWN, after=0.8),
    Check("low NDVI", 0.01, "it stays densely green all summer, like forest", after=0.8),
    Check("NDVI range", -0.04, "it hardly changes through the season, like evergreen forest", after=0.8),
    Check("brightness", -0.002, _DARK),
    Check("B03", -0.008, _DARK),
    Check("B04", -0.005, _DARK),
    Check("B08", -0.04, _DARK),
    Check("B11", -0.025, _DARK),
    Check("darkest red", 0.03, "it is too bright, like bare ground or reflectance with an offset left in"),
)
_BANDS = ("B03", "B04", "B08", "B11")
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
        measures = _measures(observations, np.ones(len(observations)))
        low, high = measures.quantile([_TAIL, 1 - _TAIL]).to_numpy()
        widening = (_SMALL_SAMPLE * measures.std() / measures.count()).to_numpy()
        return cls(low - widening, high + widening)

    def problems(self, observations: Observations, elapsed: np.ndarray) -> pd.Series:
        """For each field-season, why it is unfamiliar, or ""."""
        failed, measures = [], _measures(observations, elapsed).to_numpy().T
        for check, values, low, high in zip(CHECKS, measures, self.low, self.high, strict=True):
            outside = values < low + check.margin if check.margin < 0 else values > high + check.margin
            failed.append(outside & (elapsed >= check.after))
        chosen = np.argmax([*failed, np.ones(len(observations), bool)], axis=0)
        reasons = [f"{UNLIKE}: {check.cause}. {LABELS_HELP}" for check in CHECKS]
        return picked(chosen, [*reasons, ""]).set_axis(observations.keys.index)


def other_season(season: Season, trained: Season) -> str:
    return (
        f"{UNLIKE}: the season runs from {season.start} to {season.end}, and the model knows "
        f"{trained.start} to {trained.end}. {LABELS_HELP}"
    )


def _measures(observations: Observations, elapsed: np.ndarray) -> pd.DataFrame:
    """A column for each of `CHECKS`."""
    values, summer_ends = observations.values, np.minimum(elapsed, SUMMER[1])
    whole = observations.ordered(values["NDVI"], 0, elapsed)
    summer = {
        name: observations.ordered(values[name], SUMMER[0], summer_ends)
        for name in ("NDVI", *_BANDS)
        if name in values
    }
    typical = {name: ordered[:, ordered.shape[1] // 2] for name, ordered in summer.items()}
    found = {
        **typical,
        "latitude": observations.keys["latitude"].to_numpy(),
        "peak NDVI": whole[:, -2],
        "summer NDVI": typical["NDVI"],
        "low NDVI": summer["NDVI"][:, 2],
        "NDVI range": whole[:, -1] - whole[:, 0],
        # A canopy shades itself, so it is darker than grass in all of these at once.
        "brightness": np.cbrt(
            typical.get("B03", np.nan) * typical.get("B04", np.nan) * typical.get("B11", np.nan)
        ),
        "darkest red": summer["B04"][:, 0] if "B04" in summer else np.nan,
    }
    return pd.DataFrame(found).reindex(columns=[check.measure for check in CHECKS])
