"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

_SPECIAL = re.compile(r"[\\`*\[\]<>|&]")


def plain(text: object) -> str:
    return _SPECIAL.sub(r"\\\g<0>", "".join(c if c.isprintable() else " " for c in str(text)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is text, and the rest are numbers."""
    lines = [
        map(plain, header),
        ["---"] + ["--:"] * (len(header) - 1),
        *(map(plain, row) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
