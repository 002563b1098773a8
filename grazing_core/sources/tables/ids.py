"""Field ids, exactly as given in one column or several, and which field each row of a table belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.ids import among
from grazing_core.sources.notices import REJECTED, REPAIRED, UNMATCHED, Log
from grazing_core.sources.tables.cells import LARGEST_EXACT_FLOAT, as_numbers, as_text
from grazing_core.sources.tables.columns import ID_NAMES, find_column
from grazing_core.wording import listed, quoted

ID_JOINER = "_"
# openEO numbers the features of the file that it was given, from 0.
POSITION = "feature_index"
# Sentinel Hub's column: the id in a batch, and otherwise the number of the request, from 0.
IDENTIFIER = "identifier"
# How Excel saves a number of twelve digits or more.
_ROUNDED = r"\d[.,]\d{1,5}E\+\d\d"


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
    text = as_text(column)
    is_float = pd.api.types.is_float_dtype(column)
    if (rounded := column.abs() >= LARGEST_EXACT_FLOAT if is_float else text.str.fullmatch(_ROUNDED)).any():
        raise InputError(
            f"The id {quoted(column[rounded].iloc[0])} in the column {quoted(column.name)} is stored as a "
            "floating-point number and has lost its last digits. Use the original file, and save that "
            "column as text."
        )
    return text


@dataclass(frozen=True)
class KnownFields:
    """A project's field ids, indexed by their place in the boundary file, and the columns that held them."""

    ids: pd.Series = field(default_factory=lambda: pd.Series(dtype="str"))
    id_columns: Sequence[str] = ()


def named_id_columns(names: Sequence[str], wanted: Sequence[str] | None, known: KnownFields) -> list[str]:
    """The columns whose names say that they hold the id, likeliest first. The user's choice is final."""
    if wanted:
        return id_columns_named(names, wanted)
    if column := find_column(names, "field_id"):
        return [column]
    if known.id_columns and all(find_column(names, name) for name in known.id_columns):
        return id_columns_named(names, known.id_columns)
    return [column] if (column := find_column(names, *ID_NAMES, POSITION, IDENTIFIER)) else []


def row_ids(table: pd.DataFrame, wanted: Sequence[str] | None, known: KnownFields, log: Log) -> pd.Series:
    """The id in each row. Its column is known by its name, or else by holding the project's ids."""
    columns = named_id_columns(list(table), wanted, known)
    return ids_in(table, columns or column_of_known_ids((table[name] for name in table), known), known, log)


def ids_in(table: pd.DataFrame, columns: Sequence[str], known: KnownFields, log: Log) -> pd.Series:
    if not columns and known.ids.nunique() == 1:
        log.note(f"It has no id column, so every row is taken for the only field, {listed(known.ids, 1)}.")
        return pd.Series(known.ids.iloc[0], index=table.index, dtype="str", name="field_id")
    if not columns:
        raise InputError(
            "There is no column for the field id. Name one 'field_id', or choose one with --id-column."
            + (f" There are {listed(list(table), 40)}." if table.shape[1] else "")
        )
    if len(known.ids) and _holds_places(table[columns[0]], known):
        log.note(f"{columns[0]!r} is taken as the place of each field in the boundary file, from 0.")
        places = as_numbers(table[columns[0]])
        return places.map(known.ids).astype("str").fillna(f"{POSITION} " + as_text(places)).rename("field_id")
    return combined_ids(table, columns)


def _holds_places(column: pd.Series, known: KnownFields) -> bool:
    if find_column([str(column.name)], IDENTIFIER):
        written = as_text(column.drop_duplicates()).dropna()
        return written.str.isdecimal().all() and "0" in set(written) and not (known.ids == "0").any()
    return find_column([str(column.name)], POSITION) is not None


def matched_ids(ids: pd.Series, known: KnownFields, log: Log) -> pd.Series:
    """The ids of the rows that belong to a field. The others are logged, each id once."""
    log.rows(ids[ids.isna()], REJECTED, "the field id is empty")
    ids = ids.dropna()
    if ids.empty:
        raise InputError("No row has a field id. Fill in that column, or choose another with --id-column.")
    if known.ids.empty:
        return ids
    distinct = ids.drop_duplicates()
    strangers = distinct[~among(distinct, known.ids)]
    if strangers.empty:
        return ids
    respelled = _same_but_for(strangers, known.ids, r"[\s\x00]+|[.,]0+$")
    log.rows(strangers[respelled.index], REPAIRED, "the id differs from a field's only in case or spacing")
    strangers, corrected = strangers.drop(respelled.index), respelled.set_axis(strangers[respelled.index])
    similar = _same_but_for(strangers, known.ids, r"^0+|[\W_]+")
    hint = ""
    if len(similar):
        hint = f"; {quoted(strangers[similar.index[0]])} may be the field {quoted(similar.iloc[0])}"
    if len(strangers) == len(distinct):
        raise InputError(
            f"None of its ids matches a field{hint}. It has {listed(strangers)}, and the fields are "
            f"{listed(known.ids)}. Correct the ids, or choose the column with --id-column."
        )
    log.rows(strangers, UNMATCHED, f"no field has the id, so all rows with it were left out{hint}")
    ids = ids[~among(ids, strangers)]
    return ids.map(corrected).astype("str").fillna(ids) if len(corrected) else ids


def _same_but_for(strangers: pd.Series, known: pd.Series, pattern: str) -> pd.Series:
    """For each stranger that has one, the only field whose id is the same without case and `pattern`."""

    def key(ids: pd.Series) -> pd.Series:
        return ids.str.normalize("NFKC").str.casefold().str.replace(pattern, "", regex=True)

    known = known.drop_duplicates()
    by_key = known.set_axis(key(known))
    return key(strangers).map(by_key[~by_key.index.duplicated(keep=False)]).dropna()


def column_of_known_ids(columns: Iterable[pd.Series], known: KnownFields) -> list[str]:
    """Short numbers prove nothing: days of the year would match fields that are numbered."""
    matches = {}
    for column in columns:
        if not pd.api.types.is_float_dtype(column):
            distinct = as_text(column.drop_duplicates()).dropna()
            found = (among(distinct, known.ids) & ~distinct.str.fullmatch(r"0|[1-9]\d{0,5}")).sum()
            if 2 * found > len(distinct):
                matches[str(column.name)] = found
    best = [name for name in matches if matches[name] == max(matches.values())]
    return best if len(best) == 1 else []
