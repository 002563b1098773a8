"""The Overview: the latest verdicts, and the way to each analysis."""

import streamlit as st

from grazing_core.compliance.page.week import show_week
from grazing_core.dashboard.frame import open_page
from grazing_core.detection.page import overview, verdicts
from grazing_core.detection.page.fields import MAP
from grazing_core.detection.workflow.browse import known_years
from grazing_core.ui.widgets import jobs, state
from grazing_core.ui.widgets.field_map import choose_field, chosen_field, was_zoomed
from grazing_core.ui.widgets.maps import show_map
from grazing_core.ui.widgets.navigation import PAGES, go_to, link


def open_latest_season() -> None:
    """The one that this page shows, whichever was chosen elsewhere."""
    state.put(state.SEASON, None)
    go_to("fields")


project = open_page("Overview", "Which fields were grazed or mown, and which show no activity?")
if clicked := chosen_field("overview"):
    choose_field(MAP, clicked, look_closer=was_zoomed("overview"))
    choose_field("overview", None)
    open_latest_season()
verdicts.offer_next_step(project)

if run := project.runs.current("verdicts"):
    year = max(known_years(project))
    table = verdicts.season_table(project, year)
    left, right = st.columns([6, 5], gap="medium")
    with left:
        verdicts.verdict_map(project, table, year, "overview")
    with right:
        overview.show_counts(project, run, table, year)
        overview.show_seasons(project)
        with st.container(horizontal=True):
            if st.button("See the evidence", icon=PAGES["fields"][1], type="primary"):
                open_latest_season()
            if project.simulated:
                link("data", "Use your own fields", tab="Boundaries")
        doubts = st.container()
elif verdicts.has_fields(project):
    verdicts.verdict_map(project, verdicts.season_table(project, None), None, "overview")
elif project.bounds():
    show_map(project, [], {}, "overview")
if run:
    show_week(project)
overview.show_questions()
# Last, since it reads every reason and rule. A job at work is about to change them.
if run and not jobs.running_jobs(project):
    from grazing_core.inspection.page.review import offer_review

    with doubts:
        offer_review(project, run, year)
