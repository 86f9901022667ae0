"""The compiled runtime against the PyTorch network, and what it makes of spelling tricks."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_tokeniser import any_text, social_text
from toy import easy_rows, sentence

import heedful
from heedful.data.columns import Columns
from heedful.data.corpus import Inputs, new_corpus
from heedful.families.learning import new_learner
from heedful.families.table import settings_from
from heedful.inference.decision import Rule
from heedful.predictors.saved import SavedModel
from heedful.storage.bundle import ASSETS, Bundle
from heedful.text.tokeniser import default_tokeniser
from heedful.text.vocabulary import default_vocabulary
from heedful.training.knowledge import Knowledge
from heedful.training.learner import quietly

LEXICON = [("awful", "a"), ("so awful", "b"), ("🌹", "b")]


def trained_pair(long_texts, with_context=False):
    """A learner whose every weight matters, and the engine's reading of it."""
    texts, labels = easy_rows(60)
    inputs = Inputs(
        [f"{text} &amp; #tag 🌹 n't" for text in texts],
        ["one", "two topics"] * 30 if with_context else None,
    )
    corpus = new_corpus(inputs, {"two": labels, "three": [*"abc"] * 20}, None, from_file=False)
    settings = settings_from({"window": 5, "long_texts": long_texts, "min_steps": 4, "epochs": 1})
    learner = new_learner(settings, corpus, Knowledge(LEXICON))
    list(learner.stages(quietly))
    torch.manual_seed(0)
    for name, weight in learner.net.named_parameters():
        if not name.startswith(("trunk.hidden", "trunk.roles")):
            weight.data += (0.005 if name == "leanings" else 0.05) * torch.randn_like(weight)
    learner.export(bundle := Bundle())
    step = torch.from_numpy(bundle.arrays("network.safetensors")["reach"]).view(2, 1, -1) / 32_000
    exact = learner.net.trunk.roles_of

    def as_tabulated(vectors):
        """With the engine's rounding, so that all else can be held to a close match."""
        added, gates = exact(vectors).split(2, 2)
        scales = (added / step).abs().amax((1, 3), keepdim=True) // 127 + 1
        added = (added / step / scales).round() * scales * step
        return torch.cat([added, (128 * gates).round() / 128], 2)

    learner.net.trunk.roles_of = as_tabulated
    columns = Columns("text", context="context" if with_context else None)
    rules = tuple(Rule.plain(head, 2) for head in corpus.heads)
    bundle.manifest = learner.manifest("fast", columns, rules).to_json()
    return learner, SavedModel(bundle, threads=2).engine


@pytest.fixture(scope="module")
def pair():
    return trained_pair("mean")


def assert_agree(learner, engine, inputs):
    compiled, trained = engine.logits(inputs), learner.scorer(inputs)()
    # The table has eight bits, and a sweep carries its rounding along the window.
    np.testing.assert_allclose(compiled[:, 0], trained[:, 0], atol=0.06, rtol=0.003)
    np.testing.assert_allclose(compiled[:, 1], trained[:, 1], atol=1e-4)


@given(
    st.lists(
        social_text | any_text | st.sampled_from(["so awful", "1d10t #BuildIt", "x" * 200]),
        min_size=1,
        max_size=4,
    ).map(" ".join)
)
def test_kernels_agree_with_the_network(pair, text):
    assert_agree(*pair, Inputs([text]))


@pytest.mark.parametrize("long_texts", ["worst", "first", "last"])
def test_they_agree_on_windows_and_contexts(long_texts):
    texts = [*easy_rows(20, seed=2)[0], "", "so awful " * 30 + "🌹"]
    assert_agree(
        *trained_pair(long_texts, True),
        Inputs(texts, ["One", "two  topics", "new one", ""] * 5 + ["one"] * 2),
    )


def test_attention_and_gate_are_the_networks(pair):
    learner, engine = pair
    one = Inputs(["the soup is awful 🌹"])
    with torch.no_grad():
        output = learner.net.eval()(learner.tensors(learner.features(one).batch(np.arange(1))))
    reading = engine.read(one)
    np.testing.assert_allclose(reading.attention, output.attention[0], atol=1e-3)
    np.testing.assert_allclose(reading.gate, output.gate[0], atol=1e-3)
    assert reading.text.categories.tolist() == ["DET", "NOUN", "AUX", "a", "b"]


def test_a_flood_of_new_words_changes_no_score_and_takes_no_room(pair):
    _, engine = pair
    texts = Inputs(easy_rows(50)[0])
    before = engine.logits(texts)
    flood = Inputs([" ".join(f"w{row}x{word}" for word in range(40)) for row in range(5000)])
    np.testing.assert_array_equal(
        engine.logits(flood)[-3:], engine.logits(flood.take([4997, 4998, 4999]))
    )
    np.testing.assert_array_equal(engine.logits(texts), before)
    assert sum(work.cache.keys.nbytes for work in engine._idle) <= 2 * 2**23


def test_a_very_long_text(pair):
    assert_agree(*pair, Inputs(["short", "the soup is so awful today " * 2000]))


def spelled(word):
    vocabulary = default_vocabulary()
    return vocabulary.respell(default_tokeniser()([word])).of(0)


@pytest.mark.parametrize(
    "trick",
    ["1d10t", "i d i o t", "idiooooot", "id\u200biot", "idiоt", "id!ot", "ídíót", "id*ot", "idito"],
)
def test_tricks_are_seen_through(trick):
    assert spelled(trick) == ["idiot"]


@pytest.mark.parametrize(
    "text", ["room 455", "order A55-7X", "Scunthorpe", "shiitake", "assassin", "mp3 4th 80s"]
)
def test_no_insult_is_invented(text):
    tokens, vocabulary = default_tokeniser()([text]), default_vocabulary()
    pieces = vocabulary.pieces
    assert spelled(text) == tokens.of(0)
    assert {pieces[piece] for piece in vocabulary.spell(tokens).pieces}.isdisjoint(
        {"ass", "cunt", "shit"}
    )


def test_category_weights_are_a_working_switch():
    """Both kinds of token are in every text; the label is the tone of those tagged `own`."""
    source, X, y = random.Random(0), {"text": [], "categories": []}, []
    for row in range(400):
        cues = ["awful", "lovely"]
        words = sentence(source, *cues).split()
        X["text"].append(" ".join(words))
        X["categories"].append(
            " ".join(
                "own" if w == cues[row % 2] else "quoted" if w in cues else "other" for w in words
            )
        )
        y.append(row % 2)
    head, tail = (
        {name: cells[part] for name, cells in X.items()} for part in (slice(300), slice(300, None))
    )
    config = {"min_dev_rows": 0, "min_steps": 300, "learning_rate": 0.01}
    on = heedful.TextClassifier(config=config).fit(head, y[:300])
    assert on.score(tail, y[300:]) > 0.9
    weights = on.explain("the awful lovely", categories="other own quoted").category_weights
    assert max(weights["own"], weights["quoted"]) > weights["other"] + 0.1
    off = heedful.TextClassifier(config={**config, "category_weights": False, "gate": False}).fit(
        head, y[:300]
    )
    explanation = off.explain("awful", categories="own")
    assert (explanation.category_weights, explanation.gate, explanation.tokens[0].attention) == (
        None,
        None,
        None,
    )


def test_the_trunk_fits_its_budget():
    files = ["pieces.json", "pieces.safetensors", "trunk.safetensors"]
    assert sum((ASSETS / name).stat().st_size for name in files) <= 20e6
