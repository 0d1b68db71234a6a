"""The compiler for users' code: numba's, with every operation held to the rules."""

import functools
from typing import Any

from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from freeriding.jit import fragments, refusals
from freeriding.jit.checking import Checker, WereIntegers
from freeriding.jit.declared import Declared
from freeriding.jit.flow import Flow
from freeriding.jit.inference import Ruled
from freeriding.jit.matching import Matcher
from freeriding.jit.rewriting import rewrite
from freeriding.jit.unfolding import Unfolder


def by_the_rules(function: Any) -> Any:
    """A plain function as a compiled one that does just the same, or is refused."""
    return fragments.fragment(function, Compiler, boundscheck=True, forceinline=True, _nrt=True)


@functools.cache
def _replacement(function: Any) -> Any:
    return by_the_rules(fragments.distinct(function))


class Compiler(fragments.Compiler):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_Unfold, untyped_passes.IRProcessing)
        pipeline.add_pass_after(_InferByTheRules, typed_passes.NopythonTypeInference)
        dropped = (
            untyped_passes.WithLifting,
            untyped_passes.InlineClosureLikes,
            untyped_passes.RewriteSemanticConstants,  # takes a deque for a tuple of three
            untyped_passes.LiteralUnroll,
            untyped_passes.LiteralPropagationSubPipelinePass,
            typed_passes.NopythonTypeInference,
            typed_passes.NopythonRewrites,  # fuses array expressions, across side effects too
            typed_passes.NoPythonSupportedFeatureValidation,  # takes any `.view` for NumPy's
        )
        pipeline.passes = [step for step in pipeline.passes if step[0] not in dropped]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except (NumbaError, UnsupportedBytecodeError) as error:
            code = function.__code__
            place = getattr(error, "loc", None) or ir.Loc(code.co_filename, code.co_firstlineno)
            raise refusals.placed(error, place) from error


@register_pass(mutates_CFG=True, analysis_only=False)
class _Unfold(FunctionPass):
    _name = "freeriding_unfold"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        Unfolder(state.func_ir).run()
        Declared(state).settle_tests_for_none()
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _InferByTheRules(FunctionPass):
    _name = "freeriding_infer_by_the_rules"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        Declared(state).type_empty_lists()
        matcher = Matcher(state.typingctx, _replacement)
        while True:
            state.typemap, state.return_type, state.calltypes, _ = (
                typed_passes.type_inference_stage(
                    Ruled(matcher), state.targetctx, state.func_ir, state.args, None
                )
            )
            checker = Checker(Flow(state.func_ir, state.typemap), matcher, state.func_id.func)
            try:
                checker.run()
            except WereIntegers:  # Some constants are now floats, so the types have changed.
                continue
            rewrite(state, checker)
            return True
