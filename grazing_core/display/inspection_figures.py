"""The charts of an inspection season, and its maps' colours."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from grazing_core.display import figures, palette
from grazing_core.display.inspection_text import PART_NAMES, POLICY_NAMES, Facts
from grazing_core.inspection.curves import Band

PART_COLOURS = {"manual": palette.PURPLE, "risk": palette.ORANGE, "random": palette.SKY}
POLICY_COLOURS = {
    "ranked": palette.GREEN,
    "flagged": palette.SKY,
    "random": palette.GREY,
    "paper": palette.PURPLE,
}


def curves_figure(percents: np.ndarray, finds: Mapping[str, Band], height: int) -> go.Figure:
    """Expected finds against the share of sites visited, with a 95% band where there is one."""
    figure = go.Figure()
    for policy, band in finds.items():
        colour = POLICY_COLOURS[policy]
        if (band.high > band.low).any():
            figure.add_trace(figures.band(percents, band.low.round(2), band.high.round(2), colour))
        figure.add_scatter(
            x=percents,
            y=band.value.round(2),
            name=POLICY_NAMES[policy],
            mode="lines",
            line={"color": colour, "dash": "dot" if policy == "paper" else "solid", "width": 2.5},
            hovertemplate="%{y:,.1f}",
        )
    figure.update_xaxes(title="Sites visited (%)", ticksuffix="%", range=[0, percents[-1]], fixedrange=True)
    figure.update_yaxes(title="Expected finds (fields)", rangemode="tozero", fixedrange=True)
    return figures.style(figure.update_layout(hovermode="x unified", template="none"), height)


def with_budget_marked(curves: go.Figure, percent: float) -> go.Figure:
    line = {"color": palette.ORANGE, "width": 2}
    mark = {"type": "line", "x0": percent, "x1": percent, "yref": "paper", "y0": 0, "y1": 1, "line": line}
    # The curves were checked when they were made, and checking is most of the time that a figure takes.
    drawn = curves.to_dict()
    return go.Figure(drawn | {"layout": drawn["layout"] | {"shapes": [mark]}}, _validate=False)


def hit_rates_figure(result: Facts) -> go.Figure:
    """`result` is an `inspection.estimates.SeasonResult` as a dictionary."""
    made = {name: part for name, part in result["parts"].items() if part["visited"]}
    figure = go.Figure().add_bar(
        y=[PART_NAMES[name] for name in made],
        x=[part["hit_rate"] for part in made.values()],
        text=[f"{part['finds']:,} of {part['visited']:,}" for part in made.values()],
        marker_color=[PART_COLOURS[name] for name in made],
        orientation="h",
        hoverinfo="skip",
    )
    if rate := result["rate"]:
        below, above = rate["estimate"] - rate["low"], rate["high"] - rate["estimate"]
        figure.add_scatter(
            y=["All fields (95% interval)"],
            x=[rate["estimate"]],
            error_x={"array": [above], "arrayminus": [below]},
            marker={"color": palette.GREEN, "size": 11},
            hovertemplate="%{x:.1%}<extra></extra>",
        )
    figure.update_xaxes(title="Finds (% of fields)", tickformat=".0%", rangemode="tozero")
    return figures.style(figure.update_yaxes(autorange="reversed").update_layout(showlegend=False), 240)
