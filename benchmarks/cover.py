"""Crops, ploughing and trees on real fields: `python -m benchmarks.cover [--fit]`."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.cover_scores import Scores
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.evaluation.metrics import auc
from grazing_core.ids import KEY
from grazing_core.imagery.green_up import green_season
from grazing_core.seasons import Season
from harness import cover_sets
from harness.cover_folds import Training, out_of_fold
from harness.cover_sets import ARABLE, FOLDS, GRASS, CoverSet
from harness.season_faults import LONG_DROUGHT, with_drought
from harness.season_folds import lasting_ok

PLOUGHING_DAYS = ("02-15", "04-01", "04-15", "05-15", "06-15", "07-15", "08-15", "09-15", "10-01", "10-15")
GAPS = (("05-20", "07-20"), ("07-01", "08-31"))


def shares(rows: pd.DataFrame) -> pd.DataFrame:
    by_kind = rows.groupby("kind")
    percent = 100 * by_kind[["accused", "cover_doubt"]].mean()
    return percent.set_axis(["not grassland", "in doubt"], axis=1).assign(seasons=by_kind.size())


def band_sets(one: CoverSet) -> Iterator[tuple[str, CoverSet]]:
    if "B11" not in one.series:
        yield "as supplied", one
        return
    yield "all bands", one.without_snow()
    yield "B04 and B08, with snow", one.with_bands("B04", "B08")
    yield "NDVI alone", one.without_snow().with_bands()


def real_cover(sets: list[CoverSet], folds: list[Scores]) -> pd.DataFrame:
    return pd.concat(
        {(one.name, name): shares(out_of_fold(seen, folds)) for one in sets for name, seen in band_sets(one)}
    )


def unseen_sets(sets: list[CoverSet], training: Training) -> pd.DataFrame:
    """Each set by scores and thresholds that have seen nothing of it."""
    return pd.concat(
        {one.name: shares(out_of_fold(one, [training.without_set(one.name).fit()] * FOLDS)) for one in sets}
    )


def ploughings(meadows: CoverSet, folds: list[Scores]) -> pd.DataFrame:
    """The percentage found, and the percentage whose interval also holds the true day."""
    soils, found = cover_sets.real_soils(), {}
    for day in PLOUGHING_DAYS:
        for name, seen in band_sets(meadows.ploughed_on(day, soils)):
            rows = out_of_fold(seen, folds)
            true = pd.to_datetime(rows["year"].astype(str) + f"-{day}")
            found[day, name, "found"] = rows["accused"].mean()
            found[day, name, "dated"] = true.between(rows["earliest"], rows["latest"]).mean()
    return 100 * pd.Series(found).unstack([1, 2])


def grass_in_other_seasons(sets: list[CoverSet], folds: list[Scores]) -> pd.DataFrame:
    """The percentage of grass accused part-way through a season, and in other seasons than the usual one."""
    accused = {}
    for one in sets:
        for name, grass in band_sets(one.of_kind(GRASS)):
            cases = {f"on {day}": out_of_fold(grass.until(day), folds) for day in ("05-01", "06-15", "08-15")}
            for season in (Season("01-01", "12-31"), Season("05-15", "09-15")):
                cases[f"{season.start} to {season.end}"] = out_of_fold(grass, folds, season)
            accused[one.name, name] = {case: 100 * rows["accused"].mean() for case, rows in cases.items()}
    return pd.DataFrame(accused).T


def parched_grass(sets: list[CoverSet], folds: list[Scores]) -> pd.DataFrame:
    """The percentage of grass accused under a simulated drought of three months."""
    accused = {}
    for one in sets:
        grass = one.of_kind(GRASS).without_snow()
        parched = replace(grass, series=with_drought(grass.series, LONG_DROUGHT))
        accused[one.name] = {
            name: 100 * out_of_fold(seen, folds)["accused"].mean() for name, seen in band_sets(parched)
        }
    return pd.DataFrame(accused).T


def statuses(sets: list[CoverSet]) -> pd.DataFrame:
    verdicts = {one.name: one.detected()[0] for one in sets}
    tables = {
        name: pd.crosstab(rows["kind"], rows["status"], normalize="index") for name, rows in verdicts.items()
    }
    return 100 * pd.concat(tables).reindex(columns=list(labels.STATUSES)).fillna(0)


def under_cloud(sets: list[CoverSet]) -> pd.DataFrame:
    """The percentages of arable and of grass that `detect` calls ok or not grassland, given a long gap."""
    found = {}
    for one in sets:
        for name, seen in band_sets(one):
            clouded = {f"{first} to {last}": seen.clouded(first, last) for first, last in GAPS}
            for gap, case in ({"none": seen} | clouded).items():
                rows = case.detected()[0]
                shares = pd.crosstab(rows["kind"], rows["status"], normalize="index")
                wanted = shares.reindex(index=[ARABLE, GRASS], columns=[labels.OK, labels.NOT_GRASSLAND])
                found[one.name, name, gap] = wanted.stack()
    return 100 * pd.DataFrame(found).T


def lasting_on_mixed_land(one: CoverSet) -> pd.DataFrame:
    """Provisional verdicts by the starter, where most fields are crops."""
    starter = load_starter()
    rule = VerdictRule.from_validation(starter.scores, Policy())

    def status(day: str) -> pd.Series:
        seasons = starter.model.predict(one.series, one.truth, cover_sets.SEASON, pd.Timestamp(day)).seasons
        return one.keys[KEY].merge(rule(seasons), "left", KEY)["status"]

    early = pd.DataFrame({day: status(day) for day in ("2023-06-15", "2023-07-15", "2023-08-15")})
    return lasting_ok(early, status("2023-12-31"))


def ploughings_detected(meadows: CoverSet) -> pd.DataFrame:
    """The percentage that `detect` calls not grassland, and in which it reports the drop as a cut."""
    found = {}
    for day in ("05-15", "08-15", "10-01"):
        verdicts, events = meadows.ploughed_on(day, cover_sets.real_soils()).detected()
        after = events["latest"].dt.strftime("%m-%d") >= day
        cuts = events[(events["event"] == labels.MOWING) & after]
        found[day] = {
            "not grassland": (verdicts["status"] == labels.NOT_GRASSLAND).mean(),
            "read as a cut": verdicts["field_id"].isin(cuts["field_id"]).mean(),
        }
    return 100 * pd.DataFrame(found).T


def rested_steppe(steppe: CoverSet) -> pd.DataFrame:
    """The AUC of `risk` for rested pastures, with a 95% bootstrap interval over pastures."""
    found, rng = {}, np.random.default_rng(0)
    stocked = replace(steppe, truth=steppe.truth.dropna(subset="label"))
    for name, one in (("among all pastures", steppe), ("among those with records", stocked)):
        rows = one.detected()[0].dropna(subset=["label", "risk"]).set_index("field_id")
        ids = rows.index.unique()
        samples = [rows, *(rows.loc[rng.choice(ids, len(ids))] for _ in range(300))]
        scores = [auc(sample["label"] == labels.NO_ACTIVITY, sample["risk"]) for sample in samples]
        found[name] = [len(rows), scores[0], *np.nanquantile(scores[1:], [0.025, 0.975])]
    return pd.DataFrame(found, ["seasons", "AUC", "low", "high"]).T


def default_seasons(steppe: CoverSet) -> None:
    """Colorado's series stand in for a southern wet winter, since no real series from there is at hand."""
    for place, latitude in (("Colorado", 40.8), ("Colorado's series at 33 degrees south", -33)):
        ends = steppe.series["date"].drop_duplicates().sort_values()[51:]
        seasons = [green_season(steppe.series[steppe.series["date"] <= end], latitude) for end in ends]
        usual = Season.for_latitude(latitude)
        counts = Counter(f"{(one or usual).start} to {(one or usual).end}" for one in seasons)
        print(f"\nThe default season of {place}, as each week is added: {dict(counts)}")


def show(title: str, table: pd.DataFrame, digits: int = 1) -> None:
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)


def main() -> None:
    training = Training.read()
    if "--fit" in sys.argv:
        print(training.fit())
        return
    folds = training.folds()
    meadows, points = cover_sets.managed(), cover_sets.france()
    fitted = [meadows, points, cover_sets.flanders(), cover_sets.dutch_parcels(), cover_sets.dutch_grass()]
    steppe = cover_sets.steppe()
    every = [*fitted, steppe, cover_sets.slovenia(), cover_sets.jrc_meadows()]
    show("Percent, out of fold", real_cover(every, folds))
    show(
        "Percent, with the whole set left out of the fit",
        unseen_sets([meadows.without_snow(), *fitted[1:]], training),
    )
    show("Ploughings spliced into mountain meadows", ploughings(meadows, folds))
    show("Grass accused", grass_in_other_seasons([meadows, points, fitted[-1]], folds))
    show("Grass accused in a long drought", parched_grass(fitted[:3], folds))
    show("Percent by `detect`, whose shipped scores were fitted to the first five sets", statuses(every))
    show("Percent by `detect`, with a gap", under_cloud(fitted[:4]))
    mixed = {one.name: lasting_on_mixed_land(one) for one in (points, fitted[3])}
    show("Provisional ok that last, and the final ones known", pd.concat(mixed), 2)
    show("Ploughings by `detect`", ploughings_detected(meadows))
    show("Rested steppe by `detect`", rested_steppe(steppe), 2)
    default_seasons(steppe)


if __name__ == "__main__":
    main()
