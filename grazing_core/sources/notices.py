"""The record of what a reader repaired, rejected or had to assume."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.wording import counted, listed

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

    def join(self, logs: Iterable["Log"], ids: pd.Series) -> None:
        """Take over what the batches of one file recorded, with their fields as positions among `ids`."""
        if parts := [part for log in logs for part in log.parts]:
            notices = pd.concat(parts).sort_values(["row", "field_id"]).set_index("row")
            for (action, reason), alike in notices.groupby(["action", "reason"]):
                self.rows(ids.take(alike["field_id"]).set_axis(alike.index), action, reason)

    def table(self) -> pd.DataFrame:
        notices = pd.concat(self.parts, ignore_index=True) if self.parts else pd.DataFrame()
        return notices.reindex(columns=list(NOTICE_TYPES)).astype(NOTICE_TYPES)


class SeveralTables(InputError):
    """A file has several sheets or layers, and nothing shows which is meant."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Save the one that you mean as a file of its own.")


@contextmanager
def reading(path: Path | str, chooser: str = "") -> Iterator[None]:
    """Put the file's name before an InputError's message. `chooser` is the option for a sheet or layer."""
    prefix = f"{Path(path).name}: "
    try:
        yield
    except InputError as error:
        if not str(error).startswith(prefix):
            error.args = (prefix + str(error),)
        if chooser and isinstance(error, SeveralTables):
            raise InputError(f"{error} Or choose it with {chooser}.") from None
        raise
