"""The Data page: from a boundary file to verdicts, and the way in for the user's own files."""

import streamlit as st

from grazing_core.dashboard.frame import open_page
from grazing_core.intake.page import boundaries, holdings, steps

project = open_page("Data", "What does this project hold, and what does it need next?", wait_for_demo=False)
year, counts = holdings.current_counts(project)
steps.show_status(project)

left, right = st.columns(2, gap="medium")
with left:
    first_tab, fill_other_tabs = steps.open_tabs(project)
with first_tab:
    preview = boundaries.show_boundaries(project)
with right:
    if preview:
        holdings.show_preview(project, preview)
    elif project.bounds():
        holdings.show_holdings(project, counts, year)
fill_other_tabs()  # After the map, since sizing up a country's fetch takes seconds.

if not preview:
    holdings.show_clear_dates(project, counts)
boundaries.show_notices(project, preview)
