"""A plan on the page, whether drafted or issued: its numbers, map and list."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from grazing_core.dashboard.frame import plain
from grazing_core.dashboard.inspections.lit_map import lit_map
from grazing_core.display.inspection_figures import PART_COLOURS
from grazing_core.display.inspection_text import (
    PART_NAMES,
    Facts,
    Figure,
    plan_figures,
    plan_notes,
    plan_sentences,
    visit_table,
)
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project


def show_figures(figures: Sequence[Figure]) -> None:
    row = st.container(horizontal=True)
    for figure in figures:
        row.metric(figure.name, figure.value, figure.detail, "off", help=figure.help, delta_arrow="off")


def show_summary(plan: Facts) -> None:
    show_figures(plan_figures(plan))
    st.caption(plain(" ".join([*plan_sentences(plan)[:2], *plan_notes(plan)])))


def show_picks(project: Project, selection: pd.DataFrame, year: int, key: str) -> None:
    codes, parts = pd.factorize(selection["selected_by"].where(selection["visit"] > 0), sort=True)
    colours = {PART_NAMES[part].lower(): f"{PART_COLOURS[part]}ff" for part in parts}
    rows = field_index(project, year).positions(selection["field_id"])
    if chosen := lit_map(project, year, rows, codes, colours, key):
        for chance in selection.loc[selection["field_id"] == chosen, "probability_of_selection"]:
            st.caption(plain(f"Field {chosen}: probability of selection {chance:.3g}."))


def show_list(visits: pd.DataFrame) -> None:
    formats = {"Hectares": st.column_config.NumberColumn(format="%.1f")}
    st.dataframe(visit_table(visits), hide_index=True, column_config=formats)
