"""The Fields page: every field's verdict on a map, and the evidence for the chosen one."""

import streamlit as st

from grazing_core.compliance.page.field import dated_periods
from grazing_core.dashboard.frame import open_page
from grazing_core.detection.page import evidence, fields, verdicts
from grazing_core.detection.views.verdicts import COLOURINGS
from grazing_core.detection.workflow.browse import field_verdict
from grazing_core.ui.widgets.files import export_menu

project = open_page("Fields", "Was this field grazed or mown, and what is the evidence?")
verdicts.offer_next_step(project)
if not verdicts.has_fields(project):
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    year = fields.choose_year(project)
    table = verdicts.season_table(project, year)
    shown = fields.filtered(project, table, year)
    if detected := project.runs.ids("verdicts")["verdicts"]:
        export_menu(project, "verdicts", [".xlsx", ".csv", ".gpkg", ".kml"], "Export", year=year)

if shown.empty:
    st.info("No field matches. Clear the search or a filter.")
    st.stop()
field_id = fields.field_in_view(shown)

left, right = st.columns([6, 5], gap="medium")
with left:
    colouring = st.session_state.get("colour by", "Verdict") if detected else "Verdict"
    verdicts.verdict_map(project, shown, year, fields.MAP, colouring, height=520, first=field_id)
    if not project.bounds():
        fields.show_ranking(project, shown)
    elif detected:
        st.radio("Colour by", COLOURINGS, key="colour by", horizontal=True, label_visibility="collapsed")
    fields.show_count(shown, table)
with right:
    fields.field_list(shown, field_id)
    fields.show_verdict(project, field_verdict(project, table, field_id, year))
    if seen := year and evidence.load_evidence(project, field_id, year):
        evidence.show_series(seen, periods=dated_periods(project, field_id, seen.year))
        evidence.show_markers(seen)
if seen:
    evidence.show_pictures(seen)
fields.show_attributes(project, field_id, year)
