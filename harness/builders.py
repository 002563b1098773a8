"""Small simulated inputs, for testing the machinery."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords

from grazing_core import storage
from grazing_core.imagery.pieces import write_pieces
from grazing_core.imagery.series import merge_series
from grazing_core.project import history, layers
from grazing_core.project.folder import Project

LEFT, TOP, CRS = 500_000, 5_600_000, "EPSG:32632"


def grid(rows=20, columns=20, resolution=10, left=LEFT, top=TOP, crs=CRS):
    return GeoBox((rows, columns), Affine(resolution, 0, left, 0, -resolution, top), crs)


def cube(geobox, dates, **bands):
    """Each band is a number, or an array that broadcasts to (time, y, x)."""
    shape = (len(dates), geobox.height, geobox.width)
    variables = {
        name: (
            ("time", "y", "x"),
            np.broadcast_to(values, shape).astype(bool if name == "clear" else "float32"),
        )
        for name, values in bands.items()
    }
    return xr.Dataset(variables, coords={"time": pd.to_datetime(dates), **xr_coords(geobox)})


def plot(east, south, width, height):
    """A rectangle, in metres from the default grid's top left corner."""
    return shapely.box(LEFT + east, TOP - south - height, LEFT + east + width, TOP - south)


def fields(shapes, **columns):
    """The fields form, from {id: shape in the default CRS}."""
    frame = gpd.GeoDataFrame({"field_id": list(shapes), **columns}, geometry=list(shapes.values()), crs=CRS)
    return frame.assign(area_ha=frame.area / 1e4).to_crs(4326)


def supply(project, kind, table):
    """Store a table as it is, in place of any earlier one of its kind."""
    with storage.scratch_folder(project.root) as scratch:
        part = history.Part(kind, table, alone=True)
        if kind == "imported_series":
            part = history.SeriesPart(layers.staged([merge_series([table])], scratch), alone=True)
        history.supply(project, f"Supplied {kind}", [part])


def project_with(path, field_table=None, cubes=(), series=None):
    project = Project.create(path)
    for kind, table in (("fields", field_table), ("imported_series", series)):
        if table is not None:
            supply(project, kind, table)
    for one in cubes:
        project.add_pieces(write_pieces(one, project.tiles_folder, "simulated"))
    return project
