"""What people enter: desk reviews and visit outcomes.

The tables only ever gain rows. A correction is a later row, so two people who save at once both leave
their entry, and the history is there for an appeal.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any, ClassVar, Protocol, TypeVar

import pandas as pd

from grazing_core.labels import NOT_VISITED
from grazing_core.project.folder import Project
from grazing_core.project.run import Run


class Record(Protocol):
    """A dataclass of text, and perhaps a `year`."""

    table: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]


_Kind = TypeVar("_Kind", bound=Record)


@dataclass(frozen=True)
class Review:
    """A person's verdict on a field's season. An empty `status` withdraws earlier reviews."""

    table: ClassVar[str] = "reviews"

    field_id: str
    year: int
    status: str
    note: str
    reviewer: str
    model_status: str
    verdicts_run: str
    evidence: str = ""


@dataclass(frozen=True)
class RuleReview:
    """A person's decision on one rule for a field's season. An empty `result` withdraws earlier ones."""

    table: ClassVar[str] = "rule_reviews"

    field_id: str
    year: int
    rule: str
    result: str
    note: str
    reviewer: str
    model_result: str
    terms: str


@dataclass(frozen=True)
class Outcome:
    """What an inspector saw on a field of a plan."""

    table: ClassVar[str] = "outcomes"

    plan_id: str
    field_id: str
    year: int
    outcome: str = ""
    visit_date: str = ""
    inspector: str = ""
    note: str = ""


def append(project: Project, entries: Sequence[Record]) -> None:
    """Store all of the entries or none, with the time."""
    with project.database() as database:
        _insert(database, entries)


@contextmanager
def amending(project: Project, kind: type[_Kind]) -> Iterator[tuple[list[_Kind], list[_Kind]]]:
    """Yield every entry so far, and a list for new ones. Nobody else can write in between."""
    new: list[_Kind] = []
    with project.database() as database:
        yield [kind(*row[:-1]) for row in _rows(database, kind)], new
        _insert(database, new)


def history(project: Project, kind: type[Record]) -> pd.DataFrame:
    """Every entry, oldest first, with the time it was `entered` (UTC)."""
    with project.database() as database:
        rows = _rows(database, kind)
    names = _columns(kind)
    return pd.DataFrame(rows, columns=names).astype(
        {name: "int64" if name == "year" else "str" for name in names}
    )


def standing_outcomes(project: Project, plan: Run | None = None) -> pd.DataFrame:
    """The latest entry for each field of each plan, or of one plan; oldest first."""
    entries = history(project, Outcome).drop_duplicates(["plan_id", "field_id"], keep="last")
    entries = entries[entries["outcome"] != ""]  # Those were taken back.
    return entries[entries["plan_id"] == plan.id] if plan else entries


def visits_made(project: Project) -> pd.DataFrame:
    """What was last seen on each visited field in each season."""
    entries = standing_outcomes(project)
    return entries[entries["outcome"] != NOT_VISITED].drop_duplicates(["field_id", "year"], keep="last")


def with_visits(project: Project, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of fields and seasons, with any `visit_outcome` and its `visit_date`."""
    seen = visits_made(project)[["field_id", "year", "outcome", "visit_date"]]
    if seen.empty:
        return rows.assign(visit_outcome="", visit_date="")
    joined = rows.merge(seen.rename(columns={"outcome": "visit_outcome"}), "left", ["field_id", "year"])
    return joined.fillna({"visit_outcome": "", "visit_date": ""}).set_axis(rows.index)


def version(project: Project) -> tuple[int, ...]:
    """Changes with every entry, so that a page can tell when its figures are out of date."""
    return count(project, Review), count(project, RuleReview), count(project, Outcome)


def count(project: Project, kind: type[Record]) -> int:
    with project.database() as database:
        query = f"SELECT count(*) FROM {kind.table}"
        return database.execute(query).fetchone()[0] if _stored_columns(database, kind) else 0


def _insert(database: Connection, entries: Sequence[Record]) -> None:
    if not entries:
        return
    kind = type(entries[0])
    names = _columns(kind)
    declared = ", ".join(f"{name} {'INTEGER' if name == 'year' else 'TEXT'} NOT NULL" for name in names)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    database.execute(f"CREATE TABLE IF NOT EXISTS {kind.table} (entry INTEGER PRIMARY KEY, {declared})")
    for name in set(names) - _stored_columns(database, kind):
        database.execute(f"ALTER TABLE {kind.table} ADD COLUMN {name} TEXT NOT NULL DEFAULT ''")
    database.executemany(
        f"INSERT INTO {kind.table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
        [(*astuple(entry), now) for entry in entries],
    )


def _rows(database: Connection, kind: type[Record]) -> list[tuple]:
    """A column that an earlier release did not store reads as empty text."""
    stored = _stored_columns(database, kind)
    columns = ", ".join(name if name in stored else "''" for name in _columns(kind))
    return database.execute(f"SELECT {columns} FROM {kind.table} ORDER BY entry").fetchall() if stored else []


def _stored_columns(database: Connection, kind: type[Record]) -> set[str]:
    return {row[1] for row in database.execute(f"PRAGMA table_info({kind.table})")}


def _columns(kind: type[Record]) -> list[str]:
    return [*(column.name for column in fields(kind)), "entered"]
