"""The multilingual encoder learns from the labels of every set, a lesson at a time."""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import nn

from pretraining.moderation.encoding import encode, kept_subwords, open_features, terms
from pretraining.moderation.examples import Examples
from pretraining.moderation.lessons import lesson
from pretraining.moderation.network import DEVICE, PackedEncoder, Reader, pretrained
from pretraining.moderation.noise import disguised
from pretraining.moderation.recipe import NOISY_SHARE, SPLICES
from pretraining.moderation.restoring import restored
from pretraining.moderation.splices import with_splices
from pretraining.moderation.training import LabelLoss, batches, fit, optimiser_of, save

BATCH_SIZE, LEARNING_RATES = 32, (1.2e-4, 5e-4)
# The lowest layers stay as they are. That saves a fifth of the time.
FROZEN_LAYERS = 4


def trainable(folder: Path) -> PackedEncoder:
    model = pretrained(kept_subwords(folder))
    for part in (model.embeddings, *model.encoder.layer[:FROZEN_LAYERS]):
        part.requires_grad_(False)
    for part in model.modules():
        if isinstance(part, nn.Dropout):  # few rows are met twice, and it is slow on a CPU
            part.p = 0
    return PackedEncoder(model)


def examples_of(folder: Path, number: int) -> Examples:
    rows = lesson(pl.read_parquet(folder / "teaching.parquet"), number)
    rows = disguised(rows, terms(folder), NOISY_SHARE, seed=number)
    return with_splices(encode(open_features(folder), rows), SPLICES, seed=number)


@torch.no_grad()
def start_from(reader: Reader, network: bytes) -> None:
    """The auxiliary tasks' gates and towers were not shipped, and start afresh."""
    own = reader.state_dict()
    for name, weight in restored(network).items():
        if ".encoder.layer." not in name or reader.get_parameter(name).requires_grad:
            own[name][: len(weight)] = weight


def teach_lesson(folder: Path, lessons: int, start: bytes | None) -> int:
    """Goes on from encoder.ckpt, and writes it again. Returns how many lessons are done."""
    checkpoint = folder / "encoder.ckpt"
    stored = torch.load(checkpoint, DEVICE) if checkpoint.exists() else {"done": 0}
    if (number := stored["done"]) >= lessons:
        return number
    examples = examples_of(folder, number)
    torch.manual_seed(number)
    reader = Reader(trainable(folder), examples)
    optimiser = optimiser_of(reader, LEARNING_RATES)
    if number:
        reader.load_state_dict(stored["reader"])
        optimiser.load_state_dict(stored["optimiser"])
    elif start:
        start_from(reader, start)
    plan = batches(np.arange(len(examples)), BATCH_SIZE, seed=number)
    print(f"Lesson {number + 1}: {plan.size} rows, {examples.lengths.sum()} subwords", flush=True)
    fit(reader, optimiser, plan, LabelLoss(examples), (number / lessons, (number + 1) / lessons))
    states = {"reader": reader.state_dict(), "optimiser": optimiser.state_dict()}
    save({**states, "done": number + 1, "rows": stored.get("rows", 0) + plan.size}, checkpoint)
    return number + 1


def train_encoder(folder: Path, lessons: int, start: bytes | None) -> None:
    """Writes encoder.pt. `start` is a shipped network, or None for the pretrained encoder."""
    while teach_lesson(folder, lessons, start) < lessons:
        pass
    (folder / "encoder.ckpt").rename(folder / "encoder.pt")
