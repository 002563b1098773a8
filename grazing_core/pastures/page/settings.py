"""The page's settings. The number of types and the method answer at once; the rest start a job."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import streamlit as st

from grazing_core.pastures.method.profiles import COVERS
from grazing_core.pastures.method.succession import MOST_TYPES
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.pastures.workflow.settings import DISTANCES, LINKAGES, METHODS, MIXED, Settings
from grazing_core.pastures.workflow.steps import ReferenceSummary
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.widgets import jobs, messages
from grazing_core.ui.widgets.files import file_input
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import CONTROLS

JOB = "pasture types"
_UNITS = {None: "Automatic", "segments": "Segments", "paddocks": "Whole paddocks"}
# These stand for an open end where only one year is given.
_EARLIEST, _LATEST = 1950, 2100


def offer_first_run(project: Project) -> None:
    if not any(project.runs.ids("imagery", "imported_series").values()):
        st.info(
            "There is no imagery yet. Fetch some for your paddocks free of charge, or add your own series."
        )
        link("data", "Add imagery", primary=True)
        return
    st.info("The data is ready. Land that grows alike is grouped into types, which needs no labels.")
    button = st.container()
    with st.expander("Settings"):
        arguments = _arguments(project, None)
    with button:
        jobs.job_button(project, "Find pasture types", arguments, JOB)


def offer_update(project: Project, findings: Findings) -> None:
    if reason := project.outdated(findings.run):
        st.warning(f"These types are out of date. {reason}")
        jobs.job_button(project, "Update the types", command(project, findings.settings), JOB)


def quick_settings(findings: Findings) -> Settings | None:
    """The settings that are wanted, if they are not those of the map."""
    settings, count = findings.settings, findings.summary.k
    k_key, method_key = _quick_keys(findings)
    k = st.selectbox("Types", range(2, MOST_TYPES + 1), count - 2, key=k_key, width=80)
    position = list(METHODS).index(settings.method)
    method = st.selectbox("Method", METHODS, position, METHODS.__getitem__, key=method_key, width=150)
    return None if (k, method) == (count, settings.method) else replace(settings, k=k, method=method)


def regroup(project: Project, findings: Findings, wanted: Settings) -> None:
    """Cluster the stored distances again and reload the page, or offer a job where that would be slow."""
    if project.outdated(findings.run) or (wanted.method, findings.distance) == ("kmeans", "dtw"):
        st.info(f"The map of {wanted.k} types by {METHODS[wanted.method]} takes a little while to make.")
        jobs.job_button(project, "Make this map", command(project, wanted), JOB)
        return
    from grazing_core.pastures.workflow.cluster import pastures_run

    with st.spinner("Grouping"):
        pastures_run(project, wanted)
    messages.dismiss()  # A job's result describes the types that were just replaced.
    # The widgets of this run may be shown again, should another tab go back to it.
    for key in _quick_keys(findings):
        del st.session_state[key]
    st.rerun()


def warm_up() -> None:
    """Load the clustering code once the page is drawn, so that the first change of settings is quick too."""
    from grazing_core.pastures.method.pam import pam

    for module in ("grazing_core.pastures.workflow.cluster", "sklearn.metrics"):
        import_module(module)
    pam(1 - np.eye(2, dtype=np.float32), 2)  # Numba takes a while over the first kernel that it loads.


def show_settings(project: Project, run: Run) -> None:
    jobs.job_button(project, "Find the types again", _arguments(project, run), JOB)


def command(project: Project, settings: Settings) -> list[object]:
    return ["pastures", project.root, *settings.arguments()]


def _quick_keys(findings: Findings) -> tuple[str, str]:
    return f"pasture k {findings.run.id}", f"pasture method {findings.run.id}"


def _arguments(project: Project, run: Run | None) -> list[object]:
    settings = run.settings_as(Settings) if run else Settings()
    key = f"pasture setting {run.id if run else None}"
    land, measuring = st.columns(2, gap="medium")
    with land:
        settings = _choose_land(project, settings, key)
    with measuring:
        settings = _choose_measures(settings, key)
    with st.container(border=True):
        return [*command(project, settings), *_reference_options(key)]


def _reference_options(key: str) -> list[str]:
    files = file_input(
        CONTROLS["--reference"], f"{key} reference", help="A GeoTIFF or polygons to compare with"
    )
    options = [f"--reference={path}" for path in files]
    hints = {
        "--reference-column": "In the map, or in your fields",
        "--layer": "Automatic",
        "--crs": "The map's own",
    }
    for column, (option, hint) in zip(st.columns(len(hints)), hints.items()):
        if value := column.text_input(CONTROLS[option], key=f"{key} {option}", placeholder=hint).strip():
            options.append(f"{option}={value}")
    return options


def _choose_land(project: Project, now: Settings, key: str) -> Settings:
    position = list(_UNITS).index(now.units)
    units = st.selectbox(CONTROLS["--units"], _UNITS, position, _UNITS.__getitem__, key=f"{key} units")
    size = _optional_number(
        CONTROLS["--segment-ha"], now.segment_ha, key, "Automatic", min_value=0.01, step=0.1
    )
    years = [None if year in (_EARLIEST, _LATEST) else year for year in now.years or (None, None)]
    for end, (column, label) in enumerate(zip(st.columns(2), ("First year", "Last year"))):
        with column:
            years[end] = _optional_number(
                label, years[end], key, "All", min_value=_EARLIEST, max_value=_LATEST
            )
    choices = list(COVERS)
    if reference := project.runs.current("pasture_reference"):
        choices += [MIXED, *reference.summary_as(ReferenceSummary).names.values()]
    leave_out = st.multiselect(
        "Leave out",
        dict.fromkeys([*choices, *now.leave_out]),
        list(now.leave_out),
        key=f"{key} out",
        accept_new_options=True,
    )
    span = (years[0] or _EARLIEST, years[1] or _LATEST) if any(years) else None
    return replace(now, units=units, segment_ha=size, years=span, leave_out=leave_out)


def _choose_measures(now: Settings, key: str) -> Settings:
    paper = st.toggle(
        "As in the paper",
        now.paper,
        key=f"{key} paper",
        help="Raw bands on cloud-free dates, and each period on its own. Weather can look like change.",
    )
    start = now if paper == now.paper else Settings.usual(paper)
    distance = st.selectbox(
        "Distance",
        DISTANCES,
        list(DISTANCES).index(start.distance),
        DISTANCES.__getitem__,
        key=f"{key} distance {paper}",
        help="Euclidean compares the same dates. DTW lets growth shift in time. The blend uses both, and "
        "Automatic takes it unless Euclidean types are clearly more distinct.",
    )
    warp = _optional_number("Largest shift (days)", now.warp_days, key, "No limit", min_value=0.0, step=10.0)
    linkage = st.selectbox(
        "Linkage", LINKAGES, LINKAGES.index(now.linkage), str.capitalize, key=f"{key} linkage"
    )
    return replace(now, paper=paper, method=start.method, distance=distance, warp_days=warp, linkage=linkage)


def _optional_number(label: str, value: float | None, key: str, placeholder: str, **limits: Any) -> Any:
    """Streamlit lets a box be emptied only if its default is None, so the value comes through the state."""
    key = f"{key} {label}"
    if value is not None:
        st.session_state.setdefault(key, max(value, limits["min_value"]))
    return st.number_input(label, value=None, key=key, placeholder=placeholder, **limits)
