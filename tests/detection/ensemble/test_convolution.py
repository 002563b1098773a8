"""The CPU's kernel against PyTorch's layers."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from grazing_core.detection.method.ensemble.architecture import Placed
from grazing_core.detection.method.ensemble.convolution import departures
from grazing_core.detection.method.ensemble.small_products import WIDTH, multiply


def random_chip(rng, side, bands):
    """Of any size and place, with blank pixels, rows and columns, and perhaps nothing else."""
    height, width = rng.integers(1, side + 1, 2)
    images = rng.normal(size=(rng.integers(1, 12), height, width, bands)).astype(np.float32)
    images[:, rng.random((height, width)) < rng.choice([0, 0.5, 0.95])] = 0
    images[:, rng.integers(height) :][:, :11] = 0
    top, left = (int(rng.integers(side - length + 1)) for length in (height, width))
    return Placed(torch.from_numpy(images), top, left)


def in_frame(chip, side):
    _, height, width, _ = chip.images.shape
    margins = chip.left, side - chip.left - width, chip.top, side - chip.top - height
    return functional.pad(chip.images.permute(0, 3, 1, 2), margins)


@pytest.mark.parametrize(("side", "bands"), [(3, 1), (10, 13), (15, 4), (24, 2)])
def test_features_and_gradients_equal_those_of_the_layers_wherever_a_chip_lies(side, bands):
    rng = np.random.default_rng(side)
    chips = [random_chip(rng, side, bands) for _ in range(12)]
    filters, bias = weights = [
        torch.tensor(rng.normal(size=shape) / 7, dtype=torch.float32, requires_grad=True)
        for shape in ((WIDTH, 7, 7, bands), WIDTH)
    ]
    frames = torch.cat([in_frame(chip, side) for chip in chips])
    response = functional.conv2d(frames, filters.permute(0, 3, 1, 2), bias, padding=3)
    expected = functional.max_pool2d(response.relu(), 2) - bias.relu()[:, None, None]
    expected = expected.unflatten(1, (10, 4)).permute(1, 0, 3, 4, 2)
    found = departures(chips, filters, bias, side // 2)
    torch.testing.assert_close(found, expected, atol=2e-5 * expected.max().item(), rtol=0)
    gradients = (torch.autograd.grad(features.square().sum(), weights) for features in (found, expected))
    for own, plain in zip(*gradients):
        assert (own - plain).norm() < 1e-3 * plain.norm()


@pytest.mark.parametrize("rows", range(1, 11))
def test_a_product_of_views_is_written_or_added_and_touches_nothing_else(rows):
    left, right, out = np.random.default_rng(0).random((3, 20, 3 * WIDTH), np.float32)
    expected = out.copy()
    expected[:rows, WIDTH:] = 2 * left[:7, :rows].T @ right[:7, WIDTH:]
    for add in (False, True):
        multiply(left[:7, :rows].T, right[:7, WIDTH:], out[:rows, WIDTH:], add)
    np.testing.assert_allclose(out, expected, rtol=1e-5)


def test_filters_for_other_bands_are_refused_rather_than_read_past_their_end():
    with pytest.raises(ValueError, match="do not fit"):
        departures([Placed(torch.ones(1, 9, 9, 3), 0, 0)], torch.ones(WIDTH, 7, 7, 2), torch.ones(WIDTH), 5)
