"""Folded characters to tokens. tests/reference/tokeniser.py states the same rules as patterns."""

from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import branching_kernel, helper, inlined
from heedful.text.fold_kernel import (
    CLASS_SHIFT,
    DIGIT,
    FLAG_HALF,
    INVISIBLE,
    LETTER,
    MARK,
    MODIFIER,
    PICTURE,
    POINT_MASK,
    SPACE,
    SYMBOL,
    UNSPACED,
    UPPER,
    Characters,
    class_of,
    fold_text,
)
from heedful.text.hash_kernel import SEED, absorb, seal

KINDS = ("word", "number", "punctuation", "mention", "hashtag", "link", "emoji")
WORD, NUMBER, PUNCTUATION, MENTION, HASHTAG, LINK, EMOJI = range(len(KINDS))
_SPELLED_OUT = len(KINDS)  # a word while it is being read: i d i o t
LOWER_CASE, TITLE_CASE, UPPER_CASE = range(3)
# The columns of a token's row. START and END count code points in the original text.
START, END, KIND, CASE, FIRST_LETTER, LAST_LETTER = range(6)
LONGEST_REPEAT = 3


class Scanned(NamedTuple):
    """Text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`."""

    bounds: np.ndarray
    tokens: np.ndarray
    keys: np.ndarray
    letters: np.ndarray
    folded: np.ndarray  # these two are room for one text's work
    spans: np.ndarray


def _set_of(symbols: str) -> np.ndarray:
    return np.array([chr(point) in symbols for point in range(128)])


def _packed(text: str) -> int:
    return int.from_bytes(text.encode(), "little")


_LETTER_GAPS = _set_of(" .-_")
_NUMBER_GAPS = _set_of(".,:")
_STAND_INS = _set_of("$@*")
_JOINERS = _set_of("'$@*")
_ONE_LETTER_WORDS = _set_of("aeioruy")
_EYES, _NOSES, _MOUTHS = _set_of(":;="), _set_of("-'"), _set_of(")(][/\\|*dpo3")
_AFTER_LINK = _set_of(".,;:!?)]}'\"")
_HTTP, _HTTPS, _WWW, _NT, _HEART = map(_packed, ("http://", "https:/", "www.", "n't", "<3"))
_RE, _VE, _LL, _S, _M, _D = map(_packed, ("'re", "'ve", "'ll", "'s", "'m", "'d"))
_LINK_WORD = np.array([ord(letter) for letter in "http"])
_SMALL_A = LETTER << CLASS_SHIFT | ord("a")
_APOSTROPHE, _DOLLAR, _STAR, _BANG, _AT, _HASH, _UNDERSCORE = map(ord, "'$*!@#_")


@inlined
def _point(folded: np.ndarray, at: int) -> int:
    return np.int64(folded[np.uint64(at)]) & POINT_MASK


@inlined
def _class(folded: np.ndarray, at: int) -> int:
    return class_of(folded[np.uint64(at)])


@inlined
def _in_word(folded: np.ndarray, at: int) -> bool:
    return LETTER <= _class(folded, at) <= MARK


@inlined
def _one_of(symbols: np.ndarray, folded: np.ndarray, at: int) -> bool:
    return symbols[min(_point(folded, at), 127)]


@inlined
def _ahead(folded: np.ndarray, at: int, length: int) -> int:
    """The next few characters as one number, to compare with a packed constant."""
    packed = 0
    for step in range(length):
        packed |= min(_point(folded, at + step), 255) << (8 * step)
    return packed


@helper
def _clitic_end(folded: np.ndarray, at: int) -> int:
    """The end of n't, 's, 'm, 'd, 're, 've or 'll if one starts here; else 0."""
    three, two = _ahead(folded, at, 3), _ahead(folded, at, 2)
    if (three == _NT or three == _RE or three == _VE or three == _LL) and not _in_word(
        folded, at + 3
    ):
        return at + 3
    if (two == _S or two == _M or two == _D) and not _in_word(folded, at + 2):
        return at + 2
    return 0


@helper
def _bridge(folded: np.ndarray, begin: int, at: int) -> int:
    """Where a word that has met a symbol goes on: past it, or at or before it if it ends."""
    point = _point(folded, at)
    before = _class(folded, at - 1)
    after = _class(folded, at + 1)
    if point == _APOSTROPHE:
        if _clitic_end(folded, at - 1) and _point(folded, at - 1) != _APOSTROPHE:
            return at + 2 if at - 1 == begin else at - 1
        return at + 1 if after == LETTER and not _clitic_end(folded, at) else at
    if _one_of(_NUMBER_GAPS, folded, at):
        return at + 1 if before == DIGIT and after == DIGIT else at
    if point == _BANG:  # sh!t, but not "Stop!Now"
        new_sentence = folded[at + 1] & UPPER and not folded[at - 1] & UPPER
        return at + 1 if after == LETTER and not new_sentence else at
    stop = at
    while _one_of(_STAND_INS, folded, stop):
        stop += 1
    if stop == at or _class(folded, stop) == LETTER:
        return stop
    trailing = point == _DOLLAR or (point == _STAR and stop - at > 1)  # a$$, f***
    return stop if trailing and before == LETTER else at


@inlined
def _word_end(folded: np.ndarray, begin: int) -> int:
    at = begin + 1
    while True:
        while _in_word(folded, at):
            at += 1
        if _class(folded, at) != SYMBOL:
            return at
        onward = _bridge(folded, begin, at)
        if onward <= at:
            return onward
        at = onward


@helper
def _lone_letters(folded: np.ndarray, begin: int) -> tuple[int, bool]:
    """The end of lone letters with the same gap between them, and whether they spell a word."""
    gap, at, telling = _point(folded, begin + 1), begin, False
    while (
        _class(folded, at) == LETTER
        and _point(folded, at) < 0x530  # Latin, Greek and Cyrillic
        and not _in_word(folded, at + 1)
        and _point(folded, at + 1) != _APOSTROPHE
    ):
        telling |= not _one_of(_ONE_LETTER_WORDS, folded, at)  # "u r a" is three words
        at += 2
        if _point(folded, at - 1) != gap:
            break
    return at - 1, telling and at - begin >= 6


@helper
def _link_end(folded: np.ndarray, begin: int) -> int:
    opening = _ahead(folded, begin, 7)
    if not (opening == _HTTP or opening == _HTTPS or opening & 0xFFFFFFFF == _WWW):
        return 0
    at = begin
    while _in_word(folded, at) or _class(folded, at) == SYMBOL:
        at += 1
    while _one_of(_AFTER_LINK, folded, at - 1):
        at -= 1
    return at if at > begin + 4 else 0


@helper
def _emoticon_end(folded: np.ndarray, begin: int) -> int:
    at = begin + 1
    if _one_of(_EYES, folded, begin):
        at += _one_of(_NOSES, folded, at)
    elif _ahead(folded, begin, 2) != _HEART:
        return 0
    if not _one_of(_MOUTHS, folded, at):
        return 0
    mouth = _point(folded, at)
    while _point(folded, at) == mouth:
        at += 1
    return 0 if _in_word(folded, at) else at


@helper
def _other_token(folded: np.ndarray, begin: int) -> tuple[int, int]:
    """The end and kind of a token that does not start with a letter or digit."""
    group, point, at = _class(folded, begin), _point(folded, begin), begin + 1
    if group == UNSPACED:
        return at, WORD
    if group == FLAG_HALF:
        return at + (_class(folded, at) == FLAG_HALF), EMOJI
    if group != SYMBOL:
        while True:
            if _class(folded, at) == MODIFIER:
                at += 1
            elif _class(folded, at) == INVISIBLE and _class(folded, at + 1) == PICTURE:
                at += 2
            else:
                return at, EMOJI
    if point == _AT or point == _HASH:
        while _in_word(folded, at) or _point(folded, at) == _UNDERSCORE:
            at += 1
        if at > begin + 1 and _class(folded, begin + 1) != MARK:
            return at, MENTION if point == _AT else HASHTAG
        at = begin + 1
    if point == _DOLLAR and _class(folded, at) == LETTER:
        return _word_end(folded, begin), WORD
    if _clitic_end(folded, begin):
        return _clitic_end(folded, begin), WORD
    if _emoticon_end(folded, begin):
        return _emoticon_end(folded, begin), EMOJI
    while _point(folded, at) == point and point != _AT and point != _HASH:
        at += 1
    return at, PUNCTUATION


@inlined
def _next_token(folded: np.ndarray, begin: int, tried: int) -> tuple[int, int, int]:
    """Its end and kind, and the new `tried`: no spelled-out word starts before that place."""
    if not _in_word(folded, begin):
        end, kind = _other_token(folded, begin)
        return end, kind, tried
    spaced = _one_of(_LETTER_GAPS, folded, begin + 1) and not _in_word(folded, begin + 3)
    if spaced and begin >= tried:
        end, spelled = _lone_letters(folded, begin)
        if spelled:
            return end, _SPELLED_OUT, tried
        tried = end - 1  # the last letter may start a word with another gap
    end = _word_end(folded, begin)
    if _class(folded, end) == SYMBOL and 3 <= end - begin <= 5 and _link_end(folded, begin):
        return _link_end(folded, begin), LINK, tried
    return end, WORD, tried


@helper
def _latinise(letters: np.ndarray, first: int, last: int, lookalikes: np.ndarray) -> np.uint64:
    """Mends a Latin word that holds look-alike letters of other scripts. Returns its key."""
    latin, foreign = False, False
    for at in range(first, last):
        point = letters[at]
        latin |= 97 <= point <= 122
        foreign |= 0x370 <= point < len(lookalikes) and lookalikes[point] == 0
    state = SEED
    for at in range(first, last):
        if latin and not foreign and 0x370 <= letters[at] < len(lookalikes):
            letters[at] = lookalikes[letters[at]]
        state = absorb(state, letters[at])
    return seal(state)


@inlined
def _read_plainly(
    folded: np.ndarray, at: int, letters: np.ndarray, written: int
) -> tuple[int, np.uint64, int]:
    """Copies a to z, short of a fourth repeat. Returns their end, hash state and capitals."""
    state, capitals, recent = SEED, 0, 0
    while True:
        character = np.int64(folded[np.uint64(at)])
        recent = recent << 8 | character & 255
        if np.uint64((character & ~UPPER) - _SMALL_A) >= np.uint64(26):
            break
        if (recent ^ recent >> 8) & 0xFFFFFF == 0:
            break
        letters[np.uint64(written)] = character & 255
        state = absorb(state, character & 255)
        capitals += (character & UPPER) != 0
        at += 1
        written += 1
    return at, state, capitals


@inlined
def _is_whole_word(folded: np.ndarray, begin: int, end: int, presplit: bool) -> bool:
    """Whether no rule could join these letters to what follows them."""
    if end == begin + 1 and not _in_word(folded, begin + 3):  # a word may be spelled out
        return False
    return _class(folded, end) == SPACE or (
        _class(folded, end + 1) == SPACE
        and _class(folded, end) == SYMBOL
        and not (presplit or _one_of(_JOINERS, folded, end))
    )


@branching_kernel
def scan_texts(
    data: np.ndarray,
    text_bounds: np.ndarray,
    presplit: bool,
    blanks: bool,
    characters: Characters,
    scanned: Scanned,
) -> None:
    """With `blanks`, a text that has no token gets one without letters."""
    bounds, tokens, keys, letters, folded, spans = scanned
    bounds[0] = count = written = 0
    for text in range(len(text_bounds) - 1):
        begin, end, at, tried = text_bounds[text], text_bounds[text + 1], 0, 0
        length = fold_text(data, begin, end, characters, folded, spans)
        while at < length:
            group = _class(folded, at)
            if group == SPACE or group == INVISIBLE:
                at += 1
                continue
            # Most tokens are a plain word or a lone symbol, which one pass reads and hashes.
            first, kind = written, WORD
            stop, state, capitals = _read_plainly(folded, at, letters, written)
            alphabetic = stop - at
            if alphabetic:
                is_plain = _is_whole_word(folded, at, stop, presplit)
            else:
                point, stop, kind = _point(folded, at), at + 1, PUNCTUATION
                letters[np.uint64(written)], state = point, absorb(state, point)
                is_lone = group == SYMBOL and _class(folded, stop) == SPACE
                is_plain = is_lone and point < 128 and not presplit
            if is_plain and spans[np.uint64(stop), 0] != spans[np.uint64(stop - 1), 0]:
                key = seal(state)
                written += stop - at
            else:
                if presplit:
                    stop, kind = at, WORD
                    while _class(folded, stop) != SPACE:
                        stop += 1
                else:
                    stop, kind, tried = _next_token(folded, at, tried)
                # No token ends before a mark, or inside what was one character of the original.
                while stop < length and (
                    _class(folded, stop) == MARK or spans[np.uint64(stop), 0] == spans[stop - 1, 0]
                ):
                    stop += 1

                state = SEED
                previous, repeats, highest, capitals, alphabetic = -1, 0, 0, 0, 0
                if kind == LINK:
                    for point in _LINK_WORD:
                        letters[written] = point
                        state = absorb(state, point)
                        written += 1
                index, step = stop if kind == LINK else at, 1 + (kind == _SPELLED_OUT)
                while index < stop:
                    character = np.int64(folded[np.uint64(index)])
                    index += step
                    point = character & POINT_MASK
                    repeats = repeats + 1 if point == previous else 0
                    previous = point
                    highest = max(highest, point)
                    capitals += (character & UPPER) != 0
                    alphabetic += class_of(character) == LETTER
                    if repeats < LONGEST_REPEAT or class_of(character) == DIGIT:
                        letters[np.uint64(written)] = point
                        state = absorb(state, point)
                        written += 1
                key = seal(state)
                if highest >= 0x370:
                    key = _latinise(letters, first, written, characters.lookalikes)
                if kind == _SPELLED_OUT:
                    kind = WORD
                elif kind == WORD and group == DIGIT and alphabetic == 0:
                    kind = NUMBER
            case = TITLE_CASE if folded[np.uint64(at)] & UPPER else LOWER_CASE
            token, keys[np.uint64(count)] = tokens[np.uint64(count)], key
            token[START], token[END] = spans[np.uint64(at), 0], spans[np.uint64(stop - 1), 1]
            token[KIND] = kind
            token[CASE] = UPPER_CASE if (capitals > 1) & (capitals >= alphabetic) else case
            token[FIRST_LETTER], token[LAST_LETTER] = first, written
            count += 1
            at = stop + (_class(folded, stop) == SPACE)
        if blanks and count == bounds[text]:
            keys[count] = seal(SEED)
            for column in range(LAST_LETTER + 1):
                tokens[count, column] = 0
            count += 1
        bounds[text + 1] = count
