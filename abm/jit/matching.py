"""Finds the rule for an operation on operands of some types, and says how to call it."""

import functools
import inspect
import operator
from collections.abc import Callable, Collection, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types

from freeriding.jit import kinds, refusals
from freeriding.jit.kinds import Fixed, NeedsType, Unknown, kind, plain
from freeriding.jit.rules import deques, dicts, table

_DEEPER = {"vector": "matrix", "matrix": "tensor", "tensor": "tensor"}
_DEEPER |= dict.fromkeys(["list", "sequence", "tuple"], "matrix")


class Default(NamedTuple):
    value: Any


class Call(NamedTuple):
    """Each of `operands` is the position of one that was given, a Default, or a call on one."""

    function: Any  # or the name of a method of numba's, or "getiter"
    operands: list[Any]
    signature: Any
    takes_room: bool = False


def name_of(operation: Any) -> str:
    return getattr(operation, "__name__", operation)


def is_numpys(operation: Any) -> bool:
    owner = getattr(operation, "__self__", operation)
    return isinstance(owner, np.ufunc) or str(getattr(operation, "__module__", "")).startswith(
        "numpy"
    )


class Matcher:
    def __init__(self, context: Any, compile: Callable[[Any], Any]) -> None:
        self.context, self.compile = context, compile

    def call(
        self,
        operation: Any,
        given: Sequence[Any],
        keywords: Sequence[str] = (),
        tags: Sequence[Collection[str]] = (),
    ) -> Call:
        """The last operands go by `keywords`. `tags` are more words for each operand."""
        said = [kinds.words(t) | set(tags[i] if tags else ()) for i, t in enumerate(given)]
        for converts in False, True:
            for rule in table.RULES.get(operation, ()):
                places = _bound(operation, rule, len(given), keywords)
                if places is None:
                    continue
                ways = []
                for place, allowed in zip(places, rule.operands, strict=True):
                    if isinstance(place, Default):
                        ways.append(bool(allowed & kinds.words(self._type(place.value))))
                    elif allowed & said[place]:
                        ways.append(True)
                    else:
                        ways.append(converts and _conversion(operation, given, place, allowed))
                if all(ways):
                    return self._planned(operation, rule, given, places, ways)
        require_true_lists(given)
        shown = list(map(kind, given))
        for place, keyword in enumerate(keywords, len(given) - len(keywords)):
            shown[place] = f"{keyword}={shown[place]}"
        name = name_of(operation)
        what = f"{name}({', '.join(shown)}) does not compile"
        raise refusals.refusal(what, refusals.hint_for(name.lstrip(".")))

    def _type(self, value: Any) -> Any:
        return types.maybe_literal(value) or self.context.resolve_value_type(value)

    def _planned(
        self, operation: Any, rule: table.Rule, given: Any, places: Any, ways: Any
    ) -> Call:
        operands: list[Any] = []
        sent = []
        for place, way, allowed in zip(places, ways, rule.operands, strict=True):
            if isinstance(place, Default):
                operands.append(place)
                sent.append(plain(self._type(place.value)))
            elif way is True:
                operands.append(place)
                stays = "optional" in allowed and isinstance(given[place], types.Optional)
                sent.append(given[place] if stays else plain(given[place]))
            else:
                inner = self.call(way, [given[place]])
                inner.operands[0] = place
                operands.append(inner)
                sent.append(inner.signature.return_type)

        function = operation if rule.replacement is None else rule.replacement
        if isinstance(rule.replacement, FunctionType):
            function = self.compile(function)
        if isinstance(function, str) and function.startswith("."):
            typed, sent = self.context.resolve_getattr(sent[0], function[1:]), sent[1:]
        else:
            typed = function if function == "getiter" else self.context.resolve_value_type(function)
        signature = self.context.resolve_function_type(
            typed, sent + [types.voidptr] * rule.takes_room, {}
        )
        if signature is None:
            what = f"{name_of(operation)}({', '.join(map(kind, given))}) does not compile"
            raise refusals.refusal(what)
        return Call(function, operands, signature, rule.takes_room)


def require_true_lists(given: Sequence[Any]) -> None:
    """If a list attribute is stored as an array, ask for it to be a true list."""
    for operand in map(plain, given):
        if isinstance(operand, Fixed) and operand.label:
            raise NeedsType(operand.label, Unknown(operand.label))


@functools.cache
def _parameters(function: Any) -> inspect.Signature:
    return inspect.signature(function)


@functools.cache
def _positional(operation: Any) -> list[str]:
    """The names of the parameters of a function, or of NumPy's function for a method, if known."""
    if operation in (max, min):
        return ["a", "b", "c", "default"]
    function = getattr(np, operation[1:], None) if isinstance(operation, str) else operation
    try:
        return list(_parameters(function).parameters) if is_numpys(function) else []
    except ValueError:
        return []


def _bound(operation: Any, rule: table.Rule, count: int, keywords: Sequence[str]) -> Any:
    """For each of the rule's operands, its position among those given, or its Default."""
    if rule.parameters is None and not keywords:
        return range(count) if count == len(rule.operands) else None
    positional = count - len(keywords)
    try:
        parameters = rule.parameters or _parameters(operation)
        named = dict(zip(keywords, range(positional, count), strict=True))
        found = parameters.bind(*range(positional), **named).arguments
    except (TypeError, ValueError):
        return None
    real = _positional(operation)
    for place, name in enumerate(list(found)[1:positional], 1):
        if name in real and real.index(name) != place:  # The operation takes another one there.
            return None
    places = [found.get(name, Default(p.default)) for name, p in parameters.parameters.items()]
    return places if len(places) == len(rule.operands) else None


def _conversion(operation: Any, given: Sequence[Any], place: int, allowed: set[str]) -> Any:
    """What makes an operand one of those allowed, as Python or NumPy would take it; or None."""
    operand, item = plain(given[place]), kinds.item_of(given[place])
    shape, is_tuple = kind(operand).rpartition(" ")[2], getattr(operand, "is_tuple", False)
    if shape == "defaultdict" and "dict" in allowed:
        return dicts.entries_of
    if item is None or (place == 0 and operation in table.MUTATORS):
        return None
    if operation in (operator.getitem, operator.setitem):
        if place == 1 and (
            shape == "tuple" or is_tuple
        ):  # NumPy would take it for several indexes.
            return None
        if place == 0:
            return list if shape == "sequence" and "list" in allowed and not is_tuple else None
    may_list = "items" in allowed or (shape == "sequence" and not is_tuple)
    if may_list and allowed & {"list", f"{kind(item)} list"}:
        return deques.items_of if shape == "deque" else list

    is_ours = str(getattr(operation, "__module__", "")).startswith("freeriding")
    if not (is_numpys(operation) or is_ours or any(map(kinds.is_array, given))):
        return None
    number, _, within = kind(item).partition(" ")
    made = _DEEPER.get(within) if within else "vector"
    if shape in ("list", "sequence", "tuple", "deque", "range") and made:
        return np.array if allowed & {made, f"{number} {made}"} else None
    return None
