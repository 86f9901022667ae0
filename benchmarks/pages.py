"""Stores measurements, and writes them into the docs between a pair of markers."""

import json
import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
RESULTS, MODELS = ROOT / "benchmarks/results", ROOT / ".cache/benchmarks"


def stored(name: str) -> list[dict[str, Any]]:
    path = RESULTS / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def store(name: str, result: dict[str, Any]) -> None:
    print(result, flush=True)
    with (RESULTS / f"{name}.jsonl").open("a") as file:
        file.write(json.dumps(result) + "\n")


def record(name: str, figures: Any) -> None:
    """Keeps the latest figures of one part of the speed benchmark."""
    path = RESULTS / "costs.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(known | {name: figures}, indent=2) + "\n")


def publish(page: str, name: str, content: str) -> None:
    path = ROOT / page
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, found = pattern.subn(
        lambda marks: f"{marks[1]}{content}\n{marks[2]}", path.read_text("utf-8")
    )
    if not found:
        raise SystemExit(f"{page} has no marker for {name}.")
    path.write_text(text, "utf-8")
    print(content, end="\n\n")
