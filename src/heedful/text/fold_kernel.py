"""UTF-8 to folded characters: entities decoded, decomposed, lower case, invisible ones dropped.

A folded character is a code point in the low 21 bits, with its class and case above it.
"""

from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import helper, inlined

# A class of characters. UNSPACED letters belong to scripts that put no space between words.
SPACE, LETTER, DIGIT, MARK, UNSPACED, SYMBOL, PICTURE, FLAG_HALF, MODIFIER, INVISIBLE = range(10)
POINT_MASK = (1 << 21) - 1
CLASS_SHIFT = 21
UPPER = 1 << 25
BLOCK_BITS = 7
JOINER = 0x200D
_AMPERSAND, _HASH, _SEMICOLON, _X = b"&#;x"


class Characters(NamedTuple):
    """What the tokeniser knows of Unicode. Each model keeps its own copy."""

    blocks: np.ndarray  # code point >> BLOCK_BITS, to the start of its block in `entries`
    entries: np.ndarray  # if negative, minus the start of its folding; else its class and rank
    foldings: np.ndarray  # runs of folded characters, each ended by 0
    ascii: np.ndarray  # the folded character of each ASCII byte
    lookalikes: np.ndarray  # the ASCII letter that a low code point passes for, or 0
    entity_names: np.ndarray  # up to eight bytes as a number, sorted
    entity_points: np.ndarray


@inlined
def class_of(folded: int) -> int:
    return (np.int64(folded) >> CLASS_SHIFT) & 15


@inlined
def entry_of(characters: Characters, point: int) -> int:
    block = np.int64(characters.blocks[point >> BLOCK_BITS])
    return np.int64(characters.entries[block + (point & ((1 << BLOCK_BITS) - 1))])


@helper
def _entity_at(data: np.ndarray, at: int, end: int, characters: Characters) -> tuple[int, int]:
    """The code point that `name;` or `#number;` stands for, and its length; else zeros."""
    stop = at
    while stop < end and stop < at + 9 and data[stop] != _SEMICOLON:
        stop += 1
    if stop == at or stop == end or data[stop] != _SEMICOLON:
        return 0, 0
    if data[at] != _HASH:
        name = 0
        for index in range(at, stop):
            if not 48 <= data[index] < 123 or stop - at > 8:
                return 0, 0
            name = (name << 8) | np.int64(data[index])
        for index in range(len(characters.entity_names)):
            if characters.entity_names[index] == name:
                return np.int64(characters.entity_points[index]), stop + 1 - at
        return 0, 0
    base = 16 if data[at + 1] | 32 == _X else 10
    point = 0
    for index in range(at + 1 + (base == 16), stop):
        byte = np.int64(data[index])
        if 48 <= byte <= 57:
            point = point * base + byte - 48
        elif base == 16 and 97 <= byte | 32 <= 102:
            point = point * base + (byte | 32) - 87
        else:
            return 0, 0
    if not 0 < point < 0x110000 or 0xD800 <= point < 0xE000:
        return 0, 0
    return point, stop + 1 - at


@helper
def _append(
    characters: Characters, folded: np.ndarray, spans: np.ndarray, count: int, character: int
) -> int:
    """Adds a character whose span is already in place, and returns the new count."""
    point, group = character & POINT_MASK, class_of(character)
    if group == INVISIBLE:
        before = class_of(folded[count - 1]) if count else SPACE
        if before >= SYMBOL:  # a variation selector stays in its emoji's span
            spans[count - 1, 1] = spans[count, 1]
        if point != JOINER or (before != PICTURE and before != MODIFIER):
            return count
    folded[count] = character
    return count + 1


@inlined
def _rank(characters: Characters, folded: int) -> int:
    """A mark's combining class; else 0."""
    if class_of(folded) != MARK:
        return 0
    return entry_of(characters, np.int64(folded) & POINT_MASK) >> 4


@helper
def _order_marks(characters: Characters, folded: np.ndarray, count: int) -> None:
    """Puts marks in their canonical order, so that NFC and NFD agree.

    Each run is copied past `count`, and back in one pass for each of its ranks, which are few.
    """
    begin = 0
    while begin < count:
        end = begin
        while end < count and _rank(characters, folded[end]) > 0:
            folded[count + end - begin] = folded[end]
            end += 1
        written, rank = begin, 0
        while written < end:
            next_rank = 1 << 30
            for at in range(count, count + end - begin):
                own = _rank(characters, folded[at])
                if own == rank:
                    folded[written] = folded[at]
                    written += 1
                elif own > rank:
                    next_rank = min(next_rank, own)
            rank = next_rank
        begin = end + 1


@helper
def fold_text(
    data: np.ndarray,
    begin: int,
    end: int,
    characters: Characters,
    folded: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Fills `folded`, and `spans` with each one's code points in the original. Returns the count.

    Spaces follow the last character, so that readers may look a few places past it.
    """
    count, position, at, disordered = 0, 0, begin, False
    ascii_folded = characters.ascii
    while at < end:
        point = np.int64(data[np.uint64(at)])
        start = position
        at += 1
        position += 1
        if point < 128 and point != _AMPERSAND:
            folded[np.uint64(count)] = ascii_folded[np.uint64(point)]
            spans[np.uint64(count), 0] = start
            spans[np.uint64(count), 1] = position
            count += 1
            continue
        if point >= 128:
            following = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> following
            for _ in range(following):
                point = (point << 6) | (np.int64(data[at]) & 0x3F)
                at += 1
        while point == _AMPERSAND:  # again for &amp;amp;, which exports that escape twice write
            decoded, length = _entity_at(data, at, end, characters)
            if length == 0:
                break
            point, at, position = decoded, at + length, position + length
        entry = entry_of(characters, point)
        run = -entry
        character = point | (entry << CLASS_SHIFT) & (15 << CLASS_SHIFT)
        while True:
            if entry < 0:
                character = np.int64(characters.foldings[run])
                run += 1
            spans[count, 0] = start
            spans[count, 1] = position
            if class_of(character) == MARK and count:
                rank = _rank(characters, character)
                disordered |= 0 < rank < _rank(characters, folded[count - 1])
            count = _append(characters, folded, spans, count, character)
            if entry >= 0 or characters.foldings[run] == 0:
                break
    if disordered:
        _order_marks(characters, folded, count)
    for after in range(count, count + 8):
        folded[after] = 32
        spans[after, 0] = position
    return count
