"""Finds the rows of CSV that every parser reads alike."""

import numpy as np

from heedful.compiled.compiling import branching_kernel, inlined

QUOTE, _NEWLINE, _RETURN = b'"\n\r'
NO_QUOTE = 256  # no byte is this


@inlined
def _quoted_end(data: np.ndarray, at: int) -> tuple[int, int]:
    """From inside the opening quote to past the closing one, and the line ends on the way."""
    lines = 0
    while at < len(data):
        byte = data[np.uint64(at)]
        at += 1
        lines += byte == _NEWLINE
        if byte == QUOTE:
            if at == len(data) or data[np.uint64(at)] != QUOTE:
                break
            at += 1
    return at, lines


@branching_kernel
def find_regular_rows(
    data: np.ndarray,
    ends_cell: np.ndarray,
    delimiter: int,
    quote: int,
    width: int,
    lines: np.ndarray,
    filled: np.ndarray,
) -> tuple[int, int]:
    """Counts the first whole rows that have `width` cells, with quotes only round a cell.

    Returns that count and where they end. `ends_cell` marks the bytes that a bare cell cannot
    hold. `lines` gets the number of line ends before each row, and after the last. `filled` gets
    whether a row has any character in its cells.
    """
    lines[0] = at = end = line = 0
    for row in range(len(filled)):
        characters = 0
        for cell in range(width):
            begin = at
            if at < len(data) and data[at] == quote:
                at, inside = _quoted_end(data, at + 1)
                line += inside
                begin += 2
            else:
                while at < len(data) and not ends_cell[data[np.uint64(at)]]:
                    at += 1
            characters += at - begin
            is_last = cell == width - 1
            if at == end and is_last:  # a blank line
                return row, end
            at += is_last and at < len(data) and data[at] == _RETURN
            if at == len(data) or data[at] != (_NEWLINE if is_last else delimiter):
                return row, end
            at += 1
        line += 1
        lines[row + 1], filled[row], end = line, characters > 0, at
    return len(filled), end
