"""Fields as map layers: an outline where it can be seen, and a dot where it cannot."""

from collections.abc import Iterable, Mapping

import geopandas as gpd
import numpy as np
import pydeck as pdk
import shapely

from grazing_core.display import maps, palette

_MIN_OUTLINE_PIXELS = 3


def outline_layer(fields: gpd.GeoDataFrame) -> pdk.Layer:
    """The fields' shapes, to be coloured by `maps.recolour`."""
    tips = [f"{name} ({area:,.1f} ha)" for name, area in zip(fields["field_id"], fields["area_ha"])]
    return maps.shape_layer(
        _name("fields", fields["field_id"]),
        fields.geometry,
        palette.GREY,
        tooltips=tips,
        ids=fields["field_id"],
    )


def dot_layers(
    fields: gpd.GeoDataFrame, codes: np.ndarray, colours: Mapping[str, str], bounds: maps.Bounds, height: int
) -> list[pdk.Layer]:
    """Dots on the fields that are too small to see. `codes` indexes `colours`, and low codes lie on top."""
    tiny = np.flatnonzero(_too_small(fields.geometry, bounds, height))
    if not len(tiny):
        return []
    tiny = tiny[np.argsort(-codes[tiny], kind="stable")]
    ids = fields["field_id"].iloc[tiny].tolist()
    names, fills = zip(*(list(colours.items())[code] for code in codes[tiny]))
    tips = [f"{field_id}: {name}" for field_id, name in zip(ids, names)]
    return [maps.point_layer(_name("dots", ids), fields.geometry.iloc[tiny], fills, tooltips=tips, ids=ids)]


def selection_layers(shape: gpd.GeoSeries, bounds: maps.Bounds, height: int) -> list[pdk.Layer]:
    """A white outline on a black one, which shows on any ground."""
    strokes = {"chosen edge": ("#000000", 6), "chosen": ("#ffffff", 3)}
    if _too_small(shape, bounds, height).all():
        return [
            maps.point_layer(name, shape, "#00000000", line=colour, radius=6 + width)
            for name, (colour, width) in strokes.items()
        ]
    return [
        maps.shape_layer(name, shape, colour, alpha=0, line=colour, line_width=width)
        for name, (colour, width) in strokes.items()
    ]


def _name(kind: str, ids: Iterable[str]) -> str:
    """The browser remembers a selection by layer and position, so other fields get another layer."""
    return f"{kind} {hash(tuple(ids))}"


def _too_small(shapes: gpd.GeoSeries, bounds: maps.Bounds, height: int) -> np.ndarray:
    """Where most fields can be seen, the few small ones keep their outlines, and only points get dots."""
    boxes = shapely.bounds(shapes.to_numpy()).reshape(-1, 4)
    pixels = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 360 * 512 * 2 ** maps.zoom(bounds, height)
    tiny = pixels < _MIN_OUTLINE_PIXELS
    return tiny if 2 * tiny.sum() > len(tiny) else pixels == 0
