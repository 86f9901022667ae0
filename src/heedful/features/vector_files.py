"""Reads GloVe and word2vec files: text or binary, plain, gzipped or zipped."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from heedful.data.decoding import SAMPLE_BYTES, Decoded
from heedful.data.files import open_bytes
from heedful.data.header import is_number
from heedful.errors import HeedfulError, listing

_WIDEST = 8192
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d{1,12})[ \t](\d{1,4})[ \t]*\r?\n")


def read_vector_file(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each word and its vector. `archive.zip/name.txt` picks one file of an archive."""
    archive = next((p for p in (path, path.parent) if p.suffix == ".zip" and p.is_file()), None)
    with ExitStack() as stack:
        try:
            if archive:
                opened = stack.enter_context(zipfile.ZipFile(archive))
                stream = stack.enter_context(opened.open(_member(opened, archive, path)))
            else:
                stream = stack.enter_context(open_bytes(path))
            head = stream.read(SAMPLE_BYTES)
            header = _HEADER.match(head)
            if header and re.search(rb"[\x00-\x08\x0e-\x1f]", head[: 64 * int(header[2])]):
                yield from _binary(
                    head[header.end() :], stream, int(header[1]), int(header[2]), path
                )
            else:
                yield from _text(Decoded(head, stream, str(path), None), path)
        except zipfile.BadZipFile as error:
            raise HeedfulError(
                f"{archive} cannot be unpacked: {error}. Download it again."
            ) from None


def _member(opened: zipfile.ZipFile, archive: Path, path: Path) -> str:
    names = [
        name for name in opened.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    chosen = names if path == archive else [name for name in names if Path(name).name == path.name]
    if len(chosen) != 1:
        raise HeedfulError(f"{archive} holds {listing(names)}. Choose one as {archive}/NAME.")
    return chosen[0]


def _lines(blocks: Iterator[str], path: Path) -> Iterator[str]:
    partial = ""
    for block in chain(blocks, ["\n"]):
        *lines, partial = (partial + block).split("\n" if "\n" in block else "\r")
        if len(partial) > SAMPLE_BYTES:
            raise HeedfulError(f"{path} has a line too long to be a word and its vector.")
        yield from lines


def _text(blocks: Iterator[str], path: Path) -> Iterator[tuple[str, np.ndarray]]:
    width, promised, count = 0, 0, 0
    for number, line in enumerate(_lines(blocks, path), 1):
        if not (line := line.rstrip(" \t\r").replace("\t", " ")):
            continue
        if not width:
            cells = line.split(" ")
            if len(cells) == 2 and all(cell.isdecimal() and len(cell) < 13 for cell in cells):
                promised, width = map(int, cells)
                continue
            numeric = [is_number(cell) or cell[:1] == "." for cell in cells[:0:-1]]
            width = [*numeric, False].index(False)
        word, *numbers = line.rsplit(" ", width)  # from the right, as a word may hold spaces
        try:
            with np.errstate(over="ignore"):
                vector = np.array(numbers, np.float32).astype(np.float16)
        except ValueError:
            vector = np.zeros(0, np.float16)
        surplus = " " in word and re.fullmatch(r"-?\d*\.\d+", word.rpartition(" ")[2])
        if not 0 < len(vector) == width <= _WIDEST or surplus or not np.isfinite(vector).all():
            raise HeedfulError(
                f"{path}, line {number}: expected a word and {width or 'its'} finite numbers. "
                "Mend or remove that line."
            )
        count += 1
        yield word, vector
    if count < max(promised, 1):
        raise HeedfulError(
            f"{path} ends after {count:,} vectors. It may be cut off; copy it again."
        )


def _binary(
    pending: bytes, stream: IO[bytes], count: int, width: int, path: Path
) -> Iterator[tuple[str, np.ndarray]]:
    at = 0
    for number in range(1, count + 1):
        if len(pending) - at < 4 * width + 1024:
            pending, at = pending[at:] + stream.read(SAMPLE_BYTES), 0
        space = pending.find(b" ", at, at + 1024)
        if space < 0 or len(pending) < space + 1 + 4 * width:
            raise HeedfulError(f"{path} breaks off at vector {number:,}. Copy it again.")
        vector = np.frombuffer(pending, "<f4", width, space + 1)
        if not (np.abs(vector) < 65_000).all():
            raise HeedfulError(f"{path}: vector {number:,} is not finite. Copy the file again.")
        yield pending[at:space].lstrip(b"\n").decode("utf-8", "replace"), vector.astype(np.float16)
        at = space + 1 + 4 * width
