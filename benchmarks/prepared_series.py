"""The shipped starter on series that other tools prepared: `python -m benchmarks.prepared_series`.

The meadows are its own training fields, so their rows show what each preparation costs, and not its accuracy.
"""

import pandas as pd

from benchmarks.season_accuracy import composites
from grazing_core.compliance.method.cut_chance import FITTED
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.detection.method.season_files import load_starter
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import NO_ACTIVITY
from harness import cover_sets
from harness.prepared_series import on_a_grid, smoothed, under_cloud, unmasked
from harness.rule_folds import Judged, scores
from harness.season_folds import FULLY_DATED, Grassland, cut_scores, predict

LATE_CUT = Rule("No mowing before 1 July", Kind.NO_MOWING, None, "06-30")


def filled_meadows() -> pd.DataFrame:
    data, model = Grassland.read(), load_starter().model
    rows = data.labelled[data.labelled["region"].isin(FULLY_DATED)].assign(fold=0)
    series = data.series[data.series["field_id"].isin(rows["field_id"])]
    cases = {
        "as measured": series,
        "interpolated daily": on_a_grid(series, 1),
        "interpolated to five days": on_a_grid(series, 5),
        "carried forward to five days": on_a_grid(series, 5, carried=True),
        "smoothed over 35 days": smoothed(series, 5, 35),
        "smoothed over 65 days": smoothed(series, 5, 65),
        "medians of 30 days": composites(series, 30),
    }
    table = {}
    for name, one in cases.items():
        rule = scores(Judged.of([(model, rows)], one, data.events).checks(LATE_CUT, [FITTED]))
        cuts = cut_scores(*predict(model, rows, one), data.events)
        table[name] = {"cut F1": cuts["f1"], "rule decided": rule["decided"], "wrongly": rule["wrong"]}
    return pd.DataFrame(table).T


def unmasked_flanders() -> pd.DataFrame:
    """Real cloud, on over half of the dates."""
    squares, tables = unmasked(cover_sets.flanders()), {}
    for name, one in (("all bands", squares), ("NDVI alone", squares.with_bands())):
        verdicts = one.detected()[0]
        tables[name] = pd.crosstab(verdicts["kind"], verdicts["status"])
    return pd.concat(tables).fillna(0)


def clouded_steppe(share: float) -> float:
    runs = (under_cloud(cover_sets.steppe(), share, seed).detected()[0] for seed in range(4))
    known = (verdicts.dropna(subset=["label", "risk"]) for verdicts in runs)
    return pd.Series(auc(rows["label"] == NO_ACTIVITY, rows["risk"]) for rows in known).mean()


def main() -> None:
    print(f"{LATE_CUT.name}, and cuts\n{filled_meadows().round(3).to_string()}", flush=True)
    print(f"\nFlemish squares without their cloud mask\n{unmasked_flanders().to_string()}", flush=True)
    for share in (0.3, 0.6):
        print(f"Rested steppe without {share:.0%} of each pasture's dates: AUC {clouded_steppe(share):.3f}")


if __name__ == "__main__":
    main()
