"""What the encoder knows of words: the subwords that it keeps, and its lexicon."""

import json
import unicodedata

import numpy as np
import polars as pl
from polars import col
from tokenizers import Tokenizer

from heedful.data.lexicon_file import read_lexicon
from heedful.families.accurate.features import SubwordFeatures
from heedful.text.emoji import emoji_names
from heedful.text.tokeniser import default_tokeniser
from pretraining.moderation.heads import LANGUAGES
from pretraining.moderation.sets import MODEL_WRITTEN

SUBWORDS = 54_000
_SPECIAL = 4  # <s>, <pad>, </s> and <unk> come first
_COUNTED_ROWS = 16_000  # of each language
_SCRIPTS = ("LATIN", "CYRILLIC", "ARABIC", "DEVANAGARI", "CJK", "HIRAGANA", "KATAKANA", "HANGUL")
_FEWEST_USES, _ABUSIVE_SHARE = 12, 0.85


def pruned(features: SubwordFeatures, train: pl.DataFrame) -> tuple[Tokenizer, np.ndarray]:
    """A tokeniser of the most useful subwords, and each one's number in the whole vocabulary."""
    whole = features.subwords
    stored = json.loads(whole.to_str())
    pieces = stored["model"]["vocab"]

    def shares(texts: list[str]) -> np.ndarray:
        written = map("".join, features.written(features.pipeline.tokenise(texts)))
        encoded = whole.encode_batch_fast(list(written), add_special_tokens=False)
        counts = np.bincount(
            np.concatenate([e.ids for e in encoded]).astype(int), None, len(pieces)
        )
        return counts / counts.sum()

    # The pool has little of some languages, so the pieces' frequencies on the web count too.
    known_script = np.array([_in_known_script(piece) for piece, _ in pieces])
    use = 6 * np.exp([score for _, score in pieces]) * known_script
    use += 0.1 * shares(list(emoji_names().values()))
    for (lang,), rows in train.group_by("lang"):
        weight = 5 if lang == "en" else 1 if lang in LANGUAGES else 0.15
        count = min(len(rows), _COUNTED_ROWS * int(max(weight, 1)))
        use += weight * shares(rows["text"].sample(count, seed=0).str.head(400).to_list())
    # A word can be spelled out only if its single letters are kept.
    use[[len(piece) == 1 for piece, _ in pieces]] *= 20
    use[:_SPECIAL] = np.inf
    kept = np.sort(np.argsort(-use, kind="stable")[:SUBWORDS])
    stored["model"]["vocab"] = [[pieces[at][0], round(pieces[at][1], 3)] for at in kept]
    stored["added_tokens"] = [token for token in stored["added_tokens"] if token["id"] < _SPECIAL]
    return Tokenizer.from_str(json.dumps(stored)), kept


def _in_known_script(piece: str) -> bool:
    """The tokeniser takes accents off Latin letters, so pieces that have them are never met."""
    names = [unicodedata.name(letter, "") for letter in piece if letter.isalpha()]
    accented = any(name.startswith("LATIN") and " WITH " in name for name in names)
    return not accented and all(name.startswith(_SCRIPTS) for name in names)


def lexicon_of(train: pl.DataFrame) -> list[tuple[str, str]]:
    """The model-written terms, and as `abuse` the words that the pool has mostly in toxic rows."""
    written = read_lexicon(MODEL_WRITTEN / "lexicon.csv")
    # These sets have few harmless rows, so their topics would pass for abuse.
    one_sided = ["civil-spans", "civil-toxic", "dynahate", "hatexplain", "measuring-hate-speech"]
    rows = train.filter(~col("source").is_in(one_sided)).drop_nulls("toxicity")
    tokens = default_tokeniser()(rows["text"].str.head(300).to_list())
    uses = pl.DataFrame({"word": tokens.word_ids, "row": tokens.text_ids}).unique()
    toxic = (rows["toxicity"] > 0.5).to_numpy()[uses["row"]]
    counts, toxic_counts = (np.bincount(uses["word"], w, len(tokens.words)) for w in (None, toxic))
    abusive = (counts >= _FEWEST_USES) & (toxic_counts >= _ABUSIVE_SHARE * counts)
    mined = {tokens.words[at] for at in np.flatnonzero(abusive)} - {term for term, _ in written}
    return [*written, *((w, "abuse") for w in sorted(mined) if w.isalpha() and len(w) > 2)]
