"""Drops the branches of a kernel that its flags rule out.

numba would drop them too, but only after several slow passes over them. Most policies need only
three of the seven branches.
"""

import ast
import functools
import inspect
from types import CodeType, FunctionType
from typing import Any

_source = functools.cache(inspect.getsourcelines)  # An upgrade may replace the file at any time.


@functools.cache
def pruned(template: Any, **flags: bool) -> FunctionType:
    """The function with these globals as constants, so that Python leaves out its dead code."""

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            if name.id not in flags:
                return name
            return ast.copy_location(ast.Constant(flags[name.id]), name)

    lines, first = _source(template)
    tree = ast.increment_lineno(ast.parse("".join(lines)), first - 1)
    module = compile(Substitute().visit(tree), template.__code__.co_filename, "exec")
    (code,) = (constant for constant in module.co_consts if isinstance(constant, CodeType))
    return FunctionType(code, template.__globals__)
