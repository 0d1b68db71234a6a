"""The operations that compile, by the kinds of their operands. Any other is refused.

A rule with no replacement says that numba already does what Python and NumPy do.
"""

import math
import operator as op
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numba import types

from freeriding.jit import exact
from freeriding.jit.objects import ListView, Object
from freeriding.model import keys, policy

_SCALARS = {
    types.unicode_type: "text",
    types.boolean: "bool",
    types.int64: "int",
    types.float64: "float",
}


def kind(numba_type: Any) -> str:
    """A type as Python sees it: "int", "float vector", "bool matrix", "int list" and so on."""
    plain = types.unliteral(numba_type)
    if isinstance(plain, types.Optional):  # numba raises if it finds None there
        return kind(plain.type)
    if isinstance(plain, types.Omitted):
        return "None" if plain.value is None else type(plain.value).__name__
    if isinstance(plain, ListView | types.List | types.UniTuple):
        return f"{kind(plain.dtype)} list"
    if isinstance(plain, types.Array):
        return f"{kind(plain.dtype)} {'vector' if plain.ndim == 1 else 'matrix'}"
    if isinstance(plain, types.BaseTuple) and len({kind(item) for item in plain}) == 1:
        return f"{kind(plain[0])} list"
    if isinstance(plain, types.SliceType):
        return "slice"
    if isinstance(plain, types.Function | types.NumberClass):
        return "type"
    if isinstance(plain, types.RangeType | types.IteratorType):
        return "iterator"
    if isinstance(plain, Object):
        return plain.owner
    return "None" if plain == types.none else _SCALARS.get(plain, str(plain))


def _of(items: Iterable[str], *shapes: str) -> set[str]:
    return {f"{item} {shape}" for item in items for shape in shapes}


BOOL, INT, FLOAT, NONE, TYPE = {"bool"}, {"int"}, {"float"}, {"None"}, {"type"}
NUMBER = INT | FLOAT
SCALAR = NUMBER | BOOL
BOOLS, INTS, FLOATS = (_of(item, "vector", "matrix") for item in (BOOL, INT, FLOAT))
NUMBERS = INTS | FLOATS
ARRAY = NUMBERS | BOOLS
LIST = _of(SCALAR, "list")
ROW = _of(NUMBER, "vector", "list")
ITERABLE = ARRAY | LIST | {"iterator"}
SHAPE = INT | {"int list"}
VALUE = SCALAR | ARRAY

_RULES: dict[Any, list[tuple[Sequence[Collection[str]], Any]]] = defaultdict(list)


def _rule(operations: Iterable[Any], *operands: Collection[str], replacement: Any = None) -> None:
    for operation in operations:
        _RULES[operation].append((operands, replacement))


def find(operation: Any, kinds: Sequence[str]) -> Any:
    """The replacement to call, or None to keep numba's own. Without a rule, a LookupError."""
    for operands, replacement in _RULES.get(operation, ()):
        if len(operands) == len(kinds) and all(map(op.contains, operands, kinds)):
            return replacement
    raise LookupError(operation)


def knows(function: Any) -> bool:
    return any(function is known for known in _RULES)


_function: Any
_ufunc: Any

# Arithmetic. Two bools have no rule: NumPy's add as `or`, and Python's as integers.
_FOUR = op.add, op.sub, op.mul, op.truediv
for _op, _replacement in (op.add, exact.add), (op.sub, exact.subtract), (op.mul, exact.multiply):
    _rule([_op], INT, INT | BOOL, replacement=_replacement)
    _rule([_op], BOOL, INT, replacement=_replacement)
_rule(_FOUR, NUMBER | NUMBERS, VALUE)
_rule(_FOUR, VALUE, NUMBER | NUMBERS)
_rule([op.floordiv, op.mod, divmod], NUMBER, NUMBER)
_rule([op.pow], INT, INT, replacement=exact.integer_power)
_rule([op.pow, math.pow], NUMBER, NUMBER, replacement=exact.power)
_rule([op.pow], NUMBERS, INT, replacement=exact.array_power)
_rule([op.pow], FLOATS, FLOAT, replacement=exact.array_root)
_rule([op.neg, op.pos, abs, np.abs], NUMBER | NUMBERS)
_rule([op.lshift], INT, INT, replacement=exact.shift_left)
_rule([op.rshift], INT, INT, replacement=exact.shift_right)
_rule([op.and_, op.or_, op.xor], INT, INT)
_rule([op.and_, op.or_, op.xor], BOOL | BOOLS, BOOL | BOOLS)
_rule([op.invert], INT | BOOLS)
for _update, _op in zip((op.iadd, op.isub, op.imul, op.itruediv), _FOUR, strict=True):
    _rule([_update], FLOATS, VALUE, replacement=exact.in_place(_op))
    if _op is not op.truediv:
        _rule([_update], INTS, INT | BOOL | INTS | BOOLS, replacement=exact.in_place(_op))

VECTOR = {"float vector"}
for _ufunc, _op in (np.add, op.add), (np.subtract, op.sub), (np.multiply, op.mul):
    _by_number, _by_vector = exact.into(_op)
    _rule([_ufunc], VECTOR, NUMBER, VECTOR, replacement=_by_number)
    _rule([_ufunc], VECTOR, VECTOR, VECTOR, replacement=_by_vector)

# Comparisons and truth
_rule([op.eq, op.ne, op.lt, op.le, op.gt, op.ge], VALUE, VALUE)
_rule([op.is_, op.is_not], VALUE | LIST | NONE, NONE)
_rule([op.contains], ROW, NUMBER)
_rule([op.not_, bool], SCALAR | NONE | LIST)

# Built-ins
_rule([float], NUMBER)
_rule([float], BOOL, replacement=exact.to_float)
exact.admit(float, types.Boolean, exact.to_float)
_rule([float], {"text"}, replacement=exact.infinity)
_rule([int], INT | BOOL)

for _function in int, round, math.floor, math.ceil:
    _rule([_function], NUMBER, replacement=exact.to_integer(_function))
for _function, _beats in (max, op.gt), (min, op.lt):
    _rule([_function], NUMBER, NUMBER, replacement=exact.first_of_two(_beats))
    _rule([_function], ROW, replacement=exact.first_of_all(_beats))
_rule([sum], _of(SCALAR, "vector") | {"int list"})  # Python 3.12 compensates a list of floats
_rule([len], ARRAY | LIST)
_rule([enumerate], ITERABLE)
_rule([enumerate], ITERABLE, INT)
for _count in 1, 2, 3:
    _rule([range, np.arange], *[INT] * _count)
    _rule([slice], *[INT | NONE] * _count)
    _rule([zip], *[ITERABLE] * _count)
_rule([op.mul], LIST, INT)
_rule([".append", ".index"], LIST, SCALAR)

# The math module
_rule([math.isnan, math.isinf, math.isfinite, math.fabs], NUMBER)
_rule([math.copysign], NUMBER, NUMBER)
for _name in "sqrt exp expm1 log log1p log2 log10 sin cos tanh erf erfc".split():  # noqa: SIM905
    _rule([getattr(math, _name)], NUMBER, replacement=exact.finite(getattr(math, _name)))

# NumPy
for _ufunc in np.exp, np.expm1, np.log, np.log1p, np.log2, np.log10, np.tanh:
    _of_number, _of_array = exact.by_numpy(_ufunc)
    _rule([_ufunc], NUMBER, replacement=_of_number)
    _rule([_ufunc], NUMBERS, replacement=_of_array)
_rule([np.sqrt, np.isnan, np.isinf, np.isfinite], NUMBER | NUMBERS)
_rule([np.floor, np.ceil], FLOAT | FLOATS)
_rule([np.maximum, np.minimum], NUMBER | NUMBERS, NUMBER | NUMBERS)
_rule([np.where], BOOLS, NUMBER | NUMBERS, NUMBER | NUMBERS)
_rule([np.where, np.nonzero, np.flatnonzero, np.count_nonzero, np.any, np.all], ARRAY)
_rule([np.clip], NUMBERS, NUMBER, NUMBER, replacement=exact.clip)
for _function in np.argmax, np.argmin, np.max, np.min:
    _rule([_function], ARRAY)
    _rule([_function], LIST, replacement=(_of_list := exact.of_list(_function)))
    exact.admit(_function, types.List | types.UniTuple, _of_list)
_rule([".argmax", ".argmin", ".max", ".min", ".any", ".all", ".copy"], ARRAY)
_rule([np.sum, ".sum", np.mean, ".mean"], INTS | BOOLS)
_rule([np.sum, ".sum"], VECTOR, replacement=exact.total)
_rule([np.mean, ".mean"], VECTOR, replacement=exact.mean)
_rule([np.cumsum, ".cumsum"], NUMBERS)
_rule([".fill"], ARRAY, SCALAR)
exact.admit(np.array, types.Array, exact.as_array)
_rule([np.asarray], ARRAY)
_rule([np.array], ARRAY, replacement=exact.as_array)
_rule([np.array, np.asarray], LIST, replacement=exact.as_array)
_rule([np.zeros, np.ones, np.empty], SHAPE)
_rule([np.zeros, np.ones, np.empty], SHAPE, TYPE)
_rule([np.full], SHAPE, SCALAR)

_rule([keys.keyed], INT, INT, INT)
_rule([policy.Turn], INT, NUMBER)  # for a policy that holds another
_rule([policy.Batch], INT, INT, FLOAT)

# These make an array of floats from integers too. Any other does so only from a float.
ALWAYS_FLOAT = {np.zeros, np.ones, np.empty, op.truediv, np.sqrt, np.log, np.exp}
