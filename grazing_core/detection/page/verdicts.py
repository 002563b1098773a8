"""What the Overview and the Fields page share: a season's verdicts, and the next step without any."""

from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.detection.views.verdicts import COLOURINGS, status_names
from grazing_core.detection.workflow import browse, verdicts
from grazing_core.labels import SUSPECT, Find
from grazing_core.project import records
from grazing_core.project.closing import closings
from grazing_core.project.folder import Project
from grazing_core.project.series import has_series
from grazing_core.ui.views import palette
from grazing_core.ui.widgets import jobs
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.maps import HEIGHT
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import in_page_words


def season_table(project: Project, year: int | None) -> pd.DataFrame:
    return _season_table(project.root, _state(project), year).copy(deep=False)


def status_counts(project: Project) -> pd.DataFrame:
    return _status_counts(project.root, _state(project))


def verdict_names(project: Project) -> dict[str, str]:
    run = project.runs.current("verdicts")
    return status_names(run.summary_as(verdicts.VerdictsSummary).target if run else Find.NO_ACTIVITY)


def verdict_map(
    project: Project,
    table: pd.DataFrame,
    year: int | None,
    key: str,
    colouring: str = "Verdict",
    height: int = HEIGHT,
    first: str | None = None,
) -> str | None:
    classes, legend = COLOURINGS[colouring](table, verdict_names(project))
    present = set(classes.unique())
    # Only what is worth a visit is opaque, so that it stands out.
    legend = {
        name: f"{colour}ff" if colour == palette.STATUS[SUSPECT] else colour
        for name, colour in legend.items()
        if name in present
    }
    return field_map(
        project, table.assign(status=classes), legend, key, year=year, height=height, first=first
    )


def has_fields(project: Project) -> bool:
    return any(project.runs.ids("fields", "imported_series").values())


def offer_next_step(project: Project) -> None:
    """Say what is missing or out of date, if anything, with the button that mends it."""
    run = project.runs.current("verdicts")
    if run and not has_series(project):
        st.warning("These verdicts rest on data that have since been taken back.")
    if not has_fields(project):
        st.info("This project has no fields yet. Add a boundary file to get a verdict on each field.")
        link("data", "Add fields", primary=True, tab="Boundaries")
    elif not has_series(project):
        st.info("The fields have no imagery yet. Fetch it free of charge, or add your own series.")
        link("data", "Add imagery", primary=True)
    elif run is None:
        st.info("The data is ready. Detection gives each field a verdict, and needs no labels.")
        jobs.detect_button(project)
    else:
        offer_update(project)
        for warning in verdicts.warnings(project, run):
            st.warning(in_page_words(warning))


def offer_update(project: Project) -> None:
    run = project.runs.current("verdicts")
    if jobs.is_running(project, "demo"):  # Its build updates the verdicts itself.
        return
    if run and has_series(project) and (why := verdicts.outdated(project, run)):
        st.warning(f"These verdicts are out of date. {why} Exports and plans use updated ones.")
        jobs.detect_button(project, "Update the verdicts")


def _state(project: Project) -> tuple[object, ...]:
    runs = project.runs.ids("fields", "imported_series", "verdicts", "grassland")
    return runs, records.version(project), [run.id for run in closings(project).values()]


@st.cache_resource(max_entries=8, show_spinner=False)
def _season_table(root: Path, state: tuple[object, ...], year: int | None) -> pd.DataFrame:
    return browse.season_table(Project.open(root), year)


@st.cache_resource(max_entries=8, show_spinner=False)
def _status_counts(root: Path, state: tuple[object, ...]) -> pd.DataFrame:
    return browse.status_counts(Project.open(root))
