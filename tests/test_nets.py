"""The networks against their papers' equations."""

import numpy as np
import pytest
import torch
from reference import pac as plain_pac
from reference import sks as plain_sks
from toy import easy_rows

from heedful.config import settings_from
from heedful.data.corpus import Inputs, new_corpus
from heedful.features.word_batches import Sizes
from heedful.nets import layers, sks
from heedful.training.knowledge import Knowledge
from heedful.training.learner import new_learner

TEXTS = [
    "the soup is awful",
    "lovely",
    "this song was so very stupid today and the bus is here again",
]
SMALL_SKS = {
    "model": "sks",
    "head_size": 6,
    "category_size": 5,
    "expert_size": 9,
    "min_word_count": 1,
}


def corpus_of(labels=("a", "b")):
    texts, cells = easy_rows(20, labels=labels)
    return new_corpus(Inputs(texts), {"label": cells}, None, from_file=False)


def scrambled(values, knowledge=None):
    """A learner with weights large enough for any slip to show."""
    learner = new_learner(
        settings_from({"window": 10, "long_texts": "last", **values}),
        corpus_of(),
        knowledge or Knowledge(),
    )
    torch.manual_seed(0)
    for weight in learner.net.eval().parameters():
        weight.data.normal_(0, 0.3)
    weights = {name: value.double().numpy() for name, value in learner.net.state_dict().items()}
    return learner, weights, learner.features(Inputs(TEXTS)).batch(np.arange(len(TEXTS)))


@pytest.mark.parametrize("padding", ["masked", "fixed"])
@pytest.mark.parametrize(
    "values",
    [
        {"model": "pac-tfidf-word"},
        {"model": "pac-tfidf-hidden"},
        {"model": "pac-bilstm-word"},
        {"model": "pac-bilstm-hidden"},
        {"model": "pac-tfidf-hidden", "second_lstm": True},
        {"model": "pac-tfidf-hidden", "source": "average"},
        {"model": "pac-tfidf-word", "source": "cnn"},
    ],
    ids=str,
)
def test_pac_follows_its_equations(values, padding, vectors):
    learner, weights, batch = scrambled({**values, "vectors": vectors, "padding": padding})
    with torch.no_grad():
        output = learner.net(learner.tensors(batch))
    for row, text in enumerate(TEXTS):
        real = min(len(text.split()), 10)
        length = 10 if padding == "fixed" else real
        X = np.pad(batch["vectors"][batch["tokens"][row, :real]], ((0, length - real), (0, 0)))
        M = np.zeros((len(weights["weight_layer.bias"]), length))
        M[batch["categories"][row, :real], np.arange(real)] = 1
        probabilities, a = plain_pac.forward(weights, learner.settings, X, M, batch["tfidf"][row])
        np.testing.assert_allclose(output.logits[row].softmax(0), probabilities, atol=1e-5)
        np.testing.assert_allclose(output.attention[row, :length], a, atol=1e-5)


SKS_FORMS = [
    {},
    {"gate": False},
    {"tied_heads": True},
    {"padding": "fixed"},
    {"padding": "fixed", "tied_heads": True, "repeat_tokens": True},
    {"attention_scale": "width", "token_layer": False, "dropout_everywhere": True},
]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("values", SKS_FORMS, ids=str)
def test_sks_follows_its_equations(values, training, vectors):
    knowledge = Knowledge([("awful", "x"), ("very stupid", "y")], [corpus_of(("c", "d"))])
    # A dropout this small drops nothing, and still takes the path that dropout takes.
    learner, p, batch = scrambled(
        {**SMALL_SKS, **values, "vectors": vectors, "dropout": 1e-12}, knowledge
    )
    tasks = np.array([0, 1, 0])
    with torch.no_grad():
        pooled = learner.net.train(training)(learner.tensors({**batch, "tasks": tasks})).logits
        alone = learner.net(learner.tensors(batch))
    table = batch["vectors"] + p["word_changes"][batch["trained_rows"]]
    for row, (text, category) in enumerate(zip(TEXTS, [1, 0, 2], strict=True)):
        words = table[batch["tokens"][row, : min(len(text.split()), 10)]]
        if values.get("repeat_tokens"):
            words = np.tile(words, (len(words), 1))[-10:]
        if values.get("padding"):
            words = np.vstack([np.tile(p["word_changes"][1], (10 - len(words), 1)), words])
        logits, _, _ = plain_sks.forward(
            p, learner.settings, words, p["category_vectors"][category], tasks[row]
        )
        np.testing.assert_allclose(pooled[row].view(2, 2)[tasks[row]], logits, rtol=1e-3, atol=1e-4)
        _, gate, received = plain_sks.forward(
            p, learner.settings, words, p["category_vectors"][category], 0
        )
        np.testing.assert_allclose(alone.gate[row], gate, atol=1e-4)
        if not values.get("padding"):
            np.testing.assert_allclose(alone.attention[row, : len(words)], received, atol=1e-4)


def size(module):
    return sum(weight.numel() for weight in module.parameters())


@pytest.mark.parametrize(("tied", "expected"), [(False, 4_732_210), (True, 2_932_210)])
def test_sks_has_the_papers_size(tied, expected):
    net = sks.Net(
        settings_from({"model": "sks", "tied_heads": tied}),
        Sizes(300, 0, 1, 1, 50, np.ones(2, bool), (2, 2)),
    )
    assert size(net.experts) + size(net.tasks) == expected


def test_pacs_layers_have_the_papers_size():
    convolutions = layers.Convolutions(100, 30)
    assert (size(convolutions.first), size(convolutions.second), convolutions.width) == (
        9632,
        3104,
        384,
    )
    assert size(layers.BiLSTM(100, 32)) == 34_304


def test_keras_initialisation_opens_the_forget_gate_once():
    layers.initialise_as_keras(lstm := torch.nn.LSTM(5, 4))
    assert (lstm.bias_ih_l0 + lstm.bias_hh_l0).tolist() == [0] * 4 + [1] * 4 + [0] * 8
