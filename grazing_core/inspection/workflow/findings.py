"""What the reports on a season share: its results from the right source, its map and its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import pandas as pd

from grazing_core.compliance.views import counts_words
from grazing_core.detection.views.evidence import Evidence
from grazing_core.detection.views.verdicts import uncounted_sentence
from grazing_core.detection.workflow.evidence import fields_evidence
from grazing_core.detection.workflow.verdicts import VerdictsSummary, season_source
from grazing_core.imagery.ground import DEGREES
from grazing_core.inspection.views.map_drawing import map_drawing
from grazing_core.inspection.workflow.candidates import Candidates, Scope, candidates
from grazing_core.labels import RESULTS
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.project.records import with_visits
from grazing_core.project.run import Run
from grazing_core.ui.views import maps, palette
from grazing_core.ui.views.backdrop import backdrop
from grazing_core.wording import counted

COLOURS = palette.RESULT | palette.STATUS
_CHIPS = 6


@dataclass(frozen=True)
class Findings:
    """`source` is the project, or its view if the season is closed. `table` has the fields that rules cover,
    or without rules all that have data, each with its worst check or else its verdict as `result`."""

    source: Project
    verdicts: Run
    season: Candidates
    table: pd.DataFrame

    @property
    def name(self) -> str:
        return self.source.season.name(self.season.year)

    @property
    def calendar_years(self) -> str:
        return ", ".join(dict.fromkeys(str(day.year) for day in self.source.season.bounds(self.season.year)))


def findings(project: Project, verdicts: Run, year: int | None) -> Findings:
    return findings_among(project, verdicts, candidates(project, verdicts, Scope(year)))


def findings_among(project: Project, verdicts: Run, season: Candidates) -> Findings:
    table = with_visits(project, season.table.assign(year=season.year))
    if season.by_rules:
        table, has_result = table.assign(result=table["rule_result"]), table["rule_result"] != ""
    else:
        table, has_result = (
            table.assign(result=table["status"]),
            table["status"].notna() & ~season.without_data,
        )
    table = table if has_result.all() else table[has_result]
    return Findings(*season_source(project, verdicts, season.year), season, table)


def coverage_sentences(found: Findings) -> list[str]:
    """How the fields with a result relate to all fields, and to those that the verdicts count."""
    season, sentences = found.season, []
    if not season.by_rules:
        return list(filter(None, [uncounted_sentence(int(season.without_data.sum()))]))
    unseen = found.table.loc[season.without_data[found.table.index], "result"].value_counts()
    if len(unseen):
        results = counts_words(unseen.reindex(RESULTS, fill_value=0))
        sentences.append(
            f"That includes {counted(unseen.sum(), 'field')} without data for this season ({results})."
        )
    if uncovered := len(season.table) - len(found.table):
        sentences.append(f"No rule covers the other {counted(uncovered, 'field')}.")
    return sentences


def field_map(project: Project, year: int, drawn: pd.Series, marked: pd.DataFrame, colours: pd.Series) -> str:
    """The fields with the ids `drawn`, and the `marked` ones in colour, numbered by any `rank` above 0."""
    index = field_index(project, year)
    positions = index.positions(drawn)
    if not len(located := positions[index.located[positions]]):
        return ""
    if len(located) <= maps.MAX_OUTLINES:
        shapes = index.at(located).geometry
    else:  # Corners of boxes are near enough for dots, and far quicker to read and project.
        shapes = gpd.GeoSeries.from_xy(*index.boxes[located, :2].T, crs=DEGREES)
    picks = index.at(index.positions(marked["field_id"])).geometry
    # A holding is numbered once, at its first field.
    numbers = marked["rank"].astype(int).mask(marked.duplicated("visit" if "visit" in marked else "rank"), 0)
    picture = backdrop(project, index.bounds(located))
    return map_drawing(shapes, picks, colours.tolist(), numbers.tolist(), picture)


def last_day_used(project: Project) -> str | None:
    verdicts = project.runs.current("verdicts")
    return verdicts.summary_as(VerdictsSummary).as_of if verdicts else None


def evidence_used(project: Project, field_ids: Sequence[str], year: int) -> Iterator[Evidence]:
    as_of = last_day_used(project)
    for evidence in fields_evidence(project, field_ids, year, chips=_CHIPS):
        is_cut_short = as_of and pd.Timestamp(as_of) >= evidence.start
        yield _up_to(evidence, pd.Timestamp(as_of)) if is_cut_short else evidence


def _up_to(evidence: Evidence, day: pd.Timestamp) -> Evidence:
    """A provisional verdict did not see later dates, so they are not its evidence."""
    series, neighbours = (rows[rows["date"] <= day] for rows in (evidence.series, evidence.neighbours))
    chips = [chip for chip in evidence.chips if chip.date <= day]
    return replace(evidence, series=series, neighbours=neighbours, chips=chips)
