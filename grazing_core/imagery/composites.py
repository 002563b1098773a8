"""Smoothing and compositing along time (axis 0) for arrays in which NaN marks cloud or no data."""

from collections.abc import Sequence

import numpy as np


def moving_average(values: np.ndarray, window: int = 4) -> np.ndarray:
    """Centred mean of the values present within `window` steps. Missing values stay missing.

    An even window reaches one step further back than forward, as in pandas and xarray.
    """
    present = ~np.isnan(values)
    filled = np.where(present, values, 0)
    total = np.zeros_like(filled)
    count = np.zeros(values.shape, np.uint16)
    steps = len(values)
    for shift in range(max(-(window // 2), 1 - steps), min((window + 1) // 2, steps)):
        target = slice(max(0, -shift), steps - max(0, shift))
        source = slice(max(0, shift), steps - max(0, -shift))
        total[target] += filled[source]
        count[target] += present[source]
    return np.divide(total, count, out=np.full_like(total, np.nan), where=present)


def nan_quantiles(values: np.ndarray, quantiles: Sequence[float]) -> np.ndarray:
    """`np.nanquantile(values, quantiles, axis=0)` in one sort, without its loop over pixels.

    A pixel with no value gives NaN, and no warning.
    """
    result = np.full((len(quantiles), *values.shape[1:]), np.nan, values.dtype)
    if values.size == 0:
        return result
    steps = len(values)
    ordered = values.reshape(steps, -1).T.copy()
    ordered.sort(axis=1)  # NaN sorts last
    last = np.maximum(steps - 1 - np.isnan(values).sum(axis=0).ravel(), 0)
    starts = np.arange(len(ordered)) * steps
    for row, quantile in enumerate(quantiles):
        position = last * quantile
        below = position.astype(np.intp)
        low = ordered.take(starts + below)
        high = ordered.take(starts + np.minimum(below + 1, last))
        result[row] = (low + (high - low) * (position - below)).reshape(values.shape[1:])
    return result


def nan_median(values: np.ndarray) -> np.ndarray:
    """The median over time of the values present."""
    return nan_quantiles(values, [0.5])[0]


def monthly_medians(values: np.ndarray, dates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The months that have a date (as `datetime64[M]`), and one median composite for each."""
    months, month_of_date = np.unique(np.asarray(dates).astype("datetime64[M]"), return_inverse=True)
    composites = np.empty((len(months), *values.shape[1:]), values.dtype)
    for month in range(len(months)):
        composites[month] = nan_median(values[month_of_date == month])
    return months, composites


def fill_gaps(values: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
    """Interpolate missing steps linearly in `times` (numbers; default: evenly spaced).

    The first and last values are held outwards. A pixel with no value at all stays NaN.
    """
    missing = np.isnan(values)
    if not missing.any():
        return values
    steps = len(values)
    times = np.arange(steps, dtype=float) if times is None else np.asarray(times, float)
    flat, missing = values.reshape(steps, -1), missing.reshape(steps, -1)
    step = np.arange(steps, dtype=np.int32)[:, None]
    rows, columns = np.nonzero(missing & ~missing.all(axis=0))
    before = np.maximum.accumulate(np.where(missing, -1, step))[rows, columns]
    after = np.minimum.accumulate(np.where(missing, steps, step)[::-1])[::-1][rows, columns]
    before, after = np.where(before < 0, after, before), np.where(after == steps, before, after)
    span = times[after] - times[before]
    share = np.divide(times[rows] - times[before], span, out=np.zeros_like(span), where=span > 0)
    filled = flat.copy()
    filled[rows, columns] = flat[before, columns] * (1 - share) + flat[after, columns] * share
    return filled.reshape(values.shape)
