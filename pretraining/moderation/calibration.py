"""Fits each head's probabilities to the pool's dev rows."""

import numpy as np
import polars as pl
from polars import col
from scipy.optimize import minimize

from heedful.inference.decision import Rule
from pretraining.moderation.heads import HEADS
from pretraining.moderation.rows import names_a_group
from pretraining.moderation.sets import lot
from pretraining.moderation.splices import padded
from pretraining.moderation.thresholds import thresholds

# Each group's sets, and how many dev rows of each are used.
GROUPS = {
    "ordinary comments": {"jigsaw": 7_000},
    "other forums": {
        "cad": 900,
        "gab-hate": 600,
        "sbic": 900,
        "civil": 200,
        "convabuse": 300,
        "goemotions": 600,
    },
    "hard cases": {"dynahate": 2_500, "hatemoji": 300},
    "posts about groups": {"reddit-identity": 1_300},
    "model-written": {"model-written": 4_000},
    "other languages": {
        **dict.fromkeys(("gahd", "rtp-lx", "tatoeba"), 700),
        **dict.fromkeys(("cold", "germeval18", "kmhas", "mpold", "roman-urdu", "told-br"), 200),
    },
}
# These were not sampled by keyword, so they stand for real forums where Jigsaw lacks the label.
_NATURAL_SETS = {
    "hate": ("cad", "gab-hate"),
    "sexually_explicit": ("convabuse", "goemotions", "sbic"),
}
_OTHER_ROWS_WEIGHT = 0.02  # they settle the slope where natural rows have few positives
_PADDED_ROWS = 250  # toxic ones, and as many others
_FEWEST_POSITIVES = 20
_BLENDS = np.linspace(0, 0.7, 15)  # the share of the n-grams


def dev_rows(rows: pl.DataFrame) -> pl.DataFrame:
    dev = rows.filter(split="dev").sample(fraction=1, shuffle=True, seed=0)
    dev = dev.with_columns(about_a_group=names_a_group(dev["english"].fill_null(dev["text"])))
    # Clean comments are many and long, so half of them stand for all.
    clean = col("natural").is_not_null() & (col("toxicity") == 0) & ~col("about_a_group")
    dev = dev.filter(~clean | (lot(dev) % 2 == 0))
    dev = dev.with_columns(natural=col("natural") * (1 + clean))
    groups = [
        dev.filter(source=source).head(count).with_columns(group=pl.lit(group))
        for group, sets in GROUPS.items()
        for source, count in sets.items()
    ]
    return pl.concat([*groups, _padded_rows(dev)])


def _padded_rows(dev: pl.DataFrame) -> pl.DataFrame:
    """Short rows among harmless comments, as people write them to get past a filter."""
    short = dev.filter(
        col("source").is_in(["jigsaw", "model-written"]),
        col("text").str.len_chars() < 80,
        lang="en",
    )
    rows = short.filter(pl.int_range(pl.len()).over(col("toxicity") > 0.5) < _PADDED_ROWS)
    return rows.with_columns(
        text=padded(rows["text"], dev),
        source=pl.lit("padded"),
        natural=pl.lit(None, dev["natural"].dtype),
        group=pl.lit("padded"),
    )


def calibrated(dev: pl.DataFrame, logits: np.ndarray, leniency: float) -> tuple[Rule, ...]:
    """`logits` is [rows, the network and the n-grams, labels]."""
    margins = logits[:, :, 1::2] - logits[:, :, ::2]
    scales, biases, log_odds = [], [], np.empty((len(dev), len(HEADS)))
    for at, head in enumerate(HEADS):
        blend = _blend(dev, head, margins[:, :, at])
        blended = margins[:, :, at] @ blend
        slope, bias, _ = _platt(blended, dev[head].to_numpy(), _natural_weights(dev, head))
        scales.append(tuple((slope * blend).tolist()))
        biases.append((0.0, bias))
        log_odds[:, at] = slope * blended + bias
    cuts = [(round(1 - own, 2), own) for own in thresholds(dev, log_odds, leniency)]
    return tuple(Rule(*own) for own in zip(scales, biases, cuts, strict=True))


def _blend(dev: pl.DataFrame, head: str, margins: np.ndarray) -> np.ndarray:
    """N-grams do well on ordinary comments and badly on hard ones, so every group has a say."""
    labels, losses = dev[head].to_numpy(), np.zeros(len(_BLENDS))
    blends = np.stack([1 - _BLENDS, _BLENDS], axis=1)
    for group in dev["group"].unique(maintain_order=True):
        own = (dev["group"] == group).to_numpy() & ~np.isnan(labels)
        if (labels[own] > 0.5).sum() >= _FEWEST_POSITIVES:
            fits = [_platt(margins[own] @ b, labels[own], np.ones(own.sum()))[2] for b in blends]
            losses += np.log(fits)
    return blends[losses.argmin()]


def _natural_weights(dev: pl.DataFrame, head: str) -> np.ndarray:
    natural = pl.when(col("source").is_in(_NATURAL_SETS.get(head, []))).then(1.0)
    others = _OTHER_ROWS_WEIGHT * ~col("source").is_in(["model-written", "padded"])
    return dev.select(pl.coalesce("natural", natural, others)).to_series().to_numpy()


def _platt(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The slope, the bias, and the loss that they leave."""
    known = ~np.isnan(labels)
    scores, truth, weights = scores[known], labels[known] > 0.5, weights[known]

    def loss(values: np.ndarray) -> float:
        log_odds = values[0] * scores + values[1]
        return float(weights @ (np.logaddexp(0, log_odds) - truth * log_odds))

    found = minimize(loss, [1.0, 0.0])
    return *found.x.tolist(), float(found.fun)
