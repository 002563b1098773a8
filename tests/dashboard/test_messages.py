"""Messages speak of the page's controls, and stay with the action that caused them."""

import ast
import json
import re
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import grazing_core
from grazing_core.project.folder import Project
from grazing_core.project.jobs import Job
from grazing_core.ui.views.maps import whereabouts
from grazing_core.ui.widgets import files
from grazing_core.ui.widgets.text import CONTROLS, in_page_words

PACKAGE = Path(grazing_core.__file__).parent
# No page can cause these messages.
COMMAND_LINE_ONLY = {
    "--at": "no page checks a catalogue",
    "--only": "a page asks for one part of the report, and nothing else",
    "--map": "pages ask what each word means",
    "--no-map": "pages always make the map",
    "--seed": "no page sends a seed out of range",
}


def texts(path):
    """The strings of a module without its docstrings, with X for whatever is filled in."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            skipped.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def shown(message):
    return in_page_words(message).replace("\\", "").replace("\u2060", "")


def is_page(path):
    return "page" in path.with_suffix("").relative_to(PACKAGE).parts


def test_no_message_that_a_page_can_show_names_a_flag():
    modules = [
        path for path in PACKAGE.rglob("*.py") if path.stem not in ("command", "commands", "cli", "text")
    ]
    modules += [path for path in PACKAGE.rglob("text.py") if path.parent.name != "widgets"]
    sentences = [text for path in modules for text in texts(path) if " " in text and "--" in text]
    assert len(sentences) > 50
    left = {
        flag: text for text in sentences for flag in re.findall(r"(?<![\w(-])--[a-z][a-z-]+", shown(text))
    }
    assert {flag: text for flag, text in left.items() if flag not in COMMAND_LINE_ONLY} == {}
    assert set(COMMAND_LINE_ONLY) <= set(left)


def test_every_control_that_a_message_names_is_on_a_page():
    on_pages = {text for path in PACKAGE.rglob("*.py") if is_page(path) for text in texts(path)}
    assert [flag for flag, label in CONTROLS.items() if on_pages.isdisjoint({flag, label})] == []


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Train with `--source series`.", "Train with “The CNN-LSTM sees” series."),
        ("None. `grazing history` lists them.", "None. The Data page's History tab lists them."),
        ("Set it with `grazing init PROJECT --season A B`.", "Set it with the Data page's Season tab."),
        ("Add data, then run `grazing detect`.", "Add data, then use “Run detection”."),
    ],
)
def test_commands_and_options_become_places_and_controls(message, words):
    assert shown(message) == words


def test_an_upload_is_called_by_its_name_alone():
    upload = Path(files._upload_folder().name) / "-3fa9" / "my model.safetensors"
    assert shown(f"{upload} is damaged.") == "my model.safetensors is damaged."


def two_buttons():
    import streamlit as st

    from grazing_core.project.folder import Project
    from grazing_core.ui.widgets import jobs, messages, state

    project = Project.open(st.session_state[state.ROOT])
    jobs.post_outcomes(project)
    messages.show_news(st.session_state.get("page", "one"))
    plan = st.selectbox("Plan", ["bad", "good"])
    for label in ("First", "Second"):
        with st.expander(label):
            if not (project.root / "done").exists():
                jobs.job_button(project, label, [plan], "shared")


def test_an_outcome_shows_under_its_own_button_or_at_the_top_once_that_is_gone(tmp_path, monkeypatch):
    def start(job, arguments):
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / "job.json").write_text("{}")
        result = {"error": "It failed"}
        if arguments == ["good"]:
            result = {"summary": "It worked", "notes": ["A caveat"]}
            (tmp_path / "done").touch()
        (job.folder / "result.json").write_text(json.dumps(result))

    monkeypatch.setattr(Job, "start", start)
    app = AppTest.from_function(two_buttons, default_timeout=60)
    app.session_state["project folder"] = Project.create(tmp_path).root
    app.run().expander[1].button[0].click().run()
    for _ in range(2):
        assert [len(place.error) for place in (*app.expander, app)] == [0, 1, 1]
        app.run()
    assert not app.selectbox[0].set_value("good").run().error
    app.expander[0].button[0].click().run()
    assert (app.run().success[0].value, app.caption[0].value) == ("It worked", "A caveat")
    app.session_state["page"] = "another"
    assert not app.run().success


def test_a_map_is_measured_by_its_longer_side():
    assert whereabouts((5.0, 52.0, 5.1, 53.0)).startswith("110 km across")
