"""The paper's one-dimensional convolutional network over the list of features (its Table 3).

Its 25 epochs on 1,112 samples come to 125 steps. Here steps are counted, not epochs, so that a small set is
trained as long as a large one, and the network that is scored as long as the one that maps.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from scipy.special import logit
from torch import nn
from torch.nn import functional

from grazing_core.torch_threads import one_thread

STEPS = 250  # with 125, the network is still improving in held-out blocks
BATCH, LEARNING_RATE, DROPOUT = 256, 1e-3, 0.3
PREDICTION_BATCH = 1024


class Network(nn.Module):
    """8,449 parameters, whatever the number of features. Padding lets it run on as few as one."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv1d(1, 32, 3, padding=1)
        self.second = nn.Conv1d(32, 64, 3, padding=1)
        self.hidden = nn.Linear(64, 32)
        self.output = nn.Linear(32, 1)

    def forward(self, features: torch.Tensor, dropout: torch.Generator | None = None) -> torch.Tensor:
        """Logits of grass. Dropout has its own generator, so folds in other threads cannot disturb it."""
        # As images one pixel high with channels last, these layers take the CPU's quick routines.
        maps = _convolve(self.first, features[:, None, None])
        maps = functional.max_pool2d(maps, (1, 2), ceil_mode=True).relu()
        # In this order of axes, the mean's gradient lies in memory as the maps do, which saves a third.
        maps = _convolve(self.second, maps).permute(0, 2, 3, 1).relu()
        hidden = self.hidden(maps.sum(dim=(1, 2)) / maps.shape[2]).relu()
        if dropout is not None:
            hidden = hidden * (torch.rand(hidden.shape, generator=dropout) >= DROPOUT) / (1 - DROPOUT)
        return self.output(hidden)[:, 0]


def _convolve(layer: nn.Conv1d, maps: torch.Tensor) -> torch.Tensor:
    result = functional.conv2d(maps, layer.weight[:, :, None], layer.bias, padding=(0, 1))
    return result.contiguous(memory_format=torch.channels_last)


def _initialised(grass_share: float, generator: torch.Generator) -> Network:
    """He's weights (He et al. 2015), and an output that starts at the share of grass.

    The paper names none. PyTorch's own are so small that a hundred steps go on learning that share.
    """
    network = Network()
    for layer in (network.first, network.second, network.hidden, network.output):
        bound = layer.weight[0].numel() ** -0.5
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu", generator=generator)
        nn.init.uniform_(layer.get_parameter("bias"), -bound, bound, generator=generator)
    nn.init.constant_(network.output.bias, logit(grass_share))
    return network


@one_thread()
def train(features: np.ndarray, grass: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    generator = torch.Generator().manual_seed(seed)
    network = _initialised(float(grass.mean()), generator)
    inputs, targets = torch.tensor(features), torch.tensor(grass, dtype=torch.float32)
    optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, fused=True)
    for _ in range(STEPS):
        batch = torch.randperm(len(inputs), generator=generator)[:BATCH]
        optimiser.zero_grad()
        logits = network(inputs[batch], dropout=generator)
        functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimiser.step()
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


@one_thread()
def predict(weights: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    network = Network()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    with torch.inference_mode():
        batches = torch.tensor(features).split(PREDICTION_BATCH)
        return torch.cat([network(batch) for batch in batches]).sigmoid().numpy()
