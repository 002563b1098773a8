"""Fields as map layers: outlines close up, dots further out, and one picture when there are very many."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
from odc.geo.geobox import GeoBox
from rasterio.features import rasterize

from grazing_core.ui.views import maps, palette, pictures

_MIN_OUTLINE_PIXELS = 3
_PIXELS = 700
_SQUARE_PIXELS = 35
# Smaller fields are drawn as dots, which also bounds the number of outlines to fill.
_MIN_FILLED_PIXELS = 60
_MERCATOR, _EARTH_RADIUS_METRES = "EPSG:3857", 6_378_137
# A colour with so few fields gets larger dots. With so many in all, dots would hide each other.
_FEW_FIELDS, _CROWD = 2_000, 100_000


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
    fields: gpd.GeoDataFrame, codes: np.ndarray, colours: Mapping[str, str], zoom: float
) -> list[pdk.Layer]:
    """Dots on the fields that are too small to see. `codes` indexes `colours`, and low codes lie on top."""
    tiny = np.flatnonzero(too_small(fields.bounds.to_numpy(), zoom))
    if not len(tiny):
        return []
    tiny = tiny[np.argsort(-codes[tiny], kind="stable")]
    ids = fields["field_id"].iloc[tiny].tolist()
    names, fills = zip(*(list(colours.items())[code] for code in codes[tiny]))
    tips = [f"{field_id}: {name}" for field_id, name in zip(ids, names)]
    return [maps.point_layer(_name("dots", ids), fields.geometry.iloc[tiny], fills, tooltips=tips, ids=ids)]


def selection_layers(shape: gpd.GeoSeries, zoom: float) -> list[pdk.Layer]:
    """A white outline on a black one, which shows on any ground."""
    strokes = {"chosen edge": ("#000000", 6), "chosen": ("#ffffff", 3)}
    if too_small(shape.bounds.to_numpy(), zoom).all():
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


def too_small(boxes: np.ndarray, zoom: float) -> np.ndarray:
    """Where most fields can be seen, the few small ones keep their outlines, and only points get dots."""
    pixels = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 360 * 512 * 2**zoom
    tiny = pixels < _MIN_OUTLINE_PIXELS
    return tiny if 2 * tiny.sum() > len(tiny) else pixels == 0


@dataclass(frozen=True)
class WideView:
    """Where each field lies in the picture. Made once, so that new colours cost only a look-up."""

    geobox: GeoBox
    filled: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, boxes: np.ndarray, shapes_at: Callable[[np.ndarray], gpd.GeoSeries]) -> Self:
        """`boxes` has each field's bounds in degrees. Only the shapes of large ones are asked for."""
        west, east = (_EARTH_RADIUS_METRES * np.radians(boxes[:, side]) for side in (0, 2))
        south, north = (_EARTH_RADIUS_METRES * maps.mercator(boxes[:, side]) for side in (1, 3))
        left, bottom, right, top = west.min(), south.min(), east.max(), north.max()
        pixel = max(right - left, top - bottom, _PIXELS) / _PIXELS
        geobox = GeoBox.from_bbox((left, bottom, right, top), _MERCATOR, resolution=pixel).pad(3)
        columns, rows = ~geobox.transform @ ((west + east) / 2, (south + north) / 2)
        large = np.flatnonzero((east - west) * (north - south) > _MIN_FILLED_PIXELS * pixel**2)
        filled = np.full((geobox.height, geobox.width), -1, np.int32)
        if len(large):
            shapes = shapes_at(large).to_crs(_MERCATOR).simplify(pixel)
            rasterize(zip(shapes, large.tolist()), out=filled, transform=geobox.transform)
        return cls(geobox, filled, rows.astype(np.intp), columns.astype(np.intp))

    def picture(self, codes: np.ndarray, colours: list[str]) -> pdk.Layer:
        """`codes` indexes `colours` for each field, or is -1 to leave it out. Low codes are drawn on top.

        In a crowd only the first colour is, and a pixel shows any one of its other fields, so that those
        colours keep their shares.
        """
        painted, shown = np.append(codes, -1)[self.filled], codes >= 0
        painted[self.rows[shown], self.columns[shown]] = codes[shown]
        is_crowd = np.count_nonzero(shown) > _CROWD
        for code in reversed(range(1 if is_crowd else len(colours))):
            rows, columns = self.rows[codes == code], self.columns[codes == code]
            width = 4 if len(rows) <= _FEW_FIELDS else 1 if is_crowd else 2
            for down, across in np.ndindex(width, width):
                painted[rows - width // 2 + down, columns - width // 2 + across] = code
        return maps.raster_layer("wide view", pictures.colourise(painted, colours), self.geobox)

    def squares(self, shown: np.ndarray, ids: pd.Index) -> pdk.Layer:
        """An unseen square wherever `shown` fields lie. Its id is that of the field nearest its middle."""
        members = np.flatnonzero(shown)
        (row, down), (column, across) = (
            np.divmod(axis[members], _SQUARE_PIXELS) for axis in (self.rows, self.columns)
        )
        square, middle = row * _PIXELS + column, _SQUARE_PIXELS // 2
        counts = np.bincount(square)
        # The distance from the middle in the high digits, and the field in the low ones.
        nearest = np.full(len(counts), np.iinfo(np.int64).max)
        np.minimum.at(nearest, square, ((down - middle) ** 2 + (across - middle) ** 2) * len(shown) + members)
        taken = np.flatnonzero(counts)
        y, x = (_SQUARE_PIXELS * axis for axis in np.divmod(taken, _PIXELS))
        corner, opposite = (self.geobox.transform @ (x + step, y + step) for step in (0, _SQUARE_PIXELS))
        return maps.shape_layer(
            "squares",
            gpd.GeoSeries(shapely.box(*corner, *opposite), crs=_MERCATOR),
            "#00000001",
            tooltips=[f"{count:,} fields here. Click to look closer." for count in counts[taken]],
            ids=ids[nearest[taken] % len(shown)],
            line="#00000000",
        )
