from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from heedful.cli.console import note, say

data = Typer(help="List and fetch the papers' data and the test suites.", no_args_is_help=True)


@data.command("list")
def list_sets() -> None:
    """Show every set, with its terms and credit."""
    from heedful.data.catalogue import catalogue

    for entry in catalogue().values():
        say(f"{entry.name}: {entry.about}")
        say(f"    Terms: {entry.terms}. Credit: {entry.credit}.")


@data.command()
def get(
    name: Annotated[str, Argument(metavar="NAME")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="By default, CSV to standard output."),
    ] = None,
) -> None:
    """Fetch a set, check it, and write it as one table."""
    from heedful.data.catalogue import data_set, fetch
    from heedful.data.public_sets import load_public
    from heedful.data.writer import check_output, write_tables

    entry = data_set(name)
    note(f"{name}: {entry.about}. Terms: {entry.terms}. Credit: {entry.credit}.")
    check_output(output, fetch(entry))
    table = load_public(name)
    write_tables([table], output)
    note(f"Wrote {len(table):,} rows.")
