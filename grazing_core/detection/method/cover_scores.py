"""How much a season looks like a crop's, or like that of vines or an orchard.

Three logistic regressions on a few physical measures. `python -m benchmarks.cover --fit` fits them again, to
managed-grassland, france-points, flanders, dutch-parcels and dutch-grass, which docs/accuracy.md credits.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from grazing_core.detection.method.ground_series import (
    BROWNING_RATE,
    CLEAR_CHANGE,
    Ground,
    RowRanges,
    Spans,
    dates_of,
    moments,
)
from grazing_core.detection.method.observations import YEAR_DAYS
from grazing_core.detection.method.ploughing import BareSpells
from grazing_core.imagery.green_up import TEMPERATE_LATITUDE

# From 1 April to 31 October, or from 1 October in the south.
GROWING_DAYS = 213
# Days into those months. Mountain grass is still dead before the first; crops ripen from the second.
SPRING_ENDS, HARVEST_BEGINS = 40, 91
# Crops are harvested by the end of September, and lowland grass is lush by 20 May.
HARVEST_ENDS, FIRST_GROWTH_ENDS = 182, 49
# From September, grass grows back while vines and fruit trees thin out.
AUTUMN_BEGINS = 153
# In these days a tree keeps its leaves, so a fall that lasts two dates is a sward's.
FALLS_FROM, FALLS_UNTIL = 30, 170
# The September to December before, when winter crops are sown.
SOWING_BEGINS, SOWING_ENDS = -210, -90
LONG_DAYS, LONGEST_WAIT_DAYS = 25, 100
# Above these, one value of the sward index says no more than another.
CLOSED_SWARD, THIN_SWARD = 0.65, 0.45
CANOPY_NDVI = 0.6
# Steppe stays under this NDVI. It is thin by nature, which the scores would take for a crop's bare soil.
LUSH_NDVI = 0.62
NEVER_GREEN_NDVI = 0.3
FEWEST_SOIL_DATES = 3


@dataclass(frozen=True)
class Term:
    feature: str
    mean: float
    weight: float


@dataclass(frozen=True)
class Score:
    """expit(intercept + the sum of weight * (feature - mean)). A missing feature counts as its mean."""

    intercept: float
    terms: tuple[Term, ...]

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        parts = [term.weight * (features[term.feature].to_numpy() - term.mean) for term in self.terms]
        return np.asarray(expit(self.intercept + np.nansum(parts, axis=0)))


@dataclass(frozen=True)
class Scores:
    """Each crop score comes with the value from which a field is called arable."""

    crop: Score
    arable_from: float
    crop_by_ndvi: Score
    arable_by_ndvi_from: float
    thin_canopy: Score


FITTED = Scores(
    crop=Score(
        -3.4,
        (
            Term("lowest", 0.547, -6.13),
            Term("lowest for long", 0.594, -6.39),
            Term("lowest after a fall", 0.561, -5.39),
            Term("lowest at sowing", 0.417, -9.9),
            Term("canopy short-wave", 0.222, -25.89),
            Term("highest short-wave", 0.326, -7.72),
            Term("mean near infrared", 0.389, -12.37),
        ),
    ),
    arable_from=0.5,
    crop_by_ndvi=Score(
        -4.7,
        (
            Term("lowest", 0.501, -9.91),
            Term("lowest for long", 0.593, -4.99),
            Term("lowest at harvest", 0.429, -9.37),
            Term("lowest before, after a fall", 0.608, -4.81),
        ),
    ),
    arable_by_ndvi_from=0.64,
    thin_canopy=Score(
        -3.44,
        (
            Term("highest near infrared", 0.552, -5.95),
            Term("autumn near infrared", 0.423, -6.13),
            Term("highest NDTI", 0.376, -17.8),
            Term("highest short-wave", 0.341, -13.44),
        ),
    ),
)


@dataclass(frozen=True)
class Summer:
    """The part of each season that lies in the temperate growing months, which begin at the moment `spring`.

    Nearer the equator it is the whole season.
    """

    spans: Spans
    spring: np.ndarray
    temperate: np.ndarray

    @classmethod
    def of(cls, field: np.ndarray, seasons: Spans, latitude: np.ndarray) -> Self:
        """A field without a place is taken to be in the temperate north."""
        month = np.where(latitude < 0, 9, 3)
        middle = dates_of((seasons.start + seasons.end) // 2).astype("datetime64[M]").astype(np.int64)
        year = (middle - month + 3) // 12
        temperate = ~(np.abs(latitude) < TEMPERATE_LATITUDE)
        spring = np.where(
            temperate, moments(field, (12 * year + month).astype("datetime64[M]")), seasons.start
        )
        spans = seasons.within(spring, np.where(temperate, spring + GROWING_DAYS, seasons.end))
        return cls(spans, spring, temperate)


def cover_features(spells: BareSpells, summer: Summer) -> pd.DataFrame:
    """A row for each field-season. "Lowest" is of the sward index, and "before" means before the season."""
    ground, start, spring = spells.ground, summer.spans.start, summer.spring
    horizon = ground.confirmed(summer.spans.horizon)
    end = np.minimum(summer.spans.end, horizon)
    season, year = ground.between(start, end), ground.between(start - YEAR_DAYS, end)
    sowing = ground.between(spring + SOWING_BEGINS, spring + SOWING_ENDS)
    before = ground.between(spring + SOWING_BEGINS, start - 1)
    grown = ground.between(np.maximum(start, spring + SPRING_ENDS), end)
    ripe = ground.between(np.maximum(start, spring + HARVEST_BEGINS), horizon)
    autumn = ground.between(spring + AUTUMN_BEGINS, end)
    first_growth = ground.between(spring, np.minimum(end, spring + FIRST_GROWTH_ENDS))

    sward = np.where(ground.thawing, np.nan, ground.sward)
    fallen = np.where(ground.fall > CLEAR_CHANGE, sward, np.nan)
    lasting = np.minimum(np.roll(ground.fall, 1), ground.fall + BROWNING_RATE * ground.wait) * ground.follows
    canopy = np.where(ground.ndvi > CANOPY_NDVI, np.float32(1), np.float32(np.nan))
    lush = (year.highest(ground.ndvi, 0) >= LUSH_NDVI) | (year.highest(ground.fall, 0) > CLEAR_CHANGE)
    never_green = (grown.highest(ground.ndvi, 0) < NEVER_GREEN_NDVI) & (ripe.counts >= FEWEST_SOIL_DATES)
    first_summer = ground.between(spring - YEAR_DAYS + SPRING_ENDS, spring + SOWING_BEGINS).counts == 0
    tilled = season.count(spells.soil) >= FEWEST_SOIL_DATES
    features = {
        **dict(zip(("dates", "clouds", "thin clouds"), season.rise(ground.so_far).T, strict=True)),
        "scores apply": summer.temperate & (lush | tilled),
        "bare all summer": summer.temperate & never_green & (lush | tilled | first_summer),
        "unseen": season.counts == 0,
        "has short-wave": 2 * season.count(np.isfinite(ground.ndti)) > season.counts,
        "lowest": grown.lowest(sward, CLOSED_SWARD),
        "lowest for long": ground.between(start + LONG_DAYS, end).lowest(_held(ground, sward), CLOSED_SWARD),
        "lowest after a fall": season.lowest(fallen, CLOSED_SWARD),
        "lowest at harvest": ripe.lowest(fallen, THIN_SWARD),
        "lowest at sowing": sowing.lowest(sward, THIN_SWARD),
        "lowest before, after a fall": before.lowest(fallen, CLOSED_SWARD),
        "lasting fall": ground.between(spring + FALLS_FROM, np.minimum(end, spring + FALLS_UNTIL)).highest(
            lasting, 0
        ),
        "canopy dates": season.count(ground.ndvi > CANOPY_NDVI),
        "canopy short-wave": season.mean(canopy * ground.swir),
        "canopy brightness": season.mean(canopy * np.sqrt(np.abs(ground.red * ground.near_infrared))),
        "highest short-wave": season.highest(ground.swir, 0),
        "mean near infrared": season.mean(ground.near_infrared),
        "highest near infrared": season.highest(ground.near_infrared, 0),
        "autumn near infrared": np.where(autumn.counts > 0, autumn.highest(ground.near_infrared, 0), np.nan),
        "highest NDVI": season.highest(ground.ndvi, 0),
        "spring NDVI": np.where(first_growth.counts > 0, first_growth.highest(ground.ndvi, 0), np.nan),
        "longest gap": _longest_gap(ground, spring + SPRING_ENDS, spring + HARVEST_ENDS, horizon),
        "lowest NDTI": grown.lowest(np.where(ground.thawing, np.nan, ground.ndti), 1),
        "highest NDTI": season.highest(ground.ndti, 0),
    }
    return pd.DataFrame(features)


def _longest_gap(ground: Ground, first: np.ndarray, last: np.ndarray, horizon: np.ndarray) -> np.ndarray:
    """The most days from `first` to `last` without a row, among the gaps that a row up to `horizon` ends."""
    rows = ground.between(first, np.minimum(last, horizon))
    inner = RowRanges(np.minimum(rows.first + 1, rows.stop), rows.stop).highest(ground.wait, 0)
    following = ground.moment[np.minimum([rows.first, rows.stop], len(ground.moment) - 1)]
    opens = [first, np.maximum(ground.moment[rows.last], first)]
    outer = np.where(following <= horizon, np.minimum(following, last) - opens, 0)
    return np.maximum(inner, outer.max(axis=0))


def _held(ground: Ground, sward: np.ndarray) -> np.ndarray:
    """The highest of each row, the last row at least `LONG_DAYS` before it, and the row midway."""
    rows = np.flatnonzero(sward < CLOSED_SWARD)
    earlier = np.searchsorted(ground.moment, ground.moment[rows] - LONG_DAYS, "right") - 1
    highest = np.maximum(np.maximum(sward[rows], sward[earlier]), sward[(earlier + rows) // 2])
    held = np.full(len(sward), np.nan, np.float32)
    held[rows] = np.where(ground.moment[rows] - ground.moment[earlier] < LONGEST_WAIT_DAYS, highest, np.nan)
    return held
