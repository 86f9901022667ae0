"""Makes an exported transformer quick: fuses its steps, and turns its weights into integers."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, helper, numpy_helper
from onnxruntime.transformers.optimizer import optimize_by_fusion

from heedful.runtime.session import Session

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_LARGEST_WEIGHT = 63  # seven bits, since AVX2 adds two products in 16 bits


def fused(network: bytes, attention_heads: int, width: int) -> ModelProto:
    """A step that it does not recognise stays as it was, and is only slower."""
    model = onnx.load_from_string(network)
    _bypass_head_splits(model)
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        return optimize_by_fusion(model, "bert", attention_heads, width).model
    finally:
        logging.disable(disabled)


def _bypass_head_splits(model: ModelProto) -> None:
    """Q, K and V are split into heads, only to be joined again for the fused attention."""
    makers = {name: node for node in model.graph.node for name in node.output}
    for node in model.graph.node:
        if node.op_type == "MultiHeadAttention":
            for at in range(3):
                while makers[node.input[at]].op_type in ("Reshape", "Transpose"):
                    node.input[at] = makers[node.input[at]].input[0]


def quantised(
    model: ModelProto, samples: Sequence[Mapping[str, np.ndarray]], width: int
) -> ModelProto:
    """Inputs take their scale from the whole call, so the runtime gives it one window at a time."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}

    def is_large_product(node: NodeProto) -> bool:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        return weight is not None and min(weight.dims) >= width

    products: dict[str, list[NodeProto]] = {}  # by their input, so Q, K and V become one product
    for node in filter(is_large_product, model.graph.node):
        products.setdefault(node.input[0], []).append(node)
    seen = _survey(model, list(products), samples)
    constants: dict[str, np.ndarray] = {}
    steps = []
    for node in model.graph.node:
        if not is_large_product(node):
            steps.append(node)
        elif alike := products.pop(node.input[0], None):
            own = {own.output[0]: numpy_helper.to_array(weights[own.input[1]]) for own in alike}
            steps += _in_integers(node.input[0], own, *seen[node.input[0]], constants)
    used = {name for step in steps for name in step.input}
    kept = [tensor for name, tensor in weights.items() if name in used]
    kept += [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(steps, "accurate", model.graph.input, model.graph.output, kept)
    domains = {entry.domain: entry.version for entry in model.opset_import} | {_RUNTIME: 1}
    opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)


def _survey(
    model: ModelProto, names: Sequence[str], samples: Sequence[Mapping[str, np.ndarray]]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each named value, the largest size and the mean of each of its channels."""
    watched = ModelProto()
    watched.CopyFrom(model)
    watched.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = Session(watched.SerializeToString(), threads=1)
    peaks: dict[str, list[np.ndarray]] = {name: [] for name in names}
    means: dict[str, list[np.ndarray]] = {name: [] for name in names}
    for values in map(session, samples):
        for name in names:
            rows = values[name].reshape(-1, values[name].shape[-1])
            peaks[name].append(np.abs(rows).max(axis=0))
            means[name].append(rows.mean(axis=0))
    return {name: (np.max(peaks[name], axis=0), np.mean(means[name], axis=0)) for name in names}


def _in_integers(
    source: str,
    weights: Mapping[str, np.ndarray],  # by the name of their product
    peaks: np.ndarray,
    means: np.ndarray,
    constants: dict[str, np.ndarray],
) -> list[NodeProto]:
    """A few channels are far larger than the rest, and would set everyone's step. Half of that
    range moves into the weights (Xiao et al., 2023), which halves the error."""
    sizes = np.sqrt(peaks + peaks.mean() / 10 + 1e-12)
    smoothed = np.hstack(list(weights.values())) * sizes[:, None]
    steps = np.abs(smoothed).max(axis=0) / _LARGEST_WEIGHT + 1e-20
    integers = np.rint(smoothed / steps)
    usual_error = (means / sizes) @ (smoothed - integers * steps)

    out = next(iter(weights))
    own = {"shrink": 1 / sizes, "steps": steps, "bias": usual_error}
    constants |= {f"{out}/{name}": array.astype(np.float32) for name, array in own.items()}
    constants[f"{out}/integers"] = integers.astype(np.int8)
    inputs = [f"{out}/smoothed", f"{out}/integers", f"{out}/steps", "", f"{out}/bias"]
    joined = f"{out}/joined" if len(weights) > 1 else out
    nodes = [
        helper.make_node("Mul", [source, f"{out}/shrink"], inputs[:1]),
        helper.make_node("DynamicQuantizeMatMul", inputs, [joined], domain=_RUNTIME),
    ]
    if len(weights) > 1:
        constants[f"{out}/widths"] = np.array([own.shape[1] for own in weights.values()], np.int64)
        nodes.append(helper.make_node("Split", [joined, f"{out}/widths"], list(weights), axis=-1))
    return nodes
