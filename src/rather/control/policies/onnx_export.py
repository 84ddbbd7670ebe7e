"""A policy as an ONNX graph, with an input or an output for each array of its spaces."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from rather.control.envs.images import ImageCodec
from rather.control.envs.masks import ILLEGAL, KEY
from rather.control.envs.spaces import ArrayCodec
from rather.control.policies.policy import Policy
from rather.errors import RatherError
from rather.normalisation import LIMIT

if TYPE_CHECKING:
    from rather.control.nets.cnn import CnnEncoder, ImageCnn

OPSET, IR_VERSION = 17, 8  # old enough for most runtimes


class Graph:
    """The nodes and constants of an ONNX graph, as it is built."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds a node and returns its output's name. An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any, floats: type = np.float32) -> str:
        array = np.asarray(value)
        array = array.astype(floats if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(policy: Policy) -> bytes:
    """The graph gives the policy's actions for a batch of observations. It is checked against the policy."""
    greedy = replace(policy, stochastic=False)  # draws could not be compared
    _check(_model(greedy), greedy)
    return bytes(_model(policy).SerializeToString())


def _model(policy: Policy) -> onnx.ModelProto:
    graph, observation, action = Graph(), policy.spaces.observation, policy.spaces.action
    inputs, outputs = observation.names("observations"), action.names("actions")
    names, parts = dict(zip(observation.leaves, inputs, strict=True)), []
    if observation.vectors:
        numbers = graph("Concat", *(_encode(graph, leaf, names[leaf]) for leaf in observation.vectors), axis=1)
        standard = graph("Div", graph("Sub", numbers, policy.inputs.mean), policy.inputs.spread)
        parts.append(graph("Clip", standard, -LIMIT, LIMIT))
    if policy.encoder:
        parts.append(_encoder(graph, policy.encoder, [names[image] for image in observation.images]))
    hidden = graph("Concat", *parts, axis=1)
    for index, (weights, biases) in enumerate(policy.layers):
        hidden = graph(policy.activation.title(), hidden) if index else hidden
        hidden = graph("Gemm", hidden, weights, biases)
    hidden = graph("Tanh", hidden) if policy.log_std is None else hidden
    if (noise := policy.noise_quantiles) is not None:
        noisy = graph("Add", graph("Unsqueeze", hidden, [1]), noise)
        limits = action.within_bounds(np.full(action.width, np.inf))
        hidden = graph("ReduceMean", graph("Min", graph("Max", noisy, -limits), limits), axes=[1], keepdims=0)
    starts = np.cumsum([0, *(leaf.width for leaf in action.leaves)])
    masks = _mask_names(policy)
    for leaf, name, start in zip(action.vectors, outputs, starts, strict=False):
        columns = graph("Slice", hidden, [start], [start + leaf.width], [1])
        if leaf.discrete and policy.stochastic:  # the Gumbel-max trick
            uniform = graph("Clip", graph("RandomUniformLike", columns), 1e-20, 1 - 1e-7)
            columns = graph("Sub", columns, graph("Log", graph("Neg", graph("Log", uniform))))
        _decode(graph, leaf, graph("Where", masks[leaf], columns, ILLEGAL) if leaf in masks else columns, name)

    given = list(map(_port, observation.leaves, inputs))
    for leaf, name in masks.items():
        given.append(helper.make_tensor_value_info(name, onnx.TensorProto.BOOL, ["batch", leaf.width]))
    proto = helper.make_graph(graph.nodes, "policy", given, list(map(_port, action.leaves, outputs)), graph.constants)
    return helper.make_model(proto, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _mask_names(policy: Policy) -> dict[ArrayCodec, str]:
    action = policy.spaces.action
    named = zip(action.vectors, action.names(KEY), strict=True)
    return {leaf: name for leaf, name in named if policy.masked and leaf.discrete}


def _port(leaf: ArrayCodec | ImageCodec, name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(leaf.dtype), ["batch", *leaf.shape])


def _encode(graph: Graph, leaf: ArrayCodec, name: str) -> str:
    flat = graph("Reshape", name, [-1, leaf.size])
    if leaf.discrete:
        owners = np.arange(leaf.size).repeat(leaf.counts)
        values = np.concatenate([start + np.arange(n) for start, n in zip(leaf.starts, leaf.counts, strict=True)])
        flat = graph("Equal", graph("Gather", graph("Cast", flat, to=onnx.TensorProto.INT64), owners, axis=1), values)
    elif leaf.centre.any():
        flat = graph("Sub", graph("Cast", flat, to=onnx.TensorProto.DOUBLE), graph.constant(leaf.centre, np.float64))
    return graph("Cast", flat, to=onnx.TensorProto.FLOAT)


def _encoder(graph: Graph, encoder: "CnnEncoder", names: list[str]) -> str:
    batch_norm = encoder.state_dict()["settings"]["batch_norm"]
    parts = [_convolutions(graph, cnn, name, batch_norm) for cnn, name in zip(encoder.cnns, names, strict=True)]
    return graph("LeakyRelu", graph("Gemm", graph("Concat", *parts, axis=1), encoder.weights[0], encoder.biases[0, 0]))


def _convolutions(graph: Graph, cnn: "ImageCnn", name: str, batch_norm: bool) -> str:
    """As plain convolutions on [batch, frames × channels, height, width]."""
    image, (frames, height, width, channels) = cnn.image, cnn.image.given
    hidden = graph("Reshape", graph("Cast", name, to=onnx.TensorProto.FLOAT), [-1, *image.given])
    hidden = graph("Reshape", graph("Transpose", hidden, perm=[0, 1, 4, 2, 3]), [-1, frames * channels, height, width])
    if image.shrink > 1:
        hidden = graph("AveragePool", hidden, kernel_shape=[image.shrink] * 2, strides=[image.shrink] * 2)
    hidden = graph("Slice", graph("Round", graph("Mul", hidden, 255 / image.white)), [0, 0], cnn.sides, [2, 3])
    mean = cnn.mean.unflatten(2, (frames, cnn.patch, cnn.patch, channels)).permute(2, 5, 0, 3, 1, 4)
    hidden = graph("Sub", hidden, mean.reshape(-1, *cnn.sides))
    for index, layer in enumerate(cnn.layers):
        weights = layer.weights if index else cnn.first_weights
        hidden = graph("Conv", hidden, weights.permute(0, 3, 1, 2), strides=[layer.stride] * 2)
        if batch_norm:
            scales = layer.biases.new_ones(len(layer.biases))
            hidden = graph("BatchNormalization", hidden, scales, layer.biases, *layer.moments)
        else:
            hidden = graph("Add", hidden, layer.biases[:, None, None])
        hidden = graph("LeakyRelu", hidden)
    return graph("Flatten", graph("Transpose", hidden, perm=[0, 2, 3, 1]))


def _decode(graph: Graph, leaf: ArrayCodec, vectors: str, name: str) -> None:
    if leaf.discrete:
        ends = leaf.counts.cumsum()
        groups = [graph("Slice", vectors, [end - n], [end], [1]) for end, n in zip(ends, leaf.counts, strict=True)]
        flat = graph("Add", graph("Concat", *(graph("ArgMax", group, axis=1) for group in groups), axis=1), leaf.starts)
    else:
        flat = graph("Add", graph("Mul", vectors, leaf.radius), leaf.centre)
        flat = graph("Min", graph("Max", flat, leaf.low), leaf.high)
        flat = flat if leaf.dtype.kind == "f" else graph("Round", flat)
    shaped = graph("Reshape", flat, [-1, *leaf.shape])
    graph("Cast", shaped, output=name, to=helper.np_dtype_to_tensor_dtype(leaf.dtype))


def _check(model: onnx.ModelProto, policy: Policy) -> None:
    observation, action = policy.spaces.observation, policy.spaces.action
    rng, count = np.random.default_rng(0), 4 if observation.images else 200
    numbers = policy.inputs.mean + policy.inputs.spread * rng.normal(size=(count, observation.width))
    frames = [image.encode(image.white * rng.random((count, *image.shape))) for image in observation.images]
    parts = observation.decode_parts(observation.rows(numbers, frames))
    feeds = dict(zip(observation.names("observations"), parts, strict=True))
    legal = {}
    for leaf, name in _mask_names(policy).items():
        legal[leaf] = rng.random((count, leaf.width)) < 0.5
        legal[leaf][:, leaf.counts.cumsum() - 1] = True  # so that each choice has an action left
        feeds[name] = legal[leaf]
    actions = ReferenceEvaluator(model).run(None, feeds)
    mask = action.join([legal.get(leaf) for leaf in action.vectors]) if legal else None
    expected = action.encode(policy(observation.join(parts), mask))
    # Rounding may tip a rare near tie between discrete actions.
    if np.isclose(action.encode_parts(list(actions)), expected, atol=1e-3).all(axis=1).mean() < 0.99:
        raise RatherError("The ONNX graph does not act as the policy does. Use policy.safetensors instead.")
