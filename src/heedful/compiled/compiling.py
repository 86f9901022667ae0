"""The decorators of kernels, which live in files named ``*_kernel.py``.

Importing Numba takes longer than scoring a small file. So these only note what a function is, and
Numba hears of it when a kernel is first missing from the cache.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from heedful.compiled import machine_code
from heedful.compiled.declarations import Declared, Signature, declare, signature_of
from heedful.compiled.side_by_side import helping_with

Function = Callable[..., Any]


class _Rehearsal(threading.local):
    missing: "list[tuple[Kernel, Signature]] | None" = None


_rehearsal = _Rehearsal()


class Kernel:
    """A function called from Python. Its code is cached on disk."""

    def __init__(self, function: Function, role: str) -> None:
        self.py_func, self.role = function, role
        self._ready: dict[Signature, Function] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.for_arguments(arguments)(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernel_named, (self.py_func.__module__, self.py_func.__name__)

    @property
    def _numba_type_(self) -> Any:
        """Lets other compiled code call it."""
        return _compiler().dispatcher_of(self.py_func, self.role)._numba_type_

    @property
    def signatures(self) -> list[Signature]:
        """Those that are ready in this process."""
        return list(self._ready)

    def for_arguments(self, arguments: tuple[Any, ...]) -> Function:
        """The code for arguments of these types, which does not check them again."""
        signature = signature_of(arguments)
        is_ready = signature in self._ready or self._load(signature)
        if _rehearsal.missing is not None:
            _rehearsal.missing += [] if is_ready else [(self, signature)]
            return _do_nothing
        if not is_ready:
            self.prepare(signature)
        return self._ready[signature]

    def prepare(self, signature: Signature, *, wait: bool = True) -> None:
        """Loads or compiles it. Without `wait`, it is left to any process that has begun to."""
        with machine_code.turn_at(self.py_func, signature, wait=wait) as has_turn:
            if has_turn and signature not in self._ready and not self._load(signature):
                self._ready[signature] = _compiler().build(self.py_func, signature, self.role)

    def _load(self, signature: Signature) -> bool:
        if found := machine_code.load(self.py_func, signature):
            self._ready[signature] = found
        return found is not None


class Pinned:
    """A kernel for a caller whose arguments never change their types.

    Working those types out on every call takes as long as scoring a short text.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._compiled: Function = _do_nothing

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is _do_nothing:
            self._compiled = self._kernel.for_arguments(arguments)
        return self._compiled(*arguments)


@contextmanager
def rehearsal() -> Iterator[None]:
    """Compiles the kernels that the block calls side by side, when it ends.

    Inside it, kernels do nothing and return None, so give them no real work.
    """
    missing: list[tuple[Kernel, Signature]] = []
    _rehearsal.missing = missing
    try:
        yield
    finally:
        _rehearsal.missing = None
    # The largest go first, so that all end together. Those tend to take the most arrays.
    jobs = sorted(dict.fromkeys(missing), key=lambda job: -len(repr(job[1])))
    with helping_with(jobs):
        for wait in (False, True):
            for own, signature in jobs:
                own.prepare(signature, wait=wait)


def kernel(function: Function) -> Kernel:
    """One that runs without the GIL and never allocates, and so needs no reference counting."""
    return Kernel(function, "plain")


def branching_kernel(function: Function) -> Kernel:
    """One whose loops are short and full of branches, which is compiled to less code."""
    return Kernel(function, "branching")


def python_kernel(function: Function) -> Kernel:
    """One that keeps the GIL, since it reads Python's objects."""
    return Kernel(function, "python")


def blas_kernel(function: Function) -> Kernel:
    """One that calls `np.dot`, which needs reference counting."""
    return Kernel(function, "blas")


def helper(function: Function) -> Function:
    """A function that only kernels call."""
    return declare(function, "helper")


def inlined(function: Function) -> Function:
    """A helper that is small or hot enough to be copied into its callers."""
    return declare(function, "inlined")


def reordered(function: Function) -> Function:
    """A helper whose sums may be added up in any order, and so on whole vectors."""
    return declare(function, "reordered")


def merged(function: Function) -> Function:
    """A helper with a single caller. It is compiled as part of that caller, and so only once."""
    return Declared(declare(function, "merged"))


def intrinsic(function: Function) -> Function:
    """A helper that writes its own LLVM instructions, as with `numba.extending.intrinsic`."""
    return Declared(declare(function, "intrinsic"))


class _LateModule:
    """Is imported when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # tools that look through a module's names ask for these
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


# What an intrinsic needs of Numba.
types: Any = _LateModule("numba.core.types")
cgutils: Any = _LateModule("numba.core.cgutils")


def _compiler() -> Any:
    from heedful.compiled import compiler

    return compiler


def _kernel_named(module: str, name: str) -> Kernel:
    return getattr(import_module(module), name)


def _do_nothing(*arguments: Any) -> None:
    pass
