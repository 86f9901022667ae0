"""`fast` from UTF-8 bytes to each member's logits."""

from typing import NamedTuple

import numpy as np

from heedful.compiling import helper, inlined, kernel
from heedful.features.ngram_kernel import EDGE, pair_bucket, word_bucket
from heedful.runtime import word_cache_kernel as cached
from heedful.runtime.network_kernel import Network, Window, run_network
from heedful.runtime.word_cache_kernel import WordCache, fill_entry, first_way
from heedful.text.fold_kernel import Characters
from heedful.text.hash_kernel import SEED, joined, seal
from heedful.text.lexicon_kernel import Terms, mark_terms
from heedful.text.scan_kernel import CASE, FIRST_LETTER, KIND, LAST_LETTER, Scratch, scan_text
from heedful.text.spelling_kernel import Wordbook, WordScratch

JOININGS = ("mean", "worst", "first", "last")
MEAN, WORST, FIRST, LAST = range(4)


class Tables(NamedTuple):
    """Everything that threads share. None of it is written to."""

    characters: Characters
    book: Wordbook
    terms: Terms
    net: Network
    ngrams: np.ndarray  # [buckets, 1 + columns]
    ngram_labels: np.ndarray  # the label of each column
    ngram_bias: np.ndarray
    rivals: np.ndarray  # [labels, 2] its head's positive and other label, or -1
    of_pieces: np.ndarray  # categories
    of_kinds: np.ndarray
    of_lexicon: np.ndarray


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
    totals: np.ndarray  # [2 (1 + columns)] of the word n-grams, then the character n-grams
    logits: np.ndarray  # [2, labels] of one window


@helper
def _read_words(tables: Tables, work: Workspace, count: int) -> None:
    cache, scratch, words = work.cache, work.scratch, work.words
    for token in range(count):
        key = scratch.keys[token]
        entry = first_way(cache, key)
        entry += cache.keys[entry + 1, cached.WRITTEN_KEY] == key
        if cache.keys[entry, cached.WRITTEN_KEY] != key:
            first, last = scratch.tokens[token, FIRST_LETTER], scratch.tokens[token, LAST_LETTER]
            entry = fill_entry(
                cache,
                key,
                scratch.letters,
                np.int64(first),
                np.int64(last),
                tables.book,
                work.word,
                tables.ngrams,
            )
        cache.numbers[entry, cached.USES] = min(cache.numbers[entry, cached.USES] + 1, 255)
        for column in range(cache.keys.shape[1]):
            words.keys[token, column] = cache.keys[entry, column]
        last_piece = cache.numbers[
            entry, cached.FIRST_PIECE + cache.numbers[entry, cached.PIECE_COUNT] - 1
        ]
        words.categories[token] = (
            tables.of_kinds[scratch.tokens[token, KIND]] or tables.of_pieces[last_piece]
        )
        words.lexicon_keys[token], words.hits[token] = cache.keys[entry, cached.LEXICON_KEY], 0
    if len(tables.of_lexicon):
        mark_terms(tables.terms, words.lexicon_keys, np.int64(0), count, words.hits)
        for token in range(count):
            if words.hits[token]:
                hit = 0
                while not (words.hits[token] >> np.uint64(hit)) & np.uint64(1):
                    hit += 1
                words.categories[token] = tables.of_lexicon[hit]


@inlined
def _add_row(totals: np.ndarray, ngrams: np.ndarray, bucket: int) -> None:
    for column in range(ngrams.shape[1]):
        totals[column] += ngrams[np.uint64(bucket), column]


@helper
def _score_ngrams(
    tables: Tables, work: Workspace, begin: int, end: int, context: np.uint64
) -> None:
    totals, ngrams, words, previous = work.totals, tables.ngrams, work.words, EDGE
    for column in range(len(totals)):
        total = np.float32(0)
        for token in range(begin, end):
            total += words.sums[np.uint64(token), cached.FIRST_SUM + column]
        totals[column] = total
    _add_row(totals, ngrams, word_bucket(EDGE))
    for token in range(begin, end + 1):
        key = words.keys[np.uint64(token), cached.PLAIN_KEY] if token < end else EDGE
        pair, previous = joined(previous, key), key
        _add_row(totals, ngrams, word_bucket(pair))
        if context:
            _add_row(totals, ngrams, pair_bucket(context, key))
            _add_row(totals, ngrams, pair_bucket(context, pair))
    width = ngrams.shape[1]
    of_words, of_letters = 1 / np.sqrt(totals[0] + 1e-9), 1 / np.sqrt(totals[width] + 1e-9)
    for column in range(1, width):
        logit = totals[column] * of_words + totals[width + column] * of_letters
        work.logits[1, tables.ngram_labels[column - 1]] = logit + tables.ngram_bias[column - 1]


@helper
def _score_network(tables: Tables, work: Workspace, begin: int, end: int, tower: int) -> None:
    window, words, length = work.window, work.words, 0
    for token in range(begin, end):
        mark = 3 * words.categories[token] + work.scratch.tokens[token, CASE]
        for piece in range(words.numbers[token, cached.PIECE_COUNT]):
            window.pieces[length + 1] = words.numbers[token, cached.FIRST_PIECE + piece]
            window.marks[length], window.hits[length] = mark, words.hits[token]
            length += 1
    window.pieces[0] = window.pieces[length + 1] = len(tables.net.roles) - 1
    run_network(tables.net, window, length, tower, work.logits[0])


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
) -> int:
    """Fills `out`, [texts, 2, labels]. Returns -1, or the first text whose tags do not fit it."""
    scratch, own_tags = work.scratch, len(tag_bounds) > 0
    for text in range(len(out)):
        count = scan_text(
            data, bounds[text], bounds[text + 1], own_tags, tables.characters, scratch
        )
        if own_tags and count != tag_bounds[text + 1] - tag_bounds[text]:
            return text
        if count == 0:  # read as one word without letters
            scratch.keys[0] = seal(SEED)
            for column in range(LAST_LETTER + 1):
                scratch.tokens[0, column] = 0
        _read_words(tables, work, max(count, 1))
        for token in range(count if own_tags else 0):
            work.words.categories[token] = tags[tag_bounds[text] + token]
        if count == 0:
            count, work.words.categories[0] = 1, 0

        # The same windows as features/windows.py cuts.
        spare, stride = max(count - size, 0), max(size // 2, 1) if joining == WORST else size
        steps = (spare + stride - 1) // stride if spare and joining <= WORST else 0
        for number in range(steps + 1):
            begin = number * spare // steps if steps else spare * (joining == LAST)
            end = min(begin + size, count)
            _score_ngrams(tables, work, begin, end, np.uint64(towers[text]))
            _score_network(tables, work, begin, end, np.int64(towers[text]))
            for member in range(2):
                _join(
                    work.logits[member], out[text, member], tables.rivals, joining == WORST, number
                )
    return -1
