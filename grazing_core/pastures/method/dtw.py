"""Dynamic time warping (DTW) distances and barycentres for series shaped `(n, time, band)`.

The distance is the square root of the least sum of squared gaps along a warping path, as in tslearn.
`warp_limit` is the Sakoe-Chiba radius in steps: 0 gives the Euclidean distance, None sets no limit.

tslearn's cdist_dtw takes over 20 times as long, and every run waits for it, so the kernel is our own.
"""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from grazing_core.errors import InputError
from grazing_core.execution import cores
from grazing_core.imagery.composites import fill_gaps
from grazing_core.pastures.method.dtw_kernel import (
    MOST_UNROLLED,
    ROWS,
    WIDTH,
    Workspace,
    add_aligned,
    pack_distances,
    pair_distances,
)

# Below this share of the values' range, rounding to float32 can exceed 1e-5 of a distance.
NEAR = 0.01
BATCH = 20 * WIDTH
SHARES_PER_CORE = 4
CACHE_LINE = 64
MOST_SERIES = 30_000  # the matrix then takes 7 GB


def dtw_matrix(series: ArrayLike, warp_limit: int | None = None) -> np.ndarray:
    """The `(n, n)` DTW distances between series shaped `(n, time, band)`, or `(n, time)` for one band.

    Gaps (NaN) are filled by linear interpolation, with a warning. A series with no values is refused.

    >>> spikes = [[0, 1, 0, 0], [0, 0, 1, 0]]
    >>> float(dtw_matrix(spikes, warp_limit=1)[0, 1])
    0.0
    """
    values = _checked(series)
    radius = _radius(warp_limit, values.shape[1])
    if len(values) == 0:
        return np.zeros((0, 0))
    # DTW ignores a shift common to all series and follows their scale, so float32 needs no more range.
    values = values - values.mean(axis=0).mean(axis=0)
    scale = max(values.max(), -values.min()) or 1.0
    values /= scale
    distances = _all_pairs(values.astype(np.float32), radius)
    np.fill_diagonal(distances, np.inf)
    near = np.flatnonzero(distances.min(axis=1) < NEAR)
    np.fill_diagonal(distances, 0)
    if len(near):
        distances[np.ix_(near, near)] = _all_pairs(values[near], radius)
    distances *= scale
    return distances


def dtw_between(series: np.ndarray, others: np.ndarray, warp_limit: int | None = None) -> np.ndarray:
    """The `(len(series), len(others))` float32 distances between two sets without gaps."""
    others = np.ascontiguousarray(others, np.float32)
    series = np.asarray(series, np.float32)
    radius = _radius(warp_limit, series.shape[1])
    distances = np.empty((len(series), len(others)), np.float32)

    def measure(starts: range) -> None:
        workspace = _workspace(series, ROWS + 1)
        for start in starts:
            rows = slice(start, start + BATCH)
            pack_distances(others, _packs(series[rows]), radius, workspace, distances[rows])

    _share_rows(measure, len(series), BATCH)
    return distances


def refine_barycentre(series: np.ndarray, centre: np.ndarray, warp_limit: int | None = None) -> np.ndarray:
    """One step of DTW barycentre averaging (Petitjean et al. 2011), starting from `centre`."""
    centre = np.ascontiguousarray(centre, np.float32)
    series = np.asarray(series, np.float32)
    radius = _radius(warp_limit, len(centre))
    sums = np.zeros((len(centre), centre.shape[1] + 1))
    add_aligned(centre, _packs(series), len(series), radius, _workspace(series, len(centre) + ROWS), sums)
    return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)


def _checked(series: ArrayLike) -> np.ndarray:
    try:
        values = np.ascontiguousarray(np.ma.asarray(series, np.float64).filled(np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"Series must be numbers of one length, shaped (n, time, band): {error}") from error
    if values.ndim == 2:
        values = values[:, :, None]
    if values.ndim != 3 or 0 in values.shape[1:]:
        raise InputError(f"Series must be shaped (n, time, band), not {values.shape}.")
    if len(values) > MOST_SERIES:
        raise InputError(
            f"A full matrix takes at most {MOST_SERIES:,} series, not {len(values):,}. "
            "Pass a sample, or use cluster_pastures, which avoids the full matrix."
        )
    finite = np.isfinite(values)
    if finite.all():
        return values
    empty = np.flatnonzero(~np.all(finite.any(axis=1), axis=1))
    if len(empty):
        raise InputError(f"Series {empty[:10].tolist()} have a band with no values. Leave them out.")
    gappy = np.flatnonzero(~finite.all(axis=(1, 2)))
    warnings.warn(f"Gaps were interpolated in {len(gappy)} series, from number {gappy[0]}.", stacklevel=3)
    return np.ascontiguousarray(fill_gaps(np.where(finite, values, np.nan).swapaxes(0, 1)).swapaxes(0, 1))


def _radius(warp_limit: int | None, steps: int) -> int:
    if warp_limit is None or warp_limit >= steps:
        return steps
    if warp_limit < 0 or warp_limit % 1:
        raise InputError(f"The warp limit is a whole number of steps, 0 or more, not {warp_limit}.")
    return int(warp_limit)


def _all_pairs(values: np.ndarray, radius: int) -> np.ndarray:
    distances, packs = np.empty((len(values), len(values))), _packs(values)

    def measure(starts: range) -> None:
        pair_distances(values, packs, np.array(starts), radius, _workspace(values, ROWS + 1), distances)

    _share_rows(measure, len(values), WIDTH)
    return distances


def _share_rows(work: Callable[[range], None], count: int, batch: int) -> None:
    """Deal `count` rows in batches to shares, in turn, which balances a triangle too.

    Each thread takes the next share when it is free, so a busy or slow core holds nothing up.
    """
    batches = -(-count // batch)
    threads, turns = min(cores(), batches), min(SHARES_PER_CORE * cores(), batches)
    shares = iter([range(turn * batch, count, turns * batch) for turn in range(turns)])

    def work_through() -> None:
        for share in shares:
            work(share)

    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(work_through) for _ in range(threads - 1)]
        work_through()
        for other in others:
            other.result()


def _workspace(series: np.ndarray, rows: int) -> Workspace:
    _, steps, bands = series.shape
    slots = (0,) * bands if bands <= MOST_UNROLLED else np.empty(bands)
    table = _aligned((rows, steps + 1, WIDTH), series.dtype)
    starts = np.arange(steps + ROWS) % rows * table[0].size
    return Workspace(table, starts, np.array([0, np.inf], series.dtype), slots)


def _packs(members: np.ndarray) -> np.ndarray:
    """As `(pack, time, band, lane)`, with zeros in the last pack's spare lanes."""
    whole, rest = divmod(len(members), WIDTH)
    packs = _aligned((whole + bool(rest), *members.shape[1:], WIDTH), members.dtype)
    by_lane = packs.transpose(0, 3, 1, 2)
    by_lane[:whole] = members[: whole * WIDTH].reshape(whole, WIDTH, *members.shape[1:])
    by_lane[whole:, :rest] = members[whole * WIDTH :]
    return packs


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + WIDTH, dtype)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)
