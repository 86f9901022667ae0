"""Reads CSV and its kin.

Python's reader forgives what people's files hold, and says where a fault is. Past the first chunk,
rows that are strictly regular go to polars as bytes, which is many times quicker.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from heedful import limits
from heedful.data.delimited_kernel import NO_QUOTE, QUOTE, find_regular_rows
from heedful.data.dialect import Dialect
from heedful.data.header import find_header, used_width
from heedful.data.lines import Chunk, Lines
from heedful.data.table import ReadOptions, Table, check_cells
from heedful.errors import HeedfulError, option

_HEADER_ROWS = 1000  # in which the header is looked for
_WIDEST_REGULAR = 200  # polars gains little on wider rows
_REGULAR_ROWS = 1 << 16  # at once


class _Records:
    """Rows of cells, each with the line that it starts on."""

    def __init__(self, lines: Lines, dialect: Dialect, source: str) -> None:
        self._lines, self._dialect, self._source = lines, dialect, source
        self._reader, self._bypassed = dialect.reader(lines), 0

    def bypass(self, count: int) -> int:
        """Counts lines that were read another way. Returns the number of the first."""
        self._bypassed += count
        return self._reader.line_num + self._bypassed - count + 1

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        lines, reader = self._lines, self._reader
        while True:
            line = reader.line_num + self._bypassed + 1
            try:
                if (row := next(reader, None)) is None:
                    return
            except csv.Error as error:
                raise self._fault(str(error), line) from None
            if line > 1 or not self._dialect.declared:
                yield line, [lines.reveal(cell) for cell in row] if lines.hides else row

    def _fault(self, error: str, line: int) -> HeedfulError:
        if "field limit" in error:
            cause = f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters"
        elif "unexpected end" in error:
            cause = "the file ends inside a quoted cell that starts in this row. It may be cut off"
        else:
            cause = 'a quoted cell goes on after its closing quote. Write a quote inside it as ""'
        tabs = self._dialect.delimiter == "\t"
        other = f", or try {option('format', 'unquoted-tsv')}" if tabs else ""
        return HeedfulError(f"{self._source}, line {line}: {cause}{other}.")


def read_delimited(
    lines: Lines, dialect: Dialect, source: str, options: ReadOptions
) -> Iterator[Table]:
    records = _Records(lines, dialect, source)
    numbered = iter(records)
    opening = list(islice(numbered, _HEADER_ROWS))
    header = find_header([row for _, row in opening], source, options.expected)
    names, below = header.names, chain(opening[header.first_row :], numbered)
    # A spreadsheet that saved a fenced table has made rows of its fences.
    if fenced := any(_is_fence(row) for _, row in opening[: header.top]):
        below = chain(record for record in below if not _is_fence(record[1]))
    # With one column, a blank line is a blank text.
    data = _without_last_blanks(below) if len(names) == 1 else filter(_is_filled, below)
    chunk = lines.chunk(data)
    table = partial(Table, unit="line", has_header=header.present, untyped=frozenset(names))
    while True:
        numbers, rows = chunk
        frame = _frame(chunk, names, dialect, source)
        yield table(frame, source, np.array(numbers))
        caught_up = bool(rows) and numbers[-1] >= opening[-1][0] and any(rows[-1])
        while (
            caught_up and not fenced and (regular := _take_regular(lines, records, dialect, names))
        ):
            if len(regular[0]):
                yield table(regular[0], source, regular[1])
        if not (chunk := lines.chunk(data))[0]:
            return


def _is_fence(row: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"```\w*", "".join(row).strip()))


def _is_filled(record: tuple[int, list[str]]) -> bool:
    row = record[1]
    return any(row) and not (len(row) == 1 and row[0].isspace())


def _frame(chunk: Chunk, names: Sequence[str], dialect: Dialect, source: str) -> pl.DataFrame:
    (numbers, rows), width = chunk, len(names)
    check_cells(len(rows), width, source)
    for at in [at for at, row in enumerate(rows) if len(row) != width]:
        if used_width(rows[at]) > width:
            raise HeedfulError(
                f"{source}, line {numbers[at]}: {used_width(rows[at])} cells where there are "
                f"{width} columns. Put quotes round a cell that holds {dialect.delimiter!r}."
            )
        rows[at][:] = (rows[at] + [""] * width)[:width]
    return pl.DataFrame(
        {
            name: pl.Series([row[at] for row in rows], dtype=pl.String)
            for at, name in enumerate(names)
        }
    )


def _take_regular(
    lines: Lines, records: _Records, dialect: Dialect, names: Sequence[str]
) -> tuple[pl.DataFrame, np.ndarray] | None:
    """The next rows and their lines, up to the first that needs care."""
    is_simple = dialect.delimiter.isascii() and not dialect.spaced
    if lines.hides or not is_simple or len(names) > _WIDEST_REGULAR:
        return None
    block = lines.take_bytes()
    frame = None
    if block and not lines.hides and len(block) < limits.CELL_CHARACTERS:
        end, starts, filled = _regular_rows(block, dialect, len(names))
        frame = _parsed(memoryview(block)[:end], dialect, names) if end else None
    if frame is None:
        lines.put_back(block, 0)
        return None
    lines.put_back(block[end:], int(starts[-1]))
    numbers = records.bypass(int(starts[-1])) + starts[:-1]
    if len(names) == 1 or filled.all():
        return frame, numbers
    return frame.filter(filled), numbers[filled]


def _regular_rows(block: bytes, dialect: Dialect, width: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Where those that open the block end, the lines before each, and whether each has any text."""
    gap, quote = ord(dialect.delimiter), QUOTE if dialect.quoted else NO_QUOTE
    ends_cell = np.zeros(NO_QUOTE + 1, bool)
    ends_cell[[gap, quote, *b"\r\n"]] = True
    starts, filled = np.empty(_REGULAR_ROWS + 1, np.int64), np.empty(_REGULAR_ROWS, bool)
    data = np.frombuffer(block, np.uint8)
    count, end = find_regular_rows(data, ends_cell, gap, quote, width, starts, filled)
    return end, starts[: count + 1], filled[:count]


def _parsed(rows: memoryview, dialect: Dialect, names: Sequence[str]) -> pl.DataFrame | None:
    """None if they are not UTF-8. The careful way then says where."""
    # The line in front keeps polars from taking a first character for a byte-order mark.
    content = b"\n".join([dialect.delimiter.join("x" * len(names)).encode(), rows])
    try:
        return pl.read_csv(
            content,
            has_header=False,
            separator=dialect.delimiter,
            quote_char='"' if dialect.quoted else None,
            schema=dict.fromkeys(names, pl.String),
        )[1:].fill_null("")
    except pl.exceptions.ComputeError:
        return None


def _without_last_blanks(numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    blanks = range(0)
    for number, row in numbered:
        if row:
            if blanks:
                yield from ((blank, type(row)()) for blank in blanks)
                blanks = range(0)
            yield number, row
        else:
            blanks = range(blanks.start if blanks else number, number + 1)
