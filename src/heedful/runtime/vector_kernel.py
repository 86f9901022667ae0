"""Steps on whole rows, written as LLVM vectors, which it lowers to any processor's own.

Left to itself, the compiler spends longer checking short loops than running them.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 128  # the channels of the window layer
LINE_BYTES = 64
_SHORTS, _FLOATS = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(ir.FloatType(), LANES)
Built = tuple[Any, Callable[..., None]]


def _starts(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Where the data of each array among the arguments starts."""
    pairs = zip(signature.args, arguments, strict=True)
    return [
        context.make_array(kind)(context, builder, value).data
        for kind, value in pairs
        if isinstance(kind, types.Array)
    ]


def _load(builder: Any, start: Any, vector: ir.VectorType) -> Any:
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=1)


def _store(builder: Any, value: Any, start: Any) -> None:
    builder.store(value, builder.bitcast(start, value.type.as_pointer()), align=1)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(">", first, second), first, second)


@intrinsic
def rectify_sum(
    typing: Any, state: Any, highest: Any, left: Any, centre: Any, right: Any, mark: Any
) -> Built:
    """state = max(left + centre + right + mark, 0), and highest = max(highest, state)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_state, to_highest, *rows = _starts(context, builder, signature, arguments)
        total = zero = ir.Constant(_SHORTS, None)
        for row in rows:
            total = builder.add(total, _load(builder, row, _SHORTS))
        total = _larger(builder, total, zero)
        _store(builder, _larger(builder, total, _load(builder, to_highest, _SHORTS)), to_highest)
        _store(builder, total, to_state)

    return types.void(state, highest, left, centre, right, mark), build


@intrinsic
def add_scaled(typing: Any, total: Any, state: Any, weight: Any) -> Built:
    """total += weight * state, from 16-bit integers to floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_total, from_state = _starts(context, builder, signature, arguments)
        first = builder.insert_element(ir.Constant(_FLOATS, None), arguments[2], ir.IntType(32)(0))
        weights = builder.shuffle_vector(
            first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        )
        scaled = builder.fmul(
            builder.sitofp(_load(builder, from_state, _SHORTS), _FLOATS),
            weights,
            flags=["contract"],
        )
        _store(
            builder,
            builder.fadd(_load(builder, to_total, _FLOATS), scaled, flags=["contract"]),
            to_total,
        )

    return types.void(total, state, types.float32), build


@intrinsic
def copy_line(typing: Any, target: Any, source: Any) -> Built:
    """Copies LINE_BYTES."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, start = _starts(context, builder, signature, arguments)
        _store(builder, _load(builder, start, ir.VectorType(ir.IntType(8), LINE_BYTES)), to)

    return types.void(target, source), build


@intrinsic
def prefetch(typing: Any, row: Any, offset: Any) -> Built:
    """Starts to fetch the line so many bytes into the row, so that it is near when it is needed."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (start,), number = _starts(context, builder, signature, arguments), ir.IntType(32)
        address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read; keep; data

    return types.void(row, types.int64), build
