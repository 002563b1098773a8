"""Pages reach only the allowed folders, and a configured log-in stands before all of them."""

import pytest
from streamlit.testing.v1 import AppTest
from support.identity_provider import CLIENT, identity_provider
from support.pages import Page

import grazing_core as grazing
from grazing_core.project.folder import Project
from grazing_core.resources import APP, DATA
from harness import browser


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


@pytest.mark.browser
@pytest.mark.skipif(not browser.chromium_path(), reason="Chromium is not installed")
def test_only_admitted_accounts_get_in_and_a_review_carries_their_name(tmp_path):
    project, port = tmp_path / "farm", browser.free_port()
    grazing.init(project, DATA / "examples/simulated_fields.geojson")
    grazing.import_data(project, DATA / "examples/simulated_series.csv")
    grazing.detect(project)
    with identity_provider() as provider:
        (tmp_path / "secrets.toml").write_text(
            f'admitted = ["@agency.example"]\n[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\n'
            f'cookie_secret = "{"s" * 40}"\nclient_id = "{CLIENT}"\nclient_secret = "s"\n'
            f'server_metadata_url = "{provider.url}/.well-known/openid-configuration"\n'
        )
        settings = {"GRAZING_HOME": str(tmp_path), "STREAMLIT_SECRETS_FILES": str(tmp_path / "secrets.toml")}
        with browser.server(project, port, **settings) as address, browser.chromium() as chromium:

            def signed_in(email):
                provider.account = {"name": "Test account", "email": email}
                tab = browser.new_tab(chromium, scale=0.5)
                tab.goto(f"{address}/data")
                tab.get_by_role("button", name="Sign in").wait_for()
                assert tab.get_by_text("farm").count() == 0
                tab.get_by_role("button", name="Sign in").click()
                tab.get_by_role("button", name="Sign out Test account").wait_for()
                return tab

            signed_in("visitor@elsewhere.example").get_by_text("Your account has no access").wait_for()
            tab = signed_in("planner@agency.example")
            tab.goto(f"{address}/fields")
            tab.get_by_role("button", name="Confirm or override").click()
            tab.get_by_role("button", name="Save the decision").click()
            tab.get_by_text("confirmed as").wait_for()
            assert tab.outside == []
    assert grazing.table(project, "reviews")["reviewer"].tolist() == ["Test account"]
