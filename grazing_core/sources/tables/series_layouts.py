"""The ways in which series are laid out in a table, each brought to one row per field and date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.imagery.bands import COHERENCE, MEASURES, ORBIT, RADAR
from grazing_core.sources.bands import (
    MASKS,
    band_in,
    band_of,
    bands_among,
    bands_of,
    best_names,
    is_numbered,
    named_bands,
    with_places,
)
from grazing_core.sources.notices import IGNORED, Log
from grazing_core.sources.tables.cells import as_numbers
from grazing_core.sources.tables.columns import DATE_NAMES, YEAR_NAMES, find_column, require_column
from grazing_core.sources.tables.dates import as_dates, is_date, split_date
from grazing_core.sources.tables.ids import KnownFields
from grazing_core.sources.tables.service_exports import is_statistic, statistics_columns
from grazing_core.wording import listed

BAND_NAMES = ("band", "band_name", "variable", "index", "parameter", "measure")
VALUE_NAMES = ("value", "mean", "median", "first", "avg")
ORBIT_NAMES = (
    *("relative_orbit", "relative_orbit_number", "relativeOrbitNumber_start", "sat:relative_orbit"),
    *("rel_orbit", "orbit", "track", "orbit_number"),
    *("orbit_direction", "orbitProperties_pass", "sat:orbit_state"),
)
# Stands for the band of values that the table does not name.
UNNAMED = "unnamed"

# With or without leading zeros, and with the year first or last.
_DIGITS_OF_A_DATE = re.compile(r"(?<!\d)(20\d\d([-_./])\d\d?\2\d\d?|\d\d?([-_./])\d\d?\3(20\d\d))(?!\d)")


@dataclass(frozen=True)
class TableLayout:
    """Where the values are. `bands` maps columns to bands, and `dates` maps columns to their date's text."""

    bands: dict[str, str]
    dates: dict[str, str]
    date_column: str | None = None
    band_column: str | None = None
    field_columns: Sequence[str] = ()

    def kinds(self) -> dict[str, type]:
        """The columns to read. Masks and orbits stay text, since they may be words."""
        numeric = {
            name: str if band in (*MASKS, ORBIT) or self.band_column else float
            for name, band in self.bands.items()
        }
        keys = dict.fromkeys(filter(None, (self.date_column, self.band_column)), str)
        return {**keys, **numeric, **dict.fromkeys(self.field_columns, float)}


def names_values(names: list[str]) -> bool:
    """Whether any column is named like measurements."""
    has_band = any(band_of(name) in MEASURES or is_numbered(name) for name in names)
    has_band |= bool(find_column(names, "interval_from")) and any(map(is_statistic, names))
    return bool(has_band or _dated_columns(names) or find_column(names, *VALUE_NAMES))


def find_layout(names: list[str], given_bands: Sequence[str] | None, known: KnownFields) -> TableLayout:
    band_column = find_column(names, *BAND_NAMES)
    named = {name: band for band, name in bands_among(names).items() if band in (*MEASURES, *MASKS)}
    named = statistics_columns(names, given_bands) or named
    has_measures = any(band in MEASURES for band in named.values())
    field_columns = list(pd.Index(names).intersection(known.ids)) if not has_measures else []
    # A column per date may have a season's mean beside it, and a field's number may look like a date.
    has_dated_rows = (has_measures or field_columns) and find_column(names, *DATE_NAMES, *YEAR_NAMES)
    dated = _dated_columns(names)
    days_with_bands = {column.day for column in dated.values() if column.band in MEASURES}
    if len(days_with_bands) > 1 or (dated and not has_dated_rows):
        dated = _best_columns(dated)
        bands = {name: column.band for name, column in dated.items()}
        band_column = band_column if UNNAMED in bands.values() else None
        return TableLayout(bands, {name: dated[name].day for name in dated}, band_column=band_column)
    numbered = [name for name, place in zip(names, with_places(names)) if is_numbered(place)]
    value_column = find_column(names, *VALUE_NAMES)
    if not (has_measures or numbered or value_column or field_columns):
        raise InputError(
            "There is no column for a band. Name them as B04, B4, red, NDVI or VV, or give one column per "
            f"date; the columns are {listed(names, 40)}. Labels go in with `grazing label`."
        )
    date_column = find_column(names, *DATE_NAMES)
    if not find_column(names, *YEAR_NAMES) or not find_column(names, "doy", "day_of_year", "month"):
        date_column = require_column(names, "the date", *DATE_NAMES)
    elif find_column([date_column or ""], "day"):
        date_column = None
    may_have_radar = not has_measures or any(band in (*RADAR, *COHERENCE) for band in named.values())
    if may_have_radar and (orbit_column := find_column(names, *ORBIT_NAMES)):
        named[orbit_column] = ORBIT
    if numbered and (given_bands or (len(numbered) > 1 and not has_measures)):
        what = f"columns ({listed(numbered, 40)})"
        bands_given = named_bands(list(given_bands or ()), len(numbered), what)
        bands = {name: band for name, band in zip(numbered, bands_given) if band}
        bands |= {name: band for name, band in named.items() if band not in bands_given}
        return TableLayout(bands, {}, date_column)
    if has_measures:
        return TableLayout(named, {}, date_column)
    if column := value_column or next(iter(numbered), None):
        return TableLayout({**named, column: UNNAMED}, {}, date_column, band_column)
    return TableLayout({}, {}, date_column, field_columns=[name for name in names if name != date_column])


def date_columns(layout: TableLayout, names: Sequence[str]) -> list[str]:
    """The columns that give a row its date: one, or those of its parts. None where each date has a column."""
    if layout.dates or layout.date_column:
        return [layout.date_column] if layout.date_column else []
    parts = (YEAR_NAMES, ("doy", "day_of_year"), ("month",), ("day",))
    return [name for aliases in parts if (name := find_column(names, *aliases))]


def row_dates(table: pd.DataFrame, layout: TableLayout, order: str | None, repeats: np.ndarray) -> pd.Series:
    """`repeats` says how many rows of the file each row of `table` stands for."""
    if layout.date_column:
        return as_dates(table[layout.date_column], order, repeats)
    return _built_dates(table, repeats)


def long_rows(table: pd.DataFrame, layout: TableLayout, date_order: str | None) -> pd.DataFrame:
    """`field_id`, `date` and a column per band, indexed by the file's row numbers, which may repeat.

    `table` has the file's columns of values, and those of `field_id`, `date` and `band` that its rows have.
    """
    if layout.dates:
        return _from_date_columns(table, layout, date_order)
    return table.rename(columns=layout.bands)


def bands_named(names: pd.Series, log: Log) -> pd.Series:
    """The band, if any, of each distinct cell in a table with a row per band."""
    bands = pd.Series(bands_of(list(map(str, names))), names.index, "str")
    usable = bands.isin([*MEASURES, *MASKS])
    for band, rivals in names[usable].groupby(bands):
        usable[rivals.index] = rivals.isin(best_names(dict(zip(rivals, rivals)), band))
    if not usable.any():
        raise InputError(
            f"The column {names.name!r} names no known band: {listed(names.unique())}. Use B04 or NDVI."
        )
    log.unnamed_rows(names.index[~usable], IGNORED, "rows of that band are not used")
    return bands.where(usable)


def spread_bands(rows: pd.DataFrame, bands: Sequence[str]) -> pd.DataFrame:
    """From a row per band to a column for each of `bands`."""
    rows = rows.assign(row=rows.index)
    rows["pass"] = rows.groupby(["field_id", "date", "band"]).cumcount().to_numpy()
    keys = ["field_id", "date", "pass"]
    spread = rows.pivot(index=keys, columns="band", values=UNNAMED).reindex(columns=bands)
    others = rows.drop(columns=["band", UNNAMED]).groupby(keys).first()
    joined = spread.rename_axis(columns=None).join(others)
    return joined.reset_index().drop(columns="pass").set_index("row").rename_axis(None)


class _DatedColumn(NamedTuple):
    """`day` is the date's text, and `rest` is what else the name says."""

    day: str
    band: str
    rest: str


def _dated_columns(names: list[str]) -> dict[str, _DatedColumn]:
    """Columns named after a date, as "2021-05-01" or "B04_20210501" are."""
    found = {}
    for name, plain in zip(names, with_places(names)):
        if parts := _split_name(re.sub(r" \(\d+\)$", "", plain)):
            found[name] = _DatedColumn(parts[0], band_in(parts[1]) or UNNAMED, parts[1])
    named = {name: column for name, column in found.items() if column.band in (*MEASURES, *MASKS)}
    return named if any(column.band in MEASURES for column in named.values()) else found


def _split_name(name: str) -> tuple[str, str] | None:
    """The text of the date in a column's name, and the rest."""
    moment, rest = split_date(name)
    if moment is not None:
        return f"{moment:%Y-%m-%d}", rest
    if found := _DIGITS_OF_A_DATE.search(name):
        return found[0].replace("_", "-"), name.replace(found[0], " ")
    first, _, last = re.sub(r"[_ ]", "|", name, count=1).partition("|")
    readings = ((name, ""), (last, first), (first, last))
    return next(((day, rest) for day, rest in readings if is_date(day) and (not rest or band_of(rest))), None)


def _best_columns(columns: dict[str, _DatedColumn]) -> dict[str, _DatedColumn]:
    """Zonal statistics give each date a mean, a count and more, which are not several passes of that day."""
    rivals: dict[tuple[str, str], dict[str, str]] = {}
    for name, (day, band, rest) in columns.items():
        rivals.setdefault((day, band), {})[name] = rest
    return {name: columns[name] for (_, band), names in rivals.items() for name in best_names(names, band)}


def _from_date_columns(table: pd.DataFrame, layout: TableLayout, date_order: str | None) -> pd.DataFrame:
    try:
        days = as_dates(pd.Series(layout.dates, name="header"), date_order)
    except InputError as error:
        raise InputError(
            re.sub(r"^Row .* has (.*) in the column 'header'", r"A column is named \1", str(error))
        ) from None
    columns = pd.DataFrame({"day": days, "band": pd.Series(layout.bands)})
    columns["pass"] = columns.groupby(["day", "band"]).cumcount()
    parts = [
        table.filter(["field_id", "band", *group.index])
        .rename(columns=group["band"].to_dict())
        .assign(date=day)
        for (day, _), group in columns.groupby(["day", "pass"])
    ]
    return pd.concat(parts)


def _built_dates(table: pd.DataFrame, repeats: np.ndarray) -> pd.Series:
    """Dates from a year and a day of the year, or from a year, a month and a day."""

    def part(*names: str) -> pd.Series:
        return as_numbers(table[require_column(table, "the date", *names)])

    year = part(*YEAR_NAMES)
    if not find_column(table, "doy", "day_of_year"):
        digits = year * 10_000 + part("month") * 100 + part("day")
        return as_dates(digits.rename("year, month, day"), repeats=repeats)
    day = part("doy", "day_of_year")
    if not day.dropna().between(1, 366).all():
        raise InputError("Its days of the year are not all from 1 to 366. Add a column named 'date'.")
    new_year = as_dates((year * 10_000 + 101).rename("year"), repeats=repeats)
    return as_dates((new_year + pd.to_timedelta(day - 1, "D")).rename("year, day of year"), repeats=repeats)
