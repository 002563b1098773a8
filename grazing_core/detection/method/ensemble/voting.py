"""The ensemble's predictions: each member's for the last dates, and their vote."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from grazing_core.detection.method.ensemble.architecture import MEMBERS, VOTING_STEPS
from grazing_core.detection.method.ensemble.batches import Collator, pixel_shares
from grazing_core.detection.method.ensemble.devices import CPU, choose_device, full_precision
from grazing_core.detection.method.ensemble.training import Fitted
from grazing_core.imagery.chips import Chip, Sample
from grazing_core.torch_threads import side_by_side

_CPU_BATCH = 8
_GPU_BATCH = 128
_SERIES_BATCH = 256


def step_probabilities(
    fitted: Fitted, samples: Sequence[Sample], device: torch.device | None = None
) -> np.ndarray:
    """Probability of "grazed" (field, member, last four steps). A field's chips count by their pixels."""
    architecture = fitted.network.architecture
    if not samples:
        return np.empty((0, MEMBERS, VOTING_STEPS))
    device = device or choose_device(architecture.chip_size)
    network = fitted.network if device == CPU else copy.deepcopy(fitted.network).to(device)
    collate = Collator(architecture, fitted.scaling, device)
    chips = [chip for sample in samples for chip in sample]
    size = _SERIES_BATCH if architecture.chip_size == 1 else _CPU_BATCH if device == CPU else _GPU_BATCH
    # Chips of like size go together, which keeps the windows small.
    order = np.argsort([chip.margin(architecture.chip_size) for chip in chips], kind="stable")
    batches = ([chips[i] for i in order[first : first + size]] for first in range(0, len(chips), size))

    @torch.inference_mode()
    def logits_of(batch: list[Chip]) -> torch.Tensor:
        with full_precision(device):
            return network.forward(collate(batch))

    logits = torch.cat(side_by_side(logits_of, batches))
    by_chip = logits.cpu().double().sigmoid().numpy()[np.argsort(order)]
    if len(chips) == len(samples):
        return by_chip
    shares = np.concatenate([pixel_shares(sample) for sample in samples])
    firsts = np.cumsum([0, *map(len, samples[:-1])])
    return np.add.reduceat(by_chip * shares[:, None, None], firsts)


def vote(probabilities: np.ndarray) -> np.ndarray:
    """Majority vote along the last axis, as a probability.

    The median lies above one half whenever most voters do. Unlike a count it settles a tie, by the
    confidence of the two middle voters, and it ranks fields that have the same count.
    """
    return np.median(probabilities, axis=-1)
