"""Sentinel-1's passes over many field-seasons, on a grid of days, and what they show around a day."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.neighbours import Neighbours
from grazing_core.detection.method.observations import YEAR_DAYS, Observations
from grazing_core.ids import KEY
from grazing_core.imagery.bands import COHERENCE, ORBIT, RADAR
from grazing_core.seasons import Season

# Each satellite flies the same track again after this many days, so a date stands in for an unknown orbit.
REPEAT_DAYS = 12
# Rain and dew move backscatter by more than a cut does. It takes this many fields to tell the two apart.
FEWEST_NEIGHBOURS = 8
# From 1 April, or 1 October in the south. Frost, snow and floods would swamp the means of a longer span.
GROWING_DAYS = 214
# A day is judged only with two passes within this many days on each side.
SIDE_DAYS = 24
# The backscatter model has learned from no denser passes than this.
LEARNED_STEP_DAYS = 3


@dataclass(frozen=True)
class Passes:
    """Arrays of (field-season, day of the season), NaN on days without a pass.

    `spring_day` counts from 1 April, or from 1 October in the south, whenever the season starts.
    """

    keys: pd.DataFrame
    values: dict[str, np.ndarray]
    spring_day: np.ndarray

    @classmethod
    def over(cls, observations: Observations, series: pd.DataFrame, season: Season) -> Self:
        """The radar rows of `series` that fall in these field-seasons."""
        keys, shape = observations.keys, (len(observations), observations.length)
        names = [name for name in (*RADAR, *COHERENCE) if name in series]
        rows = series.filter(["field_id", "date", *names, ORBIT]).dropna(subset=names, how="all")
        seasons = pd.MultiIndex.from_arrays([rows["field_id"], season.year_of(rows["date"])])
        owner = pd.MultiIndex.from_frame(keys[KEY]).get_indexer(seasons)
        rows, owner = rows[owner >= 0], owner[owner >= 0]
        day = np.minimum(season.day_of(rows["date"]), observations.length - 1)
        values = {}
        for name in rows.columns.drop(["field_id", "date"]):
            values[name] = np.full(shape, np.nan, np.float32)
            values[name][owner, day] = rows[name].to_numpy(np.float32)
        values |= {name: _thinned(values[name]) for name in RADAR if name in values}
        north, south = (Season.for_latitude(side).day_of([season.bounds(2001)[0]])[0] for side in (1, -1))
        first = np.where(keys["latitude"] < 0, south, north).astype(np.int16)
        return cls(keys, values, (first[:, None] + np.arange(shape[1], dtype=np.int16)) % YEAR_DAYS)

    def within(self, days: tuple[int, int]) -> np.ndarray:
        """Where `spring_day` is from the first of these to the second."""
        return (self.spring_day >= days[0]) & (self.spring_day <= days[1])

    def last_day(self, owner: np.ndarray) -> np.ndarray:
        """Of the last pass over each of these field-seasons."""
        flown = np.logical_or.reduce([np.isfinite(values[owner]) for values in self.values.values()])
        return np.asarray(flown.shape[1] - 1 - flown[:, ::-1].argmax(axis=1))

    def anomaly(self, band: str) -> np.ndarray:
        """Backscatter in dB, less the field's mean on that track, less the neighbours' mean on that day.

        The first takes out the angle of view and the second the weather. NaN with too few neighbours.
        Fields that the keys mark with `cover_doubt` may be crops, and are nobody's neighbours.
        """
        values = np.where(self.spring_day < GROWING_DAYS, self.values[band], np.nan)
        owner, day = np.nonzero(np.isfinite(values))
        orbit = self.values[ORBIT][owner, day] if ORBIT in self.values else np.nan
        track, tracks = pd.factorize(np.where(np.isnan(orbit), -(day % REPEAT_DAYS), orbit))
        group, measured = owner * len(tracks) + track, values[owner, day]
        values[owner, day] = measured - np.bincount(group, measured)[group] / np.bincount(group)[group]

        # Fields without a place are taken to lie together.
        around = Neighbours.of(self.keys.fillna({"longitude": 0, "latitude": 0}))
        typical = np.where(np.reshape(self.keys.get("cover_doubt", False), (-1, 1)), np.nan, values)
        known, filled = np.isfinite(typical).astype(np.float32), np.nan_to_num(typical)
        total, count = around.total(filled), around.total(known)
        enough = count >= FEWEST_NEIGHBOURS
        return np.where(enough, values - total / np.maximum(count, 1), np.nan).astype(np.float32)

    def coherence(self) -> np.ndarray:
        """The mean of the polarisations that each pass has."""
        bands = np.stack([self.values[name] for name in COHERENCE if name in self.values])
        count = np.isfinite(bands).sum(axis=0)
        return np.nansum(bands, axis=0) / np.where(count > 0, count, np.nan)

    def is_steady(self, values: np.ndarray, roughest: float) -> np.ndarray:
        """The field-seasons whose `roughness` is within a limit, provided that most of that year's are.

        Among series of single pixels, some look steady by chance.
        """
        own = pd.Series(roughness(values))
        usual = own.groupby(self.keys["year"].to_numpy()).transform("median")
        return ((own <= roughest) & (usual <= roughest)).to_numpy()


def _thinned(values: np.ndarray) -> np.ndarray:
    """To about a pass in `LEARNED_STEP_DAYS`. Days that were filled in would count as passes that agree."""
    known = np.isfinite(values)
    span = known.shape[1] - known.argmax(axis=1) - known[:, ::-1].argmax(axis=1)
    step = np.rint(LEARNED_STEP_DAYS * known.sum(axis=1) / np.maximum(span, SIDE_DAYS)).clip(1)
    return (
        np.where(np.arange(known.shape[1]) % step[:, None] == 0, values, np.nan)
        if step.max(initial=1) > 1
        else values
    )


def window_sums(
    values: np.ndarray, owner: np.ndarray, day: np.ndarray, edges: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """(row, window): the sum and the count of values from `day + edges[i]` up to the next edge."""
    bounds = np.clip(day[:, None] + edges, 0, values.shape[1]) + owner[:, None] * (values.shape[1] + 1)

    def summed(daily: np.ndarray) -> np.ndarray:
        return np.diff(np.pad(daily, ((0, 0), (1, 0))).cumsum(axis=1, dtype=np.float32).take(bounds))

    return summed(np.nan_to_num(values)), summed(np.isfinite(values))


def between_passes(values: np.ndarray) -> np.ndarray:
    """The days with at least two values in the `SIDE_DAYS` before, and two in those from that day on."""
    padded = np.pad(np.isfinite(values), ((0, 0), (SIDE_DAYS + 1, SIDE_DAYS - 1)))
    running = padded.cumsum(axis=1, dtype=np.int16)
    enough = running[:, SIDE_DAYS:] - running[:, :-SIDE_DAYS] >= 2
    return enough[:, :-SIDE_DAYS] & enough[:, SIDE_DAYS:]


def days_between(
    shape: tuple[int, int], owner: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    """(field-season, day): true from each `first` to before its `stop`. The spans must not overlap."""
    changes = np.zeros((shape[0], shape[1] + 1), np.int8)
    changes[owner, first] = 1
    changes[owner, stop] -= 1
    return changes.cumsum(axis=1, dtype=np.int8)[:, :-1] > 0


def roughness(values: np.ndarray) -> np.ndarray:
    """For each field-season, the mean size of the step from one pass to the next. NaN without any."""
    owner, day = np.nonzero(np.isfinite(values))
    within = np.diff(owner) == 0
    steps, owner = np.abs(np.diff(values[owner, day]))[within], owner[1:][within]
    count = np.bincount(owner, minlength=len(values))
    return np.bincount(owner, steps, len(values)) / np.where(count > 0, count, np.nan)
