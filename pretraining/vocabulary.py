"""The trunk's pieces, and what three open sources know about each."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import regex
import spacy
from transformers import AutoModel, AutoTokenizer

from heedful.text.spelling_kernel import CONTINUES
from heedful.text.tokeniser import default_tokeniser
from pretraining.teachers import ENCODER, ask_teacher

PIECES = 60_000
# Disguised words stay out, so that they are mended to their plain spelling.
_PLAIN = regex.compile(
    r"(?!.*(.)\1\1)(?:[a-z]{1,18}|n't|'(?:s|m|d|re|ve|ll))|\d{1,2}|(?:19|20)\d\d|\d00|[^a-z\d#]{1,4}|#"
)
_EMOJI = regex.compile(r"[\p{Emoji_Presentation}\p{Extended_Pictographic}]")


def word_vectors(pipeline: str) -> dict[str, np.ndarray]:
    """A spaCy pipeline's vectors by folded word, commonest first."""
    vocab = spacy.load(pipeline, exclude=["tok2vec", "tagger", "parser", "ner", "senter"]).vocab
    folded = default_tokeniser().fold_words([vocab.strings[key] for key in vocab.vectors.key2row])
    vectors: dict[str, np.ndarray] = {}
    for word, row in zip(folded, vocab.vectors.key2row.values(), strict=True):
        vectors.setdefault(word, np.asarray(vocab.vectors.data[row]))
    return vectors


def valences(data: Path) -> dict[str, float]:
    lines = (data / "raw/lex-vader/vader_lexicon.txt").read_text("utf-8").splitlines()
    words, scores = zip(*(line.split("\t")[:2] for line in lines), strict=True)
    return dict(zip(default_tokeniser().fold_words(words), map(float, scores), strict=True))


def choose_pieces(texts: Sequence[str], web_words: Sequence[str]) -> list[str]:
    """Whole words by their use on the web and in the pool, then the encoder's word endings."""
    tokens = default_tokeniser()(texts)
    in_texts = np.unique(tokens.text_ids * len(tokens.words) + tokens.word_ids) % len(tokens.words)
    counts = Counter(dict(zip(tokens.words, np.bincount(in_texts).tolist(), strict=True)))
    use = Counter({word: 1 / (rank + 10) for rank, word in enumerate(web_words)})
    for rank, (word, count) in enumerate(counts.most_common()):
        if count >= 4:
            use[word] += 1 / (rank + 10)
    encoder_pieces = [p for p in AutoTokenizer.from_pretrained(ENCODER).get_vocab() if p[0] != "["]
    endings = sorted(piece for piece in encoder_pieces if piece.startswith(CONTINUES))
    emoji = [
        c for c in map(chr, range(0x2000, 0x1FB00)) if _EMOJI.match(c) and unicodedata.name(c, "")
    ]
    emoticons = [word for word, count in counts.items() if word[0] in ":;=<" and count >= 2]
    needed = {*emoji, *emoticons, *(p for p in encoder_pieces if len(p) == 1)}
    use.update(dict.fromkeys(sorted(needed), 0))
    room = PIECES - len(endings) - len(needed) - 2
    plain = [w for w, _ in use.most_common() if _PLAIN.fullmatch(w) and " " not in w]
    chosen = needed | set([word for word in plain if word not in needed][:room])
    return ["[unknown]", "@user", *(w for w, _ in use.most_common() if w in chosen), *endings]


def describe_pieces(
    pieces: Sequence[str], web: dict[str, np.ndarray], valence: dict[str, float], cache: Path
) -> dict[str, np.ndarray]:
    """Several views of each piece, one row a piece in each."""
    names = [_in_words(piece) for piece in pieces]
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    inputs = AutoModel.from_pretrained(ENCODER).get_input_embeddings().weight.detach().numpy()
    split = tokenizer(names, add_special_tokens=False)["input_ids"]
    for row, piece in enumerate(pieces):
        if piece.startswith(CONTINUES):
            split[row] = [tokenizer.convert_tokens_to_ids(piece)]
    subwords = np.array([inputs[ids].sum(0) / np.sqrt(max(len(ids), 1)) for ids in split])
    meanings = ask_teacher(ENCODER, names, cache)

    # Where the web vectors lack a piece, a linear map from the encoder's views stands in.
    known = np.array([piece in web for piece in pieces])
    views = np.hstack([subwords, meanings / 6, np.ones((len(pieces), 1))])
    wanted = np.array([web[piece] for piece in pieces if piece in web])
    gram = views[known].T @ views[known] + np.eye(views.shape[1])
    on_web = views @ np.linalg.solve(gram, views[known].T @ wanted)
    on_web[known] = wanted
    feeling = [
        valence.get(piece, sum(valence.get(word, 0.0) for word in name.split()))
        for piece, name in zip(pieces, names, strict=True)
    ]
    return {
        "web": on_web.astype(np.float32),
        "subwords": subwords.astype(np.float32),
        "meanings": meanings,
        "valence": np.clip(feeling, -4, 4).astype(np.float32),
    }


def _in_words(piece: str) -> str:
    if len(piece) == 1 and _EMOJI.match(piece):
        return unicodedata.name(piece, piece).lower()
    return piece.removeprefix(CONTINUES) or piece
