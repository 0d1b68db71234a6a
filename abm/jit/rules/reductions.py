"""Many numbers to one: over a whole array, or along an axis."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import new, reshaped, stack_room, strided
from freeriding.jit.numpy_loops import loop
from freeriding.jit.rules.arrays import flat, has_no_gaps
from freeriding.jit.rules.table import (
    ARRAY,
    BOOLS,
    FLOATS,
    INT,
    INTS,
    MATRIX,
    NONE,
    NUMBER,
    NUMBERS,
    SCALAR,
    VECTOR,
    of,
    rule,
)

_KEEP = {"True"}
_VECTORS = of(SCALAR, *VECTOR)


@primitive
def _axis(a: np.ndarray, axis: int) -> int:
    if not -a.ndim <= axis < a.ndim:
        raise ValueError("an axis is out of bounds")
    return axis % a.ndim


@primitive
def lanes_of(a: np.ndarray, axis: int) -> np.ndarray:
    """A view in which this axis is the last."""
    shape, strides, axis = a.shape, a.strides, _axis(a, axis)
    for i in range(a.ndim):
        source = axis if i == a.ndim - 1 else i + (i >= axis)
        shape = tuple_setitem(shape, i, a.shape[source])
        strides = tuple_setitem(strides, i, a.strides[source])
    return strided(a, shape, strides)


@primitive
def _kept(result: np.ndarray, a: np.ndarray, axis: int) -> np.ndarray:
    return reshaped(result, tuple_setitem(a.shape, _axis(a, axis), 1), None)


rule([_kept], ARRAY, ARRAY, INT)(_kept)
rule([_axis], ARRAY, INT)(_axis)


def with_axes(operations: list[Any], arrays: set[str]) -> None:
    """The rules that follow from those for a whole array and for an axis of a matrix."""
    whole = operations[0]

    @rule(operations, arrays & _VECTORS, INT)
    def of_vector(a: np.ndarray, axis: int) -> Any:
        _axis(a, axis)
        return whole(a)

    @rule(operations, arrays - _VECTORS, INT, _KEEP)
    def keeping(a: np.ndarray, axis: int, keepdims: bool) -> np.ndarray:
        return _kept(whole(a, axis=axis), a, axis)


def reduction(operations: list[Any], arrays: set[str], dtype: Any = None) -> Any:
    """Makes rules of a function of one vector, whose result has this dtype or the vector's."""

    def add(function: Any) -> Any:
        reduce = primitive(function)
        like = primitive(lambda a: a) if dtype is None else primitive(lambda a: dtype)
        rule(operations, arrays & _VECTORS)(reduce)
        rule(operations, arrays, NONE)(primitive(lambda a, axis=None: reduce(flat(a))))

        @rule(operations, arrays - _VECTORS, INT)
        @primitive
        def along(a: np.ndarray, axis: int, room: Any) -> np.ndarray:
            lanes = lanes_of(a, axis)
            out = new(lanes.shape[:-1], like(a), room)
            for index in np.ndindex(out.shape):
                out[index] = reduce(lanes[index])
            return out

        with_axes(operations, arrays)
        return reduce

    return add


ALL = NUMBERS | BOOLS


def _extreme(places: list[Any], values: list[Any], sign: int) -> None:
    @reduction(places, ALL, np.int64)
    def place(a: np.ndarray) -> int:
        if len(a) == 0:
            raise ValueError("an empty array has no largest or smallest value")
        best, top, has_nan = 0, a[0], a[0] != a[0]
        for i in range(1, len(a)):
            beats = a[i] > top if sign > 0 else a[i] < top
            best, top, has_nan = (
                i if beats else best,
                a[i] if beats else top,
                has_nan | (a[i] != a[i]),
            )
        if has_nan:  # The first NaN wins.
            best = 0
            while a[best] == a[best]:
                best += 1
        return best

    reduction(values, ALL)(lambda a: a[place(a)])


_extreme([np.argmax, ".argmax"], [np.max, np.amax, ".max"], 1)
_extreme([np.argmin, ".argmin"], [np.min, np.amin, ".min"], -1)


@reduction([np.count_nonzero], ALL, np.int64)
def _count(a: np.ndarray) -> int:
    count = 0
    for i in range(len(a)):
        count += a[i] != 0
    return count


reduction([np.any, ".any"], ALL, np.bool_)(lambda a: _count(a) > 0)
reduction([np.all, ".all"], ALL, np.bool_)(lambda a: _count(a) == len(a))
rule([np.any, np.all], SCALAR)(lambda a: a != 0)


@reduction([np.sum, ".sum"], INTS | BOOLS, np.int64)
def in_order(a: np.ndarray) -> Any:
    total = 0
    for i in range(len(a)):
        total += a[i]
    return total


@reduction([np.prod, ".prod"], of(NUMBER, *VECTOR))
def _product(a: np.ndarray) -> Any:
    total = 1
    for i in range(len(a)):
        total *= a[i]
    return total


_run_add = loop(np.add)
_BUFFER, _IGNORES_BUFFER = np.getbufsize(), np.lib.NumpyVersion(np.__version__) >= "2.3.0"


@rule([np.sum, ".sum"], {"float vector"})
@primitive
def _in_pairs(a: np.ndarray) -> float:
    """NumPy sums eight floats or more in pairs."""
    if len(a) < 8:
        return in_order(a)
    cell = new(1, np.float64, stack_room())
    cell[0] = 0.0
    if len(a) > _BUFFER and not _IGNORES_BUFFER:
        raise ValueError("this NumPy sums so many numbers in pieces; upgrade it to 2.3")
    _run_add((cell, a, cell), (len(a),), (0, a.strides[0], 0))
    return cell[0]


_SLICED = "a slice of a matrix of floats is summed; add .copy() before the sum"


@primitive
def in_memory_order(a: np.ndarray) -> np.ndarray:
    if not has_no_gaps(a):
        raise ValueError(_SLICED)
    return reshaped(a, a.size, None)


rule([in_memory_order], ARRAY)(in_memory_order)
rule([np.sum, ".sum"], FLOATS - {"float vector"}, NONE)(
    primitive(lambda a, axis=None: _in_pairs(in_memory_order(a)))
)


@rule([np.sum, ".sum"], FLOATS - {"float vector"}, INT)
@primitive
def _sum_along(a: np.ndarray, axis: int, room: Any) -> np.ndarray:
    """NumPy sums in pairs only along the axis whose items lie closest together."""
    lanes, is_closest = lanes_of(a, axis), True
    for other in range(a.ndim - 1):
        is_closest &= lanes.shape[other] == 1 or abs(lanes.strides[other]) > abs(lanes.strides[-1])
    out = new(lanes.shape[:-1], np.float64, room)
    for index in np.ndindex(out.shape):
        out[index] = _in_pairs(lanes[index]) if is_closest else in_order(lanes[index])
    return out


with_axes([np.sum, ".sum"], FLOATS)

# These follow NumPy's own steps. Integers sum exactly as floats, so they need no other way.
_MEAN, _VAR, _STD = [np.mean, ".mean"], [np.var, ".var"], [np.std, ".std"]
rule(_MEAN, ALL, NONE)(lambda a, axis=None: a.sum() / a.size)
rule(_MEAN, ALL - _VECTORS, INT)(lambda a, axis: a.sum(axis=axis) / a.shape[axis])
rule(_VAR, ALL, NONE, NUMBER)(
    lambda a, axis=None, ddof=0: np.square(a - a.mean()).sum() / max(a.size - ddof, 0)
)


@rule(_VAR, ALL - _VECTORS, INT, NUMBER)
def _variance_along(a: np.ndarray, axis: int, ddof: int = 0) -> np.ndarray:
    squares = np.square(a - a.mean(axis=axis, keepdims=True))
    return squares.sum(axis=axis) / max(a.shape[axis] - ddof, 0)


rule(_STD, ALL, NONE, NUMBER)(lambda a, axis=None, ddof=0: np.sqrt(a.var(ddof=ddof)))
rule(_STD, ALL - _VECTORS, INT, NUMBER)(
    lambda a, axis, ddof=0: np.sqrt(a.var(axis=axis, ddof=ddof))
)
for _operations in _MEAN, _VAR, _STD:
    with_axes(_operations, ALL)
rule([np.ptp], NUMBERS)(lambda a: a.max() - a.min())
rule([np.average], ALL, NONE | INT)(lambda a, axis=None: a.mean(axis=axis))


@primitive
def _weight(total: float, weights: int, items: int) -> float:
    if total == 0 or weights != items:
        raise ValueError("an average's weights sum to 0, or are too many or too few")
    return total


rule([_weight], NUMBER, INT, INT)(_weight)


@rule([np.average], VECTOR, NONE, VECTOR)
def _weighted(a: np.ndarray, axis: None = None, weights: Any = None) -> float:
    return (1.0 * a * weights).sum() / _weight(weights.sum(), len(weights), len(a))


@rule([np.average], MATRIX, INT, VECTOR)
def _weighted_along(a: np.ndarray, axis: int, weights: np.ndarray) -> np.ndarray:
    shaped = weights[None, :] if _axis(a, axis) else weights[:, None]
    return (1.0 * a * shaped).sum(axis=axis) / _weight(weights.sum(), len(weights), a.shape[axis])


_FLOAT_VECTOR = {"float vector"}
rule([np.nansum], FLOATS)(lambda a: np.where(a != a, 0.0, a).sum())
rule([np.nansum], FLOATS, INT)(lambda a, axis: np.where(a != a, 0.0, a).sum(axis=axis))
rule([np.nanmean], FLOATS)(lambda a: np.nansum(a) / np.sum(a == a))
rule([np.nanmean], FLOATS, INT)(lambda a, axis: np.nansum(a, axis) / np.sum(a == a, axis))
rule([np.nanmax], _FLOAT_VECTOR)(lambda a: a[a == a].max() if np.any(a == a) else a[0])
rule([np.nanmin], _FLOAT_VECTOR)(lambda a: -np.nanmax(-a))


@rule([np.nanargmax], _FLOAT_VECTOR)
def _nan_argmax(a: np.ndarray) -> Any:
    if not np.any(a == a):
        raise ValueError("all values are NaN")
    return np.where(a != a, -math.inf, a).argmax()


@rule([np.cumsum, ".cumsum"], NUMBERS)
@primitive
def _running(a: np.ndarray, room: Any) -> np.ndarray:
    items = flat(a)
    out = new(len(items), a, room)
    for i in range(len(items)):
        out[i] = out[i - 1] + items[i] if i else items[i]
    return out


@rule([np.bincount], {"int vector"}, NONE, INT)
def _counts(x: np.ndarray, weights: None = None, minlength: int = 0) -> np.ndarray:
    return np.bincount(x, np.ones(len(x)), minlength).astype(int)


@rule([np.bincount], {"int vector"}, VECTOR, INT)
def _totals(x: np.ndarray, weights: np.ndarray, minlength: int = 0) -> np.ndarray:
    if np.any(x < 0) or len(weights) != len(x) or minlength < 0:
        raise ValueError("np.bincount has a negative number, or too many or too few weights")
    out = np.zeros(max(minlength, x.max() + 1 if len(x) else 0))
    for i in range(len(x)):
        out[x[i]] += weights[i]
    return out
