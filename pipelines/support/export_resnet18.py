# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fetches timm's ResNet-18 (Apache-2.0) from Hugging Face and writes it as ONNX.

The graph is simple enough to spell out, which saves installing PyTorch.
"""

import argparse
import hashlib
import json
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

WEIGHTS = (
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
# timm's repository does not name ImageNet's classes; this one does.
LABELS = ("microsoft/resnet-50", "config.json", "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e")

SIDECAR = """\
[modelinfo]
version=1.0
family=classifier
resize-mode=crop
interpolation=area
mean=123.675,116.28,103.53
std=58.395,57.12,57.375
"""


def fetch(repository: str, name: str, sha256: str) -> Path:
    path = Path(hf_hub_download(repository, name))
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise SystemExit(f"{repository}/{name} is not the file that this script was made for")
    return path


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: int | list[int]) -> str:
        name = name or f"{operator}_{len(self.nodes)}"
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return name

    def conv(self, x: str, conv: str, norm: str, kernel: int, stride: int) -> str:
        x = self.add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[kernel // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.add("Relu", self.conv(x, f"{name}.conv1", f"{name}.bn1", 3, stride))
        y = self.conv(y, f"{name}.conv2", f"{name}.bn2", 3, 1)
        if stride > 1:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", 1, stride)
        return self.add("Relu", self.add("Add", x, y))


def resnet18(weights: Path) -> onnx.ModelProto:
    net = Network()
    x = net.add("Relu", net.conv("image", "conv1", "bn1", 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        x = net.block(x, f"layer{layer}.0", 1 if layer == 1 else 2)
        x = net.block(x, f"layer{layer}.1", 1)
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    net.add("Gemm", x, "fc.weight", "fc.bias", name="logits", transB=1)

    used = {name for node in net.nodes for name in node.input}
    graph = helper.make_graph(
        net.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(value, name) for name, value in load_file(weights).items() if name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the ONNX file to write")
    path: Path = parser.parse_args().model

    model = resnet18(fetch(*WEIGHTS))
    labels = json.loads(fetch(*LABELS).read_text())["id2label"]
    names = {int(index): label.split(",")[0] for index, label in labels.items()}
    helper.set_model_props(model, {"names": repr(dict(sorted(names.items())))})

    path.with_suffix(".modelinfo").write_text(SIDECAR)

    # The model comes last and whole, so that a run that was cut short leaves no cached file.
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


if __name__ == "__main__":
    main()
