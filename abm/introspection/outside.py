"""Whether some of a user's code may read from outside Python, where no fingerprint can follow."""

import functools
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any

from freeriding.introspection.bytecode import uses
from freeriding.introspection.ownership import is_builtin, is_own

# The names through which code reaches files, the environment or other programs
_OUTSIDE = {
    *("open", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "loadmat", "File"),
    *("read", "readline", "readlines", "environ", "getenv", "input"),
    *("connect", "urlopen", "subprocess", "requests"),
    *("import_module", "__import__", "run_path", "exec"),
}
_READERS = "read_", "scan_"
_MAKERS = "__init__", "__new__", "__post_init__"


def reads(methods: Iterable[str], named: Mapping[str, list[Any]]) -> Iterator[str]:
    """Such reads by these methods, or by what they call. `named` has all that a name may mean."""
    names, seen = list(methods), set(methods)
    for name in names:
        for function in (f for value in named.get(name, ()) for f in _may_run(value)):
            code, scope = uses(function.__code__), function.__globals__
            foreign = {n for n in code.globals if n not in scope or _is_a_librarys(scope[n])}
            suspects = sorted(code.of_others | foreign)
            words = [word for word in suspects if word in _OUTSIDE or word.startswith(_READERS)]
            words += [f"import {module}" for module in sorted(code.imports) if _is_missing(module)]
            for word in words:
                yield f"{function.__qualname__} has `{word}`, which may read anything at a pull"
            names += sorted(code.names - seen)
            seen |= code.names


def _may_run(value: Any, depth: int = 4) -> Iterator[FunctionType]:
    """The user's functions that using a value may call, without naming them."""
    parts: Iterable[Any] = ()
    if isinstance(value, FunctionType) and is_own(value):
        yield value
    if isinstance(value, property):
        parts = value.fget, value.fset
    elif isinstance(value, functools.cached_property | functools.partial):
        parts = [value.func]
    elif isinstance(value, MethodType | staticmethod | classmethod):
        parts = [value.__func__]
    elif isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
    elif callable(value) and hasattr(value, "__wrapped__"):
        parts = [value.__wrapped__]
    else:
        # Calling a class runs its makers, and using an object its other special methods.
        kind = value if isinstance(value, type) else type(value)
        if is_own(kind) and not any(map(is_builtin, kind.__mro__)):
            members = (item for base in kind.__mro__[:-1] for item in vars(base).items())
            parts = [m for n, m in members if n[:2] == "__" and (kind is value or n not in _MAKERS)]
    for part in parts if depth else ():
        if type(part) not in (int, float, str):
            yield from _may_run(part, depth - 1)


def _is_a_librarys(value: Any) -> bool:
    return not isinstance(value, int | float | str) and not (
        isinstance(value, FunctionType) and is_own(value)
    )


def _is_missing(module: str) -> bool:
    """Such a module can come only from a path that the code itself adds."""
    top = module.partition(".")[0]
    return bool(top) and top not in sys.modules and importlib.util.find_spec(top) is None
