"""Users' rasters as cubes, one tile at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox

from grazing_core import progress
from grazing_core.errors import InputError
from grazing_core.execution import map_tasks
from grazing_core.imagery.bands import COHERENCE
from grazing_core.imagery.mosaic import as_cube, as_elevation
from grazing_core.imagery.pieces import TILE_PIXELS, spans
from grazing_core.sources.inventory import IMAGE_SUFFIXES
from grazing_core.sources.notices import Log, reading
from grazing_core.sources.rasters.calibration import calibrated, measured
from grazing_core.sources.rasters.cubes import cube_layers
from grazing_core.sources.rasters.images import image_layers
from grazing_core.sources.rasters.layers import Layer, Slices, read_layers
from grazing_core.sources.rasters.scenes import Acquisition, batches_of, sort_into_scenes, stored_grid
from grazing_core.sources.tables.dates import is_future
from grazing_core.sources.units import Hints
from grazing_core.wording import listed

# The smallest chunk that is worth the disk space, and the largest layer that is held in memory.
CHUNK_PIXELS = 600**2
SPOOLED_PIXELS = 12_000**2
# Values that one task holds. Few dates make a wide block, which suits files stored row by row.
BLOCK_VALUES = 40_000_000


@dataclass(frozen=True)
class CubePart:
    """Some dates of the bands that share a resolution, over a row of tiles."""

    scenes: list[Acquisition]
    bands: list[str]
    geobox: GeoBox

    @property
    def source(self) -> str:
        paths = sorted({layer.path for scene in self.scenes for layer in self._layers(scene)})
        return paths[0].name if len(paths) == 1 else f"{paths[0].name} and other files"

    def cube(self) -> xr.Dataset:
        first = self.scenes[0]
        variables = {band: self._read(band) for band in self.bands}
        if first.masks:
            variables["clear"] = np.logical_and.reduce([self._read(name) != 0 for name in first.masks])
        if first.sensor == "elevation":
            return as_elevation(variables["elevation"][0], self.geobox)
        return as_cube(variables, np.array([scene.day for scene in self.scenes]), self.geobox)

    def _layers(self, scene: Acquisition) -> list[Layer]:
        return [scene.layers[name] for name in self.bands or scene.masks]

    def _read(self, name: str) -> np.ndarray:
        layers = [scene.layers[name] for scene in self.scenes]
        stack = read_layers(layers, self.geobox)
        for stored, layer in zip(stack, layers):
            stored[:] = measured(stored, layer)
        return stack


def read_scenes(paths: Sequence[Path], hints: Hints, scratch: Path, log: Log) -> list[Acquisition]:
    """What the files hold, with its units settled. The folder `scratch` must last until it is read."""
    layers: list[Layer] = []
    unnamed = []
    for done, path in enumerate(paths):
        progress.report("Opening the rasters", done, len(paths))
        with reading(path):
            is_image = path.suffix.lower() in IMAGE_SUFFIXES
            found = image_layers(path, hints) if is_image else cube_layers(path, hints)
            _require_past(found)
        layers += found
        if not found:
            unnamed.append(path.name)
    if any(layer.band in COHERENCE for layer in layers):
        advice = "Coherence is read from series tables only. Average it over each field, and import that."
        if not (layers := [layer for layer in layers if layer.band not in COHERENCE]):
            raise InputError(advice)
        log.note(advice)
    if not layers:
        raise InputError(
            f"No band is named in {listed(unnamed)}. Put it in the file's name, as in B04_2024-06-30.tif or "
            "dem.tif, or give it with --bands, as in --bands NDVI or --bands elevation."
        )
    if unnamed:
        log.note(f"Not read, since no known band is named: {listed(unnamed)}.")
    return calibrated(sort_into_scenes(_spooled(layers, scratch)), hints.units, log)


def _require_past(layers: Sequence[Layer]) -> None:
    for layer in layers:
        if layer.moment and is_future(layer.moment):
            raise InputError(
                f"Its {layer.band} is dated {layer.moment:%Y-%m-%d}, which lies in the future. "
                "Correct the date in its name, its tags or its time coordinate."
            )


def cube_parts(scenes: Sequence[Acquisition]) -> Iterator[CubePart]:
    """Each resolution keeps its own grid and gets the scene's mask. Later turns of a day come later."""
    for batch in batches_of(scenes):
        first = batch[0]
        by_grid: dict[GeoBox, list[str]] = {}
        for band in first.bands:
            by_grid.setdefault(first.layers[band].grid, []).append(band)
        for grid, bands in (by_grid or {first.layers[first.masks[0]].grid: []}).items():
            target = stored_grid(grid, first.sensor)
            tiles = max(BLOCK_VALUES // (TILE_PIXELS**2 * len(batch) * (len(bands) + 1)), 1)
            for rows in spans(target.height, TILE_PIXELS):
                for columns in spans(target.width, TILE_PIXELS, tiles):
                    yield CubePart(batch, bands, target[rows, columns])


def _spooled(layers: Sequence[Layer], folder: Path) -> list[Layer]:
    """The same layers, of which those with large chunks now read from `folder`."""
    slow = [
        (number, layer)
        for number, layer in enumerate(layers)
        if layer.chunk_pixels > CHUNK_PIXELS and layer.grid.width * layer.grid.height <= SPOOLED_PIXELS
    ]
    copies = dict(map_tasks(partial(_spool, folder=folder), slow, "Unpacking the rasters")) if slow else {}
    return [copies.get(number, layer) for number, layer in enumerate(layers)]


def _spool(numbered: tuple[int, Layer], folder: Path) -> tuple[int, Layer]:
    number, layer = numbered
    with reading(layer.path):
        values = layer.reader([layer], (slice(0, layer.grid.height), slice(0, layer.grid.width)))
    np.save(folder / f"{number}.npy", values[0])
    return number, replace(layer, reader=partial(_read_spooled, folder=folder), position=(("file", number),))


def _read_spooled(layers: Sequence[Layer], window: Slices, folder: Path) -> np.ndarray:
    return np.stack(
        [np.load(folder / f"{layer.position[0][1]}.npy", mmap_mode="r")[window] for layer in layers]
    )
