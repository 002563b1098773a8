"""The ground as a satellite's pixels sample it: mixed at boundaries, and uneven within fields."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from grazing_core.demo.landscape import Landscape
from grazing_core.demo.noise import coarsen, smooth_noise

PAINT_M = 2.5
GRAZING_PATTERNS = 4


@dataclass(frozen=True)
class Surface:
    """Pixels of `factor` times 10 m. `shares` is (pixel, patch); the patterns are images."""

    factor: int
    shares: sparse.csr_array
    vigour: np.ndarray
    dryness: np.ndarray
    grazing: list[np.ndarray]
    grain: np.ndarray
    sunlit: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.vigour.shape

    def mix(self, values: np.ndarray) -> np.ndarray:
        """Turn (layer, patch) values into (layer, y, x) images."""
        return np.stack([self.shares @ layer for layer in values.astype(np.float32)]).reshape(-1, *self.shape)


def make_surfaces(landscape: Landscape, factors: list[int]) -> dict[int, Surface]:
    """The same ground at each pixel size."""
    layout = landscape.layout
    rng = landscape.definition.random("surface")
    shape = layout.elevation.shape
    painted = layout.paint(landscape.definition, PAINT_M)
    vigour = smooth_noise(rng, shape, 3.5, 1.2, 0.6)
    grazing = [smooth_noise(rng, shape, 2.2, 0.8) for _ in range(GRAZING_PATTERNS)]
    grain = smooth_noise(rng, shape, 0.6, 2.5)
    # Slopes that face the morning sun, in the south-south-east, are the brighter.
    southward, eastward = np.gradient(layout.elevation, 10)
    sunlit = 1 - 0.35 * southward - 0.15 * eastward
    return {
        factor: Surface(
            factor,
            _shares(painted, round(factor * 10 / PAINT_M), len(layout.patches)),
            coarsen(vigour, factor),
            coarsen(layout.dryness, factor),
            [coarsen(pattern, factor) for pattern in grazing],
            coarsen(grain, factor),
            coarsen(sunlit, factor),
        )
        for factor in factors
    }


def _shares(painted: np.ndarray, step: int, patches: int) -> sparse.csr_array:
    rows, columns = (size // step for size in painted.shape)
    inside = painted.reshape(rows, step, columns, step).swapaxes(1, 2).flatten()
    parts = np.full(inside.size, 1 / step**2, dtype=np.float32)
    starts = np.arange(0, inside.size + 1, step**2, dtype=np.int32)
    shares = sparse.csr_array((parts, inside, starts), shape=(rows * columns, patches))
    shares.sum_duplicates()
    return shares
