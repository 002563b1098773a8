"""The Data page under AppTest. Jobs run in this process, so that each has ended when the page next runs."""

import json
import os
from contextlib import redirect_stdout
from datetime import date
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest
from support import pages
from support.inspections import inspection_project

import grazing_core as grazing
from grazing_core.cli import main
from grazing_core.intake.page.boundaries import file_of_parts
from grazing_core.intake.page.fetching import last_season_years
from grazing_core.intake.workflow import files
from grazing_core.intake.workflow.fetch import plan
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.resources import APP
from grazing_core.seasons import Season
from grazing_core.ui.widgets import state
from grazing_core.ui.widgets.text import in_page_words
from harness import builders
from harness.stac_items import planetary


@pytest.fixture(autouse=True)
def jobs_in_process(tmp_path, monkeypatch):
    def start(job, arguments):
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / "job.json").write_text("{}")
        with (job.folder / "result.json").open("w") as result, redirect_stdout(result):
            main([*arguments, "--json"])

    monkeypatch.setattr(Job, "start", start)
    monkeypatch.setenv("GRAZING_HOME", os.fspath(tmp_path / "home"))


class Page(pages.Page):
    def __init__(self, project):
        super().__init__("data", project)

    def give(self, tab, path):
        (inputs,) = (each.text_input for each in self.app.tabs if each.label == tab)
        inputs[0].set_value(str(path))
        self.run()

    def says(self, kind):
        return " ".join(element.value for element in self.app.get(kind)).replace("\\", "")

    @property
    def project(self):
        return Project.open(self.app.session_state[state.ROOT])


@pytest.fixture
def boundary_file(tmp_path):
    shapes = {"007": builders.plot(100, 100, 200, 200), "008": builders.plot(800, 800, 200, 200), "009": None}
    frame = builders.gpd.GeoDataFrame(
        {"code": list(shapes)}, geometry=list(shapes.values()), crs=builders.CRS
    )
    frame.to_file(tmp_path / "demo.gpkg")
    return tmp_path / "demo.gpkg"


def test_boundaries_given_in_a_simulated_project_start_a_new_one(tmp_path, boundary_file):
    simulated = Project.create(tmp_path / "simulated", simulated=True)
    page = Page(simulated)
    assert [tab.label for tab in page.app.tabs] == ["Boundaries", "History", "Projects"]
    page.give("Boundaries", boundary_file)
    page.set("multiselect", "Id column", ["code"])
    assert len(page.app.get("deck_gl_json_chart")) == 1
    assert page.app.dataframe[0].value[["Field", "What happened"]].values.tolist() == [["009", "rejected"]]
    page.click("Start a project with 2 fields")
    assert page.project.root == tmp_path / "home" / "demo-2"
    assert page.project.fields()["field_id"].tolist() == ["007", "008"]
    assert simulated.fields().empty
    assert page.app.dataframe[0].value["Field"].tolist() == ["009"]


def test_a_name_is_never_the_demos_an_existing_projects_or_a_path(tmp_path, project, boundary_file):
    Project.create(tmp_path / "home" / "Farm")
    page = Page(project)
    page.give("Boundaries", boundary_file)
    for name, refusal in (
        ("Demo", "already"),
        ("farm", "already"),
        ("../x", "letters, digits"),
        ("", "letters"),
    ):
        page.widget("text_input", "Name of the new project").set_value(name)
        page.click("Start a project")
        assert refusal in page.says("error")
    assert [folder.name for folder in (tmp_path / "home").iterdir()] == ["Farm"]


def test_a_projects_fields_are_replaced_only_by_choice(project, boundary_file):
    page = Page(project)
    page.give("Boundaries", boundary_file)
    assert page.widget("radio", "Into").value == "A new project"
    page.set("multiselect", "Id column", ["code"])
    page.set("radio", "Into", "This project")
    page.click("Replace the project's fields")
    assert project.fields()["field_id"].tolist() == ["007", "008"]


def test_an_area_goes_into_an_empty_project(tmp_path, boundary_file):
    page = Page(Project.create(tmp_path / "empty"))
    assert "Step 1 of 3" in page.says("info")
    page.give("Boundaries", boundary_file)
    page.set("radio", "The shapes are", "An area to cover whole")
    page.click("Add this area")
    assert len(page.project.area()) == 2
    assert "to download" in page.says("markdown")


@pytest.mark.parametrize(
    ("names", "main_file"),
    [
        (["farm.dbf", "farm.shp.xml", "farm.shp", "farm.shx"], "farm.shp"),
        (["farm.2024.xsd", "farm.2024.gml"], "farm.2024.gml"),
        (["farm.dat", "farm.map", "farm.TAB"], "farm.TAB"),
        (["farm.docx"], "farm.docx"),
        (["farm.shp", "farm.2024.shp"], None),
        (["north.gpkg", "south.gpkg"], None),
    ],
)
def test_a_boundary_file_is_found_among_its_parts(names, main_file):
    assert file_of_parts([*map(Path, names)]) == (main_file and Path(main_file))


def test_the_open_tab_stands_in_the_address(project):
    page = Page(project)
    page.load({"project": str(project.root), "data tab": "History"})
    assert page.app.session_state["data tab"] == "History"
    assert "to download" not in page.says("markdown")


def test_a_repair_that_fails_says_why_on_a_page_that_could_not_open(project):
    (project.root / "project.toml").write_text("format = ")
    app = AppTest.from_file(APP, default_timeout=120)
    app.query_params["project"] = str(project.root)
    app.run().main.button[0].click().run()
    assert "Correct it in a text editor" in app.error[-1].value


def test_an_unreadable_file_is_refused_in_place(tmp_path, project):
    (tmp_path / "broken.gpkg").write_text("not a GeoPackage")
    page = Page(project)
    page.give("Boundaries", tmp_path / "broken.gpkg")
    assert "broken.gpkg" in page.says("error")
    assert page.widget("button", "Fetch imagery")


def test_fetch_clear_dates_and_detection(project, server):
    planetary(server, "2023-06-01")
    planetary(server, "2023-06-06")
    page = Page(project)
    one_year = page.says("markdown")
    page.set("multiselect", "Years", [2022, 2023])
    assert page.says("markdown") != one_year
    page.set("selectbox", "Catalogue", "other")
    assert page.widget("button", "Fetch imagery").disabled
    page.set("text_input", "Address of the catalogue", server.url)
    page.click("Ask the catalogue")
    assert "Would fetch 2 Sentinel-2 dates" in page.says("success")
    page.click("Fetch imagery")
    (chart,) = page.app.get("plotly_chart")
    assert json.loads(chart.proto.spec)["layout"]["yaxis"]["ticktext"][1:] == ["north", "south"]
    assert "no Sentinel-2 scene here in 2022" in page.says("caption")
    page.click("Run detection")
    assert "up to date" in page.says("success")
    assert Page(project).widget("text_input", "Address of the catalogue").value == server.url


def test_a_large_project_is_offered_series_and_may_choose_imagery(project, server, monkeypatch):
    monkeypatch.setattr(plan, "MANY_FIELDS", 2)
    planetary(server, "2023-06-01")
    page = Page(project)
    assert page.widget("radio", "Keep").value == "series" and "keep only series" in page.says("caption")
    page.set("multiselect", "Years", [2023])
    page.set("selectbox", "Catalogue", "other")
    page.set("text_input", "Address of the catalogue", server.url)
    page.set("radio", "Keep", "imagery")
    page.click("Fetch imagery")
    assert project.imagery()


def test_series_alone_make_a_project(tmp_path, project):
    rows = {"field_id": ["a", "a", "b"], "date": ["01/05/2023", "02/06/2023", "01/05/2023"], "NDVI": 0.6}
    pd.DataFrame(rows).to_csv(tmp_path / "series.csv", index=False)
    page = Page(project)
    page.widget("text_input", "Start an empty project").set_value("From a table")
    page.click("Create")
    page.give("Import", tmp_path / "series.csv")
    assert "day" in page.says("error")
    assert page.widget("button", "Import").disabled
    page.set("selectbox", "Order of dates", "dmy")
    page.click("Import")
    assert {metric.label: metric.value for metric in page.app.metric}["Fields"] == "2"
    page.set("text_input", "Find a field", "B")
    (chart,) = page.app.get("plotly_chart")
    assert json.loads(chart.proto.spec)["layout"]["yaxis"]["ticktext"][1:] == ["b"]


def test_an_import_says_what_it_would_overwrite_and_a_button_takes_it_back(tmp_path, project):
    (tmp_path / "first.csv").write_text("field_id,date,NDVI\nnorth,2023-05-01,0.6\n")
    (tmp_path / "second.csv").write_text("field_id,date,NDVI\nnorth,2023-05-01,0.1\nsouth,2023-05-01,0.7\n")
    grazing.import_data(project, tmp_path / "first.csv")
    page = Page(project)
    page.give("Import", tmp_path / "second.csv")
    assert "adds 1 row and overwrites 1" in page.says("warning")
    assert grazing.table(project, "series")["NDVI"].round(2).tolist() == [pytest.approx(0.6)]
    page.click("Import")
    assert len(grazing.table(project, "series")) == 2
    page.click("Undo")
    assert "Took back change 3: Imported 'second.csv'" in page.says("success")
    assert grazing.table(project, "series")["NDVI"].tolist() == [pytest.approx(0.6)]


def test_boundaries_that_move_an_id_with_data_wait_for_consent(tmp_path, project, monkeypatch):
    monkeypatch.setattr(files, "read_boundaries", reader := Mock(wraps=files.read_boundaries))
    builders.supply(project, "labels", pd.DataFrame({"field_id": ["north"], "year": 2023, "label": "mown"}))
    project.fields().assign(field_id=["south", "north"]).to_file(tmp_path / "swapped.gpkg")
    page = Page(project)
    page.give("Boundaries", tmp_path / "swapped.gpkg")
    page.set("radio", "Into", "This project")
    assert "1 field on other land than before: 'north'" in page.says("warning")
    assert page.widget("button", "Replace the project's fields").disabled
    page.set("checkbox", "Move the data with the ids", True)
    page.click("Replace the project's fields")
    assert project.fields()["field_id"].tolist() == ["south", "north"]
    assert reader.call_count == 1


def test_a_project_is_renamed_removed_and_brought_back_without_its_neighbours_files(tmp_path, project):
    Project.create(tmp_path / "home" / "Other")
    grazing.export(project, "fields", project.root / "reports/ours.csv")
    (project.root / "reports/notes.txt").write_text("mine")
    page = Page(project)
    page.set("text_input", "Name", "other")
    page.click("Rename")
    assert "already a project" in page.says("error")
    page.set("text_input", "Name", "Hill farm")
    page.click("Rename")
    assert page.widget("selectbox", "Project").options[0] == "Hill farm"
    page.click("Remove this project")
    assert (page.project.name, [path.name for path in project.root.rglob("*.*")]) == ("Other", ["notes.txt"])
    page.click("Bring back")
    assert (page.project.name, len(page.project.fields())) == ("Hill farm", 2)
    page.click("Remove this project")
    page.click("Delete for good")
    assert list((tmp_path / "home").glob(".removed/*")) == []


def test_unknown_label_words_are_offered_for_mapping(tmp_path, project):
    (tmp_path / "labels.csv").write_text(
        "field_id,year,label\nnorth,2023,Bete\nsouth,2023,?\nwest,2023,mown\n"
    )
    page = Page(project)
    page.give("Labels", tmp_path / "labels.csv")
    page.set("selectbox", "Bete", "grazed")
    assert page.widget("button", "Add the labels").disabled
    page.set("selectbox", "\\?", "ignore")
    page.click("Add the labels")
    assert project.labels().values.tolist() == [["north", 2023, "grazed"]]
    notices = page.app.dataframe[0].value
    assert dict(zip(notices["Field"], notices["What happened"])) == {"south": "ignored", "west": "unmatched"}
    (tmp_path / "known.csv").write_text("field_id,year,label\nnorth,2023,grazed\n")
    page.give("Labels", tmp_path / "known.csv")
    assert page.widget("button", "Add the labels").disabled


def test_the_outcomes_of_a_visit_list_are_not_offered_for_mapping_to_labels(tmp_path):
    project = inspection_project(tmp_path / "p", 20)
    grazing.plan(project, visits=1)
    grazing.table(project, "plan").assign(outcome="not visited").to_csv(tmp_path / "visits.csv", index=False)
    page = Page(project)
    page.give("Labels", tmp_path / "visits.csv")
    assert "filled-in visit list" in page.says("info")
    assert "Say what these words mean" not in page.says("info")
    assert page.widget("button", "Open Outcomes")


def test_the_season_is_set_and_another_project_opened(tmp_path, project):
    page = Page(project)
    page.set("selectbox", "First day", "10-01")
    page.set("selectbox", "Last day", "04-30")
    page.click("Save the season")
    assert project.season == Season("10-01", "04-30")
    page.widget("text_input", "Open a project").set_value(str(tmp_path))
    page.click("Open")
    assert "is not a project" in page.says("error")
    page.widget("text_input", "Open a project").set_value(str(Project.create(tmp_path / "other").root))
    page.click("Open")
    assert page.project.name == "other"


@pytest.mark.parametrize(
    ("season", "today", "years"),
    [
        (Season(), date(2025, 7, 1), [2024]),
        (Season(), date(2025, 11, 1), [2025]),
        (Season("10-01", "04-30"), date(2025, 2, 1), [2023, 2024]),
        (Season("10-01", "04-30"), date(2025, 11, 1), [2024, 2025]),
    ],
)
def test_the_years_offered_hold_the_last_whole_season(season, today, years):
    assert last_season_years(season, today) == years


def test_messages_name_controls_in_place_of_options():
    message = in_page_words("Give the right one with --crs, as in --crs EPSG:3006.")
    assert (
        message.replace("\\", "").replace("\u2060", "")
        == "Give the right one with “Coordinate system”, as in EPSG:3006."
    )
