"""Augmentation, fitting and voting, on simulated chips."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from grazing_core.detection.method.ensemble.architecture import Architecture
from grazing_core.detection.method.ensemble.batches import augment, band_scaling
from grazing_core.detection.method.ensemble.network import FusedEnsemble
from grazing_core.detection.method.ensemble.training import Fitted, Recipe, fit
from grazing_core.detection.method.ensemble.variants import VARIANTS
from grazing_core.detection.method.ensemble.voting import step_probabilities, vote
from grazing_core.imagery.bands import OPTICAL
from grazing_core.imagery.chips import CHIP_SIZE, cut_chips, point_chip
from harness import ensemble_plain


def noise_field(rng, height=6, width=6, dates=5, level=0.0):
    values = level + rng.normal(size=(dates, height, width, 2)).astype(np.float32)
    return cut_chips(values, np.ones((height, width), bool))


def noise_series(count, seed=0):
    rng = np.random.default_rng(seed)
    return [(point_chip(rng.normal(size=(8, 2)).astype(np.float32)),) for _ in range(count)]


def test_the_papers_recipe():
    assert Recipe.named("paper", CHIP_SIZE) == Recipe(
        300, 10, 3e-4, True, balance_classes=False, patience=None
    )


def test_half_of_the_series_lose_about_a_third_of_their_dates_in_order():
    rng, sample = np.random.default_rng(0), (point_chip(np.arange(40, dtype=np.float32)[:, None]),)
    drawn = [augment(sample, 1, True, rng).values.ravel() for _ in range(600)]
    thinned = [len(dates) for dates in drawn if len(dates) < 40]
    assert len(thinned) / 600 == pytest.approx(0.5, abs=0.05)
    assert 1 - np.mean(thinned) / 40 == pytest.approx(0.35, abs=0.02)
    assert all((np.diff(dates) > 0).all() for dates in drawn)
    assert all(len(augment(sample, 1, False, rng).values) == 40 for _ in range(20))


def test_four_dates_always_stay():
    rng, sample = np.random.default_rng(0), (point_chip(np.zeros((5, 1), np.float32)),)
    assert {len(augment(sample, 1, True, rng).values) for _ in range(100)} == {4, 5}


def test_crops_keep_four_fifths_of_each_side_and_flips_go_all_ways():
    positions = np.moveaxis(np.indices((CHIP_SIZE, CHIP_SIZE), np.float32), 0, -1)[None].repeat(4, axis=0)
    sample, rng = cut_chips(positions, np.ones((CHIP_SIZE, CHIP_SIZE), bool)), np.random.default_rng(0)
    chips = [augment(sample, CHIP_SIZE, False, rng) for _ in range(200)]
    assert {side for chip in chips for side in chip.inside.shape} == set(range(36, 46))
    assert min(chip.margin(CHIP_SIZE) for chip in chips) == 0
    steps = {tuple(chip.values[0, 1, 1] - chip.values[0, 0, 0]) for chip in chips}
    assert steps == {(1, 1), (1, -1), (-1, 1), (-1, -1)}


def test_training_takes_the_same_steps_as_ten_plain_members(monkeypatch):
    monkeypatch.setattr(ensemble_plain, "DATES", 4)
    monkeypatch.setattr(ensemble_plain, "ARCHITECTURE", Architecture(2, CHIP_SIZE))
    fields = ensemble_plain.raw_fields(10)
    first, third = (ensemble_plain.train_fused(fields, epochs, torch.device("cpu")) for epochs in (1, 3))
    assert third == pytest.approx(ensemble_plain.train_plain(fields, Recipe(epochs=3)), abs=1e-5)
    assert abs(third - first) > 1e-4


def test_a_planted_difference_is_learned_from_chips():
    rng, grazed = np.random.default_rng(0), np.arange(40) % 2 == 0
    samples = [noise_field(rng, level=float(is_grazed)) for is_grazed in grazed]
    recipe = replace(Recipe.named("quick", CHIP_SIZE), epochs=8)
    fitted = fit(samples[:20], grazed[:20], Architecture(2, CHIP_SIZE), recipe)
    assert ((vote(vote(step_probabilities(fitted, samples[20:]))) > 0.5) == grazed[20:]).all()


def test_training_on_noise_stops_early_and_is_repeatable():
    grazed, recipe = np.arange(40) % 2 == 0, Recipe.named("quick", 1)
    first, second = (
        fit(noise_series(40), grazed, Architecture(2, 1), recipe, parts=np.arange(40) // 8) for _ in range(2)
    )
    assert recipe.patience < len(first.curve) < recipe.epochs / 2
    assert first.curve == second.curve


def test_a_member_learns_nothing_from_the_part_that_it_is_denied():
    parts, grazed = np.arange(20) // 10, np.arange(20) % 2 == 0
    recipe = replace(Recipe.named("quick", 1), epochs=2)
    first, second = (
        fit(noise_series(20), labels, Architecture(2, 1), recipe, parts=parts).network.head_weight
        for labels in (grazed, grazed ^ (parts == 0))
    )
    assert [torch.equal(a, b) for a, b in zip(first, second)] == [True, False] * 5


def test_a_large_fields_chips_count_by_their_pixels_and_neighbours_in_a_batch_do_not_count():
    rng = np.random.default_rng(0)
    inside = np.zeros((8, 90), bool)
    inside[:, :45] = inside[:2] = True
    large = cut_chips(rng.normal(size=(5, 8, 90, 2)).astype(np.float32), inside)
    others = [noise_field(rng, 3, 3, dates=9), noise_field(rng, 20, 20)]
    fitted = Fitted(FusedEnsemble(Architecture(2, CHIP_SIZE)), band_scaling([large]))
    wide, narrow, *alone = (step_probabilities(fitted, [one])[0] for one in (large[:1], large[1:], *others))
    together = step_probabilities(fitted, [others[0], large, others[1]])
    np.testing.assert_allclose(together, [alone[0], 0.8 * wide + 0.2 * narrow, alone[1]], atol=1e-6)


def test_the_vote_follows_the_majority_and_not_the_loudest():
    assert vote(np.array([0.55] * 6 + [0.0] * 4)) > 0.5
    assert vote(np.array([0.45, 0.45, 0.45, 1.0])) < 0.5


def test_the_variants_get_the_papers_inputs():
    inside = np.zeros((CHIP_SIZE, CHIP_SIZE), bool)
    inside[20:25, 20:25] = True
    sample = cut_chips(np.ones((4, CHIP_SIZE, CHIP_SIZE, 12), np.float32), inside, surroundings=True)
    shapes = {v.name: v.inputs.prepare(sample, OPTICAL)[0].values.shape[2:] for v in VARIANTS}
    assert shapes == {
        **dict.fromkeys(["Main", "Single-model", "Only-last", "No-temp-aug"], (5, 12)),
        "No-poly": (45, 12),
        "Poly-input": (45, 13),
        "No-RGB": (5, 9),
        "No-RGB-no-veg": (5, 6),
        "Only-RGB+veg": (5, 6),
    }
