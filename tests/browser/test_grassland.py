"""The Grassland map page in Chromium, on a simulated scene."""

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from grazing_core import map_grassland
from harness import browser
from harness.grassland_scene import simulate

pytestmark = pytest.mark.browser


def test_an_uploaded_model_maps_and_the_download_is_the_map_on_screen(site, tab, tmp_path):
    scene = simulate(64, dates=24, overlap=0.03)
    scene.samples(120).to_file(tmp_path / "samples.gpkg")
    trained = map_grassland(
        scene.store(tmp_path / "trained"), tmp_path / "samples.gpkg", grass="grass", compare=False
    )
    scene.store(site.home / "scene")
    tab.goto(f"{site.address}/grassland_map?project=scene")
    tab.get_by_text("Apply a saved model").click()
    browser.settle(tab)
    tab.locator("input[type=file]").set_input_files(trained["model_path"])
    tab.get_by_role("button", name="Make the map").click()
    tab.get_by_role("tab", name="New map").click()
    success = tab.get_by_test_id("stAlertContentSuccess")
    expect(success).to_contain_text("The map shows")
    assert not any(mark in success.inner_text() for mark in ("\\", "/", "safetensors"))

    hectares = tab.get_by_test_id("stMetricValue").first
    before = hectares.inner_text()
    tab.get_by_role("slider").press("End")
    expect(tab.get_by_role("button", name="Keep this threshold")).to_be_visible()
    browser.settle(tab)
    expect(success).to_have_count(1)
    tab.get_by_role("button", name="Export the map").click()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="GeoTIFF").click()
    with rasterio.open(download.value.path()) as raster:
        assert hectares.inner_text() == f"{np.nansum(raster.read(2)) / 100:.1f} ha" != before
