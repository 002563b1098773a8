"""A project's series: those extracted from its imagery, merged with those imported as tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.bands import MEASURES
from grazing_core.imagery.green_up import green_season
from grazing_core.imagery.series import merge_series
from grazing_core.project.folder import Project, boundaries_in
from grazing_core.project.run import ROWS_PER_BATCH, Run
from grazing_core.seasons import Season
from grazing_core.storage import DamageError

if TYPE_CHECKING:
    from grazing_core.imagery.archive import Imagery

_INPUTS = ("fields", "imagery", "imported_series")


@dataclass(frozen=True)
class SeriesSummary:
    """`green_season` is when the grass grows, where that is not in the hemisphere's usual season."""

    bands: list[str]
    dates: list[str]
    green_season: Season | None = None


def has_series(project: Project) -> bool:
    """Whether there is anything to make series from."""
    ids = project.runs.ids(*_INPUTS)
    return bool(ids["imported_series"] or (ids["fields"] and ids["imagery"]))


def series_run(project: Project) -> Run:
    """The up-to-date "series" run, made now if need be.

    Its table `series` has the series, and `coverage` says for each field how many `pixels` it spans and
    its `share_on_imagery`. Fields whose series were imported are not in `coverage`.
    """
    if run := project.fresh("series"):
        return run
    inputs = project.versions(*_INPUTS)
    if not has_series(project):
        raise InputError(
            "The project has imagery but no fields. Add boundaries with `grazing init PROJECT --fields FILE`."
            if inputs["imagery"]
            else "The project has no imagery or series. Add some with `grazing fetch` or `grazing import`."
        )
    fields, imagery, imported = (project.runs.get(k, i) if i else None for k, i in inputs.items())
    frames: list[pd.DataFrame] = []
    coverage = pd.DataFrame({"field_id": pd.Series(dtype="str"), "pixels": [], "share_on_imagery": []})
    if fields and imagery:
        boundaries = fields.table("fields")
        if "boundary_year" in boundaries:  # The season says when one year's boundaries give way.
            inputs |= project.versions("season")
        frames, coverage = _extract(project, boundaries, project.imagery(imagery))
    if imported:
        frames.append(imported.table("series"))
        coverage = coverage[~coverage["field_id"].isin(frames[-1]["field_id"].unique())]
    series = merge_series(frames)
    # An earlier release let such dates in. They stay stored, and count for nothing.
    if (future := series["date"] > pd.Timestamp.now() + pd.Timedelta(days=1)).any():
        series = series[~future]
    del frames
    days = np.sort(series["date"].unique()).astype("datetime64[D]").astype(str).tolist()
    bands = [band for band in MEASURES if band in series]
    summary = SeriesSummary(bands, days, _green_season(project, series, days))
    with project.runs.transaction():
        # If another command was quicker, a second run would make its results stale at once.
        if run := project.fresh("series"):
            return run
        with project.runs.create("series", inputs) as draft:
            draft.write_table("series", series)
            draft.write_table("coverage", coverage)
            draft.summary = summary
    # A new default season may move the day on which yearly boundaries change.
    return (
        series_run(project)
        if inputs.get("season") not in (None, *project.versions("season").values())
        else draft.run
    )


def _green_season(project: Project, series: pd.DataFrame, days: list[str]) -> Season | None:
    """Once found, it stays for as long as dates are only added to the same fields."""
    with suppress(DamageError):
        if (run := project.runs.current("series")) and run.inputs["fields"] == project.runs.ids("fields")[
            "fields"
        ]:
            earlier = run.summary_as(SeriesSummary)
            if earlier.green_season and set(earlier.dates) <= set(days):
                return earlier.green_season
    latitude = project.latitude()
    return None if latitude is None else green_season(series, latitude)


def read_series(
    run: Run,
    field_ids: Sequence[str] | pd.Series | None = None,
    start: Any = None,
    end: Any = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Rows of a "series" run, from `start` to `end` inclusive, sorted by field and date."""
    if columns is not None:
        columns = [name for name in run.columns("series") if name in ("field_id", "date", *columns)]
    filters: list[tuple[str, str, Any]] = []
    if field_ids is not None:
        if not len(field_ids):
            return run.table("series", columns, filters=[("field_id", "<", "")])
        # The range lets the reader skip most of the file.
        ids = list(field_ids)
        filters += [("field_id", ">=", min(ids)), ("field_id", "<=", max(ids)), ("field_id", "in", ids)]
    filters += [
        ("date", sign, pd.Timestamp(day)) for sign, day in ((">=", start), ("<=", end)) if day is not None
    ]
    return run.table("series", columns, filters=filters or None)


def series_ids(run: Run) -> pd.Series:
    """The fields that have rows, sorted."""
    return run.table("series", ["field_id"])["field_id"].drop_duplicates().reset_index(drop=True)


def field_batches(
    run: Run, start: Any = None, end: Any = None, rows: int = ROWS_PER_BATCH
) -> list[pd.Series]:
    """`series_ids` in pieces, each with about this many rows from `start` to `end`."""
    ids, count = series_ids(run), len(read_series(run, None, start, end, []))
    size = max(len(ids) * rows // max(count, 1), 1)
    return [ids[first : first + size] for first in range(0, len(ids), size)]


def changed_days(before: Run, after: Run) -> list[str]:
    """The days on which two "series" runs may differ."""
    if before.files == after.files:
        return []
    return sorted({day for run in (before, after) for day in run.summary_as(SeriesSummary).dates})


def load_series(
    project: Project, field_ids: Sequence[str] | None = None, start: Any = None, end: Any = None
) -> pd.DataFrame:
    return read_series(series_run(project), field_ids, start, end)


def season_years(project: Project) -> list[int]:
    """The seasons in which the series have any date."""
    dates = series_run(project).summary_as(SeriesSummary).dates
    years = project.season.year_of(dates)
    return np.unique(years[years >= 0]).tolist()


def _extract(
    project: Project, fields: gpd.GeoDataFrame, imagery: "Imagery"
) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    from grazing_core.imagery.extraction import ExtractionTask, extraction_tasks

    tasks = [
        task
        for boundaries, start, end in _boundary_periods(project, fields)
        for task in extraction_tasks(imagery, boundaries, start, end)
    ]
    results = list(map_tasks(ExtractionTask.run, tasks, "Averaging the imagery over each field"))
    unseen = pd.DataFrame({"field_id": fields["field_id"], "pixels": 0.0, "share_on_imagery": 0.0})
    coverage = (
        pd.concat([unseen, *(covered for _, covered in results)]).groupby("field_id", as_index=False).max()
    )
    # A field off the imagery has no pixels to count, so its area stands in.
    area = coverage["field_id"].map(fields.groupby("field_id")["area_ha"].max())
    coverage["pixels"] = coverage["pixels"].where(coverage["share_on_imagery"] > 0, area * 100)
    return [series for series, _ in results], coverage


def _boundary_periods(
    project: Project, fields: gpd.GeoDataFrame
) -> Iterator[tuple[gpd.GeoDataFrame, pd.Timestamp | None, pd.Timestamp | None]]:
    """Each set of boundaries, with the first and last day for which it applies."""
    if "boundary_year" not in fields or fields["field_id"].is_unique:
        yield fields, None, None
        return
    season = project.season
    turn = season.start if season.crosses_new_year else "01-01"
    # One year more at each end, which stands for all years without boundaries of their own.
    years = range(int(fields["boundary_year"].min()) - 1, int(fields["boundary_year"].max()) + 2)
    for year in years:
        start = None if year == years[0] else pd.Timestamp(f"{year}-{turn}")
        end = None if year == years[-1] else pd.Timestamp(f"{year + 1}-{turn}") - pd.Timedelta(days=1)
        yield boundaries_in(fields, year), start, end
