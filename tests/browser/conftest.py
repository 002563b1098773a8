"""The dashboard in Chromium. One server and one tab serve all tests, since each takes seconds to warm up."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.small_demo import small_demo

from harness import browser

expect.set_options(timeout=90_000)


@dataclass(frozen=True)
class Site:
    """`home` holds the projects. The server opens on "sample", which is the small simulated demo."""

    address: str
    home: Path


@pytest.fixture(scope="package")
def site(only_tab, tmp_path_factory):
    home = tmp_path_factory.mktemp("browser")
    shutil.copytree(small_demo(tmp_path_factory).project.root, home / "sample")
    with browser.server(home / "sample", GRAZING_HOME=str(home)) as address:
        yield Site(address, home)


@pytest.fixture(scope="package")
def only_tab():
    """It loads Streamlit's scripts once. Each address that it is sent to starts a new session."""
    if not browser.chromium_path():
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    with browser.chromium() as chromium:
        yield browser.new_tab(chromium, scale=0.5)


@pytest.fixture
def tab(only_tab):
    only_tab.set_viewport_size({"width": 1280, "height": 900})
    only_tab.emulate_media(color_scheme="light")
    yield only_tab
    assert (browser.problems(only_tab), only_tab.outside) == ([], [])
