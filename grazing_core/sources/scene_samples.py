"""A few hundred pixels of each scene, on which its units are judged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from odc.geo.geobox import GeoBox

from grazing_core.execution import map_tasks
from grazing_core.sources.layers import read_layers
from grazing_core.sources.scenes import Scene, batches_of

WINDOW_PIXELS = 512
WINDOW_POINTS = 64
WINDOWS = 2
POINTS = 1024

# Stored values by band, at the same points in each.
Sample = dict[str, np.ndarray]


def sample_scenes(scenes: Sequence[Scene]) -> list[Sample]:
    batches = batches_of([scene for scene in scenes if scene.sensor != "elevation"])
    found: dict[int, Sample] = defaultdict(dict)
    for batch, samples in zip(batches, list(map_tasks(_sample, batches, "Checking the units"))):
        found.update(zip(map(id, batch), samples))
    return [found[id(scene)] for scene in scenes]


def _sample(scenes: list[Scene]) -> list[Sample]:
    """Files cut to the fields are mostly empty, so windows are tried until a few have shown data."""
    bands = [*scenes[0].bands, *scenes[0].masks]
    parts: list[Sample] = []
    for window in _windows(scenes[0].layers[bands[0]].grid):

        def read(band: str, window: GeoBox = window) -> np.ndarray:
            return read_layers([scene.layers[band] for scene in scenes], window).reshape(len(scenes), -1)

        first = read(bands[0])
        if (used := (np.isfinite(first) & (first != 0)).any(axis=0)).any():
            parts.append({band: (read(band) if band != bands[0] else first)[:, used] for band in bands})
        if len(parts) == WINDOWS:
            break
    stacks = {
        band: np.hstack([np.empty((len(scenes), 0), "f4"), *(part[band] for part in parts)]) for band in bands
    }
    points = np.random.default_rng(0).permutation(stacks[bands[0]].shape[1])[:POINTS]
    return [{band: stack[at, points] for band, stack in stacks.items()} for at in range(len(scenes))]


def _windows(grid: GeoBox) -> Iterator[GeoBox]:
    across = -(-grid.width // WINDOW_PIXELS)
    for number in np.random.default_rng(0).permutation(across * -(-grid.height // WINDOW_PIXELS)):
        top, left = (int(at) * WINDOW_PIXELS for at in divmod(number, across))
        window = grid[
            top : min(top + WINDOW_PIXELS, grid.height), left : min(left + WINDOW_PIXELS, grid.width)
        ]
        yield window.zoom_to((min(WINDOW_POINTS, window.height), min(WINDOW_POINTS, window.width)))
