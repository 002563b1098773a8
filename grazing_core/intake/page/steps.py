"""What the project needs next, and the Data page's tabs, opened on that step."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from grazing_core.intake.page import boundaries, fetching, history, imports, projects
from grazing_core.project.folder import Project
from grazing_core.project.layers import days_of, layers_of, series_ids
from grazing_core.project.series import has_series
from grazing_core.ui.widgets import jobs
from grazing_core.ui.widgets.navigation import link

_HELD = ("fields", "imagery", "imported_series", "labels", "events")
BOUNDARIES, FETCH, IMPORT = "Boundaries", "Fetch", "Import"
_FOR_REAL_PROJECTS = {
    FETCH: fetching.show_fetching,
    IMPORT: imports.show_import,
    "Labels": imports.show_labels,
    "Season": projects.show_season,
}
_FOR_ALL_PROJECTS = {"History": history.show_history, "Projects": projects.show_projects}
_TAB, _BOUNDARIES_SEEN = "data tab", "boundaries seen"


def show_status(project: Project) -> None:
    held = project.runs.ids(*_HELD)
    with st.container(horizontal=True, gap="medium"):
        if any(held.values()):
            for name, count in _counts(project, project.root, held).items():
                st.metric(name, f"{count:,}", width="content")
    with st.container():
        if (missing := project.missing_data()) and not jobs.running_jobs(project):
            st.warning(missing)
        _show_next_step(project)


def _show_next_step(project: Project) -> None:
    verdicts = project.runs.current("verdicts")
    if project.simulated:
        st.info(
            "This project is simulated, and takes in no files. Your boundaries start a project of their own."
        )
    elif not any(project.runs.ids("area", *_HELD).values()):
        st.info("Step 1 of 3: add a boundary file. Imagery is free to fetch, and verdicts need no labels.")
    elif not any(project.runs.ids("imagery", "imported_series").values()):
        st.info("Step 2 of 3: choose the years and fetch imagery, or import your own.")
    elif not has_series(project):
        st.info("The imagery is ready for pasture types and a grassland map. For verdicts, add fields.")
    elif any(job.folder.name in ("fetch", "import") for job in jobs.running_jobs(project)):
        st.info("Imagery is coming in. Detection can run once it is all here.")
    elif verdicts is None:
        _offer_detection(project, "Step 3 of 3: run detection, which gives each field a verdict.")
    elif reason := project.outdated(verdicts):
        _offer_detection(project, f"The verdicts are out of date. {reason}")
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            if project.missing_data():
                st.info("The verdicts rest on the dates that have arrived so far.")
            else:
                st.success("The verdicts are up to date.")
            link("fields", "See the verdicts", primary=True)


def _offer_detection(project: Project, why: str) -> None:
    text, button = st.columns([2, 1], vertical_alignment="center")
    text.info(why)
    with button:
        jobs.detect_button(project)


@st.cache_data(max_entries=8, show_spinner=False)
def _counts(_project: Project, root: Path, held: dict[str, str | None]) -> dict[str, int]:
    imagery, series = _project.imagery(), _project.runs.current("imported_series")
    counts = {
        "Fields": len(_project.field_table([])) or (len(series_ids(series)) if series else 0),
        "Optical dates": len(imagery.dates().union(imagery.fetched_dates("optical"))),
        "Radar dates": len(imagery.dates("radar").union(imagery.fetched_dates("radar"))),
        "Series dates": len(days_of(layers_of(series))),
        "Labels": len(_project.labels()),
        "Dated events": len(_project.events()),
    }
    return {name: count for name, count in counts.items() if count}


def open_tabs(project: Project) -> tuple[DeltaGenerator, Callable[[], None]]:
    """The Boundaries tab, and what fills the others. A simulated project is offered no way in."""
    others = ({} if project.simulated else _FOR_REAL_PROJECTS) | _FOR_ALL_PROJECTS
    step, given = _next_tab(project), boundaries.times_given(project)
    if st.session_state.setdefault(_BOUNDARIES_SEEN, given) != given:  # New ones lead on to the next step.
        st.session_state.update({_BOUNDARIES_SEEN: given, _TAB: step})
    boundary_tab, *tabs = st.tabs(
        [BOUNDARIES, *others], default=step, key=_TAB, on_change="rerun", bind="query-params"
    )

    def fill_others() -> None:
        for tab, (name, show) in zip(tabs, others.items()):
            # Sizing up a country's fetch takes seconds. The other tabs stay filled, to keep their uploads.
            if tab.open or name != FETCH:
                with tab:
                    show(project)

    return boundary_tab, fill_others


def _next_tab(project: Project) -> str:
    held = project.runs.ids("fields", "area", "imagery", "imported_series", "fetched")
    if project.simulated or not (held["fields"] or held["area"]):
        return BOUNDARIES
    return IMPORT if (held["imagery"] or held["imported_series"]) and not held["fetched"] else FETCH
