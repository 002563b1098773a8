"""Scoring candidate models on rows that they never saw, and choosing between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from grazing_core.evaluation.folds import Split
from grazing_core.execution import map_tasks

_JACKKNIFE_PARTS = 25

# Fits to `split.train`, and returns its predictions for those of `split.test` that it can score, indexed
# by row number.
Candidate = Callable[[Split], pd.DataFrame]
# A model's score, higher being better, on the held-out rows that a mask selects.
Score = Callable[[np.ndarray], float]


def out_of_fold(trials: Sequence[tuple[str, Candidate, Split]], stage: str) -> pd.DataFrame:
    """All held-out predictions, indexed by row number, with the `model`, `protocol` and `fold` of each."""
    return pd.concat(map_tasks(_held_out, trials, stage))


def _held_out(trial: tuple[str, Candidate, Split]) -> pd.DataFrame:
    name, candidate, split = trial
    return candidate(split).assign(model=name, protocol=split.protocol, fold=split.fold)


@dataclass(frozen=True)
class Estimate:
    """A score, or a difference of scores, with its 95% interval. The bounds are NaN with one group only."""

    value: float
    low: float
    high: float


def jackknife(score: Score, groups: ArrayLike) -> Estimate:
    """Whole groups are left out in turn, because the rows of one site succeed and fail together.

    With n parts, the variance is (n - 1) times that of the n scores, and the interval is Student's.
    """
    part = pd.factorize(np.asarray(groups))[0] % _JACKKNIFE_PARTS
    scores = pd.Series([score(part != left_out) for left_out in np.unique(part)]).dropna()
    margin = stdtrit(len(scores) - 1, 0.975) * ((len(scores) - 1) * scores.var(ddof=0)) ** 0.5
    whole = score(part >= 0)
    return Estimate(whole, whole - margin, whole + margin)


def lead(first: Score, second: Score, groups: ArrayLike) -> Estimate:
    """By how much the first outscores the second on the same rows."""
    return jackknife(lambda rows: first(rows) - second(rows), groups)


@dataclass(frozen=True)
class Choice:
    """`scores` run from the best down. `lead` is the best's over the default, or else over the second."""

    name: str
    scores: dict[str, float]
    lead: Estimate | None


def choose(
    scores: Mapping[str, Score], groups: ArrayLike, default: str | None = None, margin: float = 0.0
) -> Choice:
    """The highest score. A `default` gives way only to a lead of `margin` that is not down to chance."""
    every_row = np.ones(len(np.asarray(groups)), bool)
    found = {name: score(every_row) for name, score in scores.items()}
    best, *rest = ranked = sorted(found, key=lambda name: -np.nan_to_num(found[name], nan=-np.inf))
    found = {name: found[name] for name in ranked}
    if not rest:
        return Choice(best, found, None)
    if default not in rest:
        return Choice(best, found, lead(scores[best], scores[rest[0]], groups))
    ahead = lead(scores[best], scores[default], groups)
    return Choice(best if ahead.value >= margin and ahead.low > 0 else default, found, ahead)
