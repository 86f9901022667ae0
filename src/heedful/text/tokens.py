"""The tokens of many texts, in flat arrays."""

from dataclasses import dataclass

import numpy as np

from heedful.text.keys import bounds_of


@dataclass(frozen=True)
class Tokens:
    """Text `i` holds the tokens from `bounds[i]` to `bounds[i + 1]`."""

    bounds: np.ndarray
    words: list[str]  # the distinct folded spellings
    word_ids: np.ndarray
    starts: np.ndarray  # code points in the original text
    ends: np.ndarray
    kinds: np.ndarray
    cases: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def text_ids(self) -> np.ndarray:
        """The text that each token is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def of(self, text: int) -> list[str]:
        return [
            self.words[word] for word in self.word_ids[self.bounds[text] : self.bounds[text + 1]]
        ]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, end to end."""
    bounds = bounds_of(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
