"""Works out, from the start of a text file, how its cells are separated and quoted."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from heedful import limits
from heedful.data.header import names_a_column
from heedful.data.lines import lines_of
from heedful.data.table import ReadOptions

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    declared: bool = False  # by a first line such as sep=;
    spaced: bool = False  # a space follows every delimiter

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=quoting,
            strict=strict,
            skipinitialspace=self.spaced,
        )


def find_dialect(sample: str, suffix: str, options: ReadOptions) -> Dialect | None:
    """None means one text a line."""
    if options.format == "lines":
        return None
    if options.format in ("tsv", "unquoted-tsv"):
        return Dialect("\t", quoted=options.format == "tsv")
    if declared := _SEPARATOR_LINE.match(sample):
        return Dialect(declared[1], declared=True)
    is_table = options.format == "csv" or suffix in (".csv", ".tsv")
    dialects = [Dialect(","), Dialect(";"), Dialect("|"), Dialect("\t", _tabs_are_quoted(sample))]
    fits = {dialect: _fit(dialect, sample, is_table, options) for dialect in reversed(dialects)}
    best = max(fits, key=fits.__getitem__)
    if fits[best] > 0:
        header = _rows(best, sample)[0]
        spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        return Dialect(
            best.delimiter, best.quoted, spaced=spaced and f'{best.delimiter} "' in sample
        )
    # One column. Its commas are the text's own unless every one of them is quoted.
    rows = _rows(dialects[0], sample)
    if is_table or (rows and names_a_column(rows[0], options.expected)):
        return dialects[0] if all(len(row) == 1 for row in rows) else Dialect("\x1f")
    return None


def _rows(dialect: Dialect, sample: str) -> list[list[str]]:
    try:
        rows = dialect.reader(lines_of(sample), strict=False)
        return list(islice((row for row in rows if any(row)), _SAMPLE_ROWS))
    except csv.Error:
        return []


def _fit(dialect: Dialect, sample: str, is_table: bool, options: ReadOptions) -> float:
    """How well the sample reads as two or more columns; 0 if it does not."""
    rows = _rows(dialect, sample)
    wide = [row for row in rows if len(row) > 1]
    if not wide or (
        len(rows[0]) == 1 and names_a_column(rows[0], ()) and not names_a_column(wide[0], ())
    ):
        return 0
    share = Counter(map(len, wide)).most_common(1)[0][1] / len(rows)
    if any(names_a_column(row, options.expected) for row in wide[:5] if len(row[0].split()) < 5):
        return 1 + share
    # In prose a space follows a comma, and in a table it does not.
    prose = sum(row[-1].startswith(" ") or not row[-1] for row in wide) > len(wide) / 2
    if dialect.delimiter == "\t":
        return share if share > 0.5 else 0
    if is_table:
        return share if share > (0.9 if prose else 0.5) and not (prose and len(rows) < 5) else 0
    return share if share > 0.95 and len(rows) > 2 and not prose else 0


def _tabs_are_quoted(sample: str) -> bool:
    """Many TSV files know no quoting, and a quote mark in them is only a character."""
    if "\t" not in sample or '"' not in sample:
        return True
    lines = [line for line in lines_of(sample) if line.strip()]
    tabs = Counter(line.count("\t") for line in lines[:-1])
    line_is_row = (
        len(tabs) == 1
        or sum(line.count("\t") != lines[-2].count("\t") for line in lines[3:-1]) == 0
    )
    try:
        rows = list(Dialect("\t").reader(lines))
    except csv.Error as error:
        return "unexpected end" in str(error) and not line_is_row
    return len(rows) == len(lines) or not line_is_row
