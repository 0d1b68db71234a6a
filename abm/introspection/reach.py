"""All the state that users' code can reach from some objects, to be compared and put back."""

import builtins
import collections
import contextlib
import functools
import gc
import io
import operator
import pickle
import random
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

from freeriding.introspection.bytecode import contents, uses
from freeriding.introspection.ownership import CACHE, is_builtin, is_own_module

GENERATORS = random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator
_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.float64, np.int64, np.bool_}
_CODE = FunctionType, ModuleType, BuiltinMethodType, type, property
_UNSET: Any = object()
SMALL = 1000  # items in a container that is looked into, and looked at in a glance
LARGEST_KEPT = 10**7  # bytes of an array that can be put back
GLANCED = 100  # places, the nearest first

# State is put back for the whole process, so only one thread at a time may watch it.
WATCH = threading.RLock()


class _Place(NamedTuple):
    """Something that can change. `read` gives a list of its parts, and `write` takes one."""

    label: str
    read: Callable[[], list[Any]]
    write: Callable[[list[Any]], Any] | None
    same: Callable[[Any, Any], bool] = operator.is_


class Reach:
    """A snapshot of class attributes, globals, closures and default arguments, however nested.

    `shared` objects are part of it. Those in `copied` are only searched, as each use gets a copy.
    """

    def __init__(self, shared: Iterable[Any] = (), copied: Iterable[Any] = ()) -> None:
        self.names: set[str] = set()  # of the attributes, globals and modules that the code reads
        self.generators: dict[str, Any] = {}
        self.codes: set[CodeType] = set()
        self.has_cache = False
        self._saved: list[tuple[_Place, list[Any]]] = []
        self._small: list[tuple[_Place, list[Any]]] = []
        self._noticed: dict[str, None] = {}
        self._seen: dict[int, Any] = {}

        shared, copied = list(shared), list(copied)
        kinds = dict.fromkeys(map(type, _with_parts(shared + copied)))
        # A user's policy may be installed, and the rest of its package is then the user's too.
        self._packages = {c.__module__.partition(".")[0] for c in kinds} - {"freeriding"}
        queue = [(type(thing).__name__, thing) for thing in shared]
        queue += [(kind.__name__, kind) for kind in kinds]
        for thing in copied:
            queue += _attributes(type(thing).__name__, vars(thing))
        for label, value in queue:
            if type(value) not in _ATOMS and id(value) not in self._seen:
                self._seen[id(value)] = value
                queue += self._visit(label, value)

    def changed(self) -> list[str]:
        """The names of what differs from the snapshot, or did so at a glance."""
        return list(self._noticed | {place.label: None for place, _ in _differing(self._saved)})

    def overwritten(self, digest: Callable[[Any], str]) -> list[str]:
        """As `changed`, but only where a value has gone that code other than __init__ reads.

        A cache or a log only grows, so it is not among these.
        """
        codes = [code for code in self.codes if code.co_name != "__init__"]
        read = {name for code in codes for name in (*code.co_names, *code.co_freevars)}
        found = []
        for place, parts in _differing(self._saved):
            old = collections.Counter(digest(part) for part in parts if part is not _UNSET)
            is_read = place.label.replace(".", " ").split()[-1] in read
            if place.write and is_read and old - collections.Counter(map(digest, place.read())):
                found.append(place.label)
        return found

    def glance(self) -> None:
        """Look quickly at the small things, since one that has changed may yet change back."""
        for place, _ in _differing(self._small[:GLANCED]):
            self._noticed[place.label] = None

    def restore(self) -> None:
        for place, parts in _differing(self._saved):
            if place.write:
                place.write(parts)

    def _keep(self, *fields: Any) -> None:
        place = _Place(*fields)
        self._saved.append((place, parts := place.read()))
        first = parts[0] if parts else None
        size = first.size if isinstance(first, np.ndarray) else len(parts)
        if place.write and size <= SMALL and not isinstance(first, _CODE):
            self._small.append((place, parts))

    def _is_users(self, module: str | None) -> bool:
        name = str(module)
        return name.partition(".")[0] in self._packages or (
            not name.startswith("freeriding.") and is_own_module(name)
        )

    def _visit(self, label: str, value: Any) -> Iterable[tuple[str, Any]]:
        """Keep what can change in a value, and return what it leads to."""
        if isinstance(value, type):
            return self._class(value) if self._is_users(value.__module__) else ()
        if isinstance(value, FunctionType):
            return self._function(value) if self._is_users(value.__module__) else ()
        if isinstance(value, GENERATORS):
            self.generators[label] = value
            return ()
        if isinstance(value, CACHE):
            self.has_cache = True
            return [(label, value.__wrapped__), *((f"{label}(…)", v) for v in _results(value))]
        if isinstance(value, ModuleType | io.IOBase):
            return ()
        parts = _wrapped(value)
        if parts is None:
            parts = self._container(label, value)
        if parts is None:
            return self._object(label, value)
        if set(map(type, parts)) <= _ATOMS:
            return ()
        if len(parts) > SMALL:  # It is data, so one checksum stands for all but a few items.
            self._keep_digest(label, value)
            parts = parts[:10]
        return [(label, part) for part in parts]

    def _keep_digest(self, label: str, value: Any) -> None:
        """For what can be seen to change, but cannot be put back."""
        first = _digested(value)
        self.generators |= {f"{label}{'+' * i}": one for i, one in enumerate(first.generators)}
        # An iterator shows nothing, so it counts as changed.
        same = (lambda a, b: False) if isinstance(value, Iterator) else operator.eq
        place = _Place(label, lambda: [_digested(value).checksum], None, same)
        self._saved.append((place, [first.checksum]))

    def _container(self, label: str, value: Any) -> list[Any] | None:
        if isinstance(value, dict):
            self._keep(label, lambda: [*value, *value.values()], functools.partial(_refill, value))
            return list(value.values())
        if isinstance(value, list | set | collections.deque):
            self._keep(label, lambda: list(value), functools.partial(_refill, value))
        elif isinstance(value, np.ndarray):
            if value.flags.writeable and value.nbytes > LARGEST_KEPT:
                self._keep_digest(label, value)
            elif value.flags.writeable:
                read, write = lambda: [value.copy()], lambda parts: np.copyto(value, parts[0])
                self._keep(label, read, write, lambda a, b: a.tobytes() == b.tobytes())
            return list(value.flat) if value.dtype == object else []
        elif not isinstance(value, tuple | frozenset):
            return None
        return list(value)

    def _object(self, label: str, value: Any) -> Iterable[tuple[str, Any]]:
        kind = type(value)
        if self._is_users(kind.__module__) or is_builtin(kind) or kind is SimpleNamespace:
            members = (item for c in kind.__mro__[:-1] for item in vars(c).items())
            slots = [name for name, member in members if type(member) is MemberDescriptorType]
            held = {name: getattr(value, name, None) for name in slots}
            held |= getattr(value, "__dict__", {})
            self._attributes_of(label, value, held)
            return [(kind.__name__, kind), *_attributes(label, held)]
        self._keep_digest(label, value)  # It is another library's.
        return ()

    def _class(self, kind: type) -> Iterable[tuple[str, Any]]:
        held = {
            name: value
            for name, value in vars(kind).items()
            if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        self._attributes_of(kind.__name__, kind, held)
        return [*((c.__name__, c) for c in kind.__bases__), *_attributes(kind.__name__, held)]

    def _attributes_of(self, label: str, owner: Any, names: Iterable[str]) -> None:
        def present() -> dict[str, Any]:
            return {k: v for k, v in getattr(owner, "__dict__", {}).items() if k[:2] != "__"}

        def forget_new(parts: list[str]) -> None:
            for name in present().keys() - set(parts):
                delattr(owner, name)

        for name in names:
            if name in present():
                read = functools.partial(lambda name: [vars(owner).get(name, _UNSET)], name)
            else:
                read = functools.partial(lambda name: [getattr(owner, name, _UNSET)], name)
            self._keep(f"{label}.{name}", read, functools.partial(_put, owner, name))
        self._keep(f"an attribute of {label}", lambda: list(present()), forget_new, operator.eq)

    def _function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        code, name = uses(function.__code__), function.__qualname__
        self.codes |= code.codes
        self.names |= code.attributes | code.globals | code.imports
        scopes: list[tuple[str, dict[str, Any], Iterable[str]]] = [
            ("the global ", function.__globals__, code.globals)
        ]
        modules = [sys.modules.get(module) for module in code.imports]
        modules += [function.__globals__.get(module) for module in code.globals]
        known: set[ModuleType] = set()
        for module in modules:
            if not isinstance(module, ModuleType):
                continue
            inner = (vars(module).get(key) for key in code.names)  # as in package.module.x
            modules += [m for m in inner if isinstance(m, ModuleType) and m not in known]
            known.update(m for m in modules if isinstance(m, ModuleType))
            if self._is_users(module.__name__):
                scopes.append((f"{module.__name__}.", vars(module), code.names))
        for prefix, scope, keys in scopes:
            for key in sorted(keys):
                if key in scope or key not in vars(builtins):
                    self._global(prefix + key, scope, key)
                value = scope.get(key)
                self.names.add(str(getattr(value, "__name__", key)) if callable(value) else key)
                yield prefix + key, value
        for key, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            read = functools.partial(lambda cell: [contents(cell, _UNSET)], cell)
            self._keep(key, read, functools.partial(_put, cell, "cell_contents"))
            yield from ((key, value) for value in read() if value is not _UNSET)
        for default in *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values():
            yield f"a default argument of {name}", default
        if vars(function) or function.__name__ in code.globals:
            yield f"an attribute of {name}", vars(function)

    def _global(self, label: str, scope: dict[str, Any], key: str) -> None:
        def write(parts: list[Any]) -> None:
            if parts[0] is _UNSET:
                del scope[key]
            else:
                scope[key] = parts[0]

        self._keep(label, lambda: [scope.get(key, _UNSET)], write)


@contextlib.contextmanager
def undone(policies: Iterable[Any]) -> Iterator[Reach]:
    """Afterwards, whatever copies of these policies did to shared state is put back."""
    with WATCH:
        before = Reach(copied={id(policy): policy for policy in policies}.values())
        try:
            yield before
        finally:
            before.restore()


def _with_parts(things: list[Any]) -> list[Any]:
    """With the policies or arms that they hold, each of which has a base class of ours."""
    found = {id(thing): thing for thing in things}
    for thing in (todo := list(found.values())):
        for value in getattr(thing, "__dict__", {}).values():
            for part in value if type(value) is tuple and is_builtin(type(thing)) else [value]:
                is_part = type(part) not in _ATOMS and any(map(is_builtin, type(part).__mro__))
                if is_part and id(part) not in found:
                    todo.append(found.setdefault(id(part), part))
    return todo


def _differing(saved: list[tuple[_Place, list[Any]]]) -> Iterator[tuple[_Place, list[Any]]]:
    for place, parts in saved:
        now = place.read()
        if len(now) != len(parts) or not all(map(place.same, now, parts)):
            yield place, parts


def _attributes(label: str, held: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [
        (f"{label}.{name}", value)
        for name, value in held.items()
        if type(value) not in _ATOMS and name != "_call"
    ]


def _wrapped(value: Any) -> list[Any] | None:
    """What a method, a property or a partial call is made of."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, BuiltinMethodType):
        return [value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    return None


def _results(cache: Any) -> Iterator[Any]:
    """What `functools.cache` holds. It hands one array or list to every caller."""
    for part in gc.get_referents(cache):
        for value in part.values() if isinstance(part, dict) else [part]:
            if isinstance(value, np.ndarray | list | tuple) or type(part) is dict is type(value):
                yield value


def _refill(container: Any, parts: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(parts, parts[len(parts) // 2 :], strict=False):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(parts)


def _put(owner: Any, name: str, parts: list[Any]) -> None:
    if parts[0] is _UNSET:
        delattr(owner, name)
    else:
        setattr(owner, name, parts[0])


class _Digester(pickle.Pickler):
    """Pickles into a checksum, and sets aside the generators that it meets."""

    def __init__(self) -> None:
        self.checksum = 0
        self.generators: list[Any] = []
        super().__init__(self, pickle.HIGHEST_PROTOCOL)

    def write(self, data: Any) -> None:
        self.checksum = zlib.crc32(pickle.PickleBuffer(data).raw(), self.checksum)

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, GENERATORS):
            return NotImplemented
        self.generators.append(value)
        return int, ()


def _digested(value: Any) -> _Digester:
    digester = _Digester()
    with contextlib.suppress(Exception):  # A lock or a connection has nothing to compare.
        digester.dump(value)
    return digester
