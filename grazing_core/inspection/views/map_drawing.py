"""The report's map of the fields, as SVG."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from grazing_core.imagery.grids import crs_name
from grazing_core.ui.views import maps, palette, pictures, svg

_HEIGHT = 460
_MOST_NUMBERED = 120
_MOST_SPREAD = 600
# In pixels: the edge that marks keep clear of, and the spacing of the places that they may move to.
_MARGIN, _STEP = 9, 3


def map_drawing(
    fields: gpd.GeoSeries,
    marked: gpd.GeoSeries,
    colours: Sequence[str],
    numbers: Sequence[int],
    backdrop: tuple[np.ndarray, GeoBox] | None,
) -> str:
    """All `fields` faintly, and the `marked` ones in colour, with their numbers above 0 if they fit.

    Very many fields are given as points.
    """
    fields = fields[fields.notna() & ~fields.is_empty]
    if fields.empty:
        return ""
    crs = crs_name(backdrop[1].crs) if backdrop else fields.estimate_utm_crs()
    outlined = len(fields) <= maps.MAX_OUTLINES
    shapes = fields.to_crs(crs)
    left, bottom, right, top = shapes.total_bounds
    metres = 1.08 * max((right - left) / svg.WIDTH, (top - bottom) / _HEIGHT, 0.5)
    corner = np.array([left + right - svg.WIDTH * metres, bottom + top + _HEIGHT * metres]) / 2

    def on_paper(points: np.ndarray) -> np.ndarray:
        return (points - corner) * (1, -1) / metres

    parts = [f'<rect width="{svg.WIDTH}" height="{_HEIGHT}" fill="#f1f4f6"/>']
    if backdrop:
        box = backdrop[1].boundingbox
        (x, y), uri = on_paper(np.array([box.left, box.top])), pictures.data_uri(backdrop[0], photo=True)
        parts.append(f'<image x="{x:.1f}" y="{y:.1f}" width="{box.span_x / metres:.1f}" href="{uri}"/>')
    drawn = shapely.transform(shapes.to_numpy(), on_paper)
    picks = shapely.transform(marked.to_crs(crs).to_numpy(), on_paper)
    if outlined:
        stroke = f'stroke="{palette.LIGHT_GREY if backdrop else palette.GREY}" stroke-width=".6"'
        parts.append(f'<path d="{_outlines(drawn)}" fill="none" {stroke}/>')
        parts += [
            f'<path d="{_outlines([shape])}" fill="{colour}" fill-opacity=".7" stroke="{colour}"/>'
            for shape, colour in zip(picks, colours)
        ]
    else:
        parts.append(_dots(shapely.get_coordinates(drawn)))
    parts += _markers(picks, colours, numbers)
    return svg.picture([*parts, _scale_bar(metres)], _HEIGHT, "Map, with north at the top")


def _outlines(shapes: Sequence[shapely.Geometry] | np.ndarray) -> str:
    """Path data. A field that is too small to see gets a small square."""
    parts = shapely.get_parts(shapely.simplify(shapes, 0.3))
    tiny = shapely.area(parts) < 2
    parts[tiny] = shapely.buffer(shapely.centroid(parts[tiny]), 1.5, cap_style="square")
    return "".join(f"M{svg.points(*shapely.get_coordinates(ring).T)}Z" for ring in shapely.get_rings(parts))


def _dots(points: np.ndarray) -> str:
    """Very many fields as one picture."""
    codes = np.full((_HEIGHT, svg.WIDTH), -1)
    columns, rows = points.astype(int).T
    codes[rows, columns] = 0
    picture = pictures.data_uri(pictures.colourise(codes, [palette.GREY], 150))
    return f'<image width="{svg.WIDTH}" href="{picture}"/>'


def _markers(shapes: np.ndarray, colours: Sequence[str], numbers: Sequence[int]) -> list[str]:
    centres, owners = shapely.get_coordinates(shapely.point_on_surface(shapes), return_index=True)
    is_numbered = (np.asarray(numbers, int)[owners] > 0) & (np.count_nonzero(numbers) <= _MOST_NUMBERED)
    radii = np.where(is_numbered, 8, 4 if len(centres) <= _MOST_SPREAD else 1.8)
    places = spread_out(centres, radii) if len(centres) <= _MOST_SPREAD else centres
    lines, marks = [], []
    for (x, y), centre, radius, owner, numbered in zip(places, centres, radii, owners, is_numbered):
        if (x, y) != tuple(centre):
            lines.append(f"M{x:.1f} {y:.1f}L{centre[0]:.1f} {centre[1]:.1f}")
        edge = ' stroke="#333" stroke-width=".5"' if len(centres) <= _MOST_SPREAD else ""
        marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colours[owner]}"{edge}/>')
        if numbered:
            ink = "#fff" if colours[owner] in (palette.BLUE, palette.WINE, palette.VERMILION) else "#000"
            style = f'text-anchor="middle" font-size="8" font-weight="700" fill="{ink}"'
            marks.append(f'<text x="{x:.1f}" y="{y + 3:.1f}" {style}>{numbers[owner]:d}</text>')
    return [f'<path d="{"".join(lines)}" stroke="#555" stroke-width=".5"/>', *marks]


def spread_out(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """In turn, each circle stays where it is, or else takes the nearest place where it covers no other."""
    grid = (
        np.mgrid[_MARGIN : svg.WIDTH - _MARGIN : _STEP, _MARGIN : _HEIGHT - _MARGIN : _STEP].reshape(2, -1).T
    )
    room, places = np.full(len(grid), np.inf), centres.copy()
    for number, (centre, radius) in enumerate(zip(centres, radii)):
        if (np.hypot(*(places[:number] - centre).T) < radii[:number] + radius).any():
            distance = np.where(room >= radius, np.hypot(*(grid - centre).T), np.inf)
            places[number] = grid[distance.argmin()] if np.isfinite(distance.min()) else centre
        room = np.minimum(room, np.hypot(*(grid - places[number]).T) - radius)
    return places


def _scale_bar(metres_per_pixel: float) -> str:
    power = 10 ** np.floor(np.log10(metres_per_pixel * 130))
    length = max(step * power for step in (1, 2, 5) if step * power <= metres_per_pixel * 130)
    pixels, words = length / metres_per_pixel, f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    return (
        f'<g transform="translate(8 {_HEIGHT - 28})">'
        f'<rect width="{pixels + 62:.0f}" height="20" fill="#fffd"/>'
        f'<path d="M6 7v6h{pixels:.1f}v-6" fill="none" stroke="#000"/>'
        f'<text x="{pixels + 12:.0f}" y="14">{words}</text></g>'
    )
