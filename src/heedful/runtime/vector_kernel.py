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
_HALF = LANES // 2
_SHORTS, _HALF_SHORTS = (ir.VectorType(ir.IntType(16), lanes) for lanes in (LANES, _HALF))
_HALF_FLOATS = ir.VectorType(ir.FloatType(), _HALF)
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
def weighted_sum(typing: Any, total: Any, states: Any, weights: Any, count: Any) -> Built:
    """total = weights[:count] @ states[:count], from 16-bit integers to floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_total, from_states, from_weights = _starts(context, builder, signature, arguments)
        index, zero = ir.IntType(64), ir.Constant(_HALF_FLOATS, None)
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), _HALF), None)
        for half in (0, _HALF):  # half a row's sums fit in the registers
            running = cgutils.alloca_once_value(builder, zero)
            with cgutils.for_range(builder, arguments[3]) as loop:
                offset = builder.add(builder.mul(loop.index, index(LANES)), index(half))
                state = _load(builder, builder.gep(from_states, [offset]), _HALF_SHORTS)
                weight = builder.load(builder.gep(from_weights, [loop.index]))
                first = builder.insert_element(zero, weight, index(0))
                scaled = builder.fmul(
                    builder.sitofp(state, _HALF_FLOATS),
                    builder.shuffle_vector(first, first, everywhere),
                    flags=["contract"],
                )
                builder.store(
                    builder.fadd(builder.load(running), scaled, flags=["contract"]), running
                )
            _store(builder, builder.load(running), builder.gep(to_total, [index(half)]))

    return types.void(total, states, weights, types.int64), build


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
