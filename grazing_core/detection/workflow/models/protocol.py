"""What detection, training and the pages ask of a verdict model, and what they hand it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import Any, ClassVar, Self, TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.classifier import PROBABILITIES
from grazing_core.detection.workflow.train.options import Options
from grazing_core.ids import KEY
from grazing_core.model_file import Origin
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import SeriesSummary, series_run

_Prepared = TypeVar("_Prepared")


@dataclass(frozen=True)
class Subject:
    """What a model is asked about: every field in `years`, or `only` these field-seasons.

    It may read other seasons and fields too, and answer for them, but reads no date after `as_of`.
    `fields` has their shapes, or their longitude and latitude.
    """

    project: Project
    series: Run
    fields: pd.DataFrame
    years: Sequence[int]
    as_of: pd.Timestamp | None = None
    only: pd.DataFrame | None = None

    @classmethod
    def of_rows(cls, project: Project, rows: gpd.GeoDataFrame) -> Self:
        fields = rows[["field_id", "geometry"]].drop_duplicates("field_id")
        return cls(project, series_run(project), fields, sorted(set(rows["year"])), only=rows[KEY])

    @property
    def bands(self) -> list[str]:
        return self.series.summary_as(SeriesSummary).bands

    def field_ids(self, year: int | None = None) -> list[str] | None:
        """None stands for all."""
        if self.only is None:
            return None
        rows = self.only if year is None else self.only[self.only["year"] == year]
        return rows["field_id"].unique().tolist()


@dataclass(frozen=True)
class Assessment:
    """`seasons` has a row for each field-season that was seen, with its probabilities or its `problem`.

    `evidence` holds further tables by field and year, which are stored with the verdicts under their names.
    """

    seasons: pd.DataFrame
    events: pd.DataFrame
    evidence: dict[str, pd.DataFrame] = field(default_factory=dict)

    def rescored(self, chances: pd.DataFrame, unseen: str, **evidence: pd.DataFrame) -> "Assessment":
        """The same markers, with another model's probabilities. Those that it does not give are empty.

        `chances` is by field and year, and may have a `problem` and a `gap`. A row that it lacks has the
        problem `unseen`. No problem of the other model's undoes a cut that was seen, or ploughing.
        """
        seasons = self.seasons
        chances = chances.assign(problem=chances.get("problem", ""), gap=chances.get("gap", ""))
        own = seasons[KEY].merge(chances, "left", KEY).set_axis(seasons.index)
        applies = seasons["p_no_activity"].notna()
        given = own.drop(columns=[*KEY, "problem", "gap"]).where(applies)
        seasons = seasons.assign(**dict.fromkeys(PROBABILITIES, float("nan"))).assign(
            **given,
            problem=seasons["problem"].mask(applies & (seasons["cuts"] == 0), own["problem"].fillna(unseen)),
            gap=seasons["gap"].mask(seasons["gap"] == "", own["gap"].fillna("")),
        )
        rated = seasons.loc[seasons["p_no_activity"].notna(), KEY]
        evidence = {name: table.merge(rated, on=KEY) for name, table in evidence.items()}
        return Assessment(seasons, self.events, self.evidence | evidence)


@dataclass(frozen=True)
class Lesson:
    """One fit: to `rows`, with `held_out` kept back to score it. The final fit holds out nothing.

    Both are parts of `labelled`, with field_id, year, label, weight, group and geometry.
    """

    project: Project
    options: Options
    labelled: gpd.GeoDataFrame
    rows: gpd.GeoDataFrame
    held_out: gpd.GeoDataFrame
    report: Callable[[float], None] = lambda share_done: None
    notes: list[str] = field(default_factory=list)
    _prepared: dict[Callable, Any] = field(default_factory=dict)
    _preparing: AbstractContextManager[Any] = field(default_factory=RLock)

    def once(self, prepare: Callable[["Lesson"], _Prepared]) -> _Prepared:
        """For what all fits of one training share, such as the labelled fields' series."""
        with self._preparing:
            if prepare not in self._prepared:
                self._prepared[prepare] = prepare(self)
        prepared: _Prepared = self._prepared[prepare]
        return prepared


@dataclass(frozen=True)
class Learning:
    """How a fit went: `curve` has epoch, training_loss and held_out_loss, and `inputs` says what it read."""

    curve: pd.DataFrame
    inputs: str


class VerdictModel(ABC):
    """Validation and detection both call `predict`, so a model is scored as it is used.

    `fit` and `predict` raise InputError for labels or data that the model cannot use. Several
    folds run at once, each in a thread.
    """

    title: ClassVar[str]
    # If not, training fits one calibration to the held-out predictions of all folds.
    is_calibrated: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson) -> Self: ...

    @abstractmethod
    def predict(self, subject: Subject) -> Assessment: ...

    @abstractmethod
    def save(self, path: Path, origin: Origin) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, path: Path) -> Self: ...

    def knows_sites(self, geometries: gpd.GeoSeries) -> np.ndarray:
        """Where it learned from labels other than a lesson's, so that its score would be no evidence."""
        return np.zeros(len(geometries), bool)

    def learning(self) -> Learning | None:
        """For a model that has just been fitted in epochs."""
        return None
