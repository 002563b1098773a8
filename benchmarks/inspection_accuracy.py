"""Finds per visit on the managed-grassland data, from out-of-fold scores reweighted to 5% prevalence.

python -m benchmarks.inspection_accuracy [FOLD_SEED ...]
"""

import sys

import numpy as np
import pandas as pd

from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.inspection.method import what_if
from grazing_core.inspection.method.forecast import TAILS
from grazing_core.labels import Find
from harness.season_folds import starter_scores

PREVALENCE = 0.05
SHARES = np.array([0.01, 0.04, 0.10])
RESAMPLES = 400


def out_of_fold_verdicts(seed: int) -> tuple[pd.DataFrame, float]:
    """Labelled field-seasons with their `risk` at 5% prevalence, `flagged` and `found`; and the threshold."""
    rows = starter_scores(seed)
    assessed = rows[rows["p_no_activity"].notna()]
    rule = VerdictRule.from_validation(assessed, Policy(prevalence=PREVALENCE))
    scores = {"risk": rule.scores(assessed)["risk"], "flagged": rule.flags(assessed).astype(float)}
    return rows.assign(**scores, found=Find.NO_ACTIVITY.among(rows["label"])), rule.risk_threshold


def hit_rates(order: pd.Series, rows: pd.DataFrame) -> np.ndarray:
    """Visit the highest `order` first, ties at random. A column for each share visited; a row for the
    sample, then one for each Bayesian bootstrap of its sites."""
    rng, site = np.random.default_rng(0), pd.factorize(rows["site"])[0]
    step, found = pd.factorize(-order.fillna(-1), sort=True)[0] + 1, rows["found"].to_numpy()
    rates = []
    for weight in [np.ones(len(rows)), *rng.standard_exponential((RESAMPLES, site.max() + 1))[:, site]]:
        finds, others = (np.bincount(step, weight * kind).cumsum() for kind in (found, ~found))
        finds = PREVALENCE * finds / finds[-1]
        rates.append(np.interp(SHARES, finds + (1 - PREVALENCE) * others / others[-1], finds) / SHARES)
    return np.array(rates)


def by_policy(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    ranked, flagged = hit_rates(rows["risk"], rows), hit_rates(rows["flagged"], rows)
    paper = what_if.Flags.from_recalls(PREVALENCE, what_if.PAPER_RECALL_GRAZED, what_if.PAPER_RECALL_UNGRAZED)
    # Each region at the same prevalence, weighted by its finds: telling regions apart earns nothing.
    regions = [part for _, part in rows.groupby("region") if part["found"].nunique() == 2]
    within = [hit_rates(part["risk"], part) for part in regions]
    return {
        "ranked": ranked,
        "ranked, within each region": np.average(within, 0, [part["found"].sum() for part in regions]),
        "flagged": flagged,
        "flagged, at the paper's recalls": np.tile([paper.gain(one) / one for one in SHARES], (2, 1)),
        "ranked / flagged": ranked / flagged,
    }


def summarise(runs: list[np.ndarray]) -> list[str]:
    """The mean over the ways of folding, and a band over all of their resamples."""
    means = np.mean([run[0] for run in runs], axis=0)
    lows, highs = np.quantile(np.vstack([run[1:] for run in runs]), TAILS, axis=0)
    return [f"{mean:.2f} ({low:.2f}-{high:.2f})" for mean, low, high in zip(means, lows, highs)]


def main(seeds: list[int]) -> None:
    runs = [by_policy(out_of_fold_verdicts(seed)[0]) for seed in seeds]
    table = {name: summarise([run[name] for run in runs]) for name in runs[0]}
    print(f"Finds per visit (95% band over sites), as the mean of {len(seeds)} ways of folding by site")
    print(pd.DataFrame(table, [f"{share:.0%} visited" for share in SHARES]).T.to_string())


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0])
