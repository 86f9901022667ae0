"""The tabulated network of `fast`, on one window. nets/fast.py has the same steps in PyTorch."""

from typing import NamedTuple

import numpy as np

from heedful.compiling import helper, vectorised
from heedful.runtime.vector_kernel import LANES, rectify_sum, weighted_sum

EXPERTS = 4


class Network(NamedTuple):
    roles: np.ndarray  # [pieces + 1, 3, H] what a piece adds as left, centre and right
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
    """Room for one window's work. The first four have a place for each of its pieces."""

    pieces: np.ndarray  # from 1, with the edge's zero row before and after
    marks: np.ndarray
    hits: np.ndarray
    shares: np.ndarray
    states: np.ndarray  # [pieces, H]
    highest: np.ndarray  # [H]
    pooled: np.ndarray  # [2 H]
    weights: np.ndarray  # [categories]; -1 for one that is not in the window
    gate: np.ndarray  # [experts]


@vectorised
def _dot(first: np.ndarray, second: np.ndarray, length: int) -> np.float32:
    total = np.float32(0)
    for at in range(length):
        total += first[at] * second[at]
    return total


@helper
def _mark_lexicon(net: Network, mark: np.ndarray, hits: np.uint64, marked: np.ndarray) -> None:
    for channel in range(LANES):
        marked[channel] = mark[channel]
    for hit in range(len(net.lexicon_marks)):
        if (hits >> np.uint64(hit)) & np.uint64(1):
            for channel in range(LANES):
                marked[channel] += net.lexicon_marks[hit, channel]


@vectorised
def run_network(net: Network, window: Window, length: int, tower: int, logits: np.ndarray) -> None:
    highest, pooled, weights, gate = window.highest, window.pooled, window.weights, window.gate
    for channel in range(LANES):
        highest[channel] = 0
    for at in range(length):
        state, mark = window.states[at], net.marks[window.marks[at]]
        if window.hits[at]:
            _mark_lexicon(net, mark, window.hits[at], state)
            mark = state
        left, centre = net.roles[window.pieces[at], 0], net.roles[window.pieces[at + 1], 1]
        rectify_sum(state, highest, left, centre, net.roles[window.pieces[at + 2], 2], mark)

    for channel in range(LANES):
        pooled[channel] = highest[channel]
    for category in range(len(weights)):
        weights[category] = -1
    shrink = np.float32(1 / np.sqrt(length))
    for at in range(length):
        category = window.marks[at] // np.uint32(3)
        if weights[category] < 0:
            score = (
                _dot(net.category_weights[category], pooled, LANES) + net.category_bias[category]
            )
            weights[category] = min(max(0.2 * score + 0.5, 0), 1)
        window.shares[at] = weights[category] * shrink
    weighted_sum(pooled[LANES:], window.states, window.shares, length)
    for at in range(2 * LANES):
        pooled[at] = pooled[at] * net.scale[at] - net.shift[at]

    top, total = np.float32(-1e30), np.float32(0)
    for expert in range(EXPERTS):
        gate[expert] = _dot(net.gates[expert], pooled, 2 * LANES) + net.gate_bias[expert]
        top = max(top, gate[expert])
    for expert in range(EXPERTS):
        gate[expert] = np.exp(gate[expert] - top)
        total += gate[expert]
    for expert in range(EXPERTS):
        gate[expert] /= total
    for part in range(2 * EXPERTS):
        factor = np.float32(EXPERTS) * gate[part % EXPERTS]
        for at in range(LANES // EXPERTS):
            pooled[part * (LANES // EXPERTS) + at] *= factor
    for label in range(len(logits)):
        logits[label] = (
            _dot(net.towers[tower, label], pooled, 2 * LANES) + net.tower_bias[tower, label]
        )
