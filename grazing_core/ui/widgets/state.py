"""Where a visitor's choices are kept.

A Streamlit session shows one project for life, so nothing in it can follow into another. Beyond that:

- the address holds the project, the season, the field and the open tab, for links, reloads and Back;
- `memory` holds what must outlast a reload, but has no place in a link;
- `persist_state="session"` on a widget is enough for what need only outlast a change of page.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from grazing_core.project.folder import Project
from grazing_core.ui.widgets.access import visitor

PROJECT, SEASON, FIELD = "project", "season", "field"
# The key of the folder of the session's project.
ROOT = "project folder"
_PENDING = "for the address"
_UNSEEN = "<style>div:has(> .st-key-address) { display: none }</style>"
# Streamlit changes the page and its parameters in two steps of the browser's history, so Back would lead
# to the earlier page without its tab. Whatever follows from one click or key becomes one step.
_ONE_STEP = """<script>
if (window.hasActed === undefined) {
    window.hasActed = false
    const push = history.pushState.bind(history)
    history.pushState = (...entry) => {
        window.hasActed ? push(...entry) : history.replaceState(...entry)
        window.hasActed = false
    }
    for (const name of ["pointerdown", "click", "keydown"])
        addEventListener(name, () => { window.hasActed = true }, true)
}
</script>"""


def bind_address() -> None:
    """Streamlit carries a parameter from page to page only for a widget of the entry script.

    The real controls stand on the pages, and a field is chosen by a click too, so these stand in unseen.
    """
    st.session_state.update(st.session_state.pop(_PENDING, {}))
    st.html(_UNSEEN)
    with st.container(key="address"):
        st.html(_ONE_STEP, unsafe_allow_javascript=True)
        for name in (PROJECT, SEASON, FIELD):
            st.text_input(name, key=name, bind="query-params")


def in_address(name: str) -> str:
    """Empty where the address says nothing. It is a visitor's input, so check it."""
    return str(st.session_state.get(_PENDING, {}).get(name, st.session_state.get(name, "")))


def put(name: str, value: object) -> None:
    """The browser's address follows with the next run, so call this in a callback or before a rerun."""
    st.session_state.setdefault(_PENDING, {})[name] = "" if value is None else str(value)


def choose_season(project: Project, years: Sequence[int], **options: Any) -> int:
    """The season in the address, or else the first of `years`. `options` are those of the select box."""
    key = "season choice"
    st.session_state[key] = next((year for year in years if str(year) == in_address(SEASON)), years[0])
    return st.selectbox(
        "Season",
        years,
        format_func=project.season.name,
        key=key,
        on_change=lambda: put(SEASON, st.session_state[key]),
        **options,
    )


def memory(root: Path | None = None) -> dict[str, Any]:
    """This visitor's notes on a project, by default the one shown, for as long as the server runs."""
    return _memory(root or st.session_state[ROOT], visitor())


def kept(key: str, default: object) -> dict[str, Any]:
    """The keywords for a widget whose value outlasts changes of page and reloads."""
    notes = memory()
    st.session_state.setdefault(key, notes.get(key, default))
    return {
        "key": key,
        "persist_state": "session",
        "on_change": lambda: notes.update({key: st.session_state[key]}),
    }


@st.cache_resource(show_spinner=False)
def _memory(root: Path, name: str) -> dict[str, Any]:
    return {}
