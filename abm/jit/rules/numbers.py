"""Single numbers. Where Python's answer has no machine form, such as a huge integer, they raise."""

import math
import operator as op
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from freeriding.jit.fragments import primitive
from freeriding.jit.rules.table import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    NUMPYS,
    SCALAR,
    TEXT,
    native,
    rule,
)

EXACT = 2**53  # Up to here a float holds every integer, so mixing the two loses nothing.
OPTIONAL = {"optional"}


@primitive
def _small(value: Any) -> Any:
    if not -EXACT < value < EXACT:
        raise OverflowError("an integer is past 2**53, or was made from NaN; use a float")
    return value


@primitive
def _add(a: int, b: int) -> int:
    return _small(a + b)


@primitive
def _subtract(a: int, b: int) -> int:
    return _small(a - b)


@primitive
def _multiply(a: int, b: int) -> int:
    if not (-(2**26) < a < 2**26 and -(2**26) < b < 2**26):
        _small(float(a) * float(b))
    return a * b


# Two bools have no rule: NumPy's add as `or`, and Python's as integers.
for _op, _checked in (op.add, _add), (op.sub, _subtract), (op.mul, _multiply):
    rule([_op], INT, INT | BOOL)(_checked)
    rule([_op], BOOL, INT)(_checked)
    native([_op], FLOAT, SCALAR)
    native([_op], SCALAR, FLOAT)


@rule([op.truediv], NUMPYS, SCALAR)
@rule([op.truediv], SCALAR, NUMPYS)
@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    """NumPy's numbers give an infinity or NaN where Python's raise."""
    return types.float64(types.float64, types.float64), lambda c, builder, s, x: builder.fdiv(*x)


@rule([op.truediv], SCALAR, SCALAR)
@primitive
def _divide_or_raise(a: float, b: float) -> float:
    if b == 0:
        raise ZeroDivisionError("a number is divided by 0; np.divide(a, b) gives inf or NaN")
    return divide(a, b)


@intrinsic
def _pow(_: Any, base: Any, exponent: Any) -> Any:
    """The C library's pow, which LLVM would otherwise turn into a product or a root."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, "pow")
        function.attributes.add("nobuiltin")
        return builder.call(function, args)

    return types.float64(types.float64, types.float64), emit


@primitive
def _power(base: float, exponent: float) -> float:
    result = _pow(base, exponent)
    if not math.isfinite(result) and math.isfinite(base) and math.isfinite(exponent):
        raise ValueError("a power is not finite; np.power(a, b) gives inf or NaN")
    return result


@rule([op.pow, pow], INT, INT)
@primitive
def _integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError("an integer has a negative power; write 2.0 ** -n for 2 ** -n")
    _small(_power(base, exponent))
    return base**exponent


rule([op.pow, pow], NUMPYS, NUMBER)(_pow)
rule([op.pow, pow, math.pow], NUMBER, NUMBER)(_power)


@primitive
def _places(places: int) -> int:
    if not 0 <= places < 63:
        raise ValueError("a shift is outside 0 to 62")
    return places


rule([op.lshift], INT, INT)(primitive(lambda value, n: _multiply(value, 1 << _places(n))))
rule([op.rshift], INT, INT)(primitive(lambda value, n: value >> _places(n)))
native([op.floordiv, op.mod, divmod], NUMBER, NUMBER)
native([op.neg, op.pos, abs], NUMBER)
native([op.and_, op.or_, op.xor], INT, INT)
native([op.and_, op.or_, op.xor], BOOL, BOOL)
native([op.invert], INT)

# Comparisons and truth. What may be None is asked first, since None is no error here.
present = primitive(lambda value: value)
rule([present], ANY)(present)
rule([op.eq], OPTIONAL, OPTIONAL)(
    lambda a, b: a is None and b is None if a is None or b is None else present(a) == present(b)
)
rule([op.eq], OPTIONAL, SCALAR | TEXT)(lambda a, b: a is not None and present(a) == b)
rule([op.eq], SCALAR | TEXT, OPTIONAL)(lambda a, b: b == a)
for _left, _right in (OPTIONAL, OPTIONAL), (OPTIONAL, SCALAR | TEXT), (SCALAR | TEXT, OPTIONAL):
    rule([op.ne], _left, _right)(lambda a, b: not a == b)  # noqa: SIM201
rule([bool], OPTIONAL)(lambda value: value is not None and bool(present(value)))
rule([op.not_], OPTIONAL)(lambda value: not bool(value))
native([op.eq, op.ne, op.lt, op.le, op.gt, op.ge], SCALAR, SCALAR)
rule([op.eq], NONE, SCALAR | TEXT)(lambda a, b: False)
rule([op.eq], SCALAR | TEXT, NONE)(lambda a, b: False)
rule([op.ne], NONE, SCALAR | TEXT)(lambda a, b: True)
rule([op.ne], SCALAR | TEXT, NONE)(lambda a, b: True)
native([op.is_, op.is_not], ANY | OPTIONAL, NONE)
native([bool], SCALAR | NONE)
rule([op.not_], ANY)(lambda value: False if value else True)  # noqa: SIM211

# Conversions
rule([float], {"'inf'", "'+inf'"})(primitive(lambda text: math.inf))
rule([float], {"'-inf'"})(primitive(lambda text: -math.inf))
rule([float], {"'nan'"})(primitive(lambda text: math.nan))
rule([float, np.float64], SCALAR)(primitive(lambda value: 1.0 * value))
rule([int, np.int64], INT | BOOL)(primitive(lambda value: value + 0))
rule([np.bool_], SCALAR)(primitive(lambda value: value != 0))
rule([".item"], SCALAR)(present)


def _to_integer(function: Any) -> Any:
    return primitive(lambda x: function(_small(float(x))))


rule([np.int64], FLOAT)(_to_integer(int))
for _function in int, round, math.floor, math.ceil:
    rule([_function], NUMBER)(_to_integer(_function))

# Python's max and min keep the earlier of two values that do not compare.
rule([max], NUMBER, NUMBER)(primitive(lambda a, b: b if b > a else a))
rule([min], NUMBER, NUMBER)(primitive(lambda a, b: b if b < a else a))
rule([max], NUMBER, NUMBER, NUMBER)(lambda a, b, c: max(max(a, b), c))
rule([min], NUMBER, NUMBER, NUMBER)(lambda a, b, c: min(min(a, b), c))


def _as_math(function: Any) -> Any:
    """The math module raises where C makes NaN of a number, or an infinity of a finite one."""

    def checked(x: float) -> float:
        result = function(x)
        if not math.isfinite(result) and (math.isfinite(x) or (x == x and result != result)):
            raise ValueError("a function of the math module has no value here; NumPy's gives one")
        return result

    return primitive(checked)


for _name in "sqrt exp expm1 log log1p log2 log10 sin cos tanh erf erfc".split():  # noqa: SIM905
    rule([getattr(math, _name)], NUMBER)(_as_math(getattr(math, _name)))
rule([math.log], NUMBER, NUMBER)(lambda x, base: math.log(x) / math.log(base))
native([math.isnan, math.isinf, math.isfinite, math.fabs], NUMBER)
native([math.copysign], NUMBER, NUMBER)
