"""Slope and aspect from elevation."""

import numpy as np

# Public elevation models have about this spacing. Differences over shorter distances measure the
# resampling and the rounding of heights, and would make the slope depend on the map's resolution.
BASELINE_M = 30


def reach(resolution: float) -> int:
    """How many pixels to each side `slope_aspect` looks: the margin that a tile needs."""
    return max(round(BASELINE_M / resolution), 1)


def slope_aspect(elevation: np.ndarray, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """Slope in degrees, and the downhill direction in degrees clockwise from north (NaN where flat).

    The grid is north-up. Beside an edge or a hole the difference is one-sided.
    """
    step = reach(resolution)
    rise_south = _gradient(elevation, step) / resolution
    rise_east = _gradient(elevation.T, step).T / resolution
    steepness = np.hypot(rise_east, rise_south)
    aspect = np.degrees(np.arctan2(-rise_east, rise_south)) % 360
    return np.degrees(np.arctan(steepness)), np.where(steepness > 0, aspect, np.nan)


def _gradient(heights: np.ndarray, step: int) -> np.ndarray:
    padded = np.pad(heights, ((step, step), (0, 0)), constant_values=np.nan)
    forward, backward = padded[2 * step :] - heights, heights - padded[: -2 * step]
    either = np.where(np.isnan(forward), backward, forward) + np.where(np.isnan(backward), forward, backward)
    return either / (2 * step)
