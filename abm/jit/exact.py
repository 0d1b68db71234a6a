"""Operations on which numba departs from Python or NumPy, written again to agree to the bit.

Where Python's answer has no machine form (a huge integer, an exception), a replacement raises,
and the run falls back to the events engine.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from freeriding.jit import simd
from freeriding.jit.fragments import Compiler, fragment
from freeriding.jit.pointers import float_at, on_stack
from freeriding.model import rng

EXACT = 2**53  # up to here a float holds every integer, so mixing the two loses nothing


def replacement(function: Callable[..., Any], of: Any = None) -> Any:
    if of is not None:  # closures that share a name would share a symbol across cached libraries
        function.__qualname__ += f"_{getattr(of, '__module__', 'numpy')}_{of.__name__}"
    return fragment(function, _nrt=True)


@replacement
def _small(value: Any) -> Any:
    if not -EXACT < value < EXACT:
        raise OverflowError("an integer is past 2**53, or was made from NaN")
    return value


@replacement
def add(a: int, b: int) -> int:
    return _small(a + b)


@replacement
def subtract(a: int, b: int) -> int:
    return _small(a - b)


@replacement
def multiply(a: int, b: int) -> int:
    if not (-(2**26) < a < 2**26 and -(2**26) < b < 2**26):
        _small(float(a) * float(b))
    return a * b


@intrinsic
def _pow(_: Any, base: Any, exponent: Any) -> Any:
    """The C library's pow, which LLVM would otherwise turn into a product or a root."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, "pow")
        function.attributes.add("nobuiltin")
        return builder.call(function, args)

    return types.float64(types.float64, types.float64), emit


@replacement
def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError("a power or a function of the math module is not finite")
    return value


@replacement
def power(base: float, exponent: float) -> float:
    return _finite(_pow(base, exponent))


@replacement
def integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError("an integer has a negative power; write 2.0 ** -n for 2 ** -n")
    _small(power(base, exponent))
    return base**exponent


@replacement
def array_power(base: np.ndarray, exponent: float) -> np.ndarray:
    if exponent != 2:
        raise ValueError("an array has a power other than 2 or 0.5")
    return base * base


@replacement
def array_root(base: np.ndarray, exponent: float) -> np.ndarray:
    return np.sqrt(base) if exponent == 0.5 else array_power(base, exponent)


def admit(function: Any, kinds: Any, replacement: Any) -> None:
    """Let a call that numba rejects pass its typing, which comes before the rules."""

    @overload(function, strict=False)
    def typed(value: Any) -> Any:
        return (lambda value: replacement(value)) if isinstance(value, kinds) else None


@replacement
def to_float(value: bool) -> float:
    return 1.0 if value else 0.0


@replacement
def infinity(text: str) -> float:
    if text != "inf" and text != "-inf":
        raise ValueError("float() of text other than 'inf' or '-inf'")
    return math.inf if text == "inf" else -math.inf


@replacement
def as_array(items: Any) -> np.ndarray:
    """A list attribute is stored as an array, but to NumPy it is something to copy."""
    return np.asarray(items).copy()


def of_list(function: Any) -> Any:
    return replacement(lambda items: function(np.asarray(items)), function)


@replacement
def clip(values: Any, low: float, high: float) -> Any:
    return np.minimum(np.maximum(values, low), high)


@replacement
def shift_left(value: int, places: int) -> int:
    return multiply(value, 1 << _places(places))


@replacement
def shift_right(value: int, places: int) -> int:
    return value >> _places(places)


@replacement
def _places(places: int) -> int:
    if not 0 <= places < 63:
        raise ValueError("a shift is outside 0 to 62")
    return places


def finite(function: Any) -> Any:
    """The math module raises where C returns NaN or an infinity."""
    return replacement(lambda x: _finite(function(x)), function)


def to_integer(function: Any) -> Any:
    return replacement(lambda x: function(_small(float(x))), function)


def in_place(operation: Any) -> Any:
    """NumPy reads all of an overlapping operand before it writes, and checks its shape."""

    def update(target: np.ndarray, operand: np.ndarray) -> np.ndarray:
        target[...] = operation(target, operand)
        return target

    return replacement(update, operation)


def into(operation: Any) -> tuple[Any, Any]:
    """A ufunc with `out`, which allocates nothing: by a number, and by a vector."""
    apply = simd.elementwise(f"f{operation.__name__}")

    def by_number(a: np.ndarray, b: float, out: np.ndarray) -> np.ndarray:
        _require_in_step(a, out)
        apply(a, float(b), out)
        return out

    def by_vector(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> np.ndarray:
        _require_in_step(a, out)
        _require_in_step(b, out)
        apply(a, b, out)
        return out

    return replacement(by_number, operation), replacement(by_vector, operation)


@replacement
def _require_in_step(a: np.ndarray, out: np.ndarray) -> None:
    apart = abs(np.intp(a.ctypes.data) - np.intp(out.ctypes.data))
    if len(a) != len(out) or a.strides[0] != 8 or out.strides[0] != 8 or 0 < apart < 8 * len(a):
        raise ValueError("out differs from an operand in length or stride, or overlaps it")


def first_of_two(beats: Any) -> Any:
    """Python's max and min keep the earlier of two values that do not compare."""
    return replacement(lambda a, b: b if beats(b, a) else a, beats)


def first_of_all(beats: Any) -> Any:
    def extreme(values: Any) -> Any:
        if len(values) == 0:
            raise ValueError("max or min of nothing")
        best = values[0]
        for value in values:
            if beats(value, best):
                best = value
        return best

    return replacement(extreme, beats)


class _UFunc(ctypes.Structure):
    """The start of PyUFuncObject, from NumPy's public C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
    )


def _inner_loop(ufunc: np.ufunc, signature: str) -> Any:
    """NumPy's own machine code, whose last bit depends on the processor."""
    symbol = f"freeriding_{ufunc.__name__}"
    address = _UFunc.from_address(id(ufunc)).functions[ufunc.types.index(signature)]
    llvmlite.binding.add_symbol(symbol, address)
    return types.ExternalFunction(symbol, types.void(*[types.intp] * 4))


def by_numpy(ufunc: np.ufunc) -> tuple[Any, Any]:
    """A ufunc's replacements for a number and for an array."""
    loop = _inner_loop(ufunc, "d->d")

    def of_number(x: float) -> float:
        cell = on_stack(float(x))
        loop(on_stack((cell, cell)), on_stack(1), on_stack((8, 8)), 0)
        return float_at(cell)

    def of_array(x: np.ndarray) -> np.ndarray:
        out = np.ascontiguousarray(x).astype(np.float64)
        cells = np.intp(out.ctypes.data)
        loop(on_stack((cells, cells)), on_stack(out.size), on_stack((8, 8)), 0)
        return out

    return replacement(of_number, ufunc), replacement(of_array, ufunc)


_add_loop = _inner_loop(np.add, "dd->d")


@replacement
def total(values: np.ndarray) -> float:
    """NumPy sums in pairs, and numba from left to right."""
    cell, items = on_stack(0.0), np.intp(values.ctypes.data)
    count, step = len(values), values.strides[0]
    _add_loop(on_stack((cell, items, cell)), on_stack(count), on_stack((0, step, 0)), 0)
    return float_at(cell) + 0 * len(values)  # the last use keeps `values` alive through the call


@replacement
def mean(values: np.ndarray) -> float:
    return total(values) / len(values)


@register_jitable(_nrt=True)
def many(sampler: Any, source: Any, a: Any, b: Any, size: Any) -> np.ndarray:
    xs, ys = np.broadcast_to(a, size).ravel(), np.broadcast_to(b, size).ravel()
    return np.asarray([sampler(source, xs[i], ys[i]) for i in range(len(xs))]).reshape(size)


@overload(rng.each, strict=False, jit_options={"_nrt": True, "pipeline_class": Compiler})
def _each(sampler: Any, source: Any, a: Any, b: Any, size: Any) -> Any:
    """The choice that `rng.each` makes by value, made by type."""
    if not isinstance(size, types.NoneType | types.Omitted):
        return lambda sampler, source, a, b, size: many(sampler, source, a, b, size)
    if isinstance(a, types.Number) and isinstance(b, types.Number):
        return lambda sampler, source, a, b, size: sampler(source, a, b)
    return lambda sampler, source, a, b, size: many(
        sampler, source, a, b, np.broadcast_shapes(np.shape(a), np.shape(b))
    )
