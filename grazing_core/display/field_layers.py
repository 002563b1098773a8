"""Fields as map layers: an outline where it can be seen, and a dot where it cannot."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pydeck as pdk
import shapely

from grazing_core.display import maps

_MIN_OUTLINE_PIXELS = 3


def field_layers(
    fields: gpd.GeoDataFrame,
    positions: np.ndarray,
    codes: np.ndarray,
    colours: Mapping[str, str],
    bounds: maps.Bounds | None,
    height: int,
) -> list[pdk.Layer]:
    """The fields at `positions`. `codes` indexes `colours` for every field, and low codes lie on top."""
    if bounds is None:
        return []
    positions = positions[np.argsort(-codes[positions], kind="stable")]
    shapes, ids = fields.geometry.iloc[positions], fields["field_id"].iloc[positions].to_numpy()
    names, fills = (np.array(list(part), object)[codes[positions]] for part in (colours, colours.values()))
    tips, tiny = ids + ": " + names, _too_small(shapes, bounds, height)
    kinds = (("fields", maps.shape_layer, shapes.geom_type != "Point"), ("dots", maps.point_layer, tiny))
    return [
        layer(name, shapes[rows], fills[rows], tooltips=tips[rows], ids=ids[rows])
        for name, layer, rows in kinds
        if rows.any()
    ]


def selection_layers(shape: gpd.GeoSeries, bounds: maps.Bounds | None, height: int) -> list[pdk.Layer]:
    """A white outline on a black one, which shows on any ground."""
    if bounds is None:
        return []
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


def _too_small(shapes: gpd.GeoSeries, bounds: maps.Bounds, height: int) -> np.ndarray:
    """Where most fields can be seen, the few small ones keep their outlines, and only points get dots."""
    boxes = shapely.bounds(shapes.to_numpy()).reshape(-1, 4)
    pixels = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 360 * 512 * 2 ** maps.zoom(bounds, height)
    tiny = pixels < _MIN_OUTLINE_PIXELS
    return tiny if 2 * tiny.sum() > len(tiny) else pixels == 0
