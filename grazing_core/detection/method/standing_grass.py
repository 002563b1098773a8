"""A ranking for climates that no model knows: where the most grass is left standing late in the season.

It is not a probability, and has been checked on one steppe only.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from grazing_core.detection.method.context import Tally
from grazing_core.detection.method.observations import Observations

GRASS_LEFT = "grass_left"
# Offtake adds up, so it shows late: August to October of an April to October season.
LATE_FROM = 0.57
# Rain on rangeland is patchy, so only the nearest fields have had the same.
NEIGHBOURS = 8
# Half of a field's usual lead is put down to its soil. The rest may be years of rest, which must still show.
OWN_PAST_WEIGHT = 0.5
# One earlier season is weak evidence: the mean is shrunk as if this many more had been ordinary.
PAST_SHRINKAGE = 0.5
LOWEST_NDVI = 0.05
# In log NDVI. Fields that differ by less are alike, and must not be spread over the whole scale.
SMALLEST_SPREAD = 0.01
# About this many fields tell the spread of a year's leads.
SPREAD_SAMPLE = 5000


def grass_left(observations: Observations, last: np.ndarray) -> pd.DataFrame:
    """For each field-season, the logarithm of its mean NDVI in the late days up to `last`.

    That must not depend on a field's own clouds: grass fades, so an earlier window would pass for more of it.
    """
    days = np.rint(np.linspace(LATE_FROM * last, last, 12, axis=1)).astype(int)
    ndvi = observations.at(observations.values["NDVI"][:, None], np.arange(len(last))[:, None], days)
    late = np.log(np.maximum(ndvi.mean(axis=(1, 2)), LOWEST_NDVI))
    return pd.DataFrame({GRASS_LEFT: late}, observations.keys.index)


def standing_grass_risk(grass: pd.DataFrame, asked: np.ndarray, earlier: Tally) -> tuple[np.ndarray, Tally]:
    """From 0 to 1, for the `asked` rows of one year's grass, and their tally of leads with this year's.

    The normal distribution function of `lead - 0.5 * mean lead in earlier seasons`, where the lead is over
    the eight nearest fields, in standard deviations of that year's leads. `grass` has longitude, latitude
    and `GRASS_LEFT`.
    """
    sampled = np.arange(len(grass)) % (len(grass) // SPREAD_SAMPLE + 1) == 0
    over = grass[GRASS_LEFT].to_numpy(float) - _around(grass, asked | sampled)
    lead = over[asked, None] / max(over[sampled].std(), SMALLEST_SPREAD)
    usual = earlier.total / (earlier.weight + PAST_SHRINKAGE)
    return ndtr(lead - OWN_PAST_WEIGHT * usual)[:, 0], Tally(earlier.total + lead, earlier.weight + 1)


def _around(grass: pd.DataFrame, asked: np.ndarray) -> np.ndarray:
    """The mean of each asked field's neighbours. A field without a place is compared with all the others."""
    from scipy.spatial import KDTree

    left, placed = grass[GRASS_LEFT].to_numpy(float), grass["latitude"].notna().to_numpy()
    around = np.full(len(left), left.mean())
    count = min(NEIGHBOURS, placed.sum() - 1)
    if count > 0:
        longitude, latitude = np.radians(grass.loc[placed, ["longitude", "latitude"]].to_numpy(float)).T
        radius = np.cos(latitude)
        points = np.column_stack([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)])
        nearest = KDTree(points, balanced_tree=False).query(points[asked[placed]], count + 1)[1]
        around[placed & asked] = left[placed][nearest[:, 1:]].mean(axis=1)
    return around
