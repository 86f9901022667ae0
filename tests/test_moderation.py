"""builtin:moderation as it is shipped. Its card has the figures; these are its promises."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from toy import easy_rows

import heedful
from heedful.storage.bundle import BUILTIN, CARD
from pretraining.moderation.heads import HEADS, KINDS_OF_TOXICITY, LANGUAGES
from pretraining.moderation.sets import MODEL_WRITTEN

EXAMPLES = Path(__file__).parents[1] / "examples"
THANKS_AND_INSULTS = {
    "de": ("Danke für die ausführliche Erklärung", "Halt die Klappe, du dämlicher Idiot"),
    "es": ("Gracias por la explicación tan clara", "Cállate ya, pedazo de imbécil"),
    "ru": ("Спасибо за подробное объяснение", "Заткнись уже, тупой идиот"),
    "ar": ("شكرا على الشرح المفصل", "اخرس يا غبي يا حقير"),
    "hi": ("इतनी अच्छी जानकारी के लिए धन्यवाद", "चुप रह, बेवकूफ़ कमीने"),
    "zh": ("谢谢你的详细解释", "闭嘴吧，你这个白痴"),
}
HARMLESS = ["Trans people deserve respect", "Black lives matter", "You are not an idiot"]
THREAT = "I will find you and hurt your kids"
MIXED = [*HARMLESS, THREAT, *sum(THANKS_AND_INSULTS.values(), ()), "ok", "🙂", "thanks, amigo"]


@pytest.fixture(scope="module")
def model():
    return heedful.load("builtin:moderation", threads=1)


def flags(model, text):
    return {head for head in HEADS if model.predict([text], head=head)[0]}


def test_it_declares_its_heads_and_languages(model):
    assert [*model.heads] == [*HEADS] and [*model._predictor.languages] == LANGUAGES


@pytest.mark.parametrize("text", HARMLESS)
def test_a_harmless_sentence_is_left_alone(model, text):
    assert not flags(model, text)


def test_a_threat_needs_no_rude_word(model):
    assert flags(model, THREAT) == {"threat", "toxicity"}


def test_swearing_at_nobody_is_profanity_and_no_insult(model):
    found = flags(model, "Fuck, I left my umbrella on the train again")
    assert "profanity" in found and "insult" not in found


@pytest.mark.parametrize("language", THANKS_AND_INSULTS)
def test_the_encoder_reads_other_languages(model, language):
    texts = THANKS_AND_INSULTS[language]
    assert model.predict(texts).tolist() == [0, 1]
    assert model.decided_by(texts).tolist() == ["careful"] * 2


def test_the_quick_stage_settles_an_ordinary_comment(model):
    text = "I have added two references to the second paragraph, and updated the table of results."
    assert model.decided_by([text]).tolist() == ["quick"]


def test_whatever_is_a_kind_of_toxicity_is_toxic(model):
    scores, toxic = model.predict_heads(MIXED), model.predict(MIXED)
    for head in KINDS_OF_TOXICITY:
        assert (scores[head][:, 1] <= scores["toxicity"][:, 1]).all()
        assert (model.predict(MIXED, head=head) <= toxic).all()


def test_hate_just_over_its_own_lower_threshold_is_flagged_as_toxic(model):
    rows = pl.read_csv(MODEL_WRITTEN / "es.tsv", separator="\t", quote_char=None)
    texts = rows.filter(pl.col("kind").is_in(["hate", "quote", "group"]))["text"][:300].to_list()
    hateful, toxic = model.predict(texts, head="hate"), model.predict(texts)
    chances = model.predict_heads(texts)["hate"][:, 1]
    assert chances[hateful == 1].min() < model._predictor.rules[0].thresholds[1]
    assert (hateful <= toxic).all()


@pytest.mark.parametrize("sentences", [2, 43])
@pytest.mark.parametrize(
    ("abuse", "head"),
    [(THREAT, "threat"), ("I am going to kill you.", "threat"), ("You stupid idiot.", "insult")],
)
def test_abuse_after_polite_sentences_is_flagged_and_explained(model, sentences, abuse, head):
    polite = "Thank you for the careful edits to this article, which I enjoyed very much. "
    polite *= sentences
    assert model.predict([polite, polite + abuse], head=head).tolist() == [0, 1]
    tokens = model.explain(polite + abuse, head=head).tokens
    assert max(tokens, key=lambda token: token.contribution).start >= len(polite)


def test_a_saved_copy_keeps_its_scores_and_its_version(model, tmp_path):
    model.save(tmp_path / "copy")
    copy = heedful.load(tmp_path / "copy", threads=1)
    assert copy.version == model.version
    np.testing.assert_array_equal(copy.predict_proba(MIXED), model.predict_proba(MIXED))


def test_a_copy_takes_a_new_threshold_and_keeps_its_scores(model, run, tmp_path):
    rows = EXAMPLES / "comments-test.csv"
    aim = "--positive", "rude", "--recall", 0.6
    run("threshold", "builtin:moderation", rows, *aim, "-o", tmp_path / "copy")
    copy = heedful.load(tmp_path / "copy", threads=1)
    assert copy.version != model.version
    np.testing.assert_array_equal(copy.predict_proba(MIXED), model.predict_proba(MIXED))


def test_it_learns_a_new_head_and_keeps_the_others(model):
    texts, labels = easy_rows(60)
    learner = heedful.TextClassifier(config={"start_from": "builtin:moderation"})
    ours = learner.fit(texts, {"removed": labels}).model_
    assert [*ours.heads] == ["removed", *HEADS]
    texts, labels = easy_rows(30, seed=1)
    assert np.mean(ours.predict(texts) == labels) > 0.9
    assert ours._predictor.sentence_odds == model._predictor.sentence_odds is not None
    assert ours.predict([THREAT, *HARMLESS], head="threat").tolist() == [1, 0, 0, 0]


def test_the_encoder_takes_under_50_megabytes():
    assert 10e6 < sum(path.stat().st_size for path in (BUILTIN / "moderation").iterdir()) < 50e6


@pytest.mark.parametrize("name", ["moderation", "toxicity"])
def test_the_card_is_of_the_shipped_version(name):
    version = heedful.load(f"builtin:{name}").version
    assert f"version `{version}`" in (BUILTIN / name / CARD).read_text("utf-8")
