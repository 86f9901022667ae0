"""Rebuilds the vocabulary and pretrained trunk of `fast`: python -m pretraining.trunk DATA_FOLDER

The trunk learns, from the open pool's texts, to give two transformers' readings of each sentence,
VADER's scores, and the labels of abuse and emotion that people gave.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch.nn import functional as F
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from heedful.data.corpus import Inputs
from heedful.families.fast import net as fast
from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.pretrained import READOUT, TRUNK_FILE
from heedful.families.table import settings_from
from heedful.storage.bundle import ASSETS, Bundle
from heedful.text.pipeline import TextPipeline
from heedful.text.speller import PIECES_FILE
from heedful.text.tagger import open_tagger
from heedful.text.tokeniser import default_tokeniser
from heedful.text.vocabulary import VECTORS_FILE
from pretraining import vocabulary
from pretraining.moderation.rows import load_rows
from pretraining.pool import load_pool
from pretraining.teachers import MEANING_TEACHER, SENTIMENT_TEACHER, ask_teacher
from pretraining.trunk_rows import trunk_rows

_VIEW_WEIGHTS = {"web": 1, "subwords": 0.7, "meanings": 0.7, "valence": 0.25}
_VECTOR_SIZE = 256
# The teachers read the first rows. Each of those comes twice in an epoch.
_MEANING_ROWS, _SENTIMENT_ROWS = 35_000, 15_000
_EPOCHS, _BATCH_ROWS, _LEARNING_RATE = 7, 256, 4e-3
_LOSS_WEIGHTS = {"meaning": 12, "tone": 5, "sentiment": 5, "valence": 1, "labels": 0.5}
_STATE_SIZES = {"meaning": 160, "tone": 32}  # of the targets that are a teacher's states


def build_vocabulary(texts: Sequence[str], data: Path, pipeline: str, cache: Path) -> Bundle:
    web = vocabulary.word_vectors(pipeline)
    pieces = vocabulary.choose_pieces(texts, list(web))
    views = vocabulary.describe_pieces(pieces, web, vocabulary.valences(data), cache / "pieces")
    vectors = principal_components(views)
    scales = np.abs(vectors).max(axis=1) / 127
    names, tags = np.unique(usual_tags(pieces, texts), return_inverse=True)
    bundle = Bundle()
    bundle.add_json(PIECES_FILE, {"pieces": pieces, "tags": names.tolist()})
    rounded = np.rint(vectors / scales[:, None]).astype(np.int8)
    bundle.add_arrays(
        VECTORS_FILE, {"vectors": rounded, "scales": scales, "tags": tags.astype(np.uint8)}
    )
    return bundle


def principal_components(views: dict[str, np.ndarray]) -> np.ndarray:
    """The views side by side, reduced with the commoner pieces counting for more."""
    parts = []
    for name, weight in _VIEW_WEIGHTS.items():
        view = (
            views[name] - views[name].mean(axis=0)
            if views[name].ndim == 2
            else views[name][:, None]
        )
        parts.append(weight * view / np.sqrt((view**2).sum(axis=1).mean()))
    joined = np.hstack(parts)
    importance = 1 / np.sqrt(np.arange(len(joined)) + 500)
    directions = np.linalg.eigh((joined * importance[:, None]).T @ joined)[1][:, ::-1]
    vectors = joined @ directions[:, :_VECTOR_SIZE]
    return (vectors / vectors.std()).astype(np.float32)


def usual_tags(pieces: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Each piece's commonest tag in the pool; for one that is not there, its tag after "the"."""
    endings = [piece.replace("##", "zor") for piece in pieces]  # an ending needs a stem
    tokens = default_tokeniser()([*texts, *(f"the {word} ." for word in endings)])
    names, tags = np.unique(
        open_tagger("builtin").tag(tokens, "universal").astype(str), return_inverse=True
    )
    counts = np.zeros((len(tokens.words), len(names)))
    np.add.at(counts, (tokens.word_ids, tags), 1)
    usual = dict(zip(tokens.words, names[counts.argmax(axis=1)], strict=True))
    return np.array([usual.get(word, "X") for word in endings])


def lessons(rows: pl.DataFrame, cache: Path) -> tuple[list[str], dict[str, np.ndarray]]:
    """The texts that a teacher read or people labelled, and their targets, with NaN for none."""
    labelled = pl.any_horizontal(pl.exclude("text", "source").is_not_null())
    rows = rows.filter(labelled | (pl.int_range(pl.len()) < _MEANING_ROWS))
    texts = rows["text"].to_list()
    meaning = ask_teacher(MEANING_TEACHER, texts[:_MEANING_ROWS], cache / "meaning")
    judged = ask_teacher(SENTIMENT_TEACHER, texts[:_SENTIMENT_ROWS], cache / "sentiment")
    scores = map(SentimentIntensityAnalyzer().polarity_scores, texts)
    targets = {
        "meaning": _main_directions(meaning, _STATE_SIZES["meaning"]),
        "tone": _main_directions(judged[:, 2:], _STATE_SIZES["tone"]),
        "sentiment": 1 / (1 + np.exp((judged[:, :1] - judged[:, 1:2]) / 3)),
        "valence": np.array([(s["pos"], s["neg"], s["compound"] / 2 + 0.5) for s in scores]),
        "labels": rows.drop("text", "source").to_numpy(),
    }
    return texts, {
        name: np.pad(own, ((0, len(texts) - len(own)), (0, 0)), constant_values=np.nan)
        for name, own in targets.items()
    }


def _main_directions(states: np.ndarray, count: int) -> np.ndarray:
    """Principal components, half whitened so that the first few do not drown the others."""
    states = states - states.mean(axis=0)
    variances, directions = np.linalg.eigh(states.T @ states)
    return states @ (directions[:, -count:] / variances[-count:] ** 0.25)


def _as_posts(texts: Sequence[str]) -> list[str]:
    """Gives some texts the mentions, hashtags and links that the pool has too few of."""
    random, posts = np.random.default_rng(0), []
    for text, lots in zip(texts, random.random((len(texts), 4)), strict=True):
        mentions = (lots[0] < 0.1) + (lots[1] < 0.005) * random.integers(40)
        opening, space, last = text.rpartition(" ")
        last = "#" * int(lots[2] < 0.05 and last.isalpha()) + last
        link = " https://example.com/page" * int(lots[3] < 0.04)
        posts.append("@user " * int(mentions) + opening + space + last + link)
    return posts


def pretrain(texts: Sequence[str], targets: dict[str, np.ndarray]) -> Bundle:
    # Left to learn here, most category weights would stick at zero before a task had its say.
    settings = settings_from(
        {"vector_dropout": 0.05, "piece_dropout": 0.03, "category_weights": False}
    )
    texts = _as_posts(texts)
    features = PieceFeatures.fit(
        settings.for_inference(),
        TextPipeline(settings.for_inference(), (), own_tags=False),
        Inputs(texts),
    )
    pieces = features(Inputs(texts))
    firsts = pieces.windows.row_bounds[:-1]
    lengths = np.diff(pieces.texts.bounds)[firsts]
    wanted = {name: torch.from_numpy(values).float() for name, values in targets.items()}
    widths = [values.shape[1] for values in wanted.values()]

    torch.manual_seed(0)
    trunk = fast.Trunk(settings, features.sizes((), False))
    readout = torch.nn.Linear(2 * fast.CHANNELS, sum(widths))
    optimiser = torch.optim.AdamW(
        [*trunk.parameters(), *readout.parameters()], _LEARNING_RATE, weight_decay=0.05, fused=True
    )
    drawn = np.append(np.arange(len(texts)), np.flatnonzero(~np.isnan(targets["meaning"][:, 0])))
    steps, random = _EPOCHS * (len(drawn) // _BATCH_ROWS), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1 - step / steps)
    )
    for epoch in range(_EPOCHS):
        order = drawn[np.argsort(np.log(lengths[drawn]) + random.normal(0, 0.05, len(drawn)))]
        batches = np.array_split(order, len(drawn) // _BATCH_ROWS)
        totals = dict.fromkeys(wanted, 0.0)
        for rows in (batches[index] for index in random.permutation(len(batches))):
            arrays = pieces.batch(firsts[rows])
            pooled, _ = trunk(
                fast.Pieces(**{name: torch.from_numpy(a) for name, a in arrays.items()})
            )
            outputs = dict(zip(wanted, readout(pooled.flatten(1)).split(widths, 1), strict=True))
            losses = {name: _loss(name, outputs[name], wanted[name][rows]) for name in wanted}
            sum(_LOSS_WEIGHTS[name] * loss for name, loss in losses.items()).backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            totals = {
                name: totals[name] + loss.item() / len(batches) for name, loss in losses.items()
            }
        print(
            f"epoch {epoch + 1}:",
            {name: round(total, 4) for name, total in totals.items()},
            flush=True,
        )
    bundle, weights = Bundle(), trunk.state_dict() | {READOUT: readout.weight.detach()}
    bundle.add_arrays(TRUNK_FILE, {name: weight.numpy() for name, weight in weights.items()})
    return bundle


def _loss(name: str, output: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    known, wanted = ~wanted.isnan(), wanted.nan_to_num()
    if name in _STATE_SIZES:
        return ((1 - F.cosine_similarity(output, wanted)) * known[:, 0]).mean()
    losses = F.binary_cross_entropy_with_logits(output, wanted, reduction="none")
    return (losses * known).sum() / len(output)


def ship(bundle: Bundle) -> None:
    for name, content in bundle.files.items():
        (ASSETS / name).write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--vectors", default="en_core_web_lg", help="the spaCy pipeline, or its folder"
    )
    parser.add_argument("--cache", type=Path, default=Path(".cache/trunk"))
    parser.add_argument("--keep-vocabulary", action="store_true")
    arguments = parser.parse_args()
    data, cache = arguments.data, arguments.cache
    if not arguments.keep_vocabulary:
        texts = load_pool(data).filter(split="train")["text"].to_list()
        ship(build_vocabulary(texts, data, arguments.vectors, cache))
    torch.set_flush_denormal(True)
    ship(pretrain(*lessons(trunk_rows(load_rows(data), data), cache)))


if __name__ == "__main__":
    main()
