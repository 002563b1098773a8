"""Each step of an inspection season on a simulated country, at two sizes ten times apart.

python -m benchmarks.inspection_speed [FIELDS...]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import grazing_core as grazing
from benchmarks.measuring import timed
from benchmarks.national import build

SHEETS = 100


def season_steps(project: Path, folder: Path) -> dict[str, Callable[[], object]]:
    def return_sheet() -> None:
        grazing.table(project, "plan").assign(outcome="grazed").to_csv(folder / "filled.csv", index=False)
        grazing.outcomes(project, folder / "filled.csv")

    def write_report() -> None:
        grazing.report(project, fields=grazing.table(project, "plan")["field_id"][:SHEETS].tolist())

    return {
        "simulate": lambda: grazing.simulate(project),
        "plan 4% of holdings": lambda: grazing.plan(project, visit="4%", holding_column="holding"),
        "plan 4% of fields": lambda: grazing.plan(project, visit="4%", seed=1),
        "export to Excel": lambda: grazing.export(project, "plan", folder / "plan.xlsx"),
        "export to KML": lambda: grazing.export(project, "plan", folder / "plan.kml"),
        f"report of {SHEETS} sheets": write_report,
        "fill in and import the sheet": return_sheet,
    }


def main(sizes: list[int]) -> None:
    seconds = {}
    for count in sizes:
        with TemporaryDirectory() as name:
            build(Path(name), count)
            steps = season_steps(Path(name) / "project", Path(name))
            seconds[f"{count:,} fields, s"] = {step: timed(work)[0] for step, work in steps.items()}
    print(pd.DataFrame(seconds).round(2).to_string())


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
