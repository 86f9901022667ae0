"""Clocks and memory gauges that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 3 else 1}f} s, {self.megabytes:,.0f} MB"


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cost_of(*arguments: object, **environment: str) -> Cost:
    """Wall time and peak memory of Python with these arguments."""
    command = [sys.executable, *map(str, arguments)]
    peak = 0
    start = time.perf_counter()
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, env=os.environ | environment, **silent) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    return Cost(time.perf_counter() - start, peak / 1e6)


def command_cost(*arguments: object, **environment: str) -> Cost:
    return cost_of("-m", "heedful", *arguments, **environment)
