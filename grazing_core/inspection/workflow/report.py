"""`grazing report`: a plan with its evidence, and the project's other results, in one printable file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from odc.geo.geobox import GeoBox

from grazing_core import __version__, progress
from grazing_core.commands import option_keywords
from grazing_core.detection.views.evidence import Evidence
from grazing_core.detection.views.verdicts import status_names, uncounted_sentence
from grazing_core.detection.workflow import registry
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.detection.workflow.verdicts import VerdictsSummary, caveats, read_verdicts, warnings
from grazing_core.errors import InputError
from grazing_core.imagery.archive import Imagery
from grazing_core.imagery.ground import DEGREES
from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.inspection.views import report as report_text
from grazing_core.inspection.views import text
from grazing_core.inspection.views.farmer_report import FarmerReport
from grazing_core.inspection.views.figures import PART_COLOURS
from grazing_core.inspection.views.report import Headline, Report, Sheet, write_report
from grazing_core.inspection.workflow.archive import (
    as_issued,
    has_fields,
    issued_plan,
    latest_plan,
    plan_summary,
)
from grazing_core.inspection.workflow.audit_report import audit_report
from grazing_core.inspection.workflow.candidates import begun_seasons, missing, texts
from grazing_core.inspection.workflow.doubts import doubts_sentence, is_doubtful
from grazing_core.inspection.workflow.farmer_report import farmer_report
from grazing_core.inspection.workflow.findings import (
    COLOURS,
    Findings,
    evidence_used,
    field_map,
    findings,
    last_day_used,
)
from grazing_core.inspection.workflow.outcomes import plan_result, visits_with_outcomes
from grazing_core.inspection.workflow.plan import Population
from grazing_core.labels import STATUSES
from grazing_core.project import outputs
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.records import with_visits
from grazing_core.project.run import Run
from grazing_core.project.series import has_series
from grazing_core.result import Result
from grazing_core.ui.views.section import Section
from grazing_core.wording import counted, listed

_OTHER_ANALYSES = ("pastures", "grassland")
# About a metre: the scenes of a field are those over one spot inside it.
_SPOT_DEGREES = 1e-5


@dataclass(frozen=True)
class InspectionPart:
    """`notes` are those that the command repeats."""

    title: str
    subtitle: str
    headline: Headline
    sections: list[Section]
    sheets: Iterator[Sheet]
    sheet_count: int
    notes: list[str]


@option_keywords(plan="plan_id", field="fields")
def report(
    project: ProjectLike,
    output: Path | str | None = None,
    *,
    plan_id: str | None = None,
    fields: Sequence[str] = (),
    holding: str | None = None,
    audit: bool = False,
    year: int | None = None,
    only: str | None = None,
) -> Result:
    """Write the report of the latest plan, or of `plan_id`, from the data as they were when it was issued.

    Before any plan, it covers the latest season's doubtful fields. With `fields`, it names no others.
    With a `holding` it writes that farmer's report instead, and with `audit` the auditor's. `year` picks
    another season than the latest. `only` is "pastures" or "grassland", for a report of that alone.
    """
    project = Project.open(project)
    if output and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so {Path(output).name!r} must end in .html.")
    fields = texts(fields)
    progress.report("Gathering the results")
    if sum([holding is not None, audit, bool(fields)]) > 1:
        raise InputError("Choose one report: for a holding, for an audit, or on some fields.")
    if only:
        if holding is not None or audit or fields or plan_id or year:
            raise InputError(
                "--only takes no plan, year, fields, holding or audit. Leave out one or the other."
            )
        return _of_one_analysis(project, output, only)
    if plan_id and year and year != (planned := plan_summary(issued_plan(project, plan_id)).year):
        raise InputError(f"Plan {plan_id} is for {planned}, not {year}. Leave out --year or --plan.")
    if holding is not None or audit:
        return _for_one_reader(project, output, plan_id, year, None if holding is None else str(holding))
    if year is not None and plan_id is None:
        issued = [run.id for run in project.runs.kept("plan") if plan_summary(run).year == year]
        plan_id = issued[-1] if issued else None
    others = [] if fields else _other_sections(project)
    part: InspectionPart | None = None
    if plan_id or (year is None and latest_plan(project)):
        plan = issued_plan(project, plan_id)
        plan_id, part = plan.id, _plan_part(project, plan, fields)
    elif fields or year or project.runs.current("verdicts") or (has_series(project) and not others):
        part = _verdicts_part(findings(project, verdicts_run(project.in_season(year)), year), fields)
    elif not others:
        raise InputError("There is nothing to report yet. Add imagery or series, then run `grazing detect`.")

    path = Path(output).expanduser() if output else report_path(project, plan_id, some_fields=bool(fields))
    return _write(project, path, part, others, plan_id)


def _of_one_analysis(project: Project, output: Path | str | None, kind: str) -> Result:
    if kind not in _OTHER_ANALYSES:
        raise InputError(f"Choose --only from {listed(_OTHER_ANALYSES)}, not {kind!r}.")
    if not (sections := _other_sections(project, [kind])):
        raise InputError(f"There is nothing to report yet. Run `grazing {kind} PROJECT` first.")
    path = Path(output).expanduser() if output else report_path(project, None).with_stem(kind)
    return _write(project, path, None, sections, None)


def _write(
    project: Project, path: Path, part: InspectionPart | None, others: list[Section], plan_id: str | None
) -> Result:
    content = Report(
        title=f"{part.title}: {project.name}" if part else project.name,
        subtitle=f"{part.subtitle if part else ''} Printed {date.today()}, Grazing Monitor {__version__}.",
        simulated=project.simulated,
        headline=part.headline if part else None,
        sections=[*(part.sections if part else []), *others],
        sheets=part.sheets if part else [],
        credit=report_text.credit(),
    )
    sheets, notes = (part.sheet_count, list(part.notes)) if part else (0, [])
    with outputs.writing(project, path, notes) as draft:
        write_report(content, draft)
    titles = [section.title for section in content.sections]
    with_sheets = f", with {counted(sheets, 'evidence sheet')}" if part else ""
    return Result(
        f"Wrote the report to {path}{with_sheets}.",
        {"path": str(path), "plan_id": plan_id, "sheets": sheets, "sections": titles},
        notes,
    )


def _for_one_reader(
    project: Project, output: Path | str | None, plan_id: str | None, year: int | None, holding: str | None
) -> Result:
    """The farmer's report, or without a holding the auditor's."""
    source, notes = project, list[str]()
    if plan_id:
        plan = issued_plan(project, plan_id)
        source, year = project.as_of(plan), plan_summary(plan).year
    year = year or max(begun_seasons(source, verdicts_run(source)), default=None)
    source = source.in_season(year)
    found = findings(source, verdicts_run(source), year)
    facts = {"year": found.season.year, "holding": holding, "fields": len(found.table)}
    content: Report | FarmerReport
    if holding is None:
        content, name, what = audit_report(project, found), "audit", f"the auditor's report on {found.name}"
    else:
        content, name = farmer_report(project, found, holding), f"holding-{quote(holding, safe='')}"
        facts |= {"fields": len(content.fields), "replies": int(content.fields["needs_reply"].sum())}
        what = f"the report for holding {holding} ({found.name}, {counted(len(content.fields), 'field')})"
        notes += warnings(found.source, found.verdicts)
        if content.untranslated:
            notes.append(
                f"Some reasons are still in English, such as {content.untranslated[0]!r} Translate them "
                "under [reasons] in the farmer's wording."
            )
    path = Path(output).expanduser() if output else project.root / "reports" / f"{name}-{year}.html"
    with outputs.writing(project, path, notes) as draft:
        write_report(content, draft)
    return Result(f"Wrote {what} to {path}.", {"path": str(path), **facts}, notes)


def report_path(project: Project, plan_id: str | None, *, some_fields: bool = False) -> Path:
    name = f"plan-{plan_id}" if plan_id else "report"
    return project.root / "reports" / (f"{name}-chosen-fields.html" if some_fields else f"{name}.html")


def _plan_part(project: Project, plan: Run, chosen: Sequence[str]) -> InspectionPart:
    """Only the outcomes are today's. With `chosen` fields, as for an appeal, no other field is named."""
    (then, lost), summary = as_issued(project, plan), plan_summary(plan)
    visits, selection = visits_with_outcomes(project, plan), plan.table("selection")
    rows = _chosen_rows(then, summary.year, visits, selection, chosen) if chosen else visits
    marked = rows[rows["rank"].notna()]
    colours, drawing = marked["selected_by"].map(PART_COLOURS), ""
    if has_fields(then, lost):
        drawing = field_map(then, summary.year, selection["field_id"], marked, colours)
    legend = {text.PART_NAMES[part]: colour for part, colour in PART_COLOURS.items() if summary.parts[part]}
    losses = [report_text.loss_note(lost)] if lost else []
    notes = [*losses, *text.plan_notes(summary)]

    sections = []
    if not chosen:
        sections.append(Section("Visit list", tables={"In order of priority": text.visit_table(visits)}))
    if marked["outcome"].notna().any():
        sections.append(report_text.outcomes_section(plan_result(project, plan), summary, marked))
    sections.append(_plan_method(then, plan, from_chances="chance" in visits))
    with_sheets = rows if has_fields(then, lost) and "series" not in lost else rows[:0]
    return InspectionPart(
        f"Inspection plan {summary.season}",
        f"Plan {plan.id}, as issued on {plan.created[:10]}.",
        Headline(text.plan_figures(summary), text.plan_sentences(summary), notes, drawing, legend),
        sections,
        _sheets(then, summary, summary.year, with_sheets),
        len(with_sheets),
        losses,
    )


def _verdicts_part(found: Findings, chosen: Sequence[str]) -> InspectionPart:
    project, verdicts, season = found.source, found.verdicts, found.season
    summary = verdicts.summary_as(VerdictsSummary)
    if unknown := missing(tuple(chosen), season.table["field_id"]):
        raise InputError(f"No field has the id {listed(unknown)}. Check the ids.")
    table, status = season.table, season.table["status"]
    rows = with_visits(project, table[table["field_id"].isin(chosen) if chosen else is_doubtful(season)])
    rows = rows.sort_values("risk", ascending=False, na_position="first", kind="stable")
    rows = rows.assign(rank=range(1, len(rows) + 1))
    counts = status[~season.without_data].value_counts()
    figures = [
        text.Figure(name, f"{counts.get(one, 0):,}")
        for one, name in status_names(summary.target).items()
        if one in STATUSES
    ]
    notes = [*caveats(project, verdicts), *filter(None, [uncounted_sentence(int(season.without_data.sum()))])]
    results = (
        rows["rule_result"].replace("", None).fillna(rows["status"]) if season.by_rules else rows["status"]
    )
    headline = Headline(
        figures,
        [
            f"That is {counted(counts.sum(), 'field')} in all.",
            doubts_sentence(project, season),
            "No plan has been issued for this season.",
        ],
        notes,
        field_map(project, season.year, table["field_id"], rows, results.map(COLOURS)),
        {one: COLOURS[one] for one in results.unique()},
    )
    method = report_text.method_section(_method(summary), [], _record(project, verdicts, season.year))
    title = f"Grazing verdicts {project.season.name(season.year)}"
    return InspectionPart(
        title, "", headline, [method], _sheets(project, summary, season.year, rows), len(rows), notes
    )


def _chosen_rows(
    then: Project, year: int, visits: pd.DataFrame, selection: pd.DataFrame, chosen: Sequence[str]
) -> pd.DataFrame:
    """An eligible field that was not picked still has its verdict and its probability of selection."""
    if unknown := missing(tuple(chosen), selection["field_id"]):
        raise InputError(f"{listed(unknown)} is not among the plan's eligible fields. Check the ids.")
    unpicked = selection[selection["field_id"].isin(chosen) & (selection["visit"] == 0)]
    verdicts = then.runs.current("verdicts")
    judged = read_verdicts(verdicts, year) if verdicts else selection[["field_id", "status"]]
    others = unpicked[["field_id", "probability_of_selection"]].merge(judged, on="field_id")
    return pd.concat(
        [visits[visits["field_id"].isin(chosen)], others.assign(why="No, it was not picked.")],
        ignore_index=True,
    )


def _method(summary: PlanSummary | VerdictsSummary) -> list[str]:
    return report_text.verdict_method(registry.title(summary.model), summary.target, summary.threshold)


def _plan_method(then: Project, plan: Run, *, from_chances: bool) -> Section:
    summary, population = plan_summary(plan), plan.settings_as(Population)
    record: dict[str, object] = {
        "Plan": f"{plan.id}, issued {plan.created}",
        "Eligible": population.scope.words,
        "Holdings from the column": population.holding_column,
        "Seed of the random draw": summary.seed,
        "Share of finds in the forecast": f"{summary.prevalence:.1%}",
    }
    record |= _record(then, then.runs.current("verdicts") or plan, summary.year)
    design = report_text.plan_method(from_chances=from_chances)
    return report_text.method_section(_method(summary), design, record)


def _record(project: Project, run: Run, year: int) -> dict[str, object]:
    start, end = project.season.bounds(year)
    stored = {f"Stored {kind.replace('_', ' ')}": one.id for kind, one in project.runs.lineage(run).items()}
    return {
        "Season": f"{start:%d %b %Y} to {end:%d %b %Y}",
        "Data used up to": last_day_used(project),
        **stored,
    }


def _sheets(
    project: Project, summary: PlanSummary | VerdictsSummary, year: int, rows: pd.DataFrame
) -> Iterator[Sheet]:
    verdicts, imagery = project.runs.current("verdicts"), project.imagery()
    everything = evidence_used(project, rows["field_id"].tolist(), year)
    for done, ((_, row), seen) in enumerate(zip(rows.iterrows(), everything)):
        progress.report("Writing the evidence sheets", done, len(rows))
        number = f"{row['rank']:.0f}. " if pd.notna(row["rank"]) else ""
        facts = report_text.sheet_facts(
            row, seen, registry.title(summary.model), verdicts.id if verdicts else None
        )
        status = row.dropna().get("rule_result") or row["status"]
        yield Sheet(f"{number}Field {row['field_id']}", status, facts, seen, _scenes(imagery, seen))


def _scenes(imagery: Imagery, evidence: Evidence) -> list[str]:
    if not imagery.pieces or not (shape := evidence.field["geometry"]):
        return []
    spot = shape.representative_point().buffer(_SPOT_DEGREES).bounds
    scenes = imagery.within(GeoBox.from_bbox(spot, DEGREES, shape=(1, 1), tight=True)).scenes()
    return list(dict.fromkeys(scenes[day] for day in evidence.clear_dates() if day in scenes))


def _other_sections(project: Project, kinds: Sequence[str] = _OTHER_ANALYSES) -> list[Section]:
    # Imported only where there is a result, since these modules bring their analyses with them.
    sections = (
        import_module(f"grazing_core.{kind}.workflow.report").report_section(project)
        for kind in kinds
        if project.runs.current(kind)
    )
    return [section for section in sections if section]
