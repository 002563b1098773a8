"""Floors on real data. The starter has seen none of the lowland parcels here. It has seen the meadows, so
there the tests compare it with itself; the benchmarks have the figures on held-out sites."""

from functools import partial

import pandas as pd
import pytest

from grazing_core.detection.method.observations import BAND_SETS
from grazing_core.detection.method.season_files import load_starter
from grazing_core.detection.method.season_training import fit_season_model
from grazing_core.detection.method.verdicts import Policy, VerdictRule
from grazing_core.imagery.bands import RADAR
from harness.radar_gaps import Site, dutch_grass
from harness.season_faults import (
    HAZE_TWICE,
    dutch_scores,
    faulty,
    held_out_dutch_grass,
    jrc_parcels,
    share_given_a_cut,
    with_bands,
)
from harness.season_folds import (
    SEASON,
    Grassland,
    cut_scores,
    lasting_ok,
    out_of_fold,
    predict,
    within_region_aucs,
)


@pytest.fixture(scope="module")
def meadows(shared_data):
    return Grassland.read()


def predicted(meadows, series, until=None):
    return predict(load_starter().model, meadows.labelled, series, until)


def test_the_starter_knows_its_own_sites_and_fits_them(meadows):
    rows, events = predicted(meadows, meadows.series)
    assert load_starter().sites.contain(meadows.labelled.geometry).all()
    assert rows["p_no_activity"].notna().mean() > 0.96
    assert within_region_aucs(rows)["no_activity"] > 0.9
    assert cut_scores(rows, events, meadows.events)["f1"] > 0.85


def test_no_activity_is_ranked_on_held_out_sites(meadows):
    """The starter's detectors have seen these sites, but this score reads none of their events."""
    rows, fold, bands = meadows.labelled, meadows.fold_numbers(0), ("nine bands",)
    fit = partial(fit_season_model, meadows.series, events=None, season=SEASON, band_sets=bands)
    detectors = load_starter().model.detectors
    folds = [(fit(rows[fold != held], starter=detectors), rows[fold == held]) for held in range(5)]
    assert within_region_aucs(out_of_fold(folds, meadows.series)[0])["no_activity"] > 0.875


@pytest.mark.parametrize(
    ("bands", "most_false", "least_f1"), [("nine bands", 0.05, 0.83), ("NDVI", 0.11, 0.7)]
)
def test_haze_shadow_and_drought_seldom_give_a_cut_and_real_cuts_stay(meadows, bands, most_false, least_f1):
    clean = predicted(meadows, with_bands(meadows.series, BAND_SETS[bands]))[0]
    for fault, series in faulty(meadows.series).items():
        if fault == HAZE_TWICE:
            continue
        rows, events = predicted(meadows, with_bands(series, BAND_SETS[bands]))
        false, f1 = share_given_a_cut(clean, rows), cut_scores(rows, events, meadows.events)["f1"]
        assert false <= most_false * (2 if fault == "drought" else 1), fault
        assert f1 > least_f1 - (0.05 if fault == "drought" else 0), fault


@pytest.mark.parametrize(("bands", "most_false"), [("nine bands", 0.05), ("NDVI", 0.4)])
def test_two_hazy_dates_running_mostly_give_no_cut(meadows, bands, most_false):
    clean, hazy = (
        predicted(meadows, with_bands(series, BAND_SETS[bands]))[0]
        for series in (meadows.series, faulty(meadows.series)[HAZE_TWICE])
    )
    assert share_given_a_cut(clean, hazy) <= most_false


def test_a_provisional_ok_lasts_and_most_are_known_by_mid_august(meadows):
    rule = VerdictRule.from_validation(load_starter().scores, Policy())
    days = {day: rule(predicted(meadows, meadows.series, day)[0])["status"] for day in ("07-01", "08-15")}
    found = lasting_ok(pd.DataFrame(days), rule(predicted(meadows, meadows.series)[0])["status"])
    assert found["last"].min() >= 0.97
    assert found.loc["08-15", "known"] >= 0.75


def test_lowland_cuts_are_found_into_autumn_and_a_real_drought_is_not_one(shared_data):
    dutch = held_out_dutch_grass()
    events = load_starter().model.predict(dutch.series, dutch.truth, SEASON).events
    found = dutch_scores(dutch.series, events)
    assert found["plain drops found"] > 0.92
    assert found["from September on"] > 0.85
    assert found["slow browning read as a cut"] < 0.1


def test_a_five_week_gap_seldom_gives_an_uncut_parcel_a_cut(shared_data):
    site = Site.labelled_by_ndvi(*dutch_grass(shared_data, held_out=True), ("05-20", "06-20"))
    events = load_starter().model.predict(site.clouded().drop(columns=[*RADAR]), site.fields, SEASON).events
    assert site.claimed(site.hidden_cuts(events)) < 0.35


@pytest.mark.parametrize("bands", [("B04", "B08"), ()])
def test_most_of_the_faint_cuts_on_the_jrc_parcels_are_found(shared_data, bands):
    parcels, recorded = jrc_parcels()
    events = load_starter().model.predict(parcels.with_bands(*bands).series, parcels.truth, SEASON).events
    assert cut_scores(parcels.truth, events, recorded)["f1"] > 0.55
