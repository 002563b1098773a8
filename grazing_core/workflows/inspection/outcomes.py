"""Closing the loop: what the visits found, what that says about all fields, and the labels it yields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.inspection.estimates import SeasonResult, is_find, season_result, visit_weights
from grazing_core.labels import LABELS, NOT_VISITED, OUTCOMES
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.workflows.inspection.plan_archive import ENTRY_COLUMNS, issued_plan


@dataclass(frozen=True)
class Entry:
    """What someone wrote about a planned field: text for any of `ENTRY_COLUMNS`."""

    plan_id: str
    field_id: str
    cells: dict[str, Any]


def standing_outcomes(project: Project, plan: Run | None = None) -> pd.DataFrame:
    """The latest entry for each field of each plan, or of one plan; oldest first."""
    entries = records.history(project, records.Outcome).drop_duplicates(["plan_id", "field_id"], keep="last")
    return entries[entries["plan_id"] == plan.id] if plan else entries


def visits_made(project: Project) -> pd.DataFrame:
    """What was last seen on each visited field in each season."""
    entries = standing_outcomes(project)
    return entries[entries["outcome"] != NOT_VISITED].drop_duplicates(["field_id", "year"], keep="last")


def record_outcomes(project: Project, entries: Sequence[Entry]) -> list[tuple[records.Outcome, str]]:
    """Store what is new, all or none. Returns each stored row with the outcome that it replaced, or "".

    An entry changes only the cells that it names, so two people can fill in one list at the same time.
    """
    plans = {plan_id: issued_plan(project, plan_id) for plan_id in {entry.plan_id for entry in entries}}
    planned = {plan_id: set(run.table("visits", ["field_id"])["field_id"]) for plan_id, run in plans.items()}
    with records.amending(project, records.Outcome) as (history, new):
        standing = {(row.plan_id, row.field_id): row for row in history}
        replaced = []
        for entry in entries:
            if entry.field_id not in planned[entry.plan_id]:
                raise InputError(f"Field {entry.field_id!r} is not on plan {entry.plan_id}. Check the id.")
            blank = records.Outcome(entry.plan_id, entry.field_id, plans[entry.plan_id].summary["year"])
            before = standing.get((entry.plan_id, entry.field_id), blank)
            after = replace(before, **entry.cells)
            if after != before:
                if after.outcome not in OUTCOMES:
                    raise InputError(
                        f"Field {entry.field_id!r} needs an outcome, so nothing was saved. "
                        f"Choose one of: {', '.join(OUTCOMES)}."
                    )
                new.append(after)
                replaced.append(before.outcome)
    return list(zip(new, replaced))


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
    known = pd.concat(tables).drop_duplicates(["field_id", "year"], keep="last")
    return known[known["label"].isin(LABELS)].reset_index(drop=True)


def _selection_with_finds(project: Project, plan: Run) -> pd.DataFrame:
    selection = plan.table("selection", filters=[("forced_out", "==", False)])
    entered = standing_outcomes(project, plan).set_index("field_id")["outcome"]
    outcome = selection["field_id"].map(entered).astype("str").fillna(selection["earlier_outcome"])
    return selection.assign(found=is_find(outcome, plan.summary["target"]))
