"""A saved model keeps its versions, is read by them, and does not depend on training's settings."""

import json

import numpy as np
import pytest
from stored.pinned import STORED, restore
from toy import easy_rows

import heedful
from heedful.compiled.compiling import kernel
from heedful.families.loading import read_manifest
from heedful.families.released import with_inference
from heedful.families.table import MODELS, family_of, settings_from
from heedful.inference import manifest
from heedful.storage.bundle import Bundle
from heedful.text import versions
from heedful.text.scan_kernel import scan_texts

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

TEXTS = ["the soup is awful,again!", "lovely!this song", "so (stupid)"]


@kernel
def scan_at_spaces(data, bounds, presplit, blanks, characters, scanned):
    scan_texts(data, bounds, True, blanks, characters, scanned)


def upgrade(monkeypatch):
    """Pretends to be a release with a later format, whose rules split texts only at spaces."""
    formats_read = []

    def read_format_99(stored):
        formats_read.append(99)
        return manifest.READERS[1](stored)

    monkeypatch.setitem(versions.VERSIONS, 3, versions.TextRules(scan_at_spaces))
    monkeypatch.setitem(manifest.READERS, 99, read_format_99)
    monkeypatch.setattr("heedful.storage.bundle.FORMAT", 99)
    monkeypatch.setattr("heedful.storage.bundle.PLAIN_FORMAT", 99)
    monkeypatch.setattr(manifest, "__version__", "9.0.0")
    return formats_read


def versions_of(folder):
    stored = json.loads((folder / "manifest.json").read_text())
    return stored["format"], stored["text_pipeline"], stored["heedful"]


def rewritten(folder, destination, change):
    bundle = Bundle.read(folder)
    change(bundle.manifest)
    bundle.write(destination)
    return destination


def test_copies_keep_their_versions_and_their_scores(monkeypatch, run, easy_file, tmp_path):
    old = restore(STORED / "format-1/fast", tmp_path / "old")
    head, before = next(iter(heedful.load(old).predict_heads(TEXTS).items()))
    formats_read = upgrade(monkeypatch)
    heedful.load(old).save(tmp_path / "saved")
    run("threshold", old, easy_file, "--budget", "0.2", "-o", tmp_path / "thresholded")
    texts, labels = easy_rows(60)
    adapting = heedful.TextClassifier(config={"start_from": str(old)})
    adapting.fit(texts, {"another": labels}).save(tmp_path / "adapted")
    for copy in ("old", "saved", "thresholded", "adapted"):
        assert versions_of(tmp_path / copy) == (1, 1, "0.1.0")
        after = heedful.load(tmp_path / copy).predict_proba(TEXTS, head=head)
        np.testing.assert_array_equal(after, before)
    assert not formats_read

    # Had a copy been stamped with the new versions, the new rules would have moved its scores.
    stamped = rewritten(old, tmp_path / "stamped", lambda own: own.update(text_pipeline=3))
    assert np.abs(heedful.load(stamped).predict_proba(TEXTS) - before).max() > 1e-3


def test_a_new_model_gets_the_new_versions_and_is_read_by_them(monkeypatch, ngram_folder, tmp_path):
    def tokens(folder):
        return [token.text for token in heedful.load(folder).explain("awful,again").tokens]

    formats_read = upgrade(monkeypatch)
    heedful.TextClassifier("ngram").fit(*easy_rows(60)).save(tmp_path / "new")
    assert versions_of(tmp_path / "new") == (99, 3, "9.0.0")
    assert tokens(tmp_path / "new") == ["awful,again"]
    assert tokens(ngram_folder) == ["awful", ",", "again"]
    assert formats_read
    monkeypatch.undo()
    with pytest.raises(heedful.HeedfulError, match=r"format 99.*Upgrade heedful"):
        heedful.load(tmp_path / "new")


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored.update(text_pipeline=3),
        lambda stored: stored["inference"].update(a_later_switch=True),
    ],
)
def test_a_model_that_needs_a_later_release_says_so(change, ngram_folder, tmp_path):
    with pytest.raises(heedful.HeedfulError, match="Upgrade heedful"):
        heedful.load(rewritten(ngram_folder, tmp_path / "later", change))


def test_scores_do_not_depend_on_trainings_settings(ngram_folder, tmp_path):
    def rename(stored):
        stored["settings"] = {"model": "since-renamed", "window_in_words": 1, "cleaning": "gone"}

    renamed = heedful.load(rewritten(ngram_folder, tmp_path / "renamed", rename))
    expected = heedful.load(ngram_folder).predict_proba(TEXTS)
    np.testing.assert_array_equal(renamed.predict_proba(TEXTS), expected)


def test_a_released_model_opens_when_one_of_its_settings_is_no_longer_taken(tmp_path):
    old = restore(STORED / "format-1/svm", tmp_path / "old")
    retired = rewritten(old, tmp_path / "retired", lambda own: own["settings"].update(retired=1))
    assert read_manifest(Bundle.read(retired)).settings["retired"] == 1
    expected = heedful.load(old).predict_proba(TEXTS)
    np.testing.assert_array_equal(heedful.load(retired).predict_proba(TEXTS), expected)


@pytest.mark.parametrize("name", json.loads((STORED / "release-0.1.0/settings.json").read_text()))
def test_the_releases_settings_are_read_as_training_would_save_them_now(name):
    released = json.loads((STORED / "release-0.1.0/settings.json").read_text())[name]
    stored, settings = with_inference({"settings": released}), settings_from(released)
    assert stored["family"] == family_of(settings).name
    assert MODELS[name].family.inference(**stored["inference"]) == settings.for_inference()
