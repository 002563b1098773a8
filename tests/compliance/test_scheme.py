"""From a rules file to exports, a plan and the page, on simulated meadows with planted cuts."""

import shutil

import pandas as pd
import pytest
from support.pages import Page
from support.swards import points, sward

import grazing_core as grazing
from grazing_core import InputError, cli
from grazing_core.compliance.workflow.checks import checks_run
from grazing_core.compliance.workflow.scheme import rules_of, set_rules
from grazing_core.project.folder import Project
from harness.builders import project_with, supply

CUTS = {
    "early": ("05-25", "08-10"),
    "late": ("07-05", "09-01"),
    "clouded": ("06-01", "08-10"),
    "lawn": ("05-25",),
}
RULES = """# Früh gemäht
[[rule]]
name = "Späte Mahd"
kind = "no mowing"
to = "06-14"
where = { Scheme = ["Hay Meadow"] }

[[rule]]
name = "Used"
kind = "activity"
"""


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    series = pd.concat([sward(name, cuts) for name, cuts in CUTS.items()], ignore_index=True)
    series["clear"] &= ~(
        (series["field_id"] == "clouded") & series["date"].between("2023-05-10", "2023-06-28")
    )
    fields = points(CUTS).assign(
        area_ha=[4.0, 2.0, 1.0, 8.0], scheme=["hay meadow"] * 3 + ["other"], farm=list("AABB"), agent="x"
    )
    project = project_with(tmp_path_factory.mktemp("scheme") / "project", fields, series=series)
    grazing.detect(project)
    return project


@pytest.fixture
def bare(judged, tmp_path):
    return Project.open(shutil.copytree(judged.root, tmp_path / "project"))


@pytest.fixture
def project(bare, tmp_path):
    grazing.rules(bare, written(tmp_path, RULES))
    return bare


def written(folder, text, encoding="utf-8"):
    (folder / "rules.toml").write_text(text, encoding, newline="\r\n")
    return folder / "rules.toml"


def late_cut(project, column="result"):
    checks = grazing.table(project, "checks")
    return checks[checks["rule"] == "Späte Mahd"].set_index("field_id")[column].to_dict()


def test_the_command_checks_the_fields_that_a_rule_covers(bare, tmp_path, capsys):
    assert cli.main(["rules", str(bare.root), str(written(tmp_path, RULES))]) == 0
    assert "1 not met, 1 cannot tell, 1 met" in capsys.readouterr().out
    assert late_cut(bare) == {"early": "not met", "late": "met", "clouded": "cannot tell"}
    assert "May 2023" in late_cut(bare, "reason")["early"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_windows_saves_it(bare, tmp_path, encoding):
    assert grazing.rules(bare, written(tmp_path, RULES, encoding))["rules"] == ["Späte Mahd", "Used"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("Scheme", "plan", "columns are"), ("Hay Meadow", "hay medow", "'hay meadow'")],
)
def test_a_rule_that_picks_no_field_is_refused_and_changes_nothing(project, tmp_path, old, new, message):
    before = grazing.history(project).facts
    with pytest.raises(InputError, match=f"rules.toml: Rule 'Späte Mahd'.*{message}"):
        grazing.rules(project, written(tmp_path, RULES.replace(old, new)), holding_column="agent")
    assert grazing.history(project).facts == before


def test_checks_follow_the_rules_and_their_undo(project, tmp_path):
    first = checks_run(project)
    assert checks_run(project).id == first.id
    grazing.rules(project, written(tmp_path, RULES.replace("06-14", "07-20")))
    assert project.outdated(first) == "The rules have changed."
    assert late_cut(project)["late"] == "not met"
    grazing.undo(project)
    assert late_cut(project)["late"] == "met"
    grazing.rules(project, clear=True)
    with pytest.raises(InputError, match="no rules"):
        grazing.table(project, "checks")


def test_holdings_add_up_fields_and_hectares_by_result(project):
    worst = grazing.table(project, "holdings").iloc[0]
    assert worst[["holding", "rule", "fields", "hectares_not_met", "hectares_met"]].tolist() == [
        *("A", "Späte Mahd", 2, 4.0, 2.0)
    ]
    grazing.rules(project, holding_column="agent")
    assert set(grazing.table(project, "holdings")["holding"]) == {"x"}


def test_reviews_outrank_the_model_until_they_are_withdrawn(project):
    with pytest.raises(InputError, match="needs a note"):
        grazing.review_rule(project, "early", "Späte Mahd", "met")
    grazing.review_rule(project, "early", "Späte Mahd", "met", note="It had a permit.", reviewer="desk")
    grazing.review(project, "lawn", "suspect", note="Only topped.", reviewer="desk")
    checks = grazing.table(project, "checks").query("settled_by != ''")
    assert checks[["field_id", "result", "model_result", "chance"]].to_numpy().tolist() == [
        ["early", "met", "not met", 0],
        ["lawn", "not met", "met", 1],
    ]
    grazing.review_rule(project, "early", "Späte Mahd", "withdraw")
    assert late_cut(project)["early"] == "not met"


def test_a_review_does_not_outlive_the_days_that_it_was_about(project, tmp_path):
    grazing.review_rule(project, "late", "Späte Mahd", "met", note="An invoice of 5 July.")
    grazing.rules(project, written(tmp_path, RULES.replace("06-14", "07-20")))
    assert late_cut(project)["late"] == "not met"


def test_a_plan_goes_by_the_chance_of_a_broken_rule_and_its_visits_settle_it(project, tmp_path):
    issued = grazing.plan(project, visits=2, random_share="0%")
    visits = grazing.table(project, "plan")
    assert visits[["field_id", "rule"]].to_numpy().tolist() == [
        ["early", "Späte Mahd"],
        ["clouded", "Späte Mahd"],
    ]
    assert "Späte Mahd: not met" in visits["why"][0]
    assert issued["expected_finds"]["expected"] == pytest.approx(visits["chance"].sum())
    assert visits["chance"][0] == pytest.approx(late_cut(project, "chance")["early"], abs=0.02)

    sheet = pd.DataFrame({"field_id": ["early", "clouded"], "outcome": "mown"})
    sheet.assign(visit_date=["2023-08-20", "2023-06-10"]).to_csv(tmp_path / "visits.csv", index=False)
    done = grazing.outcomes(project, tmp_path / "visits.csv")
    assert late_cut(project, "settled_by") == {"early": "", "late": "", "clouded": "visit"}
    assert (done["parts"]["risk"]["finds"], "open on 'early'" in " ".join(done.notes)) == (1, True)
    assert "On 1 visited field a rule is still open" in done.summary
    grazing.review_rule(project, "early", "Späte Mahd", "confirm")
    done = grazing.outcomes(project)
    assert (done["parts"]["risk"]["finds"], "still open" in done.summary) == (2, False)
    grazing.report(project, audit := tmp_path / "audit.html", audit=True)
    assert "a visit or a desk review established 2." in audit.read_text("utf-8")
    assert grazing.report(project, tmp_path / "report.html")


def test_the_page_counts_as_the_exports_do_and_takes_a_decision(project):
    page = Page("rules", project)
    assert page.app.subheader[0].value == "1 of 4 fields seem to break a rule, on 4.0 hectares"
    assert page.app.dataframe[0].value[["Holding", "Hectares at stake"]].to_numpy().tolist() == [
        ["A", 4],
        ["B", 0],
    ]
    assert "rule: Sp" in page.app.get("plotly_chart")[0].proto.spec
    page.widget("text_input", "Your name").set_value("desk")
    page.click("Save the decision")
    assert late_cut(project, "settled_by")["early"] == "desk review"


def test_the_fields_page_draws_the_period_of_a_rule_on_the_fields_that_it_covers(project):
    for field_id, covered in (("early", True), ("lawn", False)):
        page = Page("fields", project, {"field": field_id})
        assert ("rule: Sp" in page.app.get("plotly_chart")[0].proto.spec) == covered


def test_the_editor_adds_changes_and_removes_a_rule(bare):
    page = Page("rules", bare, {"rule example": "Late cut", "rules tab": "Edit the rules"})
    page.set("multiselect", "Only for some fields", ["scheme"])
    assert page.widget("button", "Add the rule").disabled
    page.set("multiselect", "Values of", ["hay meadow"])
    page.click("Add the rule")
    page.click("Edit")
    page.set("selectbox", "Last day", "06-30")
    page.click("Save the rule")
    assert [(rule.last, rule.where) for rule in rules_of(bare)] == [("06-30", {"scheme": ("hay meadow",)})]
    page.click("Remove")
    assert rules_of(bare) == ()


def test_rules_whose_columns_have_gone_are_mended_or_removed_one_at_a_time(bare):
    rule = '[[rule]]\nname = "{}"\nkind = "activity"\nwhere = {{ scheme = ["other"] }}\n'
    set_rules(bare, "".join(map(rule.format, "ABC")), "for a test")
    supply(bare, "fields", bare.fields().drop(columns="scheme"))
    page = Page("rules", bare, {"rules tab": "Edit the rules"})
    page.click("Remove")
    page.click("Edit")
    assert any("no longer have the column" in warning.value for warning in page.app.warning)
    page.click("Save the rule")
    assert [(rule.name, list(rule.where)) for rule in rules_of(bare)] == [("B", []), ("C", ["scheme"])]


def test_the_desk_review_starts_with_the_likeliest_breach(project):
    page = Page("inspections", project, {"inspections tab": "Desk review"})
    assert page.app.subheader[0].value == "Field early"
    assert page.widget("selectbox", "Rule to look at").value == "Späte Mahd"


def test_the_desk_review_has_the_likely_doubts_and_keeps_a_field_that_it_has_cleared(tmp_path):
    series = pd.concat([sward("fallow"), sward("early", CUTS["early"]), sward("late", CUTS["late"])])
    fields = points(series["field_id"]).assign(scheme="hay meadow")
    project = project_with(tmp_path / "fallow", fields, series=series)
    grazing.rules(project, written(tmp_path, RULES))
    checks = grazing.table(project, "checks").set_index(["field_id", "rule"])
    assert checks.loc[("fallow", "Used"), "result"] == "cannot tell"
    grazing.review_rule(project, "early", "Späte Mahd", "met", note="Invoice", reviewer="A")
    page = Page("inspections", project, {"inspections tab": "Desk review"})
    assert page.app.subheader[0].value == "Field fallow"
    assert any("1 of 2" in line.value and "1 settled" in line.value for line in page.app.caption)
    page.click("Next")
    assert page.widget("selectbox", "Rule to look at").value == "Späte Mahd"
    assert "Withdraw the review of this rule" in page.widget("radio", "Your decision").options
