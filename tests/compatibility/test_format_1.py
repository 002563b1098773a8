"""A simulated project that release 0.1.0 saved still opens, whole.

The archive holds the project, and under `expected` what each export gave at the time.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import faults
from support.saved_projects import assert_as_saved
from support.workshop import contents

import grazing_core as grazing
from grazing_core.project.folder import Project

SUPPLIED = ("fields", "labels", "reviews", "outcomes", "plan", "grass-sample", "series")


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def row_for_each_type(paddocks):
    """The shape in which 0.1.0 gave the paddocks' hectares."""
    parts = [
        paddocks.assign(cluster=n, name=paddocks[f"type_{n}_name"], hectares=paddocks[f"type_{n}_ha"])
        for n in (1, 2)
    ]
    return pd.concat(parts).query("hectares > 0").sort_index(kind="stable").reset_index(drop=True)


def test_every_stored_result_opens_as_it_was_saved(saved, monkeypatch):
    monkeypatch.setattr(Project, "outdated", lambda *_: "")
    tables = sorted(saved.glob("expected/*.parquet"))
    assert len(tables) == 12
    for path in tables:
        found = grazing.table(saved / "project", path.stem)
        assert_as_saved(row_for_each_type(found) if path.stem == "pasture-paddocks" else found, path)
    assert grazing.repair(saved / "project")["damaged"] == []


def test_results_are_made_again_from_its_imagery_and_models_and_keep_what_was_entered(saved):
    project = Project.open(saved / "project")
    assert "Another version" in project.outdated(project.runs.current("grassland"))
    assert grazing.detect(project)["model"] == "cnn-lstm"
    for what in (*SUPPLIED, "grassland"):
        assert_as_saved(grazing.table(project, what), saved / "expected" / f"{what}.parquet")
    before, after = pd.read_parquet(saved / "expected/verdicts.parquet"), grazing.table(project, "verdicts")
    entered = ["field_id", "year", "reviewed_by", "review_note"]
    pd.testing.assert_frame_equal(after[entered], before[entered], check_dtype=False, check_categorical=False)
    # Cuts come from today's starter, so the ensemble's own word shows only where neither release saw one.
    uncut = ((before["cuts"] == 0) & (after["cuts"] == 0)).fillna(False)
    assert uncut.sum() >= 5
    assert after["p_no_activity"][uncut].tolist() == pytest.approx(
        before["p_no_activity"][uncut].tolist(), abs=1e-3
    )
    names = pd.read_parquet(saved / "expected/pastures.parquet")["name"]
    assert set(grazing.table(project, "pastures")["name"]) >= set(names) - {""}


def test_what_it_held_becomes_a_history_that_can_be_taken_back(saved):
    project = Project.open(saved / "project")
    changes = {change["what"].split()[2]: change["id"] for change in grazing.history(project)["changes"]}
    assert set(changes) == {"boundaries", "imagery", "labels", "dated", "trained", "grass", "season"}
    assert len(project.runs.kept("model")) == 2
    held = len(project.events()), project.imagery().pieces
    undos = [grazing.undo(project, changes[kind])["id"] for kind in ("dated", "imagery")]
    assert (len(project.events()), project.imagery().pieces, project.labels().empty) == (0, [], False)
    for undo in undos:
        grazing.undo(project, undo)
    assert (len(project.events()), project.imagery().pieces) == held


@pytest.mark.parametrize("fault", [faults.kill, faults.kill_while_writing])
def test_a_migration_that_is_killed_half_way_is_finished_by_the_next_command(saved, fault):
    def held(folder):
        return [change["what"] for change in grazing.history(folder / "project")["changes"]], contents(
            folder, "project"
        )

    whole = shutil.copytree(saved / "project", saved / "whole/project").parent
    steps = faults.grazing(whole, "history project").changes
    for moment in range(2, steps, steps // 6):
        folder = shutil.copytree(saved / "project", saved / f"{moment}/project").parent
        assert faults.grazing(folder, "history project", fault, moment).code < 0
        assert held(folder) == held(whole)


def test_a_plan_made_with_an_earlier_model_still_answers_an_appeal(saved):
    plan = grazing.table(saved / "project", "plan")
    report = grazing.report(saved / "project", fields=[plan["field_id"][0]])
    page = Path(report["path"]).read_text(encoding="utf-8")
    assert plan["field_id"][0] in page
    assert "season model" in page
