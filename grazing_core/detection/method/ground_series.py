"""Each field's views of the ground through all its years, for evidence that reaches across seasons."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from grazing_core.detection.method.observations import SNOW_NDVI, YEAR_DAYS, in_order
from grazing_core.imagery import masks
from grazing_core.seasons import Season

# A moment is `field * FIELD_STRIDE + day`, so one sorted array holds every field, far from the next.
FIELD_STRIDE = 1 << 18
EPOCH = np.datetime64("1900-01-01")
# Soil and vegetation are far brighter at 1,610 nm than in the green. Patchy snow and thin cloud are not.
SNOW_GREEN_TO_SWIR = 0.74
# Haze lifts the blue to the level of the red. Soil keeps it well below.
HAZE_BLUE, HAZE_BLUE_TO_RED = 0.1, 0.82
# Grass lies flat and dead after snow, until it is this green again or this many days have passed.
GREEN_NDVI, THAW_DAYS = 0.5, 30
# Masked snow leaves only a gap. One this long, or the start of a series, is followed by a thaw too,
# unless the gap opens and closes between these days of the year, from April to November in the north.
HIDDEN_WINTER_DAYS, SNOWLESS_DAYS = 75, (90, 334)
# The tillage index of dead grass, and its weight in the sward index.
LITTER_NDTI, NDTI_WEIGHT = 0.16, 2.0
# The NDVI that grass can lose in a day by drying or ageing, and gain in a day after a cut.
BROWNING_RATE, REGROWTH_RATE = 0.004, 0.01
# No plant gains this much in a day, so a dip that ends so quickly was cloud.
IMPOSSIBLE_RATE = 0.04
# A change in NDVI that is larger than noise.
CLEAR_CHANGE = 0.15
DRY_SWIR_TO_NEAR_INFRARED = 0.9
# A date up to this much later can confirm or undo a drop, even after the season's end.
CONFIRMING_DAYS = 30


@dataclass(frozen=True)
class RowRanges:
    """Rows `first` up to, but not including, `stop`: one range for each field-season."""

    first: np.ndarray
    stop: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.maximum(self.stop - self.first, 0)

    @property
    def last(self) -> np.ndarray:
        return self.stop - 1

    def reduce(self, operation: np.ufunc, values: np.ndarray, empty: float) -> np.ndarray:
        order, edges = self._edges
        reduced = np.empty(len(order), values.dtype)
        reduced[order] = operation.reduceat(np.append(values, values.dtype.type(0)), edges)[::2]
        return np.where(self.counts > 0, reduced, empty)

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """reduceat also reduces from each stop to the next first, which is little only in this order."""
        order = np.argsort(self.first, kind="stable")
        return order, np.column_stack([self.first, self.stop])[order].ravel()

    def lowest(self, values: np.ndarray, at_most: float) -> np.ndarray:
        """NaN is ignored."""
        return np.fmin(self.reduce(np.fmin, values, at_most), at_most)

    def highest(self, values: np.ndarray, at_least: float) -> np.ndarray:
        return np.fmax(self.reduce(np.fmax, values, at_least), at_least)

    def first_of(self, rows: np.ndarray) -> np.ndarray:
        """The first of these rows in each range, or -1."""
        found = np.append(np.flatnonzero(rows), len(rows))
        first = found[np.searchsorted(found, self.first)]
        return np.where(first < self.stop, first, -1)

    def row_of_lowest(self, values: np.ndarray) -> np.ndarray:
        """To three decimals. Any row for an empty range."""
        count = len(values)
        ranked = (1000 * np.clip(values, -1, 2)).astype(np.int64) * count + np.arange(count)
        return self.reduce(np.minimum, ranked, 0) % count

    def count(self, rows: np.ndarray) -> np.ndarray:
        return self.reduce(np.add, rows.astype(np.float32), 0)

    def rise(self, values: np.ndarray) -> np.ndarray:
        """From the first row of each range to its last."""
        return np.asarray(values[self.last] - values[np.minimum(self.first, self.last)])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of the values that are not NaN."""
        known = np.isfinite(values)
        count = self.count(known)
        return self.reduce(np.add, np.where(known, values, 0), 0) / np.where(count > 0, count, np.nan)


@dataclass(frozen=True)
class Ground:
    """One row for each field and date that is free of snow and haze. A missing band is NaN.

    `so_far` counts the rows up to it, free or not: all, those that only cloud explains, and the clouds that
    are too thin for their brightness to give them away.
    """

    moment: np.ndarray
    ndvi: np.ndarray
    red: np.ndarray
    near_infrared: np.ndarray
    swir: np.ndarray
    ndti: np.ndarray
    thawing: np.ndarray
    so_far: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, field: np.ndarray, southern: np.ndarray) -> Self:
        """From `clear_rows`, the number of each row's field, and the numbers of the `southern` fields.

        Rows of the field -1 are left out.
        """
        moment = moments(field, rows["date"].to_numpy())
        order = np.arange(len(moment))[in_order(moment)]
        order = order[moment[order] >= 0]
        # A blank first row, of no field, gives every search and every "row before" something to land on.
        moment = np.append(-FIELD_STRIDE, moment[order])
        missing = np.full(len(moment), np.nan, np.float32)
        ndvi, blue, green, red, near_infrared, swir, far_swir = (
            np.append(missing[0], rows[name].to_numpy(np.float32)[order]) if name in rows else missing
            for name in ("NDVI", "B02", "B03", "B04", "B08", "B11", "B12")
        )
        ndvi = np.clip(np.nan_to_num(ndvi, nan=1), -1, 1)
        pale_soil = (ndvi > 0) & (swir > DRY_SWIR_TO_NEAR_INFRARED * near_infrared)
        bright = blue > masks.CLOUD_BLUE
        snow = ((ndvi <= SNOW_NDVI) & ~pale_soil) | (green > SNOW_GREEN_TO_SWIR * swir) | bright
        haze = (blue > HAZE_BLUE) & (blue > HAZE_BLUE_TO_RED * red)
        winter = snow | _follows_hidden_winter(moment, southern)
        last_snow, last_green = (_latest(moment, seen) for seen in (winter, ndvi >= GREEN_NDVI))
        thawing = (last_snow > last_green) & (moment - last_snow <= THAW_DAYS)
        ndti = (swir - far_swir) / np.maximum(swir + far_swir, 1e-3)
        leap = _fall(-moment[::-1], ndvi[::-1], IMPOSSIBLE_RATE)[::-1]
        dips = np.minimum(_fall(moment, ndvi, BROWNING_RATE), leap) > CLEAR_CHANGE
        clouds, thin_clouds = dips | (haze & bright), (dips | haze) & ~bright
        so_far = np.cumsum([np.ones_like(dips), clouds, thin_clouds], axis=1, dtype=np.int32).T
        ground = cls(moment, ndvi, red, near_infrared, swir, ndti, thawing, so_far)
        return ground.where(~(snow | haze)).without_dips()

    def where(self, rows: np.ndarray) -> Self:
        if rows.all():
            return self
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def between(self, first: np.ndarray, last: np.ndarray) -> RowRanges:
        return RowRanges(np.searchsorted(self.moment, first), np.searchsorted(self.moment, last, "right"))

    def confirmed(self, horizon: np.ndarray) -> np.ndarray:
        """`horizon`, or the day before the last date up to it, if that date may be cloud."""
        last = np.searchsorted(self.moment, horizon, "right") - 1
        return np.where(self.maybe_cloud[last], self.moment[last] - 1, horizon)

    @cached_property
    def sward(self) -> np.ndarray:
        """NDVI + 2 (NDTI - 0.16), or NDVI alone without the short-wave bands.

        NDTI = (B11 - B12) / (B11 + B12) is the tillage index. Cellulose absorbs in B12, so brown grass
        keeps it high and mineral soil does not.
        """
        return self.ndvi + NDTI_WEIGHT * np.nan_to_num(self.ndti - LITTER_NDTI)

    @cached_property
    def fall(self) -> np.ndarray:
        """How far NDVI lies below what browning since any earlier date explains."""
        return _fall(self.moment, self.ndvi, BROWNING_RATE)

    @cached_property
    def wait(self) -> np.ndarray:
        """Days since the row before. Very many for a field's first row."""
        return np.diff(self.moment, prepend=-2 * FIELD_STRIDE)

    @property
    def follows(self) -> np.ndarray:
        """Whether the row before is of the same field."""
        return self.wait < FIELD_STRIDE // 2

    @cached_property
    def change(self) -> np.ndarray:
        """In NDVI, since the row before."""
        return np.diff(self.ndvi, prepend=np.float32(0))

    @cached_property
    def maybe_cloud(self) -> np.ndarray:
        """Sudden drops that the bands do not show to be dry ground, which is bright in the short-wave."""
        dry = self.swir > DRY_SWIR_TO_NEAR_INFRARED * self.near_infrared
        return (self.change < -CLEAR_CHANGE) & self.follows & ~dry

    def without_dips(self) -> Self:
        """Without the drops that the next date undoes faster than plants grow."""
        regrown = (self.change > CLEAR_CHANGE + REGROWTH_RATE * self.wait) & (self.wait <= CONFIRMING_DAYS)
        return self.where(~(self.maybe_cloud & np.roll(regrown, -1)))


@dataclass(frozen=True)
class Spans:
    """The moments of each field-season: its `start`, its `end`, and the last that may confirm it."""

    start: np.ndarray
    end: np.ndarray
    horizon: np.ndarray

    @classmethod
    def of(cls, field: np.ndarray, year: np.ndarray, season: Season) -> Self:
        years, which = np.unique(year, return_inverse=True)
        days = [(*season.bounds(one), season.bounds(one + 1)[0]) for one in years]
        start, end, following = moments(field, np.array(days, "datetime64[D]").reshape(-1, 3)[which].T)
        return cls(start, end, np.minimum(end + CONFIRMING_DAYS, following - 1))

    def within(self, first: np.ndarray, last: np.ndarray) -> Self:
        end = np.minimum(self.end, last)
        return type(self)(np.maximum(self.start, first), end, np.minimum(self.horizon, end + CONFIRMING_DAYS))


def moments(field: np.ndarray, dates: np.ndarray) -> np.ndarray:
    return field.astype(np.int64) * FIELD_STRIDE + (dates.astype("datetime64[D]") - EPOCH).astype(np.int64)


def dates_of(moment: np.ndarray) -> np.ndarray:
    return EPOCH + moment % FIELD_STRIDE


def _follows_hidden_winter(moment: np.ndarray, southern: np.ndarray) -> np.ndarray:
    wait = np.diff(moment, prepend=moment[0])
    rows = np.flatnonzero(follows := wait >= HIDDEN_WINTER_DAYS)
    half_year = YEAR_DAYS // 2 * np.isin(moment[rows] // FIELD_STRIDE, southern)
    closes = (pd.DatetimeIndex(dates_of(moment[rows])).day_of_year + half_year) % YEAR_DAYS
    follows[rows] = (closes - wait[rows] < SNOWLESS_DAYS[0]) | (closes > SNOWLESS_DAYS[1])
    return follows


def _fall(moment: np.ndarray, ndvi: np.ndarray, rate: float) -> np.ndarray:
    level = ndvi + rate * moment
    return np.asarray(np.maximum.accumulate(level) - level, np.float32)


def _latest(moment: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(np.where(seen, moment, -2 * FIELD_STRIDE))
