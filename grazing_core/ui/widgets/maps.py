"""Maps on a page: over the project's own picture, and with a legend."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Self

import msgspec
import pydeck as pdk
import streamlit as st
from streamlit import runtime

from grazing_core.project.folder import Project
from grazing_core.ui.views import maps

HEIGHT = 480
_MUTING = 0.75
_PHONE_WIDTH = 350
_view_reporter = st.components.v2.component(
    "map_view", js=Path(__file__).with_name("map_view.js").read_text(encoding="utf-8"), isolate_styles=False
)


@dataclass(frozen=True)
class HeavyLayer:
    """`content` is the value of the layer's `attribute`, as a file."""

    layer: pdk.Layer
    attribute: str
    content: bytes
    media_type: str

    @classmethod
    def of_shapes(cls, layer: pdk.Layer) -> Self:
        return cls(layer, "data", json.dumps(layer.data, separators=(",", ":")).encode(), "application/json")

    @classmethod
    def of_picture(cls, layer: pdk.Layer) -> Self:
        media_type, _, encoded = str(layer.image).removeprefix("data:").partition(";base64,")
        return cls(layer, "image", base64.b64decode(encoded), media_type)

    def linked(self, key: str) -> pdk.Layer:
        """A copy of the layer that points to its content, which is served like a picture on the page."""
        place = f"{key} {self.layer.id}"
        address = runtime.get_instance().media_file_mgr.add(self.content, self.media_type, place)
        layer = copy(self.layer)
        # Relative, so that it also works below a proxy's path.
        setattr(layer, self.attribute, address.lstrip("/"))
        return layer


def moved_view(key: str, bounds: maps.Bounds) -> maps.View | None:
    """Where the visitor has moved the map in this container or the one around it. None until they do."""
    reported = _view_reporter(key=f"view-of {key} {bounds}".replace("__", "-"), on_view_change=lambda: None)
    return msgspec.convert(reported.get("view"), maps.View | None)


def show_map(
    project: Project,
    layers: Sequence[pdk.Layer],
    legend: Mapping[str, str],
    key: str,
    *,
    bounds: maps.Bounds | None = None,
    is_followed: bool = False,
    moved: maps.View | None = None,
    height: int = HEIGHT,
    backdrop: bool = True,
    muted: bool = False,
    on_click: Callable[[str, str], None] | None = None,
) -> None:
    """`legend` maps words to colours. `on_click` gets the layer's name and the clicked object's id.

    The map opens on `bounds`. If the caller draws it anew as it moves, it `is_followed`, and `moved` is
    where the visitor has taken it.
    `muted` takes most of the colour out of the backdrop, whose green would muddy see-through layers.
    """
    bounds = bounds or project.bounds()
    if bounds is None:
        st.info("There is no map, because these fields have no boundaries. Add them on the Data page.")
        return
    in_view = moved.bounds if moved else bounds
    picture = backdrop_layer(project, in_view) if backdrop else None
    online = bool(st.session_state.get("online base map"))
    # A new view gets a new key, or the browser would keep the old position and selection.
    key = f"map {key} {bounds}"

    def report_click() -> None:
        for layer, objects in st.session_state[key]["selection"]["objects"].items():
            if on_click and objects and (picked := maps.picked_id(objects[0])) is not None:
                on_click(layer, picked)

    if picture:
        ground = picture.linked(key)
        ground.desaturate = _MUTING if muted else 0
        layers = [ground, *layers]
    width = _PHONE_WIDTH if "Mobi" in st.context.headers.get("User-Agent", "") else maps.VIEW_WIDTH
    deck = maps.deck(layers, bounds, height, width=width, online=online)
    with st.container():
        st.pydeck_chart(deck, height=height, key=key, on_select=report_click if on_click else "ignore")
        if is_followed:
            show_legend(legend, maps.whereabouts(in_view))
        else:
            _show_following_legend(legend, key, bounds)


@st.fragment
def _show_following_legend(legend: Mapping[str, str], key: str, bounds: maps.Bounds) -> None:
    """A move of the map runs only this."""
    moved = moved_view(key, bounds)
    show_legend(legend, maps.whereabouts(moved.bounds if moved else bounds))


def show_legend(legend: Mapping[str, str], remark: str = "") -> None:
    entries = "".join(
        f'<span><i style="background:{escape(colour)}"></i>{escape(str(name))}</span>'
        for name, colour in legend.items()
    )
    st.html(f'<div class="legend">{entries}<small>{escape(remark)}</small></div>')


def backdrop_layer(project: Project, bounds: maps.Bounds) -> HeavyLayer | None:
    imagery = project.runs.ids("imagery")["imagery"]
    return _backdrop(project.root, imagery, bounds) if imagery else None


@st.cache_resource(max_entries=16, show_spinner=False)
def _backdrop(root: Path, imagery_run: str, bounds: maps.Bounds) -> HeavyLayer | None:
    from grazing_core.ui.views.backdrop import backdrop

    drawn = backdrop(Project.open(root), bounds)
    return HeavyLayer.of_picture(maps.raster_layer("backdrop", *drawn, photo=True)) if drawn else None
