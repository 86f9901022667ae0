"""`fast` from UTF-8 bytes to each member's logits."""

from typing import NamedTuple

import numpy as np

from heedful.compiling import helper, inlined, kernel
from heedful.features.ngram_kernel import EDGE, pair_bucket, word_bucket
from heedful.runtime import word_cache_kernel as cached
from heedful.runtime.language_kernel import is_foreign
from heedful.runtime.network_kernel import Network, Window, run_network
from heedful.runtime.vector_kernel import LANES, LINE_BYTES, copy_line, prefetch
from heedful.runtime.word_cache_kernel import WordCache, fill_entry, first_way, sum_of
from heedful.text.fold_kernel import Characters
from heedful.text.hash_kernel import SEED, joined, seal
from heedful.text.lexicon_kernel import Terms, mark_terms
from heedful.text.scan_kernel import CASE, FIRST_LETTER, KIND, LAST_LETTER, Scratch, scan_text
from heedful.text.spelling_kernel import Wordbook, WordScratch

JOININGS = ("mean", "worst", "first", "last")
MEAN, WORST, FIRST, LAST = range(4)
_ALWAYS_NEAR = 100  # the commonest pieces never leave the processor's cache


class Wide(NamedTuple):
    table: np.ndarray  # [buckets, 1 + columns]
    labels: np.ndarray  # of each column
    bias: np.ndarray


class Categories(NamedTuple):
    of_pieces: np.ndarray
    of_kinds: np.ndarray  # 0 for the kinds that take their last piece's
    of_lexicon: np.ndarray


class Tables(NamedTuple):
    """Everything that threads share. None of it is written to."""

    characters: Characters
    book: Wordbook
    terms: Terms
    categories: Categories
    net: Network
    wide: Wide
    rivals: np.ndarray  # [labels, 2] its head's positive and other label, or -1


class Words(NamedTuple):
    """A text's words, copied out of the cache, where a later word may take their place."""

    keys: np.ndarray
    numbers: np.ndarray
    sums: np.ndarray
    lexicon_keys: np.ndarray
    hits: np.ndarray
    categories: np.ndarray


class Workspace(NamedTuple):
    """What one thread writes to."""

    cache: WordCache
    scratch: Scratch
    word: WordScratch
    words: Words
    window: Window
    logits: np.ndarray  # [2, labels] of one window


@helper
def _read_words(
    book: Wordbook,
    ngrams: np.ndarray,
    cache: WordCache,
    scratch: Scratch,
    word: WordScratch,
    words: Words,
    count: int,
) -> None:
    for token in range(count):
        prefetch(cache.keys[first_way(cache, scratch.keys[token])], 0)
        prefetch(cache.keys[first_way(cache, scratch.keys[token]) + 1], 0)
    for token in range(count):
        key = scratch.keys[token]
        entry = first_way(cache, key)
        entry += cache.keys[entry + 1, cached.WRITTEN_KEY] == key
        if cache.keys[entry, cached.WRITTEN_KEY] != key:
            first, last = scratch.tokens[token, FIRST_LETTER], scratch.tokens[token, LAST_LETTER]
            entry = fill_entry(
                cache, key, scratch.letters, np.int64(first), np.int64(last), book, word, ngrams
            )
        cache.numbers[entry, cached.USES] = min(cache.numbers[entry, cached.USES] + 1, 255)
        for column in range(0, cache.keys.shape[1], LINE_BYTES // 8):
            copy_line(words.keys[token, column:], cache.keys[entry, column:])


@helper
def _categorise(
    lookups: Categories, terms: Terms, tokens: np.ndarray, words: Words, count: int
) -> None:
    for token in range(count):
        last_piece = words.numbers[
            token, cached.FIRST_PIECE + words.numbers[token, cached.PIECE_COUNT] - 1
        ]
        words.categories[token] = (
            lookups.of_kinds[tokens[token, KIND]] or lookups.of_pieces[last_piece]
        )
        words.lexicon_keys[token], words.hits[token] = words.keys[token, cached.LEXICON_KEY], 0
    if len(lookups.of_lexicon):
        mark_terms(terms, words.lexicon_keys, 0, count, words.hits)
        for token in range(count):
            if words.hits[token]:
                hit = 0
                while not (words.hits[token] >> np.uint64(hit)) & np.uint64(1):
                    hit += 1
                words.categories[token] = lookups.of_lexicon[hit]


@helper
def _gather_pieces(
    roles: np.ndarray, tokens: np.ndarray, words: Words, window: Window, begin: int, end: int
) -> int:
    """Lays out a window's pieces, and asks for their rows. Returns how many there are."""
    length, numbers, pieces = 0, words.numbers, window.pieces
    for token in range(begin, end):
        mark = 3 * words.categories[token] + tokens[token, CASE]
        for piece in range(numbers[token, cached.PIECE_COUNT]):
            window.marks[length], window.hits[length] = mark, words.hits[token]
            length += 1
            pieces[length] = number = numbers[token, cached.FIRST_PIECE + piece]
            if number > _ALWAYS_NEAR:
                for offset in range(0, 3 * 2 * LANES, LINE_BYTES):
                    prefetch(roles[number], offset)
    pieces[0] = pieces[length + 1] = len(roles) - 1
    return length


@helper
def _gather_pairs(
    ngrams: np.ndarray, keys: np.ndarray, begin: int, end: int, context: int, buckets: np.ndarray
) -> int:
    """The buckets that no single word's sums hold, asking for their rows. Returns how many."""
    buckets[0], grams, previous = word_bucket(EDGE), 1, EDGE
    for token in range(begin, end + 1):
        key = keys[token, cached.PLAIN_KEY] if token < end else EDGE
        pair, previous = joined(previous, key), key
        buckets[grams] = bucket = word_bucket(pair)
        prefetch(ngrams[bucket], 0)
        grams += 1
        if context:
            buckets[grams] = pair_bucket(np.uint64(context), key)
            buckets[grams + 1] = pair_bucket(np.uint64(context), pair)
            grams += 2
    return grams


@helper
def _score_ngrams(wide: Wide, sums: np.ndarray, buckets: np.ndarray, logits: np.ndarray) -> None:
    """The table's first column adds up to the squared length that scales the others."""
    width, word_scale, letter_scale = wide.table.shape[1], 0.0, 0.0
    for column in range(width):
        of_words, of_letters = sum_of(wide.table, buckets, len(buckets), column), np.float32(0)
        for token in range(len(sums)):
            of_words += sums[token, cached.FIRST_SUM + column]
            of_letters += sums[token, cached.FIRST_SUM + width + column]
        if column == 0:
            word_scale, letter_scale = 1 / np.sqrt(of_words + 1e-9), 1 / np.sqrt(of_letters + 1e-9)
        else:
            logit = of_words * word_scale + of_letters * letter_scale
            logits[wide.labels[column - 1]] = logit + wide.bias[column - 1]


@inlined
def _join(
    logits: np.ndarray, joint: np.ndarray, rivals: np.ndarray, worst: bool, number: int
) -> None:
    """Takes one more window into a member's logits for the text."""
    for label in range(len(logits)):
        positive, other = rivals[label, 0], rivals[label, 1]
        if number == 0:
            joint[label] = logits[label]
        elif not worst or positive < 0:
            joint[label] += (logits[label] - joint[label]) / (number + 1)
        elif (
            label == positive and logits[positive] - logits[other] > joint[positive] - joint[other]
        ):
            joint[positive], joint[other] = logits[positive], logits[other]


@kernel
def score_texts(
    data: np.ndarray,
    bounds: np.ndarray,
    towers: np.ndarray,
    tags: np.ndarray,
    tag_bounds: np.ndarray,
    size: int,
    joining: int,
    tables: Tables,
    work: Workspace,
    out: np.ndarray,
    foreign: np.ndarray,
) -> int:
    """Fills `out`, [texts, 2, labels], and `foreign`. Returns -1, or a text whose tags misfit."""
    characters, book, terms, categories, net, wide, rivals = tables
    cache, scratch, word, words, window, logits = work
    own_tags = len(tag_bounds) > 0
    for text in range(len(out)):
        count = scan_text(data, bounds[text], bounds[text + 1], own_tags, characters, scratch)
        if own_tags and count != tag_bounds[text + 1] - tag_bounds[text]:
            return text
        if count == 0:  # read as one word without letters
            scratch.keys[0] = seal(SEED)
            for column in range(LAST_LETTER + 1):
                scratch.tokens[0, column] = 0
        _read_words(book, wide.table, cache, scratch, word, words, max(count, 1))
        _categorise(categories, terms, scratch.tokens, words, max(count, 1))
        foreign[text] = is_foreign(scratch.tokens, scratch.letters, words.numbers, count)
        for token in range(count if own_tags else 0):
            words.categories[token] = tags[tag_bounds[text] + token]
        if count == 0:
            count, words.categories[0] = 1, 0

        # The same windows as features/windows.py cuts.
        spare, stride = max(count - size, 0), max(size // 2, 1) if joining == WORST else size
        steps = (spare + stride - 1) // stride if spare and joining <= WORST else 0
        for number in range(steps + 1):
            begin = number * spare // steps if steps else spare * (joining == LAST)
            end = min(begin + size, count)
            grams = _gather_pairs(wide.table, words.keys, begin, end, towers[text], cache.buckets)
            length = _gather_pieces(net.roles, scratch.tokens, words, window, begin, end)
            _score_ngrams(wide, words.sums[begin:end], cache.buckets[:grams], logits[1])
            run_network(net, window, length, towers[text], logits[0])
            for member in range(2):
                _join(logits[member], out[text, member], rivals, joining == WORST, number)
    return -1
