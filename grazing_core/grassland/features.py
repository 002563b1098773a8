"""What the classifiers see: the paper's 20 features, and statistics of the course of the year.

A column is named "signal:statistic". The same code serves samples, map pixels and field series.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from grazing_core.grassland.periods import Period, Periods
from grazing_core.imagery import composites, indices
from grazing_core.imagery.bands import RADAR

BANDS = ("B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12")
TERRAIN = ("elevation", "slope", "aspect")
RADAR_RATIO = "VH/VV"
PAPER_GROUPS = {
    "bands": BANDS,
    "indices": ("NDVI", "SAVI", "EVI", "NDRE", "GCI"),
    "terrain": TERRAIN,
    "radar": RADAR,
}
PAPER_FEATURES = tuple(signal for group in PAPER_GROUPS.values() for signal in group)

# Aspect is circular, so it enters as the two components of a direction.
PAPER_COLUMNS = (
    *(f"{signal}:composite" for signal in (*BANDS, *PAPER_GROUPS["indices"])),
    *("elevation:value", "slope:value", "aspect:north", "aspect:east"),
    *(f"{signal}:composite" for signal in RADAR),
)

QUANTILES = {"low": 0.1, "median": 0.5, "high": 0.9}
SEASONAL_SIGNALS = ("NDVI", "EVI", "NDRE", "NDMI", "NDTI", "NDWI", *RADAR, RADAR_RATIO)
# None of these depends on when in the year something happens, so they carry over to other years.
# Elevation is left out: it tells a model where a sample lies, which is of no use anywhere else.
SEASONAL_COLUMNS = (
    *(f"{signal}:{statistic}" for signal in SEASONAL_SIGNALS for statistic in (*QUANTILES, "spread")),
    *(f"{band}:median" for band in BANDS),
    "slope:value",
)
ALL_COLUMNS = tuple(dict.fromkeys(PAPER_COLUMNS + SEASONAL_COLUMNS))

LEAST_MONTHS = 3
PLACES_AT_ONCE = 8192  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Stack:
    """One sensor's bands as (date, place). NaN, or False in `clear`, marks what was not seen."""

    dates: np.ndarray = field(default_factory=lambda: np.array([], "datetime64[D]"))
    bands: Mapping[str, np.ndarray] = field(default_factory=dict)
    clear: np.ndarray | None = None

    def at(self, places: slice | np.ndarray) -> Stack:
        """These places, with everything that is not clear set to NaN."""
        veil = (
            np.float32(0) if self.clear is None else np.where(self.clear[:, places], *np.float32([0, np.nan]))
        )
        return Stack(self.dates, {name: band[:, places] + veil for name, band in self.bands.items()})


@dataclass(frozen=True)
class Observations:
    """Everything known about some places: pixels or fields."""

    places: int
    optical: Stack
    radar: Stack
    terrain: Mapping[str, np.ndarray]

    def covered(self) -> np.ndarray:
        """The places that the imagery reaches on any date, under cloud or not."""
        layers = [*self.optical.bands.values(), *self.radar.bands.values()]
        return np.isfinite(layers[0]).any(axis=0) if layers else np.zeros(self.places, bool)

    def at(self, places: np.ndarray | slice) -> Observations:
        terrain = {name: values[places] for name, values in self.terrain.items()}
        count = len(range(self.places)[places]) if isinstance(places, slice) else len(places)
        return Observations(count, self.optical.at(places), self.radar.at(places), terrain)


def signal_of(column: str) -> str:
    return column.partition(":")[0]


def signals_of(columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(signal_of, columns)))


def source_of(column: str) -> str:
    signal = signal_of(column)
    return "terrain" if signal in TERRAIN else "radar" if signal in (*RADAR, RADAR_RATIO) else "optical"


def sources_of(columns: Iterable[str]) -> list[str]:
    """The sources that the columns use, the one that says most about the cover first."""
    used = set(map(source_of, columns))
    return [source for source in ("optical", "radar", "terrain") if source in used]


def measures_for(signal: str, measures: Collection[str]) -> set[str]:
    """The bands or attributes that a signal is made from, given those that exist."""
    if signal == RADAR_RATIO:
        return set(RADAR)
    made_of = set(indices.INDICES[signal].bands) if signal in indices.INDICES else set()
    return {signal} | (made_of & set(measures)) if signal in measures else made_of or {signal}


def possible(columns: Iterable[str], measures: Collection[str]) -> tuple[str, ...]:
    """The columns that can be computed from these bands and attributes."""
    return tuple(name for name in columns if measures_for(signal_of(name), measures) <= set(measures))


def lacking(columns: Iterable[str], measures: Collection[str]) -> list[str]:
    """The bands and attributes that these columns need beyond `measures`."""
    needed = {name for signal in signals_of(columns) for name in measures_for(signal, measures)}
    return sorted(needed - set(measures))


def compute(
    columns: Sequence[str], observations: Observations, periods: Periods, places: np.ndarray | None = None
) -> np.ndarray:
    """The (place, column) table, for all places or those listed. NaN where a place was seen too seldom."""
    table = np.full(
        (observations.places if places is None else len(places), len(columns)), np.nan, np.float32
    )
    for first in range(0, len(table) if columns else 0, PLACES_AT_ONCE):
        rows = slice(first, first + PLACES_AT_ONCE)
        part = observations.at(rows if places is None else places[rows])
        for signal in signals_of(columns):
            wanted = {
                name.partition(":")[2]: n for n, name in enumerate(columns) if signal_of(name) == signal
            }
            for statistic, values in _statistics(signal, wanted, part, periods).items():
                if statistic in wanted:
                    table[rows, wanted[statistic]] = values
    table[np.isinf(table)] = np.nan
    return table


def sources_seen(columns: Sequence[str], table: np.ndarray) -> dict[str, np.ndarray]:
    """For each source, the places that have at least half of its columns."""
    present, sources = np.isfinite(table), np.array([source_of(name) for name in columns])
    return {
        source: 2 * np.count_nonzero(present[:, sources == source], axis=1) >= (sources == source).sum()
        for source in sources_of(columns)
    }


def _statistics(
    signal: str, wanted: Collection[str], observations: Observations, periods: Periods
) -> dict[str, np.ndarray]:
    if signal in TERRAIN:
        return _terrain(signal, observations.terrain)
    stack = observations.radar if source_of(signal) == "radar" else observations.optical
    if not len(stack.dates) or not measures_for(signal, stack.bands) <= set(stack.bands):
        return {}
    if signal == RADAR_RATIO:
        values = stack.bands["VH"] - stack.bands["VV"]
    else:
        values = indices.compute(signal, stack.bands) if signal in indices.INDICES else stack.bands[signal]
    found = {}
    if "composite" in wanted:
        found["composite"] = composites.nan_median(values[periods.composite.holds(stack.dates)])
    if set(wanted) - {"composite"}:
        monthly = _monthly(values, stack.dates, periods.seasonal)
        found |= dict(zip(QUANTILES, composites.nan_quantiles(monthly, list(QUANTILES.values()))))
        found["spread"] = monthly.std(axis=0)
    return found


def _monthly(values: np.ndarray, dates: np.ndarray, period: Period) -> np.ndarray:
    """One value for every month, so that sunny months and overlapping orbits do not count for more."""
    months, medians = composites.monthly_medians(values, dates)
    inside = np.isin(months, period.months)
    monthly = np.full((len(period.months), values.shape[1]), np.nan, np.float32)
    monthly[np.searchsorted(period.months, months[inside])] = medians[inside]
    needed = max(min(LEAST_MONTHS, (len(monthly) + 1) // 2), len(monthly) // 4)
    monthly[:, np.isfinite(monthly).sum(axis=0) < needed] = np.nan
    return composites.fill_gaps(monthly)


def _terrain(signal: str, terrain: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if signal not in terrain:
        return {}
    if signal != "aspect":
        return {"value": terrain[signal]}
    angle = np.radians(terrain["aspect"])
    flat = terrain.get("slope", np.nan) == 0
    return {"north": np.where(flat, 0, np.cos(angle)), "east": np.where(flat, 0, np.sin(angle))}
