"""Pictures and figures of the grassland map and its models."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from grazing_core.grassland.method.rasters import MapPicture
from grazing_core.grassland.method.records import AreaSummary, is_right
from grazing_core.grassland.views.text import percent
from grazing_core.imagery.bands import DESCRIPTIONS
from grazing_core.imagery.indices import INDICES
from grazing_core.ui.views import figures, palette, pictures

GRASS, OTHER, UNSEEN = "Grass", "Other cover", "Too few clear dates"
COVER = {GRASS: palette.GREEN, OTHER: palette.LIGHT_GREY}
# Outside the model's area of applicability.
OUTSIDE = {f"{GRASS}, unlike the samples": palette.YELLOW, f"{OTHER}, unlike the samples": palette.PURPLE}
RIGHT, MISSED, MISTAKEN = "Sample, right", "Grass sample, missed", "Other sample, taken for grass"
OUTCOMES = {RIGHT: "#ffffff", MISSED: palette.VERMILION, MISTAKEN: palette.BLUE}
SOURCES = {"optical": palette.BLUE, "radar": palette.ORANGE, "terrain": palette.PURPLE}


def _cover_codes(p_grass: ArrayLike, is_outside: ArrayLike, threshold: float) -> np.ndarray:
    """Positions in `COVER | OUTSIDE`, and -1 where there is no class."""
    codes = np.less(p_grass, threshold) + len(COVER) * np.asarray(is_outside, np.int8)
    return np.where(np.isnan(p_grass), -1, codes)


def cover_of(p_grass: ArrayLike, is_outside: ArrayLike, threshold: float) -> np.ndarray:
    return np.array([*COVER, *OUTSIDE, UNSEEN])[_cover_codes(p_grass, is_outside, threshold)]


def cover_picture(picture: MapPicture, threshold: float, alpha: int = 200) -> np.ndarray:
    codes = _cover_codes(picture.p_grass, picture.is_outside, threshold)
    return pictures.colourise(codes, list((COVER | OUTSIDE).values()), alpha)


def legend_of(picture: MapPicture) -> dict[str, str]:
    return COVER | OUTSIDE if picture.is_outside.any() else COVER


def outcomes_of(held_out: pd.DataFrame, threshold: float) -> np.ndarray:
    return np.select([is_right(held_out, threshold), held_out["grass"]], [RIGHT, MISSED], MISTAKEN)


def accuracy_figure(table: pd.DataFrame) -> go.Figure:
    """A `model_table` or an `experiment_table` as bars: spatial blocks, and the paper's random splits."""
    series = {
        "Accuracy": ("Spatial blocks", palette.BLUE),
        "Random 80/20": ("Random 80/20, as in the paper", palette.SKY),
    }
    bars = [
        go.Bar(
            x=table.iloc[:, 0],
            y=100 * table[column],
            name=name,
            marker_color=colour,
            text=table[column].map(percent),
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        )
        for column, (name, colour) in series.items()
        if column in table
    ]
    figure = go.Figure(bars).update_yaxes(title="Held-out samples right (%)", range=[0, 108])
    return figures.style(figure.update_layout(showlegend=True), 320)


def importance_figure(importance: pd.DataFrame) -> go.Figure:
    """One model's rows of the importance table, the weightiest on top."""
    rows = importance.sort_values("accuracy_lost")
    names = rows["feature"].map(_described)
    bars = [
        go.Bar(
            y=names[own.index],
            x=100 * own["accuracy_lost"],
            error_x={"array": 100 * own["spread"], "color": palette.GREY, "thickness": 1, "width": 2},
            orientation="h",
            name=source.capitalize(),
            marker_color=SOURCES[str(source)],
            hovertemplate="%{y}: %{x:.1f} points<extra></extra>",
        )
        for source, own in rows.groupby("source")
    ]
    figure = go.Figure(bars).update_layout(barmode="overlay", showlegend=True)
    figure.update_yaxes(categoryorder="array", categoryarray=names, dtick=1)
    figure.update_xaxes(title="Accuracy lost when shuffled (percentage points)")
    return figures.style(figure, 110 + 21 * len(rows))


def _described(feature: str) -> str:
    meaning = INDICES[feature].meaning if feature in INDICES else DESCRIPTIONS.get(feature)
    return f"{feature} ({meaning})" if meaning else feature


def area_figure(area: AreaSummary) -> go.Figure:
    """The estimate with its interval, beside the count of pixels."""
    grass = area.classes["grass"]
    estimate = grass.estimated_ha
    margins = {"array": [0, grass.high_ha - estimate], "arrayminus": [0, estimate - grass.low_ha]}
    bars = go.Bar(
        y=["Counted on the points' map", "Estimate, 95% interval"],
        x=[grass.mapped_ha, estimate],
        error_x={**margins, "color": palette.GREY},
        orientation="h",
        marker_color=[palette.GREY, palette.GREEN],
        hovertemplate="%{x:,.1f} ha<extra></extra>",
    )
    return figures.style(go.Figure(bars).update_xaxes(title="Grass (ha)"), 190)
