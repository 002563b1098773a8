"""What the event networks read: each clear date beside its neighbours, and each gap between two of them.

Nothing here depends on where the season opens, so one network serves any season in either hemisphere.
Arrays are (signal, row) until they are handed over, since NumPy is several times slower along a short axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from grazing_core.detection.method.observations import REFLECTANCE_FLOOR, YEAR_DAYS, Observations
from grazing_core.imagery.green_up import TEMPERATE_LATITUDE

# These add nothing to the others, and every signal costs time on millions of gaps.
REDUNDANT_BANDS = ("B03", "B05", "B06", "B07")
# NDVI and the next two indices, for features that are not worth having of every signal.
LEADING, EVERY = np.s_[:3], np.s_[:]
DATE_SIGNALS = ("NDVI", "NDMI", "B02", "B04", "B08", "B11", "B12")
# What a missing gap before the first date or after the last counts as, and the longest that is told apart.
NO_NEIGHBOUR_DAYS, LONGEST_DAYS = 40, 60
# Added to a gap's length in rates, so that noise between two near dates is not a steep fall.
RATE_DAYS = 3
# A change of 0.01 a day, or of 0.05 in all, is where arcsinh begins to flatten it.
PER_DAY, PER_CHANGE = 100, 20
# Steps above the first are events and not noise. The others keep ratios finite on a flat series.
LARGEST_NOISE, LEAST_NOISE, LEAST_DROP = 0.06, 0.005, 0.02
# A fall counts as a sign of use from the first of these, and in full from the second.
FAINT_FALL, PLAIN_FALL = 0.05, 0.2
# NDVI saturates, so a lush sward's fall is measured against its distance from this.
SATURATED_NDVI = 1.05
# The sine of the noon sun: at 48 degrees, mid-March to the start of October is above this.
SUMMER_SUN = 0.62
# The first day and the length of April to October, or in the south of October to April.
GROWING_DAYS = (90, 214)
# The same for March to November. Outside them, temperate grass fades by itself.
MILD_DAYS = (59, 275)

# A model names the features that it reads, so these may change without harm to stored ones.
GAP_FEATURES = (
    *("near_changes", "against_the_season", "lengths", "abruptness"),
    *("second_dates", "sun", "time_of_year"),
)


def date_features(observations: Observations, bands: Sequence[str]) -> np.ndarray:
    """Each date's signals, and their differences to two dates on either side. Bands are in logarithms.

    Haze lifts the blue and red, and shadow dims every band. Both are gone by the next date, unlike a cut.
    """
    named = observations.signals(bands)
    level = np.stack(
        [
            np.log(named[name] + REFLECTANCE_FLOOR) if name in bands else named[name]
            for name in DATE_SIGNALS
            if name in named
        ]
    )
    owner, day = observations.owner, observations.day
    row, first, last = np.arange(len(day)), observations.starts[owner], observations.ends[owner]

    def towards(steps: int) -> tuple[np.ndarray, np.ndarray]:
        """At a season's ends, the date on the other side stands in, as if it were far away."""
        exists = (row + steps >= first) & (row + steps <= last)
        other = np.where(exists, row + steps, np.clip(row - steps, first, last))
        days = np.where(exists, np.minimum(np.abs(day[other] - day), LONGEST_DAYS), LONGEST_DAYS)
        return level.take(other, axis=1) - level, days.astype(np.float32)

    (back, days_back), (on, days_on), (further_back, _), (further_on, days_further) = map(
        towards, (-1, 1, -2, 2)
    )
    spike = np.maximum(np.minimum(back, on), 0) + np.minimum(np.maximum(back, on), 0)
    parts = [
        *(level, back, on, further_back, further_on, spike),
        *(np.arcsinh(PER_DAY * change[0] / (days_on + RATE_DAYS)) for change in (on, spike)),
        *(np.log1p(days) for days in (days_back, days_on, days_further)),
        row == last,
        observations.sun,
    ]
    return np.vstack(parts, dtype=np.float32).T


@dataclass(frozen=True)
class Gaps:
    """Gap `i` follows `row[i]` of the observations: the days after `opens[i]`, up to and with `closes[i]`."""

    observations: Observations
    bands: Sequence[str]

    @cached_property
    def row(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.observations.owner) == 0)

    @cached_property
    def owner(self) -> np.ndarray:
        return self.observations.owner[self.row]

    @cached_property
    def opens(self) -> np.ndarray:
        return self.observations.day[self.row]

    @cached_property
    def closes(self) -> np.ndarray:
        return self.observations.day[self.row + 1]

    @cached_property
    def days(self) -> np.ndarray:
        return (self.closes - self.opens).astype(np.float32)

    @cached_property
    def before(self) -> np.ndarray:
        """(signal, gap), with NDVI first."""
        return self._signals.take(self.row, axis=1)

    @cached_property
    def step(self) -> np.ndarray:
        return self._signals.take(self.row + 1, axis=1) - self.before

    @property
    def hollow(self) -> np.ndarray:
        """How far NDVI at each gap's close lies under the higher of the dates on either side."""
        return np.maximum(-self.step[0], self._beside(self.step[0], 0)[1])

    @property
    def in_winter(self) -> np.ndarray:
        """The gaps that reach into a temperate winter."""
        seen, (first, length) = self.observations, MILD_DAYS
        opens = seen.solar_day[self.row] - first
        is_temperate = np.abs(seen.latitude[self.owner]) >= TEMPERATE_LATITUDE
        return np.asarray(is_temperate & ((opens < 0) | (opens + self.days >= length)))

    @property
    def summer_was_seen(self) -> np.ndarray:
        """The gaps of seasons that have a summer, against which a fall is measured."""
        return self._over_season(np.logical_or, self._in_summer)

    def features(self, names: Sequence[str]) -> np.ndarray:
        """(gap, feature)."""
        groups: dict[str, Callable[[], Sequence[np.ndarray]]] = {
            "changes": partial(self._changes, EVERY),
            "near_changes": partial(self._changes, LEADING),
            "against_the_season": self._against_the_season,
            "lengths": self._lengths,
            "abruptness": self._abruptness,
            "second_dates": self._second_dates,
            "sun": self._sun,
            "time_of_year": self._time_of_year,
        }
        return np.vstack([part for name in names for part in groups[name]()], dtype=np.float32).T

    def spread(self, amounts: np.ndarray, last_days: int = YEAR_DAYS) -> np.ndarray:
        """(field-season, day): each gap's amount, shared evenly among its days, or among its `last_days`."""
        seasons, length = len(self.observations), self.observations.length
        days = np.minimum(self.closes - self.opens, last_days)
        stop = self.owner * length + self.closes + 1
        # On one line of days through all the seasons, stretches with nothing and with a rate take turns.
        edges = np.concatenate([[0], np.column_stack([stop - days, stop]).ravel(), [seasons * length]])
        rates = np.zeros(len(edges) - 1, np.float32)
        rates[1::2] = amounts / days
        return rates.repeat(np.diff(edges)).reshape(seasons, length)

    @cached_property
    def _signals(self) -> np.ndarray:
        named = self.observations.signals(self.bands)
        return np.stack([signal for name, signal in named.items() if name not in REDUNDANT_BANDS])

    def _change_by(self, day: np.ndarray, signals: slice = EVERY) -> np.ndarray:
        """Some signals on a day near each gap, less their values at its opening."""
        before, after, share = self.observations.between(self.owner, day)
        start, change = (self._signals[signals].take(rows, axis=1) for rows in (before, after))
        change -= start
        change *= share
        change += start
        return np.subtract(change, self.before[signals], out=change)

    @cached_property
    def _either_side(self) -> tuple[np.ndarray, np.ndarray]:
        return self._change_by(self.opens - 6), self._change_by(self.closes + 5)

    @cached_property
    def _lasting(self) -> np.ndarray:
        """The step, without any part that is undone at once or that only undoes a rise just before."""
        lead_in, soon = self._either_side
        return np.maximum(self.step[LEADING], soon[LEADING]) - np.minimum(lead_in[LEADING], 0)

    def _changes(self, far: slice) -> list[np.ndarray]:
        """From 18 days before the gap to 45 after, which is how long a cut takes to grow over.

        Only the `far` signals are read more than a week from the gap.
        """
        seen, step = self.observations, self.step
        weight = np.clip(seen.sun - SUMMER_SUN, 0.01, 0.2)
        totals = np.add.reduceat(self._signals * weight, seen.starts, axis=1)
        usual = (totals / np.add.reduceat(weight, seen.starts)).take(self.owner, axis=1)
        return [
            *(self.before - usual, step, *self._either_side),
            *(self._change_by(self.opens - 18, far), self._change_by(self.closes + 12, far)),
            self._change_by(self.closes + 25, far) - step[far],
            self._change_by(self.closes + 45, LEADING) - step[LEADING],
            usual[LEADING],
            np.arcsinh(PER_DAY * step[LEADING] / (self.days + RATE_DAYS)),
        ]

    def _against_the_season(self) -> list[np.ndarray]:
        """A drop means more on a field whose series is smooth and has no deeper one."""
        step = self.step[LEADING]
        count = (self.observations.counts[self.owner] - 1).astype(np.float32)
        noise = self._over_season(np.add, np.minimum(np.abs(step), LARGEST_NOISE)) / count
        parts = [noise, np.arcsinh(step / (noise + LEAST_NOISE))]
        for change in (step, self._lasting):
            deepest = self._over_season(np.minimum, np.minimum(change, 0) * self._in_summer)
            parts += [deepest, np.clip(change / (deepest - LEAST_DROP), -1, 2)]
        return parts

    @cached_property
    def _in_summer(self) -> np.ndarray:
        return self.observations.sun[self.row] > SUMMER_SUN

    @cached_property
    def _seasons(self) -> tuple[np.ndarray, np.ndarray]:
        """The first gap of each season that has any, and each gap's place among those seasons."""
        opens_season = np.diff(self.owner, prepend=-1) != 0
        return np.flatnonzero(opens_season), np.cumsum(opens_season) - 1

    def _over_season(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each gap, the values of all its season's gaps combined."""
        starts, season = self._seasons
        return combine.reduceat(values, starts, axis=-1).take(season, axis=-1)

    def _beside(self, values: np.ndarray, missing: float) -> tuple[np.ndarray, np.ndarray]:
        """The values of the gap before and of the gap after."""
        joined = self.owner[1:] == self.owner[:-1]
        earlier, later = np.full((2, len(values)), missing, np.float32)
        np.copyto(earlier[1:], values[:-1], where=joined)
        np.copyto(later[:-1], values[1:], where=joined)
        return earlier, later

    def _lengths(self) -> list[np.ndarray]:
        return [np.log(days) for days in (self.days, *self._beside(self.days, NO_NEIGHBOUR_DAYS))]

    def _abruptness(self) -> list[np.ndarray]:
        """A cut falls faster than the gaps beside it, and from a full sward. A drought does neither."""
        seen, ndvi, step = self.observations, self.before[0], self.step[0]
        rate = step / (self.days + RATE_DAYS)
        previous, following = self._beside(rate, 0)
        rates = np.stack([previous, following, rate - np.minimum(np.minimum(previous, following), 0)])
        greenest = np.maximum.reduceat(self._signals[0], seen.starts)[self.owner]
        days_after = seen.day[seen.ends][self.owner] - self.closes
        return [
            np.arcsinh(2 * PER_DAY * rates),
            np.arcsinh(PER_CHANGE * np.stack([greenest - ndvi, step, self._lasting[0]])),
            np.minimum(days_after, LONGEST_DAYS // 2),
            self._change_by(self.opens - 35, np.s_[:1]),
        ]

    def _second_dates(self) -> list[np.ndarray]:
        """Whether a second date bears out a fall of NDVI, and whether the season has other falls."""
        ndvi, step = self.before[0], self.step[0]
        previous, following = self._beside(step, 0)
        borne_out = step + np.maximum(following, 0) + np.maximum(previous, 0)
        deepest = self._over_season(np.minimum, np.minimum(borne_out, 0) * self._in_summer)
        fall = (np.clip(-step, FAINT_FALL, PLAIN_FALL) - FAINT_FALL) * self._in_summer
        others = self._over_season(np.add, fall) - fall
        changes = [previous, following, step + following, step + previous, borne_out, deepest, others]
        return [np.arcsinh(PER_CHANGE * np.stack(changes)), np.log1p(-step / (SATURATED_NDVI - ndvi))]

    def _sun(self) -> list[np.ndarray]:
        before, after = self.observations.sun[self.row], self.observations.sun[self.row + 1]
        return [(before + after) / 2, (after - before) / self.days]

    def _time_of_year(self) -> list[np.ndarray]:
        first, length = GROWING_DAYS
        middle = (self.observations.solar_day[self.row] + self.days / 2 - first) / length
        return [middle, np.abs(middle - 0.5)]
