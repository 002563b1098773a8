"""Labels and dated events from users' tables, and the meaning of the words in them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.labels import (
    GRAZED,
    GRAZED_AND_MOWN,
    GRAZING,
    MOWING,
    MOWN,
    NO_ACTIVITY,
    is_grazed,
    is_mown,
)
from grazing_core.seasons import Season
from grazing_core.sources.notices import IGNORED, REJECTED, REPAIRED, Log, reading
from grazing_core.sources.tables import columns
from grazing_core.sources.tables.cells import as_booleans, as_text, as_years
from grazing_core.sources.tables.columns import find_column, require_column, without_unit
from grazing_core.sources.tables.dates import as_dates, is_future
from grazing_core.sources.tables.ids import KnownFields, matched_ids, row_ids
from grazing_core.sources.units import Hints
from grazing_core.sources.vectors.files import read_attributes
from grazing_core.wording import listed, quoted

IGNORE = "ignore"

_GRAZED_WORDS = ("grazed", "grazing")
_MOWN_WORDS = ("mown", "mowed", "mowing", "cut")
# Only words with one meaning. "Not grazed" may have been mown, and "pasture" may have seen no activity.
LABEL_WORDS: dict[str, str] = {
    **dict.fromkeys(_GRAZED_WORDS, GRAZED),
    **dict.fromkeys(_MOWN_WORDS, MOWN),
    **{
        words: GRAZED_AND_MOWN
        for grazed in _GRAZED_WORDS
        for mown in _MOWN_WORDS
        for words in (f"{grazed} {mown}", f"{mown} {grazed}")
    },
    "no activity": NO_ACTIVITY,
}
EVENT_WORDS = {**dict.fromkeys(_GRAZED_WORDS, GRAZING), **dict.fromkeys(_MOWN_WORDS, MOWING)}

WordMap = Mapping[str, str] | Sequence[str]
# R puts an X before a name that begins with a digit.
_YEAR_COLUMN = re.compile(
    r"(?:(?:label|management|use|x)[\W_]*)?((?:19|20)\d\d(?:[/–-](?:\d\d){1,2})?)"
    r"(?:[\W_]*(?:label|management|use))?",
    re.IGNORECASE,
)


class UnknownWords(InputError):
    """`words` counts the rows of each word that needs a meaning, which is one of `meanings`."""

    words: dict[str, int]
    meanings: list[str]


def read_labels(
    path: Path | str, known: KnownFields, season: Season, hints: Hints, log: Log
) -> tuple[str, pd.DataFrame]:
    """Either "labels" (`field_id`, `year`, `label`) or "events" (`field_id`, `event`, `start`, `end`)."""
    with reading(path, "--sheet"):
        table = read_attributes(path, hints.sheet, log)
        if table.empty:
            raise InputError("It has column names but no rows. Export it again.")
        ids = matched_ids(row_ids(table, hints.id_columns, known, log), known, log)
        table = table.loc[ids.index]
        if column := _event_column(table, hints):
            return "events", _events(table, ids, as_text(table[column]), hints, log)
        return "labels", _one_label_a_season(_label_rows(table, ids, season, hints, log), log)


def is_visit_sheet(path: Path | str, sheet: str | None) -> bool:
    """Whether the file is an exported plan, filled in."""
    with reading(path, "--sheet"):
        table = read_attributes(path, sheet, Log())
    return bool(find_column(table, "plan_id") and find_column(table, "outcome"))


def _event_column(table: pd.DataFrame, hints: Hints) -> str | None:
    """The column that says what happened, if the table dates it and does not just give a season."""
    if not find_column(table, *columns.START_NAMES):
        return None
    if find_column(table, *columns.END_NAMES) and not find_column(table, *columns.YEAR_NAMES):
        names = (
            [hints.label_column]
            if hints.label_column
            else [*columns.EVENT_NAMES, *columns.LABEL_NAMES, "type"]
        )
        return find_column(table, *names)
    return None if hints.label_column else find_column(table, *columns.EVENT_NAMES)


def _events(table: pd.DataFrame, ids: pd.Series, words: pd.Series, hints: Hints, log: Log) -> pd.DataFrame:
    start, end = (find_column(table, *names) for names in (columns.START_NAMES, columns.END_NAMES))
    # Read as one column, so that either can show whether the day comes first.
    written = [table[start], *([table[end]] if end and table[end].notna().any() else [])]
    if len({cells.dtype for cells in written}) > 1:
        written = [as_text(cells) for cells in written]
    days = as_dates(
        pd.concat(written).rename(" or ".join(str(cells.name) for cells in written)), hints.date_order
    )
    events = pd.DataFrame(
        {
            "field_id": ids,
            "event": translate(words, EVENT_WORDS, hints.mapping),
            "start": days.iloc[: len(table)],
            "end": days.iloc[len(table) :],
        }
    )
    events = _without(events, events["event"] == IGNORE, IGNORED, "its word is mapped to 'ignore'", log)
    empty = events["event"].isna() | events["start"].isna()
    events = _without(events, empty, REJECTED, "the event or its start is empty", log)
    events = _without(events, events["end"] < events["start"], REJECTED, "it ends before it starts", log)
    events = _without(events, events.duplicated(), IGNORED, "it is a copy of an earlier row", log)
    return events.astype({"start": "datetime64[ns]", "end": "datetime64[ns]"})


def _label_rows(table: pd.DataFrame, ids: pd.Series, season: Season, hints: Hints, log: Log) -> pd.DataFrame:
    names = [hints.label_column] if hints.label_column else [*columns.LABEL_NAMES, *columns.EVENT_NAMES]
    column = find_column(table, *names)
    yearly = {name: found[1] for name in table if (found := _YEAR_COLUMN.fullmatch(without_unit(name)))}
    flags = [find_column(table, name) for name in (GRAZED, MOWN)]
    if yearly and (column is None or column in yearly):
        chosen = [column] if column else list(yearly)
        parts = [
            pd.DataFrame({"field_id": ids, "year": yearly[n], "label": as_text(table[n])}) for n in chosen
        ]
        rows = pd.concat(parts).dropna(subset="label")
        years, words = as_years(rows["year"]), rows["label"].rename(listed(chosen).strip("'"))
        ids = rows["field_id"]
    elif column is None and all(flags) and not hints.label_column:
        grazed, mown = (as_booleans(table[name]) for name in flags)
        words = _label_of(grazed.fillna(False), mown.fillna(False)).mask(grazed.isna() | mown.isna())
        years = _years(table, season, hints)
    else:
        words = as_text(table[require_column(table, "the label (see --label-column)", *names)])
        years = _years(table, season, hints)
    rows = pd.DataFrame(
        {"field_id": ids, "year": years, "label": translate(words, LABEL_WORDS, hints.mapping)}
    )
    rows = _without(rows, rows["label"] == IGNORE, IGNORED, "its word is mapped to 'ignore'", log)
    rows = _without(rows, rows["label"].isna(), REJECTED, "the label is empty", log)
    rows = _without(rows, rows["year"].isna(), REJECTED, "the year is empty", log).astype({"year": "int64"})
    _require_begun(rows["year"], season)
    return rows


def _require_begun(years: pd.Series, season: Season) -> None:
    for row, year in years.drop_duplicates().items():
        if is_future(start := season.bounds(year)[0]):
            raise InputError(
                f"Row {row} labels the season {season.name(year)}, which only begins on {start:%d %B %Y}. "
                "Correct the year, or delete that label."
            )


def _years(table: pd.DataFrame, season: Season, hints: Hints) -> pd.Series:
    if column := find_column(table, *columns.YEAR_NAMES):
        return as_years(table[column])
    if hints.year:
        return as_years(pd.Series(hints.year, index=table.index, name="--year"))
    dated = require_column(table, "the year (see --year)", "year", *columns.START_NAMES, *columns.DATE_NAMES)
    days = as_dates(table[dated], hints.date_order)
    years = days.dt.year.astype("Int64")
    if not season.crosses_new_year:
        return years
    return years.mask(days.dt.strftime("%m-%d") < season.start, years - 1)


def _one_label_a_season(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """A row for grazed and one for mown add up. Either of them beside "no activity" is a contradiction."""
    rows = _without(rows, rows.duplicated(), IGNORED, "it is a copy of an earlier row", log)
    seasons = [rows["field_id"].to_numpy(), rows["year"].to_numpy()]

    def in_any_row(chosen: pd.Series) -> pd.Series:
        return chosen.groupby(seasons).transform("any")

    grazed, mown = in_any_row(is_grazed(rows["label"])), in_any_row(is_mown(rows["label"]))
    clash = in_any_row(rows["label"] == NO_ACTIVITY) & (grazed | mown)
    rows = rows.assign(label=_label_of(grazed, mown))
    rows = _without(rows, clash, REJECTED, "rows of that field and year contradict each other", log)
    return _without(
        rows, rows.duplicated(), REPAIRED, "it was joined with a row of the same field and year", log
    )


def _label_of(grazed: pd.Series, mown: pd.Series) -> pd.Series:
    words = np.array([NO_ACTIVITY, GRAZED, MOWN, GRAZED_AND_MOWN])
    return pd.Series(words[grazed.to_numpy(int) + 2 * mown.to_numpy(int)], index=grazed.index, dtype="str")


def _without(rows: pd.DataFrame, unusable: pd.Series, action: str, reason: str, log: Log) -> pd.DataFrame:
    if unusable.all():
        raise InputError(f"No row can be used: {reason}. Correct the file.")
    log.rows(rows.loc[unusable.to_numpy(), "field_id"], action, reason)
    return rows[~unusable.to_numpy()]


def translate(words: pd.Series, vocabulary: Mapping[str, str], mapping: WordMap | None) -> pd.Series:
    """Each word's meaning, or "ignore". The user's `mapping` is a dictionary or a list of WORD=MEANING."""
    meanings = [*dict.fromkeys(vocabulary.values()), IGNORE]
    own = {}
    for word, meaning in _pairs(mapping or {}):
        if (known := {**vocabulary, IGNORE: IGNORE}.get(_key(meaning))) is None:
            raise InputError(
                f"--map gives {quoted(word)} the meaning {quoted(meaning)}. Use {listed(meanings)}."
            )
        own[_plain(word)] = known
    counts = words.value_counts()
    found = {word: own.get(_plain(word)) or vocabulary.get(_key(word)) for word in counts.index}
    if unknown := [word for word, meaning in found.items() if meaning is None]:
        error = UnknownWords(
            f"The column {quoted(words.name)} has words without a known meaning: {listed(unknown, 20)}. "
            f"Say what each means with --map, as in --map {quoted(f'{unknown[0]}={meanings[0]}')}. "
            f"The meanings are {listed(meanings)}."
        )
        error.words, error.meanings = {word: int(counts[word]) for word in unknown}, meanings
        raise error
    return words.map(found).astype("str")


def _pairs(mapping: WordMap) -> list[tuple[str, str]]:
    if isinstance(mapping, Mapping):
        return [(str(word), meaning) for word, meaning in mapping.items()]
    entries = [mapping] if isinstance(mapping, str) else mapping
    if malformed := [entry for entry in entries if "=" not in entry]:
        raise InputError(f"--map has {listed(malformed)}. Write each as WORD=MEANING, as in 'hay=mown'.")
    return [(word, meaning) for word, _, meaning in (entry.rpartition("=") for entry in entries)]


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().casefold()


def _key(word: str) -> str:
    """Without case, joining marks and "and". A question mark or a slash leaves the word in doubt."""
    return " ".join(part for part in re.split(r"[\s_+&,.-]+", _plain(word)) if part and part != "and")
