from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from grazing_core.detection.method.context import Tally
from grazing_core.detection.method.cover import read_cover
from grazing_core.detection.method.observations import Observations, clear_rows
from grazing_core.detection.method.standing_grass import grass_left, standing_grass_risk
from grazing_core.seasons import Season

BANDS = ["B02", "B03", "B04", "B08", "B11", "B12"]
SURFACES = {
    "grass": (0.03, 0.07, 0.035, 0.50, 0.20, 0.09),
    "stubble": (0.06, 0.09, 0.10, 0.30, 0.32, 0.19),
    "dead": (0.08, 0.11, 0.15, 0.29, 0.38, 0.25),
    "soil": (0.08, 0.11, 0.14, 0.21, 0.31, 0.27),
    "crop": (0.02, 0.05, 0.02, 0.45, 0.14, 0.06),
    "conifers": (0.015, 0.03, 0.016, 0.24, 0.10, 0.045),
    "vines": (0.04, 0.07, 0.06, 0.31, 0.25, 0.17),
    "cloud": (0.24, 0.25, 0.25, 0.38, 0.28, 0.22),
    "snow": (0.80, 0.80, 0.79, 0.75, 0.06, 0.06),
}
BAND_SETS = pytest.mark.parametrize("bands", [BANDS, ["B04", "B08"], ["NDVI"]], ids=["all", "red", "NDVI"])
SUMMER = Season()
MEADOW = {"01-01": "grass", "06-09": "grass", "06-10": "stubble", "07-10": "grass"}


def series(course, bands=BANDS, year=2023):
    """Every fifth day of a year, blending from each dated surface to the next."""
    dates = pd.date_range(f"{year}-01-01", f"{year}-12-31", freq="5D")
    knots = pd.to_datetime([f"{year}-{day}" for day in course]).day_of_year
    spectra = np.array([SURFACES[name] for name in course.values()]).T
    values = {band: np.interp(dates.day_of_year, knots, one) for band, one in zip(BANDS, spectra)}
    return clear_rows(pd.DataFrame({"field_id": "a", "date": dates, **values}))[["field_id", "date", *bands]]


def ploughed(day):
    eve = (pd.Timestamp(f"2023-{day}") - timedelta(days=1)).strftime("%m-%d")
    return {"01-01": "grass", eve: "grass", day: "soil"}


def read(rows, season=SUMMER, latitude=48.0, as_of=None, year=2023):
    keys = pd.DataFrame({"field_id": ["a"], "year": year, "latitude": latitude}, index=[7])
    cover = read_cover(clear_rows(rows[rows["date"] <= as_of] if as_of else rows), keys, season)
    return cover.seasons.loc[7], cover.events


@BAND_SETS
@pytest.mark.parametrize("day", ["02-15", "04-15", "08-15", "10-01", "10-26"])
def test_ploughing_is_dated_between_the_last_green_and_the_first_bare_date(day, bands):
    cover, events = read(series(ploughed(day), bands))
    (event,) = events.itertuples()
    assert (cover["cover"], event.event, cover["bare_from"]) == ("arable", "ploughing", event.latest)
    assert event.earliest < pd.Timestamp(f"2023-{day}") <= event.latest == event.earliest + timedelta(days=5)


def test_soil_with_the_ndvi_of_snow_is_told_by_its_short_wave():
    rows = series(ploughed("08-15"))
    rows.loc[rows["date"] > "2023-08-15", "B08"] = 0.16
    assert read(rows)[0]["cover"] == "arable"


def test_ploughing_under_straw_may_date_from_the_last_green():
    course = {"01-01": "grass", "07-10": "grass", "07-11": "dead", "08-14": "dead", "08-15": "soil"}
    (event,) = read(series(course))[1].itertuples()
    assert (f"{event.earliest:%m-%d}", f"{event.latest:%m-%d}") == ("07-10", "08-19")


def test_the_reason_cites_the_dates():
    reason = read(series(ploughed("08-15")))[0]["cover_reason"]
    assert (
        reason == "Ploughed or harvested: the soil was laid bare between 14 August 2023 and 19 August 2023."
    )


@BAND_SETS
def test_a_crop_that_never_falls_suddenly_is_still_arable(bands):
    beet = {"01-01": "soil", "06-05": "soil", "07-10": "crop", "09-01": "crop", "10-20": "soil"}
    assert read(series(beet, bands))[0]["cover"] == "arable"


@BAND_SETS
@pytest.mark.parametrize(
    "course",
    [
        MEADOW,
        {"01-01": "snow", "04-15": "snow", "04-20": "dead", "05-10": "dead", "06-10": "grass"},
        {"01-01": "grass", "06-01": "grass", "08-10": "dead", "08-25": "dead", "09-20": "grass"},
        {"01-01": "grass", "07-04": "grass", "07-05": "cloud", "07-06": "grass"},
        {"01-01": "grass", "10-10": "grass", "10-11": "snow"},
    ],
    ids=["cut", "thaw", "drought", "missed cloud", "early snow"],
)
def test_grass_is_not_accused(course, bands):
    cover, events = read(series(course, bands))
    assert cover["cover"] in ("grass", "unknown") and events.empty and pd.isna(cover["bare_from"])


@pytest.mark.parametrize(("peak", "latitude"), [(0.5, 48.0), (0.8, -33.0)], ids=["steppe", "dry summer"])
def test_grass_that_is_thin_for_half_the_year_is_not_even_doubted(peak, latitude):
    rows = series(MEADOW, ["NDVI"])
    rows["NDVI"] = 0.17 + (peak - 0.17) * np.exp(-(((rows["date"].dt.day_of_year - 200) / 65) ** 2))
    cover = read(rows, Season("01-01", "12-31"), latitude)[0]
    assert (cover["cover"], cover["cover_doubt"]) == ("unknown", False)


@pytest.mark.parametrize(("peak", "fall", "fell"), [(0.88, 0.2, True), (0.75, 0.2, False), (0.75, 0.3, True)])
def test_by_a_hazy_ndvi_only_a_deep_fall_is_a_swards(peak, fall, fell):
    rows = series(MEADOW, ["NDVI"])
    rows["NDVI"] = peak - fall * rows["date"].between("2023-06-10", "2023-06-25")
    assert read(rows)[0]["sward_fell"] == fell


def test_one_low_date_by_ndvi_alone_is_a_doubt_until_the_next_confirms_it():
    rows = series(ploughed("08-15"), ["NDVI"])
    before, first, second = (read(rows, as_of=f"2023-08-{day}")[0] for day in (18, 19, 24))
    assert not before["cover_doubt"] and pd.isna(before["bare_from"])
    assert (first["cover"], first["cover_doubt"], first["bare_from"].day) == ("unknown", True, 19)
    assert second["cover"] == "arable"


def test_ploughing_counts_in_its_own_season_and_not_the_one_before():
    rows = pd.concat([series(MEADOW, year=2022), series(ploughed("02-15"))])
    whole_years = Season("02-01", "01-31")
    assert [read(rows, whole_years, year=year)[0]["cover"] for year in (2022, 2023)] == ["grass", "arable"]


def test_grass_that_was_sown_last_autumn_is_grass():
    rows = pd.concat(
        [series(ploughed("09-01") | {"10-01": "soil", "12-01": "grass"}, year=2022), series(MEADOW)]
    )
    assert read(rows)[0]["cover"] == "grass"


@pytest.mark.parametrize("latitude", [-45.0, -20.0])
def test_ploughing_is_found_in_a_southern_season(latitude):
    rows = series(ploughed("08-15"), ["NDVI"])
    rows["date"] += timedelta(days=182)
    events = read(rows, Season("10-01", "04-30"), latitude)[1]
    assert events["latest"].tolist() == [pd.Timestamp("2024-02-17")]


def test_trees_and_vines_are_not_called_grass():
    assert read(series({"01-01": "conifers"}))[0]["cover"] == "woody"
    assert read(series({"01-01": "vines"}))[0]["cover_doubt"]
    assert read(series({"01-01": "conifers"}, ["NDVI"]))[0]["cover"] == "unknown"
    assert read(series(MEADOW))[0]["cover"] == "grass"


@BAND_SETS
def test_a_dark_meadow_that_is_cut_is_not_taken_for_trees(bands):
    rows = series(MEADOW, bands)
    rows[[band for band in bands if band in BANDS]] *= 0.5
    assert read(rows)[0]["cover"] == "unknown"


def test_a_cut_is_a_lasting_fall_and_haze_over_trees_is_not():
    trees = series({"01-01": "conifers"}, ["NDVI"])
    trees.loc[trees["date"] == "2023-07-05", "NDVI"] -= 0.14
    assert not read(trees)[0]["sward_fell"]
    assert read(series(MEADOW, ["NDVI"]))[0]["sward_fell"]


def test_dead_grass_after_a_winter_of_masked_snow_is_not_ploughed():
    autumn = series({"01-01": "grass"}, year=2022)
    spring = series({"01-01": "soil", "04-20": "soil", "05-15": "grass"}).query("date > '2023-04-05'")
    assert read(pd.concat([autumn, spring]))[0]["cover"] == "grass"


@pytest.mark.parametrize(("latitude", "shift"), [(48.0, 0), (-45.0, 182)], ids=["north", "south"])
def test_bare_soil_after_a_cloudy_summer_is_not_taken_for_a_thaw(latitude, shift):
    rows = series({"01-01": "crop", "07-01": "crop", "07-15": "soil", "09-05": "soil", "09-25": "grass"})
    rows = rows[~rows["date"].between("2023-05-10", "2023-08-10")]
    rows = rows.assign(date=rows["date"] + timedelta(days=shift))
    assert read(rows, Season.for_latitude(latitude), latitude)[0]["cover"] == "arable"


def test_a_gap_that_could_hide_a_harvest_puts_a_winter_crop_in_doubt():
    def hides_harvest(rows, **when):
        cover = read(rows, **when)[0]
        return cover["cover_doubt"] and "a long gap could hide its harvest" in cover["cover_reason"]

    def clouded(rows):
        return rows[~rows["date"].between("2023-07-01", "2023-08-31")]

    sown = series(ploughed("09-01") | {"10-20": "soil", "12-01": "crop"}, year=2022)
    crop = pd.concat([sown, series({"01-01": "crop"})])
    assert hides_harvest(clouded(crop))
    assert not hides_harvest(crop) and not hides_harvest(clouded(series(MEADOW)))
    assert not hides_harvest(crop, as_of="2023-06-15"), "the days to come are no gap"


def test_a_sward_is_lush_unless_its_spring_was_seen_to_be_thin():
    thin = series({"01-01": "stubble", "05-25": "stubble", "06-20": "grass"})
    seen = (series(MEADOW), thin, thin[thin["date"] > "2023-05-25"])
    assert [read(rows)[0]["lush_sward"] for rows in seen] == [True, False, True]


def test_fields_are_judged_apart_in_any_order_and_may_have_no_dates():
    courses = {"bare": {"01-01": "soil"}, "meadow": MEADOW, "not asked": MEADOW, "new": ploughed("05-01")}
    rows = pd.concat([series(course).assign(field_id=name) for name, course in courses.items()])
    keys = pd.DataFrame({"field_id": ["new", "unseen", "meadow", "bare"], "year": 2023, "latitude": np.nan})
    rows = clear_rows(rows.sample(frac=1, random_state=0))
    assert read_cover(rows, keys, Season()).seasons["cover"].tolist() == [
        "arable",
        "unknown",
        "grass",
        "arable",
    ]
    assert read_cover(rows[:0], keys, Season()).events.empty
    assert read_cover(rows, keys[:0], Season()).seasons.empty


def steppe(years):
    """A row of 40 pastures, greener towards the east, where more rain falls."""
    rows = pd.DataFrame({"field_id": np.arange(40), "latitude": 41.0}).merge(
        pd.Series(years, name="year"), "cross"
    )
    noise = np.random.default_rng(0).normal(0, 0.01, len(rows))
    return rows.assign(longitude=0.01 * rows["field_id"], grass_left=0.01 * rows["field_id"] + noise)


def risks(rows):
    """Those of the last year."""
    past = Tally.empty(rows["field_id"].nunique(), 1)
    for _, year in rows.groupby("year"):
        risk, past = standing_grass_risk(year, np.ones(len(year), bool), past)
    return risk


def test_a_rested_pasture_ranks_above_greener_ones_further_off():
    rows = steppe([2020])
    rows.loc[10, "grass_left"] += 0.1
    assert risks(rows).argmax() == 10


def test_a_pasture_that_was_always_green_ranks_below_one_that_has_become_so():
    rows = steppe([2020, 2021, 2022])
    rows.loc[
        (rows["field_id"] == 10) | ((rows["field_id"] == 25) & (rows["year"] == 2022)), "grass_left"
    ] += 0.1
    assert np.argsort(-risks(rows))[:2].tolist() == [25, 10]


def test_a_lone_or_unplaced_field_is_still_ranked():
    assert risks(steppe([2020])[:1]).tolist() == [0.5]
    assert risks(steppe([2020]).assign(latitude=np.nan))[[0, -1]].round().tolist() == [0, 1]


def test_grass_left_is_measured_late_in_the_season():
    rows = series(MEADOW, ["NDVI"])
    rows["NDVI"] = np.where(rows["date"] < "2023-07-15", 0.8, 0.4)
    left = grass_left(Observations.from_rows(rows, Season()), np.array([213]))
    assert np.exp(left.iloc[0, 0]) == pytest.approx(0.4)


@BAND_SETS
def test_a_season_seen_only_in_winter_does_not_blame_the_bands(bands):
    cover = read(series(MEADOW, bands), Season("01-01", "12-31"), as_of="2023-03-20")[0]
    assert cover["cover"] == "unknown"
    assert cover["cover_reason"].startswith("No clear date of the growing months")
