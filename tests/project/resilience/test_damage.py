"""A damaged or newer project or model is refused in plain words, and `repair` makes the project usable."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support.faults import grazing, grazing_here, kill
from support.workshop import BUILD, GRASS_MODEL, YEAR, contents, succeed

from grazing_core import storage
from grazing_core.cli import build_parser
from grazing_core.intake.workflow.repair import SET_ASIDE, repair
from grazing_core.project import runs
from grazing_core.project.folder import Project

EVERY_COMMAND = [
    *BUILD,
    "coverage p",
    "demo p",
    "fetch p --years 2023 --stac-url {catalogue}",
    "grass-area p",
    "grass-compare p",
    "outcomes p visited.csv",
    "plans p",
    "report p --field F0002",
    "simulate p",
    "repair p",
    "history p",
    "undo p",
    "forget p 1",
    "models p",
    "rules p",
    "review-rule p F0002 Late confirm",
    "update p",
    "close p --year 2024",
    "report-wording p",
]
# The dashboard starts anyway, and shows the message on its page.
EXEMPT = {"app", "check-catalogue"}
# For each stored file, a command that depends on it.
READERS = {
    "manifest.json": "export p fields out/a.csv",
    "runs/fields/*/run.json": "export p fields out/a.csv",
    "runs/fields/*/fields.parquet": "export p fields out/a.csv",
    "runs/labels/*/labels.parquet": "export p labels out/a.csv",
    "runs/imagery/*/pieces.parquet": "pastures p --segment-ha 0.5",
    "runs/series/*/series-*.parquet": "export p series out/a.csv",
    "runs/model/*/model.safetensors": "detect p --require grazing",
    "runs/verdicts/*/verdicts.*.parquet": "export p verdicts out/a.csv",
    "runs/plan/*/visits.parquet": "export p plan out/a.csv",
    "runs/grassland/*/map.tif": "export p grassland out/a.tif",
    "tiles/*/B04/zarr.json": "pastures p --segment-ha 0.5",
    "tiles/*/B04/c/0/0/0": "pastures p --segment-ha 0.5",
}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def scramble(path):
    """Flip a few bits all through the file, as a failing disk or a bad copy does."""
    content = bytearray(path.read_bytes())
    for place in range(len(content) // 5, len(content) * 4 // 5, len(content) // 40):
        content[place] ^= 0x81
    path.write_bytes(content)


def lose(path):
    path.unlink()


def assert_refused(line, *words):
    outcome = grazing_here(line)
    assert outcome.refused_clearly, f"grazing {line}\n{outcome.output}"
    assert all(word in outcome.output for word in words), f"grazing {line}\n{outcome.output}"


def test_the_list_of_commands_is_complete():
    offered = next(action.choices for action in build_parser()._actions if action.choices)
    assert {line.split()[0] for line in EVERY_COMMAND} == set(offered) - EXEMPT


@pytest.mark.parametrize(
    ("settings", "words"),
    [("format = 3", ["format 3", "Upgrade"]), ("format = ", ["project.toml", "damaged"])],
    ids=["newer", "damaged"],
)
def test_every_command_refuses_a_project_it_cannot_read_and_leaves_it_alone(
    folder, fetch_line, settings, words
):
    (folder / "p/project.toml").write_text(settings)
    before = {path: path.read_bytes() for path in folder.glob("p/**/*") if path.is_file()}
    for line in EVERY_COMMAND:
        assert_refused(line.format(catalogue=fetch_line.split()[-1]), *words)
    assert {path: path.read_bytes() for path in folder.glob("p/**/*") if path.is_file()} == before


@pytest.mark.parametrize("pattern", READERS)
def test_a_damaged_file_is_named_and_never_gives_a_wrong_result(pattern, folder):
    paths = {path: path.read_bytes() for path in folder.glob(f"p/{pattern}")}
    assert paths
    for harm in (cut_short, scramble, lose):
        for path, content in paths.items():
            path.write_bytes(content)
            harm(path)
        assert_refused(READERS[pattern], "damaged")


def test_repair_changes_nothing_in_a_sound_project(folder):
    before = contents(folder)
    assert repair("p")["damaged"] == []
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("pattern", "remedy"),
    [
        ("manifest.json", []),
        ("runs/verdicts/*/run.json", []),
        ("runs/series/*/series-*.parquet", []),
        ("runs/fields/*/fields.parquet", BUILD[:1]),
        ("runs/imagery/*/pieces.parquet", []),
        ("tiles/*/B04/c/0/0/0", BUILD[1:2]),
        ("runs/model/*/model.safetensors", BUILD[3:4]),
    ],
)
def test_after_repair_and_its_remedy_the_verdicts_are_as_before(pattern, remedy, folder):
    succeed("export p verdicts before.csv")
    path = min(folder.glob(f"p/{pattern}"))
    scramble(path)
    damaged = path.read_bytes()

    result = repair("p")
    assert len(result["damaged"]) == 1
    for line in remedy:
        assert f"grazing {line.split()[0]}" in result.notes[0]
        succeed(line)

    succeed("export p verdicts after.csv")
    assert (folder / "after.csv").read_text() == (folder / "before.csv").read_text()
    assert repair("p")["damaged"] == []
    if pattern != "manifest.json":
        assert damaged in map(Path.read_bytes, filter(Path.is_file, folder.glob(f"p/{SET_ASIDE}/**/*")))


def test_repair_sets_aside_old_runs_whole_and_keeps_what_lies_beside_them(folder):
    succeed("label p events.csv")
    for run in folder.glob("p/runs/*/*"):
        os.utime(run, (0, time.time() - 8 * 86_400))
    (path,) = folder.glob("p/runs/events/*/events.parquet")
    labels = Project.open("p").labels()
    scramble(path)
    damaged = path.read_bytes()
    assert "Run `grazing label` again" in repair("p").notes[0]
    assert [kept.read_bytes() for kept in folder.glob(f"p/{SET_ASIDE}/*/events.parquet")] == [damaged]
    assert Project.open("p").labels().equals(labels)


def test_work_goes_on_after_a_plan_with_outcomes_is_set_aside(folder):
    succeed("outcomes p visited.csv")
    scramble(next(folder.glob("p/runs/plan/*/visits.parquet")))
    repair("p")
    for line in (
        "simulate p",
        "train p --model season --folds 2",
        "plan p --visit 10%",
        "export p outcomes o.csv",
    ):
        succeed(line)


def test_clearing_goes_on_after_the_verdicts_of_a_plan_are_set_aside(folder, monkeypatch):
    project = Project.open("p")
    planned = project.runs.current("verdicts")
    succeed("detect p --prevalence 10%")
    replaced = project.runs.current("verdicts")
    scramble(planned.path / "scores.parquet")  # Later verdicts share its other files.
    assert "earlier result" in repair("p").notes[0]
    monkeypatch.setattr(runs, "GRACE_SECONDS", -1)
    succeed("detect p --prevalence 20%")
    assert not replaced.path.exists()
    succeed("export p plan again.csv")


def test_what_was_supplied_after_a_manifest_was_copied_is_set_aside_and_never_cleared(folder, monkeypatch):
    older = (folder / "p/manifest.json").read_bytes()
    succeed("label p events.csv")
    (folder / "p/manifest.json").write_bytes(older)
    monkeypatch.setattr(runs, "GRACE_SECONDS", -1)
    monkeypatch.setattr(storage, "ABANDONED_SECONDS", -1)
    succeed("import p series.csv")
    assert "manifest may be older" in repair("p").notes[0]
    assert len(list(folder.glob(f"p/{SET_ASIDE}/*/events.parquet"))) == 1


@pytest.mark.parametrize("line", ["repair p", "import p dem.tif"])
def test_what_a_killed_import_left_is_cleared_at_once(folder, line):
    assert grazing(folder, "import p dem.tif", kill, moment=6).code < 0
    assert list(folder.glob(f"p/{storage.UNFINISHED}*"))
    succeed(line)
    assert list(folder.glob(f"p/**/{storage.UNFINISHED}*")) == []


def test_damaged_records_are_named(folder):
    (folder / "p/records.sqlite").write_text("not a database" * 100)
    for line in ("export p verdicts out/a.csv", "outcomes p visited.csv", "repair p"):
        assert_refused(line, "records.sqlite")


def test_damaged_records_do_not_hide_what_else_is_set_aside(folder):
    (folder / "p/records.sqlite").write_text("not a database" * 100)
    next(folder.glob("p/runs/fields/*/fields.parquet")).write_text("not a table")
    assert_refused("repair p", "records.sqlite", "move it away")
    (folder / "p/records.sqlite").unlink()
    assert "grazing init --fields" in " ".join(repair("p").notes)


def test_a_newer_detection_model_asks_for_an_upgrade(folder):
    (path,) = folder.glob("p/runs/model/*/*.safetensors")
    path.write_bytes(path.read_bytes().replace(b'format\\": 2', b'format\\":99'))
    assert_refused(f"detect p --year {YEAR} --require grazing", "format 99", "Upgrade")


def test_a_newer_or_damaged_grassland_model_is_refused(folder):
    saved = next(folder.glob(GRASS_MODEL))
    with safe_open(saved, framework="numpy") as file:
        metadata = {
            name: json.dumps(json.loads(card) | {"format": 99}) for name, card in file.metadata().items()
        }
    save_file(load_file(saved), "newer.safetensors", metadata)
    assert_refused("grassland p --model newer.safetensors", "format 99", "Upgrade")
    for harm in (cut_short, scramble):
        harm(shutil.copy(saved, folder / "harmed.safetensors"))
        assert_refused("grassland p --model harmed.safetensors", "damaged")
