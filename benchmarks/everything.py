"""Each feature through the Python API, the command line and the page, on two simulated landscapes.

Neither is the demo: they have another seed and other sizes. Each interface starts from its own copy of the
project. Python has its libraries loaded, a command starts a new process, and the page is timed from the
press of its button until the result is drawn. After a fetch or an import the page goes on to make the
series, which the command leaves to `detect`: "settled" includes that.
"""

import io
import shutil
import time
from argparse import ArgumentParser
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.everything_features import FEATURES, FETCH, Feature
from benchmarks.measuring import command, timed
from grazing_core import cli
from grazing_core.demo.method.definition import Definition
from grazing_core.demo.method.landscape import Landscape
from grazing_core.demo.method.satellites import Satellites
from grazing_core.demo.workflow import steps
from grazing_core.intake.page import holdings
from grazing_core.intake.page.fetching import last_season_years
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.seasons import Season
from harness import browser, stac_items, stac_server

YEARS = (2023, 2024)
RECENT = last_season_years(Season())[0]
SIDES_M = {"small": 1260, "large": 4020}
FETCHED_DATES = 36
# A person looks at a page before pressing its button, and meanwhile the job's process loads its libraries.
READING_SECONDS = 2
PATIENCE_SECONDS = 600


def write_inputs(side_m: int, folder: Path) -> Definition:
    definition = replace(
        Definition.load(),
        seed=2027,
        width_m=side_m,
        height_m=side_m,
        roads=side_m // 600,
        farmsteads=side_m // 200,
        rain=dict.fromkeys(map(str, YEARS), 1.0),
        change_years=[],
        no_activity_share=0.2,
        labelled_years=list(YEARS),
        labelled_share=600 / side_m,
    )
    landscape = Landscape.simulate(definition)
    (folder / "scenes").mkdir(parents=True)
    steps.write_fields(landscape, folder / "fields.gpkg")
    steps.write_elevation(landscape, folder / "scenes" / "dem.tif")
    for year in YEARS:
        steps.write_scenes(Satellites.over(landscape), year, folder / "scenes")
    landscape.grass_samples().to_file(folder / "samples.gpkg")
    landscape.labels().to_csv(folder / "labels.csv", index=False)
    print(f"{len(landscape.fields())} fields on {side_m**2 / 1e4:,.0f} ha, {len(landscape.labels())} labels")
    return definition


def publish_scenes(server: Any, definition: Definition) -> None:
    grid, random = definition.grid().pad(12), definition.random("scenes")
    for day in pd.date_range(f"{RECENT}-04-01", periods=FETCHED_DATES, freq="5D").astype(str):
        red, nir = random.integers(1200, 2000, grid.shape), random.integers(3000, 6000, grid.shape)
        stac_items.planetary(server, day, red, nir, geobox=grid)


def in_python(arguments: list[str]) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if cli.main(arguments):
            raise RuntimeError(errors.getvalue())


def on_page(tab: Any, feature: Feature, project: Path, inputs: Path, catalogue: str) -> dict[str, float]:
    browser.settle(tab)
    button = feature.prepare(tab, inputs, catalogue)
    button.wait_for()
    tab.wait_for_timeout(READING_SECONDS * 1000)
    start = time.perf_counter()
    if not feature.result:
        with tab.expect_download():
            button.click()
        return dict.fromkeys(("page", "settled"), time.perf_counter() - start)
    button.click()
    while not any(project.glob(feature.result)):
        if time.perf_counter() - start > PATIENCE_SECONDS:
            raise RuntimeError(tab.get_by_test_id("stAlert").all_inner_texts())
        time.sleep(0.05)
    if jobs := [job for job in Job.all(project) if job.folder.name != holdings.JOB]:
        while (status := jobs[0].status()) and status.state == "running":
            time.sleep(0.05)
        tab.get_by_test_id("stAlertContentSuccess").first.wait_for()
    browser.settle(tab)
    seconds = {"page": time.perf_counter() - start - browser.SETTLING_SECONDS}
    if not tab.get_by_role("button", name="Cancel").count():
        return seconds | {"settled": seconds["page"]}
    tab.get_by_role("button", name="Cancel").first.wait_for(state="detached")
    browser.settle(tab)
    return seconds | {"settled": time.perf_counter() - start - browser.SETTLING_SECONDS}


def measure(side_m: int, folder: Path, chromium: Any, skipped: list[str]) -> pd.DataFrame:
    inputs, state, rows = folder / "inputs", Project.create(folder / "start").root, {}
    definition = write_inputs(side_m, inputs)
    with stac_server.StacServer() as catalogue, browser.server(state, GRAZING_HOME=str(folder)) as address:
        publish_scenes(catalogue, definition)
        for number, feature in enumerate(one for one in FEATURES if one.name not in skipped):
            by_command, by_python, by_page = (
                shutil.copytree(state, folder / f"{way}-{number}") for way in ("command", "python", "page")
            )
            line = partial(
                feature.line.format, files=inputs, catalogue=catalogue.url, year=YEARS[-1], recent=RECENT
            )
            row = {"command": command(*line(project=by_command).split()).seconds}
            if "Python" not in skipped:
                row["Python"] = timed(partial(in_python, line(project=by_python).split()))[0]
            tab = browser.new_tab(chromium)
            tab.goto(f"{address}/{feature.page.removeprefix('overview')}?project={by_page}")
            row |= on_page(tab, feature, by_page, inputs, catalogue.url)
            tab.close()
            rows[feature.name] = row
            print(feature.name, {way: round(seconds, 1) for way, seconds in row.items()}, flush=True)
            # Fetched noise would spoil what follows.
            state = state if feature is FETCH else by_command
    return pd.DataFrame(rows).T.filter(["Python", "command", "page", "settled"])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIDES_M, default=list(SIDES_M))
    parser.add_argument("--skip", nargs="+", default=[], metavar="FEATURE", help="such as train, or Python")
    options, tables = parser.parse_args(), {}
    with TemporaryDirectory() as scratch, browser.chromium() as chromium:
        for size in options.sizes:
            tables[size] = measure(SIDES_M[size], Path(scratch) / size, chromium, options.skip)
    print("Seconds", pd.concat(tables, axis=1).round(1).to_string(), sep="\n")


if __name__ == "__main__":
    main()
