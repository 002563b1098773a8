"""`detect` on a small and a large project, by command and in Python: `python -m benchmarks.season`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import grazing_core
from benchmarks.country import YEAR, write_country
from benchmarks.measuring import command, timed

SIZES = (100, 10_000, 100_000)


def measure(folder: Path, count: int) -> dict[str, float]:
    project, (parcels, series) = folder / "project", write_country(folder, count)
    command("init", project, "--fields", parcels)
    command("import", project, series)
    cost = command("detect", project)
    # Another day makes it judge again, where the same request would be answered from the stored run.
    in_python, _ = timed(lambda: grazing_core.detect(project, as_of=f"{YEAR}-12-31"))
    return {"command, s": cost.seconds, "command, GB": cost.gigabytes, "again in Python, s": in_python}


def main() -> None:
    rows = {}
    for count in SIZES:
        with TemporaryDirectory() as folder:
            rows[f"{count:,} fields"] = measure(Path(folder), count)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
