"""Training from a codebook, with and without labelled rows."""

import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from stored.pinned import STORED, restore
from toy import easy_rows, made_up_words, sentence

import heedful
from heedful.data.codebook import read_codebook
from heedful.data.codebook_labels import matched
from heedful.data.in_memory import corpus_from
from heedful.errors import HeedfulError

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

EXAMPLES = Path(__file__).parents[1] / "examples"
CODEBOOK, POSTS = EXAMPLES / "codebook.csv", EXAMPLES / "posts.csv"
TEST = pl.read_csv(EXAMPLES / "comments-test.csv")
PROBES = ["what an imbecile", "", "so " * 300 + "stupid", "中文 🌹 unseen", "thank you kindly"]


def accuracy(model, rows=TEST):
    return np.mean(model.predict(rows["text"]) == rows["label"].to_numpy())


def table(texts, labels):
    return pl.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def first():
    return heedful.train(codebook=CODEBOOK, unlabelled=POSTS)


def test_a_codebook_alone_classifies(first):
    assert accuracy(first) >= 0.8


def test_it_says_that_it_is_not_calibrated(first, run, tmp_path):
    first.save(tmp_path / "model")
    first.to_html(tmp_path / "page.html")
    said = [
        str(first),
        (tmp_path / "model/README.md").read_text(),
        (tmp_path / "page.html").read_text(),
        run("predict", tmp_path / "model", POSTS).err,
    ]
    assert ["not calibrated" in text for text in said] == [True] * 4
    assert first.to_dict()["calibrated"] is False


def test_it_reloads_identically_and_ignores_its_batch_mates(first, tmp_path):
    first.save(tmp_path / "model")
    loaded = heedful.load(tmp_path / "model")
    alone = np.vstack([loaded.predict_proba([text]) for text in PROBES])
    np.testing.assert_allclose(alone, first.predict_proba(PROBES), atol=1e-6)
    assert json.loads((tmp_path / "model/manifest.json").read_text())["format"] == 4


def test_a_stored_model_keeps_its_scores(tmp_path):
    stored = json.loads((STORED / "guided/scores.json").read_text())
    model = heedful.load(restore(STORED / "guided/model", tmp_path / "model"))
    scores = model.predict_proba(stored["texts"])[:, 1]
    np.testing.assert_allclose(scores, stored["scores"], atol=1e-5)


def test_an_explanation_marks_the_terms(first):
    tokens = first.explain("what a clown today", label="rude").tokens
    strongest = max(tokens, key=lambda token: token.contribution)
    assert (strongest.text, strongest.lexicon) == ("clown", ["rude"])


def test_words_near_a_term_count_and_so_do_terms_that_no_vocabulary_has():
    codebook = {"food": ["soup", "bread", "zqwxk"], "sport": ["football", "referee", "vlorp*"]}
    model = heedful.train(codebook=codebook)
    texts = ["we had pasta", "he played tennis", "the zqwxk is here", "the vlorp is here"]
    assert model.predict(texts).tolist() == ["food", "sport"] * 2


def test_descriptions_and_examples_do_without_terms_and_each_head_is_scored():
    codebook = {
        "head": ["weather", "money"],
        "label": ["yes", "yes"],
        "description": ["Rain, snow, storms and sunshine.", None],
        "example": [None, "My bank raised the price of the loan."],
    }
    texts = ["a cold and windy night", "taxes and wages went up"]
    scores = heedful.train(codebook=codebook).predict_heads(texts)
    assert [scores[head][:, 1].argmax() for head in ("weather", "money")] == [0, 1]


def test_unlabelled_texts_teach_the_words_that_go_with_the_terms():
    source, words = random.Random(0), made_up_words(2, 0)
    terms = {"food": ["soup", "bread"], "sport": ["football", "referee"]}
    texts = [
        sentence(source, source.choice(own), word)
        for own, word in zip(terms.values(), words, strict=True)
        for _ in range(300)
    ]
    model = heedful.train(codebook=terms, unlabelled=pl.DataFrame({"text": texts}))
    rows = table([sentence(source, word) for word in words * 20], list(terms) * 20)
    assert accuracy(model, rows) >= 0.85
    proposed = model.to_frame("proposed").group_by("label", maintain_order=True).first()
    assert proposed["term"].to_list() == words


def test_labels_overrule_a_wrong_codebook_and_name_its_faults():
    codebook = {"rude": ["lovely", "great", "zebra"], "not rude": ["awful", "stupid"]}
    model = heedful.train(table(*easy_rows(120)), codebook=codebook)
    assert accuracy(model, table(*easy_rows(100, seed=1))) >= 0.97
    verdicts = dict(model.to_frame("terms").select("term", "verdict").rows())
    assert verdicts.pop("zebra") == "never occurs" and set(verdicts.values()) == {"contradicted"}
    assert "contradict the term 'lovely'" in str(model) and "not calibrated" not in str(model)


def test_it_supplies_a_class_that_no_row_has_yet(run, tmp_path):
    texts, labels = easy_rows(30)
    table(texts, labels).write_csv(tmp_path / "rows.csv")
    (tmp_path / "codebook.csv").write_text(
        'label,term\nrude,awful\nnot rude,lovely\nmoney,"price, bank, loan, cash"\n'
    )
    options = ["--codebook", tmp_path / "codebook.csv", "-o", tmp_path / "model"]
    assert "The codebook" in run("train", tmp_path / "rows.csv", *options).out
    model = heedful.load(tmp_path / "model")
    money = model.predict_proba(["bank loan price", *texts])[:, model.labels.index("money")]
    assert money.argmax() == 0


def test_a_handful_of_rows_serve_as_examples():
    rows = table(["the violin and the cello", "pasta with cheese"], ["music", "food"])
    model = heedful.train(rows, codebook={"food": ["soup"], "music": []})
    assert model.predict(["a piano concerto", "rice and beans"]).tolist() == ["music", "food"]
    assert model.to_dict()["calibrated"] is False


def test_adapting_adds_a_head_and_keeps_the_codebooks_exactly(first):
    rows = table(*easy_rows(40)).rename({"label": "tone"})
    adapted = heedful.train(rows, start_from=first, label="tone")
    before, after = first.predict_proba(PROBES), adapted.predict_proba(PROBES, head="label")
    np.testing.assert_allclose(after, before, atol=1e-5)
    assert accuracy(adapted, table(*easy_rows(40, seed=1))) >= 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no labelled rows"),
        ({"codebook": CODEBOOK, "dev": POSTS}, "no labelled rows"),
        ({"codebook": CODEBOOK, "model": "ngram"}, "ngram does not take"),
        ({"codebook": CODEBOOK, "model": "accurate"}, "only the default kind"),
        ({"codebook": {"a": [], "b": []}}, "no term, description or example"),
        ({"data": table(*easy_rows(20)), "codebook": CODEBOOK}, "Spell the labels alike"),
        ({"data": POSTS, "config": {"fine_tune": False, "pretrained": False}}, "have to learn"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(HeedfulError, match=message):
        heedful.train(**arguments)


@pytest.mark.parametrize(
    ("labels", "codebook", "expected"),
    [
        (["Rude", "kind"], {"rude": ["x"], "KIND": ["y"]}, [("label", "kind"), ("label", "Rude")]),
        ([0, 1], {"rude": ["x"]}, [("label", 1)]),
        ({"a": [0, 1], "b": [1, 0]}, {"b": ["x"], "c": ["y"]}, [("b", 1), ("c", 1)]),
    ],
)
def test_its_labels_are_matched_with_the_rows(labels, codebook, expected):
    corpus, found = matched(corpus_from(["one", "two"], labels), read_codebook(codebook))
    assert {(code.head, code.label) for code in found.codes if code.terms} == set(expected)
    assert found.heads == corpus.heads
