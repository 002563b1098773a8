"""Fit the paper's network, by the paper's recipe or by a quicker one that stops early."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grazing_core.detection.method.adam import Adam
from grazing_core.detection.method.ensemble.architecture import MEMBERS, Architecture
from grazing_core.detection.method.ensemble.batches import Collator, augment, band_scaling
from grazing_core.detection.method.ensemble.devices import choose_device, full_precision
from grazing_core.detection.method.ensemble.network import FusedEnsemble
from grazing_core.evaluation.scaling import Scaling
from grazing_core.imagery.chips import Sample

# A fall in the held-out loss smaller than this is noise from the augmentation, not progress.
_LEAST_IMPROVEMENT = 0.002


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. `patience` stops training after that many epochs without progress."""

    epochs: int = 300
    batch_size: int = 10
    learning_rate: float = 3e-4
    temporal_dropout: bool = True
    balance_classes: bool = False
    patience: int | None = None

    @classmethod
    def named(cls, name: str, chip_size: int) -> "Recipe":
        if name == "paper":
            return cls()
        if chip_size == 1:
            # On single pixels a step costs the same whatever it holds, so take fewer and longer steps.
            return cls(epochs=100, batch_size=64, learning_rate=0.02, balance_classes=True, patience=10)
        return cls(epochs=60, learning_rate=1e-3, balance_classes=True, patience=5)


@dataclass(frozen=True)
class Epoch:
    """Mean cross-entropy of the members on the fields that they learn from, and on those kept from them."""

    epoch: int
    training_loss: float
    held_out_loss: float


@dataclass(frozen=True)
class Fitted:
    network: FusedEnsemble
    scaling: Scaling
    curve: tuple[Epoch, ...] = ()


def fit(
    samples: Sequence[Sample],
    grazed: np.ndarray,
    architecture: Architecture,
    recipe: Recipe,
    *,
    parts: np.ndarray | None = None,
    seed: int = 0,
    device: torch.device | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Fitted:
    """Train all members together. They share batches and augmentation, and differ in their initial weights.

    Early stopping needs `parts`, which numbers spatially separate parts of the samples from 0. Each member
    is denied one part. Its loss there comes free with the training pass and decides when to stop, while
    the ensemble as a whole still learns from every field.
    """
    device = device or choose_device(architecture.chip_size)
    rng = np.random.default_rng(seed)
    scaling = band_scaling(samples)
    network = FusedEnsemble(architecture, seed).to(device)
    collate = Collator(architecture, scaling, device)
    optimiser = Adam(list(network.parameters()), recipe.learning_rate)
    targets = torch.tensor(grazed, dtype=torch.float32, device=device)[:, None].expand(-1, MEMBERS)
    learns, held_out = (
        torch.tensor(weights, dtype=torch.float32, device=device)
        for weights in _loss_weights(grazed, parts, recipe)
    )

    def run_epoch() -> Tensor:
        losses = torch.empty_like(learns)
        order = rng.permutation(len(samples))
        for index, rows in enumerate(torch.from_numpy(order).to(device).split(recipe.batch_size)):
            chosen = order[index * recipe.batch_size :][: len(rows)]
            chips = [
                augment(samples[i], architecture.chip_size, recipe.temporal_dropout, rng) for i in chosen
            ]
            logits = network(collate(chips), last_steps=1)[:, :, 0]
            loss = functional.binary_cross_entropy_with_logits(logits, targets[rows], reduction="none")
            (loss * learns[rows]).mean(dim=0).sum().backward()
            optimiser.step()
            losses[rows] = loss.detach()
        return losses

    curve: list[Epoch] = []
    best = Epoch(0, np.inf, np.inf)
    for number in range(1, recipe.epochs + 1):
        with full_precision(device):
            losses = run_epoch()
        epoch = Epoch(number, *(float((losses * share).sum() / share.sum()) for share in (learns, held_out)))
        curve.append(epoch)
        on_epoch(epoch)
        if np.isnan(epoch.held_out_loss) or epoch.held_out_loss < best.held_out_loss - _LEAST_IMPROVEMENT:
            best = epoch
        elif number - best.epoch == recipe.patience:
            # The last weights stay: a vote still gains a little after single members have stopped gaining.
            break
    return Fitted(network.cpu(), scaling, tuple(curve))


def _loss_weights(
    grazed: np.ndarray, parts: np.ndarray | None, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """(sample, member) weights of the losses that train a member, and of those that only watch it."""
    weights = np.ones((len(grazed), MEMBERS))
    if recipe.balance_classes:
        weights *= 0.5 / np.where(grazed, grazed.mean(), 1 - grazed.mean())[:, None]
    denied = np.zeros(weights.shape, dtype=bool)
    if recipe.patience is not None and parts is not None:
        denied = parts[:, None] == np.arange(MEMBERS) % (parts.max() + 1)
        # A member must see both classes, even where one part holds all of the rarer one.
        denied &= (~denied[grazed]).any(axis=0) & (~denied[~grazed]).any(axis=0)
    return weights * ~denied, weights * denied
