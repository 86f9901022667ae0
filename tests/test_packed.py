"""Lists and columns whose texts go to the kernels from where they lie."""

import gc
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heedful
from heedful import HeedfulError, limits
from heedful.data.in_memory import inputs_from
from heedful.packed.arrow import packed_column
from heedful.packed.texts import PackedTexts, packed_strings
from heedful.text.tokeniser import encode

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

TEXTS = ["you idiot", "", "  ", "<b>Thank you</b> for the lovely café 🙂", "exactly 12 b"] * 20


def in_chunks(texts, kind):
    """Each is cut from a longer array, so it starts at an offset."""
    half = len(texts) // 2
    parts = texts[:half], [], texts[half:]
    return pa.chunked_array([pa.array(["before the start", *own], kind)[1:] for own in parts])


FORMS = {
    "list": list,
    "polars": lambda texts: pl.Series(["before the start", *texts], dtype=pl.String)[1:],
    "string": lambda texts: in_chunks(texts, pa.string()),
    "large string": lambda texts: in_chunks(texts, pa.large_string()),
    "string view": lambda texts: in_chunks(texts, pa.string_view()),
}
CONTAINERS = FORMS | {
    "arrow array": pa.array,
    "arrow table": lambda texts: pa.table({"text": texts}),
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "pandas": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "pandas frame": lambda texts: pd.DataFrame({"text": texts}, dtype=pd.ArrowDtype(pa.string())),
}


@pytest.fixture(scope="module")
def model():
    return heedful.load("builtin:toxicity", threads=1)


@pytest.mark.parametrize("form", FORMS)
@given(
    st.lists(st.text(max_size=20) | st.text(" \t\x1c\x85\u2028\u3000", max_size=2), min_size=1),
    st.slices(8),
)
def test_packed_texts_act_as_a_list(form, texts, rows):
    whole = (packed_strings if form == "list" else packed_column)(FORMS[form](texts))
    packed, plain = whole[rows], texts[rows]
    assert list(packed) == plain == list(pickle.loads(pickle.dumps(packed)))
    assert whole[-1] == texts[-1] and whole[np.int64(0)] == texts[0]
    assert packed.blank_count() == sum(not text.strip() for text in plain)
    assert [part.tolist() for part in encode(packed)] == [part.tolist() for part in encode(plain)]


def test_a_blank_is_what_python_calls_one():
    characters = [chr(point) for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000]
    spaces = [own for own in characters if own.isspace()]
    assert packed_strings(characters).blank_count() == len(spaces)
    assert packed_strings(spaces).blank_count() == len(spaces)


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_is_packed_and_scores_alike(container, model):
    given = CONTAINERS[container](TEXTS)
    assert type(inputs_from(given, packed=True).texts) is PackedTexts
    expected = np.tile(model.predict_proba(TEXTS[:5]), (20, 1))
    np.testing.assert_array_equal(model.predict_proba(given), expected)


def test_an_arrow_column_is_not_copied_and_lives_as_long_as_it_is_needed():
    before = pa.total_allocated_bytes()
    column = pa.chunked_array([TEXTS])
    data, _ = packed_column(column).encoded()
    assert data.ctypes.data == column.chunk(0).buffers()[2].address
    del column
    gc.collect()
    assert pa.total_allocated_bytes() > before and data.tobytes().decode() == "".join(TEXTS)
    del data
    assert pa.total_allocated_bytes() <= before


def test_a_list_may_change_after_it_is_packed():
    texts = [f"text {number}" for number in range(100)]
    packed = packed_strings(texts)
    texts[:] = [f"other {number}" for number in range(1000)]
    assert packed[99] == "text 99"


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_missing_text_is_refused_by_its_position(container, model):
    with pytest.raises(HeedfulError, match="at position 100, where a string is expected"):
        model.predict(CONTAINERS[container]([*TEXTS, None]))


@pytest.mark.parametrize("make", [list, pa.array, pl.Series])
def test_numbers_and_bytes_are_refused(make, model):
    for value in (1, b"a"):
        with pytest.raises(HeedfulError, match="at position 0"):
            model.predict(make([value] * 100))


def test_half_a_surrogate_pair_is_scored_and_bad_utf8_is_never_read(model):
    cut = "cut \ud83d"
    assert model.predict_proba([*TEXTS, cut])[-1, 1] == model.predict_proba([cut])[0, 1]
    with pytest.raises(UnicodeDecodeError):
        model.predict(pa.array([b"\xf7"] * 100).view(pa.string()))


def test_the_limit_counts_characters_and_not_bytes(model, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 50)
    assert len(model.predict([*TEXTS, "é" * 50])) == 101
    with pytest.raises(HeedfulError, match="Position 101: the text has 51 characters"):
        model.predict(pl.Series([*TEXTS, "é" * 50, "e" * 51]))
