"""Random patterns at a chosen scale, which hills, soils, swards and clouds are made of."""

import numpy as np
from scipy import fft, ndimage


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], *scales: float) -> np.ndarray:
    """A pattern of mean 0 and deviation 1 that wraps round at its edges.

    Each of `scales` adds blobs of that radius in pixels, at half the strength of the one before.
    """
    pattern = np.zeros(shape)
    for octave, scale in enumerate(scales):
        spectrum = ndimage.fourier_gaussian(fft.rfft2(rng.standard_normal(shape)), scale, n=shape[-1])
        pattern += standardise(fft.irfft2(spectrum, shape)) / 2**octave
    return standardise(pattern).astype(np.float32)


def standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def shifted(rng: np.random.Generator, pattern: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A random window of a larger pattern: far cheaper than a new pattern for every scene."""
    row, column = rng.integers(np.subtract(pattern.shape[-2:], shape) + 1)
    return pattern[..., row : row + shape[0], column : column + shape[1]]


def coarsen(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each block of `factor` by `factor` pixels."""
    blocks = (image[row::factor, column::factor] for row in range(factor) for column in range(factor))
    return np.asarray(sum(blocks, np.float32(0)) / factor**2)
