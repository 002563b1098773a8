"""`grazing outcomes`: take a filled-in visit list back, and say what the visits found."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from grazing_core.display.inspection_text import result_sentences
from grazing_core.errors import InputError
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.runs import Run
from grazing_core.result import Result
from grazing_core.sources.label_words import WordMap
from grazing_core.sources.notices import Log, counted, listed, reading
from grazing_core.sources.visit_sheets import on_the_list, read_visit_sheet
from grazing_core.workflows.inspection.outcomes import Entry, plan_result, record_outcomes, standing_outcomes
from grazing_core.workflows.inspection.plan_archive import ENTRY_COLUMNS, issued_plan


def outcomes(
    project: ProjectLike,
    file: Path | str | None = None,
    *,
    plan_id: str | None = None,
    mapping: WordMap | None = None,
    date_order: str | None = None,
) -> Result:
    """Store the outcomes in `file`, if any, and return the hit rates, lift and rate among all fields.

    Rows without an outcome change nothing, so each inspector can return a copy of the same sheet.
    `mapping` says what other words mean, as in `{"cattle": "grazed"}`.
    """
    project, log = Project.open(project), Log()
    plan, stored, lines = issued_plan(project, plan_id), [], []
    if file is not None:
        with reading(file):
            rows = read_visit_sheet(file, mapping, date_order, log)
            plan = _plan_of(project, rows, plan, chosen=plan_id is not None)
            planned = plan.table("visits", ["rank", "field_id"]).set_index("rank")["field_id"].to_dict()
            stored = record_outcomes(project, _entries(project, plan, on_the_list(rows, planned, log)))
        lines.append(f"Stored {counted(len(stored), 'new or changed outcome')} for plan {plan.id}.")
    if changed := [row.field_id for row, before in stored if before not in ("", row.outcome)]:
        log.note(f"The sheet replaces the earlier outcome of {listed(changed)}. Both stay in the records.")
    result = asdict(plan_result(project, plan))
    lines += result_sentences(result, plan.summary["target"])
    return Result("\n".join(lines), {"plan_id": plan.id, "stored": len(stored), **result}, log.notes)


def _plan_of(project: Project, rows: pd.DataFrame, default: Run, *, chosen: bool) -> Run:
    """The probabilities belong to one plan, so an outcome must never land on another."""
    named = rows["plan_id"].dropna().unique().tolist()
    if len(named) > 1:
        raise InputError(f"It mixes the plans {listed(named)}. Import the rows of one plan at a time.")
    if named and chosen and named[0] != default.id:
        raise InputError(f"It belongs to plan {named[0]}, not to {default.id}. Choose that plan.")
    plan = issued_plan(project, named[0]) if named else default
    if (rows["year"].dropna() != plan.summary["year"]).any():
        raise InputError(
            f"Its year column differs from the season of plan {plan.id}, {plan.summary['season']}. "
            "Choose its plan with --plan, or correct the year."
        )
    return plan


def _entries(project: Project, plan: Run, rows: pd.DataFrame) -> list[Entry]:
    """Empty cells keep what is known, unless the outcome changes: then the old note and name go too."""
    before = standing_outcomes(project, plan).set_index("field_id")["outcome"].to_dict()
    return [
        Entry(
            plan.id,
            row["field_id"],
            {
                name: row[name]
                for name in ENTRY_COLUMNS
                if row[name] or before.get(row["field_id"]) != row["outcome"]
            },
        )
        for row in rows[["field_id", *ENTRY_COLUMNS]].astype("str").fillna("").to_dict("records")
    ]
