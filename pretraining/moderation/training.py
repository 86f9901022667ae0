"""The loop and the loss that the encoder and the ablations share."""

import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pretraining.moderation.examples import Examples
from pretraining.moderation.network import DEVICE, Reader, on_device
from pretraining.moderation.recipe import OFFSETS

# In the order of HEADS, and then a set's own label.
HEAD_WEIGHTS = np.array([1, 0.4, 0.5, 0.6, 0.5, 1, 1, 0.8, 0.5], np.float32)
_FOCUS_WEIGHT = 0.4
_WARM_UP = 0.025  # of the schedule


def batches(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """[steps, size] the rows in a random order, less the few that fill no batch."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    return shuffled[: len(rows) // size * size].reshape(-1, size)


def _balanced(examples: Examples, labels: np.ndarray) -> np.ndarray:
    """A set on hate says of only its calmest other rows that they are not toxic.

    Its hateful rows weigh less for that head in step, or its topics would come to seem toxic.
    """
    weights = np.ones_like(labels)
    for source in ("dynahate", "hatemoji", "hatexplain", "measuring-hate-speech"):
        rows = examples.within(source)
        answered = ~np.isnan(labels[rows & (labels[:, -1] == 0), 0])
        weights[rows & (labels[:, -1] > 0), 0] = answered.sum() / max(len(answered), 1)
    return weights


class LabelLoss:
    """Cross-entropy with the labels that a row has. `weights` is for each label."""

    def __init__(self, examples: Examples, weights: np.ndarray | float = 1.0) -> None:
        labels = examples.labels.astype(np.float32)
        weights = weights * _balanced(examples, labels)
        # What made a long text toxic may lie past its first window.
        doubtful = examples.cut[:, None] & (labels > 0.5)
        weights = weights * HEAD_WEIGHTS * ~np.isnan(labels) * np.where(doubtful, 0.5, 1)
        offsets = examples.by_source(OFFSETS, 0)[:, None]
        columns = np.nan_to_num(labels), weights, offsets, examples.cores
        self._columns = [on_device(column.astype(np.float32)) for column in columns]

    def __call__(self, reader: Reader, rows: np.ndarray) -> Tensor:
        labels, weights, offsets, cores = (column[on_device(rows)] for column in self._columns)
        loss = F.binary_cross_entropy_with_logits(
            reader(rows) + offsets, labels, weights, reduction="sum"
        )
        return (loss + _FOCUS_WEIGHT * _unfocused(reader.net.last_shares, cores)) / len(rows)


def _unfocused(shares: Tensor, cores: Tensor) -> Tensor:
    """A splice's abuse has a known place, so the attention is taught to go there."""
    places = torch.arange(shares.shape[1], device=DEVICE)
    inside = (places >= cores[:, :1]) & (places < cores[:, 1:])
    return -(torch.log((shares * inside).sum(1) + 1e-4) * inside.any(1)).sum()


def optimiser_of(reader: Reader, rates: tuple[float, float]) -> torch.optim.Optimizer:
    """The learning rates are the encoder's and the rest's."""
    named = [(name, w) for name, w in reader.named_parameters() if w.requires_grad]
    groups = [
        {"params": [w for name, w in named if (".encoder." in name) == inside], "peak": rate}
        for inside, rate in zip((True, False), rates, strict=True)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)


def fit(
    reader: Reader,
    optimiser: torch.optim.Optimizer,
    plan: np.ndarray,
    loss: LabelLoss,
    stretch: tuple[float, float] = (0, 1),
) -> None:
    """One step for each batch of `plan`, which is that `stretch` of the whole schedule."""
    reader.train()
    began, total, every = time.monotonic(), 0.0, max(len(plan) // 5, 1)
    progress = np.linspace(*stretch, len(plan) + 2)[1:-1]
    for step, (rows, done) in enumerate(zip(plan, progress.tolist(), strict=True), 1):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(done / _WARM_UP, 1 - done)
        cost = loss(reader, rows)
        cost.backward()
        nn.utils.clip_grad_norm_(reader.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        total += cost.detach()
        if step % every == 0:
            seconds = time.monotonic() - began
            print(f"{done:.0%}: loss {total / every:.4f}, {seconds:.0f} s", flush=True)
            total = 0.0


def save(value: object, path: Path) -> None:
    torch.save(value, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)
