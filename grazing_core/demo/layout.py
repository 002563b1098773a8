"""What lies where: the terrain, and the patches of land that cover it."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.features import rasterize
from scipy import ndimage

from grazing_core.demo import shapes
from grazing_core.demo.definition import BUILT, NATIVE, WATER, WOOD, Definition
from grazing_core.demo.noise import smooth_noise, standardise

HEDGED_SHARE = 0.16


@dataclass(frozen=True)
class Layout:
    """The parts of the landscape that never move.

    `patches` are in painting order, each with its first `land_use`. Farmed parcels are `farmed`;
    those wholly in the picture also have a `field_id` and a `holding`. `ground` names the spectrum
    under whatever grows there. The rasters are on the 10 m grid.
    """

    patches: gpd.GeoDataFrame
    elevation: np.ndarray
    dryness: np.ndarray

    def paint(self, definition: Definition, resolution: float) -> np.ndarray:
        """The number of the uppermost patch at each pixel."""
        grid = definition.grid(resolution)
        numbered = zip(self.patches.geometry, range(len(self.patches)))
        return rasterize(numbered, grid.shape.yx, transform=grid.transform, dtype="int32")


def lay_out(definition: Definition) -> Layout:
    rng = definition.random("layout")
    frame = shapely.box(*definition.bounds)
    lines = [shapes.stream_line(definition, rng), *shapes.road_lines(definition, rng)]
    outlines = shapes.bend(shapes.parcel_outlines(definition, lines, rng))
    outlines = outlines[shapely.intersects(outlines, frame)]
    stream, *roads = shapes.bend(np.array(lines))
    pond = shapes.pond(stream, definition.width_m / 45)
    yards, roofs = _farmsteads(definition, roads, (stream | pond).buffer(90), rng)
    banks = shapes.wooded_banks(stream | pond, stream, rng)
    paving = [*shapely.buffer(roads, 3.5), *yards]
    parcels = shapes.trim(outlines, shapely.union_all([banks, *shapely.buffer(paving, 2)]))

    elevation = _terrain(definition, stream, rng)
    dryness = standardise(standardise(elevation) + smooth_noise(rng, elevation.shape, 14, 5))
    layers = [
        _patches([frame], NATIVE, "straw"),
        _parcels(definition, parcels, yards, elevation, rng),
        _patches([banks, _hedges(outlines, rng)], WOOD, "understory"),
        _patches([stream.buffer(3.5) | pond], WATER, "water"),
        _patches(paving, BUILT, "paving"),
        _patches(roofs, BUILT, "roof"),
    ]
    patches = gpd.GeoDataFrame(pd.concat(layers, ignore_index=True), crs=definition.crs)
    return Layout(patches, elevation, dryness)


def _patches(geometries: list, land_use: str, ground: str) -> pd.DataFrame:
    return pd.DataFrame({"geometry": geometries, "land_use": land_use, "ground": ground, "farmed": False})


def _terrain(definition: Definition, stream: shapely.LineString, rng: np.random.Generator) -> np.ndarray:
    """Hills that rise on both sides of the stream."""
    grid = definition.grid()
    dry_land = rasterize([stream], grid.shape.yx, transform=grid.transform) == 0
    distance_m = ndimage.gaussian_filter(ndimage.distance_transform_edt(dry_land, 10), 5)
    rise = 1 - np.exp(-distance_m / 600)
    hills = smooth_noise(rng, grid.shape.yx, grid.width / 12, grid.width / 25)
    fall = np.linspace(definition.width_m / 200, 0, grid.width)
    return (520 + fall + rise * definition.width_m / 200 * (4.5 + hills)).astype(np.float32)


def _farmsteads(
    definition: Definition, roads: list, wet_ground: shapely.Geometry, rng: np.random.Generator
) -> tuple[list, list]:
    free = shapely.box(*definition.bounds).buffer(-40) - wet_ground
    yards: list[shapely.Polygon] = []
    roofs: list[shapely.Polygon] = []
    for attempt in range(50 * definition.farmsteads):
        yard, its_roofs = shapes.farmstead(roads[attempt % len(roads)], rng.uniform(0.2, 0.8), rng)
        if len(yards) < definition.farmsteads and free.contains(yard):
            yards.append(yard)
            roofs += its_roofs
            free -= yard.buffer(60)
    return yards, roofs


def _hedges(outlines: np.ndarray, rng: np.random.Generator) -> shapely.Geometry:
    """Rows of trees along a part of some parcels' boundaries."""
    rows = []
    for outline in outlines[rng.random(len(outlines)) < HEDGED_SHARE]:
        points = shapely.get_coordinates(outline.exterior)
        rows.append(shapely.linestrings(points[: max(2, int(len(points) * rng.uniform(0.25, 0.6)))]))
    return shapely.multilinestrings(rows).buffer(3.5, quad_segs=2)


def _parcels(
    definition: Definition, parcels: np.ndarray, yards: list, elevation: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Give the best land to crops and the poorest to wood, and each field to a farmstead near it."""
    centres = shapely.centroid(parcels)
    x, y = shapely.get_coordinates(centres).T
    pixels = [(definition.north - y) / 10, (x - definition.west) / 10]
    poor_land = 0.6 * standardise(elevation) + smooth_noise(rng, elevation.shape, 16)
    poorness = ndimage.map_coordinates(poor_land, pixels, order=0, mode="nearest")
    # Woods keep together, while farmers differ in what they make of the same land.
    wooded = poorness > np.quantile(poorness, 1 - definition.land_use[WOOD])
    rank = pd.Series(np.where(wooded, np.inf, poorness + rng.normal(0, 0.8, len(x)))).rank(method="first")
    limits = np.cumsum(list(definition.land_use.values()))
    land_use = np.array(list(definition.land_use))[np.searchsorted(limits, (rank - 0.5) / len(x))]
    wooded = land_use == WOOD

    is_field = ~wooded & shapely.within(parcels, shapely.box(*definition.bounds))
    # Every register holds a few scraps of land.
    for smallest in np.argsort(np.where(is_field, shapely.area(parcels), np.inf))[: 1 + len(x) // 200]:
        parcels[smallest] = shapes.scrap(parcels[smallest])
    distance = shapely.distance(centres[:, None], np.array(yards))
    holding = np.argmin((distance + 150) * rng.lognormal(0, 0.25, distance.shape), axis=1) + 1
    table = pd.DataFrame(
        {
            "geometry": np.where(wooded, shapely.buffer(parcels, 3), parcels),
            "land_use": land_use,
            "ground": np.where(wooded, "understory", "straw"),
            "farmed": ~wooded,
            "field_id": [f"F{number:04d}" for number in np.cumsum(is_field)],
            "holding": [f"H{number:02d}" for number in holding],
        }
    )
    table.loc[~is_field, ["field_id", "holding"]] = None
    return table
