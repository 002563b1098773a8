import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from support.inspections import ODD_IDS, field_ids, write_verdicts

from grazing_core import InputError, export, plan, plans, review, table
from grazing_core.cli import main
from grazing_core.detection.workflow.verdicts import VerdictsSummary
from grazing_core.inspection.views.text import plan_figures
from grazing_core.inspection.workflow.archive import issued_plan, latest_plan, plan_summary
from harness import builders

IDS = field_ids(100)


def listed(project, **choices):
    plan(project, afresh=True, **choices)
    return table(project, "plan")


def picked(visits, part):
    return visits.loc[visits["selected_by"] == part, "field_id"].tolist()


def test_the_command_lists_the_highest_risks_and_a_random_fifth(project, tmp_path, capsys):
    assert main(["plan", str(project.root), "--visit", "9.5%", "--cost-per-visit", "200", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    export(project, "plan", tmp_path / "plan.parquet")
    visits = pd.read_parquet(tmp_path / "plan.parquet")
    assert visits["rank"].tolist() == list(range(1, 11))
    assert picked(visits, "risk") == IDS[:8]
    assert visits["probability_of_selection"].tolist() == [1] * 8 + [2 / 92] * 2
    assert visits["why"].iloc[[0, -1]].tolist() == [
        "Number 1 by risk among 90 assessed fields.",
        "Drawn at random, with a chance of 1 in 46.",
    ]
    finds = facts["expected_finds"]
    assert finds["low"] < finds["expected"] < finds["high"]
    assert facts["cost_per_find"]["expected"] == pytest.approx(2_000 / finds["expected"])


def test_the_draw_follows_the_seed_and_reaches_unassessable_fields(project):
    draws = [
        picked(listed(project, visits=40, random_share="50%", seed=seed), "random") for seed in (1, 2, 1)
    ]
    assert draws[0] == draws[2] != draws[1]
    assert set(IDS[90:]) & {*draws[0], *draws[1]}


def test_only_eligible_fields_are_ranked_drawn_and_counted(project):
    visits = listed(project, visit="50%", eligible_column="Use", eligible="Pasture")
    assert len(visits) == 40
    assert set(visits["field_id"]).isdisjoint(IDS[4::5])
    assert (1 / visits["probability_of_selection"]).sum() == pytest.approx(80)
    assert plan(project, visits=5, eligible_column="code", eligible=[101])["eligible_fields"] == 50


def test_fields_are_forced_in_and_out(project):
    visits = listed(project, visits=5, include=["f095"], exclude=["007"])
    assert (picked(visits, "manual"), picked(visits, "risk")) == (["f095"], IDS[1:4])
    assert visits["probability_of_selection"].iloc[-1] == 1 / 95


def test_a_visit_covers_a_whole_holding(project):
    visits = listed(project, visit="20%", holding_column="farm")
    assert visits["visit"].tolist() == np.repeat([1, 2, 3, 4, 5], 4).tolist()
    assert (visits.groupby("visit")["holding"].nunique() == 1).all()
    assert picked(visits, "risk") == IDS[:16]
    assert "same holding as field 007" in visits["why"][1]


def test_the_desk_review_comes_before_the_model(project):
    review(project, "007", "ok", note="Cattle on the August picture", reviewer="A")
    review(project, "f095", "suspect", note="Scrub", reviewer="A")
    assert picked(listed(project, visits=3, random_share=0), "risk") == ["f095", *IDS[1:3]]


def test_where_little_can_be_assessed_a_random_first_season_is_offered(project):
    write_verdicts(project, [0.9] * 30 + [np.nan] * 70)
    assert "random share of 100%" in str(plan(project, visits=10))
    assert listed(project, visits=10, random_share="100%")["probability_of_selection"].eq(0.1).all()
    write_verdicts(project, [np.nan] * 100)
    assert plan(project, visits=10)["parts"] == {"manual": 0, "risk": 0, "random": 10}


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "one budget"),
        ({"visit": "4%", "visits": 4}, "one budget"),
        ({"visit": "4"}, "4% or 0.04"),
        ({"visits": 0}, "1 or more"),
        ({"visits": 2.5}, "whole number"),
        ({"visits": 4, "year": 1999}, "Choose one of 2023"),
        ({"visits": 4, "eligible_column": "use"}, "--eligible"),
        ({"visits": 4, "eligible_column": "crop", "eligible": ["x"]}, "'use'"),
        ({"visits": 4, "eligible_column": "use", "eligible": ["pastur"]}, "'pasture', 'arable'"),
        ({"visits": 4, "include": ["7"]}, "No field has the id '7'"),
        ({"visits": 4, "include": ["007"], "exclude": ["007"]}, "both in and out"),
        (
            {"visits": 4, "include": ["f004"], "eligible_column": "use", "eligible": ["pasture"]},
            "not eligible",
        ),
        ({"visits": 4, "cost_per_visit": float("nan")}, "cost per visit"),
    ],
)
def test_bad_choices_are_explained_and_issue_nothing(project, choices, message):
    with pytest.raises(InputError, match=message):
        plan(project, **choices)
    assert plans(project)["plans"] == []


def test_crops_take_no_visit_unless_declared_as_grass_and_then_they_come_first(project):
    write_verdicts(project, np.linspace(0.4, 0.01, 100), not_grass=[50, *range(4, 100, 5)])
    result, visits = plan(project, visit="100%"), table(project, "plan")
    assert (result["sites"], len(visits)) == (80, 80)
    assert "20 fields neither grassland nor declared so: left out." in result.notes
    assert visits.loc[0, ["field_id", "selected_by", "why"]].tolist() == [
        "f050",
        "risk",
        "Declared as grass (use is pasture), but judged not grassland. Ploughed in May.",
    ]
    assert listed(project, visits=2, include=["f004"])["field_id"][0] == "f004"
    review(project, "f050", "ok", note="Reseeded", reviewer="A")
    assert picked(listed(project, visits=1), "risk") == ["007"]


def test_fields_without_data_for_the_season_stay_out_of_the_totals(project):
    write_verdicts(project, np.linspace(0.4, 0.01, 100), no_data=range(50, 100))
    result = plan(project, visit="10%")
    assert (result["eligible_fields"], result["visits"], result["not_assessable"]) == (50, 5, 0)
    assert "50 fields with no data for this season: left out." in result.notes


def test_fields_with_a_risk_but_no_probability_are_planned_and_promise_no_gain(project):
    write_verdicts(project, np.linspace(0.01, 0.7, 100), ranked_only=True)
    result, visits = plan(project, visits=10), table(project, "plan")
    assert picked(visits, "risk") == IDS[:-9:-1]
    assert visits["why"][0] == "Number 1 by standing grass (not validated) among 100 assessed fields."
    assert result["expected_finds"]["expected"] == pytest.approx(10 * 0.05)
    assert result["expected_finds"]["high"] >= 4


def test_no_plan_is_issued_for_a_season_that_has_not_begun(project):
    write_verdicts(project, [np.nan] * 100, year=2090)
    with pytest.raises(InputError, match="No season with verdicts has begun"):
        plan(project, visits=4)
    write_verdicts(project, [0.1] * 100, years=[2023, 2090])
    with pytest.raises(InputError, match="2090 season has not begun"):
        plan(project, visits=4, year=2090)
    assert plan(project, visits=4)["year"] == 2023


def test_asking_twice_issues_one_plan(project):
    assert plan(project, visit="4%")["plan_id"] == plan(project, visit="4%")["plan_id"]
    assert len(plans(project)["plans"]) == 1


def test_an_issued_plan_outlasts_later_runs_and_their_clean_up(project, tmp_path, monkeypatch):
    monkeypatch.setattr("grazing_core.project.runs.GRACE_SECONDS", -1)
    first = plan(project, visit="10%")["plan_id"]
    export(project, "plan", tmp_path / "before.csv")
    review(project, "007", "ok", note="Later", reviewer="A")
    write_verdicts(project, np.linspace(0.01, 0.9, 100), threshold=0.5)
    assert picked(listed(project, visit="10%"), "risk")[0] == "f099"
    export(project, "plan", tmp_path / "after.csv", plan_id=first)
    assert (tmp_path / "before.csv").read_bytes() == (tmp_path / "after.csv").read_bytes()
    assert (
        project.as_of(issued_plan(project, first))
        .runs.current("verdicts")
        .summary_as(VerdictsSummary)
        .threshold
        == 0.8
    )


@pytest.mark.parametrize("suffix", [".gpkg", ".kml", ".gpx"])
def test_the_list_opens_on_a_map_in_the_right_places(project, tmp_path, suffix):
    visits = listed(project, visits=10)
    export(project, "plan", tmp_path / f"plan{suffix}")
    opened = gpd.read_file(tmp_path / f"plan{suffix}", layer=0)
    assert opened.representative_point().within(visits.geometry).all()
    assert opened.filter(["field_id", "name"]).iloc[:2, 0].tolist() == ODD_IDS[:2]


def test_the_parts_under_the_number_of_visits_add_up_to_it(project):
    plan(project, visits=20, include=["f095"])
    visits = plan_figures(plan_summary(latest_plan(project)))[0]
    assert (visits.value, visits.detail) == ("20", "15 by risk, 4 at random, 1 forced in")


def test_a_plan_says_how_to_have_ploughed_fields_visited_where_nothing_declares_grass(project):
    write_verdicts(project, np.linspace(0.4, 0.01, 100), not_grass=[4])
    assert not any("taken for a crop" in note for note in plan(project, visits=2, dry_run=True).notes)
    builders.supply(project, "fields", project.fields()[["field_id", "area_ha", "geometry"]])
    write_verdicts(project, np.linspace(0.4, 0.01, 100), not_grass=[4])
    assert any("taken for a crop" in note for note in plan(project, visits=2, dry_run=True).notes)
