"""Series as other tools hand them over: filled in, smoothed, or with their clouds left in."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from harness.cover_sets import CoverSet


def on_a_grid(series: pd.DataFrame, step_days: int, carried: bool = False) -> pd.DataFrame:
    """The clear rows, on every so many days of each year: interpolated, or else `carried` forward."""
    rows = series[series["clear"]].drop(columns="clear") if "clear" in series else series
    parts = []
    for (field_id, _), own in rows.groupby(["field_id", rows["date"].dt.year]):
        daily = own.drop(columns="field_id").set_index("date").asfreq("D")
        filled = daily.ffill() if carried else daily.interpolate()
        parts.append(filled[::step_days].reset_index().assign(field_id=field_id))
    return pd.concat(parts, ignore_index=True)


def smoothed(series: pd.DataFrame, step_days: int, window_days: int) -> pd.DataFrame:
    """By Savitzky and Golay's filter, of the second order."""
    rows = on_a_grid(series, step_days)
    years = rows.drop(columns=["field_id", "date"]).groupby([rows["field_id"], rows["date"].dt.year])
    return rows.assign(**years.transform(savgol_filter, window_days // step_days, 2, mode="nearest"))


def unmasked(one: CoverSet) -> CoverSet:
    return replace(one, series=one.series.drop(columns="clear"))


def under_cloud(one: CoverSet, share: float, seed: int = 0) -> CoverSet:
    """Each field loses its own random dates."""
    clear = np.random.default_rng(seed).random(len(one.series)) >= share
    return replace(one, series=one.series.assign(clear=clear))
