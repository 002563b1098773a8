"""One row for each field and day: how later rows correct earlier ones, and how twins become one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.imagery import indices, masks
from grazing_core.imagery.bands import COHERENCE, MEASURES, OPTICAL, ORBIT, RADAR
from grazing_core.imagery.series import merge_series
from grazing_core.sources.notices import IGNORED, REPAIRED, Log

OPTICAL_MEASURES = (*OPTICAL, "NDVI")
RADAR_MEASURES = (*RADAR, *COHERENCE)
RELATIVE_ORBITS = range(1, 176)
_DAY_BITS = 20
# The deviation of NDVI within a field is typically 0.05, and under 0.1 on nine dates in ten.
_SPREAD_OF_PIXELS, _FEWEST_DAYS = 0.12, 5


def updated_series(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`old` with the values of `new`. Where `new` adds other bands to a day, both must call it clear."""
    keys = day_keys(pd.concat([old[["field_id", "date"]], new[["field_id", "date"]]]))
    rows = pd.Index(keys[: len(old)]).get_indexer(keys[len(old) :])
    known = rows >= 0
    rows, changes = rows[known], {}
    for band in new.columns.intersection(MEASURES):
        values = (
            old[band].to_numpy("float32", copy=True) if band in old else np.full(len(old), np.nan, "float32")
        )
        given = new[band].to_numpy("float32")[known]
        values[rows] = np.where(np.isnan(given), values[rows], given)
        changes[band] = values
    if ORBIT in new:
        changes[ORBIT] = _updated_orbits(old, new[known], rows)
    optical = has_optical(new)[known]
    rows, clear = rows[optical], old["clear"].to_numpy(copy=True)
    keeps_bands = has_optical(
        old.drop(columns=[*new.columns.intersection(MEASURES), "NDVI"], errors="ignore")
    )
    clear[rows] = new["clear"].to_numpy()[known][optical] & (clear | ~keeps_bands)[rows]
    if "NDVI" in old and "NDVI" not in new and {"B04", "B08"} <= set(old) and {"B04", "B08"} & set(new):
        changes["NDVI"] = old["NDVI"].to_numpy("float32", copy=True)
        changes["NDVI"][rows[old[["B04", "B08"]].notna().all(axis=1).to_numpy()[rows]]] = np.nan
    return completed(merge_series([old.assign(**changes, clear=clear), new[~known]]))


def _updated_orbits(old: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """The orbit stays with the backscatter, if coherence from another one is added to its day."""
    orbits = old.reindex(columns=[ORBIT])[ORBIT].to_numpy("float32", copy=True)
    given = new[ORBIT].notna().to_numpy() & (has_any(new, RADAR) | ~has_any(old, RADAR)[rows])
    orbits[rows[given]] = new[ORBIT].to_numpy()[given]
    return orbits


def orbit_numbers(labels: pd.Index) -> pd.Series:
    return pd.to_numeric(pd.Series(labels).astype("str").str.replace(",", "."), errors="coerce")


def with_orbits(series: pd.DataFrame, labels: pd.Series, distinct: pd.Index, log: Log) -> pd.DataFrame:
    """With the relative orbit of each radar row, and on each day one orbit's values: always the lowest's.

    Two orbits see a field from different angles, so their mean would belong to neither. `distinct` has the
    labels of the whole file.
    """
    codes = distinct.get_indexer(labels.where(has_any(series, RADAR_MEASURES)))
    numbers = orbit_numbers(distinct)
    rank = (numbers if numbers.notna().all() else pd.Series(distinct).astype("str")).rank().to_numpy()
    order, days = np.where(codes >= 0, rank[codes], np.nan), day_keys(series)
    other = np.zeros(len(series), bool)
    for band in series.columns.intersection(RADAR_MEASURES):
        lowest = pd.Series(np.where(series[band].isna(), np.nan, order)).groupby(days).transform("min")
        outranked = series[band].notna().to_numpy() & (order > lowest.to_numpy())
        series[band], other = series[band].mask(outranked), other | outranked
    log.rows(series.loc[other, "field_id"], IGNORED, "that day's radar values are taken from another orbit")
    if not numbers.isin(RELATIVE_ORBITS).all():
        return series
    backscatter = has_any(series, RADAR)
    coherence_alone = has_any(series, COHERENCE) & ~np.isin(days, days[backscatter])
    orbits = np.where((codes >= 0) & (backscatter | coherence_alone), numbers.to_numpy()[codes], np.nan)
    return series.assign(**{ORBIT: orbits.astype(np.float32)})


def has_optical(series: pd.DataFrame) -> np.ndarray:
    return has_any(series, OPTICAL_MEASURES)


def has_any(series: pd.DataFrame, bands: Sequence[str]) -> np.ndarray:
    found = np.zeros(len(series), bool)
    for band in series.columns.intersection(bands):
        found |= series[band].notna().to_numpy()
        if found.all():
            break
    return found


def day_keys(series: pd.DataFrame) -> np.ndarray:
    """A number for each field and day, which rises with them if the rows are sorted."""
    fields, _ = pd.factorize(series["field_id"])
    return (fields << _DAY_BITS) + series["date"].to_numpy("datetime64[D]").view(np.int64)


def completed(series: pd.DataFrame) -> pd.DataFrame:
    """With NDVI wherever its bands are, and snow marked."""
    if "NDVI" in indices.available(series.columns):
        series["NDVI"] = indices.compute("NDVI", series)
    series["clear"] &= ~masks.snow(series)
    return series.filter(["field_id", "date", *MEASURES, ORBIT, "clear"])


def one_row_a_day(series: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Rows of one field and day, as overlapping tiles give, are averaged: the clear ones, if any is."""
    key = day_keys(series)
    ordered = np.sort(key, kind="stable")
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeats):
        return merge_series([series])
    repeated = np.isin(key, repeats)
    twins, key = series[repeated].copy(), key[repeated]
    averaged = np.zeros(len(twins), bool)
    for band in twins.columns.intersection(MEASURES):
        given = twins[band].notna().to_numpy()
        averaged[given] |= pd.Index(key[given]).duplicated()
    log.rows(twins.loc[averaged, "field_id"], REPAIRED, "it was averaged with a row of the same day")
    outdone = twins.groupby(key)["clear"].transform("any") & ~twins["clear"]
    twins.loc[outdone.to_numpy(), twins.columns.intersection(OPTICAL_MEASURES)] = np.nan
    if "NDVI" in twins:
        _require_one_measurement(twins["NDVI"], key)
    radar = twins.columns.intersection(RADAR)
    twins[radar] = 10 ** (twins[radar] / 10)
    rules = {name: "mean" if name in MEASURES else "first" for name in twins} | {"clear": "any"}
    merged = twins.groupby(key).agg(rules)
    merged[radar] = 10 * np.log10(merged[radar])
    return merge_series([series[~repeated], merged.astype(series.dtypes)])


def _require_one_measurement(ndvi: pd.Series, days: np.ndarray) -> None:
    """Tiles and pixels nearly agree. Bands or statistics under an unknown heading do not."""
    spread = ndvi.groupby(days).std().dropna()
    if len(spread) >= _FEWEST_DAYS and spread.median() > _SPREAD_OF_PIXELS:
        rows = ndvi.index[days == spread.idxmax()].unique()[:5]
        raise InputError(
            "A field's rows of one day differ too much to be averaged, as rows "
            f"{', '.join(map(str, rows))} do. If a column gives each row's band, name it 'band'. If it gives "
            "a statistic, keep only the means. Otherwise check the ids and dates."
        )
