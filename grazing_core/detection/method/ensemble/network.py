"""The paper's network, for all members at once: convolution, ReLU, max-pool, bidirectional LSTM, head.

Three facts make it quick without changing its result. The members' filters form one convolution. Away
from the field the input is zero, so every feature there equals the rectified bias and adds a constant
to the LSTM's gates: only departures from that are computed. And the head reads only the last steps, which
the LSTM's reverse direction reaches first.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from grazing_core.detection.method.ensemble.architecture import (
    FILTERS,
    GATE_WIDTH,
    MEMBERS,
    POOL,
    UNITS,
    VOTING_STEPS,
    Architecture,
    Batch,
)
from grazing_core.detection.method.ensemble.lstm import run_lstms


def uniform(generator: torch.Generator, fan_in: int, *shape: int) -> nn.Parameter:
    """Initial weights, drawn as PyTorch draws those of its own layers."""
    return nn.Parameter((2 * torch.rand(shape, generator=generator) - 1) / fan_in**0.5)


class FusedEnsemble(nn.Module):
    """Independent members, computed together."""

    def __init__(self, architecture: Architecture, seed: int = 0) -> None:
        super().__init__()
        self.architecture = architecture
        generator = torch.Generator().manual_seed(seed)
        bands, kernel, cells = architecture.bands, architecture.kernel, architecture.cells
        self.filters = uniform(generator, bands * kernel**2, MEMBERS * FILTERS, kernel, kernel, bands)
        self.filter_bias = uniform(generator, bands * kernel**2, MEMBERS * FILTERS)
        self.input_weight = uniform(generator, UNITS, MEMBERS, cells, cells, FILTERS, 2 * GATE_WIDTH)
        self.recurrent_weight = uniform(generator, UNITS, 2, MEMBERS, GATE_WIDTH, UNITS)
        # Two biases that are only ever summed, as in torch.nn.LSTM: Adam moves each of them.
        self.gate_bias = uniform(generator, UNITS, 2, MEMBERS, 2 * GATE_WIDTH)
        self.head_weight = uniform(generator, 2 * UNITS, MEMBERS, 2 * UNITS)
        self.head_bias = uniform(generator, 2 * UNITS, MEMBERS)

    def forward(self, batch: Batch, last_steps: int = VOTING_STEPS) -> Tensor:
        """Logits of "grazed" (field, member, step) at each series' last steps."""
        projected = functional.pad(self._project(batch), (0, 0, 1, 0))
        onward_input, reverse_input = projected.split(GATE_WIDTH, dim=-1)
        onward_weight, reverse_weight = self.recurrent_weight
        onward = run_lstms(_by_step(onward_input, batch.steps), onward_weight)[-last_steps:]
        reverse = run_lstms(_by_step(reverse_input, batch.steps[-last_steps:].flip(0)), reverse_weight)
        states = torch.cat([onward, reverse.flip(0)], dim=2)
        logits = (states * self.head_weight[:, :, None]).sum(dim=2) + self.head_bias[:, None]
        return logits.permute(2, 1, 0)

    def _project(self, batch: Batch) -> Tensor:
        """Every image's share of the gates of both directions: (member, image, gate)."""
        blank_features = self.filter_bias.relu().view(MEMBERS, 1, FILTERS)
        blank_gates = blank_features @ self.input_weight.sum(dim=(1, 2)) + self.gate_bias.sum(0)[:, None]
        weight = self.input_weight[:, batch.cells, batch.cells].flatten(1, 3)
        return torch.baddbmm(blank_gates, self._departures(batch).flatten(2), weight)

    def _departures(self, batch: Batch) -> Tensor:
        """The features less those of a blank image: (member, image, cell row, cell column, filter)."""
        if isinstance(batch.images, list):
            from grazing_core.detection.method.ensemble.convolution import departures

            cells = batch.cells.stop - batch.cells.start
            return departures(batch.images, self.filters, self.filter_bias, cells)
        if self.architecture.kernel == 1:
            pooled = functional.linear(batch.images, self.filters.flatten(1), self.filter_bias)
        else:
            images, filters = batch.images.permute(0, 3, 1, 2), self.filters.permute(0, 3, 1, 2)
            response = functional.conv2d(images, filters, self.filter_bias)
            pooled = functional.max_pool2d(response, POOL).permute(0, 2, 3, 1)
        # Pooling first leaves ReLU a quarter of the values, and the two commute.
        return (pooled.relu() - self.filter_bias.relu()).unflatten(3, (MEMBERS, FILTERS)).movedim(3, 0)


def _by_step(projected: Tensor, steps: Tensor) -> Tensor:
    """(member, image, gate) -> (step, member, gate, field)."""
    return projected.index_select(1, steps.flatten()).unflatten(1, steps.shape).permute(1, 0, 3, 2)
