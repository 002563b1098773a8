"""What each kind of quality layer or column says about cloud."""

from collections.abc import Callable, Collection

import numpy as np

from grazing_core.imagery.masks import CLEAR_SCENE_CLASSES, CLEAR_SHARE
from grazing_core.sources.notices import Log

# The threshold that Cloud Score+ recommends, and s2cloudless's usual one in percent.
CLEAR_SCORE = 0.6
CLOUD_PERCENT = 40

# From a layer's values to where the ground is seen. A table's means of masks lie between their classes.
MASKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "clear": lambda values: values >= CLEAR_SHARE,
    "mask": lambda values: values >= CLEAR_SHARE,
    "cloud": lambda values: ~(values > 1 - CLEAR_SHARE),
    "SCL": lambda values: np.isin(np.rint(values), CLEAR_SCENE_CLASSES),
    "fmask": lambda values: np.isin(np.rint(values), (1, 5)),
    "s2cloudless": lambda values: np.rint(values) == 1,
    "clear_score": lambda values: values >= CLEAR_SCORE,
    "cloud_percent": lambda values: ~(values >= CLOUD_PERCENT),
}
YES_OR_NO = ("clear", "mask", "cloud")


def visible_band(bands: Collection[str]) -> str | None:
    return next((band for band in ("B02", "B03", "B04") if band in bands), None)


def mask_kind(name: str, values: np.ndarray, visible: np.ndarray, log: Log) -> tuple[str, float]:
    """The entry of `MASKS` that suits these values, and the factor that brings them to its scale."""
    known = values[np.isfinite(values)]
    if name == "mask" and _marks_cloud(values, visible):
        log.note("Its 'mask' is taken as 1 for cloud. Name it 'clear' if it is 1 for clear.")
        name = "cloud"
    largest, has_fractions = known.max(initial=0), (known % 1).any()
    # Small whole numbers are classes of cloud.
    if name in ("cloud", "clear") and (1 if has_fractions else 10) < largest <= 100:
        return ("cloud_percent", 1) if name == "cloud" else (name, 0.01)
    if name == "cloud_percent" and largest <= 1 and has_fractions:
        return name, 100
    return name, 1


def _marks_cloud(mask: np.ndarray, visible: np.ndarray) -> bool:
    """A layer named only "mask" is 1 on good data in some tools and on cloud in others. Cloud is brighter."""
    marked, unmarked = (visible[(visible > 0) & side] for side in (mask >= 0.5, mask < 0.5))
    if not len(marked):
        return bool(len(unmarked))
    return bool(len(unmarked) and np.median(marked) > 1.5 * np.median(unmarked))
