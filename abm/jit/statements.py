"""Small things to ask of, and do to, numba's statements."""

from typing import Any

from numba.core import ir, ir_utils


def op_of(value: Any) -> str | None:
    """What kind of expression it is, such as "call" or "getattr". None if it is no expression."""
    return value.op if isinstance(value, ir.Expr) else None


def refresh(function: Any) -> None:
    """After its statements have changed, so that `definition` stays true."""
    function._definitions = ir_utils.build_definitions(function.blocks)


def definition(function: Any, variable: Any) -> Any:
    """The expression that a variable holds, or None if there may be several."""
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def all_of(function: Any) -> list[Any]:
    return [statement for block in function.blocks.values() for statement in block.body]


def assign(block: Any, i: int, value: Any, place: Any) -> Any:
    """Put a value in a new variable, before statement i."""
    variable = block.scope.redefine("$added", place)
    block.body.insert(i, ir.Assign(value, variable, place))
    return variable
