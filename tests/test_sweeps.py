"""The sweeps of `fast`: their three forms, what they can learn, and the format that holds them."""

import json
import random

import numpy as np
import pytest
import torch
from stored.pinned import STORED, restore
from toy import easy_rows

import heedful
from heedful.compiled.compiling import kernel
from heedful.compiled.vector_kernel import sweep_rows
from heedful.families.fast.settings import GATE, OWN, SWEPT, VALUE
from heedful.families.fast.sweep import by_doubling, sweep
from heedful.storage.bundle import Bundle

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")


def piece_by_piece(roles, rows):
    outputs = torch.zeros(*rows.shape, 2, SWEPT)
    for side, places in enumerate([range(rows.shape[1]), reversed(range(rows.shape[1]))]):
        state = 0
        for at in places:
            role = roles[rows[:, at], side]
            passed = role[:, GATE] * state
            outputs[:, at, side], state = passed + role[:, OWN], passed + role[:, VALUE]
    return outputs.flatten(2)


@pytest.mark.parametrize("form", [sweep, by_doubling])
@pytest.mark.parametrize("length", [1, 2, 8, 9, 21])
def test_each_form_has_the_outputs_and_gradients_of_a_plain_loop(form, length):
    torch.manual_seed(length)
    roles = (2 * torch.rand(7, 2, 3, SWEPT) - 1).requires_grad_()
    rows, wanted = torch.randint(7, (3, length)), torch.randn(3, length, 2 * SWEPT)
    found, expected = (
        (outputs, *torch.autograd.grad(outputs, roles, wanted))
        for outputs in (form(roles, rows), piece_by_piece(roles, rows))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@kernel
def sweep_once(outputs, highest, roles, scales, pieces, marks, rows):
    sweep_rows(outputs, highest, roles, scales, pieces, marks, rows, len(rows), (0, 0))


def test_the_engines_sweeps_round_and_stop_at_the_largest_integer():
    source = np.random.default_rng(0)
    roles = source.integers(-124, 125, (5, 2, 3, SWEPT), np.int8)
    scales = source.integers(100, 200, (5, 2), np.int16)
    marks = source.integers(-5000, 5000, (4, 2, SWEPT), np.int16)
    pieces, rows = source.integers(5, size=9, dtype="u2"), source.integers(4, size=9, dtype="u4")
    expected = np.empty((9, 2, SWEPT), int)
    for side, places in enumerate([range(9), reversed(range(9))]):
        state = 0
        for at in places:
            own, value, gate = roles[pieces[at], side].astype(int)
            passed = (state * gate + 64) // 128
            expected[at, side] = passed + scales[pieces[at], OWN] * own + marks[rows[at], side]
            state = (passed + scales[pieces[at], VALUE] * value).clip(-(2**15), 2**15 - 1)
    assert expected.max() >= 2**15
    outputs, highest = np.empty(expected.shape, np.int16), np.empty((2, SWEPT), np.int16)
    sweep_once(outputs, highest, roles, scales, pieces, marks, rows)
    np.testing.assert_array_equal(outputs, expected.clip(0, 2**15 - 1))
    np.testing.assert_array_equal(highest, outputs.max(axis=0))


def far_apart(count, seed):
    """Both words are in every text, at least four apart, and the label is which comes first."""
    source, texts = random.Random(seed), []
    for row in range(count):
        gaps = [
            " ".join(source.choices(["a", "the", "and"], k=source.randint(3, 6))) for _ in "abc"
        ]
        first, second = ("cats", "dogs") if row % 2 else ("dogs", "cats")
        texts.append(f"{gaps[0]} {first} {gaps[1]} {second} {gaps[2]}")
    return texts, [row % 2 for row in range(count)]


@pytest.fixture(scope="module")
def ordered():
    config = {"min_dev_rows": 0, "min_steps": 100}
    return heedful.TextClassifier(config=config).fit(*far_apart(400, 0))


def test_it_learns_the_order_of_words_that_are_far_apart(ordered):
    assert ordered.score(*far_apart(200, 1)) > 0.95


def test_an_explanation_names_the_words_whose_order_decided(ordered):
    text = "the a and cats the a and the dogs a the and"
    tokens = ordered.explain(text).tokens
    assert max(tokens, key=lambda token: token.contribution).text in ("cats", "dogs")
    assert [text[token.start : token.end] for token in tokens] == text.split()


def test_a_new_model_is_in_a_format_that_earlier_releases_refuse(ordered, tmp_path):
    ordered.save(tmp_path / "new")
    assert Bundle.read(tmp_path / "new").manifest["format"] == 4


@pytest.mark.parametrize(("parent", "expected"), [("format-1/fast", 4), ("guided/model", 3)])
def test_an_earlier_model_moves_to_it_only_if_it_gains_the_new_layers(parent, expected, tmp_path):
    """A direct path reads today's pretrained layers, unless the parent has a path already."""
    texts, _ = easy_rows(120)
    (tmp_path / "codebook.csv").write_text("label,term\nyes,awful\nno,lovely\n")
    heedful.train(
        {"text": texts, "tone": [["no", "yes"]["awful" in text] for text in texts]},
        label="tone",
        start_from=restore(STORED / parent, tmp_path / "parent"),
        codebook=tmp_path / "codebook.csv",
        output=tmp_path / "adapted",
    )
    assert Bundle.read(tmp_path / "adapted").manifest["format"] == expected


def test_a_stored_model_keeps_its_scores(tmp_path):
    stored = json.loads((STORED / "swept/scores.json").read_text())
    model = heedful.load(restore(STORED / "swept/model", tmp_path / "model"))
    # Another processor may round a few of the 8-bit integers the other way.
    np.testing.assert_allclose(
        model.predict_proba(stored["texts"])[:, 1], stored["scores"], atol=5e-3
    )
