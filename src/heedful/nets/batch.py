"""What networks take and give. B windows, L positions, U distinct words, D numbers in a vector."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F


class WordBatch(NamedTuple):
    vectors: Tensor  # [U, D] pretrained and fixed; zero for padding
    trained_rows: Tensor  # [U] each word's row in a table of trained changes, or 0
    tokens: Tensor  # [B, L] indices into the U words
    counts: Tensor  # [B, L] how many times a position is read; 0 masks it
    categories: Tensor  # [B, L] 0 on padding
    lexicon: Tensor  # [B, 1 + classes] whether there is no hit, then a hit of each class
    tfidf: Tensor  # [B, terms]
    tasks: Tensor | None = None  # [B] in training with several tasks

    def embedded(self) -> Tensor:
        return F.embedding(self.tokens, self.vectors)  # [B, L, D]


class Output(NamedTuple):
    logits: Tensor  # [B, outputs]; with `tasks`, every task's side by side
    attention: Tensor | None = None  # [B, L]
    category_weights: Tensor | None = None  # [B, categories]
    gate: Tensor | None = None  # [B, experts]
