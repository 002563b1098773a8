"""Fitting the four classifiers. Scaling and tuning see only the samples that are passed in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import compress, product
from typing import Any

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from grazing_core.evaluation.scaling import Scaling
from grazing_core.grassland.method.classifiers import (
    EVEN_BLEND,
    FARTHEST_DEVIATION,
    Classifier,
    margin,
    radial_kernel,
)
from grazing_core.grassland.method.features import are_untimed
from grazing_core.grassland.method.forest import Forest
from grazing_core.grassland.method.forest_search import best_forest_settings

# The paper's grid for the support vector machine.
COSTS = (1, 10, 100)
GAMMAS = (None, 0.1, 0.5, 1.0)  # None: the linear kernel
STEEPNESSES = np.geomspace(0.25, 16, 25)

EXTRA_TREES, TRIAL_TREES, EXTRA_MIN_LEAF = 100, 25, 2
LOGISTIC_COST = 0.03
# The regression never reads monthly values, so it counts for less where they matter.
TIMED_BLEND = np.array([0.25], np.float32)
# The share of the held-out squared error that monthly values must remove.
LEAST_TIMING_GAIN = 0.04

INNER_FOLDS = 3
MOST_TUNING_SAMPLES = 1500
MOST_KERNEL_SAMPLES = 4000  # a kernel machine's memory grows with the square of this


@dataclass(frozen=True)
class _Samples:
    """Standardised features, and the pairs of training and held-out rows to tune on."""

    columns: Sequence[str]
    features: np.ndarray
    grass: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]
    seed: int


@dataclass(frozen=True)
class _Fitted:
    """`reads` marks the columns that the estimator uses, if not all."""

    arrays: dict[str, np.ndarray]
    tuned: dict[str, Any] = field(default_factory=dict)
    reads: np.ndarray | None = None


def fit(
    kind: str, columns: Sequence[str], features: np.ndarray, grass: np.ndarray, blocks: np.ndarray, seed: int
) -> Classifier:
    """Fit one kind of classifier. Tuning holds out whole `blocks` (a number per sample)."""
    scaling = Scaling.fit(features)
    splits = list(_inner_splits(grass, blocks, seed))
    # Checking the same constants for each of thousands of trees takes as long as growing a small one.
    with sklearn.config_context(skip_parameter_validation=True):
        fitted = _FITTERS[kind](_Samples(columns, scaling(features, FARTHEST_DEVIATION), grass, splits, seed))
    reads = np.ones(len(columns), bool) if fitted.reads is None else fitted.reads
    arrays = {"mean": scaling.mean[reads], "spread": scaling.spread[reads], **fitted.arrays}
    return Classifier(kind, tuple(compress(columns, reads)), arrays, fitted.tuned)


def _inner_splits(
    grass: np.ndarray, blocks: np.ndarray, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rows = _at_most(len(grass), MOST_TUNING_SAMPLES, seed)
    folds = np.unique(blocks[rows], return_inverse=True)[1] % INNER_FOLDS
    for fold in np.unique(folds):
        train, test = rows[folds != fold], rows[folds == fold]
        if len(np.unique(grass[train])) == 2:
            yield train, test


def _at_most(count: int, limit: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(count)[:limit])


def _tree_seeds(seed: int, trees: int) -> np.ndarray:
    """The seeds that scikit-learn's forests give their trees.

    The trees are fitted one by one, because those forests reset the warning filters, which is not safe in
    threads. The result is the same.
    """
    return np.random.RandomState(seed).randint(np.iinfo(np.int32).max, size=trees)


def _fit_seasonal(samples: _Samples) -> _Fitted:
    """Extra trees and a logistic regression, averaged: they err in different places.

    Both read statistics of the year. The trees also get each month's value if held-out blocks show a gain.
    """
    features, grass = samples.features, samples.grass
    untimed = are_untimed(samples.columns)
    is_timed = not untimed.all() and _timing_helps(samples, untimed)
    reads = untimed | is_timed
    forest = _extra_trees(features[:, reads], grass, EXTRA_TREES, samples.seed)
    regression = LogisticRegression(C=LOGISTIC_COST, solver="newton-cholesky")
    line = _linear(regression.fit(features[:, untimed].astype(float), grass))
    weights = np.zeros(len(untimed), np.float32)
    weights[untimed] = line["weights"]
    blend = {"weights": weights[reads], "linear_share": TIMED_BLEND if is_timed else EVEN_BLEND}
    return _Fitted(vars(forest) | line | blend, {"timing": is_timed}, reads)


def _timing_helps(samples: _Samples, untimed: np.ndarray) -> bool:
    def held_out_error(features: np.ndarray) -> float:
        error = 0.0
        for train, test in samples.splits:
            forest = _extra_trees(features[train], samples.grass[train], TRIAL_TREES, samples.seed)
            error += float(((forest.predict(features[test]) - samples.grass[test]) ** 2).sum())
        return error

    timed_error, untimed_error = map(held_out_error, (samples.features, samples.features[:, untimed]))
    return timed_error < (1 - LEAST_TIMING_GAIN) * untimed_error


def _extra_trees(features: np.ndarray, grass: np.ndarray, count: int, seed: int) -> Forest:
    """Extremely randomised trees (Geurts et al. 2006)."""
    # Making a generator takes longer than growing a small tree, so one is seeded again for each.
    random, trees = np.random.RandomState(), []
    for own in _tree_seeds(seed, count):
        random.seed(own)
        tree = ExtraTreeClassifier(min_samples_leaf=EXTRA_MIN_LEAF, random_state=random)
        trees.append(tree.fit(features, grass, check_input=False))
    return Forest.from_sklearn(trees)


def _fit_forest(samples: _Samples) -> _Fitted:
    """scikit-learn's random forest (Breiman 2001), with the best settings of the paper's grid."""
    best = best_forest_settings(samples.features, samples.grass, samples.splits, samples.seed)
    count, trees = len(samples.grass), []
    for own in _tree_seeds(samples.seed, best.trees):
        draws = np.bincount(np.random.RandomState(own).randint(count, size=count), minlength=count)
        tree = DecisionTreeClassifier(
            max_leaf_nodes=best.max_leaves,
            min_samples_leaf=best.min_leaf,
            max_features=best.per_split,
            random_state=own,
        )
        trees.append(tree.fit(samples.features, samples.grass, draws.astype(float), check_input=False))
    return _Fitted(vars(Forest.from_sklearn(trees)), asdict(best))


def _fit_svm(samples: _Samples) -> _Fitted:
    """A support vector machine with the best kernel and cost of the paper's grid."""
    features, grass = samples.features, samples.grass
    margins = np.zeros((len(GAMMAS), len(COSTS), len(grass)))
    tested = np.zeros(len(grass), bool)
    for (train, test), (option, gamma) in product(samples.splits, enumerate(GAMMAS)):
        machines = _machines(features[train], grass[train], gamma, COSTS)
        margins[option][:, test] = [margin(machine, features[test]) for machine in machines]
        tested[test] = True
    toward_truth = margins[..., tested] * np.where(grass[tested], 1, -1)
    right = (toward_truth > 0).sum(axis=-1)
    option, cost = map(int, np.unravel_index(right.argmax(), right.shape))
    gamma = GAMMAS[option]
    rows = _at_most(len(grass), MOST_KERNEL_SAMPLES if gamma else len(grass), samples.seed)
    (machine,) = _machines(features[rows], grass[rows], gamma, [COSTS[cost]])
    # Margins become probabilities through a curve without an offset, which keeps the machine's boundary.
    losses = np.logaddexp(0, -STEEPNESSES[:, None] * toward_truth[option, cost]).sum(axis=1)
    tuned = {"kernel": "rbf" if gamma else "linear", "cost": COSTS[cost], "gamma": gamma}
    return _Fitted({**machine, "steepness": STEEPNESSES[[losses.argmin()]].astype(np.float32)}, tuned)


def _machines(
    features: np.ndarray, grass: np.ndarray, gamma: float | None, costs: Sequence[int]
) -> list[dict[str, np.ndarray]]:
    if gamma is None:
        # In the primal, with the squared hinge: libsvm can take minutes on a linear kernel at cost 100.
        return [_linear(LinearSVC(C=cost, dual=False, tol=1e-3).fit(features, grass)) for cost in costs]
    kernel = radial_kernel(features, features, gamma).astype(float)
    machines = [SVC(kernel="precomputed", C=cost).fit(kernel, grass) for cost in costs]
    return [
        {
            "vectors": features[machine.support_],
            "weights": machine.dual_coef_[0].astype(np.float32),
            "intercept": machine.intercept_.astype(np.float32),
            "gamma": np.array([gamma], np.float32),
        }
        for machine in machines
    ]


def _linear(estimator: Any) -> dict[str, np.ndarray]:
    weights, intercept = estimator.coef_[0], estimator.intercept_
    return {"weights": weights.astype(np.float32), "intercept": intercept.astype(np.float32)}


def _fit_cnn(samples: _Samples) -> _Fitted:
    from grazing_core.grassland.method import cnn

    return _Fitted(cnn.train(samples.features, samples.grass, samples.seed))


_FITTERS: dict[str, Callable[[_Samples], _Fitted]] = {
    "seasonal": _fit_seasonal,
    "rf": _fit_forest,
    "svm": _fit_svm,
    "cnn": _fit_cnn,
}
