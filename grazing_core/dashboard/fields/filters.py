"""The search box and the filters above the map."""

import pandas as pd
import streamlit as st

from grazing_core.dashboard.field_map import choose_field
from grazing_core.dashboard.verdicts import verdict_names
from grazing_core.display import maps
from grazing_core.project.folder import Project
from grazing_core.workflows import browse

MAP = "fields"
_MAX_CHOICES = 1000


def choose_year(project: Project) -> int | None:
    years = browse.known_years(project)[::-1]
    return st.selectbox("Season", years, format_func=project.season.name, width=110) if years else None


def filtered(project: Project, table: pd.DataFrame, year: int | None) -> pd.DataFrame:
    attributes = browse.field_attributes(project, year)
    words = st.text_input("Search", placeholder="Id or name", icon=":material/search:").strip()
    names = verdict_names(project)
    present = [status for status in names if (table["status"] == status).any()]
    statuses = st.multiselect("Verdict", present, format_func=names.__getitem__, placeholder="All verdicts")
    keep = table["status"].isin(statuses or present)
    with st.popover("More filters", icon=":material/filter_list:"):
        keep &= _more_filters(table, attributes)
    if words:
        keep &= table["field_id"].isin(browse.matching_ids(attributes, words))
    shown = table[keep]
    if words != st.session_state.get("searched", ""):
        st.session_state["searched"] = words
        if words and len(shown):
            best = words if words in attributes.index else shown["field_id"].iloc[0]
            choose_field(MAP, best, look_closer=len(table) > maps.MAX_OUTLINES and len(shown) == 1)
    return shown


def _more_filters(table: pd.DataFrame, attributes: pd.DataFrame) -> pd.Series:
    smallest = st.number_input("Smallest area (hectares)", 0.0, step=0.5)
    keep = table["area_ha"].fillna(0) >= smallest
    if table["grass_share"].notna().any() and st.checkbox(
        "Only fields that the grassland map finds not grass"
    ):
        keep &= table["grass_share"] < browse.MIN_GRASS_SHARE
    columns = attributes.columns.drop("area_ha")
    if len(columns) and (column := st.selectbox("By a column of your file", columns, index=None)):
        cells = attributes[column].dropna().astype("str")
        commonest = sorted(cells.value_counts().index[:_MAX_CHOICES])
        if values := st.multiselect("With these values", commonest, accept_new_options=True):
            keep &= table["field_id"].isin(cells.index[cells.isin(values)])
    return keep
