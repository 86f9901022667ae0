"""The tabulated network of `fast`, on one window. nets/fast.py has the same steps in PyTorch."""

from typing import NamedTuple

import numpy as np

from heedful.compiling import vectorised


class Network(NamedTuple):
    roles: np.ndarray  # [pieces + 1, 3 H] what a piece adds as left, centre and right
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

    pieces: np.ndarray  # from 1, with the edge's zero row before and after
    marks: np.ndarray
    hits: np.ndarray
    states: np.ndarray  # [pieces, H]
    highest: np.ndarray  # [H]
    pooled: np.ndarray  # [2 H]
    weights: np.ndarray  # [categories]; -1 for one that is not in the window
    gate: np.ndarray  # [experts]


@vectorised
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@vectorised
def run_network(net: Network, window: Window, length: int, tower: int, logits: np.ndarray) -> None:
    highest, pooled, weights, gate = window.highest, window.pooled, window.weights, window.gate
    channels = len(highest)
    for channel in range(channels):
        highest[channel] = 0
    for at in range(length):
        left = net.roles[window.pieces[at]]
        centre = net.roles[window.pieces[at + 1], channels:]
        right = net.roles[window.pieces[at + 2], 2 * channels :]
        state, mark, hits = window.states[at], net.marks[window.marks[at]], window.hits[at]
        if hits:
            for channel in range(channels):
                state[channel] = mark[channel]
            for hit in range(len(net.lexicon_marks)):
                if (hits >> np.uint64(hit)) & np.uint64(1):
                    for channel in range(channels):
                        state[channel] += net.lexicon_marks[hit, channel]
            mark = state
        for channel in range(channels):
            total = np.int16(left[channel] + centre[channel] + right[channel] + mark[channel])
            state[channel] = value = max(total, np.int16(0))
            highest[channel] = max(highest[channel], value)

    summary, weighted = pooled[:channels], pooled[channels:]
    for channel in range(channels):
        summary[channel], weighted[channel] = highest[channel], 0
    for category in range(len(weights)):
        weights[category] = -1
    for at in range(length):
        category, state = window.marks[at] // np.uint32(3), window.states[at]
        if weights[category] < 0:
            score = _dot(net.category_weights[category], summary) + net.category_bias[category]
            weights[category] = min(max(0.2 * score + 0.5, 0), 1)
        weight = weights[category]
        for channel in range(channels):
            weighted[channel] += weight * np.float32(state[channel])
    shrink = np.float32(1 / np.sqrt(length))
    for channel in range(channels):
        weighted[channel] *= shrink
    for at in range(len(pooled)):
        pooled[at] = pooled[at] * net.scale[at] - net.shift[at]

    experts, top, total_gate = len(gate), np.float32(-1e30), np.float32(0)
    for expert in range(experts):
        gate[expert] = _dot(net.gates[expert], pooled) + net.gate_bias[expert]
        top = max(top, gate[expert])
    for expert in range(experts):
        gate[expert] = np.exp(gate[expert] - top)
        total_gate += gate[expert]
    for expert in range(experts):
        gate[expert] /= total_gate
    size = channels // experts
    for part in range(2 * experts):
        own, factor = (
            pooled[part * size : (part + 1) * size],
            np.float32(experts) * gate[part % experts],
        )
        for at in range(size):
            own[at] *= factor
    for label in range(len(logits)):
        logits[label] = _dot(net.towers[tower, label], pooled) + net.tower_bias[tower, label]
