"""How a field differs from the fields around it, which share its weather, altitude and haze."""

import numpy as np
import pandas as pd

# A field is compared with those in its own and the eight adjoining cells: about 10 km each way.
CELL_KM = 6.0
KM_PER_DEGREE = 111.2
# Few neighbours are weak evidence: the departure is shrunk as if this many more were just like the field.
SHRINKAGE = 2


def departures(values: np.ndarray, seasons: pd.DataFrame) -> np.ndarray:
    """Each row of `values` less the mean of its neighbours in the same year. Zero where it has none.

    `seasons` has `year`, `longitude` and `latitude`, which may be missing.
    """
    placed = seasons["latitude"].notna().to_numpy()
    year, longitude, latitude = (
        seasons[name].to_numpy()[placed] for name in ("year", "longitude", "latitude")
    )
    row = np.floor(latitude * KM_PER_DEGREE / CELL_KM).astype(np.int64)

    def cell(rows: np.ndarray, across: int = 0) -> np.ndarray:
        width = CELL_KM / KM_PER_DEGREE / np.cos(np.radians((rows + 0.5) * CELL_KM / KM_PER_DEGREE))
        return (year * 10_000 + rows) * 10_000 + np.floor(longitude / width).astype(np.int64) + across

    counted = np.column_stack([values[placed], np.ones(len(row))])
    sums = pd.DataFrame(counted).groupby(cell(row)).sum()
    others = -counted
    for up in (-1, 0, 1):
        for across in (-1, 0, 1):
            others += sums.reindex(cell(row + up, across), fill_value=0).to_numpy()
    found = np.zeros_like(values)
    found[placed] = (others[:, -1:] * values[placed] - others[:, :-1]) / (others[:, -1:] + SHRINKAGE)
    return found
