"""Verdicts in the user's words, and counted over the seasons."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from grazing_core import labels
from grazing_core.display import figures, palette


def status_names(summary: Mapping[str, Any]) -> dict[str, str]:
    """Each status with its meaning, which depends on what the "verdicts" run looked for."""
    found, fine = (
        ("not grazed", "grazed") if summary.get("target") == "not grazed" else ("no activity", "in use")
    )
    return {
        labels.SUSPECT: f"Suspect: likely {found}",
        labels.UNCERTAIN: "Uncertain",
        labels.NOT_ASSESSABLE: "Not assessable",
        labels.OK: f"OK: {fine}",
    }


def seasons_figure(counts: pd.DataFrame, names: Mapping[str, str]) -> go.Figure:
    """`counts` has a row for each season's name, and a column for each status."""
    figure = go.Figure()
    for status, colour in palette.STATUS.items():
        if status in counts:
            figure.add_bar(x=counts.index, y=counts[status], name=names[status], marker_color=colour)
    figure.update_xaxes(title="Season", type="category").update_yaxes(title="Fields")
    return figures.style(figure.update_layout(barmode="stack", showlegend=False, hovermode="x unified"), 250)
