"""What a series looks like: farmland or not, and each type's seasonal curve with its description."""

import calendar
from collections.abc import Sequence

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.imagery.composites import nan_quantiles

NEEDED_BANDS = {"trees": ("NDVI", "B03"), "water": ("NDVI",), "buildings": ("NDVI",)}
COVERS = tuple(NEEDED_BANDS)
SPREAD = (0.1, 0.5, 0.9)
MOST_MEMBERS = 3000  # quantiles of more would take longer and look the same
SEEN_SHARE = 0.1

CANOPY_NDVI, CANOPY_GREEN = 0.55, 0.05
WATER_NDVI = 0.05
WATER_INFRARED, WEEDY_WATER_NDVI = 0.1, 0.3
BUILT_NDVI = 0.35
MOST_STRAYS = 0.05  # a larger share of the units is a part of the landscape, and may be a type

# The NDVI at which a description changes its words.
BARE, SPARSE, THIN, DENSE = 0.3, 0.35, 0.5, 0.6
STEADY_RANGE = 0.2
CLEAR_LEAD = 0.01
# The sun's angle from the zenith at noon. Beyond it, long shadows and overcorrected haze darken the red band,
# and NDVI reads higher than in any summer.
LOWEST_SUN = 65


def is_cover(cover: str, values: np.ndarray, bands: Sequence[str]) -> np.ndarray:
    """Which units of `(unit, step, band)` look like this cover."""
    if missing := [band for band in NEEDED_BANDS[cover] if band not in bands]:
        raise InputError(
            f"Telling {cover} from pasture needs {' and '.join(missing)}, which this project lacks. Take "
            f"{cover!r} off the list, and name the class of a `--reference` in its place."
        )

    def quantile(band: str, share: float) -> np.ndarray:
        return nan_quantiles(values[:, :, list(bands).index(band)].T, [share])[0]

    if cover == "trees":  # a canopy's own shadows keep it darker than any sward
        return (quantile("NDVI", 0.75) > CANOPY_NDVI) & (quantile("B03", 0.5) < CANOPY_GREEN)
    water = quantile("NDVI", 0.5) < WATER_NDVI
    if "B08" in bands:
        water = (quantile("B08", 0.5) < WATER_INFRARED) & (quantile("NDVI", 0.5) < WEEDY_WATER_NDVI)
    return water if cover == "water" else ~water & (quantile("NDVI", 0.9) < BUILT_NDVI)


def never_green(ndvi: np.ndarray) -> np.ndarray:
    """The few ponds and yards among `(unit, step)` values of green land. They would use up a type."""
    high = nan_quantiles(ndvi.T, [SPREAD[-1]])[0]
    strays = high < np.fmin(BARE, nan_quantiles(high[:, None], [0.5]).item() / 2)
    return strays & (strays.mean() <= MOST_STRAYS)


def months_seen(values: np.ndarray, steps: pd.DatetimeIndex) -> float:
    """How many months of the year `(unit, step)` values show, as the mean of the units that have any."""
    counts = sum(~np.isnan(values[:, steps.month == month]).all(axis=1) for month in range(1, 13))
    return float(np.sum(counts) / max(np.count_nonzero(counts), 1))


def curves(values: np.ndarray, steps: pd.DatetimeIndex, clusters: np.ndarray) -> pd.DataFrame:
    """Each cluster's `median`, `low` and `high` of `(unit, step)` values, on the dates it was seen."""
    frames = []
    for cluster in np.unique(clusters[clusters > 0]):
        rows = np.flatnonzero(clusters == cluster)
        members = values[rows[:: -(-len(rows) // MOST_MEMBERS)]]
        low, median, high = nan_quantiles(members, SPREAD)
        frame = pd.DataFrame({"cluster": cluster, "date": steps, "low": low, "median": median, "high": high})
        counts = (~np.isnan(members)).sum(axis=0)
        frames.append(frame[counts >= max(SEEN_SHARE * counts.max(), 1)])
    return pd.concat(frames, ignore_index=True)


def monthly(curves: pd.DataFrame) -> pd.DataFrame:
    """The usual year: a row for each cluster, and a column for each calendar month that has data."""
    return curves.pivot_table("median", "cluster", curves["date"].dt.month)


def sunlit_months(latitude: float) -> list[int]:
    """Those whose noon sun is high enough in mid-month, by Cooper's (1969) declination.

    >>> sunlit_months(51)
    [2, 3, 4, 5, 6, 7, 8, 9, 10]
    """
    months = np.arange(1, 13)
    declination = 23.45 * np.sin(2 * np.pi * (284 + 30.4 * months - 15) / 365)
    return list(months[np.abs(latitude - declination) <= LOWEST_SUN].tolist())


def describe(curves: pd.DataFrame, band: str, latitude: float | None = None) -> dict[int, str]:
    """A few sentences for each cluster. They say what the curve shows, and do not guess at species.

    Months of low sun are passed over, unless a cluster was seen in no others.
    """
    years = monthly(curves)
    sunlit = years.loc[:, years.columns.isin(sunlit_months(latitude or 0))]
    remark = ""
    if len(sunlit.columns) < len(years.columns) and sunlit.notna().any(axis=1).all():
        years, remark = sunlit, " outside midwinter"
    if band != "NDVI":
        return {cluster: f"Mean {band} of {year.mean():.2f}." for cluster, year in years.iterrows()}
    means = years.mean(axis=1)
    return {
        cluster: _shape(year.dropna(), remark) + _rank(means[cluster], means.drop(cluster))
        for cluster, year in years.iterrows()
    }


def _shape(year: pd.Series, remark: str) -> str:
    low, high = year.min(), year.max()
    peak, trough = calendar.month_name[year.idxmax()], calendar.month_name[year.idxmin()]
    if high < BARE:
        return f"Hardly ever green (NDVI up to {high:.2f}), like bare ground, water or buildings."
    if high - low < STEADY_RANGE:
        cover = "Dense green" if low > DENSE else "Moderate green" if low > SPARSE else "Sparse"
        return f"{cover} cover that changes little through the year (NDVI {low:.2f} to {high:.2f})."
    green_months = int((year > (low + high) / 2).sum())
    rest = "bare or dry" if low < BARE else "thin" if low < THIN else "still green"
    return (
        f"Greenest in {peak} (NDVI {high:.2f}), {rest} in {trough} ({low:.2f}), "
        f"and in growth for {green_months} of {len(year)} months seen{remark}."
    )


def _rank(mean: float, others: pd.Series) -> str:
    if len(others) and mean > others.max() + CLEAR_LEAD:
        return " The greenest type over the year."
    return " The least green type over the year." if len(others) and mean < others.min() - CLEAR_LEAD else ""
