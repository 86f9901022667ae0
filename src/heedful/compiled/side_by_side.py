"""Other processes that compile some kernels while this one compiles the rest.

Most of Numba's work holds the GIL, so threads would not help. Each process takes the next kernel
that no other has begun. One that fails costs only time, since the caller compiles what is missing.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from heedful.compiled import machine_code
from heedful.compiled.declarations import Signature
from heedful.cores import available_cores

_MOST_HELPERS = 2  # three kernels take nearly all of the time
_COMMAND = "from heedful.compiled.side_by_side import help_with_jobs; help_with_jobs()"


@contextmanager
def helping_with(jobs: Sequence[tuple[Any, Signature]]) -> Iterator[None]:
    """`jobs` are kernels with their signatures. No helper outlives the block."""
    count = min(available_cores() - 1, len(jobs) - 1, _MOST_HELPERS)
    with ExitStack() as stack:
        if count > 0 and _can_help():
            with suppress(OSError):
                for _ in range(count):
                    _start(stack, pickle.dumps(jobs))
        yield


def _can_help() -> bool:
    """In a frozen program or an application server, `sys.executable` is not Python."""
    is_python = Path(sys.executable or "").name.startswith("python") and not hasattr(sys, "frozen")
    return is_python and machine_code.IS_POSSIBLE and machine_code.writable_folder() is not None


def _start(stack: ExitStack, jobs: bytes) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _COMMAND],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    stack.callback(process.wait)
    stack.callback(process.kill)
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(jobs)


def help_with_jobs() -> None:
    gc.disable()  # compiling makes millions of objects, and this process is brief
    for kernel, signature in pickle.load(sys.stdin.buffer):
        kernel.prepare(signature, wait=False)
