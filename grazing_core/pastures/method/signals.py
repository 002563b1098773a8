"""A period's series made fit to compare: the steps and units seen well enough, with no gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from grazing_core.imagery.composites import fill_gaps
from grazing_core.pastures.method.short_series import borrowed, missing_ends

PAPER_BANDS = ("B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12")
PAPER_CLEAR_SHARE = 0.9
FEWEST_STEPS = 3
BAND_SHARE = 0.9  # a band that fewer of the units have is left out
USEFUL_SHARE = 0.1  # a step at which fewer units are seen would be nearly all interpolation
LEAST_SPREAD = 1e-3
SPELL_DAYS = 60
SEEN_SPELLS = 0.6  # above a half, so that one year cannot stand for two
# Cloud lifts both of these bands above the steps around it. Bare soil and stubble lower the second.
CLOUD_LIFTS = {"B04": 0.12, "B08": 0.03}
# Masked series have up to this share of such steps too, which are then as likely to be real.
MISSED_SHARE = 0.004


@dataclass(frozen=True)
class Signals:
    """`values` is `(unit, step, band)` for the `units` seen well enough; `filled` is their share of gaps."""

    units: np.ndarray
    values: np.ndarray
    filled: np.ndarray
    step_days: float

    def subset(self, rows: np.ndarray) -> Self:
        return replace(self, units=self.units[rows], values=self.values[rows], filled=self.filled[rows])

    def radius(self, warp_days: float | None) -> int:
        return warp_radius(warp_days, self.step_days, self.values.shape[1])


def warp_radius(warp_days: float | None, step_days: float, steps: int) -> int:
    """A limit in days as a number of steps. It is rounded up from a quarter, since steps are uneven."""
    return steps if warp_days is None else int(min(np.ceil(warp_days / step_days - 0.25), steps))


def prepare(
    values: np.ndarray, days: np.ndarray, bands: Sequence[str], paper: bool = False
) -> Signals | None:
    """Fill gaps and scale the bands. None if the period is too cloudy or too short to compare anything.

    The paper takes raw reflectance on nearly cloud-free dates. The default takes every step, and NDVI too.
    """
    if not paper and set(CLOUD_LIFTS) <= set(bands):
        values = _without_missed_cloud(values, days, bands)
    counts = (~np.isnan(values)).any(axis=1).sum(axis=0)
    wanted = counts >= max(BAND_SHARE * counts.max(), 1)
    if paper and (wanted & np.isin(bands, PAPER_BANDS)).any():
        wanted &= np.isin(bands, PAPER_BANDS)
    if not wanted.any():
        return None
    values = values[:, :, wanted]
    seen = ~np.isnan(values).any(axis=2)
    share = seen.sum(axis=0) / max(seen.any(axis=1).sum(), 1)
    steps = np.flatnonzero(share >= (PAPER_CLEAR_SHARE if paper else USEFUL_SHARE))
    if len(steps) < FEWEST_STEPS:
        return None
    units = np.flatnonzero(_well_seen(seen[:, steps], days[steps]))
    if not len(units):
        return None
    complete = fill_gaps(values[units].swapaxes(0, 1), days)[steps].swapaxes(0, 1)
    if not paper:
        complete = _balanced(complete, np.array(bands)[wanted] == "NDVI")
        complete = borrowed(complete, missing_ends(seen[np.ix_(units, steps)], days[steps]))
    filled = 1 - seen[np.ix_(units, steps)].mean(axis=1)
    return Signals(units, np.ascontiguousarray(complete), filled, np.ptp(days[steps]) / (len(steps) - 1))


def _without_missed_cloud(values: np.ndarray, days: np.ndarray, bands: Sequence[str]) -> np.ndarray:
    """One such step outweighs a whole season's differences, so the units that have any would form a type."""
    own = values[:, :, [list(bands).index(band) for band in CLOUD_LIFTS]].swapaxes(0, 1)
    usual = median_filter(fill_gaps(own, days), 5, mode="mirror", axes=0)
    cloudy = (own - usual > list(CLOUD_LIFTS.values())).all(axis=2).T
    return (
        np.where(cloudy[:, :, None], np.float32(np.nan), values) if cloudy.mean() > MISSED_SHARE else values
    )


def _balanced(values: np.ndarray, is_ndvi: np.ndarray) -> np.ndarray:
    """NDVI counts as much as all reflectance together.

    The bands keep their ratios: standardising each would lift the haze in blue to the signal's level.
    """
    variances = values.var(axis=0, dtype=np.float64).mean(axis=0)
    spreads = np.sqrt(np.where(is_ndvi, variances, variances[~is_ndvi].sum()))
    return values / np.maximum(spreads, LEAST_SPREAD).astype(np.float32)


def _well_seen(seen: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Whether each unit was seen in most of the two-month spells in which others were."""
    starts = np.unique((days - days[0]) // SPELL_DAYS, return_index=True)[1]
    spells = np.logical_or.reduceat(seen, starts, axis=1)
    common = spells.sum(axis=0) >= 0.5 * spells.sum(axis=0).max()
    return (spells[:, common].mean(axis=1) >= SEEN_SPELLS) & (seen.sum(axis=1) >= FEWEST_STEPS)
