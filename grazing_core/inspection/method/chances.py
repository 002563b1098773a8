"""Each field's chance of being a find, and the order in which fields deserve a visit.

A chance is the model's own probability wherever it gives one, so that a forecast is the sum of what the
verdicts show. Chances never rise along the order, so ranking can lose neither to flags nor to luck.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from grazing_core.evaluation.calibration import LEAST_CHANCE
from grazing_core.labels import CANNOT_TELL, NOT_ASSESSABLE, NOT_GRASSLAND, OK, SUSPECT, Find

RANKED, FLAGGED, AT_RANDOM = POLICIES = ("ranked", "flagged", "random")
# The share of real grass that is judged not grassland, averaged over five public sets (0 to 1.7%).
WRONGLY_NOT_GRASS = 0.01

# Added to a priority, it puts a field ahead of every risk.
_AHEAD = 2.0
_WIDEST_SHIFT, _HALVINGS = 30.0, 40


class Basis(IntEnum):
    """Where a chance comes from, which decides how much doubt it carries."""

    CALIBRATED = 0
    RANKED_ONLY = 1
    NOT_RANKED = 2
    NOT_GRASS = 3


def with_chances(fields: pd.DataFrame, find: Find, threshold: float, prevalence: float) -> pd.DataFrame:
    """Add `chance`, `basis` and `priority` (higher first; NaN is never picked for its risk).

    `fields` has the verdicts after desk review, and `declared_grass`. A field with a risk but no probability
    is a find at the `prevalence`: its ranking has not been validated, so no gain is promised from it.
    """
    status, risk = fields["status"], fields["risk"]
    probability = find.chance(fields).where(risk.notna())
    reviewed = fields["reviewed_by"] != ""
    suspected = reviewed & (status == SUSPECT)
    not_grass = (status == NOT_GRASSLAND) & fields["declared_grass"]
    # Without a probability, a field is ok because a cut was seen on it.
    cleared = ((reviewed | probability.isna()) & status.isin([OK, NOT_ASSESSABLE])) | (
        status == NOT_GRASSLAND
    )
    basis = np.select(
        [not_grass, suspected, cleared | risk.isna(), probability.isna()],
        [Basis.NOT_GRASS, Basis.CALIBRATED, Basis.NOT_RANKED, Basis.RANKED_ONLY],
        Basis.CALIBRATED,
    )
    chance = probability.clip(LEAST_CHANCE, 1 - LEAST_CHANCE).fillna(prevalence)
    if not_grass.any():
        chance[not_grass] = _rightly_not_grass(fields)
    chance = chance.mask(suspected, chance.clip(lower=threshold))

    return _ranked(fields, chance, basis, risk.mask(suspected | not_grass, _AHEAD + chance), prevalence)


def with_rule_chances(fields: pd.DataFrame, prevalence: float) -> pd.DataFrame:
    """As `with_chances`, where a find is a broken rule. Reviews are in each field's `probability` already.

    A field that no `rule` covers can break none.
    """
    risk, covered = fields["risk"], fields["rule"] != ""
    unread = (fields["status"] == NOT_GRASSLAND) & (fields["rule_result"] == CANNOT_TELL)
    not_grass = unread & fields["declared_grass"] & risk.isna()
    basis = np.select(
        [not_grass, risk.isna(), fields["probability"].isna()],
        [Basis.NOT_GRASS, Basis.NOT_RANKED, Basis.RANKED_ONLY],
        Basis.CALIBRATED,
    )
    chance = fields["probability"].fillna(prevalence).where(covered, 0).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    if not_grass.any():
        chance[not_grass] = _rightly_not_grass(fields)
    return _ranked(fields, chance, basis, risk.mask(not_grass, chance), prevalence)


def _ranked(
    fields: pd.DataFrame, chance: pd.Series, basis: np.ndarray, priority: pd.Series, prevalence: float
) -> pd.DataFrame:
    ranked = basis != Basis.NOT_RANKED
    priority = priority.where(ranked)
    if ranked.any():
        chance[ranked] = _never_rising(chance[ranked].to_numpy(), priority[ranked].to_numpy())
        chance[~ranked] = chance[~ranked].clip(upper=min(prevalence, chance[ranked].mean()))
    return fields.assign(chance=chance, basis=basis, priority=priority)


def _rightly_not_grass(fields: pd.DataFrame) -> float:
    """The chance that a field is not grass, given the share of the declared grass that is judged so.

    The rate of false alarms is taken to be exponential around its measured mean m, and cannot exceed the
    share. With x = share / m, the expected part of the alarms that is false is 1/x - 1/(e^x - 1).
    """
    status = fields.loc[fields["declared_grass"] & (fields["status"] != NOT_ASSESSABLE), "status"]
    times_expected = (status == NOT_GRASSLAND).mean() / WRONGLY_NOT_GRASS
    return float(1 - 1 / times_expected + 1 / np.expm1(times_expected))


def _never_rising(chance: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """A field that is put ahead of likelier ones shares their chances, which keeps their sum (isotonic)."""
    order = np.lexsort((chance, priority))
    if (np.diff(chance[order]) >= 0).all():
        return chance
    from scipy.optimize import isotonic_regression

    shared = np.empty_like(chance)
    shared[order] = isotonic_regression(chance[order]).x
    return shared


def is_flagged(fields: pd.DataFrame) -> pd.Series:
    accused = fields["rule_flagged"] if "rule_flagged" in fields else fields["status"] == SUSPECT
    return accused | (fields["basis"] == Basis.NOT_GRASS)


def log_odds(chance: np.ndarray) -> np.ndarray:
    return logit(np.clip(chance, LEAST_CHANCE, 1 - LEAST_CHANCE))


def shift_to(share: float, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each row of log-odds, the s at which expit(scores + s) averages `share`."""
    shift, step = np.zeros(scores.shape[:-1]), _WIDEST_SHIFT
    for _ in range(_HALVINGS):
        step /= 2
        mean = np.average(expit(scores + shift[..., None]), axis=-1, weights=weights)
        shift = shift + np.where(mean < share, step, -step)
    return shift


def averaging(share: float, chance: np.ndarray) -> np.ndarray:
    """The chances for another share of finds: by Bayes' rule, all odds change by one factor."""
    scores = log_odds(chance)
    return expit(scores + shift_to(share, scores))


@dataclass(frozen=True)
class Queue:
    """The order of visits under one policy. A field is reached at random among its `peers`, itself
    included, once the fields `ahead` of them have been visited."""

    ahead: np.ndarray
    peers: np.ndarray

    @classmethod
    def of(cls, fields: pd.DataFrame, policy: str) -> Self:
        """`fields` is as `with_chances` gives them. Unranked fields come last, unless at random."""
        priority = fields["priority"]
        if policy == RANKED:
            tier = priority.loc[fields["field_id"].sort_values().index].rank(ascending=False, method="first")
        elif policy == FLAGGED:
            tier = (~is_flagged(fields)).astype(float).where(priority.notna())
        else:
            tier = pd.Series(0, fields.index)
        tiers = tier.reindex(fields.index).fillna(np.inf).to_numpy()
        _, own, sizes = np.unique(tiers, return_inverse=True, return_counts=True)
        return cls((sizes.cumsum() - sizes)[own], sizes[own])

    def reach(self, visits: float) -> np.ndarray:
        """Each field's probability of being among that many visits."""
        return np.clip((visits - self.ahead) / self.peers, 0, 1)

    def places(self) -> np.ndarray:
        """One way the visits could go, as each field's place from 0. The lot is the same for any budget."""
        lot = np.random.default_rng(0).permutation(len(self.ahead))
        return np.lexsort((lot, self.ahead)).argsort()
