"""Reads texts by their addresses. No bounds check can see these reads."""

from typing import Any

import numpy as np
from llvmlite import ir

from heedful.compiled.compiling import cgutils, inlined, intrinsic, kernel, python_kernel, types
from heedful.compiled.vector_kernel import Built

_POINTER, _SIZE = ir.IntType(8).as_pointer(), ir.IntType(64)
_SPACES = np.strings.isspace(np.arange(0x3001, dtype=np.uint32).view("U1"))  # none comes later
_TEXTS_AHEAD = 8


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [own.type for own in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def _byte_at(typing: Any, address: Any) -> Built:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(builder.inttoptr(arguments[0], _POINTER)), _SIZE)

    return types.int64(types.int64), build


@intrinsic
def _prefetch(typing: Any, address: Any) -> Built:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        how = map(ir.IntType(32), (0, 3, 1))  # to read; keep; data
        start = builder.inttoptr(arguments[0], _POINTER)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), start, *how)

    return types.void(types.int64), build


@intrinsic
def _copy_bytes(typing: Any, target: Any, address: Any) -> Built:
    """Fills `target`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(target)(context, builder, arguments[0])
        source = builder.inttoptr(arguments[1], _POINTER)
        cgutils.raw_memcpy(builder, array.data, source, array.nitems, 1)

    return types.void(target, types.int64), build


@intrinsic
def _item(typing: Any, items: Any, index: Any) -> Built:
    """The address of an item of a Python tuple, from the tuple's own."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        held = builder.inttoptr(arguments[0], _POINTER)
        item = _call(builder, "PyTuple_GetItem", _POINTER, held, arguments[1])
        return builder.ptrtoint(item, _SIZE)

    return types.int64(types.int64, types.int64), build


@intrinsic
def _utf8_of(typing: Any, string: Any) -> Built:
    """The address and size of a Python string's UTF-8. The address is 0 if it has none."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size, held = cgutils.alloca_once(builder, _SIZE), builder.inttoptr(arguments[0], _POINTER)
        start = _call(builder, "PyUnicode_AsUTF8AndSize", _POINTER, held, size)
        with builder.if_then(cgutils.is_null(builder, start), likely=False):
            _call(builder, "PyErr_Clear", ir.VoidType())
        found = builder.ptrtoint(start, _SIZE), builder.load(size)
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(types.int64, 2)(types.int64), build


@python_kernel
def locate_strings(strings: int, addresses: np.ndarray, sizes: np.ndarray) -> bool:
    """`strings` is the `id` of a tuple. Returns whether every item has UTF-8."""
    for text in range(len(sizes)):
        if text + _TEXTS_AHEAD < len(sizes):
            _prefetch(_item(strings, text + _TEXTS_AHEAD))
        addresses[text], sizes[text] = _utf8_of(_item(strings, text))
        if addresses[text] == 0:
            return False
    return True


@kernel
def gather(addresses: np.ndarray, bounds: np.ndarray, data: np.ndarray) -> None:
    for text in range(len(addresses)):
        if text + _TEXTS_AHEAD < len(addresses):
            _prefetch(addresses[text + _TEXTS_AHEAD])
            _prefetch(addresses[text + _TEXTS_AHEAD] + 64)
        _copy_bytes(data[bounds[text] : bounds[text + 1]], addresses[text])


@inlined
def _is_blank(at: int, end: int) -> bool:
    while at < end:
        point = _byte_at(at)
        at += 1
        if point >= 128:
            following = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> following
            for _ in range(following):
                point = (point << 6) | (_byte_at(at) & 0x3F)
                at += 1
        if point >= len(_SPACES) or not _SPACES[point]:
            return False
    return True


@kernel
def count_blanks(addresses: np.ndarray, sizes: np.ndarray) -> int:
    count = 0
    for text in range(len(sizes)):
        count += _is_blank(addresses[text], addresses[text] + sizes[text])
    return count
