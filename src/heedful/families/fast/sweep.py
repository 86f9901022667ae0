"""How `fast` reads word order: one sweep of a window from the left, and one from the right.

A sweep carries a state. At each piece it does this, in every channel:

    passed = gate * state;  output = passed + own;  state = passed + value

A gate near 1 keeps what came before, one near 0 forgets it, and a negative one turns it round. A
piece's three roles (own, value and gate) depend on nothing else, so the engine looks them up.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from heedful.families.fast.settings import GATE, OWN, SWEPT, VALUE
from heedful.families.fast.sweep_training_kernel import sweep_backward, sweep_forward


def sweep(roles: Tensor, rows: Tensor) -> Tensor:
    """The outputs [B, L, 2 SWEPT]. `rows` [B, L] are indices into `roles` [U, 2, 3, SWEPT]."""
    outputs: Tensor = _Compiled.apply(roles, rows) if roles.is_cpu else by_doubling(roles, rows)
    return outputs


def by_doubling(roles: Tensor, rows: Tensor) -> Tensor:
    """For a GPU, which prefers a few large steps. Each doubles how far the states reach."""

    def moved(each: Tensor, places: int) -> Tensor:
        return F.pad(each, (0, 0, places, -places))

    sides = []
    for side, step in enumerate((1, -1)):
        own, value, gate = (F.embedding(rows, roles[:, side, role]) for role in (OWN, VALUE, GATE))
        passed = gate * moved(value, step)
        for power in range((rows.shape[1] - 1).bit_length()):
            places = step * 2**power
            passed, gate = passed + gate * moved(passed, places), gate * moved(gate, places)
        sides.append(passed + own)
    return torch.cat(sides, 2)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, roles: Tensor, rows: Tensor) -> Tensor:
        inputs = roles.detach().contiguous(), rows.contiguous()
        met, outputs = (roles.new_empty(*rows.shape, 2, SWEPT) for _ in range(2))
        context.arrays = [own.numpy() for own in (*inputs, roles.new_empty(SWEPT), met)]
        sweep_forward(*context.arrays, outputs.numpy())
        return outputs.flatten(2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        by_outputs = gradient.unflatten(2, (2, SWEPT)).contiguous()
        by_roles = gradient.new_zeros(context.arrays[0].shape)
        sweep_backward(*context.arrays, by_outputs.numpy(), by_roles.numpy())
        return by_roles, None
