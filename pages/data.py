"""The Data page: from a boundary file to verdicts, and the way in for the user's own files."""

import streamlit as st

from grazing_core.dashboard.data import clear_dates, controls, messages, notices, pictures, status
from grazing_core.dashboard.frame import open_page

project = open_page("Data", "What does this project hold, and what does it need next?", wait_for_demo=False)
year, counts = clear_dates.current_counts(project)
messages.show_news()
status.show_status(project)

left, right = st.columns(2, gap="medium")
with left:
    preview = controls.show_controls(project)
with right:
    if preview:
        pictures.show_preview(project, preview)
    elif project.bounds():
        pictures.show_holdings(project, counts, year)

if not preview:
    clear_dates.show_clear_dates(project, counts)
notices.show_notices(project, preview)
