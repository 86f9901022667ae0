"""Finds a column's strings in its own buffers, by Arrow's C stream interface.

That needs no pyarrow. See https://arrow.apache.org/docs/format/CStreamInterface.html.
"""

import ctypes
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from heedful.packed.texts import PackedTexts, array_at

_OFFSETS = {b"u": np.int32, b"U": np.int64}  # the formats of strings that lie end to end
_VIEWS, _VIEW_BYTES, _LONGEST_INLINE = b"vu", 16, 12
_Release = ctypes.PYFUNCTYPE(None, c_void_p)
_Fill = ctypes.PYFUNCTYPE(c_int, c_void_p, c_void_p)
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Owned(ctypes.Structure):
    """Gives its memory back to the library that filled it, once nothing refers to it."""

    def __del__(self) -> None:
        if self.release:
            self.release(self.address)

    def fill(self, method: Any, stream: int) -> bool:
        self.address = ctypes.addressof(self)
        return method(stream, byref(self)) == 0


class _Schema(_Owned):
    _fields_ = (
        ("format", c_char_p),
        *((name, c_void_p) for name in ("name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary")),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Array(_Owned):
    _fields_ = (
        *(
            (name, c_int64)
            for name in ("length", "null_count", "offset", "n_buffers", "n_children")
        ),
        ("buffers", POINTER(c_void_p)),
        *((name, c_void_p) for name in ("children", "dictionary")),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (("get_schema", _Fill), ("get_next", _Fill))  # the capsule sees to the rest


def packed_column(column: Any) -> PackedTexts | None:
    """None unless it has rows, and every one is a string. Its UTF-8 must be valid."""
    capsule = column.__arrow_c_stream__()
    address, schema = _pointer_in(capsule, b"arrow_array_stream"), _Schema()
    stream = _Stream.from_address(address)
    if not schema.fill(stream.get_schema, address) or schema.format not in (*_OFFSETS, _VIEWS):
        return None
    chunks = [chunk for chunk in _chunks(stream, address) if chunk.length]
    if sum(chunk.length for chunk in chunks) != len(column) or not chunks:
        return None
    if any(chunk.null_count and chunk.buffers[0] for chunk in chunks):
        return None
    places = [
        _viewed(chunk) if schema.format == _VIEWS else _end_to_end(chunk, _OFFSETS[schema.format])
        for chunk in chunks
    ]
    return PackedTexts(chunks, *map(np.concatenate, zip(*places, strict=True)))


def _chunks(stream: _Stream, address: int) -> Iterator[_Array]:
    while (chunk := _Array()).fill(stream.get_next, address) and chunk.release:
        yield chunk


def _end_to_end(chunk: _Array, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    every = array_at(chunk.buffers[1], chunk.offset + chunk.length + 1, dtype, chunk)
    offsets = every[chunk.offset :].astype(np.int64)
    return (chunk.buffers[2] or 0) + offsets[:-1], np.diff(offsets)


def _viewed(chunk: _Array) -> tuple[np.ndarray, np.ndarray]:
    """A view is a size, and then a short string itself, or a prefix, a buffer and an offset."""
    start = chunk.buffers[1] + _VIEW_BYTES * chunk.offset
    sizes, _, numbers, offsets = array_at(start, 4 * chunk.length, np.int32, chunk).reshape(-1, 4).T
    buffers = np.array([chunk.buffers[at] or 0 for at in range(2, chunk.n_buffers)] + [0], np.int64)
    inline = start + 4 + _VIEW_BYTES * np.arange(chunk.length, dtype=np.int64)
    apart = buffers.take(numbers, mode="clip") + offsets
    return np.where(sizes > _LONGEST_INLINE, apart, inline), sizes.astype(np.int64)
