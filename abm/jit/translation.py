"""Plain functions as numba functions, named by a digest of everything that they depend on.

numba freezes globals and keys its caches by a function's own code, so an edit elsewhere goes
unseen. Here each global is looked up afresh, and an edit anywhere gives another digest.
"""

import builtins
import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from freeriding.errors import CannotCompile
from freeriding.jit import passes, rules
from freeriding.jit.fragments import fragment
from freeriding.model import policy, rng

DTYPES = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_NUMBERS = bool, int, float, np.bool_, np.int64, np.float64
_LARGEST_CONSTANT = 10**6  # bytes; numba refers to a larger array by its address


class Translation(NamedTuple):
    value: Any
    digest: str
    attributes: frozenset[str] = frozenset()  # all that the code reads or sets, on any object


def digest(*parts: Any) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS and (type(value) is not int or abs(value) < 2**63)


def renamed(function: Any, suffix: str, namespace: dict[str, Any], closure: Any = None) -> Any:
    """A copy with other globals. numba makes its symbols and cache files from the name."""
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy


_compiled: dict[str, Any] = {}
_of_this_package: dict[FunctionType, Translation] = {}


def translate(function: Callable[..., Any], callers: tuple[Any, ...] = ()) -> Translation:
    """Raises CannotCompile if the function uses a global that has no compiled form."""
    assert isinstance(function, FunctionType)
    if function.__closure__ or not str(function.__globals__.get("__name__")).startswith(
        "freeriding."
    ):
        return _translate(function, callers)
    if function not in _of_this_package:  # Its globals are constants, so once is enough.
        _of_this_package[function] = _translate(function, callers)
    return _of_this_package[function]


def _translate(function: FunctionType, callers: tuple[Any, ...]) -> Translation:
    if function in callers:
        raise CannotCompile(f"{function.__name__} calls itself")
    code = _read(function.__code__)
    cells = inspect.getclosurevars(function).nonlocals if function.__closure__ else {}
    scope = {**vars(builtins), **function.__globals__, **cells}
    used = {
        name: _member(scope, name, uses, name, (*callers, function))
        for name, uses in code.globals.items()
    }
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    if not all(value is None or is_number(value) for value in defaults):
        raise CannotCompile(f"{function.__name__} has a default that is no number")

    key = digest(code.digest, defaults, [(name, part.digest) for name, part in used.items()])
    if key not in _compiled:
        values = {name: part.value for name, part in used.items()}
        closure = tuple(CellType(values.get(name)) for name in function.__code__.co_freevars)
        copy = renamed(function, key, {"__name__": __name__, **values}, closure)
        if sys.version_info[:2] == (3, 14):
            # numba takes a comprehension with a condition for a try block there. Real ones have
            # been refused, so no handler is needed.
            copy.__code__ = copy.__code__.replace(co_exceptiontable=b"")
        _compiled[key] = fragment(
            copy, passes.Compiler, boundscheck=True, forceinline=True, _nrt=True
        )
    return Translation(
        _compiled[key], key, code.attributes.union(*(p.attributes for p in used.values()))
    )


Uses = dict[str, "Uses"]  # the attributes read from a global, and those read from them


def _member(scope: Any, name: str, uses: Uses, path: str, callers: tuple[Any, ...]) -> Translation:
    try:
        value = scope[name] if isinstance(scope, dict) else getattr(scope, name)
    except (KeyError, AttributeError):
        raise CannotCompile(f"{path} is not defined") from None

    if value is None or is_number(value):
        return Translation(value, repr(value))
    if type(value) in (tuple, list) and len(value) <= 100 and all(map(is_number, value)):
        return Translation(tuple(value), repr(value))
    if type(value) is np.ndarray and value.dtype in DTYPES and value.nbytes <= _LARGEST_CONSTANT:
        content = hashlib.blake2b(value.tobytes()).hexdigest()
        return Translation(value.copy(), digest(value.dtype, value.shape, content))
    if _is_native(value):
        return Translation(value, f"{getattr(value, '__module__', '')}.{value.__name__}")
    if isinstance(value, FunctionType) and not value.__module__.startswith(("numpy", "scipy")):
        return translate(value, callers)
    if uses and not isinstance(value, dict):  # a module, a class, or a bag of settings
        parts = {k: _member(value, k, more, f"{path}.{k}", callers) for k, more in uses.items()}
        stand_in = ModuleType(name)
        vars(stand_in).update({k: part.value for k, part in parts.items()})
        attributes = frozenset().union(*(part.attributes for part in parts.values()))
        return Translation(stand_in, digest([(k, p.digest) for k, p in parts.items()]), attributes)
    hint = "; write Parent.method(self, …)" if value is super else ""
    raise CannotCompile(f"{callers[-1].__name__} uses {path}, which does not compile{hint}")


def _is_native(value: Any) -> bool:
    if isinstance(value, type) and issubclass(value, Exception):
        return value.__module__ == "builtins"
    others = rng.each, policy.sole_best, np.bool_, np.int64, np.float64
    return rules.knows(value) or any(value is other for other in others)


class _Code(NamedTuple):
    digest: str
    globals: Uses  # closure variables too
    attributes: frozenset[str]


@functools.cache
def _read(code: CodeType) -> _Code:
    found: Uses = {}
    attributes: set[str] = set()
    key = _scan(code, set(code.co_freevars), found, attributes)
    return _Code(key, found, frozenset(attributes))


def _scan(code: CodeType, free: set[str], found: Uses, attributes: set[str]) -> str:
    """Note what the code and the code within it use, and return their digest."""
    uses = None
    for step in dis.get_instructions(code):
        name, is_free = step.argval, "DEREF" in step.opname and step.argval in free
        if step.opname == "LOAD_GLOBAL" or (is_free and step.opname == "LOAD_DEREF"):
            uses = found.setdefault(name, {})
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and uses is not None:
            uses = uses.setdefault(name, {})
        elif step.opname != "EXTENDED_ARG":
            uses = None
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"):
                attributes.add(name)
            elif is_free or step.opname == "STORE_GLOBAL":
                raise CannotCompile(f"{code.co_name} sets {name}, which is not its own")
            elif step.opname == "PUSH_EXC_INFO":  # It would catch what exact.py raises.
                raise CannotCompile(f"{code.co_name} has a try or a with statement")
    constants = [
        _scan(value, free & set(value.co_freevars), found, attributes)
        if isinstance(value, CodeType)
        else repr(value)
        for value in code.co_consts
    ]
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    return digest(code.co_code, constants, code.co_names, code.co_freevars, signature)
