"""Scheme rules on five folds by site of real fields: `python -m benchmarks.rules_accuracy`."""

from argparse import ArgumentParser
from collections.abc import Sequence

import pandas as pd

from grazing_core.compliance.method.cut_chance import CutChance
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.compliance.method.settling import across_seasons, any_broken
from grazing_core.evaluation.calibration import reliability
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import MET, NO_ACTIVITY, is_grazed, is_mown
from harness.rule_folds import Folds, Judged, scores
from harness.season_folds import FULLY_DATED, SEASON, Grassland

LATE_CUT, CUT_BY = (
    [Rule(f"{kind} up to {last}", kind, last=last) for last in days]
    for kind, days in (
        (Kind.NO_MOWING, ("06-14", "05-31", "06-07", "06-21", "06-30", "07-14")),
        (Kind.MOWING, ("07-31", "06-30", "07-15", "08-15", "08-31", "09-30")),
    )
)
CLOUDS = (("05-20", "06-20"), ("05-20", "06-30"), ("04-01", "06-20"))


def dated(judged: Judged, rule: Rule, chances: Sequence[CutChance]) -> pd.DataFrame:
    checks = judged.checks(rule, chances).assign(kind=rule.kind.value)
    return checks[checks["region"].isin(FULLY_DATED)]


def report_mowing(judged: Judged, chances: Sequence[CutChance]) -> None:
    checks = {rule.name: dated(judged, rule, chances) for rule in (*LATE_CUT, *CUT_BY)}
    print(pd.DataFrame({name: scores(rows) for name, rows in checks.items()}).T.round(3).to_string())
    pooled = pd.concat(checks.values()).dropna(subset="chance")
    both = pd.concat([checks[LATE_CUT[0].name], checks[CUT_BY[0].name]], ignore_index=True)
    both["broken"] = both.groupby(["field_id", "year"])["broken"].transform("any")
    for title, rows in (
        ("each rule", pooled),
        ("either of the first two", any_broken(both).dropna(subset="chance")),
    ):
        print(f"\nThe chance that {title} is broken: AUC {auc(rows['broken'], rows['chance']):.3f}")
        print(reliability(rows["broken"], rows["chance"], 5).round(3).to_string())


def report_labels(judged: Judged, chances: Sequence[CutChance]) -> None:
    """Rules that a season's label can check."""
    in_three = Rule("activity in three seasons", Kind.ACTIVITY, within_seasons=3)
    single = judged.checks(in_three, chances).assign(settled_by="", settled_at="")
    plots = across_seasons(in_three, SEASON, single[~single["region"].isin(FULLY_DATED)])
    plots = plots[plots["year"] == plots["year"].max()]
    grazing, mowing = (judged.checks(Rule("", kind), chances) for kind in (Kind.GRAZING, Kind.NO_MOWING))
    mowing = mowing[~mowing["region"].isin(FULLY_DATED)]
    asked = {
        "activity in three seasons, Carpathians": plots.assign(broken=plots["label"] == NO_ACTIVITY),
        "no mowing at all, Carpathians": mowing.assign(broken=is_mown(mowing["label"])),
        "activity, everywhere": single.assign(broken=single["label"] == NO_ACTIVITY),
        "grazing, everywhere": grazing.assign(broken=~is_grazed(grazing["label"])),
    }
    rated = {name: rows.dropna(subset="chance") for name, rows in asked.items()}
    table = {
        name: scores(rows) | {"AUC": auc(rated[name]["broken"], rated[name]["chance"])}
        for name, rows in asked.items()
    }
    print(f"\n{pd.DataFrame(table).T.round(3).to_string()}")


def report_cloud(data: Grassland, folds: Folds, chances: Sequence[CutChance], cloud: tuple[str, str]) -> None:
    days = data.series["date"].dt.strftime("%m-%d")
    clouded = data.series.assign(clear=data.series["clear"] & ~days.between(*cloud))
    checks = dated(Judged.of(folds, clouded, data.events), LATE_CUT[0], chances)
    passed = checks.loc[checks["broken"], "result"] == MET
    print(f"With cloud from {' to '.join(cloud)}, {passed.sum()} of {len(passed)} early cuts pass.")


def report(data: Grassland, folds: Folds) -> None:
    judged = Judged.of(folds, data.series, data.events)
    chances = [judged.fit(fold) for fold in range(len(folds))]
    print(f"Fitted to all folds: {judged.fit()}\n", flush=True)
    report_mowing(judged, chances)
    report_labels(judged, chances)
    for cloud in CLOUDS:
        report_cloud(data, folds, chances, cloud)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the networks")
    parser.add_argument("--bands", default="nine bands", help="the band set, such as NDVI")
    options, grassland = parser.parse_args(), Grassland.read()
    report(grassland, list(grassland.folds((options.bands,), options.seed)))
