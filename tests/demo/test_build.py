"""The demo's build: its stages, its resumption, and the folders that it leaves alone."""

import signal
from dataclasses import replace

import pytest
from support.small_demo import ONE_WORKER, small_demo

from grazing_core import InputError, create_demo, table
from grazing_core.demo.method.definition import Definition
from grazing_core.demo.workflow.build import demo_built
from grazing_core.detection.workflow.trained import ModelSummary
from grazing_core.imagery.bands import OPTICAL
from grazing_core.labels import NO_ACTIVITY, NOT_GRASSLAND
from grazing_core.project.folder import Project
from harness import builders
from harness.planted_changes import field_changes

pytestmark = ONE_WORKER


@pytest.fixture
def build(tmp_path_factory):
    return small_demo(tmp_path_factory)


def test_an_interrupted_build_never_passes_for_a_finished_one(build):
    (full, killed, cut), built = zip(*build.interruptions)
    assert full.refused_clearly, full.output
    assert (killed.code, cut.code) == (-signal.SIGKILL, -signal.SIGXFSZ)
    assert built == (None, None, None)


def test_progress_never_runs_backwards(build):
    shares = build.shares
    assert shares == sorted(shares)
    assert shares[-1] > 0.9


def test_the_last_season_is_judged_before_the_others_are_simulated(build):
    assert build.seasons_judged[0] == [2024]


def test_the_first_stage_gives_verdicts_that_are_useful_but_not_flawless(build):
    project, verdicts = build.project, build.first_verdicts
    assert build.first_built == "first"
    assert len(verdicts) == 4 * len(project.fields())
    grass = verdicts.merge(project.runs.current("truth").table("truth")).dropna(subset="label")
    flagged = (grass["status"] == "suspect").groupby(grass["label"] == NO_ACTIVITY).mean()
    assert 2 * flagged[False] < flagged[True] < 1


def test_the_ploughed_pastures_are_found_dated_and_break_their_rule(build):
    project = build.project
    ploughed = (
        project.runs.current("truth").table("truth").query("management == 'ploughed'")[["field_id", "year"]]
    )
    assert len(ploughed) >= 2
    for verdicts in (build.first_verdicts, table(project, "verdicts")):
        assert set(verdicts.merge(ploughed)["status"]) == {NOT_GRASSLAND}
    events = table(project, "events").merge(ploughed).query("event == 'ploughing'")
    assert events["latest"].between("2024-08-15", "2024-11-15").sum() == len(ploughed)
    checks = table(project, "checks").merge(ploughed).query("rule == 'Not ploughed'")
    assert checks["result"].tolist() == ["not met"] * len(ploughed)


def test_the_whole_demo_has_a_result_for_every_page(build):
    project = build.project
    imagery = project.imagery()
    assert demo_built(project) == "all"
    assert project.simulated
    assert imagery.bands() == list(OPTICAL)
    assert imagery.bands("radar") == ["VV", "VH"]
    assert imagery.bands("elevation") == ["elevation"]
    assert project.runs.current("model").summary_as(ModelSummary).simulated
    assert set(project.runs.current("model").table("metrics")["model"]) == {"starter", "season", "cnn-lstm"}
    assert set(table(project, "pastures")["period"]) == {"2021-2022", "2023-2024"}
    assert len(project.runs.kept("plan")) == 1
    for kind in ("verdicts", "pastures", "grassland", "grass_area", "plan"):
        assert not project.outdated(project.runs.current(kind)), kind
    assert not list(project.root.glob(".unfinished-demo"))


def test_building_again_changes_nothing(build):
    project = build.project
    before = project.runs.manifest().in_use()
    assert create_demo(project, small=True)["built"] == "all"
    assert project.runs.manifest().in_use() == before


def test_two_landscapes_are_never_mixed(build):
    with pytest.raises(InputError, match="small demo"):
        create_demo(build.project)


def test_a_demo_that_an_earlier_version_built_is_kept(build, monkeypatch):
    earlier = replace(Definition.load(small=True), ploughed_share=0)
    monkeypatch.setattr(Definition, "load", lambda _: earlier)
    assert create_demo(build.project, small=True)["built"] == "all"


def test_a_users_project_is_left_alone(tmp_path):
    project = builders.project_with(tmp_path, builders.fields({"a": builders.plot(0, 0, 50, 50)}))
    before = project.runs.manifest().in_use()
    with pytest.raises(InputError, match="project of its own"):
        create_demo(tmp_path, small=True)
    assert project.runs.manifest().in_use() == before
    assert not project.simulated


def test_a_users_reference_folder_is_left_alone(tmp_path):
    (tmp_path / "reference").mkdir()
    with pytest.raises(InputError, match="already holds 'reference'"):
        create_demo(tmp_path, small=True)
    assert not Project.exists(tmp_path)


def test_the_planted_changes_of_land_use_are_found(build):
    changes = field_changes(build.project)
    found = changes.groupby("planted")["found"].mean()
    assert changes["planted"].sum() >= 4
    assert found[True] >= 0.7
    assert found[False] <= 0.1
