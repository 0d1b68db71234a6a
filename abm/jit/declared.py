"""What the types of a function's arguments say of it, before any other type is inferred."""

import functools
import operator
from typing import Any

from numba import types
from numba.core import ir

from freeriding.jit import kinds
from freeriding.jit.fragments import primitive
from freeriding.jit.kinds import NeedsType, Unknown
from freeriding.jit.objects import Field, Object
from freeriding.jit.references import empty_list
from freeriding.jit.statements import all_of, assign, definition, op_of, refresh


class Declared:
    def __init__(self, state: Any) -> None:
        self.function, self.args = state.func_ir, state.args
        self.statements = all_of(self.function)
        self._source = functools.partial(definition, self.function)

    def _type(self, variable: Any) -> Any:
        """Of an argument, or of what is reached from one by attributes. Or None."""
        match e := self._source(variable):
            case ir.Arg():
                given = self.args[e.index]
                return types.none if given == types.Omitted(None) else given
            case ir.Const(value=None):
                return types.none
            case ir.Expr(op="getattr") if isinstance(owner := self._type(e.value), Object):
                field = owner.members.get(e.attr)
                return field.stored if isinstance(field, Field) else None
        return None

    def settle_tests_for_none(self) -> None:
        """Make `x is None` a constant where it can be, so that numba drops the other branch."""
        for s in self.statements:
            match s:
                case ir.Assign(value=ir.Expr(op="binop") as e):
                    if e.fn in (operator.is_, operator.is_not) and self._type(e.rhs) == types.none:
                        given = self._type(e.lhs)
                        if given and not isinstance(given, types.Optional):
                            is_true = (given == types.none) == (e.fn is operator.is_)
                            s.value = ir.Const(is_true, s.loc)
        refresh(self.function)

    def type_empty_lists(self) -> None:
        """Give each `[]` that is put in an attribute its type, which only the attribute shows."""
        empty = {}
        for block in self.function.blocks.values():
            for s in block.find_insts(ir.Assign):
                match s.value:
                    case ir.Expr(op="build_list") as e if not e.items:
                        empty[id(e)] = block, s
        for s in self.statements:
            match s:
                case ir.Assign(value=ir.Expr(op="getattr") as e) if e.attr == "append":
                    empty.pop(id(self._source(e.value)), None)
        for s in self.statements:
            store = self._as_store(s)
            found = empty.get(id(self._source(store.value))) if store else None
            if found and isinstance(slot := self._slot(store), types.List):
                block, made = found
                maker = ir.Global("empty_list", _maker_of(slot), s.loc)
                i = next(i for i, each in enumerate(block.body) if each is made)
                made.value = ir.Expr.call(assign(block, i, maker, s.loc), [], (), s.loc)
        refresh(self.function)

    def _as_store(self, s: Any) -> Any:
        """The statement, if it puts a value somewhere. `setdefault` does too."""
        if isinstance(s, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            return s
        if op_of(getattr(s, "value", None)) == "call" and len(s.value.args) == 2:
            method = self._source(s.value.func)
            if op_of(method) == "getattr" and method.attr == "setdefault":
                return ir.SetItem(method.value, *s.value.args, s.loc)
        return None

    def _slot(self, store: Any) -> Any:
        holder = self._type(store.target)
        if not (isinstance(store, ir.SetAttr) and isinstance(holder, Object)):
            if isinstance(slot := holder and kinds.value_of(holder), Unknown):
                raise NeedsType(slot.label, types.List(Unknown(f"{slot.label}[]")))
            return slot
        field, label = holder.members.get(store.attr), f"{holder.owner}.{store.attr}"
        slot = kinds.plain(field.type) if isinstance(field, Field) else field
        if not holder.is_shared and (slot in (None, types.none) or isinstance(slot, kinds.Fixed)):
            raise NeedsType(label, types.List(Unknown(f"{label}[]")))
        return slot


@functools.cache
def _maker_of(kind: Any) -> Any:
    return primitive(lambda: empty_list(kind))
