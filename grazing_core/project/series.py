"""A project's series: those extracted from its imagery, merged with those imported as tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from grazing_core import resources, storage
from grazing_core.errors import InputError
from grazing_core.ids import among
from grazing_core.imagery.bands import MEASURES
from grazing_core.imagery.green_up import TEMPERATE_LATITUDE, green_season
from grazing_core.imagery.series import merge_series
from grazing_core.project import extracted, layers
from grazing_core.project.extracted import Extraction
from grazing_core.project.folder import Project
from grazing_core.project.layers import Layer, Selection
from grazing_core.project.layers import series_ids as series_ids
from grazing_core.project.run import Draft, Run
from grazing_core.seasons import Season
from grazing_core.sources.tables.dates import is_future
from grazing_core.storage import DamageError

_INPUTS = ("fields", "imagery", "imported_series")
# In a larger project, the green-up is judged on this many stretches of fields, spread over their ids.
_GREEN_UP_STRETCHES = 20


@dataclass(frozen=True)
class SeriesSummary:
    """`green_season` is when the grass grows, where that is not in the hemisphere's usual season."""

    bands: list[str]
    dates: list[str]
    green_season: Season | None = None
    # How many fields lack dates that were fetched as series for the others.
    unfetched: int = 0


def has_series(project: Project) -> bool:
    """Whether there is anything to make series from."""
    ids = project.runs.ids(*_INPUTS)
    return bool(ids["imported_series"] or (ids["fields"] and ids["imagery"]))


def series_run(project: Project) -> Run:
    """The up-to-date "series" run, made now if need be. `read_series` gives its rows.

    Its table `coverage` says for each field how many `pixels` it spans and its `share_on_imagery`. Fields
    whose series were imported are not in it.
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
    with storage.scratch_folder(project.root) as scratch:
        extraction = None
        if fields and imagery:
            if "boundary_year" in fields.columns("fields"):
                # The season says when one year's boundaries give way.
                inputs |= project.versions("season")
            extraction = _extract(project, fields, imagery, inputs, scratch)
        with project.runs.transaction():
            # If another command was quicker, a second run would make its results stale at once.
            if run := project.fresh("series"):
                return run
            with project.runs.create("series", inputs) as draft:
                _write(draft, project, fields, extraction, imported)
    # A new default season may move the day on which yearly boundaries change.
    if inputs.get("season") not in (None, *project.versions("season").values()):
        return series_run(project)
    return draft.run


def read_series(
    run: Run,
    field_ids: Sequence[str] | pd.Series | None = None,
    start: Any = None,
    end: Any = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Rows of a "series" run, from `start` to `end` inclusive, sorted by field and date."""
    wanted = Selection(_days(run, start, end), field_ids)
    return _read(layers.own_layers(run), layers.borrowed_layers(run), wanted, columns)


def series_version(run: Run, field_ids: pd.Series, start: Any, end: Any) -> str:
    """Where two runs have the same, `read_series` gives the same rows. No row is read for it."""
    wanted, stacks = (
        Selection(_days(run, start, end), field_ids),
        (layers.own_layers(run), layers.borrowed_layers(run)),
    )
    held = [
        [(layer.checksum, sorted(layer.days & wanted.days)) for layer in stack if layer.may_hold(wanted)]
        for stack in stacks
    ]
    return repr((held, layers.columns_of([*stacks[0], *stacks[1]]), [bool(stack) for stack in stacks]))


def series_batches(
    run: Run, start: Any = None, end: Any = None, columns: Sequence[str] | None = None
) -> Iterator[pd.DataFrame]:
    """`read_series` of every field, some whole fields at a time."""
    own, imported = layers.own_layers(run), layers.borrowed_layers(run)
    for wanted in layers.batches_of(series_ids(run), [*own, *imported], _days(run, start, end)):
        yield _read(own, imported, wanted, columns)


def load_series(
    project: Project, field_ids: Sequence[str] | None = None, start: Any = None, end: Any = None
) -> pd.DataFrame:
    return read_series(series_run(project), field_ids, start, end)


def series_only_fields(run: Run) -> pd.Series:
    """Those whose series were fetched without their imagery."""
    return run.table("coverage", ["field_id"], [("series_only", "==", True)])["field_id"]


def season_years(project: Project) -> list[int]:
    """The seasons in which the series have any date."""
    dates = series_run(project).summary_as(SeriesSummary).dates
    years = project.season.year_of(dates)
    return np.unique(years[years >= 0]).tolist()


def _extract(
    project: Project, fields: Run, imagery: Run, inputs: dict[str, str | None], scratch: Path
) -> Extraction:
    with suppress(DamageError):  # What is damaged is extracted again.
        earlier = project.runs.current("series")
        is_alike = earlier and all(
            earlier.inputs.get(name) == inputs.get(name) for name in ("fields", "season")
        )
        if earlier and is_alike and earlier.has("seen") and earlier.version == resources.code_version():
            earlier.verify()
            return extracted.extract(project, fields, imagery, earlier, scratch)
    return extracted.extract(project, fields, imagery, None, scratch)


def _write(
    draft: Draft, project: Project, fields: Run | None, extraction: Extraction | None, imported: Run | None
) -> None:
    own, borrowed = extraction.layers if extraction else [], layers.layers_of(imported)
    ids = series_ids(imported) if imported else pd.Series(dtype="str")
    coverage = extracted.no_coverage()
    if fields and extraction:
        coverage = extracted.coverage(fields, extraction.seen)
        coverage = coverage[~among(coverage["field_id"], ids)]
        draft.write_table("seen", extraction.seen)
        draft.write_table("extracted_ids", extraction.ids.to_frame("field_id"))
        ids = layers.united_ids([extraction.ids, ids])
    draft.write_table("coverage", coverage)
    layers.take_over(draft, own)
    layers.borrow(draft, borrowed)
    layers.write_ids(draft, ids)
    # An earlier release let dates in the future in. They stay stored, and count for nothing.
    days = sorted(day for day in layers.days_of([*own, *borrowed]) if not is_future(pd.Timestamp(day)))
    bands = [band for band in layers.columns_of([*own, *borrowed]) if band in MEASURES]
    green = _earlier_green_season(project, days) or _green_season(project, own, borrowed, ids, days)
    draft.summary = SeriesSummary(bands, days, green, int(coverage["unfetched"].sum()))


def _earlier_green_season(project: Project, days: list[str]) -> Season | None:
    """Once found, it stays for as long as dates are only added to the same fields."""
    with suppress(DamageError):
        run = project.runs.current("series")
        if run and run.inputs["fields"] == project.runs.ids("fields")["fields"]:
            earlier = run.summary_as(SeriesSummary)
            if set(earlier.dates) <= set(days):
                return earlier.green_season
    return None


def _green_season(
    project: Project, own: list[Layer], imported: list[Layer], ids: pd.Series, days: list[str]
) -> Season | None:
    latitude = project.latitude()
    if latitude is None or abs(latitude) >= TEMPERATE_LATITUDE or not days:
        return None
    batches = len(layers.batches_of(ids, [*own, *imported], days))
    stretch = np.arange(len(ids)) * batches * _GREEN_UP_STRETCHES // len(ids)
    sample = Selection(days, ids[stretch % batches == 0])
    return green_season(_read(own, imported, sample, ["B04", "B08", "NDVI", "clear"]), latitude)


def _days(run: Run, start: Any, end: Any) -> list[str]:
    days = np.array(run.summary_as(SeriesSummary).dates, "datetime64[D]")
    if start is not None:
        days = days[days >= pd.Timestamp(start).to_datetime64()]
    if end is not None:
        days = days[days <= pd.Timestamp(end).to_datetime64()]
    return list(days.astype(str).tolist())


def _read(
    own: list[Layer], imported: list[Layer], wanted: Selection, columns: Sequence[str] | None
) -> pd.DataFrame:
    names = layers.columns_of([*own, *imported])
    if columns is not None:
        names = [name for name in names if name in (*layers.KEY_TYPES, *columns)]
    if own and imported:
        series = merge_series(
            [layers.read_layers(stack, wanted, [*names, "clear"]) for stack in (own, imported)]
        )
    else:
        series = layers.read_layers(own or imported, wanted, names)
    return layers.with_columns(series, names)
