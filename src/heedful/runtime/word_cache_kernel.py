"""Does each distinct word's work once: its spelling, its pieces and its n-grams' sums.

The cache has a fixed size, so a stream of new words takes no more memory. An entry is a row of
bytes, seen through arrays of three types so that a look-up touches one place in memory.
"""

from typing import NamedTuple

import numpy as np

from heedful.compiling import helper, inlined
from heedful.features.ngram_kernel import character_buckets, word_bucket
from heedful.runtime.vector_kernel import prefetch
from heedful.text.hash_kernel import key_of
from heedful.text.spelling_kernel import (
    MOST_PIECES,
    Wordbook,
    WordScratch,
    find_pieces,
    plain_spelling,
)

WRITTEN_KEY, PLAIN_KEY, LEXICON_KEY = range(3)  # in 64 bits
FIRST_PIECE = 12  # in 16 bits
PIECE_COUNT, USES = FIRST_PIECE + MOST_PIECES, FIRST_PIECE + MOST_PIECES + 1
FIRST_SUM = (USES + 1) // 2  # in 32 bits: the word's row of the n-gram table, then its letters'
_HASH = ord("#")


class WordCache(NamedTuple):
    keys: np.ndarray
    numbers: np.ndarray
    sums: np.ndarray
    buckets: np.ndarray  # room for the n-grams of one word, or of one window


@inlined
def first_way(cache: WordCache, key: np.uint64) -> int:
    """A word may be in this entry or the next."""
    return np.int64(key & np.uint64(len(cache.keys) - 2))


@inlined
def sum_of(ngrams: np.ndarray, buckets: np.ndarray, count: int, column: int) -> np.float32:
    total = np.float32(0)
    for gram in range(count):
        total += ngrams[buckets[gram], np.uint64(column)]
    return total


@helper
def fill_entry(
    cache: WordCache,
    key: np.uint64,
    letters: np.ndarray,
    first: int,
    last: int,
    book: Wordbook,
    work: WordScratch,
    ngrams: np.ndarray,
) -> int:
    """Puts a word in place of the less used of the two entries that it may take. Returns that."""
    entry = first_way(cache, key)
    entry += cache.numbers[entry + 1, USES] < cache.numbers[entry, USES]
    cache.numbers[entry ^ 1, USES] -= cache.numbers[entry ^ 1, USES] // 4  # so that fashions pass
    length = plain_spelling(book, letters, first, last, work)
    plain_key = key_of(work.plain, 0, length)
    hashtag = length > 1 and work.plain[0] == _HASH
    cache.keys[entry, WRITTEN_KEY], cache.keys[entry, PLAIN_KEY] = key, plain_key
    cache.keys[entry, LEXICON_KEY] = key_of(work.plain, 1, length) if hashtag else plain_key

    width, grams = ngrams.shape[1], character_buckets(work.plain, 0, length, cache.buckets)
    for gram in range(grams):  # they arrive while the pieces are being found
        prefetch(ngrams[cache.buckets[gram]], 0)
    prefetch(ngrams[word_bucket(plain_key)], 0)
    count = find_pieces(book, work, length)
    for piece in range(count):
        cache.numbers[entry, FIRST_PIECE + piece] = work.pieces[piece]
    for column in range(width):
        cache.sums[entry, FIRST_SUM + column] = ngrams[word_bucket(plain_key), column]
        cache.sums[entry, FIRST_SUM + width + column] = sum_of(ngrams, cache.buckets, grams, column)
    cache.numbers[entry, PIECE_COUNT], cache.numbers[entry, USES] = count, 0
    return entry
