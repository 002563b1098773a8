"""Rules of thumb that tell trees, water and buildings from farmland, by a unit's own series."""

from collections.abc import Sequence

import numpy as np

from grazing_core.errors import InputError
from grazing_core.imagery.composites import nan_quantiles

NEEDED_BANDS = {"trees": ("NDVI", "B03"), "water": ("NDVI",), "buildings": ("NDVI",)}
COVERS = tuple(NEEDED_BANDS)


def is_cover(cover: str, values: np.ndarray, bands: Sequence[str]) -> np.ndarray:
    """Which units of `(unit, step, band)` look like this cover."""
    if missing := [band for band in NEEDED_BANDS[cover] if band not in bands]:
        raise InputError(
            f"Telling {cover} from pasture needs {' and '.join(missing)}, which this project lacks. Give a "
            "land-use map with `--reference`, and leave out its classes instead."
        )

    def quantile(band: str, share: float) -> np.ndarray:
        return nan_quantiles(values[:, :, list(bands).index(band)].T, [share])[0]

    if cover == "trees":  # a canopy's own shadows keep it darker than any sward
        return (quantile("NDVI", 0.75) > 0.55) & (quantile("B03", 0.5) < 0.05)
    water = quantile("NDVI", 0.5) < 0.05
    if "B08" in bands:
        water = (quantile("B08", 0.5) < 0.1) & (quantile("NDVI", 0.5) < 0.3)
    return water if cover == "water" else ~water & (quantile("NDVI", 0.9) < 0.35)
