"""`accurate`: PAC's category weights, and SKS's lexicon and gated experts, on an encoder's states.

Each part starts as a change of nothing, so the network starts as mean pooling and a linear layer.
B windows, L subwords, D numbers in a state.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heedful.families.accurate.encoder import Encoder
from heedful.families.accurate.settings import AccurateSettings
from heedful.training.nets import Output, hard_sigmoid

_HIDDEN, _EXPERTS = 64, 3


class Batch(NamedTuple):
    subwords: Tensor  # [B, L]
    segments: Tensor  # [B, L] context or text
    categories: Tensor  # [B, L] of the word that each subword is in; 0 on padding
    lexicon: Tensor  # [B, L, classes]
    tasks: Tensor | None = None  # [B] in training with several tasks


def _zeroed(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class Net(nn.Module):
    def __init__(
        self,
        settings: AccurateSettings,
        encoder: Encoder,
        *,
        categories: int,
        lexicon: int,
        outputs: tuple[int, ...],
    ) -> None:
        super().__init__()
        self.settings, self.encoder, self.outputs = settings, encoder, outputs
        width = encoder.width
        self.category_vectors = nn.Parameter(torch.zeros(categories, width))
        self.category_weights = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.ReLU(), _zeroed(_HIDDEN, categories)
        )
        self.lexicon_vectors = nn.Parameter(torch.zeros(lexicon, width))
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, _HIDDEN), nn.GELU(), _zeroed(_HIDDEN, width))
            for _ in range(_EXPERTS)
        )
        self.gates = _zeroed(width, len(outputs) * _EXPERTS)
        self.towers = nn.Linear(width, sum(outputs))

    def forward(self, batch: Batch) -> Output:
        pooled, w = self.pool(batch)
        mixed, g = self.mix(pooled, batch.tasks)
        logits = self.towers(mixed)
        return Output(
            logits[:, : self.outputs[0]] if batch.tasks is None else logits,
            category_weights=w,
            gate=g if self.settings.gate else None,
            features=mixed,
        )

    def pool(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """One vector for each window [B, D], and the weights of the categories."""
        mask = (batch.categories > 0).float()
        h = self.encoder(batch.subwords, batch.segments, mask)  # [B, L, D]
        shares = self.shares(h, mask)
        pooled, w = (shares[:, None] @ h)[:, 0], None  # [B, D]

        if self.settings.category_weights:
            w = hard_sigmoid(self.category_weights(pooled))  # [B, P] a half each, at first
            a = 2 * shares * w.gather(1, batch.categories)  # [B, L]
            pooled = (a[:, None] @ (h + F.embedding(batch.categories, self.category_vectors)))[:, 0]
        if len(self.lexicon_vectors):  # as in SKS, the whole text is marked for each class it holds
            hits = (batch.lexicon * mask[:, :, None]).amax(1)  # [B, classes]
            pooled = pooled + 4 * hits @ self.lexicon_vectors
        return F.dropout(pooled, self.settings.dropout, self.training), w

    def shares(self, h: Tensor, mask: Tensor) -> Tensor:
        """Each subword's share in its window's vector [B, L]."""
        return mask / mask.sum(1, keepdim=True)

    def mix(self, pooled: Tensor, tasks: Tensor | None) -> tuple[Tensor, Tensor]:
        """What the towers read [B, D], through the gate of each row's task, and that gate."""
        experts = torch.stack([expert(pooled) for expert in self.experts], 1)  # [B, experts, D]
        scores = self.gates(pooled).view(-1, len(self.outputs), _EXPERTS)
        if tasks is not None:
            scores = scores.take_along_dim(tasks[:, None, None], 1)
        g = torch.softmax(scores[:, 0] * float(self.settings.gate), 1)  # [B, experts]
        return pooled + (g[:, :, None] * experts).sum(1), g
