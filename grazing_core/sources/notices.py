"""The record of what a reader repaired, rejected or had to assume."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from grazing_core.errors import InputError

REPAIRED = "repaired"
REJECTED = "rejected"
UNMATCHED = "unmatched"
IGNORED = "ignored"

NOTICE_TYPES = {"source": "str", "row": "Int64", "field_id": "str", "action": "str", "reason": "str"}


@dataclass
class Log:
    """Notices about single rows, and `notes`: the sentences that a command prints."""

    source: str = ""
    notes: list[str] = field(default_factory=list)
    parts: list[pd.DataFrame] = field(default_factory=list)

    def about(self, source: str) -> "Log":
        """The same log, with what follows attributed to another file."""
        return Log(source, self.notes, self.parts)

    def note(self, sentence: str) -> None:
        self.notes.append(f"{self.source}: {sentence}" if self.source else sentence)

    def rows(self, ids: pd.Series, action: str, reason: str) -> None:
        """Record rows, given as their field ids indexed by row number."""
        if ids.empty:
            return
        part = pd.DataFrame({"row": ids.index, "field_id": ids.array})
        self.parts.append(part.assign(source=self.source, action=action, reason=reason))
        named = f" ({listed(ids.dropna().unique())})" if ids.notna().any() else ""
        self.note(f"{counted(len(ids), 'row')} {action}{named}: {reason}.")

    def unnamed_rows(self, numbers: Iterable[int], action: str, reason: str) -> None:
        """Record rows whose field is not known."""
        self.rows(pd.Series(None, index=list(numbers), dtype="str"), action, reason)

    def table(self) -> pd.DataFrame:
        notices = pd.concat(self.parts, ignore_index=True) if self.parts else pd.DataFrame()
        return notices.reindex(columns=list(NOTICE_TYPES)).astype(NOTICE_TYPES)


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Put the file's name before the message of an InputError."""
    prefix = f"{Path(path).name}: "
    try:
        yield
    except InputError as error:
        if not str(error).startswith(prefix):
            error.args = (prefix + str(error),)
        raise


def listed(values: Any, limit: int = 5) -> str:
    """The first few values, quoted, and how many more there are."""
    shown = ", ".join(quoted(value) for value in islice(values, limit))
    more = len(values) - limit if isinstance(values, Sized) else 0
    return f"{shown} and {more:,} more" if more > 0 else shown


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 70 else text[:67] + "...")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
