"""Opens a file or standard input, unpacks it, and turns its bytes into text."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from heedful.errors import HeedfulError, warn

SAMPLE_BYTES = 1 << 22
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_NOT_ASCII = bytes(range(128, 256))


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzipped. `-` is standard input."""
    if path.is_dir():
        raise HeedfulError(f"{path} is a folder. Name a file inside it.")
    if str(path) != "-" and not path.exists():
        raise HeedfulError(f"{path} does not exist. Check its name and folder.")
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.open(stream))
        try:
            yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise HeedfulError(
                f"{name_of(path)} cannot be unpacked: {error}. Copy or download it again."
            ) from None


def decode(head: bytes, rest: IO[bytes], source: str, encoding: str | None) -> Iterator[str]:
    """The text in blocks. `head` is what was already read, and settles the encoding."""
    try:
        "".encode(encoding or "utf-8")  # which refuses codecs that are not for text
        decoder = codecs.getincrementaldecoder(encoding or _encoding_of(head, source))()
    except LookupError:
        raise HeedfulError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    block, lines, only_ascii = head, 1, encoding is None
    while True:
        if only_ascii and not block.isascii():
            only_ascii = False
            if block is not head:  # until now, any encoding would have fitted
                decoder = codecs.getincrementaldecoder(_encoding_of(block, source))()
        only_ascii &= b"\0" not in block
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            line = lines + block.count(b"\n", 0, getattr(error, "start", 0))
            raise HeedfulError(
                f"{source}, line {line}: the bytes are not valid "
                f"{getattr(error, 'encoding', encoding)}. "
                "Save the file as UTF-8, or name its encoding with --encoding."
            ) from None
        yield text
        if not block:
            return
        lines += block.count(b"\n")
        # The block that first holds more than ASCII settles the encoding, so it is a full sample.
        block = rest.read(SAMPLE_BYTES if only_ascii else SAMPLE_BYTES // 4)


def check_size(path: Path, most: int, remedy: str) -> None:
    """Refuses a file that unpacks to more, without holding any of it."""
    if not path.is_file():
        return
    with open_bytes(path) as stream:
        packed = isinstance(stream, gzip.GzipFile)
        size = stream.seek(most + 1) if packed else path.stat().st_size
    if size > most:
        raise too_large(str(path), most, remedy)


def too_large(source: str, most: int, remedy: str) -> HeedfulError:
    limit = f"{most >> 30} GB" if most >> 30 else f"{most >> 20} MB"
    return HeedfulError(f"{source}, unpacked, is over the limit of {limit}. {remedy}")


def share_read(stream: IO[bytes]) -> float | None:
    try:
        return os.lseek(stream.fileno(), 0, os.SEEK_CUR) / os.fstat(stream.fileno()).st_size
    except (OSError, ZeroDivisionError):  # a pipe
        return None


def read_text(path: Path) -> str:
    with open_bytes(path) as stream:
        return "".join(decode(stream.read(SAMPLE_BYTES), stream, name_of(path), None))


def _encoding_of(sample: bytes, source: str) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    even, odd = sample[:4096:2].count(0), sample[1:4096:2].count(0)
    if max(even, odd) > min(len(sample), 4096) / 8 + 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if (
        controls > 4 + len(sample) / 25
        or sample.count(0) > len(sample) * 0.7
        or sample.startswith((b"%PDF-", b"\x89PNG"))
    ):
        raise HeedfulError(
            f"{source} is a binary file, not a table of texts. Give CSV, TSV, JSON, Parquet or "
            "xlsx."
        )
    attempt = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    sound = attempt.encode("utf-8", "ignore")
    broken = len(attempt) - len(sound.decode())
    high = len(sample) - len(sample.translate(None, _NOT_ASCII))
    if broken <= high / 2:  # UTF-8, and any damage in it is reported with its line
        return "utf-8"
    if high > 16 + len(sample) / 4:
        from charset_normalizer import from_bytes

        guess = from_bytes(sample[:65_536]).best()
        hint = f" (perhaps {guess.encoding})" if guess else ""
        raise HeedfulError(f"{source} is not UTF-8. Name its encoding with --encoding{hint}.")
    encoding = "latin-1" if any(byte in sample for byte in b"\x81\x8d\x8f\x90\x9d") else "cp1252"
    warn(f"{source} is not UTF-8, so it was read as {encoding}. If that is wrong, use --encoding.")
    return encoding
