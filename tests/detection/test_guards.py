import numpy as np
import pandas as pd
import pytest
from support.swards import CUTS, SPECTRA, points, sward

from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.seasons import Season

BANDS = list(SPECTRA)
MEADOW, FALLOW = sward("a", CUTS), sward("a")
MONTH = MEADOW["date"].dt.month


def predicted(series, latitude=50.5, season=None):
    season = season or Season.for_latitude(latitude)
    return load_starter().model.predict(series, points(["a"], latitude), season)


def judged(series, latitude=50.5, season=None):
    rule = VerdictRule.from_validation(load_starter().scores, Policy())
    return rule(predicted(series, latitude, season).seasons).sort_values("clear_dates").iloc[-1]


def mixed(series, spectrum, share):
    return series.assign(
        **{band: series[band] * (1 - share) + value * share for band, value in zip(BANDS, spectrum)}
    )


def ndvi_alone(series):
    return series.eval("NDVI = (B08 - B04) / (B08 + B04)").drop(columns=BANDS)


DEAD_GRASS = (0.09, 0.12, 0.16, 0.19, 0.22, 0.24, 0.26, 0.36, 0.26)
DRY = mixed(FALLOW, DEAD_GRASS, 0.7)
BROADLEAF = mixed(FALLOW, (0.02, 0.043, 0.02, 0.075, 0.29, 0.37, 0.39, 0.17, 0.07), 0.95)
CONIFER = mixed(FALLOW, (0.02, 0.033, 0.022, 0.06, 0.15, 0.18, 0.19, 0.09, 0.04), 0.95)
SNOW = dict(zip(BANDS, (0.8, 0.8, 0.8, 0.8, 0.78, 0.76, 0.75, 0.08, 0.07)))

NOT_JUDGED = {
    "few dates": (FALLOW[::8], "not assessable", "too few clear dates"),
    "late start": (FALLOW[MONTH > 8], "not assessable", "gap of"),
    "unscaled": (MEADOW.assign(**MEADOW[BANDS] * 10_000), "not assessable", "scale of 0 to 1"),
    "unscaled NDVI": (ndvi_alone(MEADOW).eval("NDVI = NDVI * 10000"), "not assessable", "scale of 0 to 1"),
    "dry rangeland": (DRY, "uncertain", "dry rangeland"),
    "dry rangeland by NDVI": (ndvi_alone(DRY), "uncertain", "dry rangeland"),
    "broadleaf forest": (BROADLEAF, "uncertain", "forest"),
    "broadleaf forest by NDVI": (ndvi_alone(BROADLEAF), "uncertain", "forest"),
    "conifers": (CONIFER, "not grassland", "trees"),
    "conifers by NDVI": (ndvi_alone(CONIFER), "uncertain", "forest"),
    "water": (MEADOW.assign(B08=0.01), "uncertain", "water"),
    "southern growth on northern fields": (
        FALLOW.assign(**{band: np.roll(FALLOW[band], 36) for band in BANDS}),
        "uncertain",
        "Unlike",
    ),
    "offset left in": (FALLOW.assign(**FALLOW[BANDS] + 0.1), "uncertain", "Unlike"),
}


@pytest.mark.parametrize("name", NOT_JUDGED)
def test_no_probability_is_given_and_the_reason_says_why(name):
    series, status, words = NOT_JUDGED[name]
    row = judged(series)
    assert (row["status"], row["cuts"]) == (status, 0)
    assert words in row["reason"]
    assert np.isnan(row["p_no_activity"])
    # Only where the model does not apply is the field ranked all the same.
    assert np.isfinite(row["risk"]) == (not row["validated"]) == (status == "uncertain")


def test_a_fallow_is_not_suspect_across_a_gap_that_could_hide_a_cut():
    row = judged(FALLOW[~FALLOW["date"].between("2023-05-15", "2023-07-10")])
    assert judged(FALLOW)["status"] == "suspect"
    assert row["status"] in ("uncertain", "not assessable") and "gap of 57 days" in row["reason"]


def test_in_the_south_cuts_clear_a_field_and_others_are_only_ranked():
    meadow, fallow = (one.assign(date=one["date"] + pd.Timedelta(days=182)) for one in (MEADOW, FALLOW))
    cut, standing = judged(meadow, -35), judged(fallow, -35)
    assert (cut["status"], cut["cuts"], standing["status"]) == ("ok", 2, "uncertain")
    assert cut["reason"].startswith("Cut or grazed down between")
    assert "has not been validated" in standing["reason"]
    assert np.isnan([cut["p_no_activity"], standing["p_no_activity"]]).all()
    assert standing["risk"] > cut["risk"]


@pytest.mark.parametrize("reduce", [lambda series: series, ndvi_alone])
def test_unmasked_snow_counts_as_a_missing_date(reduce):
    snowy = MEADOW["date"].isin(pd.to_datetime(["2023-04-13", "2023-05-08", "2023-10-15"]))
    assert snowy.sum() == 3
    unmasked = MEADOW.assign(**{band: MEADOW[band].mask(snowy, value) for band, value in SNOW.items()})
    pd.testing.assert_frame_equal(
        predicted(reduce(unmasked)).seasons, predicted(reduce(MEADOW[~snowy])).seasons
    )


@pytest.mark.parametrize(("reduce", "cover"), [(pd.DataFrame, 0.2), (pd.DataFrame, 0.1), (ndvi_alone, 0.2)])
def test_haze_that_the_mask_missed_is_a_spoilt_date_and_no_cut(reduce, cover):
    for series, cuts in ((FALLOW, 0), (MEADOW, 2)):
        hazy = cover * (series["date"] == "2023-07-27")
        prediction = predicted(reduce(mixed(series, [0.45] * len(BANDS), hazy)))
        assert prediction.seasons["cuts"].tolist() == [cuts]
        assert prediction.spoilt["date"].tolist() == [pd.Timestamp("2023-07-27")]


def test_a_shadow_is_a_spoilt_date():
    shaded = mixed(FALLOW, [0] * len(BANDS), 0.5 * (FALLOW["date"] == "2023-07-27"))
    assert predicted(shaded).spoilt["date"].tolist() == [pd.Timestamp("2023-07-27")]


@pytest.mark.parametrize("reduce", [lambda series: series, ndvi_alone])
def test_a_month_of_browning_and_its_regreening_is_no_cut(reduce):
    brown = np.interp(FALLOW["date"].dt.day_of_year, (185, 215, 222, 245), (0, 0.6, 0.6, 0))
    assert predicted(reduce(mixed(FALLOW, DEAD_GRASS, brown))).seasons["cuts"].tolist() == [0]


@pytest.mark.parametrize("reduce", [lambda series: series, ndvi_alone])
@pytest.mark.parametrize("season", [Season(), Season("01-01", "12-31"), Season("11-01", "10-31")])
def test_five_cuts_from_spring_to_autumn_each_lie_between_their_two_dates(reduce, season):
    days = ("05-05", "06-12", "07-20", "08-28", "10-08")
    prediction = predicted(reduce(sward("a", days)), season=season)
    cuts, true = (
        prediction.events.query("event == 'mowing'").sort_values("date"),
        pd.to_datetime([f"2023-{day}" for day in days]),
    )
    assert len(cuts) == len(days)
    assert ((cuts["earliest"] < true) & (true <= cuts["latest"])).all()
    assert (cuts["latest"] - cuts["earliest"]).dt.days.max() <= 10


def test_a_season_that_holds_the_models_own_gets_its_probabilities():
    usual, whole = (judged(FALLOW, season=one) for one in (Season(), Season("11-01", "10-31")))
    assert whole["status"] == usual["status"] == "suspect"
    assert whole["p_no_activity"] == pytest.approx(usual["p_no_activity"], abs=0.15)


def test_a_cut_that_was_seen_clears_a_field_whatever_the_gaps():
    row = judged(MEADOW[MONTH.isin([8, 12]) & (MEADOW["date"] > "2023-08-05")])
    assert (row["status"], row["reason"]) == ("ok", "Cut or grazed down between 6 and 11 August.")
    assert np.isnan(row["p_no_activity"])


def test_ten_day_steps_and_a_snowed_in_april_are_enough():
    row = predicted(MEADOW[MONTH > 4][::2]).seasons.iloc[0]
    assert (row["problem"], row["cuts"]) == ("", 2)


def test_a_field_whose_short_wave_bands_are_empty_is_read_with_the_others():
    without = predicted(MEADOW[["field_id", "date", "B02", "B03", "B04", "B08"]]).seasons
    pd.testing.assert_frame_equal(predicted(MEADOW.assign(B11=np.nan, B12=np.nan)).seasons, without)


def test_a_valley_with_no_activity_at_all_is_not_ok_for_being_ordinary():
    series = pd.concat([sward(str(number), seed=number) for number in range(40)])
    seasons = load_starter().model.predict(series, points(series["field_id"]), Season()).seasons
    assert "ok" not in set(VerdictRule.from_validation(load_starter().scores, Policy())(seasons)["status"])
