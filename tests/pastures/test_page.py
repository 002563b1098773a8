import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest
from support.pastures import ndvi, paddock_project, series_of

from grazing_core import cluster_pastures, pastures, report, table
from grazing_core.errors import InputError
from grazing_core.pastures.page import maps
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.ui.widgets.messages import Message
from grazing_core.ui.widgets.text import CONTROLS
from harness import builders

PAGE = Path(__file__).resolve().parents[2] / "pages" / "pasture_types.py"
DATES = pd.date_range("2021-01-01", "2021-12-31", freq="16D")
VALUES = ndvi(np.tile([0, 1, 2], 6), DATES, np.random.default_rng(0))
TABS = ["Describe and name", "Flows", "Paddocks", "How many types?", "Settings"]


def opened(project, tab=TABS[0]):
    page = AppTest.from_file(PAGE, default_timeout=60)
    page.session_state["project"] = str(project.root)
    return on_tab(page, tab)


def on_tab(page, tab):
    page.session_state["pasture tab"] = page.query_params["pasture tab"] = tab
    assert not page.run().exception
    return page


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def text_of(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


@pytest.fixture
def started(monkeypatch):
    """The arguments of the jobs that a page starts."""
    arguments = []
    monkeypatch.setattr(Job, "start", lambda _, given: arguments.extend(given))
    return arguments


def test_each_view_shows_the_chosen_period(farm):
    page = opened(farm)
    assert page.dataframe[0].value["Hectares"].round().tolist() == [10, 12, 14]
    page.select_slider[0].set_value("2019-2020").run()
    assert page.dataframe[0].value["Hectares"].round().tolist() == [12, 12, 12]
    page.segmented_control[0].set_value("Two periods").run()
    assert len(page.get("deck_gl_json_chart")) == 2
    page.segmented_control[0].set_value("Change").run()
    assert page.table[0].value.to_numpy().tolist() == [["2.0", "Type 1", "Type 3", "clear"]]
    page.segmented_control[0].set_value("Stability").run()
    assert page.dataframe[0].value["Mean stability"].min() == 100
    page.segmented_control[0].set_value("Inputs").run()
    assert "Scenes: 73, of which 62 have" in text_of(page.markdown)


def test_another_k_answers_in_place(farm):
    page, distances = opened(farm), farm.runs.ids("pasture_distances")
    labelled(page.selectbox, "Types").set_value(2).run()
    assert len(page.dataframe[0].value) == 2 and farm.runs.ids("pasture_distances") == distances


def test_a_jobs_result_goes_with_the_types_and_names_that_it_describes(farm):
    page = opened(farm)
    for kind, label, value in (("selectbox", "Types", 2), ("text_input", "Name of type 1", "Rye")):
        page.session_state["messages"] = [Message("success", "3 types")]
        assert page.run().success
        assert not labelled(page.get(kind), label).set_value(value).run().success


def test_the_page_offers_a_report_of_the_types_alone(farm):
    assert labelled(opened(farm).get("download_button"), "Report")
    assert report(farm, only="pastures")["sections"] == ["Pasture types"]
    with pytest.raises(InputError, match="grazing grassland"):
        report(farm, only="grassland")


def test_two_tabs_name_different_types(farm):
    first, second = opened(farm), opened(farm)
    labelled(first.text_input, "Name of type 1").set_value("*Rye*").run()
    labelled(second.text_input, "Name of type 3").set_value("Oats").run()
    assert set(table(farm, "pastures")["name"]) == {"*Rye*", "Type 2", "Oats"}
    assert [box.value for box in second.tabs[0].text_input] == ["*Rye*", "Type 2", "Oats"]


def test_the_page_says_what_became_of_merged_names(farm):
    cluster_pastures(farm, name=["1=Rye", "2=Tussock", "3=Oats"])
    page = opened(farm)
    labelled(page.selectbox, "Types").set_value(2).run()
    assert text_of(page.info).count("has merged with other land") == 2 and "“Rye” is type 1" in text_of(
        page.info
    )


def test_among_many_segments_each_clickable_square_stands_for_the_one_at_its_centre(farm, monkeypatch):
    monkeypatch.setattr(maps, "MOST_SHAPES", 150)
    findings = Findings(farm, farm.runs.current("pastures"))
    squares = maps._targets(findings).to_crs(builders.CRS)
    segments = findings.units.geometry.to_crs(builders.CRS)[squares.index]
    assert len(squares) == 144 and segments.distance(squares.centroid, align=False).max() < 0.1


def test_a_method_is_never_named_over_the_map_of_another(farm, started):
    page = opened(farm)
    labelled(page.selectbox, "Method").set_value("kmeans").run()
    assert "Method: K-Means" in text_of(page.caption)
    cluster_pastures(farm, distance="dtw")
    labelled(page.run().selectbox, "Method").set_value("kmeans").run()
    assert not page.get("deck_gl_json_chart") and not page.dataframe
    labelled(page.button, "Make this map").click().run()
    assert "--method=kmeans" in started


def test_a_message_names_only_controls_that_the_settings_have(farm):
    sources = [path.read_text() for path in Path(pastures.__file__).parent.glob("[mw]*/*.py")]
    offered = {*re.findall(r"`(--[a-z-]+)", " ".join(sources)), "--layer", "--crs"}
    page = opened(farm, "Settings")
    labels = {
        widget.label
        for kind in ("selectbox", "number_input", "text_input", "file_uploader")
        for widget in page.get(kind)
    }
    assert len(offered) > 4 and {CONTROLS[option] for option in offered} <= labels


def test_settings_start_a_job(farm, started):
    page = opened(farm, "Settings")
    labelled(page.number_input, "Segment size (hectares)").set_value(2.0)
    labelled(page.button, "Find the types again").click()
    on_tab(page, "Settings")
    assert started[:3] == ["pastures", str(farm.root), "-k=3"] and "--segment-ha=2.0" in started


@pytest.mark.parametrize("kind", ["segments", "paddocks", "series alone", "one field"])
def test_every_tab_opens(farm, tmp_path, kind):
    project = farm
    if kind == "paddocks":
        project = paddock_project(tmp_path / "p", VALUES, DATES, use=["a", "b", "c"] * 6)
        cluster_pastures(project, reference_column="use", compare=True)
    elif kind != "segments":
        values = VALUES[:, :1] if kind == "one field" else VALUES
        cluster_pastures(project := builders.project_with(tmp_path / "p", series=series_of(values, DATES)))
    page = opened(project)
    if kind == "paddocks":
        page.segmented_control[0].set_value("Reference").run()
        assert page.dataframe[0].value["NMI"].tolist() == [1]
    assert not page.segmented_control[0].set_value("Inputs").run().exception
    for tab in TABS:
        assert not on_tab(page, tab).error and len(page.tabs[TABS.index(tab)].children)


def test_an_empty_page_says_what_to_do_next(tmp_path):
    assert "no imagery yet" in opened(Project.create(tmp_path / "empty")).info[0].value
    assert labelled(opened(paddock_project(tmp_path / "ready", VALUES, DATES)).button, "Find pasture types")


def test_the_silhouette_bars_are_those_of_the_comparison_beside_them(tmp_path):
    cluster_pastures(project := paddock_project(tmp_path / "p", VALUES, DATES), compare=True)
    page = opened(project, "How many types?")
    charts = [json.loads(chart.proto.spec)["data"][0] for chart in page.get("plotly_chart")]
    bars = next(chart for chart in charts if chart["type"] == "bar")
    own = table(project, "pasture-comparison").query("method == 'consensus'")
    latest = own[own["period"] == own["period"].max()]
    assert (bars["x"], bars["y"]) == ([2, 3, 4], pytest.approx(latest["silhouette"].tolist()))
