"""The outlines of a farmed valley: its stream, its roads and the parcels between them."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely import LineString, Polygon, affinity

from grazing_core.demo.definition import Definition

# Parcels are laid out beyond the picture, so that its edge cuts through them as a satellite's would.
MARGIN_M = 150
SCRAP_M2 = 350


def stream_line(definition: Definition, rng: np.random.Generator) -> LineString:
    """A stream that meanders from west to east."""
    west, south, east, _ = definition.bounds
    x = np.arange(west - 2 * MARGIN_M, east + 2 * MARGIN_M, 10.0)
    along = (x - west) / definition.width_m
    course = south + definition.height_m * (0.6 - 0.3 * along + 0.07 * np.sin(7 * along))
    bends = sum(size * np.sin(x / length + rng.uniform(0, 6)) for size, length in ((35, 95), (14, 37)))
    return LineString(np.column_stack([x, course + bends]))


def road_lines(definition: Definition, rng: np.random.Generator) -> list[LineString]:
    """Roads that alternately cross the valley and follow it."""
    west, south, _, _ = definition.bounds
    along = np.linspace(-0.4, 1.4, 120)
    crossing = (definition.roads + 1) // 2
    following = definition.roads - crossing
    places = [((road + 0.5) / crossing, True) for road in range(crossing)]
    places += [(0.84 - 0.68 * road / max(following - 1, 1), False) for road in range(following)]
    roads = []
    for place, crosses in places:
        across = place + rng.uniform(-0.25, 0.1) * (along - 0.5)
        across += 0.03 * np.sin(rng.uniform(4, 8) * along + rng.uniform(0, 6))
        x, y = (across, along) if crosses else (along, across)
        roads.append(shapely.linestrings(west + x * definition.width_m, south + y * definition.height_m))
    return roads


def parcel_outlines(definition: Definition, lines: list[LineString], rng: np.random.Generator) -> np.ndarray:
    """Parcels that fill the blocks between `lines`, each block divided again and again."""
    frame = shapely.box(*definition.bounds).buffer(MARGIN_M, join_style="mitre")
    edges = shapely.union_all([frame.exterior, *shapely.intersection(lines, frame.buffer(1))])
    blocks = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    size = definition.field_ha * 10_000
    return np.array([part for block in blocks for part in _divide(block, size * rng.uniform(0.8, 1.25), rng)])


def _divide(block: Polygon, size: float, rng: np.random.Generator) -> Iterator[Polygon]:
    if block.area < 1.3 * size * rng.lognormal(0, 0.55):
        yield block
        return
    corners = shapely.get_coordinates(shapely.oriented_envelope(block))
    sides = [corners[1] - corners[0], corners[3] - corners[0]]
    # Mostly the longer side is halved; the exceptions make strips.
    side = max(sides, key=lambda side: np.hypot(*side) * rng.uniform(0.55, 1))
    centre = shapely.get_coordinates(block.centroid)[0] + side * rng.uniform(-0.16, 0.16)
    reach = block.length
    half = shapely.box(centre[0], centre[1] - reach, centre[0] + reach, centre[1] + reach)
    angle = np.arctan2(side[1], side[0]) + rng.normal(0, 0.11)
    half = affinity.rotate(half, angle, origin=tuple(centre), use_radians=True)
    for part in shapely.get_parts([block & half, block - half]):
        if part.area > 0:
            yield from _divide(part, size, rng)


def bend(geometries: np.ndarray) -> np.ndarray:
    """Curve straight boundaries a little. Neighbours bend alike, so they stay neighbours."""

    def displace(points: np.ndarray) -> np.ndarray:
        x, y = points.T
        east = 16 * np.sin(y / 130 + x / 310) + 4 * np.sin(y / 41 - x / 67)
        north = 16 * np.sin(x / 150 - y / 270) + 4 * np.sin(x / 47 + y / 59)
        return points + np.column_stack([east, north])

    return shapely.transform(shapely.segmentize(geometries, 20), displace)


def trim(parcels: np.ndarray, obstacles: shapely.Geometry) -> np.ndarray:
    """What can be farmed of each parcel: its largest part clear of obstacles, less a verge."""
    cleared = shapely.buffer(shapely.difference(shapely.make_valid(parcels), obstacles), -6)
    parts = [max(shapely.get_parts(shape), key=lambda part: part.area) for shape in cleared if shape.area > 0]
    return shapely.simplify(shapely.buffer(parts, 4.5, quad_segs=2), 0.5)


def farmstead(road: LineString, place: float, rng: np.random.Generator) -> tuple[Polygon, list[Polygon]]:
    """A yard beside the road, `place` of the way along it, and the roofs around it."""
    here, ahead = (road.interpolate(share, normalized=True) for share in (place, place + 0.001))
    angle = np.arctan2(ahead.y - here.y, ahead.x - here.x) + np.pi * rng.integers(2)
    width, depth = rng.uniform(22, 34), rng.uniform(42, 60)
    shapes = [
        shapely.box(-width, 0, width, depth),
        shapely.box(-width + 2, 8, -width + 15, depth - 14),
        shapely.box(-width + 12, depth - 15, width - 4, depth - 2),
        shapely.box(width - 15, 8, width - 3, 24),
    ]
    turned = [affinity.rotate(shape, angle, origin=(0, 0), use_radians=True) for shape in shapes]
    yard, *roofs = (affinity.translate(shape, here.x, here.y) for shape in turned)
    return yard, roofs


def wooded_banks(water: shapely.Geometry, stream: LineString, rng: np.random.Generator) -> shapely.Geometry:
    """A fringe of trees around the water that here and there widens to a thicket."""
    clumps = shapely.points(shapely.get_coordinates(stream)[::3])
    return shapely.union_all([water.buffer(9), *shapely.buffer(clumps, rng.lognormal(2.6, 0.4, len(clumps)))])


def scrap(parcel: Polygon) -> Polygon:
    """The same shape at a size that 10 m pixels cannot judge."""
    shrink = np.sqrt(SCRAP_M2 / parcel.area)
    return affinity.scale(parcel, shrink, shrink)


def pond(stream: LineString, radius: float) -> Polygon:
    """A long pond where the stream is dammed."""
    reach = [stream.interpolate(0.58 * stream.length + step * radius) for step in range(4)]
    pools = [point.buffer(radius * share) for point, share in zip(reach, (0.45, 0.7, 1.0, 0.85))]
    return shapely.union_all(pools).buffer(radius).buffer(-radius)
