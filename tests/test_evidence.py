"""evaluate's evidence, threshold and prevalence, from the command line."""

import json
import random

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from toy import KIND, UNKIND, sentence

import heedful


@pytest.fixture(scope="module")
def rows(ngram_folder, tmp_path_factory):
    """Rows on which the model is unsure and often wrong, with its scores."""
    source, texts, labels = random.Random(0), [], []
    for _ in range(1500):
        cues = source.choices(KIND + UNKIND, k=3)
        texts.append(sentence(source, *cues))
        labels.append(
            "rude"
            if source.random() < 0.05 + 0.3 * sum(cue in UNKIND for cue in cues)
            else "not rude"
        )
    frame = pl.DataFrame({"text": texts, "label": labels, "forum": ["a", "b", "c"] * 500})
    frame = frame.with_columns(old=heedful.load(ngram_folder).predict_proba(texts)[:, 1])
    frame.write_csv(path := tmp_path_factory.mktemp("evidence") / "rows.csv")
    return path, frame, (frame["label"] == "rude").to_numpy()


def test_evaluate_agrees_with_scikit_learn(run, ngram_folder, rows):
    path, frame, truth = rows
    found = json.loads(run("evaluate", ngram_folder, path, "--by", "forum", "--json").out)
    flagged = heedful.load(ngram_folder).predict(frame["text"]) == "rude"
    assert found["confusion"] == metrics.confusion_matrix(y_true=truth, y_pred=flagged).tolist()
    assert found["curves"][0]["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(y_true=truth, y_score=frame["old"])
    )
    assert found["calibration"]["brier"] == pytest.approx(
        metrics.brier_score_loss(truth, frame["old"])
    )
    assert found["by"][1]["false_positive_rate"]["estimate"] == pytest.approx(
        flagged[1::3][~truth[1::3]].mean()
    )
    interval = found["intervals"]["macro_f1"]
    assert interval["high"] - interval["low"] == pytest.approx(
        2 * 1.96 * (0.73 * 0.27 / 1500) ** 0.5, rel=0.15
    )
    surest = found["mistakes"][0]["row"] - 1
    assert (
        abs(frame["old"][surest] - truth[surest]) == np.abs(frame["old"].to_numpy() - truth).max()
    )


def test_contributions_are_more_faithful_than_chance(run, ngram_folder, rows):
    checks = json.loads(
        run(
            "evaluate",
            ngram_folder,
            rows[0],
            "--check",
            "faithfulness",
            "--check",
            "tricks",
            "--json",
        ).out
    )["checks"]
    falls = dict(checks["faithfulness"]["rows"])
    assert falls["contribution"]["low"] > falls["random"]["high"]
    changed = {row[0]: row[3] for row in checks["tricks"]["rows"]}
    assert changed["zero-width space"] == 0 < changed["digits for letters"]


def test_bias_names_the_term_that_is_punished(run, ngram_folder, tmp_path):
    texts = ["lovely gay", "awful stupid gay", "lovely great deaf", "awful deaf"] * 10
    texts[0::4] = ["horrible useless gay"] * 10
    pl.DataFrame({"text": texts, "label": ["not rude", "rude"] * 20}).write_csv(tmp_path / "d.csv")
    by_term = {
        row[0]: row[3:]
        for row in json.loads(
            run("evaluate", ngram_folder, tmp_path / "d.csv", "--check", "bias", "--json").out
        )["checks"]["bias"]["rows"]
    }
    assert by_term == {"gay": [0, 1], "deaf": [1, 0]}


def test_the_view_over_a_corpus(run, ngram_folder, rows):
    words = dict(
        json.loads(run("explain", ngram_folder, "--file", rows[0], "--rows", 80, "--json").out)[
            "words"
        ]["rows"]
    )
    assert set(words["rude"].split(", ")[:4]) == set(UNKIND)


@pytest.fixture
def rethreshold(run, ngram_folder, rows, tmp_path):
    def rethreshold(*options):
        run("threshold", ngram_folder, rows[0], "-o", tmp_path / "new", *options)
        return pl.DataFrame(run("predict", tmp_path / "new", rows[0]).rows).with_columns(
            flagged=pl.col("prediction") == "rude"
        )

    return rethreshold


def test_each_aim_is_met(rethreshold, rows):
    _, frame, truth = rows
    assert truth[rethreshold("--precision", 0.85)["flagged"]].mean() == pytest.approx(
        0.855, abs=0.005
    )
    assert rethreshold("--recall", 0.9)["flagged"].to_numpy()[truth].mean() == pytest.approx(
        0.902, abs=0.002
    )
    assert rethreshold("--budget", 0.1)["flagged"].sum() == 150
    assert (
        rethreshold("--match", "old", "--cutoff", 0.8)["flagged"] == (frame["old"] >= 0.8)
    ).all()
    flagged = rethreshold("--precision", 0.4, "--base-rate", 0.1)["flagged"].to_numpy()
    caught, wrongly = 0.1 * flagged[truth].mean(), 0.9 * flagged[~truth].mean()
    assert caught / (caught + wrongly) == pytest.approx(0.405, abs=0.005)


def test_a_band_is_left_to_a_person(rethreshold, rows, tmp_path):
    _, frame, truth = rows
    scored = rethreshold("--precision", 0.85, "--recall", 0.9)
    assert (scored["flagged"] | (scored["review"] == "True")).to_numpy()[truth].mean() >= 0.9
    assert (rethreshold("--review", 0.2)["review"] == "True").sum() == 300
    assert heedful.load(tmp_path / "new").needs_review(frame["text"]).sum() == 300
    assert "a person from" in (tmp_path / "new/README.md").read_text()


def test_an_aim_out_of_reach_writes_nothing(run, ngram_folder, rows, tmp_path):
    command = ["threshold", ngram_folder, "-", "-o", tmp_path / "new"]
    content = b"text,label\nso awful,not rude\nso lovely,rude\n"
    assert "the most is 0.500" in run(*command, "--precision", 0.9, stdin=content, status=2).err
    assert "Give one aim" in run(*command, stdin=content, status=2).err
    assert not (tmp_path / "new").exists()


def test_prevalence_from_a_drawn_sample(run, ngram_folder, rows, tmp_path):
    _, frame, truth = rows
    frame.with_row_index("id").drop("label").write_csv(uncoded := tmp_path / "uncoded.csv")
    run("prevalence", ngram_folder, uncoded, "--draw", 300, "-o", tmp_path / "sample.csv")
    sample = pl.read_csv(tmp_path / "sample.csv")
    assert (sample["id"].n_unique(), sample["label"].null_count()) == (300, 300)
    sample.with_columns(label=frame["label"].gather(sample["id"])).write_csv(
        tmp_path / "sample.csv"
    )
    assert (
        "may hold coding"
        in run(
            "prevalence",
            ngram_folder,
            uncoded,
            "--draw",
            9,
            "-o",
            tmp_path / "sample.csv",
            status=2,
        ).err
    )

    command = [
        "prevalence",
        ngram_folder,
        uncoded,
        "--sample",
        tmp_path / "sample.csv",
        "--by",
        "forum",
    ]
    found = json.loads(run(*command, "--json").out)
    share, alone = found["classes"]["rude"], found["sample_only"]["rude"]
    assert share["low"] < truth.mean() < share["high"]
    assert share["high"] - share["low"] < alone["high"] - alone["low"]
    assert [(gap["group"], gap["against"]) for gap in found["differences"]] == [
        ("b", "a"),
        ("c", "a"),
        ("c", "b"),
    ]
    assert "c minus b" in run(*command).out


def test_a_sample_that_was_not_random_is_warned_of(run, ngram_folder, rows, tmp_path):
    rows[1].sort("old").tail(100).write_csv(tmp_path / "top.csv")
    assert (
        "not look like a random draw"
        in run("prevalence", ngram_folder, rows[0], "--sample", tmp_path / "top.csv").err
    )
