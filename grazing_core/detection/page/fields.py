"""The parts of the Fields page: the filters above the map, and the chosen field beside it."""

import pandas as pd
import streamlit as st

from grazing_core import labels
from grazing_core.detection.page.review import review_form
from grazing_core.detection.page.verdicts import verdict_names
from grazing_core.detection.workflow import browse
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.ui.views import maps
from grazing_core.ui.widgets import state
from grazing_core.ui.widgets.field_map import choose_field, chosen_field
from grazing_core.ui.widgets.text import plain

MAP = state.FIELD
_MAX_CHOICES = 1000
_LISTED = 200
_BADGES = {
    labels.SUSPECT: "red",
    labels.UNCERTAIN: "yellow",
    labels.OK: "blue",
    labels.NOT_GRASSLAND: "violet",
}


def choose_year(project: Project) -> int | None:
    years = browse.known_years(project)[::-1]
    return state.choose_season(project, years, width=110) if years else None


def filtered(project: Project, table: pd.DataFrame, year: int | None) -> pd.DataFrame:
    attributes = browse.field_attributes(project, year)
    words = st.text_input("Search", placeholder="Id or name", icon=":material/search:", width=200).strip()
    names = verdict_names(project)
    present = [status for status in names if (table["status"] == status).any()]
    statuses = st.multiselect(
        "Verdict", present, format_func=names.__getitem__, placeholder="All verdicts", width=220
    )
    keep = table["status"].isin(statuses or present)
    with st.popover("More filters", icon=":material/filter_list:"):
        keep &= _more_filters(table, attributes)
    if words:
        keep &= browse.matches(attributes, words)
    shown = table if keep.all() else table[keep]
    if words != st.session_state.get("searched", ""):
        st.session_state["searched"] = words
        if words and len(shown):
            best = browse.best_match(attributes[keep.to_numpy()], words)
            alone = len(shown) == 1 or best.casefold() == words.casefold()
            choose_field(MAP, best, look_closer=len(table) > maps.MAX_OUTLINES and alone)
            st.rerun()
    return shown


def field_in_view(shown: pd.DataFrame) -> str:
    """The chosen field, or the riskiest. One that the filters hide gives way, in the address too."""
    first, chosen = browse.riskiest(shown, 1)["field_id"].iloc[0], chosen_field(MAP)
    if chosen and not shown["field_id"].eq(chosen).any():
        choose_field(MAP, first)
        st.rerun()
    return chosen or first


def _more_filters(table: pd.DataFrame, attributes: pd.DataFrame) -> pd.Series:
    smallest = st.number_input("Smallest area (hectares)", 0.0, step=0.5)
    keep = table["area_ha"].fillna(0) >= smallest
    if table["grass_share"].notna().any() and st.checkbox(
        "Only fields that the grassland map finds not grass"
    ):
        keep &= table["grass_share"] < browse.MIN_GRASS_SHARE
    columns = attributes.columns.drop("area_ha")
    if len(columns) and (column := st.selectbox("By a column of your file", columns, index=None)):
        cells = attributes[column].astype("str")
        commonest = sorted(cells.value_counts().index[:_MAX_CHOICES])
        if values := st.multiselect("With these values", commonest, accept_new_options=True):
            keep &= cells.isin(values).to_numpy()
    return keep


def field_list(shown: pd.DataFrame, chosen: str) -> None:
    """The same choice as a click on the map, by keyboard."""
    st.session_state["listed field"] = chosen
    st.selectbox(
        "Field: click the map, or pick by highest risk",
        list(dict.fromkeys([*browse.riskiest(shown, _LISTED)["field_id"], chosen])),
        key="listed field",
        on_change=lambda: choose_field(MAP, st.session_state["listed field"]),
    )


def show_count(shown: pd.DataFrame, table: pd.DataFrame) -> None:
    words = f"{len(shown):,} of {len(table):,} fields. Suspect means worth a visit, and is no proof."
    if without_data := int((table["status"] == labels.NO_DATA).sum()):
        words += f" The export lists the {without_data:,} without data as {labels.NOT_ASSESSABLE}."
    st.caption(words)


def show_ranking(project: Project, shown: pd.DataFrame) -> None:
    """In place of the map, for fields without boundaries."""
    first = browse.riskiest(shown, _LISTED)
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
    if field["reason"] not in ("", labels.NO_DATA):  # The badge has said that.
        st.markdown(plain(field["reason"]))
    if field["visit_outcome"]:
        day = f" on {field['visit_date']}" if field["visit_date"] else ""
        st.info(plain(f"Visited{day}: {field['visit_outcome']}."), icon=":material/fact_check:")
    if field["unvalidated"]:
        share = max(field["riskier_share"], 0.01)
        st.caption(f"Among the riskiest {share:.0%} of this season's fields, by an unvalidated ranking.")
    if field["review_warning"]:
        st.warning(plain(field["review_warning"]))
    if field["grass_share"] < browse.MIN_GRASS_SHARE:
        st.warning(f"The grassland map finds grass on only {field['grass_share']:.0%} of this field.")


def show_attributes(project: Project, field_id: str, year: int | None) -> None:
    index = field_index(project, year)
    known = index.attributes.iloc[index.positions([field_id])[0]].drop(["field_id", "area_ha"]).dropna()
    own = project.labels().query("field_id == @field_id and year == @year")["label"]
    facts = [*known.items(), *(("your label", label) for label in own)]
    if facts:
        st.caption(" · ".join(f"{plain(name)}: **{plain(value).strip() or '-'}**" for name, value in facts))
