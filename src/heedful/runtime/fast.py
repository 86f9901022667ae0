"""Runs `fast` in compiled kernels, on a pool of threads that each have their own word cache."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Self

import numpy as np

from heedful.bundle import Bundle
from heedful.config import FastSettings
from heedful.data.corpus import Inputs, head_slices
from heedful.features.contexts import context_numbers
from heedful.features.piece_batches import PieceFeatures
from heedful.features.windows import cut_windows
from heedful.records import Head
from heedful.runtime.engine import Reading
from heedful.runtime.fast_kernel import FIRST, JOININGS, MEAN, Tables, Workspace, score_texts
from heedful.runtime.fast_tables import (
    NETWORK_FILE,
    tabulate,
    tabulate_categories,
    tabulate_ngrams,
    whole_towers,
)
from heedful.runtime.fast_workspace import USUAL_BYTES, enlarged, new_workspace
from heedful.runtime.ngram_weights import NgramWeights
from heedful.text.keys import bounds_of
from heedful.text.tokeniser import encode

_TEXTS_AT_ONCE = 1024
_NO_TAGS = (np.zeros(0, np.int32), np.zeros(0, np.int64))


class FastEngine:
    def __init__(
        self, bundle: Bundle, settings: FastSettings, heads: Sequence[Head], threads: int
    ) -> None:
        self._settings, self._threads = settings, threads
        self.features, self.weights = (
            PieceFeatures.load(settings, bundle),
            bundle.arrays(NETWORK_FILE),
        )
        self.pipeline, self.ngram_weights = self.features.pipeline, NgramWeights.load(bundle, heads)
        self._tables = Tables(
            characters=self.pipeline.tokeniser.characters,
            book=self.features.vocabulary.book,
            terms=self.pipeline.lexicon.terms,
            categories=tabulate_categories(self.features),
            net=tabulate(settings, self.features, self.weights),
            wide=tabulate_ngrams(self.ngram_weights),
            rivals=_rivals(heads),
        )
        self._idle: list[Workspace] = []  # a list's pop and append are atomic

    def logits(self, inputs: Inputs) -> np.ndarray:
        return self.assess(inputs)[0]

    def assess(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and whether each text is plainly not English."""
        joining = JOININGS.index(self._settings.long_texts)
        logits, foreign = self._score(
            inputs, context_numbers(self.features.contexts, inputs), joining
        )
        if inputs.contexts is not None:
            rows = {context: row for row, context in enumerate(dict.fromkeys(inputs.contexts))}
            tower = np.full(len(rows), len(self._tables.net.towers) - 1, np.int32)
            of_contexts, _ = self._score(self.features.as_texts(list(rows)), tower, FIRST)
            logits[:, 0] += of_contexts[[rows[context] for context in inputs.contexts], 0]
        return logits, foreign

    def read(self, one: Inputs) -> Reading:
        """Scores each window as a text of its own, and looks at what the kernel left behind."""
        windows = cut_windows(self.pipeline, one, self._settings, with_context=False)
        tokens, categories = windows.tokens, self.features.category_numbers(windows.categories)
        work, weights, gates = self._workspace(), [], []
        results = np.empty((1, *work.logits.shape), np.float32), np.empty(1, bool)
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
                *results,
            )
            weights.append(work.window.weights[categories[first:last]].clip(min=0))
            gates.append(work.window.gate.copy())
        self._idle.append(work)
        gate = np.mean(gates, axis=0).tolist() if self._settings.gate else None
        if not self._settings.category_weights or not len(windows.whole.hits):
            return Reading(windows.whole, gate=gate)
        return Reading.of_category_weights(windows, np.concatenate(weights), gate)

    def reading_out(self, towers: Mapping[str, np.ndarray], wide: NgramWeights) -> Self:
        """An engine on the same shared layers, with other heads."""
        net = self._tables.net._replace(**whole_towers(towers))
        return self._with(net=net, wide=tabulate_ngrams(wide), rivals=_rivals(wide.heads))

    def mixed_channels(self, inputs: Inputs) -> np.ndarray:
        """What the towers read, averaged over each text's windows."""
        width = self._tables.net.towers.shape[2]
        net = self._tables.net._replace(
            towers=np.eye(width, dtype=np.float32)[None],
            tower_bias=np.zeros((1, width), np.float32),
        )
        wide = self._tables.wide._replace(
            labels=np.zeros_like(self._tables.wide.labels)
        )  # not read
        passing_through = self._with(net=net, wide=wide, rivals=np.full((width, 2), -1))
        return passing_through._score(inputs, np.zeros(len(inputs), np.int32), MEAN)[0][:, 0]

    def _with(self, **tables: object) -> Self:
        other = copy(self)
        other._tables, other._idle = self._tables._replace(**tables), []  # type: ignore[arg-type]
        return other

    def _score(
        self, inputs: Inputs, towers: np.ndarray, joining: int
    ) -> tuple[np.ndarray, np.ndarray]:
        results = (
            np.empty((len(towers), 2, len(self._tables.rivals)), np.float32),
            np.empty(len(towers), bool),
        )
        starts = iter(range(0, len(towers), _TEXTS_AT_ONCE))  # shared: each thread takes the next

        def work_through() -> None:
            work = self._workspace()
            for start in starts:
                self._run(
                    inputs, slice(start, start + _TEXTS_AT_ONCE), towers, joining, work, *results
                )
            self._idle.append(work)

        helpers = min(self._threads - 1, (len(towers) - 1) // _TEXTS_AT_ONCE)
        if helpers <= 0:
            work_through()
            return results
        with ThreadPoolExecutor(helpers) as pool:
            running = [pool.submit(work_through) for _ in range(helpers)]
            work_through()
            for future in running:
                future.result()
        return results

    def _run(
        self,
        inputs: Inputs,
        rows: slice,
        towers: np.ndarray,
        joining: int,
        work: Workspace,
        logits: np.ndarray,
        foreign: np.ndarray,
    ) -> None:
        data, bounds = encode(self.pipeline.cleaned(inputs.texts[rows]))
        if len(data) > USUAL_BYTES and (longest := int(np.diff(bounds).max())) > USUAL_BYTES:
            work = enlarged(work, longest)
        tags = _NO_TAGS
        if inputs.categories is not None:
            split = [cell.split() for cell in inputs.categories[rows]]
            numbers = self.features.category_numbers([name for names in split for name in names])
            tags = numbers, bounds_of([len(names) for names in split])
        size, tables = self._settings.window, self._tables
        if (
            score_texts(
                data,
                bounds,
                towers[rows],
                *tags,
                size,
                joining,
                tables,
                work,
                logits[rows],
                foreign[rows],
            )
            >= 0
        ):
            self.pipeline.annotate(inputs.texts, inputs.categories, inputs.place)  # names the row

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return new_workspace(self._tables, self._settings.window)


def _rivals(heads: Sequence[Head]) -> np.ndarray:
    rivals = np.full((head_slices(heads)[-1].stop, 2), -1)
    for head, own in zip(heads, head_slices(heads), strict=True):
        if head.positive is not None:
            rivals[own] = own.start + head.positive, own.start + 1 - head.positive
    return rivals
