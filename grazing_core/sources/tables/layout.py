"""Where the table lies in a text file or a spreadsheet: its separator, its header, and the rows around it."""

import csv
import re
from collections import Counter
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from grazing_core.errors import InputError
from grazing_core.sources import limits
from grazing_core.sources.archives import open_archive
from grazing_core.sources.bands import band_of
from grazing_core.sources.notices import IGNORED, Log, SeveralTables
from grazing_core.sources.tables.cells import cell_text
from grazing_core.sources.tables.columns import KNOWN_KEYS, column_key
from grazing_core.wording import listed

HEAD_ROWS = 60
SEPARATORS = ",;\t|"

_PLAIN_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°]|ha|m|m2|m²|km|db|deg(rees)?|reflectance|units?|unitless|text|[ymd]{2,4}([-/.][ymd]{2,4})*",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"((grand )?total[set]?|sum|summe|summa|totaal|gesamt(ergebnis|summe)?|razem|celkem|spolu|average|mean)"
    r"(:.*| \(.*\))?",
    re.IGNORECASE,
)


def find_separator(lines: list[str]) -> str:
    """The separator that splits most lines into the same number of cells."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip("\r\n")):
        return declared[1]

    def merit(separator: str) -> tuple[int, int, int]:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(1, 0))
        # Decimal commas and WKT split the data evenly too, but not the header.
        return max(map(_known_names, rows), default=0), count, width

    return max(SEPARATORS, key=merit)


def find_header(rows: list[list[str]]) -> int:
    """The position of the column names, below any title, export details or group names."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    widest = max(map(len, filled), default=0)
    if not widest:
        raise InputError("It holds no table. Save or download it again.")
    first_full = next(number for number, cells in enumerate(filled) if len(cells) == widest)

    def merit(number: int) -> tuple[int, int, int]:
        cells = filled[number]
        known = _known_names(cells) if 2 * len(cells) > widest or number < first_full else 0
        words = sum(not _PLAIN_NUMBER.fullmatch(cell) for cell in cells) if 2 * len(cells) > widest else -1
        return known if known > 1 else 0, words if number <= first_full else -1, -number

    return max(range(min(first_full + 2, len(rows))), key=merit)


def _known_names(cells: list[str]) -> int:
    short = {cell for cell in cells if len(cell) < 40}
    return sum(
        column_key(cell) in KNOWN_KEYS or band_of(cell) is not None for cell in short if "," not in cell
    )


def column_names(header: list[str]) -> list[str]:
    """Distinct names: an empty one becomes "column 3", and a repeated one "name (2)"."""
    limits.check(
        len(header), limits.TABLE_COLUMNS, "It has {} columns", "Save it with a row per field and date."
    )
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def is_units_row(row: list[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    return bool(filled) and all(_UNIT.fullmatch(cell) for cell in filled)


def without_footer(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The table without a last row of totals, or the closing fence of one copied from a chat."""
    if len(table) < 2:
        return table
    first_cell = str(table.iloc[-1].dropna().iloc[0])
    if first_cell == "```":
        return table.iloc[:-1]
    if _TOTAL.fullmatch(first_cell) and not table.iloc[-2].isin([first_cell]).any():
        log.unnamed_rows(table.index[-1:], IGNORED, "it holds totals")
        return table.iloc[:-1]
    return table


def sheet_rows(path: Path, sheet: str | None, log: Log) -> list[list[str]]:
    """The named sheet, or else the one that holds the data."""
    if path.suffix.lower() != ".xls":
        _check_workbook_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"It has no sheet {sheet!r}. Its sheets are {listed(book.sheet_names, 20)}.")
            visible = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
            can_merge = path.suffix.lower() != ".ods"
            sheets = {name: _cells(book, name, can_merge) for name in ([sheet] if sheet else visible)}
    except CalamineError as error:
        raise InputError(f"It cannot be read as a workbook ({error}). Save it again as .xlsx.") from error
    return sheets[_data_sheet(sheets, log)]


def _cells(book: CalamineWorkbook, name: str, can_merge: bool) -> list[list[str]]:
    """A sheet as text. A cell merged down a column, as a field's name over its years, fills its rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=can_merge)
    rows = [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if can_merge else ():
        for row in rows[top + 1 : bottom + 1] if left == right and rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _data_sheet(sheets: dict[str, list[list[str]]], log: Log) -> str:
    """The sheet whose header has most known names: the others are instructions or look-up lists."""
    filled = [name for name, rows in sheets.items() if _has_text(rows)]
    heads = {name: sheets[name][:HEAD_ROWS] for name in filled}
    headers = {name: rows[find_header(rows)] for name, rows in heads.items() if _has_text(rows)}
    if not headers:
        raise InputError("It holds no table. Save or download it again.")
    chosen = max(headers, key=lambda name: sum(column_key(cell) in KNOWN_KEYS for cell in headers[name]))
    if len(alike := [name for name in headers if headers[name] == headers[chosen]]) > 1:
        raise SeveralTables(f"Its sheets {listed(alike)} hold the same kind of table.")
    if others := [name for name in filled if name != chosen]:
        log.note(f"Read the sheet {chosen!r}, and not {listed(others)}.")
    return chosen


def _has_text(rows: list[list[str]]) -> bool:
    return any(cell.strip() for row in rows for cell in row)


def _check_workbook_size(path: Path) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner could take all the memory."""
    with open_archive(path, limits.WORKBOOK_BYTES) as archive:
        for name in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(corner[1])))
                fix = "Delete stray cells far from the table, or save it as CSV."
                limits.check(width * int(corner[2]), limits.WORKBOOK_CELLS, "A sheet spans {} cells", fix)
