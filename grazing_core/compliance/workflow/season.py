"""A season week by week: bringing it up to date, and closing it."""

import pandas as pd

from grazing_core.compliance.workflow.changes import RULE, VERDICT, record_update
from grazing_core.compliance.workflow.checks import check_batches, checks_run
from grazing_core.compliance.workflow.scheme import rules_of
from grazing_core.detection.workflow.batches import read_season
from grazing_core.detection.workflow.detect import detect, verdicts_run
from grazing_core.detection.workflow.verdicts import VerdictsSummary
from grazing_core.errors import InputError
from grazing_core.intake.workflow.fetch.weekly import fetch_new_dates
from grazing_core.labels import NOT_MET
from grazing_core.project import history
from grazing_core.project.closing import CLOSING, Closing, change_number, closings
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.series import has_series
from grazing_core.result import Result
from grazing_core.wording import counted

_FROZEN_WITH_IT = ("fields", "imagery", "imported_series", "labels", "events", "rules", "holding_column")


def update(project: ProjectLike, *, fetch: bool = True, stac_url: str | None = None) -> Result:
    """Fetch new dates from the catalogue last used, if any, then judge the fields and check the rules.

    If the fetch fails, the results are still brought up to date with what is there, and then the error is
    raised. `stac_url` gives the catalogue's address again, where it holds a key: the project stores none.
    """
    project = Project.open(project)
    had_results, fetched, failure = project.runs.ids("verdicts")["verdicts"], None, None
    try:
        fetched = fetch_new_dates(project, stac_url) if fetch else None
    except InputError as error:
        if not has_series(project):
            raise
        failure = error
    notes = [*(fetched.notes if fetched else []), *detect(project).notes]
    if rules_of(project):
        checks_run(project)
    if failure:
        raise InputError(f"{failure}\nThe results are up to date with the dates that the project has.")
    changes = record_update(project)
    words = change_sentence(changes) if had_results else "These are the project's first results."
    facts = {
        "new_dates": fetched["new_dates"] if fetched else {},
        "changes": len(changes),
        "fields_changed": changes["field_id"].nunique(),
        "by_kind": changes["what"].value_counts().to_dict(),
        "closed": sorted(closings(project)),
    }
    return Result(" ".join([*([fetched.summary] if fetched else []), "Up to date.", words]), facts, notes)


def change_sentence(changes: pd.DataFrame) -> str:
    if changes.empty:
        return "Nothing has changed."
    of_rules, of_verdicts = changes["what"].str.startswith(RULE), changes["what"] == VERDICT
    parts = []
    if of_rules.any():
        broken = (of_rules & (changes["after"] == NOT_MET)).sum()
        parts.append(f"{counted(of_rules.sum(), 'result')} of rules ({broken:,} now not met)")
    if of_verdicts.any():
        parts.append(counted(of_verdicts.sum(), "verdict"))
    if of_events := (~of_rules & ~of_verdicts).sum():
        parts.append(f"{counted(of_events, 'list')} of dated events")
    return f"Changed on {counted(changes['field_id'].nunique(), 'field')}: {', '.join(parts)}."


def close(project: ProjectLike, *, year: int) -> Result:
    """Freeze a season with its data, model, rules and reviews, brought up to date first. `undo` reopens."""
    project, notes = Project.open(project), []
    if year not in closings(project):
        notes = _close(project, year)
    closing = closings(project)[year]
    number = change_number(project, closing)
    return Result(
        f"The {project.in_season(year).season.name(year)} season is closed, as of {closing.created[:10]}. "
        "Later data, models, rules and releases leave it as it is.",
        {"year": year, "id": number, "closed": closing.created},
        [*notes, f"To reopen it, run `grazing undo PROJECT {number}`."],
    )


def _close(project: Project, year: int) -> list[str]:
    verdicts = verdicts_run(project)
    if year not in (years := verdicts.summary_as(VerdictsSummary).years):
        raise InputError(f"There are no verdicts for {year}. Choose one of {', '.join(map(str, years))}.")
    if missing := project.missing_data():
        raise InputError(f"The season stays open. {missing}")
    checks = checks_run(project, verdicts) if rules_of(project) else None
    inputs = project.versions(*_FROZEN_WITH_IT) | verdicts.inputs
    inputs |= {"verdicts": verdicts.id, "checks": checks.id if checks else None}
    with project.runs.transaction():
        closing = project.runs.create(CLOSING, inputs, Closing(year), keep=True, current=False)
        with closing as draft, draft.appending("checks") as append:
            # With reviews and visits applied, since those that come later must not change it.
            for settled in check_batches(project, checks, year) if checks else ():
                append(settled)
        history.record(project, f"Closed the {project.season.name(year)} season", {CLOSING: draft.run.id})
    if provisional := int(read_season(verdicts, "verdicts", year, ["provisional"])["provisional"].sum()):
        return [f"The data of {counted(provisional, 'field')} end before the season does, and will stay so."]
    return []
