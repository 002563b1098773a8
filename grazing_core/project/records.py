"""What people enter: desk reviews and visit outcomes.

Both tables only ever gain rows. A correction is a later row, so two people who save at once both leave
their entry, and the history is there for an appeal.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime
from typing import ClassVar

import pandas as pd

from grazing_core.project.folder import Project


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


@dataclass(frozen=True)
class Outcome:
    """What an inspector saw on a field of a plan."""

    table: ClassVar[str] = "outcomes"

    plan_id: str
    field_id: str
    year: int
    outcome: str
    visit_date: str
    inspector: str
    note: str


def append(project: Project, entries: Sequence[Review] | Sequence[Outcome]) -> None:
    """Store all of the entries or none, with the time."""
    if not entries:
        return
    kind = type(entries[0])
    names = _columns(kind)
    declared = ", ".join(f"{name} {'INTEGER' if name == 'year' else 'TEXT'} NOT NULL" for name in names)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    with project.database() as database:
        database.execute(f"CREATE TABLE IF NOT EXISTS {kind.table} (entry INTEGER PRIMARY KEY, {declared})")
        database.executemany(
            f"INSERT INTO {kind.table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            [(*astuple(entry), now) for entry in entries],
        )


def history(project: Project, kind: type[Review] | type[Outcome]) -> pd.DataFrame:
    """Every entry, oldest first, with the time it was `entered` (UTC)."""
    names, rows = _columns(kind), []
    with project.database() as database:
        stored = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        if database.execute(stored, [kind.table]).fetchone():
            rows = database.execute(f"SELECT {', '.join(names)} FROM {kind.table} ORDER BY entry").fetchall()
    return pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names, "str") | {"year": "int64"})


def _columns(kind: type[Review] | type[Outcome]) -> list[str]:
    return [*(column.name for column in fields(kind)), "entered"]
