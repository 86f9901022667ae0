"""A broad head is never less likely than a narrower one, and adapting moves no kept score."""

import json
from dataclasses import replace

import numpy as np
import pytest
from toy import easy_rows

import heedful
from heedful.families.loading import read_manifest
from heedful.inference.agreement import Agreement
from heedful.records import Head
from heedful.storage.bundle import Bundle, open_model

TEXTS = [
    "I will kill you",
    "those people are vermin and should go home",
    "you clown",
    "a lovely day",
    *easy_rows(40)[0],
]
NARROW = ("insult", "threat", "hate")


def with_implied(implied):
    bundle = open_model("builtin:toxicity")
    bundle.manifest = replace(read_manifest(bundle), implied=implied).to_json()
    return bundle


@pytest.fixture(scope="module")
def agreeing():
    return heedful.Model(with_implied({"toxicity": NARROW}))


def positives(model):
    return {head: own[:, 1] for head, own in model.predict_heads(TEXTS).items()}


def adapted(model, head):
    texts, labels = easy_rows(40, labels=(0, 1))
    options = {"label": head, "config": {"min_dev_rows": 0}}  # so there are no folds
    return heedful.train({"text": texts, head: labels}, start_from=model, **options)


def test_a_broad_head_is_raised_to_its_narrower_ones(agreeing):
    plain, found = positives(heedful.Model(with_implied({}))), positives(agreeing)
    expected = np.max([plain[head] for head in ("toxicity", *NARROW)], axis=0)
    assert (expected > plain["toxicity"]).any()
    for head, scores in found.items():
        np.testing.assert_array_equal(scores, expected if head == "toxicity" else plain[head])
    np.testing.assert_allclose(agreeing.predict_proba(TEXTS).sum(axis=1), 1)
    raised = int((expected - plain["toxicity"]).argmax())
    assert agreeing.explain(TEXTS[raised], label=1).probability == expected[raised]


def test_implication_passes_through_other_heads_whichever_label_is_positive():
    heads = [Head("a", (0, 1), 1), Head("b", ("bad", "good"), 0), Head("c", (0, 1), 1)]
    agree = Agreement(heads, {"a": ["b"], "b": ["c"]})
    for rows in (1, 2):
        found = agree(np.array([[0.9, 0.1, 0.2, 0.8, 0.3, 0.7]] * rows))
        assert found.tolist() == [[0.3, 0.7, 0.7, 0.3, 0.3, 0.7]] * rows
    with pytest.raises(heedful.HeedfulError, match="'d' is not among them"):
        Agreement(heads, {"a": ["d"]})


def test_copies_keep_it_in_a_format_that_the_first_release_refuses(agreeing, tmp_path):
    heedful.threshold(agreeing, {"text": TEXTS}, budget=0.2, output=tmp_path / "copy")
    assert (
        json.loads((tmp_path / "copy/manifest.json").read_text())["format"]
        == agreeing._predictor.bundle.manifest["format"]
        > 1
    )
    assert "never below that of insult, threat, hate" in (tmp_path / "copy/README.md").read_text()
    found = heedful.load(tmp_path / "copy").predict_proba(TEXTS)
    np.testing.assert_array_equal(found, agreeing.predict_proba(TEXTS))


def test_a_model_without_it_stays_in_the_first_format(ngram_folder):
    stored = Bundle.read(ngram_folder).manifest
    assert stored["format"] == 1
    assert not {"implied", "hidden", "languages"} & stored.keys()


@pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")
@pytest.mark.usefixtures("few_reference_texts")
def test_replacing_a_narrow_head_leaves_the_broad_one_as_it_was(agreeing):
    before, model = positives(agreeing), agreeing
    for done, head in enumerate(["hate", "hate", "insult"]):
        model = adapted(model, head)
        after = positives(model)
        assert after.keys() == before.keys()
        for kept in before.keys() - {"hate", head}:
            np.testing.assert_allclose(after[kept], before[kept], atol=1e-6, err_msg=str(done))
    assert read_manifest(model._predictor.bundle).hidden == 2
    strict = positives(heedful.threshold(model, {"text": TEXTS}, budget=0.2))
    np.testing.assert_array_equal(strict["toxicity"], after["toxicity"])
    # A retrained broad head is raised by corrected copies, and the earlier hidden heads go.
    manifest = read_manifest(adapted(model, "toxicity")._predictor.bundle)
    assert set(manifest.implied["toxicity"]) == {head.name for head in manifest.heads[-3:]}
    assert manifest.hidden == 3
