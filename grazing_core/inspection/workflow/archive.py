"""Issued plans. Each is a kept run, so it and everything it was made from stay as they were."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.labels import OUTCOMES
from grazing_core.project import records
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.project.runs import Runs
from grazing_core.result import Result
from grazing_core.wording import counted

ENTRY_COLUMNS = ["outcome", "visit_date", "inspector", "note"]


@dataclass(frozen=True)
class Succession:
    """Whether a plan calls off the open visits of its season's earlier plans."""

    afresh: bool = False


def latest_plan(project: Project) -> Run | None:
    """Where `repair` has set the latest plan aside, the one before it."""
    return project.runs.current("plan") or next(reversed(project.runs.kept("plan")), None)


def issued_plan(project: Project, plan_id: str | None = None) -> Run:
    """The plan with this id, or else the latest."""
    if (latest := latest_plan(project)) is None:
        why = "No plan has been issued yet."
        if records.count(project, records.Outcome):
            why = "The project's plan was set aside as damaged. Its outcomes are kept, and count as labels."
        raise InputError(f"{why} Make a plan with `grazing plan PROJECT --visit 4%`.")
    if plan_id in (None, latest.id):
        return latest
    issued = {run.id: run for run in project.runs.kept("plan")}
    if plan_id not in issued:
        raise InputError(f"This project has no plan {plan_id!r}. Its plans are: {', '.join(issued)}.")
    return issued[plan_id]


def plan_summary(plan: Run) -> PlanSummary:
    return plan.summary_as(PlanSummary)


def plan_title(plan: Run) -> str:
    summary = plan_summary(plan)
    return f"Season {summary.season}, {counted(summary.visits, 'visit')}, plan {plan.id}"


def as_issued(project: Project, plan: Run) -> tuple[Project, list[str]]:
    """The project as it was when the plan was issued, and the kinds of run that it has lost since."""
    then = project.as_of(plan)
    used = then.runs.manifest().current
    kept = {kind: run_id for kind, run_id in used.items() if project.runs.is_whole(kind, run_id)}
    then.runs = Runs(project.root, kept)
    return then, [kind for kind in used if kind not in kept]


def has_fields(then: Project, lost: list[str]) -> bool:
    """Whether what `as_issued` gave still knows the plan's fields, which may be those of imported series."""
    return "fields" not in lost and any(then.runs.ids("fields", "imported_series").values())


def open_visits(project: Project, plans: Sequence[Run], year: int) -> set[str]:
    """The fields that these plans, oldest first, still wait for in a season.

    Any outcome ends the wait, "not visited" too, and so does a later plan that was made afresh.
    """
    waiting: set[str] = set()
    for plan in plans:
        if plan_summary(plan).year == year:
            listed = set(plan.table("visits", ["field_id"])["field_id"])
            still_open = listed - set(records.standing_outcomes(project, plan)["field_id"])
            waiting = still_open if plan.settings_as(Succession).afresh else waiting | still_open
    return waiting


def plans(project: ProjectLike) -> Result:
    """List the issued plans, oldest first."""
    issued = Project.open(project).runs.kept("plan")
    listing = [{"plan_id": run.id, "issued": run.created, **asdict(plan_summary(run))} for run in issued]
    return Result("\n".join(map(plan_title, issued)) or "No plan has been issued yet.", {"plans": listing})


def visit_sheet(plan: Run) -> pd.DataFrame:
    """The list to take outdoors: empty columns to fill in, and the plan's id to bring them back by."""
    visits = plan.table("visits")
    blank = pd.Series(None, visits.index, "str")
    sheet = visits.assign(**dict.fromkeys(ENTRY_COLUMNS, blank), plan_id=plan.id)
    sheet["outcome"] = pd.Categorical(blank, OUTCOMES)
    first = ["rank", "field_id", "selected_by", "probability_of_selection", *ENTRY_COLUMNS]
    return sheet[[*first, *(column for column in sheet if column not in first)]]
