"""A visit list that has come back with its outcomes filled in."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.labels import OUTCOMES, PLOUGHED
from grazing_core.sources.notices import IGNORED, REPAIRED, Log
from grazing_core.sources.tables.cells import as_text, as_years, plain_form
from grazing_core.sources.tables.columns import ID_NAMES, find_column, require_column
from grazing_core.sources.tables.dates import as_dates
from grazing_core.sources.tables.ids import KnownFields, matched_ids
from grazing_core.sources.tables.labels import IGNORE, LABEL_WORDS, WordMap, translate
from grazing_core.sources.vectors.files import read_attributes
from grazing_core.wording import listed

_OUTCOME_WORDS = {outcome: outcome for outcome in OUTCOMES} | {"plowed": PLOUGHED} | LABEL_WORDS
# Not "status": that column holds the model's verdict.
_OUTCOME_NAMES = ("outcome", "result", "finding", "label")
_OTHER_NAMES = {
    "plan_id": ("plan_id",),
    "rank": ("rank",),
    "inspector": ("inspector", "visited_by"),
    "note": ("note", "notes", "comment", "comments", "remarks"),
}


def read_visit_sheet(
    path: Path | str, mapping: WordMap | None, date_order: str | None, log: Log, sheet: str | None = None
) -> pd.DataFrame:
    """The rows that have an outcome, as text, with `year` and the columns of a plan's sheet."""
    table = read_attributes(path, sheet, log)

    def cells(*names: str) -> pd.Series:
        column = find_column(table, *names)
        return table[column] if column else pd.Series(None, table.index, "str")

    words = as_text(table[require_column(table, "the outcome", *_OUTCOME_NAMES)])
    rows = pd.DataFrame({name: as_text(cells(*names)) for name, names in _OTHER_NAMES.items()}).assign(
        field_id=as_text(table[require_column(table, "the field id", *ID_NAMES)]),
        outcome=translate(words.where(words.map(plain_form).notna()), _OUTCOME_WORDS, mapping),
        year=as_years(cells("year")),
    )
    visit_dates = cells("visit_date", "date")
    written_on = visit_dates.notna() | rows["note"].notna()
    log.rows(rows.loc[rows["outcome"].isna() & written_on, "field_id"], IGNORED, "its outcome is empty")
    log.rows(rows.loc[rows["outcome"] == IGNORE, "field_id"], IGNORED, "its word is mapped to 'ignore'")
    rows = rows[rows["outcome"].notna() & (rows["outcome"] != IGNORE)]
    if rows.empty:
        raise InputError(f"No row has an outcome. Fill in that column with {listed(OUTCOMES, 9)}.")
    # A row without an outcome may hold the day of a visit that is still to come.
    days = as_dates(visit_dates[rows.index], date_order)
    return rows.assign(visit_date=days.dt.strftime("%Y-%m-%d"))


def on_the_list(rows: pd.DataFrame, planned: Mapping[int, str], log: Log) -> pd.DataFrame:
    """One row for each planned field that has any. `planned` gives the id at each rank."""
    by_rank = pd.to_numeric(rows["rank"], errors="coerce").map(planned).astype("str")
    # A spreadsheet turns 007 into 7, and a long id into 1.23457E+15. The rank says which field that was.
    written, meant = (
        pd.to_numeric(ids.str.replace(",", "."), errors="coerce") for ids in (rows["field_id"], by_rank)
    )
    rounded = rows["field_id"].str.contains("E+", case=False, regex=False) | (written >= 1e15)
    mangled = np.isclose(written, meant, rtol=np.where(rounded, 1e-2, 0), atol=0) & (
        rows["field_id"] != by_rank
    )
    log.rows(by_rank[mangled], REPAIRED, "a spreadsheet had turned the id into a number")
    ids = matched_ids(
        rows["field_id"].mask(mangled, by_rank), KnownFields(pd.Series(planned, dtype="str")), log
    )
    rows = rows.loc[ids.index].assign(field_id=ids).drop_duplicates(["field_id", "outcome"])
    if (clash := rows["field_id"].duplicated(keep=False)).any():
        raise InputError(
            f"Rows {', '.join(map(str, rows.index[clash][:10]))} give different outcomes for the same field "
            f"({listed(rows.loc[clash, 'field_id'].unique())}). Keep one row for each field."
        )
    return rows
