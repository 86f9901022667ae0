"""The memory that one thread's kernels write to."""

import numpy as np

from heedful.features.ngram_kernel import MOST_GRAMS
from heedful.runtime.fast_kernel import Tables, Words, Workspace
from heedful.runtime.fast_tables import aligned_zeros
from heedful.runtime.network_kernel import EXPERTS, Window
from heedful.runtime.vector_kernel import LANES, LINE_BYTES
from heedful.runtime.word_cache_kernel import FIRST_SUM, WordCache
from heedful.text.spelling import word_scratch
from heedful.text.spelling_kernel import MOST_PIECES
from heedful.text.tokeniser import scratch_for

USUAL_BYTES = 1 << 15  # a longer text gets room of its own, which is not kept
_CACHE_BYTES = 1 << 23


def new_workspace(tables: Tables, window_size: int) -> Workspace:
    lines = -(-4 * (FIRST_SUM + 2 * tables.wide.table.shape[1]) // LINE_BYTES)
    entries = 1 << (_CACHE_BYTES // (lines * LINE_BYTES)).bit_length() - 1
    buckets = np.empty(max(MOST_GRAMS, 3 * window_size + 4), np.uint32)
    cache, pieces = (
        WordCache(*_views(entries, lines * LINE_BYTES // 8), buckets),
        MOST_PIECES * window_size,
    )
    cache.keys[:] = 0  # takes its pages now, and not one by one in the first large batch
    window = Window(
        pieces=np.empty(pieces + 2, np.uint32),
        marks=np.empty(pieces, np.uint32),
        hits=np.empty(pieces, np.uint64),
        shares=np.empty(pieces, np.float32),
        states=aligned_zeros((pieces, LANES), np.int16),
        highest=aligned_zeros((1, LANES), np.int16)[0],
        pooled=aligned_zeros((1, 2 * LANES), np.float32)[0],
        weights=np.empty(len(tables.net.category_bias), np.float32),
        gate=np.empty(EXPERTS, np.float32),
    )
    logits = np.zeros((2, len(tables.rivals)), np.float32)
    return Workspace(
        cache, scratch_for(USUAL_BYTES), word_scratch(), _words(cache, USUAL_BYTES), window, logits
    )


def enlarged(work: Workspace, byte_count: int) -> Workspace:
    return work._replace(scratch=scratch_for(byte_count), words=_words(work.cache, byte_count))


def _words(cache: WordCache, byte_count: int) -> Words:
    tokens = byte_count + 1
    lexicon_keys, hits = np.empty((2, tokens), np.uint64)
    return Words(
        *_views(tokens, cache.keys.shape[1]), lexicon_keys, hits, np.empty(tokens, np.int32)
    )


def _views(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Zeroed rows, seen as 64-bit, 16-bit and floating-point numbers."""
    keys = aligned_zeros((rows, columns), np.uint64)
    return keys, keys.view(np.uint16), keys.view(np.float32)
