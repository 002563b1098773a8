"""Altered copies of labelled seasons, which show the event networks what a few mountain valleys do not.

Haze, shadow and drought are laid over real series, real cuts are spliced into seasons of many cuts, and
lowland NDVI is given the colours of real swards.
Each pair of numbers is a range from which a value is drawn evenly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from grazing_core.detection.method.gaps import SUMMER_SUN
from grazing_core.detection.method.observations import BANDS, DARKEST, YEAR_DAYS, Observations
from grazing_core.detection.method.plain_cuts import PlainCuts

# Each round has a copy of every season with each of these shares of its dates removed, and spliced ones.
DROPPED_SHARES = (0, 0, 0, 0.1, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5)
SPLICED_DROPPED_SHARES = (0, 0.15, 0, 0.35)
DECOY_DROPPED_SHARES, LOWLAND_DROPPED_SHARES = (0, 0, 0, 0.2), (0, 0.3, 0.55)
# Some copies also lose all the dates of a cloudy spell.
CLOUDY_SHARE, CLOUDY_START, CLOUDY_DAYS = 0.2, (120, 250), (15, 45)
# The sine of the noon sun: at 48 degrees, mid-April to the start of September is above this.
HIGH_SUN = 0.75
# In days, and as shares of a real cut's change.
LOWLAND_SHIFT, LOWLAND_DEPTH = (-15, 50), (-0.3, 2)
# In log reflectance: of a whole season's bands, and of single values.
SEASON_GAIN, DATE_NOISE = 0.06, 0.015
# Some copies move to any latitude up to this, so that the sun's height is a hint and no more.
LATITUDE_SHIFT, MOVED_SHARE, WARM_LATITUDE = (-3, 8), 0.1, 35
# In days of the year: where a copy opens and closes, if it is not kept whole or stopped in summer.
OPENS, CLOSES, STOPS = (60, 110), (290, 320), (130, 300)
WHOLE_SHARE, STOPPED_SHARE = 0.25, 0.2

HAZE_SHARE, HAZE_COVER, CLOUD_REFLECTANCE, SHADOW_LIGHT = 0.85, (0.07, 0.3), (0.35, 0.6), (0.3, 0.75)
# Murky weather lasts, so this share of spoilt dates spoil the next too, if it comes within these days.
MURKY_SHARE, MURKY_DAYS = 0.3, 15
# By band: how much darker than in the blue a cloud can be, and how much of a shadow the sky can fill.
CLOUD_DIMMING = dict(zip(BANDS, (0, 0.05, 0.1, 0.1, 0.1, 0.1, 0.1, 0.45, 0.6), strict=True))
SKY_LIGHT = dict(zip(BANDS, (0.6, 0.45, 0.35, 0.2, 0.05, 0.03, 0, 0, 0), strict=True))

# A veil lies over a whole season, as air that was not corrected for does. It flattens NDVI, most of all on
# a dark sward. The light that it adds is that of the red, times a factor for each band.
VEILED_GAIN, VEIL_LIGHT = (0.55, 1.1), (0, 0.05)
VEIL_COLOUR = dict(zip(BANDS, (1.6, 1.25, 1, 0.8, 0.7, 0.6, 0.5, 0.15, 0.05), strict=True))
# Where a series mixes two sensors, one of them gives this share of the dates, and sees this much more light.
OTHER_SENSOR_DATES, OTHER_SENSOR_LIGHT = (0.2, 0.6), (0, 0.02)

DEAD_GRASS = dict(zip(BANDS, (0.075, 0.1, 0.125, 0.17, 0.22, 0.245, 0.27, 0.35, 0.22), strict=True))
DROUGHT_SHARE, DROUGHT_DEPTH, DEAD_GRASS_GAIN = 0.45, (0.25, 0.9), (0.8, 1.15)
DROUGHT_START, BROWNING_DAYS, BROWN_DAYS, REGREENING_DAYS = (130, 250), (22, 55), (0, 25), (10, 35)
# Browning may speed up, as a power of time. A dry season, unlike a drought, does not end.
BROWNING_POWER, DRY_SEASON_SHARE = (1, 1.8), 0.15

# A cut to splice was seen within this many days, on a sward this green, and lowered NDVI by this much.
SEEN_WITHIN_DAYS, LUSH_NDVI, CLEAR_DROP = 15, 0.75, 0.1
FEWEST_TO_SPLICE, MOST_CUTS = 10, 9
FIRST_CUT, LAST_CUT, CUT_INTERVAL, INTERVAL_SPREAD = (108, 165), (270, 320), (26, 60), (0.8, 1.25)
# As shares of a real cut's change. Autumn cuts are lighter, and cut grass wilts for some days.
CUT_DEPTH, AUTUMN_DAY, AUTUMN_DEPTH = (0.45, 1.15), 240, 0.8
# Where tall grass shaded itself, stubble and hay are brighter in every band than on a mountain meadow.
STUBBLE_GAIN = (0.9, 1.5)
# Some swards are never cut but only nibbled, or a smooth, lush series would by itself mean cuts.
UNCUT_SHARE, NIBBLED_DEPTH = 0.4, (0, 0.25)
DEPTH_AT_ONCE, WILTING_DAYS, REGROWTH_DAYS, REGROWTH_POWER = (0.55, 1), (0.1, 7), (7, 20), 1.5
DRIFT, DRIFT_DAYS, WINTER_FADING, NOISE_SHARE = 0.6, 15, (0, 1.6), (0.2, 0.9)
# Three dates this close, whose outer two differ by less than this in NDVI, show the middle one's noise.
NOISE_WITHIN_DAYS, STEADY_NDVI = 10, 0.04


@dataclass(frozen=True)
class Examples:
    """By row: `reflectance` in `bands`, and whether it was `spoilt`.

    `events` is (field-season, day), and NaN on days of which nothing is known.
    """

    dates: Observations
    bands: tuple[str, ...]
    reflectance: np.ndarray
    spoilt: np.ndarray
    events: np.ndarray

    @classmethod
    def of(cls, observations: Observations, bands: Sequence[str], events: np.ndarray) -> Self:
        """NDVI alone is given the red and near infrared of a usual sward, for haze and drought to act on."""
        values = observations.values
        if not bands and not observations.complete(("B04", "B08")).all():
            ndvi = np.clip(values["NDVI"], 0, 0.98)
            infrared = np.interp(ndvi, (0.4, 0.9), (DEAD_GRASS["B08"], 0.42))
            values = {"B04": _red(infrared, ndvi), "B08": infrared}
        bands = tuple(bands) or ("B04", "B08")
        reflectance = np.maximum(np.column_stack([values[band] for band in bands]), DARKEST)
        dates = replace(observations, keys=observations.keys[["latitude"]], values={})
        return cls(dates, bands, reflectance, np.zeros(len(reflectance), bool), events)

    def observations(self) -> Observations:
        values = dict(zip(self.bands, np.maximum(self.reflectance.T, DARKEST, dtype=np.float32), strict=True))
        ndvi = (values["B08"] - values["B04"]) / (values["B08"] + values["B04"])
        return replace(self.dates, values=values | {"NDVI": ndvi})

    def where(self, rows: np.ndarray) -> Self:
        kept = np.bincount(self.dates.owner[rows], minlength=len(self.dates)) > 0
        by_row = {"reflectance": self.reflectance[rows], "spoilt": self.spoilt[rows]}
        return replace(self, dates=self.dates.where(rows), events=self.events[kept], **by_row)

    def in_gaps(self, last_days: int = YEAR_DAYS) -> np.ndarray:
        """For each row, the events in the gap before it, or in its `last_days`. NaN if unknown."""
        owner, day = self.dates.owner, self.dates.day
        opens = np.where(np.diff(owner, prepend=-1) == 0, np.maximum(np.roll(day, 1), day - last_days), day)
        known, unknown = (
            daily.cumsum(axis=1) for daily in (np.nan_to_num(self.events), np.isnan(self.events))
        )
        is_known = unknown[owner, day] == unknown[owner, opens]
        return np.where(is_known, known[owner, day] - known[owner, opens], np.nan)

    def by_band(self, values: dict[str, float]) -> np.ndarray:
        return np.array([values[band] for band in self.bands])


@dataclass(frozen=True)
class Augmenter:
    """The shares are of seasons."""

    random: np.random.Generator
    veiled_share: float = 0
    two_sensor_share: float = 0

    def copies(self, real: Examples, spoilt_share: float) -> Iterator[Examples]:
        """One round."""
        for dropped in DROPPED_SHARES:
            yield self.altered(real, dropped, spoilt_share)

    def copies_with_cuts(self, real: Examples, spoilt_share: float, spliced: int) -> Iterator[Examples]:
        """One round for examples whose events are cuts: with droughts, and up to four `spliced` copies."""
        sources = [(real, share) for share in DROPPED_SHARES]
        if len(seen := _clear_cuts(real)) >= FEWEST_TO_SPLICE:
            sources += [(self.spliced(real, seen), share) for share in SPLICED_DROPPED_SHARES[:spliced]]
        for source, dropped in sources:
            yield self.altered(self.with_drought(source, DROUGHT_SHARE), dropped, spoilt_share)

    def altered(self, examples: Examples, dropped: float, spoilt_share: float) -> Examples:
        return self.with_spoilt_dates(self.varied(self.thinned(examples, dropped)), spoilt_share)

    def decoys(self, real: Examples, spoilt: int, dry: int) -> Iterator[Examples]:
        """So many copies of the uncut seasons with a spoilt date in summer, and so many with a drought.

        A false cut is worst where it is the only one, since it clears a field. So one low date, or a fall
        that a drought would explain, must count for less there than on a field that is plainly mown.
        """
        # A plain fall that nobody recorded would teach, many times over, that such falls are no cuts.
        plain = PlainCuts.of(real.observations()).daily() == 1
        uncut = real.where(((real.events.sum(axis=1) == 0) & ~plain.any(axis=1))[real.dates.owner])
        if not len(uncut.dates):
            return
        for dropped in self.random.choice(DECOY_DROPPED_SHARES, spoilt):
            copy = self.varied(self.thinned(uncut, dropped))
            draw = self.random.random(len(copy.spoilt)) * (copy.dates.sun > HIGH_SUN)
            highest = np.maximum.reduceat(draw, copy.dates.starts)[copy.dates.owner]
            yield self.with_spoilt_dates(copy, ((draw == highest) & (draw > 0))[:, None])
        for dropped in self.random.choice(DECOY_DROPPED_SHARES, dry):
            yield self.varied(self.thinned(self.with_drought(uncut, 1), dropped))

    def lowland_copies(self, lowland: Examples, real: Examples, spoilt_share: float) -> Iterator[Examples]:
        """One round, each as large as `real`, and moved in time so that one year's weather is no clue."""
        for dropped in LOWLAND_DROPPED_SHARES:
            some = lowland.where(self._each(lowland) < len(real.dates) / len(lowland.dates))
            opening = some.dates.opening + int(self.random.uniform(*LOWLAND_SHIFT))
            moved = self.coloured(replace(some, dates=replace(some.dates, opening=opening)), real)
            yield self.altered(moved, dropped, spoilt_share)

    def coloured(self, lowland: Examples, real: Examples) -> Examples:
        """The same NDVI in the bands of `real`, as a mixture of the dates around one of its cuts."""
        wanted, ndvi = (one.observations().values["NDVI"] for one in (lowland, real))
        after = self.random.choice(_clear_cuts(real), len(lowland.dates))[lowland.dates.owner]
        lush, stubble = real.reflectance[after - 1], real.reflectance[after]
        amount = np.clip((wanted - ndvi[after - 1]) / (ndvi[after] - ndvi[after - 1]), *LOWLAND_DEPTH)
        reflectance = self._mixed(lush, stubble, amount, lowland, real)
        red, infrared = (real.bands.index(band) for band in ("B04", "B08"))
        reflectance[:, red] = _red(reflectance[:, infrared], wanted)
        return replace(lowland, bands=real.bands, reflectance=reflectance)

    def _mixed(
        self, lush: np.ndarray, stubble: np.ndarray, amount: np.ndarray, examples: Examples, real: Examples
    ) -> np.ndarray:
        """For the rows of `examples`: (lush + amount (stubble - lush)) gain ^ amount, times real noise."""
        mixed = np.maximum(lush + amount[:, None] * (stubble - lush), 2 * DARKEST)
        gain = self._each(examples, STUBBLE_GAIN) ** amount.clip(0, 1)
        noise = self.random.choice(_noise(real), len(amount)) * self._each(examples, NOISE_SHARE)[:, None]
        return np.asarray(mixed * gain[:, None] * np.exp(noise))

    def _each(self, examples: Examples, limits: tuple[float, float] = (0, 1)) -> np.ndarray:
        """One value for each season, repeated on its rows."""
        return self.random.uniform(*limits, len(examples.dates))[examples.dates.owner]

    def varied(self, examples: Examples) -> Examples:
        """As another sensor, sky, sward and latitude would show it."""
        dates, normal = examples.dates, self.random.normal
        count, width = len(dates), len(examples.bands)
        gain = normal(0, SEASON_GAIN, (count, width)) + normal(0, SEASON_GAIN, (count, 1))
        gain = np.exp(gain[dates.owner] + normal(0, DATE_NOISE, examples.reflectance.shape))
        latitude = np.where(
            self.random.random(count) < MOVED_SHARE,
            self.random.uniform(-WARM_LATITUDE, WARM_LATITUDE, count),
            dates.latitude + np.sign(dates.latitude) * self.random.uniform(*LATITUDE_SHIFT, count),
        )
        moved = replace(dates, keys=dates.keys.assign(latitude=latitude))
        return replace(examples, dates=moved, reflectance=self._veiled(examples) * gain)

    def _veiled(self, examples: Examples) -> np.ndarray:
        """x gain + light: on all the dates of a veiled season, and on those of a second sensor."""
        each = partial(self._each, examples)
        veiled = each() < self.veiled_share
        other = (each() < self.two_sensor_share) & (
            self.random.random(len(veiled)) < each(OTHER_SENSOR_DATES)
        )
        gain = np.where(veiled, each(VEILED_GAIN), 1)
        light = veiled * each(VEIL_LIGHT) + other * each(OTHER_SENSOR_LIGHT)
        return np.asarray(
            examples.reflectance * gain[:, None] + np.outer(light, examples.by_band(VEIL_COLOUR))
        )

    def thinned(self, examples: Examples, dropped: float) -> Examples:
        """With fewer dates, and as other seasons or a run in mid-season would see it."""
        day, kind = examples.dates.solar_day, self._each(examples)
        closes = np.where(kind < STOPPED_SHARE, self._each(examples, STOPS), self._each(examples, CLOSES))
        inside = (kind > 1 - WHOLE_SHARE) | ((day >= self._each(examples, OPENS)) & (day <= closes))
        since = day - self._each(examples, CLOUDY_START)
        cloudy = (
            (since > 0) & (since < self._each(examples, CLOUDY_DAYS)) & (self._each(examples) < CLOUDY_SHARE)
        )
        return examples.where(inside & ~cloudy & (self.random.random(len(day)) >= dropped))

    def with_spoilt_dates(self, examples: Examples, share: float | np.ndarray) -> Examples:
        """Haze is x + cover (cloud - x), and shadow is x (light + sky (1 - light))."""
        clear, uniform = examples.reflectance, self.random.uniform
        shape = (len(clear), 1)
        dimming = uniform(size=shape) ** 2 * examples.by_band(CLOUD_DIMMING)
        cloud = uniform(*CLOUD_REFLECTANCE, shape) * (1 - dimming)
        hazy = clear + np.exp(uniform(np.log(HAZE_COVER[0]), np.log(HAZE_COVER[1]), shape)) * (cloud - clear)
        light = uniform(*SHADOW_LIGHT, shape)
        shaded = clear * (light + (1 - light) * uniform(size=shape) * examples.by_band(SKY_LIGHT))
        spoilt = uniform(size=shape) < share
        soon = (np.diff(examples.dates.owner) == 0) & (np.diff(examples.dates.day) <= MURKY_DAYS)
        spoilt[1:, 0] |= spoilt[:-1, 0] & soon & (uniform(size=len(soon)) < MURKY_SHARE)
        reflectance = np.where(spoilt, np.where(uniform(size=shape) < HAZE_SHARE, hazy, shaded), clear)
        return replace(examples, reflectance=reflectance, spoilt=spoilt[:, 0])

    def with_drought(self, examples: Examples, share: float) -> Examples:
        """x + amount (dead grass - x), where the amount rises over weeks, holds, and falls after rain."""
        dates = examples.dates
        since = dates.solar_day - self._each(examples, DROUGHT_START)
        browning = self._each(examples, BROWNING_DAYS)
        rain = browning + self._each(examples, BROWN_DAYS)
        regreened = np.clip((since - rain) / self._each(examples, REGREENING_DAYS), 0, 1)
        amount = np.clip(since / browning, 0, 1) ** self._each(examples, BROWNING_POWER)
        amount *= 1 - regreened * (self._each(examples) >= DRY_SEASON_SHARE)
        # Nobody mows parched grass, and a cut under the browning would teach that drought hides cuts.
        cuts = examples.in_gaps()
        parched = (since > browning / 4) & (since < rain + REGREENING_DAYS[0])
        uncut = (np.bincount(dates.owner, np.where(parched, cuts, 0)) < 0.5)[dates.owner]
        amount *= self._each(examples, DROUGHT_DEPTH) * uncut * (self._each(examples) < share)
        tint = self.random.normal(1, SEASON_GAIN, (len(dates), len(examples.bands)))[dates.owner]
        dead = examples.by_band(DEAD_GRASS) * tint * self._each(examples, DEAD_GRASS_GAIN)[:, None]
        return replace(
            examples, reflectance=examples.reflectance + amount[:, None] * (dead - examples.reflectance)
        )

    def spliced(self, real: Examples, seen: np.ndarray) -> Examples:
        """Silage swards on the real dates, as mixtures of lush grass and stubble.

        Lush and stubble are the dates around the real cuts `seen`. The amount jumps at each cut, and decays.
        """
        dates, uniform, integers = real.dates, self.random.uniform, self.random.integers
        shape, owner, day = (len(dates), MOST_CUTS), dates.owner, dates.solar_day
        intervals = uniform(*CUT_INTERVAL, (len(dates), 1)) * uniform(*INTERVAL_SPREAD, shape)
        intervals[:, 0] = uniform(*FIRST_CUT, len(dates))
        cut_days = intervals.cumsum(axis=1)
        cut_days[cut_days > uniform(*LAST_CUT, (len(dates), 1))] = np.inf
        so_far = (day[:, None] > cut_days[owner]).sum(axis=1)
        latest = owner, np.maximum(so_far - 1, 0)
        since = np.where(so_far > 0, day - cut_days[latest], YEAR_DAYS)

        depth, at_once, wilting, regrowth = (
            uniform(low, high, shape)[latest]
            for low, high in (CUT_DEPTH, DEPTH_AT_ONCE, WILTING_DAYS, REGROWTH_DAYS)
        )
        uncut = self._each(real) < UNCUT_SHARE
        depth = np.where(uncut, uniform(*NIBBLED_DEPTH, shape)[latest], depth)
        amount = depth * np.where(cut_days[latest] > AUTUMN_DAY, AUTUMN_DEPTH, 1)
        amount *= np.minimum(at_once + (1 - at_once) * since / wilting, 1)
        amount *= np.exp(-((np.maximum(since - wilting, 0) / regrowth) ** REGROWTH_POWER))
        drift = gaussian_filter1d(self.random.normal(0, DRIFT, (len(dates), YEAR_DAYS)), DRIFT_DAYS, axis=1)
        amount += drift[owner, day] + np.maximum(SUMMER_SUN - dates.sun, 0) * self._each(real, WINTER_FADING)

        own, other = seen[integers(len(seen), size=len(dates))][owner], seen[integers(len(seen), size=shape)]
        lush, stubble = (
            real.reflectance[own - 1],
            (real.reflectance[own] + real.reflectance[other[latest]]) / 2,
        )
        reflectance = self._mixed(lush, stubble, amount, real, real)
        solar_days = (day - dates.day)[dates.starts, None] + np.arange(dates.length)
        passed = (solar_days[..., None] % YEAR_DAYS > cut_days[:, None]).sum(axis=2, dtype=np.float32)
        events = np.maximum(np.diff(passed, prepend=passed[:, :1]), 0) * ~uncut[dates.starts, None]
        return replace(real, reflectance=reflectance, events=events)


def _red(infrared: np.ndarray, ndvi: np.ndarray) -> np.ndarray:
    return np.asarray(infrared * (1 - ndvi) / (1 + ndvi))


def _clear_cuts(real: Examples) -> np.ndarray:
    """The first rows after the cuts that were plainly seen."""
    ndvi, dates = real.observations().values["NDVI"], real.dates
    near = (np.diff(dates.owner) == 0) & (np.diff(dates.day) <= SEEN_WITHIN_DAYS)
    plain = (real.in_gaps()[1:] > 0.5) & (ndvi[:-1] > LUSH_NDVI) & (np.diff(ndvi) < -CLEAR_DROP)
    return np.flatnonzero(near & plain) + 1


def _noise(real: Examples) -> np.ndarray:
    """Residuals of log reflectance from the mean of the dates on either side, and a row of none."""
    ndvi, dates, level = (
        real.observations().values["NDVI"],
        real.dates,
        np.log(real.reflectance + 2 * DARKEST),
    )
    near = (dates.owner[2:] == dates.owner[:-2]) & (dates.day[2:] - dates.day[:-2] <= NOISE_WITHIN_DAYS)
    steady = near & (np.abs(ndvi[2:] - ndvi[:-2]) < STEADY_NDVI) & (dates.sun[1:-1] > SUMMER_SUN)
    return np.vstack([(level[1:-1] - (level[2:] + level[:-2]) / 2)[steady], np.zeros(len(real.bands))])
