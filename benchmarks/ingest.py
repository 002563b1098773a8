"""A country's fields and a season of series: `init` and `import` against a plain read and write."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import shapely

BANDS = {"B02": 400, "B03": 700, "B04": 500, "B05": 1200, "B06": 3000, "B07": 3600, "B08": 3900}
BANDS |= {"B11": 2000, "B12": 1000}
DATES = pd.date_range("2023-04-01", "2023-10-31", freq="5D")
PLAIN = "import pandas as pd; pd.read_{0}({1!r}).to_parquet({1!r} + '.out')"


def write_inputs(folder: Path, count: int) -> None:
    """Simulated twelve-sided fields, with series in date order as a service would export them."""
    rng = np.random.default_rng(0)
    ids = pd.array([f"F{number:07d}" for number in rng.permutation(count)])
    rows, columns = np.divmod(np.arange(count), 400)
    shapes = shapely.buffer(shapely.points(400_000 + 250 * columns, 6_200_000 + 250 * rows), 90, quad_segs=3)
    gpd.GeoDataFrame({"field_id": ids}, geometry=shapes, crs=3006).to_file(folder / "fields.gpkg")
    size = count * len(DATES)
    series = pd.DataFrame(
        {
            "field_id": ids.take(np.tile(np.arange(count), len(DATES))),
            "date": DATES.repeat(count).astype("date32[pyarrow]"),
            **{band: (level * rng.uniform(0.7, 1.3, size)).round() / 1e4 for band, level in BANDS.items()},
            "clear": rng.random(size) < 0.6,
        }
    )
    series.to_parquet(folder / "series.parquet")
    pyarrow.csv.write_csv(pa.Table.from_pandas(series), folder / "series.csv")


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds of CPU and gigabytes at the peak, of one Python process."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=100_000)
    count = parser.parse_args().fields
    results = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        measure("-c", f"from benchmarks.ingest import *; write_inputs(Path({name!r}), {count})")
        for kind in ("parquet", "csv"):
            project, series = folder / kind, folder / f"series.{kind}"
            results["init"] = measure(
                "-m", "grazing_core", "init", project, "--fields", folder / "fields.gpkg"
            )
            results[f"import {kind}"] = measure("-m", "grazing_core", "import", project, series)
            results[f"  pandas: read {kind}, write Parquet"] = measure("-c", PLAIN.format(kind, str(series)))
        results["import csv again"] = measure("-m", "grazing_core", "import", project, series)
    print(f"{count:,} simulated fields, {len(DATES)} dates, {len(BANDS)} bands")
    print(pd.DataFrame(results, index=["CPU s", "peak GB"]).T.round(2).to_string())


if __name__ == "__main__":
    main()
