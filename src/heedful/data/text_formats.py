"""Tells the formats that are text apart, and reads those that have one text a line."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from heedful.data.decoding import Decoded
from heedful.data.delimited import read_delimited
from heedful.data.dialect import find_dialect
from heedful.data.json_formats import is_json_lines, read_json_document, read_json_lines
from heedful.data.lines import Lines
from heedful.data.markdown import is_drawn_table, read_drawn_table, unfenced
from heedful.data.table import ReadOptions, Table, as_json
from heedful.errors import HeedfulError

_FASTTEXT_LABEL = re.compile(r"(?:^|(?<!\s)\s+)__label__(\S+)")
_JSON_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*(\{\s*["}]|"|\]))')


def read_text_format(
    blocks: Iterator[str], source: str, suffix: str, options: ReadOptions
) -> Iterator[Table]:
    first = next(blocks).lstrip("\ufeff")
    opening_lines = 0
    if options.format != "lines":
        first, blocks, opening_lines, declared = unfenced(first, blocks, source)
        suffix = declared or suffix
    file = blocks if isinstance(blocks, Decoded) else None  # unless a fence is being cut off
    blocks = chain([first], blocks)
    is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_OPENING.match(first)
    if is_json and options.format is None and suffix not in (".csv", ".tsv"):
        opening = first.lstrip()[:1]
        if opening and (suffix != ".jsonl" or opening == "[") and not is_json_lines(first):
            return read_json_document(blocks, source, options)
        return read_json_lines(Lines(blocks, source), source)
    lines = Lines(blocks, source, file)
    if options.format is None and _FASTTEXT_LABEL.search(lines.sample.lstrip().partition("\n")[0]):
        return _fasttext_lines(lines, source)
    if options.format is None and is_drawn_table(lines.sample):
        return read_drawn_table(lines, source)
    dialect = find_dialect(lines.sample, suffix, options)
    if dialect:
        return read_delimited(lines, dialect, source, options)
    return _plain_lines(lines, source, opening_lines)


def _plain_lines(lines: Lines, source: str, skipped: int) -> Iterator[Table]:
    if not lines.sample[skipped:]:
        raise HeedfulError(f"{source} is empty. It needs a row for each text.")
    for numbers, texts in lines.chunks(islice(lines.stripped(), skipped, None)):
        yield Table(pl.DataFrame({"text": texts}), source, np.array(numbers), "line", False)


def _fasttext_lines(lines: Lines, source: str) -> Iterator[Table]:
    for numbers, rows in lines.chunks(pair for pair in lines.stripped() if pair[1].strip()):
        labels = [_FASTTEXT_LABEL.findall(row) for row in rows]
        cells = [as_json(found) if len(found) > 1 else "".join(found) for found in labels]
        texts = [_FASTTEXT_LABEL.sub("", row).strip() for row in rows]
        frame = pl.DataFrame({"text": texts, "label": cells})
        yield Table(frame, source, np.array(numbers), "line")
