"""numba's types as Python sees them, and the few that numba lacks."""

from typing import Any, NamedTuple

from numba import types
from numba.core.datamodel import default_manager
from numba.extending import models, register_model
from numba.typed.dictobject import DictModel

from freeriding.jit.objects import Object
from freeriding.jit.refusals import refusal

_SCALARS = {
    types.unicode_type: "text",
    types.boolean: "bool",
    types.int64: "int",
    types.float64: "float",
    types.none: "None",
    types.ellipsis: "...",
}


class Fixed(types.Array):
    """A list or a tuple of numbers whose length never changes, stored as an array.

    `label` names the attribute that holds it, unless it is read-only.
    """

    def __init__(self, dtype: Any, label: str, readonly: bool, is_tuple: bool = False) -> None:
        self.label, self.is_tuple = label, is_tuple
        name = f"fixed_{label}_{dtype}_{readonly}_{is_tuple}"
        super().__init__(dtype, 1, "C", readonly=readonly, name=name)

    @property
    def key(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name

    def copy(self, *args: Any, **changes: Any) -> Any:
        """numba makes each global array read-only, and would make this an array meanwhile."""
        is_unchanged = not (args or self.mutable) and changes == {"readonly": True}
        return self if is_unchanged else super().copy(*args, **changes)

    def unify(self, context: Any, other: Any) -> Any:
        return self if other == self else None  # as an array, it would follow an array's rules

    def can_convert_to(self, context: Any, other: Any) -> None:
        return None


class Unknown(types.Type):
    """The items of a container that `start` left empty, until some code shows what it holds."""

    def __init__(self, label: str) -> None:
        self.label = label
        super().__init__(f"unknown_{label}")


class _DictOfLists(types.DictType):
    """numba forbids these only since it could not hand one back to Python."""

    def __init__(self, key: Any, value: Any) -> None:
        super().__init__(key, types.Tuple([value]))
        self.value_type, self.keyvalue_type = value, types.Tuple([key, value])
        self.name = f"dict_{key}_{value}"

    def __unliteral__(self) -> Any:
        return self


def dict_of(key: Any, value: Any) -> Any:
    return (_DictOfLists if isinstance(value, types.List) else types.DictType)(key, value)


register_model(_DictOfLists)(DictModel)
register_model(Fixed)(models.ArrayModel)
register_model(Unknown)(models.OpaqueModel)


class Deque(NamedTuple):
    """A deque holds `items[first[0]:]`. A `maxlen` of −1 stands for None."""

    items: list[Any]
    first: Any
    maxlen: int


class Defaulting(NamedTuple):
    """A defaultdict, which `keeps` the default that it hands out, or a Counter, which does not."""

    entries: dict[Any, Any]
    default: Any
    keeps: bool


class NeedsType(Exception):
    """An attribute, or a part of one, must be laid out again so that it can hold this type.

    A label reads like `Exp3.weights`. It ends in `[]` for the items, and in `{}` for the keys.
    """

    def __init__(self, label: str, held: Any) -> None:
        self.label, self.held = label, held

    def add_to(self, learned: dict[str, Any]) -> None:
        before = learned.get(self.label)
        learned[self.label] = wider(before or self.held, self.held)
        if learned[self.label] in (None, before):
            raise refusal(f"{self.label} holds values of several types", "keep one type there")
        outer = self.label.removesuffix("[]")  # It may be a list that only the code ever makes.
        if outer != self.label and isinstance(plain(learned.get(outer, types.none)), types.List):
            learned[outer] = wider(learned[outer], types.List(learned[self.label]))


def plain(given: Any) -> Any:
    """Without its constant value, and without the chance of None: numba raises if it finds one."""
    given = types.unliteral(given.type if isinstance(given, types.Optional) else given)
    if isinstance(given, types.BaseAnonymousTuple):
        return types.Tuple([types.unliteral(item) for item in given])
    return types.List(given.dtype) if isinstance(given, types.List) else given


def kind(given: Any) -> str:
    """A type in words: "int", "float vector", "bool matrix", "int list" and so on."""
    match given := plain(given):
        case Fixed():
            return f"{kind(given.dtype)} sequence"
        case types.Array():
            return f"{kind(given.dtype)} {({1: 'vector', 2: 'matrix'}).get(given.ndim, 'tensor')}"
        case types.List():
            return f"{kind(given.dtype)} list"
        case types.DictType():
            return "dict"
        case types.BaseNamedTuple():
            words = {Deque: f"{kind(item_of(given))} deque", Defaulting: "defaultdict"}
            return words.get(given.instance_class, f"{given.instance_class.__name__} record")
        case types.BaseTuple():
            parts = list(map(kind, given))
            return f"{parts[0]} tuple" if len(set(parts)) == 1 else f"({', '.join(parts)}) tuple"
        case types.SliceType():
            return "slice"
        case types.NumberClass():
            return f"{kind(given.instance_type)} type"
        case types.RangeType():
            return "range"
        case types.IteratorType():
            return "iterator"
        case types.IterableType() if given != types.unicode_type:
            return "view"  # of a dict
        case types.Callable():
            return "function"
        case Object():
            return f"{given.owner} object"
    return _SCALARS.get(given, "unknown")


def words(given: Any) -> set[str]:
    """All that a rule may call an operand: "int list", "list", "optional", or a constant's repr."""
    found = {kind(given), kind(given).rpartition(" ")[2]}
    if isinstance(given, types.Optional):
        found.add("optional")
    is_list = isinstance(plain(given), types.List) and given.is_precise()
    if is_list and default_manager[plain(given).dtype].contains_nrt_meminfo():
        found.add("nested list")
    if isinstance(given, types.BooleanLiteral | types.StringLiteral):
        found.add(repr(given.literal_value))
    return found


def is_array(given: Any) -> bool:
    return isinstance(plain(given), types.Array) and not isinstance(plain(given), Fixed)


def is_tuple(given: Any) -> bool:
    return isinstance(inside(given), types.BaseTuple)


def is_mutable(given: Any) -> bool:
    """Whether `+=` changes it, where it would replace a number."""
    return isinstance(inside(given), types.Array | types.List)


def holds_arrays(given: Any) -> bool:
    """Whether a value might. Numbers, and containers of them, do not."""
    match given := inside(given):
        case types.List():
            return holds_arrays(given.dtype)
        case types.DictType():
            return holds_arrays(given.value_type)
        case types.BaseTuple():
            return any(map(holds_arrays, given))
    return given not in _SCALARS and not isinstance(given, types.SliceType | types.RangeType)


def inside(given: Any) -> Any:
    """The list within a deque, or the dict within a defaultdict."""
    given = plain(given)
    return given[0] if getattr(given, "instance_class", None) in (Deque, Defaulting) else given


def item_of(given: Any) -> Any:
    """What a loop over it yields, or None."""
    given = inside(given)
    is_iterable = isinstance(given, types.IterableType) and given != types.unicode_type
    return given.iterator_type.yield_type if is_iterable else None


def value_of(given: Any) -> Any:
    """What a container holds at an index or a key."""
    return getattr(inside(given), "value_type", None) or item_of(given)


def fits(given: Any, slot: Any) -> bool:
    """Whether numba keeps a value when it converts it to the type of its place."""
    if isinstance(plain(slot), types.List | types.DictType) and given != types.none:
        return plain(given) == plain(slot)  # A container cannot be converted without a copy.
    return wider(slot, given) == _bare(slot)


def wider(a: Any, b: Any) -> Any:
    """A type that holds the values of both, or None. An integer keeps its value as a float."""
    a, b = _bare(a), _bare(b)
    if a == b or isinstance(b, Unknown) or b == types.undefined:
        return a
    if isinstance(a, Unknown):
        return b
    if types.none in (a, b):
        return types.Optional(plain(b if a == types.none else a))
    if isinstance(a, types.Optional) or isinstance(b, types.Optional):
        both = wider(plain(a), plain(b))
        return None if both is None else types.Optional(both)
    if {a, b} == {types.int64, types.float64}:
        return types.float64
    if is_array(a) and is_array(b) and (a.dtype, a.ndim) == (b.dtype, b.ndim):
        layout = a.layout if a.layout == b.layout else "A"
        return types.Array(a.dtype, a.ndim, layout, readonly=not (a.mutable and b.mutable))
    if type(a) is type(b) is types.List:
        return _made(types.List, [wider(a.dtype, b.dtype)])
    if isinstance(a, types.DictType) and isinstance(b, types.DictType):
        return _made(dict_of, list(map(wider, a.keyvalue_type, b.keyvalue_type)))
    if all(isinstance(t, types.BaseAnonymousTuple) for t in (a, b)) and len(a) == len(b):
        return _made(lambda *parts: types.Tuple(parts), list(map(wider, a, b)))
    return None


def _bare(given: Any) -> Any:
    return given if isinstance(given, types.Optional) else plain(given)


def _made(make: Any, parts: list[Any]) -> Any:
    return None if any(part is None for part in parts) else make(*parts)
