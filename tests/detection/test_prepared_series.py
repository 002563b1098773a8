"""Series that other tools filled in, smoothed or left unmasked."""

import numpy as np
import pandas as pd
import pytest
from support.swards import CUTS, SPECTRA, points, series_project, sward

from grazing_core.detection.method.observations import Observations, clear_rows
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.detection.workflow.evidence import field_evidence
from grazing_core.seasons import Season
from harness import cover_sets
from harness.prepared_series import on_a_grid, smoothed, unmasked
from harness.season_folds import Grassland, cut_scores, predict

BANDS = list(SPECTRA)
MEADOW = sward("a", CUTS).sample(frac=0.6, random_state=1).sort_index()
CLOUD = (0.62, 0.6, 0.6, 0.62, 0.63, 0.64, 0.66, 0.45, 0.35)


def predicted(series, latitude=50.5, season=None):
    found = load_starter().model.predict(series, points(series["field_id"], latitude), season or Season())
    return VerdictRule.from_validation(load_starter().scores, Policy())(found.seasons), found


def cut_days(series):
    events = predicted(series)[1].events
    return sorted(events["date"][events["event"] == "mowing"].dt.day_of_year)


def ndvi_alone(series):
    return series.eval("NDVI = (B08 - B04) / (B08 + B04)").drop(columns=BANDS)


def with_cloud(series, rows, opacity):
    share = np.where(rows, opacity, 0)
    return series.assign(
        **{band: series[band] * (1 - share) + share * one for band, one in zip(BANDS, CLOUD)}
    )


FILLED = {
    "daily": on_a_grid(MEADOW, 1),
    "daily NDVI": on_a_grid(ndvi_alone(MEADOW), 1),
    "daily NDVI to two decimals": on_a_grid(ndvi_alone(MEADOW), 1).round({"NDVI": 2}),
    "daily and shuffled": on_a_grid(MEADOW, 1).sample(frac=1, random_state=0),
    "carried forward": on_a_grid(MEADOW, 1, carried=True),
    "smoothed": smoothed(MEADOW, 1, 25),
}


@pytest.mark.parametrize("name", FILLED)
def test_a_filled_series_keeps_its_cuts(name):
    assert cut_days(FILLED[name]) == pytest.approx([163, 222], abs=8)


@pytest.mark.parametrize("carried", [False, True])
def test_filled_dates_do_not_hide_a_gap(carried):
    fallow = sward("a")
    fallow = fallow[~fallow["date"].between("2023-05-20", "2023-08-20")]
    verdict = predicted(on_a_grid(fallow, 1, carried))[0].iloc[0]
    assert verdict["status"] == "not assessable" and "gap of" in verdict["reason"]


def test_measured_rows_all_stay_even_where_they_are_level():
    series = sward("a", CUTS)
    series.loc[series["date"] > "2023-07-01", BANDS] = 0.2
    assert len(clear_rows(series)) == len(series)
    assert Observations.from_rows(clear_rows(sward("a", CUTS)), Season()).telling_rows().all()


@pytest.mark.parametrize("bands", [lambda series: series, ndvi_alone])
def test_a_series_without_a_cloud_mask_is_refused_for_that(bands):
    series = sward("a", CUTS)
    cloudy = with_cloud(series, np.arange(len(series)) % 4 > 1, np.resize([0.3, 0.9, 0.35], len(series)))
    verdict = predicted(bands(cloudy))[0].iloc[0]
    assert verdict["status"] == "not assessable" and "cloud mask" in verdict["reason"]


def test_cloud_that_the_blue_band_gives_away_needs_no_mask():
    series = sward("a", CUTS)
    assert predicted(with_cloud(series, np.arange(len(series)) % 3 == 0, 0.9))[0]["status"].tolist() == ["ok"]


def test_by_ndvi_alone_a_short_low_spell_beside_missed_cloud_accuses_nobody():
    series = ndvi_alone(sward("a", CUTS)).query("date < '2023-10-20'")
    series.loc[series["date"] > "2023-10-05", "NDVI"] = 0.2
    assert predicted(series)[0]["status"].tolist() == ["not grassland"]
    series.loc[series["date"] == "2023-05-13", "NDVI"] = 0.2
    verdict = predicted(series)[0].iloc[0]
    assert verdict["status"] == "uncertain" and "so does cloud" in verdict["reason"]


def test_late_cloud_does_not_pass_for_more_standing_grass():
    days = pd.date_range("2023-04-01", "2023-10-31", freq="7D")
    ndvi = np.interp(days.day_of_year, [91, 170, 270], [0.2, 0.45, 0.2])
    seen = pd.DataFrame({"field_id": "seen", "date": days, "NDVI": ndvi, "clear": True})
    clouded = seen.assign(field_id="clouded", clear=days < "2023-10-01")
    left = predicted(pd.concat([seen, clouded]))[0]["grass_left"]
    assert left.iloc[1] == pytest.approx(left.iloc[0], abs=0.005)


def test_real_cuts_survive_interpolation_and_most_survive_smoothing(shared_data):
    data = Grassland.read()
    rows = data.labelled[data.labelled["region"] == "Switzerland"]
    series = data.series[data.series["field_id"].isin(rows["field_id"])]
    measured, daily, smooth = (
        cut_scores(*predict(load_starter().model, rows, one), data.events)["f1"]
        for one in (series, on_a_grid(series, 1), smoothed(series, 5, 35))
    )
    assert daily > measured - 0.02 and smooth > measured - 0.15


def test_real_cloud_without_a_mask_accuses_no_grass(shared_data):
    squares = unmasked(cover_sets.flanders()).with_bands().of_kind("grass")
    found = load_starter().model.predict(squares.series, squares.truth, Season()).seasons
    assert squares.truth.merge(found)["problem"].str.contains("cloud mask").all()


def test_reports_count_no_filled_date_as_a_clear_picture(tmp_path):
    project = series_project(tmp_path / "p", FILLED["daily"])
    measured = MEADOW["date"].between("2023-04-01", "2023-10-31").sum()
    assert len(field_evidence(project, "a", 2023).clear_dates()) == pytest.approx(measured, abs=2)
