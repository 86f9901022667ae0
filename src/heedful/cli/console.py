"""Writes to the terminal. Whatever came from a user is shown as text, never obeyed."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from heedful.records import Section

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 15  # between lines of progress, where there is no terminal


def inert(text: object) -> str:
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if on_terminal else 200,
    )


def note(message: str, style: str | None = None) -> None:
    """To standard error."""
    if sys.stderr.isatty():
        console(stderr=True).print(inert(message), style=style, soft_wrap=True)
    else:
        print(inert(message), file=sys.stderr)


def say(message: str = "") -> None:
    print(inert(message))


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_sections(sections: Iterable[Section]) -> None:
    from rich import box
    from rich.table import Table

    from heedful.report.sections import cell, text_columns

    for section in sections:
        say()
        if caption := ". ".join(filter(None, (section.title, section.summary))):
            say(caption)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        used = [
            at for at in range(len(section.columns)) if any(cell(row[at]) for row in section.rows)
        ]
        for at in used:
            justify: Any = "left" if text_columns(section)[at] else "right"
            table.add_column(inert(section.columns[at]), justify=justify, overflow="fold")
        for row in section.rows:
            table.add_row(*(inert(cell(row[at])) for at in used))
        if used:
            console().print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """Yields a function of what is being done, and how much of it is, if that is known."""
    if not sys.stderr.isatty():
        due = time.monotonic() + _QUIET_SECONDS

        def log(task: str, done: float | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                note(task if done is None else f"{task}: {done:.0%}")
                due = time.monotonic() + _QUIET_SECONDS

        yield log
        return
    from rich import progress

    columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    columns += [progress.TaskProgressColumn(), progress.TimeElapsedColumn()]
    with progress.Progress(
        *columns, console=console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task_id = bar.add_task("starting", total=None)
        yield lambda task, done: bar.update(
            task_id, description=inert(task), completed=done, total=None if done is None else 1
        )
