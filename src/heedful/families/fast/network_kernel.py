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
    sweep_rows,
    weighted_sum,
)
from heedful.families.fast.settings import EXPERTS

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
    """Room for one window's work. The first five have a place for each of its pieces."""

    categories: np.ndarray
    mark_rows: np.ndarray
    distinct: np.ndarray  # its categories, each once
    shares: np.ndarray
    states: np.ndarray  # [pieces, H]
    highest: np.ndarray  # [H]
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
def _sweep(net: Network, pieces: Pieces, first: int, length: int, window: Window) -> None:
    marks, rows, hits = net.marks, window.mark_rows, np.uint64(0)
    for at in range(length):
        token = pieces.owners[np.uint64(first + at)]
        rows[at] = row = pieces.marks[token]
        window.categories[at] = row // np.uint32(3)
        hits |= pieces.hits[token]
    if hits:  # each piece's sum of marks then waits where its output will go
        marks = window.states
        for at in range(length):
            for channel in range(LANES):
                marks[at, channel] = net.marks[rows[at], channel]
            own = pieces.hits[pieces.owners[first + at]]
            _add_hits(marks[at], marks[at], net.lexicon_marks, own)
            rows[at] = at
    # The sweep back asks for rows of the next window, so that memory is never idle.
    numbers = pieces.numbers[first:]
    ahead = PIECES_AHEAD, min(length + PIECES_AHEAD, len(numbers) - length)
    roles, scales = net.roles, net.role_scales
    sweep_rows(window.states, window.highest, roles, scales, numbers, marks, rows, length, ahead)


@inlined
def _slide(net: Network, pieces: Pieces, first: int, length: int, window: Window) -> None:
    """Models of earlier releases read three pieces at a time."""
    for channel in range(LANES):
        window.highest[channel] = 0
    left = edge = np.uint64(len(net.roles) - 1)
    for at in range(length):
        place = np.uint64(first + at)
        coming = pieces.numbers[np.uint64(first + at + PIECES_AHEAD)]
        prefetch(net.role_scales, 2 * coming)
        for offset in range(0, 3 * LANES, LINE_BYTES):
            prefetch(net.roles[coming], offset)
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
    _read(net.roles, net, pieces, first, length, window)

    for channel in range(LANES):
        pooled[channel] = highest[channel]
    for category in range(len(weights)):
        weights[category] = -1
    # Listing the categories first takes no branch, which the processor would often guess wrong.
    count = np.uint64(0)
    for at in range(length):
        window.distinct[count] = category = window.categories[at]
        count += np.uint64(weights[category] < 0)
        weights[category] = 0
    for category in window.distinct[:count]:
        score = dot(net.category_weights[category], pooled) + net.category_bias[category]
        weights[category] = min(max(0.2 * score + 0.5, 0), 1)
    shrink = np.float32(1 / np.sqrt(length))
    for at in range(length):
        window.shares[at] = weights[window.categories[at]] * shrink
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
