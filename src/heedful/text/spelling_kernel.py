"""A word's plain spelling, and its pieces in a fixed vocabulary."""

from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import branching_kernel, helper, inlined
from heedful.compiled.vector_kernel import prefetch
from heedful.text.hash_kernel import SEED, absorb, key_of, seal

LONGEST_WORD = 48  # letters; the rest of a longer word is not read
MOST_PIECES = 8
UNKNOWN_PIECE, MENTION_PIECE = 0, 1
CONTINUES = "##"  # marks a piece that cannot start a word
_LONGEST_PIECE = 18
_COMMON, _FAMILIAR = 150, 20_000  # ranks
_AT, _HASH, _STAR = map(ord, "@#*")
_STAND_INS = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g"}
_STAND_INS |= {"6": "g", "2": "z", "$": "s", "@": "a", "!": "il", "*": "uiaeoc"}
_READINGS = np.zeros((128, 7), np.uint8)  # how many letters a symbol can stand for, then those
for _symbol, _letters in _STAND_INS.items():
    _READINGS[ord(_symbol), : 1 + len(_letters)] = [len(_letters), *map(ord, _letters)]
_UNITS = np.array([int.from_bytes(unit) for unit in b"st nd rd th am pm km kg".split()])
_MOST_READINGS = 64
_NUMBER_BITS = np.uint64(0xFFFF)
_NO_PATH = 1 << 28


class Wordbook(NamedTuple):
    """Pieces by key. Whole words are numbered from the commonest down."""

    slots: np.ndarray  # a key with its piece's number in place of its low bits, or 0
    openings: np.ndarray  # a bit for the hash of every prefix of a piece


class WordScratch(NamedTuple):
    """Room for one word's work. Each array has LONGEST_WORD + 2 places."""

    plain: np.ndarray
    trial: np.ndarray
    best: np.ndarray
    pieces: np.ndarray
    costs: np.ndarray
    origins: np.ndarray
    arrivals: np.ndarray


@inlined
def _slot(book: Wordbook, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(book.slots) - 1)
    slot = key & mask
    while book.slots[slot] and book.slots[slot] ^ key > _NUMBER_BITS:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def _piece(book: Wordbook, key: np.uint64) -> int:
    found = book.slots[_slot(book, key)]
    return np.int64(found & _NUMBER_BITS) if found else -1


@inlined
def _opening_bit(book: Wordbook, state: np.uint64) -> tuple[np.uint64, np.uint64]:
    bit = state >> np.uint64(40)
    byte = (bit >> np.uint64(3)) & np.uint64(len(book.openings) - 1)
    return byte, np.uint64(1) << (bit & np.uint64(7))


@inlined
def _may_open(book: Wordbook, state: np.uint64) -> bool:
    byte, bit = _opening_bit(book, state)
    return np.uint64(book.openings[byte]) & bit != 0


@inlined
def expect_word(book: Wordbook, key: np.uint64) -> None:
    """Asks memory for what looking this word up will read."""
    prefetch(book.slots, 8 * np.int64(key & np.uint64(len(book.slots) - 1)))
    prefetch(book.openings, np.int64(_opening_bit(book, key)[0]))


@helper
def _look_up(book: Wordbook, letters: np.ndarray, length: int) -> int:
    state = SEED
    for at in range(length):
        state = absorb(state, letters[at])
    return _piece(book, seal(state)) if _may_open(book, state) else -1


@helper
def _mend(book: Wordbook, work: WordScratch, length: int) -> int:
    """Rewrites `plain` as the commonest known word that it could be hiding. Returns its length.

    A reading is one choice of letter for each stand-in, and of length for each stretched letter.
    """
    plain, trial = work.plain, work.trial
    best_piece, best_length = _NO_PATH, 0
    for reading in range(_MOST_READINGS):
        choices, written, at = reading, 0, 0
        while at < length:
            point, run = np.int64(plain[at]), 1
            while at + run < length and plain[at + run] == point:
                run += 1
            if run < 3 or point == _STAR:
                run, copies = 1, 1
            else:
                copies, choices = 1 + choices % 2, choices // 2
            ways = np.int64(_READINGS[min(point, 127), 0])
            if ways:
                point = np.int64(_READINGS[point, 1 + choices % ways])
                choices = choices // ways
            for _ in range(copies):
                trial[written] = point
                written += 1
            at += run
        if choices:  # every reading has been tried
            break
        piece = _look_up(book, trial, written)
        if 0 <= piece < best_piece:
            best_piece, best_length = piece, written
            for at in range(written):
                work.best[at] = trial[at]
    for at in range(best_length):
        plain[at] = work.best[at]
    return best_length or length


@helper
def _unswap(book: Wordbook, plain: np.ndarray, length: int) -> None:
    """Swaps two neighbouring letters, bar the first, if that makes a familiar word."""
    opening = SEED
    for at in range(1, length - 1):
        opening = absorb(opening, plain[at - 1])
        if not _may_open(book, opening):
            return
        plain[at], plain[at + 1] = plain[at + 1], plain[at]
        if 0 <= _look_up(book, plain, length) < _FAMILIAR:
            return
        plain[at], plain[at + 1] = plain[at + 1], plain[at]


@helper
def plain_spelling(
    book: Wordbook, letters: np.ndarray, first: int, last: int, work: WordScratch
) -> int:
    """Fills `work.plain` with the word, without accents or disguise. Returns its length."""
    plain = work.plain
    length, alphabetic, disguised, stretched = 0, 0, 0, False
    for at in range(first, min(last, first + LONGEST_WORD)):
        point = letters[at]
        if not 0x300 <= point < 0x370 or length == 0:
            alphabetic += 97 <= point <= 122
            disguised += _READINGS[min(point, 127), 0] > 0
            stretched |= length > 1 and point == plain[length - 1] == plain[length - 2]
            plain[length] = point
            length += 1
    if alphabetic == 0 or plain[0] == _HASH or _look_up(book, plain, length) >= 0:
        return length
    # One letter beside a number is a code or a unit: A55, 7X.
    code = alphabetic == 1 and (
        (plain[0] >= 97 and 48 <= plain[1] <= 57)
        or (plain[length - 1] >= 97 and 48 <= plain[max(length - 2, 0)] <= 57)
    )
    if alphabetic == 2 and length > 2 and 48 <= plain[length - 3] <= 57:
        for unit in _UNITS:
            code |= plain[length - 2] == unit >> 8 and plain[length - 1] == unit & 255
    if (disguised or stretched) and not code:
        return _mend(book, work, length)
    if length >= 4 and alphabetic == length:
        _unswap(book, plain, length)
    return length


@helper
def _split_into_words(book: Wordbook, work: WordScratch, first: int, length: int) -> int:
    """The likeliest run of whole words. Outside a hashtag they must all be familiar ones."""
    plain, costs, hashtag = work.plain, work.costs, first > 0
    for at in range(first, length + 1):
        costs[at] = _NO_PATH if at > first else 0
    for begin in range(first, length):
        if costs[begin] == _NO_PATH:
            continue
        if hashtag and costs[begin] + 60 < costs[begin + 1]:  # a character may be skipped
            costs[begin + 1], work.origins[begin + 1] = costs[begin] + 60, begin
            work.arrivals[begin + 1] = -1
        state = SEED
        for end in range(begin + 1, min(length, begin + _LONGEST_PIECE) + 1):
            state = absorb(state, plain[end - 1])
            if not _may_open(book, state):
                break
            piece = _piece(book, seal(state))
            if piece < 0 or (not hashtag and piece > (_FAMILIAR if end - begin > 3 else _COMMON)):
                continue
            # By Zipf's law, a word's surprise is the logarithm of its rank.
            cost = costs[begin] + np.int64(np.float32(2.0) * np.log(np.float32(piece + 20))) + 6
            if cost < costs[end]:
                costs[end], work.origins[end], work.arrivals[end] = cost, begin, piece
    if costs[length] == _NO_PATH:
        return 0
    count, at = 0, length
    while at > first:
        if work.arrivals[at] >= 0:
            work.trial[count] = work.arrivals[at]
            count += 1
        at = np.int64(work.origins[at])
    for index in range(min(count, MOST_PIECES)):
        work.pieces[index] = work.trial[count - 1 - index]
    return min(count, MOST_PIECES)


@helper
def _split_greedily(book: Wordbook, work: WordScratch, length: int) -> int:
    """WordPiece: the longest piece that starts the word, then the longest that continue it."""
    count, begin = 0, 0
    while begin < length and count < MOST_PIECES:
        state = absorb(absorb(SEED, _HASH), _HASH) if count else SEED
        found, found_end = -1, begin + 1
        for end in range(begin + 1, min(length, begin + _LONGEST_PIECE) + 1):
            state = absorb(state, work.plain[end - 1])
            if not _may_open(book, state):
                break
            piece = _piece(book, seal(state))
            if piece >= 0:
                found, found_end = piece, end
        if found < 0:  # the parts of an emoji are pieces in their own right
            found = _piece(book, key_of(work.plain, begin, begin + 1))
        if found >= 0:
            work.pieces[count] = found
            count += 1
        begin = found_end
    return count


@helper
def find_pieces(book: Wordbook, work: WordScratch, length: int) -> int:
    """Fills `work.pieces` for the word in `work.plain`. Returns how many: at least one."""
    opener = work.plain[0] if length > 1 else 0
    work.pieces[0] = MENTION_PIECE if opener == _AT else _look_up(book, work.plain, length)
    if work.pieces[0] >= 0:
        return 1
    work.pieces[0] = UNKNOWN_PIECE
    count = _split_into_words(book, work, np.int64(opener == _HASH), length)
    return count or _split_greedily(book, work, length) or 1


@branching_kernel
def fill_book(letters: np.ndarray, bounds: np.ndarray, book: Wordbook) -> None:
    for piece in range(len(bounds) - 1):
        state = SEED
        for at in range(bounds[piece], bounds[piece + 1]):
            state = absorb(state, letters[at])
            byte, bit = _opening_bit(book, state)
            book.openings[byte] |= bit
        slot = _slot(book, seal(state))
        if book.slots[slot] == 0:
            book.slots[slot] = seal(state) & ~_NUMBER_BITS | np.uint64(piece)


@branching_kernel
def spell_words(
    book: Wordbook,
    letters: np.ndarray,
    bounds: np.ndarray,
    work: WordScratch,
    plain: np.ndarray,
    plain_bounds: np.ndarray,
    pieces: np.ndarray,
    piece_bounds: np.ndarray,
) -> None:
    for word in range(len(bounds) - 1):
        length = plain_spelling(book, letters, bounds[word], bounds[word + 1], work)
        for at in range(length):
            plain[plain_bounds[word] + at] = work.plain[at]
        plain_bounds[word + 1] = plain_bounds[word] + length
        count = find_pieces(book, work, length)
        for at in range(count):
            pieces[piece_bounds[word] + at] = work.pieces[at]
        piece_bounds[word + 1] = piece_bounds[word] + count
