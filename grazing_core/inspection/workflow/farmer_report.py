"""The report for one holding, and the wording that a project keeps for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from grazing_core import labels, progress
from grazing_core.compliance.workflow.scheme import holding_column, rules_of
from grazing_core.detection.views.series_chart import Span
from grazing_core.errors import InputError
from grazing_core.ids import among
from grazing_core.inspection.views import farmer_report as words
from grazing_core.inspection.views.farmer_report import FarmerReport, FieldPage, Finding
from grazing_core.inspection.views.farmer_wording import Wording, usual_wording, with_reasons
from grazing_core.inspection.workflow.archive import latest_plan
from grazing_core.inspection.workflow.declarations import use_columns
from grazing_core.inspection.workflow.findings import COLOURS, Findings, evidence_used, field_map
from grazing_core.inspection.workflow.plan import Population
from grazing_core.project import history, outputs
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.run import Run
from grazing_core.result import Result
from grazing_core.sources.encodings import read_text
from grazing_core.sources.tables.cells import column_text
from grazing_core.sources.tables.columns import find_column
from grazing_core.wording import listed, quoted

_WORST_FIRST = pd.Index(
    [
        *labels.RESULTS,
        labels.SUSPECT,
        labels.NOT_GRASSLAND,
        labels.UNCERTAIN,
        labels.NOT_ASSESSABLE,
        labels.OK,
    ]
)
_ASKED_ABOUT = (labels.NOT_MET, labels.CANNOT_TELL, labels.SUSPECT)


def report_wording(
    project: ProjectLike, file: Path | str | None = None, *, output: Path | str | None = None
) -> Result:
    """Set the wording of the farmer's report from `file`, or write the one in use to `output` to edit it."""
    project, notes = Project.open(project), list[str]()
    if file is not None:
        path = Path(file).expanduser()
        set_wording(project, read_text(path), f"from {path.name}")
    whose = "the project's own" if project.runs.ids("wording")["wording"] else "the usual"
    sentence = f"The farmer's report has {whose} wording."
    text = wording_text(project)
    if output is None:
        return Result(sentence, {"wording": text})
    with outputs.writing(project, Path(output).expanduser(), notes) as draft:
        draft.write_text(text, encoding="utf-8")
    return Result(f"{sentence} Wrote it to {output}.", {"wording": text}, notes)


def wording_text(project: Project) -> str:
    """The wording to edit, with the sentences of the latest results' reasons."""
    run = project.runs.current("checks" if rules_of(project) else "verdicts")
    return with_reasons(_stored_wording(project), _reasons_in(run.path) if run else ())


def _stored_wording(project: Project) -> str:
    run = project.runs.current("wording")
    return str(run.table("wording")["text"].iloc[0]) if run else usual_wording()


@lru_cache(maxsize=2)
def _reasons_in(folder: Path) -> frozenset[str]:
    run = Run.read(folder)
    batches = run.batches(run.kind, ["reason"])
    return frozenset(reason for rows in batches for reason in rows["reason"].dropna().unique())


def set_wording(project: Project, text: str, source: str) -> None:
    Wording.parse(text)
    part = history.Part("wording", pd.DataFrame({"text": [text]}))
    history.supply(project, f"Set the wording of the farmer's report {source}", [part])


def column_of_holdings(project: Project, found: Findings) -> str | None:
    """The season's own, or else today's, or the one that the latest plan went by."""
    plan = latest_plan(project)
    planned_by = plan.settings_as(Population).holding_column if plan else None
    return holding_column(found.source) or holding_column(project) or planned_by


def with_holdings(project: Project, found: Findings) -> pd.DataFrame:
    """The season's fields, worst first, with their `holding` and whether the farmer `needs_reply`."""
    if not (column := column_of_holdings(project, found)):
        raise InputError(
            "No column of the fields is known to name holdings. "
            "Name it with `grazing rules PROJECT --holding-column NAME`."
        )
    table = found.table
    not_as_declared = (table["result"] == labels.NOT_GRASSLAND) & table["declared_grass"]
    # Data that the office lacks are not the farmer's to make up for.
    unseen = (table["result"] == labels.CANNOT_TELL) & found.season.without_data[table.index]
    table = table.assign(
        holding=column_text(found.season.fields, column),
        needs_reply=(table["result"].isin(_ASKED_ABOUT) & ~unseen) | not_as_declared,
        severity=_WORST_FIRST.get_indexer(table["result"]),
    )
    return table.sort_values(["needs_reply", "severity", "field_id"], ascending=[False, True, True])


def farmer_report(project: Project, found: Findings, holding: str) -> FarmerReport:
    table = with_holdings(project, found)
    own = table[table["holding"] == holding.strip()]
    if own.empty or not holding.strip():
        raise InputError(
            f"No field with a result in {found.name} belongs to the holding {quoted(holding)}. "
            f"The holdings are {listed(table.loc[table['holding'] != '', 'holding'].unique(), 10)}."
        )
    own, say = own.assign(rank=range(1, len(own) + 1)), Wording.parse(_stored_wording(project))
    say = replace(
        say, common={"holding": holding, "season": found.name, "today": say.date(pd.Timestamp.now())}
    )
    drawing = field_map(found.source, found.season.year, own["field_id"], own, own["result"].map(COLOURS))
    results = found.season.checks if found.season.by_rules else own
    results = results[among(results["field_id"], own["field_id"])]
    pages, english = _pages(say, found, own, results), say.untranslated(results["reason"])
    return FarmerReport(say, project.simulated, found.calendar_years, own, drawing, pages, english)


def _pages(say: Wording, found: Findings, own: pd.DataFrame, checks: pd.DataFrame) -> Iterator[FieldPage]:
    source, year = found.source, found.season.year
    season, rules = source.season, {rule.name: rule for rule in rules_of(source)}
    # The other columns of the parcel file may be the agency's own notes.
    fields = found.season.fields
    in_rules = {find_column(fields, name) for rule in rules.values() for name in rule.where}
    declared = [name for name in fields if name in in_rules or name in use_columns(fields)]
    for row, evidence in zip(own.itertuples(), evidence_used(source, own["field_id"].tolist(), year)):
        progress.report("Writing a page for each field", row.rank, len(own))
        results, periods = [Finding(say("use"), "", row.result, row.reason)], []
        if rules:
            results = []
            for check in checks[checks["field_id"] == row.field_id].itertuples():
                rule = rules[check.rule]
                demand = words.demand_words(say, rule, season, year)
                results.append(Finding(f"{say('rule')}: {rule.name}", demand, check.result, check.reason))
            periods = [Span(f"{say('rule')}: {row.rule}", *rules[row.rule].period(season, year))]
        yield FieldPage(
            number=row.rank,
            field_id=row.field_id,
            needs_reply=row.needs_reply,
            declared=words.declared_words(say, evidence.field, declared),
            seen=words.seen_words(say, evidence, row.visit_outcome, row.visit_date),
            findings=results,
            evidence=evidence,
            chart=words.greenness_chart(say, evidence, periods),
        )
