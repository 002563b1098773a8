"""How many finds a visit plan can expect, before anyone goes out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core.inspection.curves import TAILS, Ranking

_SEASONS_PER_RESAMPLE = 10


@dataclass(frozen=True)
class Forecast:
    """Expected finds, and the range in which the season's count falls 19 times in 20."""

    expected: float
    low: int
    high: int

    def cost_per_find(self, cost: float) -> dict[str, float | None] | None:
        """The same for the cost of a find. It has no upper end where the visits may find nothing."""
        if not self.expected:
            return None
        highest = cost / self.low if self.low else None
        return {"expected": cost / self.expected, "low": cost / max(self.high, 1), "high": highest}


def forecast_finds(selection: pd.DataFrame, ranking: Ranking, prevalence: float) -> Forecast:
    """Give each picked field the hit rate that the model's scores have at its place in the ranking.

    The range holds both the doubt about those rates and the luck of the season, but takes the prevalence
    as given. A field that was not assessed is a find at the prevalence.
    """
    risk = selection["risk"]
    assessed = max(int(risk.notna().sum()), 1)
    picked = (selection["visit"] > 0).to_numpy()
    # Tied fields share the stretch of the ranking that they cover together.
    start = ((risk.rank(ascending=False, method="min") - 1) / assessed).to_numpy()[picked]
    end = (risk.rank(ascending=False, method="max") / assessed).to_numpy()[picked]
    parts, visits = (selection[name].to_numpy()[picked] for name in ("selected_by", "visit"))

    rng = np.random.default_rng(0)
    expected, seasons = 0.0, np.zeros((_SEASONS_PER_RESAMPLE, len(ranking.active) - 1))
    for part in np.unique(parts):
        rows = parts == part
        finds = _finds(start[rows], end[rows], ranking, prevalence)
        expected += float(finds[0])
        # A holding's fields may all be unused at once, so together they count as one chance.
        fields, sizes = rows.sum(), np.bincount(visits[rows])
        chances = round(fields**2 / (sizes**2).sum())
        seasons += rng.binomial(chances, np.clip(finds[1:] / fields, 0, 1), seasons.shape) * fields / chances
    low, high = np.quantile(seasons, TAILS, method="inverted_cdf")
    return Forecast(expected, round(low), round(high))


def _finds(start: np.ndarray, end: np.ndarray, ranking: Ranking, prevalence: float) -> np.ndarray:
    """Expected finds among fields at these stretches of the ranking, for each resample."""
    assessed = ~np.isnan(start)
    start, end = start[assessed], end[assessed]
    # The sum of (gain(end) - gain(start)) / width; the inner points of a run of picks cancel.
    points, index = np.unique(np.concatenate([end, start]), return_inverse=True)
    factor = np.bincount(index, np.concatenate([1 / (end - start), -1 / (end - start)]), len(points))
    needed = np.abs(factor) > 1e-3
    return ranking.ranked_gain(points[needed], prevalence) @ factor[needed] + prevalence * (~assessed).sum()
