"""Shapes from the cells of a table: WKT, GeoJSON, WKB, or two columns of coordinates."""

import re
from collections.abc import Iterable

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES
from grazing_core.sources.tables import columns
from grazing_core.sources.tables.cells import as_numbers
from grazing_core.sources.tables.columns import find_column
from grazing_core.sources.vectors.geometry import looks_like_degrees, parse_crs
from grazing_core.wording import listed

_SRID = r"(?i)^SRID=(\d+);"
_WKT = re.compile(r"(SRID=\d+;)?(MULTI)?(POLYGON|POINT) ?Z?M? ?\(", re.IGNORECASE)


def shape_columns(names: Iterable[str]) -> list[str]:
    """The column of shapes, or the two of coordinates; none if the table has neither."""
    names = list(names)
    for options in (
        (columns.GEOMETRY_NAMES,),
        (columns.LONGITUDE_NAMES, columns.LATITUDE_NAMES),
        (columns.EASTING_NAMES, columns.NORTHING_NAMES),
    ):
        found = [name for aliases in options if (name := find_column(names, *aliases))]
        if len(found) == len(options):
            return found
    return []


def columns_with_shapes(table: pd.DataFrame) -> list[str]:
    """`shape_columns`, unless a column of any name holds WKT."""
    first_cells = table.head(20).bfill().iloc[0] if len(table) else {}
    found = [name for name, cell in first_cells.items() if isinstance(cell, str) and _WKT.match(cell)]
    return [find_column(found, *columns.GEOMETRY_NAMES) or found[0]] if found else shape_columns(table)


def table_shapes(
    table: pd.DataFrame, geometry_column: str | None = None, crs: CRS | None = None
) -> gpd.GeoDataFrame:
    """The table with its shapes. Undeclared coordinates that fit degrees are taken as degrees."""
    if table.empty:
        raise InputError("It has column names but no rows. Export it again.")
    used = [geometry_column] if geometry_column else columns_with_shapes(table)
    if not used:
        raise InputError(
            "There is no column of shapes. Add one named 'geometry' with WKT, or 'longitude' and 'latitude'; "
            f"the columns are {listed(list(table), 40)}."
        )
    if len(used) == 2:
        shapes = shapely.points(as_numbers(table[used[0]]), as_numbers(table[used[1]]))
    else:
        shapes, stated = _parse_shapes(table[used[0]])
        crs = crs or stated
    if crs is None and geometry_column is None:
        x, y = shapely.bounds(shapes)[:, :2].T
        placed = np.isfinite(x) & np.isfinite(y)
        if find_column(used, *columns.LONGITUDE_NAMES) or looks_like_degrees(x[placed], y[placed]):
            crs = CRS(DEGREES)
    attributes = table.drop(columns=used).rename(columns={"geometry": "geometry (2)"})
    return gpd.GeoDataFrame(attributes, geometry=shapes, crs=crs)


def _parse_shapes(cells: pd.Series) -> tuple[np.ndarray, CRS | None]:
    """A cell that cannot be parsed gives no shape, and its row is rejected later."""
    if not pd.api.types.is_string_dtype(cells.dropna()):
        binary = [cell if isinstance(cell, bytes) else None for cell in cells]
        return shapely.from_wkb(binary, on_invalid="fix"), None
    codes = cells.str.extract(_SRID, expand=False).dropna().unique()
    if len(codes) > 1:
        raise InputError(f"Its shapes are in several CRSs: {listed(codes)}. Export them in one.")
    text = cells.str.replace(_SRID, "", regex=True).str.replace("\xa0", " ")
    shapes = np.full(len(text), None)
    is_json, is_hex = text.str.startswith("{"), text.str.fullmatch("0[01][0-9A-Fa-f]+")
    for rows, parse, mode in (
        (is_json, shapely.from_geojson, "ignore"),
        (is_hex, shapely.from_wkb, "fix"),
        (text.notna() & ~is_json & ~is_hex, shapely.from_wkt, "fix"),
    ):
        shapes[rows.to_numpy(bool)] = parse(text[rows].to_numpy(object), on_invalid=mode)
    code = codes[0] if len(codes) else shapely.get_srid(shapes).max()
    return shapes, parse_crs(f"EPSG:{code}") if int(code) > 0 else None
