"""Attention and pooling over rows laid end to end, and their gradients.

B rows of at most L tokens, T tokens in all, U distinct words, heads of D numbers.
"""

from typing import NamedTuple

import numpy as np

from heedful.compiling import inlined, kernel
from heedful.nets.product_kernel import add_product, dot_rows


class Inputs(NamedTuple):
    """A token's Q, K and V are its word's term plus its row's."""

    of_words: np.ndarray  # [U, 3, heads, D]
    of_rows: np.ndarray  # [B, 3, heads, D]
    tokens: np.ndarray  # [T]
    counts: np.ndarray  # [T] how many times each is read
    bounds: np.ndarray  # [B + 1]


@inlined
def _gather(inputs: Inputs, row: int, head: int, qkv: np.ndarray) -> None:
    for i, token in enumerate(inputs.tokens[inputs.bounds[row] : inputs.bounds[row + 1]]):
        for part in range(3):
            own, word = qkv[part, i], inputs.of_words[token, part, head]
            shared = inputs.of_rows[row, part, head]
            for j in range(len(own)):
                own[j] = word[j] + shared[j]


@kernel
def attend(
    inputs: Inputs,
    scale: np.float32,
    attention: np.ndarray,  # [heads, T, L] to be filled
    qkv: np.ndarray,  # [3, L, D] room to work
    places: np.ndarray,  # 0 to L - 1
    heads: np.ndarray,  # [T, heads, D] zeros, which become the result
) -> None:
    for row in range(len(inputs.of_rows)):
        start, length = inputs.bounds[row], inputs.bounds[row + 1] - inputs.bounds[row]
        for head in range(len(attention)):
            _gather(inputs, row, head, qkv)
            for i in range(length):
                own = attention[head, start + i, :length]
                highest, total = np.float32(-np.inf), np.float32(0)
                dot_rows(own, qkv[0, i], qkv[1], places[:length])
                for j in range(length):
                    highest = own[j] if own[j] > highest else highest
                for j in range(length):
                    own[j] = np.exp((own[j] - highest) / scale) * inputs.counts[start + j]
                    total += own[j]
                for j in range(length):
                    own[j] /= total
                add_product(heads[start + i, head], own, qkv[2])


@kernel
def attend_backward(
    inputs: Inputs,
    scale: np.float32,
    attention: np.ndarray,
    qkv: np.ndarray,
    places: np.ndarray,
    by_head: np.ndarray,  # [heads, T, D] the gradient
    by_score: np.ndarray,  # [L, L] room to work
    by_own: np.ndarray,  # [3, D] likewise
    by_word: np.ndarray,  # zeros, which become the gradient
    by_row: np.ndarray,  # likewise
) -> None:
    for row in range(len(inputs.of_rows)):
        start, end = inputs.bounds[row], inputs.bounds[row + 1]
        length = end - start
        for head in range(len(attention)):
            _gather(inputs, row, head, qkv)
            weights, above = attention[head, start:end], by_head[head, start:end]
            for i in range(length):
                mean = np.float32(0)
                dot_rows(by_score[i], above[i], qkv[2], places[:length])
                for j in range(length):
                    mean += weights[i, j] * by_score[i, j]
                for j in range(length):
                    by_score[i, j] = weights[i, j] * (by_score[i, j] - mean) / scale
            for i in range(length):
                by_own[:] = 0
                add_product(by_own[0], by_score[i, :length], qkv[1])
                add_product(by_own[1], by_score[:length, i], qkv[0])
                add_product(by_own[2], weights[:, i], above)
                for part in range(3):
                    own, shared = by_own[part], by_row[row, part, head]
                    word = by_word[inputs.tokens[start + i], part, head]
                    for j in range(len(own)):
                        word[j] += own[j]
                        shared[j] += own[j]


@kernel
def pool(h: np.ndarray, floor: np.float32, bounds: np.ndarray, pooled: np.ndarray) -> None:
    """Fills `pooled` [B, 2, width] with each row's maximum and mean."""
    for row in range(len(pooled)):
        highest, mean = pooled[row, 0], pooled[row, 1]
        highest[:], mean[:] = floor, 0
        share = np.float32(1 / (bounds[row + 1] - bounds[row]))
        for token in range(bounds[row], bounds[row + 1]):
            own = h[token]
            for j in range(len(own)):
                value, so_far = own[j], highest[j]
                highest[j] = value if value > so_far else so_far
                mean[j] += share * (floor if value < floor else value)


@kernel
def pool_backward(
    h: np.ndarray,
    floor: np.float32,
    bounds: np.ndarray,
    pooled: np.ndarray,
    by_pooled: np.ndarray,  # the gradient, which is used up: of equal maxima, the first takes it
    by_h: np.ndarray,
) -> None:
    none = np.float32(0)
    for row in range(len(pooled)):
        highest, by_highest, by_mean = pooled[row, 0], by_pooled[row, 0], by_pooled[row, 1]
        share = np.float32(1 / (bounds[row + 1] - bounds[row]))
        for token in range(bounds[row], bounds[row + 1]):
            own, by_own = h[token], by_h[token]
            for j in range(len(own)):
                value, left = own[j], by_highest[j]
                taken = left if value == highest[j] else none
                total = share * by_mean[j] + taken
                by_highest[j] = left - taken
                by_own[j] = total if value > floor else none
