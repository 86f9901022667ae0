"""The rows that the built-in models learn from, and the network that learns them."""

import random

import numpy as np
import onnx
import polars as pl
import pytest
import torch
from onnx.numpy_helper import to_array
from transformers import BertConfig, BertModel

from heedful.data.corpus import Inputs
from heedful.families.accurate.features import SubwordFeatures
from heedful.inference.onnx_session import NETWORK_FILE
from heedful.predictors.opening import open_predictor
from pretraining.moderation.encoder import start_from
from pretraining.moderation.encoding import SETTINGS, encode
from pretraining.moderation.examples import Examples
from pretraining.moderation.heads import HEADS
from pretraining.moderation.lessons import lesson
from pretraining.moderation.network import PackedEncoder, Reader
from pretraining.moderation.noise import with_noise
from pretraining.moderation.sets import MODEL_LABELLED, MODEL_WRITTEN
from pretraining.moderation.splices import with_splices

OPENS, CLOSES = 0, 2


@pytest.fixture(scope="module")
def examples():
    source = np.random.default_rng(0)
    lengths = source.integers(3, 60, 200)
    rows = [[OPENS, *source.integers(4, 50, length - 2), CLOSES] for length in lengths]
    labels = np.zeros((200, 9), np.float32)
    labels[::3, 0] = 1
    return Examples(
        subwords=np.concatenate(rows),
        categories=source.integers(1, 6, lengths.sum()),
        lengths=lengths,
        labels=labels,
        source=np.zeros(200, int),
        lang=np.full(200, "en"),
        cores=np.zeros((200, 2), int),
        cut=np.zeros(200, bool),
        sources=np.array(["jigsaw"]),
        lexicon_categories=np.array([5]),
        category_count=6,
    )


def subwords_of(examples, row):
    return examples.subwords[examples.starts[row] :][: examples.lengths[row]].astype(int)


def test_packed_rows_are_read_as_if_each_were_alone(examples):
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    model = BertModel(BertConfig(vocab_size=50, hidden_size=16, initializer_range=0.5, **sizes))
    with torch.no_grad():
        reader = Reader(PackedEncoder(model), examples).eval()
        packed = reader(np.arange(40))[:, : len(HEADS)]
        alone = [model(torch.tensor(subwords_of(examples, row))[None])[0] for row in range(40)]
        logits = reader.net.towers(torch.cat([own.mean(1) for own in alone]))[:, : 2 * len(HEADS)]
    torch.testing.assert_close(packed, logits[:, 1::2] - logits[:, ::2], atol=1e-4, rtol=0)


def test_a_splice_marks_where_its_abuse_is(examples):
    spliced = with_splices(examples, 50, seed=0)
    toxic = {tuple(subwords_of(examples, row)[1:-1]) for row in range(0, 200, 3)}
    assert 0 < spliced.labels[200:, 0].sum() < 50
    for row in range(200, 250):
        own, (start, end) = subwords_of(spliced, row), spliced.cores[row]
        assert (own[0], own[-1]) == (OPENS, CLOSES) and own[1:-1].min() > CLOSES
        assert (tuple(own[start:end]) in toxic) == spliced.labels[row, 0]
        assert end - start < len(own) - 2


def test_lessons_meet_every_row_once_before_any_twice():
    rows = pl.DataFrame({"text": [f"row {number}" for number in range(400)], "draws": 0.25})
    lessons = [lesson(rows, number)["text"].to_list() for number in range(5)]
    assert sorted(text for own in lessons[:4] for text in own) == sorted(rows["text"])
    assert lessons[4] == lessons[0] and 70 < len(lessons[0]) < 130


def test_the_shipped_encoder_can_be_restored_for_more_training():
    stage = open_predictor("builtin:moderation", threads=1).careful
    network = stage.bundle.files[NETWORK_FILE]
    features = SubwordFeatures.load(SETTINGS.for_inference(), stage.bundle)
    texts = ["I know where you live, so watch your back", "Merci pour la recette", "what a clown"]
    rows = pl.DataFrame({"text": texts, "source": "jigsaw", "lang": "en"})
    rows = rows.with_columns(**dict.fromkeys([*HEADS, "own"], pl.lit(0.0)))

    stored = {t.name: to_array(t) for t in onnx.load_from_string(network).graph.initializer}
    words = "net.encoder.model.embeddings.word_embeddings"
    table = torch.tensor(stored[f"{words}.table"] * stored[f"{words}.steps"])
    sizes = {"num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 1536}
    model = BertModel(BertConfig(vocab_size=len(table), hidden_size=384, **sizes), False)
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table))
    reader = Reader(PackedEncoder(model), encode(features, rows))
    start_from(reader, network)

    shipped = stage.engine.logits(Inputs(texts))[:, 0, : 2 * len(HEADS)]
    restored = reader.log_odds(np.arange(len(texts)))[:, : len(HEADS)]
    np.testing.assert_allclose(restored, shipped[:, 1::2] - shipped[:, ::2], atol=0.5)


def test_model_labels_hold_no_text():
    rows = pl.read_csv(MODEL_LABELLED, separator="\t", infer_schema=False)
    assert rows.columns == ["checksum", "labels"]
    assert rows["checksum"].str.contains("^[0-9a-f]{12}$").all()
    assert rows["labels"].str.contains(r"^(-|[tipvhx]+)$").all()


def test_noise_falls_mostly_on_the_telling_word():
    source = random.Random(0)
    noisy = [with_noise("what an absolute idiot today", {"idiot"}, source) for _ in range(300)]
    kept = {word: np.mean([word in text for text in noisy]) for word in ("idiot", "absolute")}
    assert kept["idiot"] < 0.5 and kept["absolute"] > 0.8


@pytest.mark.parametrize("path", sorted(MODEL_WRITTEN.glob("*.tsv")), ids=lambda path: path.stem)
def test_model_written_labels_agree_with_each_other(path):
    labels = pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False)["labels"]
    assert labels.str.contains(r"^(-|[tipvhx]+)$").all()
    assert labels.filter(labels.str.contains("[ivh]")).str.contains("t").all()
