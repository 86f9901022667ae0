"""The tabulated network of `fast`, on one window. net.py has the same steps in PyTorch."""

from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import inlined, merged
from heedful.compiled.vector_kernel import (
    LANES,
    LINE_BYTES,
    add_rows,
    dot,
    prefetch,
    rectify_sum,
    sweep_step,
    weighted_sum,
)
from heedful.families.fast.settings import EXPERTS, SWEPT

PIECES_AHEAD = 12  # how early a piece's rows are asked of memory


class Network(NamedTuple):
    roles: np.ndarray  # of each piece, as roles.py lays them out
    role_scales: np.ndarray  # of their 8-bit numbers
    marks: np.ndarray  # [3 categories, H] by category and case
    lexicon_marks: np.ndarray  # [classes, H]
    category_weights: np.ndarray  # [categories, H]
    category_bias: np.ndarray
    scale: np.ndarray  # [2 H] from pooled integers to standard units
    shift: np.ndarray
    gates: np.ndarray  # [experts, 2 H]
    gate_bias: np.ndarray
    towers: np.ndarray  # [towers, labels, 2 H]
    tower_bias: np.ndarray


class Window(NamedTuple):
    """Room for one window's work. The first three have a place for each of its pieces."""

    categories: np.ndarray
    shares: np.ndarray
    states: np.ndarray  # [pieces, H]
    highest: np.ndarray  # [H]
    carried: np.ndarray  # [H] the states of the two sweeps
    pooled: np.ndarray  # [2 H]
    weights: np.ndarray  # [categories]; -1 for one that is not in the window
    gate: np.ndarray  # [experts]
    buckets: np.ndarray  # of its n-grams
    logits: np.ndarray  # [members, labels]


class Pieces(NamedTuple):
    """Those of many texts, end to end."""

    numbers: np.ndarray
    owners: np.ndarray  # the token of each
    marks: np.ndarray  # of each token
    hits: np.ndarray  # of each token


@inlined
def _long_dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    return dot(first, second) + dot(first[LANES:], second[LANES:])


@inlined
def _add_hits(total: np.ndarray, mark: np.ndarray, lexicon_marks: np.ndarray, hits: int) -> None:
    """total = mark + the marks of the lexicon's classes that a token is in."""
    hit = 0
    while hits:
        if hits & np.uint64(1):
            add_rows(total, mark, lexicon_marks[hit])
            mark = total
        hits, hit = hits >> np.uint64(1), hit + 1


@inlined
def _ask_for(net: Network, piece: int) -> None:
    prefetch(net.role_scales, net.role_scales.strides[0] * piece)
    for offset in range(0, 3 * LANES, LINE_BYTES):
        prefetch(net.roles[piece], offset)


@inlined
def _sweep(net: Network, pieces: Pieces, first: int, length: int, window: Window) -> None:
    """The first half of the channels reads from the left, and the second from the right."""
    highest, carried = window.highest, window.carried
    for channel in range(LANES):
        carried[channel] = 0
    for step in range(length):
        at, place = np.uint64(step), np.uint64(first + step)
        _ask_for(net, pieces.numbers[np.uint64(first + step + PIECES_AHEAD)])
        token, piece, output = pieces.owners[place], pieces.numbers[place], window.states[at]
        window.categories[at] = pieces.marks[token] // np.uint32(3)
        mark = net.marks[pieces.marks[token]]
        if pieces.hits[token]:  # the second sweep finds its half of this sum still there
            _add_hits(output, mark, net.lexicon_marks, pieces.hits[token])
            mark = output
        sweep_step(output, highest, carried, mark, net.roles[piece, 0], net.role_scales[piece])
    highest, carried = highest[SWEPT:], carried[SWEPT:]
    for step in range(length):
        at, place = np.uint64(length - 1 - step), np.uint64(first + length - 1 - step)
        token, piece, output = pieces.owners[place], pieces.numbers[place], window.states[at]
        mark = output if pieces.hits[token] else net.marks[pieces.marks[token]]
        roles, scales = net.roles[piece, 1], net.role_scales[piece]
        sweep_step(output[SWEPT:], highest, carried, mark[SWEPT:], roles, scales)


@inlined
def _slide(net: Network, pieces: Pieces, first: int, length: int, window: Window) -> None:
    """Models of earlier releases read three pieces at a time."""
    left = edge = np.uint64(len(net.roles) - 1)
    for at in range(length):
        place = np.uint64(first + at)
        _ask_for(net, pieces.numbers[np.uint64(first + at + PIECES_AHEAD)])
        token, centre = pieces.owners[place], np.uint64(pieces.numbers[place])
        right = np.uint64(pieces.numbers[np.uint64(first + at + 1)]) if at + 1 < length else edge
        state, mark = window.states[at], net.marks[pieces.marks[token]]
        if pieces.hits[token]:
            _add_hits(state, mark, net.lexicon_marks, pieces.hits[token])
            mark = state
        window.categories[at] = pieces.marks[token] // np.uint32(3)
        rows = net.roles[left, 0], net.roles[centre, 1], net.roles[right, 2]
        scales = net.role_scales[left], net.role_scales[centre], net.role_scales[right]
        rectify_sum(state, window.highest, mark, rows, scales)
        left = centre


@inlined
def _read(
    roles: np.ndarray, net: Network, pieces: Pieces, first: int, length: int, window: Window
) -> None:
    """The shape of `roles` is known while it compiles, so only the model's own way is compiled."""
    if roles.ndim == 4:
        _sweep(net, pieces, first, length, window)
    else:
        _slide(net, pieces, first, length, window)


@merged
def run_network(
    net: Network, pieces: Pieces, first: int, length: int, tower: int, window: Window
) -> None:
    """Fills the first member's logits for so many pieces, from `first` on."""
    highest, pooled, weights, gate = window.highest, window.pooled, window.weights, window.gate
    for channel in range(LANES):
        highest[channel] = 0
    _read(net.roles, net, pieces, first, length, window)

    for channel in range(LANES):
        pooled[channel] = highest[channel]
    for category in range(len(weights)):
        weights[category] = -1
    shrink = np.float32(1 / np.sqrt(length))
    for at in range(length):
        category = window.categories[at]
        if weights[category] < 0:
            score = dot(net.category_weights[category], pooled) + net.category_bias[category]
            weights[category] = min(max(0.2 * score + 0.5, 0), 1)
        window.shares[at] = weights[category] * shrink
    weighted_sum(pooled[LANES:], window.states, window.shares, length)
    for at in range(2 * LANES):
        pooled[at] = pooled[at] * net.scale[at] - net.shift[at]

    top, total = np.float32(-1e30), np.float32(0)
    for expert in range(EXPERTS):
        gate[expert] = _long_dot(net.gates[expert], pooled) + net.gate_bias[expert]
        top = max(top, gate[expert])
    for expert in range(EXPERTS):
        gate[expert] = np.exp(gate[expert] - top)
        total += gate[expert]
    for expert in range(EXPERTS):
        gate[expert] /= total
    for part in range(2 * EXPERTS):
        factor = np.float32(EXPERTS) * gate[part % EXPERTS]
        channels = pooled[part * (LANES // EXPERTS) :]
        for at in range(LANES // EXPERTS):
            channels[at] *= factor
    for label in range(window.logits.shape[1]):
        window.logits[0, label] = (
            _long_dot(net.towers[tower, label], pooled) + net.tower_bias[tower, label]
        )
