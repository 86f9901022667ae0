"""The cache of compiled kernels, which loads them with LLVM alone.

Their code calls into two small C extensions of Numba's, which work without the rest of it. The
cache is in NUMBA_CACHE_DIR if that is set, or else beside the package, or else in the user's own.
"""

import ctypes
import hashlib
import json
import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

from heedful.compiled.declarations import Signature

Function = Callable[..., Any]
IS_POSSIBLE = sys.platform == "linux"  # the only system on which it has been run
_PACKAGE = Path(__file__).parents[1]
_HARMLESS_SETTINGS = ("NUMBA_CACHE_DIR", "NUMBA_DEBUG_CACHE", "NUMBA_NUM_THREADS")
_LOADING = threading.Lock()


class Code(NamedTuple):
    entry: str  # the names of the function that Python calls, and of Numba's variable for it
    environment: str
    needs: list[str]  # the symbols that it takes from the process
    content: bytes  # an object file


def fingerprint(package: Path) -> int:
    """A checksum of every kernel file, at any depth, and of how they are compiled."""
    paths = set(package.glob("compiled/*.py"))
    for folder, inner, names in os.walk(package):
        inner[:] = [name for name in inner if name not in ("__pycache__", "assets")]
        paths.update(Path(folder, name) for name in names if name.endswith("_kernel.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


@cache
def edition(function: Function) -> str:
    """Changes with the kernel's own file, with any that it could call, and with the machine."""
    own = b""
    with suppress(OSError):  # it was typed at a prompt
        own = Path(function.__code__.co_filename).read_bytes()
    return hashlib.sha256(_SOURCES + _surroundings() + own).hexdigest()[:16]


_SOURCES = fingerprint(_PACKAGE).to_bytes(4)  # as they were imported, whatever is edited later


@cache
def _surroundings() -> bytes:
    import llvmlite.binding as llvm
    import numpy as np

    settings = sorted(
        pair
        for pair in os.environ.items()
        if pair[0].startswith("NUMBA_") and pair[0] not in _HARMLESS_SETTINGS
    )
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell on some systems
        features = llvm.get_host_cpu_features().flatten()
    numba = (_numba_folder() / "_version.py").read_text()
    versions = sys.version, np.__version__, llvm.llvm_version_info, numba
    return repr((versions, settings, llvm.get_host_cpu_name(), features)).encode()


def _numba_folder() -> Path:
    found = find_spec("numba")
    assert found and found.origin
    return Path(found.origin).parent


def _folders() -> list[Path]:
    chosen, users = (os.environ.get(name) for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"))
    folders = [_PACKAGE / "compiled/__pycache__"]
    with suppress(RuntimeError):  # the user has no home
        folders.append(Path(users or Path.home() / ".cache", "heedful/kernels"))
    return [Path(chosen, "heedful")] if chosen else folders


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "writable").open("wb").close()
            return folder
    return None


def _name(function: Function, signature: Signature) -> str:
    digest = hashlib.sha256(f"{edition(function)}{signature}".encode()).hexdigest()
    return f"{function.__name__}-{digest[:24]}"


@contextmanager
def turn_at(function: Function, signature: Signature, *, wait: bool) -> Iterator[bool]:
    """Keeps two threads or processes from compiling one kernel. Gives whether the turn was had."""
    with ExitStack() as stack:
        has_turn = True
        if IS_POSSIBLE and (folder := writable_folder()):
            import fcntl

            try:
                lock = stack.enter_context(
                    (folder / f"{_name(function, signature)}.lock").open("w")
                )
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # a fork may hold it open
            except OSError as error:  # where a disk has no locks, both compile
                has_turn = not isinstance(error, BlockingIOError)
        yield has_turn


def save(function: Function, signature: Signature, code: Code) -> None:
    if not (folder := writable_folder()):
        return
    body = json.dumps(code[:-1]).encode() + b"\n" + code.content
    path = folder / f"{_name(function, signature)}.kernel"
    partial = path.with_suffix(f".{os.getpid()}.partial")
    with suppress(OSError):  # a full disk only means compiling again
        try:
            partial.write_bytes(hashlib.sha256(body).digest() + body)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def load(function: Function, signature: Signature) -> Function | None:
    """None unless a whole copy of its code is cached, and this process has all that it needs."""
    if os.environ.get("NUMBA_DEBUG_CACHE", "0") != "0":  # as Numba's own cache does
        print(f"[cache] looking for {_name(function, signature)}")
    for folder in _folders() if IS_POSSIBLE else ():
        with suppress(OSError):
            stored = (folder / f"{_name(function, signature)}.kernel").read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                names, _, content = stored[32:].partition(b"\n")
                with _LOADING:
                    return _linked(function, Code._make([*json.loads(names), content]))
    return None


def _linked(function: Function, code: Code) -> Function | None:
    import llvmlite.binding as llvm

    helpers, functions = _extension("_helperlib"), _extension("_dynfunc")
    known = helpers.c_helpers | functions.c_helpers
    for name in code.needs:
        if name.startswith("numba_") and (address := known.get(name.removeprefix("numba_"))):
            llvm.add_symbol(name, address)
        elif hasattr(ctypes.pythonapi, name):
            llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
        else:
            return None
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.content))
    engine.finalize_object()
    environment = functions.Environment(function.__globals__)
    place = engine.get_global_value_address(code.environment)
    ctypes.c_void_p.from_address(place).value = id(environment)
    address, module = engine.get_function_address(code.entry), sys.modules[function.__module__]
    return functions.make_function(module, function.__name__, "", address, environment, (engine,))


@cache
def _extension(name: str) -> Any:
    """One of Numba's, without running the package's `__init__`."""
    if found := sys.modules.get(f"numba.{name}"):
        return found
    paths = (_numba_folder() / f"{name}{suffix}" for suffix in EXTENSION_SUFFIXES)
    spec = spec_from_file_location(f"numba.{name}", next(filter(Path.exists, paths)))
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    if "numba" not in sys.modules:  # so that a later import of Numba binds it as usual
        sys.modules.pop(spec.name, None)
    return module
