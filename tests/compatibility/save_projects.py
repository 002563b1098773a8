"""Saves simulated projects in today's format, once for each new format, for later releases to open.

    PYTHONPATH=tests python -m compatibility.save_projects

`project` holds every kind of part, result and record. `national` kept only the series of its fetch. Under
`expected` is what each export gave.
"""

import shlex
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from support import workshop
from support.workshop import YEAR

import grazing_core as grazing
from grazing_core import cli
from grazing_core.project.folder import FORMAT
from grazing_core.resources import DATA
from harness.stac_server import StacServer

ARCHIVE = Path(__file__).resolve().with_name(f"format-{FORMAT}.zip")
FURTHER = f"""
label p events.csv
import p series.csv
undo p
import p corrections.csv dem.tif
train p --model cnn-lstm --source series --folds 2 --epochs 6 --force
outcomes p visited.csv
pastures p --name 1=Ryegrass "2=Native pasture"
rules p rules.toml
review-rule p F0003 "Late cut" met --note receipt --by tester
report-wording p wording.toml
update p
grass-area p --points 100
close p --year {YEAR}
"""
NATIONAL = """
init national --fields fewer.gpkg
fetch national --years 2023 --sensors optical --keep series --stac-url {url}
detect national
"""
EXPORTS = {
    "project": (
        "fields series labels recorded-events verdicts events reviews checks rule-reviews plan outcomes "
        "pastures pasture-paddocks grassland grass-sample"
    ),
    "national": "series verdicts",
}


def run(lines):
    for line in lines.strip().splitlines():
        assert cli.main(shlex.split(line)) == 0, line


def build(saved):
    workshop.DEFINITION = replace(workshop.DEFINITION, width_m=660, height_m=600, field_ha=0.6)
    workshop.build()
    pd.read_csv("series.csv").assign(NDVI=0.5).to_csv("corrections.csv", index=False)
    shutil.copy(DATA / "examples/rules.toml", ".")
    Path("wording.toml").write_text('language = "de"\ntitle = "Ihr Grünland, $season"\n', encoding="utf-8")
    run(FURTHER)
    with StacServer() as server:
        workshop.publish_scenes(server)
        run(NATIONAL.format(url=server.url))
    for name, folder in (("project", "p"), ("national", "national")):
        expected = saved / "expected" / name
        expected.mkdir(parents=True)
        for what in EXPORTS[name].split():
            table = pd.DataFrame(grazing.table(folder, what)).drop(columns="geometry", errors="ignore")
            table.to_parquet(expected / f"{what}.parquet")
        shutil.copytree(folder, saved / name)


if __name__ == "__main__":
    assert not ARCHIVE.exists(), "A saved format is never rebuilt."
    with TemporaryDirectory() as folder, chdir(folder):
        build(Path("saved"))
        shutil.make_archive(ARCHIVE.with_suffix(""), "zip", "saved")
