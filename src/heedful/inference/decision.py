"""From logits to probabilities, and from those to a label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heedful.compiled.compiling import Pinned
from heedful.inference.decision_kernel import calibrate
from heedful.records import Head
from heedful.text.keys import bounds_of

_calibrate = Pinned(calibrate)


@dataclass(frozen=True)
class Rule:
    """How one head decides."""

    scales: tuple[float, ...]  # one for each member
    bias: tuple[float, ...]
    thresholds: tuple[float, ...]  # add up to 1; the label furthest over its own wins
    review: tuple[float, float] | None = None  # positive probabilities that are left to a person

    @classmethod
    def plain(cls, head: Head, members: int) -> "Rule":
        count = len(head.labels)
        return cls((1 / members,) * members, (0.0,) * count, (1 / count,) * count)

    def choose(self, probabilities: np.ndarray, positive: int | None) -> np.ndarray:
        if positive is None:
            return (probabilities / self.thresholds).argmax(axis=1)
        own, threshold = probabilities[:, positive], self.thresholds[positive]
        return (own >= threshold if positive else own < threshold).astype(np.int64)

    def decide(self, probabilities: Sequence[float], positive: int | None) -> tuple[int, bool]:
        """`choose` and `needs_review` for one row, without the cost of calling NumPy."""
        if positive is None:
            return max(
                range(len(probabilities)), key=lambda at: probabilities[at] / self.thresholds[at]
            ), False
        own, (low, high) = probabilities[positive], self.review or (0, 0)
        return positive if own >= self.thresholds[positive] else 1 - positive, low <= own < high

    def needs_review(self, probabilities: np.ndarray, positive: int | None) -> np.ndarray:
        low, high = self.review or (0, 0)
        return (low <= probabilities[:, positive or 0]) & (probabilities[:, positive or 0] < high)


class Calibrator:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._scales = np.array([rule.scales for rule in rules], np.float64)
        self._bias = np.concatenate([rule.bias for rule in rules], dtype=np.float64)
        self._bounds = bounds_of([len(rule.bias) for rule in rules])

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """[rows, members, labels] to [rows, labels]."""
        probabilities = np.empty((len(logits), len(self._bias)))
        logits = np.ascontiguousarray(logits, np.float32)
        _calibrate(logits, self._scales, self._bias, self._bounds, probabilities)
        return probabilities
