"""The encoded rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

LONGEST = 192  # subwords


@dataclass
class Examples:
    subwords: np.ndarray  # of every row, end to end
    categories: np.ndarray
    lengths: np.ndarray
    labels: np.ndarray  # [rows, the heads and then the set's own label]; NaN if not known
    source: np.ndarray
    lang: np.ndarray
    cores: np.ndarray  # [rows, 2] where the abuse in a splice starts and ends; else zeros
    cut: np.ndarray  # whether its labels are of a longer text
    sources: np.ndarray  # their names
    lexicon_categories: np.ndarray
    category_count: int

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def within(self, *names: str) -> np.ndarray:
        """Whether each row is from one of these sets."""
        return np.isin(self.sources, names)[self.source]

    def by_source(self, values: dict[str, float], usual: float) -> np.ndarray:
        return np.array([values.get(name, usual) for name in self.sources], np.float32)[self.source]
