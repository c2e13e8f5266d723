# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes published weights as ONNX. The graphs are simple enough to spell out, which saves installing PyTorch."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Ports = dict[str, list[int | str]]


def fetch(repository: str, name: str, sha256: str) -> Path:
    path = Path(hf_hub_download(repository, name))
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise SystemExit(f"{repository}/{name} has the wrong checksum; to fetch it again, delete {path.resolve()}")
    return path


class Network:
    def __init__(self, weights: Path) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights = load_file(weights)

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: int | list[int]) -> str:
        name = name or f"{operator}_{len(self.nodes)}"
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return name

    def constant(self, values: Any, dtype: type = np.int64) -> str:
        name = f"constant_{len(self.weights)}"
        self.weights[name] = np.array(values, dtype)
        return name

    def linear(self, x: str, layer: str, name: str = "") -> str:
        product = self.add("MatMul", x, self.add("Transpose", f"{layer}.weight"))
        return self.add("Add", product, f"{layer}.bias", name=name)

    def _conv(self, x: str, conv: str, norm: str, stride: int) -> str:
        kernel = self.weights[f"{conv}.weight"].shape[-1]
        x = self.add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[kernel // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    def _block(self, x: str, name: str, stride: int) -> str:
        y = x
        for i, step in enumerate([1, stride, 1] if f"{name}.conv3.weight" in self.weights else [stride, 1], 1):
            y = self._conv(self.add("Relu", y) if i > 1 else y, f"{name}.conv{i}", f"{name}.bn{i}", step)
        if f"{name}.downsample.0.weight" in self.weights:
            x = self._conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", self.add("Add", x, y))

    def resnet(self, x: str, prefix: str, depths: list[int]) -> str:
        """The features of a ResNet, whose weights have timm's names."""
        x = self.add("Relu", self._conv(x, f"{prefix}conv1", f"{prefix}bn1", 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for layer, depth in enumerate(depths, 1):
            for block in range(depth):
                x = self._block(x, f"{prefix}layer{layer}.{block}", 2 if layer > 1 and not block else 1)
        return x

    def save(self, path: Path, inputs: Ports, outputs: Ports, labels: dict[str, str], settings: str) -> None:
        used = {name for node in self.nodes for name in node.input}
        takes, gives = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ports.items()]
            for ports in (inputs, outputs)
        )
        weights = [numpy_helper.from_array(value, name) for name, value in self.weights.items() if name in used]
        graph = helper.make_graph(self.nodes, path.stem, takes, gives, weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        names = {int(index): label.split(",")[0] for index, label in labels.items()}
        helper.set_model_props(model, {"names": repr(dict(sorted(names.items())))})
        path.with_suffix(".modelinfo").write_text(f"[modelinfo]\nversion=1.0\n{settings}")

        # The model comes last and whole, so that a run that was cut short leaves no cached file.
        partial = path.with_suffix(".partial")
        partial.write_bytes(model.SerializeToString())
        partial.replace(path)
