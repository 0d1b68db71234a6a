"""Making, viewing and walking arrays, in machine code that takes no time to compile.

A new array is given `room`: space on the stack if the array cannot outlive the function that asked
for it, and otherwise null. Small arrays then cost no allocation, and often stay in registers.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from freeriding.jit.fragments import distinct
from freeriding.jit.pointers import WORD

ROOM = 128  # items


@intrinsic
def stack_room(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(ir.ArrayType(WORD, ROOM))
        return builder.bitcast(space, cgutils.voidptr_t)

    return types.voidptr(), emit


@intrinsic
def no_room(_: Any) -> Any:
    return types.voidptr(), lambda *_: cgutils.voidptr_t(None)


def array_at(
    context: Any, builder: Any, kind: Any, data: Any, shape: Any, strides: Any, owner: Any = None
) -> Any:
    """An array of this type over some memory. Without strides it is in C's order."""
    size = WORD(1 if kind.dtype == types.boolean else 8)
    if strides is None:
        strides = [size]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=owner)
    return array._getvalue()


def _allocate(context: Any, builder: Any, kind: Any, shape: Sequence[Any], room: Any) -> Any:
    count, is_absurd = WORD(1), cgutils.false_bit
    for length in shape:  # Without a sign, a negative length is a huge one.
        product = builder.umul_with_overflow(count, length)
        count = builder.extract_value(product, 0)
        is_absurd = builder.or_(is_absurd, builder.extract_value(product, 1))
        is_absurd = builder.or_(is_absurd, builder.icmp_unsigned(">", length, WORD(2**40)))
    is_absurd = builder.or_(is_absurd, builder.icmp_unsigned(">", count, WORD(2**40)))
    _raise_if(context, builder, is_absurd, "an array has a negative or a huge size")

    data = cgutils.alloca_once_value(builder, room)
    owner = cgutils.alloca_once_value(builder, cgutils.voidptr_t(None))
    is_large = builder.icmp_unsigned(">", count, WORD(ROOM))
    with builder.if_then(builder.or_(cgutils.is_null(builder, room), is_large)):
        builder.store(context.nrt.meminfo_alloc(builder, builder.mul(count, WORD(8))), owner)
        builder.store(context.nrt.meminfo_data(builder, builder.load(owner)), data)
    return array_at(context, builder, kind, builder.load(data), shape, None, builder.load(owner))


def _raise_if(context: Any, builder: Any, condition: Any, message: str) -> None:
    with cgutils.if_unlikely(builder, condition):
        context.call_conv.return_user_exc(builder, ValueError, (message,))


def _lengths(builder: Any, kind: Any, shape: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, shape) if isinstance(kind, types.BaseTuple) else [shape]


@intrinsic
def new(_: Any, shape: Any, like: Any, room: Any) -> Any:
    """An array that is not yet filled, of the dtype that `like` is or has."""
    dtype = getattr(like, "instance_type", getattr(like, "dtype", like))
    kind = types.Array(dtype, len(shape) if isinstance(shape, types.BaseTuple) else 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _allocate(context, builder, kind, _lengths(builder, shape, args[0]), args[2])

    return kind(shape, like, room), emit


def _viewer(layout: str) -> Any:
    def view(_: Any, array: Any, shape: Any, strides: Any) -> Any:
        ndim = len(shape) if isinstance(shape, types.BaseTuple) else 1
        kind = types.Array(array.dtype, ndim, layout, readonly=not array.mutable)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            old = context.make_array(array)(context, builder, args[0])
            steps = None if strides == types.none else _lengths(builder, strides, args[2])
            lengths = _lengths(builder, shape, args[1])
            made = array_at(context, builder, kind, old.data, lengths, steps, old.meminfo)
            return impl_ret_borrowed(context, builder, kind, made)

        return kind(array, shape, strides), emit

    return intrinsic(distinct(view))


# The same memory under another shape: with any strides, or with None in C's order.
strided, reshaped = _viewer("A"), _viewer("C")


class _Operand:
    """A number or an array, as broadcasting reads it at each index of a result."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind, self.value = context, builder, kind, value
        self.dtype, self.shape, self.strides = getattr(kind, "dtype", kind), [], []
        if isinstance(kind, types.Array):
            self.array = context.make_array(kind)(context, builder, value)
            self.shape = cgutils.unpack_tuple(builder, self.array.shape)
            self.strides = cgutils.unpack_tuple(builder, self.array.strides)

    def is_one(self, axis: int) -> Any:
        return self.builder.icmp_signed("==", self.shape[axis], WORD(1))

    def require_shape(self, shape: Sequence[Any]) -> None:
        for axis in range(-len(self.shape), 0):
            same = self.builder.icmp_signed("==", self.shape[axis], shape[axis])
            differs = self.builder.not_(self.builder.or_(same, self.is_one(axis)))
            _raise_if(self.context, self.builder, differs, "two arrays' shapes do not broadcast")

    def pointer(self, index: Sequence[Any]) -> Any:
        own = [
            self.builder.select(self.is_one(axis), WORD(0), index[axis])
            for axis in range(-len(self.shape), 0)
        ]
        return cgutils.get_item_pointer2(
            self.context,
            self.builder,
            self.array.data,
            self.shape,
            self.strides,
            self.kind.layout,
            own,
        )

    def read(self, index: Sequence[Any], dtype: Any) -> Any:
        value = self.value
        if self.shape:
            value = self.context.unpack_value(self.builder, self.dtype, self.pointer(index))
        return self.context.cast(self.builder, value, self.dtype, dtype)

    def fill(self, item: Callable[[Sequence[Any]], Any]) -> None:
        with cgutils.loop_nest(self.builder, self.shape, WORD) as index:
            self.context.pack_value(self.builder, self.dtype, item(index), self.pointer(index))

    def order(self, later: str) -> Any:
        """Whether some two axes have their strides in this order: ">" is transposed."""
        b, found = self.builder, cgutils.false_bit
        steps = [b.select(b.icmp_signed("<", s, WORD(0)), b.neg(s), s) for s in self.strides]
        for j in range(len(steps)):
            for i in range(j):
                counts = b.not_(b.or_(self.is_one(i), self.is_one(j)))
                found = b.or_(found, b.and_(counts, b.icmp_signed(later, steps[j], steps[i])))
        return found


@intrinsic
def is_transposed(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _Operand(context, builder, array, args[0]).order(">")

    return types.boolean(array), emit


@intrinsic
def write(_: Any, target: Any, source: Any) -> Any:
    """`target[...] = source`, where the two share no memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        into, given = (_Operand(context, builder, *pair) for pair in zip((target, source), args))  # noqa: B905
        given.require_shape(into.shape)
        into.fill(lambda index: given.read(index, target.dtype))
        return context.get_dummy_value()

    is_possible = target.mutable and getattr(source, "ndim", 0) <= target.ndim
    return (types.none(target, source), emit) if is_possible else None


TRANSPOSED = "a new array is made from a transposed one; add .copy() after the .T"


def elementwise(scalar: Any, arity: int) -> Any:
    """A function of numbers, as one that broadcasts over arrays too."""

    def typed(typing: Any, *given: Any) -> Any:
        function = typing.resolve_value_type(scalar)
        items = [getattr(operand, "dtype", operand) for operand in given[:-1]]
        inner = typing.resolve_function_type(function, items, {})
        ndim = max(getattr(operand, "ndim", 0) for operand in given[:-1])
        may_turn = any(getattr(t, "ndim", 0) > 1 and t.layout != "C" for t in given)
        layout = "A" if may_turn and ndim == 2 else "C"
        kind = types.Array(inner.return_type, ndim, layout) if ndim else inner.return_type

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [_Operand(context, builder, given[i], args[i]) for i in range(arity)]
            call = context.get_function(function, inner)

            def item(index: Sequence[Any]) -> Any:
                values = [o.read(index, t) for o, t in zip(operands, inner.args, strict=True)]
                return call(builder, values)

            if not ndim:
                return item([])
            shape = [WORD(1)] * ndim
            for operand in operands:
                for axis in range(-len(operand.shape), 0):
                    own = operand.shape[axis]
                    shape[axis] = builder.select(operand.is_one(axis), shape[axis], own)
            for operand in operands:
                operand.require_shape(shape)
            result = _allocate(context, builder, kind, shape, args[-1])
            if may_turn:
                result = _as_numpy_lays_out(context, builder, kind, result, operands)
            _Operand(context, builder, kind, result).fill(item)
            return result

        return kind(*given), emit

    def of_one(typing: Any, x: Any, room: Any) -> Any:
        return typed(typing, x, room)

    def of_two(typing: Any, x1: Any, x2: Any, room: Any) -> Any:
        return typed(typing, x1, x2, room)

    def of_three(typing: Any, condition: Any, x: Any, y: Any, room: Any) -> Any:
        return typed(typing, condition, x, y, room)

    chosen: Any = (of_one, of_two, of_three)[arity - 1]
    chosen.__qualname__ = f"elementwise_{getattr(scalar, '__qualname__', scalar.__name__)}"
    return intrinsic(chosen)


def _as_numpy_lays_out(context: Any, builder: Any, kind: Any, made: Any, operands: Any) -> Any:
    """A result is transposed if its operands are, and the order of a later sum follows that.

    Of two matrices that disagree, the one in C's order wins.
    """
    transposed = upright = cgutils.false_bit
    for operand in operands:
        transposed = builder.or_(transposed, operand.order(">"))
        upright = builder.or_(upright, operand.order("<"))
    if kind.ndim > 2:
        _raise_if(context, builder, transposed, TRANSPOSED)
        return made
    old = _Operand(context, builder, kind, made)
    turns = builder.and_(transposed, builder.not_(upright))
    columns = old.array.itemsize, builder.mul(old.array.itemsize, old.shape[0])
    strides = [builder.select(turns, *pair) for pair in zip(columns, old.strides, strict=True)]
    return array_at(context, builder, kind, old.array.data, old.shape, strides, old.array.meminfo)
