"""Numba's compiler, without the steps that a kernel does not need.

Numba optimises each function three times and makes machine code of it, and then does that again in
each of its callers. Here a kernel is optimised once, together with all that it calls.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# These classes use Numba's private names, so a release that they were not tested with gets its own.
_LATEST_TESTED = (0, 68)
_UNUSED_PASSES = ("inline_closure_likes", "nopython_rewrites")  # for closures and array expressions


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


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
        return [pipeline]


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
HELPER_COMPILER = _HelperCompiler if IS_TESTED else Compiler
