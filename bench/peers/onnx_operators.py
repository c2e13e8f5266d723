# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch forms of the ONNX operators in the benchmark's models.

Only the cases that those models use are here. Any other fails the check against the reference.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


@dataclass
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]
    shape: list[int] = field(default_factory=list)  # of the first input

    def setting(self, name: str, given: Tensor | None, default: Any = None) -> Any:
        """A value that older opsets hold in an attribute, and newer ones in an input."""
        return self.attributes.get(name, default) if given is None else given.tolist()

    def window(self) -> dict[str, Any]:
        return {
            "stride": self.attributes.get("strides", 1),
            "padding": self.attributes.get("pads", [0, 0])[:2],
            "dilation": self.attributes.get("dilations", 1),
        }


def _conv(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.conv2d(x, weight, bias, groups=node.attributes.get("group", 1), **node.window())


def _max_pool(node: Node, x: Tensor) -> Tensor:
    ceil_mode = bool(node.attributes.get("ceil_mode"))
    return torch.max_pool2d(x, node.attributes["kernel_shape"], ceil_mode=ceil_mode, **node.window())


def _gemm(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.linear(x, weight if node.attributes.get("transB") else weight.T, bias)


def _clip(node: Node, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return x.clamp(node.setting("min", low), node.setting("max", high))


def _div(_: Node, a: Tensor, b: Tensor) -> Tensor:
    return a / b if not isinstance(b, Tensor) or b.is_floating_point() else torch.div(a, b, rounding_mode="trunc")


def _resize(node: Node, x: Tensor, _: Tensor | None, scales: Tensor, sizes: Tensor | None = None) -> Any:
    size = (sizes if sizes is not None else (scales * torch.tensor(node.shape)).long()).tolist()[2:]
    if node.attributes.get("mode", b"nearest") == b"nearest":
        return functional.interpolate(x, size)
    corners = node.attributes.get("coordinate_transformation_mode") == b"align_corners"
    return functional.interpolate(x, size, mode="bilinear", align_corners=corners)


def _reshape(node: Node, x: Tensor, shape: Tensor) -> Tensor:
    return x.reshape([size or node.shape[axis] for axis, size in enumerate(shape.tolist())])


def _slice(node: Node, x: Tensor, *given: Tensor | None) -> Tensor:
    names = ("starts", "ends", "axes", "steps")
    starts, ends, axes, steps = map(node.setting, names, [*given, None, None, None, None])
    index = [slice(None)] * len(node.shape)
    for at, axis in enumerate(axes or range(len(starts))):
        index[axis] = slice(starts[at], min(ends[at], node.shape[axis]), steps[at] if steps else 1)
    return x[tuple(index)]


def _split(node: Node, x: Tensor, sizes: Tensor | None = None) -> list[Tensor]:
    axis, count = node.attributes.get("axis", 0), len(node.outputs)
    parts = torch.split(x, node.setting("split", sizes, -(-node.shape[axis] // count)), axis)
    return [parts[index] for index in range(count)]


def _gather(node: Node, x: Tensor, indices: Tensor) -> Tensor:
    return x[(slice(None),) * (node.attributes.get("axis", 0) % len(node.shape)) + (indices.tolist(),)]


def _unsqueeze(node: Node, x: Tensor, axes: Tensor | None = None) -> Tensor:
    for axis in sorted(node.setting("axes", axes)):
        x = x.unsqueeze(axis)
    return x


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda _, a, b: a + b,
    "Clip": _clip,
    "Concat": lambda node, *parts: torch.cat(parts, node.attributes["axis"]),
    "Constant": lambda node: node.attributes["value"],
    "Conv": _conv,
    "Div": _div,
    "Exp": lambda _, x: x.exp(),
    "Flatten": lambda _, x: x.flatten(1),
    "Gather": _gather,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "Identity": lambda _, x: x,
    "LeakyRelu": lambda node, x: functional.leaky_relu(x, node.attributes.get("alpha", 0.01)),
    "MatMul": lambda _, a, b: a @ b,
    "MaxPool": _max_pool,
    "Mul": lambda _, a, b: a * b,
    "Relu": lambda _, x: x.relu(),
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": lambda node, _: torch.tensor(node.shape),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": _slice,
    "Softmax": lambda node, x: x.softmax(node.attributes.get("axis", -1)),
    "Split": _split,
    "Sub": lambda _, a, b: a - b,
    "Swish": lambda _, x: functional.silu(x),
    "Transpose": lambda node, x: x.permute(node.attributes["perm"]),
    "Unsqueeze": _unsqueeze,
}
