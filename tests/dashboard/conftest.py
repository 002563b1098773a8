import pytest
from streamlit.testing.v1 import AppTest

from grazing_core.resources import APP


@pytest.fixture
def open_app(tmp_path, monkeypatch):
    """Opens a page through app.py, and fails on a traceback."""
    monkeypatch.setenv("GRAZING_HOME", str(tmp_path / "home"))

    def opened(project, page="overview"):
        app = AppTest.from_file(APP, default_timeout=120)
        app.session_state["project"] = str(project)
        app.run()
        if page != "overview":
            app.switch_page(f"pages/{page}.py").run()
        assert not app.exception
        return app

    return opened
