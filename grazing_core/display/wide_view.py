"""Very many fields as one picture, with squares to click for a closer look."""

from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import pydeck as pdk
import shapely
from odc.geo.geobox import GeoBox
from rasterio.features import rasterize

from grazing_core.display import maps, pictures
from grazing_core.imagery.grids import transformer

_PIXELS = 700
_SQUARE_PIXELS = 35
# Smaller fields are drawn as dots, which also bounds the number of outlines to fill.
_MIN_FILLED_PIXELS = 60
_MERCATOR = "EPSG:3857"


@dataclass(frozen=True)
class WideView:
    """Where each field lies in the picture. Made once, so that new colours cost only a look-up."""

    geobox: GeoBox
    filled: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, geometries: gpd.GeoSeries, centres: np.ndarray) -> Self:
        """Both in degrees."""
        to_metres = transformer("EPSG:4326", _MERCATOR)
        left, bottom, right, top = to_metres.transform_bounds(*geometries.total_bounds)
        pixel = max(right - left, top - bottom, _PIXELS) / _PIXELS
        geobox = GeoBox.from_bbox((left, bottom, right, top), _MERCATOR, resolution=pixel).pad(3)
        columns, rows = ~geobox.transform @ to_metres.transform(*centres.T)
        square_metres = shapely.area(geometries.to_numpy()) * 111_320**2 / np.cos(np.radians(centres[:, 1]))
        large = np.flatnonzero(square_metres > _MIN_FILLED_PIXELS * pixel**2)
        filled = np.full((geobox.height, geobox.width), -1, np.int32)
        if len(large):
            shapes = geometries.iloc[large].to_crs(_MERCATOR).simplify(pixel)
            rasterize(zip(shapes, large.tolist()), out=filled, transform=geobox.transform)
        return cls(geobox, filled, rows.astype(np.intp), columns.astype(np.intp))

    def picture(self, codes: np.ndarray, colours: list[str]) -> pdk.Layer:
        """`codes` indexes `colours` for each field, or is -1 to leave it out. Low codes are drawn on top."""
        painted = np.append(codes, -1)[self.filled]
        for code in reversed(range(len(colours))):
            rows, columns = self.rows[codes == code], self.columns[codes == code]
            reach = 1 if len(rows) > 2000 else 2
            for down in range(1 - reach, reach + 1):
                for across in range(1 - reach, reach + 1):
                    painted[rows + down, columns + across] = code
        return maps.raster_layer("wide view", pictures.colourise(painted, colours), self.geobox)

    def squares(self, shown: np.ndarray, ids: pd.Index) -> pdk.Layer:
        """An unseen square wherever `shown` fields lie. Its id is that of the field nearest its middle."""
        members = np.flatnonzero(shown)
        (row, down), (column, across) = (
            np.divmod(axis[members], _SQUARE_PIXELS) for axis in (self.rows, self.columns)
        )
        order = np.argsort(np.hypot(down - _SQUARE_PIXELS / 2, across - _SQUARE_PIXELS / 2))
        _, first, counts = np.unique((row * _PIXELS + column)[order], return_index=True, return_counts=True)
        x, y = column[order[first]] * _SQUARE_PIXELS, row[order[first]] * _SQUARE_PIXELS
        corner, opposite = (self.geobox.transform @ (x + step, y + step) for step in (0, _SQUARE_PIXELS))
        return maps.shape_layer(
            "squares",
            gpd.GeoSeries(shapely.box(*corner, *opposite), crs=_MERCATOR),
            "#00000001",
            tooltips=[f"{count:,} fields here. Click to look closer." for count in counts],
            ids=ids[members[order[first]]],
            line="#00000000",
        )
