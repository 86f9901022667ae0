"""The windows and the sentences of long texts, each cut out as a text of its own."""

import re
from dataclasses import dataclass, replace

import numpy as np

from heedful.data.corpus import Inputs
from heedful.features.windows import spans
from heedful.predictors.saved import SavedModel

# A saved cascade's scores depend on this. A longer run of text is left to the windows.
_SENTENCE = re.compile(r"[^\s.!?。！？।؟][^\n.!?。！？।؟]*[.!?。！？।؟]*")
_SENTENCE_CHARACTERS = range(8, 161)
_LEAST_AROUND = 100  # characters


@dataclass(frozen=True)
class Passages:
    inputs: Inputs
    rows: np.ndarray  # the row that each comes from, in rising order
    starts: np.ndarray  # code points in that row's text


def passages_of(model: SavedModel, inputs: Inputs) -> Passages:
    """The windows that overlap by half. A text that fits in one window has none."""
    size = model.manifest.inference["window"]
    # A token has a character or more, so most texts need not be split to know that they fit.
    long = np.array([row for row, text in enumerate(inputs.texts) if len(text) > size], np.int64)
    if not len(long):
        return Passages(inputs.take(long), long, long)
    tokens = model.tokenise([inputs.texts[row] for row in long])
    counts, offsets = spans(tokens.lengths, size, "worst")
    cut = np.repeat(counts > 1, counts)
    texts, offsets = np.repeat(np.arange(len(long)), counts)[cut], offsets[cut]
    firsts = tokens.bounds[texts] + offsets
    starts, ends = tokens.starts[firsts], tokens.ends[firsts + size - 1]

    whole = inputs.take(long[texts])
    pieces = [text[start:end] for text, start, end in zip(whole.texts, starts, ends, strict=True)]
    tags = None
    if whole.categories is not None:
        split = {cell: cell.split() for cell in set(whole.categories)}
        pairs = zip(whole.categories, offsets, strict=True)
        tags = [" ".join(split[cell][first : first + size]) for cell, first in pairs]
    return Passages(replace(whole, texts=pieces, categories=tags), long[texts], starts)


def sentences_of(inputs: Inputs) -> Passages:
    """The short sentences that have much more text around them."""
    found = [
        (row, match.start(), match[0])
        for row, text in enumerate(inputs.texts)
        for match in _SENTENCE.finditer(text)
        if len(match[0]) in _SENTENCE_CHARACTERS and len(text) - len(match[0]) >= _LEAST_AROUND
    ]
    owners, starts = (np.array([own[at] for own in found], np.int64) for at in range(2))
    return Passages(replace(inputs.take(owners), texts=[own[2] for own in found]), owners, starts)
