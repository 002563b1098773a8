"""From chips to the standardised batches that the network reads, with the paper's augmentation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from grazing_core.detection.method.ensemble.architecture import (
    KERNEL,
    POOL,
    VOTING_STEPS,
    Architecture,
    Batch,
    Placed,
)
from grazing_core.evaluation.scaling import Scaling
from grazing_core.imagery.chips import Chip, Sample

# A GPU plans its convolution anew for each shape, so the number of images goes in steps.
_GPU_IMAGE_STEP = 64
SMALLEST_CROP = 0.8
SHARE_OF_SERIES_THINNED = 0.5
SHARE_OF_DATES_DROPPED = 0.35


def band_scaling(samples: Sequence[Sample]) -> Scaling:
    """Of each band, over the training pixels."""
    return Scaling.from_sums(*np.sum([_moments(chip) for sample in samples for chip in sample], axis=0))


def _moments(chip: Chip) -> np.ndarray:
    pixels = chip.values[~np.isnan(chip.values[..., 0])].astype(np.float64)
    ones = np.ones(len(pixels))
    return np.stack([np.full(pixels.shape[1], len(pixels)), ones @ pixels, ones @ pixels**2])


class Collator:
    """Builds batches. A CPU gets each chip as it is; a GPU is quicker on one stack for all."""

    def __init__(
        self, architecture: Architecture, scaling: Scaling, device: torch.device, stacked: bool = False
    ) -> None:
        self._architecture, self._device = architecture, device
        self._stacked = stacked or device.type != "cpu"
        # Repeated along a row of pixels, so that standardising runs over long contiguous stretches.
        self._mean, self._spread = (
            torch.tensor(values, device=device).repeat(architecture.chip_size + architecture.kernel)
            for values in (scaling.mean, scaling.spread)
        )

    def __call__(self, chips: Sequence[Chip]) -> Batch:
        cells = self._window(chips)
        corner = cells.start * self._architecture.pool
        images: Tensor | list[Placed]
        if self._architecture.chip_size == 1:
            images = self._standardised(self._sent(np.concatenate([chip.values for chip in chips])))
        elif self._stacked:
            images = self._standardised(self._stack(chips, cells))
        else:
            images = [
                Placed(self._standardised(self._sent(chip.values)), chip.top - corner, chip.left - corner)
                for chip in chips
            ]
        dates = np.array([len(chip.values) for chip in chips])
        before_end = np.arange(dates.max())[::-1, None]
        return Batch(images, cells, self._sent(np.where(before_end < dates, dates.cumsum() - before_end, 0)))

    def _window(self, chips: Sequence[Chip]) -> slice:
        """The pooled cells, in the middle of the frame, whose filters meet any of the chips."""
        architecture = self._architecture
        margin = min(chip.margin(architecture.chip_size) for chip in chips) - architecture.kernel // 2
        last = (architecture.chip_size - 1 - margin) // architecture.pool
        return slice(max(margin, 0) // architecture.pool, min(last + 1, architecture.cells))

    def _stack(self, chips: Sequence[Chip], cells: slice) -> Tensor:
        count, reach = sum(len(chip.values) for chip in chips), KERNEL // 2
        corner, side = cells.start * POOL - reach, (cells.stop - cells.start) * POOL + 2 * reach
        shape = count + -count % _GPU_IMAGE_STEP, side, side, self._architecture.bands
        images, first = torch.full(shape, torch.nan, device=self._device), 0
        for chip in chips:
            dates, height, width, _ = chip.values.shape
            top, left = chip.top - corner, chip.left - corner
            images[first : first + dates, top : top + height, left : left + width] = self._sent(chip.values)
            first += dates
        return images

    def _sent(self, values: np.ndarray) -> Tensor:
        # PyTorch takes no flipped array, and NumPy calls a single flipped row contiguous.
        values = np.array(values, order="C", copy=min(values.strides) < 0 or None)
        return torch.from_numpy(values).to(self._device, non_blocking=self._device.type == "cuda")

    def _standardised(self, images: Tensor) -> Tensor:
        """Blank pixels become zero after standardising, as in the paper."""
        lines = images.flatten(2)
        width = lines.shape[-1]
        return (lines - self._mean[:width]).div_(self._spread[:width]).nan_to_num_(0.0).view(images.shape)


def pixel_shares(sample: Sample) -> np.ndarray:
    """The share of the field that each of its chips holds."""
    pixels = np.array([np.count_nonzero(chip.inside) for chip in sample])
    return pixels / pixels.sum()


def augment(sample: Sample, chip_size: int, temporal_dropout: bool, rng: np.random.Generator) -> Chip:
    """One of the field's chips, drawn by its share of the field, and altered at random."""
    chip = sample[rng.choice(len(sample), p=pixel_shares(sample))] if len(sample) > 1 else sample[0]
    if chip_size > 1:
        chip = _transposed(_flip_and_crop_rows(chip, chip_size, rng))
        chip = _transposed(_flip_and_crop_rows(chip, chip_size, rng))
    if temporal_dropout and rng.random() < SHARE_OF_SERIES_THINNED:
        chip = replace(chip, values=chip.values[_kept_dates(len(chip.values), rng)])
    return chip


def _kept_dates(dates: int, rng: np.random.Generator) -> np.ndarray:
    draws = rng.random(dates)
    return draws >= min(SHARE_OF_DATES_DROPPED, np.sort(draws)[-VOTING_STEPS])


def _transposed(chip: Chip) -> Chip:
    return Chip(chip.values.swapaxes(1, 2), chip.inside.T, chip.left, chip.top)


def _flip_and_crop_rows(chip: Chip, chip_size: int, rng: np.random.Generator) -> Chip:
    """Flip half of the time, keep 80-100% of the frame's rows, and pad those back to the frame's middle."""
    values, inside, top = chip.values, chip.inside, chip.top
    if rng.random() < 0.5:
        values, inside, top = values[:, ::-1], inside[::-1], chip_size - top - len(inside)
    height = round(chip_size * rng.uniform(SMALLEST_CROP, 1))
    start = int(rng.integers(chip_size - height + 1))
    kept = slice(max(start - top, 0), max(start + height - top, 0))
    if not inside[kept].any():
        # The crop missed a sliver of a large field at the frame's edge.
        return Chip(values, inside, top, chip.left)
    return Chip(values[:, kept], inside[kept], max(top - start, 0) + (chip_size - height) // 2, chip.left)
