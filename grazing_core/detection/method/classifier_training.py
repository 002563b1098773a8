"""Fits the classifier: ridge regressions, whose penalty and context are chosen on inner folds.

Least squares with both answers weighted alike is Fisher's discriminant. On held-out regions it ranks better
than logistic regression, and its closed form makes the inner folds cheap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from grazing_core.detection.method.classifier import (
    FEATURE_LIMIT,
    QUESTIONS,
    Classifier,
    Question,
    Regressions,
    inputs,
)
from grazing_core.detection.method.context import Context, Tally, mean_around
from grazing_core.evaluation.calibration import Platt
from grazing_core.evaluation.scaling import Scaling

# Large fields and strict cloud masks also steady a series, so a very steady one says no more about use.
# These features count no lower than this, in standard deviations.
LOWEST = {"tone": -0.75, "shape steepest fall": -1.5}
# The candidates. A longer memory would hide the first season without use.
PENALTIES = (3.0, 10.0, 30.0, 100.0, 300.0)
MEMORIES = (0.0, 0.4, 0.8)
# Each region gets an offset that is then dropped, so that no weight learns where a field is.
OFFSET_PENALTY = 0.1
FEWEST_OF_EACH = 2
# The step from one answer to the other, which makes a score about as large as log odds.
ANSWER_SCALE = 4.0
# The ranking is never reversed, and a few rows that separate cleanly give no certainty.
SLOPES = (0.01, 2.5)
_SURE_LOG_ODDS, _TINY = 40.0, 1e-9


@dataclass(frozen=True)
class _Sample:
    """The labelled rows, for one question. They have weight, region, group and the inner fold."""

    rows: pd.DataFrame
    truth: np.ndarray

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        """The folds that the other rows can predict."""
        folds = (self.rows["fold"].to_numpy() == fold for fold in self.rows["fold"].unique())
        return [held for held in folds if _is_learnable(self.truth[~held])]

    @cached_property
    def regions(self) -> np.ndarray:
        """(row, region): 1 where the row lies."""
        return pd.get_dummies(self.rows["region"]).to_numpy(float)

    def weights(self, design: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
        """(fit, input, penalty): without each of `held_out`, and last from all rows.

        They solve (X' B X + penalty I) w = X' B y, where B gives each answer half of the weight.
        """
        root = np.sqrt(0.5 / np.where(self.truth, self.truth.mean(), 1 - self.truth.mean()))
        table = root[:, None] * np.column_stack([design, self.regions, ANSWER_SCALE * self.truth])
        whole, width = table.T @ table, design.shape[1]
        products = np.array([*(whole - table[held].T @ table[held] for held in self.held_out), whole])
        is_input = np.arange(len(whole) - 1) < width
        ridges = (np.diag(np.where(is_input, penalty, OFFSET_PENALTY)) for penalty in penalties)
        solved = [np.linalg.solve(products[:, :-1, :-1] + ridge, products[:, :-1, -1:]) for ridge in ridges]
        return np.concatenate(solved, axis=2)[:, :width]

    def out_of_fold(self, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(row, penalty). Rows that the others cannot predict are scored by the fit to all."""
        scores = _in_sample(design, weights)
        for held, fitted in zip(self.held_out, weights[:-1], strict=True):
            scores[held] = design[held] @ fitted
        return scores

    def log_likelihood(self, scores: np.ndarray) -> np.ndarray:
        """-n log(1 - r^2) / 2, for each column's correlation r with the truth within regions.

        The seasons and fields of a site are not independent, so n counts the groups.
        """
        step, scatter = self._separation(scores)
        explained = step.clip(0) ** 2 * self._within_regions(self.truth).var()
        return np.asarray(self.rows["group"].nunique() * np.log1p(explained / scatter) / 2)

    def curve(self, held_out: np.ndarray, fitted: np.ndarray) -> Platt:
        """The slope is that for two normal classes, step / scatter, on scores out of fold.

        The intercept makes the weighted mean chance equal the weighted share of true rows.
        """
        from scipy.optimize import brentq

        step, scatter = self._separation(held_out)
        slope, weight = float(np.clip(step / scatter, *SLOPES)[0]), self.rows["weight"].to_numpy(float)
        log_odds = slope * fitted[:, 0]
        reach = np.abs(log_odds).max() + _SURE_LOG_ODDS
        return Platt(
            slope, brentq(lambda bias: weight @ (expit(log_odds + bias) - self.truth), -reach, reach)
        )

    def _separation(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column: the step between the two answers' means, and the variance around those."""
        scores, truth = self._within_regions(scores), self._within_regions(self.truth)
        step = truth[:, 0] @ scores / max((truth**2).sum(), _TINY)
        return step, (scores - truth * step).var(axis=0) + _TINY

    def _within_regions(self, values: np.ndarray) -> np.ndarray:
        table, counts = values.reshape(len(values), -1), self.regions.sum(axis=0).clip(1)
        return table - self.regions @ (self.regions.T @ table / counts[:, None])


@dataclass(frozen=True)
class _Inputs:
    """Of all rows at one horizon: their own, and their neighbours' mean."""

    own: np.ndarray
    around: np.ndarray

    def only(self, columns: np.ndarray) -> "_Inputs":
        return _Inputs(self.own[:, columns], self.around[:, columns])


@dataclass(frozen=True)
class _Answer:
    """One question's context, and for each horizon its weights and its curve."""

    context: Context
    weights: np.ndarray
    curves: list[Platt]


def fit_classifier(features: Sequence[pd.DataFrame], rows: pd.DataFrame) -> Classifier:
    """`features` has a table for each horizon, and `rows` matches each of them.

    `rows` has field_id, year, longitude, latitude and `typical`, and with a label also weight, region, group
    and the inner fold. Rows without a label serve as neighbours and as earlier seasons.
    """
    names, known = features[-1].columns, rows["label"].notna().to_numpy()
    scalings = [Scaling.fit(table[known]) for table in features]
    lowest = np.select([names.str.startswith(name) for name in LOWEST], list(LOWEST.values()), -FEATURE_LIMIT)
    lowest = lowest.astype(np.float32)
    own = [inputs(table, scaling, lowest) for table, scaling in zip(features, scalings, strict=True)]
    horizons = [_Inputs(values, mean_around(values, rows)) for values in own]
    answers = [_answer(asked, names, horizons, rows) for asked in QUESTIONS.values()]
    regressions = (
        Regressions(
            scaling,
            np.array([answer.weights[number] for answer in answers], np.float32),
            np.array([answer.curves[number].slope for answer in answers]),
            np.array([answer.curves[number].intercept for answer in answers]),
        )
        for number, scaling in enumerate(scalings)
    )
    context = Context(
        np.array([answer.context.shared for answer in answers]),
        np.array([answer.context.memory for answer in answers]),
    )
    return Classifier(tuple(names), lowest, tuple(regressions), context)


def _answer(asked: Question, names: pd.Index, horizons: Sequence[_Inputs], rows: pd.DataFrame) -> _Answer:
    known, named = rows["label"].notna().to_numpy(), names.str.startswith(asked.features)
    sample = _Sample(rows[known], asked.truth(rows["label"][known]).to_numpy())
    read = np.append(named, named & asked.reads_sizes)
    weights = np.zeros((len(horizons), len(read)))
    if not _is_learnable(sample.truth):
        share = (sample.truth.sum() + 0.5) / (len(sample.truth) + 1)
        return _Answer(_context(0, 0), weights, [Platt(0, float(logit(share)))] * len(horizons))

    whole = horizons[-1].only(read)
    context, penalty = _tuned(whole, rows, sample, asked.shared)
    earlier = context.earlier(whole.own, whole.around, rows)
    parts = [horizon.only(read) for horizon in horizons]
    designs = [context.tally(part.own, part.around, earlier).level[known] for part in parts]
    fits = [sample.weights(design, [penalty]) for design in designs]
    weights[:, read] = [fitted[-1, :, 0] for fitted in fits]

    def in_use(score: Callable[[np.ndarray, np.ndarray], np.ndarray], horizon: int) -> np.ndarray:
        """Earlier seasons are scored by the weights for whole seasons, whatever the horizon."""
        part, past = parts[horizon], Tally(score(earlier.total[known], fits[-1]), earlier.weight[known, :1])
        own, around = (score(values[known], fits[horizon]) for values in (part.own, part.around))
        return context.tally(own, around, past.at_least(asked.lowest_past)).level

    curves = [
        sample.curve(in_use(sample.out_of_fold, horizon), in_use(_in_sample, horizon))
        for horizon in range(len(horizons))
    ]
    return _Answer(context, weights, curves)


def _in_sample(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(design @ weights[-1])


def _tuned(
    whole: _Inputs, rows: pd.DataFrame, sample: _Sample, shared: Sequence[float]
) -> tuple[Context, float]:
    """The context and the penalty, as the means of the candidates, weighted by their likelihood out of fold.

    With a few dozen fields of one answer, which single candidate does best is mostly chance.
    """
    known, likelihoods = rows["label"].notna().to_numpy(), []
    for candidate in product(shared, MEMORIES):
        context = _context(*candidate)
        earlier = context.earlier(whole.own, whole.around, rows)
        design = context.tally(whole.own, whole.around, earlier).level[known]
        likelihoods.append(
            sample.log_likelihood(sample.out_of_fold(design, sample.weights(design, PENALTIES)))
        )
    candidates = np.array(list(product(shared, MEMORIES, np.log(PENALTIES))))
    share, memory, log_penalty = softmax(np.concatenate(likelihoods)) @ candidates
    return _context(share, memory), float(np.exp(log_penalty))


def _context(shared: float, memory: float) -> Context:
    return Context(np.array(shared, float), np.array(memory, float))


def _is_learnable(truth: np.ndarray) -> bool:
    return bool(min(truth.sum(), (~truth).sum()) >= FEWEST_OF_EACH)
