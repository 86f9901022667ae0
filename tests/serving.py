"""A real server on loopback."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    log: Path
    http: httpx.Client


@contextmanager
def serving(folder, *arguments):
    log = folder / "server.log"
    command = [sys.executable, "-m", "heedful", "serve", "--port", "0", *map(str, arguments)]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 240
            while not (address := re.search(r"http://\S+(?=\n)", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            with httpx.Client(base_url=address[0], trust_env=False, timeout=60) as http:
                yield Server(process, address[0], log, http)
        finally:
            process.kill()
