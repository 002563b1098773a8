"""The Pasture types page in Chromium, on the simulated farm."""

import pytest
from playwright.sync_api import expect
from support.pastures import farm_project

from grazing_core import cluster_pastures
from harness import browser

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module", autouse=True)
def open_page(site, only_tab):
    farm = farm_project(site.home / "strips")
    names = {1: "Improved perennial ryegrass with white clover", 3: "Oats and other winter forage crops"}
    cluster_pastures(farm, years=(2019, 2022), warp_days=30, name=names)
    only_tab.goto(f"{site.address}/pasture_types?project=strips")
    browser.settle(only_tab)


def right_edge(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"]


def test_a_click_on_a_segment_aligns_its_curve_with_its_types(tab):
    browser.click_map(tab, *browser.spot_with_field(tab))
    segment = tab.locator(".deck-tooltip").inner_text().split()[1]
    expect(tab.get_by_text(f"Segment {segment} in 2021-2022")).to_be_visible()
    expect(tab.get_by_text("up to about 30 days. It keeps time with its type")).to_be_visible()


def test_the_years_and_the_largest_shift_can_be_cleared(tab):
    tab.get_by_role("tab", name="Settings").click()
    labels = ("First year", "Last year", "Largest shift (days)")
    boxes = [tab.get_by_role("spinbutton", name=label) for label in labels]
    for box in boxes:
        expect(box).not_to_have_value("")
        box.fill("")
        box.press("Enter")
    browser.settle(tab)
    assert [box.input_value() for box in boxes] == ["", "", ""]


def test_the_changed_hectares_and_the_controls_stay_in_view(tab):
    tab.get_by_role("radio", name="Change").click()
    table = tab.get_by_test_id("stTable")
    expect(table).to_contain_text("Hectares")
    assert right_edge(table.locator("td").last) <= right_edge(table) + 1 <= 1280
    tab.set_viewport_size({"width": 390, "height": 900})
    browser.settle(tab)
    main = tab.get_by_test_id("stMain")
    controls = [*main.get_by_role("radio").all(), *main.get_by_role("button", name="Export").all()]
    assert len(controls) == 7 and max(map(right_edge, controls)) <= 390
