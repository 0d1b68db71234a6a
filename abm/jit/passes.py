"""Compiler passes that refuse, or replace, whatever would not behave as it does in Python."""

import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numba import types
from numba.core import analysis, compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from freeriding.errors import CannotCompile
from freeriding.jit import fragments, rules
from freeriding.jit.objects import Field, ListView, Object
from freeriding.jit.rules import kind
from freeriding.model import keys, policy, rng

_HARMLESS = {
    *("build_tuple", "exhaust_iter", "getiter", "iternext", "pair_first", "pair_second"),
    *("null", "undef"),
}


class NeedsFloat(Exception):
    """An attribute that starts as an integer is given a float, so it must be laid out as one."""

    def __init__(self, attribute: str) -> None:
        self.attribute = attribute


def refuse(what: str, place: Any) -> NoReturn:
    raise CannotCompile(f"{what} ({Path(place.filename).name}, line {place.line})")


class Compiler(fragments.Compiler):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_NothingUnset, untyped_passes.InlineClosureLikes)
        pipeline.add_pass_after(_ByTheRules, typed_passes.NopythonTypeInference)
        dropped = (
            typed_passes.NopythonRewrites,  # fuses array expressions, across side effects too
            typed_passes.NoPythonSupportedFeatureValidation,  # takes any `.view` for NumPy's
        )
        pipeline.passes = [step for step in pipeline.passes if step[0] not in dropped]
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=False, analysis_only=True)
class _NothingUnset(FunctionPass):
    """numba reads a variable that was never set as 0."""

    _name = "freeriding_nothing_unset"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        uses = analysis.compute_use_defs(blocks)
        flow = analysis.compute_cfg_from_blocks(blocks)
        for name in sorted(filter(str.isidentifier, set().union(*uses.usemap.values()))):
            unset = [min(blocks)]  # the blocks that a path reaches without setting it
            for block in unset:
                if name in uses.usemap[block]:
                    refuse(f"{name} may be read before it is set", state.func_ir.loc)
                if name not in uses.defmap[block]:
                    unset += [after for after, _ in flow.successors(block) if after not in unset]
        return False


@register_pass(mutates_CFG=False, analysis_only=False)
class _ByTheRules(FunctionPass):
    _name = "freeriding_by_the_rules"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body: list[Any] = []
            for statement in block.body:
                body += _Statement(state, statement).checked()
            block.body = body
        if _habits(state.func_id.func) == {"guesses a dtype", "writes to a local array"}:
            refuse(
                "writing to a local array that may hold integers or floats does not compile; "
                "make it with np.zeros",
                state.func_ir.loc,
            )
        return True


def _habits(function: Any) -> set[str]:
    """What a function and those that it calls do, of two things that are safe only apart.

    A value that is a float here may be an integer live. NumPy then makes an array of integers
    from it, and truncates what is written there.
    """
    return vars(function).setdefault("habits", set())


class _Statement:
    def __init__(self, state: Any, statement: Any) -> None:
        self.state, self.statement = state, statement
        self.habits = _habits(state.func_id.func)
        self.before: list[Any] = []

    def checked(self) -> list[Any]:
        match s := self.statement:
            case ir.Assign(value=ir.Expr()):
                self.expression(s.value, self.type(s.target))
            case ir.Assign(value=ir.Var()):
                self.store([s.value], self.type(s.target))
            case ir.Assign(value=ir.Yield()):
                self.refuse("a generator does not compile")
            case ir.SetAttr():
                self.set_attribute(s)
            case ir.SetItem():
                self.set_item(s.target, s.index, s.value)
            case ir.StaticSetItem():
                self.set_item(s.target, s.index_var, s.value)
            case ir.Assign() | ir.Terminator() | ir.Del():
                pass
            case _:
                self.refuse(f"{type(s).__name__} does not compile")
        return [*self.before, self.statement]

    def type(self, variable: Any) -> Any:
        return self.state.typemap[variable.name]

    def refuse(self, what: str) -> NoReturn:
        refuse(what, self.statement.loc)

    def expression(self, e: Any, result: Any) -> None:
        match e.op:
            case "binop":
                self.apply(e.fn, [e.lhs, e.rhs])
            case "inplace_binop":
                self.apply(e.fn if self.type(e.lhs).mutable else e.immutable_fn, [e.lhs, e.rhs])
            case "unary":
                self.apply(e.fn, [e.value])
            case "call":
                self.call(e)
            case "getitem":
                self.index(e.value, e.index)
            case "static_getitem":
                if e.index_var is not None:
                    self.index(e.value, e.index_var)
            case "getattr":
                self.get_attribute(self.type(e.value), e.attr, result)
            case "cast":
                self.store([e.value], result)
            case "phi":
                self.store([v for v in e.incoming_values if isinstance(v, ir.Var)], result)
            case "build_list":
                self.store(e.items, result.dtype)
            case other if other not in _HARMLESS:
                self.refuse(f"{other.removeprefix('build_')} does not compile")

    def apply(self, operation: Any, operands: list[Any]) -> None:
        """Hold an operation to its rule, and call its replacement if it has one."""
        given = [self.type(operand) for operand in operands]
        kinds = [kind(operand) for operand in given]
        name = getattr(operation, "__name__", operation)
        if operation is operator.mul and isinstance(given[0], ListView):
            self.refuse("repeating a list attribute does not compile")
        if operation is np.asarray and isinstance(given[0], ListView):
            self.refuse("np.asarray of a list attribute does not compile; np.array does")
        try:
            replacement = rules.find(operation, kinds)
        except LookupError:
            self.refuse(f"{name}({', '.join(kinds)}) does not compile")
        if operation in (".append", ".fill"):
            self.store(operands[1:], given[0].dtype)
        if operation == ".fill":
            self.note_write(operands[0])
        makes_floats = kind(self.type(self.statement.target)) in rules.FLOATS
        if makes_floats and operation not in rules.ALWAYS_FLOAT and not rules.FLOATS & set(kinds):
            floats = [v for v, k in zip(operands, kinds, strict=True) if k.startswith("float")]
            if not any(isinstance(self.source(v), ir.Const) for v in floats):
                self.habits.add("guesses a dtype")
        if replacement is not None:
            state, place = self.state, self.statement.loc
            function = self.statement.target.scope.redefine("$replacement", place)
            state.typemap[function.name] = typed = types.Dispatcher(replacement)
            self.before.append(
                ir.Assign(ir.Global("replacement", replacement, place), function, place)
            )
            self.statement.value = call = ir.Expr.call(function, operands, (), place)
            plain = [types.unliteral(operand) for operand in given]
            state.calltypes[call] = state.typingctx.resolve_function_type(typed, plain, {})

    def source(self, variable: Any) -> Any:
        """The expression that a variable holds, or None if there may be several."""
        return ir_utils.guard(ir_utils.get_definition, self.state.func_ir, variable)

    def note_write(self, array: Any) -> None:
        if getattr(self.source(array), "op", None) != "getattr":
            self.habits.add("writes to a local array")

    def call(self, e: Any) -> None:
        function = self.type(e.func)
        if isinstance(function, types.Dispatcher):
            checked = function.dispatcher._compiler.pipeline_class is Compiler
            if not checked and function.dispatcher is not keys.keyed:
                self.refuse("a function defined inside another does not compile")
            self.habits |= _habits(function.dispatcher.py_func)
        elif isinstance(function, types.BoundFunction):
            method = self.source(e.func)
            if isinstance(function.this, Object):
                member: Any = function.this.members[method.attr]
                self.habits |= _habits(member.function.py_func)
            else:
                self.apply(f".{method.attr}", [method.value, *self.arguments(e)])
        elif isinstance(function, types.NamedTupleClass):
            self.apply(function.instance_class, self.arguments(e))
        elif not isinstance(function, types.ExceptionClass):
            key = getattr(function, "typing_key", function)
            if key not in (rng.each, policy.sole_best):
                self.apply(key, self.arguments(e))

    def arguments(self, e: Any) -> list[Any]:
        if e.vararg or any(name not in ("dtype", "start", "out") for name, _ in e.kws):
            self.refuse("a call with * or with these keywords does not compile")
        return [*e.args, *(value for _, value in e.kws)]

    def get_attribute(self, owner: Any, name: str, result: Any) -> None:
        if isinstance(owner, Object | types.Module | types.BaseNamedTuple):
            return
        measure = kind(owner) in rules.ARRAY and name in ("shape", "size", "ndim")
        if not measure and not isinstance(result, types.BoundFunction):
            self.refuse(f"{name} of a {kind(owner)} does not compile")

    def index(self, target: Any, index: Any) -> None:
        """Only plain indexes, since numba checks the bounds of no others."""
        items, by = self.type(target), self.type(index)
        several = isinstance(by, types.BaseTuple) and kind(items) in rules.ARRAY
        allowed = {"int"} if isinstance(items, ListView) else {"int", "slice"}
        indexable = isinstance(items, types.Array | types.List | types.BaseTuple)
        if not indexable or any(kind(part) not in allowed for part in (by if several else [by])):
            self.refuse(f"indexing a {kind(items)} by a {kind(by)} does not compile")

    def set_item(self, target: Any, index: Any, value: Any) -> None:
        self.index(target, index)
        items, given = self.type(target), self.type(value)
        if kind(items) in rules.FLOATS:
            self.note_write(target)
        pair = kind(items.dtype), kind(getattr(given, "dtype", given))
        if isinstance(items, ListView) and pair == ("int", "float"):
            raise NeedsFloat(items.attribute)
        if not isinstance(items, types.Array) or isinstance(items, ListView):
            self.store([value], items.dtype)
        elif pair[0] not in (pair[1], "float") and pair != ("int", "bool"):
            self.refuse(f"storing a {pair[1]} in a {kind(items)} does not compile")

    def set_attribute(self, s: Any) -> None:
        owner, given = self.type(s.target), self.type(s.value)
        field = owner.members[s.attr] if isinstance(owner, Object) else None
        if not isinstance(field, Field) or field.shared:
            self.refuse(f"{s.attr} is read-only or shared, so setting it does not compile")
        if field.type == types.none:
            self.refuse(f"{s.attr} starts as None, so setting it does not compile; start it at -1")
        if kind(field.type) not in rules.SCALAR:
            if not self.updates_itself(s):
                self.refuse(
                    f"replacing {s.attr} does not compile; for an array, write {s.attr}[:] = …"
                )
        elif (kind(field.type), kind(given)) == ("int", "float"):
            raise NeedsFloat(f"{owner.owner}.{s.attr}")
        else:
            self.store([s.value], field.type)

    def updates_itself(self, s: Any) -> bool:
        """Whether this is the last step of `self.x += …` on an array, which changes nothing."""
        value = self.source(s.value)
        if getattr(value, "op", None) != "inplace_binop":
            return False
        source = self.source(value.lhs)
        return getattr(source, "attr", None) == s.attr and source.value.name == s.target.name

    def store(self, values: Iterable[Any], slot: Any) -> None:
        """numba converts a value to the type of its place. Only int to float keeps the value."""
        for value in values:
            given = self.type(value)
            if isinstance(slot, types.Optional) and given == types.none:
                continue
            if kind(given) != kind(slot) and (kind(given), kind(slot)) != ("int", "float"):
                self.refuse(f"holding a {kind(given)} where a {kind(slot)} is does not compile")
