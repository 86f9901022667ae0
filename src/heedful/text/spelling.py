"""Sees through spelling tricks, and splits words into the pieces of a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heedful.text.keys import free_slots, spell_out, words_from
from heedful.text.spelling_kernel import (
    LONGEST_WORD,
    MOST_PIECES,
    Wordbook,
    WordScratch,
    fill_book,
    spell_words,
)


@dataclass(frozen=True)
class Spellings:
    """Word `i` is made of `pieces[piece_bounds[i] : piece_bounds[i + 1]]`."""

    plain: list[str]
    pieces: np.ndarray
    piece_bounds: np.ndarray


def wordbook_of(pieces: Sequence[str]) -> Wordbook:
    book = Wordbook(free_slots(len(pieces)), openings=np.zeros(1 << 17, np.uint8))
    fill_book(*spell_out(pieces), book)
    return book


def word_scratch() -> WordScratch:
    room = LONGEST_WORD + 2
    return WordScratch(*np.zeros((3, room), np.uint32), *np.zeros((4, room), np.int32))


def spell(book: Wordbook, words: Sequence[str]) -> Spellings:
    letters, bounds = spell_out(words)
    plain = np.empty_like(letters)
    pieces = np.empty(MOST_PIECES * len(words), np.int32)
    plain_bounds, piece_bounds = np.zeros_like(bounds), np.zeros_like(bounds)
    spell_words(book, letters, bounds, word_scratch(), plain, plain_bounds, pieces, piece_bounds)
    return Spellings(words_from(plain, plain_bounds), pieces[: piece_bounds[-1]], piece_bounds)
