"""A figure is the same wherever it stands, or the reader is told what lies between."""

from pathlib import Path

import numpy as np
import pytest
from support.inspections import write_verdicts
from support.pages import Page

import grazing_core as grazing
from grazing_core.inspection.page.visit_list import _DIMMED
from grazing_core.ui.views import palette
from grazing_core.ui.widgets.text import plain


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
    review = words(Page("inspections", season, {"inspection step": "Desk review"}))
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


@pytest.mark.parametrize("ground", ["#f6f6f6", "#1a1d21", "#4c5548"], ids=["light", "dark", "imagery"])
def test_fields_not_picked_and_fields_left_out_differ_on_any_ground(ground):
    def shown(colour):
        *channels, alpha = palette.rgba(colour)
        return np.average([channels, palette.rgba(ground)[:3]], 0, [alpha, 255 - alpha])

    not_picked, left_out = map(shown, _DIMMED.values())
    assert np.linalg.norm(not_picked - left_out) > 60
