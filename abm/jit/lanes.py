"""`policy.sole_best`, four values at a time. LLVM will not vectorize a maximum that allows NaN."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from freeriding.jit.pointers import WORD
from freeriding.policy import sole_best

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


@overload(sole_best, jit_options={"forceinline": True})
def _sole_best(values: Any) -> Any:
    def in_lanes(values: Any) -> int:
        if not 16 <= len(values) <= 64:  # for fewer, branches that the processor guesses win
            return -1
        rivals = _not_below_the_top(values)
        best = trailing_zeros(rivals)
        return best if rivals & (rivals - 1) == 0 and not math.isnan(values[best]) else -1

    floats = isinstance(values, types.Array) and values.dtype == types.float64
    return in_lanes if floats and values.ndim == 1 and values.layout == "C" else lambda values: -1


@intrinsic
def _not_below_the_top(_: Any, values: Any) -> Any:
    """A bit for each value that is the largest or NaN. There must be 4 to 64 of them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(values)(context, builder, args[0])
        last = builder.sub(builder.extract_value(array.shape, 0), WORD(LANES))

        def load(start: Any) -> Any:
            place = builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())
            return builder.load(place, align=8)

        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        def rivals(start: Any) -> Any:
            flags = builder.bitcast(
                builder.fcmp_unordered(">=", load(start), top), ir.IntType(LANES)
            )
            return builder.shl(builder.zext(flags, WORD), start)

        # The last four may overlap those before, which changes neither a maximum nor a union.
        tops = cgutils.alloca_once_value(builder, load(last))
        with cgutils.for_range_slice(builder, WORD(0), last, WORD(LANES)) as (start, _):
            builder.store(larger(load(start), builder.load(tops)), tops)
        top = builder.load(tops)
        for swap in [2, 3, 0, 1], [1, 0, 3, 2]:
            order = ir.Constant(ir.VectorType(ir.IntType(32), LANES), swap)
            top = larger(top, builder.shuffle_vector(top, top, order))
        bits = cgutils.alloca_once_value(builder, rivals(last))
        with cgutils.for_range_slice(builder, WORD(0), last, WORD(LANES)) as (start, _):
            builder.store(builder.or_(builder.load(bits), rivals(start)), bits)
        return builder.load(bits)

    return types.int64(values), emit
