"""Objects of one class as blocks of memory, with one numba type for them all."""

import functools
import inspect
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from types import FunctionType, MemberDescriptorType
from typing import Any

import numpy as np
from numba import from_dtype, types

from freeriding.errors import CannotCompile
from freeriding.jit.objects import Field, ListView, Member, Method, Object
from freeriding.jit.translation import DTYPES, digest, is_number, translate

_MISSING: Any = object()
_BUILT_IN = 1 << 8  # the type flag of a class that is written in C
_DEEPEST = 8  # objects within objects; deeper is probably a loop


class Layout:
    """What `methods` use of some objects, packed: object i begins at `words[starts[i]]`.

    An array's dimension is compiled in if it is one of `sizes` in every object, and is read at
    run time otherwise, so agents with different numbers of neighbours share their code.
    Attributes named in `floats` are stored as floats. A `frozen` layout is read-only.
    """

    def __init__(
        self,
        objects: Sequence[Any],
        methods: Iterable[str],
        *,
        sizes: Collection[int] = (),
        floats: Collection[str] = (),
        frozen: bool = False,
    ) -> None:
        self.sizes, self.floats, self.frozen = sizes, floats, frozen
        self._method: Any = functools.cache(_method)  # A class may be edited between two layouts.
        self.names: set[str] = set(methods)
        self.methods: dict[tuple[type, str], tuple[Method | str, str]] = {}
        self.holders: Counter[int] = Counter()
        self.columns: list[np.ndarray] = [np.empty((len(objects), 0), np.int64)]
        self.tails: list[tuple[int, list[np.ndarray]]] = []
        self.size = 0

        known = -1
        while known < len(self.names):
            known = len(self.names)
            self._reach(objects[0], 0)
        self._count_holders(objects, 0)
        self.type = self._describe(objects, 0)
        self.words, self.starts = self._pack()

    def _reach(self, sample: Any, depth: int) -> None:
        """Translate the methods that are named so far, and learn the names that they use."""
        owner = type(sample)
        for name in sorted(self.names):
            if (method := self._method(type(sample), name)) is not None:
                if (owner, name) not in self.methods:
                    try:
                        translated = translate(method.function)
                    except CannotCompile as reason:  # which matters only if it is called
                        self.methods[owner, name] = str(reason), str(reason)
                        continue
                    bound = method._replace(function=translated.value)
                    self.methods[owner, name] = bound, digest(translated.digest, method[1:])
                    self.names |= translated.attributes
            elif _is_plain(value := getattr(sample, name, None)) and depth < _DEEPEST:
                self._reach(value, depth + 1)

    def _data(self, objects: Sequence[Any]) -> Iterable[tuple[str, list[Any]]]:
        for name in sorted(self.names):
            if self._method(type(objects[0]), name) is None:
                values = [getattr(thing, name, _MISSING) for thing in objects]
                if values[0] is not _MISSING or {*map(id, values)} != {id(_MISSING)}:
                    yield name, values

    def _count_holders(self, objects: Sequence[Any], depth: int) -> None:
        """Count the names of each object. Packing copies it, so with two it must be read-only."""
        for _, values in self._data(objects):
            if not is_number(values[0]):
                self.holders.update(map(_identity, values))
            if _is_plain(values[0]) and depth < _DEEPEST:
                self._count_holders(values, depth + 1)

    def _is_shared(self, values: Sequence[Any]) -> bool:
        return self.frozen or any(self.holders[_identity(value)] > 1 for value in values)

    def _describe(self, objects: Sequence[Any], depth: int) -> Object:
        owner, base = type(objects[0]), self.size
        if inspect.isfunction(owner.__getattribute__) or hasattr(owner, "__getattr__"):
            raise CannotCompile(f"{owner.__name__} looks up its attributes in a way of its own")
        fixed = self._is_shared(objects) or inspect.isfunction(owner.__setattr__)
        members: dict[str, Member] = {}
        keys = {}
        for name in self.names:
            if self._method(type(objects[0]), name) is not None:
                members[name], keys[name] = self.methods[owner, name]
                if any(name in getattr(thing, "__dict__", ()) for thing in objects):
                    members[name] = keys[name] = f"{name} differs between agents"
        for name, values in self._data(objects):
            offset = self.size - base
            try:
                kind, shape = self._store(f"{owner.__name__}.{name}", values, depth)
                members[name] = Field(kind, offset, shape, fixed)
            except CannotCompile as reason:
                members[name] = f"its attribute {name} {reason}"
            keys[name] = repr(members[name])
        return Object(owner.__name__, digest(sorted(keys.items())), members)

    def _store(self, label: str, values: list[Any], depth: int) -> tuple[Any, tuple[Any, ...]]:
        """Append an attribute's words, and return its type and shape."""
        first = values[0]
        if all(map(is_number, values)):
            dtype = self._dtype(label, values)
            self._append(np.array(values, dtype))
            return from_dtype(dtype), ()
        if len(set(map(type, values))) > 1:
            raise CannotCompile("differs in type between agents")
        if first is None:
            return types.none, ()
        if type(first) is np.ndarray:
            if len({(array.dtype, array.ndim) for array in values}) > 1:
                raise CannotCompile("differs in type between agents")
            if first.dtype not in DTYPES or not first.ndim:
                raise CannotCompile(f"is a {first.ndim}-dimensional array of {first.dtype}")
            readonly = self._is_shared(values) or not all(a.flags.writeable for a in values)
            kind = types.Array(from_dtype(first.dtype), first.ndim, "C", readonly=readonly)
            return kind, self._store_arrays(values)
        if type(first) in (list, tuple):
            items = [item for row in values for item in row]
            if not all(map(is_number, items)):
                raise CannotCompile("is a list of other things than numbers")
            dtype = self._dtype(label, items)
            readonly = type(first) is tuple or self._is_shared(values)
            arrays = [np.array(row, dtype) for row in values]
            return ListView(from_dtype(dtype), label, readonly), self._store_arrays(arrays)
        if _is_plain(first) and depth < _DEEPEST:
            return self._describe(values, depth + 1), ()
        raise CannotCompile(f"is a {type(first).__name__}")

    def _dtype(self, label: str, numbers: list[Any]) -> np.dtype:
        kinds = {np.dtype(kind).kind for kind in set(map(type, numbers))}
        if "i" in kinds and any(abs(n) >= 2**53 for n in numbers if not isinstance(n, float)):
            raise CannotCompile("is an integer past 2**53")
        if kinds == {"b"}:
            return np.dtype(bool)
        if "b" in kinds:
            raise CannotCompile("mixes bools with numbers")
        return np.dtype(float if "f" in kinds or label in self.floats else np.int64)

    def _store_arrays(self, arrays: list[np.ndarray]) -> tuple[int | None, ...]:
        shapes = np.array([array.shape for array in arrays])
        shape = tuple(
            int(sizes[0]) if sizes[0] in self.sizes and (sizes == sizes[0]).all() else None
            for sizes in shapes.T
        )
        if None in shape:
            self.tails.append((self.size, arrays))
            self._append(np.zeros(len(arrays), np.int64))
            self._append(shapes)
        else:
            self._append(np.array(arrays))
        return shape

    def _append(self, rows: np.ndarray) -> None:
        self.columns.append(_words(rows.reshape(len(rows), -1)))
        self.size += self.columns[-1].shape[1]

    def _pack(self) -> tuple[np.ndarray, np.ndarray]:
        """Each object's fixed part, followed by its arrays of run-time size."""
        fixed = np.hstack(self.columns)
        if not self.tails:
            return fixed.ravel(), np.arange(len(fixed) + 1) * self.size
        pieces, starts = [], [0]
        for i, row in enumerate(fixed):
            pieces.append(row)
            end = self.size
            for header, arrays in self.tails:
                row[header] = end - header
                pieces.append(_words(arrays[i].reshape(1, -1))[0])
                end += len(pieces[-1])
            starts.append(starts[-1] + end)
        return np.concatenate(pieces), np.array(starts)


def _words(rows: np.ndarray) -> np.ndarray:
    """Each row's bytes as whole words."""
    if rows.dtype == bool:
        padded = np.zeros((len(rows), (rows.shape[1] + 7) // 8 * 8), bool)
        padded[:, : rows.shape[1]] = rows
        rows = padded
    return np.ascontiguousarray(rows).view(np.int64)


def _method(owner: type, name: str) -> Method | None:
    member = next((vars(c)[name] for c in owner.__mro__ if name in vars(c)), None)
    if isinstance(member, FunctionType):
        return Method(member)
    if isinstance(member, staticmethod) and isinstance(member.__func__, FunctionType):
        return Method(member.__func__, takes_self=False)
    if isinstance(member, property) and isinstance(member.fget, FunctionType):
        return Method(member.fget, is_property=True)
    field = isinstance(member, MemberDescriptorType) or issubclass(owner, tuple)
    if hasattr(member, "__get__") and not field and not isinstance(member, classmethod):
        raise CannotCompile(f"{name} is a {type(member).__name__}")
    return None


def _is_plain(value: Any) -> bool:
    """Whether this is an instance of a class written in Python, all of whose state is in view."""
    if value is None or type(value) in (int, float, np.ndarray):  # as most are
        return False
    bases = [base for base in type(value).__mro__ if base not in (object, tuple)]
    return bool(bases) and not any(base.__flags__ & _BUILT_IN for base in bases)


def _identity(value: Any) -> int:
    """What two names must have in common to reach the same memory."""
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
    return id(value)
