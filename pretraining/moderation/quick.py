"""Trains builtin:toxicity, a `fast` model, on the English rows."""

import numpy as np
import polars as pl
from polars import col

from heedful.data.columns import Columns
from heedful.data.corpus import Corpus, Inputs
from heedful.families.table import settings_from
from heedful.jobs.train import job
from heedful.storage.bundle import Bundle
from heedful.storage.seen import SEEN_FILE
from heedful.training.knowledge import Knowledge
from pretraining.moderation.heads import BINARY_HEADS, HEADS
from pretraining.moderation.noise import disguised
from pretraining.moderation.rows import names_a_group

SETTINGS = {
    "window": 40,
    "long_texts": "worst",
    "epochs": 5,
    "batch_size": 128,
    "learning_rate": 4e-3,
    "dropout": 0.15,
    "vector_dropout": 0.1,
    "piece_dropout": 0.03,
    "class_balance": 0.0,
}
_TRAINING_WORDS = 200  # long clean comments must teach it that their worst window is harmless
_BURIED_ROWS = 8_000
# The share of a set's rows that is used, or how often each is, where that is not once.
_DRAWS = {
    "model-written": 2,
    "model-labelled": 1.5,
    "dynahate": 1.3,
    **dict.fromkeys(("bold-wiki", "goemotions", "hatexplain", "stormfront"), 0.4),
    **dict.fromkeys(("civil-spans", "measuring-hate-speech"), 0.25),
    "reddit-titles": 0.12,
    "tatoeba": 0.08,
    **dict.fromkeys(("civil-toxic", "uli"), 0),
}
_NOISY_SHARE = 0.1
# More draws of short, harmless rows that name a group, which the sets on hate have too few of.
_DRAWS_ABOUT_GROUPS = {
    "model-written": 4,
    "dynahate": 2,
    **dict.fromkeys(("goemotions", "reddit-identity", "reddit-titles", "tatoeba"), 1),
}
_SHORT_WORDS = 14
_WEIGHTS = {"jigsaw": 2, "dynahate": 1, "model-written": 1.2, "reddit-identity": 1.5}
_OTHER_WEIGHT = 0.5
# These teach `hate`, which implies `toxicity`. Other heads would come to flag groups' names.
_FOR_HATE_ALONE = ("dynahate", "hatemoji", "stormfront")


def train_quick(rows: pl.DataFrame, telling: set[str]) -> Bundle:
    """Its scores are not yet calibrated at natural rates. Noise hides `telling` words first."""
    for_hate = col("source").is_in(_FOR_HATE_ALONE) & (col("hate") > 0.5)
    rows = rows.filter(pl.any_horizontal(col(HEADS).is_not_null()), lang="en").with_columns(
        col("text").str.extract_all(r"\S+").list.head(_TRAINING_WORDS).list.join(" "),
        pl.when(~for_hate).then(col("toxicity", "identity_attack")).name.keep(),
    )
    train = disguised(_drawn(rows.filter(split="train")), telling, _NOISY_SHARE, seed=0)
    train = pl.concat([train, _buried(train)])
    weights = np.array([_WEIGHTS.get(source, _OTHER_WEIGHT) for source in train["source"]])
    bundle = job.train(
        _corpus(train, weights[:, None]),
        settings_from(SETTINGS),
        Knowledge(),
        Columns("text", HEADS),
        _corpus(rows.filter(split="dev").sample(5_000, seed=0)),
    ).bundle
    del bundle.files[SEEN_FILE]  # its rows were cut and disguised, so few would be recognised
    return bundle


def _drawn(rows: pl.DataFrame) -> pl.DataFrame:
    draws = np.array([_DRAWS.get(source, 1) for source in rows["source"]])
    more = np.array([_DRAWS_ABOUT_GROUPS.get(source, 0) for source in rows["source"]])
    draws += more * _harmless_about_a_group(rows)
    counts = (draws + np.random.default_rng(0).random(len(rows))).astype(int)
    return rows[np.repeat(np.arange(len(rows)), counts)]


def _harmless_about_a_group(rows: pl.DataFrame) -> np.ndarray:
    short = col("text").str.count_matches(" ") < _SHORT_WORDS
    wanted = pl.lit(names_a_group(rows["text"])) & short & (col("hate") == 0)
    return rows.select(wanted.fill_null(False)).to_series().to_numpy()


def _buried(train: pl.DataFrame) -> pl.DataFrame:
    """Short toxic texts joined to harmless comments, so that politeness does not excuse abuse."""
    words = col("text").str.count_matches(" ") + 1
    toxic = train.filter(
        words <= 15, col("toxicity") > 0.9, col("source").is_in(["jigsaw", "model-written"])
    )
    harmless = train.filter(words.is_between(12, 32), col("toxicity") < 0.02, source="jigsaw")
    toxic, padding = (
        own.sample(_BURIED_ROWS, with_replacement=True, seed=0) for own in (toxic, harmless)
    )
    last = pl.int_range(pl.len()) % 2 == 0
    first, second = padding["text"] + " " + toxic["text"], toxic["text"] + " " + padding["text"]
    return toxic.with_columns(text=pl.when(last).then(first).otherwise(second))


def _corpus(rows: pl.DataFrame, weights: np.ndarray | float = 1.0) -> Corpus:
    scores = rows.select(HEADS).to_numpy().astype(np.float32)
    targets = np.nan_to_num(np.stack([1 - scores, scores], axis=2)).reshape(len(rows), -1)
    return Corpus(Inputs(rows["text"].to_list()), BINARY_HEADS, np.float32(weights) * targets)
