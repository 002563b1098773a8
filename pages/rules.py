"""The Rules page: which fields keep their rules, what is at stake for each holding, and the editor."""

import streamlit as st

from grazing_core.compliance.page import editor, results
from grazing_core.compliance.workflow.scheme import holding_column, rules_of
from grazing_core.dashboard.frame import open_page
from grazing_core.detection.page import verdicts
from grazing_core.detection.workflow.browse import known_years
from grazing_core.detection.workflow.verdicts import season_source
from grazing_core.project.closing import closings
from grazing_core.ui.widgets.files import export_menu
from grazing_core.ui.widgets.messages import errors_in_place
from grazing_core.ui.widgets.state import choose_season

project = open_page("Rules", "Which fields keep their scheme's rules, and whose hectares are at stake?")
verdicts.offer_next_step(project)
if not verdicts.has_fields(project):
    st.stop()

rules, judged = rules_of(project), project.runs.current("verdicts")
if not rules and not closings(project):
    st.info("This project has no rules yet. Add one from an example, or upload a rules file.")
    editor.show_editor(project)
    st.stop()

outcome, editing = st.tabs(
    ["Results", "Edit the rules"], key="rules tab", on_change="rerun", bind="query-params"
)
if editing.open:
    with editing:
        editor.show_editor(project)
elif judged:
    with outcome, errors_in_place():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            year = choose_season(project, known_years(project)[::-1], width=110)
            project, judged = season_source(project, judged, year)
            if not (rules := rules_of(project)):
                st.info("This season has no rules.")
                st.stop()
            if project.runs.is_frozen:
                st.badge(
                    "Closed", icon=":material/lock:", color="gray", help="It keeps its rules and results."
                )
            rule = st.selectbox(
                "Rule", [rule.name for rule in rules], None, placeholder="All rules", width=280
            )
            export_menu(project, "checks", [".xlsx", ".csv", ".gpkg"], year=year)
            season = results.season_results(project, judged, year, rule)
            if holding_column(project):
                export_menu(project, "holdings", [".xlsx", ".csv"], year=year)
        if season.fields.empty:
            st.info("No field is covered in this season. Choose another, or edit the rules.")
            st.stop()
        results.show_overview(project, season)
        results.show_field(project, season, results.show_holdings(project, season))
