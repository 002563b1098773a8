"""How the parts that users supplied add up to what a project holds, and how two such sums differ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.ids import KEY

EVENT_KEY = ["field_id", "event", "start"]
NOTICE_ORDER = ["step", "source", "row"]
# A piece takes the place of an earlier reading of the same file, tile and days.
_PIECE_SLOT = ["source", "variables", "days", "crs", "left", "top", "pixel_width", "columns", "rows"]


@dataclass(frozen=True)
class Difference:
    """Numbers of rows."""

    added: int = 0
    overwritten: int = 0
    removed: int = 0


@dataclass(frozen=True)
class Supplied:
    """A kind of thing that users supply. Without `add`, the latest part stands alone.

    `key` names the columns that tell its rows apart.
    """

    title: str
    table: str
    key: list[str]
    add: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame] | None = None


def _add_rows(key: list[str], held: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([held[~_among(held, part, key)], part]).sort_values(list(part))


def _add_pieces(held: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    staying = held["name"].isin(part["name"]) | ~_among(held, part, _PIECE_SLOT)
    # Fetched series have no tile, and each piece has boundaries of its own.
    staying |= held["rows"] == 0
    return pd.concat([held[staying], part]).drop_duplicates("name")


def _add_notices(held: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    """Notices about a file replace earlier ones about it, and those about boundaries all earlier ones.

    A row without an action says that a file was read without any.
    """
    on_boundaries = held["step"].isin({"fields", "area"} & set(part["step"]))
    staying = held[~(on_boundaries | _among(held, part, ["step", "source"]))]
    return pd.concat([staying, part]).sort_values(NOTICE_ORDER, kind="stable")


SUPPLIED = {
    "fields": Supplied("boundaries", "fields", ["field_id"]),
    "area": Supplied("area", "area", []),
    "chosen_season": Supplied("season", "season", []),
    # Series are too large to add up as frames. See imported.py.
    "imported_series": Supplied("series", "ids", ["field_id", "date"]),
    "imagery": Supplied("imagery", "pieces", ["name"], _add_pieces),
    "labels": Supplied("labels", "labels", KEY, partial(_add_rows, KEY)),
    "events": Supplied("dated events", "events", EVENT_KEY, partial(_add_rows, EVENT_KEY)),
    "rules": Supplied("rules", "rules", []),
    "holding_column": Supplied("column of holdings", "holding_column", []),
    "wording": Supplied("wording of the farmer's report", "wording", []),
    "notices": Supplied("list of repaired rows", "notices", [], _add_notices),
}


def accumulates(kind: str) -> bool:
    """Whether new parts of this kind join the earlier ones."""
    return kind == "imported_series" or (kind in SUPPLIED and SUPPLIED[kind].add is not None)


def is_same(one: pd.DataFrame | None, other: pd.DataFrame | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.shape != other.shape or list(one) != list(other):
        return False
    one, other = (table.to_wkb() if isinstance(table, gpd.GeoDataFrame) else table for table in (one, other))
    one, other = one.reset_index(drop=True), other.reset_index(drop=True)
    return all(_same_cells(one[name], other[name]) for name in one)


def difference(before: pd.DataFrame | None, after: pd.DataFrame, key: list[str]) -> Difference:
    """A row is overwritten if a value that it had is now another. Gaining a column is not that."""
    if before is None:
        return Difference(added=len(after))
    numbers = pd.concat([before[key], after[key]]).groupby(key, sort=False).ngroup().to_numpy()
    row_before = np.full(len(numbers), -1)
    row_before[numbers[: len(before)]] = np.arange(len(before))
    rows = row_before[numbers[len(before) :]]
    known = rows >= 0
    overwritten = np.zeros(known.sum(), bool)
    for name in before.columns.intersection(after.columns).difference(key):
        old, new = before[name].array[rows[known]], after[name].array[known]
        overwritten |= ~old.isna() & pd.array(old != new, "boolean").to_numpy(bool, na_value=True)
    return Difference(int((~known).sum()), int(overwritten.sum()), len(before) - len(np.unique(rows[known])))


def _among(rows: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[key]).isin(pd.MultiIndex.from_frame(others[key]))


def _same_cells(one: pd.Series, other: pd.Series) -> bool:
    # Parquet does not keep every type, so columns of two types are compared as text.
    return one.equals(other) if one.dtype == other.dtype else one.astype("str").equals(other.astype("str"))
