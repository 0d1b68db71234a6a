"""Reading and writing arrays by positions, slices, masks and arrays of positions."""

import itertools
import operator as op
from typing import Any

import numpy as np

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import is_transposed, new, stack_room, write
from freeriding.jit.rules.arrays import copied, flat
from freeriding.jit.rules.table import (
    ARRAY,
    INT,
    INTS,
    MATRIX,
    NONE,
    SCALAR,
    TENSOR,
    VALUE,
    VECTOR,
    native,
    of,
    rule,
)

_PARTS = "int", "slice", "None", "..."
# An index that gives a number or a view
BASIC = {
    *_PARTS,
    *of(_PARTS, "tuple"),
    *(f"({', '.join(p)}) tuple" for n in (2, 3, 4) for p in itertools.product(_PARTS, repeat=n)),
}
MASK, PLACES = {"bool vector"}, {"int vector"}
_MANY = MATRIX | TENSOR


def _pair(first: set[str], second: set[str]) -> set[str]:
    return {f"{a} tuple" if a == b else f"({a}, {b}) tuple" for a in first for b in second}


for _count in 1, 2, 3:
    native([slice], *[INT | NONE] * _count)
rule([op.getitem], ARRAY, {"..."})(primitive(lambda a, at: a))
native([op.getitem], ARRAY, BASIC)
native([op.setitem], VECTOR, INT, SCALAR)
native([op.setitem], _MANY, {"int tuple"}, SCALAR)


@primitive
def _assign(target: np.ndarray, value: np.ndarray) -> None:
    """By way of a copy, since they may overlap. `a[i] += b` ends by writing a[i] to itself."""
    is_itself = target.ctypes.data == value.ctypes.data and target.ndim == value.ndim
    if not (is_itself and target.shape == value.shape and target.strides == value.strides):
        write(target, copied(value, stack_room()))


rule([op.setitem], ARRAY, {"..."}, SCALAR)(primitive(lambda a, at, value: write(a, value)))
rule([op.setitem], ARRAY, {"..."}, ARRAY)(primitive(lambda a, at, value: _assign(a, value)))
rule([op.setitem], ARRAY, BASIC, SCALAR)(primitive(lambda a, at, value: write(a[at], value)))
rule([op.setitem], ARRAY, BASIC, ARRAY)(primitive(lambda a, at, value: _assign(a[at], value)))


@rule([np.flatnonzero], ARRAY)
@primitive
def _true_places(a: np.ndarray, room: Any) -> np.ndarray:
    items, count = flat(a), 0
    out = new(len(items), np.int64, room)
    for i in range(len(items)):
        out[count] = i
        count += items[i] != 0
    return out[:count]


rule([np.nonzero, np.where, ".nonzero"], VECTOR)(lambda a: (np.flatnonzero(a),))
rule([np.nonzero, np.where, ".nonzero"], MATRIX)(
    lambda a: (np.flatnonzero(a) // a.shape[1], np.flatnonzero(a) % a.shape[1])
)
rule([np.argwhere], VECTOR)(lambda a: np.flatnonzero(a).reshape(-1, 1))


@primitive
def _checked(place: int, length: int) -> int:
    if not -length <= place < length:
        raise IndexError("an index is out of bounds")
    return place + length * (place < 0)


@primitive
def _chosen(mask: np.ndarray, length: int, room: Any) -> np.ndarray:
    if len(mask) != length:
        raise IndexError("a mask has another length than its array")
    return _true_places(mask, room)


@rule([op.getitem], ARRAY, PLACES)
@rule([np.take, ".take"], VECTOR, PLACES)
@primitive
def _gather(a: np.ndarray, places: np.ndarray, room: Any) -> np.ndarray:
    out = new((len(places),) + a.shape[1:], a, room)  # noqa: RUF005
    if a.ndim > 2 and is_transposed(a):
        raise ValueError("a transposed array is indexed by an array; add .copy() before that")
    for i in range(len(places)):
        place = _checked(places[i], len(a))
        write(out[i : i + 1], a[place : place + 1])
    return out


rule([op.getitem], ARRAY, MASK)(
    primitive(lambda a, mask, room: _gather(a, _chosen(mask, len(a), stack_room()), room))
)
rule([op.getitem], VECTOR, INTS)(lambda a, places: a[places.ravel()].reshape(places.shape))


@rule([op.setitem], ARRAY, PLACES, VALUE)
@primitive
def _scatter(a: np.ndarray, places: np.ndarray, values: Any) -> None:
    """Of two values for one place, the later stays."""
    spread = new((len(places),) + a.shape[1:], a, stack_room())  # noqa: RUF005
    write(spread, values)
    for i, place in enumerate(copied(places, stack_room())):
        place = _checked(place, len(a))
        write(a[place : place + 1], spread[i : i + 1])


rule([op.setitem], ARRAY, MASK, VALUE)(
    primitive(lambda a, mask, values: _scatter(a, _chosen(mask, len(a), stack_room()), values))
)


@rule([np.add.at], VECTOR, PLACES, SCALAR | VECTOR)
def _add_at(a: np.ndarray, indices: np.ndarray, b: Any) -> None:
    steps = np.where(indices == indices, b, b)
    for i in range(len(indices)):
        a[indices[i]] += steps[i]


# Each way to index a matrix gives an array and an index that has a rule above. NumPy lays out
# `a[:, places]` column by column.
_SOME, _PLAIN = PLACES | MASK, {"int", "slice"}


@primitive
def _cells(a: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if len(rows) != len(columns):
        raise IndexError("two arrays of indexes have different lengths")
    return np.array(
        [
            _checked(rows[i], a.shape[0]) * a.shape[1] + _checked(columns[i], a.shape[1])
            for i in range(len(rows))
        ]
    )


@primitive
def _masked_cells(a: np.ndarray, mask: np.ndarray, room: Any) -> np.ndarray:
    if mask.shape != a.shape:
        raise IndexError("a mask has another shape than its array")
    return _true_places(mask, room)


rule([_cells], MATRIX, PLACES, PLACES)(_cells)
rule([_masked_cells], MATRIX, MATRIX)(_masked_cells)
rule([op.getitem], _MANY, _pair(_SOME, _PLAIN))(lambda a, at: a[:, at[1]][at[0]])
rule([op.getitem], _MANY, _pair({"int"}, _SOME))(lambda a, at: a[at[0]][at[1]])
rule([op.getitem], MATRIX, _pair({"slice"}, _SOME))(lambda a, at: a[at[0]].T[at[1]].T)
rule([op.getitem], MATRIX, _pair(PLACES, PLACES))(lambda a, at: a.ravel()[_cells(a, at[0], at[1])])
rule([op.getitem], MATRIX, {"bool matrix"})(lambda a, mask: a.ravel()[_masked_cells(a, mask)])


@rule([op.setitem], _MANY, _pair(_SOME, _PLAIN), VALUE)
def _set_rows(a: np.ndarray, at: Any, values: Any) -> None:
    a[:, at[1]][at[0]] = values


@rule([op.setitem], _MANY, _pair({"int"}, _SOME), VALUE)
def _set_in_row(a: np.ndarray, at: Any, values: Any) -> None:
    a[at[0]][at[1]] = values


@rule([op.setitem], MATRIX, _pair({"slice"}, _SOME), VALUE)
def _set_columns(a: np.ndarray, at: Any, values: Any) -> None:
    block = a[at]
    block[...] = values
    a[at[0]].T[at[1]] = block.T


@rule([op.setitem], MATRIX, _pair(PLACES, PLACES), SCALAR | VECTOR)
def _set_cells(a: np.ndarray, at: Any, values: Any) -> None:
    a.reshape(-1)[_cells(a, at[0], at[1])] = values


@rule([op.setitem], MATRIX, {"bool matrix"}, SCALAR | VECTOR)
def _set_masked(a: np.ndarray, mask: np.ndarray, values: Any) -> None:
    a.reshape(-1)[_masked_cells(a, mask)] = values


@rule([np.fill_diagonal], MATRIX, SCALAR)
def _fill_diagonal(a: np.ndarray, val: Any) -> None:
    for i in range(min(a.shape)):
        a[i, i] = val


@rule([np.delete], VECTOR, INT)
def _without(arr: np.ndarray, obj: int) -> np.ndarray:
    kept = np.ones(len(arr), bool)
    kept[obj] = False
    return arr[kept]
