"""Makes an exported transformer quick: fuses its steps, and turns its weights into integers."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, helper, numpy_helper
from onnxruntime.transformers.optimizer import optimize_by_fusion

from heedful.runtime.session import Session

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_LARGEST_WEIGHT = 63  # seven bits, since AVX2 adds two products in 16 bits


def fused(network: bytes, attention_heads: int, width: int) -> ModelProto:
    """A step that it does not recognise stays as it was, and is only slower."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        optimised = optimize_by_fusion(
            onnx.load_from_string(network), "bert", attention_heads, width
        )
    finally:
        logging.disable(disabled)
    return optimised.model


def quantised(
    model: ModelProto, samples: Sequence[Mapping[str, np.ndarray]], width: int
) -> ModelProto:
    """Inputs take their scale from the whole call, so the runtime gives it one window at a time."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = [part for node in model.graph.node for part in _with_projection_apart(node)]
    products = [
        node
        for node in nodes
        if node.op_type == "MatMul"
        and node.input[1] in weights
        and min(weights[node.input[1]].dims) >= width
    ]
    seen = _survey(model, sorted({node.input[0] for node in products}), samples)
    constants: dict[str, np.ndarray] = {}
    steps = []
    for node in nodes:
        if any(node is product for product in products):
            weight = numpy_helper.to_array(weights[node.input[1]])
            steps += _in_integers(node, weight, *seen[node.input[0]], constants)
        else:
            steps.append(node)
    used = {name for step in steps for name in step.input}
    kept = [tensor for name, tensor in weights.items() if name in used]
    added = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(
        steps, "accurate", model.graph.input, model.graph.output, kept + added
    )
    domains = {entry.domain: entry.version for entry in model.opset_import} | {_RUNTIME: 1}
    opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)


def _with_projection_apart(node: NodeProto) -> Iterator[NodeProto]:
    """Fused attention holds the product that makes Q, K and V, which is to be changed too."""
    if node.op_type != "Attention" or any(node.input[3:]):
        yield node
        return
    (states, weight, bias), out = node.input[:3], node.output[0]
    parts = [f"{out}/{part}" for part in "qkv"]
    attributes = {
        own.name: helper.get_attribute_value(own)
        for own in node.attribute
        if own.name in ("num_heads", "scale", "unidirectional")
    }
    yield helper.make_node("MatMul", [states, weight], [f"{out}/qkv"])
    yield helper.make_node("Split", [f"{out}/qkv"], parts, axis=2)
    yield helper.make_node(
        "MultiHeadAttention", [*parts, bias], [out], domain=_RUNTIME, **attributes
    )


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
    product: NodeProto,
    weight: np.ndarray,
    peaks: np.ndarray,
    means: np.ndarray,
    constants: dict[str, np.ndarray],
) -> list[NodeProto]:
    """A few channels are far larger than the rest, and would set everyone's step. Half of that
    range moves into the weights (Xiao et al., 2023), which halves the error."""
    sizes = np.sqrt(peaks + peaks.mean() / 10 + 1e-12)
    smoothed = weight * sizes[:, None]
    steps = np.abs(smoothed).max(axis=0) / _LARGEST_WEIGHT + 1e-20
    integers = np.rint(smoothed / steps)
    usual_error = (means / sizes) @ (smoothed - integers * steps)

    out = product.output[0]
    own = {"shrink": 1 / sizes, "steps": steps, "bias": usual_error}
    constants |= {f"{out}/{name}": array.astype(np.float32) for name, array in own.items()}
    constants[f"{out}/integers"] = integers.astype(np.int8)
    inputs = [f"{out}/smoothed", f"{out}/integers", f"{out}/steps", "", f"{out}/bias"]
    return [
        helper.make_node("Mul", [product.input[0], f"{out}/shrink"], inputs[:1]),
        helper.make_node("DynamicQuantizeMatMul", inputs, [out], domain=_RUNTIME),
    ]
