"""What the visits showed: hit rates, the lift, and the rate among all eligible fields.

The inputs are a plan's selection (see `design.select`) with a column `found`: 1 for a find, 0 for a field
in use, NaN where no visit was made.

The hypergeometric tail is summed here from `scipy.special`. `scipy.stats.hypergeom` gives the same bounds,
but loading it takes `grazing outcomes` on 100,000 fields from 0.7 s to 1.1 s.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaln

from grazing_core.inspection.method.design import PARTS, RISK
from grazing_core.inspection.method.forecast import TAILS
from grazing_core.labels import NOT_GRASS, SEEN, Find

_TAIL = TAILS[0]


@dataclass(frozen=True)
class PartResult:
    planned: int
    visited: int
    finds: int
    hit_rate: float | None


@dataclass(frozen=True)
class Rate:
    """The share of eligible fields that are finds, with 95% intervals.

    `low` to `high` assumes nothing about visits that were not made, since a refused or skipped visit may
    well be a find. The `if_alike` pair takes the random visits made to be typical of those planned.
    """

    estimate: float
    low: float
    high: float
    low_if_alike: float
    high_if_alike: float


@dataclass(frozen=True)
class Lift:
    """The risk part's hit rate over the rate among all fields; no `high` where that rate may be zero."""

    estimate: float
    low: float
    high: float | None


@dataclass(frozen=True)
class SeasonResult:
    """`undecided` has the ids of the visited fields that count as no find only because a rule is open."""

    parts: dict[str, PartResult]
    rate: Rate | None
    lift: Lift | None
    undecided: tuple[str, ...] = ()

    @property
    def visited_parts(self) -> dict[str, PartResult]:
        return {name: part for name, part in self.parts.items() if part.visited}


def is_find(outcomes: pd.Series, find: Find, declared_grass: pd.Series | bool = False) -> pd.Series:
    """1, 0, or NaN for no outcome. Ploughed land or a crop is a find wherever grass was declared."""
    found = find.among(outcomes) | (outcomes.isin(NOT_GRASS) & declared_grass)
    return found.astype(float).where(outcomes.isin(SEEN))


def season_result(selection: pd.DataFrame) -> SeasonResult:
    parts = {part: _part_result(selection.loc[selection["selected_by"] == part, "found"]) for part in PARTS}
    rate, hit_rate = population_rate(selection), parts[RISK].hit_rate
    if rate is None or hit_rate is None or rate.estimate == 0:
        return SeasonResult(parts, rate, None)
    lift = Lift(hit_rate / rate.estimate, hit_rate / rate.high, hit_rate / rate.low if rate.low else None)
    return SeasonResult(parts, rate, lift)


def _part_result(found: pd.Series) -> PartResult:
    visited, finds = int(found.count()), int(found.sum())
    return PartResult(len(found), visited, finds, finds / visited if visited else None)


def visit_weights(selection: pd.DataFrame) -> pd.Series:
    """The number of eligible fields that each visited field stands for.

    That is one over its probability of selection, raised to make up for its part's visits not made.
    """
    picks = selection[(selection["visit"] > 0) | selection["found"].notna()]
    weight = 1 / picks["probability_of_selection"]
    made = picks["found"].notna()
    part = [picks["selected_by"], weight == 1]
    share_made = weight.where(made).groupby(part).transform("sum") / weight.groupby(part).transform("sum")
    return (weight / share_made)[made]


def population_rate(selection: pd.DataFrame) -> Rate | None:
    """The Horvitz-Thompson estimate, with bounds that hold for few visits and rare finds.

    None until a random visit has been made, for without one nothing speaks for the fields not picked.
    """
    is_certain = selection["probability_of_selection"] == 1
    certain = selection.loc[is_certain, "found"]
    drawn = selection[~is_certain & (selection["visit"] > 0)].groupby("site")["found"]
    size, visited, finds = (drawn.agg(how).to_numpy(float) for how in ("size", "count", "sum"))
    rest = int((~is_certain).sum())
    if not (visited.any() if rest else certain.notna().any()):
        return None

    # The largest site decides which bounds apply, drawn or not.
    single_fields = not selection.loc[~is_certain, "site"].duplicated().any()
    bounds = _hypergeometric_bounds if single_fields else _beta_bounds
    known_finds, known_in_use = finds.sum(), (visited - finds).sum()

    def interval(least: float, most: float, draws: int) -> tuple[float, float]:
        low, high = bounds(least, most, draws, rest) if rest else (0.0, 0.0)
        low, high = max(low, known_finds), min(high, rest - known_in_use)
        return (certain.sum() + low) / len(selection), (certain.fillna(1).sum() + high) / len(selection)

    seen = visited > 0
    seen_finds = (finds[seen] / visited[seen]).sum()
    low, high = interval((finds / size).sum(), (1 - (visited - finds) / size).sum(), len(size))
    alike = interval(seen_finds, seen_finds, int(seen.sum()))
    weight = visit_weights(selection)
    estimate = np.average(selection.loc[weight.index, "found"], weights=weight)
    return Rate(*map(float, (np.clip(estimate, low, high), low, high, *alike)))


def _hypergeometric_bounds(least: float, most: float, draws: int, fields: int) -> tuple[float, float]:
    """Exact bounds on the finds among `fields`, where a simple random sample held `least` to `most`."""
    in_use_at_least = _fewest(draws - round(most), draws, fields)
    return _fewest(round(least), draws, fields), fields - in_use_at_least


def _fewest(seen: int, draws: int, fields: int) -> int:
    """The fewest of a kind among `fields` under which drawing `seen` or more of them is still plausible."""

    def plausible(total: int) -> bool:
        counts = np.arange(max(seen, draws - (fields - total)), min(draws, total) + 1)
        ways = _log_choose(total, counts) + _log_choose(fields - total, draws - counts)
        return bool(np.exp(ways - _log_choose(fields, np.array(draws))).sum() > _TAIL)

    return bisect_left(range(fields + 1), True, key=plausible)


def _log_choose(n: int, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _beta_bounds(least: float, most: float, draws: int, fields: int) -> tuple[float, float]:
    """Clopper-Pearson bounds for holdings drawn by size, each counting once with its share of finds.

    Counting holdings and not fields keeps the bounds right when a whole holding shows no activity at once.
    """
    low = betaincinv(least, draws - least + 1, _TAIL) if least > 0 else 0.0
    high = betaincinv(most + 1, draws - most, 1 - _TAIL) if most < draws else 1.0
    return low * fields, high * fields
