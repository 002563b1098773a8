"""The frame, the Fields page and the Inspections page."""

import csv
import re

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import grazing_core as grazing
from grazing_core.ui.views.maps import MAX_OUTLINES
from grazing_core.ui.widgets.navigation import PAGES
from harness import browser
from harness.country import parcels, season_of_series

pytestmark = pytest.mark.browser
FIELD = "Field: click the map"


@pytest.fixture(scope="module", autouse=True)
def north_and_south(site):
    home = site.home
    fields = parcels(12).assign(
        field_id=[f"NS{number}" for number in range(1, 13)], scheme=["hay", "graze"] * 6
    )
    fields.to_file(home / "fields.gpkg")
    series = season_of_series(fields["field_id"])
    earlier = series.assign(date=series["date"] - pd.DateOffset(years=1))
    pd.concat([earlier, series]).to_parquet(home / "series.parquet")
    for name in ("north", "south"):
        grazing.init(home / name, home / "fields.gpkg")
    grazing.import_data(home / "north", [home / "series.parquet"])
    grazing.plan(home / "north", visits=4)


def arrive(tab, title):
    expect(tab.locator("h1")).to_have_text(title)
    browser.settle(tab)
    assert browser.problems(tab) == []


def go(tab, title):
    tab.get_by_test_id("stSidebarNavLink").filter(has_text=title).click()
    arrive(tab, title)


def box(tab, label):
    return tab.get_by_role("combobox", name=label)


def choose(tab, label, option):
    box(tab, label).click()
    tab.get_by_role("option", name=option).first.click()


def enter(tab, label, text):
    field = tab.get_by_role("textbox", name=label).locator("visible=true")
    field.fill(text)
    field.press("Enter")


def press(tab, name, role="button"):
    tab.get_by_role(role, name=name).locator("visible=true").click()


def download(tab, menu, kind):
    press(tab, menu)
    with tab.expect_download() as started:
        tab.get_by_role("button", name=kind, exact=True).click()
    tab.keyboard.press("Escape")
    return started.value


def test_a_first_link_to_a_fresh_server_leads_to_every_page(site, tab):
    tab.goto(f"{site.address}/inspections?season=2023")
    arrive(tab, "Inspections")
    expect(tab.get_by_test_id("stSidebarNavLink")).to_have_count(len(PAGES))
    numbers = tab.get_by_test_id("stMetricValue")
    before = numbers.all_inner_texts()
    tab.get_by_role("slider").first.press("End")
    expect(numbers.nth(1)).not_to_have_text(before[1])
    assert int(numbers.first.inner_text()) > int(before[0])
    for title, _ in PAGES.values():
        go(tab, title)
        expect(tab.get_by_text("Simulated data").first).to_be_visible()
        expect(tab.locator(f"{browser.MAP} canvas, .js-plotly-plot").first).to_be_visible()
        expect(tab).to_have_url(re.compile("(?=.*project=sample)(?=.*season=2023)"))
        assert not re.search(r"--[a-z]|\\", tab.get_by_test_id("stMain").inner_text())
    listening = {
        connection.laddr.ip
        for child in psutil.Process().children()
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN and site.address.endswith(f":{connection.laddr.port}")
    }
    assert listening == {"127.0.0.1"}


def test_a_click_chooses_a_field_even_the_one_clicked_before_the_list_was_used(site, tab):
    tab.goto(f"{site.address}/fields?season=2023")
    arrive(tab, "Fields")
    first = box(tab, FIELD).input_value()
    spot = browser.spot_with_field(tab, other_than=first)
    clicked = tab.locator(".deck-tooltip").inner_text().split()[0]
    browser.click_map(tab, *spot)
    expect(box(tab, FIELD)).to_have_value(clicked)
    expect(tab.locator('[data-testid="stImage"] img')).to_have_count(8)
    box(tab, FIELD).fill(first)
    tab.get_by_role("option", name=first).click()
    expect(tab).to_have_url(re.compile(f"field={first}"))
    browser.settle(tab)
    browser.click_map(tab, *spot)
    expect(box(tab, FIELD)).to_have_value(clicked)

    browser.settle(tab)
    export = download(tab, "Export", "CSV")
    assert export.suggested_filename == "sample_verdicts_2023_simulated.csv"
    with export.path().open() as file:
        assert clicked in {row["field_id"] for row in csv.DictReader(file)}


def test_zooming_into_very_many_fields_shows_single_ones_that_can_be_clicked(site, tab):
    parcels(2 * MAX_OUTLINES).to_file(site.home / "many.gpkg")
    grazing.init(site.home / "many", site.home / "many.gpkg")
    tab.goto(f"{site.address}/fields?project=many")
    arrive(tab, "Fields")
    browser.spot_with_field(tab, showing="fields here")
    browser.zoom_to_fields(tab)
    spot = browser.spot_with_field(tab, showing=" ha)")
    clicked = tab.locator(".deck-tooltip").inner_text().split()[0]
    browser.click_map(tab, *spot)
    expect(box(tab, FIELD)).to_have_value(clicked)
    press(tab, "Show all fields")
    expect(tab.locator(".legend")).to_contain_text("22 km across")


def test_season_field_and_eligible_fields_outlast_pages_reloads_and_back(site, tab):
    tab.goto(f"{site.address}/fields?project=north")
    latest = int(box(tab, "Season").input_value())
    choose(tab, "Season", str(latest - 1))
    expect(tab).to_have_url(re.compile(f"season={latest - 1}"))
    enter(tab, "Search", "ns1")
    expect(tab).to_have_url(re.compile(r"field=NS1\b"))
    go(tab, "Inspections")
    press(tab, "Season and eligible fields")
    choose(tab, "Column that says", "scheme")
    choose(tab, "Eligible values", "hay")
    scope = tab.get_by_text(f"Season {latest - 1}, fields whose scheme is hay.")
    expect(scope).to_be_visible()
    tab.locator("h1").click()  # An open list hides the rest of the page from roles.
    press(tab, "Plan", "tab")
    browser.settle(tab)
    go(tab, "Reports")
    tab.go_back()
    arrive(tab, "Inspections")
    expect(tab.get_by_role("tab", name="Plan")).to_have_attribute("aria-selected", "true")
    tab.go_back()
    arrive(tab, "Fields")
    expect(box(tab, FIELD)).to_have_value("NS1")
    expect(box(tab, "Season")).to_have_value(str(latest - 1))
    tab.go_back()
    tab.go_back()
    expect(box(tab, "Season")).to_have_value(str(latest))
    for _ in range(3):
        tab.go_forward()
    expect(scope).to_be_visible()
    tab.reload()
    expect(scope).to_be_visible()
    go(tab, "Fields")
    expect(box(tab, FIELD)).to_have_value("NS1")


def test_nothing_follows_into_another_project_and_the_catalogue_stays_in_its_own(site, tab):
    (site.home / "mine.csv").write_text("field_id,date,NDVI\nNS1,2020-05-01,0.6\n")
    tab.goto(f"{site.address}/model?project=south")
    press(tab, "Add labels")
    expect(tab.get_by_role("tab", name="Labels")).to_have_attribute("aria-selected", "true")
    press(tab, "Fetch", "tab")
    choose(tab, "Catalogue", "Another STAC catalogue")
    enter(tab, "Address of the catalogue", site.address)
    browser.settle(tab)
    go(tab, "Overview")
    go(tab, "Data")
    press(tab, "Fetch", "tab")
    address = tab.get_by_role("textbox", name="Address of the catalogue")
    expect(address).to_have_value(site.address)
    press(tab, "Season", "tab")
    choose(tab, "First day", "2 January")
    press(tab, "Import", "tab")
    enter(tab, "Or a path", "typed")
    tab.get_by_role("tabpanel").locator("input[type=file]").set_input_files(site.home / "mine.csv")
    start = tab.get_by_role("button", name="Import", exact=True)
    expect(start).to_be_enabled()

    choose(tab, "Project", "north")
    expect(tab.get_by_text("The verdicts are up to date")).to_be_visible()
    press(tab, "Fetch", "tab")
    expect(box(tab, "Catalogue")).to_have_value(re.compile("Planetary Computer"))
    choose(tab, "Catalogue", "Earth Search")
    browser.settle(tab)
    press(tab, "Season", "tab")
    expect(tab.get_by_role("button", name="Save the season")).to_be_disabled()
    press(tab, "Import", "tab")
    expect(start).to_be_disabled()
    expect(tab.get_by_role("textbox", name="Or a path")).to_have_value("")
    while "project=south" not in tab.url:  # Some choices are steps of the browser's history.
        tab.go_back()
    press(tab, "Fetch", "tab")
    expect(address).to_have_value(site.address)


def test_typed_outcomes_outlast_a_change_of_tab_and_a_wrong_row_is_cleared(site, tab):
    def set_first_outcome(option):
        browser.settle(tab)
        tab.get_by_test_id("glide-cell-0-0").wait_for(state="attached")
        tab.locator(".dvn-scroller").click(position={"x": 20, "y": 50})
        expect(tab.get_by_test_id("glide-cell-0-0")).to_have_attribute("aria-selected", "true")
        for column in (1, 2, 3):
            tab.keyboard.press("ArrowRight")
            expect(tab.get_by_test_id(f"glide-cell-{column}-0")).to_have_attribute("aria-selected", "true")
        tab.keyboard.press("Enter")
        tab.get_by_role("option", name=option, exact=True).click()
        expect(unsaved).to_be_visible()

    def save():
        press(tab, "Save the outcomes")
        expect(unsaved).to_have_count(0)
        browser.settle(tab)
        return grazing.table(site.home / "north", "outcomes")["outcome"].dropna().tolist()

    unsaved = tab.get_by_text("Not saved yet: 1 row")
    tab.goto(f"{site.address}/inspections?project=north")
    press(tab, "Outcomes", "tab")
    set_first_outcome("mown")
    press(tab, "Take it outdoors", "tab")
    name = download(tab, "Download the visit list", "CSV").suggested_filename
    assert re.fullmatch(r"north_plan_20\d\d_\d{8}-\d{6}-\w{6}\.csv", name)
    press(tab, "Outcomes", "tab")
    assert save() == ["mown"]
    set_first_outcome("(clear this row)")
    assert save() == []


def test_a_message_stays_with_its_action_and_in_plain_words(site, tab, tmp_path):
    parcels(3).assign(field_id=["a", "b", "c"]).to_file(tmp_path / "farm.shp")
    tab.goto(f"{site.address}/data")
    upload = tab.get_by_role("tabpanel").locator("input[type=file]")
    upload.set_input_files(tmp_path / "farm.shp")
    error = tab.get_by_test_id("stAlertContentError")
    expect(error).to_contain_text("A shapefile comes in several files")
    assert not re.search(r"SHAPE_|uploads|/", error.inner_text())
    upload.set_input_files([tmp_path / f"farm.{part}" for part in ("shx", "dbf", "prj")])
    expect(tab.get_by_text("field_id (a, b, c)")).to_be_visible()
    press(tab, "Start a project with 3 fields")
    news = tab.locator(".st-key-news")
    expect(news).to_contain_text("3 fields")
    expect(tab).to_have_url(re.compile("project=farm"))
    choose(tab, "Catalogue", "Earth Search")
    browser.settle(tab)
    expect(news).to_contain_text("3 fields")
    go(tab, "Model")
    expect(tab.get_by_test_id("stAlertContentSuccess")).to_have_count(0)


def test_captions_can_be_read_and_controls_fit_a_phone(site, tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    for page, theme in (("fields", "light"), ("pasture_types", "dark")):
        tab.emulate_media(color_scheme=theme)
        tab.goto(f"{site.address}/{page}")
        arrive(tab, PAGES[page][0])
        assert browser.contrast(tab.get_by_test_id("stCaptionContainer").first) >= 4.5
        assert browser.contrast(tab.locator(".legend small").first) >= 4.5
        assert browser.out_of_view(tab) == []
