"""Turns a shipped encoder's 8-bit weights back into floats, so that training can go on."""

import numpy as np
import onnx
import torch
from onnx import numpy_helper

_JOINED = ("query", "key", "value")  # the export makes one product of them


def restored(network: bytes) -> dict[str, torch.Tensor]:
    """By the names of a `Reader`'s weights. The subwords' vectors never learn, and are left out."""
    stored = {
        tensor.name: numpy_helper.to_array(tensor)
        for tensor in onnx.load_from_string(network).graph.initializer
    }
    weights = {
        name: array
        for name, array in stored.items()
        if name.startswith("net.") and "word_embeddings" not in name
    }
    for place in (name.removesuffix("/integers") for name in stored if name.endswith("/integers")):
        integers, steps, shrink, bias = (
            stored[f"{place}/{part}"] for part in ("integers", "steps", "shrink", "bias")
        )
        layer = ".".join(place.split("/")[1:-1])
        layers = [layer.replace("query", part) for part in _JOINED] if "query" in layer else [layer]
        matrices = np.split((integers * steps * shrink[:, None]).T, len(layers))
        for name, matrix, own in zip(layers, matrices, np.split(bias, len(layers)), strict=True):
            weights[f"{name}.weight"] = matrix
            weights[f"{name}.bias"] = own + weights.get(f"{name}.bias", 0)
    return {name: torch.tensor(array) for name, array in weights.items()}
