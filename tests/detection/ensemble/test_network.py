"""The fused ensemble against ten plain torch.nn members."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from grazing_core.detection.method.ensemble.architecture import Architecture
from grazing_core.detection.method.ensemble.batches import Collator, band_scaling
from grazing_core.detection.method.ensemble.devices import CPU, choose_device
from grazing_core.detection.method.ensemble.network import FusedEnsemble
from grazing_core.imagery.chips import CHIP_SIZE, Chip, cut_chips, point_chip
from grazing_core.resources import ROOT
from harness.ensemble_plain import (
    gpu_differences,
    member_tensors,
    plain_members,
    random_field,
    raw_fields,
    whole_frames,
)

BANDS = 3


def field_chips(rng):
    """A turned rectangle, a full frame, and slivers in two corners, on different numbers of dates."""

    def pixels(dates, height, width):
        return rng.random((dates, height, width, BANDS), dtype=np.float32)

    return [
        *cut_chips(pixels(6, CHIP_SIZE, CHIP_SIZE), random_field(1.5, rng)),
        *cut_chips(pixels(4, CHIP_SIZE, CHIP_SIZE), np.ones((CHIP_SIZE, CHIP_SIZE), bool)),
        Chip(pixels(5, 2, 7), np.ones((2, 7), bool), 0, 0),
        Chip(pixels(7, 4, 1), np.ones((4, 1), bool), 41, 44),
    ]


def small_chips(rng):
    values = rng.random((5, CHIP_SIZE, CHIP_SIZE, BANDS), dtype=np.float32)
    return [chip for area in (0.3, 1) for chip in cut_chips(values, random_field(area, rng))]


def series_chips(rng):
    return [point_chip(rng.random((dates, BANDS), dtype=np.float32)) for dates in (4, 30, 11)]


@pytest.mark.parametrize(
    ("make_chips", "chip_size", "stacked"),
    [
        (field_chips, CHIP_SIZE, False),
        (field_chips, CHIP_SIZE, True),
        (small_chips, CHIP_SIZE, True),
        (series_chips, 1, False),
    ],
    ids=["own windows", "stacked as on a GPU", "a small stack", "series"],
)
def test_outputs_and_gradients_equal_those_of_ten_plain_members(make_chips, chip_size, stacked):
    chips = make_chips(np.random.default_rng(0))
    architecture, scaling = Architecture(BANDS, chip_size), band_scaling([chips])
    network = FusedEnsemble(architecture, seed=1)
    logits = network(Collator(architecture, scaling, CPU, stacked)(chips))
    emphasis = torch.randn(logits.shape, generator=torch.Generator().manual_seed(0))
    (logits * emphasis).sum().backward()
    gradients = {name: weight.grad for name, weight in network.named_parameters()}

    members = plain_members(network)
    assert len(members) == 10
    frames = [whole_frames(chip, scaling, chip_size) for chip in chips]
    for index, member in enumerate(members):
        expected = member(frames)
        torch.testing.assert_close(logits[:, index], expected, atol=2e-5, rtol=0)
        (expected * emphasis[:, index]).sum().backward()
        found = member_tensors(gradients, index)
        for name, weight in member.named_parameters():
            assert (found[name] - weight.grad).norm() <= 1e-3 * weight.grad.norm(), (index, name)


@pytest.mark.skipif(choose_device(CHIP_SIZE) == CPU, reason="there is no GPU")
def test_a_gpu_agrees_with_the_cpu():
    assert max(gpu_differences(raw_fields(10), choose_device(CHIP_SIZE))) < 1e-3


def test_nothing_of_a_step_stays_on_the_cpu_when_another_device_computes():
    """PyTorch's meta device holds no values, but refuses to mix its tensors with the CPU's."""
    device, chips = torch.device("meta"), field_chips(np.random.default_rng(0))
    network = FusedEnsemble(Architecture(BANDS, CHIP_SIZE)).to(device)
    logits = network(Collator(network.architecture, band_scaling([chips]), device)(chips))
    logits.sum().backward()
    assert logits.shape == (len(chips), 10, 4)
    assert {weight.grad.device for weight in network.parameters()} == {device}


def test_a_member_has_the_papers_layers():
    member = plain_members(FusedEnsemble(Architecture(12, CHIP_SIZE)))[0]
    assert member.convolution.weight.shape == (4, 12, 7, 7)
    assert (member.lstm.input_size, member.lstm.hidden_size, member.lstm.bidirectional) == (
        4 * 22 * 22,
        8,
        True,
    )
    assert member.head.weight.shape == (1, 16)


def test_members_start_from_different_weights():
    first, second, *_ = plain_members(FusedEnsemble(Architecture(BANDS, 1)))
    assert not any(torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters()))


def test_the_network_imports_without_geographic_libraries():
    """GPU machines often have PyTorch and little else."""
    check = (
        "import sys, benchmarks.ensemble; "
        "print(sorted({'geopandas', 'shapely', 'xarray', 'rasterio', 'pandas'} & set(sys.modules)))"
    )
    found = subprocess.run(
        [sys.executable, "-c", check], capture_output=True, text=True, check=True, cwd=ROOT
    )
    assert found.stdout.strip() == "[]"
