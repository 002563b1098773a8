"""Figures of pasture types: their curves, their flows between periods, and the case for their number."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from grazing_core.pastures.method import change
from grazing_core.pastures.method.alignment import Alignment
from grazing_core.pastures.method.periods import period_title
from grazing_core.pastures.views.curves import axis_title, stretches
from grazing_core.pastures.views.maps import Legend
from grazing_core.pastures.views.text import rounded
from grazing_core.ui.views import palette
from grazing_core.ui.views.figures import band, style, text
from grazing_core.wording import counted

if TYPE_CHECKING:
    from grazing_core.pastures.method.dendrogram import Dendrogram

_EDGE = 0.001  # Plotly ignores a node's position at exactly 0 or 1
_NODE_GAP = 0.04  # as a share of a column


def curves_figure(curves: pd.DataFrame, legend: Legend, measure: str, height: int = 300) -> go.Figure:
    """Each type's median, and the range of its middle 80%."""
    figure = go.Figure()
    for cluster, curve in curves.groupby("cluster"):
        colour, name = legend.colours[cluster], text(legend.names[cluster])
        for number, part in enumerate(stretches(curve)):
            days = part["date"].dt.strftime("%Y-%m-%d")  # Plotly copies timestamps slowly, one by one.
            figure.add_trace(band(days, part["low"], part["high"], colour).update(legendgroup=name))
            figure.add_scatter(
                x=days,
                y=part["median"],
                name=name,
                legendgroup=name,
                showlegend=number == 0,
                mode="lines" if len(part) > 1 else "markers",
                line={"color": colour, "width": 2.5},
                hovertemplate="%{y:.2f}",
            )
    figure.update_layout(hovermode="x unified").update_xaxes(title="Date")
    return style(figure.update_yaxes(title=axis_title(measure)), height)


def alignment_figure(alignment: Alignment, unit: str, name: str, colour: str, measure: str) -> go.Figure:
    """A unit's curve and its type's, with a line for each match. Dots mark the unit's clear dates."""
    dates, (own, usual) = alignment.dates, alignment.path.T
    figure = go.Figure()
    figure.add_scatter(
        x=[end for pair in zip(dates[own], dates[usual]) for end in (*pair, None)],
        y=[end for pair in zip(alignment.own[own], alignment.usual[usual]) for end in (*pair, None)],
        name="Matched dates",
        mode="lines",
        line={"color": palette.faint(palette.GREY, 0.6), "width": 1},
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=dates, y=alignment.usual, name=text(name), mode="lines", line={"color": colour, "width": 3}
    )
    figure.add_scatter(
        x=dates,
        y=alignment.own,
        name=text(unit),
        mode="lines+markers",
        line={"color": palette.GREY, "width": 2},
        marker={"size": np.where(alignment.seen, 6, 0), "opacity": 1, "line": {"width": 0}},
    )
    figure.update_xaxes(title="Date").update_yaxes(title=axis_title(measure), hoverformat=".2f")
    return style(figure, 300)


def alignment_sentence(alignment: Alignment, measure: str) -> str:
    lag, offset = round(alignment.lag_days), round(alignment.offset, 2)
    timing = "keeps time with its type"
    if lag:
        timing = f"runs about {counted(abs(lag), 'day')} {'behind' if lag > 0 else 'ahead of'} its type"
    level = f"{abs(offset):.2f} {'higher' if offset > 0 else 'lower'}" if offset else "the same"
    return f"It {timing}, and its {measure} is {level} on average."


def scenes_figure(scenes: pd.DataFrame) -> go.Figure:
    """The paper's Figure 2, with the cloudier scenes on top, since the default uses their clear parts."""
    figure = go.Figure()
    figure.add_bar(
        x=scenes["month"], y=scenes["clear_scenes"], name="At most 10% cloud", marker_color=palette.BLUE
    )
    cloudier = scenes["scenes"] - scenes["clear_scenes"]
    figure.add_bar(x=scenes["month"], y=cloudier, name="Cloudier", marker_color=palette.GREY)
    figure.update_layout(barmode="stack").update_xaxes(title="Month").update_yaxes(title="Scenes")
    return style(figure, 300)


def flows_figure(flows: pd.DataFrame, periods: Sequence[str], legend: Legend, measure: str) -> go.Figure:
    """A Sankey diagram, with a column for each period."""
    sources, targets = (list(zip(flows[f"{end}_period"], flows[f"{end}_cluster"])) for end in ("from", "to"))
    sizes = _node_sizes(flows[measure], sources, targets)
    nodes = list(sizes.index)
    columns = dict(zip(periods, np.linspace(_EDGE, 1 - _EDGE, len(periods))))
    sankey = go.Sankey(
        arrangement="fixed",
        valueformat=",.0f" if measure == "fields" else ",.1f",
        valuesuffix=f" {measure}",
        textfont={"shadow": "none"},
        node={
            "label": [
                f"{text(legend.names[cluster])}: {rounded(size, measure)}"
                for (_, cluster), size in zip(nodes, sizes)
            ],
            "color": [legend.colours[cluster] for _, cluster in nodes],
            "x": [columns[period] for period, _ in nodes],
            "y": _node_middles(sizes).tolist(),
            "pad": 14,
            "line": {"width": 0},
        },
        link={
            "source": [nodes.index(node) for node in sources],
            "target": [nodes.index(node) for node in targets],
            "value": flows[measure],
            "label": flows["change"],
            "color": [_flow_colour(*flow, legend) for flow in zip(flows["from_cluster"], flows["change"])],
        },
    )
    figure = style(go.Figure(sankey), 400)
    for period, x in columns.items():
        figure.add_annotation(
            x=x, y=1, yanchor="bottom", text=f"<b>{period_title(period)}</b>", showarrow=False
        )
    return figure


def _node_sizes(amounts: pd.Series, *ends: list[tuple[str, int]]) -> pd.Series:
    """By period and type: what flows in or what flows out, whichever is more."""
    totals = [amounts.groupby(pd.MultiIndex.from_tuples(nodes)).sum() for nodes in ends]
    return pd.concat(totals, axis=1).max(axis=1).sort_index()


def _node_middles(sizes: pd.Series) -> pd.Series:
    """As a share of the way down each period's column."""
    periods = [period for period, _ in sizes.index]
    spaced = sizes + _NODE_GAP * sizes.groupby(periods).transform("sum")
    return (spaced.groupby(periods).cumsum() - spaced / 2) / spaced.groupby(periods).transform("sum")


def _flow_colour(cluster: int, state: str, legend: Legend) -> str:
    if state == change.UNCERTAIN:
        return palette.faint(palette.GREY, 0.6)
    return palette.faint(legend.colours[cluster], 0.85 if state == change.CHANGED else 0.2)


def silhouettes_figure(silhouettes: dict[int, float | None], chosen: int) -> go.Figure:
    colours = [palette.BLUE if k == chosen else palette.GREY for k in silhouettes]
    bars = go.Bar(
        x=list(silhouettes), y=list(silhouettes.values()), marker_color=colours, texttemplate="%{y:.2f}"
    )
    figure = go.Figure(bars).update_xaxes(title="Number of types", type="category")
    return style(figure.update_yaxes(title="Silhouette (1 is a perfect split)"), 280)


def dendrogram_figure(tree: "Dendrogram", legend: Legend) -> go.Figure:
    """Under each branch, a dot in the colour of its commonest type."""
    x, y = (
        np.column_stack([part, np.full(len(part), np.nan)]).ravel() for part in (tree.across, tree.heights)
    )
    figure = go.Figure(go.Scatter(x=x, y=y, mode="lines", line_color=palette.GREY, hoverinfo="skip"))
    figure.add_scatter(
        x=np.arange(len(tree.sizes)),
        y=np.zeros(len(tree.sizes)),
        mode="markers",
        marker={
            "color": [legend.colours[cluster] for cluster in tree.clusters],
            "size": 5 + 12 * np.sqrt(tree.sizes / tree.sizes.max()),
            "opacity": 1,
        },
        customdata=tree.sizes,
        hovertemplate="%{customdata} units<extra></extra>",
    )
    figure.update_xaxes(title="Groups of units, coloured by type", showticklabels=False, showgrid=False)
    return style(figure.update_yaxes(title="Distance at which groups join"), 280).update_layout(
        showlegend=False
    )
