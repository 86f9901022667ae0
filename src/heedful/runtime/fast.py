"""Runs `fast` in compiled kernels, on a pool of threads that each have their own word cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from heedful.bundle import Bundle
from heedful.config import FastSettings
from heedful.data.corpus import Inputs, head_slices
from heedful.features.ngram_kernel import MOST_GRAMS
from heedful.features.piece_batches import PieceFeatures
from heedful.features.windows import cut_windows
from heedful.records import Head
from heedful.runtime.engine import Reading, on_whole_text
from heedful.runtime.fast_kernel import FIRST, JOININGS, Tables, Words, Workspace, score_texts
from heedful.runtime.fast_tables import (
    NETWORK_FILE,
    aligned_zeros,
    tabulate,
    tabulate_categories,
    tabulate_ngrams,
)
from heedful.runtime.network_kernel import Window
from heedful.runtime.ngram_weights import NgramWeights
from heedful.runtime.word_cache_kernel import FIRST_SUM, WordCache
from heedful.text.keys import bounds_of
from heedful.text.spelling import word_scratch
from heedful.text.spelling_kernel import MOST_PIECES
from heedful.text.tokeniser import encode, scratch_for

_TEXTS_AT_ONCE = 1024
_CACHE_BYTES = 1 << 22
_USUAL_BYTES = 1 << 15  # a longer text gets room of its own, which is not kept
_NO_TAGS = (np.zeros(0, np.int32), np.zeros(0, np.int64))


class FastEngine:
    def __init__(
        self, bundle: Bundle, settings: FastSettings, heads: Sequence[Head], threads: int
    ) -> None:
        self._settings, self._threads = settings, threads
        self._features = features = PieceFeatures.load(settings, bundle)
        self.pipeline, wide = features.pipeline, NgramWeights.load(bundle, heads)
        rivals = np.full((head_slices(heads)[-1].stop, 2), -1)
        for head, own in zip(heads, head_slices(heads), strict=True):
            if head.positive is not None:
                rivals[own] = own.start + head.positive, own.start + 1 - head.positive
        self._tables = Tables(
            characters=self.pipeline.tokeniser.characters,
            book=features.vocabulary.book,
            terms=self.pipeline.lexicon.terms,
            net=tabulate(settings, features, bundle.arrays(NETWORK_FILE)),
            wide=tabulate_ngrams(wide),
            categories=tabulate_categories(features),
            rivals=rivals,
        )
        self._idle: list[Workspace] = []  # a list's pop and append are atomic

    def logits(self, inputs: Inputs) -> np.ndarray:
        joining = JOININGS.index(self._settings.long_texts)
        logits = self._score(inputs, self._features.context_numbers(inputs), joining)
        if inputs.contexts is not None:
            rows = {context: row for row, context in enumerate(dict.fromkeys(inputs.contexts))}
            tower = np.full(len(rows), len(self._tables.net.towers) - 1, np.int32)
            of_contexts = self._score(self._features.as_texts(list(rows)), tower, FIRST)
            logits[:, 0] += of_contexts[[rows[context] for context in inputs.contexts], 0]
        return logits

    def read(self, one: Inputs) -> Reading:
        """Scores each window as a text of its own, and looks at what the kernel left behind."""
        windows = cut_windows(self.pipeline, one, self._settings, with_context=False)
        tokens, categories = windows.tokens, self._features.category_numbers(windows.categories)
        work, weights, gates = self._workspace(), [], []
        out = np.empty((1, *work.logits.shape), np.float32)
        for first, last in zip(tokens.bounds[:-1], tokens.bounds[1:], strict=True):
            text = one.texts[0][tokens.starts[first] : tokens.ends[last - 1]]
            tags = (
                None
                if one.categories is None
                else [" ".join(windows.categories[first:last]) if text else ""]
            )
            self._run(
                Inputs([text], categories=tags),
                slice(0, 1),
                np.zeros(1, np.int32),
                FIRST,
                work,
                out,
            )
            weights.append(work.window.weights[categories[first:last]].clip(min=0))
            gates.append(work.window.gate.copy())
        self._idle.append(work)
        attention, names = np.concatenate(weights), windows.categories
        by_category = {
            name: float(attention[names == name].mean()) for name in dict.fromkeys(names)
        }
        weighs = self._settings.category_weights and len(windows.whole.hits) > 0
        return Reading(
            windows.whole,
            attention=on_whole_text(windows, attention) if weighs else None,
            category_weights=by_category if weighs else None,
            gate=np.mean(gates, axis=0).tolist() if self._settings.gate else None,
        )

    def _score(self, inputs: Inputs, towers: np.ndarray, joining: int) -> np.ndarray:
        out = np.empty((len(inputs), 2, len(self._tables.rivals)), np.float32)
        starts = iter(range(0, len(out), _TEXTS_AT_ONCE))  # shared: each thread takes the next

        def work_through() -> None:
            work = self._workspace()
            for start in starts:
                self._run(inputs, slice(start, start + _TEXTS_AT_ONCE), towers, joining, work, out)
            self._idle.append(work)

        helpers = min(self._threads - 1, (len(out) - 1) // _TEXTS_AT_ONCE)
        if helpers <= 0:
            work_through()
            return out
        with ThreadPoolExecutor(helpers) as pool:
            running = [pool.submit(work_through) for _ in range(helpers)]
            work_through()
            for future in running:
                future.result()
        return out

    def _run(
        self,
        inputs: Inputs,
        rows: slice,
        towers: np.ndarray,
        joining: int,
        work: Workspace,
        out: np.ndarray,
    ) -> None:
        data, bounds = encode(self.pipeline.cleaned(inputs.texts[rows]))
        if len(data) > _USUAL_BYTES and (longest := int(np.diff(bounds).max())) > _USUAL_BYTES:
            work = self._room(work.cache, longest, work.window)
        tags = _NO_TAGS
        if inputs.categories is not None:
            split = [cell.split() for cell in inputs.categories[rows]]
            numbers = self._features.category_numbers([name for names in split for name in names])
            tags = numbers, bounds_of([len(names) for names in split])
        size = self._settings.window
        if (
            score_texts(
                data, bounds, towers[rows], *tags, size, joining, self._tables, work, out[rows]
            )
            >= 0
        ):
            self.pipeline.annotate(inputs.texts, inputs.categories, inputs.place)  # names the row

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        net, entry_bytes = self._tables.net, 4 * (FIRST_SUM + 2 * self._tables.wide.table.shape[1])
        columns = -(-entry_bytes // 64) * 8  # whole cache lines
        entries = 1 << (_CACHE_BYTES // (8 * columns)).bit_length() - 1
        cache = WordCache(
            *_views(entries, columns),
            buckets=np.empty(max(MOST_GRAMS, 3 * self._settings.window + 4), np.uint32),
        )
        pieces, channels = MOST_PIECES * self._settings.window, net.marks.shape[1]
        window = Window(
            pieces=np.empty(pieces + 2, np.uint32),
            marks=np.empty(pieces, np.uint32),
            hits=np.empty(pieces, np.uint64),
            states=aligned_zeros((pieces, channels), np.int16),
            highest=aligned_zeros((1, channels), np.int16)[0],
            pooled=aligned_zeros((1, 2 * channels), np.float32)[0],
            weights=np.empty(len(net.category_bias), np.float32),
            gate=np.empty(len(net.gate_bias), np.float32),
        )
        return self._room(cache, _USUAL_BYTES, window)

    def _room(self, cache: WordCache, byte_count: int, window: Window) -> Workspace:
        tokens = byte_count + 1
        keys = np.empty((2, tokens), np.uint64)
        words = Words(*_views(tokens, cache.keys.shape[1]), *keys, np.empty(tokens, np.int32))
        logits = np.zeros((2, len(self._tables.rivals)), np.float32)
        return Workspace(cache, scratch_for(byte_count), word_scratch(), words, window, logits)


def _views(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Zeroed rows, seen as 64-bit, 16-bit and floating-point numbers."""
    keys = aligned_zeros((rows, columns), np.uint64)
    return keys, keys.view(np.uint16), keys.view(np.float32)
