"""Fitting the paper's network to parts of a project's labels, whose chips are read once."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import geopandas as gpd
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.ensemble.architecture import Architecture
from grazing_core.detection.method.ensemble.training import Fitted, Recipe, fit
from grazing_core.detection.workflow.models.chips import EnsembleInputs
from grazing_core.detection.workflow.models.protocol import Lesson
from grazing_core.detection.workflow.train.labels import (
    at_most,
    check_classes,
    in_paper_metrics,
    within_budget,
)
from grazing_core.detection.workflow.train.options import FEWEST_LABELS
from grazing_core.errors import InputError
from grazing_core.evaluation.folds import spatial_folds
from grazing_core.imagery.chips import Sample
from grazing_core.labels import Find
from grazing_core.torch_threads import one_thread

CHIP_BYTES = 2e9
# For the estimate of memory: a field's box holds twice its 100 pixels a hectare, on thirty dates.
_BOX_PIXELS_PER_HECTARE, _USUAL_DATES, _BYTES_PER_VALUE = 200, 30, 4


@dataclass(frozen=True)
class Trainer:
    """`samples` holds the usable field-seasons, by field and year."""

    samples: Mapping[tuple[str, int], Sample]
    bands: tuple[str, ...]
    chip_size: int
    recipe: Recipe
    find: Find
    seed: int

    @classmethod
    def prepare(cls, lesson: Lesson, surroundings: bool = False) -> Self:
        options = lesson.options
        source, rows = choose_inputs(lesson, surroundings)
        recipe = Recipe.named(options.recipe, source.chip_size)
        recipe = replace(recipe, epochs=options.epochs or recipe.epochs)
        samples = source.samples(rows, surroundings)
        trainer = cls(samples, source.bands, source.chip_size, recipe, options.find, options.seed)
        rows = trainer.learnable(rows)
        check_classes(rows, labels.is_grazed(rows["label"]), labels.GRAZED, options.find)
        return trainer

    def learnable(self, rows: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        """Grazed, mown or not, against the finds: by default no activity, as in the paper."""
        usable = pd.MultiIndex.from_frame(rows[["field_id", "year"]]).isin(self.samples)
        return rows[in_paper_metrics(rows, self.find) & usable]

    def samples_of(self, rows: pd.DataFrame) -> list[Sample]:
        return [self.samples[key] for key in zip(rows["field_id"], rows["year"])]

    def fit(self, rows: gpd.GeoDataFrame, report: Callable[[float], None], alone: bool = False) -> Fitted:
        """Folds run side by side, on a core each. A fit to chips that runs `alone` takes them all."""
        rows = self.learnable(rows)
        grazed = labels.is_grazed(rows["label"]).to_numpy()
        if grazed.all() or not grazed.any():
            lacking = self.find if grazed.any() else labels.GRAZED
            raise InputError(
                f"Every usable '{lacking}' label lies in or beside one fold, so the CNN-LSTM cannot be "
                "checked there. Add such labels at other sites."
            )
        samples = self.samples_of(rows)
        several_sites = rows["group"].nunique() > 1
        parts = spatial_folds(rows.geometry, groups=rows["group"], strata=grazed) if several_sites else None
        with nullcontext() if alone and self.chip_size > 1 else one_thread():
            return fit(
                samples,
                grazed,
                Architecture(samples[0][0].values.shape[-1], self.chip_size),
                self.recipe,
                parts=parts,
                seed=self.seed,
                on_epoch=lambda epoch: report(epoch.epoch / self.recipe.epochs),
            )


def choose_inputs(lesson: Lesson, surroundings: bool = False) -> tuple[EnsembleInputs, gpd.GeoDataFrame]:
    """Chips or series, and the labels whose inputs fit in memory."""
    project, options = lesson.project, lesson.options
    rows = at_most(lesson.labelled, options.max_labels, options.seed)
    source = EnsembleInputs.for_labels(project, rows, options.source)
    pixels = rows["area_ha"].fillna(0) * _BOX_PIXELS_PER_HECTARE
    if surroundings:
        pixels += source.chip_size**2
    costs = pixels * _USUAL_DATES * len(source.bands) * _BYTES_PER_VALUE
    if source.chip_size == 1 or costs.sum() <= CHIP_BYTES:
        return source, rows
    if options.source is None and not surroundings:
        # All labels as series teach more, and sooner, than a part of them as chips.
        return EnsembleInputs.for_labels(project, rows, "series"), rows
    part = within_budget(rows, costs, CHIP_BYTES, options.seed)
    if len(part) < FEWEST_LABELS:
        raise InputError(
            f"The fields are large, and the chips of only {len(part)} fit in {CHIP_BYTES / 1e9:g} GB. "
            "Train with `--source series`, or split them into paddocks."
        )
    lesson.notes.append(
        f"The CNN-LSTM learned from a random {len(part):,} of the {len(rows):,} labels, whose chips fit in "
        "memory."
    )
    return source, part
