"""A policy as an ONNX graph, with an input or an output for each array of its spaces."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from rather.control.moments import LIMIT
from rather.control.policy import Policy
from rather.control.spaces import Leaf
from rather.errors import RatherError

OPSET, IR_VERSION = 17, 8  # old enough for most runtimes


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds a node and returns its output's name. An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(policy: Policy) -> bytes:
    """The graph gives the likeliest actions for a batch of observations. It is checked against the policy."""
    graph, seen, done = Graph(), policy.spaces.observation, policy.spaces.action
    inputs, outputs = seen.names("observations"), done.names("actions")
    hidden = graph("Concat", *map(_encode, [graph] * len(inputs), seen.leaves, inputs), axis=1)
    hidden = graph("Clip", graph("Div", graph("Sub", hidden, policy.inputs.mean), policy.inputs.spread), -LIMIT, LIMIT)
    for index, (weights, biases) in enumerate(policy.layers):
        hidden = graph(policy.activation.title(), hidden) if index else hidden
        hidden = graph("Gemm", hidden, weights, biases)
    hidden = graph("Tanh", hidden) if policy.log_std is None else hidden
    starts = np.cumsum([0, *(leaf.width for leaf in done.leaves)])
    for leaf, name, start in zip(done.leaves, outputs, starts, strict=False):
        _decode(graph, leaf, hidden, start, name)

    ports = (list(map(_port, layout.leaves, names)) for layout, names in ((seen, inputs), (done, outputs)))
    proto = helper.make_graph(graph.nodes, "policy", next(ports), next(ports), graph.constants)
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    _check(model, policy, inputs)
    return bytes(model.SerializeToString())


def _port(leaf: Leaf, name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(leaf.dtype), ["batch", *leaf.shape])


def _encode(graph: Graph, leaf: Leaf, name: str) -> str:
    flat = graph("Reshape", name, [-1, leaf.size])
    if leaf.discrete:
        owners = np.arange(leaf.size).repeat(leaf.counts)
        values = np.concatenate([start + np.arange(n) for start, n in zip(leaf.starts, leaf.counts, strict=True)])
        flat = graph("Equal", graph("Gather", graph("Cast", flat, to=onnx.TensorProto.INT64), owners, axis=1), values)
    return graph("Cast", flat, to=onnx.TensorProto.FLOAT)


def _decode(graph: Graph, leaf: Leaf, vectors: str, start: int, name: str) -> None:
    if leaf.discrete:
        ends = start + leaf.counts.cumsum()
        groups = [graph("Slice", vectors, [end - n], [end], [1]) for end, n in zip(ends, leaf.counts, strict=True)]
        flat = graph("Add", graph("Concat", *(graph("ArgMax", group, axis=1) for group in groups), axis=1), leaf.starts)
    else:
        flat = graph(
            "Add", graph("Mul", graph("Slice", vectors, [start], [start + leaf.size], [1]), leaf.radius), leaf.centre
        )
        flat = graph("Min", graph("Max", flat, leaf.low), leaf.high)
        flat = flat if leaf.dtype.kind == "f" else graph("Round", flat)
    graph(
        "Cast", graph("Reshape", flat, [-1, *leaf.shape]), output=name, to=helper.np_dtype_to_tensor_dtype(leaf.dtype)
    )


def _check(model: onnx.ModelProto, policy: Policy, inputs: list[str]) -> None:
    seen, done = policy.spaces.observation, policy.spaces.action
    noise = np.random.default_rng(0).normal(size=(200, seen.width))
    parts = seen.decode_parts(policy.inputs.mean + policy.inputs.spread * noise)
    actions = ReferenceEvaluator(model).run(None, dict(zip(inputs, parts, strict=True)))
    expected = done.encode(policy(seen.join(parts)))
    # Rounding may tip a rare near tie between discrete actions.
    if np.isclose(done.encode_parts(list(actions)), expected, atol=1e-3).all(axis=1).mean() < 0.99:
        raise RatherError("The ONNX graph does not act as the policy does. Use policy.safetensors instead.")
