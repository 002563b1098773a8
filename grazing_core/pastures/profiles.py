"""What each type looks like: its seasonal curve with its spread, and a description in plain words."""

import calendar

import numpy as np
import pandas as pd

from grazing_core.imagery.composites import nan_quantiles

SPREAD = (0.1, 0.5, 0.9)
MOST_MEMBERS = 3000  # quantiles of more would take longer and look the same
SEEN_SHARE = 0.1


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


def describe(curves: pd.DataFrame, band: str) -> dict[int, str]:
    """A few sentences for each cluster. They say what the curve shows, and do not guess at species."""
    years = monthly(curves)
    if band != "NDVI":
        return {cluster: f"Mean {band} of {year.mean():.2f}." for cluster, year in years.iterrows()}
    means = years.mean(axis=1)
    return {
        cluster: _shape(year.dropna()) + _rank(means[cluster], means.drop(cluster))
        for cluster, year in years.iterrows()
    }


def _shape(year: pd.Series) -> str:
    low, high = year.min(), year.max()
    peak, trough = calendar.month_name[year.idxmax()], calendar.month_name[year.idxmin()]
    if high < 0.3:
        return f"Hardly ever green (NDVI up to {high:.2f}), like bare ground, water or buildings."
    if high - low < 0.2:
        cover = "Dense green" if low > 0.6 else "Moderate green" if low > 0.35 else "Sparse"
        return f"{cover} cover that changes little through the year (NDVI {low:.2f} to {high:.2f})."
    green_months = int((year > (low + high) / 2).sum())
    rest = "bare or dry" if low < 0.3 else "thin" if low < 0.5 else "still green"
    return (
        f"Greenest in {peak} (NDVI {high:.2f}), {rest} in {trough} ({low:.2f}), "
        f"and in growth for {green_months} of {len(year)} months seen."
    )


def _rank(mean: float, others: pd.Series) -> str:
    if len(others) and mean > others.max() + 0.01:
        return " The greenest type over the year."
    return " The least green type over the year." if len(others) and mean < others.min() - 0.01 else ""
