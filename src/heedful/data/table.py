"""Rows read from a file, with enough about their source to point at one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

Format = Literal["csv", "tsv", "unquoted-tsv", "lines"]
CHUNK_ROWS = 32_768


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in more than one way."""

    sheet: str | None = None
    encoding: str | None = None
    format: Format | None = None
    expected: tuple[str, ...] = ()  # column names that mark a row as the header


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    source: str
    numbers: np.ndarray  # each row's line or row in the source, from 1
    unit: Literal["line", "row"] = "row"
    has_header: bool = True
    nested: frozenset[str] = frozenset()  # columns of JSON lists and objects, held as JSON text

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def strings(self, column: str) -> list[str]:
        """A column as text, with "" for a missing cell."""
        series = self.frame[column]
        if series.dtype == pl.String:
            return series.fill_null("").to_list()
        return ["" if value is None or value != value else str(value) for value in series.to_list()]


def is_nested(values: Sequence[Any]) -> bool:
    return not {list, dict}.isdisjoint(map(type, values))


def column_of(values: Sequence[Any]) -> pl.Series:
    """Cells as one typed column. Where no one type holds them all exactly, they become text."""
    kinds = set(map(type, values)) - {type(None)}
    if is_nested(values):
        return pl.Series([None if v is None else json.dumps(v) for v in values], dtype=pl.String)
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds == {int, float} and largest < 2**53:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if len(kinds) == 1 and str not in kinds and largest < 2**63:
        return pl.Series(values)
    texts = [None if value is None else str(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # half of a surrogate pair, which UTF-8 cannot hold
        mended = [
            t and t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts
        ]
        return pl.Series(mended, dtype=pl.String)
