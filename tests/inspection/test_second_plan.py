import pytest

from grazing_core import InputError, outcomes, plan, plans, table
from grazing_core.detection.workflow.browse import field_verdict, season_table
from grazing_core.detection.workflow.detect import verdicts_run
from grazing_core.inspection.workflow.candidates import Scope
from grazing_core.inspection.workflow.outlook import outlook


def ids(project, **options):
    return set(table(project, "plan", **options)["field_id"])


def enter(project, plan_id, words):
    sheet = project.root.parent / "seen.csv"
    sheet.write_text("\n".join(["field_id,outcome", *(f"{one},{word}" for one, word in words.items())]))
    return outcomes(project, sheet, plan_id=plan_id)


def test_a_second_plan_leaves_out_open_visits_and_says_so(project):
    first = plan(project, visits=10, random_share=0)["plan_id"]
    enter(project, first, {"f004": "no activity", "f005": "not visited"})
    second = plan(project, visits=5, random_share=0)
    assert ids(project) & ids(project, plan_id=first) == {"f005"}
    assert (second["planned_earlier"], second["visited_earlier"]) == (8, 1)
    assert any(note.startswith("8 fields already on an earlier plan") for note in second.notes)
    assert plan(project, visits=5, random_share=0)["plan_id"] == second["plan_id"]
    assert field_verdict(project, season_table(project, 2023), "f004", 2023)["visit_outcome"] == "no activity"
    assert table(project, "verdicts").query("visit_outcome != ''")["field_id"].tolist() == ["f004"]


def test_a_plan_made_afresh_calls_the_open_visits_off(project):
    plan(project, visit="100%")
    with pytest.raises(InputError, match="--afresh"):
        plan(project, visits=3)
    assert plan(project, visits=3, afresh=True)["planned_earlier"] == 0
    assert plan(project, visits=4)["planned_earlier"] == 3


def test_the_rate_of_a_second_plan_counts_what_the_first_one_finds_later(project):
    first = plan(project, visits=10, random_share=0)["plan_id"]
    second = plan(project, visit="100%")["plan_id"]
    enter(project, second, dict.fromkeys(ids(project), "grazed"))
    assert outcomes(project)["rate"]["high"] == pytest.approx(0.1)
    enter(project, first, dict.fromkeys(ids(project, plan_id=first), "no activity"))
    assert outcomes(project)["rate"]["low"] == pytest.approx(0.1)


def test_a_budget_by_holding_gives_its_fields_and_hectares_before_it_is_issued(project):
    result = plan(project, visits=3, holding_column="farm", dry_run=True)
    assert "covering 12 of 100 eligible fields" in result.summary and "3.0 hectares" in result.summary
    assert plans(project)["plans"] == []


def test_the_budget_beside_a_plan_is_what_a_second_plan_expects(project):
    plan(project, visits=10)
    budget = outlook(project, verdicts_run(project), Scope()).beside_plans(project)
    expected = plan(project, visits=5, dry_run=True)["expected_finds"]["expected"]
    assert budget.forecaster.forecast_plan(budget.usual_plan(5)).expected == pytest.approx(expected)
    assert len(budget.unvisited) == 90
    assert any(note.startswith("10 fields already on an earlier plan") for note in budget.notes)
