"""The server under wrk's load, beside an empty route: python -m benchmarks.load DATA_FOLDER"""

import argparse
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from fastapi import FastAPI

from benchmarks.pages import publish
from benchmarks.speed import distinct_rows
from heedful.report.markdown import table

ROUTE = "/v1alpha1/comments:analyze"
_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.status + errors.timeout + errors.connect + errors.read + errors.write
  print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""
empty = FastAPI()


@empty.post(ROUTE)
async def nothing() -> dict[str, str]:
    return {}


@contextmanager
def listening(*command: str) -> Iterator[tuple[psutil.Popen, int]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with psutil.Popen([sys.executable, "-m", *command, "--port", str(port)]) as server:
        try:
            while server.poll() is None and not any(
                c.status == "LISTEN" for c in server.net_connections()
            ):
                time.sleep(0.2)
            yield server, port
        finally:
            server.terminate()


def under_load(
    server: psutil.Popen, port: int, folder: Path, seconds: int
) -> tuple[list[float], list[float]]:
    """Requests a second, the 99th percentile in ms and failures; and each second's megabytes."""
    command = [
        "wrk",
        "-t1",
        "-c16",
        f"-d{seconds}s",
        "-s",
        str(folder / "load.lua"),
        f"http://127.0.0.1:{port}{ROUTE}",
        "--",
        str(folder / "bodies"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        memory = []
        while wrk.poll() is None:
            time.sleep(1)
            memory.append(server.memory_info().rss / 1e6)
        return list(map(float, re.split("RESULT", wrk.communicate()[0])[1].split())), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=int, default=300)
    arguments = parser.parse_args()
    asked = {"requestedAttributes": {"TOXICITY": {}}, "languages": ["en"]}
    bodies = [
        json.dumps({"comment": {"text": text}, **asked})
        for text in distinct_rows(arguments.data)["text"]
        if text
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "load.lua").write_text(_SCRIPT)
        (folder / "bodies").write_text("\n".join(bodies))
        with listening(
            "uvicorn", "benchmarks.load:empty", "--no-access-log", "--log-level", "warning"
        ) as running:
            (floor, _, _), _ = under_load(*running, folder, 10)
        with listening("heedful", "serve") as running:
            (rate, slowest, failed), memory = under_load(*running, folder, arguments.seconds)
    rows = [
        ["Requests a second", f"{rate:,.0f}"],
        ["As a share of an empty FastAPI route's", f"{rate / floor:.2f}"],
        ["99th percentile", f"{slowest:.1f} ms"],
        ["Failed requests", f"{failed:.0f}"],
        [
            f"Memory after {len(memory) // 10} s, and after {arguments.seconds} s",
            f"{memory[len(memory) // 10]:.0f} MB, {memory[-1]:.0f} MB",
        ],
    ]
    publish("docs/serving.md", "load", table(["Measure", "heedful serve"], rows))


if __name__ == "__main__":
    main()
