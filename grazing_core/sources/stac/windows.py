"""Where to fetch: small grids around the shapes, grouped so that a file's block serves one group."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine
from odc.geo.geobox import GeoBox

from grazing_core.imagery.ground import DEGREES, PIXEL_METRES
from grazing_core.sources.stac.scenes import Scene

# Image chips show some of a field's surroundings, and slope needs a pixel's neighbours.
MARGIN_M = 100
CELL_PIXELS = 256
# Where all the ground is wanted, larger windows make fewer files and fewer steps, and take a third less time.
DENSE_PIXELS = 512
# The catalogues' files have blocks of 512 or 1024 pixels, so both kinds end on multiples of this.
BLOCK_M = 10_240
GROUP_PIXELS = 1024**2
# An open file keeps the blocks that it has decoded, so a group's extent is bounded too.
GROUP_BLOCKS_A_SIDE = 6
NEARLY_FULL = 0.9
SEARCH_DEGREES = 3.0
ZONE_DEGREES = 6
# The EPSG codes of UTM zone 1.
FIRST_NORTHERN_ZONE, FIRST_SOUTHERN_ZONE = 32601, 32701
# A shape wider than this is an area, which is cut at UTM borders. A field stays on one grid.
WIDE_DEGREES = 0.25


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels, with its edges in the metres of projection `epsg`."""

    epsg: int
    resolution: int
    left: int
    bottom: int
    right: int
    top: int

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.left, self.bottom, self.right, self.top

    @property
    def shape(self) -> tuple[int, int]:
        return (self.top - self.bottom) // self.resolution, (self.right - self.left) // self.resolution

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def geobox(self) -> GeoBox:
        return GeoBox(
            self.shape, Affine(self.resolution, 0, self.left, 0, -self.resolution, self.top), self.epsg
        )


@dataclass(frozen=True)
class Projected:
    """Shapes, each in the projection whose EPSG code `zones` gives."""

    zones: np.ndarray
    shapes: np.ndarray


def search_boxes(shapes: gpd.GeoSeries) -> list[tuple[float, float, float, float]]:
    """A few boxes that hold all the shapes: catalogues ban clients that search once per parcel."""
    edges = shapes.explode(ignore_index=True).bounds
    cells = [(edges[side] - edges[side].min()) // SEARCH_DEGREES for side in ("minx", "miny")]
    boxes = edges.groupby(cells).agg({"minx": "min", "miny": "min", "maxx": "max", "maxy": "max"})
    # A box around a single point must still have an area.
    padded = np.clip(boxes.to_numpy() + np.array([-1, -1, 1, 1]) * 1e-3, [-180, -90] * 2, [180, 90] * 2)
    return [(west, south, east, north) for west, south, east, north in padded.tolist()]


def cover(shapes: gpd.GeoSeries, resolution: int, scenes: Sequence[Scene] = ()) -> list[Window]:
    """Windows that hold the shapes (in EPSG:4326) and a margin, at most one in each cell of a fixed grid."""
    return _windows_over(project(_within_zones(shapes.explode(ignore_index=True)), scenes), resolution)


def project(shapes: gpd.GeoSeries, scenes: Sequence[Scene]) -> Projected:
    """Each shape, whole, on the grid that it is best read on."""
    zones, projected = _zones(shapes, scenes), np.empty(len(shapes), object)
    for epsg in np.unique(zones).tolist():
        projected[zones == epsg] = shapes[zones == epsg].to_crs(epsg).to_numpy()
    return Projected(zones, projected)


def cover_each(
    places: Projected, resolution: int, scenes: Sequence[Scene]
) -> tuple[list[list[Window]], dict[Window, np.ndarray]]:
    """Groups of windows as in `group_by_blocks`, and the numbers of the shapes that reach each window."""
    tree, members = shapely.STRtree(places.shapes), {}
    groups = group_by_blocks(_windows_over(places, resolution), scenes)
    for window in chain.from_iterable(groups):
        reached = tree.query(shapely.box(*window.bounds), predicate="intersects")
        if len(own := reached[places.zones[reached] == window.epsg]):
            members[window] = own
    return [kept for group in groups if (kept := [one for one in group if one in members])], members


def _windows_over(places: Projected, resolution: int) -> list[Window]:
    return [
        Window(epsg, resolution, *bounds)
        for epsg in np.unique(places.zones).tolist()
        for bounds in _cell_extents(
            shapely.get_parts(places.shapes[places.zones == epsg]), resolution
        ).tolist()
    ]


def outlines(windows: Sequence[Window]) -> np.ndarray:
    """The windows as polygons in EPSG:4326."""
    boxes = gpd.GeoSeries(shapely.box(*np.array([window.bounds for window in windows]).T))
    result = np.empty(len(windows), object)
    for epsg, group in boxes.groupby(np.array([window.epsg for window in windows])):
        result[group.index] = group.set_crs(epsg).to_crs(DEGREES).to_numpy()
    return result


def block_metres(resolution: int) -> int:
    """The ground that a block spans in the overview that serves this resolution."""
    return BLOCK_M * 2 ** int(math.log2(max(resolution / PIXEL_METRES, 1)))


def group_by_blocks(windows: Sequence[Window], scenes: Sequence[Scene] = ()) -> list[list[Window]]:
    """Groups small enough for memory. They part, and cut windows, along the edges of the files' blocks."""
    groups = []
    for epsg in sorted({window.epsg for window in windows}):
        grids = {scene.grid.boundingbox.bbox for scene in scenes if _epsg(scene) == epsg and scene.grid}
        groups += _divide([window for window in windows if window.epsg == epsg], sorted(grids))
    return [_retiled(group) for group in groups]


def _retiled(windows: list[Window]) -> list[Window]:
    """A group that nearly fills its extent takes whole cells from its corner, in place of cut ones."""
    edges = np.array([window.bounds for window in windows])
    (left, bottom), (right, top) = edges[:, :2].min(axis=0).tolist(), edges[:, 2:].max(axis=0).tolist()
    whole = replace(windows[0], left=left, bottom=bottom, right=right, top=top)
    if sum(window.pixels for window in windows) < NEARLY_FULL * whole.pixels:
        return windows
    size = DENSE_PIXELS * whole.resolution
    return [
        replace(whole, left=x, bottom=max(y - size, bottom), right=min(x + size, right), top=y)
        for y in range(top, bottom, -size)
        for x in range(left, right, size)
    ]


def _divide(windows: list[Window], grids: list[tuple[float, ...]]) -> list[list[Window]]:
    edges = np.array([window.bounds for window in windows])
    low, high = edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0)
    resolution = windows[0].resolution
    block = block_metres(resolution)
    if (
        sum(window.pixels for window in windows) <= GROUP_PIXELS
        and max(high - low) <= GROUP_BLOCKS_A_SIDE * block
    ):
        return [windows]
    middle = (low + high) / 2
    nearest = min(
        grids, key=lambda g: math.dist(middle, ((g[0] + g[2]) / 2, (g[1] + g[3]) / 2)), default=(0,) * 4
    )
    origin = (nearest[0], nearest[3])
    # Blocks of the 60 m bands span three of the others, so those edges are tried first.
    for spacing in (3 * block, block):
        for axis in np.argsort(low - high):
            line = origin[axis] + round((middle[axis] - origin[axis]) / spacing) * spacing
            line = round(line / resolution) * resolution
            if low[axis] < line < high[axis]:
                before, after = _cut(windows, edges, axis, line)
                return _divide(before, grids) + _divide(after, grids)
    return [windows]


def _cut(windows: list[Window], edges: np.ndarray, axis: int, line: int) -> tuple[list[Window], list[Window]]:
    before, after = edges[edges[:, axis] < line], edges[edges[:, axis + 2] > line]
    before[:, axis + 2] = np.minimum(before[:, axis + 2], line)
    after[:, axis] = np.maximum(after[:, axis], line)
    epsg, resolution = windows[0].epsg, windows[0].resolution
    first, second = ([Window(epsg, resolution, *row) for row in side.tolist()] for side in (before, after))
    return first, second


def _epsg(scene: Scene) -> int | None:
    crs = scene.grid.crs if scene.grid else None
    return crs.epsg if crs and crs.projected else None


def _within_zones(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    edges = shapes.bounds
    wide = edges["maxx"] - edges["minx"] > WIDE_DEGREES
    strips = shapely.box(np.arange(-180, 180, ZONE_DEGREES), -90, np.arange(-174, 186, ZONE_DEGREES), 90)
    cut = shapely.intersection(shapely.segmentize(shapes[wide].to_numpy(), 0.05)[:, None], strips).ravel()
    return gpd.GeoSeries([*shapes[~wide], *cut[shapely.area(cut) > 0]], crs=DEGREES)


def _zones(shapes: gpd.GeoSeries, scenes: Sequence[Scene]) -> np.ndarray:
    """Each shape's UTM zone, unless only scenes on another grid cover it: theirs needs no resampling."""
    edges = shapes.bounds
    x, y = ((edges[f"min{axis}"] + edges[f"max{axis}"]).to_numpy() / 2 for axis in "xy")
    own = np.where(y < 0, FIRST_SOUTHERN_ZONE, FIRST_NORTHERN_ZONE) + np.minimum(
        (x + 180) // ZONE_DEGREES, 59
    ).astype(int)
    zones, settled = own.copy(), np.zeros(len(own), bool)
    for epsg, _ in reversed(Counter(filter(None, map(_epsg, scenes))).most_common()):
        footprints = {scene.footprint for scene in scenes if _epsg(scene) == epsg}
        covered = shapely.intersects_xy(shapely.union_all(list(footprints)), x, y)
        zones[covered & ~settled] = epsg
        settled |= covered & (own == epsg)
    return zones


def _cell_extents(shapes: np.ndarray, resolution: int) -> np.ndarray:
    """For each grid cell that the shapes reach, the extent of their parts within it."""
    size = CELL_PIXELS * resolution
    margin = max(MARGIN_M, 2 * resolution)
    grow = np.array([-margin, -margin, margin, margin])
    extents = shapely.bounds(shapes) + grow
    first, last = (extents[:, :2] // size).astype(int), (extents[:, 2:] // size).astype(int)
    spans = last - first + 1
    counts = spans.prod(axis=1)
    owner = np.repeat(np.arange(len(shapes)), counts)
    step = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    cells = first[owner] + np.column_stack(np.divmod(step, spans[owner, 1]))
    limits = np.hstack([cells, cells + 1]) * size
    extents = extents[owner]
    # A shape over many cells may fill its bounding box poorly, as a coastline or a strip does.
    for large in np.flatnonzero(spans.max(axis=1) > 2):
        rows = np.flatnonzero(owner == large)
        shape = shapely.simplify(shapes[large], resolution / 2)
        shapely.prepare(shape)
        boxes = shapely.box(*(limits[rows] + grow).T)
        touched = shapely.intersects(shape, boxes)
        extents[rows[~touched]] = np.nan
        for row in rows[touched & ~shapely.contains(shape, boxes)]:
            extents[row] = shapely.bounds(shapely.clip_by_rect(shape, *(limits[row] + grow))) + grow
    lows = np.maximum(np.floor(extents[:, :2] / resolution) * resolution, limits[:, :2])
    highs = np.minimum(np.ceil(extents[:, 2:] / resolution) * resolution, limits[:, 2:])
    parts = pd.DataFrame(np.hstack([cells, lows, highs])[(lows < highs).all(axis=1)])
    return parts.groupby([1, 0]).agg({2: "min", 3: "min", 4: "max", 5: "max"}).to_numpy(int)
