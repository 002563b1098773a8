"""Drives a page of the dashboard by its widgets' labels."""

from streamlit.testing.v1 import AppTest

from grazing_core.resources import ROOT


class Page:
    """`state` is set again before every run, since AppTest forgets which tab is open."""

    def __init__(self, name, project, state=None):
        self.app = AppTest.from_file(ROOT / "pages" / f"{name}.py", default_timeout=120)
        self.app.session_state["project"] = str(project.root)
        self.app.session_state["menu declared"] = True
        self.state = state or {}
        self.run()

    def run(self):
        for key, value in self.state.items():
            self.app.session_state[key] = value
        assert not self.app.run().exception

    def widget(self, kind, label):
        return next(widget for widget in self.app.get(kind) if widget.label.startswith(label))

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        self.run()

    def click(self, label):
        self.set("button", label, True)
