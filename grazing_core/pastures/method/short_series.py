"""Series that start late or stop early, completed from the units that resemble them on the dates they have.

A level line through a missing season is a shape of its own, so the units with that gap would form a type.
"""

import numpy as np

# A series is short by these days and this share of the period. Less may be a cloudy winter.
SHORT_BY_DAYS, SHORT_BY_SHARE = 90, 0.25
FEWEST_SHORT = 0.05  # a smaller share of the units forms no type
MOST_DONORS = 1000
SHARPNESS = 8  # a donor's weight falls with this power of its mean squared difference
LEAST_DIFFERENCE = 1e-4
UNITS_AT_ONCE = 2048


def missing_ends(seen: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The `(unit, step)` values in a long stretch before the first that was `seen`, or after the last."""
    first, last = days[seen.argmax(axis=1), None], days[::-1][seen[:, ::-1].argmax(axis=1), None]
    long = max(SHORT_BY_DAYS, SHORT_BY_SHARE * np.ptp(days))
    late, early = first - days[0] > long, days[-1] - last > long
    missing = (late & (days < first)) | (early & (days > last))
    return np.asarray(missing & ((late | early).mean() >= FEWEST_SHORT))


def borrowed(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """The `(unit, step, band)` values, with a weighted mean of other units' where they are `missing`."""
    flat, known = values.reshape(len(values), -1).copy(), ~missing.repeat(values.shape[2], axis=1)
    donors = np.random.default_rng(0).permutation(len(flat))[:MOST_DONORS]
    they_have = known[donors].astype(float)
    theirs, takers = flat[donors] * they_have, np.flatnonzero(missing.any(axis=1))
    for first in range(0, len(takers), UNITS_AT_ONCE):
        rows = takers[first : first + UNITS_AT_ONCE]
        have = known[rows].astype(float)
        own, shared = flat[rows] * have, have @ they_have.T
        squares = own**2 @ they_have.T - 2 * own @ theirs.T + have @ (theirs**2).T
        weights = (shared / np.maximum(squares, LEAST_DIFFERENCE * np.maximum(shared, 1))) ** SHARPNESS
        totals = weights @ they_have
        flat[rows] = np.divide(weights @ theirs, totals, out=flat[rows], where=~known[rows] & (totals > 0))
    return flat.reshape(values.shape)
