"""Tables too long for memory: set down on the disk, and taken up again a batch of fields at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from io import BufferedRandom
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa

ROWS_PER_BATCH = 500_000
# A shelf holds this much in memory, so that small tables never touch the disk.
HELD_BYTES = 32 * 2**20
BLOCK_BYTES = 2**17
# Distinct cells are sought in this much at once. Each round looks at all those of the earlier ones again.
ROUND_BYTES = 64 * 2**20


class Scratch:
    """A file in `folder` that goes when the process does. Its blocks are used again, so it stays short."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._lock = folder, Lock()
        self._file: BufferedRandom | None = None
        self._free: deque[int] = deque()
        self._new = count(0, BLOCK_BYTES)

    def write(self, frame: pd.DataFrame) -> list[int]:
        """Returns where its blocks start."""
        table, starts = as_arrow(frame), []
        # Sized first, since a buffer that grows is copied again and again.
        buffer = pa.allocate_buffer(_stream(table, pa.MockOutputStream()))
        _stream(table, pa.FixedSizeBufferWriter(buffer))
        content = memoryview(buffer)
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

    Here `field_id` is a position among the sorted ids, and `rows` says how many rows to expect of each.
    """

    def __init__(self, rows: np.ndarray, scratch: Scratch) -> None:
        self._shelf = Shelf(scratch)
        starts, self._batch_of = np.unique((np.cumsum(rows) - rows) // ROWS_PER_BATCH, return_inverse=True)
        self._pieces: list[list[int]] = [[] for _ in starts]

    def add(self, rows: pd.DataFrame) -> None:
        batch = self._batch_of[rows["field_id"].to_numpy()]
        if (batch[1:] < batch[:-1]).any():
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


class Distinct:
    """The distinct values of some columns, in a table that comes chunk by chunk."""

    def __init__(self, columns: Sequence[str], scratch: Scratch) -> None:
        self.columns = list(columns)
        # Each row's number among its chunk's values, and for each of those its number among the table's.
        self._in_chunk, self._in_table = Shelf(scratch), Shelf(scratch)
        self._firsts, self._waiting = pd.DataFrame(), list[pd.DataFrame]()

    def add(self, chunk: pd.DataFrame) -> None:
        codes, firsts = _numbered(chunk, self.columns)
        self._in_chunk.put(pd.DataFrame({"code": codes}, chunk.index))
        self._waiting.append(firsts)
        if _size(firsts) * len(self._waiting) > ROUND_BYTES:
            self._merge()

    @property
    def firsts(self) -> pd.DataFrame:
        """The first row with each value."""
        self._merge()
        return self._firsts

    def codes(self, chunk: int) -> pd.Series:
        """For each row of a chunk, the position of its value among `firsts`."""
        self._merge()
        own = self._in_chunk[chunk]["code"]
        return pd.Series(self._in_table[chunk]["code"].to_numpy()[own.to_numpy()], own.index)

    def tally(self, counts: Callable[[int], np.ndarray] | None = None) -> pd.DataFrame:
        """For each value, its number of `rows` and the `first`. `counts` says which rows of a chunk do."""
        rows, first = np.zeros(len(self.firsts), np.int64), self.firsts.index.to_numpy(copy=True)
        for chunk in range(len(self._in_chunk)):
            codes = self.codes(chunk)[counts(chunk)] if counts else self.codes(chunk)
            if counts:
                new = codes[rows[codes.to_numpy()] == 0].drop_duplicates()
                first[new.to_numpy()] = new.index
            np.add.at(rows, codes.to_numpy(), 1)
        return pd.DataFrame({"rows": rows, "first": first})

    def _merge(self) -> None:
        if not self._waiting:
            return
        known = [self._firsts] if len(self._firsts) else []
        ends = np.cumsum([len(self._firsts), *map(len, self._waiting)])
        codes, self._firsts = _numbered(pd.concat([*known, *self._waiting]), self.columns)
        for start, end in pairwise(ends):
            self._in_table.put(pd.DataFrame({"code": codes[start:end]}))
        self._waiting = []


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


def _stream(table: pa.Table, sink: pa.NativeFile) -> int:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return int(sink.tell())


def _numbered(rows: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """A number for each row's values, in the order in which they appear, and the first row with each."""
    numbers = np.zeros(len(rows), np.int64)
    for position, name in enumerate(columns):
        codes, distinct = pd.factorize(rows[name], use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0] if position else codes
    firsts = np.searchsorted(np.maximum.accumulate(numbers), np.arange(numbers.max() + 1))
    return numbers.astype(np.int32), rows.take(firsts)


def _size(frame: pd.DataFrame) -> int:
    return int(frame.memory_usage().sum())
