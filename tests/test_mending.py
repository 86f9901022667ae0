"""Version 2 of the text rules: HTML and mojibake read as the plain text does."""

import unicodedata

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from test_tokeniser import FRAGMENTS, described, spans, words

import heedful
from heedful.storage.bundle import shipped
from heedful.text.cleaning import clean_as_sks
from heedful.text.tokeniser import Tokeniser, default_tokeniser

FIRST_VERSION = Tokeniser(shipped("characters.safetensors"), 1)
INLINE = ["<b>", "</B>", "<wbr/>", "<!-- a > b -->", "<a href='/x?a>b' download>", "<font size=2>"]
INLINE += ['<span\nclass="é" title="<b>">', "</span >", "<style>p {}</style>"]
BLOCKS = ["<br>", "<BR />", "</p><p>", "<li>", '<img src="a.png" alt="">']
SCRAPS = [*"<>/!-=\"' abÃÂâðÉß€™œ©¢\xa0\x80\x9d\ufffd\ud83d", "<b", "<br>", "<!--", "-->", "Ã©"]
plain_parts = st.lists(st.sampled_from([own for own in FRAGMENTS if own != "<"]), max_size=12)
scraps = st.lists(st.sampled_from([*SCRAPS, "<time>", "</time>", "<style>", "</style>", "&amp;"]))
scrappy_text = scraps.map("".join)


def mended(text):
    return default_tokeniser().mend([text]).texts[0]


def as_latin_1(text):
    return text.encode().decode("latin-1")


def as_windows_1252(text):
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())


misreadings = st.sampled_from([as_latin_1, as_windows_1252])


@pytest.mark.parametrize(
    ("html", "plain"),
    [
        ("shut<br>up<br>loser", "shut up loser"),
        ("what a <b>cl</b>own", "what a clown"),
        ("i<span></span>d<!-- x -->iot", "idiot"),
        ("<ul><li>one</li><li>two</li></ul>", "one two"),
        ("<table><tr><td>x</td> <td>y<td>z</table>", "x y z"),
        ('<a href="http://a.example/?b=1&amp;c" rel=nofollow>fool</a>', "fool"),
        ('<a href=\\"http://a.example\\">fool<br/></a>', "fool"),
        ("<!DOCTYPE html><html><body><h1>a</h1>b<script>if (a<b) c()</script>", "a b"),
        ("<details open><summary>so</summary><code>dumb</code></details>", "so dumb"),
        ("<p>1 &lt; 2 <3</p>", "1 < 2 <3"),
        ("<p>donâ€™t</p>", "don't"),
    ],
)
def test_html_reads_as_the_text_that_it_shows(html, plain):
    assert words(html) == words(plain)


@pytest.mark.parametrize(
    "text",
    [
        *["a < b", "a < b > c", "<3", "i <3 u >_<", "<insert name>", "<sarcasm>no</sarcasm>"],
        *["<i hate you>", "if a<b and c>d", "<user> at <time>, see <link>", "<script>", "<<b"],
        *["<!-- never closed", '<a href="never closed>', "&lt;b&gt;", "<https://a.example>"],
        *["<a@b.example>", "<:smile:12>", "<a:wave:12>", "List<String>", "<-- this -->"],
        *["NESTLÉ® CAFÉ’s", "„Fuß“ weiß… groß»", "« un café\xa0» ou là\xa0»", "“café…”", "né¬¬"],
        *["“IRMÃ” AMANHÃ… A MAÇÃ E A LÃ\xa0DELA", "É…É… É\xa0bom", "È\xa0vero", "está»—dijo"],
        *["Úžasný, PÍŠE, váš… NÍŽÍ…", "”HYVÄ” PÅ… Å…nei", "2×½ 3×£5 Ø¼ 5 Å²", "hâlâ…” HÂLÂ…"],
        *["SÃO PAULO", "Âge, Île, Ñandú", "a letra Ã e a letra Â", "ÞAÐ… það…”"],
    ],
)
def test_what_only_looks_like_html_or_mojibake_is_left_alone(text):
    assert mended(text) == text


@pytest.mark.parametrize("misread", [as_latin_1, as_windows_1252])
@pytest.mark.parametrize(
    "text",
    [
        *["you’re a 🤡", "you 𝐢𝐝𝐢𝐨𝐭", "❤️", "£5", "so\xa0dumb", "idiоt", "à toi", "Só", "Öl", "好"],
        *["imbécil", "GRÖSSE", "CAFÉ’s “Fuß”", "да", "Ты идиот", "你是个白痴", "أنت غبي", "คุณโง่"],
        *["się", "şey", "și", "Bạn thật ngu", "너는 바보야", "Είσαι", "אתה טיפש", "तुम"],
    ],
)
def test_mojibake_is_mended_even_twice_over(text, misread):
    assert mended(misread(text)) == mended(misread(misread(text))) == text


@pytest.mark.parametrize(
    ("broken", "plain"),
    [
        ("NESTLÉ® isnâ€™t naïve 🙂", "NESTLÉ® isn’t naïve 🙂"),
        ("â€œfoolâ€ and â€œclownâ€\ufffd", "“fool” and “clown”"),
        ("voilÃ  tout,Â donâ€™t", "voilà tout, don’t"),
    ],
)
def test_mojibake_is_mended_beside_true_text_and_with_bytes_lost(broken, plain):
    assert words(broken) == words(plain)


def test_offsets_point_into_the_original():
    text = "<p>é a <b>cl</b>own<br>youâ€™re ðŸ¤¡ &amp;</p>"
    assert spans(text) == ["é", "a", "cl</b>own", "you", "â€™re", "ðŸ¤¡", "&amp;"]


def test_mending_comes_before_the_cleaning_of_sks():
    text = "<b>RT</b> a</p>fool. ðŸ¤¡"
    tokens = default_tokeniser()([text], clean=clean_as_sks)
    assert tokens.of(0) == ["a", "fool", "🤡"]
    assert tokens.starts.tolist() == [10, 15, 21]


def test_a_text_that_came_split_keeps_a_token_for_each_category():
    assert default_tokeniser()(["cafÃ© <br>"], presplit=True).of(0) == ["cafe\u0301", "<br>"]


def test_the_first_version_mends_nothing():
    assert FIRST_VERSION(["<b>Ã©"]).of(0) == ["<", "b", ">", "a\u0303", "©"]


@given(plain_parts, st.data())
def test_inline_tags_vanish_and_blocks_part_words(parts, data):
    tags = [data.draw(st.sampled_from(["", *INLINE, *BLOCKS])) for _ in parts]
    html = "".join(tag + part for tag, part in zip(tags, parts, strict=True))
    plain = "".join(" " * (tag in BLOCKS) + part for tag, part in zip(tags, parts, strict=True))
    assert mended(html).split() == plain.split()


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="<")), misreadings)
def test_any_misread_text_is_mended_and_keeps_its_offsets(text, misread):
    text = "it’s " + " ".join(text)  # spaced, or it might hold mojibake already
    assume(mended(text) == text)
    own = [(word, misread(text[start:end]), kind) for word, start, end, kind in described(text)]
    broken = misread(text)
    assert [(word, broken[a:b], kind) for word, a, b, kind in described(broken)] == own


@given(st.lists(st.tuples(st.text("abcéèàçñãõäöüßåøðþâîúíý", min_size=1), st.data()), max_size=6))
def test_accented_words_and_their_punctuation_are_never_changed(drawn):
    endings = st.sampled_from([" ", ", ", "\xa0", "… ", "” ", "…” ", "» ", "\xa0» ", "’s ", "® "])
    text = "".join(f"t{word}{data.draw(endings)}" for word, data in drawn)
    assert mended(text) == text


@given(scrappy_text)
def test_a_text_reads_as_the_first_version_reads_its_mended_form(text):
    tokens, own = default_tokeniser()([text]), default_tokeniser().mend([text])
    first = FIRST_VERSION(own.texts)
    assert (tokens.of(0), tokens.cases.tolist()) == (first.of(0), first.cases.tolist())
    edges = [edge for span in zip(tokens.starts, tokens.ends, strict=True) for edge in span]
    assert edges == sorted(edges) and all(tokens.starts < tokens.ends)
    assert all(0 <= edge <= len(text) for edge in edges)
    assert mended(own.texts[0]) == own.texts[0]


@given(st.lists(scrappy_text, max_size=4))
def test_mending_ignores_batch_mates(texts):
    together = default_tokeniser()(texts)
    alone = [start for text in texts for _, start, _, _ in described(text)]
    assert [together.of(row) for row in range(len(texts))] == list(map(words, texts))
    assert together.starts.tolist() == alone


@given(st.text("a \u0301\u0323\u0334\u0344\u0345\u05b0\u0f73\u200b\u0903ǖ", max_size=40))
def test_marks_take_their_canonical_order(text):
    ordered = unicodedata.normalize("NFD", text.replace("\u200b", ""))
    assert words(text) == words(ordered)


def test_the_built_in_model_scores_and_explains_the_plain_text():
    model, plain = heedful.load("builtin:toxicity"), "you’re a clown, shut up 🤡"
    twins = [
        as_latin_1(plain),
        as_windows_1252(plain),
        "<p>you’re a <b>cl</b>own,</p>shut<br>up 🤡",
    ]
    # Enough rows for several runs of the kernels, and a text too long for their usual room.
    texts = [*twins * 400, *[plain] * 40, f"<!--{'-' * 70_000}-->{plain}"]
    assert np.ptp(model.predict_proba([plain, *texts])[:, 1]) == 0
    expected = [(own.contribution, own.attention) for own in model.explain(plain).tokens]
    for text in twins:
        found = model.explain(text)
        assert [(own.contribution, own.attention) for own in found.tokens] == expected
        assert [text[own.start : own.end] for own in found.tokens] == spans(text)
        assert (found.text, found.passage) == (text, None)
    assert model.explain("<p></p>").tokens == []
