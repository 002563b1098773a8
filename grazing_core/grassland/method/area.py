"""Stratified estimation of area and map accuracy (Olofsson et al. 2014).

Counting a map's pixels is biased by the map's errors. A random sample within each map class, labelled
without looking at the map, measures those errors and corrects the count.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grazing_core.errors import InputError

Z_95 = 1.96
STRATUM_FLOOR = 50


@dataclass(frozen=True)
class AreaEstimate:
    """One value per class, areas in the unit of the mapped areas. An undefined accuracy is NaN."""

    area: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    users_accuracy: np.ndarray
    producers_accuracy: np.ndarray
    overall_accuracy: float


def allocate(pixels: np.ndarray, size: int) -> np.ndarray:
    """Points per stratum: in proportion to area, but enough in a rare class to measure its accuracy."""
    size = min(size, int(pixels.sum()))
    floor = np.minimum(pixels, min(STRATUM_FLOOR, size // int(np.count_nonzero(pixels))))
    counts = np.maximum(floor, np.floor(size * pixels / pixels.sum())).astype(int)
    while counts.sum() > size:
        counts[np.argmax(counts - floor)] -= 1
    while counts.sum() < size:
        counts[np.argmax(pixels - counts)] += 1
    return counts


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share of `count` independent trials (Wilson 1927)."""
    weight = Z_95**2 / count
    margin = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return (share + weight / 2 - margin) / (1 + weight), (share + weight / 2 + margin) / (1 + weight)


def estimate_area(counts: np.ndarray, mapped_area: np.ndarray, names: tuple[str, ...]) -> AreaEstimate:
    """Estimate each class's true area from `counts[map class, reference class]`."""
    labelled = counts.sum(axis=1)
    present = mapped_area > 0
    if (is_short := present & (labelled < 2)).any():
        stratum = is_short.argmax()
        raise InputError(
            f"Only {labelled[stratum]} of the points mapped as {names[stratum]} have a label. "
            "Each class on the map needs at least 2: label more of the sample."
        )
    n, extent = labelled[present, None], mapped_area[present, None]
    shares = counts[present] / n
    cells = np.zeros(counts.shape)
    cells[present] = extent * shares
    area = cells.sum(axis=0)

    def standard_error(shares: np.ndarray) -> np.ndarray:
        return np.sqrt((extent**2 * shares * (1 - shares) / (n - 1)).sum(axis=0))

    # A stratum whose points all agree has a sample variance of zero, which would claim certainty.
    # For the interval alone, it is given the variance of one disagreeing point.
    margin = Z_95 * standard_error(np.clip(shares, 1 / n, 1 - 1 / n))
    with np.errstate(invalid="ignore"):
        return AreaEstimate(
            area=area,
            standard_error=standard_error(shares),
            low=np.maximum(area - margin, 0),
            high=np.minimum(area + margin, mapped_area.sum()),
            users_accuracy=cells.diagonal() / mapped_area,
            producers_accuracy=cells.diagonal() / area,
            overall_accuracy=float(cells.trace() / mapped_area.sum()),
        )
