"""Comparing text. numba's own comparison takes over a second to compile."""

import operator as op
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from freeriding.jit.rules.table import TEXT, rule


@rule([op.eq], TEXT, TEXT)
@intrinsic
def _same_text(_: Any, a: Any, b: Any) -> Any:
    """A text's `kind` is the fewest bytes that hold each character, so equal texts share it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, other = (context.make_helper(builder, types.unicode_type, text) for text in args)
        alike = builder.and_(
            builder.icmp_signed("==", one.length, other.length),
            builder.icmp_signed("==", one.kind, other.kind),
        )
        same = cgutils.alloca_once_value(builder, alike)
        size = builder.mul(one.length, builder.zext(one.kind, one.length.type))
        with builder.if_then(alike), cgutils.for_range(builder, size) as loop:
            pair = (builder.load(builder.gep(text.data, [loop.index])) for text in (one, other))
            builder.store(builder.and_(builder.load(same), builder.icmp_signed("==", *pair)), same)
        return builder.load(same)

    return types.boolean(types.unicode_type, types.unicode_type), emit


rule([op.ne], TEXT, TEXT)(lambda a, b: not a == b)  # noqa: SIM201
