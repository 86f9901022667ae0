"""Numba's compiler, without the steps that a kernel does not need.

Numba optimises each function three times and makes machine code of it, and then does that again in
each of its callers. Here a kernel is optimised once, together with all that it calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack
from numba.core.types.functions import BaseFunction

# These classes use Numba's private names, so a release that they were not tested with gets its own.
_LATEST_TESTED = (0, 68)
_UNUSED_PASSES = (
    # Kernels have no closures, array expressions, `with`, `raise` or loops over mixed tuples.
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "nopython_rewrites",
    "with_lifting",
    "Rewrite dynamic raises",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "inline_overloads",
    "nopython_supported_feature_validation",
    "ir_legalization",  # marks where each variable dies, which only reference counting needs
)
_call_types: dict[Any, Any] = {}


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _BranchingLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Its loops are too short to gain from being unrolled or put on vectors."""
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel that it is linked into is optimised instead."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(Compiler):
    library_class = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        state, (pipeline,) = self.state, super().define_pipelines()
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline.passes = [own for own in pipeline.passes if own[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        pipeline._ENFORCING = False  # or every step is followed by an analysis of all variables
        return [pipeline]


class _BranchingCompiler(_KernelCompiler):
    library_class = _BranchingLibrary


class _HelperCompiler(_KernelCompiler):
    library_class = _HelperLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find the code by its entry point, which must be a built-in but is never called.
        entry_point = list[None]().clear
        self.state.targetctx.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


IS_TESTED = numba.version_info.short <= _LATEST_TESTED
KERNEL_COMPILER = _KernelCompiler if IS_TESTED else Compiler
BRANCHING_COMPILER = _BranchingCompiler if IS_TESTED else Compiler
HELPER_COMPILER = _HelperCompiler if IS_TESTED else Compiler


@contextmanager
def remembering_calls() -> Iterator[None]:
    """Works out the type of each distinct call once, where Numba does so at every use.

    The caller holds Numba's lock, so no other compiling sees the change.
    """
    functions: Any = BaseFunction
    work_out = functions.get_call_type

    def recall(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        flags = ConfigStack.top_or_none()
        if keywords or flags is None or flags.nrt or flags.fastmath:  # which callees inherit
            return work_out(function, context, arguments, keywords)
        if (key := (function, *arguments)) not in _call_types:
            found = work_out(function, context, arguments, keywords)
            _call_types[key] = found, function._impl_keys[found.args]
        found, code = _call_types[key]
        function._impl_keys[found.args] = code
        return found

    functions.get_call_type = recall if IS_TESTED else work_out
    try:
        yield
    finally:
        functions.get_call_type = work_out
