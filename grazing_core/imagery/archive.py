"""All stored imagery of a project, readable on any grid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import fields as dataclass_fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from odc.geo.geobox import GeoBox

from grazing_core.errors import InputError
from grazing_core.imagery import mosaic
from grazing_core.imagery.bands import SENSOR_BANDS
from grazing_core.imagery.grids import lonlat_bounds, transformer, window_over
from grazing_core.imagery.ground import DEGREES
from grazing_core.imagery.pieces import Piece

_ONLY_SERIES = (
    "This project keeps only the fields' series. For pixels, run `grazing fetch` with --keep imagery."
)
_INDEX_COLUMNS = [field.name for field in dataclass_fields(Piece)]


@dataclass(frozen=True)
class HomeTile:
    """The fields at home in one tile, in its CRS, and the pixels that contain them."""

    geobox: GeoBox
    fields: gpd.GeoDataFrame


class Imagery:
    """False when there are no pixels. Hand tasks `within(geobox)`, which is small to send.

    Pieces of series count only for `pieces`, `series_pieces`, `fetched_dates` and `scenes`.
    """

    def __init__(self, folder: Path, pieces: Sequence[Piece]) -> None:
        self.folder = folder
        self.pieces = list(pieces)

    @classmethod
    def from_index(cls, folder: Path, index: pd.DataFrame | None) -> Self:
        rows = [] if index is None else index[_INDEX_COLUMNS].itertuples(index=False)
        return cls(folder, [Piece(*row) for row in rows])

    def index(self) -> pd.DataFrame:
        return pd.DataFrame(
            {name: [getattr(piece, name) for piece in self.pieces] for name in _INDEX_COLUMNS}
        )

    def __bool__(self) -> bool:
        return not all(piece.is_series for piece in self.pieces)

    @property
    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east and north in degrees."""
        return tuple(shapely.total_bounds(_footprints(self._tile_pieces)).tolist()) if self else None

    @property
    def tiles(self) -> list[GeoBox]:
        """Grids that together cover the imagery. They overlap only where the imported files did."""
        return [piece.geobox for piece in self._tile_pieces]

    def series_pieces(self, sensor: str | None = None) -> list[Piece]:
        return [piece for piece in self.pieces if piece.is_series and sensor in (None, piece.sensor)]

    def pixel_notes(self, consequence: str) -> list[str]:
        """If only series were fetched: what follows from that, and how to get imagery."""
        return [f"{consequence} {_ONLY_SERIES}"] if self.series_pieces() and not self.bands() else []

    def require_pixels(self, purpose: str) -> None:
        if notes := self.pixel_notes(f"{purpose} needs imagery."):
            raise InputError(notes[0])

    def bands(self, sensor: str = "optical") -> list[str]:
        """The stored bands. `read` also gives NDVI wherever B04 and B08 are stored."""
        stored = {band for piece in self._of(sensor) for band in piece.bands}
        return [band for band in SENSOR_BANDS[sensor] if band in stored]

    def dates(self, sensor: str = "optical", start: Any = None, end: Any = None) -> pd.DatetimeIndex:
        return _dates_of([piece for piece in self._of(sensor) if piece.bands], start, end)

    def fetched_dates(self, sensor: str, start: Any = None, end: Any = None) -> pd.DatetimeIndex:
        """The dates that were kept as series."""
        return _dates_of(self.series_pieces(sensor), start, end)

    def scenes(self) -> dict[pd.Timestamp, str]:
        """For each optical date, its catalogue scenes or else the file that it came from."""
        averaged: dict[pd.Timestamp, set[str]] = defaultdict(set)
        for piece in self.series_pieces("optical"):
            for day, names in zip(piece.dates, piece.scenes.splitlines()):
                averaged[pd.Timestamp(day)].update(names.split())
        return {day: " ".join(sorted(names)) for day, names in averaged.items()} | {
            pd.Timestamp(day): scene
            for piece in self._of("optical")
            for day, scene in zip(piece.dates, piece.scenes.splitlines() or [piece.source] * len(piece.dates))
        }

    def shows(self, shape: shapely.Geometry, days: pd.DatetimeIndex) -> bool:
        """Whether the optical pixels of some of these days cover all of a shape in degrees."""
        nearby = Imagery(self.folder, [self.pieces[position] for position in self._tree.query(shape)])
        pieces = [piece for piece in nearby._of("optical") if days.isin(piece.dates).any()]
        return bool(shapely.union_all(_footprints(pieces)).covers(shape))

    def within(self, geobox: GeoBox) -> "Imagery":
        found = np.sort(self._tree.query(shapely.box(*lonlat_bounds(geobox))))
        return Imagery(self.folder, [self.pieces[position] for position in found])

    def read(
        self,
        geobox: GeoBox,
        sensor: str = "optical",
        bands: Sequence[str] | None = None,
        start: Any = None,
        end: Any = None,
    ) -> xr.Dataset:
        """The cube on `geobox`, in memory, from `start` to `end` inclusive. Cloud keeps its values."""
        if sensor == "elevation":
            return mosaic.merge_elevation(self.folder, self.within(geobox.pad(2))._of(sensor), geobox)
        return mosaic.as_cube(*self.arrays(geobox, sensor, bands, start, end), geobox)

    def arrays(
        self, geobox: GeoBox, sensor: str, bands: Sequence[str] | None, start: Any, end: Any
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """A dated cube's variables and days. A process's first Dataset loads Dask's arrays, in 0.2 s."""
        nearby = self.within(geobox)
        dates = nearby.dates(sensor, start, end).to_numpy().astype("datetime64[D]")
        bands = self.bands(sensor) if bands is None else bands
        pieces = nearby._of(sensor)
        return mosaic.merge_dates(self.folder, pieces, geobox, bands, dates, sensor == "optical"), dates

    def grid_over(self, geometries: gpd.GeoSeries | None = None, resolution: float | None = None) -> GeoBox:
        """One grid over the geometries (default: all imagery), in line with the stored pixels."""
        if not self:
            self.require_pixels("A map of pixels")
            raise InputError("The project has no imagery. Add some with `grazing fetch` or `grazing import`.")
        tiles = self._tile_pieces
        crs = pd.Series([piece.crs for piece in tiles]).mode()[0]
        grid = next(piece for piece in tiles if piece.crs == crs).geobox
        if geometries is None:
            boxes = [transformer(p.crs, crs).transform_bounds(*p.geobox.boundingbox.bbox) for p in tiles]
            bounds = [*np.min(boxes, axis=0)[:2], *np.max(boxes, axis=0)[2:]]
        else:
            bounds = list(geometries.to_crs(crs).total_bounds)
        covering = window_over(grid, bounds)
        if resolution is None:
            return covering
        return window_over(covering.zoom_out(resolution / grid.transform.a), bounds)

    def home_windows(self, fields: gpd.GeoDataFrame) -> list[HomeTile]:
        """Each field that touches the imagery, once. Its home is the finest tile, and then the nearest."""
        if not self or fields.empty:
            return []
        tiles = self._tile_pieces
        footprints = _footprints(tiles)
        shapes = fields.geometry.to_crs(DEGREES).to_numpy()
        field, tile = shapely.STRtree(footprints).query(shapes, predicate="intersects")
        distance = shapely.distance(shapely.centroid(shapes)[field], shapely.centroid(footprints)[tile])
        coarseness = np.array([round(piece.pixel_width) for piece in tiles])[tile]
        choices = pd.DataFrame({"field": field, "tile": tile}).iloc[np.lexsort((distance, coarseness, field))]
        windows = []
        for home, members in choices.drop_duplicates("field").groupby("tile")["field"]:
            local = fields.iloc[members.to_numpy()].to_crs(tiles[home].crs)
            # A point on a pixel's edge belongs to the pixel after it.
            pad = int((local.geom_type == "Point").any())
            windows.append(HomeTile(window_over(tiles[home].geobox, local.total_bounds, pad), local))
        return windows

    def _of(self, sensor: str) -> list[Piece]:
        return [piece for piece in self.pieces if piece.sensor == sensor and not piece.is_series]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(_footprints(self.pieces))

    @cached_property
    def _tile_pieces(self) -> list[Piece]:
        """A piece for each distinct grid, finest first, without grids that earlier ones cover."""
        pieces = self._of("optical") or self._of("radar") or self._of("elevation")
        grids = {(p.crs, p.left, p.top, p.pixel_width, p.columns, p.rows): p for p in pieces}
        ordered = sorted(grids.values(), key=lambda piece: round(piece.pixel_width))
        footprints = _footprints(ordered)
        tree = shapely.STRtree(footprints)

        def is_covered(position: int) -> bool:
            earlier = [other for other in tree.query(footprints[position]) if other < position]
            rest = shapely.difference(footprints[position], shapely.union_all(footprints[earlier]))
            return bool(earlier) and rest.area < 1e-4 * footprints[position].area

        return [piece for position, piece in enumerate(ordered) if not is_covered(position)]


def _dates_of(pieces: Sequence[Piece], start: Any, end: Any) -> pd.DatetimeIndex:
    distinct = {piece.days: piece for piece in pieces}.values()
    days = np.concatenate([np.array([], "datetime64[D]"), *(piece.dates for piece in distinct)])
    dates = pd.DatetimeIndex(np.unique(days).astype("datetime64[ns]"))
    return dates[dates.slice_indexer(*(day and pd.Timestamp(day) for day in (start, end)))]


def _footprints(pieces: Sequence[Piece]) -> np.ndarray:
    corners = np.array([(piece.west, piece.south, piece.east, piece.north) for piece in pieces])
    return shapely.box(*corners.reshape(-1, 4).T)
