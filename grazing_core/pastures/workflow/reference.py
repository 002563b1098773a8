"""The land-use map that pasture types are scored against. The project keeps the part that it needs."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from rasterio import windows

from grazing_core.errors import InputError
from grazing_core.imagery.grids import transformer
from grazing_core.imagery.ground import DEGREES
from grazing_core.pastures.method import overlay
from grazing_core.pastures.workflow.steps import ReferenceSummary, pending
from grazing_core.pastures.workflow.units import native_grid
from grazing_core.project.folder import Project
from grazing_core.project.run import Draft, Run
from grazing_core.sources.inventory import GEOTIFF_SUFFIXES
from grazing_core.sources.notices import reading
from grazing_core.sources.rasters.classes import require_classes
from grazing_core.sources.rasters.images import open_image
from grazing_core.sources.tables.cells import as_text
from grazing_core.sources.tables.columns import find_column, require_column
from grazing_core.sources.vectors.boundaries import read_shapes
from grazing_core.wording import listed

CLASS_COLUMNS = ("class", "type", "land_use", "land_cover", "cover", "label", "lulc_name")
MOST_PIXELS = 50_000_000
_MARGIN_DEGREES = 0.001
_NO_CLASS = np.iinfo(np.int32).min

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class ReferenceSource:
    """A GeoTIFF, polygons with a `column` of classes or, with no `path`, a column of the fields."""

    path: Path | None
    column: str | None = None
    layer: str | None = None
    crs: str | None = None


def import_reference(project: Project, units: Run, source: ReferenceSource) -> Run:
    with pending(project, "pasture_reference", {}, source) as draft:
        if source.path:
            draft.summary = ReferenceSummary(source.path.name, _copy_map(source.path, source, units, draft))
        else:
            columns = project.fields().drop(columns="geometry")
            column = require_column(columns, "the reference", str(source.column))
            draft.summary = ReferenceSummary(column, field_column=column)
    return draft.run


def unit_classes(project: Project, reference: Run | None, units_run: Run) -> pd.DataFrame:
    """For each unit, its main `reference` class and whether it is `pure`."""
    units = units_run.table("units")
    if reference is None:
        return overlay.main_classes(np.array([], int), pd.Series(dtype="str"), len(units))
    column = reference.summary_as(ReferenceSummary).field_column
    fields = project.fields()
    if column and column not in fields:  # the fields have been replaced since
        return unit_classes(project, None, units_run)
    if column and not native_grid(units_run):
        classes = as_text(fields.set_index("field_id")[column]).reindex(units["unit_id"])
        return overlay.main_classes(np.arange(len(units)), classes, len(units))
    places, owners = overlay.probes(units.geometry, native_grid(units_run))
    if column:
        classes = _polygon_classes(fields.assign(reference=as_text(fields[column])), places)
    elif reference.has("reference"):
        classes = _polygon_classes(reference.table("reference"), places)
    else:
        classes = _raster_classes(reference, places)
    return overlay.main_classes(owners, classes, len(units))


def _copy_map(path: Path, source: ReferenceSource, units: Run, draft: Draft) -> dict[int, str]:
    """Returns the names of its classes."""
    if not (bounds := units.bounds("units")):
        raise InputError("The project's land has no location, so no map can be laid over it.")
    with reading(path):
        if path.suffix.lower() in GEOTIFF_SUFFIXES:
            return _copy_raster(path, bounds, draft.path / "reference.tif")
        polygons = _polygons(read_shapes(path, source.crs, layer=source.layer), bounds, source.column)
        draft.write_table("reference", polygons)
        return dict(enumerate(polygons["reference"].unique()))


def _elsewhere() -> InputError:
    return InputError("It does not reach the project's land. Check that it is the right map, and its CRS.")


def _polygons(shapes: gpd.GeoDataFrame, bounds: Bounds, column: str | None) -> gpd.GeoDataFrame:
    others = list(shapes.columns.drop("geometry"))
    if column:
        column = require_column(others, "the reference", column)
    elif not (column := others[0] if len(others) == 1 else find_column(others, *CLASS_COLUMNS)):
        raise InputError(
            f"Name the column of classes with `--reference-column`: one of {listed(others, 40)}."
        )
    shapes = shapes.assign(reference=as_text(shapes[column]))[["reference", "geometry"]]
    shapes = shapes[
        shapes["reference"].notna() & shapes.intersects(shapely.box(*bounds).buffer(_MARGIN_DEGREES))
    ]
    if shapes.empty:
        raise _elsewhere()
    return shapes


def _copy_raster(path: Path, bounds: Bounds, target: Path) -> dict[int, str]:
    """Returns the name of each code: from a `CLASS_<code>` tag, or else the code itself."""
    with open_image(path) as raster:
        if not raster.crs:
            raise InputError("It has no coordinate reference system (CRS). Save it with one.")
        if raster.count != 1:
            raise InputError(f"It has {raster.count} bands. A land-use map has one, of class codes.")
        box = transformer(DEGREES, raster.crs.to_wkt()).transform_bounds(*bounds)
        corners = np.array(~raster.transform @ (np.array(box[::2]), np.array(box[1::2])))
        first = np.maximum(np.floor(corners.min(axis=1)) - 2, 0)
        size = np.minimum(np.ceil(corners.max(axis=1)) + 2, (raster.width, raster.height)) - first
        if not (size > 0).all():
            raise _elsewhere()
        width, height = np.ceil(size / np.ceil(np.sqrt(size.prod() / MOST_PIXELS))).astype(int)
        values = raster.read(1, window=windows.Window(*first, *size), out_shape=(height, width), masked=True)
        transform = raster.transform @ Affine.translation(*first) @ Affine.scale(*(size / (width, height)))
        crs, tags = raster.crs, raster.tags(1)
    values = np.ma.masked_invalid(values)
    codes = np.unique(values.compressed())
    if not len(codes):
        raise _elsewhere()
    require_classes(values)
    extent = {"width": width, "height": height, "crs": crs, "transform": transform, "compress": "deflate"}
    names = {code: tags.get(f"CLASS_{code}", str(code)) for code in codes.astype(int).tolist()}
    with rasterio.open(target, "w", count=1, dtype="int32", **extent) as copy:
        copy.write(np.ma.filled(values.astype(np.int32), _NO_CLASS), 1)
    return names


def _polygon_classes(polygons: gpd.GeoDataFrame, places: np.ndarray) -> pd.Series:
    return polygons["reference"].reset_index(drop=True).reindex(overlay.owners_of(places, polygons.geometry))


def _raster_classes(reference: Run, places: np.ndarray) -> pd.Series:
    path = reference.path / "reference.tif"
    with reading(path), open_image(path) as raster:
        codes = np.pad(raster.read(1), 1, constant_values=_NO_CLASS)
        local = transformer(DEGREES, raster.crs.to_wkt()).transform(*places.T)
        columns, rows = np.floor(~raster.transform @ local) + 1
    found = codes[rows.clip(0, len(codes) - 1).astype(int), columns.clip(0, codes.shape[1] - 1).astype(int)]
    return pd.Series(found).map(reference.summary_as(ReferenceSummary).names)
