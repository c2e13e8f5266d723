# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the detector as ONNX, with the metadata that nnfilter reads."""

import copy
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from network import CELL, INPUT_SIZE, Detector
from onnx import helper, numpy_helper

FEWEST_PACKED = 4096  # weights; smaller tensors, the first and last layers among them, stay exact
METADATA = {
    "description": "gst-nnfilter's QR code detector",
    "license": "LGPL-2.1-or-later",
    "task": "pose",
    "names": repr({0: "QR code"}),
    "imgsz": repr([INPUT_SIZE, INPUT_SIZE]),
    "stride": repr(4 * CELL),
    "kpt_shape": repr([4, 3]),
    "nnfilter.skeleton": "0-1,1-2,2-3,3-0",
    "nnfilter.threshold": "0.4",
    "nnfilter.iou-threshold": "0.3",  # codes do not overlap
    "nnfilter.interpolation": "area",  # a small code's modules would alias
}


def _pack(graph: onnx.GraphProto) -> None:
    """Stores large kernels as bytes, with a scale for each filter. They are floats again once the model is loaded."""
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.ndim != 4 or weights.size < FEWEST_PACKED:
            continue
        scale = np.abs(weights).max((1, 2, 3), keepdims=True).clip(min=1e-12) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}.bytes"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.bytes"], [f"{name}.steps"], to=onnx.TensorProto.FLOAT))
        graph.node.insert(1, helper.make_node("Mul", [f"{name}.steps", f"{name}.scale"], [name]))


def export(detector: Detector, path: Path) -> None:
    detector = copy.deepcopy(detector).cpu().eval()
    example, plain = (torch.zeros(1, 3, INPUT_SIZE, INPUT_SIZE),), io.BytesIO()
    torch.onnx.export(
        detector, example, plain, input_names=["images"], output_names=["output0"], opset_version=13, dynamo=False
    )
    model = onnx.load_from_string(plain.getvalue())
    _pack(model.graph)
    helper.set_model_props(model, METADATA)
    onnx.save(model, path)
