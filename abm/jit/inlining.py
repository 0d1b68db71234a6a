"""Pastes a lambda, a comprehension or a generator in place of its call.

numba's own inliner rewrites what it pastes, and refuses a generator.
"""

import dis
import inspect
from collections.abc import Sequence
from types import CellType, CodeType, FunctionType
from typing import Any

from numba.core import compiler, ir, ir_utils

from freeriding.jit.statements import assign


def without_handlers(code: CodeType) -> CodeType:
    """From Python 3.12, numba takes some comprehensions for try blocks. Real ones are refused."""
    has_with = any(step.opname == "WITH_EXCEPT_START" for step in dis.get_instructions(code))
    is_generator = code.co_flags & inspect.CO_GENERATOR
    return code if has_with or is_generator else code.replace(co_exceptiontable=b"")


def split(function: Any, block: Any, i: int) -> int:
    """Move the statements from i on to a new block, and give its label."""
    label = max(function.blocks) + 1
    rest = function.blocks[label] = ir.Block(block.scope, block.loc)
    block.body, rest.body = block.body[:i], block.body[i:]
    return label


def paste(
    function: Any, block: Any, i: int, code: CodeType, namespace: Any, cells: Sequence[Any]
) -> tuple[list[Any], int]:
    """Replace the call in statement i. Gives the new blocks, and the next one's label."""
    call = block.body.pop(i)
    after = split(function, block, i)
    closure = tuple(CellType(None) for _ in cells)
    callee = compiler.run_frontend(
        FunctionType(without_handlers(code), namespace, None, None, closure)
    )
    blocks = ir_utils.add_offset_to_labels(callee.blocks, after + 1)
    names = {v.name for b in blocks.values() for s in b.body for v in s.list_vars()}
    renamed = {name: block.scope.redefine(f"{name}__{after}", call.loc) for name in names}
    ir_utils.replace_vars(blocks, renamed)

    for pasted in blocks.values():
        pasted.scope = block.scope
        for s in pasted.find_insts(ir.Assign):
            if isinstance(s.value, ir.Arg):
                s.value = call.value.args[s.value.index]
            elif isinstance(s.value, ir.FreeVar):
                s.value = cells[s.value.index]
            elif isinstance(s.value, ir.Expr) and s.value.op == "cast":
                s.value = s.value.value
        if isinstance(last := pasted.body[-1], ir.Return):
            pasted.body[-1:] = (
                ir.Assign(last.value, call.target, last.loc),
                ir.Jump(after, last.loc),
            )
    block.append(ir.Jump(min(blocks), call.loc))
    function.blocks.update(blocks)
    return list(blocks.values()), after


def gather(function: Any, before: Any, blocks: list[Any], after: int, call: Any, stop: Any) -> None:
    """Make a pasted generator fill a list, which is then the value of its call.

    stop: True or False to end at the first item of that truth, "first" to end at once, or None.
    """
    place = call.loc
    items = assign(before, -1, ir.Expr.build_list([], place), place)
    function.blocks[after].body.insert(0, ir.Assign(items, call.target, place))
    for block in blocks:
        block.body = [s for s in block.body if getattr(s, "target", None) is not call.target]
    block, i = next(
        (block, i)
        for block in blocks
        for i, s in enumerate(block.body)
        if isinstance(getattr(s, "value", None), ir.Yield)
    )
    statement, item = block.body[i], block.body[i].value.value
    append = assign(block, i, ir.Expr.getattr(items, "append", place), place)
    statement.value = ir.Expr.call(append, [item], (), place)
    if stop is not None:
        rest = split(function, block, i + 2)
        truth = assign(block, i + 2, ir.Global("bool", bool, place), place)
        found = assign(block, i + 3, ir.Expr.call(truth, [item], (), place), place)
        branch = ir.Branch(found, *((after, rest) if stop else (rest, after)), place)
        block.body[i + 2 :] = (
            [ir.Jump(after, place)] if stop == "first" else [*block.body[i + 2 :], branch]
        )
