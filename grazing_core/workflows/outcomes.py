"""Closing the loop: what the visits found, what that says about all fields, and the labels it yields."""

from collections.abc import Sequence

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.inspection.estimates import SeasonResult, is_find, season_result, visit_weights
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.plan_archive import ENTRY_COLUMNS, NOT_VISITED, OUTCOMES, issued_plan


def standing_outcomes(project: Project, plan: Run | None = None) -> pd.DataFrame:
    """The latest entry for each field of each plan, or of one plan; oldest first."""
    entries = records.history(project, records.Outcome).drop_duplicates(["plan_id", "field_id"], keep="last")
    return entries[entries["plan_id"] == plan.id] if plan else entries


def visits_made(project: Project) -> pd.DataFrame:
    """What was last seen on each visited field in each season."""
    entries = standing_outcomes(project)
    return entries[entries["outcome"] != NOT_VISITED].drop_duplicates(["field_id", "year"], keep="last")


def record_outcomes(project: Project, entries: Sequence[records.Outcome]) -> int:
    """Store the entries that say something new, all or none, and return how many they were."""
    planned = {
        plan_id: set(issued_plan(project, plan_id).table("visits", ["field_id"])["field_id"])
        for plan_id in {entry.plan_id for entry in entries}
    }
    for entry in entries:
        if entry.field_id not in planned[entry.plan_id]:
            raise InputError(f"Field {entry.field_id!r} is not on plan {entry.plan_id}. Check the id.")
        if entry.outcome not in OUTCOMES:
            raise InputError(f"{entry.outcome!r} is not an outcome. Choose one of: {', '.join(OUTCOMES)}.")
    standing = standing_outcomes(project).drop(columns="entered")
    known = {records.Outcome(*row) for row in standing.itertuples(index=False)}
    new = [entry for entry in entries if entry not in known]
    records.append(project, new)
    return len(new)


def visits_with_outcomes(project: Project, plan: Run) -> pd.DataFrame:
    """The plan's list with what has been entered so far, and `found`: 1, 0 or NaN."""
    entries = standing_outcomes(project, plan)[["field_id", *ENTRY_COLUMNS]]
    visits = plan.table("visits").merge(entries, how="left", on="field_id")
    return visits.assign(found=is_find(visits["outcome"], plan.summary["target"]), plan_id=plan.id)


def plan_result(project: Project, plan: Run) -> SeasonResult:
    return season_result(_selection_with_finds(project, plan))


def training_labels(project: Project) -> pd.DataFrame:
    """Imported labels and visit outcomes: `field_id`, `year`, `label`, `weight` and `source`.

    A plan sends inspectors to the riskiest fields, so its outcomes overstate how common unused fields are.
    Each is weighted by one over its probability of selection, scaled so that a plan's weights average 1,
    like an imported label. A visit replaces an imported label of the same field and season.
    """
    tables = [project.labels()[["field_id", "year", "label"]].assign(weight=1.0, source="label")]
    for plan_id, visits in visits_made(project).groupby("plan_id"):
        selection = _selection_with_finds(project, issued_plan(project, plan_id)).set_index("field_id")
        weight = visits["field_id"].map(visit_weights(selection))
        labels = visits[["field_id", "year"]].assign(label=visits["outcome"], weight=weight / weight.mean())
        tables.append(labels.assign(source="visit"))
    return pd.concat(tables).drop_duplicates(["field_id", "year"], keep="last").reset_index(drop=True)


def _selection_with_finds(project: Project, plan: Run) -> pd.DataFrame:
    selection = plan.table("selection", filters=[("forced_out", "==", False)])
    entered = standing_outcomes(project, plan).set_index("field_id")["outcome"]
    outcome = selection["field_id"].map(entered).astype("str").fillna(selection["earlier_outcome"])
    return selection.assign(found=is_find(outcome, plan.summary["target"]))
