"""The careful stage's n-gram member. It is cheap, so it reads the rows that the encoder cannot."""

from pathlib import Path

import numpy as np
import polars as pl
from polars import col
from scipy import sparse

from heedful.data.corpus import Inputs
from heedful.features.ngrams import count_ngrams, inverse_frequencies, weigh
from heedful.features.windows import cut_windows
from heedful.inference.ngram_weights import NgramWeights
from heedful.storage.bundle import Bundle
from heedful.training.logistic import fit_logistic
from pretraining.moderation.encoding import open_features
from pretraining.moderation.heads import BINARY_HEADS, HEADS
from pretraining.moderation.recipe import OFFSETS, WINDOW
from pretraining.moderation.sets import lot

_BUCKETS = 170_000  # as many as fit in 50 MB beside the encoder
_TATOEBA = 15  # per cent of its rows
# In English, the n-grams do far worse on ordinary comments if they must also suit other sets.
# So Jigsaw teaches them, and these help only with the heads that it has few rows for.
_HELPERS = ("cad", "civil", "convabuse", "gab-hate", "model-labelled", "model-written", "sbic")
_HELPED_HEADS = ("threat", "hate", "sexually_explicit")
_JIGSAW_WEIGHT = 2
_FEWEST_ROWS, _C, _ROWS_AT_ONCE = 3, 4.0, 20_000


def train_ngrams(folder: Path) -> Bundle:
    rows = _chosen(pl.read_parquet(folder / "teaching.parquet"))
    features = open_features(folder)
    first = features.settings.model_copy(update={"long_texts": "first"})
    texts = (own["text"].str.head(12 * WINDOW).to_list() for own in rows.iter_slices(_ROWS_AT_ONCE))
    counts = sparse.vstack(
        [count_ngrams(cut_windows(features.pipeline, Inputs(own), first).tokens) for own in texts]
    )
    idf = inverse_frequencies(counts, _FEWEST_ROWS)
    buckets = _most_telling(weigh(counts, idf), rows)
    kept = np.zeros_like(idf)
    kept[buckets] = idf[buckets]
    weighed = weigh(counts, kept)[:, buckets]

    raised = rows["source"].replace_strict(OFFSETS, default=0.0).to_numpy()
    offsets, weights, bias = np.stack([0 * raised, raised], axis=1), [], []
    for head in HEADS:
        labels = rows[head].to_numpy()
        targets = np.nan_to_num(np.stack([1 - labels, labels], axis=1))
        targets *= rows["weight"].to_numpy()[:, None]
        own_weights, own_bias, _ = fit_logistic(weighed, targets, _C, 0.5, offsets=offsets)
        weights.append(own_weights)
        bias.append(own_bias)
    bundle = Bundle()
    NgramWeights(
        buckets,
        idf[buckets].astype(np.float16),
        np.hstack(weights).astype(np.float16),
        np.concatenate(bias).astype(np.float32),
        BINARY_HEADS,
    ).save(bundle)
    return bundle


def _chosen(rows: pl.DataFrame) -> pl.DataFrame:
    jigsaw = col("source") == "jigsaw"
    teaches_all = jigsaw | (col("lang") != "en")
    return rows.filter(
        teaches_all | col("source").is_in(_HELPERS),
        (col("source") != "tatoeba") | (lot(rows) < _TATOEBA),
    ).with_columns(
        *(pl.when(teaches_all).then(head) for head in HEADS if head not in _HELPED_HEADS),
        weight=pl.when(jigsaw).then(_JIGSAW_WEIGHT).otherwise(1),
    )


def _most_telling(weighed: sparse.csr_matrix, rows: pl.DataFrame) -> np.ndarray:
    """The buckets that go most with some head, within sets and languages."""
    surprise = col(HEADS) - col(HEADS).mean().over("source", "lang")
    scaled = (surprise / surprise.std() * col("weight")).fill_null(0)
    residuals = rows.select(scaled).to_numpy().astype(np.float32)
    lengths = np.bincount(weighed.indices, weighed.data**2, weighed.shape[1])
    # Two rows' worth is added, since a rare n-gram fits its few rows by chance.
    merit = ((weighed.T @ residuals) ** 2).sum(axis=1) / (lengths + 2 * np.mean(weighed.data**2))
    return np.sort(np.argsort(-merit, kind="stable")[:_BUCKETS])
