"""Field ids: text, exactly as given, from one column or several."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.sources.cells import LARGEST_EXACT_FLOAT, as_text
from grazing_core.sources.columns import find_column
from grazing_core.sources.notices import listed, quoted

ID_JOINER = "_"


def id_columns_named(columns: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The columns that the user named as the id, as the file spells them."""
    found = {name: find_column(columns, name) for name in wanted}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"There is no column {listed(missing)}. Choose --id-column from {listed(columns, 40)}."
        )
    return [column for column in found.values() if column is not None]


def combined_ids(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """The columns' text, joined by an underscore. Missing where all of them are."""
    first, *others = parts = [_exact_text(table[column]) for column in columns]
    if not others:
        return first.rename("field_id")
    joined = first.str.cat(others, sep=ID_JOINER, na_rep="")
    return joined.where(pd.concat(parts, axis=1).notna().any(axis=1)).rename("field_id")


def unique_columns(table: pd.DataFrame) -> list[list[str]]:
    """Columns that could be the id; failing those, pairs of columns."""
    usable = [name for name in table if _could_be_id(table[name])]
    if singles := [[name] for name in usable if table[name].is_unique]:
        return singles
    varied = sorted(usable, key=lambda name: -table[name].nunique())[:6]
    return [list(pair) for pair in combinations(varied, 2) if not table.duplicated(list(pair)).any()]


def id_hint(table: pd.DataFrame) -> str:
    options = [" ".join(columns) for columns in unique_columns(table)]
    return f"These are unique: {listed(options)}." if options else "No column or pair of columns is unique."


def _could_be_id(column: pd.Series) -> bool:
    if column.isna().any():
        return False
    if pd.api.types.is_float_dtype(column):
        return bool((column % 1 == 0).all())
    return pd.api.types.is_integer_dtype(column) or pd.api.types.is_string_dtype(column)


def _exact_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column) and (rounded := column.abs() >= LARGEST_EXACT_FLOAT).any():
        raise InputError(
            f"The id {quoted(column[rounded].iloc[0])} in the column {quoted(column.name)} is stored as a "
            "floating-point number and has lost its last digits. Save that column as text."
        )
    return as_text(column)
