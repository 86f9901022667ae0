import json
import random

import numpy as np
import polars as pl
import pytest
from toy import FILLERS, easy_rows, sentence


@pytest.fixture
def audit(run, tmp_path):
    def audit(data, *options, against=None):
        paths = []
        for name, rows in (("a.csv", data), ("b.csv", against)):
            if isinstance(rows, dict | pl.DataFrame):
                pl.DataFrame(rows).write_csv(rows := tmp_path / name)
            paths.append(rows)
        found = json.loads(
            run(
                "audit",
                paths[0],
                *options,
                *(["--against", paths[1]] if paths[1] else []),
                "--json",
            ).out
        )
        return {finding["kind"]: finding for finding in reversed(found["findings"])}

    return audit


def neutral_texts(count, seed):
    source, words = random.Random(seed), [a + b for a in FILLERS for b in FILLERS]
    return [" ".join(source.choices(words, k=12)) for _ in range(count)]


def cues(finding):
    return [cue["cue"] for cue in finding["cues"]]


def test_blanks_repeats_conflicts_and_balance_have_their_rows(audit):
    texts = [*neutral_texts(40, 0), "", "Same  text @ann", "same text @bob"]
    found = audit({"text": texts, "label": ["a"] * 42 + ["b"]})
    rows = {kind: [row["row"] for row in finding["rows"]] for kind, finding in found.items()}
    assert rows == {
        "blank": [41],
        "repeated": [42],
        "conflicting_labels": [42, 43],
        "balance": [43],
    }
    assert found["blank"]["rows"][0]["place"].endswith("line 42")
    assert all(finding["remedy"] for finding in found.values())


def test_planted_cues_and_leaks_are_found_and_nothing_else(audit):
    labels = ["no", "yes"] * 300
    first = neutral_texts(600, 0)
    second = neutral_texts(600, 1)
    clean = audit({"text": first, "label": labels}, against={"text": second, "label": labels})
    assert clean.keys() <= {"likely_wrong_labels"}

    first = [text + " #tag" * (row % 4 == 1) for row, text in enumerate(first)]
    second = [text + " #tag" * (row % 4 == 0) for row, text in enumerate(second)]
    second[7] = first[3].upper() + " http://t.co/x indeed"
    found = audit({"text": first, "label": labels}, against={"text": second, "label": labels})
    assert cues(found["giveaway_cues"]) == cues(found["shifted_cues"]) == ["#tag"]
    assert [(row["row"], row["note"][-6:]) for row in found["near_duplicates"]["rows"]] == [
        (8, "line 5")
    ]


def test_a_change_of_class_balance_alone_is_no_shift(audit):
    def rows(count, rate, seed):
        source = random.Random(seed)
        labels = [int(source.random() < rate) for _ in range(count)]
        return {
            "text": [
                sentence(source, *["awful"] * (source.random() < 0.1 + 0.4 * y)) for y in labels
            ],
            "label": labels,
        }

    assert "shifted_cues" not in audit(rows(2000, 0.5, 0), against=rows(2000, 0.1, 1))


def test_coders_are_found_by_their_columns(audit):
    texts, labels = easy_rows(60)
    found = audit(
        {
            "text": texts,
            "Coder 1": labels,
            "Coder 2": ["rude"] * 4 + labels[4:],
            "coder_3": [None] * 30 + labels[30:],
        }
    )
    assert [row["row"] for row in found["agreement"]["rows"]] == [1, 3]
    assert "alpha 0.9" in found["agreement"]["title"]


def test_train_runs_the_quick_checks(run, tmp_path):
    texts = [text + " #sarcasm" * (row % 2) for row, text in enumerate(neutral_texts(200, 0))]
    pl.DataFrame({"text": texts, "label": [0, 1] * 100}).write_csv(tmp_path / "d.csv")
    assert (
        "given away by '#sarcasm'"
        in run("train", tmp_path / "d.csv", "--model", "majority", "-o", tmp_path / "m").err
    )


def test_hatevals_shifted_hashtag(audit, data_folder):
    found = audit(
        data_folder / "bench/hateval/train.csv.gz",
        against=data_folder / "bench/hateval/test.csv.gz",
    )
    assert "#buildthatwall" in cues(found["shifted_cues"])[:5]


def test_the_irony_gold_files_hashtags(audit, data_folder):
    found = audit(data_folder / "raw/irony/SemEval2018-T3_gold_test_taskA_emoji.txt")
    assert set(cues(found["giveaway_cues"])) >= {"#irony", "#sarcasm", "#not"}


def test_subj_raises_no_alarm_and_its_flipped_labels_are_found(audit, data_folder):
    train = pl.read_csv(data_folder / "bench/subj/train.csv.gz")
    assert not audit(train, against=data_folder / "bench/subj/test.csv.gz").keys() & {
        "giveaway_cues",
        "shifted_cues",
    }
    flipped = np.random.default_rng(0).random(len(train)) < 0.05
    suspects = audit(
        train.with_columns(label=(train["label"] == "objective") ^ pl.Series(flipped))
    )["likely_wrong_labels"]["rows"]
    assert sum(flipped[row["row"] - 1] for row in suspects[:100]) >= 70
