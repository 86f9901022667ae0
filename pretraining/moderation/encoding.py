"""Turns the rows into subwords, through the same features that the saved model will use."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from heedful.data.corpus import Inputs
from heedful.families.accurate.features import SubwordFeatures
from heedful.families.accurate.settings import AccurateSettings
from heedful.storage.hub import hub_file
from heedful.text.emoji import emoji_names
from heedful.text.pipeline import TextPipeline
from pretraining.moderation.examples import LONGEST, Examples
from pretraining.moderation.heads import HEADS
from pretraining.moderation.recipe import ENCODER, ROWS, WINDOW
from pretraining.moderation.vocabulary import lexicon_of, pruned

SETTINGS = AccurateSettings(model="accurate", encoder=ENCODER, window=WINDOW, long_texts="worst")


def learn_vocabulary(rows: pl.DataFrame, folder: Path) -> None:
    train = rows.filter(split="train")
    lexicon = lexicon_of(train)
    pipeline = TextPipeline(SETTINGS.for_inference(), lexicon, own_tags=False)
    whole = Tokenizer.from_file(str(hub_file(ENCODER, "tokenizer.json")))
    subwords, kept = pruned(_features(pipeline, whole, []), train)
    tagged = pipeline.annotate(train["text"].sample(20_000, seed=0).to_list(), None, str)
    stored = {
        "subwords": subwords.to_str(),
        "kept": kept.tolist(),
        "lexicon": lexicon,
        "categories": sorted(set(tagged.categories)),
    }
    (folder / "vocabulary.json").write_text(json.dumps(stored))


def open_features(folder: Path) -> SubwordFeatures:
    stored = json.loads((folder / "vocabulary.json").read_text())
    pipeline = TextPipeline(SETTINGS.for_inference(), stored["lexicon"], own_tags=False)
    return _features(pipeline, Tokenizer.from_str(stored["subwords"]), stored["categories"])


def _features(
    pipeline: TextPipeline, subwords: Tokenizer, categories: list[str]
) -> SubwordFeatures:
    return SubwordFeatures(
        SETTINGS.for_inference(),
        pipeline,
        subwords,
        categories,
        emoji_names(),
        LONGEST,
        lowers_capitals=True,
    )


def terms(folder: Path) -> set[str]:
    return {term for term, _ in json.loads((folder / "vocabulary.json").read_text())["lexicon"]}


def kept_subwords(folder: Path) -> np.ndarray:
    """Each subword's number in the pretrained vocabulary."""
    return np.array(json.loads((folder / "vocabulary.json").read_text())["kept"])


def encode(features: SubwordFeatures, rows: pl.DataFrame) -> Examples:
    """The first window of each row."""
    first = replace(features, settings=features.settings.model_copy(update={"long_texts": "first"}))
    own = first(Inputs(rows["text"].str.head(12 * WINDOW).to_list()))
    sources = np.array(sorted(ROWS))
    return Examples(
        subwords=own.subwords,
        categories=own.categories,
        lengths=np.diff(own.bounds),
        labels=rows.select(*HEADS, "own").to_numpy(),
        source=sources.searchsorted(rows["source"].to_numpy().astype(str)),
        lang=rows["lang"].to_numpy().astype(str),
        cores=np.zeros((len(rows), 2), np.int64),
        cut=own.windows.whole.tokens.lengths > WINDOW,
        sources=sources,
        lexicon_categories=features.category_numbers(features.pipeline.lexicon.categories),
        category_count=features.category_count,
    )
