"""A typed function as steps, with where each value comes from and where it goes."""

import operator as op
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from numba import types
from numba.core import ir

from freeriding.jit import kinds
from freeriding.jit.inference import Operation, method_name
from freeriding.jit.objects import Object
from freeriding.jit.refusals import refusal
from freeriding.jit.statements import all_of, op_of


class Step(NamedTuple):
    """A statement as an operation that needs a rule. The last operands go by `keywords`."""

    operation: Any
    operands: list[Any]
    keywords: tuple[str, ...] = ()


class Flow:
    def __init__(self, function: Any, typemap: Any) -> None:
        self.typemap = typemap
        self.statements = all_of(function)
        self.made = {s.target.name: s for s in self.statements if isinstance(s, ir.Assign)}
        self.steps = {id(s): step for s in self.statements if (step := self._step(s))}
        self.uses = defaultdict(list)
        for s in self.statements:
            step = self.step(s)
            read = s.value if isinstance(s, ir.Assign) else s
            used = [read] if isinstance(read, ir.Var) else getattr(read, "list_vars", list)()
            for variable in step.operands if step else used:
                self.uses[variable.name].append(s)

    def type(self, variable: Any) -> Any:
        return self.typemap[variable.name]

    def step(self, statement: Any) -> Step | None:
        return self.steps.get(id(statement))

    def source(self, variable: Any) -> Any:
        """The statement that made a value, before any copies."""
        statement = self.made[variable.name]
        while isinstance(statement.value, ir.Var) and statement.value.name in self.made:
            statement = self.made[statement.value.name]
        return statement

    def _step(self, statement: Any) -> Step | None:
        match s := statement:
            case ir.SetItem():
                return Step(op.setitem, [s.target, s.index, s.value])
            case ir.StaticSetItem():
                return Step(op.setitem, [s.target, s.index_var, s.value])
            case ir.DelItem():
                return Step(op.delitem, [s.target, s.index])
            case ir.Assign(value=ir.Expr() as e):
                return self._expression(e)
        return None

    def _expression(self, e: Any) -> Step | None:
        match e.op:
            case "binop":
                return Step(e.fn, [e.lhs, e.rhs])
            case "inplace_binop":
                return Step(
                    e.fn if kinds.is_mutable(self.type(e.lhs)) else e.immutable_fn, [e.lhs, e.rhs]
                )
            case "unary":
                return Step(e.fn, [e.value])
            case "getiter":
                return Step("getiter", [e.value])
            case "getitem":
                return Step(op.getitem, [e.value, e.index])
            case "static_getitem" if not kinds.is_tuple(self.type(e.value)):
                return Step(op.getitem, [e.value, e.index_var])
            case "getattr" if e.attr == "T" and kinds.is_array(self.type(e.value)):
                return Step(".T", [e.value])
            case "call" if is_operation(function := self.type(e.func)):
                if e.vararg:
                    raise refusal("a call with * does not compile", "name each operand", e.loc)
                operands = [*e.args, *(value for _, value in e.kws)]
                if function.this is not None:
                    operands.insert(0, self.source(e.func).value.value)
                name = (
                    function.operation if isinstance(function, Operation) else method_name(function)
                )
                return Step(name, operands, tuple(keyword for keyword, _ in e.kws))
        return None

    def looped_over(self, variable: Any) -> Any:
        """What a `for` takes this variable from, through `zip` or `enumerate` too."""
        e, place = self.source(variable).value, None
        if op_of(e) == "static_getitem" and e.index_var is None:
            unpacked, place = self.source(e.value).value, e.index
            e = self.source(unpacked.value).value if op_of(unpacked) == "exhaust_iter" else None
        if op_of(e) != "pair_first":
            return None
        iterator = self.source(self.source(e.value).value.value).value
        items = iterator.value if op_of(iterator) == "getiter" else None
        if place is None or items is None:
            return items
        operation, operands, _ = self.steps.get(id(self.source(items)), Step(None, []))
        if operation is zip:
            return operands[place]
        return operands[0] if operation is enumerate and place == 1 else None

    def contents(self, variable: Any) -> list[Any]:
        """What this function puts in a list that it makes. For any other list, nothing."""
        made = self.source(variable)
        if (step := self.step(made)) and step.operation is op.mul:
            first = self.contents(step.operands[0])
            if not first:
                return []
        elif op_of(made.value) == "build_list":
            first = made.value.items
        else:
            return []
        steps = map(self.step, self.uses_of(made.target))
        stored = [s for s in steps if s and s.operation in (".append", op.setitem)]
        return [*first, *(step.operands[-1] for step in stored)]

    def uses_of(self, variable: Any) -> Iterator[Any]:
        for statement in self.uses[variable.name]:
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Var):
                yield from self.uses_of(statement.target)
            else:
                yield statement

    def label(self, variable: Any) -> str | None:
        """The attribute, or the part of one, that a variable holds."""
        statement = self.source(variable)
        e, step = statement.value, self.step(statement)
        if op_of(e) == "getattr":
            owner = kinds.plain(self.type(e.value))
            return f"{owner.owner}.{e.attr}" if isinstance(owner, Object) else None
        is_item = step is not None and step.operation in (op.getitem, ".setdefault")
        outer = step.operands[0] if step and is_item else self.looped_over(variable)
        label = self.label(outer) if outer else None
        return f"{label}[]" if label else None


def is_operation(given: Any) -> bool:
    is_method = isinstance(given, types.BoundFunction) and not isinstance(given.this, Object)
    return is_method or isinstance(given, Operation)
