"""Attributes that grow or are replaced, such as lists, dicts and deques.

Their state is copied for each agent as plain words, like any other. So a reference is packed as a
description of its first value, `opened` before the agent plays, and closed afterwards.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.cpython.listobj import ListInstance
from numba.extending import intrinsic
from numba.typed.dictobject import new_dict

from freeriding.jit import kinds
from freeriding.jit.memory import array_at
from freeriding.jit.objects import Object, place_of
from freeriding.jit.pointers import WORD


def size_of(kind: Any) -> int:
    """The words that a value of this type takes."""
    context = cpu_target.target_context
    return -(-context.get_abi_sizeof(context.get_value_type(kind)) // 8)


def as_words(rows: np.ndarray) -> np.ndarray:
    """Each row's bytes as whole words."""
    if rows.itemsize == 1:
        padded = np.zeros((len(rows), (rows.shape[1] + 7) // 8 * 8), rows.dtype)
        padded[:, : rows.shape[1]] = rows
        rows = padded
    return np.ascontiguousarray(rows).view(np.int64)


def packed(array: np.ndarray, layout: str) -> tuple[np.ndarray, int]:
    """An array's words, and the place of its first item among them.

    Its gaps are kept, since the order in which NumPy sums depends on them.
    """
    if layout == "C" or not array.size:
        return as_words(array.reshape(1, -1))[0], 0
    low, high = np.lib.array_utils.byte_bounds(array)
    words, first = np.zeros(-((low - high) // 8), np.int64), array.ctypes.data - low
    np.ndarray(array.shape, array.dtype, words, first, array.strides)[...] = array
    return words, first // 8


def default_of(value: Any) -> Any:
    return 0 if isinstance(value, Counter) else value.default_factory()


def describe(kind: Any, value: Any, of_object: Callable[[Any], Any]) -> Iterator[Any]:
    """The runs of words from which `_Reader` makes the value."""

    def of_items(kind: Any, items: Any) -> Iterator[Any]:
        yield [len(items)]
        for item in items:
            yield from describe(kind, item, of_object)

    match kind:
        case types.Optional():
            yield [value is not None]
            yield from () if value is None else describe(kind.type, value, of_object)
        case types.Float():
            yield np.array([value], float).view(np.int64)
        case types.Integer() | types.Boolean():
            yield [value]
        case types.UnicodeType():
            words = as_words(np.frombuffer(value.encode() + b"\0", np.uint8)[None])[0]
            yield from ([len(value), len(words)], words)
        case types.Array():
            words, first = packed(value, kind.layout)
            yield from ([first, *value.shape, *value.strides, len(words)], words)
        case Object():
            words = of_object(value)
            yield from ([len(words)], words)
        case types.List():
            yield from of_items(kind.dtype, value)
        case types.DictType():
            yield from of_items(kind.keyvalue_type, value.items())
        case types.BaseTuple():
            if getattr(kind, "instance_class", None) is kinds.Deque:
                value = value, np.zeros(1, int), -1 if value.maxlen is None else value.maxlen
            elif getattr(kind, "instance_class", None) is kinds.Defaulting:
                value = value, default_of(value), isinstance(value, defaultdict)
            for part, item in zip(kind, value, strict=True):
                yield from describe(part, item, of_object)


class _Reader:
    def __init__(self, context: Any, builder: Any, start: Any) -> None:
        self.context, self.builder = context, builder
        self.cursor = cgutils.alloca_once_value(builder, start)

    def skip(self, count: Any) -> Any:
        """The address of the next words."""
        here = self.builder.load(self.cursor)
        self.builder.store(self.builder.gep(here, [count]), self.cursor)
        return here

    def word(self) -> Any:
        return self.builder.load(self.skip(WORD(1)))

    def read(self, kind: Any) -> Any:
        context, builder = self.context, self.builder
        match kind:
            case types.Optional():
                made = cgutils.alloca_once_value(
                    builder, context.make_optional_none(builder, kind.type)
                )
                with builder.if_then(cgutils.is_true(builder, self.word())):
                    builder.store(
                        context.make_optional_value(builder, kind.type, self.read(kind.type)), made
                    )
                return builder.load(made)
            case types.Float():
                return builder.bitcast(self.word(), context.get_value_type(kind))
            case types.Integer() | types.Boolean():
                return context.cast(builder, self.word(), types.int64, kind)
            case types.UnicodeType():
                text = context.make_helper(builder, kind)
                text.length, text.hash = self.word(), WORD(-1)
                text.kind, text.is_ascii = text.kind.type(1), text.is_ascii.type(1)
                text.data = builder.bitcast(self.skip(self.word()), cgutils.voidptr_t)
                return text._getvalue()
            case types.Array():
                first, *sizes = [self.word() for _ in range(1 + 2 * kind.ndim)]
                data = builder.gep(self.skip(self.word()), [first])
                strides = None if kind.layout == "C" else sizes[kind.ndim :]
                return array_at(context, builder, kind, data, sizes[: kind.ndim], strides)
            case Object():
                return self.skip(self.word())
            case types.List():
                made = ListInstance.allocate(context, builder, kind, count := self.word())
                made.size = count
                with cgutils.for_range(builder, count) as loop:
                    made.inititem(loop.index, self.read(kind.dtype), incref=False)
                return made.value
            case types.DictType():
                return self._read_dict(kind)
            case types.BaseTuple():
                return context.make_tuple(builder, kind, [self.read(part) for part in kind])
        return context.get_constant_null(kind)

    def _read_dict(self, kind: Any) -> Any:
        """A value is stored alike whether or not it is in a tuple, where numba allows any."""
        key, boxed = kind.key_type, types.Tuple([kind.value_type])
        pairs = types.List(types.Tuple([key, boxed]))

        def as_dict(items: Any) -> Any:
            entries = new_dict(key, boxed)
            for item in items:
                entries[item[0]] = item[1]
            return entries

        items, signature = self.read(pairs), types.DictType(key, boxed)(pairs)
        made = self.context.compile_internal(self.builder, as_dict, signature, [items])
        self.context.nrt.decref(self.builder, pairs, items)
        return made


@intrinsic
def empty_list(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ListInstance.allocate(context, builder, kind.instance_type, 0).value

    return kind.instance_type(kind), emit


@intrinsic
def open_at(_: Any, kind: Any, address: Any) -> Any:
    """The word before a reference says how far on its description is."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.inttoptr(args[1], WORD.as_pointer())
        start = builder.gep(word, [builder.load(builder.gep(word, [WORD(-1)]))])
        value = _Reader(context, builder, start).read(kind.instance_type)
        builder.store(value, place_of(context, builder, word, kind.instance_type))
        return context.get_dummy_value()

    return types.none(kind, types.intp), emit


@intrinsic
def close_at(_: Any, kind: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.inttoptr(args[1], WORD.as_pointer())
        value = builder.load(place_of(context, builder, word, kind.instance_type))
        context.nrt.decref(builder, kind.instance_type, value)
        return context.get_dummy_value()

    return types.none(kind, types.intp), emit


KIND: Any = None  # The linker sets this in each copy that it compiles.


def open_or_close(addresses: np.ndarray, opens: bool) -> None:
    for address in addresses:
        if opens:
            open_at(KIND, address)
        else:
            close_at(KIND, address)
