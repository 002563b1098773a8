"""Predicting every sample with models that never saw it: scores, importance, and the choice of a model."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.evaluation import comparison, folds
from grazing_core.evaluation.folds import SPATIAL, TEN_FOLD, Split
from grazing_core.evaluation.metrics import binary_metrics, confusion, mcnemar
from grazing_core.grassland.method.catalogue import DEFAULT, EXPERIMENTS, KINDS
from grazing_core.grassland.method.classifiers import Classifier
from grazing_core.grassland.method.features import signal_of, signals_of, source_of, sources_of
from grazing_core.grassland.method.fitting import fit
from grazing_core.grassland.method.records import METRICS, USUAL_THRESHOLD, is_right

FOLDS = 5
# Next-door pixels share their 20 m bands and their radar speckle, so none may sit across a fold's edge.
BUFFER_M = 30
LEAST_PER_CLASS = 5
SHUFFLES = 3
MOST_SHUFFLED_SAMPLES = 500
# The paper's models lean on elevation and on one season's look, which hold only near their samples.
# A narrow win on the samples therefore does not replace the default.
WINNING_MARGIN = 0.03

_PREDICTED = ["sample", "model", "protocol", "fold", "grass", "p_grass"]


@dataclass(frozen=True)
class Trial:
    """A kind of classifier on some columns. An experiment's name is that of its feature group."""

    name: str
    kind: str
    columns: tuple[str, ...]

    def fit(self, features: pd.DataFrame, grass: np.ndarray, blocks: np.ndarray, seed: int) -> Classifier:
        return fit(self.kind, self.columns, as_array(features, self.columns), grass, blocks, seed)

    def is_scored_in(self, split: Split) -> bool:
        """As in the paper, the experiments have no 10-fold score."""
        return self.name in KINDS or split.protocol != TEN_FOLD


@dataclass(frozen=True)
class Validation:
    predictions: pd.DataFrame  # sample, model, protocol, fold, grass, p_grass
    importance: pd.DataFrame  # model, feature, accuracy_lost, spread, source

    def __add__(self, other: Validation) -> Validation:
        return Validation(
            pd.concat([self.predictions, other.predictions], ignore_index=True),
            pd.concat([self.importance, other.importance], ignore_index=True),
        )


def as_array(features: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    return features[list(columns)].to_numpy("f4")


def check_classes(grass: np.ndarray) -> None:
    if min(grass.sum(), (~grass).sum()) < LEAST_PER_CLASS:
        raise InputError(
            f"The usable samples are {grass.sum():,} of grass and {(~grass).sum():,} of other cover. A model "
            f"needs at least {LEAST_PER_CLASS} of each, and a good one hundreds. Check --grass, or add some."
        )


def balanced_rows(grass: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """About `limit` rows at random, in the classes' proportions, but never too few of a rare class."""
    generator = np.random.default_rng(seed)
    classes = (np.flatnonzero(grass), np.flatnonzero(~grass))
    counts = (max(round(limit * len(rows) / max(len(grass), 1)), 2 * LEAST_PER_CLASS) for rows in classes)
    return np.sort(np.concatenate([generator.permutation(rows)[:n] for rows, n in zip(classes, counts)]))


def blocks_of(samples: gpd.GeoDataFrame, block_m: float | None) -> tuple[np.ndarray, float | None]:
    """Each sample's block, and the blocks' side. Blocks that a `block` column names have no side."""
    if "block" in samples:
        return np.unique(samples["block"].to_numpy(str), return_inverse=True)[1], None
    blocks, side = folds.spatial_blocks(samples.geometry, FOLDS, together=samples["group"], side_m=block_m)
    if block_m and not blocks.any():
        raise InputError(f"All samples lie in one block of {side:,.0f} m. Choose a smaller --block-size.")
    return blocks, side


def block_splits(samples: gpd.GeoDataFrame, seed: int) -> list[Split]:
    fold = folds.spatial_folds(samples.geometry, FOLDS, samples["block"], samples["grass"], seed)
    return folds.spatial_splits(samples.geometry, fold, BUFFER_M)


def model_trials(columns: Collection[str]) -> list[Trial]:
    """Each kind of classifier on the columns that exist, unless that leaves it without the leading source."""
    trials = [Trial(kind, kind, _among(KINDS[kind].columns, columns)) for kind in KINDS]
    return [trial for trial in trials if sources_of(trial.columns)[:1] == sources_of(columns)[:1]]


def experiment_trials(columns: Collection[str]) -> list[Trial]:
    """The paper's random forest on each group of features that exists."""
    trials = [Trial(name, "rf", _among(group, columns)) for name, group in EXPERIMENTS.items()]
    return [trial for trial in trials if trial.columns]


def _among(wanted: Sequence[str], columns: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in wanted if name in columns)


def validate(
    tasks: Sequence[tuple[Trial, Split]], features: pd.DataFrame, grass: np.ndarray, seed: int, stage: str
) -> Validation:
    """Each trial on its split. The index of `features` numbers the samples."""
    candidates = [
        (trial.name, partial(_held_out, trial, features, grass, seed), split) for trial, split in tasks
    ]
    held_out = comparison.out_of_fold(candidates, stage).reset_index(names="sample")
    return Validation(held_out[_PREDICTED], _importance(held_out))


def _held_out(
    trial: Trial, features: pd.DataFrame, grass: np.ndarray, seed: int, split: Split
) -> pd.DataFrame:
    known, result = grass[split.train], pd.DataFrame({"grass": grass[split.test]}, features.index[split.test])
    if len(np.unique(known)) < 2:
        # All samples of one class lie in the held-out block. Leaving the block out would flatter the score.
        return result.assign(p_grass=float(known.any()))
    classifier = trial.fit(features.iloc[split.train], known, split.groups, seed)
    unseen = as_array(features, classifier.columns)[split.test]
    result["p_grass"] = classifier.predict(unseen)
    if split.protocol != SPATIAL or trial.name not in KINDS:
        return result
    return result.join(_permutation_losses(classifier, unseen, result["grass"], seed))


def _permutation_losses(
    classifier: Classifier, features: np.ndarray, grass: pd.Series, seed: int
) -> pd.DataFrame:
    """For each signal, how much less often a sample is right once the signal's columns are shuffled."""
    generator = np.random.default_rng(seed)
    rows = generator.permutation(len(grass))[:MOST_SHUFFLED_SAMPLES]
    features, truth = features[rows], grass.to_numpy()[rows]
    right = (classifier.predict(features) >= USUAL_THRESHOLD) == truth
    orders = np.array([generator.permutation(len(rows)) for _ in range(SHUFFLES)])
    losses = {}
    for signal in signals_of(classifier.columns):
        own = np.array([signal_of(name) == signal for name in classifier.columns])
        p_grass = classifier.predict(np.concatenate(np.where(own, features[orders], features)))
        losses[signal] = right - ((p_grass.reshape(orders.shape) >= USUAL_THRESHOLD) == truth).mean(axis=0)
    return pd.DataFrame(losses, grass.index[rows])


def _importance(held_out: pd.DataFrame) -> pd.DataFrame:
    """Permutation importance (Breiman 2001), with its standard error across folds."""
    signals = held_out.columns.difference(_PREDICTED)
    losses = held_out.melt(["model", "fold"], signals, "feature", "lost").dropna()
    keys = ["model", "feature"]
    table = losses.groupby(keys)["lost"].mean().to_frame("accuracy_lost")
    table["spread"] = losses.groupby([*keys, "fold"])["lost"].mean().groupby(keys).sem()
    return table.reset_index().assign(source=lambda rows: rows["feature"].map(source_of))


def score_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and protocol, with the metrics and the confusion counts."""
    rows = []
    for (model, protocol), held_out in predictions.groupby(["model", "protocol"], sort=False):
        counts = confusion(held_out["grass"], held_out["p_grass"] >= USUAL_THRESHOLD)
        metrics = binary_metrics(counts)
        scores = {name: metrics[name] for name in METRICS}
        rows.append({"model": model, "protocol": protocol, **scores, **asdict(counts)})
    return pd.DataFrame(rows)


def mcnemar_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """Every pair of models, on the samples that both predicted from the same spatial folds."""
    right = _right_in_blocks(predictions)
    rows = []
    for first, second in combinations(right, 2):
        only = int((right[first] & ~right[second]).sum()), int((right[second] & ~right[first]).sum())
        rows.append((first, second, *only, *mcnemar(*only)))
    columns = ["first", "second", "only_first_right", "only_second_right", "statistic", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def choose(predictions: pd.DataFrame, blocks: np.ndarray) -> tuple[str, str]:
    """The model to map with, and why. `blocks` has each sample's."""
    right = _right_in_blocks(predictions)
    accuracies = {kind: partial(_share, right[kind].to_numpy()) for kind in right}
    choice = comparison.choose(accuracies, blocks[right.index], DEFAULT, WINNING_MARGIN)
    if choice.name == next(iter(choice.scores)):
        return choice.name, "it scored best in spatial blocks"
    return choice.name, "no other model was clearly better in spatial blocks"


def _share(right: np.ndarray, rows: np.ndarray) -> float:
    return float(right[rows].mean())


def _right_in_blocks(predictions: pd.DataFrame) -> pd.DataFrame:
    held_out = predictions[(predictions["protocol"] == SPATIAL) & predictions["model"].isin(KINDS)]
    table = held_out.assign(right=is_right(held_out)).pivot(index="sample", columns="model", values="right")
    return table[[name for name in KINDS if name in table]]
