"""The sweeps of `fast` and their gradient, for training on a CPU. sweep.py describes them.

Each loop over the channels does one thing, since the compiler uses vectors only where few arrays
could overlap.
"""

import numpy as np

from heedful.compiled.compiling import inlined, kernel
from heedful.families.fast.settings import GATE, OWN, SWEPT, VALUE


@inlined
def _add(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for channel in range(SWEPT):
        total[channel] = first[channel] + second[channel]


@inlined
def _add_to(total: np.ndarray, other: np.ndarray) -> None:
    for channel in range(SWEPT):
        total[channel] += other[channel]


@kernel
def sweep_forward(
    roles: np.ndarray, rows: np.ndarray, state: np.ndarray, met: np.ndarray, out: np.ndarray
) -> None:
    """Fills `out`, and `met` with the state that each piece meets. Both are [B, L, 2, SWEPT]."""
    length = rows.shape[1]
    for window in range(len(rows)):
        for side in range(2):
            for channel in range(SWEPT):
                state[channel] = 0
            for step in range(length):
                at = length - 1 - step if side else step
                role, before = roles[rows[window, at], side], met[window, at, side]
                gate = role[GATE]
                for channel in range(SWEPT):
                    before[channel] = state[channel]
                for channel in range(SWEPT):
                    state[channel] *= gate[channel]
                _add(out[window, at, side], state, role[OWN])
                _add_to(state, role[VALUE])


@kernel
def sweep_backward(
    roles: np.ndarray,
    rows: np.ndarray,
    by_state: np.ndarray,
    met: np.ndarray,
    by_out: np.ndarray,
    by_roles: np.ndarray,
) -> None:
    """Adds to `by_roles`."""
    length = rows.shape[1]
    for window in range(len(rows)):
        for side in range(2):
            for channel in range(SWEPT):
                by_state[channel] = 0
            for step in range(length):
                at = step if side else length - 1 - step
                row = rows[window, at]
                gate, before = roles[row, side, GATE], met[window, at, side]
                by_role, by_gate = by_roles[row, side], by_roles[row, side, GATE]
                _add_to(by_role[VALUE], by_state)
                _add_to(by_role[OWN], by_out[window, at, side])
                _add_to(by_state, by_out[window, at, side])
                for channel in range(SWEPT):
                    by_gate[channel] += by_state[channel] * before[channel]
                for channel in range(SWEPT):
                    by_state[channel] *= gate[channel]
