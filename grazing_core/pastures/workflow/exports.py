"""What `export` writes of pasture types. Each brings them up to date first."""

from itertools import pairwise
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio

from grazing_core.errors import InputError
from grazing_core.pastures.views.maps import Legend
from grazing_core.pastures.workflow.cluster import pastures_run
from grazing_core.pastures.workflow.comparison import comparison_run
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.pastures.workflow.names import legend_of
from grazing_core.project.exportable import Exportable
from grazing_core.project.folder import Project
from grazing_core.ui.views import palette

MOST_PIXELS = 50_000_000


def types_table(findings: Findings, legend: Legend) -> pd.DataFrame:
    """A row for each unit and period, with its outline and its class of the reference, if it has them."""
    table, repeats = findings.types.copy(), len(findings.periods)
    table.insert(3, "name", table["cluster"].map(legend.names).astype("str"))
    if findings.summary.reference:
        table = table.join(pd.concat([findings.classes[["reference", "pure"]]] * repeats, ignore_index=True))
    shapes = findings.units.geometry
    if shapes.isna().all():
        return table
    return gpd.GeoDataFrame(table, geometry=np.tile(shapes, repeats), crs=shapes.crs)


def paddock_table(findings: Findings, legend: Legend) -> pd.DataFrame:
    """A row for each paddock and period: its main type with its `share`, and the hectares of every type."""
    if findings.paddocks.empty:
        raise InputError(
            "The project has no paddocks. Add boundaries with `grazing init PROJECT --fields FILE`."
        )
    by_period = {period: findings.paddock_hectares(period) for period in findings.periods}
    hectares = pd.concat(by_period, names=["period"]).swaplevel()
    typed = hectares[list(legend.names)]
    main = typed.idxmax(axis=1).astype("Int64").where(typed.any(axis=1))
    share = (typed.max(axis=1) / hectares.sum(axis=1)).round(3).where(main.notna())
    table = pd.DataFrame({"cluster": main, "name": main.map(legend.names).astype("str"), "share": share})
    for number, name in legend.names.items():
        table[f"type_{number}_name"], table[f"type_{number}_ha"] = name, hectares[number].round(3)
    return table.assign(no_type_ha=hectares[0].round(3)).reset_index()


def changes_table(findings: Findings, legend: Legend) -> pd.DataFrame:
    """The flows from each period to the next and, where periods lie between, from the first to the last."""
    periods = findings.periods
    table = findings.flows(pairwise(periods)).assign(span="to the next period")
    if len(periods) > 2:
        overall = findings.flows([(periods[0], periods[-1])]).assign(span="first to last")
        table = pd.concat([table, overall], ignore_index=True)
    for end in ("from", "to"):
        names = table[f"{end}_cluster"].map(legend.names).astype("str")
        table.insert(list(table).index(f"{end}_cluster") + 1, f"{end}_name", names)
    return table


def write_raster(findings: Findings, legend: Legend, path: Path) -> None:
    """A band for each period, holding the types' numbers and 0 for no data."""
    if findings.paddocks.empty and not findings.segmented:
        raise InputError("These fields have no outlines to fill. Export them as .gpkg or .csv instead.")
    units, grid = findings.painted(MOST_PIXELS)
    extent = {"width": grid.width, "height": grid.height, "crs": str(grid.crs), "transform": grid.transform}
    storage = {"dtype": "uint8", "nodata": 0, "compress": "deflate", "tiled": True, "interleave": "band"}
    count = len(findings.periods)
    with rasterio.open(path, "w", count=count, photometric="minisblack", **extent, **storage) as raster:
        for band, period in enumerate(findings.periods, start=1):
            raster.write(np.append(findings.clusters(period), 0).astype(np.uint8)[units], band)
            raster.set_band_description(band, period)
            raster.update_tags(band, **{f"CLASS_{number}": name for number, name in legend.names.items()})
        if count == 1:  # the format has a colour table for one band only
            raster.write_colormap(
                1, {number: palette.rgba(colour) for number, colour in legend.colours.items()}
            )


def _current(project: Project) -> Findings:
    return Findings(project, pastures_run(project))


def _named(project: Project) -> tuple[Findings, Legend]:
    findings = _current(project)
    return findings, legend_of(project, findings)


def _colours(project: Project) -> dict[int, str]:
    return _named(project)[1].colours


EXPORTS = {
    "pastures": Exportable(
        lambda project: types_table(*_named(project)),
        lambda project, path: write_raster(*_named(project), path),
        type_colours=_colours,
    ),
    "pasture-paddocks": Exportable(lambda project: paddock_table(*_named(project)), type_colours=_colours),
    "pasture-changes": Exportable(lambda project: changes_table(*_named(project))),
    "pasture-scenes": Exportable(lambda project: _current(project).scenes()),
    "pasture-comparison": Exportable(
        lambda project: comparison_run(project, _current(project)).table("comparison")
    ),
}
