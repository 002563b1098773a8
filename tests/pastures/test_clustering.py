import json
from pathlib import Path

import kmedoids
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from support.pastures import ndvi

from grazing_core.pastures.method.agreement import agreement
from grazing_core.pastures.method.alignment import align
from grazing_core.pastures.method.clustering import Method, cluster, stability
from grazing_core.pastures.method.dendrogram import dendrogram
from grazing_core.pastures.method.distances import measure
from grazing_core.pastures.method.pam import pam
from grazing_core.pastures.method.selection import choose_distance, silhouette
from grazing_core.pastures.method.signals import prepare

DATES = pd.date_range("2020-01-01", periods=24, freq="15D")
DAYS = np.arange(24) * 15
METHODS = ["consensus", "kmedoids", "hierarchical", "kmeans"]
RECORDED = json.loads(Path(__file__).with_name("pam_medoids.json").read_text())["cases"]


def signals_of(values):
    return prepare(np.asarray(values, np.float32).T[:, :, None], DAYS[: len(values)], ["NDVI"])


@pytest.mark.parametrize("case", RECORDED)
def test_pam_gives_the_medoids_recorded_from_scikit_learn_extra(case):
    matrix = cdist(case["points"], case["points"]).astype(np.float32)
    for k, medoids in case["medoids"].items():
        assert sorted(pam(matrix, int(k))[0]) == medoids


@pytest.mark.parametrize("k", [2, 3, 5, 10])
def test_pam_gives_the_clusters_of_the_kmedoids_package_on_warped_distances(k):
    rng = np.random.default_rng(k)
    matrix = measure(signals_of(ndvi(rng.integers(3, size=400), DATES, rng)), "dtw").matrix
    medoids, labels = pam(matrix, k)
    theirs = kmedoids.fastpam1(matrix, k, init="build")
    assert (medoids[labels] == theirs.medoids[theirs.labels]).all()


@pytest.mark.parametrize("distance", ["blend", "dtw", "euclidean"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_recovers_planted_types(method, distance):
    kinds = np.repeat([0, 1, 2], [40, 15, 6])
    distances = measure(signals_of(ndvi(kinds, DATES, np.random.default_rng(0))), distance)
    assert adjusted_rand_score(kinds, cluster(distances, 3, Method(method)).labels) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kinds", [[0], [0, 0, 0], [0, 1], [0, 1, 2], [0] * 30 + [1], [0, 1] * 9])
def test_more_clusters_than_distinct_shapes(method, kinds):
    distances = measure(signals_of(ndvi(kinds, DATES, np.random.default_rng(0), noise=0)))
    assert adjusted_rand_score(kinds, cluster(distances, 4, Method(method)).labels) == 1


def test_a_sample_stands_in_for_many_units(monkeypatch):
    monkeypatch.setattr("grazing_core.pastures.method.distances.SAMPLE", 200)
    kinds = np.random.default_rng(0).choice(3, 1500, p=[0.6, 0.35, 0.05])
    distances = measure(signals_of(ndvi(kinds, DATES, np.random.default_rng(1))))
    assert distances.matrix.shape == (200, 200)
    assert adjusted_rand_score(kinds, cluster(distances, 3, Method()).labels[distances.stand_in]) == 1


def test_days_become_steps_and_half_a_year_stays_distant():
    spikes = signals_of(np.eye(24)[[4, 5, 16]].T)
    limited = measure(spikes, "dtw", warp_days=15).matrix[0]
    assert limited[1] == 0 and limited[2] == pytest.approx(measure(spikes, "euclidean").matrix[0, 2])
    assert measure(spikes).matrix[0, 2] > 0.3


def test_stability_is_low_only_between_types():
    rng = np.random.default_rng(0)
    shares = np.concatenate([rng.normal(0, 0.12, 60), rng.normal(1, 0.12, 60), np.linspace(0.3, 0.7, 21)])
    lush, rough = ndvi([0, 1], DATES, rng, noise=0).T
    distances = measure(signals_of(np.outer(lush, shares) + np.outer(rough, 1 - shares)), "euclidean")
    found = cluster(distances, 2, Method())
    firmness = stability(found.votes, found.labels, 2, distances.stand_in)
    assert np.median(firmness[:120]) == 1 and firmness[120:].min() < 0.8


def test_the_silhouette_is_unknown_for_one_cluster_and_for_one_to_each_unit():
    distances = measure(signals_of(np.outer(np.ones(24), [0, 0.1, 0.5])), "euclidean")
    assert silhouette(distances, np.array([0, 0, 1])) == pytest.approx((4 / 5 + 3 / 4 + 0) / 3)
    assert np.isnan([silhouette(distances, np.zeros(3)), silhouette(distances, np.arange(3))]).all()


def peaks(steps, heights, rng):
    curves = 0.2 + heights * np.exp(-0.5 * ((np.arange(24)[:, None] - steps) / 1.5) ** 2)
    return signals_of(curves + rng.normal(0, 0.03, curves.shape))


def test_the_distance_is_euclidean_only_where_warping_blurs_the_types():
    rng, kinds = np.random.default_rng(0), np.tile([0, 1, 2], 40)
    differ_in_time = peaks(8 + 2 * kinds + rng.normal(0, 0.3, 120), rng.uniform(0.3, 0.7, 120), rng)
    differ_in_height = peaks(rng.uniform(8, 14, 120), 0.2 + 0.25 * kinds, rng)
    assert [choose_distance(differ_in_time), choose_distance(differ_in_height)] == ["euclidean", "blend"]


def test_a_late_and_greener_unit_is_aligned_with_its_type():
    usual = pd.Series(0.5 + 0.3 * np.sin(np.arange(24) / 2), DATES)
    own = pd.Series(0.6 + 0.3 * np.sin((np.arange(24) - 2) / 2), DATES)
    own.iloc[7] = np.nan
    alignment = align(own, usual, warp_days=60)
    assert (alignment.lag_days, alignment.offset) == (30, pytest.approx(0.1, abs=0.03))
    assert np.flatnonzero(~alignment.seen).tolist() == [7]
    assert align(own, usual, warp_days=15).lag_days == 15 and align(own, usual, warp_days=0).lag_days == 0


def test_agreement_equals_a_worked_example():
    scores = agreement(np.array([0, 0, 1, 1, -1, 0]), np.array([0, 0, 1, 2, 0, -1]))
    # The classes' entropy is 1 bit and the clusters' 1.5, and the clusters tell the class.
    expected = {"units_scored": 4, "ari": 4 / 7, "nmi": 1.5**-0.5, "fmi": 2**-0.5, "purity": 1}
    assert vars(scores) == pytest.approx(expected)


def test_the_dendrogram_keeps_each_type_together():
    kinds = np.tile([0, 1, 2], 25)
    tree = dendrogram(measure(signals_of(ndvi(kinds, DATES, np.random.default_rng(0)))), Method(), kinds + 1)
    assert (np.diff(tree.clusters) != 0).sum() == 2
    assert np.bincount(tree.clusters, tree.sizes).tolist() == [0, 25, 25, 25]


def test_a_missed_cloud_is_a_gap_but_stubble_is_not():
    values = np.tile(np.float32([0.04, 0.4]), (3, len(DAYS), 1))
    values[0, 5], values[1, 5] = (0.35, 0.5), (0.2, 0.28)
    default, paper = (prepare(values, DAYS, ["B04", "B08"], paper) for paper in (False, True))
    assert default.filled == pytest.approx([1 / len(DAYS), 0, 0])
    assert default.values[0] == pytest.approx(default.values[2])
    assert not paper.filled.any()
