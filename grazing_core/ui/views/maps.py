"""pydeck layers and decks. Nothing here asks the network for anything, unless a base map is wanted."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pydeck as pdk
import shapely
from odc.geo.geobox import GeoBox
from pydeck.bindings.json_tools import default_serialize
from pydeck.types import String

from grazing_core.imagery.grids import crs_name, transformer
from grazing_core.imagery.ground import KM_PER_DEGREE
from grazing_core.project.field_index import Bounds as Bounds
from grazing_core.ui.views import palette, pictures

# Browsers slow down past this many outlines.
MAX_OUTLINES = 1500
# Views are fitted to this width, since the real one is known only to the browser.
VIEW_WIDTH = 540
_DECIMALS = 5
_FILL_ALPHA = 170
_MAX_VERTICES = 25_000
# Without a graphics card, lines take several times longer to draw than fills. Past this many
# segments, shapes are set apart by a narrow gap instead.
_MAX_STROKES = 600
# Streamlit takes any other empty style as a wish for the online base map.
_NO_BASE_MAP = "__MAP_STYLE__"


@dataclass(frozen=True)
class View:
    """What a map shows. The whole world is 512 pixels wide at `zoom` 0, and twice as wide at each level."""

    bounds: Bounds
    zoom: float

    def widened(self, share: float) -> Bounds:
        """The bounds, with that share of their size added on every side."""
        west, south, east, north = self.bounds
        across, up = share * (east - west), share * (north - south)
        return west - across, south - up, east + across, north + up


def shape_layer(
    name: str,
    geometries: gpd.GeoSeries,
    colours: str | Sequence[str],
    *,
    tooltips: Sequence[str] | None = None,
    ids: Sequence[str] | None = None,
    alpha: int = _FILL_ALPHA,
    line: str = "#ffffff99",
    line_width: float = 1,
) -> pdk.Layer:
    """Polygons in a colour each, as #rrggbb or #rrggbbaa. `alpha=0` draws outlines only."""
    shapes = _simplified(geometries.to_crs(4326).to_numpy())
    stroked = bool(palette.rgba(line)[3] and shapely.get_num_coordinates(shapes).sum() <= _MAX_STROKES)
    if not stroked and palette.rgba(line)[3]:
        inner = _inset(shapes)
        shapes = inner if alpha else shapely.difference(shapely.buffer(shapes, 0), inner)
        colours, alpha = (colours, alpha) if alpha else (line, 255)
    rows = _rows(len(geometries), colours, alpha, tooltips, ids)
    return pdk.Layer(
        "PolygonLayer",
        [{**rows[owner], "shape": rings, "n": owner} for owner, rings in _polygons(shapes)],
        id=name,
        get_polygon="shape",
        get_fill_color="colour",
        stroked=stroked,
        get_line_color=palette.rgba(line),
        get_line_width=line_width,
        line_width_units=String("pixels"),
        position_format=String("XY"),
        **_picking(tooltips, ids),
    )


def recolour(layer: pdk.Layer, codes: np.ndarray, colours: Sequence[str]) -> None:
    """Give shape n of a `shape_layer` the colour `codes[n]`, below 100, and leave its data as it is."""
    # As texts of digits, since the browser would build a list anew for every shape.
    tens, units = ("".join(map(str, digits.tolist())) for digits in np.divmod(codes, 10))
    fills = [palette.rgba(colour, _FILL_ALPHA) for colour in colours]
    layer.get_fill_color = f"@@=({fills})[('{units}')[n] * 1 + ('{tens}')[n] * 10]"
    layer.update_triggers = {"getFillColor": f"{colours}{tens}{units}"}


def point_layer(
    name: str,
    geometries: gpd.GeoSeries,
    colours: str | Sequence[str],
    *,
    tooltips: Sequence[str] | None = None,
    ids: Sequence[str] | None = None,
    line: str = "#ffffff",
    radius: float = 5,
) -> pdk.Layer:
    """A dot of `radius` screen pixels on each geometry."""
    inside = shapely.point_on_surface(geometries.to_crs(4326).to_numpy())
    positions, owners = shapely.get_coordinates(inside, return_index=True)
    rows = _rows(len(geometries), colours, 255, tooltips, ids)
    return pdk.Layer(
        "ScatterplotLayer",
        [{**rows[owner], "at": at} for owner, at in zip(owners, positions.round(_DECIMALS).tolist())],
        id=name,
        get_position="at",
        get_fill_color="colour",
        get_line_color=palette.rgba(line),
        get_radius=radius,
        radius_units=String("pixels"),
        line_width_units=String("pixels"),
        stroked=True,
        **_picking(tooltips, ids),
    )


def raster_layer(name: str, rgba: np.ndarray, geobox: GeoBox, *, photo: bool = False) -> pdk.Layer:
    """A picture that covers the grid. It may have fewer pixels than the grid; 1,500 a side is plenty."""
    left, bottom, right, top = geobox.boundingbox.bbox
    to_degrees = transformer(crs_name(geobox.crs), "EPSG:4326")
    corners = zip(*to_degrees.transform([left, left, right, right], [bottom, top, top, bottom]))
    return pdk.Layer(
        "BitmapLayer",
        id=name,
        image=String(pictures.data_uri(rgba, photo=photo)),
        bounds=[list(corner) for corner in corners],
        texture_parameters={"magFilter": "linear" if photo else "nearest"},
    )


def picked_id(picked: dict[str, Any]) -> str | None:
    """The id of an object that the browser reports as clicked."""
    return picked["id"][1:] if "id" in picked else None


def deck(
    layers: Sequence[pdk.Layer], bounds: Bounds, height: int, *, width: int = VIEW_WIDTH, online: bool = False
) -> pdk.Deck:
    west, south, east, north = bounds
    middle = math.degrees(math.atan(math.sinh((mercator(south) + mercator(north)) / 2)))
    view = _CompactDeck(
        layers=list(layers),
        initial_view_state=pdk.ViewState(
            longitude=(west + east) / 2, latitude=middle, zoom=zoom(bounds, height, width)
        ),
        tooltip={"text": "{tip}"},
    )
    view.map_style = None if online else _NO_BASE_MAP
    return view


def zoom(bounds: Bounds, height: int, width: int = VIEW_WIDTH) -> float:
    """The zoom level at which the bounds fit."""
    west, south, east, north = bounds
    per_pixel = max(math.radians(east - west) / width, (mercator(north) - mercator(south)) / height, 1e-12)
    return round(min(math.log2(2 * math.pi / 512 / per_pixel) - 0.1, 16), 2)


def whereabouts(bounds: Bounds) -> str:
    """The longer side and the place of a view, which has no base map to tell them."""
    west, south, east, north = bounds
    longitude, latitude = (west + east) / 2, (south + north) / 2
    degrees = max((east - west) * math.cos(math.radians(latitude)), north - south)
    km = float(f"{degrees * KM_PER_DEGREE:.2g}")
    place = f"{abs(latitude):.2f}°{'NS'[latitude < 0]} {abs(longitude):.2f}°{'EW'[longitude < 0]}"
    return f"{km:,g} km across, at {place}. Scroll to zoom."


class _CompactDeck(pdk.Deck):
    def to_json(self) -> str:
        # pydeck's own text is indented, which is several times larger and slower to write and to read.
        return json.dumps(self, default=default_serialize, separators=(",", ":"), allow_nan=False)


def mercator(latitude: Any) -> Any:
    """The distance from the equator on the map, in radii of the Earth."""
    return np.arcsinh(np.tan(np.radians(np.clip(latitude, -85, 85))))


def _picking(tooltips: Sequence[str] | None, ids: Sequence[str] | None) -> dict[str, bool]:
    return {"pickable": tooltips is not None or ids is not None}


def _rows(
    count: int,
    colours: str | Sequence[str],
    alpha: int,
    tooltips: Sequence[str] | None,
    ids: Sequence[str] | None,
) -> list[dict[str, Any]]:
    each = [colours] * count if isinstance(colours, str) else list(colours)
    channels = {colour: palette.rgba(colour, alpha) for colour in set(each)}
    rows: list[dict[str, Any]] = [{"colour": channels[colour]} for colour in each]
    # deck.gl reads text that starts with @@ as an instruction, so no user's text comes first.
    for key, lead, values in (("tip", " ", ids if tooltips is None else tooltips), ("id", ":", ids)):
        for row, value in zip(rows, [] if values is None else list(values)):
            row[key] = f"{lead}{value}"
    return rows


def _simplified(shapes: np.ndarray) -> np.ndarray:
    tolerance = 10.0**-_DECIMALS
    shapes = shapely.simplify(shapes, tolerance, preserve_topology=False)
    while shapely.get_num_coordinates(shapes).sum() > max(_MAX_VERTICES, 8 * len(shapes)):
        tolerance *= 2
        shapes = shapely.simplify(shapes, tolerance, preserve_topology=False)
    return shapes


def _inset(shapes: np.ndarray) -> np.ndarray:
    """Each shape less a margin of about half a screen pixel, and never much of its own width."""
    west, south, east, north = shapely.total_bounds(shapes)
    width = np.nan_to_num(shapely.area(shapes) / np.maximum(shapely.length(shapes), 1e-12))
    margin = np.minimum(max(east - west, north - south) / 2 / VIEW_WIDTH, width / 5)
    return shapely.buffer(shapes, -margin, join_style="mitre")


def _polygons(shapes: np.ndarray) -> list[tuple[int, list[list[float]]]]:
    """Each polygon's rings, with the position of the shape that it is part of."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners = shapely.get_coordinates(rings).round(_DECIMALS).tolist()
    ends = np.cumsum(shapely.get_num_coordinates(rings)).tolist()
    polygons: dict[int, list[list[float]]] = {}
    for part, start, end in zip(part_of_ring.tolist(), [0, *ends], ends):
        polygons.setdefault(part, []).append(corners[start:end])
    return [(int(owners[part]), found) for part, found in polygons.items()]
