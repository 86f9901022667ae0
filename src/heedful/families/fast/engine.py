"""Runs `fast` in compiled kernels, on a pool of threads that each have their own word cache."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import pairwise
from typing import Self

import numpy as np

from heedful.compiled.compiling import rehearsal
from heedful.data.corpus import Inputs
from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.late_roles import LateRoles
from heedful.families.fast.passes import Listener, Passes
from heedful.families.fast.scoring_kernel import FIRST, JOININGS, MEAN
from heedful.families.fast.settings import FastInference
from heedful.families.fast.tables import NETWORK_FILE, Tables, tables_of, tabulate, whole_towers
from heedful.families.fast.word_cache_kernel import read_words
from heedful.families.fast.workspace import TEXTS_AT_ONCE, Workspace, new_workspace
from heedful.features.contexts import context_numbers
from heedful.features.windows import cut_windows
from heedful.inference.decision import Calibrator, Rule
from heedful.inference.engine import Engine, Reading, starts_soon
from heedful.inference.ngram_weights import NgramWeights
from heedful.records import Head
from heedful.storage.bundle import Bundle
from heedful.text.spelling import wordbook_of


class FastEngine(Engine):
    def __init__(
        self, bundle: Bundle, settings: FastInference, heads: Sequence[Head], threads: int
    ) -> None:
        self._settings, self._threads = settings, threads
        self.features = PieceFeatures.load(settings, bundle)
        self.pipeline = self.features.pipeline
        self.shares_tokens = self.pipeline.splits_as_default
        self.weights = bundle.arrays(NETWORK_FILE)
        self.ngram_weights = NgramWeights.load(bundle, heads)
        parts = settings, self.features, self.weights
        self._late = LateRoles(*parts) if starts_soon.get() else None
        net = self._late.net if self._late else tabulate(*parts)
        self._tables = tables_of(self.features, net, self.ngram_weights)
        self._idle: list[Workspace] = []  # a list's pop and append are atomic
        if not read_words.signatures:
            self._compile_together(heads)
        self._book = self.features.vocabulary.book

    def _compile_together(self, heads: Sequence[Head]) -> None:
        """Goes through the passes with no texts, which shows what kernels they need."""
        work, nothing = self._workspace(), Inputs([], categories=[])
        work.scanned.bounds[0] = work.words.piece_bounds[0] = 0
        with rehearsal():
            self._book = wordbook_of([])
            passes = self._passes(nothing, np.zeros(0, np.int32), FIRST, np.zeros(0, bool))
            passes.run(0, 0, work)
            Calibrator([Rule.plain(head, 2) for head in heads])(passes.logits)
        self._idle.append(work)

    def logits(
        self, inputs: Inputs, foreign: np.ndarray | None = None, listener: Listener | None = None
    ) -> np.ndarray:
        """Fills `foreign`, if it is given, with whether each text is plainly not English."""
        towers = context_numbers(self.features.contexts, inputs)
        joining = JOININGS.index(self._settings.long_texts)
        logits = self._score(inputs, towers, joining, foreign, listener)
        if inputs.contexts is not None:
            rows = {context: row for row, context in enumerate(dict.fromkeys(inputs.contexts))}
            towers = np.full(len(rows), len(self._tables.net.towers) - 1, np.int32)
            of_contexts = self._score(self.features.as_texts(list(rows)), towers, FIRST)
            logits[:, 0] += of_contexts[[rows[context] for context in inputs.contexts], 0]
        return logits

    def logits_and_foreign(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        foreign = np.zeros(len(inputs), bool)
        return self.logits(inputs, foreign), foreign

    def read(self, one: Inputs) -> Reading:
        """Scores each window as a text of its own, and looks at what the kernel left behind."""
        windows = cut_windows(self.pipeline, one, self._settings, with_context=False)
        tokens = windows.tokens
        categories = self.features.category_numbers(windows.categories)
        work, weights, gates = self._workspace(), [], []
        for first, last in pairwise(tokens.bounds):
            text = one.texts[0][tokens.starts[first] : tokens.ends[last - 1]]
            tags = one.categories and [" ".join(windows.categories[first:last]) if text else ""]
            passes = self._passes(Inputs([text], categories=tags), np.zeros(1, np.int32), FIRST)
            passes.run(0, 1, work)
            weights.append(work.window.weights[categories[first:last]].clip(min=0))
            gates.append(work.window.gate.copy())
        self._idle.append(work)
        gate = np.mean(gates, axis=0).tolist() if self._settings.gate else None
        if not self._settings.category_weights or not len(windows.whole.hits):
            return Reading(windows.whole, gate=gate)
        return Reading.of_category_weights(windows, np.concatenate(weights), gate)

    def with_heads(
        self, towers: Mapping[str, np.ndarray], wide: NgramWeights, long_texts: str | None = None
    ) -> Self:
        """An engine on the same shared layers, with other heads and perhaps another joining."""
        net = self._tables.net._replace(**whole_towers(towers))
        other = self._with(tables_of(self.features, net, wide))
        if long_texts:
            other._settings = self._settings.model_copy(update={"long_texts": long_texts})
        return other

    def mixed_channels(self, inputs: Inputs, listener: Listener | None = None) -> np.ndarray:
        """What the towers read, averaged over each text's windows."""
        width = self._tables.net.towers.shape[2]
        net = self._tables.net._replace(
            towers=np.eye(width, dtype=np.float32)[None],
            tower_bias=np.zeros((1, width), np.float32),
        )
        passing_through = self._with(self._tables._replace(net=net, rivals=np.full((width, 2), -1)))
        towers = np.zeros(len(inputs), np.int32)
        return passing_through._score(inputs, towers, MEAN, listener=listener)[:, 0]

    def _with(self, tables: Tables) -> Self:
        other = copy(self)
        other._tables, other._idle = tables, []
        return other

    def _passes(
        self, inputs: Inputs, towers: np.ndarray, joining: int, foreign: np.ndarray | None = None
    ) -> Passes:
        logits = np.empty((len(towers), 2, len(self._tables.rivals)), np.float32)
        shared = self.features, self._book, self._tables, self._late
        return Passes(*shared, inputs, towers, joining, logits, foreign)

    def _score(
        self,
        inputs: Inputs,
        towers: np.ndarray,
        joining: int,
        foreign: np.ndarray | None = None,
        listener: Listener | None = None,
    ) -> np.ndarray:
        passes = self._passes(inputs, towers, joining, foreign)
        passes.listener = listener
        starts = iter(range(0, len(towers), TEXTS_AT_ONCE))  # shared: each thread takes the next

        def work_through() -> None:
            work = self._workspace()
            for start in starts:
                passes.run(start, start + TEXTS_AT_ONCE, work)
            self._idle.append(work)

        helpers = min(self._threads - 1, (len(towers) - 1) // TEXTS_AT_ONCE)
        if helpers <= 0:
            work_through()
            return passes.logits
        with ThreadPoolExecutor(helpers) as pool:
            running = [pool.submit(work_through) for _ in range(helpers)]
            work_through()
            for future in running:
                future.result()
        return passes.logits

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return new_workspace(self._tables, self._settings.window, self.pipeline.tokeniser.scan)
