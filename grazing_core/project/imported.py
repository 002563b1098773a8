"""Imported series in the history: how parts add up without being stored again, and what a new one changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from grazing_core import storage
from grazing_core.execution import map_here
from grazing_core.project import layers
from grazing_core.project.layers import Layer, Selection, layers_of, series_ids
from grazing_core.project.run import Run
from grazing_core.project.sums import Difference, difference, is_same

if TYPE_CHECKING:
    from grazing_core.project.folder import Project
    from grazing_core.project.runs import Runs

KIND = "imported_series"
# A year is merged and stored again once its layers hold this many rows for each field and day, as they
# come to when a growing file is imported every week. That bounds the cost of reading.
CROWDED = 2


@dataclass(frozen=True)
class _Sum:
    parts: list[str] = field(default_factory=list)


def merged(stack: Sequence[Layer], ids: pd.Series) -> Iterator[pd.DataFrame]:
    """What the layers hold between them, as `layers.staged` takes it."""
    wanted = layers.batches_of(ids, stack, layers.days_of(stack))
    return map_here(partial(_read, stack, layers.columns_of(stack)), wanted, "Merging the series")


def ids_of(runs: Sequence[Run]) -> pd.Series:
    """Weekly imports are of the same fields, so most of their lists need not be read."""
    distinct = {run.files.get("ids.parquet") or run.path: run for run in runs}
    return layers.united_ids(map(series_ids, distinct.values()))


def compare(held: Run | None, staying: Sequence[Run], new: Run) -> Difference | None:
    """What the project would gain and lose by holding `new` on top of `staying`. None if nothing."""
    before, after = layers_of(held), [layer for run in (*staying, new) for layer in layers_of(run)]
    same = 0
    while same < min(len(before), len(after)) and before[same].checksum == after[same].checksum:
        same += 1
    days = layers.days_of([*before[same:], *after[same:]])
    if not days:
        return None
    if len(after) - same == len(layers_of(new)) and not days & layers.days_of(before):
        return Difference(added=sum(layer.rows() for layer in after[same:]))
    ids = ids_of([*filter(None, [held]), *staying, new])
    wanted = layers.batches_of(ids, [*before, *after], days)
    compared = map_here(partial(_compare_batch, before, after), wanted, "Comparing with the earlier series")
    found = [astuple(batch) for batch in compared if batch]
    return Difference(*map(sum, zip(*found))) if found else None


def store(runs: Runs, staged: Run) -> str:
    with runs.create(KIND, current=False) as draft:
        layers.take_over(draft, layers_of(staged))
        draft.reuse(staged, "ids")
    return draft.run.id


def add_up(project: Project, part_ids: Sequence[str]) -> None:
    """Make the sum of these parts current. One that stands alone is its own sum."""
    runs = project.runs
    if len(part_ids) < 2:
        runs.make_current(KIND, next(iter(part_ids), None))
        return
    parts, held = [runs.get(KIND, part) for part in part_ids], runs.current(KIND)
    summed = held.settings_as(_Sum).parts if held else []
    if summed == list(part_ids):
        return
    own = []
    if held and summed and summed == list(part_ids[: len(summed)]):
        parts, own = [held, *parts[len(summed) :]], layers.own_layers(held)
    stack, ids = [layer for part in parts for layer in layers_of(part)], ids_of(parts)
    crowded = _crowded(stack, len(ids))
    with runs.create(KIND, settings=_Sum(list(part_ids))) as draft:
        layers.take_over(draft, [layer for layer in own if layer not in crowded])
        if crowded:
            with storage.scratch_folder(project.root) as scratch:
                layers.take_over(draft, layers_of(layers.staged(merged(crowded, ids), scratch)))
        layers.borrow(draft, [layer for layer in stack if layer not in (*crowded, *own)])
        layers.write_ids(draft, ids)


def _crowded(stack: Sequence[Layer], fields: int) -> list[Layer]:
    """All the layers of the years that are due to be merged."""
    days, years = layers.days_of(stack), set()
    for year in {day[:4] for day in days}:
        in_year = {day for day in days if day.startswith(year)}
        if sum(layer.rows(in_year) for layer in stack) > CROWDED * fields * len(in_year):
            years.add(year)
    # The one table of format 1 takes its other years along.
    years = years.union(*(layer.years for layer in stack if layer.years & years))
    return [layer for layer in stack if layer.years & years]


def _read(stack: Sequence[Layer], columns: Sequence[str], wanted: Selection) -> pd.DataFrame:
    return layers.with_columns(layers.read_layers(stack, wanted), columns).astype(layers.KEY_TYPES)


def _compare_batch(before: Sequence[Layer], after: Sequence[Layer], wanted: Selection) -> Difference | None:
    columns = layers.columns_of([*before, *after])
    old, new = _read(before, columns, wanted), _read(after, columns, wanted)
    return None if is_same(old, new) else difference(old, new, list(layers.KEY_TYPES))
