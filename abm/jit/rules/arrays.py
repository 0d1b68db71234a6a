"""Making arrays, and changing their shapes."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import (
    TRANSPOSED,
    is_transposed,
    new,
    no_room,
    reshaped,
    strided,
    write,
)
from freeriding.jit.rules.table import (
    ARRAY,
    BOOL,
    BOOLS,
    FLOAT,
    INT,
    INTS,
    MATRIX,
    NUMBER,
    SCALAR,
    SHAPE,
    TYPE,
    VECTOR,
    native,
    of,
    rule,
)

_ROWS = of(SCALAR, "list", "sequence", "tuple")
_ARRAYS = of(of(SCALAR, *ARRAY), "list", "tuple")
_VECTORS = of(of(SCALAR, *VECTOR), "list", "tuple")


@rule([np.full], SHAPE, INT | BOOL, TYPE)
@rule([np.full], SHAPE, FLOAT, {"float type"})
@primitive
def _full(shape: Any, fill_value: Any, dtype: Any, room: Any) -> np.ndarray:
    out = new(shape, dtype, room)
    write(out, fill_value)
    return out


rule([np.full], SHAPE, SCALAR)(
    primitive(lambda shape, fill_value, room: _full(shape, fill_value, fill_value, room))
)
# np.empty gives zeros too, since LLVM may assume anything of memory that was never written.
rule([np.zeros, np.empty], SHAPE, TYPE)(
    primitive(lambda shape, dtype=np.float64, room=None: _full(shape, False, dtype, room))
)
rule([np.ones], SHAPE, TYPE)(
    primitive(lambda shape, dtype=np.float64, room=None: _full(shape, True, dtype, room))
)


@rule([".fill"], ARRAY, SCALAR)
def _fill(a: np.ndarray, value: Any) -> None:
    a[...] = value


@primitive
def require_upright(a: np.ndarray) -> None:
    """NumPy would keep the order of a transposed array, on which a later sum depends."""
    if is_transposed(a):
        raise ValueError(TRANSPOSED)


@primitive
def _like(a: np.ndarray, value: Any, dtype: Any, room: Any) -> np.ndarray:
    require_upright(a)
    return _full(a.shape, value, dtype, room)


def _filled_like(functions: list[Any], value: bool) -> None:
    rule(functions, ARRAY)(primitive(lambda a, room: _like(a, value, a, room)))
    rule(functions, ARRAY, TYPE)(primitive(lambda a, dtype, room: _like(a, value, dtype, room)))


_filled_like([np.zeros_like, np.empty_like], False)
_filled_like([np.ones_like], True)
rule([np.full_like], of(FLOAT, *ARRAY), SCALAR)(
    primitive(lambda a, fill_value, room: _like(a, fill_value, a, room))
)


@rule([np.eye, np.identity], INT)
@primitive
def _identity(n: int, room: Any) -> np.ndarray:
    out = _full((n, n), False, np.float64, room)
    for i in range(n):
        out[i, i] = 1
    return out


@primitive
def _counted(numbers: range, room: Any) -> np.ndarray:
    out = new(len(numbers), np.int64, room)
    for i, number in enumerate(numbers):
        out[i] = number
    return out


rule([np.arange], INT)(primitive(lambda stop, room: _counted(range(stop), room)))
rule([np.arange], INT, INT, INT)(
    primitive(lambda start, stop, step=1, room=None: _counted(range(start, stop, step), room))
)
rule([np.arange], FLOAT)(lambda stop: 1.0 * np.arange(math.ceil(stop)))


@rule([np.arange], NUMBER, NUMBER, FLOAT)
def _stepped(start: float, stop: float, step: float) -> np.ndarray:
    """NumPy goes on by the gap between the first two, which rounding may have changed."""
    out = start + np.arange(math.ceil((stop - start) / step)) * ((start + step) - start)
    out[1:2] = start + step
    return out


@rule([np.linspace], NUMBER, NUMBER, INT)
def _evenly(start: float, stop: float, num: int = 50) -> np.ndarray:
    if num < 2 or (stop - start) / (num - 1) == 0:
        raise ValueError("np.linspace has fewer than two different numbers")
    out = np.arange(num) * ((stop - start) / (num - 1)) + start
    out[-1] = stop
    return out


# Copies
_C_ORDER = {"'C'"}
copied = primitive(lambda a, room: _full(a.shape, a, a, room))
rule([".copy"], ARRAY)(copied)
rule([np.array, np.copy], ARRAY)(primitive(lambda a, room: _like(a, a, a, room)))
rule([np.asarray], ARRAY)(primitive(lambda a: a))
for _arrays, _type in (of(FLOAT, *ARRAY), "float type"), (INTS, "int type"), (BOOLS, "bool type"):
    rule([np.asarray], _arrays, {_type})(primitive(lambda a, dtype: a))
rule([np.array], ARRAY, {"float type"}, _C_ORDER)(
    primitive(lambda a, dtype, order, room: _full(a.shape, a, dtype, room))
)


@rule([".astype", np.array, np.asarray], of(FLOAT, *ARRAY), {"int type"})
def _truncated(a: np.ndarray, dtype: Any) -> np.ndarray:
    if not np.all(np.abs(a) < 2.0**53):
        raise ValueError("an array of floats holds NaN or a huge number, and is made integers")
    return _converted(a, dtype)


_converted = primitive(lambda a, dtype, room: _like(a, a, dtype, room))
rule([".astype", np.array, np.asarray, _converted], ARRAY, TYPE)(_converted)


@rule([np.array, np.asarray], _ROWS)
@primitive
def _from_numbers(items: Any, room: Any) -> np.ndarray:
    out = new(len(items), items, room)
    for i in range(len(items)):
        out[i] = items[i]
    return out


@rule([np.array, np.asarray, np.stack], _ARRAYS)
@primitive
def _stacked(arrays: Any, room: Any) -> np.ndarray:
    if len(arrays) == 0:
        raise ValueError("an array is made of no arrays, so its shape is unknown")
    out = new((len(arrays),) + arrays[0].shape, arrays[0], room)  # noqa: RUF005
    for i in range(len(arrays)):
        require_upright(arrays[i])
        if arrays[i].shape != arrays[0].shape:
            raise ValueError("an array is made of arrays of different shapes")
        write(out[i], arrays[i])
    return out


rule([np.vstack], _VECTORS)(_stacked)
rule([np.array, np.asarray], {"range"})(_counted)
rule([np.array, np.asarray], of(_ROWS, "list", "tuple"))(
    lambda rows: np.stack([np.array(row) for row in rows])
)
rule([np.array, np.asarray], {"deque"})(lambda items: np.array(list(items)))
rule([np.array], {"(int, float) tuple", "(float, int) tuple"})(
    lambda pair: np.array([1.0 * pair[0], 1.0 * pair[1]])
)
rule([".tolist"], VECTOR)(lambda a: list(a))


@rule([np.hstack], _VECTORS)
@rule([np.vstack], _ARRAYS - _VECTORS)
@rule([np.concatenate], _ARRAYS)
@primitive
def _joined(arrays: Any, room: Any) -> np.ndarray:
    length, start = 0, 0
    for array in arrays:
        require_upright(array)
        if array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError("arrays of different shapes are joined")
        length += len(array)
    out = new((length,) + arrays[0].shape[1:], arrays[0], room)  # noqa: RUF005
    for array in arrays:
        write(out[start : start + len(array)], array)
        start += len(array)
    return out


@rule([np.append], VECTOR, SCALAR | VECTOR)
def _appended(arr: np.ndarray, values: Any) -> np.ndarray:
    like = np.where(True, arr[:0], np.ravel(values)[:0])
    out = _resized(like, len(arr) + len(np.ravel(values)))
    out[: len(arr)], out[len(arr) :] = arr, values
    return out


_resized = primitive(lambda like, length, room: _full(length, False, like, room))
rule([_resized], VECTOR, INT)(_resized)


rule([np.flip], VECTOR)(lambda m: m[::-1])
rule([np.isin], VECTOR, VECTOR)(lambda element, among: (element[:, None] == among).any(axis=1))


@rule([np.roll], VECTOR, INT)
@primitive
def _rolled(a: np.ndarray, shift: int, room: Any) -> np.ndarray:
    out = new(len(a), a, room)
    for i in range(len(a)):
        out[(i + shift) % len(a)] = a[i]
    return out


@rule([np.diag], VECTOR)
@primitive
def _diagonal_matrix(v: np.ndarray, room: Any) -> np.ndarray:
    out = _full((len(v), len(v)), False, v, room)
    for i in range(len(v)):
        out[i, i] = v[i]
    return out


rule([np.diag, np.diagonal, ".diagonal"], MATRIX)(
    primitive(lambda v: strided(v, min(v.shape), v.strides[0] + v.strides[1]))
)
rule([np.trace, ".trace"], MATRIX)(lambda a: np.diag(a).sum())
rule([np.diff], of(NUMBER, *VECTOR))(lambda a: a[1:] - a[:-1])
rule([np.outer], VECTOR, VECTOR)(lambda a, b: a[:, None] * b)

# Shapes
native([len], ARRAY)
rule([np.shape], ARRAY)(primitive(lambda a: a.shape))
rule([np.size], ARRAY)(primitive(lambda a: a.size))
rule([".T", np.transpose, ".transpose"], VECTOR)(primitive(lambda a: a))
rule([".T", np.transpose, ".transpose"], MATRIX)(
    primitive(lambda a: strided(a, a.shape[::-1], a.strides[::-1]))
)


@primitive
def is_contiguous(a: np.ndarray) -> bool:
    step, found = a.itemsize, True
    for axis in range(a.ndim - 1, -1, -1):
        found &= (a.shape[axis] == 1) | (a.strides[axis] == step)
        step *= a.shape[axis]
    return found or a.size == 0


@primitive
def has_no_gaps(a: np.ndarray) -> bool:
    """Whether it or its transpose is contiguous."""
    return is_contiguous(a) or is_contiguous(strided(a, a.shape[::-1], a.strides[::-1]))


@rule([np.ravel, ".ravel"], ARRAY)
@primitive
def flat(a: np.ndarray) -> np.ndarray:
    """A view where NumPy gives one, and otherwise a copy."""
    if is_contiguous(a):
        return reshaped(a, a.size, None)
    return reshaped(copied(a, no_room()), a.size, None)


rule([np.ravel], SCALAR)(lambda a: np.full(1, a))
rule([".flatten"], ARRAY)(primitive(lambda a, room: reshaped(copied(a, room), a.size, None)))


@primitive
def _reshaped(a: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if not is_contiguous(a):
        raise ValueError("a slice or a transpose is reshaped; add .copy() before .reshape")
    known, unknown = 1, 0
    for length in shape:
        known, unknown = known * (1 if length == -1 else length), unknown + (length == -1)
    for axis in range(len(shape)):
        if shape[axis] == -1 and known > 0:
            shape = tuple_setitem(shape, axis, a.size // known)
    if min(shape) < 0 or unknown > 1 or (a.size % known if unknown else a.size - known):
        raise ValueError("an array is reshaped to another size")
    return reshaped(a, shape, None)


rule([np.reshape, ".reshape"], ARRAY, {"int tuple"})(_reshaped)
rule([np.reshape, ".reshape"], ARRAY, INT)(lambda a, n: a.reshape((n,)))
rule([".reshape"], ARRAY, INT, INT)(lambda a, m, n: a.reshape((m, n)))
rule([".reshape"], ARRAY, INT, INT, INT)(lambda a, k, m, n: a.reshape((k, m, n)))
