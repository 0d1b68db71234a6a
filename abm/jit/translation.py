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
from numba.core.errors import TypingError
from numba.core.ir import Loc

from freeriding.jit import passes, supers
from freeriding.jit.fragments import digest
from freeriding.jit.inference import Listed
from freeriding.jit.inlining import without_handlers
from freeriding.jit.refusals import hint_for, placed, refusal
from freeriding.jit.rules import table
from freeriding.jit.templates import TEMPLATES
from freeriding.jit.unfolding import Inherited

DTYPES = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_NUMBERS = bool, int, float, np.bool_, np.int64, np.float64
_LARGEST_CONSTANT = 10**6  # bytes; numba refers to a larger array by its address


class Translation(NamedTuple):
    value: Any
    digest: str
    attributes: frozenset[str] = frozenset()  # all that the code reads or sets, on any object


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS and (type(value) is not int or abs(value) < 2**63)


def renamed(function: Any, suffix: str, namespace: dict[str, Any], closure: Any = None) -> Any:
    """A copy with other globals. numba makes its symbols and cache files from the name."""
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, closure)
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy


_compiled: dict[str, Any] = {}
_of_this_package: dict[FunctionType, Translation] = {}


def translate(function: Callable[..., Any], callers: tuple[Any, ...] = ()) -> Translation:
    """Raises a refusal if the function uses a global that has no compiled form."""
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
        raise refusal(f"{function.__name__} calls itself", "use a loop")
    body, parents = supers.as_globals(function)
    code = _read(body, body.co_filename)
    cells = inspect.getclosurevars(function).nonlocals if function.__closure__ else {}
    scope = {**vars(builtins), **function.__globals__, **cells, **parents}
    used = {
        name: _member(scope, name, uses, name, (*callers, function))
        for name, uses in code.globals.items()
    }
    body, defaults = _all_positional(function, body)
    key = digest(code.digest, defaults, [(name, part.digest) for name, part in used.items()])
    if key not in _compiled:
        values = {name: part.value for name, part in used.items()}
        closure = tuple(CellType(values.get(name)) for name in function.__code__.co_freevars)
        copy = renamed(function, key, {"__name__": __name__, **values}, closure)
        copy.__code__, copy.__defaults__ = without_handlers(body), defaults or None
        _compiled[key] = passes.by_the_rules(copy)
    return Translation(
        _compiled[key], key, code.attributes.union(*(p.attributes for p in used.values()))
    )


def _all_positional(function: FunctionType, code: CodeType) -> tuple[CodeType, tuple[Any, ...]]:
    """The code and its defaults, with no keyword-only parameter, which numba would bind wrongly."""
    place, count = (
        Loc(code.co_filename, code.co_firstlineno),
        code.co_argcount + code.co_kwonlyargcount,
    )
    if code.co_flags & inspect.CO_VARKEYWORDS or (
        code.co_kwonlyargcount and code.co_flags & inspect.CO_VARARGS
    ):
        raise refusal(f"{function.__name__} takes * or ** parameters", "name each one", place)
    named = map((function.__kwdefaults__ or {}).get, code.co_varnames[code.co_argcount : count])
    defaults = (*(function.__defaults__ or ()), *named)
    if not all(value is None or is_number(value) or type(value) is str for value in defaults):
        raise refusal(f"{function.__name__} has a default that is no number", "pass it in", place)
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


class Uses(dict[str, "Uses"]):
    """The attributes that are read from a global, or from one of those, and its first line."""

    def __init__(self, place: Any = None) -> None:
        self.place = place


def _member(scope: Any, name: str, uses: Uses, path: str, callers: tuple[Any, ...]) -> Translation:
    try:
        return _translate_value(scope, name, uses, path, callers)
    except TypingError as error:
        raise placed(error, uses.place) from None


def _translate_value(scope: Any, name: str, uses: Uses, path: str, callers: Any) -> Translation:
    try:
        value = scope[name] if isinstance(scope, dict) else getattr(scope, name)
    except (KeyError, AttributeError):
        raise refusal(f"{path} is not defined", "define it") from None

    if isinstance(value, Inherited):
        return Translation(value, repr(value), frozenset(value))
    if value is None or is_number(value) or type(value) is str:
        return Translation(value, repr(value))
    if type(value) in (tuple, list) and 0 < len(value) <= 100 and all(map(is_number, value)):
        return Translation(
            value if type(value) is tuple else np.array(value).view(Listed), repr(value)
        )
    if type(value) is np.ndarray and value.dtype in DTYPES and value.nbytes <= _LARGEST_CONSTANT:
        if not value.flags.forc:  # The order in which NumPy sums depends on its gaps.
            raise refusal(f"{path} is a slice of another array", "make it a .copy()")
        content = hashlib.blake2b(value.tobytes()).hexdigest()
        return Translation(
            value.copy("K"), digest(value.dtype, value.shape, value.strides, content)
        )
    if _is_native(value):
        return Translation(value, f"{getattr(value, '__module__', '')}.{value.__name__}")
    if isinstance(value, type) and issubclass(value, tuple) and "_fields" in vars(value):
        return Translation(value, digest(value.__name__, value._fields, value._field_defaults))  # type: ignore[attr-defined]
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    is_library = package in ("numpy", "scipy") or package in sys.stdlib_module_names
    if isinstance(value, FunctionType) and not is_library:
        return translate(value, callers)
    if uses and not isinstance(value, dict | list | set):  # a module, a class, or a bag of settings
        parts = {k: _member(value, k, more, f"{path}.{k}", callers) for k, more in uses.items()}
        stand_in = ModuleType(name)
        vars(stand_in).update({k: part.value for k, part in parts.items()})
        attributes = frozenset().union(*(part.attributes for part in parts.values()))
        return Translation(stand_in, digest([(k, p.digest) for k, p in parts.items()]), attributes)
    hint = hint_for(name, package, *path.split("."), *(c.__name__ for c in type(value).__mro__))
    raise refusal(f"{path} does not compile", hint)


def _is_native(value: Any) -> bool:
    if isinstance(value, type) and issubclass(value, Exception):
        return value.__module__ == "builtins"
    return table.knows(value) or any(value is f for f in (np.errstate, *(f for f, _ in TEMPLATES)))


class _Code(NamedTuple):
    digest: str
    globals: Uses  # closure variables too
    attributes: frozenset[str]


@functools.cache
def _read(code: CodeType, file: str) -> _Code:
    """The file is a part of the cache's key, since equal code may stand in two."""
    found = Uses()
    attributes: set[str] = set()
    key = _scan(code, set(code.co_freevars), found, attributes)
    return _Code(key, found, frozenset(attributes))


def _scan(code: CodeType, free: set[str], found: Uses, attributes: set[str]) -> str:
    """Note what the code and the code within it use, and return their digest."""
    uses = None
    steps = list(dis.get_instructions(code))
    for step, later in zip(steps, [*steps[1:], steps[0]], strict=True):
        place = Loc(
            code.co_filename, (step.positions and step.positions.lineno) or code.co_firstlineno
        )
        name, is_free = step.argval, "DEREF" in step.opname and step.argval in free
        is_nonlocal = step.opname == "STORE_DEREF" and name in code.co_freevars
        if step.opname == "LOAD_GLOBAL" or (is_free and step.opname == "LOAD_DEREF"):
            uses = found.setdefault(name, Uses(place))
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and uses is not None:
            uses = uses.setdefault(name, Uses(place))
        elif step.opname != "EXTENDED_ARG":
            uses = None
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"):
                attributes.add(name)
            elif is_free or step.opname == "STORE_GLOBAL" or is_nonlocal:
                raise refusal(f"{name} is set, but is not local", "keep it on self", place)
            elif step.opname == "PUSH_EXC_INFO" and later.opname != "WITH_EXCEPT_START":
                place = Loc(
                    code.co_filename, (later.positions and later.positions.lineno) or place.line
                )
                raise refusal("try does not compile", "test for the case with if", place)
    constants = [
        _scan(value, free & set(value.co_freevars), found, attributes)
        if isinstance(value, CodeType)
        else repr(value)
        for value in code.co_consts
    ]
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    return digest(code.co_code, constants, code.co_names, code.co_freevars, signature)
