"""The vocabulary of `fast`: the speller's pieces, each with a vector and its usual tag."""

from copy import copy
from functools import cache

import numpy as np

from heedful.storage.bundle import Bundle, shipped
from heedful.text.speller import PIECES_FILE, Speller
from heedful.text.tokens import Tokens

VECTORS_FILE = "pieces.safetensors"


class Vocabulary(Speller):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        arrays = bundle.arrays(VECTORS_FILE)
        self.tag_names: list[str] = self._stored["tags"]
        self.piece_tags = arrays["tags"]
        self._vectors, self._scales = arrays["vectors"], arrays["scales"]

    def __len__(self) -> int:
        return len(self._vectors)

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, PIECES_FILE, VECTORS_FILE)

    def vectors(self, pieces: slice | np.ndarray) -> np.ndarray:
        return self._vectors[pieces] * self._scales[pieces, None]

    def with_vectors(self, pieces: slice) -> "Vocabulary":
        """A copy that has only these pieces' vectors, numbered from 0."""
        other = copy(self)
        other._vectors, other._scales = self._vectors[pieces], self._scales[pieces]
        return other

    def tag(self, tokens: Tokens, tagset: str) -> np.ndarray:
        """The usual part of speech of each word's last piece."""
        spellings = self.spell(tokens)
        last_pieces = spellings.pieces[spellings.piece_bounds[1:] - 1]
        return np.array(self.tag_names, object)[self.piece_tags[last_pieces][tokens.word_ids]]


@cache
def default_vocabulary() -> Vocabulary:
    return Vocabulary(shipped(PIECES_FILE, VECTORS_FILE))
