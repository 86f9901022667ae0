"""Rows read from a file, with enough about their source to point at one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
import simplejson

from heedful import limits
from heedful.errors import HeedfulError
from heedful.packed.arrow import packed_column
from heedful.packed.texts import FEWEST_PACKED

Format = Literal["csv", "tsv", "unquoted-tsv", "lines"]
Part = Literal["training", "random", "texts", "codebook"]  # of a labelling project
CHUNK_ROWS, CHUNK_CHARACTERS = 32_768, 1 << 23
_ENCODER = simplejson.JSONEncoder(ensure_ascii=False, ignore_nan=True, default=str, encoding=None)


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in more than one way."""

    sheet: str | None = None
    encoding: str | None = None
    format: Format | None = None
    expected: tuple[str, ...] = ()  # column names that mark a row as the header
    text: str | None = None  # the name of the text, which may be a path into nested cells
    part: Part = "training"


@dataclass(frozen=True)
class Known:
    """The columns whose roles a format itself gives, so that they need no guessing."""

    text: str | None = None
    context: str | None = None
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    source: str
    numbers: np.ndarray  # each row's line or row in the source, from 1
    unit: Literal["line", "row", "position"] = "row"  # a position, in memory, is from 0
    has_header: bool = True
    nested: frozenset[str] = frozenset()  # columns of JSON lists and objects, held as JSON text
    progress: float | None = None  # the share of its file read so far, if that is known
    # JSON's rows as they were read, since a column has one type and a field of JSON need not.
    objects: Sequence[dict[str, Any]] | None = None
    from_objects: frozenset[str] = frozenset()  # the columns that those stand for
    untyped: frozenset[str] = frozenset()  # columns of a format in which numbers too are text
    known: Known = Known()

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def place(self) -> Callable[[int], str]:
        """Names a row in a message. It holds none of the cells, so it travels light."""
        return partial(_place, self.source, self.unit, self.numbers)

    def in_parts(self, size: int) -> Iterator["Table"]:
        """At least one, though it has no rows."""
        for start in range(0, max(len(self), 1), size):
            rows = slice(start, start + size)
            objects = self.objects and self.objects[rows]
            yield replace(self, frame=self.frame[rows], numbers=self.numbers[rows], objects=objects)

    def take(self, rows: Iterable[int]) -> "Table":
        at = np.fromiter(rows, np.int64)
        objects = self.objects and [self.objects[row] for row in at]
        return replace(self, frame=self.frame[at], numbers=self.numbers[at], objects=objects)

    def having(self, names: Sequence[str]) -> "Table":
        """With a blank column for each name that it lacks, as a stretch of JSON objects may."""
        if not (lacking := [name for name in names if name not in self.frame]):
            return self
        frame = self.frame.with_columns(pl.lit(None, pl.String).alias(name) for name in lacking)
        return replace(self, frame=frame, from_objects=self.from_objects.union(lacking))

    def packed(self, column: str) -> Sequence[str]:
        """As `strings`, for texts that will only be scored."""
        series = self.frame[column]
        is_worthwhile = series.dtype == pl.String and len(series) >= FEWEST_PACKED
        return (is_worthwhile and packed_column(series.fill_null(""))) or self.strings(column)

    def strings(self, column: str) -> list[str]:
        """A column as text, with "" for a missing cell."""
        series = self.frame[column]
        if series.dtype == pl.String:
            return series.fill_null("").to_list()
        return ["" if value is None or value != value else str(value) for value in series.to_list()]


def _place(source: str, unit: str, numbers: np.ndarray, row: int) -> str:
    return f"{source}, {unit} {numbers[row]}"


def table_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(packing_suffix(path))).suffix


def packing_suffix(path: Path) -> str:
    return suffix if (suffix := path.suffix.lower()) in (".gz", ".bz2", ".xz", ".zst") else ""


def check_cells(rows: int, columns: int, source: str) -> None:
    """A few cells, far apart, can stand for a table that no memory holds."""
    if rows * columns > limits.CELLS_AT_ONCE:
        raise HeedfulError(
            f"{source} spans {rows:,} rows and {columns:,} columns, over the limit of "
            f"{limits.CELLS_AT_ONCE:,} cells at once. Remove stray cells or columns, or split it."
        )


def text_bytes(frame: pl.DataFrame) -> np.ndarray:
    """For each row. Cells may share their bytes, so this can be far more than the frame holds."""
    sizes = np.zeros(len(frame), np.int64)
    for column in frame.select(pl.col(pl.String)):
        sizes += column.str.len_bytes().fill_null(0).to_numpy()
    for column in frame.select(pl.col(pl.Categorical, pl.Enum)):
        sizes += column.cat.len_bytes().fill_null(0).to_numpy()
    return sizes


def as_json(value: Any) -> str:
    """Valid JSON: NaN is null, and a decimal is a number with all its digits."""
    return _ENCODER.encode(value)


def _json_spelling(value: Any) -> str:
    return as_json(value).encode("utf-8", "backslashreplace").decode()  # half a surrogate pair


def is_nested(values: Sequence[Any]) -> bool:
    return not {list, dict}.isdisjoint(map(type, values))


def cell_of(value: Any) -> Any:
    """From a workbook or a statistical package, which store whole numbers as floats."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" or value != value else value


def column_of(values: Sequence[Any]) -> pl.Series:
    """Cells as one typed column. Where no one type holds them all exactly, they become text."""
    kinds = set(map(type, values)) - {type(None)}
    if is_nested(values):
        return pl.Series(
            [None if v is None else _json_spelling(v) for v in values], dtype=pl.String
        )
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds == {int, float} and largest < 2**53:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if len(kinds) == 1 and kinds.isdisjoint({str, Decimal}) and largest < 2**63:
        return pl.Series(values)
    texts = [None if value is None else str(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # half of a surrogate pair, which UTF-8 cannot hold
        mended = [
            t and t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts
        ]
        return pl.Series(mended, dtype=pl.String)
