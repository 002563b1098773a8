"""A configured log-in stands before all pages."""

import pytest
from support.identity_provider import CLIENT, identity_provider

import grazing_core as grazing
from grazing_core.resources import DATA
from harness import browser

pytestmark = pytest.mark.browser


def test_only_admitted_accounts_get_in_and_a_review_carries_their_name(tab, tmp_path):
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
        with browser.server(project, port, **settings) as address:

            def sign_in(email):
                provider.account = {"name": "Test account", "email": email}
                tab.context.clear_cookies()
                tab.goto(f"{address}/data")
                tab.get_by_role("button", name="Sign in").wait_for()
                assert tab.get_by_text("farm").count() == 0
                tab.get_by_role("button", name="Sign in").click()
                tab.get_by_role("button", name="Sign out Test account").wait_for()

            sign_in("visitor@elsewhere.example")
            tab.get_by_text("Your account has no access").wait_for()
            sign_in("planner@agency.example")
            tab.goto(f"{address}/fields")
            tab.get_by_role("button", name="Confirm or override").click()
            tab.get_by_role("button", name="Save the decision").click()
            tab.get_by_text("confirmed as").wait_for()
    assert grazing.table(project, "reviews")["reviewer"].tolist() == ["Test account"]
