"""The sizes of the paper's network, and the form in which it takes a batch."""

from dataclasses import dataclass

from torch import Tensor

from grazing_core.imagery.chips import FEWEST_DATES

MEMBERS = 10
FILTERS = 4
KERNEL, POOL = 7, 2
UNITS = 8  # per direction
# In this order the three sigmoid gates are neighbours, and so are the three that feed the cell.
GATES = ("candidate", "input", "forget", "output")
GATE_WIDTH = len(GATES) * UNITS
VOTING_STEPS = FEWEST_DATES


@dataclass(frozen=True)
class Architecture:
    bands: int
    chip_size: int

    @property
    def kernel(self) -> int:
        # On a single pixel, only the centre of the kernel would ever meet data.
        return KERNEL if self.chip_size > 1 else 1

    @property
    def pool(self) -> int:
        return POOL if self.chip_size > 1 else 1

    @property
    def cells(self) -> int:
        """Side of the pooled feature map."""
        return self.chip_size // self.pool


@dataclass(frozen=True)
class Placed:
    """Standardised images (date, row, column, band) at (`top`, `left`) of a window that is zero elsewhere."""

    images: Tensor
    top: int
    left: int


@dataclass(frozen=True)
class Batch:
    """The part of the frame that holds data: the square window of these pooled `cells`.

    `images` are single chips, or one stack (image, row, column, band) of the window and the pixels around it
    that the filters reach. `steps` (step, field) numbers them from 1; 0 stands before a series starts.
    """

    images: list[Placed] | Tensor
    cells: slice
    steps: Tensor
