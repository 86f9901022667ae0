"""Reads workbooks and Parquet."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from heedful import limits
from heedful.data.header import find_header, used_width
from heedful.data.table import CHUNK_ROWS, ReadOptions, Table, column_of
from heedful.errors import HeedfulError, listing


def read_parquet(content: Path | bytes, source: str) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(content, glob=False)
        for start in range(0, max(scan.select(pl.len()).collect().item(), 1), 4 * CHUNK_ROWS):
            frame = scan.slice(start, 4 * CHUNK_ROWS).collect()
            yield Table(frame, source, np.arange(start + 1, start + 1 + len(frame)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise HeedfulError(f"{source} is damaged Parquet: {error}. Export it again.") from None


def read_workbook(content: bytes, source: str, options: ReadOptions) -> Table:
    sheets = _sheets(content, source, options.sheet)
    if len(sheets) > 1:
        raise HeedfulError(
            f"{source} has data on several sheets: {listing(sheets)}. Choose one with --sheet."
        )
    rows = [[_cell(value) for value in row] for row in next(iter(sheets.values()), [])]
    shown = [["" if value is None else str(value) for value in row] for row in rows]
    header = find_header(shown, source, options.expected)
    used = [at for at in range(header.first_row, len(rows)) if used_width(shown[at])]
    if len(header.names) == 1 and used:  # with one column, a blank row is a blank text
        used = list(range(header.first_row, used[-1] + 1))
    columns = {
        name: column_of([rows[at][column] for at in used])
        for column, name in enumerate(header.names)
        if any(row[column] for row in shown[header.first_row - header.present :])
    }
    return Table(pl.DataFrame(columns), source, np.array(used) + 1, has_header=header.present)


def _sheets(content: bytes, source: str, wanted: str | None) -> dict[str, list[list[Any]]]:
    """The wanted sheet, or else every sheet that holds anything."""
    try:
        if content.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            if size > limits.WHOLE_FILE_BYTES:
                raise HeedfulError(f"{source} unpacks to over the limit of 1 GB. Save it as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in book.sheet_names:
            raise HeedfulError(
                f"{source} has no sheet {wanted!r}. Its sheets are {listing(book.sheet_names)}."
            )
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in ([wanted] if wanted else book.sheet_names)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise HeedfulError(
            f"{source} is not a workbook that can be read ({error}). If it is an archive, unpack "
            "it; if it has a password, save a copy without one."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _cell(value: Any) -> Any:
    # A workbook stores every number as a float.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" else value
