"""The season model on five folds by site of real fields: `python -m benchmarks.season_accuracy`.

Each fold's model is fitted as the starter is, and gives its verdicts by the calls that `detect` makes.
"""

from argparse import ArgumentParser
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from grazing_core.detection.method.classifier import QUESTIONS
from grazing_core.detection.method.observations import BAND_SETS, BANDS, clear_rows
from grazing_core.detection.method.sites import centres
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import NO_ACTIVITY, OK, STATUSES, SUSPECT
from harness.season_faults import with_bands
from harness.season_folds import (
    Folds,
    Grassland,
    cut_scores,
    grazing_scores,
    lasting_ok,
    out_of_fold,
    within_region_aucs,
)

DAYS = ("06-01", "06-15", "07-01", "07-15", "08-01", "08-15", "09-01", "09-15", "10-01", "10-15")
RICHEST = "nine bands"


def scores(rows: pd.DataFrame, events: pd.DataFrame, data: Grassland) -> dict[str, float]:
    found = {"with a probability": rows["p_no_activity"].notna().mean(), **within_region_aucs(rows)}
    return found | {
        "cut_f1": cut_scores(rows, events, data.events)["f1"],
        **grazing_scores(rows, events, data.events),
    }


def composites(series: pd.DataFrame, days: int) -> pd.DataFrame:
    clear = clear_rows(series)
    middle = clear["date"].dt.floor(f"{days}D") + pd.Timedelta(days=days // 2)
    return clear.groupby(["field_id", middle])[list(BANDS)].median().reset_index()


def by_input(data: Grassland, folds: Folds, band_sets: Sequence[str]) -> pd.DataFrame:
    inputs = {name: with_bands(data.series, BAND_SETS[name]) for name in band_sets}
    inputs["ten-day composites"] = composites(data.series, 10)
    inputs["half of the dates"] = data.series.sample(frac=0.5, random_state=0)
    return pd.DataFrame({name: scores(*out_of_fold(folds, one), data) for name, one in inputs.items()}).T


def by_context(data: Grassland, folds: Folds, regions: Folds, rule: VerdictRule) -> pd.DataFrame:
    """The same models without the fields' neighbours or past, and models that never saw the region."""
    series, rows = data.series, data.labelled
    own = rows["field_id"] + rows["year"].astype(str)
    by_season = series.assign(field_id=series["field_id"] + series["date"].dt.year.astype(str))
    alone = [(model, apart(held)) for model, held in folds]
    cases = {
        "as in use": out_of_fold(folds, series),
        "without neighbours": out_of_fold(alone, series),
        "without neighbours or earlier seasons": out_of_fold(
            [(model, held.assign(field_id=own)) for model, held in alone], by_season
        ),
        "where no neighbour is in use": out_of_fold(
            [(model, held[held["label"] == NO_ACTIVITY]) for model, held in folds], series
        ),
        "with the region left out": out_of_fold(regions, series),
    }
    table = {}
    for name, (found, _) in cases.items():
        status = rule(found)["status"][found["label"] == NO_ACTIVITY]
        shares = {f"no activity called {one}": (status == one).mean() for one in (OK, SUSPECT)}
        table[name] = within_region_aucs(found) | shares
    return pd.DataFrame(table).T


def apart(rows: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Half a degree of longitude between one field and the next, so that none has a neighbour."""
    longitude, latitude = pd.factorize(rows["field_id"])[0] / 2, centres(rows.geometry)[:, 1]
    return rows.set_geometry(gpd.points_from_xy(longitude, latitude, crs=4326))


def by_day(data: Grassland, folds: Folds, rule: VerdictRule, final: pd.Series) -> pd.DataFrame:
    early = {day: rule(out_of_fold(folds, data.series, day)[0]) for day in DAYS}
    lasting = lasting_ok(pd.DataFrame({day: rows["status"] for day, rows in early.items()}), final)
    return lasting.join(pd.DataFrame({day: within_region_aucs(rows) for day, rows in early.items()}).T)


def by_region(rows: pd.DataFrame) -> pd.DataFrame:
    table, rows = {}, rows.dropna(subset="p_no_activity")
    for name, asked in QUESTIONS.items():
        truth, chance = asked.truth(rows["label"]), rows[f"p_{name}"]
        table[name] = {
            region: auc(truth[part.index], chance[part.index]) for region, part in rows.groupby("region")
        }
        table[name] |= {
            "share": truth.mean(),
            "mean p": chance.mean(),
            "Brier": np.mean((chance - truth) ** 2),
        }
    return pd.DataFrame(table).T


def one_seed(data: Grassland, regions: Folds, seed: int, band_sets: Sequence[str]) -> dict[str, pd.DataFrame]:
    folds = list(data.folds(tuple(band_sets), seed))
    rows = out_of_fold(folds, data.series)[0]
    rule = VerdictRule.from_validation(rows.dropna(subset="p_no_activity"), Policy())
    judged = rule(rows)
    verdicts = (
        pd.crosstab(rows["label"], judged["status"], normalize="index").reindex(columns=STATUSES).fillna(0)
    )
    told_cut = judged["reason"].str.startswith("Cut between").groupby(rows["label"]).mean()
    return {
        "Within-region AUC, and events": by_input(data, folds, band_sets),
        "By what else is known": by_context(data, folds, regions, rule),
        "During the season": by_day(data, folds, rule, judged["status"]),
        "AUC by region, and calibration": by_region(rows),
        "Verdicts at 5% prevalence": verdicts.assign(told_cut=told_cut),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one set of folds for each")
    parser.add_argument(
        "--bands", nargs="+", choices=BAND_SETS, default=[RICHEST], help="sets of bands to score"
    )
    options, data = parser.parse_args(), Grassland.read()
    band_sets = list(dict.fromkeys([RICHEST, *options.bands]))
    rows = data.labelled
    regions = [(data.fit(rows.drop(part.index), (RICHEST,)), part) for _, part in rows.groupby("region")]
    runs = [one_seed(data, regions, seed, band_sets) for seed in options.seeds]
    for title in runs[0]:
        mean = pd.concat(run[title] for run in runs).groupby(level=0, sort=False).mean()
        print(f"\n{title}, as means over the seeds\n{mean.round(3).to_string()}")
    each = pd.DataFrame([next(iter(run.values())).loc[RICHEST] for run in runs], options.seeds)
    print(f"\nNine bands, by seed\n{each.round(3).to_string()}")


if __name__ == "__main__":
    main()
