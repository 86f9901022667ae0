"""A fixed English vocabulary that mends spellings, and splits words into its pieces."""

from dataclasses import replace
from functools import cache, cached_property

from heedful.storage.bundle import Bundle, shipped
from heedful.text.spelling import Spellings, spell, wordbook_of
from heedful.text.spelling_kernel import Wordbook
from heedful.text.tokens import Tokens

PIECES_FILE = "pieces.json"


class Speller:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._stored = bundle, bundle.json(PIECES_FILE)
        self.pieces: list[str] = self._stored["pieces"]

    @cached_property
    def book(self) -> Wordbook:
        return wordbook_of(self.pieces)

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, PIECES_FILE)

    def spell(self, tokens: Tokens) -> Spellings:
        return spell(self.book, tokens.words)

    def respell(self, tokens: Tokens) -> Tokens:
        return replace(tokens, words=self.spell(tokens).plain)

    def words_in(self, hashtag: str) -> str:
        """The hashtag with spaces between its words, if they are all known."""
        words = [self.pieces[piece] for piece in spell(self.book, [hashtag]).pieces]
        return "#" + " ".join(words) if "".join(words) == hashtag[1:] else hashtag


@cache
def default_speller() -> Speller:
    return Speller(shipped(PIECES_FILE))
