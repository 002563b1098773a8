"""The series half of an import."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from grazing_core import progress
from grazing_core.ids import among
from grazing_core.imagery.bands import MEASURES
from grazing_core.intake.workflow import land
from grazing_core.intake.workflow import store as stored
from grazing_core.project import imported, layers
from grazing_core.project.folder import Project
from grazing_core.project.history import Part, SeriesPart
from grazing_core.project.run import Run
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.series import SeriesFile, read_series_table
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.boundaries import Boundaries
from grazing_core.wording import counted


def read_series_files(
    project: Project, paths: Sequence[Path], hints: Hints, scratch: Path, log: Log
) -> SeriesFile[Run]:
    """All the files as one, staged in `scratch`. A later file corrects an earlier one.

    Where no boundary file was given, tables with shapes bring their own fields.
    """
    known, run = stored.known_fields(project), project.runs.current("fields")
    with_shapes = run is None or run.settings_as(stored.BoundaryFile).source is None
    stage = partial(layers.staged, scratch=scratch)
    read = partial(read_series_table, store=stage, with_shapes=with_shapes, scratch=scratch)
    files = []
    for done, path in enumerate(paths):
        progress.report("Reading the series", done, len(paths))
        # The stages of each of many files would only flicker.
        with progress.listening(lambda *_: None) if len(paths) > 1 else nullcontext():
            files.append(read(path, known, hints, log.about(path.name)))
    series, *others = staged = [file.series for file in files]
    if others:
        stack = [layer for one in staged for layer in layers.layers_of(one)]
        series = stage(imported.merged(stack, imported.ids_of(staged)))
    own_fields = [file.fields for file in files if file.fields is not None]
    if own_fields:
        fields = pd.concat(own_fields).drop_duplicates("field_id")
        log.note(f"The shapes of {counted(len(fields), 'field')} were taken from the series.")
        return SeriesFile(series, fields)
    if run is None:
        log.note("The project has no fields yet. Add them with `grazing init PROJECT --fields FILE`.")
    elif without := (count := known.ids.nunique()) - len(layers.series_ids(series)):
        log.note(f"This import has no rows for {without:,} of the {count:,} fields.")
    return SeriesFile(series)


def series_parts(project: Project, new: SeriesFile[Run]) -> list[Part | SeriesPart]:
    parts: list[Part | SeriesPart] = [SeriesPart(new.series)]
    if new.fields is not None:
        earlier = [project.fields()] if project.runs.current("fields") else []
        if earlier:
            land.refuse_other_land(
                project, new.fields[among(new.fields["field_id"], earlier[0]["field_id"])].to_wkb()
            )
        fields = pd.concat([*earlier, new.fields]).drop_duplicates("field_id").reset_index(drop=True)
        parts.append(stored.fields_part(Boundaries.of(fields), stored.BoundaryFile(source=None)))
    return parts


def series_facts(series: Run) -> dict[str, Any]:
    stack = layers.layers_of(series)
    days = layers.days_of(stack)
    flags = (rows["clear"] for layer in stack for rows in series.batches(layer.name, ["clear"]))
    return {
        "rows": sum(layer.rows() for layer in stack),
        "fields": len(layers.series_ids(series)),
        "bands": [band for band in layers.columns_of(stack) if band in MEASURES],
        "first": min(days),
        "last": max(days),
        "clear_rows": sum(int(clear.sum()) for clear in flags),
    }
