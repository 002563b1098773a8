"""Where the table lies in a sheet: its separator, its header, and the rows around it that are not data."""

import csv
import re
from collections import Counter

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.sources import limits
from grazing_core.sources.band_names import band_of
from grazing_core.sources.columns import KNOWN_KEYS, column_key
from grazing_core.sources.notices import IGNORED, Log

HEAD_ROWS = 60
SEPARATORS = ",;\t|"

_PLAIN_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°]|ha|m|m2|m²|km|db|deg(rees)?|reflectance|units?|unitless|text|[ymd]{2,4}([-/.][ymd]{2,4})*",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|summa|totaal|gesamt|average|mean):?", re.IGNORECASE)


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


def _known_names(cells: list[str]) -> int:
    short = {cell for cell in cells if len(cell) < 40}
    return sum(
        column_key(cell) in KNOWN_KEYS or band_of(cell) is not None for cell in short if "," not in cell
    )
