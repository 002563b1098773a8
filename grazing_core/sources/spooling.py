"""Layers that can only be unpacked whole are unpacked once, to a scratch file, and not once for each tile."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from grazing_core.execution import map_tasks
from grazing_core.sources.layers import Layer, Window
from grazing_core.sources.notices import reading

# The smallest chunk that is worth the disk space, and the largest layer that is held in memory.
CHUNK_PIXELS = 600**2
LAYER_PIXELS = 12_000**2


def spooled(layers: Sequence[Layer], folder: Path) -> list[Layer]:
    """The same layers, of which those with large chunks now read from `folder`."""
    slow = [
        (number, layer)
        for number, layer in enumerate(layers)
        if layer.chunk_pixels > CHUNK_PIXELS and layer.grid.width * layer.grid.height <= LAYER_PIXELS
    ]
    copies = dict(map_tasks(partial(_spool, folder=folder), slow, "Unpacking the rasters")) if slow else {}
    return [copies.get(number, layer) for number, layer in enumerate(layers)]


def _spool(numbered: tuple[int, Layer], folder: Path) -> tuple[int, Layer]:
    number, layer = numbered
    with reading(layer.path):
        values = layer.reader([layer], (slice(0, layer.grid.height), slice(0, layer.grid.width)))
    np.save(folder / f"{number}.npy", values[0])
    return number, replace(layer, reader=partial(_read, folder=folder), position=(("file", number),))


def _read(layers: Sequence[Layer], window: Window, folder: Path) -> np.ndarray:
    return np.stack(
        [np.load(folder / f"{layer.position[0][1]}.npy", mmap_mode="r")[window] for layer in layers]
    )
