"""The manual's commands and Python examples, run as written on a simulated landscape.

The catalogue and the Dask scheduler are on loopback, and the grass map's network trains for fewer steps.
"""

import re
import shlex
import shutil
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from support.dask_cluster import Cluster
from support.workshop import DEFINITION, YEAR

import grazing_core
from grazing_core import cli
from grazing_core.demo.method.landscape import Landscape
from grazing_core.demo.method.satellites import Satellites
from grazing_core.demo.workflow import steps
from grazing_core.resources import ROOT
from harness import stac_items
from harness.stac_server import StacServer

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models/starter/README.md"]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = {
    f"{page.stem}-{number}": (language, text)
    for page in PAGES
    for number, (language, text) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")), 1)
    # The recipes for other services' clients need those services.
    if (language == "python" and "grazing_core" in text) or re.search("^grazing ", text, re.MULTILINE)
}
# What the reader is told to fill in, once it is exported.
FILLED_IN = {
    "visits.xlsx": ("outcome", ["grazed", "no activity"]),
    "points.xlsx": ("cover", ["grass", "other"]),
}


@pytest.fixture(scope="module")
def landscape():
    return Landscape.simulate(DEFINITION)


@pytest.fixture(scope="module")
def readers_files(landscape, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    for name in ("parcels.gpkg", "paddocks.gpkg"):
        steps.write_fields(landscape, folder / name)
    gpd.GeoSeries([shapely.box(*DEFINITION.bounds)], crs=DEFINITION.crs).to_file(folder / "area.gpkg")
    steps.write_elevation(landscape, folder / "dem.tif")
    steps.write_land_use(landscape, YEAR, folder / "land-use.tif")
    (folder / "scenes").mkdir()
    steps.write_scenes(Satellites.over(landscape), YEAR, folder / "scenes")
    landscape.grass_samples().to_file(folder / "samples.gpkg")
    landscape.labels().to_csv(folder / "labels.csv", index=False)
    shutil.copytree(ROOT / "data/examples", folder / "data/examples")
    return folder


@pytest.fixture(scope="module")
def catalogue(landscape):
    cubes = Satellites.over(landscape).optical(YEAR)
    with StacServer() as server:
        for step, day in enumerate(pd.DatetimeIndex(cubes[10]["time"]).strftime("%Y-%m-%d")):
            red, nir = (cubes[10][band].values[step] + 1000 for band in ("B04", "B08"))
            classes = cubes[20]["SCL"].values[step].repeat(2, 0).repeat(2, 1)
            stac_items.planetary(server, day, red, nir, classes, geobox=DEFINITION.grid())
        yield server.url


@pytest.fixture(scope="module")
def scheduler():
    with Cluster() as dask:
        dask.staff(1)
        yield dask.address


def on_loopback(words, request):
    if "--scheduler" in words:
        words[words.index("--scheduler") + 1] = request.getfixturevalue("scheduler")
    if words[0] in ("fetch", "check-catalogue"):
        cli.build_parser().parse_args(words)
        if "--provider" in words:
            del words[words.index("--provider") : words.index("--provider") + 2]
        words += ["--stac-url", request.getfixturevalue("catalogue")]
    if words[0] == "check-catalogue":
        grass = request.getfixturevalue("landscape").grass_samples().query("cover == 'grass'").to_crs(4326)
        words += ["--year", str(YEAR), "--at", *map(str, grass.geometry.iloc[0].coords[0])]
    return words


def fill_in(name):
    column, answers = FILLED_IN[name]
    sheet = pd.read_excel(name, engine="calamine", dtype=str)
    sheet[column] = [answers[row % 2] for row in range(len(sheet))]
    sheet.to_excel(name, index=False)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, readers_files, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "here"))
    monkeypatch.setattr("grazing_core.grassland.method.cnn.STEPS", 25)
    language, text = EXAMPLES[name]
    if language == "python":
        exec(compile(text, name, "exec"), {})
        return
    for program, *words in (shlex.split(line, comments=True) for line in text.splitlines()):
        assert program == "grazing"
        if words[0] == "app":  # The browser tests start it.
            cli.build_parser().parse_args(words)
            continue
        assert cli.main(on_loopback(words, request)) == 0, capsys.readouterr().err
        if words[0] == "export" and words[-1] in FILLED_IN:
            fill_in(words[-1])


def test_every_command_and_function_is_listed():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    commands = re.findall(r"^    ([a-z][a-z-]+)", cli.build_parser().format_help(), re.MULTILINE)
    assert len(commands) > 15
    assert {*commands, *grazing_core.__all__} - {"cluster"} <= set(re.findall(r"`([\w-]+)`", page))


def test_the_exports_have_the_listed_columns(readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(readers_files)
    grazing_core.init(tmp_path, "parcels.gpkg")
    grazing_core.import_data(tmp_path, "scenes")
    grazing_core.label(tmp_path, "labels.csv")
    grazing_core.rules(tmp_path, "data/examples/rules.toml")
    grazing_core.plan(tmp_path, visit="10%")
    grazing_core.cluster_pastures(tmp_path)
    grazing_core.map_grassland(tmp_path, "samples.gpkg", grass="grass", compare=False)
    listing = (ROOT / "docs/commands.md").read_text(encoding="utf-8").partition("## Exports")[2]
    rows = [re.findall(r"`([\w-]+)`", line) for line in listing.splitlines() if line.startswith("| `")][1:]
    assert len(rows) >= 11
    for what, *columns in rows:
        assert set(columns) <= set(grazing_core.table(tmp_path, what)), what


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = Path(page.parent, path) if path else page
        assert target.exists(), path
        if section:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [title.lower().replace(" ", "-") for title in titles]
