"""Features with their shapes packed as WKB, which takes under half the memory of shapely's objects."""

from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

# Shapes are unpacked this many at a time.
SHAPES_AT_ONCE = 10_000
# The byte order and type of a flat polygon and multipolygon.
_POLYGON_HEADERS = {b"\x01\x03\0\0\0", b"\x01\x06\0\0\0"}


@dataclass(frozen=True)
class Features:
    """The column `geometry` of `table` holds bytes, or None."""

    table: pd.DataFrame
    crs: CRS | None

    @classmethod
    def of(cls, frame: gpd.GeoDataFrame) -> Self:
        return cls(frame.to_wkb(), frame.crs)

    @property
    def attributes(self) -> pd.DataFrame:
        return self.table.drop(columns="geometry")

    def are_all_polygons(self) -> bool:
        """Told without unpacking them."""
        return {shape[:5] for shape in self.table["geometry"].dropna().tolist()} <= _POLYGON_HEADERS

    def unpacked(self) -> gpd.GeoDataFrame:
        return gpd.GeoDataFrame(self.table, geometry=unpacked(self.table["geometry"]), crs=self.crs)


def unpacked(shapes: pd.Series) -> np.ndarray:
    return np.asarray(shapely.from_wkb(shapes.to_numpy(object, na_value=None), on_invalid="fix"))
