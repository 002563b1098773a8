"""The paper's Tables 1 and 2 on a project's labels. Both use the paper's layers, whatever the recipe."""

from dataclasses import replace
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.ensemble.variants import VARIANTS, Inputs, Variant
from grazing_core.detection.method.ensemble.voting import step_probabilities, vote
from grazing_core.detection.workflow.models.ensemble_training import Trainer
from grazing_core.detection.workflow.models.protocol import Lesson
from grazing_core.detection.workflow.train.fits import Report, run_fits
from grazing_core.detection.workflow.train.labels import Folds, Labels
from grazing_core.detection.workflow.train.scores import paper_confusion, ranking_auc
from grazing_core.detection.workflow.trained import PaperTableSummary
from grazing_core.evaluation.folds import Split
from grazing_core.evaluation.metrics import paper_metrics
from grazing_core.labels import Find
from grazing_core.result import Result
from grazing_core.torch_threads import one_thread

# Seven trainings a fold are slow on chips, so these get two folds, as in the paper.
_CHIP_FOLDS = 2
# Table 1 has five splits, and each holds out one part in five.
_SPLITS = _PARTS = 5
_MAIN = VARIANTS[0]


def score_splits(lesson: Lesson, labels: Labels) -> Result:
    """Table 1. Unlike folds, the splits are drawn independently, so their held-out sites may overlap."""
    main = Trainer.prepare(lesson)
    draws = _random_splits(main.learnable(labels.rows), lesson.options.seed)
    splits = [replace(folds.splits[0], fold=number) for number, folds in enumerate(draws)]
    held_out = _validate(main, replace(draws[0], splits=splits), "Training on the paper's five splits")
    by_split = {f"Split {fold + 1}": _score(_MAIN, rows) for fold, rows in held_out.groupby("fold")}
    scores, counts = pd.DataFrame(by_split).T, [(len(one.train), len(one.test)) for one in splits]
    sizes = pd.DataFrame(counts, scores.index, ["trained", "held_out"], "Int64")
    table = pd.concat([sizes.join(scores), scores.agg(["mean", "median"]).rename(str.capitalize)])
    table, summary = table.reset_index(names="split"), PaperTableSummary(len(draws[0].rows), len(splits))
    _store(lesson, labels, "splits", table, summary)
    facts = table.astype(object).where(table.notna(), None).to_dict("records")
    return Result(
        f"{len(splits)} random 80/20 splits of {summary.labels:,} field-seasons, with whole sites held out:\n"
        + _printed(table.drop(columns=sizes.columns)),
        {"splits": facts, "labels": summary.labels},
        min(draws, key=lambda folds: folds.buffer_m).buffer_notes() + lesson.notes,
    )


def _random_splits(rows: gpd.GeoDataFrame, seed: int) -> list[Folds]:
    """Folds drawn from several foldings, so that sites stay whole and the classes keep their shares."""
    rng = np.random.default_rng(seed)
    draws = (Folds.make(rows, Find.NO_ACTIVITY, _PARTS, int(rng.integers(2**32))) for _ in range(_SPLITS))
    # A large site fills a fold alone in every folding, and must not be scored twice.
    distinct = {one.test.tobytes(): replace(folds, splits=[one]) for folds in draws for one in folds.splits}
    choices = list(distinct.values())
    return [choices[number] for number in rng.permutation(len(choices))[:_SPLITS]]


def score_variants(lesson: Lesson, labels: Labels) -> Result:
    """Table 2."""
    options, main = lesson.options, Trainer.prepare(lesson, surroundings=True)
    folds = Folds.make(main.learnable(labels.rows), Find.NO_ACTIVITY, options.folds, options.seed)
    if main.chip_size > 1:
        folds = replace(folds, splits=folds.splits[:_CHIP_FOLDS])
    held_out: dict[Inputs, pd.DataFrame] = {}
    scores = []
    for variant in VARIANTS:
        obstacle = variant.inputs.obstacle(main.bands, main.chip_size)
        if not obstacle and variant.inputs not in held_out:
            trainer = _with_inputs(main, variant.inputs, folds.rows)
            held_out[variant.inputs] = _validate(trainer, folds, f"Training the variant {variant.name}")
        found = {} if obstacle else _score(variant, held_out[variant.inputs])
        scores.append({"variant": variant.name, "meaning": variant.meaning, **found, "not_run": obstacle})
    table, summary = pd.DataFrame(scores), PaperTableSummary(len(held_out[Inputs()]), len(folds.splits))
    _store(lesson, labels, "variants", table, summary)
    shown = table.drop(columns=["meaning", "not_run"]).dropna(subset="accuracy")
    return Result(
        f"The paper's variants, on {summary.labels:,} held-out field-seasons in {summary.folds} folds:\n"
        + _printed(shown),
        {"variants": scores, **vars(summary)},
        [f"{row['variant']} was not run. {row['not_run']}" for row in scores if row["not_run"]]
        + lesson.notes,
    )


def _store(
    lesson: Lesson, labels: Labels, kind: str, table: pd.DataFrame, summary: PaperTableSummary
) -> None:
    inputs = {name: labels.inputs[name] for name in ("labels", "outcomes", "season")}
    with lesson.project.runs.create(kind, inputs, lesson.options) as draft:
        draft.write_table(kind, table)
        draft.summary = summary


def _printed(table: pd.DataFrame) -> str:
    return str(table.to_string(index=False, float_format="{:.3f}".format))


def _with_inputs(main: Trainer, inputs: Inputs, rows: pd.DataFrame) -> Trainer:
    keys = zip(rows["field_id"], rows["year"])
    return replace(
        main,
        samples={key: inputs.prepare(main.samples[key], main.bands) for key in keys},
        recipe=replace(main.recipe, temporal_dropout=inputs.temporal_dropout),
    )


def _validate(trainer: Trainer, folds: Folds, stage: str) -> pd.DataFrame:
    """The held-out rows, each with its probabilities by member and step as `steps`."""

    @one_thread()
    def held_out(split: Split, report: Report) -> pd.DataFrame:
        fitted, rows = trainer.fit(folds.rows.iloc[split.train], report), folds.rows.iloc[split.test]
        return rows.assign(fold=split.fold, steps=list(step_probabilities(fitted, trainer.samples_of(rows))))

    return pd.concat(run_fits([partial(held_out, split) for split in folds.splits], stage))


def _score(variant: Variant, rows: pd.DataFrame) -> dict[str, float]:
    steps = np.stack(rows["steps"].tolist())
    by_member = vote(steps) if variant.steps_vote else steps[:, :, -1]
    scores = []
    for grazed in [vote(by_member)] if variant.members_vote else by_member.T:
        scored = rows.assign(p_no_activity=1 - grazed)
        counts = paper_confusion(scored, scored["p_no_activity"] > 0.5, Find.NO_ACTIVITY)
        scores.append({"auc": ranking_auc(scored, Find.NO_ACTIVITY)} | paper_metrics(counts))
    return pd.DataFrame(scores).mean().to_dict()
