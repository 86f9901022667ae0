import json

import pytest
import spacy
from toy import easy_rows

import heedful
from heedful.text.tagger import open_tagger
from heedful.text.tokeniser import default_tokeniser
from pretraining.tagger import accuracies


@pytest.mark.parametrize(
    ("tagset", "tags"),
    [("universal", "PRON AUX PART VERB DET ADJ NOUN PUNCT"), ("penn", "PRP VBP RB VB DT JJ NN .")],
)
def test_both_tagsets(tagset, tags):
    tokens = default_tokeniser()(["They don't book a cheap book."])
    assert open_tagger("builtin").tag(tokens, tagset).tolist() == tags.split()


def test_accuracy_on_the_treebank(data_folder):
    assert accuracies(open_tagger("builtin"), data_folder)["EWT test, universal"] >= 0.93


def test_a_spacy_tagger_is_used_and_its_version_checked(tmp_path, vectors):
    pipeline = spacy.blank("xx")
    ruler = pipeline.add_pipe("attribute_ruler")
    ruler.add([[{}]], {"POS": "X"})
    ruler.add([[{"LOWER": "awful"}]], {"POS": "INTJ"})
    pipeline.to_disk(tmp_path / "tagger")
    config = {"min_dev_rows": 0, "min_steps": 0, "epochs": 3, "learning_rate": 0.02}
    classifier = heedful.TextClassifier(
        "pac-tfidf-word", tagger=f"spacy:{tmp_path / 'tagger'}", vectors=vectors, config=config
    )
    classifier.fit(*easy_rows(200)).save(tmp_path / "model")
    assert [
        token.category for token in heedful.load(tmp_path / "model").explain("so Awful").tokens
    ] == ["X", "INTJ"]

    meta = tmp_path / "tagger/meta.json"
    meta.write_text(json.dumps({**json.loads(meta.read_text()), "version": "9.0.0"}))
    with pytest.raises(heedful.HeedfulError, match=r"9\.0\.0 is installed"):
        heedful.load(tmp_path / "model")
