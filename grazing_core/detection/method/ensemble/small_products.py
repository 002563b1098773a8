"""A matrix product for Numba kernels, on matrices that are small, strided and 40 columns wide.

BLAS cannot be called on such views from Numba, and Numba's own vectoriser sends every sum through memory.
Here a block of sums stays in registers. LLVM splits the vectors to suit the processor, so the same code runs
on AVX-512, AVX2 and NEON. It uses Numba's low-level interface: hence the cap on Numba's version.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# The filters of all members.
WIDTH = 40
# The first column and the length of each vector. LLVM would take one of 40 values apart.
_VECTORS = ((0, 16), (16, 16), (32, 8))
_, _, _PROCESSOR_FEATURES = cpu_target.target_context.codegen().magic_tuple()
# As many rows of sums as the registers hold.
_BLOCK_ROWS = 8 if "+avx512f" in _PROCESSOR_FEATURES else 2
_MATRIX = types.Array(types.float32, 2, "A")
_FACTOR = _MATRIX.copy(readonly=True)


class _Matrix:
    """Emits the reads and writes of an array, counted from its element (`row`, `column`)."""

    def __init__(self, context: Any, builder: Any, array: Any, row: Any, column: Any) -> None:
        self._builder, self._array = builder, context.make_array(_MATRIX)(context, builder, array)
        self._corner = row, column

    def address(self, row: Any, column: Any, kind: Any) -> Any:
        builder, address = self._builder, self._array.data
        strides = cgutils.unpack_tuple(builder, self._array.strides)
        for first, index, stride in zip(self._corner, (row, column), strides, strict=True):
            position = builder.add(first, first.type(index) if isinstance(index, int) else index)
            address = builder.gep(address, [builder.mul(position, stride)], source_etype=ir.IntType(8))
        return builder.bitcast(address, kind.as_pointer())

    def vector(self, row: Any, column: int, length: int) -> Any:
        kind = ir.VectorType(ir.FloatType(), length)
        return self._builder.load(self.address(row, column, kind), align=4, typ=kind)

    def repeated(self, row: int, column: Any, length: int) -> Any:
        builder, blank = self._builder, ir.VectorType(ir.FloatType(), length)(None)
        value = builder.load(self.address(row, column, ir.FloatType()), typ=ir.FloatType())
        first = builder.insert_element(blank, value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), length)(None))

    def store(self, row: int, column: int, vector: Any) -> None:
        self._builder.store(vector, self.address(row, column, vector.type), align=4)


def _emit_block(
    builder: Any, left: _Matrix, right: _Matrix, out: _Matrix, rows: int, depth: Any, add: Any
) -> None:
    places = list(product(range(rows), _VECTORS))
    zeros = (ir.VectorType(ir.FloatType(), length)(None) for _, (_, length) in places)
    sums = [cgutils.alloca_once_value(builder, zero) for zero in zeros]
    with builder.if_then(add):
        for total, (row, (column, length)) in zip(sums, places, strict=True):
            builder.store(out.vector(row, column, length), total)
    with cgutils.for_range(builder, depth) as loop:
        for total, (row, (column, length)) in zip(sums, places, strict=True):
            factors = left.repeated(row, loop.index, length), right.vector(loop.index, column, length)
            term = builder.fmul(*factors, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for total, (row, (column, _)) in zip(sums, places, strict=True):
        out.store(row, column, builder.load(total))


@intrinsic
def _block(
    _: Any, left: Any, right: Any, out: Any, row: Any, column: Any, rows: Any, depth: Any, add: Any
) -> tuple[Any, Callable[..., None]]:
    """The `rows` x WIDTH values of the product from (`row`, `column`). Each height has its own code."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *arrays, row, column, rows, depth, add = arguments
        corners = (row, row.type(0)), (row.type(0), column), (row, column)
        left, right, out = (_Matrix(context, builder, array, *at) for array, at in zip(arrays, corners))
        for height in range(1, _BLOCK_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", rows, rows.type(height))):
                _emit_block(builder, left, right, out, height, depth, add)

    return types.void(left, right, out, *[types.intp] * 4, types.boolean), build


@njit(types.void(_FACTOR, _FACTOR, _MATRIX, types.boolean), nogil=True, cache=True)
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, add: bool) -> None:
    """out = left @ right, or with `add`, out += left @ right.

    The rows of `right` and `out` must be contiguous, and a multiple of WIDTH long.
    """
    rows, depth = left.shape
    if len(right) != depth or out.shape != (rows, right.shape[1]) or out.shape[1] % WIDTH:
        raise ValueError("The shapes of the matrices do not fit.")
    blocks = -(-rows // _BLOCK_ROWS)
    for column in range(0, out.shape[1], WIDTH):
        row = 0
        for block in range(blocks):
            # Even heights, since a block of one row would wait on its own sums.
            height = (rows + block) // blocks
            _block(left, right, out, row, column, height, depth, add)  # type: ignore[call-arg]
            row += height
