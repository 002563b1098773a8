"""The pages, and the ways between them."""

from contextvars import ContextVar

import streamlit as st

from grazing_core.errors import InputError
from grazing_core.project.folder import Project
from grazing_core.resources import ROOT
from grazing_core.storage import DamageError
from grazing_core.ui.widgets import access, jobs, projects, state
from grazing_core.ui.widgets.text import in_page_words

PAGES = {
    "overview": ("Overview", ":material/home:"),
    "fields": ("Fields", ":material/map:"),
    "rules": ("Rules", ":material/traffic:"),
    "model": ("Model", ":material/model_training:"),
    "inspections": ("Inspections", ":material/fact_check:"),
    "reports": ("Reports", ":material/description:"),
    "pasture_types": ("Pasture types", ":material/grass:"),
    "grassland_map": ("Grassland map", ":material/satellite_alt:"),
    "data": ("Data", ":material/folder_open:"),
}
# A named icon would be fetched from a font service for the browser's tab.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#009e73">'
    '<path d="M3 15Q3 9 0 5Q6 8 7 15Q6 6 9 0Q9 8 10 15Q11 8 16 5Q13 9 13 15Z"/></svg>'
)

_routed: ContextVar[bool] = ContextVar("routed", default=False)


def run_current_page() -> None:
    _run(_menu())


def ensure_menu(title: str) -> None:
    """A fresh server runs the first linked page without app.py. Start that page again as app.py would."""
    if not _routed.get() and (page := _menu()).title == title:
        _run(page)
        st.stop()


def link(page: str, label: str | None = None, *, primary: bool = False, tab: str = "") -> None:
    """A button that leads to one of `PAGES`."""
    title, icon = PAGES[page]
    label = label or f"Open {title}"
    if st.button(label, icon=icon, type="primary" if primary else "secondary", key=f"link {label}"):
        go_to(page, tab)


def go_to(page: str, tab: str = "") -> None:
    """`tab` is for a page whose tabs have the key "PAGE tab"."""
    st.switch_page(_page(page), query_params={f"{page} tab": tab} if tab else None)


def _run(page: st.Page) -> None:
    token = _routed.set(True)
    try:
        page.run()
    except InputError as error:
        st.error(in_page_words(error))
        if isinstance(error, DamageError):
            project = Project(projects.current())
            jobs.post_outcomes(project)  # The page may have stopped before it got to them.
            jobs.repair_button(project, primary=True)
    finally:
        _routed.reset(token)


def _menu() -> st.Page:
    st.set_page_config(page_icon=_ICON, layout="wide")
    page = st.navigation([_page(name) for name in PAGES])
    access.require_sign_in()
    try:
        projects.enter()
    except InputError as error:
        st.error(in_page_words(error))
        st.stop()
    state.bind_address()
    return page


def _page(name: str) -> st.Page:
    title, icon = PAGES[name]
    return st.Page(ROOT / "pages" / f"{name}.py", title=title, icon=icon, default=name == "overview")
