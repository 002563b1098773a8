"""What a few labels of a user's own are worth, in a region that the starter has never seen.

For each region of managed-grassland with enough 'no activity' labels, a starter is built on the other two.
The user's labels come from half of the region's sites, a quarter of them 'no activity' as far as there are so
many, and all models are scored on the other half. A blend is the mean of log odds.
"""

import argparse
from collections.abc import Iterator

import geopandas as gpd
import pandas as pd
from scipy.special import logit

from grazing_core.detection.method.ensemble.course import fit_course
from grazing_core.detection.method.ensemble.voting import vote
from grazing_core.detection.method.observations import BANDS, Observations, clear_rows
from grazing_core.detection.method.season_model import SeasonModel
from grazing_core.detection.method.season_training import fit_season_model
from grazing_core.evaluation.folds import spatial_folds
from grazing_core.evaluation.metrics import auc
from grazing_core.ids import KEY
from grazing_core.labels import MOWING, Find
from harness.season_folds import SEASON, Grassland, predict

REGIONS, BAND_SET, FIND = ("Carpathians", "Slovakia"), ("nine bands",), Find.NO_ACTIVITY
BLENDS = (
    ("starter", "season"),
    ("starter", "CNN-LSTM"),
    ("season", "CNN-LSTM"),
    ("starter", "season", "CNN-LSTM"),
)


def draws(rows: gpd.GeoDataFrame, size: int, count: int) -> Iterator[tuple[gpd.GeoDataFrame, ...]]:
    """The user's labels, and those to score on."""
    for seed in range(count):
        half = spatial_folds(rows.geometry, 2, rows["site"], strata=rows["label"], seed=seed // 2) == seed % 2
        shuffled = rows[half].sample(frac=1, random_state=seed)
        finds = shuffled[FIND.among(shuffled["label"])][: size // 4]
        yield pd.concat([finds, shuffled[~FIND.among(shuffled["label"])][: size - len(finds)]]), rows[~half]


def network_chances(series: pd.DataFrame, own: gpd.GeoDataFrame, scored: gpd.GeoDataFrame) -> pd.Series:
    def observed(rows: gpd.GeoDataFrame) -> Observations:
        dates = series.assign(year=series["date"].dt.year).merge(rows[KEY])
        return Observations.of(clear_rows(dates), rows, SEASON)

    taught, seen = observed(own), observed(scored)
    fitted = fit_course(taught, BANDS, taught.keys[KEY].merge(own, "left"), FIND)
    return seen.keys.assign(p=1 - vote(fitted.chances(seen, BANDS)["in_use"])).set_index(KEY)["p"]


def log_odds(
    starter: SeasonModel, series: pd.DataFrame, own: gpd.GeoDataFrame, scored: gpd.GeoDataFrame
) -> pd.DataFrame:
    """Of no activity, by field-season and model. The network's are scaled by the cuts, as in `detect`."""
    season = fit_season_model(series, own, None, SEASON, starter=starter.detectors, band_sets=BAND_SET)
    by_starter, events = predict(starter, scored, series)
    cuts = events[events["event"] == MOWING].groupby(KEY)["confidence"].max()
    network = network_chances(series, own, scored)
    chances = {
        "starter": by_starter.set_index(KEY)["p_no_activity"],
        "season": predict(season, scored, series)[0].set_index(KEY)["p_no_activity"],
        "CNN-LSTM": network * (1 - cuts.reindex(network.index, fill_value=0)),
    }
    return logit(pd.DataFrame(chances).dropna().clip(1e-6, 1 - 1e-6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 50, 100])
    parser.add_argument("--draws", type=int, default=4)
    options, data, scores = parser.parse_args(), Grassland.read(), []
    for region in REGIONS:
        is_here = data.labelled["region"] == region
        starter = data.fit(data.labelled[~is_here], BAND_SET)
        for size in options.sizes:
            for own, scored in draws(data.labelled[is_here], size, options.draws):
                odds = log_odds(starter, data.series, own, scored)
                odds = odds.assign(**{" + ".join(parts): odds[list(parts)].mean(axis=1) for parts in BLENDS})
                finds = FIND.among(scored.set_index(KEY).loc[odds.index, "label"])
                scores.append({"region": region, "labels": size} | {m: auc(finds, odds[m]) for m in odds})
    table = pd.DataFrame(scores)
    print(table.groupby(["region", "labels"]).mean().T.round(3).to_string())
    print(table.drop(columns="region").groupby("labels").mean().T.round(3).to_string())


if __name__ == "__main__":
    main()
