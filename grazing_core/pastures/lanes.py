"""A vector of 16 floats as a Numba value, so that a kernel can hold it in a register.

Numba's automatic vectoriser sends every intermediate through memory. LLVM splits these vectors to
suit the processor, so the same code runs on AVX-512, AVX2 and NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 16

Typed = tuple[Any, Callable[..., Any]]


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
