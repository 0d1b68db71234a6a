"""Objects of one class as blocks of memory, with one numba type for them all."""

import inspect
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import FunctionType, MemberDescriptorType
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError

from freeriding.jit import kinds, references
from freeriding.jit.blocks import Block, Words, joined
from freeriding.jit.fragments import digest
from freeriding.jit.kinds import Fixed, Unknown
from freeriding.jit.objects import Field, Member, Method, Object
from freeriding.jit.refusals import hint_for, refusal
from freeriding.jit.supers import inherited
from freeriding.jit.translation import DTYPES, is_number, translate

_MISSING: Any = object()
_BUILT_IN = 1 << 8  # the type flag of a class that is written in C
_DEEPEST = 8  # objects within objects; deeper is probably a loop
_DICTS, _ROWS = (dict, defaultdict, Counter), (list, tuple, deque)
_MOST_PARTS = 100  # of one array, all pairs of which are compared
_LONGEST_RANGE = 10_000  # It is stored number by number.
_MOST_GAPS = 2**16  # bytes between the items of a slice, all of which each agent gets a copy of


class _Unfit(Exception):
    """What is wrong with an attribute, and perhaps a hint."""


class Layout:
    """What `methods` use of some objects, packed: object i is `objects[i]`.

    An array's dimension is compiled in if it is one of `sizes` in every object, and is read at
    run time otherwise, so agents with different numbers of neighbours share their code.
    `learned` has the types that code was found to put in some attributes, by their labels.
    A `frozen` layout is read-only, and has no references.
    """

    def __init__(
        self,
        objects: Sequence[Any],
        methods: Iterable[str],
        *,
        sizes: Collection[int] = (),
        learned: Mapping[str, Any] = {},
        frozen: bool = False,
    ) -> None:
        self.sizes, self.learned, self.frozen = sizes, learned, frozen
        self.names: set[str] = set(methods)
        self.methods: dict[tuple[type, str], tuple[Method | str, str]] = {}
        self.asked: dict[type, set[str]] = defaultdict(set)  # whether each name is a method
        self.contained: dict[int, Words] = {}  # the objects within references, by their ids

        known = -1
        while known < len(self.names):
            known = len(self.names)
            self.holders: dict[int, list[Any]] = defaultdict(list)
            self._reach(objects, 0)
        block = Block(len(objects))
        self.type = self._describe(objects, "", block, 0)
        self.objects = block.each()

    def _reach(self, values: Sequence[Any], depth: int) -> None:
        """Translate the methods that are named so far, and count the names of each value.

        Packing copies a value, so one with two names must be read-only.
        """
        values = [v for v in values if not (v is None or v is _MISSING or is_number(v))]
        if not values or depth > _DEEPEST:
            return
        for value in values if depth else ():
            self.holders[_identity(value)].append(value)
        if _is_object(values[0]):
            self._translate(type(values[0]))
            for _, column in self._data([v for v in values if type(v) is type(values[0])]):
                self._reach(column, depth + 1)
        elif type(values[0]) in _DICTS + _ROWS:
            self._reach([item for v in values for item in _items(v)], depth + 1)

    def _translate(self, owner: type) -> None:
        asked = self.asked[owner]
        while new := self.names - asked:
            asked.add(name := min(new))
            if (method := _method(owner, name)) is None:
                continue
            try:
                if isinstance(method, str):
                    raise TypingError(method)
                translated = translate(method.function)
            except TypingError as reason:  # which matters only if it is called
                self.methods[owner, name] = str(reason), str(reason)
                continue
            bound = method._replace(function=translated.value)
            self.methods[owner, name] = bound, digest(translated.digest, method[1:])
            self.names |= translated.attributes

    def _data(self, objects: Sequence[Any], owner: str = "") -> Iterator[tuple[str, list[Any]]]:
        if type(objects[0]) is dict:
            for key in sorted({key for entries in objects for key in entries}, key=repr):
                yield repr(key), [entries.get(key, _MISSING) for entries in objects]
            return
        kind = type(objects[0])
        for name in sorted(self.names):
            if (kind, name) not in self.methods:
                values = [getattr(thing, name, _MISSING) for thing in objects]
                is_missing = values[0] is _MISSING and all(v is _MISSING for v in values)
                if not is_missing or f"{owner}.{name}" in self.learned:
                    yield name, values

    def _is_shared(self, values: Sequence[Any]) -> bool:
        return self.frozen or any(map(self._has_two_names, values))

    def _has_two_names(self, value: Any) -> bool:
        """Parts of one array that lie apart, as in `n, s = np.zeros((2, k))`, have one each."""
        holders = self.holders[_identity(value)]
        if type(value) is np.ndarray and 1 < len(holders) <= _MOST_PARTS:
            return sum(np.may_share_memory(value, other) for other in holders) > 1
        return len(holders) > 1

    def _describe(self, objects: Sequence[Any], label: str, block: Block, depth: int) -> Object:
        kind, base = type(objects[0]), block.size
        owner = label if kind is dict else kind.__name__
        if inspect.isfunction(kind.__getattribute__) or hasattr(kind, "__getattr__"):
            raise refusal(f"{owner} looks up its attributes in a way of its own", "use plain ones")
        members: dict[str, Member] = {}
        keys = {}
        for name in self.names:
            if (kind, name) in self.methods:
                members[name], keys[name] = self.methods[kind, name]
                if any(name in getattr(thing, "__dict__", ()) for thing in objects):
                    members[name] = keys[name] = str(refusal(f"{name} differs between agents"))
        for name, values in self._data(objects, owner):
            try:
                field = self._store(f"{owner}.{name}", values, block, depth)
                members[name] = field._replace(offset=field.offset - base)
            except _Unfit as unfit:
                members[name] = str(
                    refusal(f"its attribute {name} {unfit.args[0]}", *unfit.args[1:])
                )
            keys[name] = repr(members[name])
        is_shared = self._is_shared(objects) or inspect.isfunction(kind.__setattr__)
        return Object(owner, digest(sorted(keys.items()), is_shared), members, is_shared)

    def _store(self, label: str, values: list[Any], block: Block, depth: int) -> Field:
        """Append an attribute's words."""
        first, offset, learned = values[0], block.size, self.learned.get(label)
        if learned in (None, types.float64) and all(map(is_number, values)):
            kind = self._widened(label, _number_type(values))
            block.append(np.array(values, str(kind)))
            return Field(kind, offset)
        if learned is None and len(set(map(type, values))) == 1:
            if first is None:
                return Field(types.none, offset)
            if type(first) is np.ndarray:
                kind = self._array_type(values)
                return Field(kind, offset, self._store_arrays(values, kind.layout, block))
            if _is_object(first) and depth < _DEEPEST:
                return Field(self._describe(values, label, block, depth + 1), offset)
            if type(first) in (list, tuple, range) and (kind := self._fixed_type(label, values)):
                arrays = [np.array(row, str(kind.dtype)) for row in values]
                return Field(kind, offset, self._store_arrays(arrays, "C", block))

        if self.frozen:
            raise _Unfit(
                f"is a {type(first).__name__}", "in arms, keep numbers in arrays, padded if need be"
            )
        is_unset = any(value is _MISSING for value in values)
        if is_unset and any(value is None for value in values):
            raise _Unfit("is None for some agents and unset for others", "set it in start")
        kind = self._type(label, [value for value in values if value is not _MISSING], depth)
        field = Field(kind, offset + 1, is_reference=True, may_be_unset=is_unset)
        given = [None if value is _MISSING else value for value in values]
        described = [
            joined([*references.describe(field.stored, value, lambda v: self.contained[id(v)])])
            for value in given
        ]
        block.append_reference(field.stored, references.size_of(field.stored), described)
        return field

    def _fixed_type(self, label: str, rows: list[Any]) -> Fixed | None:
        """Numbers in a row are stored as an array, until some code needs more of them."""
        if type(rows[0]) is range and max(map(len, rows)) > _LONGEST_RANGE:
            return None
        items, is_tuple = [item for row in rows for item in row], type(rows[0]) is not list
        if not all(map(is_number, items)):
            return None
        is_mixed = is_tuple and len({np.dtype(type(item)).kind for item in items}) > 1
        if not self.frozen and (is_mixed or not items):
            return None
        dtype = self._widened(f"{label}[]", _number_type(items))
        is_shared = self.frozen or (not is_tuple and self._is_shared(rows))
        return Fixed(dtype, "" if is_shared else label, is_shared or is_tuple, is_tuple)

    def _widened(self, label: str, found: Any) -> Any:
        kind = kinds.wider(found, self.learned.get(label, found))
        if kind is None:
            now = kinds.kind(self.learned[label])
            raise _Unfit(f"holds a {kinds.kind(found)} and then a {now}", f"start it as a {now}")
        return kind

    def _type(self, label: str, values: list[Any], depth: int) -> Any:
        """The type of a reference, or of a part of one, that has these values."""
        if depth > _DEEPEST:
            raise _Unfit("holds itself, or is nested too deeply")
        present = [value for value in values if value is not None]
        found = self._type_of_all(label, present, depth + 1) if present else Unknown(label)
        if len(present) < len(values):
            found = types.Optional(found) if present else types.none
        return self._widened(label, found)

    def _type_of_all(self, label: str, values: list[Any], depth: int) -> Any:
        first, kind = values[0], type(values[0])
        if all(map(is_number, values)):
            return _number_type(values)
        if len(set(map(type, values))) > 1:
            raise _Unfit("holds values of several types", "give each type an attribute of its own")
        if kind is str and all(text.isascii() for text in values):
            return types.unicode_type
        if kind is np.ndarray:
            return self._array_type(values)
        if all(map(_is_object, values)):
            block = Block(len(values))
            described = self._describe(values, label, block, depth)
            self.contained |= zip(map(id, values), block.each(), strict=True)
            return described
        if kind not in _DICTS + _ROWS:
            raise _Unfit(f"is or holds a {kind.__name__}", hint_for(kind.__name__))
        items = [item for value in values for item in _items(value)]
        if kind is tuple and not all(map(_is_object, items)):
            if len(set(map(len, values))) > 1:
                raise _Unfit("holds tuples of several lengths", "use lists")
            parts = [[value[i] for value in values] for i in range(len(first))]
            return types.Tuple([self._type(f"{label}({i})", p, depth) for i, p in enumerate(parts)])
        if kind is not tuple and self._is_shared(values):
            what = f"is or holds a {kind.__name__} that has another name too, as in [[]] * k"
            raise _Unfit(what, "make each one anew in start")
        if kind in _ROWS:
            row = types.List(self._type(f"{label}[]", items, depth))
            return (
                types.NamedTuple([row, types.int64[::1], types.int64], kinds.Deque)
                if kind is deque
                else row
            )

        keys = self._type(f"{label}{{}}", [key for value in values for key in value], depth)
        if kind is dict:
            return kinds.dict_of(keys, self._type(f"{label}[]", items, depth))
        if kind is defaultdict and not all(_is_constant(value.default_factory) for value in values):
            raise _Unfit("makes its defaults in a way of its own", "fill a dict in start")
        held = self._type(f"{label}[]", [*items, *map(references.default_of, values)], depth)
        return types.NamedTuple([kinds.dict_of(keys, held), held, types.boolean], kinds.Defaulting)

    def _array_type(self, arrays: list[np.ndarray]) -> Any:
        first = arrays[0]
        if len({(array.dtype, array.ndim) for array in arrays}) > 1:
            raise _Unfit("holds arrays of several types", "give them one dtype")
        if first.dtype not in DTYPES or not first.ndim:
            what = f"is a {first.ndim}-dimensional array of {first.dtype}"
            raise _Unfit(what, "use the dtype float, int or bool")
        gapped = [a for a in arrays if not a.flags.c_contiguous and a.itemsize == 8]
        spans = [np.ptp(np.lib.array_utils.byte_bounds(a)) - a.nbytes for a in gapped]
        if max(spans, default=0) > _MOST_GAPS:
            raise _Unfit("is a slice of a much larger array", "keep a .copy() of it")
        readonly = self._is_shared(arrays) or not all(a.flags.writeable for a in arrays)
        return types.Array(from_dtype(first.dtype), first.ndim, "A" if gapped else "C", readonly)

    def _store_arrays(self, arrays: list[np.ndarray], layout: str, block: Block) -> tuple[Any, ...]:
        shapes = np.array([array.shape for array in arrays])
        shape = tuple(
            int(s[0]) if s[0] in self.sizes and (s == s[0]).all() and layout == "C" else None
            for s in shapes.T
        )
        if None not in shape:
            block.append(np.array(arrays))
            return shape
        tails, firsts = zip(*(references.packed(array, layout) for array in arrays), strict=True)
        block.append_tails(tails, firsts)
        block.append(shapes)
        if layout != "C":
            block.append(np.array([array.strides for array in arrays]))
        return shape


def _number_type(numbers: list[Any]) -> Any:
    found = {np.dtype(kind).kind for kind in set(map(type, numbers))}
    if "i" in found and any(abs(n) >= 2**53 for n in numbers if not isinstance(n, float)):
        raise _Unfit("is an integer past 2**53", "use a float")
    if "b" in found and len(found) > 1:
        raise _Unfit("mixes bools with numbers", "wrap each bool in int()")
    return types.boolean if "b" in found else types.float64 if "f" in found else types.int64


def _items(container: Any) -> Iterable[Any]:
    return (
        container.values()
        if type(container) in _DICTS
        else container
        if type(container) in _ROWS
        else ()
    )


def _is_constant(factory: Any) -> bool:
    """Whether a defaultdict's default is the same number or flat container each time."""
    if isinstance(factory, FunctionType) and not factory.__closure__:
        is_plain = set(factory.__code__.co_names) <= {"np", "zeros", "ones", "inf", "float"}
        return is_plain and all(map(is_number, _items(factory())))
    return factory in (int, float, list)


def _method(owner: type, name: str) -> Method | str | None:
    classes, name = inherited(owner, name)
    member = next((vars(c)[name] for c in classes if name in vars(c)), None)
    if owner is dict:
        return None
    if isinstance(member, FunctionType):
        return Method(member)
    if isinstance(member, staticmethod) and isinstance(member.__func__, FunctionType):
        return Method(member.__func__, takes_self=False)
    if isinstance(member, property) and isinstance(member.fget, FunctionType):
        return Method(member.fget, is_property=True)
    field = isinstance(member, MemberDescriptorType) or issubclass(owner, tuple)
    if hasattr(member, "__get__") and not field:
        return str(refusal(f"{name} is a {type(member).__name__}", "make it a plain method"))
    return None


def _is_object(value: Any) -> bool:
    """An instance of a class written in Python, or a dict whose keys serve as attributes."""
    if type(value) is dict:
        return bool(value) and all(type(key) is str for key in value)
    if value is None or value is _MISSING or type(value) in (int, float, np.ndarray):  # as most are
        return False
    bases = [base for base in type(value).__mro__ if base not in (object, tuple)]
    return bool(bases) and not any(base.__flags__ & _BUILT_IN for base in bases)


def _identity(value: Any) -> int:
    """What two names must have in common to reach the same memory."""
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
    return id(value)
