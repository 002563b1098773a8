"""A project's trained models: the one in use, how far it can be trusted, and putting another in its place."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from grazing_core import resources
from grazing_core.commands import option_keywords
from grazing_core.detection.method.calibration import Calibration
from grazing_core.detection.method.observations import BAND_SETS
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.workflow.models.protocol import Assessment, Subject, VerdictModel
from grazing_core.detection.workflow.models.season import Starter
from grazing_core.detection.workflow.registry import STARTER, model_class, title
from grazing_core.errors import InputError
from grazing_core.evaluation.metrics import auc
from grazing_core.ids import KEY
from grazing_core.labels import Find, is_grazed, is_mown
from grazing_core.project import history
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.project.series import has_series, season_years
from grazing_core.result import Result
from grazing_core.wording import counted

MODEL_FILE = "model.safetensors"
_FORMAT_1_FOLDER = "model"
# Stands for a fold's number where a model learns from all folds.
FINAL_FIT = -1
# Below this, a ranking is of no use to a planner, however many labels vouch for it.
WEAK_AUC = 0.6
NO_BETTER_THAN_CHANCE = "not clearly better than chance on this project's labels"
_TRIAL_FIELDS = 20


@dataclass(frozen=True)
class ModelSummary:
    """`objection` says why training would not have put it in use, in words that follow "it is".

    `inputs` says what the compared networks read, and `source` names the project that a copy came from.
    """

    kind: str
    reason: str
    target: Find
    simulated: bool
    labels: int
    aucs: dict[str, float | None]
    left_out: dict[str, str]
    notes: list[str]
    objection: str = ""
    calibration: Calibration | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    source: str = ""

    @property
    def auc(self) -> float:
        found = self.aucs.get(self.kind)
        return float("nan") if found is None else found

    @property
    def weakness(self) -> str:
        """Release 0.1.0 raised no objections."""
        return self.objection or ("" if self.auc >= WEAK_AUC else NO_BETTER_THAN_CHANCE)


@dataclass(frozen=True)
class PaperTableSummary:
    labels: int
    folds: int


@dataclass(frozen=True)
class Unfounded:
    """The probabilities that validation does not bear out: whole `columns`, and of grazing by band set."""

    columns: tuple[str, ...] = ()
    grazed_by: tuple[int, ...] = ()

    def removed_from(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.grazed_by:
            rows = rows.assign(p_grazed=rows["p_grazed"].mask(rows["band_set"].isin(self.grazed_by)))
        return rows.drop(columns=list(self.columns))


@dataclass(frozen=True)
class ModelInUse:
    """`validation` has out-of-fold probabilities by label: the starter's own, unless there is a `run`."""

    kind: str
    model: VerdictModel
    validation: pd.DataFrame
    calibration: Calibration | None = None
    run: Run | None = None

    @classmethod
    def of(cls, project: Project) -> Self:
        if run := project.runs.current("model"):
            return cls.stored(project, run)
        return cls(STARTER, Starter(), load_starter().scores)

    @classmethod
    def stored(cls, project: Project, run: Run) -> Self:
        summary = run.summary_as(ModelSummary)
        if summary.simulated and not project.simulated:
            raise InputError(
                "This model was fitted to the simulated demo, so it may not score real imagery. "
                "Run `grazing train` on this project's own labels."
            )
        model = model_class(summary.kind).load(_model_path(run))
        run.verify()
        validation = run.table("validation").dropna(subset="p_no_activity")
        return cls(summary.kind, model, validation, summary.calibration, run)

    @property
    def version(self) -> str:
        """Tells it from any other model. A trained one may use the starter's detectors too."""
        return f"{self.kind} {self.run and (self.run.files or self.run.id)} {resources.starter_version()}"

    @property
    def was_fitted_here(self) -> bool:
        """Whether it has weights of its own, from this project's fields."""
        run = self.run
        return bool(run and _model_path(run).exists() and not run.summary_as(ModelSummary).source)

    def predict(self, subject: Subject) -> Assessment:
        found = self.model.predict(subject)
        return replace(found, seasons=self.calibrated(found.seasons))

    def calibrated(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.calibration(rows) if self.calibration else rows

    def unfounded(self) -> Unfounded:
        label = self.validation["label"]
        truths = {"p_grazed": is_grazed(label), "p_mown": is_mown(label)}
        columns = (
            name
            for name, truth in truths.items()
            if name in self.validation and not auc(truth, self.validation[name]) >= WEAK_AUC
        )
        # A trained model was validated with the bands that this project has.
        aucs = {} if self.run else load_starter().grazed_aucs
        weak = (number for number, name in enumerate(BAND_SETS) if aucs.get(name, 1) < WEAK_AUC)
        return Unfounded(tuple(columns), tuple(weak))


def _model_path(run: Run) -> Path:
    folder = run.path / _FORMAT_1_FOLDER
    return folder if folder.exists() else run.path / MODEL_FILE


def learned_labels(run: Run) -> pd.DataFrame:
    """The labels of this project that a model learned from. Release 0.1.0 kept those of its folds only."""
    for name in ("labels", "folds"):
        if run.has(name):
            return run.table(name, [*KEY, "label"])
    return pd.DataFrame(columns=[*KEY, "label"])


def withdrawn(project: Project, run: Run) -> str:
    """What the model learned from that the project no longer holds, as a sentence. Empty if nothing."""
    if not project.outdated(run):
        return ""
    from grazing_core.detection.workflow.train.labels import still_labelled

    lost = []
    if count := int((~still_labelled(project, learned_labels(run))).sum()):
        lost.append(counted(count, "label"))
    if run.has("events"):
        events, held = (pd.MultiIndex.from_frame(one) for one in (run.table("events"), project.events()))
        if count := int((~events.isin(held)).sum()):
            lost.append(counted(count, "dated event"))
    if not lost:
        return ""
    return (
        f"The model in use learned from {' and '.join(lost)}, since withdrawn or changed. Train again, or "
        "put another model in use."
    )


def is_validated_here(project: Project, run: Run | None) -> bool:
    if run is None:
        return False
    summary = run.summary_as(ModelSummary)
    return not (summary.source or summary.weakness or withdrawn(project, run))


def standing(project: Project, run: Run | None) -> str:
    """The model's name, and what is known of its worth here. It follows "Verdicts by"."""
    if run is None:
        return f"the {title(STARTER)}, not validated here"
    summary = run.summary_as(ModelSummary)
    name = f"the {title(summary.kind)}"
    if summary.source:
        return f"{name} of the project {summary.source!r}, not validated here"
    if summary.weakness:
        return f"{name}, which is {summary.weakness}"
    if withdrawn(project, run):
        return f"{name}, which learned from withdrawn labels"
    return f"{name}, checked against this project's labels"


def model_warnings(project: Project, run: Run | None) -> list[str]:
    """What whoever relies on this model must be told."""
    if run is None:
        return []
    summary = run.summary_as(ModelSummary)
    warnings = [withdrawn(project, run)]
    if summary.weakness and not summary.source:
        warnings.append(
            f"The {title(summary.kind)} in use is {summary.weakness}. Train again, or put another in use."
        )
    return [warning for warning in warnings if warning]


@option_keywords(from_="from_project")
def models(
    project: ProjectLike, *, use: str | None = None, from_project: "ProjectLike | None" = None
) -> Result:
    """List the trained models, oldest first. With `use`, judge with that one, or "starter", from now on.

    `from_project` copies a model from another project: the one in use there, or the one that `use` names.
    """
    project = Project.open(project)
    if from_project is not None:
        done = _copy(Project.open(from_project), use, project)
    elif use is not None:
        done = _put_in_use(project, use)
    else:
        done = ""
    current = project.runs.current("model")
    listing = [_described(run, current) for run in project.runs.kept("model")]
    lines = [f"{one['id']}  {one['description']}" for one in listing] or ["No model has been trained yet."]
    sentence = done or "\n".join([*lines, f"In use: {standing(project, current)}."])
    facts = {"models": listing, "in_use": current.id if current else STARTER}
    return Result(sentence, facts, model_warnings(project, current))


def description(run: Run) -> str:
    summary = run.summary_as(ModelSummary)
    origin = f"of the project {summary.source!r}" if summary.source else f"of {run.created[:10]}"
    return (
        f"The {title(summary.kind)} {origin}: AUC {summary.auc:.2f} for '{summary.target}', from "
        f"{counted(summary.labels, 'label')}"
    )


def with_weakness(run: Run) -> str:
    weakness = run.summary_as(ModelSummary).weakness
    return f"{description(run)}; {weakness}" if weakness else description(run)


def _described(run: Run, current: Run | None) -> dict[str, object]:
    summary, in_use = run.summary_as(ModelSummary), bool(current and current.id == run.id)
    words = f"{with_weakness(run)} (in use)" if in_use else with_weakness(run)
    facts = {"id": run.id, "model": summary.kind, "trained": run.created, "auc": summary.auc}
    return facts | {"labels": summary.labels, "in_use": in_use, "description": words}


def _kept_model(project: Project, run_id: str) -> Run:
    kept = {run.id: run for run in project.runs.kept("model")}
    if run_id not in kept:
        raise InputError(
            f"The project {project.name!r} has no model {run_id!r}. Choose one of: "
            f"{', '.join([STARTER, *kept])}."
        )
    return kept[run_id]


def _put_in_use(project: Project, run_id: str) -> str:
    run = None if run_id == STARTER else _kept_model(project, run_id)
    if run:
        _try_out(project, run)
    name = f"{title(run.summary_as(ModelSummary).kind)} {run.id}" if run else title(STARTER)
    chosen = run.id if run else None
    if project.runs.ids("model")["model"] == chosen:
        return f"The {name} is in use already."
    history.record(project, f"Put the {name} in use", {"model": chosen})
    return f"The {name} is now in use."


def _copy(source: Project, run_id: str | None, project: Project) -> str:
    """The copy keeps its scores, which set its threshold, but not the other project's field ids."""
    if source.root == project.root or run_id == STARTER:
        return _put_in_use(project, run_id or project.runs.ids("model")["model"] or STARTER)
    run = _kept_model(source, run_id) if run_id else source.runs.current("model")
    if run is None:
        raise InputError(f"The project {source.name!r} uses the starter. Train a model there, or name one.")
    _try_out(project, run)
    summary, path = run.summary_as(ModelSummary), _model_path(run)
    name = f"{title(summary.kind)} of the project {source.name!r}"
    with project.runs.transaction():
        with project.runs.create("model", keep=True, current=False) as draft:
            if path.exists():
                (shutil.copytree if path.is_dir() else shutil.copy)(path, draft.path / path.name)
            for table in filter(run.has, ("validation", "comparison", "metrics", "curves")):
                draft.write_table(table, run.table(table).drop(columns=KEY, errors="ignore"))
            draft.summary = replace(summary, source=summary.source or source.name)
        history.record(project, f"Put the {name} in use", {"model": draft.run.id})
    return f"The {name} is now in use. It has not been validated here."


def _try_out(project: Project, run: Run) -> None:
    """A model that cannot read the project's data is refused before it takes over."""
    model, fields = ModelInUse.stored(project, run), project.fields()[:_TRIAL_FIELDS]
    if len(fields) and has_series(project) and (years := season_years(project)):
        model.predict(Subject.of_rows(project, fields.assign(year=years[-1])))
