import re
from html import escape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.inspections import DATES, ODD_IDS, inspection_project, write_verdicts

from grazing_core import InputError, outcomes, plan, report, review
from grazing_core.imagery.pieces import write_pieces
from grazing_core.inspection.views.report import Report, write_report
from grazing_core.project.folder import Project
from grazing_core.seasons import Season
from grazing_core.ui.views import pictures
from grazing_core.ui.views.section import Picture, Section
from harness import builders

MARKUP = "<script>alert(1)</script>"


def written(project, **options):
    return Path(report(project, **options)["path"]).read_text(encoding="utf-8")


def sheets(html):
    return html.split('<article class="sheet">')[1:]


def assert_self_contained(html):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "link", "a", "iframe")
            for name, value in attributes:
                assert not name.startswith("on")
                assert name not in ("src", "href") or value.startswith("data:image/")

    Checker().feed(html)


def test_each_planned_field_has_its_evidence_and_text_stays_text(tmp_path):
    project = inspection_project(tmp_path / "project", 20, imagery=True)
    review(project, "007", "confirm", note=MARKUP, reviewer=MARKUP)
    seed = plan(project, visits=5)["seed"]
    html = written(project)
    assert_self_contained(html)
    assert len(sheets(html)) == 5
    assert f"<td>{seed}</td>" in html
    assert all(f"Field {escape(name)}</h2>" in sheet for name, sheet in zip(ODD_IDS, sheets(html)))
    first = sheets(html)[0]
    assert first.count("<img") == 6
    for expected in (
        "05 Apr 2023",
        "mowing between 15 May and 24 Jun",
        "ploughing between 23 Aug and 2 Oct",
        "Scenes used: simulated",
        escape(MARKUP),
    ):
        assert expected in first
    assert len(re.search(r'<polyline points="([^"]+)"', first)[1].split()) == len(DATES)


def test_new_imagery_verdicts_and_season_leave_a_plan_s_report_as_it_was(tmp_path):
    project = inspection_project(tmp_path / "project", 20, imagery=True)
    plan_id = plan(project, visits=3)["plan_id"]
    before = written(project)
    later = builders.cube(
        builders.grid(18, 60), ["2023-07-01"], B02=0.2, B03=0.2, B04=0.2, B08=0.2, clear=True
    )
    project.add_pieces(write_pieces(later, project.tiles_folder, "later"))
    project.set_season(Season("05-01", "09-30"))
    write_verdicts(project, np.linspace(0.1, 0.9, 20))
    review(project, "007", "suspect", note="Later", reviewer="A")
    plan(project, visits=3)
    assert written(project, plan_id=plan_id) == before != written(project)


def test_an_appeal_s_report_names_no_other_field(project, tmp_path):
    plan(project, visits=5, seed=1)
    (tmp_path / "seen.csv").write_text("field_id,outcome,note\n007,no activity,Scrub\n=1+1,grazed,Private")
    outcomes(project, tmp_path / "seen.csv")
    html = written(project, fields=["007", "f089"])
    assert len(sheets(html)) == 2
    assert "Scrub" in html and "Private" not in html and "=1+1" not in html
    assert "not picked" in sheets(html)[1]


def test_a_plan_of_another_year_than_the_one_asked_for_is_refused(project):
    plan_id = plan(project, visits=2)["plan_id"]
    with pytest.raises(InputError, match="not 1999"):
        report(project, plan_id=plan_id, year=1999)


def test_a_provisional_verdict_s_evidence_ends_on_its_day(project):
    write_verdicts(project, [0.9] + [0.1] * 99, as_of="2023-05-20")
    assert "<td>5 Apr, 25 Apr, 15 May</td>" in written(project)


def test_before_any_plan_the_suspect_fields_get_sheets(project):
    html = written(project)
    assert len(sheets(html)) == 12
    assert "No plan has been issued" in html


def test_before_any_plan_crops_are_counted_and_fields_without_data_are_not(project):
    write_verdicts(project, [0.9] + [0.1] * 99, not_grass=[3, 4], no_data=range(90, 100))
    html = written(project)
    assert "Not grassland<b>2</b>" in html and "Not assessable<b>0</b>" in html
    assert "That is 90 fields in all. Worth a visit: 2 fields (1 suspect, 1 declared as grass" in html
    assert "Not grassland. Ploughed in May." in sheets(html)[0]


def test_a_page_that_the_product_did_not_write_is_kept_beside_the_report(project, tmp_path):
    plan(project, visits=1)
    path = tmp_path / "index.html"
    path.write_text("Our own page")
    assert "index (kept 1).html" in report(project, path).notes[0]
    plan(project, visits=2)
    assert report(project, path).notes == []
    assert [copy.read_text() for copy in tmp_path.glob("index (*")] == ["Our own page"]


def test_a_report_replaces_only_a_web_page_and_needs_a_result(project, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html"):
        report(project, tmp_path / "parcels.gpkg")
    with pytest.raises(InputError, match="nothing to report"):
        report(Project.create(tmp_path / "empty"))


def test_other_analyses_sections_are_printed_as_text(tmp_path):
    picture = Picture(MARKUP, pictures.png(np.zeros((2, 2, 4), np.uint8)), {MARKUP: "#000000"})
    section = Section(MARKUP, [MARKUP], {MARKUP: pd.DataFrame({MARKUP: [MARKUP], "ha": [1234.5]})}, [picture])
    write_report(Report(MARKUP, "", True, None, [section], []), tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert_self_contained(html)
    assert "1,234.50" in html and "Simulated data" in html
