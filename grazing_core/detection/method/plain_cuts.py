"""Model-made labels: the cuts, and the days without one, that a dense NDVI series leaves in no doubt."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from grazing_core.detection.method.gaps import SATURATED_NDVI
from grazing_core.detection.method.observations import Observations
from grazing_core.detection.method.passes import days_between
from grazing_core.detection.method.radar import GREEN_NDVI

WELL_OBSERVED_DAYS = 16
PLAIN_DROP = 0.15
# A light cut may hide in a fall of this size, or on a lush sward in this share of the way to saturation.
DOUBTFUL_DROP, DOUBTFUL_SHARE = 0.09, 0.3
# A cloud that the mask missed is undone by the next date, if that comes within this many days.
CLOUD_DAYS = 8
LASTING_DROP = 0.08
# Only a fall of which less than this share is left then is surely a cloud's.
CLOUD_LEAVES = 0.4
WILTING_DAYS = 8
DOUBT_DAYS = 4


@dataclass(frozen=True)
class PlainCuts:
    """`cuts` has owner, day, and whether a second date shows that the fall `lasts`.

    The masks are (field-season, day). `observed` days lie between clear dates that are close together, and
    `doubtful` ones near any drop.
    """

    cuts: pd.DataFrame
    observed: np.ndarray
    doubtful: np.ndarray

    @classmethod
    def of(cls, observations: Observations) -> Self:
        rows = pd.DataFrame({"owner": observations.owner, "day": observations.day})
        rows["ndvi"] = observations.values["NDVI"]
        before, after, later = (rows.groupby("owner").shift(steps) for steps in (1, -1, -2))
        drop, close = rows["ndvi"] - after["ndvi"], after["day"] - rows["day"] <= WELL_OBSERVED_DAYS
        undone = (later["day"] - after["day"] <= CLOUD_DAYS) & (rows["ndvi"] - later["ndvi"] < LASTING_DROP)
        spike = (rows["day"] - before["day"] <= CLOUD_DAYS) & (before["ndvi"] - after["ndvi"] < LASTING_DROP)
        # Cut grass wilts for some days, so between close dates its fall comes in two steps.
        with_next = (rows["ndvi"] - later["ndvi"]).where(later["day"] - rows["day"] <= WILTING_DAYS)
        with_last = (before["ndvi"] - after["ndvi"]).where(after["day"] - before["day"] <= WILTING_DAYS)
        fall = np.fmax(drop, np.fmax(with_next, with_last).clip(upper=2 * drop))
        plain = close & (fall >= PLAIN_DROP) & (rows["ndvi"] > GREEN_NDVI) & ~undone & ~spike
        lasts = (later["day"] - after["day"] <= WELL_OBSERVED_DAYS) & (
            rows["ndvi"] - later["ndvi"] >= LASTING_DROP
        )
        middle = ((rows["day"] + after["day"] + 1) // 2)[plain].astype(int)
        cuts = rows[["owner"]].assign(lasts=lasts)[plain].assign(day=middle)
        cuts = cuts[~(cuts.groupby("owner")["day"].diff() < WELL_OBSERVED_DAYS)]

        def days_after(chosen: pd.Series) -> np.ndarray:
            spans = rows["owner"][chosen], rows["day"][chosen] + 1, after["day"][chosen].astype(int) + 1
            return days_between((len(observations), observations.length), *spans)

        faintest = np.minimum(DOUBTFUL_DROP, DOUBTFUL_SHARE * (SATURATED_NDVI - rows["ndvi"]))
        gone = undone & (rows["ndvi"] - later["ndvi"] < CLOUD_LEAVES * drop)
        return cls(cuts, days_after(close), _widened(days_after((fall >= faintest) & ~gone), DOUBT_DAYS))

    def daily(self) -> np.ndarray:
        """(field-season, day): 1 on a cut, 0 where there plainly was no other, and NaN elsewhere."""
        sure = replace(self, cuts=self.cuts[self.cuts["lasts"]])
        known = (self.observed & ~self.doubtful) | sure.near_cut(WELL_OBSERVED_DAYS)
        return np.where(known, sure.near_cut(0), np.float32(np.nan))

    def near_cut(self, days: int) -> np.ndarray:
        marked = np.zeros(self.observed.shape, bool)
        marked[self.cuts["owner"], self.cuts["day"]] = True
        return _widened(marked, days)


def _widened(days: np.ndarray, reach: int) -> np.ndarray:
    return maximum_filter1d(days, 2 * reach + 1, axis=1, mode="constant")
