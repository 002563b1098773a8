"""`dtw_matrix` against tslearn and dtaidistance, all compiled and on every core, on random walks."""

from argparse import ArgumentParser
from functools import partial

import numpy as np
from dtaidistance import dtw, dtw_ndim
from tslearn.metrics import cdist_dtw

from benchmarks.measuring import best_of, timed
from grazing_core import dtw_matrix

QUICK = [
    (450, 24, 1),
    (450, 24, 10),
    (450, 60, 10),
    (450, 150, 1),
    (450, 150, 10),
    (2000, 24, 1),
    (2000, 24, 10),
]
SLOW = [(1000, 60, 4), (2000, 60, 10), (2000, 150, 1), (2000, 150, 10)]


def by_dtaidistance(series: np.ndarray) -> np.ndarray:
    if series.shape[2] == 1:
        return dtw.distance_matrix_fast(np.ascontiguousarray(series[:, :, 0]))
    return dtw_ndim.distance_matrix_fast(series)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add the largest shapes, which take 20 minutes")
    rivals = (partial(cdist_dtw, n_jobs=-1), by_dtaidistance)
    print("series dates bands   ours s  tslearn s  dtaidistance s  speed-up  largest relative error")
    for shape in QUICK + SLOW * parser.parse_args().all:
        series = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
        for compiled in (dtw_matrix, *rivals):
            compiled(series[:40])
        seconds, ours = best_of(5, partial(dtw_matrix, series))
        (tslearn, expected), (dtaidistance, _) = (timed(partial(rival, series)) for rival in rivals)
        error = np.abs(ours - expected)[expected > 0] / expected[expected > 0]
        print(
            f"{shape[0]:6} {shape[1]:5} {shape[2]:5} {seconds:8.3f} {tslearn:10.2f} {dtaidistance:15.2f} "
            f"{min(tslearn, dtaidistance) / seconds:8.1f}x {error.max():10.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
