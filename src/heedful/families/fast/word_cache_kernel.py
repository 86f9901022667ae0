"""Does each distinct word's work once: its spelling, its pieces and its n-grams' sums.

The cache has a fixed size, so a stream of new words takes no more memory. An entry is a row of
bytes, seen through arrays of three types so that a look-up touches one place in memory.
"""

from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import inlined, kernel, merged
from heedful.compiled.vector_kernel import LINE_BYTES, copy_line, lay_out, prefetch
from heedful.features.ngram_kernel import MOST_GRAMS, character_buckets, word_bucket
from heedful.text.hash_kernel import key_of
from heedful.text.scan_kernel import CASE, FIRST_LETTER, KIND, LAST_LETTER
from heedful.text.spelling_kernel import (
    MOST_PIECES,
    Wordbook,
    WordScratch,
    expect_word,
    find_pieces,
    plain_spelling,
)

WRITTEN_KEY, PLAIN_KEY, LEXICON_KEY = range(3)  # in 64 bits
FIRST_PIECE = 12  # in 16 bits
PIECE_COUNT, CATEGORY, USES = range(FIRST_PIECE + MOST_PIECES, FIRST_PIECE + MOST_PIECES + 3)
FIRST_SUM = USES // 2 + 1  # in 32 bits: the word's row of the n-gram table, then its letters'
_HASH = ord("#")
GROUP = 256  # tokens, whose entries stay in the processor's first cache
_LINE, _ONE = LINE_BYTES // 8, np.uint64(1)
_TOKENS_AHEAD = 24  # how early an entry is asked of memory


class WordCache(NamedTuple):
    keys: np.ndarray
    numbers: np.ndarray
    sums: np.ndarray
    missed: np.ndarray  # these three are room for one group's work
    buckets: np.ndarray
    bucket_bounds: np.ndarray


class Lookups(NamedTuple):
    ngrams: np.ndarray
    piece_categories: np.ndarray
    kind_categories: np.ndarray  # 0 for the kinds that take their last piece's


class Words(NamedTuple):
    """Each token's entry, copied out of the cache, where a later word may take its place."""

    entries: np.ndarray
    numbers: np.ndarray  # two more views of those
    sums: np.ndarray
    marks: np.ndarray  # its category and case
    piece_bounds: np.ndarray
    pieces: np.ndarray
    owners: np.ndarray  # the token of each piece


def cache_in(keys: np.ndarray) -> WordCache:
    """`keys` is zeros, with a power of two of rows."""
    room = np.empty(GROUP, np.uint32), np.empty(GROUP * MOST_GRAMS, np.uint32)
    views = keys.view(np.uint16), keys.view(np.float32)
    return WordCache(keys, *views, *room, np.zeros(GROUP + 1, np.int64))


@inlined
def _home(cache: WordCache, key: np.uint64) -> np.uint64:
    """A word is most often in this entry, and otherwise in its neighbour, `home ^ 1`."""
    return key & np.uint64(len(cache.keys) - 1)


@inlined
def _copy_entry(target: np.ndarray, source: np.ndarray) -> None:
    copy_line(target, source)
    column = _LINE
    while column < len(source):  # only with many labels
        copy_line(target[column:], source[column:])
        column += _LINE


@inlined
def _count_use(numbers: np.ndarray, used: bool) -> None:
    numbers[USES] += used & (numbers[USES] < 255)


@inlined
def sum_of(ngrams: np.ndarray, buckets: np.ndarray, count: int, column: int) -> np.float32:
    total = np.float32(0)
    for gram in range(count):
        total += ngrams[buckets[gram], np.uint64(column)]
    return total


@inlined
def _copy_known(keys: np.ndarray, begin: int, end: int, cache: WordCache, words: Words) -> int:
    """Copies each token's home entry, and lists those for which that is another word's.

    It has no branch to guess wrongly. Returns how many it listed.
    """
    missed = 0
    for at in range(begin, end):
        token, coming = np.uint64(at), np.uint64(min(at + _TOKENS_AHEAD, len(keys) - 1))
        prefetch(cache.keys[_home(cache, keys[coming])], 0)
        entry = _home(cache, keys[token])
        is_known = cache.keys[entry, WRITTEN_KEY] == keys[token]
        _copy_entry(words.entries[token], cache.keys[entry])
        _count_use(cache.numbers[entry], is_known)
        cache.missed[np.uint64(missed)] = at
        missed += not is_known
    return missed


@merged
def _begin_entry(
    letters: np.ndarray,
    token: np.ndarray,
    book: Wordbook,
    work: WordScratch,
    lookups: Lookups,
    keys: np.ndarray,
    numbers: np.ndarray,
    buckets: np.ndarray,
) -> int:
    """Spells a new word, and asks memory for its n-grams' rows. Returns how many there are."""
    first, last = np.int64(token[FIRST_LETTER]), np.int64(token[LAST_LETTER])
    length = plain_spelling(book, letters, first, last, work)
    keys[PLAIN_KEY] = keys[LEXICON_KEY] = key_of(work.plain, 0, length)
    if length > 1 and work.plain[0] == _HASH:
        keys[LEXICON_KEY] = key_of(work.plain, 1, length)
    grams = character_buckets(work.plain, 0, length, buckets)
    for gram in range(grams):
        prefetch(lookups.ngrams[buckets[gram]], 0)
    prefetch(lookups.ngrams[word_bucket(keys[PLAIN_KEY])], 0)
    count = find_pieces(book, work, length)
    for piece in range(MOST_PIECES):
        numbers[FIRST_PIECE + piece] = work.pieces[piece] * (piece < count)
    numbers[CATEGORY] = lookups.piece_categories[work.pieces[count - 1]] * (length > 0)
    numbers[PIECE_COUNT], numbers[USES] = count, 1
    return grams


@inlined
def _add_sums(ngrams: np.ndarray, key: np.uint64, buckets: np.ndarray, sums: np.ndarray) -> None:
    width = ngrams.shape[1]
    for column in range(width):
        sums[FIRST_SUM + column] = ngrams[word_bucket(key), column]
        sums[FIRST_SUM + width + column] = sum_of(ngrams, buckets, len(buckets), column)


@inlined
def _keep(cache: WordCache, entry: np.ndarray) -> None:
    """Puts a word in place of the less used of the two that it may replace."""
    key = entry[WRITTEN_KEY]
    place = _home(cache, key)
    if cache.keys[place, WRITTEN_KEY] == key or cache.keys[place ^ _ONE, WRITTEN_KEY] == key:
        return  # it came twice in one group
    place ^= np.uint64(cache.numbers[place ^ _ONE, USES] < cache.numbers[place, USES])
    other = cache.numbers[place ^ _ONE]
    other[USES] -= other[USES] // 4  # so that a word which was once common does not stay for ever
    _copy_entry(cache.keys[place], entry)


@inlined
def _lay_out(tokens: np.ndarray, begin: int, end: int, lookups: Lookups, words: Words) -> None:
    total = words.piece_bounds[begin]
    for at in range(begin, end):
        token, numbers = tokens[np.uint64(at)], words.numbers[np.uint64(at)]
        of_kind, of_word = lookups.kind_categories[np.uint32(token[KIND])], numbers[CATEGORY]
        words.marks[np.uint64(at)] = 3 * (of_kind + of_word * (of_kind == 0)) + token[CASE]
        lay_out(words.pieces[total:], words.owners[total:], numbers[FIRST_PIECE:], np.uint32(at))
        total += numbers[PIECE_COUNT]
        words.piece_bounds[np.uint64(at + 1)] = total


@kernel
def read_words(
    tokens: np.ndarray,
    keys: np.ndarray,
    letters: np.ndarray,
    count: int,
    book: Wordbook,
    lookups: Lookups,
    cache: WordCache,
    work: WordScratch,
    words: Words,
) -> None:
    """Fills `words` for the first `count` scanned tokens.

    A new word mostly waits for memory. So each step is taken for a whole group of tokens, and
    asks for what the next step will read.
    """
    words.piece_bounds[0] = 0
    for begin in range(0, count, GROUP):
        end = min(begin + GROUP, count)
        missed = cache.missed[: _copy_known(keys[:count], begin, end, cache, words)]
        for token in missed:
            prefetch(cache.keys[_home(cache, keys[token]) ^ _ONE], 0)
            expect_word(book, keys[token])
        new = grams = 0
        for token in missed:
            entry, other = words.entries[token], _home(cache, keys[token]) ^ _ONE
            if cache.keys[other, WRITTEN_KEY] == keys[token]:
                _copy_entry(entry, cache.keys[other])
                _count_use(cache.numbers[other], np.bool_(True))
                continue
            entry[WRITTEN_KEY], numbers, room = keys[token], words.numbers[token], cache.buckets
            grams += _begin_entry(
                letters, tokens[token], book, work, lookups, entry, numbers, room[grams:]
            )
            missed[new], cache.bucket_bounds[new + 1] = token, grams
            new += 1
        for at in range(new):
            entry = words.entries[missed[at]]
            buckets = cache.buckets[cache.bucket_bounds[at] : cache.bucket_bounds[at + 1]]
            _add_sums(lookups.ngrams, entry[PLAIN_KEY], buckets, words.sums[missed[at]])
            _keep(cache, entry)
        _lay_out(tokens, begin, end, lookups, words)
