"""The order in which each policy would visit a season's fields."""

import numpy as np
import pandas as pd

from grazing_core.labels import SUSPECT


def visit_places(candidates: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each policy, every field's place in the queue from 0: a budget of n visits reaches those below n.

    One fixed lot breaks all ties, so a larger budget only ever adds fields.
    """
    lot = np.random.default_rng(0).permutation(len(candidates))
    last = {
        "ranked": -candidates["priority"].fillna(-np.inf).to_numpy(),
        "flagged": (candidates["status"] != SUSPECT).to_numpy(bool),
        "random": np.zeros(len(candidates)),
    }
    return {policy: np.lexsort((lot, key)).argsort() for policy, key in last.items()}
