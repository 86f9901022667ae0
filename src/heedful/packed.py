"""Texts kept as UTF-8 end to end, so that a large file needs no Python string for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class PackedTexts(Sequence[str]):
    content: bytes
    bounds: np.ndarray
    blank: np.ndarray  # for each text, whether it has nothing but spaces

    def __len__(self) -> int:
        return len(self.blank)

    def __getitem__(self, at: Any) -> Any:
        rows = range(len(self))[at]
        if isinstance(rows, int):
            return self.content[self.bounds[rows] : self.bounds[rows + 1]].decode()
        if rows.step != 1 or not rows:
            return [self[row] for row in rows]
        return replace(self, bounds=self.bounds[rows.start : rows.stop + 1], blank=self.blank[at])

    def encoded(self) -> tuple[np.ndarray, np.ndarray]:
        data = np.frombuffer(self.content, np.uint8)
        return data[self.bounds[0] : self.bounds[-1]], self.bounds - self.bounds[0]
