"""The types' curves for the printed report, as SVG."""

import numpy as np
import pandas as pd

from grazing_core.pastures.views.curves import axis_title, stretches
from grazing_core.pastures.views.maps import Legend
from grazing_core.ui.views import palette, svg

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, svg.WIDTH - 25, 8, 220
_MOST_TICKS = 8


def curves_drawing(curves: pd.DataFrame, legend: Legend, band: str) -> str:
    """Each type's median, and the range of its middle 80%."""
    first, last = curves["date"].min(), curves["date"].max()
    low, high = min(np.floor(curves["low"].min() * 5), 0), np.ceil(curves["high"].max() * 5)
    levels = np.linspace(low, max(high, 1), int(min(max(high, 1) - low, _MOST_TICKS)) + 1) / 5

    def across(days: pd.Series | pd.DatetimeIndex) -> np.ndarray:
        return np.interp((days - first) / pd.Timedelta(days=1), (0, (last - first).days), (_LEFT, _RIGHT))

    def up(values: pd.Series | np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(values, levels[[0, -1]], (_BOTTOM, _TOP)))

    parts = svg.value_axis(axis_title(band), levels, up(levels), _LEFT)
    months = pd.date_range(first, last, freq="MS")
    months = months[:: len(months) // _MOST_TICKS + 1]
    parts += svg.labels_below(months.strftime("%b %Y"), across(months), _BOTTOM)
    lines = []
    for cluster, curve in curves.groupby("cluster"):
        colour = legend.colours[cluster]
        for part in stretches(curve):
            x = across(part["date"])
            ring = svg.points([*x, *x[::-1]], [*up(part["high"]), *up(part["low"])[::-1]])
            parts.append(f'<polygon points="{ring}" fill="{palette.faint(colour)}"/>')
            stroke = f'stroke="{colour}" stroke-width="2" stroke-linecap="round"'
            lines.append(f'<path d="M{svg.points(x, up(part["median"]))}h0" fill="none" {stroke}/>')
    return svg.picture([*parts, *lines], _BOTTOM + 22, "The curve of each type")
