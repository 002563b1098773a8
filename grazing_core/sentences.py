"""A sentence for each of very many rows. Rows share their dates and causes, so each is written only once."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd


def worded(rows: pd.DataFrame, words: Callable[..., str]) -> pd.Series:
    """`words` of each row's values."""
    if not len(rows):
        return pd.Series(index=rows.index, dtype="str")
    which = rows.groupby(list(rows), sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(which, return_index=True)[1]
    written = [words(*one) for one in rows.iloc[first].itertuples(index=False)]
    return pd.Series(pd.array(written, "str").take(which), rows.index)


def picked(chosen: np.ndarray, options: Sequence[str | pd.Series]) -> pd.Series:
    """For each row, the option with its number. A Series has a text for each row that chose it, in order."""
    which, texts, count = np.zeros(len(chosen), int), [], 0
    for number, option in enumerate(options):
        which[chosen == number] = count + (0 if isinstance(option, str) else np.arange(len(option)))
        texts.append(pd.Series(option, dtype="str"))
        count += len(texts[-1])
    return pd.Series(pd.concat(texts).array.take(which))
