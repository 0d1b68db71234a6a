"""Functions that only compiled code calls, optimized as part of their caller.

numba optimizes each function alone first, and makes machine code that is never run. That is slow,
and it shapes loops for an unknown length before the caller can say that there are ten arms.
"""

import hashlib
from types import SimpleNamespace
from typing import Any

from numba import njit
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary

NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _Unfinished(JITCodeLibrary):
    # numba would note a Python environment in the machine code, and there is none to hold it.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Compiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Unfinished(target.codegen(), "fragment"), *rest)


def fragment(function: Any, pipeline_class: type[Compiler] = Compiler, **options: Any) -> Any:
    return njit(function, pipeline_class=pipeline_class, **NO_WRAPPERS, **options)


def primitive(function: Any) -> Any:
    """A part of a rule, in numba's own dialect. Nothing checks its indexes or its arithmetic."""
    return fragment(distinct(function), forceinline=True, _nrt=True)


def distinct(function: Any) -> Any:
    """Functions that share a name would share a symbol across cached libraries."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [getattr(c, "__qualname__", getattr(c, "__name__", c)) for c in cells]
    code = function.__code__
    function.__qualname__ += f"_{digest(code.co_firstlineno, code.co_code, code.co_names, names)}"
    return function


def digest(*parts: Any) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()
