import gc
import os
import sys
from functools import cache

import pytest

# Two workers share the cores, so a library's idle threads should sleep, not spin. Set before any loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

from harness.shared_data import DATA

# The long groups go first, so that neither worker is left alone with one at the end. While one worker builds
# the demo, the other takes groups that need none of the kernels which that compiles.
FIRST_GROUPS = ("browser", "ensemble", "sources", "resilience", "detection", "fetch", "manual", "grassland")


def pytest_sessionstart():
    gc.disable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests stay with one worker, which builds their fixtures and compiles their kernels once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    turns = {group: turn for turn, group in enumerate(FIRST_GROUPS)}
    items.sort(key=lambda item: turns.get(item.get_closest_marker("xdist_group").args[0], len(turns)))


def pytest_collection_finish():
    """Searching the loaded libraries for garbage, again and again, took a seventh of the tests' time."""
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """No test cuts the power. Commands in processes of their own still flush their files."""
    os.fsync = lambda descriptor: None


@pytest.fixture(scope="session", autouse=True)
def one_search_for_components():
    """Each AppTest would read every installed package's metadata, which takes longer than most pages."""
    from streamlit.components.v2 import manifest_scanner

    manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


@pytest.fixture(autouse=True)
def own_main_module():
    """Streamlit leaves a page in the place of `__main__`, which every new process would then run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real public data."""
    if not DATA.is_dir():
        pytest.skip("the real data sets are not there: set GRAZING_DATA to their folder")
    return DATA


@pytest.fixture(autouse=True)
def allowed_folders(tmp_path_factory, monkeypatch):
    """Pages may open the files that tests make."""
    monkeypatch.setenv("GRAZING_ALLOW", str(tmp_path_factory.getbasetemp()))
