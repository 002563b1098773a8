"""The paper's whole study against a plain script, and a change of k or method, on a simulated farm."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import rasterio

from benchmarks import pastures_plain
from benchmarks.measuring import timed
from benchmarks.pastures_farm import FIRST_YEAR, farm
from grazing_core import cluster_pastures
from grazing_core.project.folder import Project


def ours(project: Project, kinds: np.ndarray) -> pd.DataFrame:
    grid, reference = project.imagery().grid_over(), project.root / "kinds.tif"
    with rasterio.open(
        reference, "w", "GTiff", *kinds.shape, 1, str(grid.crs), grid.transform, "uint8"
    ) as raster:
        raster.write(kinds.astype(np.uint8), 1)
    result = cluster_pastures(project, segment_ha=0.82, paper=True, reference=reference, compare=True)
    return pd.DataFrame(result["comparison"]).assign(segments=result["unit_count"])


def plain(project: Project, kinds: np.ndarray) -> pd.DataFrame:
    imagery = project.imagery()
    periods = [
        (f"{year}-01-01", f"{year + 1}-12-31") for year in range(FIRST_YEAR, imagery.dates()[-1].year, 2)
    ]
    return pastures_plain.study(partial(imagery.read, imagery.grid_over()), periods, kinds)


def report(name: str, study: Callable[[], pd.DataFrame]) -> float:
    started = time.process_time()
    seconds, scores = timed(study)
    work = (
        f"{len(scores)} clusterings of {scores['segments'][0]} segments, mean NMI {scores['nmi'].mean():.2f}"
    )
    print(f"{name:16} {seconds:7.1f} s ({time.process_time() - started:.1f} s of CPU), {work}", flush=True)
    return seconds


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--hectares", type=float, default=200, help="the paper's second site has 1590")
    parser.add_argument("--years", type=int, default=8)
    parser.add_argument(
        "--no-plain", action="store_true", help="the plain script takes 20 minutes on 1590 ha"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        small = farm(Path(folder) / "small", 12, 2)
        project, kinds = farm(Path(folder) / "farm", options.hectares, options.years)
        ours(*small)  # compiles
        seconds = report("Grazing Monitor", partial(ours, project, kinds))
        for method, k in [("kmedoids", 2), ("kmedoids", 4), ("hierarchical", 3), ("consensus", 3)]:
            change = partial(cluster_pastures, project, k, segment_ha=0.82, paper=True, method=method)
            started, waited = time.process_time(), timed(change)[0]
            print(f"  then {method}, k = {k}: {waited:.2f} s ({time.process_time() - started:.2f} s of CPU)")
        if not options.no_plain:
            plain(*small)
            print(f"Speed-up: {report('Plain script', partial(plain, project, kinds)) / seconds:.1f}x")


if __name__ == "__main__":
    main()
