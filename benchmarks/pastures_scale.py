"""Time and memory of `grazing pastures` on 50,000 simulated units, with ten bands and 30 dates a year."""

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import command
from benchmarks.pastures_farm import FIRST_YEAR, dates_of, farm, green_cover, reflectance
from grazing_core.project.folder import Project
from harness import builders

UNITS = 50_000
SEGMENT_HA = 0.1


def with_imagery(folder: Path, years: int) -> None:
    farm(folder, UNITS * SEGMENT_HA, years)


def with_series(folder: Path, years: int) -> None:
    rng = np.random.default_rng(0)
    dates = pd.DatetimeIndex(np.concatenate([dates_of(FIRST_YEAR + year) for year in range(years)]))
    cover = green_cover(rng.integers(3, size=UNITS), dates, rng).T.ravel()
    ids = pd.Index([f"f{number:05}" for number in range(UNITS)])
    rows = {"field_id": ids.repeat(len(dates)), "date": np.tile(dates, UNITS), **reflectance(cover)}
    series = pd.DataFrame(rows).assign(clear=rng.random(len(cover)) > 0.2)
    builders.supply(Project.create(folder, simulated=True), "imported_series", series)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=2)
    for name, build in (
        ("segments of 0.1 ha, from imagery", with_imagery),
        ("fields, from series", with_series),
    ):
        with TemporaryDirectory() as folder:
            # In another process, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as builder:
                builder.submit(build, Path(folder), parser.parse_args().years).result()
            cost = command("pastures", folder, "--segment-ha", SEGMENT_HA)
            print(f"{UNITS:,} {name}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
