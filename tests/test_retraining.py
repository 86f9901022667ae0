"""Retraining a head that a model has already mends its mistakes, and forgets nothing else."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from toy import easy_rows

import heedful
from heedful.data.corpus import Inputs, new_corpus
from heedful.families.loading import read_manifest
from heedful.records import Head
from heedful.storage.bundle import open_model
from heedful.training.corrections import best_step
from heedful.training.namesakes import aligned, continues, label_order

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

WRITTEN = Path(__file__).parents[1] / "pretraining/model_written"
CONTRASTS, HARMLESS = (
    pl.read_csv(WRITTEN / f"en-{name}.tsv", separator="\t", quote_char=None).sample(size, seed=0)
    for name, size in (("contrasts", 1500), ("harmless", 300))
)


@pytest.fixture(scope="module")
def old():
    bundle = open_model("builtin:toxicity")
    implied = {"toxicity": ("insult", "threat", "hate")}
    bundle.manifest = replace(read_manifest(bundle), implied=implied).to_json()
    return heedful.Model(bundle)


def test_a_house_rule_is_learned_from_one_class_and_nothing_else_moves(old, run, tmp_path):
    old.save(parent := tmp_path / "old")
    file, folder, page = tmp_path / "missed.csv", tmp_path / "new", tmp_path / "page.html"
    adverts = HARMLESS["text"] + " cheap marmalade"
    missed = adverts.filter(old.predict(adverts) == 0)[:100].to_list()
    pl.DataFrame({"text": missed[:50], "removed": 1}).write_csv(file)
    options = "--label", "removed", "--head", "Toxicity", "--html", page, "--json"
    ran = run("train", file, "--from", parent, "-o", folder, *options)
    (change,) = json.loads(ran.out)["changes"]
    assert change["right_before"] == 0 and 0.6 < change["right_held_out"] <= change["right_after"]
    assert change["changed"] < 0.02 and "arning" not in ran.err
    for said in ("What retraining changed", "wrong on most rows of toxicity"):
        assert said in page.read_text("utf-8")
    assert "kept its calibration" in (folder / "README.md").read_text("utf-8")

    new = heedful.load(folder)
    assert new.predict(missed[50:]).mean() > 0.6
    before, after = (own.predict_heads(CONTRASTS["text"]) for own in (old, new))
    assert [*after] == [*before]
    moved = after.pop("toxicity")[:, 1] - before["toxicity"][:, 1]
    # Had it lost the narrower heads that raise it, some scores would have fallen far.
    assert np.abs(moved).mean() < 0.02 and moved.min() > -0.2
    for head, probabilities in after.items():
        np.testing.assert_allclose(probabilities, before[head], atol=1e-6)
    assert new._predictor.rules[0].thresholds == old._predictor.rules[0].thresholds
    assert new._predictor.has_seen(missed[:50]).all()


def test_rows_that_all_contradict_the_head_do_not_turn_it_upside_down(old):
    rows, others = CONTRASTS[:200], CONTRASTS[200:]
    opposite = np.array(["rude", "civil"])[old.predict(rows["text"])]
    data = {"text": rows["text"], "toxicity": opposite}
    new = heedful.train(data, start_from=old, label="toxicity", positive="rude")
    assert (new.summary.changes[0].right_before, [*new.heads["toxicity"]]) == (0, ["civil", "rude"])
    toxic = others["labels"].str.contains("t")
    before, after = (
        roc_auc_score(toxic, m.predict_proba(others["text"])[:, 1]) for m in (old, new)
    )
    assert after > before - 0.03


def test_a_random_sample_recalibrates_and_a_far_move_is_a_warning(old):
    texts = CONTRASTS["text"][:200]
    scores = old.predict_proba(texts)[:, 1]
    strict = {"text": texts, "toxicity": scores > np.quantile(scores, 0.15)}
    with pytest.warns(heedful.HeedfulWarning, match="'toxicity' moved far"):
        new = heedful.train(strict, start_from=old, label="toxicity", random_sample=True)
    assert new.predict_proba(CONTRASTS["text"][200:])[:, 1].mean() == pytest.approx(0.85, abs=0.06)
    assert new.to_frame("changes")["recalibrated"].to_list() == [True]


@pytest.mark.usefixtures("few_reference_texts")
def test_a_models_codebook_still_counts_after_one_of_its_heads_is_retrained():
    texts, labels = easy_rows(40, labels=(0, 1))
    rows = {"text": texts, "rude": labels, "bus": [int("bus" in text) for text in texts]}
    codebook = {"head": ["rude", "bus"], "label": [1, 1], "term": ["awful", "bus"]}
    first = heedful.train(rows, codebook=pl.DataFrame(codebook), label=["rude", "bus"])
    others = [f"{text} purple" for text in texts if "bus" not in text]
    new = heedful.train({"text": others, "bus": [1] * len(others)}, start_from=first, label="bus")
    assert new.summary.changes[0].right_after > 0.9 > new.summary.changes[0].right_before
    assert new.predict([text for text in texts if "bus" in text]).all()
    before, after = (own.predict_proba(texts, head="rude") for own in (first, new))
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_the_step_follows_the_held_out_rows():
    targets, wrong = np.eye(2)[[0, 1] * 50], np.arange(100) < 20
    for direction, expected in ((targets, 2), (-targets, 0), (0 * targets, 1)):
        assert best_step(direction.__mul__, targets=targets, wrong=wrong) == expected
    assert best_step(targets.__mul__, targets=targets, wrong=np.ones(100, bool)) == 1


@settings(max_examples=60)
@given(st.permutations("abcd"), st.integers(2, 4), st.integers(0, 1), st.data())
def test_each_row_keeps_its_label_when_its_head_is_aligned(labels, count, positive, data):
    old = Head("Tone", tuple(labels[:count]), positive if count == 2 else None)
    cells = data.draw(st.lists(st.sampled_from(old.labels), min_size=1, max_size=8))
    corpus = new_corpus(Inputs(cells), {"tone": [c.upper() for c in cells]}, None, from_file=True)
    (head,), targets = (found := aligned(corpus, [old])).heads, found.targets
    order = label_order(head, old)
    assert [old.labels[order[label]] for label in targets.argmax(axis=1)] == cells
    assert (head.name, len(head.labels)) == ("Tone", count) and continues(head, [old])


def test_other_labels_continue_only_a_head_of_zero_and_one():
    ours = Head("tone", ("civil", "rude"), 1)
    assert continues(ours, [Head("tone", (0, 1), 1)])
    assert not continues(ours, [Head("tone", ("sad", "happy"), 1)])
    assert not continues(Head("tone", ("rude",)), [Head("tone", (0, 1), 1)])
    assert not continues(Head("tone", (1, 2), 1), [Head("tone", (0, 1), 1)])
