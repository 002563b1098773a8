"""A season week by week, and closed. The series are simulated, with planted cuts."""

import json
import shutil

import pandas as pd
import pytest
from support.pages import Page
from support.swards import CUTS, points, sward

from grazing_core import (
    InputError,
    cli,
    close,
    detect,
    export,
    history,
    plan,
    resources,
    review,
    rules,
    table,
    undo,
    update,
)
from grazing_core.detection.workflow.browse import season_table
from grazing_core.detection.workflow.evidence import field_evidence
from grazing_core.detection.workflow.verdicts import outdated
from grazing_core.intake.workflow.fetch.weekly import years_to_follow
from grazing_core.project import runs
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from harness import builders

RULE = '[[rule]]\nname = "Late cut"\nkind = "no mowing"\nto = "{}"\n'
FIELDS = points(["fallow", "meadow"]).assign(farm=["A", "B"], area_ha=[1.5, 2.0])


def series(meadow=CUTS, fallow=(), years=(2022, 2023)):
    parts = [
        sward(name, cuts, year) for name, cuts in (("fallow", fallow), ("meadow", meadow)) for year in years
    ]
    return pd.concat(parts, ignore_index=True)


def set_rule(project, last_day):
    (file := project.root.parent / "rules.toml").write_text(RULE.format(last_day))
    return rules(project, file)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = builders.project_with(tmp_path_factory.mktemp("season") / "project", FIELDS, series=series())
    set_rule(project, "06-30")
    return project.root


@pytest.fixture
def project(template, tmp_path):
    return Project.open(shutil.copytree(template, tmp_path / "project"))


def exported(project, what, **options):
    export(project, what, path := project.root.parent / "out.csv", **options)
    return pd.read_csv(path).query("year == 2022").dropna(axis=1, how="all").to_csv(index=False)


def results_of_2022(project):
    names = ("verdicts", "events", "checks", "holdings")
    seen = field_evidence(project, "meadow", 2022)
    return [
        *(exported(project, what) for what in names),
        *(exported(project, what, year=2022) for what in names),
        season_table(project, 2022).to_csv(),
        (seen.start, seen.series.to_csv(), seen.events.to_csv(index=False)),
        plan(project, visits=1, year=2022, dry_run=True).facts,
    ]


def test_an_update_lists_what_new_dates_changed_and_can_be_repeated(project, capsys):
    whole = series()
    builders.supply(project, "imported_series", whole[whole["date"] < "2023-06-05"])
    update(project)
    builders.supply(project, "imported_series", whole)
    detect(project)
    detect(project, prevalence="6%")  # Other commands get there first.
    result, changes = update(project), table(project, "changes").set_index(["field_id", "what"])
    assert set(changes["year"]) == {2023} and result["changes"] == len(changes)
    assert changes.loc[("meadow", "rule: Late cut"), ["before", "after"]].tolist() == ["pending", "not met"]
    assert changes.loc[("meadow", "mowing"), "after"].count("2023-") == 2
    made = project.runs.ids("verdicts", "checks")
    assert cli.main(["update", str(project.root), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"] == 0
    assert project.runs.ids("verdicts", "checks") == made and len(table(project, "changes")) == len(changes)
    assert "rule: Late cut" in Page("overview", project).app.dataframe[0].value["What"].tolist()


def test_first_results_are_no_changes(project):
    assert table(project, "changes", year=2023).empty


def test_updates_go_on_past_new_year_but_do_not_extend_an_old_study():
    assert years_to_follow((2023, 2024), 2025) == [2024, 2025]
    assert years_to_follow((2019,), 2025) == [2019]


def test_nothing_changes_a_closed_season_until_it_is_reopened(project, monkeypatch):
    before, number = results_of_2022(project), close(project, year=2022)["id"]
    assert not outdated(project, project.runs.current("verdicts"))
    assert close(project, year=2022)["id"] == number
    monkeypatch.setattr(runs, "GRACE_SECONDS", -1)
    monkeypatch.setattr(resources, "code_version", lambda: "a later release")
    builders.supply(project, "imported_series", series(meadow=(), fallow=CUTS))
    builders.supply(project, "fields", FIELDS.assign(farm="Sold", area_ha=9.0))
    project.set_season(Season("05-01", "09-30"))
    detect(project, prevalence="30%")
    set_rule(project, "05-20")
    assert set(table(project, "changes")["year"]) == {2023}
    assert results_of_2022(project) == before
    assert table(project, "verdicts", year=2023).set_index("field_id").loc["fallow", "status"] == "ok"
    with pytest.raises(InputError, match=r"2022 season is closed.*`grazing undo PROJECT \d+`"):
        review(project, "meadow", "suspect", year=2022, note="Late")

    reopening = undo(project, number)["id"]
    assert history(project)["changes"][0]["what"].endswith("Closed the 2022 season")
    assert table(project, "verdicts", year=2022).set_index("field_id").loc["fallow", "status"] == "ok"
    undo(project, reopening)
    assert exported(project, "verdicts") == before[0]


def test_a_closed_season_outlasts_its_data_and_its_rules(project):
    close(project, year=2022)
    before = [exported(project, what) for what in ("verdicts", "checks")]
    builders.supply(project, "imported_series", series(years=[2023]))
    rules(project, clear=True)
    assert [exported(project, what) for what in ("verdicts", "checks")] == before


def test_today_s_columns_need_not_be_those_of_a_closed_season(project):
    number = close(project, year=2022)["id"]
    builders.supply(project, "fields", FIELDS.drop(columns="farm").assign(scheme=["none", "hay"]))
    (file := project.root.parent / "new.toml").write_text(
        RULE.format("06-30") + 'where = { scheme = ["hay"] }'
    )
    rules(project, file)
    assert set(table(project, "holdings").query("year == 2022")["holding"]) == {"A", "B"}
    undo(project, number)
    assert table(project, "checks", year=2022)["field_id"].tolist() == ["meadow"]


def test_a_season_without_verdicts_cannot_be_closed(project):
    with pytest.raises(InputError, match="Choose one of 2022, 2023"):
        close(project, year=2019)


@pytest.mark.parametrize("name", ["fields", "rules"])
def test_a_closed_season_offers_no_review_form(project, name):
    def has_form():
        return any(radio.label == "Your decision" for radio in Page(name, project).app.radio)

    assert has_form()
    close(project, year=2023)
    assert not has_form()


def test_verdicts_say_when_their_data_have_been_taken_back(project):
    detect(project)
    assert not Page("overview", project).app.warning
    undo(project, 2)
    assert "taken back" in Page("overview", project).app.warning[0].value
