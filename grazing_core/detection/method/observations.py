"""The clear dates of many field-seasons, as flat arrays that are worked on all at once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from grazing_core.detection.method.gap_filling import interpolated, smoothed
from grazing_core.detection.method.sites import centres
from grazing_core.imagery import indices, masks
from grazing_core.seasons import Season

# Richest first. NDVI belongs to every set.
BAND_SETS: dict[str, tuple[str, ...]] = {
    "nine bands": ("B02", "B03", "B04", "B05", "B06", "B07", "B08", "B11", "B12"),
    "six bands": ("B02", "B03", "B04", "B08", "B11", "B12"),
    "four bands": ("B02", "B03", "B04", "B08"),
    "red and near infrared": ("B04", "B08"),
    "NDVI": (),
}
BANDS = BAND_SETS["nine bands"]
# Even bare soil is greener than this, so it marks snow, cloud and floods where no other band can.
SNOW_NDVI = 0.08
VEGETATED_NDVI = 0.3
# No reflectance or index on the scale of 0 to 1 is higher.
BRIGHTEST = 3.0
# Keeps ratios and logarithms tame where atmospheric correction left a band near or below zero.
DARKEST = 0.005
# Added to a band under a logarithm. It is about the noise of a dark band.
REFLECTANCE_FLOOR = 0.02
# Cutting and grazing uncover stubble and litter, which are bright in the red and the short-wave infrared.
CONTRASTS = {"NBR": ("B08", "B12"), "GRVI": ("B03", "B04")}
# A field-season is read with the richest bands that are there on this share of its dates.
COMPLETE_SHARE = 0.9
YEAR_DAYS = 365
EQUINOX_DAY, AXIAL_TILT = 79, 23.44
# Stands in for the latitude of a field without a place.
MID_LATITUDE = 48.0


def season_length(season: Season) -> int:
    first, last = season.bounds(2001)
    return int((last - first).days) + 1


def season_starts(years: pd.Series, season: Season) -> pd.Series:
    which, distinct = pd.factorize(years)
    starts = np.array([season.bounds(year)[0] for year in distinct], "datetime64[ns]")
    return pd.Series(starts[which], years.index)


def years_of(dates: ArrayLike, season: Season, year: int | None) -> np.ndarray:
    """The season of each date, or -1 outside the one of `year`, or outside all."""
    years = season.year_of(dates)
    return years if year is None else np.where(years == year, years, -1)


def in_order(moments: np.ndarray) -> np.ndarray | slice:
    """What sorts them and leaves out repeats. Stored series need neither."""
    return np.s_[:] if (moments[1:] > moments[:-1]).all() else np.unique(moments, return_index=True)[1]


def places_of(fields: pd.DataFrame) -> pd.DataFrame:
    """field_id, longitude and latitude, once for each field: of its shape, if it has one."""
    fields = fields.drop_duplicates("field_id")
    if "geometry" in fields:
        longitude, latitude = centres(fields.geometry).T
        fields = fields.assign(longitude=longitude, latitude=latitude)
    return fields[["field_id", "longitude", "latitude"]]


def clear_rows(series: pd.DataFrame) -> pd.DataFrame:
    """The measured rows that show the ground and have an NDVI, with only the columns that are used here."""
    kept = series[[name for name in ("field_id", "date", *BANDS) if name in series]]
    has_ndvi = "NDVI" in indices.available(series.columns)
    ndvi = indices.compute("NDVI", series) if has_ndvi else np.full(len(series), np.nan)
    usable = np.isfinite(ndvi)
    if "clear" in series:
        usable &= series["clear"].to_numpy(bool)
    rows = kept.assign(NDVI=ndvi).take(np.flatnonzero(usable))
    return rows[~filled] if (filled := _interpolated_rows(rows)).any() else rows


def _interpolated_rows(rows: pd.DataFrame) -> np.ndarray:
    """Judged for each field and calendar year."""
    field, day = pd.factorize(rows["field_id"])[0], rows["date"].to_numpy("datetime64[D]").astype(np.int64)
    green = rows["NDVI"]
    if "B04" in rows and "B08" in rows:
        # Where the bands were interpolated, NDVI is curved. This is straight, and about as large.
        green = (2 * (rows["B08"] - rows["B04"])).fillna(green)
    order, filled = in_order((field << 20) + day), np.zeros(len(rows), bool)
    owner = pd.factorize(((field << 20) + (day / 365.25).astype(np.int64))[order])[0]
    filled[order] = interpolated(owner, day[order], green.to_numpy(np.float32)[order])
    return filled


@dataclass(frozen=True)
class Observations:
    """Row `i` is day `day[i]` of the field-season `keys.iloc[owner[i]]`. Rows are sorted by both.

    Every field-season has at least one row. `length` is the number of days in a whole season, and
    `opening` the number of days in the year before its first.
    """

    keys: pd.DataFrame
    owner: np.ndarray
    day: np.ndarray
    values: dict[str, np.ndarray]
    length: int
    opening: int

    @classmethod
    def of(cls, rows: pd.DataFrame, fields: pd.DataFrame, season: Season, year: int | None = None) -> Self:
        """From `clear_rows`: the season's dates without snow, and each field's longitude and latitude."""
        seen = cls.from_rows(rows, season, year).without_snow()
        places = places_of(fields).set_index("field_id")
        return replace(seen, keys=seen.keys.join(places, on="field_id").reset_index(drop=True))

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, season: Season, year: int | None = None) -> Self:
        """From `clear_rows`, keeping the dates inside the season of `year`, or of any year."""
        length, (which, dates) = season_length(season), pd.factorize(rows["date"])
        years, day = years_of(dates, season, year)[which], np.minimum(season.day_of(dates), length - 1)[which]
        field, ids = pd.factorize(rows["field_id"])
        moment = (field.astype(np.int64) * 10_000 + years) * 1000 + day
        inside = np.flatnonzero(years >= 0)
        order = inside[in_order(moment[inside])]
        owner, seasons = pd.factorize(moment[order] // 1000)
        keys = pd.DataFrame({"field_id": ids[seasons // 10_000], "year": seasons % 10_000})
        values = {name: rows[name].to_numpy(np.float32)[order] for name in ("NDVI", *BANDS) if name in rows}
        return cls(keys, owner, day[order], values, length, season.bounds(2001)[0].day_of_year - 1)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=len(self))

    @cached_property
    def starts(self) -> np.ndarray:
        """The first row of each field-season."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def ends(self) -> np.ndarray:
        """The last row of each field-season."""
        return self.starts + self.counts - 1

    @cached_property
    def latitude(self) -> np.ndarray:
        """A field without a place is put in the hemisphere that has its summer in the season."""
        midsummer = (EQUINOX_DAY + YEAR_DAYS // 4 - self.opening) % YEAR_DAYS
        guess = MID_LATITUDE if midsummer < self.length else -MID_LATITUDE
        latitude = self.keys["latitude"].to_numpy(float)
        return np.where(np.isnan(latitude), guess, latitude)

    @cached_property
    def solar_day(self) -> np.ndarray:
        """Each row's day of the year, counted from 1 January in the north and from 1 July in the south."""
        return (self.opening + self.day + YEAR_DAYS // 2 * (self.latitude < 0)[self.owner]) % YEAR_DAYS

    @cached_property
    def sun(self) -> np.ndarray:
        """Each row's sine of the sun's height at noon: cos(latitude - declination)."""
        declination = AXIAL_TILT * np.sin(2 * np.pi * (np.arange(YEAR_DAYS) - EQUINOX_DAY) / YEAR_DAYS)
        zenith = np.abs(self.latitude)[self.owner] - declination[self.solar_day]
        return np.cos(np.radians(zenith, dtype=np.float32))

    def signals(self, bands: Sequence[str]) -> dict[str, np.ndarray]:
        """NDVI, the other indices that follow from `bands`, and the bands themselves."""
        reflectance = {band: np.clip(self.values[band], DARKEST, BRIGHTEST / 2) for band in bands}
        found = {"NDVI": np.clip(self.values["NDVI"], -1, 1)}
        possible = [name for name in ("NDMI", "SAVI", "NDRE") if name in indices.available(bands)]
        found |= {name: indices.compute(name, reflectance) for name in possible}
        for name, (first, second) in CONTRASTS.items():
            if first in bands and second in bands:
                found[name] = (reflectance[first] - reflectance[second]) / (
                    reflectance[first] + reflectance[second]
                )
        return found | reflectance

    def by_bands(self, names: Collection[str]) -> Iterator[tuple[str, Self]]:
        """The field-seasons, each under the richest of these band sets that it has."""
        waiting = np.ones(len(self), bool)
        for name in (name for name in BAND_SETS if name in names and waiting.any()):
            complete = self.complete(BAND_SETS[name])
            served = waiting & (np.bincount(self.owner, complete, len(self)) >= COMPLETE_SHARE * self.counts)
            waiting &= ~served
            if served.any():
                yield name, self.where(complete & served[self.owner])

    def only(self, seasons: ArrayLike) -> Self:
        """Only the field-seasons that this mask marks."""
        return self.where(np.asarray(seasons, bool)[self.owner])

    def window(self, first: int, length: int) -> Self:
        """As a season of `length` days that opens on day `first` of this one, which may be negative."""
        if (first, length) == (0, self.length):
            return self
        inside = self.where((self.day >= first) & (self.day < first + length))
        return replace(inside, day=inside.day - first, length=length, opening=self.opening + first)

    def where(self, rows: np.ndarray) -> Self:
        """Only these rows. A field-season with none left is dropped; `keys` keeps its index."""
        if rows.all():
            return self
        kept = np.flatnonzero(rows)
        present = np.bincount(self.owner[kept], minlength=len(self)) > 0
        owner = (np.cumsum(present) - 1)[self.owner[kept]]
        values = {name: column[kept] for name, column in self.values.items()}
        return replace(self, keys=self.keys[present], owner=owner, day=self.day[kept], values=values)

    def without_snow(self) -> Self:
        """Without the dates under snow or thick cloud that the source's mask let through.

        A season that is never green, or is unscaled, keeps its dates, so that it is refused for what it is.
        """
        if not len(self):
            return self
        ndvi = self.values["NDVI"]
        hidden = masks.snow(self.values) | masks.thick_cloud(self.values) | (ndvi <= SNOW_NDVI)
        ordinary = (np.maximum.reduceat(ndvi, self.starts) > VEGETATED_NDVI) & ~self.unscaled()
        return self.where(~(hidden & ordinary[self.owner]))

    def telling_rows(self) -> np.ndarray:
        """Those that events are read from: all, or of a smoothed series only its turns."""
        return ~smoothed(self.owner, self.day, self.values["NDVI"])

    def unscaled(self) -> np.ndarray:
        """The field-seasons in which a band is mostly beyond the scale of 0 to 1."""
        beyond = np.any([column > BRIGHTEST for column in self.values.values()], axis=0)
        return 2 * np.bincount(self.owner, beyond, len(self)) > self.counts

    def ordered(self, values: np.ndarray, first: float, last: np.ndarray) -> np.ndarray:
        """(field-season, 15): the values on evenly spaced days between two shares of the season, sorted."""
        days = np.rint(np.linspace(first, last, 15, axis=1) * (self.length - 1)).astype(int)
        return np.sort(self.at(values[:, None], np.arange(len(self))[:, None], days)[..., 0], axis=1)

    def complete(self, bands: Sequence[str]) -> np.ndarray:
        """The rows that have all these bands."""
        rows = np.ones(len(self.day), bool)
        for band in bands:
            rows &= np.isfinite(self.values.get(band, np.nan))
        return rows

    def at(self, columns: np.ndarray, owner: np.ndarray, day: np.ndarray) -> np.ndarray:
        """`columns` (row, signal) interpolated to any days, and level before the first and after the last."""
        before, after, share = self.between(owner, day)
        return _interpolated(columns, before, after, share[..., None])

    def between(self, owner: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows on either side of any days, and the share of the way from the one to the other."""
        day = np.minimum(np.maximum(day, self.day[self.starts][owner]), self.day[self.ends][owner])
        before = self._latest_row.take(owner * self.length + day).astype(np.intp)
        since = day - self.day.take(before)
        return before, before + (since > 0), since.astype(np.float32) / self._days_to_next.take(before)

    def on_days(self, columns: np.ndarray, days: np.ndarray) -> np.ndarray:
        """(field-season, day, signal) for the same days in every season."""
        # In memory the order is the reverse, so that sums over days run across all seasons at once.
        places = [np.ascontiguousarray(one.T) for one in self.between(np.arange(len(self))[:, None], days)]
        grid = np.empty((columns.shape[1], len(days), len(self)), columns.dtype)
        for curves, column in zip(grid, np.ascontiguousarray(columns.T), strict=True):
            curves[:] = _interpolated(column, *places)
        return grid.T

    def around(self, owner: np.ndarray, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last clear day before `first` and the first from `last` on, as far as there are any."""
        before = self._moments.searchsorted(owner * self.length + np.maximum(first, 1)) - 1
        after = self._moments.searchsorted(owner * self.length + np.maximum(last, 1))
        return self.day[np.maximum(before, self.starts[owner])], self.day[np.minimum(after, self.ends[owner])]

    @cached_property
    def _latest_row(self) -> np.ndarray:
        """For each day of each field-season in turn, the last row up to it."""
        days = np.diff(self._moments, prepend=0, append=len(self) * self.length)
        return np.arange(-1, len(self.day), dtype=np.int32).repeat(days)

    @cached_property
    def _days_to_next(self) -> np.ndarray:
        return np.maximum(np.diff(self.day, append=0), 1).astype(np.float32)

    @cached_property
    def _moments(self) -> np.ndarray:
        return self.owner * self.length + self.day


def _interpolated(values: np.ndarray, before: np.ndarray, after: np.ndarray, share: np.ndarray) -> np.ndarray:
    start, change = values.take(before, axis=0), values.take(after, axis=0)
    change -= start
    change *= share
    return np.add(start, change, out=start)
