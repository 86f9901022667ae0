"""Chooses the rows of each lesson. A CPU reads few, so they are those that teach the most."""

import zlib

import numpy as np
import polars as pl
from polars import col, when

from heedful.data.corpus import Inputs
from heedful.features.windows import spans
from heedful.predictors.saved import SavedModel
from pretraining.moderation.heads import HEADS
from pretraining.moderation.recipe import (
    ASSUMED_HARMLESS,
    ROWS,
    ROWS_ABOUT_GROUPS,
    SHORT_ROWS_ABOUT_GROUPS,
    WINDOW,
)
from pretraining.moderation.rows import names_a_group

_SHORT, _SLOGAN = 30, 9  # subwords; longer rows are drawn less
# Most rows of these sets are plainly harmless, so those that the quick model doubts are preferred.
_MOSTLY_EASY = (*ASSUMED_HARMLESS, "bold-wiki", "cad", "jigsaw", "reddit-identity")
_RARE_HEADS, _RARE_DRAWS = ("threat", "sexually_explicit"), 2


def teaching_rows(rows: pl.DataFrame, quick: SavedModel) -> pl.DataFrame:
    """The labelled training rows, with how many `draws` each has in a lesson.

    A long English row is cut to the window that the quick model finds worst. That is where abuse
    is likeliest, and in a harmless row it is where a false alarm is.
    """
    rows = rows.filter(
        col("source").is_in(list(ROWS)),
        pl.any_horizontal(col(*HEADS, "own").is_not_null()),
        split="train",
    )
    english = _worst_windows(rows.filter(lang="en"), quick)
    rows = pl.concat([english, rows.filter(col("lang") != "en")], how="diagonal")
    rows = rows.with_columns(group=names_a_group(rows["english"].fill_null(rows["text"])))

    subwords = col("text").str.len_chars() * when(col("lang").is_in(["ja", "ko", "zh"])).then(
        0.65
    ).otherwise(0.28)
    # Long windows must be met too, and Jigsaw's are the most like those that will be scored.
    power = when(col("source") == "jigsaw").then(0.6).otherwise(1.4)
    brevity = (_SHORT / subwords.clip(_SHORT, 1.5 * WINDOW)).pow(power)
    easy = col("source").is_in(_MOSTLY_EASY) & (col("toxicity") < 0.5)
    doubt = when(easy).then(0.1 + col("quick").fill_null(0.01).sqrt()).otherwise(0.7)
    rare = when(pl.max_horizontal(_RARE_HEADS) > 0.5).then(_RARE_DRAWS).otherwise(1)
    worth = brevity * doubt * when(col("source") == "model-written").then(1).otherwise(rare)

    def spread(counts: dict[str, int], weights: pl.Expr) -> pl.Expr:
        wanted = col("source").replace_strict(counts, default=0)
        return (wanted * weights / weights.sum().over("source")).fill_nan(0)

    harmless = (col("group") & (col("toxicity") == 0)).fill_null(False)
    shortest = harmless * (_SLOGAN / subwords.clip(_SLOGAN)).pow(3)
    more = spread(ROWS_ABOUT_GROUPS, worth * harmless) + spread(SHORT_ROWS_ABOUT_GROUPS, shortest)
    return rows.with_columns(draws=spread(ROWS, worth) + more)


def _worst_windows(rows: pl.DataFrame, quick: SavedModel) -> pl.DataFrame:
    texts = rows["text"].to_list()
    tokens = quick.tokenise(texts)
    counts, offsets = spans(tokens.lengths, WINDOW, "worst")
    owners = np.repeat(np.arange(len(texts)), counts)
    windows = [
        texts[row]
        if counts[row] == 1
        else texts[row][tokens.starts[first] : tokens.ends[first + WINDOW - 1]]
        for row, first in zip(owners, tokens.bounds[owners] + offsets, strict=True)
    ]
    scores = quick.probabilities(Inputs(windows))[:, 1::2].max(axis=1)
    worst = np.lexsort((-scores, owners))[counts.cumsum() - counts]
    return rows.with_columns(text=pl.Series(windows)[worst], quick=scores[worst])


def lesson(rows: pl.DataFrame, number: int) -> pl.DataFrame:
    """Each row comes up at even intervals, so none is met twice before its like is met once."""
    phases = np.array([zlib.crc32(text.encode()) for text in rows["text"]]) / 2**32
    draws = rows["draws"].to_numpy()
    counts = np.floor(phases + draws * (number + 1)) - np.floor(phases + draws * number)
    return rows[np.repeat(np.arange(len(rows)), counts.astype(np.int64))]
