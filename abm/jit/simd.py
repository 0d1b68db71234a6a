"""Loops over the arms, four values at a time.

LLVM will not vectorize a maximum that allows NaN, nor a loop so short that it unrolls it whole.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from freeriding.jit import fragments
from freeriding.jit.pointers import WORD
from freeriding.model.policy import sole_best

LANES = 4
_RIVAL = 2**32


@overload(sole_best, jit_options={"forceinline": True, "pipeline_class": fragments.Compiler})
def _sole_best(values: Any) -> Any:
    def in_lanes(values: Any) -> int:
        best = _tally(values) - _RIVAL
        return best if 0 <= best < _RIVAL and len(values) > 1 else -1  # one alone may be NaN

    def unsure(values: Any) -> int:
        return -1

    floats = isinstance(values, types.Array) and values.dtype == types.float64
    return in_lanes if floats and values.ndim == 1 and values.layout == "C" else unsure


@intrinsic
def _tally(_: Any, values: Any) -> Any:
    """The sum of _RIVAL + position over the values that are the largest or NaN, with no branch.

    The high bits then count those values, and if there is one, the low bits are its position.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(values)(context, builder, args[0])

        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        def reduce(merge: Any, nothing: Any, term: Callable[[Any, int], Any]) -> Any:
            so_far = cgutils.alloca_once_value(builder, _spread(builder, nothing, LANES))

            def step(start: Any, width: int) -> None:
                part = term(start, width)
                if width < LANES:
                    padding = [min(lane, width) for lane in range(LANES)]
                    part = _shuffle(builder, part, padding, _spread(builder, nothing, width))
                builder.store(merge(part, builder.load(so_far)), so_far)

            _in_chunks(builder, array, step)
            total = builder.load(so_far)
            for swap in [2, 3, 0, 1], [1, 0, 3, 2]:
                total = merge(total, _shuffle(builder, total, swap))
            return builder.extract_element(total, WORD(0))

        def chunk(start: Any, width: int) -> Any:
            return builder.load(_chunk(builder, array, start, width), align=8)

        def rivals(start: Any, width: int) -> Any:
            marks = ir.VectorType(WORD, width)([_RIVAL + lane for lane in range(width)])
            marks = builder.add(marks, _spread(builder, start, width))
            flags = builder.fcmp_unordered(">=", chunk(start, width), _spread(builder, top, width))
            return builder.select(flags, marks, marks.type(None))

        top = reduce(larger, ir.DoubleType()(-math.inf), chunk)
        return reduce(builder.add, WORD(0), rivals)

    return types.int64(values), emit


def elementwise(instruction: str) -> Any:
    """out = a ∘ b, for contiguous vectors of floats as long as `out`. `b` may be a float."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any, out: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def operand(kind: Any, value: Any, start: Any, width: int) -> Any:
                if not isinstance(kind, types.Array):
                    return _spread(builder, value, width)
                array = context.make_array(kind)(context, builder, value)
                return builder.load(_chunk(builder, array, start, width), align=8)

            def step(start: Any, width: int) -> None:
                operands = operand(a, args[0], start, width), operand(b, args[1], start, width)
                result = getattr(builder, instruction)(*operands)
                builder.store(result, _chunk(builder, target, start, width), align=8)

            target = context.make_array(out)(context, builder, args[2])
            _in_chunks(builder, target, step)

        # This bypasses numba's own check, so a read-only `out` must not type.
        return (types.none(a, b, out), emit) if out.mutable else None

    return apply


def _in_chunks(builder: Any, array: Any, step: Callable[[Any, int], None]) -> None:
    """Cover an array by fours, then a two and a one.

    Every loop cuts an array in the same places, since the processor stalls on a load that
    overlaps only part of a recent store.
    """
    length = builder.extract_value(array.shape, 0)
    fours = builder.and_(length, WORD(-LANES))
    with cgutils.for_range_slice(builder, WORD(0), fours, WORD(LANES)) as (start, _):
        step(start, LANES)
    for width in 2, 1:
        with builder.if_then(cgutils.is_true(builder, builder.and_(length, WORD(width)))):
            step(builder.and_(length, WORD(-2 * width)), width)


def _chunk(builder: Any, array: Any, start: Any, width: int) -> Any:
    vector = ir.VectorType(ir.DoubleType(), width)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _spread(builder: Any, value: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, WORD(0))
    return _shuffle(builder, single, [0] * width)


def _shuffle(builder: Any, vector: Any, lanes: list[int], more: Any = None) -> Any:
    order = ir.VectorType(ir.IntType(32), len(lanes))(lanes)
    return builder.shuffle_vector(vector, more or vector, order)
