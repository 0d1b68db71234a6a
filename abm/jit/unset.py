"""numba reads a variable that was never set as 0. Where that may happen, this has it raise."""

import dis
import re
from types import CodeType
from typing import Any

from numba.core import analysis, ir

from freeriding.jit.fragments import primitive
from freeriding.jit.statements import assign, refresh


@primitive
def _require(is_set: bool) -> None:
    if not is_set:
        raise UnboundLocalError("a variable is read before it is set")


def guard_unset(function: Any) -> None:
    entry = function.blocks[min(function.blocks)]
    saved = _saved(function.func_id.code)
    for name in _maybe_unset(function.blocks):
        is_saved = re.split(r"\.|__\d", name)[0] in saved
        flag = assign(entry, 0, ir.Const(False, entry.loc), entry.loc)
        for block in function.blocks.values():
            for i, s in reversed(list(enumerate(block.body))):
                is_set = isinstance(s, ir.Assign) and s.target.name == name
                if is_set:
                    s.may_be_skipped = True  # So an array there may be needed on a later turn.
                    block.body.insert(i + 1, ir.Assign(ir.Const(True, s.loc), flag, s.loc))
                if is_saved and isinstance(getattr(s, "value", None), ir.Var):
                    continue
                mentions = [variable.name for variable in s.list_vars()].count(name)
                if mentions > (1 if is_set else 0):
                    check = assign(block, i, ir.Global("require", _require, s.loc), s.loc)
                    assign(block, i + 1, ir.Expr.call(check, [flag], (), s.loc), s.loc)
    refresh(function)


def _saved(code: CodeType) -> set[str]:
    """From Python 3.12, a comprehension copies its variable aside, whether or not it is set."""
    own = {s.argval for s in dis.get_instructions(code) if s.opname == "LOAD_FAST_AND_CLEAR"}
    return own.union(*(_saved(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _maybe_unset(blocks: Any) -> list[str]:
    uses, flow = analysis.compute_use_defs(blocks), analysis.compute_cfg_from_blocks(blocks)
    found = []
    for name in sorted(name for name in set().union(*uses.usemap.values()) if "$" not in name):
        unset = [min(blocks)]  # the blocks that a path reaches without setting it
        for label in unset:
            if name in uses.usemap[label]:
                found.append(name)
                break
            if name not in uses.defmap[label]:
                unset += [after for after, _ in flow.successors(label) if after not in unset]
    return found
