"""Import, detect and plan for a simulated country, at two sizes ten times apart."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Cost, command
from harness.country import write_country


def build(folder: Path, count: int) -> dict[str, Cost]:
    """Makes the project `folder`/project."""
    # In a process of its own, since the commands would inherit this one's peak memory.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_country, folder, count).result()
    fields, series = folder / "parcels.gpkg", folder / "series.parquet"
    project = folder / "project"
    return {
        "init": command("init", project, "--fields", fields),
        "import": command("import", project, series),
        "detect": command("detect", project),
        "plan": command("plan", project, "--visit", "4%"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", nargs="*", type=int, default=[10_000, 100_000])
    for count in parser.parse_args().fields:
        with TemporaryDirectory() as folder:
            costs = build(Path(folder), count)
        steps = ", ".join(
            f"{name} {cost.seconds:.1f} s ({cost.gigabytes:.2f} GB)" for name, cost in costs.items()
        )
        print(f"{count:,} fields: {sum(cost.seconds for cost in costs.values()):.1f} s. {steps}", flush=True)


if __name__ == "__main__":
    main()
