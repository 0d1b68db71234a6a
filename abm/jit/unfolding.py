"""Python that numba cannot type, rewritten as Python that it can, before any types are known."""

import dis
import functools
import inspect
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import analysis, ir, ir_utils, postproc

from freeriding.jit import inlining, templates
from freeriding.jit.refusals import refusal
from freeriding.jit.statements import all_of, assign, definition, op_of, refresh
from freeriding.jit.unset import guard_unset

_MOST_CALLS = 200  # of functions defined inside others; more means that one calls itself


class Inherited(NamedTuple):
    """Stands for `super().name`, which is the attribute of this name on `self`."""

    attribute: str


# What may take a generator, and where it stops reading
_STOPS: dict[Any, Any] = {any: True, all: False, next: "first"}
_STOPS |= dict.fromkeys([sum, max, min, list, sorted, Counter, math.fsum, statistics.fmean])


class Unfolder:
    def __init__(self, function: Any) -> None:
        self.function, self._source = function, functools.partial(definition, function)
        self.scope = next(iter(function.blocks.values())).scope

    def run(self) -> None:
        self._drop_errstates()
        self._drop_messages()
        for _ in range(_MOST_CALLS):
            refresh(self.function)
            if not any(self._inline(*place) for place in self._calls()):
                break
        else:
            raise refusal("a function calls itself", "use a loop", self.function.loc)
        self._name_attributes()
        self._drop_functions()
        blocks = self.function.blocks
        for dead in analysis.compute_cfg_from_blocks(blocks).dead_nodes():
            del blocks[dead]
        self.function.blocks = ir_utils.rename_labels(blocks)
        refresh(self.function)
        postproc.PostProcessor(self.function).run()
        ir_utils.fixup_var_define_in_scope(self.function.blocks)
        guard_unset(self.function)

    def _calls(self) -> Iterator[tuple[Any, int]]:
        for block in self.function.blocks.values():
            for i, statement in enumerate(block.body):
                if op_of(getattr(statement, "value", None)) == "call":
                    yield block, i

    def _value(self, variable: Any) -> Any:
        """A constant, a global or a module's attribute. Otherwise None."""
        source = self._source(variable)
        if op_of(source) == "getattr":
            return getattr(self._value(source.value), source.attr, None)
        return source.value if isinstance(source, ir.Const | ir.Global | ir.FreeVar) else None

    def _inline(self, block: Any, i: int) -> bool:
        call = block.body[i].value
        callee = self._source(call.func)
        if op_of(callee) == "make_function":
            is_plain = not (call.kws or call.vararg or callee.defaults)
            if not is_plain or len(call.args) != callee.code.co_argcount:
                what = "a function inside another is called with defaults, keywords or *"
                raise refusal(what, "make it a method", call.loc)
            cells = self._source(callee.closure).items if callee.closure is not None else ()
            self._paste(block, i, callee.code, self.function.func_id.func.__globals__, cells)
            return True
        name = self._value(call.func)
        if name is None and op_of(callee) == "getattr":
            name = callee.attr
        keywords = [None, *(keyword for keyword, _ in call.kws)]
        for (function, keyword), template in templates.TEMPLATES.items():
            if function == name and keyword in keywords:
                call.args = [callee.value, *call.args] if name == "sort" else call.args
                self._paste_template(block, i, template)
                return True
        return False

    def _paste_template(self, block: Any, i: int, template: Any) -> None:
        call = block.body[i].value
        try:
            given = inspect.signature(template).bind(*call.args, **dict(call.kws))
        except TypeError:
            what = "a call with these operands does not compile"
            raise refusal(what, "pass one list, and only key= or reverse=", call.loc) from None
        given.apply_defaults()
        call.args, call.kws = list(given.arguments.values()), ()
        if not isinstance(call.args[-1], ir.Var):
            call.args[-1] = assign(block, i, ir.Const(call.args[-1], call.loc), call.loc)
            i += 1
        for pasted in self._paste(block, i, template.__code__, vars(templates)):
            for statement in pasted.body:  # A refusal should name the user's line.
                statement.loc = call.loc
                if isinstance(getattr(statement, "value", None), ir.Expr):
                    statement.value.loc = call.loc

    def _paste(self, block: Any, i: int, code: Any, namespace: Any, cells: Any = ()) -> list[Any]:
        if not code.co_flags & inspect.CO_GENERATOR:
            return inlining.paste(self.function, block, i, code, namespace, cells)[0]
        # A generator is run all at once, so it moves to just before what reads it.
        call = block.body.pop(i)
        i, stop = self._reader(block, call, code)
        block.body.insert(i, call)
        blocks, after = inlining.paste(self.function, block, i, code, namespace, cells)
        inlining.gather(self.function, block, blocks, after, call, stop)
        return blocks

    def _reader(self, block: Any, call: Any, code: Any) -> tuple[int, Any]:
        """The place of the one statement that reads a generator, and where that stops reading."""
        name = call.target.name
        readers = [s for s in all_of(self.function) if name in {v.name for v in s.list_vars()}]
        for i, s in enumerate(block.body if len(readers) == 1 else ()):
            if s is readers[0] and op_of(s.value) == "exhaust_iter":
                return i, None
            if s is readers[0] and op_of(s.value) == "call" and self._value(s.value.func) in _STOPS:
                # A key and the generator take turns, which shows if both draw from rng.
                calls = any(
                    "CALL" in step.opname
                    for step in dis.get_instructions(code)
                    if "INTRINSIC" not in step.opname
                )
                if not (calls and "key" in dict(s.value.kws)):
                    return i, _STOPS[self._value(s.value.func)]
        what = "a generator goes elsewhere than straight to sum, max, min, any, all, next or list"
        raise refusal(what, "use a list comprehension", call.loc)

    def _name_attributes(self) -> None:
        """`super().name` and `entry["name"]` become attributes, with names of their own."""
        for block in self.function.blocks.values():
            for i, s in enumerate(block.body):
                value: Any = getattr(s, "value", None)
                if isinstance(s, ir.SetItem) and isinstance(key := self._value(s.index), str):
                    block.body[i] = ir.SetAttr(s.target, repr(key), s.value, s.loc)
                elif op_of(value) == "getitem" and isinstance(key := self._value(value.index), str):
                    s.value = ir.Expr.getattr(value.value, repr(key), s.loc)
                elif isinstance(value, ir.Global) and isinstance(value.value, Inherited):
                    own = self.scope.get_exact(self.function.arg_names[0])
                    s.value = ir.Expr.getattr(own, value.value.attribute, s.loc)

    def _drop_functions(self) -> None:
        """What is left of the functions that were inlined."""
        functions = [
            s
            for s in all_of(self.function)
            if isinstance(s, ir.Assign) and op_of(self._source(s.target)) == "make_function"
        ]
        names = {s.target.name for s in functions}
        for s in all_of(self.function):
            is_own = isinstance(s, ir.Assign) and (
                s.target.name in names or op_of(s.value) == "build_tuple"
            )
            if not is_own and names & {variable.name for variable in s.list_vars()}:
                what = "a function that is defined inside another is passed on"
                raise refusal(what, "call it where it is defined, or make it a method", s.loc)
        cells = {
            s.value.closure.name
            for s in functions
            if op_of(s.value) and s.value.closure is not None
        }
        for s in all_of(self.function):
            if not isinstance(s, ir.Assign):
                continue
            is_template = any(
                self._value(s.target) is f for f, key in templates.TEMPLATES if not key
            )
            if is_template or s.target.name in names | cells:
                s.value = ir.Const(None, s.loc)

    def _drop_messages(self) -> None:
        """An f-string that is raised need not be made: the run goes live, and makes it there."""
        for block in self.function.blocks.values():
            values = [
                s.value.value for s in block.find_insts(ir.Assign) if isinstance(s.value, ir.Global)
            ]
            if isinstance(last := block.terminator, ir.Raise) and any(v is str for v in values):
                block.body = [ir.StaticRaise(RuntimeError, ("it raises an error",), last.loc)]

    def _drop_errstates(self) -> None:
        """`with np.errstate(…)` only silences warnings, and compiled code gives none."""
        for block in self.function.blocks.values():
            for s in [s for s in block.body if isinstance(s, ir.EnterWith)]:
                call = self._source(s.contextmanager)
                is_quiet = op_of(call) == "call" and self._value(call.func) is np.errstate
                if not is_quiet or {self._value(v) for _, v in call.kws} - {"ignore", "warn"}:
                    raise refusal("a with statement does not compile", "take it out", s.loc)
                parts = call, self._source(call.func)
                for made in all_of(self.function):
                    if any(getattr(made, "value", None) is part for part in parts):
                        made.value = ir.Const(None, s.loc)
            block.body = [s for s in block.body if not isinstance(s, ir.EnterWith | ir.PopBlock)]
