"""The command line: one thin file for each command. Heavy imports happen inside a command."""

import gc
import os
import sys
import warnings
from copy import copy
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.main import get_command

from heedful.cli.console import note, showing_notes
from heedful.cli.options import as_flag
from heedful.errors import HeedfulError, HeedfulWarning, as_keyword, spell_options
from heedful.version import __version__

_COMMANDS = (
    "train predict explain evaluate diff audit threshold cascade prevalence regress compare tune"
    " reproduce serve suggest label"
).split()

app = typer.Typer(
    help="Train, test and serve explainable classifiers for short texts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in _COMMANDS:
    app.command()(getattr(import_module(f"heedful.cli.{_name}"), _name))
for _name in ("data", "feedback"):
    app.add_typer(getattr(import_module(f"heedful.cli.{_name}"), _name), name=_name)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"heedful {__version__}")
        raise typer.Exit


@cache
def _parser(command: str | None) -> Any:
    """For one command, or for all. Building all of them takes longer than many commands do."""
    own = copy(app)
    if command:
        own.registered_commands = [app.registered_commands[_COMMANDS.index(command)]]
        own.registered_groups = []
    return get_command(own)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a terminal may lack emoji
    with warnings.catch_warnings(), showing_notes():
        warnings.simplefilter("default", HeedfulWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}", "yellow")
        spell_options(as_flag)
        try:
            first = next(iter(sys.argv[1:] if arguments is None else arguments), None)
            _parser(first if first in _COMMANDS else None)(arguments, prog_name="heedful")
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except HeedfulError as error:
            note(f"Error: {error}", "red")
            sys.exit(2)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            note(f"Error: {place}{error.strerror or error}.", "red")
            sys.exit(2)
        finally:
            spell_options(as_keyword)


def run() -> None:
    # Importing, compiling and reading rows make millions of objects and almost no cycles.
    gc.set_threshold(200_000, 20, 20)
    try:
        main()
    except SystemExit as ending:
        if ending.code:
            try:
                sys.stdout.flush()
            except OSError:  # a full disk, which exiting would report again
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
    finally:
        gc.freeze()  # and so exiting need not walk through them
