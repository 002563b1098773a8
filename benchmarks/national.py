"""A simulated country: the whole run with rules, a weekly update, and the same run with more years.

With `--released`, a checkout of release 0.1.0 does the same work from the same files. It has no rules, and
its weekly update is an import and `detect`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Cost, command
from harness.country import write_country, write_years


def write_inputs(folder: Path, count: int, years: int = 1, seed: int = 0) -> None:
    # In a process of its own, since the commands would inherit this one's peak memory.
    with ProcessPoolExecutor(1) as pool:
        if not (folder / "week.parquet").exists():
            pool.submit(write_country, folder, count, seed).result()
        if years > 1 and not (path := folder / f"{years}-years.parquet").exists():
            pool.submit(write_years, path, count, years, seed).result()


def whole_run(project: Path, series: Path, released: Path | None = None) -> dict[str, Cost]:
    """The other inputs lie beside `series`. Rules are checked when the plan needs them."""
    run, inputs = partial(command, code=released), series.parent
    costs = {"init": run("init", project, "--fields", inputs / "parcels.gpkg")}
    if not released:
        costs["rules"] = run("rules", project, inputs / "rules.toml")
    costs["import"] = run("import", project, series)
    costs["detect"] = run("detect", project)
    return costs | {"plan": run("plan", project, "--visit", "4%")}


def weekly_update(project: Path, week: Path, released: Path | None) -> dict[str, Cost]:
    run, verb = partial(command, code=released), "detect" if released else "update"
    return {"import": run("import", project, week), verb: run(verb, project)}


def build(folder: Path, count: int) -> None:
    """Makes the project `folder`/project."""
    write_inputs(folder, count)
    whole_run(folder / "project", folder / "series.parquet")


def show(title: str, costs: dict[str, Cost], whole: float | None = None) -> float:
    seconds, peak = sum(cost.seconds for cost in costs.values()), max(c.gigabytes for c in costs.values())
    steps = ", ".join(
        f"{name} {cost.seconds:.1f} s ({cost.gigabytes:.2f} GB)" for name, cost in costs.items()
    )
    share = f", {seconds / whole:.0%} of the whole run" if whole else ""
    print(f"  {title}: {seconds:.1f} s, {peak:.2f} GB{share}. {steps}", flush=True)
    return seconds


def measure(inputs: Path, projects: Path, years: int, released: Path | None) -> None:
    print("Release 0.1.0" if released else "This code", flush=True)
    files = {"One year": "series.parquet"}
    if years > 1:
        files[f"{years} years in one file"] = f"{years}-years.parquet"
    for title, name in files.items():
        whole = show(title, whole_run(projects / title, inputs / name, released))
        show(
            "  then one more date", weekly_update(projects / title, inputs / "week.parquet", released), whole
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=1_000_000, help="each has twenty dates a year")
    parser.add_argument("--years", type=int, default=3, help="of the longer run, which 1 leaves out")
    parser.add_argument("--released", type=Path, help="a checkout of release 0.1.0")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the files for another run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with nullcontext(options.inputs) if options.inputs else TemporaryDirectory() as name:
        write_inputs(inputs := Path(name).resolve(), options.fields, options.years, options.seed)
        print(f"{options.fields:,} fields")
        for released in (None, options.released.resolve()) if options.released else (None,):
            with TemporaryDirectory(dir=inputs) as projects:
                measure(inputs, Path(projects), options.years, released)


if __name__ == "__main__":
    main()
