"""Coordinate reference systems: named, checked against the coordinates, and turned into degrees."""

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError, ProjError

from grazing_core.errors import InputError

DEGREES = "EPSG:4326"
# Countries stretch one UTM zone over their whole width, well past its official area of use.
MARGIN_LONGITUDE, MARGIN_LATITUDE = 20, 10
FIX = "Give the right one with --crs, as in --crs EPSG:3006."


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


def to_degrees(shapes: gpd.GeoSeries, crs: CRS | None) -> gpd.GeoSeries:
    """Shapes in longitude and latitude. A missing or impossible CRS is refused."""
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
    return converted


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
