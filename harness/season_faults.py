"""Faults spliced into real series, and real lowland seasons on which to try the cut detector."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.observations import BANDS, clear_rows
from grazing_core.ids import KEY
from grazing_core.labels import MOWING
from harness import cover_sets
from harness.cover_sets import CoverSet
from harness.radar_gaps import dutch_grass
from harness.shared_data import DATA

# Each band becomes gain x + offset, on one clear date from June to August.
SPOILS = {"20% haze": (0.8, 0.09), "10% haze": (0.9, 0.045), "shadow": (0.5, 0.0)}
HAZE_TWICE = "20% haze, two dates running"
# From mid-July the grass goes 60% of the way to this spectrum in a month, and then greens again.
STRAW = (0.08, 0.11, 0.14, 0.18, 0.22, 0.24, 0.26, 0.34, 0.24)
DROUGHT = {196: 0, 226: 0.6, 231: 0.6, 251: 0}
# From July it goes 90% of the way, and stays there through August.
LONG_DROUGHT = {180: 0, 215: 0.9, 245: 0.9, 275: 0}


def with_spoilt_date(
    series: pd.DataFrame, gain: float, offset: float, next_too: bool = False
) -> pd.DataFrame:
    clear = series[series["clear"]]
    summer = clear[clear["date"].dt.month.between(6, 8)]
    chosen = summer.groupby(["field_id", summer["date"].dt.year]).sample(1, random_state=0).index
    if next_too:
        rows = clear.assign(chosen=clear.index.isin(chosen)).sort_values("date")
        chosen = rows.index[rows["chosen"] | rows.groupby("field_id")["chosen"].shift(fill_value=False)]
    spoilt = series.copy()
    spoilt.loc[chosen, list(BANDS)] = series.loc[chosen, list(BANDS)] * gain + offset
    return spoilt


def with_drought(series: pd.DataFrame, course: dict[int, float] = DROUGHT) -> pd.DataFrame:
    share = np.interp(series["date"].dt.day_of_year, list(course), list(course.values()))
    return series.assign(
        **{band: series[band] * (1 - share) + dry * share for band, dry in zip(BANDS, STRAW)}
    )


def faulty(series: pd.DataFrame) -> dict[str, pd.DataFrame]:
    spoilt = {name: with_spoilt_date(series, *line) for name, line in SPOILS.items()}
    twice = with_spoilt_date(series, *SPOILS["20% haze"], next_too=True)
    return spoilt | {HAZE_TWICE: twice, "drought": with_drought(series)}


def with_bands(series: pd.DataFrame, bands: tuple[str, ...]) -> pd.DataFrame:
    """With none, NDVI alone."""
    return clear_rows(series)[["field_id", "date", *(bands or ["NDVI"])]]


def share_given_a_cut(clean: pd.DataFrame, spoilt: pd.DataFrame) -> float:
    """Of the seasons that were neither mown nor given a cut as they are. Both tables have the same rows."""
    uncut = (clean["cuts"] == 0) & ~clean["label"].str.contains("mown")
    return float((spoilt["cuts"][uncut] > 0).mean())


def jrc_parcels() -> tuple[CoverSet, pd.DataFrame]:
    """Ten lowland parcels without their coherence, and their dated cuts. Their place is not known."""
    series = pd.read_parquet(DATA / "jrc-cuts" / "series.parquet")[
        ["field_id", "date", "B04", "B08", "clear"]
    ]
    ids = series["field_id"].unique()
    places = gpd.points_from_xy(10 + 0.01 * np.arange(len(ids)), np.full(len(ids), 52.0), crs=4326)
    truth = gpd.GeoDataFrame({"field_id": ids, "year": 2020}, geometry=places)
    events = pd.read_csv(DATA / "jrc-cuts" / "events.csv", parse_dates=["start", "end"])
    return CoverSet("JRC parcels", series.dropna(), truth), events


def held_out_dutch_grass() -> CoverSet:
    """The NDVI of the parcels that no shipped network has learned from."""
    every, ids = cover_sets.dutch_grass().with_bands(), dutch_grass(DATA, held_out=True)[1]["field_id"]
    series, truth = (table[table["field_id"].isin(ids)] for table in (every.series, every.truth))
    return replace(every, series=series, truth=truth)


def plain_drops(series: pd.DataFrame) -> pd.DataFrame:
    """Model-labelled cuts: NDVI falls by 0.15 from over 0.75 within ten days, and is still down by 0.1 on the
    next date, within 15 days."""
    rows = clear_rows(series).sort_values(["field_id", "date"])
    before, after = (rows.groupby("field_id")[["date", "NDVI"]].shift(steps) for steps in (1, -1))
    sharp = (before["NDVI"] > 0.75) & (before["NDVI"] - rows["NDVI"] >= 0.15)
    sharp &= (rows["date"] - before["date"]).dt.days <= 10
    lasting = (before["NDVI"] - after["NDVI"] >= 0.1) & ((after["date"] - rows["date"]).dt.days <= 15)
    drops = rows[sharp & lasting & rows["date"].dt.month.between(4, 10)]
    return drops[["field_id", "date"]].assign(year=drops["date"].dt.year)


def slowly_browned(series: pd.DataFrame, first: str, last: str) -> pd.Index:
    """The fields whose NDVI fell by 0.15 between these dates, and never by over 0.05 from one to the next."""
    rows = clear_rows(series[series["date"].between(first, last)]).sort_values("date")
    ndvi = rows.groupby("field_id")["NDVI"]
    steepest = ndvi.diff().groupby(rows["field_id"]).min()
    return steepest.index[(steepest >= -0.05) & (ndvi.first() - ndvi.last() >= 0.15)]


def dutch_scores(series: pd.DataFrame, events: pd.DataFrame) -> dict[str, float]:
    """How many plain drops are called cuts, and how many fields that the drought of June 2023 browned."""
    cuts, drops = events[events["event"] == MOWING], plain_drops(series).reset_index()
    pairs = drops.merge(cuts, on=KEY)
    found = drops["index"].isin(pairs["index"][(pairs["date_x"] - pairs["date_y"]).dt.days.abs() <= 12])
    browned = slowly_browned(series, "2023-05-27", "2023-06-26")
    in_june = cuts["field_id"][cuts["date"].between("2023-05-30", "2023-06-24")]
    return {
        "plain drops": len(drops),
        "plain drops found": found.mean(),
        "drops from September on": (drops["date"].dt.month >= 9).sum(),
        "from September on": found[drops["date"].dt.month >= 9].mean(),
        "browned slowly": len(browned),
        "slow browning read as a cut": browned.isin(in_june).mean(),
        "cuts a parcel": len(cuts) / series["field_id"].nunique(),
    }
