"""Turns a saved `fast` network into the tables that its kernels read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from heedful.data.corpus import head_slices
from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.network_kernel import Network
from heedful.families.fast.roles import tabulated_roles
from heedful.families.fast.scoring_kernel import Wide
from heedful.families.fast.settings import FastInference
from heedful.families.fast.word_cache_kernel import Lookups
from heedful.features.ngram_kernel import BUCKETS
from heedful.inference.ngram_weights import NgramWeights
from heedful.records import Head
from heedful.text.scan_kernel import KINDS, MENTION

NETWORK_FILE = "network.safetensors"
_LARGEST = 32_000  # leaves room in 16 bits for rounding


class Tables(NamedTuple):
    """What threads share. None of it is written to."""

    net: Network
    wide: Wide
    lookups: Lookups
    rivals: np.ndarray


def tables_of(features: PieceFeatures, net: Network, weights: NgramWeights) -> Tables:
    numbers = features.category_numbers
    vocabulary = features.vocabulary
    wide = _wide(weights)
    kinds = [name if kind >= MENTION else "" for kind, name in enumerate(KINDS)]
    of_pieces = numbers(vocabulary.tag_names)[vocabulary.piece_tags].astype(np.uint16)
    lookups = Lookups(wide.table, of_pieces, numbers(kinds).astype(np.uint16))
    return Tables(net, wide, lookups, _rivals(weights.heads))


def tabulate(
    settings: FastInference, features: PieceFeatures, weights: Mapping[str, np.ndarray]
) -> Network:
    """Channels become 16-bit integers. What reads them takes over their step and standardising."""
    step = np.maximum(weights["reach"], 1e-6) / _LARGEST

    def as_integers(rows: np.ndarray) -> np.ndarray:
        return np.rint(rows / step).astype(np.int16)

    roles, role_scales = tabulated_roles(features.vocabulary, weights, step)
    marks = weights["trunk.category_vectors"][:, None] + weights["trunk.case_vectors"]
    return Network(
        roles=roles,
        role_scales=role_scales,
        marks=as_integers(marks.reshape(-1, len(step))),
        lexicon_marks=as_integers(weights["trunk.lexicon_vectors"]),
        category_weights=weights["trunk.category_weights"]
        * step
        * np.float32(settings.category_weights),
        category_bias=weights["trunk.category_bias"] * np.float32(settings.category_weights),
        scale=(step / weights["spread"]).ravel(),
        shift=(weights["centre"] / weights["spread"]).ravel(),
        gates=weights["gates"] * np.float32(settings.gate),
        gate_bias=weights["gate_bias"] * np.float32(settings.gate),
        **whole_towers(weights),
    )


def whole_towers(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A common context's tower is stored as a change to the first."""
    towers = {name: weights[name].copy() for name in ("towers", "tower_bias")}
    for stacked in towers.values():
        stacked[1:-1] += stacked[0]
    return towers


def _wide(wide: NgramWeights) -> Wide:
    """For each bucket, its part in the squared length, and then in each logit."""
    idf = wide.bucket_idf.astype(np.float32)[:, None]
    table = np.zeros((BUCKETS, 1 + wide.weights.shape[1]), np.float32)
    table[wide.buckets] = np.hstack([idf**2, idf * wide.weights])
    return Wide(table, wide.columns(), wide.bias)


def _rivals(heads: Sequence[Head]) -> np.ndarray:
    rivals = np.full((head_slices(heads)[-1].stop, 2), -1)
    for head, own in zip(heads, head_slices(heads), strict=True):
        if head.positive is not None:
            rivals[own] = own.start + head.positive, own.start + 1 - head.positive
    return rivals
