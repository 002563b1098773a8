"""The series form: one row per field and day."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grazing_core.imagery.bands import MEASURES


def merge_series(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One row per field and day. A clear row's values win over a cloudy one's, then a later frame's."""
    frames = [frame for frame in frames if len(frame)]
    if not frames:
        types = {"field_id": "str", "date": "datetime64[ns]", "clear": "bool"}
        return pd.DataFrame(columns=list(types)).astype(types)
    merged = pd.concat(frames, ignore_index=True)
    field = pd.factorize(merged["field_id"], sort=True)[0]
    key = (field.astype(np.int64) << 20) + merged["date"].to_numpy().astype("datetime64[D]").astype(np.int64)
    if not (np.diff(key) > 0).all():
        order = np.argsort(2 * key + merged["clear"].to_numpy(), kind="stable")
        merged, key = merged.take(order), key[order]
        if (np.diff(key) == 0).any():
            merged = merged.groupby(key, sort=False).last()
    others = [name for name in merged if name not in ("field_id", "date", *MEASURES)]
    return merged[["field_id", "date", *(name for name in MEASURES if name in merged), *others]].reset_index(
        drop=True
    )
