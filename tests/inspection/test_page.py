import base64
import json
import re

import numpy as np
import pandas as pd
import pytest
from support import pages
from support.inspections import set_aside, write_labels, write_verdicts

from grazing_core import plan, simulate, table
from grazing_core.inspection.page import season
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from harness import builders


class Page(pages.Page):
    def __init__(self, project, step=season.BUDGET):
        super().__init__("inspections", project, {season.KEY: step})

    def open(self, step):
        self.state[season.KEY] = self.app.query_params[season.KEY] = step
        self.run()

    @property
    def numbers(self):
        return {metric.label: metric.value for metric in self.app.metric}

    @property
    def words(self):
        parts = (*self.app.caption, *self.app.error, *self.app.info, *self.app.subheader, *self.app.success)
        return " ".join(part.value for part in parts).replace("\\", "").replace("\u2060", "")


def values(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


def test_the_slider_changes_the_numbers_and_the_map(project):
    write_labels(project, ["no activity"] * 3 + ["grazed"] * 3 + ["no activity"])
    page = Page(project)
    page.set("radio", "Visits on the map", "ranked")
    drawn = page.app.get("deck_gl_json_chart")[0].proto.json
    assert page.numbers["Visits"] == "4"
    assert "3 finds in 4" in page.words and "Not validated here" in page.words
    page.set("slider", "Share", 10.0)
    found = simulate(project, visit="10%")["found"]
    assert list(page.numbers.values()) == [
        "10",
        *(f"{found[policy]:.1f} finds" for policy in ("plan", "ranked", "flagged", "random")),
    ]
    assert "4 finds in 7" in page.words
    assert page.app.get("deck_gl_json_chart")[0].proto.json != drawn
    curves = {
        curve["name"]: curve for curve in json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"]
    }
    assert values(curves["Highest risk first"]["y"])[20] == pytest.approx(found["ranked"], abs=0.005)


def test_the_slider_reaches_every_field_and_the_plan_starts_from_its_place(project):
    page = Page(project)
    page.set("slider", "Share", 100.0)
    assert len(set(list(page.numbers.values())[1:])) == 1
    page.set("slider", "Share", 30.0)
    shown = page.numbers["Plan: a fifth at random"]
    page.open(season.PLAN)
    assert (page.numbers["Visits"], f"{page.numbers['Expected finds']} finds") == ("30", shown)
    page.open(season.BUDGET)
    assert page.widget("slider", "Share").value == 30


def test_a_reload_of_the_plan_keeps_its_budget_and_choices(project):
    page = Page(project)
    page.set("slider", "Share", 30.0)
    page.open(season.PLAN)
    page.set("multiselect", "Never", ["f004"])
    visits = Page(project, season.PLAN).app.dataframe[0].value["Field"].tolist()
    assert visits == page.app.dataframe[0].value["Field"].tolist()
    assert len(visits) == 30 and "f004" not in visits


def test_the_paper_s_what_if_has_no_map_and_its_overlay_is_off_at_first(project):
    page = Page(project, season.WHAT_IF)
    page.set("slider", "Share", 1.0)
    assert list(page.numbers.values()) == ["100", "76.1 finds", "26.6 finds", "5.0 finds"]
    assert not page.app.get("deck_gl_json_chart")
    page.set("toggle", "Overlay", True)
    claim = json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"][3]
    assert page.numbers["The paper's claim"] == "86.0 finds"
    assert "too high" in page.words
    # The paper: 100 visits uncover 17.2% of all ungrazed sites.
    assert np.interp(1, values(claim["x"]), values(claim["y"])) == pytest.approx(17.2)


def test_every_step_says_when_the_verdicts_are_out_of_date_and_offers_to_update_them(project):
    plan(project, visits=3)
    project.set_season(Season("04-01", "09-30"))
    page = Page(project, season.PLAN)
    assert page.widget("button", "Issue").disabled
    assert not page.widget("button", "Update the verdicts first").disabled
    for step in season.STEPS:
        page.open(step)
        assert "season has changed" in page.app.warning[0].value
        assert not page.widget("button", "Update the verdicts").disabled


def test_a_plan_that_has_lost_its_verdicts_can_still_be_taken_outdoors(project):
    plan(project, visits=3)
    set_aside(project, project.runs.current("verdicts"))
    page = Page(project, season.TAKE_OUTDOORS)
    assert "no longer has the verdicts" in page.app.warning[0].value
    assert len(page.app.dataframe[0].value) == 3


def test_every_step_of_an_empty_project_offers_the_way_on(tmp_path):
    page = Page(Project.create(tmp_path / "empty"))
    assert page.numbers["Visits"] == "400" and "The sites are imagined" in page.words
    for step in season.STEPS:
        page.open(step)
        assert page.widget("button", "Add fields")


def test_a_season_with_no_field_left_to_visit_says_so(project):
    write_verdicts(project, [0.1] * 100, no_data=range(100))
    page = Page(project)
    assert "No eligible field is left to visit" in page.words
    page.open(season.PLAN)
    assert "No eligible field is left to visit" in page.words


def test_eligibility_narrows_the_sites(project):
    page = Page(project)
    page.set("selectbox", "Column", "use")
    page.set("multiselect", "Eligible", ["arable"])
    assert page.numbers["Visits"] == "1"


def test_a_review_needs_its_reason_and_then_moves_on(project):
    page = Page(project, season.DESK_REVIEW)
    page.widget("radio", "Your decision").set_value("ok")
    page.widget("text_input", "Your name").set_value("A")
    page.click("Save")
    assert "needs a note" in page.words and "Field 007: suspect" in page.words
    page.widget("text_area", "Why").set_value("Sheep")
    page.click("Save")
    assert "Field =1+1: suspect" in page.words and "1 reviewed" in page.words
    assert table(project, "reviews")[["field_id", "status", "note"]].to_numpy().tolist() == [
        ["007", "ok", "Sheep"]
    ]


def test_a_field_that_came_after_the_verdicts_is_not_up_for_review(project):
    fields = project.fields()
    builders.supply(project, "fields", pd.concat([fields, fields[-1:].assign(field_id="new")]))
    page = Page(project, season.DESK_REVIEW)
    assert "Number 1 of 12, by risk. 0 reviewed." in page.words
    page.click("Previous")
    assert "Field f011: suspect" in page.words


def test_the_issued_plan_is_the_one_shown(project):
    page = Page(project, season.PLAN)
    page.set("number_input", "Budget", 10.0)
    page.set("multiselect", "Always", ["f050"])
    shown = page.app.dataframe[0].value["Field"].tolist()
    page.click("Issue")
    assert table(project, "plan")["field_id"].tolist() == shown
    assert (len(shown), shown[0]) == (10, "f050")
    assert page.widget("button", "Write the printable report")


def test_a_random_first_season_takes_one_click(project):
    write_verdicts(project, [0.9] * 30 + [float("nan")] * 70)
    page = Page(project, season.PLAN)
    page.click("Make it a random first season")
    assert set(page.app.dataframe[0].value["Part"]) == {"Random"}


def test_an_imported_sheet_asks_about_unknown_words_and_shows_the_result(project, tmp_path):
    plan(project, visits=10)
    (tmp_path / "seen.csv").write_text("field_id,outcome\nf004,idle\nf005,mown")
    page = Page(project, season.OUTCOMES)
    page.set("text_input", "Or a path", str(tmp_path / "seen.csv"))
    assert page.widget("button", "Import").disabled
    page.set("selectbox", "What does", "no activity")
    page.click("Import")
    assert page.numbers == {"Hit rate: highest risk": "50%"}
    assert page.widget("button", "Retrain")


def test_beside_a_plan_the_share_of_finds_is_that_of_the_fields_left(project):
    plan(project, visits=50)
    page = Page(project)
    share = float(re.search(r"([\d.]+)% of the 50 left", page.words)[1]) / 100
    assert page.numbers["At random"] == f"{int(page.numbers['Visits']) * share:.1f} finds"
    page.widget("checkbox", "Call off").check()
    page.run()
    assert "% of all" in page.words and "earlier plan" not in page.words
