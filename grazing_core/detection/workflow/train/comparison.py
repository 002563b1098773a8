"""Learn from a project's labels: compare models on the same spatial folds, and use the best if it is good."""

from dataclasses import dataclass, replace
from functools import partial

import geopandas as gpd
import pandas as pd

from grazing_core import progress
from grazing_core.detection.method.calibration import Calibration
from grazing_core.detection.method.classifier import PROBABILITIES
from grazing_core.detection.workflow.models.protocol import Learning, Lesson, Subject, VerdictModel
from grazing_core.detection.workflow.registry import AUTO, MODELS, model_class, title
from grazing_core.detection.workflow.train import scores
from grazing_core.detection.workflow.train.fits import Report, run_fits
from grazing_core.detection.workflow.train.labels import Folds, Labels, at_most, check_finds
from grazing_core.detection.workflow.train.options import Options
from grazing_core.detection.workflow.trained import (
    FINAL_FIT,
    MODEL_FILE,
    NO_BETTER_THAN_CHANCE,
    ModelInUse,
    ModelSummary,
    learned_labels,
)
from grazing_core.detection.workflow.verdicts import current_find
from grazing_core.errors import InputError
from grazing_core.evaluation.folds import Split
from grazing_core.ids import KEY
from grazing_core.labels import Find
from grazing_core.model_file import Origin
from grazing_core.project import history
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Draft, Run
from grazing_core.result import Result

_STORED = [*KEY, "label", "weight", "group", "fold", "region", *PROBABILITIES, "cuts", "vote", "suspect"]
_KNOWN_SITE = "The model learned from this site, so its score here is not evidence. Add labels elsewhere."


def train(
    project: ProjectLike,
    model: str = AUTO,
    *,
    target: str | None = None,
    recipe: str = "quick",
    epochs: int | None = None,
    source: str | None = None,
    max_labels: int = 10_000,
    folds: int = 5,
    seed: int = 0,
    splits: bool = False,
    variants: bool = False,
    force: bool = False,
) -> Result:
    """Validate `model` on spatial folds, fit it to all labels, and make it the one that `detect` uses.

    "auto" does so for the best of all kinds. A model that is no better than chance, or clearly worse than
    the one in use, is kept but not used, unless `force` is set. `target` is "no-activity" or "grazed", and
    is the same setting as `detect`'s `require`. With `splits` or `variants`, the paper's Table 1 or 2 is
    made instead, and the model in use stays.
    """
    if splits and variants:
        raise InputError("The splits and the variants are separate tables. Ask for one at a time.")
    project = Project.open(project)
    former = current_find(project)
    find = Find.NO_ACTIVITY if splits or variants else Find.parse(target or former)
    options = Options(model, find, recipe, epochs, source, max_labels, folds, seed)
    labels = Labels.read(project, find, folds)
    lesson = Lesson(project, options, labels.rows, labels.rows, labels.rows[:0])
    if splits or variants:
        from grazing_core.detection.workflow.train.paper_tables import score_splits, score_variants

        return score_splits(lesson, labels) if splits else score_variants(lesson, labels)
    run = _train(lesson, labels, force)
    result = _result(project, run)
    if find != former:
        result.notes.insert(0, f"From now on, verdicts look for '{find}' too.")
    return result


@dataclass(frozen=True)
class _Validation:
    """The rows that a kind of model could score while held out, and how each fold's fit went."""

    rows: gpd.GeoDataFrame
    calibration: Calibration | None
    learning: dict[int, Learning]


def _train(lesson: Lesson, labels: Labels, force: bool) -> Run:
    project, options = lesson.project, lesson.options
    compared = at_most(labels.rows, options.max_labels, options.seed)
    folds = Folds.make(compared, options.find, options.folds, options.seed)
    validations, left_out = _validate_all(lesson, folds)
    choice = scores.choose({kind: one.rows for kind, one in validations.items()}, options.find)
    kept, left_out = validations[choice.kind], left_out | choice.left_out
    objection = _objection(project, kept.rows, options.find)

    report = partial(progress.report, f"Training the {title(choice.kind)} on all labels")
    report(0)
    model = model_class(choice.kind).fit(replace(lesson, report=report))
    if learning := model.learning():
        kept.learning[FINAL_FIT] = learning
    notes = [f"The {title(kind)} was not compared. {why}" for kind, why in left_out.items()]
    summary = ModelSummary(
        kind=choice.kind,
        reason=choice.reason,
        target=options.find,
        simulated=project.simulated,
        labels=len(labels.rows),
        aucs=dict(choice.aucs),
        left_out=left_out,
        notes=list(dict.fromkeys([*notes, *labels.notes, *folds.notes(labels), *lesson.notes])),
        objection=objection,
        calibration=kept.calibration,
        inputs={kind: fit.inputs for kind, one in validations.items() for fit in one.learning.values()},
    )
    with project.runs.transaction():
        with project.runs.create("model", labels.inputs, options, keep=True, current=False) as draft:
            model.save(draft.path / MODEL_FILE, Origin(project.simulated, len(labels.rows), project.name))
            draft.write_table("labels", pd.DataFrame(labels.rows[[*KEY, "label"]]))
            draft.write_table("events", project.events())
            _store_scores(draft, folds, validations, summary)
            draft.summary = summary
        text = f"Trained the {title(choice.kind)} (AUC {summary.auc:.2f})"
        if objection and not force:
            history.record(project, f"{text}, which was not put in use", {})
        else:
            history.record(project, text, {"model": draft.run.id})
    return draft.run


def _validate_all(lesson: Lesson, folds: Folds) -> tuple[dict[str, _Validation], dict[str, str]]:
    """With why any kind could not be validated."""
    kinds = MODELS if lesson.options.model == AUTO else [lesson.options.model]
    candidates = [_Candidate(kind, lesson, folds) for kind in kinds]
    trials = [partial(candidate.try_on, split) for candidate in candidates for split in folds.splits]
    run_fits(trials, "Validating on spatial folds")
    validations, left_out = {}, {}
    for candidate in candidates:
        try:
            validations[candidate.kind] = candidate.validation()
        except InputError as error:
            left_out[candidate.kind] = str(error)
    if validations:
        return validations, left_out
    if len(set(left_out.values())) == 1:
        raise InputError(next(iter(left_out.values())))
    causes = (f"The {title(kind)}: {why}" for kind, why in left_out.items())
    raise InputError("\n".join(["No model could be trained.", *causes]))


class _Candidate:
    """A kind of model, whose results come in fold by fold, in any order."""

    def __init__(self, kind: str, lesson: Lesson, folds: Folds) -> None:
        self.kind, self._type, self._lesson, self._folds = kind, model_class(kind), lesson, folds
        self._held_out: dict[int, gpd.GeoDataFrame] = {}
        self._learning: dict[int, Learning] = {}
        self._refusals: dict[int, InputError] = {}

    def try_on(self, split: Split, report: Report) -> None:
        if any(fold in self._refusals for fold in range(split.fold)):
            return
        rows, held_out = self._folds.rows.iloc[split.train], self._folds.rows.iloc[split.test]
        try:
            model = self._type.fit(replace(self._lesson, rows=rows, held_out=held_out, report=report))
            self._held_out[split.fold] = _predicted(model, self._lesson.project, held_out)
        except InputError as error:
            self._refusals[split.fold] = error
            return
        if learning := model.learning():
            self._learning[split.fold] = learning

    def validation(self) -> _Validation:
        if self._refusals:
            raise self._refusals[min(self._refusals)]
        find = self._lesson.options.find
        rows = _assessed(pd.concat(self._held_out[split.fold] for split in self._folds.splits), find)
        calibration = None if self._type.is_calibrated else Calibration.fit(rows)
        rows = calibration(rows) if calibration else rows
        return _Validation(scores.with_flags(rows, find), calibration, dict(sorted(self._learning.items())))


def _predicted(model: VerdictModel, project: Project, rows: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The rows, with what `detect` would get from the model, or the `problem` that leaves them unscored."""
    known = model.knows_sites(rows.geometry)
    if known.all():
        return rows.assign(problem=_KNOWN_SITE, **dict.fromkeys(PROBABILITIES, float("nan")))
    with progress.listening(lambda stage, share: None):
        seasons = model.predict(Subject.of_rows(project, rows)).seasons.set_index(KEY)
    rows = rows.join(seasons[seasons.columns.difference(rows.columns)], on=KEY)
    return rows.assign(problem=rows["problem"].mask(known, _KNOWN_SITE))


def _has_chances(rows: pd.DataFrame) -> pd.Series:
    return (rows["problem"] == "") & rows["p_no_activity"].notna()


def _assessed(rows: gpd.GeoDataFrame, find: Find) -> gpd.GeoDataFrame:
    assessed = rows[_has_chances(rows)]
    try:
        check_finds(assessed, find)
    except InputError as error:
        problems = rows["problem"][rows["problem"] != ""].value_counts()
        if problems.empty:
            raise
        raise InputError(
            f"{len(rows) - len(assessed):,} of the {len(rows):,} labelled field-seasons could not be scored, "
            f"which leaves too few. Most for this reason: {problems.index[0]}"
        ) from error
    return assessed


def _objection(project: Project, rows: gpd.GeoDataFrame, find: Find) -> str:
    """Why the model that gave these held-out `rows` should not take over. Empty if it may."""
    if not scores.beats_chance(rows, find):
        return NO_BETTER_THAN_CHANCE
    progress.report("Comparing it with the model in use")
    try:
        in_use = ModelInUse.of(project)
        rival = _fair_predictions(project, in_use, rows[[*KEY, "geometry"]])
    except InputError:  # Training again is how a model that no longer works is replaced.
        return ""
    if loss := scores.clear_loss(rows, rows.loc[rival.index].assign(**rival[list(PROBABILITIES)]), find):
        return (
            f"clearly worse than the {title(in_use.kind)} that was in use, on the same labels "
            f"(AUC {loss[0]:.2f} against {loss[1]:.2f})"
        )
    return ""


def _fair_predictions(project: Project, in_use: ModelInUse, rows: gpd.GeoDataFrame) -> pd.DataFrame:
    """For a field-season that a model learned from, only what it said while that one was held out."""
    said = _predicted(in_use.model, project, rows)
    said = in_use.calibrated(said[_has_chances(said)])
    if in_use.run is None or (learned := learned_labels(in_use.run)).empty:
        return said
    known = said[KEY].join(learned.set_index(KEY)[[]], on=KEY, how="inner")
    held_out = known.join(in_use.validation.set_index(KEY)[list(PROBABILITIES)], on=KEY, how="inner")
    return pd.concat([said.drop(known.index), held_out])


def _store_scores(
    draft: Draft, folds: Folds, validations: dict[str, _Validation], summary: ModelSummary
) -> None:
    stored = {kind: pd.DataFrame(one.rows).filter(_STORED) for kind, one in validations.items()}
    metrics = (scores.fold_metrics(rows, summary.target).assign(model=kind) for kind, rows in stored.items())
    draft.write_table("folds", pd.DataFrame(folds.rows).filter(_STORED))
    draft.write_table("validation", stored[summary.kind])
    draft.write_table("comparison", pd.concat(rows.assign(model=kind) for kind, rows in stored.items()))
    draft.write_table("metrics", pd.concat(metrics))
    curves = [
        fit.curve.assign(fold=fold, model=kind)
        for kind, one in validations.items()
        for fold, fit in one.learning.items()
    ]
    if curves:
        draft.write_table("curves", pd.concat(curves))


def _result(project: Project, run: Run) -> Result:
    summary, metrics = run.summary_as(ModelSummary), run.table("metrics")
    headline = metrics[metrics["rule"] == metrics.groupby("model")["rule"].transform("first")]
    is_overall, in_use = headline["fold"] == scores.ALL_FOLDS, project.runs.ids("model")["model"] == run.id
    facts = {
        "model": summary.kind,
        "run": run.id,
        "in_use": in_use,
        "reason": summary.reason,
        "target": summary.target,
        "labels": summary.labels,
        "left_out": summary.left_out,
        "models": headline[is_overall].drop(columns="fold").set_index("model").to_dict("index"),
        "folds": headline[~is_overall & (headline["model"] == summary.kind)].to_dict("records"),
    }
    name, notes = title(summary.kind), list(summary.notes)
    if not in_use:
        outcome = f"The model in use stays: the newly scored {name} is {summary.objection}."
        notes.insert(0, f"To use it all the same, run `grazing models PROJECT --use {run.id}`.")
    elif summary.objection:
        outcome = f"The {name} is now in use, although it is {summary.objection}."
    else:
        outcome = f"The {name} is now in use."
    if summary.simulated:
        notes.append("The project is simulated: these scores are no evidence about real fields.")
    return Result(f"{outcome} {summary.reason}", facts, notes)
