# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns an ONNX file into the PyTorch module that one would have written for it.

Batch norms are folded, x * sigmoid(x) becomes SiLU, and tracing leaves no arithmetic on shapes or
constants and no interpreter in what is timed.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor

from peers.onnx_operators import OPERATORS, Node


def _tensor(proto: onnx.TensorProto) -> Tensor:
    return torch.from_numpy(onnx.numpy_helper.to_array(proto).copy())


def _read_node(proto: onnx.NodeProto) -> Node:
    attributes = {}
    for attribute in proto.attribute:
        value = onnx.helper.get_attribute_value(attribute)
        attributes[attribute.name] = _tensor(value) if isinstance(value, onnx.TensorProto) else value
    return Node(proto.op_type, list(proto.input), list(proto.output), attributes)


def _fold_batch_norm(convolution: Node, norm: Node, constants: dict[str, Any]) -> None:
    gain, shift, mean, variance = (constants[name] for name in norm.inputs[1:])
    source, weight, *bias = convolution.inputs
    names = [f"{norm.outputs[0]}/weight", f"{norm.outputs[0]}/bias"]
    epsilon = norm.attributes.get("epsilon", 1e-5)
    folded = torch.nn.utils.fuse_conv_bn_weights(
        constants[weight], constants[bias[0]] if bias else None, mean, variance, epsilon, gain, shift
    )
    constants.update(zip(names, (tensor.data for tensor in folded), strict=True))
    convolution.inputs = [source, *names]


def _fuse(nodes: list[Node], outputs: list[str], constants: dict[str, Any]) -> list[Node]:
    readers = Counter([name for node in nodes for name in node.inputs] + outputs)
    private = {node.outputs[0]: node for node in nodes if readers[node.outputs[0]] == 1}
    kept = []
    for node in nodes:
        first, last = (private.get(node.inputs[end]) if node.inputs else None for end in (0, -1))
        if node.op == "BatchNormalization" and first and first.op == "Conv":
            _fold_batch_norm(first, node, constants)
            first.outputs = node.outputs
        elif node.op == "Mul" and last and last.op == "Sigmoid" and last.inputs[0] == node.inputs[0]:
            last.op, last.outputs = "Swish", node.outputs
        else:
            kept.append(node)
    return kept


class Interpreter(torch.nn.Module):
    def __init__(self, path: Path, input_name: str) -> None:
        super().__init__()
        model = onnx.load(path)
        self.input_name = input_name
        self.outputs = [value.name for value in model.graph.output]
        self.constants: dict[str, Any] = {"": None} | {item.name: _tensor(item) for item in model.graph.initializer}
        self.nodes = _fuse([_read_node(node) for node in model.graph.node], self.outputs, self.constants)
        if unknown := {node.op for node in self.nodes} - set(OPERATORS):
            raise NotImplementedError(f"the benchmark has no PyTorch form of {', '.join(sorted(unknown))}")

    def forward(self, image: Tensor) -> list[Tensor]:
        values = self.constants | {self.input_name: image}
        for node in self.nodes:
            inputs = [values[name] for name in node.inputs]
            if inputs and isinstance(inputs[0], Tensor):
                node.shape = list(inputs[0].shape)
            result = OPERATORS[node.op](node, *inputs)
            values.update(zip(node.outputs, result if isinstance(result, list) else [result], strict=True))
        return [values[name] for name in self.outputs]


def convert(path: Path, input_name: str, shape: tuple[int, ...]) -> torch.nn.Module:
    interpreter = Interpreter(path, input_name)
    interpreter(torch.zeros(shape))  # records the shapes that the trace cannot see
    return torch.fx.symbolic_trace(interpreter)
