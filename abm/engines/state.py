"""The attributes of policies that a run records.

A reading has a row for each agent: how many numbers the attribute holds, and then those numbers.
Rows are padded to one length, which may grow from one checkpoint to the next.
"""

import functools
import inspect
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from freeriding.engines import answers
from freeriding.errors import FreeridingError, explain, unknown
from freeriding.introspection.bytecode import uses
from freeriding.introspection.ownership import is_builtin
from freeriding.introspection.reach import Reach, undone
from freeriding.model.policy import Policy
from freeriding.model.town import Town
from freeriding.policies.nested import Wrapper

PREFIX = "state."  # before the name of an attribute, among a ledger's totals


def checked(names: Any) -> tuple[str, ...]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in listed:
        if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
            raise FreeridingError(
                f'record takes names of attributes, as ["scores", "samples.mean"], not {name!r}.'
            )
    return tuple(dict.fromkeys(listed))


def path(policy: Any, name: str) -> list[str]:
    """The attributes that lead to a name, from a started policy.

    A wrapper stands for the policy that it holds, but for what a user's subclass of it adds.
    """
    kind: Any = type(policy)
    if issubclass(kind, Wrapper) and name.partition(".")[0] not in _added_by(kind):
        return ["policy", *path(policy.policy, name.removeprefix("policy."))]
    return name.split(".")


@functools.lru_cache(256)
def _added_by(kind: type) -> set[str]:
    members = [vars(c) for c in kind.__mro__[:-1] if not is_builtin(c)]
    codes = [f.__code__ for own in members for f in own.values() if inspect.isfunction(f)]
    return set().union(*members, *(uses(code).assigned for code in codes)) - {"policy"}


def _has(holder: Any, name: str) -> bool:
    """As `hasattr`, which would run a property, and hide its errors."""
    member = getattr(type(holder), name, None)
    if isinstance(member, functools.cached_property) or _is_setting(member):
        raise FreeridingError(
            "reading that property sets an attribute, so recording it could change the run."
        )
    return isinstance(member, property) or hasattr(holder, name)


def _is_setting(member: Any) -> bool:
    code = getattr(getattr(member, "fget", None), "__code__", None)
    return bool(code and uses(code).assigned)


def read(town: Town, i: int, policy: Policy, name: str) -> np.ndarray:
    """The numbers of one agent's attribute. There are none while it is unset or None."""
    value: Any = policy
    try:
        for step in path(policy, name):
            value = getattr(value, step) if _has(value, step) else None
    except Exception as error:
        raise FreeridingError(f"{town.whose(i)} failed to give {name}: {explain(error)}") from error
    try:
        return np.empty(0) if value is None else answers.numbers(value)
    except TypeError:
        raise FreeridingError(
            f"{town.whose(i)} has {name} = {reprlib.repr(value)}, but only a number, or a list or "
            "an array of numbers, can be recorded."
        ) from None


def reading(rows: Sequence[np.ndarray]) -> np.ndarray:
    table = np.zeros((len(rows), 1 + max(map(len, rows), default=0)))
    for row, values in zip(table, rows, strict=True):
        row[0], row[1 : 1 + len(values)] = len(values), values
    return table


def widths(town: Town, names: Sequence[str]) -> list[int]:
    """The most numbers that an agent has under each name at the start."""
    if not names:
        return []
    started = _started(town)
    return [max(_width(town, i, policy, name) for i, policy in started.items()) for name in names]


def _width(town: Town, i: int, policy: Policy, name: str) -> int:
    try:
        return len(read(town, i, policy, name))
    except FreeridingError as error:
        if isinstance(error.__cause__, FreeridingError | None):
            raise
        return 0  # A property need not work before the first pull.


def check_names(towns: Iterable[Town], names: Sequence[str]) -> None:
    """Refuse a name that no policy has at the start, and that none sets later."""
    missing = list(names)
    known: dict[str, None] = {}
    for town in towns:
        for policy in _started(town).values() if missing else ():
            known |= dict.fromkeys(_names_in(policy))
            missing = [name for name in missing if not _may_have(policy, name)]
    if missing:
        raise FreeridingError(
            f"No policy has {missing[0]} to record. {unknown('attribute', missing[0], known)}"
        )


def _started(town: Town) -> dict[int, Policy]:
    """By agent, for those that differ. What starting did to shared state is undone."""
    with undone(town.policies[town.is_users]):
        policies, places = town.start_few(range(len(town.names)))
    _, firsts = np.unique(places, return_index=True)
    return dict(zip(firsts.tolist(), policies, strict=True))


def _may_have(policy: Policy, name: str) -> bool:
    value: Any = policy
    for step in path(policy, name):
        if step not in dir(value):
            return any(step in uses(code).assigned for code in Reach(copied=[policy]).codes)
        value = getattr(value, step) if step in getattr(value, "__dict__", ()) else None
    return True


def _names_in(holder: Any, prefix: str = "") -> Iterable[str]:
    for name, value in vars(holder).items():
        if isinstance(holder, Wrapper) and name == "policy":
            yield from _names_in(value, prefix)
        elif hasattr(value, "__dict__"):
            yield from () if prefix or callable(value) else _names_in(value, f"{name}.")
        elif not name.startswith("_"):
            yield prefix + name
