"""The one tokeniser: folds social text and splits it, keeping offsets into the original."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from heedful.bundle import Bundle, shipped
from heedful.text.fold_kernel import Characters
from heedful.text.keys import free_slots, words_from
from heedful.text.scan_kernel import CASE, LAST_LETTER, Scratch, scan_texts
from heedful.text.tokens import Tokens

_FILE = "characters.safetensors"


class Tokeniser:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.characters = Characters(**bundle.arrays(_FILE))

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, _FILE)

    def __call__(self, texts: Sequence[str], *, presplit: bool = False) -> Tokens:
        """With `presplit`, only spaces separate tokens."""
        data, text_bounds = encode(texts)
        scratch = scratch_for(int(np.diff(text_bounds).max(initial=0)))
        bounds = np.zeros(len(texts) + 1, np.int64)
        # Sized for the worst case; pages that are never written cost nothing.
        rows = np.empty((len(data), CASE + 2), np.int32)
        letters = np.empty(2 * len(data), np.uint32)
        word_count, expected_words = -1, len(data) // 64
        while word_count < 0:
            slots = free_slots(expected_words)
            slot_words, word_bounds = np.empty(len(slots), np.int32), np.zeros(len(slots), np.int64)
            word_count = scan_texts(
                data, text_bounds, presplit, self.characters, scratch,
                bounds, rows, slots, slot_words, letters, word_bounds,
            )  # fmt: skip
            expected_words = 4 * len(slots)
        words = words_from(letters, word_bounds[: word_count + 1])
        starts, ends, kinds, cases, word_ids = rows[: bounds[-1]].T.copy()
        return Tokens(bounds, words, word_ids, starts, ends, kinds, cases)

    def fold_words(self, words: Sequence[str]) -> list[str]:
        """Each word as the tokeniser would spell it, without splitting it."""
        tokens = self(words, presplit=True)
        return [" ".join(tokens.of(index)) for index in range(len(words))]


@cache
def default_tokeniser() -> Tokeniser:
    return Tokeniser(shipped(_FILE))


def encode(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts' UTF-8 end to end, and each text's bounds."""
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:  # half of a surrogate pair, as a tweet cut inside an emoji has
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    bounds = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
    return np.frombuffer(b"".join(encoded), np.uint8), bounds


def scratch_for(byte_count: int) -> Scratch:
    room = 2 * byte_count + 8
    return Scratch(
        folded=np.empty(room, np.uint32),
        spans=np.empty((room, 2), np.int32),
        tokens=np.empty((room, LAST_LETTER + 1), np.int32),
        keys=np.empty(room, np.uint64),
        letters=np.empty(room, np.uint32),
    )
