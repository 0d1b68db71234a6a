"""What types do not say of a number: whose it is, and whether it might be an integer live.

Each answer errs on the side of not knowing.
"""

import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from freeriding.jit import kinds
from freeriding.jit.flow import Flow, Step
from freeriding.jit.matching import is_numpys
from freeriding.jit.rules import table
from freeriding.jit.rules.table import MUTATORS
from freeriding.jit.statements import op_of
from freeriding.model import rng

(NUMPYS,), (PYTHONS,) = table.NUMPYS, table.PYTHONS
_ARITHMETIC = {op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod, op.pow, op.neg, abs}
_ARITHMETIC |= {op.matmul, op.iadd, op.isub, op.imul, op.itruediv}
_GIVE_PYTHONS = {float, int, len, round, ".item", np.size}
_GIVE_FLOATS = {op.truediv, float, rng.each, np.zeros, np.ones, np.empty, np.eye, np.identity}
_GIVE_FLOATS |= {np.divide, np.sqrt, np.log, np.exp, np.linspace, np.mean, np.std, np.var}
_GIVE_FLOATS |= {".mean", ".std", ".var"}
_CONSTANT = ir.Const | ir.Global | ir.FreeVar
_DEEPEST = 12  # steps back from a value; all paths are followed, so the work can double at each


class Origins:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.type = flow, flow.type

    def tags(self, variable: Any) -> set[str]:
        """More words for an operand than its type gives."""
        if kinds.kind(self.type(variable)) in ("int", "float"):
            return {self.owner(variable) or ""}
        if kinds.kind(self.type(variable)) != "float list" or not self._is_closed(variable):
            return set()
        owners = set(map(self.owner, self.flow.contents(variable)))
        is_uniform = len(owners) == 1 and self.is_float(variable)
        return {f"{owners.pop()} floats"} if is_uniform else set()

    def _is_closed(self, variable: Any) -> bool:
        """Whether `Flow.contents` has seen every way for an item to get into a list."""
        made = self.flow.source(variable)
        for statement in self.flow.uses_of(made.target):
            step, is_method = (
                self.flow.step(statement),
                op_of(getattr(statement, "value", None)) == "getattr",
            )
            if not is_method and (not step or step.operation in MUTATORS - {".append", op.setitem}):
                return False
        return op_of(made.value) == "build_list"

    def _traced(self, variable: Any, ask: Callable[[Any, Step | None], Any], seen: Any = ()) -> Any:
        """One answer for all the values that may reach a variable, or None."""
        statement = self.flow.source(variable)
        if op_of(statement.value) != "phi":
            return ask(statement, self.flow.step(statement))
        if statement.target.name in seen:
            return None
        incoming = [v for v in statement.value.incoming_values if isinstance(v, ir.Var)]
        answers = {self._traced(v, ask, {*seen, statement.target.name}) for v in incoming}
        return answers.pop() if len(answers) == 1 else None

    def _is_numpys(self, step: Step) -> bool:
        is_method = step.operation is op.getitem or isinstance(step.operation, str)
        is_of_an_array = is_method and kinds.is_array(self.type(step.operands[0]))
        return is_of_an_array or step.operation is op.matmul or is_numpys(step.operation)

    def owner(self, variable: Any, seen: Any = ()) -> str | None:
        """NUMPYS or PYTHONS, if a number is surely one of theirs."""
        if variable.name in seen or len(seen) > _DEEPEST:
            return None

        def ask(statement: Any, step: Step | None) -> str | None:
            if isinstance(statement.value, _CONSTANT):
                return NUMPYS if isinstance(statement.value.value, np.generic) else PYTHONS
            if step is None:
                items = self.flow.looped_over(statement.target)
                return NUMPYS if items and kinds.is_array(self.type(items)) else None
            operation, operands, _ = step
            if operation in _GIVE_PYTHONS or _is_maths(operation):
                return PYTHONS
            if self._is_numpys(step):
                return None if operation is np.count_nonzero else NUMPYS
            if operation in _ARITHMETIC or (operation in (max, min) and len(operands) > 1):
                owners = {self.owner(operand, {*seen, variable.name}) for operand in operands}
                if NUMPYS in owners and operation in _ARITHMETIC:
                    return NUMPYS
                return owners.pop() if len(owners) == 1 else None
            return None

        return self._traced(variable, ask)

    def is_float(self, variable: Any, seen: Any = ()) -> bool:
        """Whether a number, a list or an array is of floats live too, and not only compiled."""
        given = kinds.plain(self.type(variable))
        if getattr(given, "operation", None) in (float, np.float64):  # as a dtype
            return True
        is_row = isinstance(given, kinds.Fixed) or not kinds.kind(given).startswith("float")
        if is_row or variable.name in seen or len(seen) > _DEEPEST:
            return False
        seen = {*seen, variable.name}

        def ask(statement: Any, step: Step | None) -> bool:
            e = statement.value
            if isinstance(e, _CONSTANT):
                return not getattr(e, "was_integer", False)
            if kinds.is_array(given) and self.flow.label(statement.target):
                return True  # An array is checked before it is kept.
            if isinstance(given, types.List):
                items = self.flow.contents(statement.target)
                return bool(items) and all(self.is_float(item, seen) for item in items)
            if step is None and op_of(e) == "getattr":
                owner = self.type(e.value)
                return isinstance(owner, types.Module) or kinds.kind(owner) == "Pull record"
            if step is None:
                items = self.flow.looped_over(statement.target)
                return items is not None and self.is_float(items, seen)
            operation, operands, _ = step
            if operation in _GIVE_FLOATS or _is_maths(operation):
                return True
            if operation in (max, min):
                return all(self.is_float(operand, seen) for operand in operands)
            spreads = operation in (*_ARITHMETIC, op.getitem) or self._is_numpys(step)
            return spreads and any(self.is_float(operand, seen) for operand in operands)

        return bool(self._traced(variable, ask))


def _is_maths(operation: Any) -> bool:
    return getattr(operation, "__module__", "") == "math"
