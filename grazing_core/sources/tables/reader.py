"""The one reader of users' tables: delimited text, spreadsheets and Parquet."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from grazing_core.errors import InputError
from grazing_core.sources import encodings, limits
from grazing_core.sources.archives import existing
from grazing_core.sources.notices import IGNORED, Log, reading
from grazing_core.sources.tables import layout
from grazing_core.sources.tables.cells import Commas, add_comma_signs, as_measurements
from grazing_core.sources.tables.layout import sheet_rows
from grazing_core.wording import listed

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)

CHUNK_CELLS = 3_000_000
# Exports put an apostrophe before text that a spreadsheet would run as a formula.
PROTECTED_TEXT = r"^'('*[=+\-@\t\r])"

# From the column names to those to read: `float` for measurements, `str` for cells as they are.
Chooser = Callable[[list[str]], Mapping[str, type]]


def every_column(names: list[str]) -> Mapping[str, type]:
    return dict.fromkeys(names, str)


def read_table(
    path: Path | str, *, sheet: str | None = None, choose: Chooser = every_column, log: Log | None = None
) -> pd.DataFrame:
    """The table in a file, indexed by row number as a spreadsheet shows it.

    Cells of text files and spreadsheets stay text, so that "007" and "NA" survive; Parquet keeps its types.
    Titles, a row of units, empty rows and a row of totals are left out. Columns chosen as `float` are
    float32.
    """
    with reading(path):
        return pd.concat(table_chunks(path, sheet, choose, log or Log()))


def table_chunks(path: Path | str, sheet: str | None, choose: Chooser, log: Log) -> Iterator[pd.DataFrame]:
    """`read_table` in at least one piece."""
    path = existing(path)
    chunks = _chunks(path, sheet, choose, log)
    last = next(chunks)
    for chunk in chunks:
        # A footer is told by the last two rows.
        if len(chunk) < 2 or last.empty:
            last = pd.concat([last, chunk]) if len(last) else chunk
        else:
            yield last
            last = chunk
    yield last if path.suffix.lower() in PARQUET_SUFFIXES else layout.without_footer(last, log)


def table_columns(path: Path) -> list[str]:
    """The column names, without reading the rows of a large file."""
    names: list[str] = []

    def first_column(present: list[str]) -> Mapping[str, type]:
        names.extend(present)
        return {present[0]: str}

    with reading(path):
        next(_chunks(existing(path), None, first_column, Log()))
    return names


def text_encoding(path: Path) -> str:
    with path.open("rb") as file:
        return encodings.encoding_of(file.read(encodings.SAMPLE_BYTES))


def tidy_table(table: pd.DataFrame, kinds: Mapping[str, type], commas: Commas | None = None) -> pd.DataFrame:
    """The chosen columns, with text stripped and measurements as numbers, and no empty rows."""
    columns = {}
    for name, kind in kinds.items():
        cells = table[name]
        if pd.api.types.is_string_dtype(cells):
            cells = cells.astype("str").str.strip()
            if (empty := cells == "").any():
                cells = cells.mask(empty)
        columns[name] = as_measurements(cells, commas) if kind is float else cells
    tidy = pd.DataFrame(columns, index=table.index, copy=False)
    return tidy if any(cells.notna().all() for cells in columns.values()) else tidy.dropna(how="all")


def _chunks(path: Path, sheet: str | None, choose: Chooser, log: Log) -> Iterator[pd.DataFrame]:
    def as_text(names: list[str]) -> Mapping[str, type]:
        return every_column(list(choose(names)))

    @cache
    def commas() -> dict[str, set[str]]:
        return add_comma_signs({}, _chunks(path, sheet, as_text, Log()))

    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        yield from _parquet_chunks(path, choose, commas)
    elif suffix in WORKBOOK_SUFFIXES:
        yield _read_sheet(sheet_rows(path, sheet, log), choose, log)
    elif suffix in TEXT_SUFFIXES:
        yield from _text_chunks(path, choose, commas, log)
    else:
        raise InputError("It is not a known kind of table. Save it as CSV, Excel (.xlsx) or Parquet.")


def _parquet_chunks(path: Path, choose: Chooser, commas: Commas) -> Iterator[pd.DataFrame]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
            names = dict(zip(layout.column_names(stored), stored))
            kinds = choose(list(names))
            values = file.metadata.num_rows * len(kinds)
            limits.check(values, limits.TABLE_VALUES, "It holds {} values", "Split it by year or region.")
            if not values:
                yield pd.DataFrame(columns=list(kinds))
            first_row = 1
            for batch in file.iter_batches(CHUNK_CELLS // len(kinds), columns=[names[n] for n in kinds]):
                # Nullable integers keep long ids exact where some are missing.
                chunk = _plain(batch).to_pandas(
                    types_mapper={pa.int64(): pd.Int64Dtype()}.get, date_as_object=False, split_blocks=True
                )
                rows = range(first_row, first_row + len(chunk))
                first_row = rows.stop
                yield tidy_table(chunk.set_axis(list(kinds), axis=1).set_axis(rows), kinds, commas)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It cannot be read as Parquet ({error}). Save or download it again.") from error


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Without pandas' index and categories. Each chunk would carry the categories of the whole file."""
    columns = [
        cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells for cells in batch.columns
    ]
    return pa.record_batch(columns, batch.schema.names)


def _text_chunks(path: Path, choose: Chooser, commas: Commas, log: Log) -> Iterator[pd.DataFrame]:
    limits.check(path.stat().st_size, limits.TEXT_BYTES, "It has {} bytes", "Split it by year or region.")
    # A field's outline is one cell, and can be far longer than the default allows.
    csv.field_size_limit(max(csv.field_size_limit(), limits.HEAD_CHARACTERS))
    if (encoding := text_encoding(path)) == encodings.WESTERN:
        log.note('Its text was read as Western European. If letters look wrong, save it as "CSV UTF-8".')
    try:
        with path.open(encoding=encoding) as file:
            lines = _first_lines(file)
            separator = layout.find_separator(lines)
            head = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            names, start = _names_and_start(head, log)
            kinds = choose(names)
            yield pd.DataFrame(
                {name: pd.Series(dtype="float32" if kinds[name] is float else "str") for name in kinds}
            )
            file.seek(0)
            for _ in islice(csv.reader(file, delimiter=separator, skipinitialspace=True), start):
                pass
            # The spare last column catches rows with more cells than the header has names.
            width = max(len(names), *map(len, head)) + 1
            types = {at: "str" for at in range(width) if at >= len(names) or kinds.get(names[at]) is str}
            chunks = pd.read_csv(
                file,
                sep=separator,
                names=range(width),
                dtype=types,
                decimal="," if separator != "," and _shows_decimal_commas(head[start:]) else ".",
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(CHUNK_CELLS // width, 1),
            )
            for chunk in chunks:
                chunk.index += start + 1
                yield _unprotected(tidy_table(_named(chunk, names), kinds, commas))
    except UnicodeError as error:
        raise InputError(
            'Its text is in an unknown encoding. Save it as "CSV UTF-8" or as an Excel workbook.'
        ) from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(
            f"Its rows do not fit its header ({cause}, counting from the first row of data). "
            "Look there for an unclosed quote or a stray separator."
        ) from error


def _first_lines(file: TextIO) -> list[str]:
    lines, size = [], 0
    for _ in range(layout.HEAD_ROWS):
        lines.append(file.readline(limits.HEAD_CHARACTERS + 1))
        size += len(lines[-1])
        fix = "Check that it is a table, or save its shapes as a GeoPackage."
        limits.check(size, limits.HEAD_CHARACTERS, "Its first rows hold at least {} characters", fix)
    return list(filter(None, lines)) or [""]


def _unprotected(table: pd.DataFrame) -> pd.DataFrame:
    for name in table.select_dtypes("str"):
        if table[name].str.startswith("'").any():
            table[name] = table[name].str.replace(PROTECTED_TEXT, r"\1", regex=True)
    return table


def _shows_decimal_commas(rows: list[list[str]]) -> bool:
    unmistakable = re.compile(r"-?0,\d+|-?\d+,(\d\d?|\d{4,})")
    return any(unmistakable.fullmatch(cell.strip()) for row in rows for cell in row)


def _names_and_start(head: list[list[str]], log: Log) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data."""
    position = layout.find_header(head)
    header = head[position]
    while not header[-1].strip():
        header = header[:-1]
    names = layout.column_names([re.sub(PROTECTED_TEXT, r"\1", cell) for cell in header])
    if position + 1 < len(head) and layout.is_units_row(head[position + 1]):
        log.unnamed_rows([position + 2], IGNORED, "it holds units")
        return names, position + 2
    return names, position + 1


def _named(chunk: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    beyond = chunk.iloc[:, len(names) :].dropna(how="all").stack().dropna().str.strip()
    if len(beyond := beyond[beyond != ""]):
        raise InputError(
            f"Row {beyond.index[0][0]} has more cells than the header, such as {listed(beyond, 1)}. "
            "Name that column, or put quotes around cells that contain the separator."
        )
    return chunk.iloc[:, : len(names)].set_axis(names, axis=1)


def _read_sheet(rows: list[list[str]], choose: Chooser, log: Log) -> pd.DataFrame:
    names, start = _names_and_start(rows[: layout.HEAD_ROWS], log)
    # Cells beside the table, under no column name, are someone's remarks.
    data = [row[: len(names)] for row in rows[start:]]
    table = pd.DataFrame(data, columns=names, index=range(start + 1, len(rows) + 1), dtype="str")
    return tidy_table(table, choose(names))
