"""Reads the formats that are text, a chunk at a time: delimited, JSON and plain lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Literal

import numpy as np
import polars as pl

from heedful import limits
from heedful.data.dialect import Dialect, find_dialect, lines_of
from heedful.data.header import find_header, used_width
from heedful.data.table import CHUNK_ROWS, ReadOptions, Table, column_of, is_nested
from heedful.errors import HeedfulError

_CHUNK_CHARACTERS = 1 << 23
_LONE_RETURN = re.compile(r"\r(?!\r*\n)")
# Decoding never yields a surrogate, so these can carry line ends past the csv module.
_HIDDEN_RETURN, _HIDDEN_NEWLINE = "\udc0d", "\udc0a"
_FASTTEXT_LABEL = re.compile(r"(?:^|\s+)__label__(\S+)")
_JSON_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*(\{\s*["}]|"|\]))')


class _Lines:
    """A file's lines, whichever way it ends them, with a count of the characters read."""

    def __init__(self, blocks: Iterator[str], source: str) -> None:
        first = next(blocks)
        ending = re.search(r"\r*\n|\r", first)
        self._ends_in_return = bool(ending and ending[0] == "\r") and (
            first.count("\r") - first.count("\r\n") >= first.count("\n") / 2
        )
        self._source, self.hides, self.characters = source, False, 0
        pieces = self._whole_lines(chain([first], blocks))
        self.sample = next(pieces)
        if len(first) < 1 << 20:
            self.sample += next(pieces, "")
        self._lines = chain.from_iterable(map(lines_of, chain([self.sample], pieces)))

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def reveal(self, cell: str) -> str:
        if self._ends_in_return:
            return cell.replace("\n", "\r").replace(_HIDDEN_NEWLINE, "\n")
        return cell.replace(_HIDDEN_RETURN, "\r")

    def _whole_lines(self, blocks: Iterable[str]) -> Iterator[str]:
        partial = ""
        for block in blocks:
            if self._ends_in_return:
                block = block.replace("\n", _HIDDEN_NEWLINE).replace("\r", "\n")
            whole, newline, partial = (partial + block).rpartition("\n")
            if len(partial) > limits.ROW_CHARACTERS:
                raise HeedfulError(
                    f"{self._source} has a line of over {limits.ROW_CHARACTERS:,} characters, "
                    "which is the limit. Check that it has a line for each row."
                )
            self.characters += len(block)
            yield self._hidden(whole + newline)
        yield self._hidden(partial)

    def _hidden(self, text: str) -> str:
        text, hidden = _LONE_RETURN.subn(_HIDDEN_RETURN, text) if "\r" in text else (text, 0)
        self.hides |= bool(hidden) or self._ends_in_return
        return text


def read_text_format(
    blocks: Iterator[str], source: str, suffix: str, options: ReadOptions
) -> Iterator[Table]:
    first = next(blocks).lstrip("\ufeff")
    blocks = chain([first], blocks)
    is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_OPENING.match(first)
    if is_json and options.format is None and suffix not in (".csv", ".tsv"):
        if suffix != ".jsonl" and not _is_json_lines(first):
            return _json_document(blocks, source)
        return _json_lines(_Lines(blocks, source), source)
    lines = _Lines(blocks, source)
    if options.format is None and _FASTTEXT_LABEL.search(lines.sample.lstrip().partition("\n")[0]):
        return _fasttext_lines(lines, source)
    dialect = find_dialect(lines.sample, suffix, options)
    return _delimited(lines, dialect, source, options) if dialect else _plain_lines(lines, source)


def _in_chunks(
    numbered: Iterator[tuple[int, Any]], lines: _Lines
) -> Iterator[tuple[Sequence[int], Sequence[Any]]]:
    """Numbers and rows, in chunks that stay small however long the rows are."""
    while True:
        chunk: list[tuple[int, Any]] = []
        most = lines.characters + _CHUNK_CHARACTERS
        while len(chunk) < CHUNK_ROWS and lines.characters < most:
            if not (part := list(islice(numbered, 64))):
                break
            chunk += part
        if not chunk:
            return
        yield [number for number, _ in chunk], [row for _, row in chunk]


def _records(lines: _Lines, dialect: Dialect, source: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = dialect.reader(lines), 1
    try:
        if dialect.declared:
            next(reader)
            line = 2
        for row in reader:
            yield line, [lines.reveal(cell) for cell in row] if lines.hides else row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters"
        elif "unexpected end" in str(error):
            cause = "the file ends inside a quoted cell that starts in this row. It may be cut off"
        else:
            cause = 'a quoted cell goes on after its closing quote. Write a quote inside it as ""'
        other = ", or try --format unquoted-tsv" if dialect.delimiter == "\t" else ""
        raise HeedfulError(f"{source}, line {line}: {cause}{other}.") from None


def _delimited(
    lines: _Lines, dialect: Dialect, source: str, options: ReadOptions
) -> Iterator[Table]:
    records = _records(lines, dialect, source)
    opening = list(islice(records, 1000))
    header = find_header([row for _, row in opening], source, options.expected)
    width, below = len(header.names), chain(opening[header.first_row :], records)
    # With one column, a blank line is a blank text.
    data = _without_last_blanks(below) if width == 1 else (pair for pair in below if any(pair[1]))
    for numbers, rows in _at_least_one(_in_chunks(data, lines)):
        for at in [at for at, row in enumerate(rows) if len(row) != width]:
            if used_width(rows[at]) > width:
                raise HeedfulError(
                    f"{source}, line {numbers[at]}: {used_width(rows[at])} cells where there are "
                    f"{width} columns. Put quotes round a cell that holds {dialect.delimiter!r}."
                )
            rows[at][:] = (rows[at] + [""] * width)[:width]
        columns = {
            name: pl.Series([row[at] for row in rows], dtype=pl.String)
            for at, name in enumerate(header.names)
        }
        yield Table(pl.DataFrame(columns), source, np.array(numbers), "line", header.present)


def _at_least_one(chunks: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    return chain([next(chunks, ([], []))], chunks)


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


def _stripped(lines: _Lines) -> Iterator[tuple[int, str]]:
    return ((number, lines.reveal(line.rstrip("\r\n"))) for number, line in enumerate(lines, 1))


def _plain_lines(lines: _Lines, source: str) -> Iterator[Table]:
    if not lines.sample:
        raise HeedfulError(f"{source} is empty. It needs a row for each text.")
    for numbers, texts in _in_chunks(_stripped(lines), lines):
        yield Table(pl.DataFrame({"text": texts}), source, np.array(numbers), "line", False)


def _fasttext_lines(lines: _Lines, source: str) -> Iterator[Table]:
    for numbers, rows in _in_chunks((pair for pair in _stripped(lines) if pair[1].strip()), lines):
        labels = [_FASTTEXT_LABEL.findall(row) for row in rows]
        for number, found in zip(numbers, labels, strict=True):
            if len(found) > 1:
                raise HeedfulError(
                    f"{source}, line {number}: {len(found)} labels for one text. Use a table with "
                    "a column of 0 and 1 for each, and name each column with --label."
                )
        texts = [_FASTTEXT_LABEL.sub("", row).strip() for row in rows]
        frame = pl.DataFrame({"text": texts, "label": ["".join(found) for found in labels]})
        yield Table(frame, source, np.array(numbers), "line")


def _is_json_lines(sample: str) -> bool:
    first, *rest = re.split(r"[\r\n]", sample.lstrip(), maxsplit=1)
    try:
        value = json.loads(first)
    except (ValueError, RecursionError):
        return False
    return not isinstance(value, list) and bool("".join(rest).strip())


def _parse_json(text: str, source: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise HeedfulError(f"{source}, line {line}: the JSON is nested too deeply.") from None
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "a number is too long")
        raise HeedfulError(f"{source}, line {line}: this is not valid JSON ({cause}).") from None


def _json_lines(lines: _Lines, source: str) -> Iterator[Table]:
    parsed = ((n, _parse_json(line, source, n)) for n, line in _stripped(lines) if line.strip())
    for numbers, rows in _at_least_one(_in_chunks(parsed, lines)):
        yield _table_of_objects(rows, numbers, source, "line")


def _json_document(blocks: Iterable[str], source: str) -> Iterator[Table]:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        if (size := size + len(block)) > limits.WHOLE_FILE_BYTES:
            raise HeedfulError(f"{source} is over the limit of 1 GB for JSON. Use JSON Lines.")
    value = _parse_json("".join(parts), source, 1)
    if isinstance(value, dict):
        value = _rows_in(value)
    rows = value if isinstance(value, list) else [value]
    yield _table_of_objects(rows, range(1, len(rows) + 1), source, "row")


def _rows_in(document: dict[str, Any]) -> list[Any]:
    """The rows of {"data": [rows]}, or of a table stored by column, as pandas writes it."""
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value]
    if len(lists) == 1 and isinstance(lists[0][0], dict) and "text" not in document:
        return lists[0]
    if values and all(isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    if values and len(lists) == len(values) and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _table_of_objects(
    rows: Sequence[Any], numbers: Sequence[int], source: str, unit: Literal["line", "row"]
) -> Table:
    if not rows:
        raise HeedfulError(f"{source} is empty. It needs a row for each text.")
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    for number, row in zip(numbers, rows, strict=True):
        if not isinstance(row, dict):
            raise HeedfulError(f'{source}, {unit} {number}: expected an object like {{"text": …}}.')
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) > limits.COLUMNS:
        raise HeedfulError(f"{source} has {len(names):,} keys; the limit is {limits.COLUMNS:,}.")
    columns = {name: [row.get(name) for row in rows] for name in names}
    frame = pl.DataFrame({name: column_of(values) for name, values in columns.items()})
    nested = frozenset(name for name, values in columns.items() if is_nested(values))
    return Table(frame, source, np.array(numbers), unit, nested=nested)
