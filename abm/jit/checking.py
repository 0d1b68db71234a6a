"""Refuses what numba can type but would not do as Python does, and finds each step's rule."""

import operator as op
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numba import types
from numba.core import ir
from numba.core.errors import TypingError

from freeriding.jit import kinds, refusals
from freeriding.jit.flow import Flow, Step
from freeriding.jit.inference import as_operand, stores
from freeriding.jit.kinds import NeedsType, kind
from freeriding.jit.matching import Call, Matcher
from freeriding.jit.objects import Object
from freeriding.jit.origins import Origins
from freeriding.jit.rules.table import FLOATS
from freeriding.jit.statements import op_of

_HARMLESS = {
    "build_tuple",
    "iternext",
    "pair_first",
    "pair_second",
    "static_getitem",
    "null",
    "undef",
}
_IN_WORDS = {
    "build_set": "a set",
    "build_map": "a dict with text for keys",
    "build_list": "a list of values of several types",
}
# A value that is a float here may be an integer live. NumPy then makes an array of integers from
# it, and truncates what is written there. So these two effects are safe only apart.
GUESSES, WRITES = "guesses a dtype", "writes to an array whose dtype may be a guess"
_TRUNCATING = op.setitem, ".fill", np.fill_diagonal, np.add.at, np.full_like
KEEPS = "stores an array"


class WereIntegers(Exception):
    """A list such as `[0] * k` is given floats, so its constants have been made floats."""


def effects_of(function: Any) -> set[str]:
    """Which of GUESSES, WRITES and KEEPS a function does, itself or through those that it calls."""
    return vars(function).setdefault("effects", set())


class Checker:
    def __init__(self, flow: Flow, matcher: Matcher, function: Any) -> None:
        self.flow, self.matcher, self.type = flow, matcher, flow.type
        self.effects, self.is_ours = (
            effects_of(function),
            refusals.is_ours(function.__code__.co_filename),
        )
        self.origins = Origins(flow)
        self.calls: dict[int, Call] = {}  # by the statement's id
        self.redundant: set[int] = set()  # the statements that change nothing

    def run(self) -> None:
        for statement in self.flow.statements:
            try:
                self._check(statement)
                if {GUESSES, WRITES} <= self.effects:
                    what = "an array that may hold integers or floats is written to or kept"
                    raise refusals.refusal(what, "make it with dtype=float")
            except TypingError as error:
                raise refusals.placed(error, statement.loc) from None

    def effects_of_call(self, call: Any) -> set[str]:
        function = self.type(call.func)
        if isinstance(getattr(function, "this", None), Object):
            method = function.this.members[self.flow.source(call.func).value.attr]
            return effects_of(method.function.py_func)
        is_compiled = isinstance(function, types.Dispatcher)
        return effects_of(function.dispatcher.py_func) if is_compiled else set()

    def _check(self, s: Any) -> None:
        if step := self.flow.step(s):
            self._step(s, step)
            return
        match s:
            case ir.Assign(value=ir.Expr()):
                self._expression(s.value, s.target)
            case ir.Assign(value=ir.Var()):
                self._store([s.value], self.type(s.target))
            case ir.Assign(value=ir.Yield()):
                raise refusals.refusal("a generator does not compile", "return a list")
            case ir.SetAttr():
                self._set_attribute(s)
            case ir.Assign() | ir.Terminator() | ir.Del():
                pass
            case _:
                _refuse(type(s).__name__.lower())

    def _expression(self, e: Any, target: Any) -> None:
        result = self.type(target)
        match e.op:
            case "call":
                self.effects |= self.effects_of_call(e)
            case "getattr" if isinstance(owner := kinds.plain(self.type(e.value)), Object):
                member: Any = owner.members[e.attr]
                if getattr(member, "is_property", False):
                    self.effects |= effects_of(member.function.py_func)
                elif isinstance(getattr(member, "type", None), types.List):
                    self._require_unrefined(target, member.type)
            case "cast":
                self._store([e.value], result)
            case "phi":
                self._store([v for v in e.incoming_values if isinstance(v, ir.Var)], result)
            case "build_list" if isinstance(result, types.List):
                self._store(e.items, result.dtype)
            case "build_map" if not e.items or kind(self.type(e.items[0][0])) != "text":
                self._store([key for key, _ in e.items], result.key_type)
                self._store([value for _, value in e.items], result.value_type)
            case "exhaust_iter" if kind(self.type(e.value)).endswith(("deque", "defaultdict")):
                _refuse("unpacking a deque or a defaultdict")
            case other if other not in _HARMLESS | {"getattr", "exhaust_iter"}:
                _refuse(other)

    def _step(self, s: Any, step: Step) -> None:
        operation, operands, keywords = step
        given = [as_operand(self.type(operand)) for operand in operands]
        for place, value, slot, ending in stores(operation, given):
            if operation != ".get" or ending == "{}":
                self._put(value, slot, operands[0], ending, operands[place])
        tags = list(map(self.origins.tags, operands))
        self.calls[id(s)] = call = self.matcher.call(operation, given, keywords, tags)
        if isinstance(s, ir.Assign):
            self._require_unrefined(s.target, call.signature.return_type)
            said = set(map(kind, given))
            is_from_numbers = any(k.startswith("float") for k in said) and not any(
                array in k for k in said for array in FLOATS
            )
            is_made = kind(self.type(s.target)) in FLOATS and is_from_numbers
            if is_made and not self.origins.is_float(s.target):
                self.effects.add(GUESSES)

        if (
            operation is reversed and not s.target.is_temp
        ):  # It is a view here, which never runs out.
            raise refusals.refusal("reversed(…) is given a name", "loop over it where it stands")
        if operation in _TRUNCATING and kinds.is_array(given[0]):
            self._note_write(operands[0])
            value = kind(given[-1]).partition(" ")[0]
            if kind(given[0]).startswith("int") and value == "float":
                what = "a float is stored in an array of integers, which cuts off its fraction"
                raise refusals.refusal(what, "make the array with dtype=float, or store int(…)")

    def _put(self, value: Any, slot: Any, holder: Any, ending: str, variable: Any) -> None:
        if kinds.holds_arrays(value):
            self.effects.add(KEEPS)
            self._note_write(variable)
        if kinds.fits(value, slot):
            return
        label = getattr(self.type(holder), "label", None) or self.flow.label(holder)
        if label and kinds.wider(slot, value) not in (None, slot):
            raise NeedsType(label + ending, value)
        self._make_floats(variable if isinstance(slot, types.List) else holder)
        _mismatch(value, slot)

    def _require_unrefined(self, variable: Any, made: Any) -> None:
        """numba changes a list's type when a float is appended, but cannot change the list."""
        if isinstance(kinds.plain(made), types.List) and made.is_precise():
            now = self.type(variable)
            if not kinds.fits(made, now):
                if label := self.flow.label(variable):
                    raise NeedsType(label, now)
                self._make_floats(variable)
                _mismatch(now.dtype, kinds.plain(made).dtype)

    def _make_floats(self, items: Any) -> None:
        made = [self.flow.made[item.name].value for item in self.flow.contents(items)]
        constants = [c for c in made if isinstance(c, ir.Const) and type(c.value) is int]
        for constant in constants:
            constant.value, constant.was_integer = float(constant.value), True
        if constants:
            raise WereIntegers

    def _note_write(self, array: Any) -> None:
        may_be_a_guess = kind(self.type(array)) in FLOATS and not self.origins.is_float(array)
        if may_be_a_guess and not self.is_ours:
            self.effects.add(WRITES)

    def _set_attribute(self, s: Any) -> None:
        owner: Any = kinds.plain(self.type(s.target))
        field, given = owner.members[s.attr], self.type(s.value)
        if isinstance(field.type, types.Array | Object) and not field.is_reference:
            if not self._updates_itself(s):
                raise NeedsType(f"{owner.owner}.{s.attr}", kinds.Unknown(""))
            self.redundant.add(id(s))
        elif not kinds.fits(given, field.type):
            self._make_floats(s.value)
            _mismatch(given, field.type)
        elif kinds.holds_arrays(given):
            self.effects.add(KEEPS)
            self._note_write(s.value)

    def _updates_itself(self, s: Any) -> bool:
        """Whether this is the last step of `self.x += …`, which puts the same array back."""
        value = self.flow.source(s.value).value
        if op_of(value) != "inplace_binop":
            return False
        source = self.flow.source(value.lhs).value
        is_attribute = op_of(source) == "getattr" and source.attr == s.attr
        return is_attribute and source.value.name == s.target.name

    def _store(self, values: Iterable[Any], slot: Any) -> None:
        for value in values:
            given = self.type(value)
            if given != slot and given != types._undef_var and not kinds.fits(given, slot):
                self._make_floats(value)
                _mismatch(given, slot)


def _refuse(what: str) -> NoReturn:
    raise refusals.refusal(f"{_IN_WORDS.get(what, what)} does not compile", refusals.hint_for(what))


def _mismatch(given: Any, slot: Any) -> NoReturn:
    what = f"holding a {kind(given)} where a {kind(slot)} is does not compile"
    raise refusals.refusal(what, "keep one type there: write 0.0 for 0, and wrap a bool in int()")
