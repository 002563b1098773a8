"""A trained model: a classifier, its stand-ins for missing inputs, its dates, and the file that holds it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from grazing_core import model_file
from grazing_core.errors import InputError
from grazing_core.grassland.method import features
from grazing_core.grassland.method.catalogue import KINDS
from grazing_core.grassland.method.classifiers import FARTHEST_DEVIATION, Classifier, is_alien
from grazing_core.grassland.method.periods import Periods
from grazing_core.grassland.method.records import Scores
from grazing_core.model_file import Card, Origin

FILE_KIND = "grassland"


@dataclass(frozen=True)
class Tally:
    """Counts of places."""

    mapped: int = 0
    unseen: int = 0  # too seldom to be given a class
    narrowed: int = 0  # classified by a stand-in
    outside: int = 0  # of the area of applicability
    alien: int = 0
    partial: int = 0  # outside, since seen in far fewer months than the samples

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(sum, zip(astuple(self), astuple(other))))


@dataclass(frozen=True)
class Prediction:
    """The arrays have NaN where a place was seen too seldom."""

    p_grass: np.ndarray
    applicable: np.ndarray  # 1 inside the area of applicability and 0 outside; NaN if the model has none
    tally: Tally


@dataclass(frozen=True)
class GrassModel:
    classifiers: tuple[Classifier, ...]  # the first has every column, and the rest have fewer
    periods: Periods
    origin: Origin
    scores: Scores  # of the first, where it was trained

    @property
    def kind(self) -> str:
        return self.classifiers[0].kind

    @property
    def columns(self) -> tuple[str, ...]:
        return self.classifiers[0].columns

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns, and what tells whether they hold."""
        counts_months = all("fewest_months" in each.arrays for each in self.classifiers)
        return (*self.columns, features.MONTHS_SEEN) if counts_months else self.columns

    @property
    def is_timed(self) -> bool:
        return any(map(features.is_monthly, self.columns))

    def for_dates(self, periods: Periods) -> GrassModel:
        """Monthly values serve in their own year alone, since sowing, cuts and droughts move."""
        if self.is_timed and not np.array_equal(periods.seasonal.months, self.periods.seasonal.months):
            return replace(self, classifiers=self.classifiers[1:])
        return self

    def narrowed_to(self, measures: Collection[str]) -> GrassModel:
        """The model without the classifiers that need more than these bands and attributes."""
        usable = tuple(c for c in self.classifiers if features.possible(c.columns, measures) == c.columns)
        if not usable:
            lacking = features.lacking(self.classifiers[-1].columns, measures)
            raise InputError(
                f"The model needs {', '.join(lacking)}, which this project lacks. Add those bands, or train "
                "a model here with --samples."
            )
        return replace(self, classifiers=usable)

    def predict(self, table: np.ndarray, columns: Sequence[str]) -> Prediction:
        """Each row goes to the fullest classifier whose sources it has. `columns` are the table's."""
        if tuple(columns) != self.reads:
            table = table[:, [columns.index(name) for name in self.reads]]
        is_partial = np.zeros(len(table), bool)
        if self.reads != self.columns:
            table, is_partial = table[:, :-1], table[:, -1] < self.classifiers[0].arrays["fewest_months"]
        p_grass, applicable = np.full((2, len(table)), np.nan, np.float32)
        sources = features.sources_seen(self.columns, table)
        narrowed = alien = partial = 0
        for classifier in self.classifiers:
            needed = features.sources_of(classifier.columns)
            rows = np.flatnonzero(np.isnan(p_grass) & np.all([sources[name] for name in needed], axis=0))
            if not len(rows):
                continue
            own = table if len(rows) == len(table) else table.T.take(rows, axis=1).T
            if classifier.columns != self.columns:
                own = own[:, [self.columns.index(name) for name in classifier.columns]]
                narrowed += len(rows)
            deviations = classifier.scaling(own)
            if classifier.applicability:
                applicable[rows] = classifier.applicability.holds(classifier.untimed(deviations))
            if (is_part := is_partial[rows]).any():
                applicable[rows[is_part]] = holds = classifier.holds_for_partial(deviations[is_part])
                partial += int((~holds).sum())
            deviations.clip(-FARTHEST_DEVIATION, FARTHEST_DEVIATION, out=deviations)
            p_grass[rows] = classifier.predict_standardised(deviations)
            alien += int(is_alien(deviations[applicable[rows] != 1]).sum())
        mapped, outside = int(np.isfinite(p_grass).sum()), int((applicable == 0).sum())
        tally = Tally(mapped, len(table) - mapped, narrowed, outside, alien, partial)
        return Prediction(p_grass, applicable, tally)


def columns_of(models: Iterable[GrassModel]) -> list[str]:
    return list(dict.fromkeys(name for model in models for name in model.reads))


def stand_in_columns(columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Without monthly values, then also without terrain, radar or both. The leading source stays."""
    leading = features.sources_of(columns)[0]
    untimed = [name for name in columns if not features.is_monthly(name)]
    kept = (
        tuple(name for name in untimed if features.source_of(name) not in omitted)
        for omitted in ((), ("terrain",), ("radar",), ("terrain", "radar"))
        if leading not in omitted
    )
    return [fewer for fewer in dict.fromkeys(kept) if fewer != columns]


@dataclass(frozen=True)
class _StoredClassifier:
    columns: tuple[str, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class _StoredModel:
    kind: str
    classifiers: tuple[_StoredClassifier, ...]
    periods: Periods
    scores: Scores


def save_model(model: GrassModel, path: Path) -> None:
    described = tuple(_StoredClassifier(each.columns, dict(each.tuned)) for each in model.classifiers)
    settings = asdict(_StoredModel(model.kind, described, model.periods, model.scores))
    arrays = {
        f"{number}/{name}": array
        for number, classifier in enumerate(model.classifiers)
        for name, array in classifier.arrays.items()
    }
    bands = tuple(features.lacking(model.columns, ()))
    model_file.write_model(path, Card(FILE_KIND, bands, None, model.origin, settings), arrays)


def load_model(path: Path) -> GrassModel:
    return model_file.read_model(path, [FILE_KIND], _assemble)


def _assemble(card: Card, arrays: model_file.Arrays) -> GrassModel:
    stored, classifiers = card.settings_as(_StoredModel), []
    for number, described in enumerate(stored.classifiers):
        prefix = f"{number}/"
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        classifiers.append(Classifier(stored.kind, described.columns, own, described.settings))
    model = GrassModel(tuple(classifiers), stored.periods, card.origin, stored.scores)
    if model.is_timed and len(classifiers) < 2:
        raise ValueError("nothing stands in for the monthly values")
    for classifier in classifiers:
        _check(classifier, model.columns)
    return model


def _check(classifier: Classifier, columns: tuple[str, ...]) -> None:
    count = len(classifier.columns)
    if not count or not set(classifier.columns) <= set(columns) <= set(KINDS[classifier.kind].columns):
        raise ValueError("unknown features")
    if any(array.shape != (count,) for array in vars(classifier.scaling).values()):
        raise ValueError("the scaling does not fit the features")
    if classifier.kind in ("rf", "seasonal") and not classifier.forest.is_sound(count):
        raise ValueError("unsound trees")
    typical = np.zeros((2, count), np.float32)
    if classifier.applicability:
        classifier.applicability.holds(classifier.untimed(typical))
    if "fewest_months" in classifier.arrays:
        classifier.holds_for_partial(typical)
        if classifier.arrays["fewest_months"].shape != (1,):
            raise ValueError("not a number of months")
    trial = classifier.predict(typical)
    if trial.shape != (2,) or not ((trial >= 0) & (trial <= 1)).all():
        raise ValueError("not a probability")
