"""The stored grassland results, typed, and which of them belong together. Nothing here trains or maps."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import geopandas as gpd

from grazing_core.evaluation.folds import SPATIAL
from grazing_core.grassland.method import rasters
from grazing_core.grassland.method.records import (
    AreaSummary,
    MapSettings,
    MapSummary,
    TrainingSettings,
    TrainingSummary,
    is_right,
)
from grazing_core.grassland.views import text as words
from grazing_core.project.folder import Project
from grazing_core.project.run import Run


def model_path(folder: Path, kind: str) -> Path:
    return folder / f"grassland-{kind}.safetensors"


@dataclass(frozen=True)
class Training:
    """A "grass_model" run: one model or all that were compared, and their held-out predictions."""

    run: Run
    summary: TrainingSummary

    @classmethod
    def of(cls, run: Run | None) -> Self | None:
        return cls(run, run.summary_as(TrainingSummary)) if run else None

    @property
    def settings(self) -> TrainingSettings:
        return self.run.settings_as(TrainingSettings)

    @property
    def is_compared(self) -> bool:
        return len(self.summary.models) > 1

    @property
    def accuracy(self) -> float:
        return self.summary.models[self.summary.chosen].accuracy

    @property
    def history_text(self) -> str:
        return f"Trained a grass model on {self.settings.samples} (accuracy {words.percent(self.accuracy)})"

    def held_out(self, kind: str) -> gpd.GeoDataFrame:
        """The samples, each with the `p_grass` that a model gave it when it had not seen its block."""
        own = [("model", "==", kind), ("protocol", "==", SPATIAL)]
        predictions = self.run.table("predictions", filters=own)
        samples = self.run.table("samples").iloc[predictions["sample"]]
        return samples.assign(p_grass=predictions["p_grass"].to_numpy())


@dataclass(frozen=True)
class GrassMap:
    """A "grassland" run. It has no `training` if its model came from another project."""

    run: Run
    settings: MapSettings
    summary: MapSummary
    training: Training | None

    @classmethod
    def of(cls, project: Project, run: Run) -> Self:
        settings = run.settings_as(MapSettings)
        return cls(run, settings, run.summary_as(MapSummary), kept_training(project, settings.training))

    @property
    def raster(self) -> Path:
        return self.run.path / rasters.MAP

    @property
    def model_path(self) -> Path:
        return model_path(self.run.path, self.summary.model)

    @cached_property
    def held_out(self) -> gpd.GeoDataFrame | None:
        if not self.training or not self.summary.is_as_scored:
            return None
        return self.training.held_out(self.summary.model)

    def accuracy_at(self, threshold: float) -> float | None:
        """The share of held-out samples that are right. None if the map's model was not validated here."""
        return None if self.held_out is None else float(is_right(self.held_out, threshold).mean())

    def model_sentence(self, threshold: float) -> str:
        """The model, how often it is right at this threshold, and where that holds."""
        accuracy = self.accuracy_at(threshold)
        if self.training and accuracy is not None:
            first = words.validation_sentence(self.summary.model, self.training.summary, accuracy, threshold)
        else:
            first = words.unvalidated_sentence(self.summary)
        return f"{first} {words.applicability_sentence(self.summary)}"

    def caveats(self, threshold: float) -> list[str]:
        """What is in doubt about the accuracy at this threshold, and then about the map."""
        doubts = [] if self.held_out is None else words.doubt_sentences(self.held_out, threshold)
        return [*doubts, *self.summary.notes]


def kept_training(project: Project, run_id: str | None) -> Training | None:
    if run_id not in project.runs.manifest().kept.get("grass_model", []):
        return None
    return Training.of(project.runs.get("grass_model", str(run_id)))


def latest_training(project: Project) -> Training | None:
    return Training.of(project.runs.current("grass_model"))


def latest_map(project: Project) -> GrassMap | None:
    """As it is stored, out of date or not."""
    run = project.runs.current("grassland")
    return GrassMap.of(project, run) if run else None


def latest_estimate(project: Project) -> AreaSummary | None:
    """An estimate measures the land and not a map, so no later map outdates it."""
    run = project.runs.current("grass_area")
    return run.summary_as(AreaSummary) if run else None
