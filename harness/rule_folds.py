"""Scheme rules on the managed-grassland fields, with models and weights that never saw the field's site."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.compliance.method.checking import check
from grazing_core.compliance.method.cut_chance import CutChance, cut_features
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.compliance.method.sightings import Period, Seen
from grazing_core.detection.method.season_model import SeasonModel
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.ids import KEY
from grazing_core.labels import MET, MOWING, NOT_ASSESSABLE, NOT_MET, Find
from harness.season_folds import FULLY_DATED, SEASON

Folds = Sequence[tuple[SeasonModel, gpd.GeoDataFrame]]
# The periods that the chance of a cut is fitted on.
PERIODS = [
    *((None, last) for last in ("05-31", "06-10", "06-20", "06-30", "07-15", "08-05", "08-31", None)),
    *(("06-01", "07-31"), ("07-01", "09-30"), ("08-01", None)),
]


@dataclass(frozen=True)
class Judged:
    """The labelled fields' `seasons` as rules see them, and the recorded `cuts`."""

    seasons: list[Seen]
    cuts: pd.DataFrame

    @classmethod
    def of(cls, folds: Folds, series: pd.DataFrame, recorded: pd.DataFrame) -> Self:
        found = [
            (model.predict(series[series["field_id"].isin(rows["field_id"])], rows, SEASON), rows)
            for model, rows in folds
        ]
        rows = pd.concat(
            [pd.DataFrame(held.drop(columns="geometry")).merge(one.seasons, on=KEY) for one, held in found],
            ignore_index=True,
        )
        verdicts = VerdictRule.from_validation(rows.dropna(subset="p_grazed"), Policy())(rows)
        events, gaps = (pd.concat(getattr(one, name) for one, _ in found) for name in ("events", "gaps"))
        seasons = [
            Seen.of(
                SEASON,
                year,
                Find.NO_ACTIVITY,
                *(one[one["year"] == year] for one in (verdicts, events, gaps)),
            )
            for year in sorted(verdicts["year"].unique())
        ]
        return cls(seasons, recorded[recorded["event"] == MOWING])

    def was_cut(self, rule: Rule, seen: Seen) -> pd.Series:
        cuts = self.cuts[self.cuts["start"].between(*rule.period(SEASON, seen.year))]
        return seen.verdicts["field_id"].isin(cuts["field_id"])

    def fit(self, held_out: int | None = None) -> CutChance:
        features, truth = [], []
        for rule in (Rule("", Kind.MOWING, *days) for days in PERIODS):
            for seen in self.seasons:
                rows = seen.verdicts
                known = rows["region"].isin(FULLY_DATED) & (rows["status"] != NOT_ASSESSABLE)
                known &= rows["fold"] != held_out
                features.append(cut_features(Period.of(rule, seen))[known])
                truth.append(self.was_cut(rule, seen)[known])
        return CutChance.fit(pd.concat(features), np.concatenate(truth))

    def checks(self, rule: Rule, chances: Sequence[CutChance]) -> pd.DataFrame:
        """Each fold by its own entry of `chances`. For rules on mowing, `broken` is the truth."""
        parts = []
        for seen in self.seasons:
            known = seen.verdicts[[*KEY, "label", "region", "site", "fold"]]
            known = known.assign(broken=self.was_cut(rule, seen) != rule.kind.is_duty)
            parts += [
                known.join(check(rule, seen, chance))[known["fold"] == fold]
                for fold, chance in enumerate(chances)
            ]
        return pd.concat(parts, ignore_index=True)


def scores(checks: pd.DataFrame) -> dict[str, float]:
    accused, cleared, broken = checks["result"] == NOT_MET, checks["result"] == MET, checks["broken"]
    decided = accused | cleared
    return {
        "fields": len(checks),
        "broken": broken.sum(),
        "decided": decided.mean(),
        "wrong": (accused != broken)[decided].mean(),
        "not met": accused.sum(),
        "not met right": broken[accused].mean(),
    }
