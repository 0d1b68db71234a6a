"""Operations that go over arrays item by item, and broadcast."""

import math
import operator as op
from typing import Any

import numpy as np

from freeriding.jit import simd
from freeriding.jit.fragments import primitive
from freeriding.jit.memory import elementwise, new, stack_room, write
from freeriding.jit.numpy_loops import loop
from freeriding.jit.rules.table import (
    ARRAY,
    BOOL,
    BOOLS,
    FLOAT,
    FLOATS,
    INT,
    INTS,
    NONE,
    NUMBER,
    NUMBERS,
    PYTHONS,
    SCALAR,
    VALUE,
    rule,
)

REAL, WHOLE, TRUTH = NUMBER | NUMBERS, INT | INTS, BOOL | BOOLS
_FLOAT_VECTOR = {"float vector"}
_ufunc: Any
_operators: Any


def _binary(ufunc: Any, operator: Any, left: set[str], right: set[str], scalar: Any = None) -> Any:
    """An operator on two single numbers is Python's, and has its rules in numbers.py."""
    apply = rule([ufunc], left, right)(elementwise(scalar or ufunc, 2))
    if operator:
        rule([operator], left - SCALAR, right)(apply)
        rule([operator], left, right - SCALAR)(apply)
    return apply


def _in_place(update: Any, apply: Any, targets: set[str], operands: set[str]) -> None:
    """NumPy reads all of an overlapping operand before it writes."""

    @rule([update], targets, operands)
    @primitive
    def in_place(target: np.ndarray, operand: Any) -> np.ndarray:
        write(target, apply(target, operand, stack_room()))
        return target


@primitive
def _require_in_step(a: np.ndarray, out: np.ndarray) -> None:
    apart = abs(np.intp(a.ctypes.data) - np.intp(out.ctypes.data))
    if len(a) != len(out) or a.strides[0] != 8 or out.strides[0] != 8 or 0 < apart < 8 * len(a):
        raise ValueError("out differs from an operand in length or stride, or overlaps it")


def _in_lanes(ufunc: Any, instruction: str) -> None:
    """Vectors of floats with `out`, in vector registers."""
    apply = simd.elementwise(instruction)
    apply.__qualname__ = instruction

    @rule([ufunc], _FLOAT_VECTOR, NUMBER, _FLOAT_VECTOR)
    @primitive
    def by_number(x1: np.ndarray, x2: float, out: np.ndarray) -> np.ndarray:
        _require_in_step(x1, out)
        apply(x1, float(x2), out)
        return out

    @rule([ufunc], _FLOAT_VECTOR, _FLOAT_VECTOR, _FLOAT_VECTOR)
    @primitive
    def by_vector(x1: np.ndarray, x2: np.ndarray, out: np.ndarray) -> np.ndarray:
        _require_in_step(x1, out)
        _require_in_step(x2, out)
        apply(x1, x2, out)
        return out


def _with_out(ufunc: Any) -> None:
    @rule([ufunc], REAL, REAL, FLOATS, TRUTH)
    def into(x1: Any, x2: Any, out: np.ndarray, where: Any = True) -> np.ndarray:
        out[...] = np.where(where, ufunc(x1, x2), out)
        return out


for _ufunc, _op, _update, _instruction in (
    (np.add, op.add, op.iadd, "fadd"),
    (np.subtract, op.sub, op.isub, "fsub"),
    (np.multiply, op.mul, op.imul, "fmul"),
    (np.divide, op.truediv, op.itruediv, None),
):
    _binary(_ufunc, _op, REAL, REAL | TRUTH)
    _apply = _binary(_ufunc, _op, TRUTH, REAL)
    _in_place(_update, _apply, FLOATS, VALUE)
    if _instruction:  # All but division, which cannot leave its answer in integers either.
        _in_place(_update, _apply, INTS, WHOLE | TRUTH)
        _in_lanes(_ufunc, _instruction)
    _with_out(_ufunc)
for _ufunc, _op in (np.floor_divide, op.floordiv), (np.mod, op.mod):
    _binary(_ufunc, _op, WHOLE, WHOLE)
for _name in "eq:equal ne:not_equal lt:less le:less_equal gt:greater ge:greater_equal".split():  # noqa: SIM905
    _short, _long = _name.split(":")
    _binary(getattr(np, _long), getattr(op, _short), REAL | TRUTH, REAL | TRUTH)
for _ufunc, _op, _update in (
    (np.logical_and, op.and_, op.iand),
    (np.logical_or, op.or_, op.ior),
    (np.logical_xor, op.xor, op.ixor),
):
    _in_place(_update, _binary(_ufunc, _op, TRUTH, TRUTH), BOOLS, TRUTH)

# Either NaN wins. Of 0.0 and −0.0, the second does.
_binary(np.maximum, None, REAL, REAL, primitive(lambda a, b: a if a > b or a != a else b))
_binary(np.minimum, None, REAL, REAL, primitive(lambda a, b: a if a < b or a != a else b))
_with_out(np.maximum)
_with_out(np.minimum)
_where = elementwise(primitive(lambda condition, x, y: x if condition else y), 3)
rule([np.where], BOOLS, VALUE, VALUE)(_where)
rule([np.where], BOOL, ARRAY, VALUE)(_where)
rule([np.where], BOOL, VALUE, ARRAY)(_where)

_clip = elementwise(primitive(lambda a, low, high: np.minimum(np.maximum(a, low), high)), 3)
rule([np.clip, ".clip"], REAL, REAL, NONE)(lambda a, a_min, a_max=None: np.maximum(a, a_min))
rule([np.clip, ".clip"], REAL, NONE, REAL)(lambda a, a_min, a_max: np.minimum(a, a_max))
rule([np.clip, ".clip"], REAL, REAL, REAL)(
    primitive(lambda a, a_min, a_max, room: _clip(a, a_min, a_max, room))
)
rule([".clip"], REAL, REAL)(lambda a, min: np.maximum(a, min))

for _ufunc, _operators, _operands in (
    (np.negative, [op.neg], REAL),
    (np.abs, [abs], REAL),
    (np.logical_not, [op.invert], TRUTH),
    *((each, [], REAL) for each in (np.sqrt, np.square, np.isnan, np.isinf, np.isfinite)),
    *((each, [], FLOAT | FLOATS) for each in (np.floor, np.ceil, np.rint)),
):
    rule(_operators, _operands - SCALAR)(rule([_ufunc], _operands)(elementwise(_ufunc, 1)))
rule([np.sign], REAL)(elementwise(primitive(lambda x: np.sign(x) + 0), 1))  # never −0.0
rule([np.reciprocal], FLOAT | FLOATS)(lambda x: np.divide(1.0, x))
rule([np.round, ".round"], FLOAT | FLOATS)(lambda a: np.rint(a))


@rule([np.round, ".round"], FLOAT | FLOATS, INT)
def _round(a: Any, decimals: int) -> Any:
    if not 0 <= decimals <= 15:
        raise ValueError("np.round has decimals outside 0 to 15")
    return np.rint(a * 10**decimals) / 10**decimals


_LARGEST = float(np.finfo(float).max)


@rule([np.nan_to_num], FLOAT | FLOATS, NUMBER, NUMBER, NUMBER)
def _nan_to_num(
    x: Any, nan: float = 0.0, posinf: float = _LARGEST, neginf: float = -_LARGEST
) -> Any:
    return _where(x != x, nan, _where(x == math.inf, posinf, _where(x == -math.inf, neginf, x)))


rule([_where], VALUE, VALUE, VALUE)(_where)


@rule([np.isclose], REAL, REAL, NUMBER, NUMBER)
def _is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (np.abs(1.0 * a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)


as_floats = elementwise(primitive(lambda x: 1.0 * x), 1)


@primitive
def _require_forwards(x: Any) -> None:
    """On some processors NumPy has other code, with other last bits, for a negative stride."""
    if min((0,) + np.asarray(x).strides) < 0:  # noqa: RUF005
        raise ValueError("exp, log or a power is taken of a reversed array; add .copy() to it")


def _by_numpy(ufunc: np.ufunc) -> None:
    run = loop(ufunc)

    @rule([ufunc], NUMBER)
    @primitive
    def of_number(x: float) -> float:
        cell = new(1, np.float64, stack_room())
        cell[0] = x
        run((cell, cell), (1,), (8, 8))
        return cell[0]

    @rule([ufunc], NUMBERS)
    @primitive
    def of_array(x: np.ndarray, room: Any) -> np.ndarray:
        _require_forwards(x)
        out = as_floats(x, room)
        run((out, out), (out.size,), (8, 8))
        return out


for _ufunc in np.exp, np.expm1, np.log, np.log1p, np.log2, np.log10, np.tanh, np.sin, np.cos:
    _by_numpy(_ufunc)

# Powers
_run_power = loop(np.power)
_first, _second = (
    elementwise(primitive(f), 2) for f in (lambda a, b: 1.0 * a, lambda x, y: 1.0 * y)
)
_square, _root, _raised = (
    elementwise(np.square, 1),
    elementwise(np.sqrt, 1),
    elementwise(np.power, 2),
)


@rule([np.power], WHOLE, WHOLE)
@rule([op.pow], INTS, WHOLE)
@rule([op.pow], WHOLE, INTS)
def _integer_powers(x1: Any, x2: Any) -> Any:
    if np.any(x2 < 0):
        raise ValueError("an integer has a negative power")
    return _raised(x1, x2)


rule([_raised], WHOLE, WHOLE)(_raised)


@rule([np.power], NUMBERS, NUMBER)
@primitive
def _to_one_power(x1: np.ndarray, x2: float, room: Any) -> np.ndarray:
    _require_forwards(x1)
    bases, exponent = as_floats(x1, stack_room()), new(1, np.float64, stack_room())
    out, exponent[0] = as_floats(x1, room), x2
    _run_power((bases, exponent, out), (out.size,), (8, 0, 8))
    return out


@rule([np.power], NUMBER, NUMBER)
def _one_power(x1: float, x2: float) -> float:
    return np.power(np.full(1, 1.0 * x1), x2)[0]


@rule([np.power, op.pow], REAL, NUMBERS)
@primitive
def _to_many_powers(x1: Any, x2: np.ndarray, room: Any) -> np.ndarray:
    _require_forwards(x1)
    _require_forwards(x2)
    bases, exponents = _first(x1, x2, stack_room()), _second(x1, x2, stack_room())
    if x2.size < bases.size:  # NumPy takes shortcuts where its loop sees only one exponent.
        raise ValueError("an array of exponents is broadcast; give it the full shape")
    out = _first(x1, x2, room)
    _run_power((bases, exponents, out), (out.size,), (8, 8, 8))
    return out


def _shortcuts_agree() -> bool:
    """`**` takes a root or a reciprocal for some exponents. In some NumPys, np.power does not."""
    x = np.linspace(0.1, 9, 4000)
    return np.array_equal(np.power(x, 0.5), np.sqrt(x)) and np.array_equal(np.power(x, -1), 1 / x)


def _operator_power(is_safe: bool) -> Any:
    def power(base: np.ndarray, exponent: float, room: Any) -> np.ndarray:
        if exponent == 2:
            return _square(as_floats(base, stack_room()), room)
        if exponent == 0.5 and is_safe:
            return _root(base, room)
        if not _SHORTCUTS_AGREE and exponent in (0.5, -1.0):
            raise ValueError("this NumPy has two ways to this power; use np.sqrt or 1 / x")
        return _to_one_power(base, exponent, room)

    return primitive(power)


_SHORTCUTS_AGREE = _shortcuts_agree()
rule([op.pow], FLOATS, PYTHONS)(_operator_power(True))
rule([op.pow], NUMBERS, NUMBER)(_operator_power(_SHORTCUTS_AGREE))
