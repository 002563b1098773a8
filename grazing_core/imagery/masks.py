"""Which optical observations show the ground."""

from typing import Any

import numpy as np

from grazing_core.imagery import indices

# Vegetation, bare ground and water. Keeping vegetation alone would discard dry and closely grazed swards.
CLEAR_SCENE_CLASSES = (4, 5, 6)
# Land and water, in Digital Earth Australia's Fmask.
CLEAR_FMASK_CLASSES = (1, 5)
# Less of a zone than this, and the rest is likely under haze or shadow that the mask missed.
CLEAR_SHARE = 0.9

SNOW_INDEX = 0.2
SNOW_GREEN = 0.12
# Water has a high snow index too, but is dark in the near infrared.
SNOW_NEAR_INFRARED = 0.11
CLOUD_BLUE = 0.25


def mostly_clear(clear_pixels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Whether a zone counts as clear. Both numbers are sums of 32-bit shares, and are compared as such."""
    return clear_pixels.astype(np.float32) >= CLEAR_SHARE * pixels.astype(np.float32)


def snow(bands: Any) -> np.ndarray:
    """True on snow, which catalogue masks often miss. All false without the green and short-wave bands."""
    if "B03" not in bands or "B11" not in bands:
        return np.zeros((), bool)
    found = np.asarray(bands["B03"]) > SNOW_GREEN
    if not found.any():
        return found
    found &= indices.compute("NDSI", bands) > SNOW_INDEX
    if "B08" in bands:
        found &= ~(np.asarray(bands["B08"]) <= SNOW_NEAR_INFRARED)
    return found


def thick_cloud(bands: Any) -> np.ndarray:
    """True where the blue band is too bright for farmland: a last resort for imagery without a mask."""
    return np.asarray(bands["B02"]) > CLOUD_BLUE if "B02" in bands else np.zeros((), bool)
