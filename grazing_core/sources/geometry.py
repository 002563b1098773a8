"""Users' shapes made valid, two-dimensional and measurable."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from shapely import GeometryType

from grazing_core.errors import InputError
from grazing_core.sources import limits
from grazing_core.sources.crs import DEGREES, to_degrees
from grazing_core.sources.notices import REJECTED, REPAIRED, Log, quoted

EQUAL_AREA = "EPSG:6933"
KM_PER_DEGREE = 111.2
POLYGONS = (GeometryType.POLYGON, GeometryType.MULTIPOLYGON)
POINTS = (GeometryType.POINT, GeometryType.MULTIPOINT)
# An invalid outline this many times longer than its extent is a scribble, and repairing it could take hours.
TANGLED = 200


def clean_shapes(shapes: gpd.GeoSeries, crs: CRS | None, ids: pd.Series, log: Log) -> gpd.GeoSeries:
    """Valid polygons and points in degrees. Rows that hold neither are left out and logged."""

    def without(rejected: np.ndarray, reason: str) -> gpd.GeoSeries:
        if rejected.all():
            raise InputError(f"No row has a usable shape: {reason}. Fields need polygons or points.")
        log.rows(ids[shapes.index[rejected]], REJECTED, reason)
        return shapes[~rejected]

    _check_vertices(shapes, ids)
    shapes = without(~np.isfinite(shapely.bounds(shapes.to_numpy())).all(axis=1), "the shape is missing")
    shapes = to_degrees(shapes.force_2d() if shapes.has_z.any() else shapes, crs)
    west, south, east, north = shapely.bounds(shapes.to_numpy()).T
    on_earth = (west >= -180) & (east <= 360) & (south >= -90) & (north <= 90)
    shapes = without(~on_earth, "the coordinates lie off the Earth")
    shapes = without(_is_tangled(shapes.to_numpy()), "the outline is too tangled to repair")

    repaired = shapes.to_numpy().copy()
    for needs_repair, repair, reason in _REPAIRS:
        rows = np.flatnonzero(needs_repair(repaired))
        repaired[rows] = [repair(shape) for shape in repaired[rows]]
        log.rows(ids[shapes.index[rows[~shapely.is_empty(repaired[rows])]]], REPAIRED, reason)
    shapes = gpd.GeoSeries(repaired, index=shapes.index, crs=DEGREES)
    return without(shapely.is_empty(repaired), "the shape encloses no area")


def hectares(shapes: gpd.GeoSeries) -> pd.Series:
    """Area on the ellipsoid, whatever the projection of the file."""
    return shapes.to_crs(EQUAL_AREA).area / 10_000


def check_field_sizes(fields: gpd.GeoDataFrame) -> None:
    west, south, east, north = fields.bounds.to_numpy().T
    # A field split at the date line spans the globe only in its coordinates.
    width = np.where(east - west > 359, 0, east - west) * np.cos(np.radians(south))
    span = np.maximum(width, north - south) * KM_PER_DEGREE
    for sizes, limit, what in (
        (fields["area_ha"].to_numpy(), limits.FIELD_HECTARES, "covers {} ha"),
        (span, limits.FIELD_SPAN_KM, "spans {} km"),
    ):
        name = quoted(fields["field_id"].iloc[sizes.argmax()])
        fix = "Check the CRS and look for a stray vertex, or give a whole region as --area."
        limits.check(sizes.max(), limit, f"The field {name} {what}", fix)


def _check_vertices(shapes: gpd.GeoSeries, ids: pd.Series) -> None:
    vertices = shapely.get_num_coordinates(shapes.to_numpy())
    largest = shapes.index[vertices.argmax()]
    name = f"in row {largest}" if pd.isna(ids[largest]) else quoted(ids[largest])
    limits.check(
        vertices.max(), limits.VERTICES_PER_SHAPE, f"The shape {name} has {{}} vertices", "Simplify it."
    )
    limits.check(
        vertices.sum(), limits.VERTICES, "It has {} vertices", "Simplify the shapes, or split the file."
    )


def _is_tangled(shapes: np.ndarray) -> np.ndarray:
    west, south, east, north = shapely.bounds(shapes).T
    long = shapely.length(shapes) > TANGLED * np.hypot(east - west, north - south)
    long[long] = ~shapely.is_valid(shapes[long])
    return long


def _is_mixed_or_line(shapes: np.ndarray) -> np.ndarray:
    return ~np.isin(shapely.get_type_id(shapes), (*POLYGONS, *POINTS))


def _enclosed(shape: shapely.Geometry) -> shapely.Geometry:
    """The polygons of a collection. A closed line, as a GPS track round a fence gives, is one too."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    kinds = shapely.get_type_id(parts)
    rings = parts[shapely.is_closed(parts) & (shapely.get_num_coordinates(parts) > 3)]
    polygons = list(parts[kinds == GeometryType.POLYGON]) or [shapely.Polygon(ring.coords) for ring in rings]
    return shapely.union_all([_valid(polygon) for polygon in polygons])


def _crosses_date_line(shapes: np.ndarray) -> np.ndarray:
    west, _, east, _ = shapely.bounds(shapes).T
    return ((west < -170) & (east > 170) & (east - west < 360)) | (east > 180)


def _split_at_date_line(shape: shapely.Geometry) -> shapely.Geometry:
    whole = _valid(shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]])))
    eastern = whole & shapely.box(0, -90, 180, 90)
    western = shapely.transform(whole & shapely.box(180, -90, 360, 90), lambda xy: xy - (360, 0))
    return eastern | western


def _valid(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


_REPAIRS = (
    (_is_mixed_or_line, _enclosed, "a closed line or a collection was turned into polygons"),
    (_crosses_date_line, _split_at_date_line, "longitudes were brought between -180 and 180"),
    (lambda shapes: ~shapely.is_valid(shapes), _valid, "the outline crossed or overlapped itself"),
)
