"""Tells a raster of class codes from one of measurements, such as elevation or NDVI."""

import numpy as np

from grazing_core.errors import InputError

MOST_CLASSES = 500
# Fewer values say too little about their order. They can also stand in order by design, as in strips.
_FEWEST_LEVELS = 8
_FILLED = 0.5
# Three elevation models in whole metres give 0.05 to 0.41, and four land-cover maps 0.9 to 1.1.
_SMOOTH = 0.55
_MOST_CELLS = 1_000_000


def require_classes(cells: np.ma.MaskedArray) -> None:
    """Raises unless these rows and columns could be class codes."""
    values = np.unique(cells.compressed())
    if len(values) > MOST_CLASSES or (values % 1).any():
        sign = f"it has {len(values):,} different values" + (", with fractions" if (values % 1).any() else "")
    elif _are_levels(values) and _roughness(cells, values) < _SMOOTH:
        sign = f"its {len(values):,} values rise and fall step by step"
    else:
        return
    raise InputError(
        f"It holds measurements, such as elevation or NDVI, and no classes: {sign}, from {values[0]:g} to "
        f"{values[-1]:g}. Give a land-cover map, with a whole number for each class. Elevation and imagery "
        "come in with `grazing import`."
    )


def _are_levels(values: np.ndarray) -> bool:
    """Classes can lie in belts too, as on a mountain, but their codes seldom fill a range."""
    return len(values) >= _FEWEST_LEVELS and bool(len(values) >= _FILLED * np.ptp(values.astype(float)))


def _roughness(cells: np.ma.MaskedArray, values: np.ndarray) -> float:
    """The mean step between unlike neighbours, as a share of that between any two unlike cells.

    Steps are counted in ranks. Classes border on each other whatever their codes, so they give about 1.
    """
    cells = cells[:: cells.size // _MOST_CELLS + 1]
    ranks = np.ma.array(np.searchsorted(values, cells.data), mask=np.ma.getmaskarray(cells))
    steps = np.abs(ranks[:, 1:] - ranks[:, :-1]).compressed()
    if not steps.any():
        return 1.0
    counts, levels = np.bincount(ranks.compressed(), minlength=len(values)), np.arange(len(values))
    apart = np.abs(levels[:, None] - levels)
    return float(steps[steps > 0].mean() / np.average(apart, weights=np.outer(counts, counts) * (apart > 0)))
