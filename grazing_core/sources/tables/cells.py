"""Columns of cells as text, numbers, yes-or-no values and years. The index gives the row numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from grazing_core.errors import InputError
from grazing_core.sources.tables.columns import find_column
from grazing_core.wording import listed, quoted

MISSING_WORDS = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nodata"}
    | {"no data", "missing", "<na>", "inf", "+inf", "-inf", "infinity", "-infinity"}
)
# Excel writes its true and false in the user's language.
YES_WORDS = frozenset(
    {"true", "t", "yes", "y", "1", "clear", "wahr", "ja", "vrai", "oui", "sant", "verdadero"}
    | {"waar", "vero", "verdadeiro", "prawda", "pravda"}
)
NO_WORDS = frozenset(
    {"false", "f", "no", "n", "0", "falsch", "nein", "nej", "faux", "non", "falskt", "falso"}
    | {"onwaar", "fałsz", "nepravda"}
)
LARGEST_EXACT_FLOAT = 2**53

_SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[\w/]+[!?]?|err:\d+")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_COMMA_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_COMMA, _SECOND_MARK, _ODD_GROUP, _POINT = "comma", "second mark", "odd group", "point"

# Gives what `add_comma_signs` found in a whole file. Asked only where a number has a comma.
Commas = Callable[[], Mapping[str, set[str]]]


class UnreadableCell(Exception):
    """A cell that is not what its column should hold. The message continues "..., which"."""


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text without surrounding spaces. Whole numbers stored as floats lose their ".0"."""
    if pd.api.types.is_float_dtype(column) or column.dtype == object:
        return convert_cells(column, cell_text, "str").str.strip().replace("", None)
    return column.astype("str").str.strip().replace("", None)


def column_text(fields: pd.DataFrame, column: str) -> pd.Series:
    """One of the user's columns as text, so that a code matches whether it was stored as 101 or 101.0."""
    columns = [name for name in fields if name != "geometry"]
    if (found := find_column(columns, column)) is None:
        raise InputError(f"The fields have no column {column!r}. Their columns are {listed(columns, 40)}.")
    return as_text(fields[found]).fillna("")


def cell_text(value: object) -> str:
    if (
        isinstance(value, float | np.floating)
        and value.is_integer()
        and abs(float(value)) < LARGEST_EXACT_FLOAT
    ):
        return str(int(value))
    return str(value)


def as_measurements(column: pd.Series, commas: Commas | None = None) -> pd.Series:
    """`as_numbers` in 32 bits."""
    if column.dtype == "float32" and not np.isinf(column.to_numpy()).any():
        return column
    return as_numbers(column, commas).astype("float32")


def as_numbers(column: pd.Series, commas: Commas | None = None) -> pd.Series:
    """Cells as finite floats or NaN. Decimal commas and thousands separators are understood.

    A column that is only a piece of a file's needs `commas`.
    """
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype("float64")
    else:
        column = column.astype("str")
        try:
            plain = pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False)
            numbers = pd.Series(plain, index=column.index, name=column.name)
        except pa.ArrowInvalid:
            signs = _comma_signs(column)
            if commas and _COMMA in signs:
                signs = commas().get(str(column.name), signs)
            meaning = _meaning_of_commas(signs)
            numbers = convert_cells(column, lambda cell: _number(cell, meaning), "float64")
    return numbers.where(np.isfinite(numbers))


def as_booleans(column: pd.Series) -> pd.Series:
    """Cells as true, false or missing."""
    return convert_cells(column, _boolean, "boolean")


def as_flags(column: pd.Series, commas: Commas | None = None) -> pd.Series:
    """Cells as numbers, where yes is 1 and no is 0."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype("float64")
    words = {**dict.fromkeys(YES_WORDS, "1"), **dict.fromkeys(NO_WORDS, "0")}
    text = convert_cells(column, lambda cell: words.get(plain_form(cell) or "", str(cell)), "str")
    return as_numbers(text, commas)


def as_years(column: pd.Series) -> pd.Series:
    """Cells as years. A season such as 2023/24 takes the year in which it starts."""
    return convert_cells(column, _year, "Int64")


def convert_cells(column: pd.Series, convert: Callable[[Any], object], dtype: str) -> pd.Series:
    """Convert each distinct cell once. An unreadable one is reported with its row and column."""
    codes, distinct = pd.factorize(column)
    converted = []
    for code, cell in enumerate(distinct):
        try:
            converted.append(convert(cell))
        except UnreadableCell as error:
            raise cell_error(column, int(np.argmax(codes == code)), str(error)) from None
    values = pd.Series([*converted, None], dtype=dtype).array.take(np.where(codes < 0, len(converted), codes))
    return pd.Series(values, index=column.index, name=column.name)


def cell_error(column: pd.Series, position: int, fault: str) -> InputError:
    """An error that names the cell's row, value and column. `fault` continues "..., which"."""
    cell = quoted(cell_text(column.iloc[position]))
    return InputError(
        f"Row {column.index[position]} has {cell} in the column {quoted(column.name)}, which {fault}"
    )


def plain_form(cell: object) -> str | None:
    """The cell in lower case and ordinary characters, or None where it only says that nothing is known."""
    text = unicodedata.normalize("NFKC", cell_text(cell)).strip().casefold().replace("−", "-")
    return None if text in MISSING_WORDS or _SPREADSHEET_ERROR.fullmatch(text) else text


def add_comma_signs(signs: dict[str, set[str]], tables: Iterable[pd.DataFrame]) -> dict[str, set[str]]:
    """`signs` with what these pieces of a table show of the commas in each column of text."""
    for table in tables:
        for name in table.select_dtypes("str"):
            signs.setdefault(name, set()).update(_comma_signs(table[name]))
    return signs


def _comma_signs(column: pd.Series) -> set[str]:
    with_comma = column[column.str.contains(",", regex=False, na=False)]
    shown = {
        _COMMA: len(with_comma) > 0,
        _SECOND_MARK: with_comma.str.contains(r",.*[,.]").any(),
        _ODD_GROUP: not with_comma.str.fullmatch(_COMMA_GROUPS.pattern).all(),
        _POINT: column.str.contains(".", regex=False, na=False).any(),
    }
    return {sign for sign, is_shown in shown.items() if is_shown}


def _meaning_of_commas(signs: set[str]) -> str:
    """Whether "1,234" has a "decimal" or a "thousands" comma, going by the column's other cells."""
    if _SECOND_MARK in signs:
        return "thousands"
    if _ODD_GROUP in signs:
        return "decimal"
    return "thousands" if _POINT in signs else "unknown"


def _number(cell: str, commas: str) -> float | None:
    if (text := plain_form(cell)) is None:
        return None
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(\D|$))", "", text)
    if "," in text:
        if commas == "unknown":
            raise UnreadableCell(
                "could have a decimal comma or a thousands separator. "
                "Save the numbers with a decimal point and no thousands separator."
            )
        if commas == "decimal":
            text = text.replace(".", "").replace(",", ".")
        elif _COMMA_GROUPS.fullmatch(text.partition(".")[0]):
            text = text.replace(",", "")
    if not _NUMBER.fullmatch(text):
        raise UnreadableCell("is not a number. Correct it, or leave the cell empty.")
    return float(text)


def _boolean(cell: object) -> bool | None:
    if (text := plain_form(cell)) is None:
        return None
    text = re.sub(r"(?<=\d)[.,]0+(e\+?0+)?$", "", text)
    if text not in YES_WORDS | NO_WORDS:
        raise UnreadableCell("is neither true nor false. Write true or false, or 1 or 0.")
    return text in YES_WORDS


def _year(cell: object) -> int | None:
    if (text := plain_form(cell)) is None:
        return None
    if _NUMBER.fullmatch(text):
        text = cell_text(float(text))
    found = re.fullmatch(r"(19[7-9]\d|20\d\d)(?:,0+| ?[/–-] ?(?:\d\d)?(\d\d))?", text)
    if not found or (found[2] and int(found[2]) != (int(found[1]) + 1) % 100):
        raise UnreadableCell("is not a year. Write it as 2023, or as 2023/24 for a season across New Year.")
    return int(found[1])
