"""The Data page's map: a file about to come in, or what the project holds."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
import streamlit as st

from grazing_core.dashboard.data.boundaries import Preview
from grazing_core.dashboard.data.clear_dates import MAP
from grazing_core.dashboard.field_map import field_map
from grazing_core.dashboard.maps import show_map
from grazing_core.detection.coverage import FEWEST_DATES
from grazing_core.display import field_layers, maps, palette
from grazing_core.display.coverage import coverage_classes
from grazing_core.display.wide_view import WideView
from grazing_core.project.field_index import field_index
from grazing_core.project.folder import Project
from grazing_core.sources.notices import REPAIRED, counted
from grazing_core.workflows.fetch.coverage import ClearDates

HEIGHT = 420
_PREVIEW_COLOURS = {"Repaired": palette.ORANGE, "As in the file": palette.SKY}


def show_preview(project: Project, preview: Preview) -> None:
    shapes = preview.shapes
    repaired = preview.notices.loc[preview.notices["action"] == REPAIRED, "field_id"]
    codes = np.where(shapes["field_id"].isin(repaired), 0, 1)
    bounds = tuple(shapes.total_bounds.tolist())
    legend = {name: colour for code, (name, colour) in enumerate(_PREVIEW_COLOURS.items()) if code in codes}
    layers = _preview_layers(shapes, codes, bounds)
    show_map(project, layers, legend, "preview", bounds=bounds, height=HEIGHT, backdrop=False)
    st.caption(f"Not saved yet: {counted(len(shapes), 'shape')}, {shapes['area_ha'].sum():,.1f} ha in all.")


def show_holdings(project: Project, counts: ClearDates | None, year: int | None) -> None:
    """The fields, coloured by their clear dates once those are known."""
    area = project.area()
    outline = (
        []
        if area is None
        else [
            maps.shape_layer("area", area.geometry, palette.GREEN, alpha=40, line=palette.GREEN, line_width=2)
        ]
    )
    if not project.runs.ids("fields")["fields"]:
        legend = {"Area": palette.GREEN} if outline else {"Imagery": palette.GREY}
        show_map(project, outline, legend, MAP, height=HEIGHT)
        return
    if counts is None:
        frame = pd.DataFrame({"field_id": field_index(project).ids, "status": "Fields"})
        colours = {"Fields": palette.SKY}
    else:
        classes, colours = coverage_classes(counts.in_season, FEWEST_DATES)
        frame = classes.rename("status").reset_index()
    field_map(project, frame, colours, MAP, year=year, height=HEIGHT)
    if year is not None:
        st.caption(f"Clear dates in the {project.season.name(year)} season. Click a field for its months.")


def _preview_layers(shapes: gpd.GeoDataFrame, codes: np.ndarray, bounds: maps.Bounds) -> list[pdk.Layer]:
    colours = list(_PREVIEW_COLOURS.values())
    if len(shapes) > maps.MAX_OUTLINES:
        boxes = shapely.bounds(shapes.geometry.to_numpy())
        return [WideView.of(shapes.geometry, (boxes[:, :2] + boxes[:, 2:]) / 2).picture(codes, colours)]
    fills = [colours[code] for code in codes]
    return [
        maps.shape_layer("preview", shapes.geometry, fills, tooltips=shapes["field_id"], line=palette.BLUE),
        *field_layers.dot_layers(shapes, codes, _PREVIEW_COLOURS, bounds, HEIGHT),
    ]
