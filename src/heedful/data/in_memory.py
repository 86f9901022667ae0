"""Reads the X and y of the Python API: lists, arrays, and pandas or polars tables."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from heedful.data.annotations.heads import Wanted
from heedful.data.annotations.missing import Missing
from heedful.data.columns import COMMUNITY, COMMUNITY_NAMES, Columns
from heedful.data.corpus import Corpus, Inputs, labelled_corpus, new_corpus
from heedful.data.header import plain_name
from heedful.errors import HeedfulError, listing
from heedful.packed.arrow import packed_column
from heedful.packed.texts import FEWEST_PACKED, PackedTexts, packed_strings
from heedful.records import Head, Label


def inputs_from(X: Any, remembered: Columns | None = None, *, packed: bool = False) -> Inputs:
    """With `packed`, for texts that will only be scored, they are read where they lie."""

    def texts_in(values: Any, name: str) -> Sequence[str]:
        return (packed and _packed(values)) or _strings(values, name)

    if type(X) is list:  # the usual case, in one pass; a fault is explained below
        with suppress(TypeError):
            return Inputs((packed and _packed(X)) or X).checked()
    columns = as_columns(X)
    if columns is None:
        return Inputs(texts_in(X, "X")).checked()
    remembered = remembered or Columns()
    found = {}
    for role in ("text", "context", "categories"):
        names = [name for name in (role, getattr(remembered, role)) if name in columns]
        if names:
            read = texts_in if role == "text" else _strings
            found[role] = read(columns[names[0]], f"X[{names[0]!r}]")
    if "text" not in found:
        if len(columns) != 1 or found:
            raise HeedfulError(f"X needs a column named 'text'. It has {listing(columns)}.")
        found["text"] = texts_in(next(iter(columns.values())), "X")
    if name := remembered.community and _community_column(columns, remembered.community):
        cells = map(plain_cell, listed(columns[name], f"X[{name!r}]"))
        found[COMMUNITY] = ["" if cell is None or cell != cell else str(cell) for cell in cells]
    if len(set(map(len, found.values()))) > 1:
        raise HeedfulError(
            f"The columns of X differ in length: {listing(map(len, found.values()))}."
        )
    texts, *others = map(found.get, ("text", "context", "categories", COMMUNITY))
    return Inputs(texts or [], others[0], others[1], communities=others[2]).checked()


def _community_column(columns: Iterable[Any], wanted: str) -> Any:
    names = COMMUNITY_NAMES if wanted == COMMUNITY else [plain_name(wanted)]
    found = next((name for name in columns if plain_name(str(name)) in names), None)
    if found is None and wanted != COMMUNITY:
        raise HeedfulError(
            f"X needs the column {wanted!r} of communities. It has {listing(columns)}."
        )
    return found


def corpus_from(X: Any, y: Any, positive: Label | None = None) -> Corpus:
    inputs = inputs_from(X)
    return new_corpus(inputs, label_cells_from(y, len(inputs)), positive, from_file=False)


def corpus_like(other: Corpus, X: Any, y: Any) -> Corpus:
    """More rows for the same heads."""
    inputs = inputs_from(X)
    found = label_cells_from(y, len(inputs), other.heads)
    names = [head.name for head in other.heads]
    by_name = len(names) > 1 and found.keys() <= set(names)
    cells = [found.get(name) for name in names] if by_name else [*found.values()]
    if len(cells) != len(other.heads) or columns_of(other) != columns_of(
        replace(other, inputs=inputs)
    ):
        raise HeedfulError("Held-out rows need the same columns in X and y as the training rows.")
    return labelled_corpus(inputs, other.heads, cells)


def columns_of(corpus: Corpus) -> Columns:
    return Columns(
        text="text",
        labels=tuple(head.name for head in corpus.heads),
        context=None if corpus.inputs.contexts is None else "context",
        categories=None if corpus.inputs.categories is None else "categories",
    )


def label_cells_from(y: Any, rows: int, heads: Sequence[Head] = ()) -> dict[str, list[Any]]:
    """One column of labels for each head."""
    columns = as_columns(y)
    if columns is None:
        values, name = listed(y, "y"), getattr(y, "name", None)
        columns = {name if isinstance(name, str) and name else "label": values}
        # Rows of one length have a label for each head. Any others list the labels that apply.
        if all(isinstance(row, list | tuple) for row in values) and len(set(map(len, values))) == 1:
            columns = {
                f"label_{at + 1}": cells for at, cells in enumerate(zip(*values, strict=True))
            }
    cells = {
        str(name): list(map(plain_cell, listed(column, "y"))) for name, column in columns.items()
    }
    for values in cells.values():
        if len(values) != rows:
            raise HeedfulError(f"X has {rows:,} texts and y has {len(values):,} labels.")
    wanted = Wanted(Missing(warns=False), heads)
    return wanted.of_columns(cells, "Position {}".format, guessed=False)


def as_columns(table: Any) -> dict[Any, Any] | None:
    if isinstance(table, Mapping):
        return dict(table)
    if hasattr(table, "columns"):
        return {name: table[name] for name in getattr(table, "column_names", table.columns)}
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        return {name: [row.get(name) for row in table] for name in table[0]}
    return None


def listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes):
        raise HeedfulError(f"{name} is one string, and a list is expected. Write [text].")
    if isinstance(values, Set) or not isinstance(values, Iterable):
        raise HeedfulError(f"{name} is a {type(values).__name__}, and a list is expected.")
    for method in ("to_list", "to_pylist", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def _packed(values: Any) -> PackedTexts | None:
    """None for a few texts, and for any that `_strings` must convert or refuse."""
    if type(values) is list:
        return packed_strings(values) if len(values) >= FEWEST_PACKED else None
    if getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":  # pandas' strings
        values = getattr(values, "array", values).__arrow_array__()
    is_arrow = type(values).__module__ == "pyarrow.lib" and hasattr(values, "null_count")
    if not (is_arrow or (isinstance(values, pl.Series) and values.dtype == pl.String)):
        return None
    if len(values) < FEWEST_PACKED:
        return None
    if is_arrow:
        try:
            values.validate(full=True)  # pyarrow reads Parquet without a look at its UTF-8
        except ValueError:
            return None
        if not hasattr(values, "chunks"):
            values = sys.modules["pyarrow"].chunked_array([values])
    return packed_column(values) if hasattr(values, "__arrow_c_stream__") else None


def _strings(values: Any, name: str) -> list[str]:
    if type(values) is not list:
        if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
            values = values[:, 0]
        values = listed(values, name)
    if not set(map(type, values)) <= {str}:
        for position, value in enumerate(values):
            if not isinstance(value, str):
                raise HeedfulError(
                    f"{name} has {listing([value])} at position {position}, where a string is "
                    'expected. Use "" for a missing text.'
                )
    return values


def plain_cell(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' blanks
        return None
    if isinstance(value, np.ndarray):  # as pandas holds a list from Parquet
        return value.tolist()
    return value.item() if isinstance(value, np.generic) else value
