"""The Reports page: one report for a farmer, and one for an auditor."""

import streamlit as st

from grazing_core.dashboard.frame import open_page
from grazing_core.detection.page.verdicts import offer_next_step
from grazing_core.inspection.page import reports
from grazing_core.inspection.workflow.candidates import begun_seasons
from grazing_core.ui.widgets.messages import errors_in_place
from grazing_core.ui.widgets.state import choose_season

project = open_page("Reports", "What do we tell a farmer, and what do we show an auditor?")
offer_next_step(project)
verdicts = project.runs.current("verdicts")
if not verdicts or not (years := begun_seasons(project, verdicts)):
    st.stop()

year = choose_season(project, years[::-1], width=110)
names = ["For a farmer", "For an auditor", "The farmer's wording"]
farmer, auditor, wording = st.tabs(names, key="reports tab", on_change="rerun", bind="query-params")
if wording.open:
    with wording:
        reports.show_wording(project)
elif auditor.open:
    with auditor, errors_in_place():
        reports.show_auditors(project, reports.season_findings(project, verdicts, year))
else:
    with farmer, errors_in_place():
        reports.show_farmers(project, reports.season_findings(project, verdicts, year))
