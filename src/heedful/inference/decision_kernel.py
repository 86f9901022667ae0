"""The members' logits to calibrated probabilities."""

import numpy as np

from heedful.compiled.compiling import branching_kernel


@branching_kernel
def calibrate(
    logits: np.ndarray, scales: np.ndarray, bias: np.ndarray, bounds: np.ndarray, out: np.ndarray
) -> None:
    """`logits` is [rows, members, labels]; head `i` has the labels between two `bounds`."""
    for row in range(len(logits)):
        for head in range(len(bounds) - 1):
            highest, total = -np.inf, 0.0
            for label in range(bounds[head], bounds[head + 1]):
                value = bias[label]
                for member in range(logits.shape[1]):
                    value += scales[head, member] * logits[row, member, label]
                out[row, label], highest = value, max(highest, value)
            for label in range(bounds[head], bounds[head + 1]):
                out[row, label] = np.exp(max(out[row, label] - highest, -700.0))
                total += out[row, label]
            for label in range(bounds[head], bounds[head + 1]):
                out[row, label] /= total
