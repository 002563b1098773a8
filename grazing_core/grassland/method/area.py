"""Stratified estimation of area and map accuracy (Olofsson et al. 2014).

Counting a map's pixels is biased by the map's errors. A random sample within each map class, labelled
without looking at the map, measures those errors and corrects the count.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grazing_core.errors import InputError
from grazing_core.evaluation.metrics import auc, chance_spread

Z_95 = 1.96
STRATUM_FLOOR = 50
BEYOND_CHANCE = 3.5  # standard deviations, which about 1 in 700 random choices reach in one of three tests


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


def is_one_part(is_labelled: np.ndarray, places: np.ndarray) -> bool:
    """Whether the labelled `(point, 2)` places lie to one side of the rest, or nearer to the middle.

    That is Mann and Whitney's test, along each axis and on the distance from the middle.
    """
    scaled = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), np.finfo(float).tiny)
    one_group = np.zeros(len(places))
    return any(
        abs(auc(is_labelled, along) - 0.5) > BEYOND_CHANCE * chance_spread(is_labelled, along, one_group)
        for along in (*scaled.T, np.hypot(*scaled.T))
    )


def estimate_area(counts: np.ndarray, mapped_area: np.ndarray, names: tuple[str, ...]) -> AreaEstimate:
    """Estimate each class's true area from `counts[map class, reference class]`."""
    labelled = counts.sum(axis=1)
    present = mapped_area > 0
    if (is_short := present & (labelled < 2)).any():
        stratum = is_short.argmax()
        raise InputError(
            f"Too few of the points mapped as {names[stratum]} have a label: {labelled[stratum]}. Each class "
            "on the map needs at least 2. Label the points that are blank, or draw more."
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
