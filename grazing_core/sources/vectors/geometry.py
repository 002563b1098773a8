"""Users' shapes made valid, two-dimensional and measurable, in a reference system that fits them."""

from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Geod
from pyproj.exceptions import CRSError, ProjError
from shapely import GeometryType

from grazing_core.errors import InputError
from grazing_core.execution import map_here
from grazing_core.imagery.ground import DEGREES, KM_PER_DEGREE, SIDES, SQUARE_METRES_PER_HECTARE
from grazing_core.sources import limits
from grazing_core.sources.notices import REJECTED, REPAIRED, Log
from grazing_core.sources.vectors.features import SHAPES_AT_ONCE, unpacked
from grazing_core.wording import quoted

# Countries stretch one UTM zone over their whole width, well past its official area of use.
MARGIN_LONGITUDE, MARGIN_LATITUDE = 20, 10
FIX = "Give the right one with --crs, as in --crs EPSG:3006."
POLYGONS = (GeometryType.POLYGON, GeometryType.MULTIPOLYGON)
POINTS = (GeometryType.POINT, GeometryType.MULTIPOINT)
# An invalid outline this many times longer than its extent is a scribble, and repairing it could take hours.
TANGLED = 200

_EARTH = Geod(ellps="WGS84")
_SOUND, _MISSING, _OFF_EARTH, _TANGLED, _NO_AREA = range(5)
_FAULTS = {
    _MISSING: "the shape is missing",
    _OFF_EARTH: "the coordinates lie off the Earth",
    _TANGLED: "the outline is too tangled to repair",
    _NO_AREA: "the shape encloses no area",
}


def parse_crs(text: object) -> CRS:
    try:
        return CRS.from_user_input(str(text).strip().removeprefix("+init="))
    except CRSError as error:
        raise InputError(
            f"{str(text)[:80]!r} is not a known coordinate reference system (CRS). {FIX}"
        ) from error


def is_usable(crs: CRS | None) -> bool:
    """GeoPackages without a CRS declare an "undefined" one."""
    return crs is not None and (crs.is_geographic or crs.is_projected) and "undefined" not in crs.name.lower()


def looks_like_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    return bool((np.abs(x) <= 360).all() and (np.abs(y) <= 90).all())


def require_fitting_crs(shapes: gpd.GeoSeries, crs: CRS | None) -> None:
    """Refuse a CRS that is missing, or in which these coordinates are impossible."""
    west, south, east, north = shapely.bounds(shapes.to_numpy()).T
    x, y = (west + east) / 2, (south + north) / 2
    example = f"x {np.median(x):.8g}, y {np.median(y):.8g}"
    in_degrees = looks_like_degrees(np.median(x), np.median(y))
    if crs is None or not is_usable(crs):
        fix = "They look like longitude and latitude: if so, give --crs EPSG:4326." if in_degrees else FIX
        raise InputError(
            f"It names no coordinate reference system (CRS) for its coordinates ({example}). {fix}"
        )
    impossible = f"Its coordinates ({example}) are impossible in its CRS, {_described(crs)}"
    if crs.is_geographic and not in_degrees:
        swapped = looks_like_degrees(np.median(y), np.median(x))
        fix = "Latitude and longitude look swapped: put the longitude first." if swapped else FIX
        raise InputError(f"{impossible}. {fix}")
    if crs.is_projected and in_degrees and np.median(np.maximum(east - west, north - south)) < 1:
        raise InputError(f"{impossible}. They look like degrees: if so, give --crs EPSG:4326.")
    try:
        converted = shapes.set_crs(crs, allow_override=True).to_crs(DEGREES)
    except ProjError as error:
        raise InputError(f"Its CRS, {_described(crs)}, cannot be placed on the Earth. {FIX}") from error
    longitude, latitude = np.median(shapely.bounds(converted.to_numpy())[:, :2], axis=0)
    if not _within_area_of_use(crs, longitude, latitude):
        raise InputError(f"{impossible}: they fall far outside the area that it covers. {FIX}")


def _within_area_of_use(crs: CRS, longitude: float, latitude: float) -> bool:
    if not np.isfinite([longitude, latitude]).all():
        return False
    code = crs.to_epsg() if crs.area_of_use is None else None
    if (area := (CRS.from_epsg(code) if code else crs).area_of_use) is None:
        return True
    width = (area.east - area.west) % 360 or 360
    across = (longitude - area.west + MARGIN_LONGITUDE) % 360 <= width + 2 * MARGIN_LONGITUDE
    return across and area.south - MARGIN_LATITUDE <= latitude <= area.north + MARGIN_LATITUDE


def _described(crs: CRS) -> str:
    return f"{crs.name} (EPSG:{code})" if (code := crs.to_epsg()) else crs.name


def clean_shapes(shapes: pd.Series, crs: CRS | None, ids: pd.Series, log: Log) -> pd.DataFrame:
    """From packed shapes, valid polygons and points in degrees: `geometry`, `area_ha` and the `SIDES`.

    Rows that hold neither are left out and logged.
    """
    require_fitting_crs(_sample_of(shapes), crs)
    batches = (shapes.iloc[first : first + SHAPES_AT_ONCE] for first in range(0, len(shapes), SHAPES_AT_ONCE))
    table = pd.concat(map_here(partial(_cleaned, crs, ids), batches, "Checking the shapes"))
    fix = "Simplify the shapes, or split the file."
    limits.check(table["vertices"].sum(), limits.VERTICES, "It has {} vertices", fix)
    faults = table["fault"].to_numpy()
    if (faults != _SOUND).all():
        raise InputError(
            f"No row has a usable shape: {_FAULTS[faults.max()]}. Fields need polygons or points."
        )
    for fault, reason in _FAULTS.items():
        log.rows(ids[table.index[faults == fault]], REJECTED, reason)
    for _, _, reason in _REPAIRS:
        log.rows(ids[table.index[table[reason] & (faults == _SOUND)]], REPAIRED, reason)
    return table.loc[faults == _SOUND, ["geometry", "area_ha", *SIDES]]


def _sample_of(shapes: pd.Series) -> gpd.GeoSeries:
    """One batch's worth of shapes, spread evenly over the file."""
    step = len(shapes) // SHAPES_AT_ONCE + 1
    for first in range(step):
        sample = unpacked(shapes.iloc[first::step])
        if (present := _is_present(sample)).any():
            return gpd.GeoSeries(shapely.force_2d(sample[present]))
    raise InputError(f"No row has a usable shape: {_FAULTS[_MISSING]}. Fields need polygons or points.")


def _cleaned(crs: CRS | None, ids: pd.Series, packed: pd.Series) -> pd.DataFrame:
    """With each shape's `vertices` and first `fault`, and for each repair whether it had that."""
    shapes = unpacked(packed)
    vertices = _counted_vertices(shapes, packed.index, ids)
    faults = np.full(len(shapes), _SOUND)

    def reject(rows: np.ndarray, fault: int) -> None:
        faults[rows & (faults == _SOUND)] = fault
        shapes[rows] = None

    reject(~_is_present(shapes), _MISSING)
    flat = shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
    shapes = gpd.GeoSeries(flat, crs=crs).to_crs(DEGREES).to_numpy().copy()
    west, south, east, north = shapely.bounds(shapes).T
    reject(~((west >= -180) & (east <= 360) & (south >= -90) & (north <= 90)), _OFF_EARTH)
    reject(_is_tangled(shapes), _TANGLED)
    repairs = {}
    for needs_repair, repair, reason in _REPAIRS:
        repairs[reason] = rows = needs_repair(shapes) & (faults == _SOUND)
        shapes[np.flatnonzero(rows)] = [repair(shape) for shape in shapes[rows]]
    reject(shapely.is_empty(shapes), _NO_AREA)
    areas = hectares(gpd.GeoSeries(shapes, crs=DEGREES)).to_numpy()
    sides = dict(zip(SIDES, shapely.bounds(shapes).T))
    columns = {"geometry": shapely.to_wkb(shapes), "area_ha": areas, "vertices": vertices, "fault": faults}
    return pd.DataFrame(columns | sides | repairs, packed.index)


def _is_present(shapes: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(shapely.bounds(shapes)).all(axis=1))


def hectares(shapes: gpd.GeoSeries) -> pd.Series:
    """Area on the ellipsoid: in square degrees, times the size of one at the centroid's latitude φ.

    That size is M N cos φ, with the radii of curvature M and N. Over 150 km, the error is 2 parts in 100,000.
    """
    outlines = shapes.to_crs(DEGREES).to_numpy()
    latitude = np.radians(shapely.bounds(shapely.centroid(outlines))[:, 1])
    radii = _EARTH.b**2 / (1 - _EARTH.es * np.sin(latitude) ** 2) ** 2
    square_metres = shapely.area(outlines) * np.radians(1) ** 2 * radii * np.cos(latitude)
    return pd.Series(np.nan_to_num(square_metres) / SQUARE_METRES_PER_HECTARE, shapes.index)


def check_field_sizes(shapes: pd.DataFrame, ids: pd.Series) -> None:
    """`shapes` is as `clean_shapes` gives them."""
    west, south, east, north = shapes[SIDES].to_numpy().T
    # A field split at the date line spans the globe only in its coordinates.
    width = np.where(east - west > 359, 0, east - west) * np.cos(np.radians(south))
    span = np.maximum(width, north - south) * KM_PER_DEGREE
    for sizes, limit, what in (
        (shapes["area_ha"].to_numpy(), limits.FIELD_HECTARES, "covers {} ha"),
        (span, limits.FIELD_SPAN_KM, "spans {} km"),
    ):
        name = quoted(ids[shapes.index[sizes.argmax()]])
        fix = "Check the CRS and look for a stray vertex, or give a whole region as --area."
        limits.check(sizes.max(), limit, f"The field {name} {what}", fix)


def _counted_vertices(shapes: np.ndarray, rows: pd.Index, ids: pd.Series) -> np.ndarray:
    vertices: np.ndarray = shapely.get_num_coordinates(shapes)
    largest = rows[vertices.argmax()]
    name = f"in row {largest}" if pd.isna(ids[largest]) else quoted(ids[largest])
    limits.check(
        vertices.max(), limits.VERTICES_PER_SHAPE, f"The shape {name} has {{}} vertices", "Simplify it."
    )
    return vertices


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
