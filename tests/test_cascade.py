"""A cascade routes each text by its own merits, is saved whole, and can be built and adapted."""

import json
import pickle
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import easy_rows, sentence

import heedful
from heedful.data.corpus import Inputs
from heedful.families.loading import read_manifest
from heedful.inference.bands import Band
from heedful.predictors.cascade import Cascade, cascade_bundle
from heedful.predictors.passages import sentences_of
from heedful.predictors.saved import SavedModel
from heedful.storage import bundle as storage
from heedful.storage.bundle import Bundle, open_model

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

KIND = "Thank you very much for writing this helpful article about the history of the garden."
RUDE = "You are a stupid idiot and everybody who has ever worked with you knows that."
GERMAN = "Vielen Dank für diesen hilfreichen Artikel über die Geschichte des Gartens."
TURKISH = "Bu akşam arkadaşlarımla birlikte sinemaya gitmek istiyorum, sen de gelir misin?"
LONG = " ".join([KIND] * 12 + [RUDE] + [KIND] * 12)
TEXTS = [KIND, RUDE, GERMAN, TURKISH, f"{KIND} Du bist wirklich ein dummes Schwein.", "", LONG]


def changed(bundle, **values):
    other = Bundle(bundle.files)
    other.manifest = replace(read_manifest(bundle), **values).to_json()
    return other


@pytest.fixture(scope="module")
def stages():
    """The built-in model, and a copy with other scores, shorter windows and more languages."""
    quick = open_model("builtin:toxicity")
    manifest = read_manifest(quick)
    careful = changed(
        quick,
        rules=tuple(replace(rule, bias=(0.0, rule.bias[1] - 1)) for rule in manifest.rules),
        inference=manifest.inference | {"window": 40},
        language=None,
        languages=("en", "de"),
    )
    return quick, careful


@pytest.fixture(scope="module")
def cascade(stages):
    heads = SavedModel(stages[1]).heads
    bands = [Band(0.3 if head.name == "toxicity" else 0.99, None) for head in heads]
    return Cascade(cascade_bundle(*stages, bands), threads=1)


def test_only_sure_english_texts_are_settled_and_each_row_has_one_stages_scores(cascade):
    found = cascade.assess(Inputs(TEXTS))
    assert found.decided_by.tolist() == ["quick", *["careful"] * 6]
    assert found.foreign.tolist() == [text == TURKISH for text in TEXTS]
    quick, careful = (own.assess(Inputs(TEXTS)) for own in (cascade.quick, cascade.careful))
    np.testing.assert_array_equal(found.probabilities[0], quick.probabilities[0])
    np.testing.assert_array_equal(found.probabilities[1:-1], careful.probabilities[1:-1])
    assert (careful.foreign == found.foreign).all()
    alone = [cascade.probabilities(Inputs([text]))[0] for text in TEXTS]
    np.testing.assert_array_equal(alone, found.probabilities)


def test_a_flag_is_settled_only_above_its_band(stages, cascade):
    bands = [Band(0.3, 0.6), *[Band(0.99, 0.99)] * (len(cascade.bands) - 1)]
    trusting = heedful.Model(cascade_bundle(*stages, bands))
    assert trusting.decided_by([RUDE, KIND]).tolist() == ["quick", "quick"]
    assert trusting.decided_by([]).tolist() == []


def test_the_careful_stage_reads_only_the_doubtful_windows(cascade, monkeypatch):
    read, score = [], cascade.careful.probabilities
    monkeypatch.setattr(
        cascade.careful, "probabilities", lambda own: (read.extend(own.texts), score(own))[1]
    )
    found = cascade.probabilities(Inputs([LONG]))
    assert 0 < len(read) < 5
    assert any(RUDE in window for window in read)
    np.testing.assert_allclose(found[0, :2], score(Inputs([LONG]))[0, :2], atol=0.02)

    read.clear()
    cascade.probabilities(Inputs([LONG.replace(RUDE, GERMAN), " ".join([GERMAN] * 9)]))
    assert any(GERMAN in window and "garden" in window for window in read)
    assert " ".join([GERMAN] * 9) in read  # with no window to skip, a text is read whole


def test_the_worst_sentence_counts_by_its_odds_and_is_explained(stages, cascade):
    threat, bands = "I will kill you.", [Band(0.01, None)] * len(cascade.bands)
    text, at = Inputs([f"{KIND} {KIND} {threat} {KIND}"]), cascade.head_index("threat")
    column = cascade.slices[at].start + 1
    plain, reading = (
        Cascade(cascade_bundle(*stages, bands, sentence_odds=odds)) for odds in (None, 0.5)
    )
    alone = cascade.careful.probabilities(Inputs([threat]))[0, column]
    found = reading.probabilities(text)[0, column]
    assert found / (1 - found) == pytest.approx(0.5 * alone / (1 - alone))
    assert found > plain.probabilities(text)[0, column]
    assert reading.focus(text, at).part.texts == [threat]
    assert plain.bundle.manifest["cascade"]["version"] == 1


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.text("ab .!?\n。é", max_size=300), max_size=4))
def test_sentences_point_into_their_texts(texts):
    cut = sentences_of(Inputs([*texts, f"{KIND} {KIND} Go away."]))
    assert cut.inputs.texts[-1] == "Go away."
    for sentence_, row, start in zip(cut.inputs.texts, cut.rows, cut.starts, strict=True):
        if row < len(texts):
            assert texts[row].startswith(sentence_, start) and "\n" not in sentence_


def test_an_explanation_is_that_of_the_stage_that_decided(cascade):
    for text, name in ((KIND, "quick"), (RUDE, "careful")):
        found = heedful.Model(cascade).explain(text)
        expected = heedful.Model(getattr(cascade, name)).explain(text)
        assert (found.decided_by, found.passage) == (name, None)
        assert (found.tokens, found.probability) == (expected.tokens, expected.probability)
    assert "Decided by: careful" in str(found)


@pytest.mark.parametrize("middle", [RUDE, KIND])
def test_a_text_past_the_limit_is_explained_by_its_worst_window(cascade, middle):
    text = " ".join([KIND] * 170 + [middle] + [KIND] * 170)
    model = heedful.Model(cascade)
    found = model.explain(text, label=1)
    assert found.probability == model.predict_proba([text])[0, 1]
    assert all(text[token.start : token.end] == token.text for token in found.tokens)
    assert found.passage == (found.tokens[0].start, found.tokens[-1].end)
    strongest = max(found.tokens, key=lambda token: token.contribution)
    assert (strongest.text in ("stupid", "idiot")) == (middle == RUDE)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: '<div lang="de" title="ein schöner Beitrag">' + text.replace(" ", "<br>"),
        lambda text: text.encode().decode("latin-1"),
        lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    ],
    ids=["tags", "mojibake", "entities"],
)
def test_routing_and_passages_see_the_mended_text(cascade, spoil):
    # The word in capitals is only mended on the evidence of the first, many windows earlier.
    texts = [*TEXTS, f"{KIND} Ты идиот.", f"“{KIND}”", f"It’s so. {LONG.replace(RUDE, 'IDIOTÓ')}"]
    plain, found = (cascade.assess(Inputs(own)) for own in (texts, list(map(spoil, texts))))
    for own, expected in zip(found, plain, strict=True):
        np.testing.assert_array_equal(own, expected)
    model, text = heedful.Model(cascade), spoil(f"It’s so. {LONG}")
    explained, expected = model.explain(text), model.explain(f"It’s so. {LONG}")
    assert [t.contribution for t in explained.tokens] == [t.contribution for t in expected.tokens]
    assert "idiot" in [text[token.start : token.end] for token in explained.tokens]


def test_a_stage_of_the_first_text_rules_still_reads_tags(stages, cascade):
    versions = replace(read_manifest(stages[1]).versions, text_pipeline=1)
    mixed = Cascade(cascade_bundle(stages[0], changed(stages[1], versions=versions), cascade.bands))
    tagged = Inputs([f"<b>{RUDE}</b>"])
    np.testing.assert_array_equal(mixed.probabilities(tagged), mixed.careful.probabilities(tagged))
    assert heedful.Model(mixed).explain(tagged.texts[0]).tokens[0].text == "<"


def test_copies_keep_their_scores(cascade, run, tmp_path):
    folder, texts = tmp_path / "cascade", tmp_path / "texts.csv"
    heedful.Model(cascade).save(folder)
    pl.DataFrame({"text": [KIND, RUDE, GERMAN, LONG]}).write_csv(texts)
    run("threshold", folder, texts, "--budget", "0.25", "-o", tmp_path / "strict")
    strict = heedful.load(tmp_path / "strict")
    expected = heedful.Model(cascade).predict_proba(TEXTS)
    for copy in (heedful.load(folder), strict, pickle.loads(pickle.dumps(strict))):
        np.testing.assert_array_equal(copy.predict_proba(TEXTS), expected)
    rows = run("predict", tmp_path / "strict", texts).rows
    assert [row["decided_by"] for row in rows] == ["quick", "careful", "careful", "careful"]
    assert [row["prediction_toxicity"] for row in rows].count("1") == 1
    assert strict._predictor.version != cascade.version
    assert "## Bands" in (tmp_path / "strict/README.md").read_text()
    # The stages share every file here, and the folder holds each once.
    assert not list(folder.glob("careful.*"))


def test_earlier_releases_refuse_it(cascade, tmp_path, monkeypatch):
    later = Bundle(cascade.bundle.files)
    later.manifest = cascade.bundle.manifest | {"cascade": {"version": 3}}
    with pytest.raises(heedful.HeedfulError, match=r"version 3.*Upgrade heedful"):
        heedful.Model(later)
    cascade.bundle.write(tmp_path / "cascade")
    monkeypatch.setattr(storage, "FORMAT", 1)
    with pytest.raises(heedful.HeedfulError, match=r"format \d.*Upgrade heedful"):
        heedful.load(tmp_path / "cascade")


def test_a_built_in_cascade_holds_only_the_files_that_the_package_lacks(
    stages, cascade, tmp_path, monkeypatch
):
    careful = changed(stages[1])
    careful.files["categories.json"] += b" "  # the name of one of the quick stage's files
    bundle = cascade_bundle(stages[0], careful, cascade.bands)
    storage.write_builtin(bundle, tmp_path / "both")
    held = {path.name for path in (tmp_path / "both").iterdir()}
    assert held == {"manifest.json", "README.md", "careful.categories.json"}
    monkeypatch.setattr(storage, "BUILTIN", tmp_path)
    assert open_model("builtin:both").identity == bundle.identity


@pytest.fixture(scope="module")
def own_models():
    def trained(rows, **options):
        texts, labels = easy_rows(rows, **options)
        return heedful.train({"text": texts, "label": labels}, model="ngram")

    return trained(24), trained(200), trained(20, labels=("a", "b"))


def test_two_of_a_users_models_are_joined_and_measured_on_other_rows(own_models, run, tmp_path):
    quick, careful, _ = own_models
    quick.save(tmp_path / "quick")
    careful.save(tmp_path / "careful")
    texts = pl.DataFrame({"text": easy_rows(2000, seed=1)[0], "forum": ["a", "b"] * 1000})
    texts.write_csv(tmp_path / "texts.csv")
    paths = [tmp_path / name for name in ("quick", "careful", "texts.csv")]
    printed = run("cascade", *paths, "-o", tmp_path / "both", "--by", "forum", "--json").out
    found = json.loads(printed)
    assert found["held_out"] and found["chosen_on"] + found["measured_on"] == 2000
    new, both = easy_rows(2000, seed=2)[0], heedful.load(tmp_path / "both")
    passed = (both.decided_by(new) == "careful").mean()
    assert 0 < found["passed_on"]["low"] < passed < found["passed_on"]["high"] < 1
    assert (quick.predict(new) == careful.predict(new)).mean() < 0.97
    assert (both.predict(new) == careful.predict(new)).mean() > 0.98
    assert "other rows" in (tmp_path / "both/README.md").read_text()

    with pytest.warns(heedful.HeedfulWarning, match="none is held out"):
        small = heedful.cascade(quick, careful, texts.head(50), html=tmp_path / "report.html")
    assert "flatter" in str(small)
    assert "flatter" in (tmp_path / "report.html").read_text()
    assert small.to_frame("bands")["head"].to_list() == ["label"]


def test_models_that_cannot_be_joined_are_refused(own_models, cascade):
    quick, _, lettered = own_models
    for first, second, message in [
        (quick, lettered, "same labels.*'not rude', 'rude'.*'a', 'b'"),
        (quick, "builtin:toxicity", "same heads.*'label'.*'toxicity'"),
        (cascade, quick, "cannot be a stage"),
        (cascade.quick, cascade.careful, "No text is surely in the language"),
    ]:
        with pytest.raises(heedful.HeedfulError, match=message):
            heedful.cascade(first, second, {"text": [GERMAN]})


def house_rows(head, count=240):
    """The house rule is against talk of roses."""
    source = random.Random(0)
    topics = [source.choice(["rose", "finger"]) for _ in range(count)]
    texts = [f"I think that we should write about {sentence(source, own)}" for own in topics]
    return {"text": texts, head: [int(topic == "rose") for topic in topics]}


@pytest.mark.usefixtures("few_reference_texts")
def test_adapting_gives_both_stages_the_new_head_and_settles_nothing_new(cascade, tmp_path):
    parent = heedful.Model(cascade)
    rows = house_rows("toxicity")
    config = {"min_dev_rows": 0, "dev_fraction": 0.5}  # quicker than folds
    once = heedful.train(rows, start_from=parent, label="toxicity", config=config)
    once.save(folder := tmp_path / "once")
    twice = heedful.train(house_rows("roses"), start_from=folder, label="roses", config=config)
    assert (once.predict(rows["text"]) == rows["toxicity"]).mean() > 0.95
    assert "quick" in once.decided_by(rows["text"])
    # Only the band of the replaced head passed this text on.
    rude = "I think that we should write about the finger, you stupid finger idiot"
    assert parent.decided_by([rude]).tolist() == ["careful"]
    texts = [*TEXTS[:-1], rude, *rows["text"]]
    for model in (once, twice):
        settled = model.decided_by(texts) == "quick"
        assert (parent.decided_by(texts)[settled] == "quick").all()
        quick, careful = (
            heedful.Model(own).predict_proba(texts, head="threat")
            for own in (cascade.quick, cascade.careful)
        )
        expected = np.where(settled[:, None], quick, careful)
        np.testing.assert_allclose(model.predict_proba(texts, head="threat"), expected, atol=1e-6)
        assert model._predictor.languages == ("en", "de")
