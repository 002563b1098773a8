"""What the classifiers see: the paper's 20 features, statistics of the year, and each month's value.

A column is named "signal:statistic".
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from grazing_core.imagery import indices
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
# B8A repeats B08, and many exports lack it.
_SEASONAL_BANDS = tuple(band for band in BANDS if band != "B8A")
# None of these depends on when in the year something happens, so they carry over to other years.
# Terrain is left out: it tells a model where a sample lies, which is of no use anywhere else.
SEASONAL_COLUMNS = (
    *(f"{signal}:{statistic}" for signal in SEASONAL_SIGNALS for statistic in (*QUANTILES, "spread")),
    *(f"{band}:median" for band in _SEASONAL_BANDS),
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTHLY_COLUMNS = tuple(
    f"{signal}:{month}" for signal in (*SEASONAL_SIGNALS, *_SEASONAL_BANDS) for month in MONTHS
)
# No classifier reads this. It tells where the statistics above are of only part of the year.
MONTHS_SEEN = "NDVI:months"
ALL_COLUMNS = tuple(dict.fromkeys((*PAPER_COLUMNS, *SEASONAL_COLUMNS, *MONTHLY_COLUMNS, MONTHS_SEEN)))


def is_monthly(column: str) -> bool:
    return column.partition(":")[2] in MONTHS


def are_untimed(columns: Iterable[str]) -> np.ndarray:
    return np.array([not is_monthly(name) for name in columns])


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


def sources_seen(columns: Sequence[str], table: np.ndarray) -> dict[str, np.ndarray]:
    """For each source, the places that have at least half of its columns."""
    present, sources = np.isfinite(table), np.array([source_of(name) for name in columns])
    return {
        source: 2 * np.count_nonzero(present[:, sources == source], axis=1) >= (sources == source).sum()
        for source in sources_of(columns)
    }
