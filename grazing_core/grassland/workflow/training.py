"""From labelled samples to scored and saved models: the "grass_model" run.

The first run holds one model, so that a map need not wait. The comparison makes a second with all of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grazing_core.errors import InputError
from grazing_core.evaluation.folds import SPATIAL, Split, random_splits
from grazing_core.execution import map_tasks
from grazing_core.grassland.method import features, validation
from grazing_core.grassland.method.applicability import ENOUGH_MONTHS, Applicability
from grazing_core.grassland.method.catalogue import DEFAULT, KINDS
from grazing_core.grassland.method.classifiers import Classifier
from grazing_core.grassland.method.model import GrassModel, load_model, save_model, stand_in_columns
from grazing_core.grassland.method.periods import Period, Periods
from grazing_core.grassland.method.records import METRICS, Scores, TrainingSettings, TrainingSummary
from grazing_core.grassland.method.validation import Trial, Validation
from grazing_core.grassland.workflow.inputs import Inputs
from grazing_core.grassland.workflow.results import Training, model_path
from grazing_core.model_file import Origin
from grazing_core.project import history
from grazing_core.project.folder import Project
from grazing_core.sources.notices import Log
from grazing_core.wording import counted

# Beyond these, time grows and neither the scores nor the maps change much.
MOST_SCORED = 2000
MOST_SAMPLES = 20_000
# A feature that fewer of the samples have is left out.
LEAST_PRESENT_SHARE = 0.5


@dataclass(frozen=True)
class _Design:
    """The usable samples, and how they are validated. `splits` number the rows within `scored`."""

    samples: gpd.GeoDataFrame  # field_id, label, grass, group, block, geometry
    features: pd.DataFrame
    periods: Periods
    origin: Origin
    scored: np.ndarray
    splits: list[Split]
    seed: int

    @classmethod
    def of(
        cls, project: Project, samples: gpd.GeoDataFrame, table: pd.DataFrame, periods: Periods, seed: int
    ) -> Self:
        scored = validation.balanced_rows(samples["grass"].to_numpy(bool), MOST_SCORED, seed)
        splits = validation.block_splits(samples.iloc[scored], seed)
        origin = Origin(project.simulated, len(samples), project.name)
        return cls(samples, table, periods, origin, scored, splits, seed)

    @property
    def grass(self) -> np.ndarray:
        return self.samples["grass"].to_numpy(bool)

    @property
    def blocks(self) -> np.ndarray:
        return self.samples["block"].to_numpy()


@threadpool_limits.wrap(limits=1)  # The tasks bring their own threads.
def train_model(
    project: Project,
    inputs: Inputs,
    samples: gpd.GeoDataFrame,
    periods: Periods,
    settings: TrainingSettings,
    log: Log,
) -> Training:
    """Score the default model, or the one asked for, in spatial blocks, and make it the project's."""
    _note_other_years(samples, periods.seasonal, log)
    samples, table = _usable(inputs, _located(inputs, samples, periods, settings.seed, log), periods, log)
    blocks, block_m = validation.blocks_of(samples, settings.block_m)
    samples = samples[["field_id", "label", "grass", "group", "geometry"]].assign(block=blocks)
    design = _Design.of(project, samples, table, periods, settings.seed)
    if len(design.scored) < len(samples):
        log.note(f"Models are scored on {len(design.scored):,} of the samples, and then trained on all.")
    trial = _first_trial(design, settings.classifier)
    validated = _validate(design, [(trial, split) for split in design.splits], "Scoring the model")
    summary = TrainingSummary(
        chosen=trial.name,
        samples=len(samples),
        grass_samples=int(design.grass.sum()),
        blocks=int(blocks.max()) + 1,
        block_m=block_m,
        periods=periods,
        notes=log.notes,
    )
    models = _fit_all(design, [trial], validated)
    with project.runs.transaction():
        training = _store(project, settings, summary, design, models, validated)
        history.record(project, training.history_text, {"grass_model": training.run.id})
    return training


@threadpool_limits.wrap(limits=1)
def compare_models(project: Project, first: Training) -> Training:
    """Add the other models, the random splits and the experiments. The result is not yet in use."""
    settings, summary, kind = first.settings, first.summary, first.summary.chosen
    samples, table = first.run.table("samples"), first.run.table("features")
    design = _Design.of(project, samples, table, summary.periods, settings.seed)
    splits = design.splits + random_splits(design.grass[design.scored], settings.seed)
    trials = validation.model_trials(table.columns)
    tasks = [
        (trial, split)
        for trial in trials + validation.experiment_trials(table.columns)
        for split in splits
        if trial.is_scored_in(split) and (trial.name, split.protocol) != (kind, SPATIAL)
    ]
    earlier = Validation(first.run.table("predictions"), first.run.table("importance"))
    validated = earlier + _validate(design, tasks, "Comparing models")
    models = {kind: load_model(model_path(first.run.path, kind))}
    models |= _fit_all(design, [trial for trial in trials if trial.name != kind], validated)
    chosen, reason = validation.choose(validated.predictions, design.blocks)
    if settings.classifier:
        chosen, reason = settings.classifier, "it was asked for"
    summary = replace(summary, chosen=chosen, reason=reason)
    return _store(project, settings, summary, design, models, validated, first)


def _store(
    project: Project,
    settings: TrainingSettings,
    summary: TrainingSummary,
    design: _Design,
    models: Mapping[str, GrassModel],
    validated: Validation,
    first: Training | None = None,
) -> Training:
    """The run is kept, and does not go out of date: other projects and later years rely on its path.

    A comparison names its `first` run as a source, which keeps that one's path as long as its own.
    """
    sources = {"grass_model": first.run.id} if first else {}
    models = {kind: models[kind] for kind in KINDS if kind in models}
    with project.runs.create("grass_model", sources, settings, keep=True, current=False) as draft:
        for kind, model in models.items():
            save_model(model, model_path(draft.path, kind))
        draft.write_table("samples", design.samples)
        draft.write_table("predictions", validated.predictions)
        draft.write_table("scores", validation.score_table(validated.predictions))
        draft.write_table("mcnemar", validation.mcnemar_table(validated.predictions))
        draft.write_table("importance", validated.importance)
        if not first:
            draft.write_table("features", design.features)
        draft.summary = replace(
            summary,
            models={kind: model.scores for kind, model in models.items()},
            tuned={kind: dict(model.classifiers[0].tuned) for kind, model in models.items()},
            features={kind: features.signals_of(model.columns) for kind, model in models.items()},
        )
    return Training(draft.run, draft.run.summary_as(TrainingSummary))


def _note_other_years(samples: gpd.GeoDataFrame, period: Period, log: Log) -> None:
    years = samples["year"].dropna() if "year" in samples else pd.Series()
    if len(others := years[~years.between(period.start.year, period.end.year)]):
        log.note(
            f"{len(others):,} of the {len(samples):,} samples are of another year, mostly "
            f"{others.mode()[0]:.0f}, than the imagery ({period}). Land that has changed since teaches the "
            "model a falsehood. Train on the dates of the samples."
        )


def _located(
    inputs: Inputs, samples: gpd.GeoDataFrame, periods: Periods, seed: int, log: Log
) -> gpd.GeoDataFrame:
    if len(samples) > MOST_SAMPLES:
        log.note(f"{MOST_SAMPLES:,} of the {len(samples):,} samples were drawn at random for training.")
    samples = samples.iloc[validation.balanced_rows(samples["grass"].to_numpy(bool), MOST_SAMPLES, seed)]
    return inputs.locate(samples, periods.seasonal.end.year, seed, log)


def _usable(
    inputs: Inputs, samples: gpd.GeoDataFrame, periods: Periods, log: Log
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The samples that were seen often enough, and the feature columns that most of those have."""
    columns = features.possible(features.ALL_COLUMNS, inputs.measures)
    table = pd.DataFrame(inputs.features_of(samples, columns, periods), columns=list(columns))
    imaged = table[[name for name in columns if features.source_of(name) != "terrain"]].notna()
    reached = imaged.any(axis=1).to_numpy()
    if not reached.any():
        raise InputError(
            f"No sample has clear imagery from {periods.seasonal}. Check that the samples lie on the "
            "project's imagery (and their --crs), or choose other dates with --from and --to."
        )
    table = table.loc[:, table[reached].notna().mean() >= LEAST_PRESENT_SHARE]
    sources = features.sources_of(table.columns)
    if sources[:1] in ([], ["terrain"]):
        raise InputError(f"Most samples have too few clear dates from {periods.seasonal}. Add imagery.")
    seen = features.sources_seen(list(table.columns), table.to_numpy())[sources[0]]
    if not seen.all():
        left_out = counted(int((~seen).sum()), "sample")
        log.note(f"Left out {left_out} off the imagery or with too few clear dates.")
    signals = features.signals_of(table.columns)
    if missing := [name for name in features.PAPER_FEATURES if name not in signals]:
        lacking = [name for name in ("optical", "radar", "terrain") if name not in sources]
        cause = f"There is no {' or '.join(lacking)} data at the samples. " if lacking else ""
        log.note(f"{cause}The features are narrowed: the paper's {', '.join(missing)} are left out.")
    validation.check_classes(samples["grass"].to_numpy(bool)[seen])
    return samples[seen].reset_index(drop=True), table[seen].reset_index(drop=True)


def _first_trial(design: _Design, wanted: str | None) -> Trial:
    """The kind that is wanted, or else the first in the catalogue that has its features."""
    for trial in validation.model_trials(design.features.columns):
        if wanted in (None, trial.name):
            return trial
    raise InputError(
        f"The samples have too few clear dates from {design.periods.seasonal} for the model "
        f"{wanted or DEFAULT!r}. Choose other dates with --from and --to, or another --classifier."
    )


def _validate(design: _Design, tasks: Sequence[tuple[Trial, Split]], stage: str) -> Validation:
    rows = design.scored
    return validation.validate(tasks, design.features.iloc[rows], design.grass[rows], design.seed, stage)


def _fit_all(design: _Design, trials: Sequence[Trial], validated: Validation) -> dict[str, GrassModel]:
    """Each kind's classifier and its stand-ins, with its scores in spatial blocks."""
    every = [
        replace(trial, columns=columns)
        for trial in trials
        for columns in (trial.columns, *stand_in_columns(trial.columns))
    ]
    by_kind: dict[str, dict[tuple[str, ...], Classifier]] = {}
    for classifier in map_tasks(partial(_fit, design), every, "Training on all samples"):
        # A blend that has no use for monthly values is its own first stand-in.
        by_kind.setdefault(classifier.kind, {}).setdefault(classifier.columns, classifier)
    scores = validation.score_table(validated.predictions).set_index(["model", "protocol"])[list(METRICS)]
    return {
        kind: GrassModel(
            tuple(by_columns.values()), design.periods, design.origin, Scores(*scores.loc[(kind, SPATIAL), :])
        )
        for kind, by_columns in by_kind.items()
    }


def _fit(design: _Design, trial: Trial) -> Classifier:
    classifier = trial.fit(design.features, design.grass, design.blocks, design.seed)
    scored = classifier.scaling(validation.as_array(design.features, classifier.columns)[design.scored])
    applicability = Applicability.fit(classifier.untimed(scored), design.splits, design.seed)
    arrays = {**classifier.arrays, **vars(applicability)}
    if "NDVI:median" in classifier.columns and features.MONTHS_SEEN in design.features:
        months = design.features[features.MONTHS_SEEN].fillna(0).to_numpy()[design.scored]
        arrays["fewest_months"] = fewest = np.array([ENOUGH_MONTHS * np.median(months)], np.float32)
        arrays["partial_samples"] = classifier.untimed(scored)[months < fewest]
    return replace(classifier, arrays=arrays)
