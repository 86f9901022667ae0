"""The cache of compiled kernels, and compiling them side by side."""

import os
import subprocess
import sys

import numpy as np
import pytest

from heedful.compiled import machine_code
from heedful.compiled.compiling import Pinned, kernel
from heedful.compiled.machine_code import fingerprint
from heedful.compiled.vector_kernel import LANES
from heedful.families.fast.settings import CHANNELS

KERNELS = """
from heedful.compiled.compiling import kernel

@kernel
def pick(values, at):
    return values[at] + 1

@kernel
def count(values):
    return len(values)
"""
USE = """
import sys, numpy as np
from small import count, pick
print(pick(np.arange(3), 2), "numba" in sys.modules)
"""
on_linux = pytest.mark.skipif(not machine_code.IS_POSSIBLE, reason="Numba's own cache is used")


@pytest.fixture
def run(tmp_path):
    """Runs a program beside two small kernels, with a cache of its own."""
    (tmp_path / "small.py").write_text(KERNELS)

    def running(program, **settings):
        paths = os.pathsep.join([str(tmp_path), *sys.path])
        own = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": paths}
        environment = os.environ | own | {"PYTHONDONTWRITEBYTECODE": "1"} | settings
        done = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return running


@pytest.mark.parametrize("place", ["a_kernel.py", "text/a_kernel.py", "families/fast/a_kernel.py"])
def test_a_changed_kernel_is_noticed_at_any_depth(place, tmp_path):
    path = tmp_path / place
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("LANES = 1")
    before = fingerprint(tmp_path)
    path.with_name("engine.py").write_text("not a kernel")
    assert fingerprint(tmp_path) == before
    path.write_text("LANES = 2")
    assert fingerprint(tmp_path) != before


@on_linux
def test_a_cached_kernel_runs_without_numba_until_it_is_damaged_or_changed(run, tmp_path):
    assert run(USE) == ["3", "True"]
    out_of_bounds = "try: pick(np.arange(3), 3)\nexcept IndexError: print('checked')"
    assert run(USE + out_of_bounds) == ["3", "False", "checked"]
    (stored,) = (tmp_path / "cache").rglob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run(USE) == ["3", "True"]
    (tmp_path / "small.py").write_text(KERNELS.replace("+ 1", "+ 2"))
    assert run(USE) == ["4", "True"]


@on_linux
def test_code_is_kept_apart_by_the_package_and_by_the_settings_of_numba(run):
    asking = "from heedful.compiled import machine_code as m; import small\n"
    edition = "print(m.edition(small.pick.py_func))"
    editions = [
        run(asking + edition),
        run(asking + edition, NUMBA_CPU_NAME="generic"),
        run(asking + "m._SOURCES = b'other'\n" + edition),
        run(asking + edition, NUMBA_NUM_THREADS="1"),
    ]
    assert len({own for (own,) in editions}) == 3 and editions[0] == editions[3]


def test_a_kernel_runs_where_nothing_can_be_cached(run, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder is wanted")
    assert run(USE) == ["3", "True"]


@on_linux
def test_another_process_compiles_what_a_rehearsal_calls(run):
    program = """
import os, sys, numpy as np
from contextlib import contextmanager
from heedful.compiled import compiling, side_by_side
from small import count, pick

@contextmanager
def letting_the_helper_finish(jobs):
    with side_by_side.helping_with(jobs):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        yield

side_by_side.available_cores = lambda: 2
compiling.helping_with = letting_the_helper_finish
pinned = compiling.Pinned(count)
with compiling.rehearsal():
    print(pick(np.arange(3), 2), pinned(np.arange(3)))
print(pick(np.arange(3), 2), pinned(np.arange(3)), "numba" in sys.modules)
"""
    assert run(program) == ["None", "None", "3", "3", "False"]


@kernel
def total(values):
    found = 0.0
    for at in range(len(values)):
        found += values[at]
    return found


def test_each_type_and_layout_of_array_gets_code_of_its_own():
    values = np.arange(6)
    assert [total(own) for own in (values, values[::2], values / 2)] == [15, 6, 7.5]
    assert Pinned(total)(values) == 15


def test_the_vector_operations_are_as_wide_as_the_channels_of_fast():
    assert LANES == CHANNELS
