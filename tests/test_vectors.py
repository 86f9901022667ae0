import gzip
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import spacy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from tokenizers import Tokenizer, models, pre_tokenizers
from toy import easy_rows

from heedful import HeedfulError
from heedful.features.tfidf import Tfidf
from heedful.features.vector_files import read_vector_file
from heedful.features.vector_sources import open_vectors
from heedful.text.tokeniser import default_tokeniser

GLOVE = "the 1 2\n. . . 3 4\nCafé -0.5 1e1\n"
EXPECTED = [("the", [1, 2]), (". . .", [3, 4]), ("Café", [-0.5, 10])]
BINARY = b"3 2\n" + b"".join(
    f"{w.replace(' ', '_')} ".encode() + np.array(v, "<f4").tobytes() + b"\n" for w, v in EXPECTED
)


def entries(path):
    return [(word.replace("_", " "), vector.tolist()) for word, vector in read_vector_file(path)]


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        ("3 2\r\n" + GLOVE.replace("\n", " \r\n")).encode("utf-8-sig"),
        gzip.compress(GLOVE.encode(), mtime=0),
        BINARY,
    ],
)
def test_vector_files(content, tmp_path):
    (tmp_path / "v").write_bytes(content)
    assert entries(tmp_path / "v") == EXPECTED


def test_a_file_of_an_archive_can_be_chosen(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("a.txt", GLOVE)
        archive.writestr("b.txt", "x 1")
    assert entries(tmp_path / "v.zip" / "a.txt") == EXPECTED
    with pytest.raises(HeedfulError, match=r"holds 'a.txt', 'b.txt'"):
        entries(tmp_path / "v.zip")


@pytest.mark.parametrize("line", ["short 1", "bad 1 x", "huge 1 nan", "long 0.1 0.2 0.3"])
def test_a_broken_line_is_named(line, tmp_path):
    (tmp_path / "v").write_text(GLOVE + line, "utf-8")
    with pytest.raises(HeedfulError, match="line 4"):
        entries(tmp_path / "v")


@pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")
@given(
    st.text("a12.- \n\t\x00e", max_size=30).map(str.encode)
    | st.binary(max_size=30).map(lambda tail: b"1 2\n" + tail)
)
def test_any_bytes_give_vectors_or_a_clear_error(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "fuzz.vec").write_bytes(content)
    try:
        assert len({len(vector) for _, vector in entries(path)}) == 1
    except HeedfulError as error:
        assert "fuzz.vec" in str(error)


def test_the_cap_keeps_training_words_and_then_the_commonest(tmp_path):
    (tmp_path / "v.txt").write_text("".join(f"w{rank} {rank} 1\n" for rank in range(1, 101)))
    kept = open_vectors(str(tmp_path / "v.txt"), ["w90"], megabytes=16.5e-6)
    assert kept.words == ["w1", "w2", "w3", "w90"]
    assert kept.look_up(["#w90", "w50"], "zero").tolist() == [[90, 1], [0, 0]]
    assert not np.array_equal(*kept.look_up(["w50", "w51"], "hashed"))


def test_a_hugging_face_folder_gives_subwords(tmp_path):
    tokenizer = Tokenizer(
        models.WordPiece({"[UNK]": 0, "un": 1, "##kind": 2, "rose": 3}, unk_token="[UNK]")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    safetensors.numpy.save_file(
        {"embeddings.word_embeddings.weight": np.eye(4, dtype="f4")}, tmp_path / "model.safetensors"
    )
    unkind, unknown, rose, emoji = open_vectors(str(tmp_path), [], 1).look_up(
        ["unkind", "zzz", "rose", "🌹"], "zero"
    )
    assert (unkind > 0).tolist() == [False, True, True, False]
    assert not unknown.any()
    np.testing.assert_array_equal(emoji, rose)


def test_spacy_vectors(tmp_path):
    pipeline = spacy.blank("xx")
    pipeline.vocab.set_vector("Hola", np.array([1, 2], "f4"))
    pipeline.to_disk(tmp_path)
    assert open_vectors(f"spacy:{tmp_path}", [], 1).look_up(["hola"], "zero").tolist() == [[1, 2]]


def test_real_glove_lines(data_folder):
    assert [
        len(v) for _, v in entries(data_folder / "derived/glove.twitter.27B.100d.head.txt.gz")
    ] == [100] * 500


def test_tfidf_equals_scikit_learns():
    texts = [text.replace(" a ", " ") for text in easy_rows(50)[0]]
    theirs = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\S+").fit_transform(texts)
    tokens = default_tokeniser()(texts)
    np.testing.assert_allclose(
        Tfidf.fit(tokens, 10_000, True)(tokens).toarray(), theirs.toarray(), atol=1e-6
    )
