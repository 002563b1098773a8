"""The simulated projects that release 0.2.0 saved still open, whole. `save_projects.py` made them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.saved_projects import assert_as_saved

import grazing_core as grazing
from grazing_core.project.folder import FORMAT, Project

ENTERED = ("fields", "labels", "recorded-events", "reviews", "rule-reviews", "outcomes", "plan")


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    return tmp_path


def test_todays_format_has_a_saved_project():
    assert Path(__file__).with_name(f"format-{FORMAT}.zip").is_file()


@pytest.mark.parametrize(("name", "count"), [("project", 15), ("national", 2)])
def test_every_stored_result_opens_as_it_was_saved(saved, name, count, monkeypatch):
    monkeypatch.setattr(Project, "outdated", lambda *_: "")
    tables = sorted(saved.glob(f"expected/{name}/*.parquet"))
    assert len(tables) == count
    for path in tables:
        assert_as_saved(grazing.table(saved / name, path.stem), path)
    assert grazing.repair(saved / name)["damaged"] == []


def test_a_later_release_keeps_what_was_entered_and_the_closed_season(saved):
    project, expected = saved / "project", saved / "expected/project"
    grazing.models(project, use="starter")
    for what in (*ENTERED, "series"):
        assert_as_saved(grazing.table(project, what), expected / f"{what}.parquet")
    for what in ("verdicts", "events", "checks"):
        assert_as_saved(grazing.table(project, what, year=2024), expected / f"{what}.parquet")
    assert {"Ryegrass", "Native pasture"} <= set(grazing.table(project, "pastures")["name"])


def test_its_history_can_be_taken_back_and_its_models_judge_again(saved):
    project = saved / "project"
    grazing.undo(project)
    before = pd.read_parquet(saved / "expected/project/verdicts.parquet")
    assert grazing.detect(project, prevalence="10%")["model"] == "cnn-lstm"
    season_model = next(one for one in grazing.models(project)["models"] if one["model"] == "season")
    grazing.models(project, use=season_model["id"])
    assert grazing.detect(project)["model"] == "season"
    assert grazing.table(project, "verdicts")["field_id"].tolist() == before["field_id"].tolist()


def test_series_are_made_again_from_what_a_fetch_kept(saved):
    grazing.detect(saved / "national")
    assert_as_saved(grazing.table(saved / "national", "series"), saved / "expected/national/series.parquet")
