"""The parts of the Overview."""

import pandas as pd
import streamlit as st

from grazing_core import labels
from grazing_core.detection.page import verdicts
from grazing_core.detection.views.verdicts import season_bars, uncounted_sentence
from grazing_core.detection.workflow.browse import known_years
from grazing_core.detection.workflow.trained import standing
from grazing_core.detection.workflow.verdicts import common_problem, model_behind, season_source
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.widgets.navigation import link
from grazing_core.ui.widgets.text import plain

_QUESTIONS = (
    ("Which fields should be visited?", "Turn a budget into a ranked visit list.", "inspections"),
    ("What pasture types are there?", "See the types, and what changed every two years.", "pasture_types"),
    ("Where is the grass?", "Map it from samples, with hectares and their interval.", "grassland_map"),
)


def show_counts(project: Project, run: Run, table: pd.DataFrame, year: int) -> None:
    project, run = season_source(project, run, year)
    counts, names = table["status"].value_counts(), verdicts.verdict_names(project)
    without_data, suspect = int(counts[labels.NO_DATA]), table["area_ha"][table["status"] == labels.SUSPECT]
    hectares = f", on {area:,.1f} hectares" if (area := round(suspect.sum(), 1)) else ""
    season, verb = project.season.name(year), "is" if len(suspect) == 1 else "are"
    seen = len(table) - without_data
    st.subheader(f"{len(suspect):,} of {seen:,} fields {verb} suspect in {season}{hectares}", anchor=False)
    row = st.container(horizontal=True)
    for status in (labels.OK, labels.UNCERTAIN, labels.NOT_GRASSLAND, labels.NOT_ASSESSABLE):
        row.metric(names[status], f"{counts.get(status, 0):,}")
    caption = f"Verdicts by {standing(project, model_behind(project, run))}."
    if project.runs.is_frozen:
        caption += " The season is closed."
    if provisional := int(table["provisional"][table["status"] != labels.NO_DATA].sum()):
        cause = "dates are missing" if project.missing_data() else "their data end before the season does"
        caption += f" {provisional:,} are provisional: {cause}."
    if unvalidated := int(table["unvalidated"].sum()):
        caption += f" {unvalidated:,} are only ranked, by the grass left standing, which is unvalidated."
    st.caption(plain(f"{caption} {uncounted_sentence(without_data)}".strip()))
    if problem := common_problem(run, [year]):
        st.warning(plain(problem))


def show_seasons(project: Project) -> None:
    if len(known_years(project)) < 2:
        return
    counts = verdicts.status_counts(project).rename(index=project.season.name)
    if len(counts) > 1:
        st.html(season_bars(counts, verdicts.verdict_names(project)))


def show_questions() -> None:
    columns = st.container(key="questions").columns(len(_QUESTIONS), border=True)
    for column, (question, answer, page) in zip(columns, _QUESTIONS):
        with column:
            st.markdown(f"**{question}**  \n{plain(answer)}")
            link(page)
