"""numba's compiler, without work that changes nothing in the machine code.

A policy becomes dozens of small functions, so the fixed cost of each one counts.
"""

from typing import Any

from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager


class Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """numba builds its optimizer for each mere declaration too, and most functions are."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                manager, builder = self._codegen._function_pass_manager()
                manager.run(function, builder)


class _Passes(PassManager):
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """numba also times each pass, and describes it for any profiler that may be listening."""
        step.analysis = self._analysis
        step.run_initialization(state)
        step.run_pass(state)
        step.run_finalizer(state)


class Compiler(compiler.Compiler):
    library: type[Library] = Library

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = self.library(target.codegen(), "freeriding")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)

    def define_pipelines(self) -> list[Any]:
        pipeline = _Passes("nopython")
        pipeline.passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state).passes
        self.adapt(pipeline)
        pipeline.finalize()
        return [pipeline]

    def adapt(self, pipeline: PassManager) -> None:
        """A subclass adds and drops passes here."""
