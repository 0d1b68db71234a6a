"""The parts of `Rng` that go by the types of their operands."""

import operator as op
from typing import Any

import numpy as np

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import elementwise, new, reshaped, stack_room, write
from freeriding.jit.rules.table import (
    ARRAY,
    INT,
    INTS,
    LIST,
    NONE,
    NUMBER,
    SCALAR,
    SHAPE,
    VALUE,
    native,
    of,
    rule,
)
from freeriding.model import keys, multivariate, rng

_SAMPLER, _RNG = {"function"}, {"object"}

native([keys.keyed], INT, INT, INT)
native([multivariate.square_root], {"float matrix"}, INT, NUMBER)
rule([rng.each], _SAMPLER, _RNG, SCALAR, SCALAR, NONE)(
    primitive(lambda sampler, source, a, b, size: sampler(source, a, b))
)


@rule([rng.each], _SAMPLER, _RNG, VALUE, VALUE, SHAPE)
@primitive
def _many(sampler: Any, source: Any, a: Any, b: Any, size: Any, room: Any) -> np.ndarray:
    firsts, seconds = new(size, a, stack_room()), new(size, b, stack_room())
    write(firsts, a)
    write(seconds, b)
    xs, ys = reshaped(firsts, firsts.size, None), reshaped(seconds, firsts.size, None)
    first = sampler(source, xs[0], ys[0]) if len(xs) else 0  # It shows the dtype.
    out = new(size, first, room)
    draws = reshaped(out, len(xs), None)
    for i in range(len(xs)):
        draws[i] = sampler(source, xs[i], ys[i]) if i else first
    return out


_compared = elementwise(np.equal, 2)


@rule([rng.each], _SAMPLER, _RNG, VALUE, VALUE, NONE)
@primitive
def _one_each(sampler: Any, source: Any, a: Any, b: Any, size: None, room: Any) -> np.ndarray:
    return _many(sampler, source, a, b, _compared(a, b, stack_room()).shape, room)


@rule([rng.population], INT, INT)
def _up_to(items: int, axis: int) -> int:
    return items


@rule([rng.population], ARRAY | LIST, INT)
def _length(items: Any, axis: int) -> int:
    if axis != 0:
        raise ValueError("rng draws along another axis than the first; transpose the array")
    return len(items)


rule([rng.taken], INT, INT | INTS, INT)(primitive(lambda items, places, axis: places))
rule([rng.taken], of(SCALAR, "list"), INT, INT)(lambda items, place, axis: items[place])
rule([rng.taken], ARRAY, INT, INT)(lambda items, place, axis: items[np.full(1, place)][0])
rule([rng.taken], ARRAY, INTS, INT)(lambda items, places, axis: items[places])
rule([rng.rearrange], ARRAY, INTS, INT)(
    lambda items, order, axis: op.setitem(items, ..., items[order])
)


@rule([rng.rearrange], LIST, INTS, INT)
def _rearrange(items: list[Any], order: np.ndarray, axis: int) -> None:
    items[:] = [items[i] for i in order]


rule([rng.rows], NONE, INT)(primitive(lambda size, length: (length,)))
rule([rng.rows], INT, INT)(primitive(lambda size, length: (size, length)))
rule([rng.rows], {"int tuple"}, INT)(primitive(lambda size, length: size + (length,)))  # noqa: RUF005
