"""Contexts that are common enough, as a stance's targets are, to be learned one by one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from heedful.data.corpus import Inputs

_MOST_CONTEXTS, _FEWEST_ROWS = 32, 10


def common_contexts(inputs: Inputs) -> list[str]:
    counted = Counter(map(_plain, inputs.contexts or ())).most_common(_MOST_CONTEXTS)
    return sorted(name for name, rows in counted if rows >= _FEWEST_ROWS and name)


def context_numbers(common: Sequence[str], inputs: Inputs) -> np.ndarray:
    """For each row: from 1, and 0 for a context that is not common."""
    if inputs.contexts is None:
        return np.zeros(len(inputs), np.int32)
    known = {name: number for number, name in enumerate(common, 1)}
    numbers = {context: known.get(_plain(context), 0) for context in set(inputs.contexts)}
    return np.array([numbers[context] for context in inputs.contexts], np.int32)


def _plain(context: str) -> str:
    return " ".join(context.lower().split())
