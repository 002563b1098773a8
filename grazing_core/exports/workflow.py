"""Results as tables and as files."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import geopandas as gpd
import pandas as pd

from grazing_core.commands import option_keywords
from grazing_core.errors import InputError
from grazing_core.exports.own_columns import with_own_columns
from grazing_core.exports.styles import Colouring, colouring
from grazing_core.exports.writers import SUFFIXES, VECTOR_SUFFIXES, fitted_to_excel, write
from grazing_core.inspection.workflow.archive import as_issued, has_fields, issued_plan, latest_plan
from grazing_core.project import outputs
from grazing_core.project.closing import closings
from grazing_core.project.exportable import Exportable
from grazing_core.project.extracted import boundary_periods
from grazing_core.project.folder import Project, ProjectLike
from grazing_core.project.series import load_series
from grazing_core.result import Result
from grazing_core.sources.inventory import GEOTIFF_SUFFIXES
from grazing_core.wording import counted

# These can be imported again, and a column of the fields might then be taken for one of theirs.
_AS_IMPORTED = ("fields", "series", "labels", "recorded-events", "notices")
_FROM_SERIES = ("series", "coverage")
_NOT_IN_PLANS = ("pasture", "grass")
_PLAN_WITHOUT_SERIES = "The plan's series were set aside as damaged. Leave the plan out to get today's."
# Loaded in turn, since each brings its analysis with it.
_OFFERING_MODULES = (
    "exports.workflow",
    "detection.workflow.detect",
    "compliance.workflow.checks",
    "compliance.workflow.changes",
    "inspection.workflow.plan",
    "pastures.workflow.exports",
    "grassland.workflow.exports",
    "intake.workflow.coverage",
)


def _fields(project: Project) -> pd.DataFrame:
    if not (run := project.runs.current("fields")):
        raise InputError("The project has no fields. Add them with `grazing init PROJECT --fields FILE`.")
    return run.table("fields")


def _missing(project: Project) -> list[str]:
    return [missing] if (missing := project.missing_data()) else []


EXPORTS = {
    "fields": Exportable(_fields, closes=True),
    "series": Exportable(load_series, notes=_missing, closes=True),
    "labels": Exportable(Project.labels),
    "recorded-events": Exportable(Project.events),
}


@option_keywords(plan="plan_id")
def table(
    project: ProjectLike,
    what: str,
    *,
    year: int | None = None,
    plan_id: str | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """A result as a DataFrame: `fields`, `series`, `verdicts` or anything else that `export` writes."""
    project = _view(project, what, year, plan_id)
    frame = _exportable(what, threshold).table(project)
    if year is None:
        return frame
    if what == "fields":
        return project.fields(year)
    if "period" in frame:
        periods = frame["period"].astype("str")
        chosen = (periods.str[:4] <= str(year)) & (periods.str[-4:] >= str(year))
    elif "year" in frame or "date" in frame:
        chosen = (frame["year"] if "year" in frame else project.season.year_of(frame["date"])) == year
    else:
        raise InputError(f"The {what} table is not divided by season. Leave the year out.")
    if len(frame) and not chosen.any() and what != "changes":
        raise InputError(f"The {what} table has no rows for {year}. Choose another year, or leave it out.")
    return frame[chosen].reset_index(drop=True)


@option_keywords(plan="plan_id")
def export(
    project: ProjectLike,
    what: str,
    path: Path | str,
    *,
    year: int | None = None,
    plan_id: str | None = None,
    threshold: float | None = None,
) -> Result:
    """Write a result in the format that the file's suffix names. A failed export leaves an old file whole,
    and one that the project did not write is kept under another name.

    Rows about fields gain their hectares and your own columns. With `plan_id`, the result is the one that
    this plan was issued on. `threshold` is for `grassland`.
    """
    project, path = _view(project, what, year, plan_id), Path(path).expanduser()
    raster, suffix = _exportable(what, threshold).raster, path.suffix.lower()
    suffixes = [*SUFFIXES, *(GEOTIFF_SUFFIXES if raster else ())]
    if suffix not in suffixes:
        raise InputError(
            f"Cannot write {what} as {path.name!r}. End the name in one of {', '.join(suffixes)}."
        )
    facts: dict[str, object] = {"path": str(path)}
    notes = ["These results come from simulated data."] if project.simulated else []
    with outputs.writing(project, path, notes) as draft:
        if raster and suffix in GEOTIFF_SUFFIXES:
            raster(project, draft)
            if year is not None:
                notes.append("A GeoTIFF holds the whole result, whichever year is asked for.")
        else:
            frame = table(project, what, year=year, threshold=threshold)
            colours = _colours(project, what, frame)
            if what not in _AS_IMPORTED:
                frame = with_own_columns(_owner_of_fields(project, what), frame)
            if suffix == ".xlsx":
                frame = fitted_to_excel(frame, notes)
            if suffix in VECTOR_SUFFIXES:
                frame = _with_geometry(project, what, frame)
            write(frame, draft, suffix, colours)
            facts["rows"] = len(frame)
    if caveats := _exportable(what).notes:
        notes += [note for note in caveats(project) if note not in notes]
    rows = f" ({counted(len(frame), 'row')})" if "rows" in facts else ""
    return Result(f"Wrote the {what} to {path}{rows}.", facts, notes)


def _colours(project: Project, what: str, frame: pd.DataFrame) -> Colouring | None:
    if of_types := _offered(what).type_colours:
        return Colouring("cluster", dict(of_types(project).items()))
    return None if what == "fields" else colouring(frame)


def _view(project: ProjectLike, what: str, year: int | None, plan_id: str | None) -> Project:
    project = Project.open(project)
    if plan_id is not None:
        if what.startswith(_NOT_IN_PLANS):
            raise InputError(f"A plan does not rest on the {what} table. Leave the plan out.")
        project = project.as_of(issued_plan(project, plan_id))
    elif _offered(what).closes:
        project = project.in_season(year)
    if what in _FROM_SERIES and project.runs.is_frozen:
        from grazing_core.detection.workflow.evidence import why_lost

        if why := why_lost(project):
            raise InputError(why if plan_id is None else _PLAN_WITHOUT_SERIES)
    return project


def _owner_of_fields(project: Project, what: str) -> Project:
    """A visit list has the fields that it was issued with, unless those are lost."""
    if what in ("plan", "outcomes") and (plan := latest_plan(project)):
        then, lost = as_issued(project, plan)
        if has_fields(then, lost):
            return then
    return project


def _exportable(what: str, threshold: float | None = None) -> Exportable:
    offered = _offered(what)
    if threshold is None:
        return offered
    if not offered.at_threshold:
        raise InputError(f"Only the grassland map has a threshold. Leave it out for the {what}.")
    return offered.at_threshold(threshold)


def _offered(what: str) -> Exportable:
    known: list[str] = []
    for module in _OFFERING_MODULES:
        offered = import_module(f"grazing_core.{module}").EXPORTS
        if what in offered:
            return offered[what]
        known += offered
    raise InputError(f"There is no result called {what!r}. Choose one of {', '.join(known)}.")


def _with_geometry(project: Project, what: str, frame: pd.DataFrame) -> gpd.GeoDataFrame:
    if isinstance(frame, gpd.GeoDataFrame):
        return frame.to_crs(4326)
    fields = project.fields()
    if "field_id" not in frame or fields.geometry.isna().all():
        raise InputError("These rows have no boundaries to draw. Export them as .csv, .xlsx or .parquet.")
    shapes = gpd.GeoSeries(index=frame.index, crs=4326)
    groups: Iterable[tuple[gpd.GeoDataFrame, pd.DataFrame]] = [(fields, frame)]
    if "year" in frame and ("boundary_year" in fields or closings(project)):
        groups = ((project.fields(year), rows) for year, rows in frame.groupby("year"))
    elif what == "series" and "boundary_year" in fields:
        groups = (
            (boundaries, frame[frame["date"].between(start or pd.Timestamp.min, end or pd.Timestamp.max)])
            for boundaries, start, end in boundary_periods(project, _fields(project))
        )
    for boundaries, rows in groups:
        shapes.loc[rows.index] = (
            boundaries.set_index("field_id").geometry.reindex(rows["field_id"]).to_numpy()
        )
    return gpd.GeoDataFrame(frame, geometry=shapes)
