"""The one reader: any supported file in, tables out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from heedful import limits
from heedful.data.decoding import SAMPLE_BYTES, Decoded
from heedful.data.files import (
    SQLITE,
    Unpacking,
    check_size,
    name_of,
    open_bytes,
    share_read,
    too_large,
)
from heedful.data.joining import joined
from heedful.data.nested import with_fields
from heedful.data.parquet import read_parquet
from heedful.data.statistical import is_statistical, read_statistical
from heedful.data.table import ReadOptions, Table, table_suffix, text_bytes
from heedful.data.text_formats import read_text_format
from heedful.errors import HeedfulError

_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TAR = (b"ustar\0", b"ustar ")
_UNPACK = "Unpack it, or save it as CSV."
_TAKE_A_PART = "Only `predict`, `prevalence`, `regress` and `suggest` stream. Give a sample."


def read_chunks(path: Path, options: ReadOptions | None = None) -> Iterator[Table]:
    """The file's rows in order, in at least one table. Content decides the format before name."""
    options, source = options or ReadOptions(), name_of(path)
    suffix = table_suffix(path)
    with open_bytes(path) as stream:
        head = stream.read(SAMPLE_BYTES)
        is_parquet = head.startswith(_PARQUET) and b"\0" in head
        if head[257:263] in _TAR and b"\0" in head[:257]:
            raise HeedfulError(f"{source} is a tar archive. Unpack it, and name a file inside it.")
        if head.startswith(SQLITE):
            from heedful.data.project.tables import read_project  # which reads a codebook

            yield from read_project(path, options.part)
        elif head.startswith(_WORKBOOKS):
            from heedful.data.workbook import read_workbook  # `predict` starts sooner without it

            yield read_workbook(_whole(path, head, stream), source, options)
        elif is_parquet or is_statistical(head):
            in_place = path.is_file() and not isinstance(stream, Unpacking)
            content = path if in_place else _whole(path, head, stream)
            if is_parquet:
                yield from read_parquet(content, source)
            else:
                yield from read_statistical(content, head, source, options)
        else:
            if head.lstrip().startswith(b"[") and suffix == ".json":
                check_size(path, limits.WHOLE_FILE_BYTES, "Use JSON Lines.")
            blocks = Decoded(head, stream, source, options.encoding)
            for table in read_text_format(blocks, source, suffix, options):
                yield replace(table, progress=share_read(stream))


def _whole(path: Path, head: bytes, rest: IO[bytes]) -> bytes:
    """For a format that is not read from start to end."""
    check_size(path, limits.WHOLE_FILE_BYTES, _UNPACK)
    content = head + rest.read(limits.WHOLE_FILE_BYTES - len(head))
    if rest.read(1):
        raise too_large(name_of(path), limits.WHOLE_FILE_BYTES, _UNPACK)
    return content


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    check_size(path, limits.WHOLE_FILE_BYTES, _TAKE_A_PART)
    chunks, rows, size = [], 0, 0
    for chunk in read_chunks(path, options):
        chunks.append(replace(chunk, objects=None))
        if (size := size + int(text_bytes(chunk.frame).sum())) > limits.WHOLE_FILE_BYTES:
            raise too_large(chunk.source, limits.WHOLE_FILE_BYTES, _TAKE_A_PART)
        if (rows := rows + len(chunk)) > limits.WHOLE_FILE_ROWS:
            raise HeedfulError(
                f"{chunk.source} is over the limit of {limits.WHOLE_FILE_ROWS:,} rows. "
                + _TAKE_A_PART
            )
    if not rows:
        raise HeedfulError(
            f"{chunks[0].source} has a header and no rows. It needs a row for each text."
        )
    options = options or ReadOptions()
    return with_fields(joined(chunks), options.expected, options.text)
