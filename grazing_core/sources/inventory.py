"""What kind of data each given path holds, looking inside folders and archives."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from grazing_core.errors import InputError
from grazing_core.sources.archives import existing, unpacked, visible_entries
from grazing_core.sources.notices import Log, listed, reading
from grazing_core.sources.tables import TABLE_SUFFIXES

NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2")
IMPORT_SUFFIXES = (*NETCDF_SUFFIXES, *IMAGE_SUFFIXES, *TABLE_SUFFIXES, ".json", ".zip")


@dataclass
class Inventory:
    series: list[Path] = field(default_factory=list)
    rasters: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


def take_inventory(paths: Sequence[Path | str], stack: ExitStack, log: Log) -> Inventory:
    """Archives are unpacked for as long as `stack` lasts."""
    if not paths:
        raise InputError("No file was given. Name a cube, a folder of GeoTIFFs or a series table.")
    total = Inventory()
    for given in paths:
        with reading(given):
            path, found = existing(given), Inventory()
            if path.suffix.lower() == ".json":
                found.series.append(path)
            else:
                _add(stack.enter_context(unpacked(path)) if path.suffix.lower() == ".zip" else path, found)
            if not found.series and not found.rasters:
                raise InputError(
                    "It holds nothing to import. Give NetCDF, Zarr, GeoTIFF, or a series table as CSV, Excel "
                    "or Parquet. Boundaries go in with `grazing init PROJECT --fields FILE`."
                )
        if found.rasters:
            # Tables that lie among images describe them.
            found.others += found.series
            found.series = []
        if found.others:
            log.about(path.name).note(f"Not read: {listed([other.name for other in found.others])}.")
        total.series += [file for file in found.series if file not in total.series]
        total.rasters += [file for file in found.rasters if file not in total.rasters]
    return total


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup"))


def _add(path: Path, found: Inventory) -> None:
    suffix = path.suffix.lower()
    if is_zarr(path) or (path.is_file() and suffix in (*NETCDF_SUFFIXES, *IMAGE_SUFFIXES)):
        found.rasters.append(path)
    elif path.is_dir():
        for entry in visible_entries(path):
            if not (entry.is_symlink() and entry.is_dir()):
                _add(entry, found)
    else:
        (found.series if suffix in TABLE_SUFFIXES else found.others).append(path)
