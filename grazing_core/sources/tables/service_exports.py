"""Series as openEO, Earth Engine and Sentinel Hub save them, where that is not a plain table."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.imagery.bands import MEASURES
from grazing_core.imagery.ground import DEGREES
from grazing_core.sources import limits
from grazing_core.sources.bands import band_in, band_of, named_bands, one_name_each
from grazing_core.sources.notices import Log
from grazing_core.sources.tables import columns
from grazing_core.sources.tables.cells import as_flags
from grazing_core.sources.tables.columns import find_column
from grazing_core.sources.tables.ids import POSITION
from grazing_core.sources.vectors.files import open_vector
from grazing_core.sources.vectors.geometry import is_usable

FEATURE_DIMENSIONS = ("feature", "geometry", "geometries", "station", *columns.ID_NAMES)
NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
PIXELS, MASKED_PIXELS = "sampleCount", "noDataCount"
# Sentinel Hub's Statistical API names a column after the output, the band and the statistic.
_STATISTIC = re.compile(
    rf"(.+)_([^_]+)_(mean|min|max|stDev|{PIXELS}|{MASKED_PIXELS}|percentiles_.+)", re.IGNORECASE
)


def is_statistic(name: str) -> bool:
    return bool(_STATISTIC.fullmatch(name))


def statistics_columns(names: list[str], given_bands: Sequence[str] | None) -> dict[str, str]:
    """The columns of means in a table from Sentinel Hub, each with its band, and one band's pixel counts."""
    means = [found for name in names if (found := _STATISTIC.fullmatch(name)) and found[3].lower() == "mean"]

    def counts(mean: re.Match[str]) -> dict[str, str]:
        found = {kind: find_column(names, f"{mean[1]}_{mean[2]}_{kind}") for kind in (PIXELS, MASKED_PIXELS)}
        return {name: kind for kind, name in found.items() if name}

    if not means or not (find_column(names, "interval_from") or counts(means[0])):
        return {}
    bands: dict[str, str | None] = {}
    for output in dict.fromkeys(mean[1] for mean in means):
        own = {mean[2].upper(): mean[0] for mean in means if mean[1] == output}
        if "B0" not in own:
            bands |= {name: band_of(band) for band, name in own.items()}
        # Bands without names are numbered from B0, and those are not Sentinel-2's numbers.
        elif len(own) == 1 and (band := band_in(output)):
            bands[own["B0"]] = band
        else:
            bands |= dict(zip(own.values(), named_bands(list(given_bands or ()), len(own), "numbered bands")))
    counted = next((counts(mean) for mean in means if bands[mean[0]] in MEASURES), {})
    return {name: band for band, name in one_name_each(bands).items()} | counted


def with_cloud_from_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Sentinel Hub counts a field's bounding box, and masks both cloud and what lies outside the field.

    So the field's size is the most pixels that any date leaves, and what a date lacks of that is cloud.
    """
    if PIXELS not in rows or MASKED_PIXELS not in rows:
        return rows
    seen = rows[PIXELS] - rows[MASKED_PIXELS]
    hidden = 1 - seen / seen.groupby(rows["field_id"]).transform("max")
    return rows.assign(cloud=np.fmax(hidden, as_flags(rows["cloud"])) if "cloud" in rows else hidden)


def export_table(path: Path, layer: str | None, log: Log) -> pd.DataFrame:
    """One row per field and date, numbered from 1."""
    if path.suffix.lower() in NETCDF_SUFFIXES:
        table = _feature_cube(path)
    elif path.suffix.lower() != ".json" or (table := _openeo_json(path)) is None:
        features = open_vector(path, layer, log).unpacked()
        table = (features.to_crs(DEGREES) if is_usable(features.crs) else features).to_wkb()
    return table.set_axis(range(1, len(table) + 1))


def holds_features(path: Path) -> bool:
    """Whether a NetCDF file has a series for each feature, rather than pixels."""
    from grazing_core.sources.rasters.cubes import check_self_contained, open_cube

    check_self_contained(path)
    with open_cube(path) as cube:
        return find_column(map(str, cube.sizes), *FEATURE_DIMENSIONS) is not None


def _openeo_json(path: Path) -> pd.DataFrame | None:
    """{date: [[a value for each band] for each feature]}. None for GeoJSON."""
    limits.check(path.stat().st_size, limits.JSON_BYTES, "It has {} bytes", "Export it as CSV or Parquet.")
    try:
        document = json.loads(path.read_bytes())
        if "type" in document:
            return None
        rows = [
            {"date": day, POSITION: place, **{f"band_{at}": value for at, value in enumerate(values or ())}}
            for day, features in document.items()
            for place, values in enumerate(features)
        ]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("It is neither GeoJSON nor a time series from openEO. Export it as CSV.") from error
    return pd.DataFrame(rows)


def _feature_cube(path: Path) -> pd.DataFrame:
    import xarray as xr

    from grazing_core.sources.rasters.cubes import open_cube

    with open_cube(path) as stored:
        values = pd.Series(dict(stored.sizes), dtype=float).prod() * len(stored.variables)
        limits.check(values, limits.FEATURE_CUBE_VALUES, "It holds {} values", "Export it as CSV or Parquet.")
        cube = xr.decode_cf(stored.load())
    dimension = find_column(map(str, cube.sizes), *FEATURE_DIMENSIONS)
    table = cube.to_dataframe().reset_index()
    return (
        table
        if find_column([str(dimension)], *columns.ID_NAMES)
        else table.rename(columns={dimension: POSITION})
    )
