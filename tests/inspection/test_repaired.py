"""What still works once `repair` has set aside a plan, or something that a plan was made from."""

from pathlib import Path

import pytest
from support.inspections import set_aside

import grazing_core as grazing
from grazing_core.inspection.workflow.outcomes import Entry, record_outcomes, training_labels
from grazing_core.project.folder import Project
from grazing_core.resources import DATA


def visit_all(project, **budget):
    plan_id = grazing.plan(project, **budget)["plan_id"]
    seen = dict.fromkeys(grazing.table(project, "plan")["field_id"], "grazed")
    record_outcomes(project, [Entry(plan_id, name, {"outcome": outcome}) for name, outcome in seen.items()])
    return plan_id, seen


def test_the_outcomes_of_a_lost_plan_still_export_and_count_as_labels(project, tmp_path):
    plan_id, seen = visit_all(project, visits=5)
    set_aside(project, project.runs.current("plan"))
    assert training_labels(project).set_index("field_id")["label"].to_dict() == seen
    assert grazing.export(project, "outcomes", tmp_path / "outcomes.gpkg")["rows"] == 5
    with pytest.raises(grazing.InputError, match="set aside as damaged"):
        grazing.outcomes(project)
    assert grazing.simulate(project)["sites"] == 95

    later = grazing.plan(project, visits=3)
    assert later["visited_earlier"] == 5
    assert grazing.export(project, "outcomes", tmp_path / "outcomes.gpkg")["rows"] == 8
    assert grazing.table(project, "outcomes").dropna(subset="outcome")["plan_id"].tolist() == [plan_id] * 5
    assert len(grazing.table(project, "outcomes", plan_id=later["plan_id"])) == 3


def test_the_plan_before_a_lost_one_takes_its_place(project):
    first = grazing.plan(project, visits=2)["plan_id"]
    grazing.plan(project, visits=3)
    set_aside(project, project.runs.current("plan"))
    assert grazing.outcomes(project)["plan_id"] == grazing.report(project)["plan_id"] == first


def test_a_model_trains_on_the_outcomes_of_a_lost_plan(tmp_path):
    examples = DATA / "examples"
    grazing.init(tmp_path, fields=examples / "simulated_fields.geojson", simulated=True)
    grazing.import_data(tmp_path, [examples / "simulated_series.csv"])
    project = Project.open(tmp_path)
    plan_id = grazing.plan(project, visit="100%")["plan_id"]
    seen = zip(grazing.table(project, "plan")["field_id"], ["no activity"] * 10 + ["grazed"] * 20)
    record_outcomes(project, [Entry(plan_id, name, {"outcome": outcome}) for name, outcome in seen])
    set_aside(project, project.runs.current("plan"))
    grazing.train(project, model="season")
    assert grazing.models(project)["models"][-1]["labels"] == 30


@pytest.mark.parametrize(
    ("kind", "sheets", "missing"),
    [("verdicts", 3, "dated events"), ("series", 0, "evidence sheets"), ("fields", 0, "the map")],
)
def test_a_plan_outlasts_what_it_was_made_from_and_its_report_says_what_is_missing(
    project, tmp_path, kind, sheets, missing
):
    plan_id = grazing.plan(project, visits=3, random_share=0)["plan_id"]
    set_aside(project, project.runs.current(kind))
    assert grazing.export(project, "plan", tmp_path / "plan.gpkg", plan_id=plan_id)["rows"] == 3
    (tmp_path / "seen.csv").write_text("field_id,outcome\n007,no activity")
    assert grazing.outcomes(project, tmp_path / "seen.csv")["stored"] == 1
    result = grazing.report(project)
    page = Path(result["path"]).read_text(encoding="utf-8")
    assert result["sheets"] == page.count('<article class="sheet">') == sheets
    assert missing in result.notes[0] and result.notes[0] in page
    assert grazing.report(project, fields=["f050"])["sheets"] == min(sheets, 1)
