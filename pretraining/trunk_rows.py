"""The English texts that the trunk of `fast` learns from, with the labels that people gave them."""

from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from pretraining.moderation.heads import HEADS
from pretraining.pool import read_csv

TAUGHT_WORDS = 30  # the teachers read no longer text, since short ones teach more for their cost
_MOST_WORDS = 50
_EMOTIONS = 28
# The first set quotes tweets of the benchmark, and the second is not people's writing.
_LEFT_OUT = ("sbic", "model-written")
_UNANNOTATED = ("reddit-titles", "goemotions", "tatoeba", "bold-wiki", "reddit-identity")
# How much likelier a set's rows are to come early, and so to be read by the teachers.
_PRIORITIES = {"goemotions": 3.0, "tatoeba": 0.5, "bold-wiki": 0.5, "reddit-titles": 0.8}


def trunk_rows(rows: pl.DataFrame, data: Path) -> pl.DataFrame:
    """Columns: text, source, and labels in [0, 1], which are null where nobody was asked.

    `rows` are those of the built-in models, so no text is in a test set or in the benchmark.
    The order is fixed, and the texts that are short enough for the teachers come first.
    """
    words = col("text").str.count_matches(r"\S+")
    rows = (
        rows.filter(split="train")
        .with_columns(text=pl.coalesce("english", "text"))
        .filter((col("lang") == "en") | (col("source") == "tatoeba"))
        .filter(words.is_between(2, _MOST_WORDS), ~col("source").is_in(_LEFT_OUT))
        .unique("text", keep="first", maintain_order=True)
    )
    priorities = col("source").replace_strict(_PRIORITIES, default=1.0)
    lots = pl.Series(np.random.default_rng(0).exponential(size=len(rows)))
    rows = rows.sort(words > TAUGHT_WORDS, lots / priorities)
    with_own = sorted(rows.drop_nulls("own")["source"].unique())
    return rows.select(
        "text",
        "source",
        pl.when(~col("source").is_in(_UNANNOTATED)).then(col(HEADS)).name.keep(),
        *(pl.when(col("source") == name).then("own").alias(f"own {name}") for name in with_own),
    ).join(_emotions(data), on="text", how="left", maintain_order="left")


def _emotions(data: Path) -> pl.DataFrame:
    rows = read_csv(data / "pool/goemotions.csv.gz").unique("text", maintain_order=True)
    felt = col("emotions").cast(pl.String).str.extract_all(r"\d+")
    each = {f"emotion {n}": felt.list.contains(str(n)).cast(pl.Float32) for n in range(_EMOTIONS)}
    return rows.select("text", **each)
