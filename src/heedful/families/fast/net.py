"""`fast`: PAC's category weights and SKS's gated experts, on a layer that can be tabulated.

All that comes before the sweeps depends on one piece alone, so the engine looks it up.
B windows, L pieces, U distinct pieces, H channels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heedful.families.fast.features import Sizes
from heedful.families.fast.settings import CHANNELS, EXPERTS, GATE, SWEPT, WIDEST_GATE, FastSettings
from heedful.families.fast.sweep import sweep
from heedful.training.nets import Output, hard_sigmoid

HIDDEN = 192


class Pieces(NamedTuple):
    vectors: Tensor  # [U, D]; the first is the unknown piece's
    pieces: Tensor  # [B, L] indices into the U pieces
    mask: Tensor  # [B, L]
    categories: Tensor  # [B, L]
    cases: Tensor  # [B, L]
    lexicon: Tensor  # [B, L, classes]


class Batch(NamedTuple):
    text: Pieces
    context: Pieces | None
    numbers: Tensor | None  # [B] of the common contexts
    tasks: Tensor | None  # [B] in training with several tasks


def batch_of(numbers: Tensor | None = None, tasks: Tensor | None = None, **arrays: Tensor) -> Batch:
    text = Pieces(*(arrays[name] for name in Pieces._fields))
    context = (
        None if numbers is None else Pieces(*(arrays[f"context_{name}"] for name in Pieces._fields))
    )
    return Batch(text, context, numbers, tasks)


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(*shape))


class Trunk(nn.Module):
    """The part that is pretrained, and that every task shares."""

    def __init__(self, settings: FastSettings, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        self.hidden = nn.Linear(sizes.vector, HIDDEN)
        self.roles = nn.Linear(HIDDEN, 3 * CHANNELS, bias=False)  # as [2, 3, SWEPT]
        # Some channels start with a short memory, and others with a long one.
        self.gate_bias = nn.Parameter(torch.linspace(0.3, 2, SWEPT).repeat(2, 1))
        self.case_vectors = _zeros(3, CHANNELS)
        self.category_vectors = _zeros(sizes.categories, CHANNELS)
        self.lexicon_vectors = _zeros(sizes.lexicon, CHANNELS)
        self.category_weights = _zeros(sizes.categories, CHANNELS)
        self.category_bias = _zeros(sizes.categories)

    def roles_of(self, vectors: Tensor) -> Tensor:
        """What each piece does in each sweep: [U, 2, 3, SWEPT]."""
        roles = self.roles(F.relu(self.hidden(vectors))).view(-1, 2, 3, SWEPT)
        added, gates = roles.split(GATE, 2)
        return torch.cat([added, WIDEST_GATE * torch.tanh(gates + self.gate_bias[:, None])], 2)

    def forward(self, text: Pieces) -> tuple[Tensor, Tensor]:
        """The pooled channels [B, 2, H], and the weight of each category [B, P]."""
        vectors, pieces = text.vectors, text.pieces
        if self.training:
            vectors = vectors * F.dropout(
                torch.ones_like(vectors[:1]), self.settings.vector_dropout
            )
            pieces = pieces * (
                torch.rand_like(pieces, dtype=torch.float) >= self.settings.piece_dropout
            )
        roles = F.pad(self.roles_of(vectors), (0, 0, 0, 0, 0, 0, 1, 0))  # zeros, past an edge
        marks = (self.category_vectors[:, None] + self.case_vectors).flatten(0, 1)  # [3 P, H]
        h = sweep(roles, (pieces + 1) * text.mask)
        h = h + F.embedding(3 * text.categories + text.cases, marks)
        if len(self.lexicon_vectors):
            h = h + text.lexicon @ self.lexicon_vectors  # SKS marks what its lexicon holds
        h = F.relu(h) * text.mask[:, :, None]  # [B, L, H]

        highest = h.max(1)[0]  # [B, H] the summary from which PAC weighs the categories
        w = hard_sigmoid(
            F.linear(highest, self.category_weights, self.category_bias)
            * self.settings.category_weights
        )
        a = w.gather(1, text.categories)  # [B, L]
        weighted = (a[:, None] @ h)[:, 0] / text.mask.sum(1, keepdim=True).sqrt()
        return torch.stack([highest, weighted], 1), w


class Net(nn.Module):
    centre: Tensor
    spread: Tensor
    directions: Tensor

    def __init__(self, settings: FastSettings, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        self.outputs = sizes.outputs
        self.trunk = Trunk(settings, sizes)
        self.register_buffer("centre", torch.zeros(2, CHANNELS))
        self.register_buffer("spread", torch.ones(2, 1))
        gates = len(sizes.outputs) * EXPERTS
        self.gates, self.gate_bias = _zeros(gates, 2 * CHANNELS), _zeros(gates)
        # One for every row; then a change to it for each common context; then the context's own.
        towers = 1 if sizes.contexts is None else 2 + sizes.contexts
        self.towers = _zeros(towers, sum(sizes.outputs), 2 * CHANNELS)
        self.tower_bias = _zeros(towers, sum(sizes.outputs))
        self.lean_on(torch.zeros(0, 2 * CHANNELS))

    def lean_on(self, directions: Tensor) -> None:
        """Lets each tower move along these directions [K, 2 H] with one weight for each."""
        self.register_buffer("directions", directions)
        self.leanings = nn.Parameter(directions.new_zeros(*self.tower_bias.shape, len(directions)))

    def leaning_towers(self) -> Tensor:
        return self.towers + self.leanings @ self.directions

    def _mixed(self, text: Pieces, tasks: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Each expert is a slice of the channels, scaled by the gate of the row's task."""
        pooled, w = self.trunk(text)
        pooled = (pooled - self.centre) / self.spread
        pooled = F.dropout(pooled, self.settings.dropout, self.training)
        scores = F.linear(pooled.flatten(1), self.gates, self.gate_bias).view(
            len(pooled), -1, EXPERTS
        )
        own = (
            scores[:, 0] if tasks is None else scores.take_along_dim(tasks[:, None, None], 1)[:, 0]
        )
        g = torch.softmax(own * self.settings.gate, 1)  # [B, experts]
        experts = pooled.view(len(pooled), 2, EXPERTS, -1)
        return (experts * EXPERTS * g[:, None, :, None]).flatten(1), w, g

    def _each_tower(self, mixed: Tensor) -> Tensor:
        return torch.einsum("bh,toh->bto", mixed, self.leaning_towers()) + self.tower_bias

    def forward(self, batch: Batch) -> Output:
        mixed, w, g = self._mixed(batch.text, batch.tasks)
        towers = self._each_tower(mixed)  # [B, towers, outputs]
        logits = towers[:, 0]
        if batch.context is not None and batch.numbers is not None:
            number = batch.numbers[:, None]
            logits = logits + towers.take_along_dim(number[:, None], 1)[:, 0] * (number > 0)
            logits = logits + self._each_tower(self._mixed(batch.context, batch.tasks)[0])[:, -1]
        logits = logits[:, : self.outputs[0]] if batch.tasks is None else logits
        return Output(logits, w.gather(1, batch.text.categories), w, g)
