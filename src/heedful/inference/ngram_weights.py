"""A linear model over hashed n-grams, stored for the buckets that training used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from heedful.data.corpus import head_slices
from heedful.features.ngram_kernel import BUCKETS
from heedful.records import Head
from heedful.storage.bundle import Bundle
from heedful.text.tokens import Tokens

if TYPE_CHECKING:
    from scipy import sparse

_FILE = "ngrams.safetensors"


@dataclass(frozen=True)
class NgramWeights:
    """The first label of each head has a logit of zero, and so no column of weights."""

    buckets: np.ndarray  # sorted
    bucket_idf: np.ndarray
    weights: np.ndarray  # [buckets, labels but the first of each head], half precision
    bias: np.ndarray
    heads: Sequence[Head]

    @classmethod
    def load(cls, bundle: Bundle, heads: Sequence[Head]) -> "NgramWeights":
        arrays = bundle.arrays(_FILE)
        return cls(np.flatnonzero(np.unpackbits(arrays.pop("used"))), **arrays, heads=heads)

    def save(self, bundle: Bundle) -> None:
        used = np.zeros(BUCKETS, bool)
        used[self.buckets] = True
        arrays = {"bucket_idf": self.bucket_idf, "weights": self.weights, "bias": self.bias}
        bundle.add_arrays(_FILE, {"used": np.packbits(used), **arrays})

    @cached_property
    def idf(self) -> np.ndarray:
        """For every bucket; 0 where it is not used."""
        idf = np.zeros(BUCKETS, np.float32)
        idf[self.buckets] = self.bucket_idf
        return idf

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Each bucket's row, and the rows. The first is zeros, for unused buckets."""
        rows = np.zeros(BUCKETS, np.int32)
        rows[self.buckets] = np.arange(1, len(self.buckets) + 1)
        return rows, np.pad(self.weights.astype(np.float32), ((1, 0), (0, 0)))

    def columns(self) -> np.ndarray:
        """The label, among those of every head, that each column of weights is for."""
        return np.concatenate(
            [np.arange(own.start + 1, own.stop) for own in head_slices(self.heads)]
        )

    def logits(self, features: "sparse.csr_matrix") -> np.ndarray:
        logits = np.zeros((features.shape[0], head_slices(self.heads)[-1].stop), np.float32)
        rows, weights = self._table
        layout = features.data, rows[features.indices], features.indptr
        used = type(features)(layout, shape=(features.shape[0], len(weights)))
        logits[:, self.columns()] = used @ weights + self.bias
        return logits


def ngram_logits(
    weights: NgramWeights, tokens: Tokens, contexts: np.ndarray | None = None
) -> np.ndarray:
    from heedful.features.ngrams import count_ngrams, weigh  # `fast` starts sooner without SciPy

    return weights.logits(weigh(count_ngrams(tokens, contexts), weights.idf))
