"""`accurate`'s network, on an encoder that packs rows of any length side by side."""

import heapq
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from heedful.families.accurate.net import Batch, Net
from heedful.families.accurate.settings import AccurateSettings
from pretraining.moderation.examples import Examples
from pretraining.moderation.heads import HEADS
from pretraining.moderation.recipe import ENCODER

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_LANE = 224  # subwords, about; attention costs more in longer lanes
_UNKNOWN_CATEGORY = 1
_FOCUS, _SHARPNESS = 64, 4

torch.backends.cuda.enable_cudnn_sdp(False)  # it would plan anew for every shape


def in_half_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda")


def on_device(array: np.ndarray) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(DEVICE, non_blocking=True) if DEVICE.type == "cuda" else tensor


def pretrained(kept: np.ndarray) -> Any:
    """The encoder with only these rows of its vocabulary."""
    model = AutoModel.from_pretrained(ENCODER, dtype=torch.float32, add_pooling_layer=False)
    table = model.get_input_embeddings().weight.detach()
    model.set_input_embeddings(nn.Embedding.from_pretrained(table[torch.from_numpy(kept).long()]))
    model.config.vocab_size = len(kept)
    return model


class PackedEncoder(nn.Module):
    """Batches can then be drawn at random, with no time spent on padding."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.width = model, model.config.hidden_size

    def plan(self, lengths: np.ndarray) -> None:
        """Places the next batch's rows: the longest first, each in the emptiest lane."""
        lanes = [(0, lane) for lane in range(-(-int(lengths.sum()) // _LANE))]
        places = np.empty((len(lengths), 2), np.int64)
        for row in np.argsort(-lengths).tolist():
            places[row] = filled, lane = lanes[0]
            heapq.heapreplace(lanes, (filled + int(lengths[row]), lane))
        self._shape = len(lanes), -(-max(lanes)[0] // 8) * 8
        self._starts = on_device(places[:, 1] * self._shape[1] + places[:, 0])

    def forward(self, subwords: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        rows, steps = (torch.arange(size, device=DEVICE) for size in mask.shape)
        room = self._shape[0] * self._shape[1]
        places = self._starts[:, None] + steps
        written = torch.where(mask > 0, places, room)  # padding goes to a spare place

        def packed(values: Tensor) -> Tensor:
            lanes = values.new_zeros(room + 1).index_put_((written,), values.expand_as(written))
            return lanes[:room].view(self._shape)

        owner = packed(rows[:, None] + 1)
        apart = owner[:, None, :, None] != owner[:, None, None, :]
        kind = torch.bfloat16 if torch.is_autocast_enabled(DEVICE.type) else torch.float32
        states = self.model(
            input_ids=packed(subwords),
            position_ids=packed(steps),
            token_type_ids=torch.zeros_like(owner),
            attention_mask=apart.to(kind) * -1e4,
        ).last_hidden_state
        return (
            states.flatten(0, 1).index_select(0, places.flatten() % room).unflatten(0, mask.shape)
        )


class FocusingNet(Net):
    """Pools by attention, since a mean lets many polite words drown one line of abuse."""

    def __init__(self, settings: AccurateSettings, encoder: Any, **sizes: Any) -> None:
        super().__init__(settings, encoder, **sizes)
        self.focus = nn.Sequential(
            nn.Linear(encoder.width, _FOCUS), nn.Tanh(), nn.Linear(_FOCUS, 1, bias=False)
        )
        nn.init.zeros_(self.focus[2].weight)  # so it starts as the mean

    def shares(self, h: Tensor, mask: Tensor) -> Tensor:
        # Written this way, the weights keep their names in the export, for restoring.py.
        scores = (self.focus[:2](h.flatten(0, 1)) * self.focus[2].weight).sum(1).view_as(mask)
        self.last_shares = torch.softmax(_SHARPNESS * scores + 1e4 * (mask - 1), 1)
        return self.last_shares


class Reader(nn.Module):
    """Scores rows of `examples`. The heads are its first task, and each set's label is another."""

    def __init__(
        self, encoder: Any, examples: Examples, *, lexicon: bool = True, **parts: bool
    ) -> None:
        super().__init__()
        self._lexicon = lexicon
        self.net = FocusingNet(
            AccurateSettings(model="accurate", **parts),
            encoder,
            categories=int(examples.category_count),
            lexicon=len(examples.lexicon_categories) * lexicon,
            outputs=(2 * len(HEADS), *[2] * len(examples.sources)),
        )
        with torch.no_grad():  # most texts are harmless
            self.net.towers.bias[1 : 2 * len(HEADS) : 2] = -2.5
        self.to(DEVICE)
        self.examples = examples
        self._arrays = [
            on_device(array.astype(np.int64))
            for array in (examples.subwords, examples.categories, examples.lexicon_categories)
        ]

    def forward(self, rows: np.ndarray) -> Tensor:
        """The log-odds of the heads, and then of each row's own label."""
        examples, (subwords, categories, classes) = self.examples, self._arrays
        lengths = examples.lengths[rows].astype(np.int64)
        self.net.encoder.plan(lengths)
        columns = np.stack([examples.starts[rows], lengths, examples.source[rows]])
        starts, sizes, source = on_device(columns)[:, :, None]
        steps = torch.arange(lengths.max(), device=DEVICE)
        at = starts + steps * (steps < sizes)
        categories = categories[at] * (steps < sizes)
        hits = categories[:, :, None] == classes
        if not self._lexicon:
            categories = categories.masked_fill(hits.any(2), _UNKNOWN_CATEGORY)
        # There are no contexts, so `segments` is free to carry each subword's place.
        with in_half_precision():
            pooled, _ = self.net.pool(Batch(subwords[at], at, categories, hits.float()))
        pooled = pooled.float()

        def log_odds(tasks: Tensor | None) -> Tensor:
            logits = self.net.towers(self.net.mix(pooled, tasks)[0])
            return logits[:, 1::2] - logits[:, ::2]

        own = log_odds(source[:, 0] + 1).gather(1, source + len(HEADS))
        return torch.cat([log_odds(None)[:, : len(HEADS)], own], 1)

    @torch.no_grad()
    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        self.eval()
        found = np.zeros((len(self.examples), len(HEADS) + 1), np.float32)
        in_order = rows[np.argsort(self.examples.lengths[rows], kind="stable")]
        for part in np.array_split(in_order, -(-len(rows) // 64)):
            found[part] = self(part).cpu().numpy()
        return found[rows]
