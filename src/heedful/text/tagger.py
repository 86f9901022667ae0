"""Part-of-speech taggers: the one in the package, and spaCy's for other languages."""

import re
import threading
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from heedful.errors import HeedfulError, needs_extra
from heedful.storage.bundle import Bundle, shipped
from heedful.text.keys import word_keys
from heedful.text.tokens import Tokens

BUCKETS = 1 << 17
WEIGHTS_FILE, TAGS_FILE, _SPACY_FILE = "tagger.safetensors", "tagger.json", "spacy.json"
_DIGITS = re.compile("[0-9]+")
_TOKENS_AT_ONCE = 1 << 11  # so that the work on them stays in the cache


class Tagger(Protocol):
    def tag(self, tokens: Tokens, tagset: str) -> np.ndarray:
        """The name of each token's tag."""

    def save(self, bundle: Bundle) -> None: ...


def open_tagger(name: str, bundle: Bundle | None = None) -> Tagger:
    """A tagger by name; with a bundle, the one that was saved in it."""
    if name == "builtin":
        return BuiltinTagger(bundle or shipped(WEIGHTS_FILE, TAGS_FILE))
    if name.startswith("spacy:"):
        saved = bundle.json(_SPACY_FILE) if bundle else {"pipeline": name.removeprefix("spacy:")}
        return SpacyTagger(saved["pipeline"], saved.get("version"))
    raise HeedfulError(f"There is no tagger {name!r}. Choose builtin or spacy:MODEL.")


class BuiltinTagger:
    """A linear model over a window of words. Its integer weights give the same tags anywhere."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        tags, stored = bundle.json(TAGS_FILE), bundle.arrays(WEIGHTS_FILE)
        self.usual_tags: dict[str, str] = tags["usual"]
        self._names = {tagset: np.array(tags[tagset], object) for tagset in ("universal", "penn")}
        self._pairs = np.array(tags["pairs"])  # the universal and Penn tags that occur together
        self._weights = np.zeros((BUCKETS, len(tags["universal"]) + len(tags["penn"])), np.int8)
        self._weights.ravel()[np.cumsum(stored["gaps"], dtype=np.int64)] = stored["values"]

    def tag(self, tokens: Tokens, tagset: str) -> np.ndarray:
        features = tagging_features(tokens, self.usual_tags)
        universal = self._pairs[:, 0]
        penn = len(self._names["universal"]) + self._pairs[:, 1]
        best = np.empty(len(features), np.int64)
        for start in range(0, len(features), _TOKENS_AT_ONCE):
            part = slice(start, start + _TOKENS_AT_ONCE)
            scores = self._weights[features[part]].sum(axis=1, dtype=np.int16)
            best[part] = (scores[:, universal] + scores[:, penn]).argmax(axis=1)
        return self._names[tagset][self._pairs[best, int(tagset == "penn")]]

    def save(self, bundle: Bundle) -> None:
        bundle.copy_from(self._bundle, WEIGHTS_FILE, TAGS_FILE)


def tagging_features(tokens: Tokens, usual_tags: Mapping[str, str]) -> np.ndarray:
    """A row of buckets for each token."""
    words = [_DIGITS.sub("0", word) for word in tokens.words]
    position = np.arange(len(tokens.word_ids))
    first, last = (
        np.repeat(ends, tokens.lengths) for ends in (tokens.bounds[:-1], tokens.bounds[1:])
    )

    # Each NumPy call costs more than a short text's arithmetic, so the calls are few.
    places = position + np.arange(-2, 3)[:, None]
    places[(places < first) | (places >= last)] = len(position)
    edge = np.array([99], np.uint64)

    def near(values: np.ndarray, offset: int) -> np.ndarray:
        return np.concatenate((values, edge))[places[offset + 2]]

    forms = [
        *words,
        *(usual_tags.get(w) or w[-2:] for w in words),
        *(w[-size:] for size in (1, 2, 3, 4) for w in words),
        *(w[:size] for size in (1, 3) for w in words),
    ]
    word, usual, *parts = word_keys(forms).reshape(8, len(words))[:, tokens.word_ids]
    ending, opening = parts[:4], parts[4:]
    shape = (3 * tokens.kinds + tokens.cases).astype(np.uint64)
    before, after = near(usual, -1), near(usual, 1)
    templates = [
        *[(values,) for values in (word, usual, *ending, *opening)],
        *[(near(values, offset),) for values in (word, usual) for offset in (-2, -1, 1, 2)],
        (near(ending[2], -1),),
        (near(ending[2], 1),),
        (shape, usual),
        (shape, near(shape, -1), near(shape, 1)),
        (near(word, -1), word),
        (word, near(word, 1)),
        (before, word),
        (word, after),
        (before, usual),
        (usual, after),
        (near(word, -1), usual),
        (usual, near(word, 1)),
        (before, after),
        (near(usual, -2), before),
        (after, near(usual, 2)),
    ]
    features = np.empty((len(position), len(templates)), np.int32)
    for start in range(0, len(position), _TOKENS_AT_ONCE):
        part = slice(start, start + _TOKENS_AT_ONCE)
        features[part] = _hashed([[values[part] for values in own] for own in templates]).T
    return features


def _hashed(templates: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """[templates, tokens] buckets. Each template's hash starts from its number."""
    numbers = np.arange(1, len(templates) + 1, dtype=np.uint64)
    states = np.repeat(numbers[:, None], len(templates[0][0]), axis=1)
    for depth in range(max(map(len, templates))):
        rows = [row for row, parts in enumerate(templates) if len(parts) > depth]
        state, parts = states[rows], np.array([templates[row][depth] for row in rows])
        mixed = (state << np.uint64(20)) ^ (state >> np.uint64(29)) ^ parts
        states[rows] = mixed * np.uint64(0x9E3779B97F4A7C15)
    return (states >> np.uint64(40)) % np.uint64(BUCKETS)


class SpacyTagger:
    """Tags heedful's own tokens with a spaCy pipeline, which the model does not carry."""

    def __init__(self, pipeline: str, version: str | None) -> None:
        self._name = pipeline
        self._pipeline = load_spacy(pipeline, ["parser", "ner", "lemmatizer"])
        self._version, self._lock = self._pipeline.meta["version"], threading.Lock()
        if version not in (None, self._version):
            raise HeedfulError(
                f"This model was trained with {pipeline} {version}, and {self._version} is "
                "installed, whose tags differ. Install that version, or retrain."
            )

    def tag(self, tokens: Tokens, tagset: str) -> np.ndarray:
        from spacy.tokens import Doc

        # Folded words with their capitals back, so that equivalent spellings get equal tags.
        cased = (str.lower, str.capitalize, str.upper)
        pairs = zip(tokens.word_ids.tolist(), tokens.cases.tolist(), strict=True)
        words = [cased[case](composed(tokens.words[word])) for word, case in pairs]
        spans = zip(tokens.bounds[:-1], tokens.bounds[1:], strict=True)
        with self._lock:
            docs = self._pipeline.pipe(Doc(self._pipeline.vocab, words[a:b]) for a, b in spans)
            fine = tagset == "penn"
            tags = [t.tag_ if fine and t.tag_ else t.pos_ or t.tag_ for doc in docs for t in doc]
        if tags and not any(tags):
            raise HeedfulError(
                f"The spaCy pipeline {self._name} has no tagger. Choose one that has."
            )
        return np.array(tags, object)

    def save(self, bundle: Bundle) -> None:
        bundle.add_json(_SPACY_FILE, {"pipeline": self._name, "version": self._version})


def composed(word: str) -> str:
    return unicodedata.normalize("NFC", word).encode("utf-8", "replace").decode()


def load_spacy(pipeline: str, exclude: list[str]) -> Any:
    with needs_extra("spacy", f"spacy:{pipeline}"):
        import spacy
    try:
        return spacy.load(pipeline, exclude=exclude)
    except OSError:
        raise HeedfulError(
            f"spaCy cannot find {pipeline!r}. Run: python -m spacy download {pipeline}"
        ) from None
