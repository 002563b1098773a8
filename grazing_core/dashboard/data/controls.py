"""The Data page's tabs, opened on the step that the project needs next."""

import streamlit as st

from grazing_core.dashboard.data import boundaries, fetching, imports, projects, season
from grazing_core.project.folder import Project

BOUNDARIES, FETCH, PROJECTS = "Boundaries", "Fetch", "Projects"
_FOR_REAL_PROJECTS = {
    FETCH: fetching.show_fetching,
    "Import": imports.show_import,
    "Labels": imports.show_labels,
    "Season": season.show_season,
}


def show_controls(project: Project) -> boundaries.Preview | None:
    """Returns the boundary file in hand, if there is one. A simulated project is offered no way in."""
    others = ({} if project.simulated else _FOR_REAL_PROJECTS) | {PROJECTS: projects.show_projects}
    placed = project.runs.ids("fields", "area")
    first = FETCH if FETCH in others and any(placed.values()) else BOUNDARIES
    boundary_tab, *tabs = st.tabs(
        [BOUNDARIES, *others], default=first, key=f"data tabs {project.root} {placed}"
    )
    with boundary_tab:
        preview = boundaries.show_boundaries(project)
    for tab, show in zip(tabs, others.values()):
        with tab:
            show(project)
    return preview
