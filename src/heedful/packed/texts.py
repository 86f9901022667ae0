"""Texts known by where their UTF-8 lies, so that scoring needs no Python work for each one."""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from heedful.packed.address_kernel import count_blanks, gather, locate_strings

FEWEST_PACKED = 64  # fewer texts are encoded sooner than they are packed


@dataclass(frozen=True, eq=False)
class PackedTexts(Sequence[str]):
    """Acts as a list of strings. It is valid UTF-8, which nothing changes while `owner` lives."""

    owner: Any
    addresses: np.ndarray
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, at: Any) -> Any:
        if not isinstance(at, slice):
            return _string_at(self.addresses.item(at), self.sizes.item(at))
        columns = (np.ascontiguousarray(own[at]) for own in (self.addresses, self.sizes))
        return PackedTexts(self.owner, *columns)

    def __iter__(self) -> Iterator[str]:
        return map(_string_at, self.addresses.tolist(), self.sizes.tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        """An address means nothing to another process."""
        return _from_bytes, (self.encoded()[0].tobytes(), self.sizes)

    def blank_count(self) -> int:
        """How many have nothing but spaces."""
        return count_blanks(self.addresses, self.sizes)

    def encoded(self) -> tuple[np.ndarray, np.ndarray]:
        """Their UTF-8 end to end, and each text's bounds. It is copied only if they lie apart."""
        bounds = np.zeros(len(self) + 1, np.int64)
        self.sizes.cumsum(out=bounds[1:])
        origins = self.addresses - bounds[:-1]
        if bounds[-1] and origins[0] == origins[-1] and (origins == origins[0]).all():
            return array_at(int(origins[0]), int(bounds[-1]), np.uint8, self.owner), bounds
        data = np.empty(bounds[-1], np.uint8)
        gather(self.addresses, bounds, data)
        data.flags.writeable = False  # as the other is, or kernels would be compiled for both
        return data, bounds


def packed_strings(strings: Sequence[Any]) -> PackedTexts | None:
    """None if one is not a string, or holds half of a surrogate pair.

    An ASCII string is its own UTF-8. Python makes that of any other once, and keeps it.
    """
    held = tuple(strings)  # the caller may change a list meanwhile
    addresses, sizes = np.empty((2, len(held)), np.int64)
    found = locate_strings(id(held), addresses, sizes)
    return PackedTexts(held, addresses, sizes) if found else None


def array_at(address: int, length: int, dtype: type, owner: Any) -> np.ndarray:
    """A read-only view of memory, which keeps its owner alive."""
    layout = {"shape": (length,), "typestr": np.dtype(dtype).str, "data": (address, True)}
    return np.asarray(SimpleNamespace(__array_interface__=layout | {"version": 3}, owner=owner))


def _string_at(address: int, size: int) -> str:
    return ctypes.string_at(address, size).decode() if size else ""


def _from_bytes(content: bytes, sizes: np.ndarray) -> PackedTexts:
    start = np.frombuffer(content, np.uint8).ctypes.data
    return PackedTexts(content, start + sizes.cumsum() - sizes, sizes.copy())
