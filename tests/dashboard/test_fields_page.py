import io
import json
import shutil
import time

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from PIL import Image
from streamlit.testing.v1 import AppTest

import grazing_core as grazing
from grazing_core.detection.workflow import browse
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.resources import APP
from grazing_core.ui.views import maps, palette
from grazing_core.ui.views.field_layers import WideView
from grazing_core.ui.widgets import cache
from grazing_core.ui.widgets.maps import HeavyLayer
from grazing_core.ui.widgets.navigation import PAGES
from grazing_core.ui.widgets.text import plain
from harness import builders
from harness.country import parcels, season_of_series

ODD_ID = "**x** <img src=a> @@=1 :smile: www.b.c"


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """Twelve simulated fields with verdicts. The last has no series."""
    folder = tmp_path_factory.mktemp("judged")
    fields = parcels(12).replace({"field_id": {"P0000005": ODD_ID}})
    fields.to_file(folder / "fields.gpkg")
    season_of_series(fields["field_id"][:-1]).to_parquet(folder / "series.parquet")
    grazing.init(folder / "project", fields=folder / "fields.gpkg")
    grazing.import_data(folder / "project", [folder / "series.parquet"])
    grazing.detect(folder / "project")
    return folder / "project"


def layers(app):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(app.get("deck_gl_json_chart")[0].proto.json, parse_constant=refuse)["layers"]


def widget(widgets, label):
    return next(one for one in widgets if one.label.startswith(label))


def words(app):
    return " ".join(one.value for kind in (app.markdown, app.caption, app.info, app.warning) for one in kind)


@pytest.mark.parametrize("page", PAGES)
def test_an_empty_project_gets_a_next_step_on_every_page(tmp_path, open_app, page):
    app = open_app(Project.create(tmp_path / "empty").root, page)
    assert app.title[0].value == PAGES[page][0]
    assert not app.error
    assert len(app.main.button) + len(app.get("file_uploader"))


@pytest.fixture(scope="module")
def without_boundaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    season_of_series(pd.Series(list("abcdef"))).to_parquet(folder / "series.parquet")
    grazing.init(folder / "p")
    grazing.import_data(folder / "p", [folder / "series.parquet"])
    grazing.detect(folder / "p")
    return folder / "p"


@pytest.mark.parametrize("page", PAGES)
def test_every_page_opens_on_series_without_boundaries(without_boundaries, open_app, page):
    app = open_app(without_boundaries, page)
    assert not app.error
    assert page != "fields" or len(app.get("plotly_chart")) == 1


@pytest.mark.parametrize("page", PAGES)
def test_each_page_works_as_the_first_link_on_a_fresh_server(judged, page, monkeypatch):
    """Streamlit then runs the page's file without app.py."""
    monkeypatch.setenv("GRAZING_PROJECT", str(judged))
    app = AppTest.from_file(APP, default_timeout=120).switch_page(f"pages/{page}.py").run()
    assert ([title.value for title in app.title], app.exception, app.error) == ([PAGES[page][0]], [], [])
    assert app.query_params["project"] in (str(judged), [str(judged)])


def test_a_folder_that_is_no_project_gets_a_message(tmp_path, open_app):
    assert "is not a project" in open_app(tmp_path).error[0].value


def test_a_page_that_meets_damage_offers_to_repair_it(judged, open_app, tmp_path):
    project = shutil.copytree(judged, tmp_path / "copy")
    (project / "manifest.json").write_text("{")
    app = open_app(project)
    assert "Check and repair" in app.error[0].value
    widget(app.button, "Check and repair").click().run()
    while Job.named(project, "repair").status().state == "running":
        time.sleep(0.05)
    assert (app.run().error, len(app.get("deck_gl_json_chart"))) == ([], 1)
    assert "can be used again" in app.success[0].value


def test_search_finds_a_field_whose_id_stays_text(judged, open_app):
    app = open_app(judged, "fields")
    widget(app.text_input, "Search").set_value("**X** <").run()
    assert widget(app.selectbox, "Field").value == ODD_ID
    assert "1 of 12 fields" in words(app)


def test_the_panel_shows_a_field_that_passes_the_filter(judged, open_app):
    app = open_app(judged, "fields")
    widget(app.selectbox, "Field").select_index(1).run()
    widget(app.multiselect, "Verdict").set_value(["not assessable"]).run()
    assert widget(app.selectbox, "Field").value == app.session_state["field"] == "P0000011"


def test_a_whole_id_in_any_case_comes_before_a_longer_one_and_before_a_name():
    fields = pd.DataFrame({"name": ["ns1", "Long acre", "Acre"]}, index=["NS10", "NS2", "NS1"])
    assert [browse.best_match(fields, words) for words in ("ns1", "acre", "ns")] == ["NS1", "NS1", "NS10"]


def test_an_override_shows_at_once(judged, open_app, tmp_path):
    project = shutil.copytree(judged, tmp_path / "copy")
    app = open_app(project, "fields")
    widget(app.selectbox, "Field").set_value("P0000011").run()
    widget(app.radio, "Your decision").set_value("suspect")
    widget(app.text_area, "Why").set_value("[seen](http://example.org)")
    widget(app.text_input, "Your name").set_value("desk")
    widget(app.button, "Save").click().run()
    assert "red-badge" in words(app)
    counts = grazing.table(project, "verdicts")["status"].value_counts()
    assert browse.status_counts(Project.open(project)).sum().loc[counts.index].tolist() == counts.tolist()
    assert plain("[seen](http://example.org)") in words(app)


def test_a_field_without_a_score_is_drawn_as_not_assessable(judged, open_app):
    colours, codes = layers(open_app(judged, "fields"))[0]["getFillColor"].removeprefix("@@=(").split(")[('")
    assert json.loads(colours)[int(codes[11])][:3] == palette.rgba(palette.STATUS["not assessable"])[:3]


def test_an_embedded_picture_is_not_taken_for_an_expression():
    layer = maps.raster_layer("picture", np.zeros((20, 20, 4), np.uint8), builders.grid())
    assert (
        json.loads(maps.deck([layer], (9, 50, 9.1, 50.1), 400).to_json())["layers"][0]["image"][:5] == "data:"
    )


def test_a_phone_gets_the_whole_map(tmp_path, open_app, monkeypatch):
    def zoom():
        (chart,) = open_app(tmp_path / "p").get("deck_gl_json_chart")
        return json.loads(chart.proto.json)["initialViewState"]["zoom"]

    strip = builders.gpd.GeoDataFrame(geometry=[builders.plot(0, 0, 2000, 100)], crs=builders.CRS)
    strip.to_file(tmp_path / "strip.gpkg")
    grazing.init(tmp_path / "p", tmp_path / "strip.gpkg")
    wide = zoom()
    monkeypatch.setattr(type(st.context), "headers", {"User-Agent": "Mobile Safari"})
    assert zoom() < wide


def test_a_filter_does_not_move_the_selection(judged, open_app):
    app = open_app(judged, "fields")
    widget(app.selectbox, "Field").set_value("P0000002").run()
    before = layers(app)[0]["id"]
    widget(app.number_input, "Smallest").set_value(2.5).run()
    assert widget(app.selectbox, "Field").value == "P0000002"
    assert layers(app)[0]["id"] != before


def test_one_changed_row_among_60_000_is_never_served_from_the_cache(tmp_path):
    project, table = Project.create(tmp_path), pd.DataFrame({"label": ["grazed"] * 60_000})
    for row in (0, 17, 31_415, 59_999):
        table.loc[row, "label"] = "mown"
        with project.runs.create("labels") as draft:
            draft.write_table("labels", table)
        assert cache.table(draft.run, "labels")["label"].tolist() == table["label"].tolist()


def test_very_many_fields_become_one_picture_until_a_search_looks_closer(tmp_path, open_app):
    parcels(maps.MAX_OUTLINES + 1).to_file(tmp_path / "fields.gpkg")
    grazing.init(tmp_path / "p", fields=tmp_path / "fields.gpkg")
    app = open_app(tmp_path / "p", "fields")
    assert [layer["id"] for layer in layers(app)][:2] == ["wide view", "squares"]
    widget(app.text_input, "Search").set_value("P0000700").run()
    assert layers(app)[0]["id"].startswith("fields")
    assert widget(app.button, "Show all fields")


def test_in_a_crowd_of_fields_each_colour_keeps_its_share_of_the_picture():
    random = np.random.default_rng(0)
    corners, codes = random.random((600_000, 2)), random.choice([1, 2, 3], 600_000, p=[0.05, 0.65, 0.3])
    colours = [palette.VERMILION, palette.YELLOW, palette.BLUE, palette.WINE]
    layer = WideView.of(np.hstack([corners, corners]), None).picture(codes, colours)
    pixels = np.asarray(Image.open(io.BytesIO(HeavyLayer.of_picture(layer).content))).reshape(-1, 4)
    reds = pixels[pixels[:, 3] > 0, 0]
    shares = [np.mean(reds == palette.rgba(colour)[0]) for colour in colours[1:]]
    assert shares == pytest.approx([0.05, 0.65, 0.3], abs=0.01)


def test_the_overview_counts_the_verdicts(judged, open_app):
    counts = grazing.table(judged, "verdicts")["status"].value_counts()
    app = open_app(judged)
    assert app.subheader[0].value.startswith(f"{counts.get('suspect', 0)} of 12 fields")
    assert widget(app.metric, "Not assessable").value == str(counts["not assessable"])
