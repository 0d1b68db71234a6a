"""Turns each operation of a checked function into a call of what its rule names."""

from typing import Any

from numba import types
from numba.core import ir

from freeriding.jit import kinds, memory
from freeriding.jit.checking import KEEPS, Checker
from freeriding.jit.flow import is_operation
from freeriding.jit.inference import AS_DTYPE, as_operand
from freeriding.jit.matching import Call, Default
from freeriding.jit.rules.table import MUTATORS
from freeriding.jit.statements import op_of

_GATHERING = "phi", "build_list", "build_map"


def rewrite(state: Any, checker: Checker) -> None:
    flow = checker.flow

    lasting = {
        id(s)
        for s in flow.statements
        if id(s) in checker.calls
        and isinstance(s, ir.Assign)
        and kinds.holds_arrays(flow.type(s.target))
        and _escapes(checker, s.target)
    }
    for block in state.func_ir.blocks.values():
        writer = _Writer(state, block.scope)
        for s in block.body:
            writer.place = s.loc
            if call := checker.calls.get(id(s)):
                made = writer.call(call, flow.steps[id(s)].operands, id(s) in lasting)
                s = ir.Assign(made, s.target, s.loc) if isinstance(s, ir.Assign) else None
            elif isinstance(s, ir.Assign) and is_operation(flow.type(s.target)):
                writer.drop_function(s)
            elif isinstance(s, ir.Assign) and isinstance(flow.type(s.target), kinds.Fixed):
                writer.name_global_list(s)
            if s is not None and id(s) not in checker.redundant:
                writer.body.append(s)
        block.body = writer.body


def _escapes(checker: Checker, variable: Any) -> bool:
    """Whether an array may be needed after the function returns, or once it is made again."""
    flow = checker.flow
    if getattr(flow.made[variable.name], "may_be_skipped", False):
        return True
    for s in flow.uses[variable.name]:
        if step := flow.step(s):
            is_stored = step.operation in MUTATORS and not kinds.is_array(
                flow.type(step.operands[0])
            )
        elif isinstance(s, ir.Assign) and op_of(s.value) == "call":
            is_stored = KEEPS in checker.effects_of_call(s.value)
        else:
            is_stored = not isinstance(s, ir.Assign) or op_of(s.value) in _GATHERING
        if is_stored:
            return True
        is_new = step is not None and checker.calls[id(s)].takes_room
        is_carried = isinstance(s, ir.Assign) and kinds.holds_arrays(flow.type(s.target))
        if is_carried and not is_new and _escapes(checker, s.target):
            return True
    return False


class _Writer:
    def __init__(self, state: Any, scope: Any) -> None:
        self.state, self.scope, self.context = state, scope, state.typingctx
        self.body: list[Any] = []
        self.place: Any = None

    def assign(self, value: Any, kind: Any) -> Any:
        variable = self.scope.redefine("$ruled", self.place)
        self.state.typemap[variable.name] = kind
        self.body.append(ir.Assign(value, variable, self.place))
        return variable

    def constant(self, value: Any) -> Any:
        return self.assign(
            ir.Global("ruled", value, self.place), self.context.resolve_value_type(value)
        )

    def call(self, call: Call, given: list[Any], is_lasting: bool) -> Any:
        operands = []
        for operand in call.operands:
            if isinstance(operand, Call):
                operands.append(self.call(operand, given, is_lasting and not call.takes_room))
            else:
                operands.append(
                    self.constant(operand.value) if isinstance(operand, Default) else given[operand]
                )
        if call.takes_room:
            room = memory.no_room if is_lasting else memory.stack_room
            signature = self.context.resolve_function_type(
                self.context.resolve_value_type(room), (), {}
            )
            operands.append(self.call(Call(room, [], signature), [], False))

        if call.function == "getiter":
            made = ir.Expr.getiter(operands[0], self.place)
        elif isinstance(call.function, str):
            this, name = operands.pop(0), call.function[1:]
            method = self.context.resolve_getattr(kinds.plain(self.state.typemap[this.name]), name)
            bound = self.assign(ir.Expr.getattr(this, name, self.place), method)
            made = ir.Expr.call(bound, operands, (), self.place)
        else:
            made = ir.Expr.call(self.constant(call.function), operands, (), self.place)
        self.state.calltypes[made] = call.signature
        return self.assign(made, call.signature.return_type)

    def drop_function(self, statement: Any) -> None:
        """Nothing calls this variable any longer, though it may be passed as a dtype."""
        was = self.state.typemap.pop(statement.target.name)
        dtype = AS_DTYPE.get(getattr(was, "operation", None))
        statement.value = ir.Global("ruled", dtype, self.place)
        self.state.typemap[statement.target.name] = as_operand(was) if dtype else types.none

    def name_global_list(self, statement: Any) -> None:
        """A module's attribute has no type of numba's if it is a global list."""
        e = statement.value
        owner = self.state.typemap[e.value.name] if op_of(e) == "getattr" else None
        if isinstance(owner, types.Module):
            statement.value = ir.Global(e.attr, getattr(owner.pymod, e.attr), self.place)
