"""The one reader: any supported file in, tables out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from heedful import limits
from heedful.data.binary_formats import read_parquet, read_workbook
from heedful.data.decoding import SAMPLE_BYTES, decode, name_of, open_bytes
from heedful.data.table import ReadOptions, Table
from heedful.data.text_formats import read_text_format
from heedful.errors import HeedfulError

_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_chunks(path: Path, options: ReadOptions | None = None) -> Iterator[Table]:
    """The file's rows in order, in at least one table. Content decides the format before name."""
    options, source = options or ReadOptions(), name_of(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_bytes(path) as stream:
        head = stream.read(SAMPLE_BYTES)
        if head.startswith(_PARQUET) and suffix == path.suffix.lower() and path.is_file():
            yield from read_parquet(path, source)
        elif head.startswith((_PARQUET, *_WORKBOOKS)):
            content = head + stream.read(limits.WHOLE_FILE_BYTES - len(head))
            if stream.read(1):
                raise HeedfulError(f"{source} unpacks to over the limit of 1 GB. Unpack it first.")
            if head.startswith(_PARQUET):
                yield from read_parquet(content, source)
            else:
                yield read_workbook(content, source, options)
        else:
            blocks = decode(head, stream, source, options.encoding)
            yield from read_text_format(blocks, source, suffix, options)


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    chunks = list(read_chunks(path, options))
    if not len(chunks[0]):
        raise HeedfulError(
            f"{chunks[0].source} has a header and no rows. It needs a row for each text."
        )
    return replace(
        chunks[0],
        frame=pl.concat([chunk.frame for chunk in chunks], how="diagonal_relaxed"),
        numbers=np.concatenate([chunk.numbers for chunk in chunks]),
        nested=frozenset().union(*(chunk.nested for chunk in chunks)),
    )
