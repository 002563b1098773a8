"""Closing the loop: taking a filled-in visit list back, and what the visits say about all fields."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from grazing_core.commands import option_keywords
from grazing_core.compliance.workflow.checks import read_checks
from grazing_core.errors import InputError
from grazing_core.ids import among
from grazing_core.inspection.method.estimates import SeasonResult, is_find, season_result, visit_weights
from grazing_core.inspection.views.text import result_sentences, undecided_note
from grazing_core.inspection.workflow.archive import ENTRY_COLUMNS, issued_plan, latest_plan, plan_summary
from grazing_core.inspection.workflow.candidates import looked_up
from grazing_core.labels import CANNOT_TELL, LABELS, NOT_GRASS, NOT_MET, OUTCOMES, SEEN
from grazing_core.project import records
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.records import standing_outcomes, visits_made
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.tables.dates import is_future
from grazing_core.sources.tables.labels import WordMap
from grazing_core.sources.tables.visit_sheets import on_the_list, read_visit_sheet
from grazing_core.wording import counted, listed


@dataclass(frozen=True)
class Entry:
    """What someone wrote about a planned field: text for any of `ENTRY_COLUMNS`."""

    plan_id: str
    field_id: str
    cells: dict[str, Any]


def record_outcomes(project: Project, entries: Sequence[Entry]) -> list[tuple[records.Outcome, str]]:
    """Store what is new, all or none. Returns each stored row with the outcome that it replaced, or "".

    An entry changes only the cells that it names, so two people can fill in one list at the same time.
    One that empties them all takes the field's outcome back.
    """
    plans = {plan_id: issued_plan(project, plan_id) for plan_id in {entry.plan_id for entry in entries}}
    years = {plan_id: plan_summary(run).year for plan_id, run in plans.items()}
    planned = {plan_id: set(run.table("visits", ["field_id"])["field_id"]) for plan_id, run in plans.items()}
    with records.amending(project, records.Outcome) as (history, new):
        standing = {(row.plan_id, row.field_id): row for row in history}
        replaced = []
        for entry in entries:
            if entry.field_id not in planned[entry.plan_id]:
                raise InputError(f"Field {entry.field_id!r} is not on plan {entry.plan_id}. Check the id.")
            blank = records.Outcome(entry.plan_id, entry.field_id, years[entry.plan_id])
            before = standing.get((entry.plan_id, entry.field_id), blank)
            after = replace(before, **entry.cells)
            if after != before:
                if any(getattr(after, name) for name in ENTRY_COLUMNS):
                    _check(after)
                new.append(after)
                replaced.append(before.outcome)
    return list(zip(new, replaced))


def _check(entry: records.Outcome) -> None:
    if entry.outcome not in OUTCOMES:
        raise InputError(
            f"Field {entry.field_id!r} needs an outcome, so nothing was saved. "
            f"Choose one of: {', '.join(OUTCOMES)}."
        )
    if entry.visit_date and (is_future(day := pd.Timestamp(entry.visit_date)) or day.year < entry.year):
        when = "lies in the future" if is_future(day) else f"is before the {entry.year} season"
        raise InputError(
            f"The visit to field {entry.field_id!r} is dated {day:%d %B %Y}, which {when}, so nothing was "
            "saved. Correct the date, or delete it."
        )


def season_outcomes(project: Project, year: int) -> pd.Series:
    """What was last seen on each field that any plan has visited in a season, by its id."""
    visits = visits_made(project)
    return visits[visits["year"] == year].set_index("field_id")["outcome"]


def visits_with_outcomes(project: Project, plan: Run) -> pd.DataFrame:
    """The plan's list with what has been entered so far."""
    entries = standing_outcomes(project, plan)[["field_id", *ENTRY_COLUMNS]]
    return plan.table("visits").merge(entries, how="left", on="field_id")


def outcomes_table(project: Project) -> pd.DataFrame:
    """The latest plan's list with its outcomes, then the outcomes of any plan that `repair` has set aside."""
    entries = standing_outcomes(project)[["field_id", "year", *ENTRY_COLUMNS, "plan_id"]]
    orphans = entries[~entries["plan_id"].isin(_kept_ids(project))]
    if project.runs.is_frozen or orphans.empty:
        return _visits_with_finds(project, issued_plan(project))
    if plan := latest_plan(project):
        return pd.concat([_visits_with_finds(project, plan), orphans], ignore_index=True)
    return orphans.reset_index(drop=True)


def _visits_with_finds(project: Project, plan: Run) -> pd.DataFrame:
    visits = visits_with_outcomes(project, plan)
    return visits.assign(found=_finds(plan, visits, _checks(project, plan, visits)), plan_id=plan.id)


def _kept_ids(project: Project) -> list[str]:
    return project.runs.manifest().kept.get("plan", [])


def _finds(plan: Run, fields: pd.DataFrame, checks: pd.DataFrame | None = None) -> pd.Series:
    """For each field's `outcome` 1, 0, or NaN without a visit.

    Under rules, a find is a breach that a person has established. The pictures alone make none.
    A plan of release 0.1.0 knows of no declarations.
    """
    outcomes = fields["outcome"]
    found = is_find(outcomes, plan_summary(plan).target, fields.get("declared_grass", False))
    if checks is None:
        return found
    breaches = checks[(checks["result"] == NOT_MET) & (checks["settled_by"] != "")]
    established = among(fields["field_id"], breaches["field_id"])
    return found.where(outcomes.isin(NOT_GRASS), 0).mask(established, 1).where(found.notna())


def _checks(project: Project, plan: Run, fields: pd.DataFrame) -> pd.DataFrame | None:
    """The season's, by the latest pictures under the plan's rules. None until one of `fields` is visited."""
    if not (issued := plan.inputs.get("checks")) or not fields["outcome"].isin(SEEN).any():
        return None
    year = plan_summary(plan).year
    run = project.in_season(year).runs.current("checks")
    if not run or run.inputs["rules"] != plan.inputs["rules"]:
        run = project.runs.get("checks", issued)
    # Read past any closing, since a visit that was made after it is still a find.
    return read_checks(project.as_of(run), run, year)


def _undecided(selection: pd.DataFrame, checks: pd.DataFrame | None) -> tuple[str, ...]:
    """The visited fields that are no find, with a rule that their outcome does not settle."""
    if checks is None:
        return ()
    no_find = selection[(selection["found"] == 0) & (selection["visit"] > 0)].sort_values("visit")["field_id"]
    unsettled = checks[checks["result"].isin([NOT_MET, CANNOT_TELL])]
    return tuple(no_find[among(no_find, unsettled["field_id"])])


def plan_result(project: Project, plan: Run) -> SeasonResult:
    selection = _selection_with_outcomes(project, plan)
    checks = _checks(project, plan, selection)
    selection["found"] = _finds(plan, selection, checks)
    return replace(season_result(selection), undecided=_undecided(selection, checks))


def training_labels(project: Project) -> pd.DataFrame:
    """Imported labels and visit outcomes: `field_id`, `year`, `label`, `weight` and `source`.

    A plan sends inspectors to the riskiest fields, so its outcomes overstate how common finds are.
    Each is weighted by one over its probability of selection, scaled so that a plan's weights average 1,
    like an imported label. A visit replaces an imported label of the same field and season. The outcomes
    of a plan that has been set aside count alike, since their probabilities went with it.
    """
    tables = [project.labels()[["field_id", "year", "label"]].assign(weight=1.0, source="label")]
    for plan_id, visits in visits_made(project).groupby("plan_id"):
        weight = pd.Series(1.0, visits.index)
        if plan_id in _kept_ids(project):
            plan = issued_plan(project, plan_id)
            selection = _selection_with_outcomes(project, plan).set_index("field_id")
            # The weights ask only which visits were made, so no rule is checked.
            weight = visits["field_id"].map(visit_weights(selection.assign(found=_finds(plan, selection))))
        labels = visits[["field_id", "year"]].assign(label=visits["outcome"], weight=weight / weight.mean())
        tables.append(labels.assign(source="visit"))
    known = pd.concat(tables).drop_duplicates(["field_id", "year"], keep="last")
    return known[known["label"].isin(LABELS)].reset_index(drop=True)


def _selection_with_outcomes(project: Project, plan: Run) -> pd.DataFrame:
    selection = plan.table("selection", filters=[("forced_out", "==", False)])
    entered = standing_outcomes(project, plan).set_index("field_id")["outcome"]
    outcome = looked_up(selection["field_id"], entered).fillna(selection["earlier_outcome"])
    if "planned_earlier" in selection:  # Those fields count with what their own plan's visits found.
        seen = looked_up(selection["field_id"], season_outcomes(project, plan_summary(plan).year))
        outcome = outcome.mask(selection["planned_earlier"], seen)
    return selection.assign(outcome=outcome)


@option_keywords(plan="plan_id", map="mapping")
def outcomes(
    project: ProjectLike,
    file: Path | str | None = None,
    *,
    plan_id: str | None = None,
    mapping: WordMap | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
) -> Result:
    """Store the outcomes in `file`, if any, and return the hit rates, lift and rate among all fields.

    Rows without an outcome change nothing, so each inspector can return a copy of the same sheet.
    `mapping` says what other words mean, as in `{"cattle": "grazed"}`.
    """
    project, log = Project.open(project), Log()
    plan, stored, lines = issued_plan(project, plan_id), [], []
    if file is not None:
        with reading(file, "--sheet"):
            rows = read_visit_sheet(file, mapping, date_order, log, sheet)
            plan = _plan_of(project, rows, plan, chosen=plan_id is not None)
            planned = plan.table("visits", ["rank", "field_id"]).set_index("rank")["field_id"].to_dict()
            stored = record_outcomes(project, _entries(project, plan, on_the_list(rows, planned, log)))
        lines.append(f"Stored {counted(len(stored), 'new or changed outcome')} for plan {plan.id}.")
    if changed := [row.field_id for row, before in stored if before not in ("", row.outcome)]:
        log.note(f"The sheet replaces the earlier outcome of {listed(changed)}. Both stay in the records.")
    result = plan_result(project, plan)
    if result.undecided:
        log.note(undecided_note(result))
    lines += result_sentences(result, plan_summary(plan))
    return Result("\n".join(lines), {"plan_id": plan.id, "stored": len(stored), **asdict(result)}, log.notes)


def _plan_of(project: Project, rows: pd.DataFrame, default: Run, *, chosen: bool) -> Run:
    """The probabilities belong to one plan, so an outcome must never land on another."""
    named = rows["plan_id"].dropna().unique().tolist()
    if len(named) > 1:
        raise InputError(f"It mixes the plans {listed(named)}. Import the rows of one plan at a time.")
    plan = issued_plan(project, named[0]) if named else default
    if chosen and plan.id != default.id:
        raise InputError(f"It belongs to plan {plan.id}, not to {default.id}. Choose that plan.")
    summary = plan_summary(plan)
    if (rows["year"].dropna() != summary.year).any():
        raise InputError(
            f"Its year column differs from the season of plan {plan.id}, {summary.season}. "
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
