"""Builds, from Python, the keys and tables that kernels look words up in."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from heedful.text.hash_kernel import hash_words, number_keys, place_keys


def bounds_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    """Where each of several runs starts when laid end to end, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def spell_out(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The words' code points end to end, and each word's bounds."""
    encoded = "".join(words).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(encoded, np.uint32).copy(), bounds_of(
        np.fromiter(map(len, words), np.int64, len(words))
    )


def words_from(letters: np.ndarray, bounds: np.ndarray) -> list[str]:
    """The reverse of `spell_out`."""
    spelled = letters[: bounds[-1]].tobytes().decode("utf-32-le", "surrogatepass")
    return [spelled[begin:end] for begin, end in pairwise(bounds.tolist())]


def word_keys(words: Sequence[str]) -> np.ndarray:
    keys = np.empty(len(words), np.uint64)
    hash_words(*spell_out(words), keys)
    return keys


def free_slots(entries: int) -> np.ndarray:
    """A table that stays at most half full with this many entries."""
    return np.zeros(1 << (2 * max(entries, 1)).bit_length(), np.uint64)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct key first comes, and each key's number among them."""
    firsts, numbers = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    size = 1 << (len(keys) // 4 + 8).bit_length()
    while (count := number_keys(keys, np.zeros(size, np.int32), firsts, numbers)) < 0:
        size *= 4
    return firsts[:count], numbers


def key_table(keys: np.ndarray, values: np.ndarray, absent: int) -> tuple[np.ndarray, np.ndarray]:
    """Slots and the value in each. Of equal keys, the first wins."""
    slots, places = free_slots(len(keys)), np.empty(len(keys), np.int64)
    place_keys(keys, slots, places)
    stored = np.full(len(slots), absent, values.dtype)
    stored[places[::-1]] = values[::-1]
    return slots, stored
