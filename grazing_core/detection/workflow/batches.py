"""Results by batch: some thousands of fields in one season, made and stored on their own.

Memory then depends neither on the number of fields nor on that of seasons. Each batch is stored with a
fingerprint of all that it was made from, and a later run takes it over if that has not changed.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from math import ceil
from typing import Any, Protocol

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grazing_core import resources
from grazing_core.errors import InputError
from grazing_core.execution import Item, Output, map_apart, map_tasks
from grazing_core.project.run import Draft, Run

# A batch takes about 0.2 GB to read, and a tenth of a second besides its fields' own time.
FIELDS_PER_BATCH = 20_000
_MANY_BATCHES = 4
_FINGERPRINTS = "fingerprints"

Tables = Mapping[str, pd.DataFrame]
Work = Callable[[], Tables]


@dataclass(frozen=True, order=True)
class Batch:
    """Batches with the same `label` have the same fields. Release 0.1.0 stored tables whole, without one."""

    year: int
    label: str = ""

    def part(self, table: str) -> str:
        return f"{table}.{self.year}.{self.label}"

    def read(self, run: Run, table: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        if self.label:
            return run.table(self.part(table), columns)
        return run.table(table, columns, [("year", "==", self.year)])

    def holds(self, run: Run, table: str, field_id: str) -> bool:
        return len(run.table(self.part(table), ["year"], [("field_id", "==", field_id)])) > 0

    def checksum(self, run: Run, table: str) -> int | None:
        return run.files.get(f"{self.part(table) if self.label else table}.parquet")


def split_fields(fields: pd.DataFrame, seasons: int = 1) -> dict[str, pd.DataFrame]:
    """By label, equal shares to be read in so many `seasons` at once: ranges of ids, as series are stored."""
    order, shares = fields["field_id"].argsort().to_numpy(), {}
    count = max(ceil(len(order) * seasons / FIELDS_PER_BATCH), 1)
    for number, rows in enumerate(np.array_split(order, count)):
        own = fields.iloc[np.sort(rows)].reset_index(drop=True)
        shares[f"{number:03d}-{zlib.crc32(_joined(own['field_id'])):08x}"] = own
    return shares


def stored_batches(run: Run, table: str, year: int | None = None) -> list[Batch]:
    if parts := run.parts(table):
        found = [Batch(int(season), label) for _, season, label in (part.split(".") for part in parts)]
    else:
        found = [Batch(int(season)) for season in np.unique(run.table(table, ["year"])["year"])]
    return [batch for batch in found if year in (None, batch.year)]


def read_season(run: Run, table: str, year: int | None, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The rows of one season, or of all."""
    if year is None:
        return run.table(table, columns)
    if run.parts(f"{table}.{year}"):
        return run.table(f"{table}.{year}", columns)
    return Batch(year).read(run, table, columns)


def fingerprint(*things: object) -> str:
    """Of tables, and of values that their `repr` describes in full."""
    digest = sha256(resources.code_version().encode())
    for thing in things:
        for piece in _contents(thing) if isinstance(thing, pd.DataFrame) else [repr(thing).encode()]:
            digest.update(piece)
    return digest.hexdigest()


class Job(Protocol):
    """One step for one batch. It is sent to a thread or to a cluster's worker."""

    @property
    def batch(self) -> Batch: ...

    def prepare(self) -> tuple[str, Work]:
        """The fingerprint of all that the step's tables depend on, and the work that makes them."""


@dataclass(frozen=True)
class _Done:
    fingerprint: str
    tables: tuple[str, ...]


class Store:
    """Fills a draft batch by batch, with what it can from the `earlier` run of its kind."""

    def __init__(self, draft: Draft, earlier: Run | None) -> None:
        self.draft, self._earlier = draft, earlier
        self._known, self._done = _done_in(earlier), dict[str, _Done]()

    def make(self, step: str, jobs: Sequence[Job], stage: str) -> None:
        tasks = [(job, self._known.get(job.batch.part(step))) for job in jobs]
        outcomes = map_batches(_unless_done, tasks, [job.batch for job in jobs], stage)
        for job, (found, tables) in zip(jobs, outcomes, strict=True):
            if tables is None:
                self.take_over(step, job.batch, found)
            else:
                self.write(step, job.batch, found, tables)

    def take_over(self, step: str, batch: Batch, found: str) -> bool:
        """Returns whether the earlier run had this step with this fingerprint."""
        done = self._known.get(batch.part(step))
        if not (self._earlier and done and done.fingerprint == found):
            return False
        for table in done.tables:
            self.draft.reuse(self._earlier, batch.part(table))
        self._done[batch.part(step)] = done
        return True

    def write(self, step: str, batch: Batch, found: str, tables: Tables) -> None:
        for name, table in tables.items():
            self.draft.write_table(batch.part(name), table)
        self._done[batch.part(step)] = _Done(found, tuple(tables))

    def fingerprint_of(self, step: str, batch: Batch) -> str:
        done = self._done.get(batch.part(step))
        return done.fingerprint if done else ""

    def finish(self) -> None:
        rows = [(step, done.fingerprint, " ".join(done.tables)) for step, done in self._done.items()]
        self.draft.write_table(_FINGERPRINTS, pd.DataFrame(rows, columns=["step", "fingerprint", "tables"]))


def map_batches(
    function: Callable[[Item], Output], items: Sequence[Item], batches: Sequence[Batch], stage: str
) -> Iterator[Output]:
    """`map_tasks` for one item a batch: in processes where there is enough work to be worth starting them."""
    is_large = len(batches) >= _MANY_BATCHES and len({batch.label for batch in batches}) > 1
    # The tasks already fill the cores.
    with threadpool_limits(1):
        yield from (map_apart if is_large else map_tasks)(function, items, stage)


def _unless_done(task: tuple[Job, _Done | None]) -> tuple[str, Tables | None]:
    job, done = task
    found, work = job.prepare()
    return found, None if done and done.fingerprint == found else work()


def _done_in(run: Run | None) -> dict[str, _Done]:
    """Nothing of a damaged run is taken over."""
    with suppress(InputError):
        if run and run.has(_FINGERPRINTS):
            run.verify()
            rows = run.table(_FINGERPRINTS).itertuples(index=False)
            return {step: _Done(found, tuple(tables.split())) for step, found, tables in rows}
    return {}


def _contents(table: pd.DataFrame) -> Iterator[Any]:
    yield repr((table.shape, table.dtypes.astype(str).to_dict())).encode()
    for _, column in table.items():
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            yield np.ascontiguousarray(column).view(np.uint8)
        else:
            which, distinct = pd.factorize(column)
            yield from (which, _joined(distinct))


def _joined(texts: pd.Series | pd.Index) -> bytes:
    return "\0".join(texts.astype("str").to_numpy()).encode()
