"""A made-up network of the usual layers in many widths, so that no default suits only our few models."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

DEPTHWISE, POOL, SOFTMAX = "depthwise", "pool", "softmax"

# Filters, window and stride. Sizes turn odd on the way, and some widths end inside a texel.
LAYERS = [
    (8, 3, 2), (12, 3, 1), (16, 3, 2), (DEPTHWISE, 3, 1), (24, 3, 1), (24, 1, 1), (32, 3, 2), (POOL, 3, 1),
    (40, 3, 1), (16, 5, 1), (48, 3, 2), (DEPTHWISE, 5, 1), (64, 3, 1), (96, 1, 1), (96, 3, 2), (96, 3, 1),
    (SOFTMAX, 1, 1), (POOL, 5, 1), (64, 1, 1), (SOFTMAX, 1, 1), (30, 3, 1), (50, 1, 1), (DEPTHWISE, 7, 1),
    (32, 7, 1), (9, 1, 1),
]  # fmt: skip


def save(path):
    random = np.random.default_rng(0)
    nodes, constants, value, channels = [], [], "image", 3
    for i, (kind, size, stride) in enumerate(LAYERS):
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        if kind == POOL:
            nodes.append(helper.make_node("MaxPool", [value], [f"y{i}"], **window))
        elif kind == SOFTMAX:
            nodes.append(helper.make_node("Softmax", [value], [f"y{i}"], axis=1))
        else:
            filters, groups = (channels, channels) if kind == DEPTHWISE else (kind, 1)
            for name, shape in (f"w{i}", (filters, channels // groups, size, size)), (f"b{i}", filters):
                constants.append(numpy_helper.from_array(random.random(shape, np.float32), name))
            nodes.append(helper.make_node("Conv", [value, f"w{i}", f"b{i}"], [f"x{i}"], group=groups, **window))
            nodes.append(helper.make_node("Relu", [f"x{i}"], [f"y{i}"]))
            channels = filters
        value = f"y{i}"

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 352, 608])
    result = helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "layers", [image], [result], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
