"""A scheme's rule, and the days that it covers in a season."""

from calendar import monthrange
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

import pandas as pd

from grazing_core.seasons import Season


class Kind(StrEnum):
    ACTIVITY = "activity"
    MOWING = "mowing"
    GRAZING = "grazing"
    NO_MOWING = "no mowing"
    NO_PLOUGHING = "no ploughing"
    GRASS_COVER = "grass cover"

    @property
    def is_duty(self) -> bool:
        """Whether something has to happen. The other kinds are broken by something that does."""
        return self in (Kind.ACTIVITY, Kind.MOWING, Kind.GRAZING)

    @property
    def demand(self) -> str:
        return {Kind.ACTIVITY: "grazing or mowing", Kind.GRASS_COVER: "grass cover"}.get(self, self.value)


@dataclass(frozen=True)
class Rule:
    """`first` and `last` are MM-DD, both included, or None for the season's ends.

    It applies to the fields that have one of the values in every column of `where`.
    """

    name: str
    kind: Kind
    first: str | None = None
    last: str | None = None
    within_seasons: int = 1
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def period(self, season: Season, year: int) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first and last day that lie in the season. With none, the first comes after the last."""
        start, end = season.bounds(year)
        first, last = self.written_period(season, year)
        return max(first, start), min(last, end)

    def written_period(self, season: Season, year: int) -> tuple[pd.Timestamp, pd.Timestamp]:
        """Each day is taken in the year that puts it in the season, or else nearest to it."""
        start, end = season.bounds(year)
        opens, closes = self.first or season.start, self.last or season.end
        if opens <= closes and not season.crosses_new_year:
            return _day_in(year, opens), _day_in(year, closes)
        first, last = _nearest(opens, start, end), _nearest(closes, start, end)
        if first > last and self.first and self.last:
            is_all_year = first - last == pd.Timedelta(days=1) or (opens, closes) == ("03-01", "02-28")
            if is_all_year:
                return start, end
            if first > end:
                first = _day_in(first.year - 1, opens)
            elif last < start:
                last = _day_in(last.year + 1, closes)
        return first, last

    def sentence(self, season: Season) -> str:
        """Such as "No mowing from 1 April to 14 June"."""
        first, last = self.period(season, 2001)
        words = f"{self.kind.demand.capitalize()} from {day_words(first)} to {day_words(last)}"
        if self.within_seasons > 1:
            words += f", at least once in {self.within_seasons} seasons"
        return words

    @property
    def terms(self) -> str:
        """What it asks of a field, whatever it is called and whichever fields it covers."""
        return f"{self.kind}, {self.first or 'start'} to {self.last or 'end'}, within {self.within_seasons}"

    @property
    def scope(self) -> str:
        """Such as "fields whose scheme is hay meadow"."""
        tests = [f"{column} is {' or '.join(values)}" for column, values in self.where.items()]
        return f"fields whose {' and whose '.join(tests)}" if tests else "all fields"


def day_words(day: date) -> str:
    return f"{day.day} {day:%B}"


def date_words(day: date) -> str:
    return f"{day_words(day)} {day.year}"


def _day_in(year: int, month_day: str) -> pd.Timestamp:
    """29 February is the 28th in a year that has none."""
    month, day = map(int, month_day.split("-"))
    return pd.Timestamp(year, month, min(day, monthrange(year, month)[1]))


def _nearest(month_day: str, start: pd.Timestamp, end: pd.Timestamp) -> pd.Timestamp:
    days = (_day_in(year, month_day) for year in range(start.year - 1, end.year + 2))
    return min(days, key=lambda one: max(start - one, one - end))
