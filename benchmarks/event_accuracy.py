"""Cuts and grazing, with thresholds chosen inside the folds: `python -m benchmarks.event_accuracy`.

Each of five folds by site is scored with the thresholds that did best on the other four, where each of those
was read by networks that had seen neither it nor the scored fold. So each set of bands is fitted 15 times.
"""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np
import pandas as pd

from grazing_core.detection.method.events import (
    CUT_THRESHOLD,
    GRAZING_THRESHOLD,
    SPOILT_FROM,
    Activity,
    Detector,
    dated_events,
)
from grazing_core.detection.method.observations import BAND_SETS, Observations, clear_rows, season_starts
from grazing_core.ids import KEY
from grazing_core.labels import MOWING, is_mown
from harness.season_faults import HAZE_TWICE, faulty, with_bands
from harness.season_folds import SEASON, Grassland, cut_scores, grazing_scores

SPOILT, CUT, GRAZING = (0.5, 0.65, 0.8, 0.9), (0.25, 0.3, 0.35, 0.4, 0.45, 0.5), (0.12, 0.16, 0.2, 0.25, 0.3)
CLEAN = "as they are"
# F1 is charged for the share of uncut seasons beyond this that a fault gives a cut. Two hazy dates are
# left out: by NDVI alone no threshold comes near it, so they would outweigh all else.
FALSE_CUTS_ALLOWED = 0.05


@dataclass(frozen=True)
class Thresholds:
    spoilt: float
    cut: float
    grazing: float = GRAZING[0]


@dataclass(frozen=True)
class Trial:
    """One fold's labelled `rows` and their `inputs`, for a detector that has not seen them."""

    detector: Detector
    bands: tuple[str, ...]
    rows: pd.DataFrame
    inputs: Mapping[str, Observations]
    _read: dict[tuple[str, float], tuple[Activity, Observations]] = field(default_factory=dict)

    def events(self, name: str, thresholds: Thresholds) -> pd.DataFrame:
        if (name, thresholds.spoilt) not in self._read:
            seen = self.inputs[name]
            clear = seen.where(~self.detector.spoilt_dates(seen, self.bands, thresholds.spoilt))
            self._read[name, thresholds.spoilt] = self.detector.activity(clear, self.bands), clear
        activity, clear = self._read[name, thresholds.spoilt]
        found = dated_events(activity, clear, thresholds.cut, thresholds.grazing)
        keys = clear.keys[KEY].iloc[found["owner"]].reset_index(drop=True)
        date = season_starts(keys["year"], SEASON) + pd.to_timedelta(found["date"], "D")
        return keys.assign(event=found["event"], date=date)


def trials(data: Grassland, band_set: str, seed: int) -> dict[tuple[int, int], Trial]:
    """By the fold that is read, and the other one that was kept from its detector, or the same again."""
    rows, fold, bands = data.labelled, data.fold_numbers(seed), BAND_SETS[band_set]
    series = {CLEAN: data.series} | faulty(data.series)
    found = {}
    for pair in [*((held, held) for held in range(5)), *combinations(range(5), 2)]:
        detector = data.detectors(rows[~np.isin(fold, pair)], (band_set,), seed)[band_set]
        for read, other in {pair, pair[::-1]}:
            own = rows[fold == read]
            inputs = {
                name: Observations.of(
                    clear_rows(with_bands(one[one["field_id"].isin(own["field_id"])], bands)), own, SEASON
                )
                for name, one in series.items()
            }
            found[read, other] = Trial(detector, bands, pd.DataFrame(own), inputs)
    return found


def _pooled(runs: Sequence[tuple[Trial, Thresholds]], name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.concat([trial.rows for trial, _ in runs])
    return rows, pd.concat([trial.events(name, thresholds) for trial, thresholds in runs])


def false_cuts(runs: Sequence[tuple[Trial, Thresholds]]) -> pd.Series:
    """By fault: the share that get a cut, of the seasons that were neither mown nor given one as they are."""
    given = {}
    for name in runs[0][0].inputs:
        rows, events = _pooled(runs, name)
        cut = events.loc[events["event"] == MOWING, KEY].drop_duplicates().assign(cut=True)
        given[name] = rows[KEY].merge(cut, "left")["cut"].notna().to_numpy()
    uncut = ~given.pop(CLEAN) & ~is_mown(rows["label"]).to_numpy()
    return pd.DataFrame(given)[uncut].mean()


def chosen(by_band_set: Sequence[Sequence[Trial]], recorded: pd.DataFrame) -> Thresholds:
    """One set of thresholds serves all sets of bands. Those for cuts come first, then that for grazing."""

    def cut_merit(thresholds: Thresholds) -> float:
        merit = 0.0
        for group in by_band_set:
            runs = [(trial, thresholds) for trial in group]
            merit += cut_scores(*_pooled(runs, CLEAN), recorded)["f1"]
            merit -= (false_cuts(runs).drop(HAZE_TWICE) - FALSE_CUTS_ALLOWED).clip(lower=0).mean()
        return merit

    def grazing_merit(thresholds: Thresholds) -> float:
        runs = ([(trial, thresholds) for trial in group] for group in by_band_set)
        return sum(grazing_scores(*_pooled(one, CLEAN), recorded)["grazing_f1"] for one in runs)

    best = max((Thresholds(*pair) for pair in product(SPOILT, CUT)), key=cut_merit)
    return max((Thresholds(best.spoilt, best.cut, grazing) for grazing in GRAZING), key=grazing_merit)


def scores(runs: Sequence[tuple[Trial, Thresholds]], recorded: pd.DataFrame) -> dict[str, float]:
    found = cut_scores(*_pooled(runs, CLEAN), recorded) | grazing_scores(*_pooled(runs, CLEAN), recorded)
    for name, share in false_cuts(runs).items():
        found[f"{name}: uncut given a cut"] = share
        found[f"{name}: f1"] = cut_scores(*_pooled(runs, str(name)), recorded)["f1"]
    return found


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the networks")
    parser.add_argument("--bands", nargs="+", choices=BAND_SETS, default=["nine bands", "NDVI"])
    options, data = parser.parse_args(), Grassland.read()
    tried = {name: trials(data, name, options.seed) for name in options.bands}
    inner = [
        chosen(
            [[one[read, held] for read in range(5) if read != held] for one in tried.values()], data.events
        )
        for held in range(5)
    ]
    outer = {name: [one[held, held] for held in range(5)] for name, one in tried.items()}
    print(*(f"Chosen without fold {held}: {one}" for held, one in enumerate(inner)), sep="\n")
    print(f"Chosen on all folds: {chosen(list(outer.values()), data.events)}")
    settings = {
        "nested": inner,
        "as shipped": [Thresholds(SPOILT_FROM, CUT_THRESHOLD, GRAZING_THRESHOLD)] * 5,
    }
    table = {
        (name, setting): scores(list(zip(group, thresholds, strict=True)), data.events)
        for name, group in outer.items()
        for setting, thresholds in settings.items()
    }
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
