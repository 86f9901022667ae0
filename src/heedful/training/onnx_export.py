"""Writes a network as ONNX, for any batch size and length."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class _Flat(nn.Module):
    """The network with plain tensors in and out."""

    def __init__(
        self, net: nn.Module, batch_type: Callable[..., Any], names: Sequence[str]
    ) -> None:
        super().__init__()
        self.net, self._batch_type, self._names = net, batch_type, names

    def named_outputs(self, *tensors: Tensor) -> dict[str, Tensor]:
        output = self.net(self._batch_type(**dict(zip(self._names, tensors, strict=True))))
        return {name: value for name, value in output._asdict().items() if value is not None}

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named_outputs(*tensors).values())


def to_onnx(
    net: nn.Module,
    batch_type: Callable[..., Any],
    sample: Mapping[str, np.ndarray],
    axes: Mapping[str, Sequence[str]],
) -> bytes:
    """`axes` names the axes that vary, for the inputs that are not [rows, length]."""
    flat = _Flat(net.cpu(), batch_type, list(sample)).eval()
    tensors = tuple(map(torch.from_numpy, sample.values()))
    outputs = list(flat.named_outputs(*tensors))
    varying = {name: axes.get(name, ["rows", "length"]) for name in sample}
    varying |= {name: ["rows", "length"][: 1 + (name == "attention")] for name in outputs}
    buffer: Any = io.BytesIO()
    # The tracing exporter takes a second where its successor takes many, and needs no further
    # package. What it warns of is settled by checking every export against the network.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            flat,
            tensors,
            buffer,
            input_names=list(sample),
            output_names=outputs,
            dynamic_axes={name: dict(enumerate(names)) for name, names in varying.items()},
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()
