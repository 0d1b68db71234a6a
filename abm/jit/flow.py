"""Where each of a typed function's values comes from, and where it goes.

Types do not say whether a number is Python's or NumPy's, whether a float might be an integer live,
or how long an array is needed. Every answer here errs on the side of not knowing.
"""

import math
import operator as op
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import ir

from freeriding.jit import kinds
from freeriding.jit.inference import Operation, method_name
from freeriding.jit.matching import is_numpys
from freeriding.jit.objects import Object
from freeriding.jit.refusals import refusal
from freeriding.jit.rules.containers import MUTATORS
from freeriding.model import rng

NUMPYS, PYTHONS = "NumPy's", "Python's"
_ARITHMETIC = {op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod, op.pow, op.neg, abs}
_ARITHMETIC |= {op.matmul, op.iadd, op.isub, op.imul, op.itruediv}
_GIVE_PYTHONS = {float, int, len, round, ".item", np.size}
_GIVE_FLOATS = {op.truediv, float, rng.each, np.zeros, np.ones, np.empty, np.eye, np.identity}
_GIVE_FLOATS |= {
    np.divide,
    np.sqrt,
    np.log,
    np.exp,
    np.mean,
    np.std,
    np.var,
    ".mean",
    ".std",
    ".var",
}


class Step(NamedTuple):
    """A statement as an operation that needs a rule. The last operands go by `keywords`."""

    operation: Any
    operands: list[Any]
    keywords: tuple[str, ...] = ()


class Flow:
    def __init__(self, function: Any, typemap: Any) -> None:
        self.typemap = typemap
        self.statements = [s for block in function.blocks.values() for s in block.body]
        self.made = {s.target.name: s for s in self.statements if isinstance(s, ir.Assign)}
        self.steps = {id(s): step for s in self.statements if (step := self._step(s))}
        self.uses = defaultdict(list)
        for s in self.statements:
            step = self.steps.get(id(s))
            read = s.value if isinstance(s, ir.Assign) else s
            used = [read] if isinstance(read, ir.Var) else getattr(read, "list_vars", list)()
            for variable in step.operands if step else used:
                self.uses[variable.name].append(s)

    def type(self, variable: Any) -> Any:
        return self.typemap[variable.name]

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

    def _traced(self, variable: Any, ask: Callable[[Any, Step | None], Any], seen: Any) -> Any:
        """One answer for all the values that may reach a variable, or None."""
        statement = self.source(variable)
        if getattr(statement.value, "op", None) != "phi":
            return ask(statement, self.steps.get(id(statement)))
        if statement.target.name in seen:
            return None
        seen = {*seen, statement.target.name}
        incoming = [v for v in statement.value.incoming_values if isinstance(v, ir.Var)]
        answers = {self._traced(v, ask, seen) for v in incoming}
        return answers.pop() if len(answers) == 1 else None

    def owner(self, variable: Any, seen: Any = ()) -> str | None:
        """NUMPYS or PYTHONS, if a number is surely one of theirs."""
        if variable.name in seen or len(seen) > 12:
            return None
        seen = {*seen, variable.name}

        def ask(statement: Any, step: Step | None) -> str | None:
            if isinstance(statement.value, ir.Const | ir.Global | ir.FreeVar):
                return NUMPYS if isinstance(statement.value.value, np.generic) else PYTHONS
            if step is None:
                items = self._looped_over(statement.target)
                return NUMPYS if items and kinds.is_array(self.type(items)) else None
            operation, operands, _ = step
            if operation in _GIVE_PYTHONS or getattr(operation, "__module__", "") == "math":
                return PYTHONS
            is_plain = operation in (op.getitem, op.matmul) or isinstance(operation, str)
            if is_numpys(operation) or (is_plain and kinds.is_array(self.type(operands[0]))):
                return None if operation is np.count_nonzero else NUMPYS
            if operation in _ARITHMETIC or (operation in (max, min) and len(operands) > 1):
                owners = {self.owner(operand, seen) for operand in operands}
                if NUMPYS in owners and operation in _ARITHMETIC:
                    return NUMPYS
                return owners.pop() if len(owners) == 1 else None
            return None

        return self._traced(variable, ask, ())

    def _looped_over(self, variable: Any) -> Any:
        """What a `for` takes this variable from, through `zip` or `enumerate` too."""
        e, place = self.source(variable).value, None
        if getattr(e, "op", None) == "static_getitem" and e.index_var is None:
            unpacked, place = self.source(e.value).value, e.index
            e = self.source(unpacked.value).value if unpacked.op == "exhaust_iter" else None
        if getattr(e, "op", None) != "pair_first":
            return None
        iterator = self.source(self.source(e.value).value.value).value
        items = iterator.value if getattr(iterator, "op", None) == "getiter" else None
        if place is None or items is None:
            return items
        operation, operands, _ = self.steps.get(id(self.source(items)), Step(None, []))
        if operation is zip:
            return operands[place]
        return operands[0] if operation is enumerate and place == 1 else None

    def contents(self, variable: Any) -> list[Any]:
        """All that a list ever holds, if it is made here and only appended to. Otherwise []."""
        made = self.source(variable)
        if (step := self.steps.get(id(made))) and step.operation is op.mul:
            return self.contents(step.operands[0])
        if getattr(made.value, "op", None) != "build_list":
            return []
        steps = [self.steps.get(id(s)) for s in self._uses_of(made.target)]
        stored = [s for s in steps if s and s.operation in (".append", op.setitem)]
        return [*made.value.items, *(step.operands[-1] for step in stored)]

    def _uses_of(self, variable: Any) -> Iterator[Any]:
        for statement in self.uses[variable.name]:
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Var):
                yield from self._uses_of(statement.target)
            else:
                yield statement

    def tags(self, variable: Any) -> set[str]:
        """More words for an operand than its type gives."""
        if kinds.kind(self.type(variable)) in ("int", "float"):
            return {self.owner(variable) or ""}
        if kinds.kind(self.type(variable)) == "float list" and self._is_closed(variable):
            owners = {self.owner(item) for item in self.contents(variable)}
            return {f"{owners.pop()} floats"} if len(owners) == 1 else set()
        return set()

    def _is_closed(self, variable: Any) -> bool:
        """Whether `contents` has seen every way for an item to get into a list."""
        return all(
            getattr(getattr(s, "value", None), "op", None) == "getattr"
            or (
                (step := self.steps.get(id(s))) is not None
                and step.operation not in MUTATORS - {".append", op.setitem}
            )
            for s in self._uses_of(self.source(variable).target)
        )

    def is_float(self, variable: Any, seen: Any = ()) -> bool:
        """Whether a number, a list or an array is of floats live too, and not only compiled."""
        given = kinds.plain(self.type(variable))
        if variable.name in seen or len(seen) > 12 or not kinds.kind(given).startswith("float"):
            return False
        seen = {*seen, variable.name}
        if isinstance(given, Operation | types.NumberClass):
            return True

        def ask(statement: Any, step: Step | None) -> bool:
            e = statement.value
            if isinstance(e, ir.Const | ir.Global | ir.FreeVar):
                return not getattr(e, "was_integer", False)
            if kinds.is_array(given) and self.label(statement.target):
                return True
            if step is None and getattr(e, "op", None) == "getattr":
                is_module = isinstance(self.type(e.value), types.Module)
                return is_module or e.attr == "reward"
            if isinstance(given, types.List):
                items = self.contents(statement.target)
                return bool(items) and all(self.is_float(item, seen) for item in items)
            if step is None:
                items = self._looped_over(statement.target)
                return items is not None and self.is_float(items, seen)
            operation, operands, _ = step
            if operation in _GIVE_FLOATS or getattr(operation, "__module__", "") == math.__name__:
                return True
            if any(
                getattr(self.type(v), "operation", None) in (float, np.float64) for v in operands
            ):
                return True
            found = [self.is_float(operand, seen) for operand in operands]
            return all(found) if operation in (max, min, ".get") else any(found)

        return bool(self._traced(variable, ask, ()))

    def label(self, variable: Any) -> str | None:
        """The attribute, or the part of one, that a variable holds."""
        statement = self.source(variable)
        e, step = statement.value, self.steps.get(id(statement))
        if getattr(e, "op", None) == "getattr":
            owner = kinds.plain(self.type(e.value))
            return f"{owner.owner}.{e.attr}" if isinstance(owner, Object) else None
        is_item = step is not None and step.operation in (op.getitem, ".setdefault")
        outer = step.operands[0] if step and is_item else self._looped_over(variable)
        return (label := outer and self.label(outer)) and f"{label}[]"

    def escapes(
        self, variable: Any, is_new: Callable[[Any], bool], keeps: Callable[[Any], bool]
    ) -> bool:
        """Whether an array may be needed after the function returns, or once it is made again.

        is_new: whether a statement's result shares no memory with its operands.
        keeps: whether a call may store an array that it is given.
        """
        if getattr(self.made[variable.name], "may_be_skipped", False):  # It may be an older one.
            return True
        for s in self.uses[variable.name]:
            step, how = self.steps.get(id(s)), getattr(getattr(s, "value", None), "op", None)
            if (
                step
                and step.operation in MUTATORS
                and not kinds.is_array(self.type(step.operands[0]))
            ):
                return True
            if not step and (
                not isinstance(s, ir.Assign) or how in ("phi", "build_list", "build_map")
            ):
                return True
            if not step and how == "call" and keeps(s.value):
                return True
            is_carried = isinstance(s, ir.Assign) and holds_arrays(self.type(s.target))
            if is_carried and not is_new(s) and self.escapes(s.target, is_new, keeps):
                return True
        return False


def is_operation(given: Any) -> bool:
    is_method = isinstance(given, types.BoundFunction) and not isinstance(given.this, Object)
    return is_method or isinstance(given, Operation)


def holds_arrays(given: Any) -> bool:
    """Whether a value might. Numbers, and lists and tuples of them, do not."""
    return not set(kinds.kind(given).translate(dict.fromkeys(b"(),")).split()) <= {
        *("bool", "int", "float", "None", "text", "slice", "list", "tuple", "deque")
    }
