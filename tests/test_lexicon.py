import pytest
from hypothesis import given
from hypothesis import strategies as st

from heedful import HeedfulError
from heedful.data.lexicon_file import read_lexicon
from heedful.text.lexicon import Lexicon
from heedful.text.tokeniser import default_tokeniser


def found(entries, text):
    lexicon = Lexicon(entries, default_tokeniser())
    flags = lexicon.as_flags(lexicon.hits(default_tokeniser()([text])))
    return [
        "".join(name for name, hit in zip(lexicon.categories, row, strict=True) if hit)
        for row in flags
    ]


def test_terms_match_whole_words_in_any_case():
    entries = [("Ass", "a"), ("shut  UP", "b"), ("up", "c")]
    assert found(entries, "class ASS #ass shut it, Shut up") == [
        "",
        "a",
        "a",
        "",
        "",
        "",
        "b",
        "bc",
    ]


phrases = st.lists(st.sampled_from(["aa", "bb", "cc"]), min_size=1, max_size=3)


@given(
    st.lists(phrases, min_size=1, max_size=4),
    st.lists(st.sampled_from(["aa", "bb", "cc"]), max_size=8),
)
def test_matching_agrees_with_a_plain_search(terms, words):
    covered = {
        at + step
        for term in terms
        for at in range(len(words))
        if words[at : at + len(term)] == term
        for step in range(len(term))
    }
    hits = found([(" ".join(term), "x") for term in terms], " ".join(words))
    assert {at for at, hit in enumerate(hits) if hit} == covered


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "bad.txt",
            "\ufeff# a comment\r\nIdiot\r\n\r\nshut up  # why\r\n#tag",
            [("Idiot", "bad"), ("shut up", "bad"), ("#tag", "bad")],
        ),
        ("a.csv", 'Our list\nCategory;Term\nx;"a; b"\ny;c\n', [("a; b", "x"), ("c", "y")]),
        ("a.tsv", "fool\tinsult\nplease\tcourtesy\n", [("fool", "insult"), ("please", "courtesy")]),
        ("a.txt", "good\t1.9\t0.9\nbad\t-2.5\t0.6\n", [("good", "positive"), ("bad", "negative")]),
    ],
)
def test_lexicon_files(name, content, expected, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert read_lexicon(tmp_path / name) == expected


def test_an_empty_lexicon_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("# nothing\n")
    with pytest.raises(HeedfulError, match="has no terms"):
        read_lexicon(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "categories"),
    [
        ("lex-sks/word_all.txt", 1),
        ("lex-hurtlex/hurtlex_EN.tsv", 17),
        ("lex-vader/vader_lexicon.txt", 2),
        ("lex-surge-profanity/profanity_en.csv", 11),
    ],
)
def test_published_lexicons(name, categories, data_folder):
    entries = read_lexicon(data_folder / "raw" / name)
    assert len(Lexicon(entries, default_tokeniser()).categories) == categories
    assert found(entries, "the bitch")[1]


@given(
    st.binary(max_size=40) | st.text('ab #/,;"\t\r\n-1.é', max_size=40).map(str.encode),
    st.sampled_from(["txt", "csv", "json"]),
)
@pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")
def test_any_bytes_give_a_lexicon_or_a_clear_error(tmp_path_factory, content, suffix):
    path = tmp_path_factory.getbasetemp() / f"fuzz-lexicon.{suffix}"
    path.write_bytes(content)
    try:
        entries = read_lexicon(path)
    except HeedfulError as error:
        assert path.name in str(error)
        return
    tokens = default_tokeniser()([term for term, _ in entries])
    assert Lexicon(entries, default_tokeniser()).hits(tokens).all()
