"""The paper's training augmentation: flips, random crops and temporal dropout."""

from dataclasses import replace

import numpy as np

from grazing_core.detection.ensemble.network import VOTING_STEPS
from grazing_core.imagery.chips import Chip, Sample

SMALLEST_CROP = 0.8
SHARE_OF_SERIES_THINNED = 0.5
SHARE_OF_DATES_DROPPED = 0.35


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
