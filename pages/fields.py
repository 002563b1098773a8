"""The Fields page: every field's verdict on a map, and the evidence for the chosen one."""

import streamlit as st

from grazing_core.dashboard import evidence, verdicts
from grazing_core.dashboard.field_map import choose_field, chosen_field
from grazing_core.dashboard.fields import filters, panel
from grazing_core.dashboard.files import export_menu
from grazing_core.dashboard.frame import open_page
from grazing_core.display.verdicts import COLOURINGS

project = open_page("Fields", "Was this field grazed or mown, and what is the evidence?")
verdicts.offer_next_step(project)
if not verdicts.has_fields(project):
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    year = filters.choose_year(project)
    table = verdicts.season_table(project, year)
    shown = filters.filtered(project, table, year)
    if detected := project.runs.ids("verdicts")["verdicts"]:
        export_menu(project, "verdicts", [".xlsx", ".csv", ".gpkg", ".kml"], "Export", year=year)

if shown.empty:
    st.info("No field matches. Clear the search or a filter.")
    st.stop()
if not table["field_id"].eq(chosen_field(filters.MAP)).any():
    choose_field(filters.MAP, shown["field_id"].iloc[0])

left, right = st.columns([6, 5], gap="medium")
with left:
    colouring = st.session_state.get("colour by", "Verdict") if detected else "Verdict"
    field_id = str(verdicts.verdict_map(project, shown, year, filters.MAP, colouring, height=520))
    if not project.bounds():
        panel.show_ranking(project, shown)
    elif detected:
        st.radio("Colour by", COLOURINGS, key="colour by", horizontal=True, label_visibility="collapsed")
    st.caption(f"{len(shown):,} of {len(table):,} fields. Suspect means worth a visit, and is no proof.")
with right:
    panel.field_list(shown, field_id)
    panel.show_verdict(project, table[table["field_id"] == field_id].iloc[0])
    if seen := year and evidence.load_evidence(project, field_id, year):
        evidence.show_chances(seen)
        evidence.show_series(seen)
if seen:
    evidence.show_pictures(seen)
panel.show_attributes(project, field_id, year)
