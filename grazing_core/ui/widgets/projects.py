"""Which project a visitor is looking at."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st

from grazing_core.errors import InputError
from grazing_core.project.folder import SETTINGS_FILE, Project
from grazing_core.result import Result
from grazing_core.ui.widgets import messages, state
from grazing_core.ui.widgets.access import allowed_path, demo_path, home, starting_project

_ADDRESS, _WELCOME = "project address", "welcome"


def started_with() -> Path:
    """The project that the server was started on."""
    return starting_project() or demo_path()


def enter() -> None:
    """Settle on the project that the session's first address names, and keep it in the address."""
    if state.ROOT not in st.session_state:
        given = st.session_state.get(state.PROJECT) or st.query_params.get(state.PROJECT, "")
        st.session_state[state.ROOT] = _linked(given)
        st.session_state[_ADDRESS] = st.query_params[state.PROJECT] = given or _address(current())
        if result := state.memory().pop(_WELCOME, None):
            messages.post(messages.Message("success", result.summary, result.notes))
    state.put(state.PROJECT, st.session_state[_ADDRESS])


def current() -> Path:
    return st.session_state[state.ROOT]


def switch_project(path: Path | str, news: Result | None = None) -> NoReturn:
    """Load the page anew on another project, with `news` at its top.

    Clearing the session would not do: the browser keeps what each widget holds, and sends it again.
    """
    path = Path(path).expanduser().resolve()
    _opened()[path] = None
    state.memory(path)[_WELCOME] = news
    query = json.dumps(urlencode({state.PROJECT: _address(path)}))
    st.html(f"<script>location.search = {query}</script>", unsafe_allow_javascript=True)
    st.stop()


def known() -> list[Path]:
    """The current project first. The demo is listed before it is built."""
    return list(dict.fromkeys([current(), *filter(Project.exists, _listed()), demo_path()]))


def title(path: Path) -> str:
    with suppress(InputError):
        return Project(path).name
    return path.name


def _listed() -> list[Path]:
    stored = sorted(path.parent.resolve() for path in home().glob(f"*/{SETTINGS_FILE}"))
    return [started_with(), *stored, *_opened().copy()]


def _address(path: Path) -> str:
    return path.name if path.parent == home() else str(path)


def _linked(address: str) -> Path:
    """An address is as much a visitor's input as a path box."""
    if not address:
        return started_with()
    for path in (*_listed(), demo_path()):
        if address in (_address(path), str(path)):
            return path
    if Path(address).name == address:
        raise InputError(f"There is no project called {address!r}. Choose a page to go on with another.")
    return allowed_path(address)


@st.cache_resource(show_spinner=False)
def _opened() -> dict[Path, None]:
    """The projects that were opened by their folder stay listed for as long as the server runs."""
    return {}
