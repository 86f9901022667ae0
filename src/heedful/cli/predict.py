from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from heedful.cli import options as o
from heedful.cli.console import progress_bar


def predict(
    model: o.ModelPath,
    data: o.DataFile,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="By default, CSV to standard output."),
    ] = None,
    prefix: Annotated[str, Option(help="Put before the names of the new columns.")] = "",
    guard_formulas: Annotated[
        bool,
        Option("--guard-formulas", help="Put ' before CSV cells that a spreadsheet would run."),
    ] = False,
    text: o.Text = None,
    context: o.Context = None,
    categories: o.Categories = None,
    long_texts: o.Joining = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    file_format: o.Format = None,
) -> None:
    """Add a prediction and probabilities to every row of a table."""
    from heedful.cli.loading import Source, scorer_from
    from heedful.data.corpus import inputs_from_table
    from heedful.data.table import Table
    from heedful.data.writer import check_output, write_tables
    from heedful.runtime.prediction_columns import with_predictions
    from heedful.runtime.scorer import Doubts

    check_output(output, [data, Path(model)])
    scorer = scorer_from(model, threads, long_texts)
    source = Source.of(text, None, context, categories, sheet, encoding, file_format)

    def scored() -> Iterator[Table]:
        rows, doubts = 0, Doubts()
        with progress_bar() as progress:
            for table, columns in source.chunks(data, scorer.columns):
                probabilities = doubts.score(scorer, inputs_from_table(table, columns))
                yield with_predictions(table, scorer, probabilities, prefix)
                progress(f"{(rows := rows + len(table)):,} rows", None)
        doubts.warn()

    write_tables(scored(), output, guard=guard_formulas)
