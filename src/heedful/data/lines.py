"""A text file's lines, whichever way it ends them, one by one or a block at a time."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from heedful import limits
from heedful.data.decoding import Decoded
from heedful.data.table import CHUNK_CHARACTERS, CHUNK_ROWS
from heedful.errors import HeedfulError

_LONE_RETURN = re.compile(r"\r(?!\r{0,3}\n)")  # some exports end lines with \r\r\n
# Decoding never yields a surrogate, so these can carry line ends past the csv module.
_HIDDEN_RETURN, _HIDDEN_NEWLINE = "\udc0d", "\udc0a"
_SAMPLE_CHARACTERS = 1 << 20
Chunk = tuple[Sequence[int], Sequence[Any]]  # rows, and the line on which each starts


def lines_of(text: str) -> io.StringIO:
    return io.StringIO(text, newline="\n")


class Lines:
    def __init__(self, blocks: Iterator[str], source: str, file: Decoded | None = None) -> None:
        """`file` is where the blocks after the first come from, if they come unchanged."""
        first = next(blocks)
        ending = re.search(r"\r{0,4}\n|\r", first)
        self._ends_in_return = bool(ending and ending[0] == "\r") and (
            first.count("\r") - first.count("\r\n") >= first.count("\n") / 2
        )
        self._source, self._file, self._partial = source, file, ""
        self.hides = False  # whether cells need `reveal`
        self.characters = 0  # read so far
        self._blocks = filter(None, self._whole_lines(chain([first], blocks)))
        self.sample = next(self._blocks, "")
        if len(first) < _SAMPLE_CHARACTERS:
            self.sample += next(self._blocks, "")
        self._current = lines_of(self.sample)

    def __iter__(self) -> Iterator[str]:
        while True:
            current = self._current
            yield from current
            if current is self._current:
                if not (block := next(self._blocks, "")):
                    return
                self._current = lines_of(block)

    def take_bytes(self) -> bytes:
        """Many lines at once, unless it `hides`. The last may be cut, and UTF-8 is not checked."""
        rest, self._current = self._current.read(), lines_of("")
        if self._file and self._file.lends_bytes:
            rest, self._partial = rest + self._partial, ""
            return self._file.take_bytes(rest)
        rest += "" if len(rest) > _SAMPLE_CHARACTERS else next(self._blocks, "")
        return rest.encode("utf-8", "surrogatepass")

    def put_back(self, rest: bytes, lines_used: int) -> None:
        """Returns the end of what was last taken. It follows every `take_bytes`."""
        if self._file and self._file.lends_bytes:
            self._file.put_back(rest, lines_used)
        else:
            self._current = lines_of(rest.decode("utf-8", "surrogatepass"))

    def stripped(self) -> Iterator[tuple[int, str]]:
        return ((number, self.reveal(line.rstrip("\r\n"))) for number, line in enumerate(self, 1))

    def chunks(self, numbered: Iterator[tuple[int, Any]]) -> Iterator[Chunk]:
        """At least one. They stay small however long the rows are."""
        yield self.chunk(numbered)
        while (chunk := self.chunk(numbered))[0]:
            yield chunk

    def chunk(self, numbered: Iterator[tuple[int, Any]]) -> Chunk:
        pairs: list[tuple[int, Any]] = []
        most = self.characters + CHUNK_CHARACTERS
        while len(pairs) < CHUNK_ROWS and self.characters < most:
            if not (part := list(islice(numbered, 16))):
                break
            pairs += part
        return [number for number, _ in pairs], [row for _, row in pairs]

    def reveal(self, cell: str) -> str:
        if self._ends_in_return:
            return cell.replace("\n", "\r").replace(_HIDDEN_NEWLINE, "\n")
        return cell.replace(_HIDDEN_RETURN, "\r")

    def _whole_lines(self, blocks: Iterable[str]) -> Iterator[str]:
        for block in blocks:
            if self._ends_in_return:
                block = block.replace("\n", _HIDDEN_NEWLINE).replace("\r", "\n")
            end = block.rfind("\n") + 1
            whole = self._partial + block[:end] if end else ""
            self._partial = block[end:] if end else self._partial + block
            if len(self._partial) > limits.ROW_CHARACTERS:
                raise HeedfulError(
                    f"{self._source} has a line of over {limits.ROW_CHARACTERS:,} characters, "
                    "which is the limit. Check that it has a line for each row."
                )
            self.characters += len(block)
            yield self._hidden(whole)
        yield self._hidden(self._partial)

    def _hidden(self, text: str) -> str:
        hidden = 0
        if "\r" in text and text.count("\r") != text.count("\r\n"):
            text, hidden = _LONE_RETURN.subn(_HIDDEN_RETURN, text)
        self.hides |= bool(hidden) or self._ends_in_return
        return text
