"""Do the hot loops of `fast` use vector instructions? python -m benchmarks.vectors MODEL

It compiles the kernels for each instruction set of this machine's architecture, reads the assembly,
and fails if a loop lacks its instruction. Where the processor has that set, it also scores some
texts with it. For NEON, run it with an ARM Python, which may be under qemu-user.
"""

import argparse
import json
import os
import pickle
import platform
import re
import subprocess
import sys
import tempfile
import warnings
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
import polars as pl

import heedful
from benchmarks.pages import RESULTS, ROOT, publish
from heedful.compiled.compiler import dispatcher_of, numba_types
from heedful.families.fast.scoring_kernel import score_texts
from heedful.report.markdown import table
from heedful.text.mending_kernel import any_suspect

STORED = RESULTS / "vectors.json"
_AVX2 = "+ssse3,+avx2,+fma"


class Target(NamedTuple):
    machine: str
    processor: str
    features: str
    register: str  # the pattern of a vector register


TARGETS = {
    "AVX2": Target("x86_64", "haswell", _AVX2, r"%[xy]mm"),
    "AVX-512": Target("x86_64", "icelake-server", f"{_AVX2},+avx512f,+avx512bw", r"%[xyz]mm"),
    "NEON": Target("aarch64", "neoverse-n1", "+neon", r"\b(v\d+\.\d+[bhsd]|q\d+)\b"),
}
# Each loop's kernel, and the instruction that does its work, on each target in order.
LOOPS = {
    "Looking for HTML and mojibake": (
        any_suspect,
        (r"vpcmpeqb.*%ymm", r"vpcmp\w*b.*%[yz]mm.*%k", r"cmeq.*\.(8|16)b"),
    ),
    "A piece's table rows": (
        score_texts,
        (r"vpmullw.*%ymm", r"vpmullw.*%zmm", r"(mul|mla)\s.*\.8h"),
    ),
    "The weighted sum": (
        score_texts,
        (r"vcvtdq2ps.*%ymm", r"vcvtdq2ps.*%zmm", r"scvtf.*\.4s"),
    ),
    "Dot products": (
        score_texts,
        (r"vaddps.*%ymm", r"vaddps.*%zmm", r"fadd.*\.4s"),
    ),
}


def blocks_of(assembly: str) -> list[list[str]]:
    """Runs of instructions with no label or jump inside them."""
    blocks: list[list[str]] = [[]]
    for line in map(str.strip, assembly.splitlines()):
        if line and not line.endswith(":") and line[0] != ".":
            blocks[-1].append(line)
        if line.endswith(":") or re.match(r"(j\w+|b|b\.\w+|[ct]bn?z|ret\w?)\b", line):
            blocks.append([])
    return blocks


def inspect(name: str, signatures: dict[str, Any]) -> dict[str, str]:
    """In a process that compiles for this target. Gives each loop's share of vector steps."""
    found = {}
    for loop, (kernel, markers) in LOOPS.items():
        compiler = dispatcher_of(kernel.py_func, kernel.role)
        compiler.compile(types := numba_types(signatures[kernel.py_func.__name__]))
        assembly = compiler.inspect_asm(types).partition("\n_ZN7cpython")[0]  # without the wrapper
        marks = re.compile(markers[list(TARGETS).index(name)]).match
        block = max(blocks_of(assembly), key=lambda lines: sum(map(bool, map(marks, lines))))
        if not any(map(marks, block)):
            raise SystemExit(f"{loop} does not use vectors on {name}.")
        vectors = sum(bool(re.search(TARGETS[name].register, line)) for line in block)
        found[loop] = f"{vectors} of {len(block)}"
    return found


def score(model: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model's version and scores, and the types that its kernels were given."""
    texts = pl.read_csv(ROOT / "examples/comments.csv")["text"].to_list()
    loaded = heedful.load(model, threads=1)
    with warnings.catch_warnings(action="ignore"):
        scores = loaded.predict_proba(texts)[:, -1].round(9).tolist()
    signatures = {kernel.py_func.__name__: kernel.signatures[0] for kernel, _ in LOOPS.values()}
    return {"model": loaded.version, "scores": scores}, signatures


def check(name: str, model: str) -> dict[str, Any]:
    """Numba takes its target from the environment, once for each process."""
    target, present = TARGETS[name], llvm.get_host_cpu_features()
    runs = name == "NEON" or all(present.get(own[1:]) for own in target.features.split(","))
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"NUMBA_CPU_NAME": target.processor, "NUMBA_CPU_FEATURES": target.features}
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.vectors", model, "--inside", name],
            input=pickle.dumps(None if runs else score(model)[1]),
            env=os.environ | settings | {"NUMBA_CACHE_DIR": scratch},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout)


def write_table(results: dict[str, Any]) -> None:
    """Scores are set against those of AVX2, for the same model."""

    def gap(name: str) -> str:
        own, first = results[name], results.get("AVX2", {})
        if "scores" not in own or own["model"] != first.get("model"):
            return "not run"
        return f"{np.abs(np.subtract(own['scores'], first['scores'])).max():.1g}"

    names = [name for name in TARGETS if name in results]
    lines = [[loop, *(results[name]["loops"][loop] for name in names)] for loop in LOOPS]
    lines.append(["Largest gap from the probabilities of AVX2", *map(gap, names)])
    publish("docs/benchmarks.md", "vectors", table(["Loop", *names], lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a `fast` model")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        signatures = pickle.load(sys.stdin.buffer)  # given if this processor cannot run the code
        scored, signatures = ({}, signatures) if signatures else score(arguments.model)
        print(json.dumps({"loops": inspect(arguments.inside, signatures), **scored}))
        return
    results = json.loads(STORED.read_text()) if STORED.exists() else {}
    for name, target in TARGETS.items():
        if target.machine == platform.machine():
            results[name] = check(name, arguments.model)
    STORED.write_text(json.dumps(results) + "\n")
    write_table(results)


if __name__ == "__main__":
    main()
