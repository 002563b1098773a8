"""Gathers what is known about fields in one season, for a page or a report."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from grazing_core.detection.views.evidence import Evidence
from grazing_core.detection.workflow.strips import MOST_CHIPS, picture_strips
from grazing_core.errors import InputError
from grazing_core.labels import NOT_GRASSLAND
from grazing_core.project.closing import CLOSING
from grazing_core.project.field_index import FieldIndex, field_index
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.project.series import read_series, series_run

NEIGHBOURS = 15
_SEARCHED = 4 * NEIGHBOURS
NEIGHBOUR_METRES = 10_000


def field_evidence(project: Project, field_id: str, year: int, *, fetch: bool = True) -> Evidence:
    return next(fields_evidence(project, [field_id], year, fetch=fetch))


def why_lost(view: Project) -> str:
    """For a view of the past whose series `repair` has set aside. Empty if they are there."""
    series = view.runs.ids("series")["series"]
    if not view.runs.is_frozen or not series or view.runs.is_whole("series", series):
        return ""
    fix = "reopen the season and close it anew" if view.runs.ids(CLOSING)[CLOSING] else "run `grazing detect`"
    return (
        "The series behind these results were set aside as damaged, so their evidence cannot be shown. "
        f"Import any file that is missing, then {fix}."
    )


def fields_evidence(
    project: Project, field_ids: Sequence[str], year: int, *, chips: int = MOST_CHIPS, fetch: bool = True
) -> Iterator[Evidence]:
    """Each field's evidence, with up to `chips` pictures. The tables are read once for all of them.

    Where only series were kept, the pictures that the project lacks are fetched first, if `fetch` is set.
    """
    if not len(field_ids):
        return
    project = project.in_season(year)
    if why := why_lost(project):
        raise InputError(why)
    index = field_index(project, year)
    positions = index.positions(list(field_ids))
    if (positions < 0).any():
        raise InputError(f"The project has no field {field_ids[int(positions.argmin())]!r}. Check the id.")
    run = project.runs.current("verdicts")
    groups = _grass_neighbours(index, positions, run, year)
    start, end = project.season.bounds(year)
    series = read_series(series_run(project), list({*field_ids}.union(*groups)), start, end)
    rows_of = series.groupby("field_id").indices
    tables = ("verdicts", "events", "votes", "spoilt")
    verdicts, events, votes, spoilt = (_rows(run, name, field_ids, year) for name in tables)
    fields = index.at(positions)

    def series_of(ids: Sequence[str]) -> pd.DataFrame:
        return series.take([row for one in ids for row in rows_of.get(one, ())]).reset_index(drop=True)

    clear = series.loc[series["clear"] & series["field_id"].isin(field_ids), ["field_id", "date"]]
    clear = clear[~pd.MultiIndex.from_frame(clear).isin(list(zip(spoilt["field_id"], spoilt["date"])))]
    strips = picture_strips(project, fields, clear, year, chips, fetch)
    for row, (field_id, group, strip) in enumerate(zip(field_ids, groups, strips)):
        own, verdict = series_of([field_id]), verdicts[verdicts["field_id"] == field_id]
        yield Evidence(
            field=fields.iloc[row],
            year=year,
            start=start,
            end=end,
            verdict=verdict.iloc[0] if len(verdict) else None,
            series=own,
            neighbours=series_of(group),
            events=events[events["field_id"] == field_id],
            votes=votes[votes["field_id"] == field_id],
            spoilt=spoilt.loc[spoilt["field_id"] == field_id, "date"],
            chips=strip.chips,
            true_colour=strip.true_colour,
            no_pictures=strip.why_lacking,
        )


def _grass_neighbours(
    index: FieldIndex, positions: np.ndarray, run: Run | None, year: int
) -> list[list[str]]:
    """A crop's harvest would make any sward beside it look untouched."""
    around = [index.nearest(position, _SEARCHED, NEIGHBOUR_METRES) for position in positions]
    groups = [index.ids[found[found != position]] for position, found in zip(positions, around)]
    verdicts = _rows(run, "verdicts", list(set().union(*groups)), year, ["field_id", "status"])
    crops = set(verdicts["field_id"][verdicts["status"] == NOT_GRASSLAND])
    return [[one for one in group if one not in crops][:NEIGHBOURS] for group in groups]


def _rows(
    run: Run | None, name: str, field_ids: Sequence[str], year: int, columns: list[str] | None = None
) -> pd.DataFrame:
    if run is None or not run.has(name) or not len(field_ids):
        return pd.DataFrame(columns=columns or ["field_id", "event", "date"])
    # The range lets the reader skip most of a large table.
    ids = list(field_ids)
    among = [("field_id", ">=", min(ids)), ("field_id", "<=", max(ids)), ("field_id", "in", ids)]
    return run.table(name, columns, [("year", "==", year), *among])
