"""Python that numba cannot type, rewritten as Python that it can, before any types are known."""

import inspect
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import analysis, ir, ir_utils, postproc

from freeriding.jit import inlining
from freeriding.jit.refusals import refusal
from freeriding.jit.rules.sorting import sorted_by

_MOST_CALLS = 200  # of functions defined inside others; more means that one calls itself


class Inherited(NamedTuple):
    """Stands for `super().name`, which is the attribute of this name on `self`."""

    attribute: str


# Each of these takes the place of a call, and so may call a lambda where it stands.


def _keyed_max(items: Iterable[Any], key: Any) -> Any:
    rest = iter(items)
    best = next(rest)
    top = key(best)
    for item in rest:
        score = key(item)
        if score > top:
            best, top = item, score
    return best


def _keyed_min(items: Iterable[Any], key: Any) -> Any:
    rest = iter(items)
    best = next(rest)
    least = key(best)
    for item in rest:
        score = key(item)
        if score < least:
            best, least = item, score
    return best


def _keyed_sorted(items: Iterable[Any], key: Any, reverse: bool = False) -> list[Any]:
    listed, keys = list(items), []
    for item in listed:
        keys.append(key(item))
    return sorted_by(listed, keys, reverse)


def _keyed_sort(items: list[Any], key: Any, reverse: bool = False) -> None:
    items[:] = sorted(items, key=key, reverse=reverse)


def _strict_zip(first: Any, second: Any, strict: bool) -> Any:
    if strict and len(first) != len(second):
        raise ValueError("zip's operands have different lengths")
    return zip(first, second)  # noqa: B905


_TEMPLATES: dict[tuple[Any, str], Any] = {
    (max, "key"): _keyed_max,
    (min, "key"): _keyed_min,
    (sorted, "key"): _keyed_sorted,
    ("sort", "key"): _keyed_sort,
    (zip, "strict"): _strict_zip,
}
# What may take a generator, and where it stops reading
_STOPS = {any: True, all: False, next: "first"}
_STOPS |= dict.fromkeys([sum, max, min, list, sorted, Counter])


class Unfolder:
    def __init__(self, function: Any) -> None:
        self.function = function
        self.scope = next(iter(function.blocks.values())).scope

    def run(self) -> None:
        self._drop_errstates()
        for _ in range(_MOST_CALLS):
            self.function._definitions = ir_utils.build_definitions(self.function.blocks)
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
        self.function._definitions = ir_utils.build_definitions(self.function.blocks)
        postproc.PostProcessor(self.function).run()
        ir_utils.fixup_var_define_in_scope(self.function.blocks)
        _require_all_set(self.function)

    def _statements(self) -> list[Any]:
        return [s for block in self.function.blocks.values() for s in block.body]

    def _calls(self) -> Iterator[tuple[Any, int]]:
        for block in self.function.blocks.values():
            for i, statement in enumerate(block.body):
                if _op(getattr(statement, "value", None)) == "call":
                    yield block, i

    def _source(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self.function, variable)

    def _value(self, variable: Any) -> Any:
        """A constant, a global or a module's attribute. Otherwise None."""
        source = self._source(variable)
        if _op(source) == "getattr":
            return getattr(self._value(source.value), source.attr, None)
        return source.value if isinstance(source, ir.Const | ir.Global | ir.FreeVar) else None

    def _inline(self, block: Any, i: int) -> bool:
        statement = block.body[i]
        call, callee = statement.value, self._source(statement.value.func)
        if _op(callee) == "make_function":
            if call.kws or callee.defaults or len(call.args) != callee.code.co_argcount:
                what = "a function inside another has defaults or keywords"
                raise refusal(what, "make it a method", call.loc)
            is_generator = callee.code.co_flags & inspect.CO_GENERATOR
            consumer = self._consumer(statement) if is_generator else None
            cells = self._source(callee.closure).items if callee.closure is not None else ()
            namespace = self.function.func_id.func.__globals__
            pasted = inlining.paste(self.function, block, i, callee.code, namespace, cells)
            if is_generator:
                inlining.gather(self.function, block, *pasted, statement, _STOPS.get(consumer))
            return True
        name = self._value(call.func) or (callee.attr if _op(callee) == "getattr" else None)
        for keyword, _ in call.kws:
            template = next((t for k, t in _TEMPLATES.items() if k == (name, keyword)), None)
            if template:
                call.args = [callee.value, *call.args] if name == "sort" else call.args
                self._inline_template(template, block, i)
                return True
        return False

    def _inline_template(self, template: Any, block: Any, i: int) -> None:
        call = block.body[i].value
        try:
            given = inspect.signature(template).bind(*call.args, **dict(call.kws))
        except TypeError:
            what = "a call with these keywords does not compile"
            raise refusal(what, "pass one list, and only key= or reverse=", call.loc) from None
        given.apply_defaults()
        call.args, call.kws = list(given.arguments.values()), ()
        if not isinstance(call.args[-1], ir.Var):
            call.args[-1] = inlining.assign(block, i, ir.Const(call.args[-1], call.loc), call.loc)
            i += 1
        for inlined in inlining.paste(self.function, block, i, template.__code__, globals())[0]:
            for statement in inlined.body:  # A refusal should name the user's line.
                statement.loc = call.loc
                if isinstance(getattr(statement, "value", None), ir.Expr):
                    statement.value.loc = call.loc

    def _consumer(self, statement: Any) -> Any:
        """A generator is run at once, which is right only if it goes straight to what reads it."""
        name = statement.target.name
        users = [
            s.value
            for s in self._statements()
            if s is not statement and name in {v.name for v in s.list_vars()}
        ]
        is_passed = len(users) == 1 and _op(users[0]) == "call"
        if is_passed and (consumer := self._value(users[0].func)) in _STOPS:
            return consumer
        what = "a generator goes elsewhere than straight to sum, max, min, any, all or next"
        raise refusal(what, "use a list comprehension", statement.loc)

    def _name_attributes(self) -> None:
        """`super().name` and `entry["name"]` are attributes, under names that Python cannot have."""
        for block in self.function.blocks.values():
            for i, s in enumerate(block.body):
                value = getattr(s, "value", None)
                if isinstance(s, ir.SetItem) and isinstance(key := self._value(s.index), str):
                    block.body[i] = ir.SetAttr(s.target, repr(key), s.value, s.loc)
                elif _op(value) == "getitem" and isinstance(key := self._value(value.index), str):
                    s.value = ir.Expr.getattr(value.value, repr(key), s.loc)
                elif isinstance(value, ir.Global) and isinstance(value.value, Inherited):
                    own = self.scope.get_exact(self.function.arg_names[0])
                    s.value = ir.Expr.getattr(own, value.value.attribute, s.loc)

    def _drop_functions(self) -> None:
        """What is left of the functions that were inlined."""
        functions = [
            s
            for s in self._statements()
            if isinstance(s, ir.Assign) and _op(self._source(s.target)) == "make_function"
        ]
        names = {s.target.name for s in functions}
        for s in self._statements():
            is_own = isinstance(s, ir.Assign) and (
                s.target.name in names or _op(s.value) == "build_tuple"
            )
            if not is_own and names & {variable.name for variable in s.list_vars()}:
                what = "a function that is defined inside another is passed on"
                raise refusal(what, "call it where it is defined, or make it a method", s.loc)
        cells = {
            s.value.closure.name for s in functions if _op(s.value) and s.value.closure is not None
        }
        for s in self._statements():
            if isinstance(s, ir.Assign) and s.target.name in names | cells:
                s.value = ir.Const(None, s.loc)

    def _drop_errstates(self) -> None:
        """`with np.errstate(…)` only silences warnings, and compiled code gives none."""
        for block in self.function.blocks.values():
            for s in [s for s in block.body if isinstance(s, ir.EnterWith)]:
                call = self._source(s.contextmanager)
                is_quiet = _op(call) == "call" and self._value(call.func) is np.errstate
                if not is_quiet or {self._value(v) for _, v in call.kws} - {"ignore", "warn"}:
                    raise refusal("a with statement does not compile", "take it out", s.loc)
                parts = call, self._source(call.func)
                for made in self._statements():
                    if any(getattr(made, "value", None) is part for part in parts):
                        made.value = ir.Const(None, s.loc)
            block.body = [s for s in block.body if not isinstance(s, ir.EnterWith | ir.PopBlock)]


def _op(value: Any) -> str | None:
    return value.op if isinstance(value, ir.Expr) else None


def _require_all_set(function: Any) -> None:
    """numba reads a variable that was never set as 0."""
    blocks = function.blocks
    uses, flow = analysis.compute_use_defs(blocks), analysis.compute_cfg_from_blocks(blocks)
    for name in sorted(filter(str.isidentifier, set().union(*uses.usemap.values()))):
        unset = [min(blocks)]  # the blocks that a path reaches without setting it
        for label in unset:
            if name in uses.usemap[label]:
                reader = next(
                    s for s in blocks[label].body if name in {v.name for v in s.list_vars()}
                )
                what = f"{name.partition('__')[0]} may be read before it is set"
                raise refusal(what, "give it a value at the top of the function", reader.loc)
            if name not in uses.defmap[label]:
                unset += [after for after, _ in flow.successors(label) if after not in unset]
