"""A trained model: a classifier, its stand-ins for places without radar or terrain, and its dates."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grazing_core.errors import InputError
from grazing_core.grassland import features
from grazing_core.grassland.classifiers import Classifier, is_unfamiliar
from grazing_core.grassland.periods import Periods


@dataclass(frozen=True)
class Prediction:
    """NaN where a place was seen too seldom. The counts are of places."""

    p_grass: np.ndarray
    narrowed: int  # classified by a stand-in
    unfamiliar: int  # far from every training sample


@dataclass(frozen=True)
class GrassModel:
    classifiers: tuple[Classifier, ...]  # the first has every column, and the rest have fewer
    periods: Periods
    simulated: bool
    samples: int
    scores: dict[str, float | None]  # of the first, on spatial folds where it was trained

    @property
    def kind(self) -> str:
        return self.classifiers[0].kind

    @property
    def columns(self) -> tuple[str, ...]:
        return self.classifiers[0].columns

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
        if tuple(columns) != self.columns:
            table = table[:, [columns.index(name) for name in self.columns]]
        p_grass = np.full(len(table), np.nan, np.float32)
        sources = features.sources_seen(self.columns, table)
        narrowed = unfamiliar = 0
        for classifier in self.classifiers:
            needed = features.sources_of(classifier.columns)
            rows = np.flatnonzero(np.isnan(p_grass) & np.all([sources[name] for name in needed], axis=0))
            if len(rows):
                own = table if len(rows) == len(table) else table.T.take(rows, axis=1).T
                if classifier.columns != self.columns:
                    own = own[:, [self.columns.index(name) for name in classifier.columns]]
                    narrowed += len(rows)
                deviations = classifier.standardised(own)
                p_grass[rows] = classifier.predict_standardised(deviations)
                unfamiliar += int(is_unfamiliar(deviations).sum())
        return Prediction(p_grass, narrowed, unfamiliar)


def columns_of(models: Iterable[GrassModel]) -> list[str]:
    return list(dict.fromkeys(name for model in models for name in model.columns))


def column_sets(columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The columns, then without terrain, without radar, and without both. The leading source stays."""
    leading = features.sources_of(columns)[0]
    omissions = ((), ("terrain",), ("radar",), ("terrain", "radar"))
    kept = (
        tuple(name for name in columns if features.source_of(name) not in omitted)
        for omitted in omissions
        if leading not in omitted
    )
    return list(dict.fromkeys(kept))
