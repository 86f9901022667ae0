"""Hands kernels and their helpers to Numba. It is imported only when there is one to compile."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, register_jitable

from heedful.compiled import declarations, machine_code
from heedful.compiled.declarations import Declared, Signature
from heedful.compiled.pipelines import (
    BRANCHING_COMPILER,
    HELPER_COMPILER,
    IS_TESTED,
    KERNEL_COMPILER,
    remembering_calls,
)

Function = Callable[..., Any]

# Kernels never allocate, so reference counting, which costs an atomic write a call, is off.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Registered as jitable, a helper gets no Python wrapper, and is not compiled again for each
# constant that it is passed.
_HELPER_OPTIONS = _OPTIONS | {"pipeline_class": HELPER_COMPILER}
_ROLES = {
    "helper": register_jitable(**_HELPER_OPTIONS),
    "inlined": register_jitable(forceinline=True, **_HELPER_OPTIONS),
    "reordered": register_jitable(forceinline=True, fastmath={"reassoc", "contract"}, **_OPTIONS),
    "merged": numba.njit(inline="always", **_OPTIONS),
    "intrinsic": intrinsic,
}
_KERNELS: dict[str, dict[str, Any]] = {
    "plain": {"pipeline_class": KERNEL_COMPILER, "nogil": True},
    "branching": {"pipeline_class": BRANCHING_COMPILER, "nogil": True},
    "python": {"pipeline_class": BRANCHING_COMPILER, "nogil": False},
    "blas": {"_nrt": True, "nogil": True},
}
_registered: dict[Function, Any] = {}


def build(function: Function, signature: Signature, role: str) -> Function:
    """Compiles a kernel, and caches its code."""
    with global_compiler_lock, remembering_calls():
        dispatcher, kinds = dispatcher_of(function, role), numba_types(signature)
        entry_point = dispatcher.compile(kinds)
        if _stands_alone(role):
            machine_code.save(function, signature, _code_of(dispatcher.overloads[kinds]))
        return entry_point


@global_compiler_lock
def dispatcher_of(function: Function, role: str) -> Any:
    register_helpers(function)
    return _dispatcher(function, role)


@global_compiler_lock
def register_helpers(caller: Function) -> None:
    """Tells Numba of those declared so far, and puts its objects in place of their stand-ins."""
    while declarations.helpers:
        function, role = declarations.helpers.pop()
        _registered[function] = _ROLES[role](function)
    modules = {id(own.__globals__): own.__globals__ for own in (caller, *_registered)}
    for names in modules.values():
        for name, value in list(names.items()):
            if type(value) is Declared and value.function in _registered:
                names[name] = _registered[value.function]


def numba_types(signature: Signature) -> tuple[Any, ...]:
    return tuple(map(_numba_type, signature[1:]))


def _numba_type(kind: Any) -> Any:
    if not isinstance(kind, tuple):
        return types.none if kind is type(None) else numba.from_dtype(np.dtype(kind))
    if isinstance(kind[0], np.dtype):
        dtype, dimensions, layout, writeable = kind
        return types.Array(numba.from_dtype(dtype), dimensions, layout, readonly=not writeable)
    return types.BaseTuple.from_types(numba_types(kind), kind[0])


def _stands_alone(role: str) -> bool:
    """Whether its code can be loaded without Numba. If not, Numba's own cache keeps it."""
    return IS_TESTED and machine_code.IS_POSSIBLE and role != "blas"


@cache
def _dispatcher(function: Function, role: str) -> Any:
    function.__qualname__ += f"_{machine_code.edition(function)}"  # which names Numba's files
    dispatcher: Any = numba.njit(**(_OPTIONS | _KERNELS[role]))(function)
    if not _stands_alone(role):
        with suppress(RuntimeError):  # no folder can be written to
            dispatcher._cache = FunctionCache(function)
    return dispatcher


def _code_of(result: Any) -> machine_code.Code:
    module = result.library._final_module
    needs = [
        value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration and not value.name.startswith("llvm.")
    ]
    entry, environment = result.fndesc.llvm_cpython_wrapper_name, result.fndesc.env_name
    return machine_code.Code(entry, environment, needs, result.library._get_compiled_object())
