"""The season model as a verdict model: the starter that ships, and one fitted to a project's labels."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grazing_core.detection.method.season_files import load_model, load_starter, save_model
from grazing_core.detection.method.season_model import Reading, SeasonModel
from grazing_core.detection.workflow.models.protocol import Assessment, Lesson, Subject, VerdictModel
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery import indices
from grazing_core.model_file import Origin
from grazing_core.project.series import load_series, read_series
from grazing_core.seasons import Season

ROWS_PER_TASK, ROWS_PER_BATCH = 100_000, 4_000_000


@dataclass(frozen=True)
class Starter(VerdictModel):
    """It learns nothing from a project, whose labels only check it and set its threshold."""

    title = "starter model"
    is_calibrated = True

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        return cls()

    def predict(self, subject: Subject) -> Assessment:
        return assess(load_starter().model, subject)

    def knows_sites(self, geometries: gpd.GeoSeries) -> np.ndarray:
        return load_starter().sites.contain(geometries)

    def save(self, path: Path, origin: Origin) -> None:
        """Its weights ship with the package."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls()


@dataclass(frozen=True)
class OwnSeasonModel(VerdictModel):
    title = "season model"
    is_calibrated = True

    model: SeasonModel

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from grazing_core.detection.method.season_training import fit_season_model

        project = lesson.project
        model = fit_season_model(
            lesson.once(labelled_series),
            lesson.rows,
            project.events(),
            project.season,
            starter=load_starter().model.detectors if may_use_starter(lesson) else None,
            simulated=project.simulated,
            seed=lesson.options.seed,
        )
        return cls(model)

    def predict(self, subject: Subject) -> Assessment:
        found = assess(self.model, subject)
        if all(detector.mowing for detector in self.model.detectors.values()):
            return found
        # Without a detector, a bare NDVI drop sees a cut in most uncut fields, and must not clear them.
        return replace(found, seasons=found.seasons.assign(cuts=0))

    def save(self, path: Path, origin: Origin) -> None:
        save_model(self.model, path, origin)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_model(path))


def may_use_starter(lesson: Lesson) -> bool:
    """The starter's event detectors must not help to score the very fields that they learned from."""
    return not Starter().knows_sites(lesson.held_out.geometry).any()


def labelled_series(lesson: Lesson) -> pd.DataFrame:
    """With the seasons before the labelled ones, since a field is also compared with its own past."""
    project, rows = lesson.project, lesson.labelled
    end = project.season.bounds(rows["year"].max())[1]
    return load_series(project, rows["field_id"].unique().tolist(), None, end)


def assess(model: SeasonModel, subject: Subject) -> Assessment:
    if "NDVI" not in indices.available(bands := subject.bands):
        raise InputError(
            "Detection needs NDVI, or the bands B04 and B08, but the series have "
            f"{', '.join(bands) or 'no bands'}. Add them with `grazing fetch` or `grazing import`."
        )
    prediction = model.conclude_all(_read(model, subject))
    cover = prediction.seasons[["field_id", "year", "cover", "cover_doubt", "cover_reason"]].dropna()
    evidence = {"spoilt": prediction.spoilt, "gaps": prediction.gaps, "cover": cover}
    return Assessment(prediction.seasons, prediction.events, evidence)


def _read(model: SeasonModel, subject: Subject) -> Reading:
    """In runs of whole fields with all their dates, a batch at a time, so that memory stays bounded."""
    places = subject.fields[["field_id", "geometry"]].sort_values("field_id")
    task = partial(_read_part, model, subject.project.season, subject.as_of)
    parts: list[Reading] = []
    batches = _batches(subject)
    # The tasks already fill the cores.
    with threadpool_limits(1):
        for number, ids in enumerate(batches, 1):
            rows = read_series(subject.series, ids, None, subject.as_of)
            firsts = rows["field_id"][::ROWS_PER_TASK].unique()
            tasks = zip(_split(rows, firsts), _split(places, firsts))
            parts += map_tasks(task, tasks, f"Reading the seasons, part {number} of {len(batches)}")
    return Reading.join(parts)


def _batches(subject: Subject) -> list[list[str] | None]:
    """Field ids, or None for all."""
    if subject.only is not None:
        return [subject.field_ids()]
    ids = read_series(subject.series, columns=[])["field_id"]
    if len(ids) <= ROWS_PER_BATCH:
        return [None]
    return [
        part.tolist() for part in np.array_split(np.asarray(ids.unique()), len(ids) // ROWS_PER_BATCH + 1)
    ]


def _split(table: pd.DataFrame, first_ids: Sequence[str]) -> list[pd.DataFrame]:
    """A table that is sorted by field, cut before each of these fields."""
    ids = table["field_id"].array
    edges = [0, *(bisect_left(ids, first) for first in first_ids[1:]), len(table)]
    return [table[start:end] for start, end in pairwise(edges)]


def _read_part(
    model: SeasonModel,
    season: Season,
    as_of: pd.Timestamp | None,
    part: tuple[pd.DataFrame, gpd.GeoDataFrame],
) -> Reading:
    # A cluster's worker has its own limit, and sums over more threads round differently.
    with threadpool_limits(1):
        return model.read(*part, season, None, as_of)
