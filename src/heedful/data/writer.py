"""Writes tables a chunk at a time. A file appears only when it is whole."""

import glob
import gzip
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from heedful.data.table import Table, table_suffix
from heedful.errors import HeedfulError, listing

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_CELL_CHARACTERS = 1_048_575, 32_767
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
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream that takes the file's place only if the block ends without an error."""
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Those that killed processes left beside this file."""
    for partial in path.resolve().parent.glob(f".{glob.escape(path.resolve().name)}.*.partial"):
        partial.unlink(missing_ok=True)


def write_tables(tables: Iterable[Table], path: Path | None, *, guard: bool = False) -> None:
    """With no path, CSV to standard output. `guard` keeps spreadsheets from running CSV cells."""
    name = path.name.lower() if path else ""
    suffix = (table_suffix(path) if path else "") or ".csv"
    if suffix not in SUFFIXES:
        raise HeedfulError(f"{path}: cannot write {suffix}. Choose from {listing(SUFFIXES)}.")
    with ExitStack() as stack:
        stream: Any = stack.enter_context(replacing(path)) if path else sys.stdout.buffer
        if name.endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 5, stream, mtime=0))
        if suffix in (".json", ".jsonl"):
            _write_json(tables, stream, as_list=suffix == ".json")
        elif suffix == ".parquet":
            _write_parquet(_aligned(tables), stream)
        elif suffix == ".xlsx":
            _write_workbook(_aligned(tables), stream)
        else:
            for number, frame in enumerate(_aligned(tables)):
                frame = _guarded(_flat(frame)) if guard else _flat(frame)
                # A boolean is spelled as the reader knows it. An empty cell is nothing, and not "".
                frame = frame.with_columns(pl.col(pl.Boolean).cast(pl.String).str.to_titlecase())
                frame = frame.with_columns(pl.col(pl.String).replace("", None))
                separator = "\t" if suffix == ".tsv" else ","
                frame.write_csv(
                    part := io.BytesIO(), include_header=not number, separator=separator
                )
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
                f"{table.numbers[0] - 1}, too late for the header. Write to a .jsonl file, or "
                "score a folder into a folder."
            )
        blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        yield pl.DataFrame({name: table.frame.get_column(name, default=blank) for name in names})


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells that text formats cannot hold, as JSON."""
    return pl.DataFrame(
        {
            column.name: [
                None if v is None else json.dumps(v, default=str) for v in column.to_list()
            ]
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
        for row in table.frame.iter_rows(named=True):
            row.update({name: json.loads(row[name]) for name in table.nested if row[name]})
            line = json.dumps(row, ensure_ascii=False, default=str)
            stream.write(
                (separator + line if as_list else line + "\n").encode("utf-8", "backslashreplace")
            )
            separator = ",\n"
    stream.write(b"\n]\n" if as_list else b"")


def _write_parquet(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder, f"{number}.parquet"), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(stream)


def _write_workbook(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(
        stream, {**options, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    ) as book:
        sheet, number = book.add_worksheet(), 0
        for frame in frames:
            for row in [frame.columns] * (number == 0) + _flat(frame).rows():
                for column, value in enumerate(row):
                    if isinstance(value, int) and abs(value) >= 10**15:  # Excel keeps 15 digits
                        value = str(value)
                    if number > _SHEET_ROWS or (
                        isinstance(value, str) and len(value) > _SHEET_CELL_CHARACTERS
                    ):
                        raise HeedfulError(
                            f"Row {number:,} does not fit a workbook, which holds {_SHEET_ROWS:,} "
                            f"rows and {_SHEET_CELL_CHARACTERS:,} characters a cell. Write CSV or "
                            "Parquet."
                        )
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    write(number, column, value)
                number += 1
