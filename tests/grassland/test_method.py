"""The paper's features and classifiers, against known answers and independent calculations."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from grazing_core.evaluation.folds import Split
from grazing_core.grassland.method import features, fitting, validation
from grazing_core.grassland.method.applicability import Applicability
from grazing_core.grassland.method.catalogue import EXPERIMENTS
from grazing_core.grassland.method.classifiers import margin
from grazing_core.grassland.method.forest import Forest
from grazing_core.grassland.method.forest_search import Binned, bootstrap_draws, grow_forest
from grazing_core.grassland.method.periods import choose_periods, repeat_periods
from grazing_core.grassland.method.places import Observations, Stack, monthly_course
from grazing_core.grassland.method.records import METRICS
from grazing_core.grassland.method.validation import Trial, validate
from grazing_core.imagery import terrain

MONTHLY = pd.date_range("2024-01-01", periods=12, freq="MS").to_numpy() + np.timedelta64(14, "D")


def held_out(model, truth, said, folds=5):
    rows = {"sample": range(len(truth)), "fold": np.arange(len(truth)) % folds}
    return pd.DataFrame(
        {**rows, "model": model, "protocol": "spatial", "grass": truth, "p_grass": said * 1.0}
    )


def noisy_table(rows, seed=0):
    generator = np.random.default_rng(seed)
    table = generator.normal(size=(rows, 6)).astype("f4")
    return table, table[:, 0] * table[:, 1] + table[:, 2] + generator.normal(0, 0.3, rows) > 0


def test_the_paper_has_20_features_in_five_experiments():
    counts = {name: len(features.signals_of(columns)) for name, columns in EXPERIMENTS.items()}
    assert counts == {"radar": 2, "bands": 10, "indices": 5, "terrain": 3}
    assert len(features.signals_of(features.PAPER_COLUMNS)) == 20


def test_the_papers_confusion_matrix_gives_its_accuracy_and_kappa():
    cells = [155, 1, 5, 105]
    truth, said = np.repeat([True, True, False, False], cells), np.repeat([True, False, True, False], cells)
    row = validation.score_table(held_out("rf", truth, said)).iloc[0]
    assert row[list(METRICS)].tolist() == pytest.approx([0.9774, 0.953, 0.9811, 0.9688, 0.9936], abs=3e-4)
    assert row[["true_positive", "false_negative", "false_positive", "true_negative"]].tolist() == cells


def test_the_papers_discordant_counts_give_its_mcnemar_statistic():
    truth, cells = np.ones(266, bool), [85, 14, 167]
    forest, network = np.repeat([True, False, True], cells), np.repeat([False, True, True], cells)
    test = validation.mcnemar_table(
        pd.concat([held_out("rf", truth, forest), held_out("cnn", truth, network)])
    ).iloc[0]
    assert test["statistic"] == pytest.approx(49.49, abs=0.005)
    assert test["p_value"] == pytest.approx(1.99e-12, rel=0.005)


def test_the_network_is_the_papers_with_8449_parameters():
    import torch
    from torch import nn

    from grazing_core.grassland.method.cnn import Network

    network = Network()
    sizes = [sum(p.numel() for p in layer.parameters()) for layer in network.children()]
    assert sizes == [128, 6208, 2080, 33]
    plain = nn.Sequential(
        *(network.first, nn.ReLU(), nn.MaxPool1d(2), network.second, nn.ReLU(), nn.AdaptiveAvgPool1d(1)),
        *(nn.Flatten(), network.hidden, nn.ReLU(), network.output),
    )
    rows = torch.randn(7, 20)
    torch.testing.assert_close(network(rows), plain(rows[:, None])[:, 0])


def test_features_are_the_formulas_on_clear_dates_of_june_to_december():
    levels = {"B02": 0.04, "B03": 0.08, "B04": 0.05, "B05": 0.1, "B08": 0.4}
    bands = {name: np.full((12, 1), level, "f4") for name, level in levels.items()}
    bands["B08"][:9] = 0.9  # spring, and four cloudy months
    clear = ~np.isin(np.arange(12), [5, 6, 7, 8])[:, None]
    relief = {"slope": np.array([3.0]), "aspect": np.array([90.0])}
    expected = {
        "NDVI:composite": 0.35 / 0.45,
        "SAVI:composite": 1.5 * 0.35 / 0.95,
        "EVI:composite": 2.5 * 0.35 / 1.4,
        "NDRE:composite": 0.6,
        "GCI:composite": 4,
        "aspect:north": 0,
        "aspect:east": 1,
    }
    observations = Observations(1, Stack(MONTHLY, bands, clear), Stack(), relief)
    table = observations.features(list(expected), choose_periods(MONTHLY, None, None))
    assert table[0] == pytest.approx(list(expected.values()), abs=1e-5)


def test_the_monthly_course_is_medians_with_gaps_interpolated():
    generator = np.random.default_rng(0)
    dates = pd.date_range("2024-01-02", "2024-12-30", periods=40).to_numpy()
    values = generator.normal(size=(40, 300)).astype("f4")
    values[generator.random(values.shape) < np.linspace(0, 1, 300)] = np.nan
    medians = pd.DataFrame(values, dates).resample("MS").median()
    expected = np.where(medians.count() >= 3, medians.interpolate(limit_direction="both"), np.nan)
    starts = choose_periods(dates, None, None).seasonal.month_starts(dates)
    np.testing.assert_allclose(monthly_course(values, starts, 3), expected, atol=1e-5)


def test_monthly_values_are_named_for_the_calendar_when_the_year_starts_in_september():
    dates = pd.date_range("2023-09-01", periods=12, freq="MS").to_numpy()
    stack = Stack(dates, {"NDVI": np.arange(12, dtype="f4")[:, None] / 20})
    columns, periods = ["NDVI:median", "NDVI:sep", "NDVI:jan"], choose_periods(dates, None, None)
    table = Observations(1, stack, Stack(), {}).features(columns, periods)
    assert table[0] == pytest.approx([0.275, 0, 0.2])


def test_slope_and_aspect_of_a_tilted_plane():
    falling_east = np.tile(-1.0 * np.arange(20), (20, 1))
    for heights, direction in ((falling_east, 90), (falling_east.T, 180), (-falling_east, 270)):
        slope, aspect = terrain.slope_aspect(heights, 10)
        np.testing.assert_allclose(slope, np.degrees(np.arctan(0.1)))
        np.testing.assert_allclose(aspect, direction)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_forest_as_arrays_predicts_what_scikit_learn_does(kind):
    fitted = kind(10, min_samples_leaf=2, random_state=0).fit(*noisy_table(300))
    unseen = noisy_table(5000, seed=1)[0]
    np.testing.assert_allclose(
        Forest.from_sklearn(fitted).predict(unseen), fitted.predict_proba(unseen)[:, 1], atol=1e-6
    )


@pytest.mark.parametrize("leaves", [10, 30, 400])
def test_a_forest_of_the_search_is_as_good_as_scikit_learns_with_that_many_leaves(leaves):
    (table, grass), (unseen, truth) = noisy_table(400), noisy_table(3000, seed=1)
    forest = grow_forest(Binned.of(table), grass, bootstrap_draws(100, 400, 0), 1, 2, 0).pruned(
        2 * leaves - 1
    )
    ours = forest.predict(unseen)
    theirs = (
        RandomForestClassifier(max_leaf_nodes=leaves, random_state=0)
        .fit(table, grass)
        .predict_proba(unseen)[:, 1]
    )
    assert np.abs(ours - theirs).mean() < 0.05
    assert ((ours >= 0.5) == truth).mean() == pytest.approx(((theirs >= 0.5) == truth).mean(), abs=0.02)


def test_the_papers_forest_is_scikit_learns_with_the_tuned_settings():
    (table, grass), unseen = noisy_table(200), noisy_table(500, seed=1)[0]
    forest = fitting.fit("rf", list("abcdef"), table, grass, np.arange(200), 7)
    names = {"trees": "n_estimators", "max_leaves": "max_leaf_nodes", "min_leaf": "min_samples_leaf"}
    tuned = {names.get(name, "max_features"): value for name, value in forest.tuned.items()}
    theirs = RandomForestClassifier(**tuned, random_state=7).fit(forest.scaling(table), grass)
    expected = theirs.predict_proba(forest.scaling(unseen))[:, 1]
    np.testing.assert_allclose(forest.predict(unseen), expected, atol=1e-6)


def test_the_network_learns_a_rare_class_from_a_small_set():
    (table, _), (unseen, _) = noisy_table(80), noisy_table(1000, seed=1)
    network = fitting.fit("cnn", list("abcdef"), table, table.mean(axis=1) > 0.35, np.arange(80), 0)
    assert (network.predict(unseen)[unseen.mean(axis=1) > 0.35] >= 0.5).mean() > 0.7


@pytest.mark.parametrize("timing_matters", [True, False])
def test_the_blend_reads_monthly_values_only_where_held_out_blocks_show_a_gain(timing_matters):
    """Every place greens up once. Grass does so either earlier than the rest, or more strongly."""
    generator = np.random.default_rng(0)
    grass = generator.random(400) < 0.5
    peak = generator.integers(2, 5, 400) + 5 * (~grass if timing_matters else generator.random(400) < 0.5)
    height = 0.5 if timing_matters else np.where(grass, 0.6, 0.3)[:, None]
    course = height * np.exp(-((np.arange(12) - peak[:, None]) ** 2) / 4) + generator.normal(
        0, 0.05, (400, 12)
    )
    table = np.column_stack([*np.quantile(course, [0.1, 0.5, 0.9], axis=1), course.std(axis=1), course])
    columns = [name for name in features.SEASONAL_COLUMNS + features.MONTHLY_COLUMNS if "NDVI" in name]
    blend = fitting.fit("seasonal", columns, table[:300], grass[:300], np.arange(300), 0)
    assert blend.tuned == {"timing": timing_matters}
    assert len(blend.columns) == (16 if timing_matters else 4)
    assert ((blend.predict(table[300:, : len(blend.columns)]) >= 0.5) == grass[300:]).mean() > 0.9


def test_the_area_of_applicability_is_meyer_and_pebesmas_with_equal_weights():
    samples, places = noisy_table(400)[0], 2 * noisy_table(3000, seed=1)[0]
    samples[0] += 9  # an outlier, which must not widen the area
    rows, fold = np.arange(400), np.arange(400) % 4
    splits = [Split("spatial", k, rows[fold != k], rows[fold == k], rows) for k in range(4)]
    between = cdist(samples, samples)
    mean_distance = between[np.triu_indices(400, 1)].mean()
    index = np.where(fold[:, None] == fold, np.inf, between).min(axis=1) / mean_distance
    lower, upper = np.quantile(index, [0.25, 0.75])
    threshold = index[index <= upper + 1.5 * (upper - lower)].max()
    expected = cdist(places, samples).min(axis=1) / mean_distance <= threshold
    assert 0.1 < expected.mean() < 0.9
    assert (Applicability.fit(samples, splits, 0).holds(places) == expected).all()


def test_the_default_is_the_mean_of_extra_trees_and_a_logistic_regression():
    table, grass = noisy_table(100)
    blend = fitting.fit("seasonal", list("abcdef"), np.asfortranarray(table), grass, np.arange(100), 3)
    scaled = blend.scaling(table)
    parts = (ExtraTreesClassifier(min_samples_leaf=2, random_state=3), LogisticRegression(C=0.03))
    expected = np.mean([part.fit(scaled, grass).predict_proba(scaled)[:, 1] for part in parts], axis=0)
    np.testing.assert_allclose(blend.predict(table), expected, atol=1e-3)


def test_tuning_finds_the_radial_kernel_and_the_machine_equals_scikit_learns():
    table, _ = noisy_table(200)
    table = table[:, :2].copy()
    grass = (table**2).sum(axis=1) < 1.4
    machine = fitting.fit("svm", ["a", "b"], table, grass, np.arange(200), 0)
    assert machine.tuned["kernel"] == "rbf"
    scaled = machine.scaling(table)
    theirs = SVC(C=machine.tuned["cost"], gamma=machine.tuned["gamma"]).fit(scaled, grass)
    np.testing.assert_allclose(margin(machine.arrays, scaled), theirs.decision_function(scaled), atol=0.05)


def test_held_out_labels_never_reach_a_model_and_importance_finds_the_signal():
    table, _ = noisy_table(150)
    columns = tuple(f"{band}:composite" for band in features.BANDS[:6])
    frame, grass, rows = pd.DataFrame(table, columns=columns), table[:, 3] > 0, np.arange(150)
    split = Split("spatial", 0, rows[:100], rows[100:], rows[:100])
    tasks = [(Trial(kind, kind, columns), split) for kind in ("rf", "svm")]
    honest, flipped = (validate(tasks, frame, labels, 0, "") for labels in (grass, grass ^ (rows >= 100)))
    assert honest.predictions["p_grass"].equals(flipped.predictions["p_grass"])
    weightiest = honest.importance.nlargest(2, "accuracy_lost")
    assert weightiest["feature"].tolist() == ["B05", "B05"]


def test_blocks_keep_polygons_whole_and_neighbours_out_of_training(scene):
    samples = scene.samples(600).assign(grass=lambda rows: rows["cover"] == "grass")
    places = samples.get_coordinates().to_numpy()
    samples["group"] = pd.factorize((places // 80) @ [1, 1e6])[0]
    blocks, size = validation.blocks_of(samples, None)
    assert size >= 100
    assert pd.Series(blocks).groupby(samples["group"]).nunique().eq(1).all()
    for split in validation.block_splits(gpd.GeoDataFrame(samples).assign(block=blocks), 0):
        assert not set(blocks[split.train]) & set(blocks[split.test])
        assert cdist(places[split.train], places[split.test]).min() >= validation.BUFFER_M - 0.1


@pytest.mark.parametrize(("wrong", "chosen"), [(95, "seasonal"), (40, "svm")])
def test_another_model_replaces_the_default_only_when_clearly_better(wrong, chosen):
    truth, rows = np.ones(1000, bool), np.arange(1000)
    predictions = pd.concat([held_out("seasonal", truth, rows >= 100), held_out("svm", truth, rows >= wrong)])
    assert validation.choose(predictions, rows % 25)[0] == chosen


def test_default_dates_are_the_latest_twelve_months_and_chosen_ones_recur():
    dates = pd.date_range("2021-03-01", "2024-11-20").to_numpy()
    periods = choose_periods(dates, None, None)
    assert (str(periods.seasonal), str(periods.composite)) == (
        "2023-12-01 to 2024-11-20",
        "2024-06-01 to 2024-11-20",
    )
    summer = choose_periods(dates, "2021-10-01", "2022-04-30")
    assert str(repeat_periods(summer, dates).seasonal) == "2023-10-01 to 2024-04-30"
    season_only = choose_periods(pd.date_range("2019-04-01", "2019-10-31").to_numpy(), None, None)
    again = repeat_periods(season_only, dates)
    assert (str(again.seasonal), str(again.composite)) == (
        "2024-04-01 to 2024-10-31",
        "2024-06-01 to 2024-10-31",
    )
