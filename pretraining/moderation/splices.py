"""Short rows buried among harmless ones, so that politeness around abuse does not excuse it."""

from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

from heedful.text.tokens import ranges
from pretraining.moderation.examples import Examples

_LONGEST_ROW, _LONGEST_PADDING = 22, 36  # subwords
_LENGTHS = (28, 72)  # of a splice, about
_TOXIC_SHARE = 0.65  # the others teach that joining is harmless in itself
_CALM_SETS = ("jigsaw", "goemotions", "reddit-titles", "tatoeba")


def with_splices(examples: Examples, count: int, seed: int) -> Examples:
    """Adds `count` rows at the end. Each has the labels of the row that is buried in it."""
    random, toxicity = np.random.default_rng(seed), examples.labels[:, 0]
    short = examples.lengths <= _LONGEST_ROW
    toxic, harmless = short & (toxicity > 0.7), short & (toxicity < 0.1)
    chances = _TOXIC_SHARE * toxic / toxic.sum() + (1 - _TOXIC_SHARE) * harmless / harmless.sum()
    rows = random.choice(len(examples), count, p=chances)
    calm = (examples.lengths <= _LONGEST_PADDING) & (toxicity == 0) & examples.within(*_CALM_SETS)

    places, cores = [], np.zeros((count, 2), np.int64)
    inner = examples.lengths - 2  # without the opening and the closing subword
    for splice, row in enumerate(rows):
        own = calm & (examples.lang == examples.lang[row])
        padding = random.permutation(np.flatnonzero(own if own.any() else calm))
        room = random.integers(*_LENGTHS) - inner[row]
        padding = padding[: max(1, inner[padding].cumsum().searchsorted(room))]
        at = random.integers(len(padding) + 1)
        parts = np.insert(padding, at, row)
        marks = examples.starts[row], examples.starts[row] + inner[row] + 1
        places.append(np.r_[marks[0], ranges(examples.starts[parts] + 1, inner[parts]), marks[1]])
        if toxic[row]:
            cores[splice] = 1 + inner[parts[:at]].sum() + np.array([0, inner[row]])

    added = {
        "subwords": examples.subwords[np.concatenate(places)],
        "categories": examples.categories[np.concatenate(places)],
        "lengths": np.array([len(own) for own in places]),
        "cores": cores,
        **{name: getattr(examples, name)[rows] for name in ("labels", "source", "lang", "cut")},
    }
    joined = {name: np.concatenate([getattr(examples, name), own]) for name, own in added.items()}
    return replace(examples, **joined)


def padded(texts: pl.Series, rows: pl.DataFrame) -> pl.Series:
    """Each text between two of the harmless Jigsaw comments in `rows`, of 20 to 50 words each."""
    words = col("text").str.count_matches(r"\S+")
    calm = rows.filter(words.is_between(20, 50), source="jigsaw", toxicity=0)["text"]
    before, after = (calm.sample(len(texts), with_replacement=True, seed=seed) for seed in (0, 1))
    return before + " " + texts + " " + after
