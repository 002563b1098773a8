"""The season model as a verdict model: the starter that ships, and one fitted to a project's labels."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.neighbours import with_neighbours
from grazing_core.detection.method.observations import places_of
from grazing_core.detection.method.season_files import load_model, load_starter, save_model
from grazing_core.detection.method.season_model import SeasonModel
from grazing_core.detection.workflow.models.protocol import Assessment, Lesson, Subject, VerdictModel
from grazing_core.detection.workflow.reading import assess
from grazing_core.detection.workflow.rows import field_places
from grazing_core.model_file import Origin
from grazing_core.project.series import load_series


class SeasonBased(VerdictModel):
    """Its probabilities are those of a season model, which `detect` can work out batch by batch."""

    is_calibrated = True

    @property
    @abstractmethod
    def season_model(self) -> SeasonModel: ...

    def finished(self, seasons: pd.DataFrame) -> pd.DataFrame:
        """The season model's rows, or only their concluded columns, as this model gives them."""
        return seasons

    def predict(self, subject: Subject) -> Assessment:
        if subject.only is not None:
            subject = replace(subject, fields=_with_neighbours(field_places(subject.project), subject.fields))
        found = assess(self.season_model, subject)
        return replace(found, seasons=self.finished(found.seasons))


@dataclass(frozen=True)
class Starter(SeasonBased):
    """It learns nothing from a project, whose labels only check it and set its threshold."""

    title = "starter model"

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        return cls()

    @property
    def season_model(self) -> SeasonModel:
        return load_starter().model

    def knows_sites(self, geometries: gpd.GeoSeries) -> np.ndarray:
        return load_starter().sites.contain(geometries)

    def save(self, path: Path, origin: Origin) -> None:
        """Its weights ship with the package."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls()


@dataclass(frozen=True)
class OwnSeasonModel(SeasonBased):
    title = "season model"

    model: SeasonModel

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from grazing_core.detection.method.season_training import fit_season_model

        project, (places, series) = lesson.project, lesson.once(_labelled_and_neighbours)
        model = fit_season_model(
            series,
            lesson.rows,
            project.events(),
            project.season,
            fields=_with_neighbours(places, lesson.rows),
            starter=load_starter().model.detectors if may_use_starter(lesson) else None,
            simulated=project.simulated,
            seed=lesson.options.seed,
        )
        return cls(model)

    @property
    def season_model(self) -> SeasonModel:
        return self.model

    def finished(self, seasons: pd.DataFrame) -> pd.DataFrame:
        if all(detector.mowing for detector in self.model.detectors.values()):
            return seasons
        # Without a detector, a bare NDVI drop sees a cut in most uncut fields, and must not clear them.
        return seasons.assign(cuts=0)

    def save(self, path: Path, origin: Origin) -> None:
        save_model(self.model, path, origin)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_model(path))


def may_use_starter(lesson: Lesson) -> bool:
    """The starter's event detectors must not help to score the very fields that they learned from."""
    return not Starter().knows_sites(lesson.held_out.geometry).any()


def labelled_series(lesson: Lesson) -> pd.DataFrame:
    return _series_until_labels(lesson, lesson.labelled)


def _labelled_and_neighbours(lesson: Lesson) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Their places and their series."""
    places = _with_neighbours(field_places(lesson.project), lesson.labelled)
    return places, _series_until_labels(lesson, places)


def _series_until_labels(lesson: Lesson, fields: pd.DataFrame) -> pd.DataFrame:
    """With the seasons before the labelled ones, since a field is also compared with its own past."""
    end = lesson.project.season.bounds(lesson.labelled["year"].max())[1]
    return load_series(lesson.project, fields["field_id"].drop_duplicates(), None, end)


def _with_neighbours(places: pd.DataFrame, fields: pd.DataFrame) -> pd.DataFrame:
    """The fields' own places, and those around them: a field is weighed beside its neighbours."""
    places = places_of(pd.concat([places_of(fields), places], ignore_index=True))
    return places.loc[with_neighbours(places, fields["field_id"]).index]
