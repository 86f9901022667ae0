"""Turns bytes into text."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from heedful.data.files import name_of, open_bytes
from heedful.errors import HeedfulError, option, warn

SAMPLE_BYTES = 1 << 22
# Left to choose among all encodings, the library misreads short Windows-1252 files.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


def read_text(path: Path) -> str:
    with open_bytes(path) as stream:
        return "".join(Decoded(stream.read(SAMPLE_BYTES), stream, name_of(path), None))


class Decoded(Iterator[str]):
    """A file's text in blocks. `head` is what was already read, and settles the encoding."""

    def __init__(self, head: bytes, rest: IO[bytes], source: str, encoding: str | None) -> None:
        encoding = encoding or _encoding_of(head, source)
        try:
            "".encode(encoding)  # which refuses codecs that are not for text
        except LookupError:
            raise HeedfulError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
        self._encoding, self._source = codecs.lookup(encoding).name, source
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._waiting, self._rest, self._line = head, rest, 1
        self._is_first, self._is_read, self._is_over = True, not head, False

    @property
    def lends_bytes(self) -> bool:
        """Whether `take_bytes` may be called."""
        return self._encoding == "utf-8" and not (self._is_first or self._is_over)

    def __next__(self) -> str:
        if self._is_over:
            raise StopIteration
        block, self._waiting = self._waiting or self._read(SAMPLE_BYTES // 4), b""
        try:
            text = self._decoder.decode(block, final=not block)
        except UnicodeError as error:
            line = self._line + block.count(b"\n", 0, getattr(error, "start", 0))
            raise HeedfulError(
                f"{self._source}, line {line}: the bytes are not valid {self._encoding}. "
                f"Save the file as UTF-8, or name its encoding with {option('encoding')}."
            ) from None
        text = text.removeprefix("\ufeff") if self._is_first else text
        self._line += block.count(b"\n")
        self._is_first, self._is_over = False, not block
        return text

    def take_bytes(self, unused: str) -> bytes:
        """The `unused` end of the text given so far, and what follows it, with no check."""
        self._line -= unused.count("\n")
        held = unused.encode() + self._decoder.getstate()[0] + self._waiting
        self._decoder.reset()
        self._waiting = b""
        return held + self._read(SAMPLE_BYTES - len(held))

    def put_back(self, rest: bytes, lines_used: int) -> None:
        self._waiting = rest
        self._line += lines_used

    def _read(self, size: int) -> bytes:
        if self._is_read or size <= 0:
            return b""
        block = self._rest.read(size)
        self._is_read = not block
        return block


def _encoding_of(head: bytes, source: str) -> str:
    if len(head) == SAMPLE_BYTES:  # it may end inside a character, so stop at a separator
        end = max(map(head.rfind, b"\n ,"))
        head = head[: end + end % 2]
    # Nothing else is valid UTF-8 by chance, yet the library doubts a short file's rare characters.
    with suppress(UnicodeDecodeError):
        if b"\0" not in head and not head.decode().isascii():
            return "utf_8"
    found = from_bytes(head, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if found is None:
        raise HeedfulError(
            f"{source} is a binary file, or text that is not UTF-8, UTF-16 or Windows-1252. Give "
            f"CSV, TSV, JSON, Parquet or xlsx, or name its encoding with {option('encoding')}."
        )
    if found.encoding != "utf_8" and not found.bom:
        warn(
            f"{source} was read as {found.encoding}, not UTF-8. If that is wrong, name its "
            f"encoding with {option('encoding')}."
        )
    return found.encoding
