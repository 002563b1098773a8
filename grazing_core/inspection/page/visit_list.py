"""A plan on the page, whether drafted or issued: its numbers, map and list."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import streamlit as st

from grazing_core.inspection.method.summary import PlanSummary
from grazing_core.inspection.views.figures import PART_COLOURS
from grazing_core.inspection.views.text import (
    PART_NAMES,
    Figure,
    plan_figures,
    plan_notes,
    plan_sentences,
    visit_table,
)
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.ui.widgets.field_map import field_map
from grazing_core.ui.widgets.text import in_page_words, plain

# One is solid and one see-through, so they differ on imagery, and on the plain ground of either theme.
_DIMMED = {"not picked": "#4b569cf0", "left out": "#a0a0a028"}
_FITTED = ("Field", "Holding", "Rule", "Result", "Verdict")
_LETTER, _WIDEST = 9, 360  # In pixels.


def lit_map(
    project: Project, year: int, rows: np.ndarray, codes: np.ndarray, colours: Mapping[str, str], key: str
) -> str | None:
    """`rows` places the eligible fields in the field index, and `codes` gives each a colour, or -1 for none.

    Every field is always drawn, so that a change sends the browser only new colours. Returns the chosen id.
    """
    ids, legend = field_index(project, year).ids, {**colours, **_DIMMED}
    everywhere = np.full(len(ids), len(colours) + 1)
    everywhere[rows] = np.where(codes < 0, len(colours), codes)
    frame = pd.DataFrame({"field_id": ids, "status": pd.Categorical.from_codes(everywhere, list(legend))})
    if len(rows) == len(ids):
        legend.popitem()
    return field_map(project, frame, legend, key, year=year, height=360)


def show_figures(figures: Sequence[Figure]) -> None:
    row = st.container(horizontal=True)
    for figure in figures:
        row.metric(figure.name, figure.value, figure.detail, "off", help=figure.help, delta_arrow="off")


def show_summary(plan: PlanSummary) -> None:
    show_figures(plan_figures(plan))
    st.caption(in_page_words(" ".join([*plan_sentences(plan)[:2], *plan_notes(plan)])))


def show_picks(project: Project, selection: pd.DataFrame, year: int, key: str) -> None:
    # As in the plan's notes and on the budget's map. Release 0.1.0 stored only some of these columns.
    is_out = selection.filter(["forced_out", "planned_earlier"]).any(axis="columns")
    is_out |= selection.filter(["earlier_outcome"]).notna().any(axis="columns")
    drawn = selection[~is_out | (selection["visit"] > 0)]
    codes, parts = pd.factorize(drawn["selected_by"].where(drawn["visit"] > 0), sort=True)
    colours = {PART_NAMES[part].lower(): f"{PART_COLOURS[part]}ff" for part in parts}
    rows = field_index(project, year).positions(drawn["field_id"])
    if chosen := lit_map(project, year, rows, codes, colours, key):
        for chance in selection.loc[selection["field_id"] == chosen, "probability_of_selection"]:
            st.caption(plain(f"Field {chosen}: probability of selection {chance:.3g}."))


def show_list(visits: pd.DataFrame) -> None:
    table = visit_table(visits)
    # Left to itself, a column keeps the width of an earlier list and cuts longer words short.
    letters = {name: max(table[name].str.len().max(), len(name)) for name in _FITTED if name in table}
    formats = {
        name: st.column_config.TextColumn(width=int(min(_LETTER * (count + 2), _WIDEST)))
        for name, count in letters.items()
    }
    formats |= {
        "Hectares": st.column_config.NumberColumn(format="%.2f"),
        "Chance": st.column_config.NumberColumn(format="%.2f", help="That the visit is a find"),
    }
    st.dataframe(table, hide_index=True, column_config=formats, placeholder="")
