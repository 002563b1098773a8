"""A run: one stored result in a folder that never changes, with a record of what it was made from."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyproj import CRS

from grazing_core import jsontext, storage
from grazing_core.imagery.ground import DEGREES
from grazing_core.sources.tables.batches import ROWS_PER_BATCH, as_arrow
from grazing_core.storage import damaged

RECORD_FILE = "run.json"
# Inputs that are values of the project or of the release. All others are ids of runs.
FACTS = ("season", "starter", "outcomes")
# Small enough that one field's rows, or its shape, are read without reading the table.
ROWS_PER_GROUP, SHAPES_PER_GROUP = 50_000, 10_000

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Run:
    """`inputs` has the version of each thing that it was made from, and `version` that of the code.

    `files` has the checksum of each file that it was published with. `borrows` has the kind and id of the
    runs whose files are part of its content.
    """

    kind: str
    id: str
    path: Path
    created: str
    version: str
    inputs: dict[str, str | None]
    settings: dict[str, Any]
    summary: dict[str, Any]
    files: dict[str, int]
    borrows: tuple[tuple[str, str], ...] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            record = json.loads(storage.read_text(path / RECORD_FILE))
            parts = {part: dict(record[part]) for part in ("inputs", "settings", "summary", "files")}
            borrows = msgspec.convert(record.get("borrows", ()), tuple[tuple[str, str], ...])
            made: dict[str, Any] = {name: record[name] for name in ("created", "version")} | parts
            return cls(path.parent.name, path.name, path, **made, borrows=borrows)
        except (*storage.LOST, ValueError, KeyError, TypeError) as error:
            raise damaged(path / RECORD_FILE) from error

    def write_record(self) -> None:
        names = ("created", "version", "inputs", "settings", "summary", "files", "borrows")
        storage.write_text(
            self.path / RECORD_FILE, jsontext.dumps({name: getattr(self, name) for name in names})
        )

    @property
    def sources(self) -> list[tuple[str, str]]:
        """The kind and id of each run that it was made from."""
        inputs = [(kind, run_id) for kind, run_id in self.inputs.items() if run_id and kind not in FACTS]
        return [*inputs, *self.borrows]

    def settings_as(self, record: type[_Record]) -> _Record:
        return self._parsed(self.settings, record)

    def summary_as(self, record: type[_Record]) -> _Record:
        return self._parsed(self.summary, record)

    def damaged_files(self) -> list[str]:
        """Read every file, and name those that are not as they were written."""
        found = checksums(self.path)
        return [name for name, checksum in self.files.items() if found.get(name) != checksum]

    def has(self, name: str) -> bool:
        """Whether the run was made with this table. One that has been lost is damage, not an empty table."""
        is_whole = f"{name}.parquet" in self.files or (self.path / f"{name}.parquet").is_file()
        return is_whole or bool(self.parts(name))

    def parts(self, name: str) -> list[str]:
        """A table may be stored in parts, such as "events.2024.a". That is one of "events.2024" too."""
        # The record may be someone else's, and a part's name becomes a path.
        part = re.compile(re.escape(name) + r"[.\w-]+\.parquet")
        files = (file for file in self.files if file.startswith(f"{name}.") and part.fullmatch(file))
        return sorted(file.removesuffix(".parquet") for file in files)

    def verify(self) -> None:
        if names := self.damaged_files():
            raise damaged(self.path / names[0])

    def bounds(self, name: str) -> tuple[float, float, float, float] | None:
        """The extent of a table's geometry, without reading it."""
        path = self.path / f"{name}.parquet"
        try:
            box = json.loads(pq.read_schema(path).metadata[b"geo"])["columns"]["geometry"].get("bbox")
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error
        return (box[0], box[1], box[len(box) // 2], box[len(box) // 2 + 1]) if box else None

    def columns(self, name: str) -> list[str]:
        with reading(self._paths(name)[0]) as file:
            return list(file.schema_arrow.names)

    def batches(self, name: str, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """A stored table without geometry, in pieces."""
        for path in self._paths(name):
            with reading(path) as file:
                for batch in file.iter_batches(ROWS_PER_BATCH, columns=columns):
                    yield batch.to_pandas(split_blocks=True)

    def table(self, name: str, columns: Sequence[str] | None = None, filters: Any = None) -> pd.DataFrame:
        """A stored table: a GeoDataFrame if it has geometry. `filters` are pyarrow's."""
        return read_table(self._paths(name), columns, filters)

    def packed_table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A stored table with any shapes left as WKB."""
        with reading(self.path / f"{name}.parquet") as file:
            return pd.concat(
                [file.read_row_group(group, columns).to_pandas() for group in range(file.num_row_groups)]
                or [file.read(columns).to_pandas()],
                ignore_index=True,
            )

    def _paths(self, name: str) -> list[Path]:
        return [self.path / f"{part}.parquet" for part in self.parts(name) or [name]]

    def _parsed(self, stored: Mapping[str, Any], record: type[_Record]) -> _Record:
        try:
            return msgspec.convert(stored, record, str_keys=True)
        except msgspec.ValidationError as error:
            raise damaged(self.path / RECORD_FILE) from error


@dataclass
class Draft:
    """A run that is being written. `summary` is a dataclass, and `run` is set once it is published."""

    path: Path
    summary: Any = field(default_factory=dict)
    run: Run = field(init=False)
    borrows: list[tuple[str, str]] = field(default_factory=list, init=False)
    known_checksums: dict[str, int] = field(default_factory=dict, init=False)

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        rows = SHAPES_PER_GROUP if "geometry" in frame else ROWS_PER_GROUP
        options = _write_options(frame)
        frame.to_parquet(self.path / f"{name}.parquet", index=False, row_group_size=rows, **options)

    def write_packed(self, name: str, frame: pd.DataFrame, extent: Sequence[float]) -> None:
        """As GeoParquet, from WKB in degrees. GeoPandas would need every shape unpacked."""
        shapes = {"encoding": "WKB", "geometry_types": [], "crs": CRS(DEGREES).to_json_dict(), "bbox": extent}
        geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": shapes}}
        schema = pa.Schema.from_pandas(frame[:1], preserve_index=False)
        schema = schema.with_metadata({**schema.metadata, "geo": json.dumps(geo)})
        with pq.ParquetWriter(self.path / f"{name}.parquet", schema, **_write_options(frame)) as writer:
            for first in range(0, len(frame), SHAPES_PER_GROUP):
                writer.write_table(
                    pa.Table.from_pandas(frame[first : first + SHAPES_PER_GROUP], schema, False)
                )

    def table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return read_table([self.path / f"{name}.parquet"], columns)

    @contextmanager
    def appending(
        self, name: str, footer: Callable[[], dict[str, str]] = dict
    ) -> Iterator[Callable[[pd.DataFrame], None]]:
        """Write a table without geometry batch by batch. The first batch sets the columns and types.

        `footer` is asked at the end for what else the file should say of itself.
        """
        writer: pq.ParquetWriter | None = None

        def append(frame: pd.DataFrame) -> None:
            nonlocal writer
            table = as_arrow(frame, preserve_index=False)
            if writer is None:
                path, options = self.path / f"{name}.parquet", _write_options(frame)
                writer = stack.enter_context(pq.ParquetWriter(path, _widened(table.schema), **options))
            if len(table):
                writer.write_table(table.select(writer.schema.names).cast(writer.schema), ROWS_PER_GROUP)

        with ExitStack() as stack:
            yield append
            if writer:
                writer.add_key_value_metadata(footer())

    def reuse(self, run: Run, name: str, new_name: str | None = None) -> None:
        """Take over another run's table."""
        file = f"{name}.parquet"
        if file not in run.files:
            raise damaged(run.path / file)
        self.link(run.path / file, run.files[file], f"{new_name or name}.parquet")

    def link(self, source: Path, checksum: int, name: str | None = None) -> None:
        """The two share one file, where the disk allows that."""
        if not source.is_file():
            raise damaged(source)
        own = self.path / (name or source.name)
        try:
            os.link(source, own)
        except OSError:
            shutil.copyfile(source, own)
        self.known_checksums[own.name] = checksum


def read_table(
    paths: Sequence[Path], columns: Sequence[str] | None = None, filters: Any = None
) -> pd.DataFrame:
    """One table from these files, or from one with geometry."""
    options, parts = {"columns": columns, "filters": filters, "page_checksum_verification": True}, []
    for path in paths:
        with reading(path) as file:
            # Without a filter, the open file is read in half the time.
            is_plain = filters is None and set(columns or ()) <= set(file.schema_arrow.names)
            parts.append(file.read(columns) if is_plain else pq.read_table(path, **options))
            geo = (file.schema_arrow.metadata or {}).get(b"geo")
            if geo and "geometry" in parts[0].column_names:
                return _with_shapes(parts[0].to_pandas(), geo)
    stored = pa.concat_tables(parts, promote_options="permissive")
    parts.clear()
    return stored.to_pandas(self_destruct=True, split_blocks=True)


def _with_shapes(frame: pd.DataFrame, geo: bytes) -> pd.DataFrame:
    """`gpd.read_parquet` takes 20 ms over a CRS's definition, and as long again in each thread."""
    import geopandas as gpd

    crs = json.loads(geo)["columns"]["geometry"]["crs"]
    if crs and "id" in crs:
        crs = "{authority}:{code}".format(**crs["id"])
    return gpd.GeoDataFrame(frame, geometry=gpd.array.from_wkb(frame["geometry"]), crs=crs)


@contextmanager
def reading(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(path) from error


def checksums(folder: Path, known: Mapping[str, int] | None = None) -> dict[str, int]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / RECORD_FILE)
    paths, known = {path.relative_to(folder).as_posix(): path for path in files}, known or {}
    return {name: known.get(name) or storage.checksum(path) for name, path in paths.items()}


def _write_options(frame: pd.DataFrame) -> dict[str, Any]:
    """Measurements and shapes hardly repeat: packing them takes most of the time, and gains little."""
    packed = [name for name, kind in frame.dtypes.items() if kind.kind != "f" and name != "geometry"]
    return {
        "use_dictionary": packed,
        "write_statistics": packed,
        "compression": {name: "snappy" if name in packed else "none" for name in frame},
        "write_page_checksum": True,
    }


def _widened(schema: pa.Schema) -> pa.Schema:
    """With room for the categories of later batches."""
    columns = [
        column.with_type(pa.dictionary(pa.int32(), column.type.value_type))
        if pa.types.is_dictionary(column.type)
        else column
        for column in schema
    ]
    return pa.schema(columns, schema.metadata)
