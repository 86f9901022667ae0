"""The passes of `fast` over a run of texts: scanning, looking words up, and scoring.

Each pass covers the whole run, so it can ask memory for a row well before it needs it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heedful.data.corpus import Inputs
from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.language_kernel import mark_foreign
from heedful.families.fast.late_roles import LateRoles
from heedful.families.fast.tables import Tables
from heedful.families.fast.word_cache_kernel import LEXICON_KEY
from heedful.families.fast.workspace import BYTES_AT_ONCE, Workspace, with_room
from heedful.text.lexicon_kernel import mark_texts
from heedful.text.pipeline import own_categories
from heedful.text.scan_kernel import END
from heedful.text.spelling_kernel import Wordbook

# Is given each run of rows once they are scored, their tokens' bounds, and the kernels' memory.
Listener = Callable[[slice, np.ndarray, Workspace], None]


@dataclass(slots=True)
class Passes:
    """One call's work. Threads share it, and fill different rows of its results."""

    features: PieceFeatures
    book: Wordbook
    tables: Tables
    late: LateRoles | None  # if the tables are not whole from the start
    inputs: Inputs
    towers: np.ndarray  # of each text
    joining: int
    logits: np.ndarray
    foreign: np.ndarray | None  # if it is asked for
    listener: Listener | None = None

    def run(self, start: int, stop: int, work: Workspace) -> None:
        data, bounds = self.features.pipeline.encode(self.inputs.texts[start:stop])
        if len(data) <= BYTES_AT_ONCE:
            self._score(data, bounds, start, work)
            return
        first = 0
        while first < len(bounds) - 1:
            fitting = int(bounds.searchsorted(bounds[first] + BYTES_AT_ONCE, "right")) - 1
            last = max(fitting, first + 1)
            size = int(bounds[last] - bounds[first])
            room = work
            if size > BYTES_AT_ONCE:
                room = with_room(work.cache, work.window, work.scan_texts, size)
            self._score(data, bounds[first : last + 1], start + first, room)
            first = last

    def _score(self, data: np.ndarray, bounds: np.ndarray, start: int, work: Workspace) -> None:
        features, tables, pipeline = self.features, self.tables, self.features.pipeline
        scanned = work.scanned
        words = work.words
        rows = slice(start, start + len(bounds) - 1)
        work.scan_texts(
            data, bounds, pipeline.own_tags, True, pipeline.tokeniser.characters, scanned
        )
        if self.inputs.watcher:
            self.inputs.watcher(scanned, len(bounds) - 1, start, work.word)
        token_bounds = scanned.bounds[: len(bounds)]
        work.read_words(
            scanned.tokens, scanned.keys, scanned.letters, token_bounds[-1],
            self.book, tables.lookups, work.cache, work.word, words,
        )  # fmt: skip
        if self.late:
            self.late.provide(words.pieces[: words.piece_bounds[token_bounds[-1]]])
        if pipeline.lexicon.entries:
            self._mark_lexicon(token_bounds, work)
        if pipeline.own_tags:
            self._mark_own_tags(token_bounds, rows, work)
        if self.foreign is not None:
            mark_foreign(
                token_bounds, scanned.tokens, scanned.letters,
                words.piece_bounds, words.pieces, self.foreign[rows],
            )  # fmt: skip
        work.score_texts(
            token_bounds, words.entries, work.sums, words.piece_bounds, work.pieces,
            self.towers[rows], features.settings.window, self.joining,
            tables.net, tables.wide, tables.rivals, work.window, self.logits[rows],
        )  # fmt: skip
        if self.listener:
            self.listener(rows, token_bounds, work)

    def _mark_lexicon(self, token_bounds: np.ndarray, work: Workspace) -> None:
        lexicon, hits = self.features.pipeline.lexicon, work.pieces.hits[: token_bounds[-1]]
        keys = work.words.entries[: len(hits), LEXICON_KEY].copy()
        mark_texts(lexicon.terms, keys, token_bounds, hits)
        if len(marked := hits.nonzero()[0]):
            categories = self.features.category_numbers(lexicon.categories)
            _recategorise(work, marked, categories[lexicon.as_flags(hits[marked]).argmax(axis=1)])

    def _mark_own_tags(self, token_bounds: np.ndarray, rows: slice, work: Workspace) -> None:
        assert self.inputs.categories is not None
        real = work.scanned.tokens[: token_bounds[-1], END] > 0  # a blank's token has no tag
        names = own_categories(
            np.diff(token_bounds) * real[token_bounds[:-1]],
            self.inputs.categories[rows],
            lambda row: self.inputs.place(rows.start + row),
        )
        _recategorise(work, real.nonzero()[0], self.features.category_numbers(names))


def _recategorise(work: Workspace, tokens: np.ndarray, categories: np.ndarray) -> None:
    work.words.marks[tokens] = 3 * categories + work.words.marks[tokens] % 3
