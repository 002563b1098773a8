"""The paper's ensemble written the plain way, one `torch.nn` member at a time on whole frames.

It is the rival in the benchmark, and the reference to which the tests hold the fused network.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from grazing_core.detection.ensemble.batches import Scaling
from grazing_core.detection.ensemble.network import FILTERS, UNITS, VOTING_STEPS, Architecture, FusedEnsemble
from grazing_core.detection.ensemble.recurrence import GATES
from grazing_core.imagery.chips import CHIP_SIZE, Chip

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
    members = [PlainMember(network.architecture) for _ in range(network.architecture.members)]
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
