"""One thread's kernels, and the memory that they write to."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from heedful.compiled.compiling import Pinned
from heedful.compiled.vector_kernel import LANES, LINE_BYTES
from heedful.families.fast.network_kernel import EXPERTS, PIECES_AHEAD, Pieces, Window
from heedful.families.fast.roles import aligned_zeros
from heedful.families.fast.scoring_kernel import score_texts
from heedful.families.fast.tables import Tables
from heedful.families.fast.word_cache_kernel import (
    FIRST_SUM,
    WordCache,
    Words,
    cache_in,
    read_words,
)
from heedful.text.scan_kernel import Scanned
from heedful.text.spelling import word_scratch
from heedful.text.spelling_kernel import MOST_PIECES, WordScratch
from heedful.text.tokeniser import room_for

TEXTS_AT_ONCE = 1024
BYTES_AT_ONCE = 1 << 16  # a longer text gets room of its own, which is not kept
_CACHE_BYTES = 1 << 23


class Workspace(NamedTuple):
    cache: WordCache
    word: WordScratch
    window: Window
    scanned: Scanned
    words: Words
    sums: np.ndarray  # the words' entries, seen as floats
    pieces: Pieces
    scan_texts: Pinned
    read_words: Pinned
    score_texts: Pinned


def new_workspace(tables: Tables, window_size: int, scan: Callable[..., Any]) -> Workspace:
    """`scan` is the kernel of the model's own version of the text rules."""
    lines = -(-4 * (FIRST_SUM + 2 * tables.wide.table.shape[1]) // LINE_BYTES)
    entries = 1 << (_CACHE_BYTES // (lines * LINE_BYTES)).bit_length() - 1
    keys = aligned_zeros((entries, lines * LINE_BYTES // 8), np.uint64)
    keys[:] = 0  # takes its pages now, and not one by one in the first large batch
    cache = cache_in(keys)
    pieces = MOST_PIECES * window_size
    window = Window(
        categories=np.empty(pieces, np.uint32),
        mark_rows=np.empty(pieces, np.uint32),
        distinct=np.empty(pieces, np.uint32),
        shares=np.empty(pieces, np.float32),
        states=aligned_zeros((pieces, LANES), np.int16),
        highest=aligned_zeros((1, LANES), np.int16)[0],
        pooled=aligned_zeros((1, 2 * LANES), np.float32)[0],
        weights=np.empty(len(tables.net.category_bias), np.float32),
        gate=np.empty(EXPERTS, np.float32),
        buckets=np.empty(3 * window_size + 4, np.uint32),
        logits=np.zeros((2, len(tables.rivals)), np.float32),
    )
    return with_room(cache, window, Pinned(scan), BYTES_AT_ONCE)


def with_room(cache: WordCache, window: Window, scan: Pinned, byte_count: int) -> Workspace:
    """For texts of so many bytes in all."""
    scanned = room_for(TEXTS_AT_ONCE, byte_count, byte_count)
    tokens = len(scanned.keys)
    pieces = len(scanned.letters) + TEXTS_AT_ONCE + MOST_PIECES + PIECES_AHEAD
    entries = aligned_zeros((tokens, cache.keys.shape[1]), np.uint64)
    words = Words(
        entries=entries,
        numbers=entries.view(np.uint16),
        sums=entries.view(np.float32),
        marks=np.empty(tokens, np.uint32),
        piece_bounds=np.empty(tokens + 1, np.int64),
        pieces=np.zeros(pieces, np.uint16),
        owners=np.empty(pieces, np.uint32),
    )
    laid_out = Pieces(words.pieces, words.owners, words.marks, np.zeros(tokens, np.uint64))
    sums = words.sums
    kernels = scan, Pinned(read_words), Pinned(score_texts)
    return Workspace(cache, word_scratch(), window, scanned, words, sums, laid_out, *kernels)
