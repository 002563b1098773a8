"""The report's part on inspections: from an issued plan, or else from a season's verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd
from odc.geo.geobox import GeoBox

from grazing_core import progress
from grazing_core.display import palette, report_text
from grazing_core.display.evidence import Evidence
from grazing_core.display.inspection_figures import PART_COLOURS
from grazing_core.display.inspection_text import (
    PART_NAMES,
    Figure,
    plan_figures,
    plan_notes,
    plan_sentences,
    visit_table,
)
from grazing_core.display.report import Headline, Sheet
from grazing_core.display.report_drawings import map_drawing
from grazing_core.display.section import Section
from grazing_core.display.verdicts import status_names
from grazing_core.errors import InputError
from grazing_core.imagery.archive import Imagery
from grazing_core.labels import SUSPECT
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.sources.notices import counted, listed
from grazing_core.workflows.backdrop import backdrop
from grazing_core.workflows.detect.models import NAMES
from grazing_core.workflows.evidence import fields_evidence
from grazing_core.workflows.inspection.outcomes import plan_result, visits_with_outcomes
from grazing_core.workflows.inspection.plan_candidates import Scope, candidates, missing

_CHIPS = 6


@dataclass(frozen=True)
class InspectionPart:
    title: str
    subtitle: str
    headline: Headline
    sections: list[Section]
    sheets: Iterator[Sheet]
    sheet_count: int


def plan_part(project: Project, plan: Run, chosen: Sequence[str]) -> InspectionPart:
    """Only the outcomes are today's. With `chosen` fields, as for an appeal, no other field is named."""
    then, summary = project.as_of(plan), plan.summary
    verdicts = then.runs.get("verdicts", str(plan.inputs["verdicts"]))
    visits, selection = visits_with_outcomes(project, plan), plan.table("selection")
    rows = _chosen_rows(verdicts, summary["year"], visits, selection, chosen) if chosen else visits
    marked = rows[rows["rank"].notna()]
    legend = {PART_NAMES[part]: colour for part, colour in PART_COLOURS.items() if summary["parts"][part]}
    drawing = _map(
        then, summary["year"], selection["field_id"], marked, marked["selected_by"].map(PART_COLOURS)
    )
    headline = Headline(plan_figures(summary), plan_sentences(summary), plan_notes(summary), drawing, legend)

    sections = [] if chosen else [Section("Visit list", tables={"In order of priority": visit_table(visits)})]
    if marked["outcome"].notna().any():
        sections.append(
            report_text.outcomes_section(asdict(plan_result(project, plan)), summary["target"], marked)
        )
    scope = plan.settings["scope"]
    record = {
        "Plan": f"{plan.id}, issued {plan.created}",
        "Eligible": f"{scope['column']} is {', '.join(scope['values'])}" if scope["column"] else "all fields",
        "Holdings from the column": plan.settings["holding_column"],
        "Seed of the random draw": summary["seed"],
        "Assumed share of finds": f"{summary['prevalence'] * 100:g}%",
    }
    sections.append(_method(then, verdicts, summary["year"], summary, record))
    return InspectionPart(
        f"Inspection plan {summary['season']}",
        f"Plan {plan.id}, as issued on {plan.created[:10]}.",
        headline,
        sections,
        _sheets(then, verdicts, summary["year"], rows),
        len(rows),
    )


def verdicts_part(project: Project, verdicts: Run, chosen: Sequence[str]) -> InspectionPart:
    season = candidates(project, verdicts, Scope())
    table = season.table.sort_values("priority", ascending=False, kind="stable")
    if unknown := missing(tuple(chosen), table["field_id"]):
        raise InputError(f"No field has the id {listed(unknown)}. Check the ids.")
    rows = table[table["field_id"].isin(chosen) if chosen else table["status"] == SUSPECT]
    rows = rows.assign(rank=range(1, len(rows) + 1))
    counts = table["status"].value_counts()
    suspects = counts.get(SUSPECT, 0)
    headline = Headline(
        [
            Figure(name, f"{counts.get(status, 0):,}")
            for status, name in status_names(verdicts.summary).items()
        ],
        [f"Of {counted(len(table), 'field')}, {suspects:,} may be worth a visit. No plan has been issued."],
        [] if verdicts.summary["validated_here"] else ["The model has not been validated on these fields."],
        _map(project, season.year, table["field_id"], rows, rows["status"].map(palette.STATUS)),
        {status: palette.STATUS[status] for status in rows["status"].unique()},
    )
    return InspectionPart(
        f"Grazing verdicts {project.season.name(season.year)}",
        "",
        headline,
        [_method(project, verdicts, season.year, None, {})],
        _sheets(project, verdicts, season.year, rows),
        len(rows),
    )


def _chosen_rows(
    verdicts: Run, year: int, visits: pd.DataFrame, selection: pd.DataFrame, chosen: Sequence[str]
) -> pd.DataFrame:
    """An eligible field that was not picked still has its verdict and its probability of selection."""
    if unknown := missing(tuple(chosen), selection["field_id"]):
        raise InputError(f"{listed(unknown)} is not among the plan's eligible fields. Check the ids.")
    unpicked = selection[selection["field_id"].isin(chosen) & (selection["visit"] == 0)]
    judged = verdicts.table("verdicts", filters=[("year", "==", year), ("field_id", "in", list(chosen))])
    others = unpicked[["field_id", "probability_of_selection"]].merge(judged, on="field_id")
    return pd.concat(
        [visits[visits["field_id"].isin(chosen)], others.assign(why="No, it was not picked.")],
        ignore_index=True,
    )


def _map(project: Project, year: int, eligible: pd.Series, marked: pd.DataFrame, colours: pd.Series) -> str:
    index, bounds = field_index(project, year), project.bounds()
    shapes = (index.fields.geometry.iloc[index.positions(ids)] for ids in (eligible, marked["field_id"]))
    # A holding is numbered once, at its first field.
    numbers = marked["rank"].astype(int).mask(marked.duplicated("visit" if "visit" in marked else "rank"), 0)
    picture = backdrop(project, bounds) if bounds else None
    return map_drawing(next(shapes), next(shapes), colours.tolist(), numbers.tolist(), picture)


def _method(project: Project, verdicts: Run, year: int, plan: dict | None, record: dict) -> Section:
    start, end = project.season.bounds(year)
    runs = {
        f"Stored {kind.replace('_', ' ')}": run.id for kind, run in project.runs.lineage(verdicts).items()
    }
    record = record | {
        "Season": f"{start:%d %b %Y} to {end:%d %b %Y}",
        "Data used up to": verdicts.summary.get("as_of"),
    }
    return report_text.method_section(NAMES[verdicts.summary["model"]], verdicts.summary, plan, record | runs)


def _sheets(project: Project, verdicts: Run, year: int, rows: pd.DataFrame) -> Iterator[Sheet]:
    model = f"Scored by {NAMES[verdicts.summary['model']]}, in run {verdicts.id}"
    imagery, as_of = project.imagery(), verdicts.summary.get("as_of")
    everything = fields_evidence(project, rows["field_id"].tolist(), year, chips=_CHIPS)
    for done, ((_, row), evidence) in enumerate(zip(rows.iterrows(), everything)):
        progress.report("Writing the evidence sheets", done, len(rows))
        seen = _up_to(evidence, pd.Timestamp(as_of)) if as_of else evidence
        title = f"{row['rank']:.0f}. " * pd.notna(row["rank"]) + f"Field {row['field_id']}"
        yield Sheet(
            title, row["status"], report_text.sheet_facts(row, seen, model), seen, _scenes(imagery, seen)
        )


def _up_to(evidence: Evidence, day: pd.Timestamp) -> Evidence:
    """A provisional verdict did not see later dates, so they are not its evidence."""
    series, neighbours = (rows[rows["date"] <= day] for rows in (evidence.series, evidence.neighbours))
    chips = [chip for chip in evidence.chips if chip.date <= day]
    return replace(evidence, series=series, neighbours=neighbours, chips=chips)


def _scenes(imagery: Imagery, evidence: Evidence) -> list[str]:
    if not imagery or not (shape := evidence.field["geometry"]):
        return []
    spot = shape.representative_point().buffer(1e-5).bounds
    scenes = imagery.within(GeoBox.from_bbox(spot, 4326, shape=(1, 1), tight=True)).scenes()
    clear = evidence.series.loc[evidence.series["clear"], "date"]
    return list(dict.fromkeys(scenes[day] for day in clear if day in scenes))
