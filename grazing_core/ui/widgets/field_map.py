"""A map of fields that stays quick however many there are: outlines close up, one picture from afar."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st

from grazing_core.project.field_index import FieldIndex, field_index
from grazing_core.project.folder import Project
from grazing_core.ui.views import field_layers, maps
from grazing_core.ui.views.field_layers import WideView
from grazing_core.ui.widgets import state
from grazing_core.ui.widgets.maps import HEIGHT, HeavyLayer, moved_view, show_map

# A closer look shows this many fields around a clicked place, or those within this distance.
_NEAR_FIELDS, _NEAR_METRES = 100, 6000
# Fields are drawn this far beyond a view, as a share of its size. Only the browser knows how wide the
# opening view is.
_OPENING_MARGIN, _MOVED_MARGIN = 0.5, 0.15


@dataclass
class _MapState:
    """`near` is the field around which the map opens. `zoomed` says whether it last showed only a part."""

    near: str | None = None
    zoomed: bool = False
    clicks: int = 0
    resets: int = 0

    def zoom_out(self) -> None:
        """A new map, since the browser would keep the old one where it is."""
        self.near, self.resets = None, self.resets + 1


def field_map(
    project: Project,
    frame: pd.DataFrame,
    colours: Mapping[str, str],
    key: str,
    *,
    column: str = "status",
    year: int | None = None,
    over: Sequence[pdk.Layer] = (),
    height: int = HEIGHT,
    first: str | None = None,
    fit: bool = False,
) -> str | None:
    """Draw the fields in `frame`, coloured by `column`, and return the id of the chosen one.

    Rows whose value is not in `colours` are left out. Where fields overlap, earlier colours show.
    `first` is outlined until another is chosen. With `fit`, the view is of these fields, and not of all.
    """
    project, own = project.in_season(year), _state(key)
    index = field_index(project, year)
    codes, near = _codes(index, frame, column, colours), _position(index, own.near)
    shown = np.flatnonzero(codes >= 0)
    bounds = index.bounds(shown) if fit and len(shown) else index.extent
    if bounds is None:
        show_map(project, over, colours, key, height=height, muted=True)
        return chosen_field(key)
    if near is not None:
        bounds = index.bounds(index.nearest(near, _NEAR_FIELDS, _NEAR_METRES))
    view, map_key = maps.View(bounds, maps.zoom(bounds, height)), f"{key} {own.resets}"
    with st.container():
        is_followed = near is not None or _is_coarse(index, shown, view)
        moved = moved_view(map_key, bounds) if is_followed else None
        own.zoomed, view = bool(moved) or near is not None, moved or view
        window = view.widened(_MOVED_MARGIN if moved else _OPENING_MARGIN) if own.zoomed else None
        source = (project.root, project.runs.ids("fields")["fields"], year)
        layers = [*_unselected(_layers(index, source, window, view.zoom, codes, colours, key), own), *over]
        if (chosen := _position(index, chosen_field(key) or first)) is not None:
            layers += field_layers.selection_layers(index.at([chosen]).geometry, view.zoom)
        draw = partial(
            show_map, bounds=bounds, is_followed=is_followed, moved=moved, height=height, muted=True
        )
        draw(project, layers, colours, map_key, on_click=partial(_on_click, key))
    if own.zoomed:
        st.button("Show all fields", f"{key} zoom out", icon=":material/zoom_out_map:", on_click=own.zoom_out)
    return chosen_field(key)


def _state(key: str) -> _MapState:
    return st.session_state.setdefault(f"{key} map state", _MapState())


def _is_coarse(index: FieldIndex, shown: np.ndarray, view: maps.View) -> bool:
    """Where every field can be seen from the start, following the visitor's zoom would gain nothing."""
    return len(shown) > maps.MAX_OUTLINES or bool(field_layers.too_small(index.boxes[shown], view.zoom).any())


def _on_click(key: str, layer: str, field_id: str) -> None:
    own = _state(key)
    own.clicks += 1
    if not layer.startswith("squares"):
        _store_choice(key, field_id)
    if layer.startswith("squares") or (layer.startswith("dots") and not own.zoomed):
        own.near = field_id


def _codes(index: FieldIndex, frame: pd.DataFrame, column: str, colours: Mapping[str, str]) -> np.ndarray:
    """For each of the project's fields the place of its colour, or -1 if it is not drawn."""
    rows, values = pd.factorize(frame[column])
    places = np.append(pd.Index(list(colours)).get_indexer(values), -1)
    codes = np.full(len(index.ids) + 1, -1, np.int8)
    codes[index.positions(frame["field_id"])] = places[rows]
    return np.where(index.located, codes[:-1], np.int8(-1))


def _layers(
    index: FieldIndex,
    source: object,
    window: maps.Bounds | None,
    zoom: float,
    codes: np.ndarray,
    colours: Mapping[str, str],
    key: str,
) -> list[pdk.Layer]:
    """Of the fields in the window, or of all."""
    positions = np.flatnonzero(_inside(index, window) & (codes >= 0))
    if len(positions) > maps.MAX_OUTLINES:
        picture = _picture(index, source, window, codes.tobytes(), list(colours.values()))
        return [picture.linked(key), _squares(index, source, window, np.packbits(codes >= 0).tobytes())]
    if not len(positions):
        return []
    fields, heavy = _outlines(index, source, positions.tobytes())
    outlines = heavy.linked(key)
    maps.recolour(outlines, codes[positions], list(colours.values()))
    return [outlines, *field_layers.dot_layers(fields, codes[positions], colours, zoom)]


def _inside(index: FieldIndex, window: maps.Bounds | None) -> np.ndarray:
    return index.touching(window) if window else index.located


def was_zoomed(key: str) -> bool:
    """Whether the map last showed only a part, or was asked to."""
    return _state(key).zoomed or _state(key).near is not None


def chosen_field(key: str) -> str | None:
    """The choice on the map whose key is `state.FIELD` stands in the address."""
    return state.in_address(key) or None if key == state.FIELD else st.session_state.get(f"{key} chosen")


def choose_field(key: str, field_id: str | None, *, look_closer: bool = False) -> None:
    """Choose a field as a click would. Call it before the map is drawn."""
    _store_choice(key, field_id)
    if look_closer or was_zoomed(key):
        _state(key).near = field_id


def _store_choice(key: str, field_id: str | None) -> None:
    if key == state.FIELD:
        state.put(key, field_id)
    else:
        st.session_state[f"{key} chosen"] = field_id


def _unselected(layers: list[pdk.Layer], own: _MapState) -> list[pdk.Layer]:
    """New names after each click, so that the browser forgets it.

    It would fade all other fields, and take the next click on the same one for letting go of it.
    """
    if own.clicks:
        layers = [copy(layer) for layer in layers]
        for layer in layers:
            layer.id = f"{layer.id} {own.clicks}"
    return layers


def _position(index: FieldIndex, field_id: str | None) -> int | None:
    position = -1 if field_id is None else int(index.positions([field_id])[0])
    return position if position >= 0 and index.located[position] else None


@st.cache_resource(max_entries=16, show_spinner=False)
def _outlines(_index: FieldIndex, source: object, positions: bytes) -> tuple[gpd.GeoDataFrame, HeavyLayer]:
    fields = _index.at(np.frombuffer(positions, np.intp))
    return fields, HeavyLayer.of_shapes(field_layers.outline_layer(fields))


@st.cache_resource(max_entries=4, show_spinner=False)
def _wide_view(_index: FieldIndex, source: object, window: maps.Bounds | None) -> WideView:
    inside = np.flatnonzero(_inside(_index, window))
    return WideView.of(_index.boxes[inside], lambda rows: _index.at(inside[rows]).geometry)


@st.cache_resource(max_entries=8, show_spinner=False)
def _picture(
    _index: FieldIndex, source: object, window: maps.Bounds | None, codes: bytes, colours: list[str]
) -> HeavyLayer:
    own = np.frombuffer(codes, np.int8)[_inside(_index, window)]
    return HeavyLayer.of_picture(_wide_view(_index, source, window).picture(own, colours))


@st.cache_resource(max_entries=8, show_spinner=False)
def _squares(_index: FieldIndex, source: object, window: maps.Bounds | None, shown: bytes) -> pdk.Layer:
    inside = _inside(_index, window)
    own = np.unpackbits(np.frombuffer(shown, np.uint8), count=len(inside))[inside]
    return _wide_view(_index, source, window).squares(own, _index.ids[inside])
