"""`dtw_matrix` against tslearn and dtaidistance, all compiled, on random walks.

tslearn is far the slowest, so it gets a part of the series, and its time is scaled up by the pairs. It is
credited with every core, since its own `n_jobs` makes it slower.
"""

import math
from argparse import ArgumentParser
from functools import partial

import numpy as np
from dtaidistance import dtw, dtw_ndim
from tslearn.metrics import cdist_dtw

from benchmarks.measuring import best_of, timed
from grazing_core import dtw_matrix
from grazing_core.execution import cores

PART = 100
QUICK = [(600, 24, 1), (600, 24, 10), (900, 24, 4), (900, 24, 10), (750, 36, 6), (600, 60, 10), (600, 12, 10)]
SLOW = [(900, 150, 1), (900, 150, 10), (2000, 24, 10), (2000, 60, 10)]


def by_dtaidistance(series: np.ndarray) -> np.ndarray:
    if series.shape[2] == 1:
        return dtw.distance_matrix_fast(np.ascontiguousarray(series[:, :, 0]))
    return dtw_ndim.distance_matrix_fast(series)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add the largest shapes, which take minutes")
    print("series dates bands   ours s  tslearn s  dtaidistance s  speed-up  largest relative error")
    for shape in QUICK + SLOW if parser.parse_args().all else QUICK:
        series = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
        for compiled in (dtw_matrix, cdist_dtw, by_dtaidistance):
            compiled(series[:40])
        seconds, ours = best_of(15, partial(dtw_matrix, series))
        on_part, expected = timed(partial(cdist_dtw, series[:PART]))
        tslearn = on_part * math.comb(len(series), 2) / math.comb(PART, 2) / cores()
        dtaidistance, _ = best_of(2, partial(by_dtaidistance, series))
        error = np.abs(ours[:PART, :PART] - expected)[expected > 0] / expected[expected > 0]
        print(
            f"{shape[0]:6} {shape[1]:5} {shape[2]:5} {seconds:8.4f} {tslearn:10.2f} {dtaidistance:15.2f} "
            f"{min(tslearn, dtaidistance) / seconds:8.1f}x {error.max():10.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
