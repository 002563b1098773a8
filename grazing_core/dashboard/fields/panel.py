"""The chosen field, beside the map."""

import pandas as pd
import streamlit as st

from grazing_core import labels
from grazing_core.dashboard.field_map import choose_field
from grazing_core.dashboard.fields.filters import MAP
from grazing_core.dashboard.inspections.review import review_form
from grazing_core.dashboard.text import plain
from grazing_core.dashboard.verdicts import verdict_names
from grazing_core.project.folder import Project
from grazing_core.workflows import browse

_LISTED = 200
_BADGES = {labels.SUSPECT: "red", labels.UNCERTAIN: "yellow", labels.OK: "blue"}


def field_list(shown: pd.DataFrame, chosen: str) -> None:
    """The same choice as a click on the map, by keyboard."""
    st.session_state["listed field"] = chosen
    st.selectbox(
        "Field: click the map, or pick by highest risk",
        list(dict.fromkeys([*shown["field_id"].iloc[:_LISTED], chosen])),
        key="listed field",
        on_change=lambda: choose_field(MAP, st.session_state["listed field"]),
    )


def show_ranking(project: Project, shown: pd.DataFrame) -> None:
    """In place of the map, for fields without boundaries."""
    first = shown.iloc[:_LISTED]
    rows = {"Field": first["field_id"], "Verdict": first["status"].map(verdict_names(project))}
    st.dataframe(pd.DataFrame(rows), hide_index=True)


def show_verdict(project: Project, field: pd.Series) -> None:
    row = st.container(horizontal=True, vertical_alignment="center")
    colour = _BADGES.get(field["status"], "gray")
    row.markdown(f":{colour}-badge[{verdict_names(project)[field['status']]}]", width="content")
    if field["area_ha"] > 0:
        row.caption(f"{field['area_ha']:,.2f} hectares", width="content")
    if field["status"] != labels.NO_VERDICT:
        with row.popover("Confirm or override", type="tertiary"):
            if review_form(project, field):
                st.rerun()
    if field["reason"]:
        st.markdown(plain(field["reason"]))
    if field["grass_share"] < browse.MIN_GRASS_SHARE:
        st.warning(f"The grassland map finds grass on only {field['grass_share']:.0%} of this field.")


def show_attributes(project: Project, field_id: str, year: int | None) -> None:
    known = browse.field_attributes(project, year).loc[field_id].drop("area_ha").dropna()
    own = project.labels().query("field_id == @field_id and year == @year")["label"]
    facts = [*known.items(), *(("your label", label) for label in own)]
    if facts:
        st.caption(" · ".join(f"{plain(name)}: **{plain(value).strip() or '-'}**" for name, value in facts))
