"""The cells of a spreadsheet, as text."""

import re
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from grazing_core.errors import InputError
from grazing_core.sources import layout, limits
from grazing_core.sources.archives import open_archive
from grazing_core.sources.cells import cell_text
from grazing_core.sources.columns import KNOWN_KEYS, column_key
from grazing_core.sources.notices import Log, listed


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
            sheets = {
                name: rows
                for name in ([sheet] if sheet else visible)
                if any(map(any, rows := _cells(book, name, can_merge)))
            }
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
    if not sheets:
        raise InputError("It holds no table. Save or download it again.")
    headers = {name: rows[layout.find_header(rows[: layout.HEAD_ROWS])] for name, rows in sheets.items()}
    chosen = max(headers, key=lambda name: sum(column_key(cell) in KNOWN_KEYS for cell in headers[name]))
    if len(alike := [name for name in headers if headers[name] == headers[chosen]]) > 1:
        raise InputError(f"Its sheets {listed(alike)} hold the same kind of table. Choose one with --sheet.")
    if others := [name for name in sheets if name != chosen]:
        log.note(f"Read the sheet {chosen!r}, and not {listed(others)}.")
    return chosen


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
