"""numba's type inference, with the rules in place of numba's own idea of each operation."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core.typing import signature

from freeriding.jit import kinds
from freeriding.jit.kinds import Fixed, NeedsType, Unknown, kind, plain
from freeriding.jit.matching import Matcher, require_true_lists
from freeriding.jit.objects import Field, Object
from freeriding.jit.refusals import hint_for, refusal
from freeriding.jit.rules import table
from freeriding.jit.rules.table import MUTATORS

AS_DTYPE: dict[Any, Any] = {float: np.float64, int: np.int64, bool: np.bool_}
AS_DTYPE |= {dtype: dtype for dtype in AS_DTYPE.values()}
# numba learns from these what an empty list or dict holds, so they keep its own type.
_REFINING = "append", "extend", "insert", "__setitem__"
_IMMUTABLE = {
    getattr(operator, f"i{name.rstrip('_')}"): getattr(operator, name)
    for name in "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift matmul".split()  # noqa: SIM905
}
_STORING = {
    *(".append", ".appendleft", ".insert", ".setdefault", ".__setitem__", ".get"),
    operator.setitem,
}


class Listed(np.ndarray):
    """A global list of numbers. As a tuple, NumPy would take it for several indexes."""


class Operation(types.Dummy):
    """A function that has rules, or the name of a method of a value of the type `this`."""

    def __init__(self, operation: Any, this: Any = None) -> None:
        self.operation, self.this = operation, this
        super().__init__(f"{operation}_{this}")

    @property
    def key(self) -> Any:
        return self.operation, self.this

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, Operation) and other.operation == self.operation and self.this:
            this = context.unify_pairs(self.this, other.this)
            return this and Operation(self.operation, this)
        return None


def as_operand(given: Any) -> Any:
    """`float` is an operation where it is called, and a dtype where it is passed."""
    if not isinstance(given, Operation):
        return given
    if given.operation not in AS_DTYPE:
        raise refusal("a built-in function is passed as a value", "call it where it is needed")
    return types.NumberClass(
        getattr(types, AS_DTYPE[given.operation].__name__.replace("bool", "bool_"))
    )


def method_name(bound: Any) -> str:
    key = bound.typing_key  # "list.append", or a type and a name
    return "." + (key.rpartition(".")[2] if isinstance(key, str) else key[1])


def stores(operation: Any, given: Sequence[Any]) -> Iterator[tuple[int, Any, Any, str]]:
    """What goes into a container: which operand, its type, its place's, and its label's end."""
    holder = kinds.inside(given[0]) if given else None
    if not isinstance(holder, types.List | types.DictType | Fixed) or len(given) < 2:
        return
    last = len(given) - 1
    if isinstance(holder, types.DictType):
        yield 1, given[1], holder.key_type, "{}"
    if operation in (".extend", operator.iadd) or kind(given[1]) == "slice" and last == 2:  # noqa: RUF021
        yield last, kinds.item_of(given[last]), kinds.value_of(holder), "[]"
    elif operation in _STORING and (last == 2 or not isinstance(holder, types.DictType)):
        yield last, given[last], kinds.value_of(holder), "[]"


class Ruled:
    """Stands in for numba's typing context while one function's types are inferred."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher, self.context = matcher, matcher.context

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)

    def resolve_value_type(self, value: Any) -> Any:
        if any(value is update for update in _IMMUTABLE):
            return Operation(value)
        if isinstance(value, Listed):
            return Fixed(self.context.resolve_value_type(value[0]), "", readonly=True)
        return Operation(value) if table.knows(value) else self.context.resolve_value_type(value)

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        if isinstance(owner, types.Module | Operation):
            value = getattr(getattr(owner, "pymod", None) or owner.operation, name, None)
            if table.knows(value) or isinstance(value, Listed):
                return self.resolve_value_type(value)
        given = plain(owner)
        if name == "T" and kinds.is_array(given):
            return self.matcher.call(".T", [given]).signature.return_type
        is_native = (
            isinstance(given, Object | types.Module)
            or name in getattr(given, "fields", ())
            or (kinds.is_array(given) and name in ("shape", "size", "ndim"))
            or (isinstance(given, types.List | types.DictType) and name in _REFINING)
        )
        if is_native:
            return self.context.resolve_getattr(given if given.is_precise() else owner, name)
        if f".{name}" not in table.RULES:
            raise refusal(f"{name} of a {kind(given)} does not compile", hint_for(name))
        return Operation(f".{name}", given)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if function == "iternext" or isinstance(function, types.ExceptionClass):
            return self.context.resolve_function_type(function, args, keywords)
        given = [*map(as_operand, (*args, *keywords.values()))]
        this = getattr(function, "this", None)
        if isinstance(function, Operation) and this and not this.is_precise():
            if function.operation == ".get" and len(given) == 2:  # A store will show the rest.
                return signature(plain(given[1]), *given)
            raise refusal("nothing shows what a list or a dict holds", "put an item in it first")
        if isinstance(function, types.Dispatcher | types.NamedTupleClass) or isinstance(
            this, Object
        ):
            # Constants would each have the function compiled again.
            given = [t if isinstance(t, types.Optional) else plain(t) for t in given]
            named = dict(zip(keywords, given[len(args) :], strict=True))
            return self.context.resolve_function_type(function, tuple(given[: len(args)]), named)
        if isinstance(function, types.BoundFunction):
            function = method_name(function)
        elif isinstance(function, types.Type) and not isinstance(function, Operation):
            raise refusal(f"calling a {kind(function)} does not compile")
        operation = getattr(function, "operation", function)
        return self._typed(operation, given if this is None else [this, *given], list(keywords))

    def _typed(self, operation: Any, given: list[Any], keywords: Sequence[str] = ()) -> Any:
        for _, value, slot, _ in stores(operation, given):
            require_true_lists([value])
            _learn(slot, value)
        first = plain(given[0]) if given else None
        if operation in _IMMUTABLE and not kinds.is_mutable(first):
            operation = _IMMUTABLE[operation]
        is_write = operation in MUTATORS or operation in _IMMUTABLE
        if isinstance(operation, np.ufunc) and len(given) > operation.nin:  # It has an `out`.
            first, is_write = plain(given[operation.nin]), "where" not in keywords
        if is_write and isinstance(first, types.Array) and not first.mutable:
            raise refusal(*READ_ONLY)
        if operation is operator.setitem and isinstance(kinds.inside(first), types.DictType):
            return signature(types.none, *given)  # If the value does not fit, the checker says so.
        return self.matcher.call(operation, given, keywords).signature

    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        if kinds.is_tuple(value):
            return self.context.resolve_static_getitem(plain(value), index)
        return None

    def resolve_static_setitem(self, target: Any, index: Any, value: Any) -> None:
        return None

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        if not (target.is_precise() and value.is_precise()):
            return self.context.resolve_setitem(target, index, value)
        return self._typed(operator.setitem, [target, index, value])

    def resolve_delitem(self, target: Any, index: Any) -> Any:
        return self._typed(operator.delitem, [target, index])

    def resolve_setattr(self, owner: Any, name: str, given: Any) -> Any:
        owner = plain(owner)
        if not isinstance(owner, Object) or owner.is_shared:
            hint = "keep what changes on an object that start makes, and that has one name"
            raise refusal(f"{name} is set on something that is read-only or shared", hint)
        field, label = owner.members.get(name), f"{owner.owner}.{name}"
        if field is not None and not isinstance(field, Field):
            self.context.resolve_getattr(owner, name)  # It may know why there is no such field.
            raise refusal(f"setting the property or method {name} does not compile")
        if not given.is_precise():
            raise refusal(f"nothing shows what {name} holds", "empty it with .clear()")
        require_true_lists([given] if field is None or given != field.type else [])
        if field is None:
            raise NeedsType(label, types.Optional(given) if given == types.none else given)
        require_true_lists([field.type] if given != field.type else [])
        both = kinds.wider(field.type, given)
        if both is None or (field.may_be_unset and kinds.words(given) & {"None", "optional"}):
            was, now = kind(field.type), kind(given)
            raise refusal(f"{name} is a {was} and then a {now}", f"make it a {now} in start")
        if both != field.type:
            raise NeedsType(label, given)
        return signature(types.none, owner, field.type)


READ_ONLY = (
    "it writes to an array that is read-only, that has another name too, or that is shared between "
    "agents, as one on the class is",
    "give it a .copy() of its own in start",
)


def _learn(slot: Any, value: Any) -> None:
    if isinstance(slot, Unknown) and value not in (None, slot, types.none) and value.is_precise():
        raise NeedsType(slot.label, value)
    if isinstance(slot, types.List) and isinstance(value, types.List):
        _learn(slot.dtype, value.dtype)
