"""Opening vector files and tables with coordinates, as they are: no repair and no reprojection."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import pyarrow.parquet as pq

from grazing_core.errors import InputError
from grazing_core.sources import limits
from grazing_core.sources.archives import ARCHIVE_SUFFIXES, existing, files_in, unpacked
from grazing_core.sources.encodings import WESTERN, require_certain_ids
from grazing_core.sources.notices import Log
from grazing_core.sources.tables.reader import (
    PARQUET_SUFFIXES,
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    read_table,
    text_encoding,
)
from grazing_core.sources.tables.shapes import table_shapes
from grazing_core.sources.vectors.features import Features
from grazing_core.sources.vectors.geometry import parse_crs
from grazing_core.sources.vectors.layers import names_of_layers, read_features

GDAL_SUFFIXES = (
    *(".gpkg", ".shp", ".geojson", ".json", ".geojsonl", ".kml", ".gml", ".xml"),
    *(".fgb", ".gdb", ".tab", ".mif", ".gpx"),
)
VECTOR_SUFFIXES = (*GDAL_SUFFIXES, *ARCHIVE_SUFFIXES, *TABLE_SUFFIXES)


def open_vector(path: Path | str, layer: str | None, log: Log, id_columns: Sequence[str] = ()) -> Features:
    """The features, indexed by row number, in the CRS that the file declares, if any."""
    with _data_files(path) as files:
        if files[0].suffix.lower() in TABLE_SUFFIXES:
            return _open_table(files[0], layer, id_columns, log)
        return read_features(files, layer, id_columns, log)


def read_attributes(path: Path | str, layer: str | None, log: Log) -> pd.DataFrame:
    """A table, or the columns of a vector file."""
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, sheet=layer, log=log)
    return open_vector(path, layer, log).attributes


def layer_names(path: Path | str) -> list[str]:
    with _data_files(path) as files:
        return [] if files[0].suffix.lower() in TABLE_SUFFIXES else names_of_layers(files)


def _open_table(path: Path, sheet: str | None, id_columns: Sequence[str], log: Log) -> Features:
    table = read_table(path, sheet=sheet, log=log)
    if path.suffix.lower() in TEXT_SUFFIXES and text_encoding(path) == WESTERN:
        require_certain_ids(table, id_columns, 'Save it as "CSV UTF-8" or as an Excel workbook.')
    limits.check(len(table), limits.SHAPES, "It holds {} shapes", "Split it by region.")
    column, crs = geoparquet_geometry(path)
    if column is None or table.empty:
        return Features.of(table_shapes(table))
    shapes = table.pop(column)
    # GeoArrow keeps shapes as nested lists.
    if pd.api.types.infer_dtype(shapes) not in ("bytes", "empty"):
        shapes = gpd.read_parquet(path, columns=[column]).geometry.to_wkb().to_numpy()[table.index - 1]
    return Features(table.rename(columns={"geometry": "geometry (2)"}).assign(geometry=shapes), crs)


def geoparquet_geometry(path: Path) -> tuple[str | None, Any]:
    """The geometry column and CRS that a GeoParquet file declares; nothing for any other table."""
    if path.suffix.lower() not in PARQUET_SUFFIXES or b"geo" not in (
        metadata := pq.read_schema(path).metadata or {}
    ):
        return None, None
    try:
        described = json.loads(metadata[b"geo"])
        column = described["primary_column"]
        crs = described["columns"][column].get("crs", "OGC:CRS84")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("Its GeoParquet metadata is damaged. Export it again.") from error
    return column, crs and parse_crs(json.dumps(crs) if isinstance(crs, dict) else crs)


@contextmanager
def _data_files(path: Path | str) -> Iterator[list[Path]]:
    """The vector files of a path, folder or archive, or its one table, readable while the context lasts."""
    path = existing(path)
    if path.is_file() and path.suffix.lower() not in VECTOR_SUFFIXES:
        raise InputError(
            "It is not a known kind of boundary file. Use a GeoPackage, a shapefile (.shp or zipped), "
            "GeoJSON, KML, KMZ, GML, GeoParquet, or a table with WKT or coordinates."
        )
    with unpacked(path) if path.suffix.lower() in ARCHIVE_SUFFIXES else nullcontext(path) as root:
        # Archives carry their metadata and code lists in the later kinds.
        for suffixes in (
            set(GDAL_SUFFIXES) - {".xml", ".json"},
            PARQUET_SUFFIXES,
            (".json",),
            TABLE_SUFFIXES,
            (".xml",),
        ):
            files = files_in(root, suffixes)
            if files and (len(files) == 1 or files[0].suffix.lower() not in TABLE_SUFFIXES):
                yield files
                return
    raise InputError(
        "It holds no vector file, nor a single table. Unpack it, and give the file with the fields."
    )
