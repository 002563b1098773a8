"""Matching rows by field id, quickly enough for a country."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# The columns that name a field-season.
KEY = ["field_id", "year"]


def positions(ids: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """Where each id stands among `others`, or -1. Pandas would make a Python string of each."""
    sought, known = (pa.array(texts.astype("str").array, pa.large_string()) for texts in (ids, others))
    if len(sought) == len(known) and pc.all(pc.equal(sought, known)).as_py():
        return np.arange(len(ids))
    return np.asarray(pc.index_in(sought, known).fill_null(-1))


def among(ids: pd.Series, others: pd.Series) -> np.ndarray:
    return positions(ids, others) >= 0
