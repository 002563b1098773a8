"""Floors under the figures that `python -m benchmarks.cover` prints for real fields."""

from dataclasses import replace

import pytest

from grazing_core.detection.method.cover_scores import FITTED
from grazing_core.evaluation.metrics import auc
from grazing_core.labels import NO_ACTIVITY, NOT_GRASSLAND, OK, UNCERTAIN
from harness import cover_sets
from harness.cover_folds import Training, out_of_fold
from harness.cover_sets import ARABLE, GRASS, WOODY
from harness.season_faults import LONG_DROUGHT, with_drought


@pytest.fixture(scope="module")
def training(shared_data):
    return Training.read()


@pytest.fixture(scope="module")
def folds(training):
    return training.folds()


def test_the_shipped_scores_are_those_that_the_data_give(training):
    fitted = training.fit()
    for name, table in (
        ("crop", training.full),
        ("crop_by_ndvi", training.ndvi),
        ("thin_canopy", training.full),
    ):
        assert getattr(fitted, name)(table) == pytest.approx(getattr(FITTED, name)(table), abs=0.02)
    assert fitted.arable_by_ndvi_from == pytest.approx(FITTED.arable_by_ndvi_from, abs=0.03)


@pytest.mark.parametrize(
    ("read", "floor"),
    [(cover_sets.dutch_parcels, 0.92), (cover_sets.france, 0.85), (cover_sets.flanders, 0.92)],
)
def test_arable_is_found_out_of_fold(read, floor, folds):
    assert out_of_fold(read().of_kind(ARABLE), folds)["accused"].mean() >= floor


@pytest.mark.parametrize(
    "read",
    [
        cover_sets.managed,
        cover_sets.france,
        cover_sets.dutch_grass,
        cover_sets.steppe,
        cover_sets.jrc_meadows,
    ],
)
def test_real_grass_is_seldom_accused(read, folds):
    assert out_of_fold(read().of_kind(GRASS).without_snow(), folds)["accused"].mean() <= 0.02


def test_meadows_in_a_long_drought_are_seldom_accused(folds):
    meadows = cover_sets.managed().without_snow()
    parched = replace(meadows, series=with_drought(meadows.series, LONG_DROUGHT))
    assert out_of_fold(parched, folds)["accused"].mean() <= 0.02


@pytest.mark.parametrize("day", ["04-15", "08-15", "10-01"])
def test_ploughings_spliced_into_meadows_are_found_with_any_bands(day, folds):
    meadows = cover_sets.managed().ploughed_on(day, cover_sets.real_soils())
    for seen in (meadows.without_snow(), meadows.with_bands()):
        assert out_of_fold(seen, folds)["accused"].mean() >= 0.93


@pytest.mark.parametrize("read", [cover_sets.dutch_parcels, cover_sets.france])
def test_detect_seldom_calls_arable_ok(shared_data, read):
    verdicts = read().detected()[0]
    assert (verdicts.loc[verdicts["kind"] == ARABLE, "status"] == OK).mean() <= 0.02


@pytest.mark.parametrize("read", [cover_sets.dutch_parcels, cover_sets.france])
def test_a_cloudy_summer_seldom_turns_a_harvest_into_a_cut(shared_data, read):
    verdicts = read().clouded("05-20", "07-20").detected()[0]
    status = verdicts.loc[verdicts["kind"] == ARABLE, "status"]
    assert (status == OK).mean() <= 0.05 and (status == NOT_GRASSLAND).mean() >= 0.6


def test_detect_seldom_calls_forest_ok_by_ndvi_alone(shared_data):
    verdicts = cover_sets.slovenia().of_kind(WOODY).detected()[0]
    assert (verdicts["status"] == OK).mean() <= 0.02


def test_detect_ranks_rested_steppe_first_without_a_probability(shared_data):
    verdicts = cover_sets.steppe().detected()[0].dropna(subset="label")
    assert (verdicts["status"] == UNCERTAIN).all() and verdicts["p_no_activity"].isna().all()
    assert auc(verdicts["label"] == NO_ACTIVITY, verdicts["risk"]) >= 0.8
