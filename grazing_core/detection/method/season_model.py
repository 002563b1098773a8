"""The season model: a field's markers, and the chances of grazed, mown and no activity where it applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.classifier import PROBABILITIES, QUESTIONS, Classifier
from grazing_core.detection.method.context import Tally, mean_around
from grazing_core.detection.method.cover import NOT_GRASS
from grazing_core.detection.method.coverage import (
    NEARLY_ALL,
    NO_CLEAR_DATE,
    TOO_EARLY,
    coverage,
    elapsed_days,
    offset_of,
)
from grazing_core.detection.method.events import Detector
from grazing_core.detection.method.familiarity import Familiarity, other_season
from grazing_core.detection.method.features import season_features
from grazing_core.detection.method.markers import read_markers
from grazing_core.detection.method.observations import BAND_SETS, Observations, season_length
from grazing_core.detection.method.standing_grass import GRASS_LEFT, standing_grass_risk
from grazing_core.ids import positions
from grazing_core.seasons import Season
from grazing_core.sentences import picked

_NOTHING_SEEN = {"seen": 0.0, "clear_dates": 0, "longest_gap_days": np.nan, "gap": "", "unfamiliar": ""}
SCORES = [f"score_{name}" for name in QUESTIONS]
# What `read` adds for `conclude` alone. `band_set` is a place in `BAND_SETS`, or -1 without scores.
INTERIM = [*SCORES, "band_set", "typical", "to_rank"]
CONCLUDED_FROM = ["field_id", "year", "longitude", "latitude", "seen", GRASS_LEFT, *INTERIM]
CONCLUDED = [*PROBABILITIES, "standing_grass"]
# What a field carries from one season to the next: a tally of its scores, and one of its standing grass.
_TOTALS, _WEIGHTS = ([f"{part}_{name}" for name in QUESTIONS] for part in ("total", "weight"))
_LEADS = ["total_lead", "weight_lead"]
# Field-seasons, few enough to keep the arrays small.
_FEATURES_AT_ONCE, _ROWS_AT_ONCE = 4000, 50_000
_CARRIED = [*_TOTALS, *_WEIGHTS, *_LEADS]


@dataclass(frozen=True)
class Prediction:
    """`seasons` has each field-season with any row: the columns of `Markers` and of `coverage`, why it is
    `unfamiliar` ("" if it is not), and the probabilities, or else its `standing_grass` risk.

    A `problem` means that there can be no verdict. `events`, `spoilt` and `gaps` are those of `Markers`.
    Until it is concluded, it has the `INTERIM` columns in place of the `CONCLUDED`.
    """

    seasons: pd.DataFrame
    events: pd.DataFrame
    spoilt: pd.DataFrame
    gaps: pd.DataFrame

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        tables = zip(*((part.seasons, part.events, part.spoilt, part.gaps) for part in parts))
        return cls(*(pd.concat(table, ignore_index=True) for table in tables))


@dataclass(frozen=True)
class SeasonModel:
    """`detectors` and `classifiers` are by band set. The first serve any season, the second only `season`."""

    detectors: dict[str, Detector]
    classifiers: dict[str, Classifier]
    familiarity: Familiarity
    season: Season
    simulated: bool

    def predict(
        self,
        series: pd.DataFrame,
        fields: pd.DataFrame,
        season: Season,
        as_of: pd.Timestamp | None = None,
    ) -> Prediction:
        return self.conclude_all(self.read(series, fields, season, None, as_of))

    def read(
        self,
        series: pd.DataFrame,
        fields: pd.DataFrame,
        season: Season,
        year: int | None = None,
        as_of: pd.Timestamp | None = None,
    ) -> Prediction:
        """The heavy step, for any part of the fields at a time, and for one year or all."""
        markers = read_markers(self.detectors, series, fields, season, as_of, year)
        seasons, offset = markers.seasons, offset_of(self.season, season)
        first, length = (0, season_length(season)) if offset is None else (offset, season_length(self.season))
        elapsed = ((elapsed_days(seasons, season) - first) / max(length - 1, 1)).clip(0, 1)
        is_grass = ~seasons["cover"].isin(NOT_GRASS) & (seasons["problem"] == "")

        found = pd.DataFrame(_NOTHING_SEEN, seasons.index)
        found["problem"] = picked((elapsed > 0).to_numpy(int), [TOO_EARLY, NO_CLEAR_DATE])
        scores = np.full((len(seasons), len(SCORES)), np.nan, np.float32)
        band_set = np.full(len(seasons), -1, np.int8)
        for name, sward in markers.swards.items():
            window = sward.observations.window(first, length)
            checked = self._checked(window, elapsed[window.keys.index].to_numpy(), season)
            found.loc[checked.index, checked.columns] = checked
            usable = (checked["problem"] == "") & (checked["unfamiliar"] == "") & is_grass[checked.index]
            piece = np.arange(len(usable)) // _FEATURES_AT_ONCE
            for chosen in (usable & (piece == number) for number in np.unique(piece[usable])):
                rated = checked[chosen]
                activity = sward.activity.window(
                    sward.observations.keys.index.get_indexer(rated.index), first, length
                )
                features = season_features(window.only(chosen), BAND_SETS[name], activity)
                scores[rated.index] = self.classifiers[name].scores(features, rated["seen"].to_numpy())
                band_set[rated.index] = list(BAND_SETS).index(name)

        # Bare soil or a cut that was seen settles a field, however little else of its season was.
        unsettled = found["problem"].where(is_grass & (seasons["cuts"] == 0), "")
        found["problem"] = seasons["problem"].where(seasons["problem"] != "", unsettled)
        seasons = seasons.assign(**found, **dict(zip(SCORES, scores.T, strict=True)), band_set=band_set)
        seasons["typical"] = (band_set >= 0) & is_typical(seasons)
        seasons[GRASS_LEFT] = seasons[GRASS_LEFT].where(is_grass & (seasons["problem"] == ""))
        seasons["to_rank"] = (seasons["unfamiliar"] != "") & seasons[GRASS_LEFT].notna()
        return Prediction(seasons, markers.events, markers.spoilt, markers.gaps)

    def conclude(self, seasons: pd.DataFrame, past: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`CONCLUDED`, from the `CONCLUDED_FROM` of all fields in one year, and the `past` for the next.

        Each field is weighed beside the grass around it and its own earlier seasons, oldest year first.
        """
        ids = seasons["field_id"]
        past = pd.DataFrame({"field_id": ids[:0], **dict.fromkeys(_CARRIED, 0.0)}) if past is None else past
        row = positions(ids, past["field_id"])
        # The last row, of zeros, is for the fields that have no past.
        carried = np.vstack([past[_CARRIED].to_numpy(), np.zeros(len(_CARRIED))])[row]
        totals, weights, leads = np.split(carried, [len(_TOTALS), -len(_LEADS)], axis=1)
        concluded = np.column_stack(
            [self._chances(seasons, Tally(totals, weights)), _ranks(seasons, Tally(*np.hsplit(leads, 2)))]
        )
        unseen = past[~np.isin(np.arange(len(past)), row, kind="table")]
        now = pd.DataFrame(carried, columns=_CARRIED).assign(field_id=ids.array)
        return pd.DataFrame(concluded, seasons.index, CONCLUDED), pd.concat([unseen, now], ignore_index=True)

    def conclude_all(self, reading: Prediction) -> Prediction:
        seasons, past = reading.seasons.assign(**dict.fromkeys(CONCLUDED, np.nan)), None
        for _, year in reading.seasons.groupby("year"):
            seasons.loc[year.index, CONCLUDED], past = self.conclude(year, past)
        return Prediction(seasons.drop(columns=INTERIM), reading.events, reading.spoilt, reading.gaps)

    def _chances(self, seasons: pd.DataFrame, past: Tally) -> np.ndarray:
        """The typical seasons that were seen to their end are added to `past`."""
        scores, seen = seasons[SCORES].to_numpy(), seasons["seen"].to_numpy(float)
        around, chances = mean_around(scores, seasons), np.full(scores.shape, np.nan)
        lasting = seasons["typical"].to_numpy() & (seen >= NEARLY_ALL)
        for name, classifier in self.classifiers.items():
            served = np.flatnonzero(seasons["band_set"] == list(BAND_SETS).index(name))
            for rows in np.array_split(served, len(served) // _ROWS_AT_ONCE + 1):
                earlier = past[rows].at_least([asked.lowest_past for asked in QUESTIONS.values()])
                now = classifier.context.tally(scores[rows], around[rows], earlier)
                chances[rows] = classifier.probabilities(now.level, seen[rows])
                past[rows[lasting[rows]]] = now[lasting[rows]]
        return chances

    def _checked(self, observations: Observations, elapsed: np.ndarray, season: Season) -> pd.DataFrame:
        checked = coverage(observations, elapsed)
        if offset_of(self.season, season) is None:
            return checked.assign(unfamiliar=other_season(season, self.season))
        unfamiliar = self.familiarity.problems(observations, elapsed)
        return checked.assign(unfamiliar=unfamiliar.where(checked["problem"] == "", ""))


def is_typical(seasons: pd.DataFrame) -> pd.Series:
    """Whether a season may inform its neighbours and its later ones: grass, seen without a long gap."""
    return (seasons["gap"] == "") & ~seasons["cover"].isin(NOT_GRASS) & seasons["cover_doubt"].eq(False)


def _ranks(seasons: pd.DataFrame, past: Tally) -> np.ndarray:
    """The standing-grass risk where no classifier applies. This year's leads are added to `past`."""
    ranks, asked = np.full(len(seasons), np.nan), seasons["to_rank"].to_numpy()
    if asked.any():
        grass = seasons[GRASS_LEFT].notna().to_numpy()
        ranks[asked], past[asked] = standing_grass_risk(seasons[grass], asked[grass], past[asked])
    return ranks
