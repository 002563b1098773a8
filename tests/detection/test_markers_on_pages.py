"""Ploughing, spoilt dates, seasons without data and unvalidated risks reach the pages and the exports."""

import json

import pandas as pd
import pytest
from support.pages import Page
from support.swards import CUTS, SPECTRA, meadow_and_fallow, series_project, sward

import grazing_core as grazing
from grazing_core import labels
from grazing_core.detection.workflow.evidence import field_evidence
from grazing_core.detection.workflow.models.protocol import Assessment
from grazing_core.ui.views import palette

BARE_SOIL = dict(zip(SPECTRA, (0.09, 0.12, 0.15, 0.17, 0.18, 0.19, 0.2, 0.3, 0.28)))
HAZY_DAY = pd.Timestamp("2023-07-17")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    ploughed, hazy = sward("ploughed", CUTS), sward("hazy", CUTS)
    ploughed.loc[ploughed["date"] >= "2023-09-01", list(BARE_SOIL)] = list(BARE_SOIL.values())
    day = hazy["date"] == HAZY_DAY
    hazy.loc[day, list(SPECTRA)] = 0.7 * hazy.loc[day, list(SPECTRA)] + 0.13
    series = pd.concat([meadow_and_fallow(), ploughed, hazy, sward("gone", CUTS, 2022)])
    project = series_project(tmp_path_factory.mktemp("markers"), series)
    grazing.detect(project)
    return project


def captions(page):
    return " ".join(part.value for part in page.app.caption).replace("\\", "")


def drawn(project, field_id):
    page = Page("fields", project)
    page.set("text_input", "Search", field_id)
    traces = json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"]
    return page, {trace.get("name"): trace for trace in traces}


def test_totals_agree_and_leave_out_seasons_without_data(project):
    rows = grazing.table(project, "verdicts")
    assert (len(rows), (rows["reason"] == labels.NO_DATA).sum()) == (10, 5)
    result = grazing.detect(project)
    assert "Judged 5 field-seasons" in result.summary
    assert (result["statuses"]["not grassland"], result["statuses"]["not assessable"]) == (1, 0)
    page = Page("overview", project)
    assert " of 4 fields" in page.app.subheader[0].value
    assert {metric.label: metric.value for metric in page.app.metric}["Not grassland"] == "1"
    assert "Not counted: 1 field without data" in captions(page)


def test_not_grassland_can_be_filtered_for_and_has_its_colour(project):
    page = Page("fields", project)
    page.set("multiselect", "Verdict", [labels.NOT_GRASSLAND])
    assert "1 of 5 fields" in captions(page)
    colour = palette.rgba(palette.STATUS[labels.NOT_GRASSLAND])[:3]
    assert str(colour)[1:-1].replace(" ", "") in page.app.get("deck_gl_json_chart")[0].proto.json.replace(
        " ", ""
    )


def test_ploughing_is_exported_and_drawn_with_its_window(project):
    (event,) = grazing.table(project, "events").query("event == 'ploughing'").itertuples()
    assert event.earliest < pd.Timestamp("2023-09-01") <= event.latest
    assert (event.field_id, event.sensor, pd.isna(event.share)) == ("ploughed", "optical", True)
    page, traces = drawn(project, "ploughed")
    assert "ploughing" in traces
    first, last = (f"{day.day} {day:%b}" for day in (event.earliest, event.latest))
    assert f"Ploughing between {first} and {last}" in captions(page)
    assert "chances" not in captions(page)


def test_a_spoilt_date_is_drawn_as_such(project):
    _, traces = drawn(project, "hazy")
    (spoilt,) = (trace for name, trace in traces.items() if str(name).startswith("spoilt"))
    assert pd.to_datetime(spoilt["x"]).tolist() == [HAZY_DAY]


def test_a_field_is_shown_beside_grass_and_never_beside_a_crop(project):
    neighbours = field_evidence(project, "meadow", 2023).neighbours
    assert set(neighbours["field_id"]) == {"fallow", "hazy"}


def test_a_risk_that_no_label_has_checked_is_marked_everywhere(tmp_path):
    project = series_project(tmp_path, meadow_and_fallow(), latitude=5)
    assert "is unvalidated" in str(grazing.detect(project))
    rows = grazing.table(project, "verdicts")
    assert (rows["validated"].tolist(), rows["risk"].notna().all()) == ([False, False], True)
    assert all("unvalidated" in captions(Page(name, project)) for name in ("overview", "fields"))


def test_another_models_refusal_undoes_neither_a_cut_nor_ploughing():
    markers = pd.DataFrame({"field_id": ["cut", "ploughed", "uncut"], "year": 2023, "cuts": [1, 0, 0]})
    markers = markers.assign(p_no_activity=[0.1, None, 0.5], problem="", gap="")
    refused = markers[["field_id", "year"]].assign(p_no_activity=float("nan"), problem="Too cloudy.")
    rows = Assessment(markers, pd.DataFrame()).rescored(refused, "Unseen.").seasons
    assert rows["problem"].tolist() == ["", "", "Too cloudy."]


def test_the_overview_says_why_most_fields_have_no_verdict(tmp_path):
    project = series_project(tmp_path, meadow_and_fallow().query("field_id == 'fallow'")[::8])
    grazing.detect(project)
    (warning,) = Page("overview", project).app.warning
    assert "too few clear dates" in warning.value
