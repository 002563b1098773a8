"""The season week by week on the Overview: one button, what it changed, and closing."""

from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.compliance.workflow.changes import latest_runs, read_changes
from grazing_core.compliance.workflow.season import change_sentence
from grazing_core.detection.workflow.browse import known_years
from grazing_core.project import records
from grazing_core.project.closing import change_number, closings
from grazing_core.project.folder import Project
from grazing_core.ui.widgets import jobs
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.text import plain

_LISTED = 500
_HEADINGS = {
    "field_id": "Field",
    "year": "Season",
    "what": "What",
    "before": "Before",
    "after": "Now",
    "reason": "Why",
}


def show_week(project: Project) -> None:
    st.subheader("Week by week", anchor=False)
    arguments = ["update", project.root]
    jobs.job_button(project, "Bring the season up to date", arguments, "update", primary=False)
    state = (
        project.runs.ids("verdicts", "checks", "rules", "update"),
        records.version(project),
        [*closings(project)],
    )
    changes = _changes(project.root, state)
    when = f" That was on {changes['updated'].max()[:10]}." if len(changes) else ""
    st.caption(plain(change_sentence(changes) + when))
    if len(changes):
        shown = changes[:_LISTED].assign(year=changes["year"][:_LISTED].map(project.season.name))
        st.dataframe(shown[list(_HEADINGS)].rename(columns=_HEADINGS), hide_index=True)
        if len(changes) > _LISTED:
            st.caption(f"The first {_LISTED} of {len(changes):,}. The export has them all.")
    with st.container(horizontal=True):
        if len(changes):
            export_menu(project, "changes", [".xlsx", ".csv", ".gpkg"])
        with st.popover("Close or reopen a season", icon=":material/lock:"):
            _offer_closing(project)


def _offer_closing(project: Project) -> None:
    closed = closings(project)
    year = st.selectbox(
        "Season to close or reopen",
        known_years(project)[::-1],
        format_func=lambda one: project.season.name(one) + (" (closed)" if one in closed else ""),
    )
    if year in closed:
        st.caption(f"Closed on {closed[year].created[:10]}. Reopening is recorded in the history.")
        arguments = ["undo", project.root, change_number(project, closed[year])]
        jobs.job_button(project, "Reopen this season", arguments, "close", primary=False)
    else:
        st.caption("Later data, models, rules, reviews and releases then leave its results as they are.")
        # A primary button's process would start early, and hold up the Overview's map.
        arguments = ["close", project.root, "--year", year]
        jobs.job_button(project, "Close this season", arguments, "close", primary=False)


@st.cache_resource(max_entries=4, show_spinner=False)
def _changes(root: Path, state: tuple) -> pd.DataFrame:
    project = Project.open(root)
    return read_changes(project, *latest_runs(project))
