"""The first step of detection: what was seen on each field and when, whatever its climate or season."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from grazing_core.detection.method import radar
from grazing_core.detection.method.cover import NOT_GRASS, read_cover
from grazing_core.detection.method.coverage import NO_CLEAR_DATE, UNMASKED, elapsed_days, progress
from grazing_core.detection.method.events import Activity, Detector, dated_events, open_gaps
from grazing_core.detection.method.familiarity import UNSCALED
from grazing_core.detection.method.observations import (
    BAND_SETS,
    Observations,
    clear_rows,
    places_of,
    season_starts,
)
from grazing_core.detection.method.standing_grass import grass_left
from grazing_core.ids import KEY, positions
from grazing_core.imagery import masks
from grazing_core.labels import MOWING
from grazing_core.seasons import Season
from grazing_core.sentences import picked

OPTICAL = "optical"
EVENT_COLUMNS = {
    "field_id": "str",
    "year": "int64",
    "event": "str",
    "date": "datetime64[ns]",
    "earliest": "datetime64[ns]",
    "latest": "datetime64[ns]",
    "confidence": "float64",
    "sensor": "str",
}
_DAYS = ["date", "earliest", "latest"]
# From this confidence an optical cut needs no support from the rest of the season.
SURE_CUT = 0.6
# In a season that is not over it needs more, since new dates may explain it away.
SURE_EARLY_CUT = 0.7
# Until the sward is this green again, a cut may yet turn out to be a harvest or a ploughing.
REGROWN_NDVI = 0.5


@dataclass(frozen=True)
class Sward:
    """The field-seasons that were read with one set of bands, without the rows that were `spoilt`.

    Their `activity` is read from the `telling` ones.
    """

    observations: Observations
    telling: Observations
    spoilt: np.ndarray
    activity: Activity

    @classmethod
    def of(cls, observed: Observations, detector: Detector, bands: Sequence[str]) -> Self:
        tells, spoilt = observed.telling_rows(), np.zeros(len(observed.day), bool)
        spoilt[tells] = detector.spoilt_dates(observed.where(tells), bands)
        clear = observed.where(~spoilt)
        telling = clear.where(tells[~spoilt])
        return cls(clear, telling, spoilt, detector.activity(telling, bands))


@dataclass(frozen=True)
class Markers:
    """`seasons` has each field-season with any row, and shares its index with the keys of the `swards`,
    which know their fields only by number.

    Its columns are those of `progress`, `Cover`, `grass_left` and `cut_summary`, longitude, latitude, and a
    `problem` ("" for none). `spoilt` has field_id, year and date, and `gaps` is of `open_gaps`, dated.
    """

    seasons: pd.DataFrame
    events: pd.DataFrame
    spoilt: pd.DataFrame
    gaps: pd.DataFrame
    swards: dict[str, Sward]


def read_markers(
    detectors: Mapping[str, Detector],
    series: pd.DataFrame,
    fields: pd.DataFrame,
    season: Season,
    as_of: pd.Timestamp | None = None,
    year: int | None = None,
) -> Markers:
    """Of the season of `year`, or of all. `series` has the dates around it too, where ploughing may show."""
    if as_of is not None:
        series = series[series["date"] <= as_of]
    # Fields go by number from here on, which makes every join several times quicker.
    field, ids = pd.factorize(series["field_id"])
    places = places_of(fields)
    places = places.assign(field_id=positions(places["field_id"], ids))
    found = _read_numbered(detectors, series.assign(field_id=field), places, season, as_of, year)
    seasons, events, spoilt, gaps = (
        table.assign(field_id=ids.array.take(table["field_id"].to_numpy()))
        for table in (found.seasons, found.events, found.spoilt, found.gaps)
    )
    return Markers(seasons, events.astype(EVENT_COLUMNS), spoilt, gaps, found.swards)


def _read_numbered(
    detectors: Mapping[str, Detector],
    series: pd.DataFrame,
    places: pd.DataFrame,
    season: Season,
    as_of: pd.Timestamp | None,
    year: int | None,
) -> Markers:
    rows = clear_rows(series)
    seen = Observations.of(rows, places, season, year)
    unscaled = seen.unscaled()
    scaled = seen.only(~unscaled)
    cover = read_cover(rows, scaled.keys, season)

    swards, dated, spoilt = {}, [], [_dated(seen.keys[:0], season, date=[])]
    for name, observed in scaled.by_bands(detectors):
        swards[name] = sward = Sward.of(observed, detectors[name], BAND_SETS[name])
        bad = sward.spoilt
        spoilt.append(_dated(observed.keys.iloc[observed.owner[bad]], season, date=observed.day[bad]))
        grass = sward.telling.only(~cover.seasons["cover"][observed.keys.index].isin(NOT_GRASS))
        grass = replace(grass, keys=grass.keys.join(cover.seasons["cover_doubt"]))
        dated.append(radar.add_radar_cuts(_optical_events(sward, season), series, grass, season))

    seasons = seen.keys.join(cover.seasons)
    faults = [unscaled, seasons.pop("unmasked").eq(True)]
    seasons["problem"] = picked(np.select(faults, [1, 2]), ["", UNSCALED, UNMASKED])
    stages = progress(series, season, as_of, year)
    seasons = seasons.merge(stages, "left", KEY)
    read = [sward.observations for sward in swards.values()] or [scaled]
    seasons = seasons.join(pd.concat(_described(one, season, elapsed_days(seasons, season)) for one in read))
    # The field-seasons without a clear date go last, so that the index of the others stays.
    cloudy = stages[stages[KEY].merge(seen.keys, "left", KEY, indicator=True)["_merge"] == "left_only"]
    seasons = pd.concat([seasons, cloudy], ignore_index=True)
    seasons["problem"] = seasons["problem"].fillna(NO_CLEAR_DATE)

    events = _on_grass(_joined(dated), seasons)
    seasons = seasons.join(cut_summary(events, seasons))
    events, gaps = _joined([events, cover.events]), _after_snow(_gaps(swards, seen, season), rows, season)
    return Markers(seasons, events, pd.concat(spoilt, ignore_index=True), gaps, swards)


def cut_summary(events: pd.DataFrame, seasons: pd.DataFrame) -> pd.DataFrame:
    """The number of `cuts`, and the surest's `cut_earliest`, `cut_latest`, `cut_sensor`, `cut_is_sure`.

    `cut_grew_back` says that the pictures show any of them, and a green sward later.
    """
    rows = seasons[[*KEY, "provisional", "last_green"]].reset_index(names="row")
    cuts = events[events["event"] == MOWING].merge(rows, on=KEY)
    regrown = (cuts["sensor"] == OPTICAL) & (cuts["latest"] < cuts["last_green"])
    confirmed = regrown & (cuts["confidence"] >= SURE_EARLY_CUT)
    by_eye = confirmed.where(cuts["provisional"], cuts["confidence"] >= SURE_CUT)
    cuts["is_sure"] = by_eye.where(cuts["sensor"] == OPTICAL, cuts["confidence"] >= radar.SURE)
    surest = cuts.sort_values(["is_sure", "confidence"]).drop_duplicates("row", keep="last").set_index("row")
    summary = surest[["earliest", "latest", "sensor"]].add_prefix("cut_").reindex(seasons.index)
    return summary.assign(
        cuts=cuts["row"].value_counts().reindex(seasons.index, fill_value=0),
        cut_is_sure=surest["is_sure"].reindex(seasons.index, fill_value=False),
        cut_grew_back=seasons.index.isin(cuts["row"][regrown]),
    )


def _optical_events(sward: Sward, season: Season) -> pd.DataFrame:
    found = dated_events(sward.activity, sward.telling)
    events = _dated(sward.observations.keys.iloc[found["owner"]], season, **found[_DAYS])
    return events.assign(event=found["event"], confidence=found["confidence"].astype(float), sensor=OPTICAL)


def _gaps(swards: Mapping[str, Sward], seen: Observations, season: Season) -> pd.DataFrame:
    parts = [_dated(seen.keys[:0], season, earliest=[], latest=[]).assign(cuts=np.float32(0))]
    for sward in swards.values():
        found = open_gaps(sward.activity, sward.telling)
        dated = _dated(sward.observations.keys.iloc[found["owner"]], season, **found[["earliest", "latest"]])
        parts.append(dated.assign(cuts=found["cuts"]))
    return pd.concat(parts, ignore_index=True)


def _after_snow(gaps: pd.DataFrame, rows: pd.DataFrame, season: Season) -> pd.DataFrame:
    """Nothing is cut before the snow has gone, so a season's first gap opens on its last date with snow."""
    snow = rows.loc[np.broadcast_to(masks.snow(rows), len(rows)), ["field_id", "date"]]
    if snow.empty:
        return gaps
    opening = gaps[gaps["earliest"] < season_starts(gaps["year"], season)].reset_index(names="row")
    pairs = opening.merge(snow, on="field_id")
    last = (
        pairs[pairs["date"].between(pairs["earliest"], pairs["latest"], "neither")]
        .groupby("row")["date"]
        .max()
    )
    gaps.loc[last.index, "earliest"], gaps.loc[last.index, "cuts"] = last, 0
    return gaps


def _described(observations: Observations, season: Season, elapsed: pd.Series) -> pd.DataFrame:
    green_days = observations.day * (observations.values["NDVI"] >= REGROWN_NDVI)
    last = _dated(observations.keys, season, date=np.maximum.reduceat(green_days, observations.starts))
    left = grass_left(observations, elapsed[observations.keys.index].to_numpy())
    return left.assign(last_green=last["date"].to_numpy())


def _on_grass(events: pd.DataFrame, seasons: pd.DataFrame) -> pd.DataFrame:
    """Without the drops that ended in bare soil or came after it, and those among trees."""
    ground = events[KEY].merge(seasons[[*KEY, "cover", "bare_from"]], "left", KEY)
    before_bare = events["latest"] < ground["bare_from"]
    return events[before_bare | (ground["bare_from"].isna() & ~ground["cover"].isin(NOT_GRASS))]


def _dated(keys: pd.DataFrame, season: Season, **days: ArrayLike) -> pd.DataFrame:
    """Field and year, with these days of the season as dates."""
    keys = keys[KEY].reset_index(drop=True)
    start = season_starts(keys["year"], season).to_numpy()
    return keys.assign(
        **{name: start + np.asarray(day, int) * np.timedelta64(1, "D") for name, day in days.items()}
    )


def _joined(events: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat([part for part in events if len(part)] or [pd.DataFrame()], ignore_index=True)
    return joined.reindex(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS | {"field_id": "int64"})
