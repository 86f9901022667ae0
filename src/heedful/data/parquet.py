"""Reads Parquet, a chunk at a time."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from heedful import limits
from heedful.data.table import CHUNK_CHARACTERS, CHUNK_ROWS, Table, text_bytes
from heedful.errors import HeedfulError

_ROWS_A_READ = 8 * CHUNK_ROWS  # a read decodes from the start of a row group, so reads are few


def read_parquet(content: Path | bytes, source: str) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(content, glob=False)
        if (width := len(scan.collect_schema())) > limits.COLUMNS:
            raise HeedfulError(f"{source} has {width:,} columns; the limit is {limits.COLUMNS:,}.")
        total = scan.select(pl.len()).collect().item()
        step = min(_ROWS_A_READ, limits.CELLS_AT_ONCE // max(4 * width, 1))
        for start in range(0, max(total, 1), step):
            frame = scan.slice(start, step).collect()
            for first, last in pairwise(_cuts(frame)):
                numbers = np.arange(start + first, start + last) + 1
                yield Table(
                    frame[first:last], source, numbers, progress=(start + last) / (total or 1)
                )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise HeedfulError(f"{source} is damaged Parquet: {cause}. Export it again.") from None


def _cuts(frame: pl.DataFrame) -> list[int]:
    loads = (text_bytes(frame) + CHUNK_CHARACTERS // CHUNK_ROWS).cumsum() // (2 * CHUNK_CHARACTERS)
    return [0, *(np.flatnonzero(np.diff(loads)) + 1).tolist(), len(frame)]
