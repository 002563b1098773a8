"""Which pixels belong to which zone, as a sparse matrix of zones by pixels."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import shapely
from exactextract import exact_extract
from exactextract.feature import Feature, FeatureSource
from exactextract.raster import NumPyRasterSource
from odc.geo.geobox import GeoBox
from scipy import sparse


def coverage_weights(geometries: gpd.GeoSeries, geobox: GeoBox) -> sparse.csr_array:
    """The share of each pixel (column) inside each geometry (row). A point takes its whole pixel."""
    shapes = geometries.to_crs(str(geobox.crs)).to_numpy()
    is_area = shapely.get_dimensions(shapes) == 2
    cells, shares = [np.empty(0, np.int64)] * len(shapes), [np.empty(0, np.float32)] * len(shapes)
    if is_area.any():
        blank = np.broadcast_to(np.float32(0), (geobox.height, geobox.width))
        grid = NumPyRasterSource(blank, *geobox.boundingbox.bbox)
        covered = exact_extract(grid, _Outlines(shapes[is_area]), ["cell_id", "coverage"])
        for row, feature in zip(np.flatnonzero(is_area), covered):
            cells[row], shares[row] = feature["properties"]["cell_id"], feature["properties"]["coverage"]
    for row in np.flatnonzero(~is_area):
        x, y = np.floor(~geobox.transform @ tuple(shapely.get_coordinates(shapes[row]).T)).astype(np.int64)
        cells[row] = np.unique(
            (y * geobox.width + x)[(x >= 0) & (x < geobox.width) & (y >= 0) & (y < geobox.height)]
        )
        shares[row] = np.ones(len(cells[row]), np.float32)
    starts = np.cumsum([0, *map(len, cells)])
    entries = (
        np.concatenate([[], *shares]).astype(np.float32),
        np.concatenate([[], *cells]).astype(np.int64),
    )
    return sparse.csr_array((*entries, starts), shape=(len(shapes), geobox.height * geobox.width))


def label_weights(labels: np.ndarray) -> sparse.csr_array:
    """Row k holds the pixels labelled k. Negative labels belong to no zone."""
    flat = labels.ravel()
    cells = np.flatnonzero(flat >= 0)
    entries = (np.ones(len(cells), np.float32), (flat[cells], cells))
    return sparse.csr_array(entries, shape=(int(flat.max(initial=-1)) + 1, flat.size))


class _Outline(Feature):
    def __init__(self, wkb: bytes) -> None:
        super().__init__()
        self._wkb = wkb

    def geometry(self) -> bytes:
        return self._wkb

    def fields(self) -> list[str]:
        return []


class _Outlines(FeatureSource):
    """Hands exactextract WKB, which spares it a slow trip through GeoJSON."""

    def __init__(self, shapes: np.ndarray) -> None:
        super().__init__()
        self._wkb = shapely.to_wkb(shapes)

    def count(self) -> int:
        return len(self._wkb)

    def __iter__(self) -> Iterator[Feature]:
        return map(_Outline, self._wkb)

    def srs_wkt(self) -> None:
        return None
