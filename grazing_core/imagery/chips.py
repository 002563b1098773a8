"""Chips: a field's pixels on its clear dates, placed in the square frame that the CNN-LSTM sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

CHIP_SIZE = 45
MAX_CLOUD_SHARE = 0.01
# Each of a member's votes comes from one of the last four dates.
FEWEST_DATES = 4


@dataclass(frozen=True)
class Chip:
    """The part of a square frame that holds data; the rest of the frame is blank and is not stored.

    `values` is float32 (date, row, column, band), with NaN for blank pixels. `inside` marks the
    field's pixels. `top` and `left` place both in the frame.
    """

    values: np.ndarray
    inside: np.ndarray
    top: int = 0
    left: int = 0

    def masked(self) -> "Chip":
        """The field alone: everything outside it blank, and cut down to its bounding box."""
        rows, columns = bounding_box(self.inside)
        inside = self.inside[rows, columns]
        values = self.values[:, rows, columns].copy()
        values[:, ~inside] = np.nan
        return Chip(values, inside, self.top + rows.start, self.left + columns.start)

    def margin(self, chip_size: int) -> int:
        """The narrowest blank border between the chip and the edge of its frame."""
        height, width = self.inside.shape
        return min(self.top, self.left, chip_size - self.top - height, chip_size - self.left - width)

    def with_bands(self, positions: Sequence[int]) -> "Chip":
        return replace(self, values=np.take(self.values, positions, axis=-1))

    def with_outline_band(self) -> "Chip":
        """One more band, which is 1 inside the field and 0 outside."""
        outline = np.broadcast_to(self.inside[:, :, None], (*self.values.shape[:3], 1))
        return replace(self, values=np.concatenate([self.values, outline], axis=-1, dtype=np.float32))


# One field in one season. A field larger than the frame has several chips, all on the same dates.
Sample = tuple[Chip, ...]


def bounding_box(inside: np.ndarray) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def point_chip(values: np.ndarray) -> Chip:
    """A (date, band) series as a chip of one pixel."""
    return Chip(values[:, None, None, :], np.ones((1, 1), dtype=bool))


def usable_dates(clear: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Positions of the dates on which less than 1% of the field is hidden; `clear` is (date, row, column)."""
    hidden = np.count_nonzero(~clear[:, inside], axis=1)
    return np.flatnonzero(hidden < MAX_CLOUD_SHARE * np.count_nonzero(inside))


def cut_chips(values: np.ndarray, inside: np.ndarray, surroundings: bool = False) -> Sample:
    """Cover the field with as few frames as possible, centred on it.

    `values` is (date, row, column, band) on the grid of `inside`. With `surroundings`, the chips keep
    the pixels outside the field, as far as `values` reaches.
    """
    rows, columns = bounding_box(inside)
    chips = []
    for top in _frame_starts(rows):
        for left in _frame_starts(columns):
            frame = slice(max(top, 0), top + CHIP_SIZE), slice(max(left, 0), left + CHIP_SIZE)
            if inside[frame].any():
                chip = Chip(values[:, frame[0], frame[1]], inside[frame], max(-top, 0), max(-left, 0))
                chips.append(replace(chip, values=chip.values.copy()) if surroundings else chip.masked())
    return tuple(chips)


def _frame_starts(extent: slice) -> range:
    length = extent.stop - extent.start
    covered = -(-length // CHIP_SIZE) * CHIP_SIZE
    first = extent.start - (covered - length) // 2
    return range(first, first + covered, CHIP_SIZE)
