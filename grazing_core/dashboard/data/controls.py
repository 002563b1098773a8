"""The Data page's tabs, opened on the step that the project needs next."""

import streamlit as st

from grazing_core.dashboard.data import boundaries, fetching, imports, projects, season
from grazing_core.project.folder import Project

BOUNDARIES, FETCH, IMPORT, PROJECTS = "Boundaries", "Fetch", "Import", "Projects"
_FOR_REAL_PROJECTS = {
    FETCH: fetching.show_fetching,
    IMPORT: imports.show_import,
    "Labels": imports.show_labels,
    "Season": season.show_season,
}


def show_controls(project: Project) -> boundaries.Preview | None:
    """Returns the boundary file in hand, if there is one. A simulated project is offered no way in."""
    others = ({} if project.simulated else _FOR_REAL_PROJECTS) | {PROJECTS: projects.show_projects}
    # New boundaries make new tabs, which open on the next step.
    key = f"data tabs {project.root} {project.runs.ids('fields', 'area')}"
    first = st.session_state.setdefault(f"first of {key}", _next_tab(project))
    boundary_tab, *tabs = st.tabs([BOUNDARIES, *others], default=first, key=key)
    with boundary_tab:
        preview = boundaries.show_boundaries(project)
    for tab, show in zip(tabs, others.values()):
        with tab:
            show(project)
    return preview


def _next_tab(project: Project) -> str:
    held = project.runs.ids("fields", "area", "imagery", "imported_series", "fetched")
    if project.simulated or not (held["fields"] or held["area"]):
        return BOUNDARIES
    return IMPORT if (held["imagery"] or held["imported_series"]) and not held["fetched"] else FETCH
