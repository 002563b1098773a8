"""Pasture types as tables and as a GeoTIFF."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio

from grazing_core.display import palette
from grazing_core.errors import InputError
from grazing_core.workflows.pastures.findings import Findings

MOST_PIXELS = 50_000_000


def types_table(findings: Findings, names: dict[int, str]) -> pd.DataFrame:
    """A row for each unit and period, with its outline if there is one."""
    table = findings.types.copy()
    table.insert(3, "name", table["cluster"].map(names).astype("str"))
    shapes = findings.units.geometry
    if shapes.isna().all():
        return table
    return gpd.GeoDataFrame(table, geometry=np.tile(shapes, len(findings.periods)), crs=shapes.crs)


def paddock_table(findings: Findings, names: dict[int, str]) -> pd.DataFrame:
    """A row for each paddock, period and type. Land without a type has an empty `cluster`."""
    if findings.paddocks.empty:
        raise InputError(
            "The project has no paddocks. Add boundaries with `grazing init PROJECT --fields FILE`."
        )
    by_period = {period: findings.paddock_hectares(period) for period in findings.periods}
    hectares = pd.concat(by_period, names=["period"]).rename_axis(columns="cluster").stack().round(3)
    table = hectares[hectares > 0].rename("hectares").reset_index()
    table["cluster"] = table["cluster"].astype("Int64").replace(0, pd.NA)
    table["name"] = table["cluster"].map(names).astype("str")
    return table[["field_id", "period", "cluster", "name", "hectares"]]


def write_raster(findings: Findings, names: dict[int, str], path: Path) -> None:
    """A band for each period, holding the types' numbers and 0 for no data."""
    if findings.paddocks.empty and not findings.segmented:
        raise InputError("These fields have no outlines to fill. Export them as .gpkg or .csv instead.")
    units, grid = findings.painted(MOST_PIXELS)
    layout = {"width": grid.width, "height": grid.height, "crs": str(grid.crs), "transform": grid.transform}
    storage = {"dtype": "uint8", "nodata": 0, "compress": "deflate", "tiled": True, "interleave": "band"}
    count = len(findings.periods)
    with rasterio.open(path, "w", count=count, photometric="minisblack", **layout, **storage) as raster:
        for band, period in enumerate(findings.periods, start=1):
            raster.write(np.append(findings.clusters(period), 0).astype(np.uint8)[units], band)
            raster.set_band_description(band, period)
            raster.update_tags(band, **{f"CLASS_{number}": name for number, name in names.items()})
        if count == 1:  # the format has a colour table for one band only
            raster.write_colormap(1, {number: palette.rgba(palette.category(number - 1)) for number in names})
