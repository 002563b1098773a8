"""The landscape as the ordinary files that a user would bring."""

from pathlib import Path

import numpy as np
import rasterio

from grazing_core.demo.definition import LAND_USES
from grazing_core.demo.landscape import Landscape
from grazing_core.demo.satellites import Satellites


def write_fields(landscape: Landscape, path: Path) -> Path:
    landscape.fields().to_file(path, index=False)
    return path


def write_elevation(landscape: Landscape, path: Path) -> Path:
    return _write_raster(landscape, landscape.layout.elevation, path, {})


def write_land_use(landscape: Landscape, year: int, path: Path) -> Path:
    names = {f"CLASS_{code}": name for code, name in enumerate(LAND_USES, start=1)}
    return _write_raster(landscape, landscape.land_use_map(year), path, names)


def write_scenes(satellites: Satellites, year: int, folder: Path) -> list[Path]:
    """A year's NetCDF cubes: one for each optical pixel size, and one for radar."""
    cubes = {f"s2_{size}m": cube for size, cube in satellites.optical(year).items()}
    cubes["s1"] = satellites.radar(year)
    paths = [folder / f"simulated_{name}_{year}.nc" for name in cubes]
    for path, cube in zip(paths, cubes.values()):
        cube.to_netcdf(path)
    return paths


def _write_raster(landscape: Landscape, image: np.ndarray, path: Path, tags: dict[str, str]) -> Path:
    grid = landscape.definition.grid()
    layout = {"width": grid.width, "height": grid.height, "crs": str(grid.crs), "transform": grid.transform}
    with rasterio.open(path, "w", count=1, dtype=image.dtype, compress="deflate", **layout) as raster:
        raster.write(image, 1)
        raster.update_tags(1, **tags)
    return path
