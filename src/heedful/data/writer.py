"""Writes tables a chunk at a time. A file appears only when it is whole."""

import errno
import glob
import io
import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl
import simplejson
from xopen import xopen

from heedful.data.staging import Staged
from heedful.data.table import Table, as_json, column_of, packing_suffix, table_suffix
from heedful.errors import HeedfulError, listing, option

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SYNC_SECONDS = 1.0
_PARQUET_DIGITS = 18  # a longer number is an id, and may not fit 64 bits
_FORMULA = r"^([=+\-@\t\r])"
_NUMBER = r"^[-+]?\d+(\.\d+)?$"


def check_output(path: Path | None, inputs: Iterable[Path | None], *, folder: bool = False) -> None:
    """Refuses an output that would replace a folder, an input or part of one."""
    if path is None:
        return
    if path.is_dir() and not folder:
        raise HeedfulError(f"{path} is a folder. Name a file to write.")
    for source in filter(None, inputs):
        same = path.exists() and source.exists() and path.samefile(source)
        if same or source.resolve() in (path.resolve(), *path.resolve().parents):
            raise HeedfulError(
                f"Writing {path} would change the input {source}. Choose another name."
            )


@contextmanager
def _needing_room(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise HeedfulError(
            f"Cannot write {place}: {error.strerror}. Free some space, or write to another disk."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream that takes the file's place only if the block ends without an error."""
    if path.exists() and not path.is_file():  # a device or a pipe
        with _needing_room(path), path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with _needing_room(path), partial.open("wb") as stream:
            with _syncing_meanwhile(stream):
                yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _syncing_meanwhile(stream: IO[bytes]) -> Iterator[None]:
    """Sends a long file to the disk as it is written, so that the end need not wait for all."""
    is_over, descriptor = threading.Event(), stream.fileno()

    def sync() -> None:
        while not is_over.wait(_SYNC_SECONDS):
            os.fsync(descriptor)

    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(sync)
        try:
            yield
        finally:
            is_over.set()
    syncing.result()  # the system reports a failed write only once


def remove_partials(path: Path) -> None:
    """Those that killed processes left beside this file."""
    for partial in path.resolve().parent.glob(f".{glob.escape(path.resolve().name)}.*.partial"):
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


def write_tables(
    tables: Iterable[Table], path: Path | None, *, guard: bool = False, several_files: bool = False
) -> None:
    """With no path, CSV to standard output. `guard` keeps spreadsheets from running CSV cells.

    The rows of `several_files`, like those of JSON, may bring new columns until the very end.
    """
    suffix = (table_suffix(path) if path else "") or ".csv"
    if suffix not in SUFFIXES:
        raise HeedfulError(f"{path}: cannot write {suffix}. Choose from {listing(SUFFIXES)}.")
    with _needing_room(path or "standard output"), ExitStack() as stack:
        stream: Any = stack.enter_context(replacing(path)) if path else sys.stdout.buffer
        if path and (packing := packing_suffix(path)):
            stream = stack.enter_context(xopen(stream, "wb", threads=0, format=packing[1:]))
        if suffix in (".json", ".jsonl", ".ndjson"):
            return _write_json(tables, stream, as_list=suffix == ".json")
        tables = map(_with_plain_strings, tables)
        if suffix == ".parquet":
            folder = stack.enter_context(_staging(path))
            return Staged(tables, folder, _PARQUET_DIGITS).write_parquet(stream)
        if suffix == ".xlsx":
            from heedful.data.workbook_writer import SHEET_DIGITS, write_workbook  # slow to import

            folder = stack.enter_context(_staging(path))
            return write_workbook(map(_flat, Staged(tables, folder, SHEET_DIGITS)), stream, folder)
        first = next(tables)
        tables = chain([first], tables)
        is_filter = path is None and first.source == "standard input"  # which may never end
        frames: Iterable[pl.DataFrame] = _aligned(tables)
        if several_files or (first.objects is not None and not is_filter):
            frames = Staged(tables, stack.enter_context(_staging(path)))
        _write_delimited(frames, stream, "\t" if suffix == ".tsv" else ",", guard)


@contextmanager
def _staging(path: Path | None) -> Iterator[Path]:
    """Beside the output, since the system's temporary folder is often small."""
    beside = path.resolve() if path and (path.is_file() or not path.exists()) else None
    prefix, parent = (f".{beside.name}.", beside.parent) if beside else ("heedful.", None)
    with tempfile.TemporaryDirectory(".partial", prefix, parent) as folder:
        yield Path(folder)


def _with_plain_strings(table: Table) -> Table:
    """A string among a column's lists and objects is written as itself, not as JSON."""
    columns = [table.frame[name] for name in table.nested if name in table.frame]
    plain = [
        column_of([json.loads(cell) if cell and cell[0] == '"' else cell for cell in own]).alias(
            own.name
        )
        for own in columns
        if own.str.starts_with('"').any()
    ]
    return replace(table, frame=table.frame.with_columns(plain)) if plain else table


def _write_delimited(
    frames: Iterable[pl.DataFrame], stream: IO[bytes], separator: str, guard: bool
) -> None:
    for number, frame in enumerate(frames):
        frame = _guarded(_flat(frame)) if guard else _flat(frame)
        # A boolean is spelled as the reader knows it. An empty cell is nothing, and not "".
        frame = frame.with_columns(pl.col(pl.Boolean).cast(pl.String).str.to_titlecase())
        frame = frame.with_columns(pl.col(pl.String).replace("", None))
        frame.write_csv(part := io.BytesIO(), include_header=not number, separator=separator)
        stream.write(part.getbuffer())
    stream.flush()


def _aligned(tables: Iterable[Table]) -> Iterator[pl.DataFrame]:
    """Every chunk with the first one's columns."""
    names: list[str] = []
    for table in tables:
        names = names or table.frame.columns
        if late := [name for name in table.frame.columns if name not in names]:
            raise HeedfulError(
                f"{table.source}: {listing(late)} first appears after {table.unit} "
                f"{table.numbers[0] - 1}, too late for the header. Write to a file with "
                f"{option('output')}."
            )
        blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        yield pl.DataFrame({name: table.frame.get_column(name, default=blank) for name in names})


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells that text formats cannot hold, as JSON, and categories as the strings that they are."""
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    return pl.DataFrame(
        {
            column.name: [None if v is None else as_json(v) for v in column.to_list()]
            if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration)
            else column
            for column in frame
        }
    )


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    def guard(cells: pl.Series) -> pl.Series:
        return cells.zip_with(cells.str.contains(_NUMBER), cells.str.replace(_FORMULA, "'$1"))

    names = guard(pl.Series(frame.columns))
    columns = [guard(column) if column.dtype == pl.String else column for column in frame]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _write_json(tables: Iterable[Table], stream: IO[bytes], *, as_list: bool) -> None:
    stream.write(b"[" if as_list else b"")
    separator = "\n"
    for table in tables:
        for line in map(as_json, objects_of(table)):
            stream.write(
                (separator + line if as_list else line + "\n").encode("utf-8", "backslashreplace")
            )
            separator = ",\n"
    stream.write(b"\n]\n" if as_list else b"")


def objects_of(table: Table) -> Iterator[dict[str, Any]]:
    """Rows that were read from JSON are as they were read, with any columns added since."""
    # By way of its spelling, a single-precision 0.1 stays 0.1.
    frame = table.frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    if table.objects is not None:
        added = [frame[name] for name in frame.columns if name not in table.from_objects]
        names = [column.name for column in added]
        for row, *cells in zip(table.objects, *(own.to_list() for own in added), strict=True):
            yield row | dict(zip(names, cells, strict=True))
        return
    for row in frame.iter_rows(named=True):
        yield row | {name: simplejson.RawJSON(row[name]) for name in table.nested if row[name]}
