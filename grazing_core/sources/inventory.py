"""What kind of data each given path holds, looking inside folders and archives."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from grazing_core.errors import InputError
from grazing_core.sources.archives import existing, files_in, unpacked, visible_entries
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.products import TOP_OF_ATMOSPHERE, is_level_1c
from grazing_core.sources.tables.reader import TABLE_SUFFIXES, table_columns
from grazing_core.sources.tables.series_layouts import names_values
from grazing_core.sources.tables.service_exports import NETCDF_SUFFIXES, holds_features
from grazing_core.wording import listed

GEOTIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (*GEOTIFF_SUFFIXES, ".jp2")
# Inside a folder these are more likely boundaries or metadata, so they are read only when named.
EXPORT_SUFFIXES = (".json", ".geojson", ".gpkg", ".shp")
# GDAL finds these beside their image.
SIDE_SUFFIXES = (".aux.xml", ".tfw", ".tifw", ".j2w", ".wld", ".prj", ".ovr", ".msk")

_ZIPPED_PRODUCT = re.compile(r"S2[A-Z]_MSIL\w+(\.SAFE)?\.zip")
_PRODUCT_BAND = re.compile(r".*_(B\d[\dA]|SCL)(_\d\dm)?\.(jp2|tiff?)")


@dataclass
class Inventory:
    series: list[Path] = field(default_factory=list)
    rasters: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    level_1c: list[Path] = field(default_factory=list)


def take_inventory(paths: Sequence[Path | str], stack: ExitStack, log: Log) -> Inventory:
    """Archives are unpacked for as long as `stack` lasts."""
    if not paths:
        raise InputError("No file was given. Name a cube, a folder of GeoTIFFs or a series table.")
    total = Inventory()
    for given in [path for path in paths if not _is_side_file(Path(path))] or paths:
        with reading(given):
            path, found = existing(given), Inventory()
            if path.suffix.lower() in EXPORT_SUFFIXES:
                found.series.append(path)
            else:
                is_archive = path.suffix.lower() == ".zip" and not is_level_1c(path)
                _add(stack.enter_context(unpacked(path)) if is_archive else path, found, stack)
            if not (found.series or found.rasters or found.level_1c):
                raise InputError(
                    "It holds nothing to import. Give NetCDF, Zarr, GeoTIFF, or a series table as CSV, Excel "
                    "or Parquet. Boundaries go in with `grazing init PROJECT --fields FILE`."
                )
        if len(found.series) + len(found.rasters) > 1:
            strays = [file for file in found.series if not _may_hold_series(file)]
            if found.rasters or strays != found.series:
                found.others += strays
                found.series = [file for file in found.series if file not in strays]
        if found.others:
            log.about(path.name).note(f"Not read: {listed([other.name for other in found.others])}.")
        total.series = list(dict.fromkeys(total.series + found.series))
        total.rasters = list(dict.fromkeys(total.rasters + found.rasters))
        total.level_1c += found.level_1c
    if total.level_1c:
        finding = f"{listed([path.name for path in total.level_1c], 2)}: {TOP_OF_ATMOSPHERE}"
        if not (total.series or total.rasters):
            raise InputError(finding)
        log.note(f"Not read: {finding}")
    return total


def _is_side_file(path: Path) -> bool:
    return path.name.lower().endswith(SIDE_SUFFIXES)


def _is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup"))


def _may_hold_series(path: Path) -> bool:
    """False for the notes, scene lists and label tables that lie in a folder beside the data."""
    if path.suffix.lower() in NETCDF_SUFFIXES:
        return True
    try:
        names = table_columns(path)
    except InputError:
        return path.suffix.lower() != ".txt"
    return names_values(names)


def _add(path: Path, found: Inventory, stack: ExitStack) -> None:
    suffix = path.suffix.lower()
    if is_level_1c(path) and suffix not in TABLE_SUFFIXES:
        found.level_1c.append(path)
    elif _ZIPPED_PRODUCT.fullmatch(path.name):
        with reading(path):
            _add(stack.enter_context(unpacked(path)), found, stack)
    elif (path / "GRANULE").is_dir() or (path / "IMG_DATA").is_dir():
        # ESA's product. Its quality masks are named after bands too.
        images = [file for file in files_in(path, IMAGE_SUFFIXES) if "IMG_DATA" in file.parts]
        for image in (file for file in images if _PRODUCT_BAND.fullmatch(file.name)):
            _add(image, found, stack)
    elif path.is_file() and suffix in NETCDF_SUFFIXES:
        with reading(path):
            (found.series if holds_features(existing(path)) else found.rasters).append(path)
    elif _is_zarr(path) or (path.is_file() and suffix in IMAGE_SUFFIXES):
        found.rasters.append(path)
    elif path.is_dir():
        for entry in visible_entries(path):
            _add(entry, found, stack)
    elif not _is_side_file(path):
        (found.series if suffix in TABLE_SUFFIXES else found.others).append(path)
