"""Spoilt dates, cuts and grazing periods, from the chance that each gap between clear dates holds one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from grazing_core.detection.method.gaps import GAP_FEATURES, Gaps, date_features
from grazing_core.detection.method.network import Network
from grazing_core.detection.method.observations import Observations
from grazing_core.labels import GRAZING, MOWING

# To lose the date after a cut costs more than to keep a hazy one, which the cut network has learned to bear.
SPOILT_FROM = 0.8
# Sen4CAP's default stands in where there is no network. The second multiplies the odds by e.
NDVI_DROP, NDVI_DROP_SCALE = 0.12, 0.02
# The networks have seen nothing cut or grazed off a thinner sward. On steppe, a drop is the dry season.
GREEN_NDVI = 0.5
# Grass regrows in about this many days, so a cut that still shows after a longer gap fell late in it.
REGROWTH_DAYS = 24
# Without a hollow of this much NDVI at its close, a cut in such a gap is a guess from the field's habit.
FAINTEST_HOLLOW = 0.03
CUT_REACH_DAYS = 12
# A slight taper centres the window on a cut, where a flat one would tie over many days.
WINDOW_TAPER = 0.15
DAYS_BETWEEN_CUTS = 20
MOST_CUTS = 10
# `benchmarks.event_accuracy` chooses the three thresholds. For cuts it takes 0.3 or 0.4.
CUT_THRESHOLD = 0.35
SUREST = 0.99
# A cut's interval leaves out at most this share of its chance on either side.
INTERVAL_TAIL = 0.15
GRAZING_THRESHOLD = 0.12
GRAZING_REACH_DAYS = 4
# A gap that is no longer than this, with less sign of a cut, is not worth storing.
SHORT_GAP_DAYS, FAINTEST_CUT = 15, 0.02
FULL_SWARD_NDVI = 0.75
# The features of about this many rows stay in the processor's cache.
ROWS_PER_BLOCK = 8000
_FOUND = ("owner", "date", "first", "last", "confidence")


@dataclass(frozen=True)
class Activity:
    """(field-season, day): the expected number of cuts, and the chance that animals are on the field."""

    cuts: np.ndarray
    grazing: np.ndarray

    def cuts_nearby(self) -> np.ndarray:
        return _summed(self.cuts, CUT_REACH_DAYS, WINDOW_TAPER)

    def window(self, rows: np.ndarray, first: int, length: int) -> "Activity":
        """These field-seasons, on the days of `Observations.window`."""
        if (first, length) == (0, self.cuts.shape[1]):
            return Activity(self.cuts[rows], self.grazing[rows])
        padding = ((0, 0), (max(-first, 0), max(first + length - self.cuts.shape[1], 0)))
        days = np.s_[:, max(first, 0) : max(first, 0) + length]
        return Activity(*(np.pad(daily[rows], padding)[days] for daily in (self.cuts, self.grazing)))


@dataclass(frozen=True)
class Detector:
    """The networks for one set of bands. `gap_features` names what the last two read."""

    spoilt: Network | None = None
    mowing: Network | None = None
    grazing: Network | None = None
    gap_features: tuple[str, ...] = GAP_FEATURES

    def spoilt_dates(
        self, observations: Observations, bands: Sequence[str], lowest: float = SPOILT_FROM
    ) -> np.ndarray:
        """The rows under haze or shadow that the mask missed. Every field-season keeps at least one date."""
        if self.spoilt is None:
            return np.zeros(len(observations.day), bool)
        chance = np.concatenate(
            [self.spoilt.predict(date_features(block, bands), block.owner) for block in _blocks(observations)]
        )
        clearest = np.minimum.reduceat(chance, observations.starts)[observations.owner]
        return (chance >= lowest) & (chance > clearest)

    def activity(self, observations: Observations, bands: Sequence[str]) -> Activity:
        """From observations without their spoilt dates."""
        cuts, grazing = np.empty((2, len(observations), observations.length), np.float32)
        done = 0
        for block in _blocks(observations):
            rows, done = np.s_[done : done + len(block)], done + len(block)
            cuts[rows], grazing[rows] = self._daily(Gaps(block, bands))
        return Activity(cuts, grazing)

    def _daily(self, gaps: Gaps) -> tuple[np.ndarray, np.ndarray]:
        cut, grazed = expit((-gaps.step[0] - NDVI_DROP) / NDVI_DROP_SCALE), np.zeros(len(gaps.row))
        if len(gaps.row):
            features = gaps.features(self.gap_features)
            cut = self.mowing.predict(features, gaps.owner) if self.mowing else cut
            grazed = self.grazing.predict(features, gaps.owner) if self.grazing else grazed
        green = np.maximum(gaps.before[0], gaps.before[0] + gaps.step[0]) >= GREEN_NDVI
        # The networks never saw a winter. They take its slow fading for use, and so any dip without a summer.
        green &= ~gaps.in_winter | ((gaps.days <= REGROWTH_DAYS) & gaps.summer_was_seen)
        grazing = _summed(gaps.spread(grazed * green * gaps.days), GRAZING_REACH_DAYS)
        shows = (gaps.days <= REGROWTH_DAYS) | (gaps.hollow >= FAINTEST_HOLLOW)
        return gaps.spread(cut * green * shows, REGROWTH_DAYS), grazing / (2 * GRAZING_REACH_DAYS + 1)


def _blocks(observations: Observations) -> Iterator[Observations]:
    """Whole field-seasons, in order."""
    firsts = np.unique(observations.owner[::ROWS_PER_BLOCK])
    for first, stop in pairwise([*firsts, len(observations)]):
        rows = np.s_[observations.starts[first] : observations.ends[stop - 1] + 1]
        yield replace(
            observations,
            keys=observations.keys.iloc[first:stop],
            owner=observations.owner[rows] - first,
            day=observations.day[rows],
            values={name: column[rows] for name, column in observations.values.items()},
        )


def dated_events(
    activity: Activity,
    observations: Observations,
    cut_from: float = CUT_THRESHOLD,
    grazing_from: float = GRAZING_THRESHOLD,
) -> pd.DataFrame:
    """Columns: owner (the field-season's row), event, confidence, and as days: date, earliest and latest.

    The last two are the clear dates on either side. A grazing period's date is its first day.
    """
    cuts = _cuts(activity.cuts, cut_from)
    periods = _periods(activity.grazing, cuts, grazing_from)
    events = pd.concat([cuts.assign(event=MOWING), periods.assign(event=GRAZING)], ignore_index=True)
    earliest, latest = observations.around(*(events[name].to_numpy() for name in ("owner", "first", "last")))
    events = events.drop(columns=["first", "last"]).assign(
        date=np.clip(events["date"], earliest, latest), earliest=earliest, latest=latest
    )
    # A cut in a long gap splits its grazing in two, which the same two dates stand for.
    is_repeat = (events["event"] == GRAZING) & events.duplicated(["owner", "event", "earliest", "latest"])
    return events[~is_repeat].reset_index(drop=True)


def open_gaps(activity: Activity, observations: Observations) -> pd.DataFrame:
    """The gaps in which a cut cannot be ruled out: owner, the days `earliest` and `latest`, expected `cuts`.

    The days before a season's first clear date and after its last are gaps too. Their `cuts` are NaN, for
    unknown, unless the first date shows a full sward, which has not just been cut.
    """
    owner, day, seasons = observations.owner, observations.day, np.arange(len(observations))
    # Each row's sum runs from its own day to the next row's, whereas a gap's days are one later.
    moments, daily = owner * observations.length + day, activity.cuts.ravel()
    cuts = np.add.reduceat(daily, moments)[:-1] + np.diff(daily[moments])
    kept = (np.diff(owner) == 0) & ((cuts >= FAINTEST_CUT) | (np.diff(day) > SHORT_GAP_DAYS))
    opening = np.where(observations.values["NDVI"][observations.starts] >= FULL_SWARD_NDVI, 0, np.nan)
    parts = [
        {"owner": seasons, "earliest": -1, "latest": day[observations.starts], "cuts": opening},
        {"owner": owner[1:][kept], "earliest": day[:-1][kept], "latest": day[1:][kept], "cuts": cuts[kept]},
        {"owner": seasons, "earliest": day[observations.ends], "latest": observations.length},
    ]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def _summed(daily: np.ndarray, reach: int, taper: float = 0) -> np.ndarray:
    """Over the days within `reach`. As a product of matrices it is quicker than SciPy's filters."""
    return daily @ _windows(daily.shape[1], reach, taper)


@cache
def _windows(length: int, reach: int, taper: float) -> np.ndarray:
    apart = np.abs(np.subtract.outer(np.arange(length), np.arange(length))) / reach
    return np.where(apart <= 1, 1 - taper * apart**2, 0).astype(np.float32)


def _cuts(daily: np.ndarray, lowest: float) -> pd.DataFrame:
    """Take the likeliest window of each season, clear the days around it, and repeat."""
    length, owner, found = daily.shape[1], np.arange(len(daily)), []
    for _ in range(MOST_CUTS):
        nearby = _summed(daily, CUT_REACH_DAYS, WINDOW_TAPER)
        peak = nearby.argmax(axis=1)
        chance = nearby[np.arange(len(peak)), peak]
        likely = chance >= lowest
        owner, daily, opens = owner[likely], daily[likely], peak[likely] - CUT_REACH_DAYS
        days = _days_around(peak[likely], CUT_REACH_DAYS)
        window = np.take_along_axis(daily, days.clip(0, length - 1), 1) * ((days >= 0) & (days < length))
        window /= window.sum(axis=1, keepdims=True)
        # The middle of a gap often lies between two days. Rounding errors must not choose between them.
        day, so_far = np.rint((window * days).sum(axis=1).round(2)).astype(int), window.cumsum(axis=1)
        first, last = (opens + (so_far >= tail).argmax(axis=1) for tail in (INTERVAL_TAIL, 1 - INTERVAL_TAIL))
        found.append((owner, day, first, last, np.minimum(chance[likely], SUREST)))
        if not len(owner):
            break
        np.put_along_axis(daily, _days_around(day, DAYS_BETWEEN_CUTS).clip(0, length - 1), 0, axis=1)
    return pd.DataFrame(dict(zip(_FOUND, map(np.concatenate, zip(*found)), strict=True)))


def _days_around(day: np.ndarray, reach: int) -> np.ndarray:
    return day[:, None] + np.arange(-reach, reach + 1)


def _periods(daily: np.ndarray, cuts: pd.DataFrame, lowest: float) -> pd.DataFrame:
    """The runs of days with grazing. One drop is one event, so a cut explains the days around it."""
    seasons, length = daily.shape
    # A day without grazing closes each season, so that all can be read as one line.
    grazed = np.zeros((seasons, length + 1), bool)
    np.greater_equal(daily, lowest, out=grazed[:, :-1])
    around = _days_around(cuts["date"].to_numpy(), CUT_REACH_DAYS).clip(0, length)
    grazed[cuts["owner"].to_numpy()[:, None], around] = False
    opens, closes = np.flatnonzero(np.diff(grazed.ravel(), prepend=False)).reshape(-1, 2).T
    (owner, first), days = np.divmod(opens, length + 1), closes - opens
    confidence = np.maximum.reduceat(daily[grazed[:, :-1]], days.cumsum() - days)
    return pd.DataFrame(dict(zip(_FOUND, (owner, first, first, first + days - 1, confidence), strict=True)))
