"""Takes HTML and mojibake out of texts before they are split, keeping the way back."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heedful.compiled.compiling import Pinned
from heedful.text.mending_kernel import any_suspect, mend_texts

_ENTITY = re.compile(r"&(?:amp;)*(#?[0-9A-Za-z]{1,8};)")
_any_suspect = Pinned(any_suspect)


class MendedBytes(NamedTuple):
    data: np.ndarray
    bounds: np.ndarray
    spans: np.ndarray  # of a changed text's characters in the original, from its first bound on
    changed: np.ndarray


def mend_bytes(data: np.ndarray, bounds: np.ndarray, *, tags: bool) -> MendedBytes | None:
    """From texts' UTF-8 end to end. None if there is nothing to mend."""
    if not _any_suspect(data):
        return None
    spans, changed = np.empty((len(data), 2), np.int32), np.empty(len(bounds) - 1, bool)
    mended = MendedBytes(np.empty_like(data), np.empty_like(bounds), spans, changed)
    mend_texts(data, bounds, tags, *mended)
    mended.data.flags.writeable = False  # as `data` is, or kernels would be compiled for both
    return mended._replace(data=mended.data[: mended.bounds[-1]]) if changed.any() else None


@dataclass(frozen=True)
class Mended:
    """Texts as a model reads them. `Mended(texts)` stands for one that mends nothing."""

    texts: Sequence[str]
    mends: bool = False
    _encoded: MendedBytes | None = None

    @classmethod
    def of(cls, originals: Sequence[str], encoded: MendedBytes | None) -> "Mended":
        if encoded is None:
            return cls(originals, True)
        texts = list(originals)
        for row in np.flatnonzero(encoded.changed).tolist():
            own = encoded.data[encoded.bounds[row] : encoded.bounds[row + 1]]
            texts[row] = own.tobytes().decode("utf-8", "surrogatepass")
        return cls(texts, True, encoded)

    @property
    def shown(self) -> Sequence[str]:
        """For the check of the language: also with entities decoded, as the scan decodes them."""
        if not self.mends:
            return self.texts
        return [_ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), own) for own in self.texts]

    def in_original(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where spans of the first text, none of them empty, lie in its original."""
        if self._encoded is None:
            return starts, ends
        return spans_in_original(self._encoded, np.zeros(len(starts), np.int64), starts, ends)


def spans_in_original(
    mended: MendedBytes, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`rows` holds the text that each span is in."""
    moved = np.flatnonzero(mended.changed[rows])
    firsts, starts, ends = mended.bounds[rows[moved]], starts.copy(), ends.copy()
    starts[moved] = mended.spans[firsts + starts[moved], 0]
    ends[moved] = mended.spans[firsts + ends[moved] - 1, 1]
    return starts, ends
