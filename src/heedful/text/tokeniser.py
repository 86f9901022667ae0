"""The one tokeniser: folds social text and splits it, keeping offsets into the original."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np

from heedful.packed.texts import PackedTexts
from heedful.storage.bundle import Bundle, shipped
from heedful.text.fold_kernel import Characters
from heedful.text.keys import bounds_of, distinct, words_from
from heedful.text.mending import Mended, MendedBytes, spans_in_original
from heedful.text.scan_kernel import FIRST_LETTER, LAST_LETTER, Scanned
from heedful.text.tokens import Tokens, ranges
from heedful.text.versions import latest_version, rules_of

_FILE = "characters.safetensors"
Cleaner = Callable[[str], str]


class Tokeniser:
    def __init__(self, bundle: Bundle, version: int) -> None:
        self._bundle, self.version = bundle, version
        self.scan, self._mend = rules_of(version)
        self.characters = Characters(**bundle.arrays(_FILE))

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, _FILE)

    def __call__(
        self, texts: Sequence[str], *, presplit: bool = False, clean: Cleaner | None = None
    ) -> Tokens:
        """With `presplit`, only spaces separate tokens. `clean` must keep a text's length."""
        data, bounds, mended = self.prepare(texts, presplit, clean)
        tokens = self._split(data, bounds, presplit)
        if mended is None:
            return tokens
        starts, ends = spans_in_original(mended, tokens.text_ids, tokens.starts, tokens.ends)
        return replace(tokens, starts=starts, ends=ends)

    def prepare(
        self, texts: Sequence[str], presplit: bool, clean: Cleaner | None = None
    ) -> tuple[np.ndarray, np.ndarray, MendedBytes | None]:
        """The bytes to scan, each text's bounds in them, and what was mended."""
        data, bounds = encode(texts)
        # Split texts keep their HTML, since each of their tokens has a category waiting for it.
        mended = self._mend(data, bounds, tags=not presplit) if self._mend else None
        if clean:
            data, bounds = encode(list(map(clean, Mended.of(texts, mended).texts)))
        elif mended:
            data, bounds = mended.data, mended.bounds
        return data, bounds, mended

    def mend(self, texts: Sequence[str], *, presplit: bool = False) -> Mended:
        return Mended.of(texts, self.prepare(texts, presplit)[2]) if self._mend else Mended(texts)

    def _split(self, data: np.ndarray, text_bounds: np.ndarray, presplit: bool) -> Tokens:
        lengths = np.diff(text_bounds)
        scanned = room_for(len(lengths), len(data), int(lengths.max(initial=0)))
        self.scan(data, text_bounds, presplit, False, self.characters, scanned)
        tokens = scanned.tokens[: scanned.bounds[-1]]
        firsts, word_ids = distinct(scanned.keys[: len(tokens)])
        first_letters, last_letters = tokens[firsts, FIRST_LETTER:].T
        lengths = last_letters - first_letters
        words = words_from(scanned.letters[ranges(first_letters, lengths)], bounds_of(lengths))
        return Tokens(scanned.bounds, words, word_ids, *tokens[:, :FIRST_LETTER].T.copy())

    def fold_words(self, words: Sequence[str]) -> list[str]:
        """Each word as the tokeniser would spell it, without mending or splitting it."""
        tokens = self._split(*encode(words), presplit=True)
        return [" ".join(tokens.of(index)) for index in range(len(words))]


def default_tokeniser() -> Tokeniser:
    """With the latest rules, and the package's own character tables."""
    return _shipped_tokeniser(latest_version())


@cache
def _shipped_tokeniser(version: int) -> Tokeniser:
    return Tokeniser(shipped(_FILE), version)


def encode(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts' UTF-8 end to end, and each text's bounds."""
    if type(texts) is PackedTexts:
        return texts.encoded()
    if len(texts) == 1:  # as a server's requests come, where each call into NumPy counts
        only = texts[0].encode("utf-8", "surrogatepass")
        return np.frombuffer(only, np.uint8), np.array((0, len(only)), np.int64)
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:  # half of a surrogate pair, as a tweet cut inside an emoji has
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    bounds = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
    return np.frombuffer(b"".join(encoded), np.uint8), bounds


def room_for(texts: int, total_bytes: int, longest_bytes: int) -> Scanned:
    """Sized for the worst case; pages that are never written cost nothing."""
    return Scanned(
        bounds=np.empty(texts + 1, np.int64),
        tokens=np.empty((total_bytes + texts, LAST_LETTER + 1), np.int32),
        keys=np.empty(total_bytes + texts, np.uint64),
        letters=np.empty(2 * total_bytes + 8, np.uint32),
        folded=np.empty(4 * longest_bytes + 8, np.uint32),  # half is for ordering marks
        spans=np.empty((2 * longest_bytes + 8, 2), np.int32),
    )
