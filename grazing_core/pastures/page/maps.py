"""One map of the units, whether they are segments or fields, and the unit that was clicked on it."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import streamlit as st
from odc.geo.geobox import GeoBox

from grazing_core.pastures.method.overlay import owners_of
from grazing_core.pastures.views.maps import Colouring
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.views import field_layers, maps, pictures
from grazing_core.ui.widgets.field_map import choose_field, chosen_field, field_map
from grazing_core.ui.widgets.maps import HeavyLayer, show_map
from grazing_core.ui.widgets.text import plain

_PICTURE_PIXELS = 1_500_000
MOST_SHAPES = 5000  # segments that are drawn, and answer to a click, by their own outlines
_HEIGHT = 440
_OPACITY = 225
_OUTLINE, _BORDER, _UNSEEN = "#202020", "#f0f0f0", "#00000000"


@dataclass(frozen=True)
class _SegmentLayers:
    """`units` tells which segment each pixel of `grid` shows. `targets` cannot be seen, and take clicks."""

    units: np.ndarray
    grid: GeoBox
    paddocks: HeavyLayer | None
    targets: HeavyLayer


def findings_of(project: Project, run: Run) -> Findings:
    return _findings(project, run, run.path)


def unit_map(
    project: Project,
    findings: Findings,
    colouring: Colouring | None,
    title: str = "",
    *,
    second: bool = False,
    borders: bool = False,
) -> None:
    """With `borders`, the lines are those of the segments in place of the paddocks'."""
    if title:
        st.markdown(f"**{plain(title)}**")
    key = _key(findings, second)
    if findings.segmented:
        _segment_map(project, findings, colouring, key, borders)
    elif colouring:
        words = np.array(list(colouring.legend))[colouring.codes]
        frame = pd.DataFrame({"field_id": findings.ids, "status": words})
        field_map(project, frame, colouring.shown, key, height=_HEIGHT)


def chosen_unit(findings: Findings, second: bool = False) -> int | None:
    return _position(findings, chosen_field(_key(findings, second)))


@st.cache_resource(max_entries=4, show_spinner=False)
def _findings(_project: Project, _run: Run, folder: Path) -> Findings:
    return Findings(_project, _run)


def _key(findings: Findings, second: bool) -> str:
    """Segments that are cut anew have the same ids, so a choice belongs to one run of units."""
    return f"pastures {findings.units_run.id} {'second' if second else 'first'}"


def _position(findings: Findings, unit_id: str | None) -> int | None:
    if not unit_id:
        return None
    matches = np.flatnonzero(findings.ids == unit_id)
    return int(matches[0]) if len(matches) else None


def _segment_map(
    project: Project, findings: Findings, colouring: Colouring | None, key: str, borders: bool
) -> None:
    drawn, bounds = _segment_layers(findings, findings.units_run.path), findings.units_run.bounds("units")
    layers = []
    if colouring:
        codes = np.append(colouring.codes, -1)[drawn.units]
        rgba = pictures.colourise(codes, list(colouring.legend.values()), _OPACITY)
        layers.append(maps.raster_layer("segments", rgba, drawn.grid))
    lines = _segment_borders(findings, findings.units_run.path) if borders else drawn.paddocks
    layers += [layer.linked(key) for layer in (lines, drawn.targets) if layer]
    if bounds and (chosen := _position(findings, chosen_field(key))) is not None:
        shape = findings.units.geometry.iloc[[chosen]]
        layers += field_layers.selection_layers(shape, maps.zoom(bounds, _HEIGHT))
    show_map(
        project,
        layers,
        colouring.shown if colouring else {"Segment borders": _BORDER},
        key,
        bounds=bounds,
        height=_HEIGHT,
        on_click=lambda _, unit_id: choose_field(key, unit_id),
    )


@st.cache_resource(max_entries=4, show_spinner=False)
def _segment_layers(_findings: Findings, folder: Path) -> _SegmentLayers:
    paddocks, shapes = _findings.paddocks, _targets(_findings)
    ids = _findings.ids[shapes.index]
    middles = shapely.get_coordinates(shapely.point_on_surface(shapes.to_numpy()))
    places = np.append(" in paddock " + paddocks["field_id"].to_numpy(object), "")[
        owners_of(middles, paddocks.geometry)
    ]
    tips = [f"Segment {unit_id}{place}" for unit_id, place in zip(ids, places)]
    targets = maps.shape_layer("targets", shapes, _UNSEEN, tooltips=tips, ids=list(ids), line=_UNSEEN)
    targets.opacity = 0  # Or Streamlit would fill the clicked one with black.
    outlines = _outlines("paddocks", paddocks.geometry, _OUTLINE, maps.MAX_OUTLINES)
    return _SegmentLayers(*_findings.painted(_PICTURE_PIXELS), outlines, HeavyLayer.of_shapes(targets))


@st.cache_resource(max_entries=4, show_spinner=False)
def _segment_borders(_findings: Findings, folder: Path) -> HeavyLayer | None:
    return _outlines("borders", _findings.units.geometry, _BORDER, MOST_SHAPES)


def _outlines(name: str, shapes: gpd.GeoSeries, colour: str, most: int) -> HeavyLayer | None:
    if not 0 < len(shapes) <= most:
        return None
    return HeavyLayer.of_shapes(maps.shape_layer(name, shapes, colour, alpha=0, line=colour))


def _targets(findings: Findings) -> gpd.GeoSeries:
    """The segments by position or, if they are too many, squares that stand for the one at their centre."""
    if len(findings.units) <= MOST_SHAPES:
        return findings.units.geometry
    units, grid = findings.painted(MOST_SHAPES)
    rows, columns = np.nonzero(units >= 0)
    corners = np.array([columns, rows], float)
    squares = shapely.box(*(grid.transform @ tuple(corners)), *(grid.transform @ tuple(corners + 1)))
    return gpd.GeoSeries(squares, units[rows, columns], crs=str(grid.crs)).to_crs(findings.units.crs)
