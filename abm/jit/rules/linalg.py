"""Products and systems of equations, by NumPy's own calls to BLAS and LAPACK."""

import math
import operator as op
from typing import Any

import numpy as np
from numpy.linalg import _umath_linalg

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import new, no_room, reshaped, strided
from freeriding.jit.numpy_loops import loop
from freeriding.jit.rules.arrays import copied, flat, has_no_gaps
from freeriding.jit.rules.reductions import in_memory_order
from freeriding.jit.rules.table import (
    BOOLS,
    FLOATS,
    INT,
    INTS,
    NONE,
    NUMBER,
    NUMBERS,
    VALUE,
    of,
    rule,
)

_VECTOR, _MATRIX, _STACK = {"float vector"}, {"float matrix"}, {"float tensor"}
_MATMUL = [op.matmul, np.matmul]


@primitive
def _stack(a: np.ndarray) -> np.ndarray:
    """A view with three axes. One that is new has the stride 0, as NumPy gives it."""
    if a.ndim > 3:
        raise ValueError("an array in linear algebra has over three axes")
    return strided(a, ((1, 1) + a.shape)[-3:], ((0, 0) + a.strides)[-3:])  # noqa: RUF005


@primitive
def _column(a: np.ndarray) -> np.ndarray:
    return strided(a, (1, len(a), 1), (0, a.strides[0], 0))


@primitive
def _count(a: np.ndarray, b: np.ndarray) -> int:
    """How many matrices two stacks broadcast to."""
    if a.shape[2] != b.shape[1] or (len(a) != len(b) and len(a) != 1 and len(b) != 1):
        raise ValueError("the shapes of two matrices do not match")
    return len(b) if len(a) == 1 else len(a)


@primitive
def _step(stack: np.ndarray) -> tuple[int]:
    return (0 if len(stack) == 1 else stack.strides[0],)


_run_matmul = loop(np.matmul, "mn", "np", "mp")


@primitive
def _product(left: np.ndarray, b: np.ndarray, room: Any) -> np.ndarray:
    a = _stack(left)
    out = new((_count(a, b), a.shape[1], b.shape[2]), np.float64, room)
    strides = _step(a) + _step(b) + _step(out) + a.strides[1:] + b.strides[1:] + out.strides[1:]
    if out.size:
        _run_matmul((a, b, out), (len(out), a.shape[1], a.shape[2], b.shape[2]), strides)
    return out


def _in_stacks(
    operations: list[Any], apply: Any, left: set[str], right: set[str], shape: Any
) -> None:
    """A rule from a function of two stacks. `shape` picks the axes of its result that stay."""
    second, kept = _column if right == _VECTOR else _stack, primitive(shape)

    @rule(operations, left, right)
    @primitive
    def applied(a: np.ndarray, b: np.ndarray, room: Any) -> np.ndarray:
        out = apply(a, second(b), room)
        return reshaped(out, kept(out.shape), None)


_SHAPES: list[tuple[set[str], set[str], Any]] = [
    (_MATRIX, _VECTOR, lambda s: s[1:2]),
    (_MATRIX, _MATRIX, lambda s: s[1:]),
    (_STACK, _VECTOR, lambda s: s[:2]),
    (_STACK, _MATRIX | _STACK, lambda s: s),
    (_MATRIX, _STACK, lambda s: s),
]
for _shapes in _SHAPES:
    _in_stacks(_MATMUL, _product, *_shapes)
_in_stacks(_MATMUL, _product, _VECTOR, _MATRIX, lambda s: s[2:])
_in_stacks(_MATMUL, _product, _VECTOR, _STACK, lambda s: (s[0], s[2]))
rule(_MATMUL, _VECTOR, _VECTOR)(
    primitive(lambda x1, x2, room: _product(x1, _column(x2), room)[0, 0, 0])
)
rule(_MATMUL, INTS | BOOLS, FLOATS)(lambda x1, x2: x1.astype(float) @ x2)
rule(_MATMUL, FLOATS, INTS | BOOLS)(lambda x1, x2: x1 @ x2.astype(float))
rule([*_MATMUL, np.dot, ".dot"], {"int vector"}, {"int vector"})(
    lambda a, b: int(a.astype(float) @ b)
)


@primitive
def _packed(a: np.ndarray) -> np.ndarray:
    """Unlike `@`, np.dot first copies a vector that runs backwards, and a matrix with gaps."""
    if (a.ndim == 1 and a.strides[0] > 0) or has_no_gaps(a):
        return a
    if a.ndim == 2 and min(a.shape) == 1:
        raise ValueError("np.dot has one row or column of a matrix; use @")
    return copied(a, no_room())


_FLAT = of(NUMBER | {"bool"}, "vector", "matrix")
rule([_packed], _FLAT)(_packed)
rule([np.dot, ".dot"], _VECTOR | _MATRIX, _FLAT)(lambda a, b: _packed(a) @ _packed(b))
rule([np.dot, ".dot"], _FLAT, _VECTOR | _MATRIX)(lambda a, b: _packed(a) @ _packed(b))
rule([np.dot], NUMBER, VALUE)(lambda a, b: a * b)
rule([np.inner], _VECTOR, _VECTOR)(lambda a, b: np.dot(a, b))


@rule([np.linalg.norm], _VECTOR | {"int vector"}, NONE)
def _length(x: np.ndarray, ord: None = None) -> float:
    items = 1.0 * x
    return np.sqrt(items @ items)


rule([np.linalg.norm], _MATRIX | _STACK)(lambda x: np.linalg.norm(in_memory_order(x)))


@rule([np.linalg.norm], _VECTOR, NUMBER)
def _norm(x: np.ndarray, ord: float) -> Any:
    if ord != 1 and ord != 2 and ord != math.inf:
        raise ValueError("a norm's ord is not 1, 2 or inf")
    return np.linalg.norm(x) if ord == 2 else np.abs(x).sum() if ord == 1 else np.abs(x).max()


@rule([np.linalg.norm], NUMBERS, NONE, INT)
def _lengths(x: np.ndarray, ord: None = None, axis: Any = None) -> np.ndarray:
    return np.sqrt(np.square(1.0 * x).sum(axis=axis))


@primitive
def _square(a: np.ndarray) -> np.ndarray:
    if a.shape[-1] != a.shape[-2] or a.size == 0:
        raise ValueError("a matrix is empty or not square")
    return _stack(a)


@primitive
def _solved(out: np.ndarray) -> np.ndarray:
    """Where LAPACK fails, NumPy's loop writes NaN, and np.linalg then raises."""
    for value in flat(out):
        if math.isnan(value):
            raise ValueError("a matrix is singular, not positive definite, or holds NaN")
    return out


def _of_a_matrix(function: Any, ufunc: Any) -> None:
    run = loop(ufunc, "mm", "mm")

    @rule([function], _MATRIX | _STACK)
    @primitive
    def apply(a: np.ndarray, room: Any) -> np.ndarray:
        given, out = _square(a), new(a.shape, np.float64, room)
        strides = _step(given) + _step(_stack(out)) + a.strides[-2:] + out.strides[-2:]
        run((a, out), given.shape[:2], strides)
        return _solved(out)


_of_a_matrix(np.linalg.inv, _umath_linalg.inv)
_of_a_matrix(np.linalg.cholesky, _umath_linalg.cholesky_lo)
_run_solve = loop(_umath_linalg.solve, "mm", "mn", "mn")
_run_det = loop(_umath_linalg.det, "mm", "")


@primitive
def _solutions(left: np.ndarray, b: np.ndarray, room: Any) -> np.ndarray:
    a = _square(left)
    out = new((_count(a, b),) + b.shape[1:], np.float64, room)  # noqa: RUF005
    strides = _step(a) + _step(b) + _step(out) + a.strides[1:] + b.strides[1:] + out.strides[1:]
    if out.size:
        _run_solve((a, b, out), out.shape, strides)
    return _solved(out)


for _shapes in _SHAPES:
    _in_stacks([np.linalg.solve], _solutions, *_shapes)


@rule([np.linalg.det], _MATRIX)
@primitive
def _determinant(a: np.ndarray, room: Any) -> float:
    out = new(1, np.float64, room)
    _run_det((a, out), _square(a).shape[:2], (0, 0) + a.strides)  # noqa: RUF005
    return out[0]
