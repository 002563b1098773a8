"""What is known about places, be they pixels or fields, and the features that follow from it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from grazing_core.grassland.features import QUANTILES, RADAR_RATIO, TERRAIN, measures_for, source_of
from grazing_core.grassland.periods import Period, Periods
from grazing_core.imagery import indices

LEAST_MONTHS = 3
PLACES_AT_ONCE = 4096  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Stack:
    """One sensor's bands as (date, place), in order of date. NaN, or False in `clear`, marks a gap."""

    dates: np.ndarray = field(default_factory=lambda: np.array([], "datetime64[D]"))
    bands: Mapping[str, np.ndarray] = field(default_factory=dict)
    clear: np.ndarray | None = None

    def at(self, places: slice | np.ndarray) -> Stack:
        """These places, with everything that is not clear set to NaN."""
        veil = np.float32(0) if self.clear is None else _veil(self.clear[:, places])
        bands = {name: np.add(band[:, places], veil, order="C") for name, band in self.bands.items()}
        return Stack(self.dates, bands)


@dataclass(frozen=True)
class Observations:
    places: int
    optical: Stack
    radar: Stack
    terrain: Mapping[str, np.ndarray]

    def is_covered(self, places: np.ndarray) -> np.ndarray:
        """Whether the imagery reaches these places on any date, under cloud or not."""
        layers = [*self.optical.bands.values(), *self.radar.bands.values()]
        return np.isfinite(layers[0][:, places]).any(axis=0) if layers else np.zeros(len(places), bool)

    def features(
        self, columns: Sequence[str], periods: Periods, places: np.ndarray | None = None
    ) -> np.ndarray:
        """The (place, column) table, for all places or those listed. NaN where seen too seldom."""
        count = self.places if places is None else len(places)
        table = np.full((count, len(columns)), np.nan, np.float32, order="F")
        positions: dict[str, dict[str, int]] = {}
        for position, (signal, statistic) in enumerate(name.split(":") for name in columns):
            positions.setdefault(signal, {})[statistic] = position
        for first in range(0, len(table) if columns else 0, PLACES_AT_ONCE):
            rows = slice(first, first + PLACES_AT_ONCE)
            part = rows if places is None else places[rows]
            stacks = {"optical": self.optical.at(part), "radar": self.radar.at(part)}
            terrain = {name: values[part] for name, values in self.terrain.items()}
            for signal, wanted in positions.items():
                if signal in TERRAIN:
                    found = _terrain(signal, terrain)
                else:
                    found = _statistics(signal, wanted, stacks[source_of(signal)], periods)
                for statistic in found.keys() & wanted.keys():
                    table[rows, wanted[statistic]] = found[statistic]
        return table


def _statistics(
    signal: str, wanted: Collection[str], stack: Stack, periods: Periods
) -> dict[str, np.ndarray]:
    # Numba takes a moment to import, which pages and exports are spared.
    from grazing_core.grassland import ranking

    if not len(stack.dates) or not measures_for(signal, stack.bands) <= set(stack.bands):
        return {}
    if signal == RADAR_RATIO:
        values = stack.bands["VH"] - stack.bands["VV"]
    else:
        values = indices.compute(signal, stack.bands) if signal in indices.INDICES else stack.bands[signal]
    found = {}
    if "composite" in wanted:
        first, last = periods.composite.month_starts(stack.dates)[[0, -1]]
        found["composite"] = ranking.quantiles(values[first:last], np.array([0.5]))[0]
    if levels := {name: level for name, level in QUANTILES.items() if name in wanted}:
        starts, least = periods.seasonal.month_starts(stack.dates), _least_months(periods.seasonal)
        if source_of(signal) == "radar":
            # Radar sees through cloud, so its dates are spread evenly and each can count.
            course = _without_seldom_seen(values, starts, least)
        else:
            # One value for every month, so that sunny months and overlapping orbits do not count for more.
            course = ranking.monthly_course(values, starts, least)
        found |= dict(zip(levels, ranking.quantiles(course, np.array(list(levels.values())))))
        if "spread" in wanted:
            found["spread"] = _spread(course)
    return found


def _least_months(period: Period) -> int:
    months = len(period.months)
    return max(min(LEAST_MONTHS, (months + 1) // 2), months // 4)


def _without_seldom_seen(values: np.ndarray, month_starts: np.ndarray, least_months: int) -> np.ndarray:
    present = np.isfinite(values)
    seen = np.sum([present[first:last].any(axis=0) for first, last in pairwise(month_starts)], axis=0)
    return values[month_starts[0] : month_starts[-1]] + _veil(seen >= least_months)


def _veil(kept: np.ndarray) -> np.ndarray:
    """Zero where kept and NaN elsewhere. Adding it is several times quicker than `np.where`."""
    return np.array([np.nan, 0], np.float32).take(kept.view(np.uint8))


def _spread(values: np.ndarray) -> np.ndarray:
    """The standard deviation of the values present."""
    present = np.isfinite(values)
    if len(values) and present.all():
        return values.std(axis=0)
    with np.errstate(invalid="ignore"):
        count = present.sum(axis=0, dtype=np.float32)
        deviations = values - np.where(present, values, 0).sum(axis=0) / count
        return np.sqrt(np.where(present, deviations**2, 0).sum(axis=0) / count)


def _terrain(signal: str, terrain: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if signal not in terrain:
        return {}
    if signal != "aspect":
        return {"value": terrain[signal]}
    angle = np.radians(terrain["aspect"])
    flat = terrain.get("slope", np.nan) == 0
    return {"north": np.where(flat, 0, np.cos(angle)), "east": np.where(flat, 0, np.sin(angle))}
