"""What each part adds: the parts above a frozen encoder learn, with one of them left out.

Training the whole encoder for each part and seed would take a day of one core.
"""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from pretraining.moderation.encoding import encode, kept_subwords, open_features
from pretraining.moderation.examples import Examples
from pretraining.moderation.heads import HEADS
from pretraining.moderation.lessons import lesson
from pretraining.moderation.network import DEVICE, PackedEncoder, Reader, on_device, pretrained
from pretraining.moderation.training import LabelLoss, batches, fit, optimiser_of

PARTS = ("nothing", "sharing", "lexicon", "category weights", "model-written rows")
SEEDS, STEPS, BATCH_SIZE, LEARNING_RATE = 3, 700, 64, 3e-3
_LONGEST_DEV_ROW = 160  # letters
_FOREIGN = ("beep", "cold", "germeval18", "kmhas", "mpold", "roman-urdu", "told-br")
_DEV_ROWS = {
    **dict.fromkeys(("jigsaw", "dynahate", "rtp-lx"), 1_400),
    **dict.fromkeys(("gahd", "reddit-identity"), 600),
    **dict.fromkeys(_FOREIGN, 150),
}


class StoredStates(nn.Module):
    """Stands in for the frozen encoder, which then reads each row only once."""

    def __init__(self, examples: Examples, kept: np.ndarray) -> None:
        super().__init__()
        reader = Reader(PackedEncoder(pretrained(kept)), examples).eval()
        self.width = reader.net.encoder.width
        self._slots = torch.zeros(len(examples.subwords), dtype=torch.long, device=DEVICE)
        places, states = [], []

        def store(_: nn.Module, given: tuple[Tensor, ...], found: Tensor) -> None:
            _, at, mask = given
            places.append(at[mask > 0])
            states.append(found[mask > 0])

        reader.net.encoder.register_forward_hook(store)
        reader.log_odds(np.arange(len(examples)))
        self._states = torch.cat(states)
        self._slots[torch.cat(places)] = on_device(np.arange(len(self._states)))

    def plan(self, lengths: np.ndarray) -> None:
        """Stored states need no packing."""

    def forward(self, subwords: Tensor, places: Tensor, mask: Tensor) -> Tensor:
        return self._states[self._slots[places]]


def ablate(folder: Path) -> list[dict[str, object]]:
    """The scores on dev rows of a run for each part and seed."""
    train = lesson(pl.read_parquet(folder / "teaching.parquet"), 0)
    short = pl.read_parquet(folder / "rows.parquet").filter(
        pl.col("text").str.len_chars() <= _LONGEST_DEV_ROW, split="dev"
    )
    short = short.sample(fraction=1, shuffle=True, seed=0)
    parts = [short.filter(source=source).head(count) for source, count in _DEV_ROWS.items()]
    examples = encode(open_features(folder), pl.concat([train, *parts], how="diagonal"))
    chosen, dev = np.split(np.arange(len(examples)), [len(train)])
    states = StoredStates(examples, kept_subwords(folder))
    runs = []
    for seed in range(SEEDS):
        for part in PARTS:
            reader = _trained_without(part, seed, states, examples, chosen)
            runs.append({"without": part, "seed": seed, "scores": _dev_scores(reader, dev)})
    return runs


def _trained_without(
    part: str, seed: int, states: StoredStates, examples: Examples, rows: np.ndarray
) -> Reader:
    """Without sharing, the sets' own labels are not learned, and the experts have no gate."""
    torch.manual_seed(seed)
    reader = Reader(
        states,
        examples,
        lexicon=part != "lexicon",
        gate=part != "sharing",
        category_weights=part != "category weights",
    )
    loss = LabelLoss(examples, np.append(np.ones(len(HEADS)), part != "sharing"))
    if part == "model-written rows":
        rows = rows[~examples.within("model-written", "model-labelled")[rows]]
    plan = batches(np.resize(rows, STEPS * BATCH_SIZE), BATCH_SIZE, seed)
    fit(reader, optimiser_of(reader, (0, LEARNING_RATE)), plan, loss)
    return reader


def _dev_scores(reader: Reader, rows: np.ndarray) -> dict[str, float]:
    """AUC on rows that people labelled, and how many posts about a group score over a half."""
    examples = reader.examples
    log_odds, labels = reader.log_odds(rows), examples.labels[rows]

    def auc(head: str, source: str, truth: str | None = None, over: float = 0.5) -> float:
        given = labels[:, (*HEADS, "own").index(truth or head)]
        known = examples.within(source)[rows] & ~np.isnan(given)
        return float(roc_auc_score(given[known] > over, log_odds[known, HEADS.index(head)]))

    about_groups = log_odds[examples.within("reddit-identity")[rows]]
    worst = about_groups[:, [HEADS.index("toxicity"), HEADS.index("hate")]].max(axis=1)
    return {
        "Jigsaw, toxicity": auc("toxicity", "jigsaw"),
        "DynaHate": auc("hate", "dynahate"),
        "GAHD": auc("hate", "gahd"),
        "Seven sets in other languages": float(
            np.mean([auc("toxicity", source, "own") for source in _FOREIGN])
        ),
        "RTP-LX, violence": auc("threat", "rtp-lx", "own", 0.74),
        "RTP-LX, sexual content": auc("sexually_explicit", "rtp-lx", over=0.74),
        "Posts about groups, flagged": float((worst > 0).mean()),
    }
