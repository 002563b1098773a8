"""The dynamic time warping recurrence, for one series against 16 others at once.

A pack holds 16 series as `(time, band, lane)`. Distances and barycentres both come from `_fill`.

Numba's automatic vectoriser sends every intermediate through memory. LLVM splits these vectors to
suit the processor, so the same code runs on AVX-512, AVX2 and NEON. They are written with
Numba's low-level interface, which changes between releases: hence the cap on its version.
"""

from collections.abc import Callable, Sized
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

Typed = tuple[Any, Callable[..., Any]]

WIDTH = 16
ROWS = 4  # table rows advanced together, which share each load and hide the recurrence's latency
MOST_UNROLLED = 16

# These allocate nothing. Counting references to their arrays would only slow them on short series.
kernel = njit(nogil=True, cache=True, _nrt=False)  # type: ignore[call-overload]


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of flat position `arguments[1]` in the contiguous array `arguments[0]`."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def load(_: Any, array: Any, position: Any) -> Typed:
    """The 16 values from a flat position onwards."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = builder.bitcast(_element(context, builder, signature, arguments), vector.as_pointer())
        return builder.load(address, align=4, typ=vector)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Typed:
    """Write 16 values from a flat position onwards."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _element(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def repeat(_: Any, array: Any, position: Any) -> Typed:
    """The value at a flat position, in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), None)
        value = builder.load(_element(context, builder, signature, arguments))
        first = builder.insert_element(blank, value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def add_squared_gap(_: Any, total: Any, first: Any, second: Any) -> Typed:
    """`total + (first - second) ** 2`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gap = builder.fsub(arguments[1], arguments[2])
        return builder.fadd(arguments[0], builder.fmul(gap, gap, flags=["contract"]), flags=["contract"])

    return total(total, first, second), build


@intrinsic
def add_least(_: Any, cost: Any, first: Any, second: Any, third: Any) -> Typed:
    """`cost + min(first, second, third)`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        least = arguments[1]
        for other in arguments[2:]:
            least = builder.select(builder.fcmp_ordered("<", least, other), least, other)
        return builder.fadd(arguments[0], least)

    return cost(cost, first, second, third), build


@intrinsic
def align_stack(_: Any) -> Typed:
    """Keep the vectors that the calling function spills from straddling cache lines.

    Without this, the same kernel runs at full or at half speed, as its thread's stack happens to lie.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        slot = cgutils.alloca_once(builder, ir.IntType(8))
        slot.align = 64
        # An empty instruction that uses the slot, so that it is not optimised away.
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.void(), build


class Workspace(NamedTuple):
    """Five `table` rows are enough for the distance; `steps + ROWS` keep every cell, for the path.

    `starts` has the flat position of each step's row in the table, which spares a division.
    `limits` is `[0, inf]`: a cell's cost starts from the second when it lies outside the warp limit.
    `band_slots` is as long as there are bands. A tuple fixes that at compile time, which is 40% faster.
    """

    table: np.ndarray
    starts: np.ndarray
    limits: np.ndarray
    band_slots: Sized


@kernel
def _fill(series: np.ndarray, pack: np.ndarray, radius: int, workspace: Workspace) -> None:
    """Accumulate squared costs: cell (i, j) lands in `table[(i + 1) % len(table), j + 1]`."""
    align_stack()  # type: ignore[call-arg]
    table, starts, limits, band_slots = workspace
    steps, bands = len(series), len(band_slots)
    zero, far = repeat(limits, 0), repeat(limits, 1)
    store(table, 0, zero)
    for column in range(1, min(steps, radius + ROWS) + 1):
        store(table, column * WIDTH, far)
    for i in range(0, steps, ROWS):
        above, out0, out1, out2, out3 = starts[i], starts[i + 1], starts[i + 2], starts[i + 3], starts[i + 4]
        # Rows past the end repeat the last date; nothing reads their cells.
        at0, at1 = i * bands, min(i + 1, steps - 1) * bands
        at2, at3 = min(i + 2, steps - 1) * bands, min(i + 3, steps - 1) * bands
        first, stop = max(0, i - radius), min(steps, i + ROWS + radius)
        diagonal = load(table, above + first * WIDTH)
        left0 = left1 = left2 = left3 = far
        for j in range(first, stop):
            cost0 = cost1 = cost2 = cost3 = zero
            if j < i + 3 - radius or j > i + radius:
                cost0 = repeat(limits, abs(i - j) > radius)
                cost1 = repeat(limits, abs(i + 1 - j) > radius)
                cost2 = repeat(limits, abs(i + 2 - j) > radius)
                cost3 = repeat(limits, abs(i + 3 - j) > radius)
            for band in range(bands):
                others = load(pack, (j * bands + band) * WIDTH)
                cost0 = add_squared_gap(cost0, others, repeat(series, at0 + band))
                cost1 = add_squared_gap(cost1, others, repeat(series, at1 + band))
                cost2 = add_squared_gap(cost2, others, repeat(series, at2 + band))
                cost3 = add_squared_gap(cost3, others, repeat(series, at3 + band))
            cell = (j + 1) * WIDTH
            up = load(table, above + cell)
            cell0 = add_least(cost0, diagonal, up, left0)
            cell1 = add_least(cost1, left0, left1, cell0)
            cell2 = add_least(cost2, left1, left2, cell1)
            cell3 = add_least(cost3, left2, left3, cell2)
            store(table, out0 + cell, cell0)
            store(table, out1 + cell, cell1)
            store(table, out2 + cell, cell2)
            store(table, out3 + cell, cell3)
            diagonal, left0, left1, left2, left3 = up, cell0, cell1, cell2, cell3
        # The next four rows read a little beyond both ends of this one.
        store(table, out3 + first * WIDTH, far)
        for j in range(stop, min(steps, stop + ROWS)):
            store(table, out3 + (j + 1) * WIDTH, far)


@kernel
def pack_distances(
    series: np.ndarray, packs: np.ndarray, radius: int, workspace: Workspace, out: np.ndarray
) -> None:
    """Write the distance from each series in the packs (a row of `out`) to each of `series` (a column)."""
    steps = series.shape[1]
    totals = workspace.table[steps % len(workspace.table), steps]
    for first in range(0, len(out), WIDTH):
        for column in range(len(series)):
            _fill(series[column], packs[first // WIDTH], radius, workspace)
            for lane in range(min(WIDTH, len(out) - first)):
                out[first + lane, column] = np.sqrt(totals[lane])


@kernel
def pair_distances(
    series: np.ndarray,
    packs: np.ndarray,
    firsts: np.ndarray,
    radius: int,
    workspace: Workspace,
    out: np.ndarray,
) -> None:
    """For the packs that begin at `firsts`, fill both halves of the matrix up to their own last series."""
    for first in firsts:
        stop = min(first + WIDTH, len(series))
        pack_distances(series[:stop], packs[first // WIDTH :], radius, workspace, out[first:stop])
        for earlier in range(first):
            for row in range(first, stop):
                out[earlier, row] = out[row, earlier]


@kernel
def add_aligned(
    centre: np.ndarray, packs: np.ndarray, count: int, radius: int, workspace: Workspace, sums: np.ndarray
) -> None:
    """Warp the packs' `count` series onto `centre`, adding their values, and a 1, to each date they meet."""
    (steps, bands), table = centre.shape, workspace.table
    for member in range(count):
        pack, lane = packs[member // WIDTH], member % WIDTH
        if lane == 0:
            _fill(centre, pack, radius, workspace)
        i = j = steps - 1
        while True:
            for band in range(bands):
                sums[i, band] += pack[j, band, lane]
            sums[i, bands] += 1
            if i == 0 and j == 0:
                break
            both = table[i, j, lane] if i > 0 and j > 0 else np.inf
            up = table[i, j + 1, lane] if i > 0 and j - i < radius else np.inf
            left = table[i + 1, j, lane] if j > 0 and i - j < radius else np.inf
            if both <= up and both <= left:
                i, j = i - 1, j - 1
            elif up <= left:
                i -= 1
            else:
                j -= 1
