"""The fixed vocabulary of `fast`: it mends spellings, splits words, and tags them by look-up."""

from dataclasses import replace
from functools import cache

import numpy as np

from heedful.bundle import Bundle, shipped
from heedful.text.spelling import Spellings, spell, wordbook_of
from heedful.text.tokens import Tokens

PIECES_FILE, VECTORS_FILE = "pieces.json", "pieces.safetensors"


class Vocabulary:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, stored, arrays = bundle, bundle.json(PIECES_FILE), bundle.arrays(VECTORS_FILE)
        self.book = wordbook_of(stored["pieces"])
        self.tag_names: list[str] = stored["tags"]
        self.piece_tags, self._vectors, self._scales = (
            arrays["tags"],
            arrays["vectors"],
            arrays["scales"],
        )

    def __len__(self) -> int:
        return len(self._vectors)

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, PIECES_FILE, VECTORS_FILE)

    def vectors(self, pieces: slice | np.ndarray) -> np.ndarray:
        return self._vectors[pieces] * self._scales[pieces, None]

    def spell(self, tokens: Tokens) -> Spellings:
        return spell(self.book, tokens.words)

    def respell(self, tokens: Tokens) -> Tokens:
        return replace(tokens, words=self.spell(tokens).plain)

    def tag(self, tokens: Tokens, tagset: str) -> np.ndarray:
        """The usual part of speech of each word's last piece."""
        spellings = self.spell(tokens)
        last_pieces = spellings.pieces[spellings.piece_bounds[1:] - 1]
        return np.array(self.tag_names, object)[self.piece_tags[last_pieces][tokens.word_ids]]


@cache
def default_vocabulary() -> Vocabulary:
    return Vocabulary(shipped(PIECES_FILE, VECTORS_FILE))
