"""Stored verdicts: their columns, what they were asked for, and whether they can still be relied on."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from grazing_core.detection.method.markers import EVENT_COLUMNS
from grazing_core.detection.method.verdicts import DEFAULT_PREVALENCE
from grazing_core.detection.workflow.batches import read_season
from grazing_core.detection.workflow.trained import ModelSummary, model_warnings
from grazing_core.errors import InputError
from grazing_core.labels import NO_DATA, NOT_ASSESSABLE, Find
from grazing_core.project.closing import closings
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.wording import counted

# Above this share of field-seasons without a verdict, the commonest reason is worth a note.
MANY_UNASSESSED = 0.1
# The columns of each table, with their types. A new one needs only its line: verdicts that were stored
# without it read it as empty, and count as out of date.
COLUMNS = {
    "verdicts": {
        "field_id": "str",
        "year": "int64",
        "status": "str",
        "reason": "str",
        "p_grazed": "float64",
        "p_mown": "float64",
        "p_no_activity": "float64",
        "risk": "float64",
        "validated": "boolean",
        "provisional": "boolean",
        "seen_to": "datetime64[ns]",
        "cuts": "Int64",
        "clear_dates": "Int64",
        "longest_gap_days": "Int64",
    },
    "events": EVENT_COLUMNS | {"share": "float64"},
}


@dataclass(frozen=True)
class Request:
    """What the verdicts are asked for. `years` is None for every season that has data.

    `closed` names the closings whose seasons are taken over from other verdicts.
    """

    find: Find = Find.NO_ACTIVITY
    prevalence: float = DEFAULT_PREVALENCE
    years: tuple[int, ...] | None = None
    as_of: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    closed: tuple[str, ...] = ()


@dataclass(frozen=True)
class VerdictsSummary:
    """`counts` has each season's fields by status. `latest_training` is the newest model that there was.

    `unvalidated` counts the field-seasons whose risk is a ranking that no label has checked.
    """

    model: str
    validated_here: bool
    target: Find
    threshold: float
    prevalence: float
    years: list[int]
    as_of: str | None = None
    seen_in_training: bool = False
    counts: dict[int, dict[str, int]] = field(default_factory=dict)
    latest_training: str | None = None
    unvalidated: int = 0


@dataclass(frozen=True)
class _TrainedFor:
    """Neither a copied model nor one from release 0.1.0 has a say in what verdicts look for."""

    find: Find | None = None


def with_declared_columns(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    return with_columns(rows, COLUMNS[name])


def with_columns(rows: pd.DataFrame, types: dict[str, str]) -> pd.DataFrame:
    rows = rows.reindex(columns=list(types))
    others = [name for name, kind in rows.dtypes.items() if str(kind) != types[name]]
    return rows.assign(**{name: rows[name].astype(types[name]) for name in others})


def read_verdicts(run: Run, year: int | None = None) -> pd.DataFrame:
    return with_declared_columns("verdicts", read_season(run, "verdicts", year))


def read_scores(run: Run) -> pd.DataFrame:
    """The model's out-of-fold risks. Release 0.1.0 had another name for `found`."""
    return run.table("scores").rename(columns={"inactive": "found"})


def has_data(verdicts: pd.DataFrame) -> pd.Series:
    """Which rows count in totals."""
    return verdicts["reason"] != NO_DATA


def is_unvalidated(verdicts: pd.DataFrame) -> pd.Series:
    return verdicts["risk"].notna() & ~verdicts["validated"].fillna(True).astype(bool)


def previous_run(project: Project) -> Run | None:
    """Detecting again is how damaged verdicts are mended, so they count as none."""
    with suppress(InputError):
        run = project.runs.current("verdicts")
        if run and run.summary_as(VerdictsSummary) and run.settings_as(Request):
            return run
    return None


def trainings(project: Project) -> list[str]:
    """The ids of all trained models, oldest first."""
    return project.runs.manifest().kept.get("model", [])


def current_find(project: Project) -> Find:
    """One setting with two options: the later of `detect --require` and `train --target` counts."""
    run = previous_run(project)
    summary = run.summary_as(VerdictsSummary) if run else None
    for model_id in reversed(trainings(project)):
        if summary and model_id == summary.latest_training:
            break
        with suppress(InputError):
            if find := project.runs.get("model", model_id).settings_as(_TrainedFor).find:
                return find
    return summary.target if summary else Find.NO_ACTIVITY


def standing_request(project: Project) -> Request:
    """What was last asked for."""
    request = Request()
    if run := previous_run(project):
        request = replace(run.settings_as(Request), prevalence=run.summary_as(VerdictsSummary).prevalence)
    columns = {name: list(types) for name, types in COLUMNS.items()}
    # Closing a season does not outdate the verdicts that it was closed on.
    closed = [one.id for one in closings(project).values() if not run or one.inputs["verdicts"] != run.id]
    return replace(request, find=current_find(project), columns=columns, closed=tuple(closed))


def outdated(project: Project, run: Run) -> str:
    """Why the project's verdicts are out of date. Empty if they are current. It computes nothing."""
    request = standing_request(project)
    if not project.runs.is_frozen and request.closed != run.settings_as(Request).closed:
        return "A season has been reopened, or closed again."
    return project.outdated(run) or project.outdated(run, request)


def season_source(project: Project, run: Run, year: int | None) -> tuple[Project, Run]:
    """The project and its verdicts, or for a closed season those that it was closed with."""
    view = project.in_season(year)
    return (project, run) if view is project else (view, view.runs.current("verdicts") or run)


def model_behind(project: Project, run: Run) -> Run | None:
    """The trained model that gave these verdicts, if the project still has it."""
    with suppress(InputError):
        if model_id := run.inputs.get("model"):
            return project.runs.get("model", model_id)
    return None


def warnings(project: Project, run: Run) -> list[str]:
    """What makes verdicts doubtful even while they are up to date."""
    missing = project.missing_data()
    return [*([missing] if missing else []), *model_warnings(project, model_behind(project, run))]


def common_problem(run: Run, years: list[int]) -> str:
    """Where many fields have no verdict in these seasons, the commonest reason. Otherwise empty."""
    counts = run.summary_as(VerdictsSummary).counts
    totals = pd.DataFrame([counts.get(year, {}) for year in years]).sum()
    if totals.get(NOT_ASSESSABLE, 0) <= MANY_UNASSESSED * totals.sum():
        return ""
    chosen = [("status", "==", NOT_ASSESSABLE), ("year", "in", years), ("reason", "!=", NO_DATA)]
    reasons = run.table("verdicts", ["reason"], chosen)["reason"].value_counts()
    kinds = reasons.groupby(reasons.index.str.replace(r"\d+", "", regex=True))
    kind = kinds.sum().idxmax()
    return (
        f"{kinds.sum()[kind]:,} field-seasons have no verdict for a reason like this: {kinds.idxmax()[kind]}"
    )


def caveats(project: Project, run: Run) -> list[str]:
    """The warnings, and all else that belongs in the notes of a command that uses these verdicts."""
    summary, model, notes = (
        run.summary_as(VerdictsSummary),
        model_behind(project, run),
        warnings(project, run),
    )
    if summary.as_of:
        notes.append(f"Provisional verdicts rest on the dates up to {summary.as_of}.")
    if summary.unvalidated:
        notes.append(
            f"For {counted(summary.unvalidated, 'verdict')} the model does not apply, and the risk only "
            "ranks how much grass is left standing, and is unvalidated. Labels would let a model learn them."
        )
    if not run.inputs.get("model"):
        notes.append(
            "The starter model has not been validated here. Labels or visit outcomes let `grazing train` "
            "check it and improve on it."
        )
    elif model and (source := model.summary_as(ModelSummary).source):
        notes.append(f"The model comes from the project {source!r}, and has not been validated here.")
    if summary.seen_in_training:
        notes.append(
            "The starter model was trained on some of these very sites, so its verdicts here are no "
            "evidence of its accuracy."
        )
    return notes
