"""Keras 2's RMSprop, which touches only the rows of a word table that a batch used."""

from typing import Any

import torch
from torch import Tensor

_DECAY, _EPSILON = 0.9, 1e-7


class RMSprop(torch.optim.Optimizer):
    """A zero gradient moves nothing and only decays the average, so that waits for the next use."""

    def __init__(self, groups: list[dict[str, Any]], rate: float) -> None:
        super().__init__(groups, {"lr": rate})
        self._steps = 0

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        self._steps += 1
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group["lr"])

    def _update(self, weight: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[weight]
        if not state:
            state["average"] = torch.zeros_like(weight)
            state["updated"] = weight.new_zeros(len(weight), *[1] * (weight.ndim - 1))
        rows: Tensor | slice = slice(None)
        if gradient.is_sparse:
            summed = gradient.coalesce()
            rows, gradient = summed.indices()[0], summed.values()
        average = state["average"][rows].mul_(_DECAY ** (self._steps - state["updated"][rows]))
        state["average"][rows] = average.addcmul_(gradient, gradient, value=1 - _DECAY)
        state["updated"][rows] = self._steps
        weight[rows] = weight[rows].addcdiv_(gradient, average.sqrt().add_(_EPSILON), value=-rate)
