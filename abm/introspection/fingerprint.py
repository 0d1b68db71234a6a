"""A digest of what something is, which is the same in every process."""

import functools
import hashlib
import inspect
import re
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from freeriding.introspection.ownership import is_own, is_users


def fingerprint(thing: Any) -> str:
    """It follows a user's own classes and functions into the helpers and globals that they use."""
    seen: dict[int, tuple[Any, str]] = {}

    def of(value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | np.generic):
            return repr(value)
        if id(value) not in seen:
            seen[id(value)] = value, "(itself)"  # held, so that its id is not used again
            if isinstance(value, set | frozenset):
                parts = sorted(map(of, value))
            else:
                parts = [of(part) for part in _parts(value)]
            seen[id(value)] = value, hashlib.sha256(repr(parts).encode()).hexdigest()
        return seen[id(value)][1]

    return of([thing])


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield from (str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
    elif isinstance(value, list | tuple | np.ndarray):
        yield from value
    elif isinstance(value, Mapping):
        yield from sorted(value.items(), key=lambda item: str(item[0]))
    elif isinstance(value, nx.Graph):
        yield from (value.is_directed(), value.nodes, dict(value.adjacency()))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, type | FunctionType) and not is_own(value):
        yield f"{value.__module__}.{value.__qualname__}"
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, _used(value))
    elif isinstance(value, type):
        members = vars(value).items()
        yield value.__bases__
        yield {k: v for k, v in members if isinstance(v, FunctionType) or not k.startswith("__")}
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif hasattr(value, "__wrapped__") and not isinstance(value, staticmethod | classmethod):
        yield value.__wrapped__
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        yield pd.DataFrame(value).to_csv()
    elif isinstance(value, property | staticmethod | classmethod):
        yield getattr(value, "fget", None) or getattr(value, "__func__", None)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif hasattr(value, "__dict__") and (
        is_own(type(value)) or type(value).__module__.startswith("freeriding")
    ):
        yield from (type(value), vars(value))
    else:
        yield re.sub(r"0x[0-9a-fA-F]+", "", repr(value))


def _used(function: FunctionType) -> dict[str, Any]:
    codes = [function.__code__]
    for code in codes:
        codes += [value for value in code.co_consts if isinstance(value, CodeType)]
    names = {name for code in codes for name in code.co_names}
    used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    used |= inspect.getclosurevars(function).nonlocals
    for name, value in list(used.items()):
        if isinstance(value, ModuleType) and is_users(value.__name__, value):
            used[name] = {key: vars(value)[key] for key in names & vars(value).keys()}
    return used
