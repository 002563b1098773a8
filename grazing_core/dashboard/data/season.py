"""The control for the part of the year in which grazing is judged."""

import pandas as pd
import streamlit as st

from grazing_core.dashboard.data import messages
from grazing_core.project.folder import Project
from grazing_core.result import Result
from grazing_core.seasons import Season

DAYS = {f"{day:%m-%d}": f"{day.day} {day:%B}" for day in pd.date_range("2001-01-01", "2001-12-31")}


def show_season(project: Project) -> None:
    st.caption("Verdicts look for grazing and mowing between these days. The season may cross New Year.")
    current = project.season
    start, end = (
        column.selectbox(label, DAYS, list(DAYS).index(day), format_func=DAYS.__getitem__)
        for column, label, day in zip(st.columns(2), ("First day", "Last day"), (current.start, current.end))
    )
    if st.button("Save the season", type="primary", disabled=Season(start, end) == current):
        project.set_season(Season(start, end))
        messages.announce(Result(f"The season now runs from {DAYS[start]} to {DAYS[end]}."))
