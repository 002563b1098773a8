"""Merges stored pieces into one cube on a given grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords

from grazing_core.imagery import indices, masks
from grazing_core.imagery.bands import MEASURES
from grazing_core.imagery.grids import Overlap, crs_name, grid_under, interpolated, overlap
from grazing_core.imagery.pieces import NO_DATA, Piece, decode

_UNMASKED, _CLOUDY, _CLEAR = -1, 0, 1


@dataclass(frozen=True)
class _Patch:
    """The part of a piece that a cube uses, and where it goes."""

    piece: Piece
    overlap: Overlap
    source_days: np.ndarray
    target_days: np.ndarray

    @property
    def target(self) -> tuple[np.ndarray | slice, slice, slice]:
        first, last = self.target_days[[0, -1]]
        in_a_row = last - first + 1 == len(self.target_days)
        return (slice(first, last + 1) if in_a_row else self.target_days, *self.overlap.target)

    def read(self, folder: Path, variable: str, fill: int) -> np.ndarray:
        first, last = self.source_days[[0, -1]].tolist()
        stored = self.piece.read(folder, variable, (slice(first, last + 1), *self.overlap.source))
        if len(stored) > len(self.source_days):
            stored = stored[self.source_days - first]
        return self.overlap.resample(stored.view(np.int8) if variable == "clear" else stored, fill)


def merge_dates(
    folder: Path,
    pieces: Sequence[Piece],
    geobox: GeoBox,
    bands: Sequence[str],
    dates: np.ndarray,
    optical: bool,
) -> dict[str, np.ndarray]:
    """Where pieces overlap on a day, a clear pixel wins, then the finer piece, then the later one."""
    patches = _patches(pieces, geobox, dates)
    shape = (len(dates), geobox.height, geobox.width)
    stored = {band for patch in patches for band in patch.piece.bands}
    state = np.full(shape, _UNMASKED, np.int8)
    yields = [_add_mask(state, patch, folder) for patch in patches]
    needed = list(bands)
    if optical:
        needed += indices.INDICES["NDVI"].bands if "NDVI" in bands else ()
        needed += ("B03", "B11", "B08") if {"B03", "B11"} <= stored else ()
        needed += ("B02",) if (state == _UNMASKED).any() else ()
    values = {
        band: _merge_band(folder, patches, yields, band, shape)
        for band in dict.fromkeys(needed)
        if band in stored
    }
    if "NDVI" in bands and "NDVI" in indices.available(values):
        values["NDVI"] = indices.compute("NDVI", values)
    variables = {
        band: values[band] if band in values else np.full(shape, np.nan, np.float32) for band in bands
    }
    if optical:
        obscured = (
            (state == _CLOUDY) | masks.snow(values) | ((state == _UNMASKED) & masks.thick_cloud(values))
        )
        variables["clear"] = _complete(list(variables.values()), shape) & ~obscured
    return variables


def as_cube(variables: dict[str, np.ndarray], dates: np.ndarray, geobox: GeoBox) -> xr.Dataset:
    return xr.Dataset(
        {name: (("time", "y", "x"), array) for name, array in variables.items()},
        coords={"time": dates.astype("datetime64[ns]"), **xr_coords(geobox, always_yx=True)},
    )


def as_elevation(heights: np.ndarray, geobox: GeoBox) -> xr.Dataset:
    return xr.Dataset({"elevation": (("y", "x"), heights)}, coords=xr_coords(geobox, always_yx=True))


def as_read(cube: xr.Dataset) -> xr.Dataset:
    """A cube of stored values, with a mask or of radar, as `merge_dates` would give it: snow is masked."""
    values = {band: decode(band, cube[band].values) for band in MEASURES if band in cube}
    if "clear" in cube:
        unobscured = cube["clear"].values & ~masks.snow(values)
        values["clear"] = _complete(list(values.values()), unobscured.shape) & unobscured
    return cube.copy(data=values)


def merge_elevation(folder: Path, pieces: Sequence[Piece], geobox: GeoBox) -> xr.Dataset:
    """Joined on the finest piece's grid, then interpolated, so that slopes show neither seams nor steps."""
    heights = np.full(geobox.shape, np.nan, np.float32)
    if ordered := _weakest_first(pieces, geobox):
        native = grid_under(ordered[-1].geobox, geobox)
        joined = np.full(native.shape, np.nan, np.float32)
        for piece in ordered:
            if part := overlap(piece.geobox, native):
                values = part.resample(piece.read(folder, "elevation", part.source), np.nan)
                np.copyto(joined[part.target], values, where=np.isfinite(values))
        heights = interpolated(joined, native, geobox)
    return as_elevation(heights, geobox)


def _weakest_first(pieces: Sequence[Piece], geobox: GeoBox) -> list[Piece]:
    crs = crs_name(geobox.crs)
    return sorted(pieces, key=lambda piece: (-round(piece.pixel_width), piece.crs == crs))


def _patches(pieces: Sequence[Piece], geobox: GeoBox, dates: np.ndarray) -> list[_Patch]:
    patches = []
    for piece in _weakest_first(pieces, geobox) if len(dates) else []:
        steps = dates.searchsorted(piece.dates)
        # A piece that holds only masks may have days, even amid the cube's, on which there are no bands.
        shared = np.flatnonzero(dates.take(steps, mode="clip") == piece.dates)
        if len(shared) and (part := overlap(piece.geobox, geobox)):
            patches.append(_Patch(piece, part, shared, steps[shared]))
    return patches


def _add_mask(state: np.ndarray, patch: _Patch, folder: Path) -> np.ndarray | bool:
    """Add the patch's mask to `state`. Returns where the patch yields to a clearer one before it."""
    if not patch.piece.has_mask:
        return False
    before, mask = state[patch.target], patch.read(folder, "clear", _UNMASKED)
    yields = (before == _CLEAR) & (mask != _CLEAR)
    state[patch.target] = np.maximum(before, mask)
    return yields


def _merge_band(
    folder: Path,
    patches: list[_Patch],
    yields: list[np.ndarray | bool],
    band: str,
    shape: tuple[int, int, int],
) -> np.ndarray:
    merged = np.full(shape, NO_DATA, np.int16)
    for patch, yielding in zip(patches, yields):
        if band in patch.piece.bands:
            before, values = merged[patch.target], patch.read(folder, band, NO_DATA)
            if before.max() > NO_DATA:
                values = np.where((before != NO_DATA) & (yielding | (values == NO_DATA)), before, values)
            merged[patch.target] = values
    return decode(band, merged)


def _complete(bands: list[np.ndarray], shape: tuple[int, int, int]) -> np.ndarray:
    """True where a pixel has every band that was measured on its day."""
    complete = np.ones(shape, bool)
    measured = np.zeros(shape[0], bool) if bands else np.ones(shape[0], bool)
    for values in bands:
        present = np.isfinite(values)
        on_day = present.any(axis=(1, 2))
        present[~on_day] = True
        complete &= present
        measured |= on_day
    complete[~measured] = False
    return complete
