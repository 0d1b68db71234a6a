"""The table of operations that compile, by the kinds of their operands. Any other is refused.

    @rule([np.ptp], NUMBERS)
    def spread(a):
        return a.max() - a.min()

An operation is a function, an operator, or a method such as ".std". Each operand's set lists the
`kinds.words` that it may have, and the first rule that fits is taken. The function that replaces
the operation has its parameters' names, and is itself held to the rules, unless it is a
`primitive`. If its last parameter is `room`, it must return a new array, made there.
"""

import inspect
import operator as op
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from freeriding.model import rng

F = TypeVar("F")


def of(items: Iterable[str], *shapes: str) -> set[str]:
    return {f"{item} {shape}" for item in items for shape in shapes}


BOOL, INT, FLOAT, NONE, TEXT = {"bool"}, {"int"}, {"float"}, {"None"}, {"text"}
NUMBER = INT | FLOAT
SCALAR = NUMBER | BOOL
VECTOR, MATRIX, TENSOR = {"vector"}, {"matrix"}, {"tensor"}  # A tensor has three axes or more.
ARRAY = VECTOR | MATRIX | TENSOR
BOOLS, INTS, FLOATS = (of(item, *ARRAY) for item in (BOOL, INT, FLOAT))
NUMBERS = INTS | FLOATS
VALUE = SCALAR | ARRAY
SHAPE, TYPE = INT | {"int tuple"}, {"type"}
LIST, DICT, TUPLE = {"list"}, {"dict"}, {"tuple"}
ITEMS = {"list", "items"}  # Anything that a loop can go over, which is first made a list.
ANY = VALUE | LIST | DICT | TUPLE | NONE | TEXT
ANY |= {"object", "record", "sequence", "deque", "defaultdict"}
DEQUE, DEFAULTDICT, SLICE = {"deque"}, {"defaultdict"}, {"slice"}
FIXED = {"sequence"}  # A list or a tuple of numbers that is stored as an array.
ROW = of(SCALAR, "vector", "sequence", "tuple") | LIST | {"range"}
# numba can loop over these as they are.
LOOPS = ARRAY | LIST | FIXED | TUPLE | DICT | {"range", "iterator", "view"}
KEY = SCALAR | TEXT | TUPLE
# A number that is surely NumPy's, or surely Python's. A rule that asks for one must give the same
# type as the rule that would otherwise fit, since they are told apart only after typing.
NUMPYS, PYTHONS = {"NumPy's"}, {"Python's"}

# These change their first operand, so it cannot be made a list or an array first.
MUTATORS = {
    *(".append", ".appendleft", ".extend", ".insert", ".pop", ".popleft", ".remove", ".clear"),
    *(".reverse", ".sort", ".setdefault", ".fill", ".__setitem__", op.setitem, op.delitem, op.iadd),
    *(np.fill_diagonal, np.add.at, rng.rearrange),
}


class Rule(NamedTuple):
    operands: Sequence[set[str]]
    replacement: Any  # None, if numba already does what Python and NumPy do
    parameters: inspect.Signature | None
    takes_room: bool = False


RULES: dict[Any, list[Rule]] = defaultdict(list)


def native(operations: Iterable[Any], *operands: set[str]) -> None:
    for operation in operations:
        RULES[operation].append(Rule(operands, None, None))


def rule(operations: Iterable[Any], *operands: set[str]) -> Callable[[F], F]:
    def add(replacement: Any) -> Any:
        function = getattr(replacement, "py_func", replacement)
        parameters = list(inspect.signature(function).parameters.values())
        if not isinstance(function, FunctionType):  # An intrinsic is first given a context.
            del parameters[0]
        given, rest = parameters[: len(operands)], parameters[len(operands) :]
        assert [parameter.name for parameter in rest] in ([], ["room"]), function
        for operation in operations:
            RULES[operation].append(
                Rule(operands, replacement, inspect.Signature(given), bool(rest))
            )
        return replacement

    return add


def knows(operation: Any) -> bool:
    return type(operation).__hash__ is not None and callable(operation) and operation in RULES
