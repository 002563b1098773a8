"""What surrounds every page: its heading, the choice of project and the jobs at work."""

from pathlib import Path

import streamlit as st

from grazing_core.demo import page
from grazing_core.project.folder import Project
from grazing_core.ui.widgets import access, jobs, messages, projects
from grazing_core.ui.widgets.navigation import ensure_menu

_LEAVING = "leaving for"


def open_page(title: str, question: str, *, wait_for_demo: bool = True) -> Project:
    """The first call of every page. `question` is what the page answers."""
    ensure_menu(title)
    st.set_page_config(page_title=f"{title} · Grazing Monitor")
    st.html(Path(__file__).with_name("layout.css"))
    path = projects.current()
    is_demo = path == access.demo_path()
    with st.sidebar:
        _choose_project()
    if other := st.session_state.pop(_LEAVING, None):
        projects.switch_project(other)
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title(title, anchor=False, width="content")
    st.caption(question)
    project = page.open_demo() if is_demo else Project.open(path)
    if project.simulated:
        heading.badge(
            "Simulated data",
            icon=":material/science:",
            color="orange",
            help="This landscape is made up. Accuracy measured on it says nothing about real imagery.",
        )
    jobs.post_outcomes(project)
    messages.show_news(title)
    if is_demo and wait_for_demo:
        page.wait_for_verdicts(project)
    with st.sidebar:
        st.toggle(
            "Online map",
            key="online base map",
            persist_state="session",
            help="Loads roads and place names from Carto, which then learns which area you look at.",
        )
        jobs.show_running(project)
    return project


def _choose_project() -> None:
    paths = projects.known()
    names = [projects.title(path) for path in paths]
    titles = {str(path): name if names.count(name) == 1 else str(path) for path, name in zip(paths, names)}
    titles[str(access.demo_path())] = "Demo (simulated)"
    # The browser learns of a new name only through a new widget.
    key = f"project choice {names[0]}"
    st.session_state[key] = str(paths[0])
    st.selectbox(
        "Project",
        titles,
        format_func=titles.__getitem__,
        key=key,
        on_change=lambda: st.session_state.update({_LEAVING: st.session_state[key]}),
    )
