"""Tables too long for memory: set down on the disk, and taken up again a batch of fields at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedRandom
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

ROWS_PER_BATCH = 500_000
# A shelf holds this much in memory, so that small tables never touch the disk.
HELD_BYTES = 32 * 2**20
BLOCK_BYTES = 2**17
# Distinct cells are sought in this much at once. Each round looks at all those of the earlier ones again.
ROUND_BYTES = 128 * 2**20


class Scratch:
    """A file in `folder` that goes when the process does. Its blocks are used again, so it stays short."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._lock = folder, Lock()
        self._file: BufferedRandom | None = None
        self._free: deque[int] = deque()
        self._new = count(0, BLOCK_BYTES)

    def write(self, frame: pd.DataFrame) -> list[int]:
        """Returns where its blocks start."""
        table, stream = as_arrow(frame), pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        content, starts = memoryview(stream.getvalue()), []
        with self._lock:
            self._file = self._file or TemporaryFile(dir=self._folder)  # noqa: SIM115
            for first in range(0, len(content), BLOCK_BYTES):
                starts.append(self._file.seek(self._free.popleft() if self._free else next(self._new)))
                self._file.write(content[first : first + BLOCK_BYTES])
        return starts

    def read(self, starts: list[int]) -> pd.DataFrame:
        assert self._file
        content = pa.allocate_buffer(len(starts) * BLOCK_BYTES)
        with self._lock:
            for number, start in enumerate(starts):
                self._file.seek(start)
                self._file.readinto(memoryview(content)[number * BLOCK_BYTES : (number + 1) * BLOCK_BYTES])
        return pa.ipc.open_stream(content).read_all().to_pandas(split_blocks=True, use_threads=False)

    def release(self, starts: list[int]) -> None:
        self._free.extend(starts)

    def close(self) -> None:
        if self._file:
            self._file.close()


class Shelf:
    """Frames in the order in which they were put."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._bytes = scratch, 0
        self._entries: list[pd.DataFrame | list[int]] = []

    def put(self, frame: pd.DataFrame) -> int:
        """Returns its number."""
        self._bytes += _size(frame)
        is_held = not self._entries or self._bytes <= HELD_BYTES
        # A slice would keep alive all that it was cut from.
        self._entries.append(frame.copy() if is_held else self._scratch.write(frame))
        return len(self._entries) - 1

    def take(self, number: int) -> pd.DataFrame:
        """A frame for the last time."""
        frame, entry = self[number], self._entries[number]
        self._entries[number] = []
        if isinstance(entry, list):
            self._scratch.release(entry)
        return frame

    def __getitem__(self, number: int) -> pd.DataFrame:
        entry = self._entries[number]
        return self._scratch.read(entry) if isinstance(entry, list) else entry.copy(deep=False)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.__getitem__, range(len(self)))


class FieldBatches:
    """Rows that arrive in any order, regrouped into batches of whole fields in the order of their ids.

    `ids` are sorted, and `rows` says how many rows to expect of each. In the rows that are added and given
    back, `field_id` is a position among the ids.
    """

    def __init__(self, ids: pd.Series, rows: np.ndarray, shelf: Shelf) -> None:
        self._ids, self._shelf = ids, shelf
        _, self._firsts, self._batch_of = np.unique(
            (np.cumsum(rows) - rows) // ROWS_PER_BATCH, return_index=True, return_inverse=True
        )
        self._pieces: list[list[int]] = [[] for _ in self._firsts]

    def add(self, rows: pd.DataFrame) -> None:
        batch = self._batch_of[rows["field_id"].to_numpy()]
        if (np.diff(batch) < 0).any():
            order = np.argsort(batch, kind="stable")
            rows, batch = rows.take(order), batch[order]
        edges = np.searchsorted(batch, np.arange(len(self._pieces) + 1))
        for number in np.flatnonzero(np.diff(edges)):
            self._pieces[number].append(self._shelf.put(rows.iloc[edges[number] : edges[number + 1]]))

    @property
    def numbers(self) -> list[int]:
        """Of the batches that have rows."""
        return [number for number, pieces in enumerate(self._pieces) if pieces]

    def take(self, number: int) -> pd.DataFrame:
        return pd.concat([self._shelf.take(piece) for piece in self._pieces[number]])

    def named(self, number: int, rows: pd.DataFrame) -> pd.DataFrame:
        """A batch's rows with their ids, as categories, which are far quicker to sort and group than text."""
        first, end = [*self._firsts, len(self._ids)][number : number + 2]
        ids = pd.Index(self._ids.iloc[first:end])
        return rows.assign(field_id=pd.Categorical.from_codes(rows["field_id"].to_numpy() - first, ids))


@dataclass(frozen=True)
class Distinct:
    """The first row with each distinct value, and how many rows have it."""

    firsts: pd.DataFrame
    counts: np.ndarray
    _codes: Shelf

    @classmethod
    def among(cls, chunks: Iterator[pd.DataFrame], columns: Sequence[str], codes: Shelf) -> Self:
        firsts, counts = pd.DataFrame(), np.zeros(0, np.int64)
        for some in _rounds(chunks):
            rows = pd.concat([firsts, *some] if len(firsts) else some)
            numbers = _numbered(rows[list(columns)])
            found = numbers[len(firsts) :]
            # Values are numbered as they first appear, so earlier numbers stay and each new one is a record.
            firsts = rows[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
            counts = np.bincount(found, minlength=len(firsts)) + np.pad(
                counts, (0, len(firsts) - len(counts))
            )
            for part in np.split(found, np.cumsum([len(chunk) for chunk in some])[:-1]):
                codes.put(pd.DataFrame({"code": part.astype(np.int32)}))
        return cls(firsts, counts, codes)

    def codes(self, chunk: int) -> np.ndarray:
        """For each row of a chunk, the position of its value among `firsts`."""
        return self._codes[chunk]["code"].to_numpy()


def as_arrow(frame: pd.DataFrame, preserve_index: bool | None = None) -> pa.Table:
    """Measurements keep their NaN, which spares a search for them and a copy on the way back."""
    measures = {at: name for at, (name, kind) in enumerate(frame.dtypes.items()) if kind == "float32"}
    # Arrow cannot count rows without a column, so the first goes the usual way.
    measures.pop(0, None)
    others = frame.drop(columns=list(measures.values()))
    table = pa.Table.from_pandas(others, preserve_index=preserve_index, nthreads=1)
    for at, name in measures.items():
        table = table.add_column(at, name, pa.array(frame[name].to_numpy()))
    return table


def _rounds(chunks: Iterator[pd.DataFrame]) -> Iterator[list[pd.DataFrame]]:
    some, size = [], 0
    for chunk in chunks:
        some.append(chunk)
        size += _size(chunk)
        if size > ROUND_BYTES:
            yield some
            some, size = [], 0
    if some:
        yield some


def _numbered(rows: pd.DataFrame) -> np.ndarray:
    """Equal rows get one number, in the order in which they first appear. Empty cells are equal."""
    numbers = np.zeros(len(rows), np.int64)
    for position, name in enumerate(rows):
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0] if position else codes
    return numbers


def _size(frame: pd.DataFrame) -> int:
    return sum(column.nbytes for _, column in frame.items()) + 8 * len(frame)
