"""The paper's ensemble written the plain way, one `torch.nn` member at a time on whole frames.

It is the rival in the benchmark, and the reference to which the tests hold the fused network.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grazing_core.detection.method.ensemble.architecture import (
    FILTERS,
    GATES,
    MEMBERS,
    UNITS,
    VOTING_STEPS,
    Architecture,
)
from grazing_core.detection.method.ensemble.batches import Collator, augment, band_scaling
from grazing_core.detection.method.ensemble.devices import CPU, full_precision
from grazing_core.detection.method.ensemble.network import FusedEnsemble
from grazing_core.detection.method.ensemble.training import Fitted, Recipe, fit
from grazing_core.evaluation.scaling import Scaling
from grazing_core.imagery.chips import CHIP_SIZE, Chip, Sample, cut_chips

_TORCH_GATES = [GATES.index(gate) for gate in ("input", "forget", "candidate", "output")]


class PlainMember(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(architecture.bands, FILTERS, architecture.kernel, padding="same")
        self.pool = nn.MaxPool2d(architecture.pool)
        self.lstm = nn.LSTM(FILTERS * architecture.cells**2, UNITS, bidirectional=True)
        self.head = nn.Linear(2 * UNITS, 1)

    def forward(self, series: Sequence[Tensor]) -> Tensor:
        """Logits (field, last four steps) from each field's (date, band, row, column) frames."""
        features = self.pool(self.convolution(torch.cat(list(series))).relu()).flatten(1)
        by_field = features.split([len(frames) for frames in series])
        states, _ = self.lstm(nn.utils.rnn.pack_sequence(list(by_field), enforce_sorted=False))
        last = [field[-VOTING_STEPS:] for field in nn.utils.rnn.unpack_sequence(states)]
        return self.head(torch.stack(last))[..., 0]


def member_tensors(fused: dict[str, Tensor], member: int) -> dict[str, Tensor]:
    """One member's part of the fused weights, or of their gradients, under `PlainMember`'s names."""

    def in_torch_order(gates: Tensor) -> Tensor:
        return gates.unflatten(0, (len(GATES), UNITS))[_TORCH_GATES].flatten(0, 1)

    filters = slice(member * FILTERS, (member + 1) * FILTERS)
    tensors = {
        "convolution.weight": fused["filters"][filters].permute(0, 3, 1, 2),
        "convolution.bias": fused["filter_bias"][filters],
        "head.weight": fused["head_weight"][member, None],
        "head.bias": fused["head_bias"][member, None],
    }
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        by_direction = {
            "weight_ih": fused["input_weight"][member].permute(3, 2, 0, 1).flatten(1).chunk(2)[direction],
            "weight_hh": fused["recurrent_weight"][direction, member],
            "bias_ih": fused["gate_bias"][0, member].chunk(2)[direction],
            "bias_hh": fused["gate_bias"][1, member].chunk(2)[direction],
        }
        tensors |= {f"lstm.{name}_{suffix}": in_torch_order(gates) for name, gates in by_direction.items()}
    return tensors


def plain_members(network: FusedEnsemble) -> list[PlainMember]:
    """Separate members with the fused network's weights."""
    members = [PlainMember(network.architecture) for _ in range(MEMBERS)]
    for index, member in enumerate(members):
        member.load_state_dict(member_tensors(network.state_dict(), index))
    return members


def whole_frames(chip: Chip, scaling: Scaling, chip_size: int) -> Tensor:
    """The chip standardised in its whole frame, zero outside the field: (date, band, row, column)."""
    dates, height, width, bands = chip.values.shape
    frames = np.zeros((dates, bands, chip_size, chip_size), dtype=np.float32)
    standardised = np.nan_to_num((chip.values - scaling.mean) / scaling.spread).transpose(0, 3, 1, 2)
    frames[:, :, chip.top : chip.top + height, chip.left : chip.left + width] = standardised
    return torch.from_numpy(frames)


def random_field(hectares: float, rng: np.random.Generator) -> np.ndarray:
    """A rectangle of 10 m pixels in the middle of a frame: up to 2.5 times as long as wide, at any angle."""
    rows, columns = np.indices((CHIP_SIZE, CHIP_SIZE)) - CHIP_SIZE // 2
    angle, elongation = rng.uniform(0, np.pi), rng.uniform(1, 2.5)
    along = rows * np.cos(angle) + columns * np.sin(angle)
    across = columns * np.cos(angle) - rows * np.sin(angle)
    width = np.sqrt(100 * hectares / elongation)
    return (np.abs(along) <= width * elongation / 2) & (np.abs(across) <= width / 2)


ARCHITECTURE = Architecture(bands=12, chip_size=CHIP_SIZE)
DATES = 25
RawField = tuple[np.ndarray, np.ndarray]


def raw_fields(count: int, fill_frame: bool = False) -> list[RawField]:
    rng = np.random.default_rng(0)
    shape = DATES, CHIP_SIZE, CHIP_SIZE, ARCHITECTURE.bands
    areas = np.full(count, 200) if fill_frame else rng.permutation(np.linspace(0.5, 5, count))
    return [(rng.random(shape, dtype=np.float32), random_field(area, rng)) for area in areas]


def samples_of(fields: list[RawField]) -> list[Sample]:
    return [cut_chips(values, inside) for values, inside in fields]


def labels_of(fields: list[RawField]) -> np.ndarray:
    return np.arange(len(fields)) % 2 == 0


def untrained(fields: list[RawField]) -> Fitted:
    return Fitted(FusedEnsemble(ARCHITECTURE), band_scaling(samples_of(fields)))


def train_plain(fields: list[RawField], recipe: Recipe) -> float:
    """The last epoch's loss. Batches are prepared once for all members, which favours this side."""
    samples, rng = samples_of(fields), np.random.default_rng(0)
    scaling, targets = band_scaling(samples), torch.tensor(labels_of(fields), dtype=torch.float32)
    members = plain_members(FusedEnsemble(ARCHITECTURE))
    optimisers = [torch.optim.Adam(member.parameters(), lr=recipe.learning_rate) for member in members]
    for _ in range(recipe.epochs):
        losses = []
        for rows in rng.permutation(len(samples)).reshape(-1, recipe.batch_size):
            frames = [
                whole_frames(augment(samples[i], CHIP_SIZE, True, rng), scaling, CHIP_SIZE) for i in rows
            ]
            for member, optimiser in zip(members, optimisers):
                loss = functional.binary_cross_entropy_with_logits(member(frames)[:, -1], targets[rows])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
    return float(np.mean(losses))


def train_fused(fields: list[RawField], epochs: int, device: torch.device) -> float:
    recipe = replace(Recipe(), epochs=epochs)
    fitted = fit(samples_of(fields), labels_of(fields), ARCHITECTURE, recipe, device=device)
    return fitted.curve[-1].training_loss


def gpu_differences(fields: list[RawField], device: torch.device) -> tuple[float, float]:
    """How far the outputs, and the worst gradient, lie from the CPU's, relative to their size."""
    fitted, results = untrained(fields), []
    chips = [
        augment(sample, CHIP_SIZE, True, np.random.default_rng(i))
        for i, sample in enumerate(samples_of(fields))
    ]
    for place in (CPU, device):
        network = copy.deepcopy(fitted.network).to(place)
        with full_precision(place):
            logits = network(Collator(ARCHITECTURE, fitted.scaling, place)(chips))
            gradients = torch.autograd.grad(logits.square().sum(), list(network.parameters()))
        results.append([tensor.detach().cpu() for tensor in (logits, *gradients)])
    output, *gradient = (float((found - cpu).norm() / cpu.norm()) for cpu, found in zip(*results))
    return output, max(gradient)
