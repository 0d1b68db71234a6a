"""Copies of a user's policy or arms that owe nothing to the original."""

import contextlib
import copy
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def independent(original: T) -> T:
    """A deep copy in which `self.f = lambda: self.x` and `self.add = self.log.append` follow too.

    `copy.deepcopy` leaves such functions tied to the original, whose state then never changes.
    """
    fixed = {id(value): value for value in vars(original).values() if _is_constant(value)}
    plain = copy.deepcopy(original, copied := dict(fixed))
    held = _callables(part for key, part in copied.items() if key != id(copied))
    tied = {id(one): one for function in held for one in _tied(function, copied, ())}
    if not tied:
        return plain

    memo: dict[int, Any] = dict(fixed)
    functions = [one for one in tied.values() if isinstance(one, FunctionType)]
    # Only the cells that lead to the original are new. Others stay shared, as the user made them.
    cells = {
        id(cell): (cell, CellType())
        for function in functions
        for cell in function.__closure__ or ()
        if any(id(value) in copied or id(value) in tied for value in _contents([cell]))
    }
    for function in functions:
        closure = tuple(cells.get(id(cell), [cell])[-1] for cell in function.__closure__ or ())
        memo[id(function)] = FunctionType(function.__code__, function.__globals__, closure=closure)
    for method in tied.values():
        if isinstance(method, BuiltinMethodType):
            memo[id(method)] = getattr(copy.deepcopy(method.__self__, memo), method.__name__)
    made = copy.deepcopy(original, memo)
    for old, new in cells.values():
        new.cell_contents = memo[id(old.cell_contents)]
    for function in functions:
        twin = memo[id(function)]
        twin.__defaults__ = tuple(memo.get(id(v), v) for v in function.__defaults__ or ()) or None
        twin.__kwdefaults__, twin.__dict__ = function.__kwdefaults__, function.__dict__
    return made


def _is_constant(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not value.flags.writeable and value.base is None
    return isinstance(value, ModuleType)


def _callables(values: Iterable[Any]) -> Iterator[Any]:
    """The functions in these containers, and in the tuples that they hold."""
    for container in values:
        if type(container) in (dict, list, tuple):
            for item in container.values() if isinstance(container, dict) else container:
                if type(item) in (FunctionType, BuiltinMethodType):
                    yield item
                elif type(item) is tuple:
                    yield from _callables([item])


def _tied(function: Any, copied: dict[int, Any], callers: tuple[Any, ...]) -> list[Any]:
    """The function and those that it encloses, as far as they lead to something that is copied."""
    if isinstance(function, BuiltinMethodType):
        return [function] if id(function.__self__) in copied else []
    if not isinstance(function, FunctionType) or any(function is one for one in callers):
        return []
    values = [*_contents(function.__closure__ or ()), *(function.__defaults__ or ())]
    inner = [one for value in values for one in _tied(value, copied, (*callers, function))]
    return [function, *inner] if inner or any(id(value) in copied for value in values) else []


def _contents(cells: Iterable[CellType]) -> list[Any]:
    found = []
    for cell in cells:
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            found.append(cell.cell_contents)
    return found
