"""Tabulates what each piece does. Fetching these rows is much of the work, so they are 8-bit.

A model of today has sweeps. One of an earlier release has a window of three pieces in their place.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from heedful.compiled.vector_kernel import LINE_BYTES
from heedful.families.fast.settings import GATE, OWN, SWEPT, VALUE, WIDEST_GATE
from heedful.text.vocabulary import Vocabulary

Weights = Mapping[str, np.ndarray]
PIECES_AT_ONCE = 1024
_WHOLE_GATE = 128  # stands for a gate of 1


def has_sweeps(weights: Weights) -> bool:
    return "trunk.roles.weight" in weights


def tabulated_roles(
    vocabulary: Vocabulary, weights: Weights, step: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and the scales that turn them into multiples of each channel's `step`."""
    hidden = weights["trunk.hidden.weight"].T, weights["trunk.hidden.bias"]
    if not has_sweeps(weights):
        return window_roles(
            vocabulary, *hidden, weights["trunk.window.weight"].T / np.tile(step, 3)
        )
    layer = _sweep_layer(weights)
    layer[:GATE] /= step
    return sweep_roles(vocabulary, *hidden, layer, weights["trunk.gate_bias"].ravel())


def sweep_roles(
    vocabulary: Vocabulary,
    hidden: np.ndarray,
    bias: np.ndarray,
    layer: np.ndarray,
    gate_bias: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """[pieces, 2, 3, SWEPT], and a scale for each piece's own part and for its value."""
    roles = aligned_zeros((len(vocabulary), 6 * SWEPT), np.int8).reshape(-1, 2, 3, SWEPT)
    scales = np.zeros((len(roles), 2), np.int16)
    for part, states in _hidden_states(vocabulary, hidden, bias):
        for role in (OWN, VALUE):
            rows = states @ layer[role]
            scales[part, role] = np.abs(rows).max(axis=1) // 127 + 1
            rows /= scales[part, role, None]
            roles[part, :, role] = np.rint(rows, out=rows).reshape(-1, 2, SWEPT)
        roles[part, :, GATE] = _gates(states @ layer[GATE], gate_bias).reshape(-1, 2, SWEPT)
    return roles, scales


def window_roles(
    vocabulary: Vocabulary, hidden: np.ndarray, bias: np.ndarray, window: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[pieces + 1, 3, H] as left, centre and right, and a scale for each piece."""
    roles = aligned_zeros((len(vocabulary) + 1, window.shape[1]), np.int8)  # one is past an edge
    scales = np.zeros(len(roles), np.int16)
    for part, states in _hidden_states(vocabulary, hidden, bias):
        rows = states @ window
        scales[part] = np.abs(rows).max(axis=1) // 127 + 1
        np.rint(rows / scales[part, None], out=roles[part], casting="unsafe")
    return roles.reshape(len(roles), 3, -1), scales


def reach_of(weights: Weights, vocabulary: Vocabulary) -> np.ndarray:
    """A bound on the size of any channel, from which the engine's integers take their step."""
    hidden = weights["trunk.hidden.weight"].T, weights["trunk.hidden.bias"]
    layer, highest = _sweep_layer(weights), np.zeros((3, 2 * SWEPT), np.float32)
    for _, states in _hidden_states(vocabulary, *hidden):
        own, value, gate = states @ layer
        gate = _gates(gate, weights["trunk.gate_bias"].ravel()) / _WHOLE_GATE
        # A state grows no larger than where one piece, repeated for ever, would leave it.
        sizes = own, value, value / (1 - np.abs(gate))
        highest = np.maximum(highest, [np.abs(size).max(axis=0) for size in sizes])
    own, value, state = highest
    own += np.abs(weights["trunk.lexicon_vectors"]).sum(axis=0) + 1e-6
    own += sum(np.abs(weights[f"trunk.{of}_vectors"]).max(axis=0) for of in ("category", "case"))
    # A row has one scale, so all its channels get the same room above their usual size.
    return (own + value) * ((own + state) / (own + value)).max()


def aligned_zeros(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """Starts on a cache line, so that each row touches as few as it can."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    memory = np.zeros(size + LINE_BYTES, np.uint8)
    skip = -memory.ctypes.data % LINE_BYTES
    return memory[skip : skip + size].view(dtype).reshape(shape)


def _hidden_states(
    vocabulary: Vocabulary, hidden: np.ndarray, bias: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    for start in range(0, len(vocabulary), PIECES_AT_ONCE):
        part = slice(start, min(start + PIECES_AT_ONCE, len(vocabulary)))
        states = vocabulary.vectors(part) @ hidden + bias
        yield part, np.maximum(states, 0, out=states)


def _sweep_layer(weights: Weights) -> np.ndarray:
    """A copy, as [3 roles, hidden, H]."""
    layer = weights["trunk.roles.weight"].reshape(2, 3, SWEPT, -1)
    return layer.transpose(1, 3, 0, 2).reshape(3, -1, 2 * SWEPT).copy()


def _gates(sums: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """In whole numbers. It overwrites `sums`."""
    sums += bias
    np.tanh(sums, out=sums)
    sums *= WIDEST_GATE * _WHOLE_GATE
    return np.rint(sums, out=sums)
