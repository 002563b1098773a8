"""Cuts under cloud, with and without radar, through `detect`: `python -m benchmarks.radar_accuracy`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.backscatter import Backscatter
from grazing_core.detection.method.passes import Passes, window_sums
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.detection.method.radar import REPORTED, SURE
from grazing_core.detection.method.radar_training import fit_backscatter_model
from grazing_core.evaluation.metrics import auc
from grazing_core.imagery.bands import COHERENCE, ORBIT, RADAR
from harness import radar_gaps
from harness.radar_gaps import SEASON, Site
from harness.shared_data import DATA

# Days of the season, from 28 May to 16 June, whose labels one model is not shown.
WITHHELD_DAYS = slice(57, 77)


def sites() -> dict[str, Site]:
    held_out = Site.labelled_by_ndvi(*radar_gaps.dutch_grass(DATA, held_out=True))
    series = held_out.series
    one_orbit = series.assign(**{band: series[band].where(series[ORBIT] == 88) for band in RADAR})
    return {
        "dutch-grass, held out": held_out,
        "  hidden 20 May to 20 June": Site.labelled_by_ndvi(series, held_out.fields, ("05-20", "06-20")),
        "  orbits not given": replace(held_out, series=series.drop(columns=ORBIT)),
        "  orbits not told apart": replace(held_out, series=series.assign(orbit=1)),
        "  one orbit": replace(held_out, series=one_orbit),
        "dutch-parcels, permanent grass": radar_gaps.dutch_permanent_grass(DATA),
        "jrc-cuts": radar_gaps.jrc_cuts(DATA),
        "  hidden 1 June to 30 September": radar_gaps.jrc_cuts(DATA, ("06-01", "09-30")),
        "Carpathian points": radar_gaps.carpathian_points(DATA),
    }


def scores(site: Site, folder: Path) -> tuple[dict[str, float], pd.DataFrame]:
    """A row of the table, and the radar's own cuts with whether each is real."""
    verdicts, events = site.detect(folder / "radar")
    plain_verdicts, plain_events = site.detect(folder / "optical", without=(*RADAR, *COHERENCE, ORBIT))
    cuts = site.hidden_cuts(events)
    by_radar = cuts[cuts["sensor"] != "optical"]
    row = {
        "cuts": len(site.truth),
        "F1": site.f1(cuts),
        "without radar": site.f1(site.hidden_cuts(plain_events)),
        "commonest date": site.commonest_date_f1(),
        "uncut": len(site.uncut),
        "given a radar cut": site.claimed(by_radar),
        "a sure one": site.claimed(by_radar[by_radar["confidence"] >= SURE]),
        "any cut": site.claimed(cuts),
        "any without radar": site.claimed(site.hidden_cuts(plain_events)),
        "ok": (verdicts["status"] == labels.OK).mean(),
        "ok without radar": (plain_verdicts["status"] == labels.OK).mean(),
    }
    return row, by_radar.assign(real=site.matched(by_radar))


def labelled_passes(*, held_out: bool) -> tuple[Passes, PlainCuts]:
    series, fields = radar_gaps.dutch_grass(DATA, held_out=held_out)
    observations = radar_gaps.observed(series, fields)
    return Passes.over(observations, series, SEASON), PlainCuts.of(observations)


def jump_by_month(passes: Passes, plain: PlainCuts) -> pd.Series:
    """The mean anomaly of VV over the 12 days after a cut, less that over the 12 before."""
    owner, day = plain.cuts["owner"].to_numpy(), plain.cuts["day"].to_numpy()
    sums, counts = window_sums(passes.anomaly("VV"), owner, day, (-12, 0, 12))
    month = (SEASON.bounds(2023)[0] + pd.to_timedelta(day, "D")).month
    return pd.Series(np.diff(sums / np.maximum(counts, 1))[:, 0]).groupby(month).mean().astype(float)


def withheld_weeks() -> dict[str, float]:
    """Held-out parcels share their weather with the others. This asks what is left without those weeks."""
    (passes, plain), (new_passes, new_plain) = (labelled_passes(held_out=side) for side in (False, True))
    hidden = np.zeros(plain.observed.shape[1], bool)
    hidden[WITHHELD_DAYS] = True
    cuts = plain.cuts[~hidden[plain.cuts["day"]]]
    blind = replace(plain, cuts=cuts, observed=plain.observed & ~hidden)
    cut = new_plain.near_cut(0)[:, WITHHELD_DAYS].sum(axis=1) > 0
    known = cut | ~new_plain.doubtful[:, WITHHELD_DAYS].any(axis=1)
    found = {}
    for name, shown in (("seen", plain), ("withheld", blind)):
        model = fit_backscatter_model(passes, shown)
        expected = model.expected_cuts(
            Backscatter.of(new_passes), np.broadcast_to(hidden, new_plain.observed.shape)
        )
        found[name] = round(auc(cut[known], expected.max(axis=1)[known]), 2)
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = {name: scores(site, Path(folder, str(n))) for n, (name, site) in enumerate(sites().items())}
    print("Optical dates hidden from 20 May to 20 July:")
    print(pd.DataFrame({name: row for name, (row, _) in found.items()}).T.round(2).to_string())
    cuts = found["  hidden 20 May to 20 June"][1]
    bands = pd.cut(cuts["confidence"], [REPORTED, 0.5, SURE, 0.8, 1], include_lowest=True)
    print(cuts.groupby(bands)[["confidence", "real"]].mean().round(2).to_string())
    print(
        "Jump of VV at a cut, dB by month:",
        jump_by_month(*labelled_passes(held_out=False)).round(1).to_dict(),
    )
    print("Cut or not from 28 May to 16 June, AUC, with those weeks' labels:", withheld_weeks())


if __name__ == "__main__":
    main()
