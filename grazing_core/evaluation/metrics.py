"""Scores of two-class predictions. One that is undefined is NaN, never zero."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Confusion:
    true_positive: int
    false_negative: int
    false_positive: int
    true_negative: int

    def swapped(self) -> "Confusion":
        """With the other class as the positive one."""
        return Confusion(self.true_negative, self.false_positive, self.false_negative, self.true_positive)


def confusion(truth: ArrayLike, predicted: ArrayLike) -> Confusion:
    actual, said = np.asarray(truth, bool), np.asarray(predicted, bool)
    cells = (actual & said, actual & ~said, ~actual & said, ~actual & ~said)
    return Confusion(*(int(cell.sum()) for cell in cells))


def binary_metrics(counts: Confusion) -> dict[str, float]:
    """Precision, recall and F1 of the positive class, accuracy and Cohen's kappa."""
    hit, miss, alarm, rest = (
        counts.true_positive,
        counts.false_negative,
        counts.false_positive,
        counts.true_negative,
    )
    chance = (hit + alarm) * (alarm + rest) + (hit + miss) * (miss + rest)
    return {
        "precision": _ratio(hit, hit + alarm),
        "recall": _ratio(hit, hit + miss),
        "f1": _ratio(2 * hit, 2 * hit + alarm + miss),
        "accuracy": _ratio(hit + rest, hit + miss + alarm + rest),
        "kappa": _ratio(2 * (hit * rest - miss * alarm), chance),
    }


def paper_metrics(counts: Confusion) -> dict[str, float]:
    """The grazing paper's eight. Grazed is the positive class. F1, precision and recall are class means."""
    grazed, idle = binary_metrics(counts), binary_metrics(counts.swapped())
    return {
        "accuracy": grazed["accuracy"],
        **{name: (grazed[name] + idle[name]) / 2 for name in ("f1", "precision", "recall")},
        "precision_grazed": grazed["precision"],
        "precision_no_activity": idle["precision"],
        "recall_grazed": grazed["recall"],
        "recall_no_activity": idle["recall"],
    }


def mcnemar(only_first_right: int, only_second_right: int) -> tuple[float, float]:
    """McNemar's statistic, with the continuity correction, and its p-value."""
    discordant = only_first_right + only_second_right
    statistic = max(abs(only_first_right - only_second_right) - 1, 0) ** 2 / max(discordant, 1)
    return statistic, math.erfc(math.sqrt(statistic / 2))


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive outscores a negative. Rows without a score are left out."""
    ranks = pd.Series(np.asarray(scores, float)).rank().to_numpy()
    positive = np.asarray(truth, bool)[~np.isnan(ranks)]
    ranks, count = ranks[~np.isnan(ranks)], int(positive.sum())
    return _ratio(ranks[positive].sum() - count * (count + 1) / 2, count * (len(ranks) - count))


def grouped_auc(truth: ArrayLike, scores: ArrayLike, groups: ArrayLike) -> float:
    """AUC within each group, weighted by its rarer class, so that telling the groups apart earns nothing."""
    rows = pd.DataFrame(
        {"truth": np.asarray(truth, bool), "score": np.asarray(scores), "group": np.asarray(groups)}
    )
    total = weights = 0.0
    for _, group in rows.dropna(subset="score").groupby("group", dropna=False):
        if weight := min(group["truth"].sum(), (~group["truth"]).sum()):
            total += weight * auc(group["truth"], group["score"])
            weights += weight
    return _ratio(total, weights)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan
