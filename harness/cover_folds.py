"""The cover scores and their thresholds, fitted on folds of the real sets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from grazing_core.detection.method.cover import NOT_GRASS, Cover, crop_scores, judge_cover
from grazing_core.detection.method.cover_scores import FITTED, Score, Scores, Term
from grazing_core.labels import NO_ACTIVITY
from grazing_core.seasons import Season
from harness.cover_sets import (
    ARABLE,
    FOLDS,
    GRASS,
    SEASON,
    WOODY,
    CoverSet,
    dutch_grass,
    dutch_parcels,
    flanders,
    france,
    managed,
)

# The share of the training grass that may be accused. It leaves room under 2% for unseen fields.
ACCUSED_IN_TRAINING = 0.017
# Dutch parcels are the only field means of arable land, and the only sets that really have NDVI alone.
DUTCH_WEIGHT = 3
# Grass is also shown as it looks on these days, so that a part of a season is not taken for a crop.
EARLY_DAYS = ("05-16", "07-10")


@dataclass(frozen=True)
class Training:
    """Features with their truth: from all bands, and from NDVI alone."""

    full: pd.DataFrame
    ndvi: pd.DataFrame

    @classmethod
    def read(cls) -> Self:
        snowy, points, squares = managed(), france(), flanders()
        meadows = snowy.without_snow()
        early = [
            replace(one.of_kind(GRASS).until(day), name=f"grass until {day}")
            for one in (meadows, points)
            for day in EARLY_DAYS
        ]
        full = [meadows, points, squares, *early]
        ndvi = [one.with_bands() for one in (*full, replace(snowy, name="meadows with snow"))]
        return cls(_table(full), _table([*ndvi, dutch_parcels(), dutch_grass()]))

    def folds(self) -> list[Scores]:
        """For each fold, the scores that have not seen it."""
        tables = (self.full, self.ndvi)
        return [
            type(self)(*(table[table["fold"] != fold] for table in tables)).fit() for fold in range(FOLDS)
        ]

    def without_set(self, name: str) -> Self:
        tables = (self.full, self.ndvi)
        return type(self)(*(t[~t["block"].isin(t["block"][t["set"] == name])] for t in tables))

    def fit(self) -> Scores:
        whole = self.full[~self.full["set"].str.contains("until") & (self.full["label"] != NO_ACTIVITY)]
        scores = replace(
            FITTED,
            crop=_fit(FITTED.crop, self.full, ARABLE),
            crop_by_ndvi=_fit(FITTED.crop_by_ndvi, self.ndvi, ARABLE),
            thin_canopy=_fit(FITTED.thin_canopy, whole, WOODY),
        )
        return replace(
            scores,
            arable_from=_threshold(self.full, scores),
            arable_by_ndvi_from=_threshold(self.ndvi, scores),
        )


def _table(sets: list[CoverSet]) -> pd.DataFrame:
    tables = []
    for one in sets:
        evidence, label = one.evidence(), one.truth.get("label", pd.Series("", one.truth.index)).to_numpy()
        tables.append(
            one.keys.join(evidence.features).assign(set=one.name, ploughed=evidence.ploughed, label=label)
        )
    return pd.concat(tables, ignore_index=True)


def _fit(score: Score, table: pd.DataFrame, kind: str) -> Score:
    """Each set's grass, and its other kind, weighs as the square root of its size."""
    table = table[table["kind"].isin([GRASS, kind])]
    if table["kind"].nunique() < 2:
        return Score(-np.inf, score.terms)
    weight = table.groupby(["set", "kind"])["kind"].transform("size") ** -0.5
    weight = weight / weight.mean() * np.where(table["set"].str.startswith("Dutch"), DUTCH_WEIGHT, 1)
    features = table[[term.feature for term in score.terms]].astype(float)
    mean, spread = features.mean().round(3), features.std()
    standard = ((features - mean) / spread).fillna(0)
    estimator = LogisticRegression(C=0.3).fit(standard, table["kind"] == kind, sample_weight=weight)
    weights = (estimator.coef_[0] / spread).round(2)
    terms = tuple(Term(name, float(mean[name]), float(weights[name])) for name in features)
    return Score(round(float(estimator.intercept_[0]), 2), terms)


def _threshold(table: pd.DataFrame, scores: Scores) -> float:
    """The lowest, from even odds up, at which not too much of the grass is accused in whole seasons."""
    grass = table[(table["kind"] == GRASS) & ~table["set"].str.contains("until")]
    score = np.where(grass["ploughed"], 1, crop_scores(grass, scores)[0])
    return float(np.clip(np.quantile(score, 1 - ACCUSED_IN_TRAINING).round(2), 0.5, 0.95))


def out_of_fold(one: CoverSet, folds: list[Scores], season: Season = SEASON) -> pd.DataFrame:
    """Each field-season's cover, by the scores and thresholds of the folds that leave its block out."""
    evidence, keys = one.evidence(season), one.keys
    covers = [judge_cover(evidence, keys, scores) for scores in folds]
    return pd.concat([_joined(keys, cover)[keys["fold"] == fold] for fold, cover in enumerate(covers)])


def _joined(keys: pd.DataFrame, cover: Cover) -> pd.DataFrame:
    rows = keys.join(cover.seasons).merge(cover.events, "left")
    return rows.assign(accused=rows["cover"].isin(NOT_GRASS))
