"""Bringing files into a project. Everything is read and checked before anything is published."""

from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from grazing_core import progress, storage
from grazing_core.commands import option_keywords
from grazing_core.intake.workflow import land
from grazing_core.intake.workflow import store as stored
from grazing_core.intake.workflow.series import read_series_files, series_facts, series_parts
from grazing_core.project import history
from grazing_core.project.folder import Project, ProjectLike, boundaries_in
from grazing_core.project.history import Effect, Part
from grazing_core.result import Result
from grazing_core.seasons import Season
from grazing_core.sources.archives import existing
from grazing_core.sources.inventory import take_inventory
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.labels import WordMap, is_visit_sheet, read_labels
from grazing_core.sources.units import Hints, Units
from grazing_core.sources.vectors.boundaries import Boundaries, read_area, read_boundaries
from grazing_core.wording import counted, listed

PathLike = Path | str


@dataclass(frozen=True)
class ReadBoundaries:
    """A boundary file that has been read, with what there was to say about it. `init` takes it for a path."""

    boundaries: Boundaries
    log: Log

    @classmethod
    def of(
        cls,
        path: PathLike,
        id_columns: Sequence[str] | None = None,
        crs: str | None = None,
        layer: str | None = None,
    ) -> Self:
        log = Log(Path(path).name)
        return cls(read_boundaries(path, _as_list(id_columns), crs, layer=layer, log=log), log)


@option_keywords(id_column="id_columns")
def init(
    project: ProjectLike,
    fields: PathLike | ReadBoundaries | None = None,
    area: PathLike | None = None,
    *,
    id_columns: Sequence[str] | None = None,
    crs: str | None = None,
    layer: str | None = None,
    season: Sequence[str] | None = None,
    simulated: bool = False,
    allow_moved: bool = False,
) -> Result:
    """Start a project. On an existing one, replace the fields, area or season that are given.

    Fields without ids keep those of the same land. An id that has data may move only with `allow_moved`.
    """
    chosen_season = Season(*season) if season else None
    progress.report("Reading the boundaries")
    boundaries, field_log = None, Log()
    if fields:
        read = (
            fields
            if isinstance(fields, ReadBoundaries)
            else ReadBoundaries.of(fields, id_columns, crs, layer)
        )
        boundaries, field_log = read.boundaries, deepcopy(read.log)
    area_log = Log(Path(area or "").name, field_log.notes)
    outline = read_area(area, crs, layer=None if fields else layer, log=area_log) if area else None

    opened = project if isinstance(project, Project) else Project.create(project, simulated=simulated)
    facts: dict[str, Any] = {"project": str(opened.root), "fields": 0}
    parts, logs, holds, deeds = [], {}, [], []
    with opened.runs.transaction():
        if boundaries:
            boundaries = land.placed(opened, boundaries, allow_moved, field_log)
            parts.append(
                stored.fields_part(boundaries, stored.BoundaryFile(boundaries.id_columns, field_log.source))
            )
            latest = boundaries_in(boundaries.table, None)
            facts |= {
                "fields": len(latest),
                "area_ha": latest["area_ha"].sum(),
                "id_columns": boundaries.id_columns,
            }
            size = f"{facts['area_ha']:,.1f} ha" if facts["area_ha"] else "points"
            holds.append(f"{counted(len(latest), 'field')} ({size})")
            deeds.append(f"the boundaries to {holds[-1]} from {field_log.source}")
            logs["fields"] = field_log
        if outline is not None:
            parts.append(Part("area", outline))
            holds.append("an area")
            deeds.append(f"the area to that of {area_log.source}")
            logs["area"] = area_log
        if chosen_season:
            parts.append(history.season_part(chosen_season))
            deeds.append(f"the season to {chosen_season}")
        parts += stored.notice_parts(opened, logs)
        facts["changed"] = history.supply(opened, f"Set {', and '.join(deeds)}", parts).changed
    facts |= {"season": [opened.season.start, opened.season.end], **stored.notice_counts(field_log)}
    if (
        boundaries
        and facts["changed"]
        and opened.runs.current("fetched")
        and opened.imagery().series_pieces()
    ):
        field_log.note("New and changed boundaries have no series until `grazing update` has fetched them.")
    content = f"has {' and '.join(holds)}" if holds else "is ready"
    summary = f"The project {opened.name!r} {content}. Its season runs from {' to '.join(facts['season'])}."
    return Result(summary, facts, field_log.notes)


@option_keywords(id_column="id_columns")
def import_data(
    project: ProjectLike,
    paths: PathLike | Sequence[PathLike],
    *,
    id_columns: Sequence[str] | None = None,
    bands: Sequence[str] | None = None,
    scale: float | None = None,
    offset: float | None = None,
    crs: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Result:
    """Add cubes, folders of dated GeoTIFFs, elevation and series tables: all of them, or none.

    With `dry_run`, say what that would add or overwrite, and store nothing.
    """
    project, log = Project.open(project), Log()
    hints = Hints(
        id_columns=_as_list(id_columns),
        date_order=date_order,
        sheet=sheet,
        bands=_as_list(bands),
        crs=crs,
        units=Units(scale, offset),
    )
    facts: dict[str, Any] = {}
    parts, phrases = [], []
    with ExitStack() as stack:
        files = take_inventory(_as_list(paths), stack, log)
        scratch = stack.enter_context(storage.scratch_folder(project.root))
        series = read_series_files(project, files.series, hints, scratch, log) if files.series else None
        imagery = None
        if files.rasters:
            # The raster libraries take a second to load, which a table need not wait for.
            from grazing_core.intake.workflow.imagery import stage_imagery

            imagery = stage_imagery(project, files.rasters, hints, scratch, log)
        # A raster's name may hold its band and date.
        sources = stored.identities(files.series, sheet) + stored.identities(files.rasters, named=True)
        progress.report("Saving")
        with project.runs.transaction():
            if series:
                parts += series_parts(project, series)
                facts["series"] = series_facts(series.series)
                phrases.append(_about_series(facts["series"]))
            if imagery:
                parts.append(imagery.part)
                facts["imagery"] = imagery.facts
                phrases += imagery.phrases
                if not dry_run:
                    imagery.move_into(project)
            names = [path.name for path in (*files.series, *files.rasters)]
            parts += stored.notice_parts(project, {"import": log}, names)
            content = "; ".join(phrases)
            given = listed([Path(path).name for path in _as_list(paths)], 3)
            order = f", with dates read as {date_order}" if date_order else ""
            effect = history.supply(
                project, f"Imported {given}{order}: {content}", parts, sources, dry_run=dry_run
            )
    return _result(content, effect, dry_run, facts, log)


@option_keywords(id_column="id_columns", map="mapping")
def label(
    project: ProjectLike,
    file: PathLike,
    *,
    mapping: WordMap | None = None,
    id_columns: Sequence[str] | None = None,
    label_column: str | None = None,
    year: int | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    replace: bool = False,
    dry_run: bool = False,
) -> Result:
    """Add labels or dated events. With `replace`, the earlier ones stop counting.

    A label corrects one of the same field and year, and an event one of the same field, kind and first day.
    """
    project, log = Project.open(project), Log(Path(file).name)
    if is_visit_list(project, file, sheet):
        if dry_run:
            return Result("This is a filled-in visit list. It would be entered as the outcomes of its plan.")
        # As plain labels, the outcomes would lose their probabilities of selection.
        from grazing_core.inspection.workflow.outcomes import outcomes

        return outcomes(project, file, mapping=mapping, date_order=date_order, sheet=sheet)
    hints = Hints(
        id_columns=_as_list(id_columns),
        date_order=date_order,
        sheet=sheet,
        mapping=mapping,
        label_column=label_column,
        year=year,
    )
    name, rows = read_labels(file, stored.known_fields(project), project.season, hints, log)
    counts = rows[name[:-1]].value_counts().to_dict()
    kinds = ", ".join(f"{number:,} {word}" for word, number in counts.items())
    content = f"{counted(len(rows), name[:-1])} on {counted(rows['field_id'].nunique(), 'field')}: {kinds}"
    text = f"Imported {log.source!r}{f' in place of all earlier {name}' if replace else ''}: {content}"
    sources = stored.identities([existing(file)], sheet, label_column, year)
    with project.runs.transaction():
        parts = [Part(name, rows.sort_values(list(rows)), alone=replace)]
        parts += stored.notice_parts(project, {"label": log}, [log.source])
        effect = history.supply(project, text, parts, sources, dry_run=dry_run)
    if name == "events" and project.labels().empty:
        log.note("Training also needs a label for each field and year, since events may be a partial list.")
    return _result(content, effect, dry_run, {name: len(rows), "counts": counts}, log)


def is_visit_list(project: Project, file: PathLike, sheet: str | None) -> bool:
    """Whether `label` would take the file for the outcomes of a plan."""
    return bool(project.runs.current("plan")) and is_visit_sheet(file, sheet)


def _result(content: str, effect: Effect, dry_run: bool, facts: dict[str, Any], log: Log) -> Result:
    summary = f"{'Would import' if dry_run else 'Imported'} {content}. {stored.effect_sentence(effect)}"
    return Result(summary.strip(), facts | stored.effect_facts(effect) | stored.notice_counts(log), log.notes)


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | Path) else given


def _about_series(facts: dict[str, Any]) -> str:
    return (
        f"series of {counted(facts['fields'], 'field')} from {facts['first']} to {facts['last']} "
        f"({counted(facts['rows'], 'row')}, {facts['clear_rows']:,} clear: {', '.join(facts['bands'])})"
    )
