"""Every set's rows in one table, with the heads' labels and without any text that tests hold."""

from pathlib import Path

import numpy as np
import polars as pl
from polars import col, when

from heedful.data.lexicon_file import read_lexicon
from heedful.text.lexicon import Lexicon
from heedful.text.tokeniser import default_tokeniser
from pretraining.moderation.heads import HEADS
from pretraining.moderation.sets import MODEL_WRITTEN, labels_of, lot, read_sets
from pretraining.pool import held_out_texts, keys_of, read_csv

_KEY_LETTERS = 60  # copies of a text are often cut or masked differently further on
_MOST_ROWS = {"reddit-titles": 150_000, "offenseval-tr": 18_000}
_HOSTILE_VALENCE = -2.0  # on VADER's scale from -4 to 4
_MORE_JIGSAW_DEV = 8  # per cent of its training rows, since its own dev rows hold eight threats


def load_rows(data: Path) -> pl.DataFrame:
    """Columns: text, source, lang, split, english (a translation), kind, own, and the heads.

    `natural` is a weight, for the dev rows that together stand for a real forum.
    """
    harsh = _harsh_words(data)
    labelled = [_labelled(name, rows, harsh) for name, rows in read_sets(data).items()]
    rows = pl.concat(labelled, how="diagonal_relaxed")
    rows = rows.with_columns(key=_keys(rows["text"]))
    suites = [read_csv(path)["text"] for path in sorted(data.glob("suites/*.csv.gz"))]
    tested = _keys(pl.concat([held_out_texts(data), *suites, rows.filter(split="test")["text"]]))
    rows = rows.filter(
        ~_keys(rows["english"].fill_null("")).is_in(tested.implode())
        | col("english").is_null()
        | (col("split") == "test")
    )
    in_dev = col("key").is_in(rows.filter(split="dev")["key"].implode())
    # Rows that differ in a word or an emoji are often a contrast, so only true copies go.
    kept = (
        rows.filter(~col("key").is_in(tested.implode()), ~in_dev | (col("split") == "dev"))
        .sort(col("own").is_null(), maintain_order=True)
        .filter(col("text").str.to_lowercase().is_first_distinct())
    )
    return _with_natural_weights(pl.concat([kept, rows.filter(split="test")]).drop("key"))


def _keys(texts: pl.Series) -> pl.Series:
    return keys_of(texts).str.head(_KEY_LETTERS)


def _harsh_words(data: Path) -> Lexicon:
    raw = data / "raw"
    valences = (line.split("\t") for line in next(raw.glob("lex-vader/*")).open(encoding="utf-8"))
    terms = [cells[0] for cells in valences if float(cells[1]) <= _HOSTILE_VALENCE]
    for name in ("lex-surge-profanity/profanity_en.csv", "lex-ldnoobw/en"):
        terms += [term for term, _ in read_lexicon(raw / name)]
    return Lexicon([(term, "harsh") for term in terms], default_tokeniser())


def holds_a_term(lexicon: Lexicon, texts: pl.Series) -> pl.Series:
    tokens = default_tokeniser()(texts.to_list())
    return pl.Series(np.bincount(tokens.text_ids, lexicon.hits(tokens) > 0, len(texts)) > 0)


def names_a_group(texts: pl.Series) -> pl.Series:
    terms = [entry for entry in read_lexicon(MODEL_WRITTEN / "lexicon.csv") if entry[1] == "group"]
    return holds_a_term(Lexicon(terms, default_tokeniser()), texts.str.head(400))


def _labelled(name: str, rows: pl.DataFrame, harsh: Lexicon) -> pl.DataFrame:
    if name in _MOST_ROWS:
        rows = rows.sample(_MOST_ROWS[name], seed=0)
    english = rows["english" if "english" in rows else "text"]
    labels = dict.fromkeys(("own", *HEADS), pl.lit(None)) | labels_of(name)
    carried = ["english"] * (name == "tatoeba") + ["kind"] * (name == "model-written")
    return rows.with_columns(harsh=holds_a_term(harsh, english)).select(
        "text",
        "split",
        *carried,
        lang=col("lang").replace({"zh-hans": "zh", "zh-hant": "zh"}),
        source=pl.lit(name),
        **{head: label.cast(pl.Float32) for head, label in labels.items()},
    )


def _with_natural_weights(rows: pl.DataFrame) -> pl.DataFrame:
    """Jigsaw's training rows are richer in toxic ones, which therefore weigh less as dev rows."""
    jigsaw = col("source") == "jigsaw"
    rates = rows.filter(jigsaw).group_by("split").agg(col("toxicity").mean())
    odds = {split: rate / (1 - rate) for split, rate in rates.rows()}
    moved = jigsaw & (col("split") == "train") & (lot(rows) < _MORE_JIGSAW_DEV)
    return rows.with_columns(
        natural=when(moved & (col("toxicity") == 1))
        .then(odds["dev"] / odds["train"])
        .when(moved | jigsaw & (col("split") == "dev"))
        .then(1.0),
        split=when(moved).then(pl.lit("dev")).otherwise("split"),
    )
