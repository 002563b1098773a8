"""The table of rows that were repaired or left out."""

import pandas as pd
import streamlit as st

from grazing_core.dashboard import cache
from grazing_core.dashboard.data.boundaries import Preview
from grazing_core.dashboard.files import export_menu
from grazing_core.project.folder import Project

MOST_ROWS = 20_000
HEADINGS = {"source": "File", "row": "Row", "field_id": "Field", "action": "What happened", "reason": "Why"}


def show_notices(project: Project, preview: Preview | None) -> None:
    """Those of the file in hand, or else of all that the project has taken in."""
    if preview:
        if len(preview.notices):
            _show_table("Rows of this file that will be repaired or rejected", preview.notices)
    elif (run := project.runs.current("notices")) and len(table := cache.table(run, "notices")):
        _show_table("Rows that were repaired or rejected", table)
        export_menu(project, "notices", [".xlsx", ".csv"], "Export these rows")
    elif any(project.runs.ids("fields", "imported_series", "labels").values()):
        st.caption("No row of the project's files was repaired or rejected.")


def _show_table(title: str, table: pd.DataFrame) -> None:
    st.subheader(title, anchor=False)
    counts = table["action"].value_counts()
    names = {action: f"{count:,} {action}" for action, count in counts.items()}
    action = (
        st.pills("Show only", names, format_func=names.__getitem__, key=title) if len(names) > 1 else None
    )
    shown = table[table["action"] == action] if action else table
    st.dataframe(shown[list(HEADINGS)].head(MOST_ROWS).rename(columns=HEADINGS), hide_index=True)
    if len(shown) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(shown):,} rows. The export has them all.")
