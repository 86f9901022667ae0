"""The table of each piece's rows, worked out only as texts need them.

All of it takes longer than the rest of opening a model, and a small file reads few of its blocks.
"""

import threading
from collections.abc import Mapping
from copy import copy

import numpy as np

from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.network_kernel import Network
from heedful.families.fast.roles import PIECES_AT_ONCE, aligned_zeros
from heedful.families.fast.settings import FastInference
from heedful.families.fast.tables import tabulate


class LateRoles:
    """A block is one that the whole table is made from too, so its sums round the same way."""

    def __init__(
        self, settings: FastInference, features: PieceFeatures, weights: Mapping[str, np.ndarray]
    ) -> None:
        self._settings, self._features, self._weights = settings, features, weights
        self._size, self._lock = len(features.vocabulary), threading.Lock()
        self._missing = set(range(-(-self._size // PIECES_AT_ONCE)))
        first = self._tabulated(0)
        # A table may end with a row of zeros, which stands for the edge of a text.
        rows = self._size + len(first.roles) - min(self._size, PIECES_AT_ONCE)
        roles = aligned_zeros((rows, first.roles[0].size), np.int8)
        self.net = first._replace(
            roles=roles.reshape(rows, *first.roles.shape[1:]),
            role_scales=np.zeros((rows, *first.role_scales.shape[1:]), np.int16),
        )
        self._keep(0, first)

    def provide(self, pieces: np.ndarray) -> None:
        """Returns once `net` has the rows of these pieces."""
        if self._missing:
            wanted = np.bincount(pieces // PIECES_AT_ONCE).nonzero()[0].tolist()
            with self._lock:
                for block in self._missing.intersection(wanted):
                    self._keep(block, self._tabulated(block))

    def _tabulated(self, block: int) -> Network:
        features = copy(self._features)
        features.vocabulary = features.vocabulary.with_vectors(self._pieces_of(block))
        return tabulate(self._settings, features, self._weights)

    def _keep(self, block: int, net: Network) -> None:
        part = self._pieces_of(block)
        self.net.roles[part] = net.roles[: part.stop - part.start]
        self.net.role_scales[part] = net.role_scales[: part.stop - part.start]
        self._missing.remove(block)

    def _pieces_of(self, block: int) -> slice:
        return slice(block * PIECES_AT_ONCE, min((block + 1) * PIECES_AT_ONCE, self._size))
