"""Pages reach only the allowed folders."""

import pytest
from streamlit.testing.v1 import AppTest
from support.pages import Page

from grazing_core.project.folder import Project
from grazing_core.resources import APP


@pytest.fixture
def folders(tmp_path, monkeypatch):
    for name in ("allowed", "private"):
        Project.create(tmp_path / name / "farm")
        (tmp_path / name / "labels.csv").write_text("field_id,year,label\na,2023,mown\n")
    (tmp_path / "allowed/link.csv").symlink_to(tmp_path / "private/labels.csv")
    monkeypatch.setenv("GRAZING_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAZING_ALLOW", str(tmp_path / "allowed"))
    return tmp_path


def test_a_path_box_opens_allowed_files_and_says_nothing_of_others(folders):
    page = Page("data", Project.create(folders / "home/own"))

    def said(path):
        (tab,) = (tab for tab in page.app.tabs if tab.label == "Labels")
        tab.text_input[0].set_value(str(folders / path))
        page.run()
        return [error.value for error in page.app.error]

    assert said("allowed/labels.csv") == []
    refusal = said("private/labels.csv")
    assert "opens only what lies in" in refusal[0]
    for path in ("private/absent.csv", "allowed/../private/labels.csv", "allowed/link.csv"):
        assert said(path) == refusal


def test_a_project_opens_by_folder_or_address_only_where_allowed_and_stays_listed(folders):
    page = Page("data", Project.create(folders / "home/own"))
    for name, opened in (("private", "own"), ("allowed", "farm")):
        page.widget("text_input", "Open a project").set_value(str(folders / name / "farm"))
        page.click("Open")
        assert page.widget("selectbox", "Project").options[0] == opened
    page.set("selectbox", "Project", str(folders / "home/own"))
    assert "farm" in page.widget("selectbox", "Project").options
    linked = AppTest.from_file(APP, default_timeout=60)
    linked.query_params["project"] = str(folders / "private/farm")
    assert "opens only what lies in" in linked.run().error[0].value
