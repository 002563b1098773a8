"""How a model's held-out probabilities compare with the labels."""

import pandas as pd
import streamlit as st

from grazing_core.display.figures import confusion_figure
from grazing_core.display.model import METRIC_NAMES, calibration_figure
from grazing_core.workflows.train.labels import Target
from grazing_core.workflows.train.scores import paper_confusion


def show_mistakes(rows: pd.DataFrame, called: pd.Series, target: Target, note: str) -> None:
    """`called` marks the rows that the model takes for finds."""
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Confusion matrix", anchor=False)
        st.plotly_chart(confusion_figure(paper_confusion(rows, called, target), "grazed", target.find, 320))
        left_out = int((~target.in_paper_metrics(rows)).sum())
        mown = f" As in the paper, the {left_out:,} field-seasons that were only mown are left out."
        st.caption(note + mown * bool(left_out))
    with right:
        st.subheader("Calibration", anchor=False)
        st.plotly_chart(
            calibration_figure(target.is_find(rows), target.risk(rows), rows.get("weight"), target.find)
        )
        st.caption(
            "On the dotted line, a probability means what it says, among fields like the labelled ones. "
            "Verdicts restate it for the share of unused fields that you expect."
        )


def show_metrics(table: pd.DataFrame, leading: dict[str, str]) -> None:
    """The paper's eight metrics and the AUC, after the `leading` columns, which map to their headings."""
    numbers = {
        name: st.column_config.NumberColumn(title, format="%.2f") for name, title in METRIC_NAMES.items()
    }
    st.dataframe(
        table[[*leading, *METRIC_NAMES]], hide_index=True, column_config=leading | numbers, placeholder="–"
    )
