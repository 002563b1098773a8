"""The built series are simulated: they test the machinery. The floors at the end are on real data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from grazing_core.detection.method.observations import Observations, clear_rows
from grazing_core.detection.method.passes import Passes
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.detection.method.radar import SURE, add_radar_cuts
from grazing_core.seasons import Season
from harness import radar_gaps

SEASON = Season()
CUT = pd.Timestamp("2023-05-28")
GAP = pd.to_datetime(["2023-05-11", "2023-07-10"])
DAY = pd.Timedelta(days=1)


def farm(fields=20, gap=GAP, speckle=0.3):
    """Green fields, seen from two orbits that differ by 3 dB, under shared rain. Only f0 is cut."""
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product(
        [[f"f{n}" for n in range(fields)], pd.date_range("2023-04-01", "2023-10-31")],
        names=["field_id", "date"],
    ).to_frame(index=False)
    day, since = rows["date"].dt.day_of_year, (rows["date"] - CUT).dt.days
    cut = (rows["field_id"] == "f0") * np.interp(since, [-30, -8, -1, 0, 8, 25], [0, -2, -2, 2.5, 1.5, 0])
    power = cut + 3 * (day % 12 == 0) + random.normal(0, 1.5, 366)[day]
    flown = day % 12 == 0, day % 12 == 5
    for band, level in (("VV", -13), ("VH", -19)):
        rows[band] = (level + power + random.normal(0, speckle, len(rows))).where(flown[0] | flown[1])
    stubble = (rows["field_id"] == "f0") & since.between(6, 36)
    rows["coherence_VV"] = (0.25 + 0.15 * stubble + random.normal(0, speckle / 20, len(rows))).where(
        day % 6 == 0
    )
    rows["orbit"] = np.select(flown, [37, 110], np.nan)
    rows["clear"] = (day % 5 == 1) & ~rows["date"].between(*gap, "neither")
    return rows.assign(NDVI=np.where(rows["clear"], 0.8, np.nan))


def observed(series, season=SEASON, latitude=52):
    observations = Observations.from_rows(clear_rows(series), season)
    return replace(observations, keys=observations.keys.assign(longitude=5.0, latitude=latitude))


def optical_cut(date, earliest, latest):
    dates = {"date": pd.to_datetime([date]), "earliest": earliest, "latest": latest}
    return pd.DataFrame(dates).assign(
        field_id="f0", year=2023, event="mowing", confidence=0.8, sensor="optical"
    )


def cuts(series, events=None, season=SEASON, latitude=52):
    events = optical_cut(CUT, *GAP)[:0] if events is None else events
    return add_radar_cuts(events, series, observed(series, season, latitude), season)


@pytest.mark.parametrize(
    ("without", "sensor"),
    [(["coherence_VV"], "radar"), (["coherence_VV", "orbit"], "radar"), (["VV", "VH", "orbit"], "coherence")],
)
def test_a_cut_under_cloud_is_dated_and_rain_is_not(without, sensor):
    (cut,) = cuts(farm().drop(columns=without)).itertuples()
    assert (cut.field_id, cut.year, cut.event, cut.sensor) == ("f0", 2023, "mowing", sensor)
    assert abs(cut.date - CUT) <= 6 * DAY and cut.confidence >= SURE
    assert GAP[0] <= cut.earliest <= CUT <= cut.latest <= cut.earliest + 24 * DAY


def test_backscatter_that_was_filled_in_daily_gives_the_other_fields_no_sure_cut():
    series = farm(speckle=0.6).drop(columns=["coherence_VV", "orbit"])
    series[["VV", "VH"]] = series.groupby("field_id")[["VV", "VH"]].transform(pd.Series.interpolate)
    assert cuts(series).query("confidence >= @SURE")["field_id"].tolist() == ["f0"]


def test_the_answer_is_the_same_in_a_whole_year_and_in_the_south():
    series = farm()
    (date,) = cuts(series)["date"]
    assert cuts(series, season=Season("01-01", "12-31"))["date"].tolist() == [date]
    south = series.assign(date=series["date"] + 183 * DAY)
    assert cuts(south, season=Season.for_latitude(-38), latitude=-38)["date"].tolist() == [date + 183 * DAY]


def test_an_interval_ends_at_the_clear_dates():
    gap = pd.to_datetime(["2023-05-21", "2023-07-10"])
    assert cuts(farm(gap=gap))["earliest"].tolist() == [gap[0]]


@pytest.mark.parametrize(
    "series",
    [
        pytest.param(farm(gap=[CUT - 7 * DAY, CUT + 8 * DAY]), id="a short gap"),
        pytest.param(farm(speckle=2.5), id="single pixels"),
        pytest.param(farm(fields=5).drop(columns="coherence_VV"), id="too few fields to tell the weather"),
        pytest.param(farm().assign(NDVI=lambda rows: rows["NDVI"] / 2), id="a thin sward"),
        pytest.param(farm().drop(columns=["VV", "VH", "coherence_VV"]), id="no radar"),
        pytest.param(farm().drop(columns=["VH", "coherence_VV"]), id="one polarisation"),
        pytest.param(farm().assign(VV=np.nan, VH=np.nan, coherence_VV=np.nan), id="empty columns"),
    ],
)
def test_radar_says_nothing_where_it_does_not_help(series):
    assert cuts(series).empty


def test_a_cut_is_found_while_the_gap_is_still_open():
    series = farm()
    series["clear"] &= series["date"] <= GAP[0]
    assert cuts(series[series["date"] <= CUT - 15 * DAY]).empty
    assert cuts(series[series["date"] <= CUT + 25 * DAY])["field_id"].tolist() == ["f0"]


def test_an_interval_ends_with_the_last_pass():
    series = farm()
    series["clear"] &= series["date"] <= GAP[0]
    series["VV"] = series["VV"].fillna(series.groupby("field_id")["VV"].shift(2))
    series["VH"] = series["VH"].fillna(series.groupby("field_id")["VH"].shift(2))
    series = series[series["date"] <= CUT + 9 * DAY]
    assert cuts(series).query("field_id == 'f0'")["latest"].item() == series.dropna(subset="VV")["date"].max()


def test_fields_that_may_be_crops_do_not_tell_the_weather():
    series = farm()
    seen, is_crop = observed(series), series["field_id"].str.len() > 2
    seen = replace(seen, keys=seen.keys.assign(cover_doubt=seen.keys["field_id"].str.len() > 2))
    among_crops = Passes.over(seen, series, SEASON).anomaly("VV")
    alone = Passes.over(observed(series[~is_crop]), series, SEASON).anomaly("VV")
    np.testing.assert_allclose(among_crops[:10], alone, atol=1e-5)
    assert np.isfinite(among_crops[10:]).any(axis=1).all()


def test_a_cut_that_images_suggest_too_is_one_event_with_the_radar_date():
    (cut,) = cuts(farm(), optical_cut("2023-07-01", *GAP)).itertuples()
    assert abs(cut.date - CUT) <= 6 * DAY and cut.latest - cut.earliest <= 24 * DAY


def test_an_unsure_radar_cut_does_not_weaken_the_optical_one():
    series = farm().drop(columns=["VV", "VH"])
    series["coherence_VV"] = 0.25 + (series["coherence_VV"] - 0.25) * 0.45
    assert cuts(series)["confidence"].item() < SURE
    (cut,) = cuts(series, optical_cut("2023-07-01", *GAP)).itertuples()
    assert (cut.sensor, cut.confidence, cut.earliest, cut.latest) == ("coherence", 0.8, *GAP)


def test_a_cut_seen_just_before_the_gap_is_not_counted_again():
    gap = pd.to_datetime(["2023-05-26", "2023-07-10"])
    seen = optical_cut("2023-05-23", gap[0] - 5 * DAY, gap[0])
    assert len(cuts(farm(gap=gap))) == 1
    assert cuts(farm(gap=gap), seen)["sensor"].tolist() == ["optical"]


@pytest.mark.parametrize(("date", "stays"), [("2023-06-14", False), ("2023-07-05", True)])
def test_an_optical_guess_goes_only_where_backscatter_could_have_seen_it(date, stays):
    events = cuts(farm(), optical_cut(date, *GAP).assign(field_id="f1"))
    assert ("f1" in events["field_id"].tolist()) == stays


def test_each_orbit_has_its_own_level_where_they_share_a_place_in_the_cycle():
    series = farm(speckle=0).query("field_id != 'f0'")
    later = (series["field_id"] == "f1") & (series["date"] > CUT) & series["VV"].notna()
    weather = series.groupby("date")["VV"].transform("mean")
    series = series.assign(VV=series["VV"] - weather + 4 * later, orbit=series["orbit"] + later)
    anomaly = Passes.over(observed(series), series, SEASON).anomaly("VV")
    assert np.nanmax(np.abs(anomaly)) < 1e-3


def test_labels_take_a_lasting_drop_and_leave_a_cloud():
    series = farm(fields=2, gap=[CUT, CUT])
    since = (series["date"] - CUT).dt.days
    series["NDVI"] -= 0.3 * since.between(0, np.where(series["field_id"] == "f0", 20, 4))
    assert PlainCuts.of(observed(series)).cuts.values.tolist() == [[0, True, 58]]


def test_detect_dates_real_cuts_under_cloud_better_than_a_guess(shared_data, tmp_path):
    site = radar_gaps.dutch_permanent_grass(shared_data)
    cuts = site.hidden_cuts(site.detect(tmp_path / "site")[1])
    assert site.f1(cuts) >= max(0.65, site.commonest_date_f1())
    assert site.claimed(cuts[(cuts["sensor"] == "radar") & (cuts["confidence"] >= SURE)]) <= 0.1


def test_real_coherence_dates_cuts_and_single_pixels_do_not(shared_data):
    parcels, points = radar_gaps.jrc_cuts(shared_data), radar_gaps.carpathian_points(shared_data)
    assert parcels.f1(parcels.hidden_cuts(cuts(parcels.clouded()))) >= 0.65
    assert cuts(points.clouded()).empty
