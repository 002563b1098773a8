"""How much of a field an event touched, from its pixels' NDVI before and after, or else from its series."""

import numpy as np
import pandas as pd
from scipy import sparse

from grazing_core.imagery.bands import SPREAD

# Enough to give a share within a few points, and it bounds the work on large fields.
SAMPLES = 256
# A pixel on the boundary shows the hedge or the neighbour too, so its coverage counts to this power.
EDGE_POWER = 4
# The fall of the touched part is read at this quantile, which allows for a strip of a tenth of the field.
TOUCHED_QUANTILE = 0.92
# Less than this is the noise between two dates.
SMALLEST_FALL = 0.05
# The share of the pixels that must be clear on both dates.
SEEN_SHARE = 0.7


def sample_pixels(weights: sparse.csr_array) -> np.ndarray:
    """(field, `SAMPLES`): pixels drawn evenly over each field's area. Every field must have some."""
    running = np.concatenate([[0], np.cumsum(weights.data.astype(float) ** EDGE_POWER)])
    first, last = weights.indptr[:-1, None], weights.indptr[1:, None]
    # A regular step could fall in line with the rows of pixels, and sample a single column.
    steps = (np.arange(SAMPLES) + np.random.default_rng(0).random(SAMPLES)) / SAMPLES
    drawn = running.searchsorted(running[first] + steps * (running[last] - running[first])) - 1
    return weights.indices[np.clip(drawn, first, last - 1)]


def touched_share(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For (event, pixel) NDVI, the share of pixels that fell by at least half of what the touched part did.

    NaN where too few pixels were clear on both dates, or where no part fell.
    """
    fall = np.sort(before - after, axis=1)
    seen = np.isfinite(fall).sum(axis=1)
    typical = fall[np.arange(len(fall)), (TOUCHED_QUANTILE * seen).astype(int)]
    share = (fall >= typical[:, None] / 2).sum(axis=1) / np.maximum(seen, 1)
    return np.where((seen >= SEEN_SHARE * fall.shape[1]) & (typical >= SMALLEST_FALL), share, np.nan)


def rows_around(events: pd.DataFrame, series: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each optical event, its field's last clear row up to `earliest` and its first from `latest` on.

    Both are indexed like the events, and empty where there is no such row.
    """
    optical = events.loc[events["sensor"] == "optical", ["field_id", "earliest", "latest"]].dropna()
    clear = series[series["clear"]].sort_values("date")

    def nearest(end: str, direction: str) -> pd.DataFrame:
        days = optical[["field_id", end]].astype(
            {"field_id": clear["field_id"].dtype, end: clear["date"].dtype}
        )
        days = days.sort_values(end)
        found = pd.merge_asof(days, clear, left_on=end, right_on="date", by="field_id", direction=direction)
        return found.set_axis(days.index).reindex(events.index)

    return nearest("earliest", "backward"), nearest("latest", "forward")


def with_spread_shares(events: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    """The events with their `share`, if the series have a spread."""
    if SPREAD not in series:
        return events
    events = events.reset_index(drop=True)
    before, after = rows_around(events, series[["field_id", "date", "clear", "NDVI", SPREAD]])
    fall, spread = (column.to_numpy(float) for column in (before["NDVI"] - after["NDVI"], after[SPREAD]))
    return events.assign(share=share_from_spread(fall, spread).round(2))


def share_from_spread(fall: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The touched share without pixels, from the `fall` of a field's mean NDVI and its `spread` afterwards.

    If the share s of an even field falls by d, its mean falls by m = s d and its variance becomes
    v = s (1 - s) d², so s = m² / (m² + v). NaN where the mean fell by no more than the noise between dates.
    """
    return np.where(
        fall >= SMALLEST_FALL, fall**2 / (np.maximum(fall, SMALLEST_FALL) ** 2 + spread**2), np.nan
    )
