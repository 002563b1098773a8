"""Pictures of how often fields were seen clearly."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from grazing_core.ui.views import figures, palette

_ROW_PIXELS = 24
# More dates in a month add little, so the shading stops here.
_PLENTY = 5
_LONGEST_NAME = 28


def coverage_classes(in_season: pd.Series, fewest: int) -> tuple[pd.Series, dict[str, str]]:
    """Each field's class, and the legend of those that occur. `fewest` dates are needed for a verdict."""
    colours = {
        "No clear date": palette.GREY,
        f"1 to {fewest - 1} clear dates: too few": palette.ORANGE,
        f"{fewest} to {2 * fewest} clear dates": palette.SKY,
        f"Over {2 * fewest} clear dates": palette.BLUE,
    }
    classes = pd.cut(in_season, [-1, 0, fewest - 1, 2 * fewest, np.inf], labels=list(colours))
    present = set(classes.unique())
    return classes, {name: colour for name, colour in colours.items() if name in present}


def coverage_figure(shown: pd.DataFrame, median: pd.Series) -> go.Figure:
    """A row for each field in `shown`, under one for the median field. Columns are months."""
    counts = np.vstack([median.round(), shown]).astype(int)
    names = ["<b>Median field</b>", *(figures.text(_shortened(name)) for name in shown.index)]
    heatmap = go.Heatmap(
        z=counts,
        x=[f"{month:%b}" for month in shown],
        texttemplate="%{z}",
        textfont={"color": "#12161a"},
        colorscale=[(0, "#f6dfb3"), (0.1, "#f6dfb3"), (0.1, "#eef6fb"), (1, palette.SKY)],
        zmin=0,
        zmax=_PLENTY,
        xgap=2,
        ygap=2,
        showscale=False,
        hoverinfo="skip",
    )
    figure = go.Figure(heatmap).update_xaxes(side="top", type="category", fixedrange=True)
    figure.update_yaxes(
        tickvals=list(range(len(names))),
        ticktext=names,
        autorange="reversed",
        showgrid=False,
        zeroline=False,
        fixedrange=True,
    )
    return figures.style(figure, 70 + _ROW_PIXELS * len(names))


def _shortened(name: str) -> str:
    """Long ids tend to differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
