"""The season model: from a field's series to its events, and the chances of grazed, mown and no activity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.events import MOWING, Detector, find_events
from grazing_core.detection.familiarity import Familiarity
from grazing_core.detection.heads import Head
from grazing_core.detection.observations import BAND_SETS, KEY, Observations
from grazing_core.detection.screening import screen
from grazing_core.detection.traits import GRAZING_TRAITS, MOWING_TRAITS, USE_TRAITS, chosen, season_traits
from grazing_core.seasons import Season

PROBABILITIES = ["p_grazed", "p_mown", "p_no_activity"]
# Shares of the season that have heads of their own: in April to October, the ends of June to October.
HORIZONS = (0.42, 0.57, 0.71, 0.85, 1.0)
# A field-season is read with the richest bands that are there on this share of its dates.
COMPLETE_SHARE = 0.9


@dataclass(frozen=True)
class Heads:
    """Three questions in turn, so that the answers cannot contradict each other."""

    no_activity: Head
    mown_if_used: Head
    grazed_if_mown: Head

    def __call__(self, traits: pd.DataFrame) -> pd.DataFrame:
        idle = self.no_activity(chosen(traits, USE_TRAITS))
        mown = self.mown_if_used(chosen(traits, MOWING_TRAITS))
        also_grazed = self.grazed_if_mown(chosen(traits, GRAZING_TRAITS))
        grazed = (1 - idle) * (1 - mown * (1 - also_grazed))
        return pd.DataFrame(dict(zip(PROBABILITIES, (grazed, (1 - idle) * mown, idle))), traits.index)


@dataclass(frozen=True)
class Reader:
    """All that was learned for one set of bands. `heads` follows `HORIZONS`."""

    detector: Detector
    heads: tuple[Heads, ...]


@dataclass(frozen=True)
class Prediction:
    """`seasons` has a row for each field-season with a clear date: `Screened`'s columns, the probabilities
    and the number of `cuts`. `events` has field_id, year, event, date and confidence."""

    seasons: pd.DataFrame
    events: pd.DataFrame


@dataclass(frozen=True)
class SeasonModel:
    readers: dict[str, Reader]
    familiarity: Familiarity
    season: Season
    simulated: bool

    def events_only(self, familiarity: Familiarity, season: Season) -> "SeasonModel":
        """The detectors alone, to stand beside another model and on the fields that it knows."""
        readers = {name: Reader(reader.detector, ()) for name, reader in self.readers.items()}
        return SeasonModel(readers, familiarity, season, self.simulated)

    def predict(
        self,
        series: pd.DataFrame,
        fields: gpd.GeoDataFrame,
        season: Season,
        as_of: pd.Timestamp | None = None,
    ) -> Prediction:
        screened = screen(series, fields, season, as_of, self.familiarity, self.season)
        seasons = screened.seasons.assign(**dict.fromkeys(PROBABILITIES, np.nan), cuts=0)
        events = [no_events()]
        for name, observations in by_bands(screened.usable, list(self.readers)):
            reader, rows = self.readers[name], observations.keys.index
            activity = reader.detector.activity(observations, BAND_SETS[name])
            traits = season_traits(observations, BAND_SETS[name], activity)
            horizon = np.abs(seasons.loc[rows, "elapsed"].to_numpy()[:, None] - HORIZONS).argmin(axis=1)
            for index in np.unique(horizon) if reader.heads else ():
                seasons.loc[rows[horizon == index], PROBABILITIES] = reader.heads[index](
                    traits[horizon == index]
                )
            found = find_events(activity)
            seasons.loc[rows, "cuts"] = np.bincount(
                found["owner"][found["event"] == MOWING], minlength=len(rows)
            )
            events.append(dated(found, observations, self.season))
        return Prediction(seasons, pd.concat(events, ignore_index=True))


def by_bands(observations: Observations, names: Sequence[str]) -> Iterator[tuple[str, Observations]]:
    """The field-seasons, each under the richest of these band sets that it has."""
    waiting = np.ones(len(observations), bool)
    for name in (name for name in BAND_SETS if name in names and waiting.any()):
        complete = observations.complete(BAND_SETS[name])
        counts = np.bincount(observations.owner, complete, len(observations))
        served = waiting & (counts >= COMPLETE_SHARE * observations.counts)
        waiting &= ~served
        if served.any():
            yield name, observations.where(complete & served[observations.owner])


def dated(events: pd.DataFrame, observations: Observations, season: Season) -> pd.DataFrame:
    keys = observations.keys.iloc[events["owner"]][KEY].reset_index(drop=True)
    date = season_start(keys["year"], season) + pd.to_timedelta(events["day"], "D")
    return keys.assign(event=events["event"], date=date, confidence=events["confidence"].astype(float))


def season_start(years: pd.Series, season: Season) -> pd.Series:
    return years.map({year: season.bounds(year)[0] for year in years.unique()}).astype("datetime64[ns]")


def no_events() -> pd.DataFrame:
    types = {
        "field_id": "str",
        "year": "int64",
        "event": "str",
        "date": "datetime64[ns]",
        "confidence": "float64",
    }
    return pd.DataFrame(columns=list(types)).astype(types)
