"""A plan on the page, whether drafted or issued: its numbers, map and list."""

import pandas as pd
import streamlit as st

from grazing_core.dashboard.field_map import field_map
from grazing_core.dashboard.frame import plain
from grazing_core.display.inspection_figures import PART_COLOURS, UNLIT
from grazing_core.display.inspection_text import (
    PART_NAMES,
    Facts,
    plan_figures,
    plan_notes,
    plan_sentences,
    visit_table,
)
from grazing_core.project.folder import Project

_NOT_PICKED = "Not picked"


def show_figures(plan: Facts) -> None:
    row = st.container(horizontal=True)
    for name, value in plan_figures(plan).items():
        row.metric(name, value)
    st.markdown(plain(" ".join(plan_sentences(plan))))
    if notes := plan_notes(plan):
        st.caption(plain(" ".join(notes)))


def show_picks(project: Project, selection: pd.DataFrame, year: int, key: str) -> None:
    parts = selection["selected_by"].map(PART_NAMES).fillna(_NOT_PICKED)
    colours = {
        PART_NAMES[part]: colour for part, colour in PART_COLOURS.items() if parts.eq(PART_NAMES[part]).any()
    }
    frame = pd.DataFrame({"field_id": selection["field_id"], "status": parts})
    if chosen := field_map(project, frame, colours | {_NOT_PICKED: UNLIT}, key, year=year, height=380):
        for chance in selection.loc[selection["field_id"] == chosen, "probability_of_selection"]:
            st.caption(plain(f"Field {chosen}: probability of selection {chance:.3g}."))


def show_list(visits: pd.DataFrame) -> None:
    formats = {"Hectares": st.column_config.NumberColumn(format="%.1f")}
    st.dataframe(visit_table(visits), hide_index=True, column_config=formats)
