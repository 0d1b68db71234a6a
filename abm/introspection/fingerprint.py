"""A digest of what something is, which is the same in every process."""

import copyreg
import functools
import hashlib
import importlib
import importlib.util
import io
import itertools
import pickle
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, Self

import networkx as nx
import numpy as np

from freeriding.introspection.bytecode import contents, uses
from freeriding.introspection.ownership import is_builtin, is_own, is_own_module, is_users_file
from freeriding.introspection.reach import GENERATORS

_PLAIN = {type(None), bool, int, float, complex, str, bytes}
# No choice depends on their state: the guards refuse a draw from a generator that is held.
_STATELESS = *GENERATORS, type(threading.Lock()), type(threading.RLock())


def fingerprint(thing: Any) -> str:
    return Fingerprinter().of(thing)


class Fingerprinter:
    """It follows a user's own code into the helpers, globals and modules that it uses.

    Each object is read once, so nothing that has been read may change while this is in use.
    """

    def __init__(self) -> None:
        self.doubts: list[str] = []  # what it could not see into
        self.imported: list[str] = []  # the user's modules that are imported inside functions
        self.named: dict[str, list[Any]] = defaultdict(list)  # each global and attribute, by name
        self._latest = "the scenario"  # for a doubt: the last of the user's names that it followed
        self._seen: dict[int, tuple[Any, str]] = {}
        self._packages: set[str] = set()

    def of(self, value: Any) -> str:
        return hashlib.sha256(self._digest(value).encode(errors="replace")).hexdigest()

    def fork(self) -> Self:
        """One that takes all that this has read as it was then, and adds nothing to this."""
        other = type(self)()
        other._seen, other._packages = dict(self._seen), set(self._packages)
        return other

    def _digest(self, value: Any) -> str:
        if type(value) in _PLAIN or isinstance(value, np.generic):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "(itself)"  # It is held, so that its id is not reused.
            try:
                parts = list(map(self._digest, self._parts(value)))
            except Exception:  # Whatever cannot be pickled fails in a way of its own.
                self.doubts.append(
                    f"{self._latest} has a {type(value).__name__}, which cannot be fingerprinted"
                )
                parts = []
            if isinstance(value, set | frozenset):
                parts.sort()
            text = f"{type(value).__name__}{parts}".encode(errors="replace")
            self._seen[id(value)] = value, hashlib.blake2b(text, digest_size=16).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            yield from (value.dtype.str, value.dtype.names, *value.shape)
            yield hashlib.sha256(value.tobytes()).hexdigest()
        elif kind in (list, tuple, set, frozenset, np.ndarray):
            yield from value
        elif kind is dict or kind is MappingProxyType:
            yield from itertools.chain.from_iterable(value.items())
        elif isinstance(value, type | FunctionType):
            yield from self._definition(value)
        elif kind is CodeType:
            yield from (value.co_code, value.co_consts, value.co_names, value.co_exceptiontable)
        elif isinstance(value, ModuleType):
            yield from self._module(value, vars(value))
        elif kind is MethodType:
            yield from (value.__func__, value.__self__)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, staticmethod | classmethod | functools.cached_property):
            yield getattr(value, "func", None) or value.__func__  # type: ignore[union-attr]
        elif is_builtin(kind) and hasattr(value, "__dict__") and not isinstance(value, dict):
            yield from (kind, *self._attributes(vars(value)))
        elif isinstance(value, nx.Graph):
            yield from (kind, value.graph, dict(value.nodes), dict(value.adjacency()))
        elif kind.__module__.startswith("numba") and hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        elif not isinstance(value, _STATELESS) and not _is_output(value):
            yield from self._object(value)

    def _object(self, value: Any) -> Iterator[Any]:
        """As pickle sees it, which is all that a copy of it has."""
        kind = type(value)
        if any(map(is_builtin, kind.__mro__)):  # A policy is the user's even if it is installed.
            self._packages |= {kind.__module__.partition(".")[0]} - {"freeriding"}
            self._latest = kind.__name__
        reducer = copyreg.dispatch_table.get(kind)
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            yield from (reduced, _version(getattr(value, "__module__", None) or "numpy"))
            # Pickling fails unless the name really leads to it.
            yield value.__wrapped__ if hasattr(value, "__wrapped__") else pickle.dumps(value)
            return
        yield from (kind, *reduced[:2])
        state = reduced[2] if len(reduced) > 2 else None
        yield from self._attributes(state) if type(state) is dict else [state]
        yield from (list(part) for part in reduced[3:5] if part is not None)

    def _definition(self, thing: Any) -> Iterator[Any]:
        # A library's decorator gives its wrapper the user's module, but not the user's globals.
        is_class = isinstance(thing, type)
        module = str(thing.__module__ if is_class else thing.__globals__.get("__name__"))
        if not self._is_users(module):
            yield from (module, thing.__qualname__, _version(module))
            if not is_class and (is_own(thing) or "<locals>" in thing.__qualname__):
                yield from self._attributes(_closure(thing))
        elif is_class:
            members = {
                name: member
                for name, member in vars(thing).items()
                if callable(member) or not name.startswith(("__", "_abc_"))
            }
            yield from (thing.__name__, thing.__bases__, *self._attributes(members))
        else:
            yield from (thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing))
            yield from self._surroundings(thing)

    def _is_users(self, module: str) -> bool:
        is_installed_policy = module.partition(".")[0] in self._packages
        return is_installed_policy or is_own_module(module)

    def _surroundings(self, function: FunctionType) -> Iterator[Any]:
        """The globals, the closure and the imported modules that a function uses."""
        code, scope = uses(function.__code__), function.__globals__
        names = _public(scope) if code.globals & {"globals", "eval"} else code.globals
        used = {name: scope[name] for name in names & scope.keys()} | _closure(function)
        for name in _imports(function):
            used[f"import {name}"] = importlib.import_module(name)
            self.imported.append(name)
        for name, value in self._noted(used):
            self._latest = f"{name}, which {function.__qualname__} uses,"
            if isinstance(value, ModuleType) and name in code.globals - code.passed:
                yield from (name, *self._module(value, code.names))
            else:
                yield from (name, value)

    def _module(self, module: ModuleType, names: Collection[str]) -> Iterator[Any]:
        """Of a user's module, what has one of these names. Of a library, its version."""
        yield module.__name__
        if self._is_users(module.__name__) or _is_namespace(module):
            scope = vars(module)
            wanted = (n for n in _public(scope) if n in names or "__dict__" in names)
            yield from self._attributes({name: scope[name] for name in wanted})
        else:
            yield _version(module.__name__)

    def _attributes(self, attributes: Mapping[str, Any]) -> Iterator[Any]:
        for item in self._noted(attributes):
            yield from item

    def _noted(self, values: Mapping[str, Any]) -> list[tuple[str, Any]]:
        """In order of name."""
        for name, value in values.items():
            if type(value) not in _PLAIN:
                self.named[name].append(value)
        return sorted(values.items(), key=lambda item: str(item[0]))


def _public(scope: Mapping[str, Any]) -> set[str]:
    return {name for name in scope if name[:2] != "__"}


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = map(contents, function.__closure__ or ())
    return dict(zip(function.__code__.co_freevars, cells, strict=True))


def _imports(function: FunctionType) -> list[str]:
    """The user's own modules that a function imports as it runs, absolutely or relatively."""
    code, package = uses(function.__code__), function.__globals__.get("__package__")
    parents = [*code.imports, *(f"{package}.{name}".strip(".") for name in code.imports if package)]
    found: list[str] = []
    for parent in sorted(filter(None, parents)):
        if _is_users(parent.partition(".")[0]):
            inner = (f"{parent}.{name}" for name in sorted(code.attributes))
            found += filter(_is_users, [parent.partition(".")[0], parent, *inner])
    return list(dict.fromkeys(found))


def _is_users(name: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    if spec is None or name.partition(".")[0] == "freeriding":
        return False
    return is_users_file(spec.origin or f"{next(iter(spec.submodule_search_locations or ''))}/x.py")


def _is_namespace(module: ModuleType) -> bool:
    """Whether it is a folder of the user's that has no __init__.py."""
    scope = vars(module)
    return "__path__" in scope and not scope.get("__file__") and _is_users(module.__name__)


def _version(module: str) -> str:
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", None))


def _is_output(value: Any) -> bool:
    """Whether it is a stream from which nothing can be read, such as a log."""
    if value is sys.stdout or value is sys.stderr:
        return True
    return isinstance(value, io.IOBase) and (value.closed or not value.readable())
