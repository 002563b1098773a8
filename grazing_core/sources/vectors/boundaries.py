"""Boundaries, areas and samples, from any vector file or table with coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from grazing_core.errors import InputError
from grazing_core.imagery.ground import DEGREES, SIDES
from grazing_core.sources import limits
from grazing_core.sources.notices import IGNORED, REJECTED, REPAIRED, Log, reading
from grazing_core.sources.tables.cells import as_text, as_years
from grazing_core.sources.tables.columns import ID_NAMES, YEAR_NAMES, find_column
from grazing_core.sources.tables.ids import combined_ids, id_columns_named, id_hint
from grazing_core.sources.vectors.features import Features, unpacked
from grazing_core.sources.vectors.files import open_vector
from grazing_core.sources.vectors.geometry import check_field_sizes, clean_shapes, hectares, parse_crs
from grazing_core.wording import listed

OWN_COLUMNS = ("field_id", "area_ha", "boundary_year")
KML_SUFFIXES = (".kml", ".kmz")


@dataclass(frozen=True)
class Boundaries:
    """Fields with their shapes packed, their `boxes`, and the columns that their ids came from.

    `read_boundaries` indexes both tables by place in the file, from 0.
    """

    table: pd.DataFrame
    boxes: pd.DataFrame
    id_columns: list[str]

    @classmethod
    def of(cls, fields: gpd.GeoDataFrame) -> Self:
        return cls(fields.to_wkb(), fields.bounds.set_axis(SIDES, axis=1), [])

    @property
    def fields(self) -> gpd.GeoDataFrame:
        return Features(self.table, CRS(DEGREES)).unpacked()


def read_shapes(
    path: Path | str, crs: str | None = None, *, layer: str | None = None, log: Log | None = None
) -> gpd.GeoDataFrame:
    """Valid polygons and points in EPSG:4326 with the file's columns, indexed by row number.

    `crs` replaces what the file declares. A column named like `field_id` gets that name, and is text.
    """
    with reading(path):
        log = log or Log()
        features = open_vector(path, layer, log)
        table = features.table
        if column := find_column(table, "field_id"):
            table = table.assign(**{column: as_text(table[column])}).rename(columns={column: "field_id"})
        ids = table["field_id"] if column else pd.Series(None, index=table.index, dtype="str")
        shapes = _clean_shapes(features, crs, ids, log)["geometry"]
        return Features(table.loc[shapes.index].assign(geometry=shapes), CRS(DEGREES)).unpacked()


def read_area(
    path: Path | str, crs: str | None = None, *, layer: str | None = None, log: Log | None = None
) -> gpd.GeoDataFrame:
    """The polygons of an area of interest, without their columns."""
    shapes = read_shapes(path, crs, layer=layer, log=log)[["geometry"]]
    with reading(path):
        sizes = hectares(shapes.geometry)
        if not sizes.any():
            raise InputError("It holds only points, and an area needs a polygon. Give points as --fields.")
        limits.check(
            sizes.sum() / 100, limits.AREA_KM2, "It covers {} km²", "Check the CRS, or split the area."
        )
    return shapes[sizes > 0].reset_index(drop=True)


def read_boundaries(
    path: Path | str,
    id_columns: Sequence[str] | None = None,
    crs: str | None = None,
    *,
    layer: str | None = None,
    log: Log | None = None,
) -> Boundaries:
    """Fields in EPSG:4326: `field_id`, `area_ha`, the file's other columns and the geometry."""
    with reading(path, "--layer"):
        log = log or Log()
        everything = open_vector(path, layer, log, id_columns or ())
        features = _without_markers(everything, Path(path), log)
        if id_columns:
            columns = id_columns_named(list(features.attributes), id_columns)
        else:
            columns = default_id_columns(features.table, Path(path))
        read = as_fields(features, columns, crs, log)
        places = everything.table.index.get_indexer(read.table.index)
        return Boundaries(read.table.set_axis(places), read.boxes.set_axis(places), columns)


def _without_markers(everything: Features, path: Path, log: Log) -> Features:
    """Points among outlines mark troughs and gates: any in a map drawn as KML, and else those in a field.

    A point with a `field_id` is a field, for series that were extracted elsewhere.
    """
    if everything.are_all_polygons():
        return everything
    features, shapes = everything.table, unpacked(everything.table["geometry"])
    dimensions = shapely.get_dimensions(shapes)
    markers = dimensions == 0
    if column := find_column(features, "field_id"):
        markers &= as_text(features[column]).isna().to_numpy()
    if not markers.any() or not ((dimensions == 2) | shapely.is_closed(shapes)).any():
        return everything
    if path.suffix.lower() not in KML_SUFFIXES:
        outlines = shapely.make_valid(shapes[dimensions == 2])
        inside, _ = shapely.STRtree(outlines).query(shapes[markers], predicate="intersects")
        markers[markers] = np.isin(np.arange(markers.sum()), inside)
    name = find_column(features, "name", *ID_NAMES)
    names = as_text(features[name]) if name else pd.Series(None, features.index, "str")
    log.rows(names[markers], IGNORED, "it is a point among outlines, so it marks a place and not a field")
    return Features(features[~markers], everything.crs)


def default_id_columns(features: pd.DataFrame, path: Path) -> list[str]:
    """`field_id` if it has values; otherwise a column with a like name that tells all fields apart."""
    if (column := find_column(features, "field_id")) and as_text(features[column]).notna().any():
        return [column]
    placemark_name = ("name",) if path.suffix.lower() in KML_SUFFIXES else ()
    year = find_column(features, "boundary_year", *YEAR_NAMES)
    for name in (*placemark_name, *ID_NAMES):
        if (column := find_column(features, name)) and (ids := as_text(features[column])).notna().all():
            repeated = ids.duplicated(keep=False)
            rows = pd.DataFrame({"id": ids, "year": features[year] if year else 0})[repeated]
            distinct = rows.assign(shape=features["geometry"][repeated]).drop_duplicates()
            if not distinct.duplicated(["id", "year"]).any():
                return [column]
    return []


def as_fields(features: Features, id_columns: list[str], crs: str | None, log: Log) -> Boundaries:
    """Features as fields. With no id column they are numbered by their place in the file."""
    ids = _field_ids(features.attributes, id_columns, log)
    shapes = _clean_shapes(features, crs, ids, log)
    attributes = features.attributes.loc[shapes.index]
    own = {"field_id": ids[shapes.index], "area_ha": shapes["area_ha"]}
    if (years := _boundary_years(attributes, own["field_id"])) is not None:
        own["boundary_year"] = years
    fields = pd.concat([pd.DataFrame(own), _user_columns(attributes, id_columns), shapes["geometry"]], axis=1)
    check_field_sizes(shapes, ids)
    fields = _without_repeats(fields, features.attributes, log)
    return Boundaries(fields, shapes.loc[fields.index, SIDES], id_columns)


def _clean_shapes(features: Features, crs: str | None, ids: pd.Series, log: Log) -> pd.DataFrame:
    return clean_shapes(features.table["geometry"], parse_crs(crs) if crs else features.crs, ids, log)


def _field_ids(attributes: pd.DataFrame, columns: list[str], log: Log) -> pd.Series:
    places = pd.Series(range(1, len(attributes) + 1), index=attributes.index)
    if not columns:
        log.note(
            f"No column is plainly the id, so the fields are numbered 1 to {len(places):,} in order. "
            f"Choose an id with --id-column. {id_hint(attributes)}"
        )
        return places.astype("str")
    if not find_column(columns, "field_id"):
        log.note(f"The field id is {' + '.join(map(repr, columns))}.")
    ids = combined_ids(attributes, columns)
    if ids.isna().all():
        raise InputError(f"The id column {listed(columns)} is empty. Choose another. {id_hint(attributes)}")
    completed = ids.fillna("unnamed-" + places[ids.isna()].astype("str"))
    log.rows(completed[ids.isna()], REPAIRED, "it had no id, and is named after its place in the file")
    return completed


def _boundary_years(features: pd.DataFrame, ids: pd.Series) -> pd.Series | None:
    """A year column makes the boundaries yearly when it says so by name, or when ids repeat across years."""
    if column := find_column(features, "boundary_year"):
        years = as_years(features[column])
        return years if years.notna().any() else None
    if ids.is_unique or not (column := find_column(features, *YEAR_NAMES)):
        return None
    years = as_years(features[column])
    return years if years.nunique() > 1 else None


def _user_columns(features: pd.DataFrame, id_columns: list[str]) -> pd.DataFrame:
    """The file's own columns, in types that Parquet stores, renamed where they clash with ours."""
    columns = {}
    for name in features:
        values, ours = features[name], find_column(OWN_COLUMNS, name)
        if ours == "boundary_year" or (ours == "field_id" and id_columns == [name]):
            continue
        if values.dtype == object or pd.api.types.is_timedelta64_dtype(values):
            values = values.map(
                lambda cell: None if isinstance(cell, bytes) else str(cell), na_action="ignore"
            )
            values = values.astype("str")
        columns[f"{name}_in_file" if name.lower() in OWN_COLUMNS else name] = values
    return pd.DataFrame(columns, index=features.index)


def _without_repeats(fields: pd.DataFrame, attributes: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Drop rows that are given twice; refuse different fields that share an id."""
    key = [name for name in ("field_id", "boundary_year") if name in fields]
    repeated = fields[fields.duplicated(key, keep=False)]
    if repeated.empty:
        return fields
    copies = repeated.index[repeated.duplicated([*key, "geometry"])]
    log.rows(fields.loc[copies, "field_id"], REJECTED, "an earlier row has the same id and shape")
    fields = fields.drop(index=copies)
    if (clashing := fields.duplicated(key)).any():
        raise InputError(
            f"The id is not unique: {listed(fields.loc[clashing, 'field_id'].unique())} repeated. "
            f"Name one or more columns with --id-column that tell fields apart. {id_hint(attributes)}"
        )
    return fields
