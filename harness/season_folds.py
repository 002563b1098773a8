"""The managed-grassland data, and the season model's out-of-fold predictions on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from grazing_core import labels
from grazing_core.detection.method.classifier import QUESTIONS
from grazing_core.detection.method.event_training import fit_detectors
from grazing_core.detection.method.events import Detector
from grazing_core.detection.method.observations import Observations, clear_rows
from grazing_core.detection.method.season_model import SeasonModel
from grazing_core.detection.method.season_training import fit_season_model
from grazing_core.evaluation.folds import spatial_folds
from grazing_core.evaluation.metrics import Confusion, binary_metrics, grouped_auc
from grazing_core.ids import KEY
from grazing_core.labels import GRAZING, MOWING
from grazing_core.seasons import Season
from harness.radar_gaps import dutch_grass
from harness.shared_data import DATA

SEASON, WHOLE_YEAR = Season(), Season("01-01", "12-31")
MATCH_DAYS = 12
_ONE_YEAR = 2025
# The Carpathian list of cuts is partial.
FULLY_DATED = ("Switzerland", "Slovakia")

Folds = list[tuple[SeasonModel, gpd.GeoDataFrame]]


@dataclass(frozen=True)
class Grassland:
    """`labelled` has field_id, year, label, region, site (also as `group`) and geometry."""

    series: pd.DataFrame
    labelled: gpd.GeoDataFrame
    events: pd.DataFrame

    @classmethod
    def read(cls) -> Self:
        folder = DATA / "managed-grassland"
        labelled = gpd.read_file(folder / "fields.gpkg").merge(pd.read_csv(folder / "labels.csv"))
        events = pd.read_csv(folder / "events.csv", parse_dates=["start", "end"])
        return cls(
            pd.read_parquet(folder / "series.parquet"), labelled.assign(group=labelled["site"]), events
        )

    def detectors(
        self, rows: gpd.GeoDataFrame, band_sets: tuple[str, ...], seed: int = 0
    ) -> dict[str, Detector]:
        """They see the winters too, for projects whose season is the whole year."""
        rows = rows.assign(fully_dated=rows["region"].isin(FULLY_DATED))
        series = self.series[self.series["field_id"].isin(rows["field_id"])]
        seen = Observations.of(clear_rows(series), rows, WHOLE_YEAR)
        return fit_detectors(
            seen, rows, self.events, WHOLE_YEAR, band_sets, seed=seed, thorough=True, lowland=_lowland()
        )

    def fit(self, rows: gpd.GeoDataFrame, band_sets: tuple[str, ...], seed: int = 0) -> SeasonModel:
        series = self.series[self.series["field_id"].isin(rows["field_id"])]
        detectors = self.detectors(rows, band_sets, seed)
        return fit_season_model(series, rows, None, SEASON, starter=detectors, seed=seed, band_sets=band_sets)

    def fold_numbers(self, seed: int) -> np.ndarray:
        rows = self.labelled
        return spatial_folds(rows.geometry, 5, rows["site"], strata=rows["region"] + rows["label"], seed=seed)

    def folds(
        self, band_sets: tuple[str, ...], seed: int = 0
    ) -> Iterator[tuple[SeasonModel, gpd.GeoDataFrame]]:
        """For each of five folds by site: a model that has not seen it, and its labels."""
        rows, fold = self.labelled, self.fold_numbers(seed)
        for held in range(5):
            yield self.fit(rows[fold != held], band_sets, seed), rows[fold == held].assign(fold=held)


@cache
def _lowland() -> Observations:
    series, fields = dutch_grass(DATA, held_out=False)
    return Observations.of(clear_rows(series), fields, WHOLE_YEAR)


def predict(
    model: SeasonModel, rows: gpd.GeoDataFrame, series: pd.DataFrame, until: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels with their predictions, and the events. `until` (MM-DD) cuts each season off."""
    own, labels = (
        series[series["field_id"].isin(rows["field_id"])],
        pd.DataFrame(rows.drop(columns="geometry")),
    )
    if until is None:
        prediction = model.predict(own, rows, SEASON)
        return labels.merge(prediction.seasons, "left", KEY), prediction.events.merge(rows[KEY])
    # Each field-season becomes a field of its own, moved to one year with its past, so that one run serves.
    moved = rows.assign(moved_id=rows["field_id"] + rows["year"].astype(str))
    own = own.merge(moved[[*KEY, "moved_id"]], on="field_id")
    shift = own["year"].map(
        {year: SEASON.bounds(_ONE_YEAR)[0] - SEASON.bounds(year)[0] for year in set(rows["year"])}
    )
    own = own.assign(field_id=own["moved_id"], date=own["date"] + shift)
    places = moved.assign(field_id=moved["moved_id"])
    seasons = model.predict(own, places, SEASON, pd.Timestamp(f"{_ONE_YEAR}-{until}")).seasons
    seasons = seasons[seasons["year"] == _ONE_YEAR].set_index("field_id").drop(columns="year")
    return labels.join(seasons.reindex(moved["moved_id"]).set_axis(labels.index)), pd.DataFrame()


def out_of_fold(
    folds: Folds, series: pd.DataFrame, until: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    seasons, events = zip(*(predict(model, rows, series, until) for model, rows in folds))
    return pd.concat(seasons, ignore_index=True), pd.concat(events, ignore_index=True)


def starter_scores(seed: int = 0) -> pd.DataFrame:
    """The starter's out-of-fold probabilities, with `risk`, `inactive`, `site` and `region`."""
    data = Grassland.read()
    rows = out_of_fold(list(data.folds(("nine bands",), seed)), data.series)[0]
    return rows.assign(risk=rows["p_no_activity"], inactive=rows["label"] == labels.NO_ACTIVITY)


def within_region_aucs(rows: pd.DataFrame) -> dict[str, float]:
    return {
        name: grouped_auc(asked.truth(rows["label"]), rows[f"p_{name}"], rows["region"])
        for name, asked in QUESTIONS.items()
    }


def lasting_ok(statuses: pd.DataFrame, final: pd.Series) -> pd.DataFrame:
    """For each day's column of statuses: the share of its ok that `last`, and of the final ones `known`."""
    early, at_last = statuses == labels.OK, final == labels.OK
    both = early[at_last].sum()
    return pd.DataFrame({"ok": early.sum(), "last": both / early.sum(), "known": both / at_last.sum()})


def cut_scores(rows: pd.DataFrame, found: pd.DataFrame, recorded: pd.DataFrame) -> dict[str, float]:
    """Precision, recall and F1. A recorded cut is matched at most once, within `MATCH_DAYS`."""
    scored = rows.loc[rows["region"].isin(FULLY_DATED), KEY] if "region" in rows else rows[KEY]
    recorded = recorded.assign(year=recorded["start"].dt.year, date=recorded["start"])
    said, true = (table[table["event"] == MOWING].merge(scored, on=KEY) for table in (found, recorded))
    truth = {key: dates.to_numpy() for key, dates in true.groupby(KEY)["date"]}
    hits = 0
    for key, dates in said.groupby(KEY)["date"]:
        if key in truth:
            near = np.abs(dates.to_numpy()[:, None] - truth[key]) <= np.timedelta64(MATCH_DAYS, "D")
            hits += int(near[linear_sum_assignment(near, maximize=True)].sum())
    scores = binary_metrics(Confusion(hits, len(true) - hits, len(said) - hits, 0))
    return {name: scores[name] for name in ("precision", "recall", "f1")}


def grazing_scores(rows: pd.DataFrame, found: pd.DataFrame, recorded: pd.DataFrame) -> dict[str, float]:
    """A grazing event is right if it falls in a recorded period, or within `MATCH_DAYS` of one."""
    scored, slack = rows.loc[rows["region"].isin(FULLY_DATED), KEY], pd.Timedelta(days=MATCH_DAYS)
    said, true = (
        table[table["event"] == GRAZING].merge(scored, on=KEY).reset_index()
        for table in (found, recorded.assign(year=recorded["start"].dt.year))
    )
    pairs = said.merge(true, on=KEY, suffixes=("_said", "_true"))
    pairs = pairs[pairs["date"].between(pairs["start"] - slack, pairs["end"] + slack)]
    precision, recall = (
        pairs["index_said"].nunique() / max(len(said), 1),
        pairs["index_true"].nunique() / len(true),
    )
    f1 = 2 * precision * recall / (precision + recall) if len(pairs) else 0.0
    return {"grazing_precision": precision, "grazing_recall": recall, "grazing_f1": f1}
