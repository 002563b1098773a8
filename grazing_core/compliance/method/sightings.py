"""What the pictures of one season showed inside a rule's period, for all fields at once.

Days count from 0 on the season's first. An event happened after the picture of day `earliest`, and by that
of day `latest`.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from grazing_core.compliance.method.rules import Rule
from grazing_core.ids import positions
from grazing_core.labels import Find
from grazing_core.seasons import Season

# Little is cut or grazed while growth starts and stops, so a day counts in full only between these ramps.
SPRING_DAYS, AUTUMN_DAYS = 60, 45
# The detectors look this far back into a gap for a cut. Its earlier days are blind.
VISIBLE_DAYS = 24
# More blind days than this, or than this share of the period, could hide a cut.
MOST_BLIND_DAYS, MOST_BLIND_SHARE = 8, 0.5
# A period that lies mostly outside the season needs this many days inside to stand for the whole.
FEWEST_DAYS_INSIDE = 60


@dataclass(frozen=True)
class Seen:
    """`verdicts` has a row for each field, with its cover. `events` and `gaps` name theirs by `row`.

    `find` is what the verdicts looked for.
    """

    season: Season
    year: int
    find: Find
    verdicts: pd.DataFrame
    events: pd.DataFrame
    gaps: pd.DataFrame

    @classmethod
    def of(
        cls,
        season: Season,
        year: int,
        find: Find,
        verdicts: pd.DataFrame,
        events: pd.DataFrame,
        gaps: pd.DataFrame,
    ) -> Self:
        """From the season's tables, by field_id and with dates. A field without gaps was never seen."""
        ids, (start, end) = verdicts["field_id"], season.bounds(year)

        def numbered(table: pd.DataFrame) -> pd.DataFrame:
            days = {
                name: (table[name].to_numpy() - start.to_datetime64()) // np.timedelta64(1, "D")
                for name in ("earliest", "latest")
            }
            row = positions(table["field_id"], ids)
            return table.drop(columns="field_id").assign(row=row, **days)[row >= 0]

        gaps = numbered(gaps[["field_id", "earliest", "latest", "cuts"]])
        never = np.flatnonzero(np.bincount(gaps["row"], minlength=len(ids)) == 0)
        unseen = pd.DataFrame({"row": never, "earliest": -1, "latest": (end - start).days + 1})
        gaps = pd.concat([gaps, unseen], ignore_index=True)
        return cls(season, year, find, verdicts.reset_index(drop=True), numbered(events), gaps)

    def __len__(self) -> int:
        return len(self.verdicts)

    @cached_property
    def start(self) -> pd.Timestamp:
        return self.season.bounds(self.year)[0]

    @cached_property
    def length(self) -> int:
        return int((self.season.bounds(self.year)[1] - self.start).days) + 1

    @cached_property
    def seen_to(self) -> np.ndarray:
        """The day that each field's data reach: the season's last, unless they are provisional."""
        days = (self.verdicts["seen_to"] - self.start).dt.days.fillna(0)
        return np.where(self.provisional, days, self.length - 1).astype(int)

    @cached_property
    def provisional(self) -> np.ndarray:
        return self.verdicts["provisional"].fillna(False).to_numpy(bool)

    @cached_property
    def last_clear(self) -> np.ndarray:
        earliest, latest = _ends(self.gaps)
        return np.asarray(self.total(self.gaps, np.where(latest >= self.length, earliest, 0)), int)

    def growing_days(self, after: np.ndarray | int, until: np.ndarray | int) -> np.ndarray:
        """The days after the one and up to the other, each weighed by how usual mowing is on it."""
        first, last = (np.clip(day + 1, 0, self.length) for day in (after, until))
        return np.asarray(np.maximum(self._growth[last] - self._growth[first], 0))

    def total(self, table: pd.DataFrame, amounts: pd.Series | np.ndarray) -> np.ndarray:
        """For each field, the sum over its rows of `events` or `gaps`."""
        return np.bincount(table["row"], amounts, len(self))

    def highest(self, table: pd.DataFrame, among: ArrayLike, **by: ArrayLike) -> pd.DataFrame:
        """For each field, `earliest` and `latest` of its row of `events` or `gaps` with the highest value,
        and that value under its name. Only the rows marked in `among` count. NaN without any."""
        ((name, values),) = by.items()
        rows = np.flatnonzero(among)
        field, values = table["row"].to_numpy()[rows], np.asarray(values, float)[rows]
        found = np.full((3, len(self)), np.nan)
        np.fmax.at(found[2], field, values)
        best = values == found[2][field]
        found[:2, field[best]] = [table[end].to_numpy()[rows[best]] for end in ("earliest", "latest")]
        return pd.DataFrame(found.T, columns=["earliest", "latest", name], copy=False)

    def of_kind(self, event: str) -> pd.DataFrame:
        if event not in self._by_kind:
            self._by_kind[event] = self.events[self.events["event"] == event]
        return self._by_kind[event]

    @cached_property
    def _by_kind(self) -> dict[str, pd.DataFrame]:
        return {}

    @cached_property
    def _growth(self) -> np.ndarray:
        day = np.arange(self.length) + 0.5
        ramp = np.minimum(np.minimum(day / SPRING_DAYS, (self.length - day) / AUTUMN_DAYS), 1)
        return np.concatenate([[0], np.cumsum(ramp**2)])


@dataclass(frozen=True)
class Sightings:
    """For each field, its surest event of one kind: wholly `inside` a period, and `astride` one of its ends.

    Each has `earliest`, `latest` and `confidence`, which are NaN without any.
    """

    inside: pd.DataFrame
    astride: pd.DataFrame

    @property
    def any_inside(self) -> np.ndarray:
        return self.inside["confidence"].notna().to_numpy()

    @property
    def any_astride(self) -> np.ndarray:
        return self.astride["confidence"].notna().to_numpy()


@dataclass(frozen=True)
class Period:
    """A rule's days in one season, `first` and `last` included."""

    seen: Seen
    first: int
    last: int
    mostly_outside: bool

    @classmethod
    def of(cls, rule: Rule, seen: Seen) -> Self:
        first, last = ((day - seen.start).days for day in rule.period(seen.season, seen.year))
        opens, closes = rule.written_period(seen.season, seen.year)
        inside = last - first + 1
        return cls(seen, first, last, inside < min(FEWEST_DAYS_INSIDE, max((closes - opens).days / 2, 1)))

    @cached_property
    def growing_days(self) -> float:
        return float(self.seen.growing_days(self.first - 1, self.last))

    @property
    def share(self) -> float:
        """Of the season's growing days."""
        return self.growing_days / float(self.seen.growing_days(-1, self.seen.length))

    @property
    def running(self) -> np.ndarray:
        """The fields whose pictures have not yet passed the period's end."""
        seen = self.seen
        return np.asarray(seen.provisional & ((seen.seen_to < self.last) | (seen.last_clear < self.last)))

    def sightings(self, event: str) -> Sightings:
        events = self.seen.of_kind(event)
        earliest, latest = _ends(events)
        inside = (earliest >= self.first) & (latest <= self.last)
        astride = (earliest <= self.last) & (latest >= self.first) & ~inside
        surest = partial(self.seen.highest, events, confidence=events["confidence"])
        return Sightings(surest(inside), surest(astride))

    def expected_cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """However faint their signs: inside the period, and in the rest of the season."""
        gaps = self.seen.gaps
        (earliest, latest), cuts = _ends(gaps), np.nan_to_num(gaps["cuts"].to_numpy(float))
        # The detectors count only the cuts that still show at a gap's end.
        earliest = np.maximum(earliest, latest - VISIBLE_DAYS)
        days = np.minimum(latest, self.last) - np.maximum(earliest, self.first - 1)
        inside = cuts * np.maximum(days, 0) / np.maximum(latest - earliest, 1)
        return self.seen.total(gaps, inside), self.seen.total(gaps, cuts - inside)

    @cached_property
    def blindest_gap(self) -> pd.DataFrame:
        """Each field's gap with the most `blind` growing days in the period: those on which a cut would have
        left no trace. Where nothing is known of its `cuts`, all its days are blind."""
        gaps = self.seen.gaps
        earliest, latest = _ends(gaps)
        visible = np.where(gaps["cuts"].isna(), 0, VISIBLE_DAYS)
        blind = self.seen.growing_days(
            np.maximum(earliest, self.first - 1), np.minimum(latest - visible, self.last)
        )
        return self.seen.highest(gaps, blind > 0, blind=blind).fillna({"blind": 0})

    @property
    def has_blind_gap(self) -> np.ndarray:
        most = min(MOST_BLIND_DAYS, MOST_BLIND_SHARE * self.growing_days)
        return np.asarray(self.blindest_gap["blind"] > most)


def _ends(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["earliest"].to_numpy(), table["latest"].to_numpy()
