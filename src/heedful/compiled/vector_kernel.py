"""Steps on whole rows, written as LLVM vectors, which it lowers to any processor's own.

Left to itself, the compiler spends longer checking short loops than running them.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from heedful.compiled.compiling import cgutils, intrinsic, types

LANES = 128  # the length of a row
LINE_BYTES = 64
_HALF = LANES // 2
_SHORTS, _HALF_SHORTS = (ir.VectorType(ir.IntType(16), lanes) for lanes in (LANES, _HALF))
_INDEX = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLOATS, _HALF_FLOATS = (ir.VectorType(ir.FloatType(), lanes) for lanes in (LANES, _HALF))
_SATURATED_SUM = f"llvm.sadd.sat.v{_HALF}i16"
_ROUNDED_PRODUCTS = (  # the processor's feature, its instruction, and how many lanes that has
    ("+avx512bw", "llvm.x86.avx512.pmul.hr.sw.512", 32),
    ("+avx2", "llvm.x86.avx2.pmul.hr.sw", 16),
    ("+ssse3", "llvm.x86.ssse3.pmul.hr.sw.128", 8),
)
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


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
    return builder.shuffle_vector(first, first, everywhere)


@intrinsic
def rectify_sum(typing: Any, state: Any, highest: Any, mark: Any, rows: Any, scales: Any) -> Built:
    """state = max(mark + scales @ rows, 0), and highest = max(highest, state).

    `rows` is a tuple of rows of 8-bit integers. The rest are 16-bit.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_state, to_highest, from_mark = _starts(context, builder, signature, arguments)
        total = _load(builder, from_mark, _SHORTS)
        for row, scale in zip(
            *(cgutils.unpack_tuple(builder, a) for a in arguments[3:]), strict=True
        ):
            start = context.make_array(rows.dtype)(context, builder, row).data
            widened = builder.sext(_load(builder, start, _BYTES), _SHORTS)
            total = builder.add(total, builder.mul(widened, _splat(builder, scale, LANES)))
        total = _larger(builder, total, ir.Constant(_SHORTS, None))
        _store(builder, _larger(builder, total, _load(builder, to_highest, _SHORTS)), to_highest)
        _store(builder, total, to_state)

    return types.void(state, highest, mark, rows, scales), build


def _widened(builder: Any, start: Any, row: int) -> Any:
    """One of several half rows of 8-bit integers, in 16 bits."""
    address = builder.gep(start, [_INDEX(row * _HALF)])
    return builder.sext(_load(builder, address, ir.VectorType(ir.IntType(8), _HALF)), _HALF_SHORTS)


def _call(builder: Any, name: str, first: Any, second: Any) -> Any:
    kind = ir.FunctionType(first.type, [first.type, first.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [first, second])


def _lanes(builder: Any, first: Any, second: Any, start: int, count: int) -> Any:
    """So many lanes of the two vectors, laid end to end."""
    chosen = ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(start, start + count)))
    return builder.shuffle_vector(first, second, chosen)


def _rounded_product(context: Any, builder: Any, first: Any, second: Any) -> Any:
    """(first * second + 2**14) >> 15. x86 has an instruction for it, which LLVM does not find."""
    features = context.codegen().magic_tuple()[2].split(",")
    for feature, name, count in _ROUNDED_PRODUCTS:
        if feature in features:
            parts = [
                _call(builder, name, *(_lanes(builder, v, v, at, count) for v in (first, second)))
                for at in range(0, _HALF, count)
            ]
            while len(parts) > 1:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [_lanes(builder, *pair, 0, 2 * pair[0].type.count) for pair in pairs]
            return parts[0]
    wide = ir.VectorType(ir.IntType(32), _HALF)
    product = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    return builder.trunc(builder.ashr(builder.add(product, wide(1 << 14)), wide(15)), _HALF_SHORTS)


def _item(builder: Any, start: Any, at: Any) -> Any:
    """An unsigned number of an array, as an index."""
    return builder.zext(builder.load(builder.gep(start, [at])), _INDEX)


def _row(builder: Any, start: Any, row: Any, width: int) -> Any:
    return builder.gep(start, [builder.mul(row, _INDEX(width))])


def _fetch(builder: Any, start: Any, offset: Any) -> None:
    number = ir.IntType(32)
    address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [offset])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, number(0), number(3), number(1)])  # to read; keep; data


def _sweep_step(
    context: Any, builder: Any, state: Any, mark: Any, roles: Any, scales: Any
) -> tuple[Any, Any]:
    """The next state, and the output. The last three arguments are where a piece's own start."""
    own, value, gate = (_widened(builder, roles, row) for row in range(3))
    own, value = (
        builder.mul(row, _splat(builder, builder.load(builder.gep(scales, [_INDEX(at)])), _HALF))
        for at, row in enumerate((own, value))
    )
    own = builder.add(own, _load(builder, mark, _HALF_SHORTS))
    passed = _rounded_product(context, builder, state, builder.shl(gate, _HALF_SHORTS(8)))
    # The sums stop at the largest integer, in case roundings should add up to pass it.
    state, total = (_call(builder, _SATURATED_SUM, passed, added) for added in (value, own))
    return state, _larger(builder, total, _HALF_SHORTS(None))


@intrinsic
def sweep_rows(
    typing: Any,
    outputs: Any,
    highest: Any,
    roles: Any,
    scales: Any,
    pieces: Any,
    marks: Any,
    mark_rows: Any,
    count: Any,
    ahead: Any,
) -> Built:
    """Sweeps `count` pieces from the left in the first half of each row, and back in the second.

    At each piece: passed = gate * state; state = passed + value; output = max(passed + own + mark,
    0). `roles` has own and value, which have `scales`, and gate, in 128ths, for each half.
    `ahead` says for each sweep how far on in `pieces` it asks memory for rows.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        starts = _starts(context, builder, signature, arguments)
        to_outputs, to_highest, of_roles, of_scales, of_pieces, of_marks, of_mark_rows = starts
        last = builder.sub(arguments[7], _INDEX(1))
        for side, distance in enumerate(cgutils.unpack_tuple(builder, arguments[8])):
            half = [_INDEX(side * _HALF)]
            # The compiler keeps these two in registers.
            state, top = (cgutils.alloca_once_value(builder, _HALF_SHORTS(None)) for _ in range(2))
            with cgutils.for_range(builder, arguments[7]) as loop:
                coming = _item(builder, of_pieces, builder.add(loop.index, distance))
                _fetch(builder, _row(builder, of_scales, coming, 2), _INDEX(0))
                for offset in range(0, 3 * (_HALF if side else LANES), LINE_BYTES):
                    _fetch(builder, _row(builder, of_roles, coming, 3 * LANES), _INDEX(offset))
                at = builder.sub(last, loop.index) if side else loop.index
                piece, mark = (_item(builder, start, at) for start in (of_pieces, of_mark_rows))
                role = _row(builder, of_roles, piece, 3 * LANES)
                following, output = _sweep_step(
                    context,
                    builder,
                    builder.load(state),
                    builder.gep(_row(builder, of_marks, mark, LANES), half),
                    builder.gep(role, [_INDEX(3 * side * _HALF)]),
                    _row(builder, of_scales, piece, 2),
                )
                builder.store(following, state)
                builder.store(_larger(builder, output, builder.load(top)), top)
                _store(builder, output, builder.gep(_row(builder, to_outputs, at, LANES), half))
            _store(builder, builder.load(top), builder.gep(to_highest, half))

    arrays = outputs, highest, roles, scales, pieces, marks, mark_rows
    return types.void(*arrays, types.int64, types.UniTuple(types.int64, 2)), build


@intrinsic
def add_rows(typing: Any, total: Any, first: Any, second: Any) -> Built:
    """total = first + second, in 16-bit integers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_total, *rows = _starts(context, builder, signature, arguments)
        _store(builder, builder.add(*(_load(builder, row, _SHORTS) for row in rows)), to_total)

    return types.void(total, first, second), build


@intrinsic
def dot(typing: Any, first: Any, second: Any) -> Built:
    """first[:LANES] @ second[:LANES], in floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = _starts(context, builder, signature, arguments)
        sums = builder.fmul(*(_load(builder, at, _FLOATS) for at in starts), flags=["contract"])
        while (half := sums.type.count // 2) > 0:
            lanes = ir.VectorType(ir.IntType(32), half)
            halves = (ir.Constant(lanes, list(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(
                *(builder.shuffle_vector(sums, sums, own) for own in halves), flags=["contract"]
            )
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(first, second), build


@intrinsic
def weighted_sum(typing: Any, total: Any, states: Any, weights: Any, count: Any) -> Built:
    """total = weights[:count] @ states[:count], from 16-bit integers to floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_total, from_states, from_weights = _starts(context, builder, signature, arguments)
        index, zero = ir.IntType(64), ir.Constant(_HALF_FLOATS, None)
        for half in (0, _HALF):  # half a row's sums fit in the registers
            running = cgutils.alloca_once_value(builder, zero)
            with cgutils.for_range(builder, arguments[3]) as loop:
                offset = builder.add(builder.mul(loop.index, index(LANES)), index(half))
                state = _load(builder, builder.gep(from_states, [offset]), _HALF_SHORTS)
                weight = builder.load(builder.gep(from_weights, [loop.index]))
                scaled = builder.fmul(
                    builder.sitofp(state, _HALF_FLOATS),
                    _splat(builder, weight, _HALF),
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
def lay_out(typing: Any, pieces: Any, owners: Any, source: Any, owner: Any) -> Built:
    """pieces[:8] = source[:8] in 16 bits, and owners[:8] = owner in 32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_pieces, to_owners, start = _starts(context, builder, signature, arguments)
        _store(builder, _load(builder, start, ir.VectorType(ir.IntType(16), 8)), to_pieces)
        _store(builder, _splat(builder, arguments[3], 8), to_owners)

    return types.void(pieces, owners, source, types.uint32), build


@intrinsic
def prefetch(typing: Any, row: Any, offset: Any) -> Built:
    """Starts to fetch the line so many bytes into the row, so that it is near when it is needed."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (start,) = _starts(context, builder, signature, arguments)
        _fetch(builder, start, arguments[1])

    return types.void(row, types.int64), build
