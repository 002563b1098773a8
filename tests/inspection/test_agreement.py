"""A figure is the same wherever it stands, or the reader is told what lies between."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.inspections import YEAR, write_verdicts
from support.pages import Page
from support.swards import CUTS, points, sward

import grazing_core as grazing
from grazing_core.inspection.page import visit_list
from grazing_core.ui.views import palette
from grazing_core.ui.widgets.text import plain
from harness import builders


@pytest.fixture
def season(project):
    """Two suspects, a pasture and an arable field that look like crops, and ten fields without data."""
    write_verdicts(project, [0.9] * 2 + [0.1] * 98, not_grass=[3, 4], no_data=range(90, 100))
    return project


def words(page):
    return " ".join(
        part.value for kind in ("subheader", "markdown", "caption") for part in page.app.get(kind)
    )


def written(project, **options):
    return Path(grazing.report(project, **options)["path"]).read_text(encoding="utf-8")


def test_the_overview_the_desk_review_and_the_reports_count_the_same_fields_as_worth_a_visit(season):
    grazing.review(season, "007", "ok", note="Sheep", reviewer="A")
    sentence = "Worth a visit: 2 fields (1 suspect, 1 declared as grass but judged not grassland)."
    assert plain(sentence) in words(Page("overview", season))
    review = words(Page("inspections", season, {"inspections tab": "Desk review"}))
    assert sentence in review and "of 3, by risk" in review and "The list also has 1 " in review
    assert sentence in written(season) and sentence in written(season, audit=True)


def test_totals_that_leave_out_fields_without_data_say_where_the_export_has_them(season):
    exported = grazing.table(season, "verdicts").value_counts(["status", "reason"])
    assert exported["not assessable", "No data for this season."] == 10
    sentence = "Not counted: 10 fields without data for this season. The export lists such fields as not"
    assert plain(sentence) in words(Page("overview", season))
    assert plain(sentence) in words(Page("reports", season, {"reports tab": "For an auditor"}))
    assert sentence in written(season, audit=True)
    html = written(season)
    assert sentence in html and "No data for this season<b>" not in html


@pytest.mark.parametrize(
    "ground", ["#f6f6f6", "#1a1d21", "#4c5548", "#8c827a"], ids=["light", "dark", "grass", "soil"]
)
def test_fields_not_picked_and_fields_left_out_differ_on_any_ground(ground):
    def shown(colour):
        *channels, alpha = palette.rgba(colour)
        return np.average([channels, palette.rgba(ground)[:3]], 0, [alpha, 255 - alpha])

    not_picked, left_out = map(shown, visit_list._DIMMED.values())
    assert np.linalg.norm(not_picked - left_out) > 60


def test_with_rules_fields_without_data_are_counted_apart_and_no_farmer_is_asked_about_them(tmp_path):
    cuts = {"early": CUTS, "unseen": CUTS}
    series = pd.concat([sward(name, days) for name, days in cuts.items()])
    series.loc[series["field_id"] == "unseen", "date"] -= pd.DateOffset(years=1)
    project = builders.project_with(tmp_path / "p", points(cuts).assign(farm="A"), series=series)
    (tmp_path / "rules.toml").write_text('[[rule]]\nname = "Late"\nkind = "no mowing"\nto = "06-30"\n')
    counts = "1 not met, 1 cannot tell (1 for lack of data)"
    assert counts in grazing.rules(project, tmp_path / "rules.toml", holding_column="farm").details
    assert any(counts in part.proto.body for part in Page("rules", project).app.get("html"))
    assert "That includes 1 field without data for this season (1 cannot tell)" in written(
        project, audit=True
    )
    assert "about 1 of your 2 fields" in written(project, holding="A")


def test_a_plans_map_leaves_out_the_fields_that_its_notes_do(project, monkeypatch):
    grazing.plan(project, visits=3)
    grazing.plan(project, visits=2, exclude=["f050"])
    drawn = []
    monkeypatch.setattr(visit_list, "lit_map", lambda project, year, rows, *_: drawn.extend(rows))
    visit_list.show_picks(project, project.runs.current("plan").table("selection"), YEAR, "")
    assert len(drawn) == 96 and 50 not in drawn


def test_a_countrys_overview_leaves_the_counting_to_the_desk_review(season, monkeypatch):
    monkeypatch.setattr("grazing_core.inspection.page.review._MOST_COUNTED", 99)
    page = Page("overview", season)
    assert "Worth a visit" not in words(page) and page.widget("button", "See which fields are worth a visit")
