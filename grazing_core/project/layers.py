"""Series on the disk: Parquet files sorted by field and date, one for each calendar year of each import.

A run has layers of its own, and may borrow those of other runs. So a row is stored once, and layers are
merged as they are read. A read opens only the files and row groups that can hold what it asks for.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grazing_core.imagery.bands import MEASURES
from grazing_core.imagery.series import merge_series
from grazing_core.project.manifest import are_names
from grazing_core.project.run import Draft, Run, checksums, reading
from grazing_core.sources.tables import batches
from grazing_core.sources.tables.corrections import day_keys, updated_series
from grazing_core.storage import damaged

KEY_TYPES = {"field_id": "str", "date": "datetime64[us]"}
# Format 1 has one table of this name for all years.
_PREFIX = "series"
_DAYS = "days"


@dataclass(frozen=True)
class _Footer:
    """`spans` has the first and last id of each row group."""

    days: frozenset[str]
    rows: int
    columns: tuple[str, ...]
    spans: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Layer:
    path: Path
    checksum: int

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def days(self) -> frozenset[str]:
        return _footer(self).days

    @property
    def years(self) -> set[str]:
        return {day[:4] for day in self.days}

    @property
    def columns(self) -> tuple[str, ...]:
        return _footer(self).columns

    def rows(self, days: Collection[str] | None = None) -> int:
        """On some of its days, an estimate."""
        share = 1 if days is None else len(self.days.intersection(days)) / max(len(self.days), 1)
        return round(_footer(self).rows * share)

    def may_hold(self, wanted: "Selection") -> bool:
        return bool(self.days & wanted.days) and any(wanted.reaches(*span) for span in _footer(self).spans)

    def read(self, wanted: "Selection", columns: Collection[str] | None = None) -> pd.DataFrame:
        groups = [number for number, span in enumerate(_footer(self).spans) if wanted.reaches(*span)]
        names = [name for name in self.columns if columns is None or name in (*KEY_TYPES, *columns)]
        with reading(self.path) as file:
            table = file.read_row_groups(groups, names, use_threads=False)
        if wanted.ids is not None:
            table = _where(table, pc.is_in(table["field_id"], wanted.ids).to_numpy())
        if not self.days <= wanted.days:
            days = pa.array(np.array(sorted(wanted.days), "datetime64[D]")).cast(table["date"].type)
            table = _where(table, pc.is_in(table["date"], days).to_numpy())
        return table.to_pandas(split_blocks=True, use_threads=False, ignore_metadata=True)


class Selection:
    """Days in ISO form, and some fields or all."""

    def __init__(self, days: Iterable[str], ids: Sequence[str] | pd.Series | None = None) -> None:
        self.days = frozenset(days)
        self.ids = None
        if ids is not None:
            self.ids = pa.array(pd.Series(ids, dtype="str").sort_values(), pa.large_string())

    def reaches(self, first: str, last: str) -> bool:
        """Whether any of the ids lies between these two."""
        if self.ids is None:
            return True
        if not len(self.ids) or last < self.ids[0].as_py() or first > self.ids[-1].as_py():
            return False
        return bisect_left(self.ids, first, key=str) < bisect_right(self.ids, last, key=str)


def own_layers(run: Run) -> list[Layer]:
    names = sorted(name for name in run.files if name.startswith(_PREFIX))
    if not are_names(*(name.removesuffix(".parquet") for name in names)):
        raise damaged(run.path)
    return [Layer(run.path / name, run.files[name]) for name in names]


def borrowed_layers(run: Run) -> list[Layer]:
    if "borrowed.parquet" not in run.files:
        return []
    runs = run.path.parent.parent
    listed = [tuple(row) for row in run.table("borrowed").itertuples(index=False)]
    if not all(are_names(*names) for *names, _ in listed):
        raise damaged(run.path)
    return [Layer(runs / kind / id_ / f"{name}.parquet", checksum) for kind, id_, name, checksum in listed]


def layers_of(run: Run | None) -> list[Layer]:
    """Oldest first."""
    return [*own_layers(run), *borrowed_layers(run)] if run else []


def borrow(draft: Draft, layers: Sequence[Layer]) -> None:
    """With their checksums, so that two runs have the same files only if they hold the same series."""
    listed = [(*layer.path.parts[-3:-1], layer.name, layer.checksum) for layer in layers]
    if listed:
        draft.write_table("borrowed", pd.DataFrame(listed, columns=["kind", "run", "table", "checksum"]))
        draft.borrows = sorted({(layer.path.parts[-3], layer.path.parts[-2]) for layer in layers})


def series_ids(run: Run) -> pd.Series:
    """The fields that have rows, sorted."""
    if run.has("ids"):
        return run.table("ids")["field_id"]
    columns = (
        batch["field_id"] for layer in own_layers(run) for batch in run.batches(layer.name, ["field_id"])
    )
    return united_ids(column.drop_duplicates() for column in columns)


def united_ids(columns: Iterable[pd.Series]) -> pd.Series:
    """Sorted, from columns that are each sorted and without repeats."""

    def united(ids: pd.Series, more: pd.Series) -> pd.Series:
        if ids.empty or more.empty or ids.equals(more):
            return max(ids, more, key=len)
        return pd.concat([ids, more]).drop_duplicates().sort_values(ignore_index=True)

    return reduce(united, columns, pd.Series(dtype="str")).reset_index(drop=True).rename("field_id")


def write_ids(draft: Draft, ids: pd.Series) -> None:
    draft.write_table("ids", ids.to_frame("field_id"))


def days_of(layers: Iterable[Layer]) -> set[str]:
    return set().union(*(layer.days for layer in layers))


def columns_of(layers: Iterable[Layer]) -> list[str]:
    """Those that the layers have between them. Red in one and near infrared in another give NDVI."""
    kinds = dict.fromkeys(layer.columns for layer in layers)
    names = dict.fromkeys(name for columns in kinds for name in columns) | {"clear": None}
    if {"B04", "B08"} <= set(names) and not any({"B04", "B08"} <= set(columns) for columns in kinds):
        names["NDVI"] = None
    return list(dict.fromkeys([*KEY_TYPES, *(name for name in MEASURES if name in names), *names]))


def read_layers(
    layers: Sequence[Layer], wanted: Selection, columns: Collection[str] | None = None
) -> pd.DataFrame:
    """A later layer corrects an earlier one. Columns that none of the rows has may be absent."""
    layers = [layer for layer in layers if layer.days & wanted.days]
    if len(layers) == 1:
        return layers[0].read(wanted, columns)
    days = [day for layer in layers for day in layer.days & wanted.days]
    if len(days) == len(set(days)):
        needed = None if columns is None else [*columns, "clear"]
        return merge_series([layer.read(wanted, needed) for layer in layers])
    return _corrected([layer.read(wanted) for layer in layers])


def batches_of(ids: pd.Series, layers: Iterable[Layer], days: Collection[str]) -> list[Selection]:
    """All these fields on these days, in pieces that fit in memory."""
    rows = sum(layer.rows(days) for layer in layers)
    size = max(len(ids) * batches.ROWS_PER_BATCH // max(rows, 1), 1)
    return [Selection(days, ids[first : first + size]) for first in range(0, len(ids), size)]


def with_columns(series: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    absent = {name: np.full(len(series), np.nan, np.float32) for name in columns if name not in series}
    return series.assign(**absent)[list(columns)]


def staged(series: Iterable[pd.DataFrame], scratch: Path) -> Run:
    """Layers in a new folder of `scratch`, which are no part of a project until a run takes them over.

    The batches are of whole fields, sorted, in the order of their ids and all with the same columns.
    """
    draft, ids = Draft(Path(mkdtemp(dir=scratch))), [pd.Series(dtype="str")]
    days: dict[str, set[str]] = {}
    appends = {}
    with ExitStack() as stack:
        for batch in series:
            rows, dates = batch.astype(KEY_TYPES), _iso_days(batch["date"])
            ids.append(rows["field_id"][rows["field_id"] != rows["field_id"].shift()])
            years = {day[:4] for day in dates}
            for year in years:
                days.setdefault(year, set()).update(day for day in dates if day.startswith(year))
                if year not in appends:
                    footer = partial(_days_in_footer, days[year])
                    appends[year] = stack.enter_context(draft.appending(f"{_PREFIX}-{year}", footer))
                appends[year](rows[rows["date"].between(year, f"{year}-12-31")] if len(years) > 1 else rows)
    write_ids(draft, pd.concat(ids))
    return Run("", "", draft.path, "", "", {}, {}, {}, checksums(draft.path))


def take_over(draft: Draft, layers: Iterable[Layer]) -> None:
    for layer in layers:
        draft.link(layer.path, layer.checksum)


def _days_in_footer(days: set[str]) -> dict[str, str]:
    return {_DAYS: json.dumps(sorted(days))}


def _corrected(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Only rows of a field and day that several frames have need comparing."""
    keys = day_keys(pd.concat([frame[list(KEY_TYPES)] for frame in frames]))
    shared = np.split(pd.Index(keys).duplicated(keep=False), np.cumsum([len(frame) for frame in frames])[:-1])
    alone = [frame[~rows] for frame, rows in zip(frames, shared)]
    rivals = [frame[rows] for frame, rows in zip(frames, shared) if rows.any()]
    return merge_series([*alone, reduce(updated_series, rivals)] if rivals else alone)


def _where(table: pa.Table, wanted: np.ndarray) -> pa.Table:
    """One stretch of rows, the usual case, is cut out without a copy."""
    rows = np.flatnonzero(wanted)
    is_stretch = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    return table.slice(rows[0], len(rows)) if is_stretch else table.filter(wanted)


def _iso_days(dates: pd.Series) -> list[str]:
    return list(np.datetime_as_string(pd.unique(dates.to_numpy()), "D").tolist())


@lru_cache(maxsize=4096)
def _footer(layer: Layer) -> _Footer:
    with reading(layer.path) as file:
        stored, columns = (file.metadata.metadata or {}).get(_DAYS.encode()), file.schema_arrow.names
        days = json.loads(stored) if stored else _iso_days(file.read(["date"])["date"].to_pandas())
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        spans = tuple(_span(group.column(columns.index("field_id")).statistics) for group in groups)
        return _Footer(frozenset(days), file.metadata.num_rows, tuple(columns), spans)


def _span(ids: pq.Statistics | None) -> tuple[str, str]:
    """Parquet leaves out the range of very long text."""
    return (ids.min, ids.max) if ids is not None and ids.has_min_max else ("", chr(0x10FFFF))
