# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes seeded random cases, with ONNX Runtime's answers, as folders for `gst-nn test`.

Usage: against_runtime.py FOLDER [COUNT]

They try the mixes of attributes that ONNX's own tests lack. FOLDER also gets small.ort.
"""

import random
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnx import helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, NotImplemented, RuntimeException

pick, between = random.choice, random.randint


def real(*shape):
    return np.float32(np.random.default_rng(between(0, 1 << 30)).normal(size=shape))


def whole(dtype, low, high, *shape):
    return np.asarray(np.random.default_rng(between(0, 1 << 30)).integers(low, high, shape), dtype)


def several(count, low, high):
    return [between(low, high) for _ in range(count)]


def window(rank):
    size = several(rank, 1, 4)
    attributes = {"kernel_shape": size, "strides": several(rank, 1, 3)}
    if pick([0, 0, 1]):
        return attributes | {"auto_pad": pick(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    return attributes | {"pads": [between(0, k - 1) for k in size * 2], "dilations": several(rank, 1, 2)}


def conv():
    rank, groups, op = between(1, 3), between(1, 2), pick(["Conv", "ConvTranspose"])
    attributes = window(rank) | {"group": groups}
    x = real(between(1, 2), groups * (3 if op == "Conv" else 2), *several(rank, 7, 9))
    if op == "ConvTranspose":
        attributes["output_padding"] = [between(0, s - 1) for s in attributes["strides"]]
    bias = real(groups * (2 if op == "Conv" else 3))
    return op, 19, [x, real(2 * groups, 3, *attributes["kernel_shape"]), bias], 1, attributes


def pool():
    rank, op = between(1, 3), pick(["MaxPool", "AveragePool", "LpPool"])
    own = {"MaxPool": "storage_order", "AveragePool": "count_include_pad"}.get(op)
    attributes = window(rank) | {"ceil_mode": between(0, 1)} | ({own: between(0, 1)} if own else {"p": between(1, 3)})
    return op, 19, [real(2, 3, *several(rank, 7, 10))], 1 + (op == "MaxPool"), attributes


def resize():
    mode = pick(["nearest", "linear", "cubic"])
    mapping = pick(["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"])
    attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
    if mode == "nearest":
        attributes["nearest_mode"] = pick(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    else:
        attributes |= {"antialias": pick([0, 0, 1]), "exclude_outside": int(mode == "cubic" and pick([0, 1]))}
    scales = np.float32([1, 1, *(pick([0.3, 0.5, 0.75, 1, 1.5, 2, 2.6, 3]) for _ in range(2))])
    target = pick([[scales], [None, np.int64([1, 2, *several(2, 1, 25)])]])
    return "Resize", 19, [real(1, 2, *several(2, 4, 14)), None, *target], 1, attributes


def grid_sample():
    rank = between(2, 3)
    attributes = {
        "mode": pick(["linear", "nearest", "cubic"][: 5 - rank]),
        "padding_mode": pick(["zeros", "border", "reflection"]),
        "align_corners": between(0, 1),
    }
    return "GridSample", 20, [real(2, 3, *several(rank, 2, 6)), real(2, *several(rank, 2, 5), rank)], 1, attributes


def regions():
    corners = np.abs(real(4, 2)) * 5
    boxes = np.hstack([corners, corners + np.abs(real(4, 2)) * 9])
    x, pictures = real(2, 3, 9, 11), whole(np.int64, 0, 2, 4)
    attributes = {"spatial_scale": pick([0.5, 1.0])}
    if pick([0, 0, 1]):
        rois = np.float32(np.hstack([pictures[:, None], boxes]))
        return "MaxRoiPool", 16, [x, rois], 1, attributes | {"pooled_shape": several(2, 1, 3)}
    attributes |= {"mode": pick(["avg", "max"]), "sampling_ratio": between(0, 2), "output_height": 2, "output_width": 3}
    return "RoiAlign", pick([10, 16]), [x, boxes, pictures], 1, attributes


def recurrent():
    op, gates = pick([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = pick(["forward", "reverse", "bidirectional"])
    ways = 1 + (direction == "bidirectional")
    inputs = [real(4, 2, 3), real(ways, gates * 5, 3), real(ways, gates * 5, 5), real(ways, gates * 10)]
    inputs += [pick([None, whole(np.int32, 1, 5, 2)]), real(ways, 2, 5)]
    attributes = {"direction": direction, "hidden_size": 5} | pick([{}, {"clip": 0.7}])
    if op == "LSTM":
        inputs += [real(ways, 2, 5), pick([None, real(ways, 15)])]
    attributes |= {"GRU": {"linear_before_reset": between(0, 1)}, "LSTM": {"input_forget": between(0, 1)}}.get(op, {})
    return op, 14, inputs, 2 + (op == "LSTM"), attributes


def einsum():
    equation = pick(
        ["bmchw,bnmc->bmhwn", "bqc,bchw->bqhw", "ij,jk,kl", "...ij,...jk", "iij,jk->ik", "ab,cd->db", "i,i"]
    )
    terms = equation.split("->")[0].replace("...", "xy").split(",")
    sizes = {label: between(1, 4) for label in "".join(terms)}
    return "Einsum", 12, [real(*(sizes[label] for label in term)) for term in terms], 1, {"equation": equation}


def movement():
    x, ends = real(4, 5, 6), [-(2**63), -9, -2, 0, 1, 3, 9, 2**63 - 1]
    bounds = [np.int64([pick(choices)]) for choices in (ends, ends, [0, -1], [-2, -1, 1, 3])]
    pads = np.int64(several(6, -1, 2))
    return pick(
        [
            ("Slice", 13, [x, *bounds], 1, {}),
            ("Pad", 19, [x, pads], 1, {"mode": pick(["constant", "edge", "reflect", "wrap"])}),
            ("GatherElements", 13, [x, whole(np.int64, -4, 4, 3, 2, 5)], 1, {"axis": between(-3, 2)}),
            ("GatherND", 13, [x, whole(np.int64, -4, 4, 4, 3, 2)], 1, {"batch_dims": between(0, 1)}),
            ("CumSum", 14, [x, np.array(between(-3, 2))], 1, {"exclusive": between(0, 1), "reverse": between(0, 1)}),
            ("LRN", 13, [real(1, 7, 3, 2)], 1, {"size": pick([1, 3, 5]), "alpha": 0.3}),
        ]
    )


def quantized():
    def triple(*shape):
        return [whole(np.uint8, 0, 256, *shape), np.array(between(20, 90) / 997, np.float32), whole(np.uint8, 99, 140)]

    x, out = triple(1, 4, 6, 6), triple()[1:]
    # With weights of 8 bits, ONNX Runtime's AVX2 kernels saturate.
    filters = [whole(np.int8, -63, 64, 3, 4, 3, 3), np.abs(real(3)) / 99, np.zeros(3, np.int8)]
    ranges = [np.float32([0.01, 0.02]), np.uint8([128, 120])]
    lstm = [real(4, 2, 3), triple(2, 3, 20)[0], triple(2, 5, 20)[0], real(2, 40), *[None] * 4, *ranges, *ranges]
    ms = "com.microsoft."
    return pick(
        [
            ("QLinearConv", 13, [*x, *filters, *out, whole(np.int32, -999, 999, 3)], 1, {"pads": [1, 0, 2, 1]}),
            ("MatMulInteger", 13, [triple(3, 2000)[0], triple(2000, 5)[0], x[2], whole(np.uint8, 0, 256, 5)], 1, {}),
            (ms + pick(["QLinearAdd", "QLinearMul"]), 13, [*x, *triple(4, 1, 1), *out], 1, {}),
            (ms + pick(["QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"]), 13, x + out, 1, {}),
            (ms + "QLinearAveragePool", 13, x + out, 1, {"kernel_shape": [3, 3], "channels_last": between(0, 1)}),
            (ms + "QLinearSoftmax", 13, [*x, np.array(1 / 256, np.float32), out[1] * 0], 1, {"axis": 1, "opset": 13}),
            (ms + "QLinearConcat", 13, [*out, *x, *triple(1, 2, 6, 6)], 1, {"axis": 1}),
            (ms + "QGemm", 13, [*triple(2, 9), *triple(5, 9), whole(np.int32, -99, 99, 5), *out], 1, {"transB": 1}),
            (ms + "DynamicQuantizeMatMul", 13, [real(2, 3, 9), *triple(9, 5), real(5)], 1, {}),
            (ms + "DynamicQuantizeLSTM", 13, lstm, 3, {"hidden_size": 5, "direction": "bidirectional"}),
            (ms + "FusedMatMul", 13, [real(2, 9, 3), real(2, 5, 9)], 1, {"transA": 1, "transB": 1, "alpha": 0.5}),
            (ms + "SkipLayerNormalization", 13, [real(1, 3, 8), real(1, 3, 8), real(8), real(8), real(8)], 1, {}),
        ]
    )


def transformer():
    x, ms = real(2, 5, 8), "com.microsoft."
    mask = pick([None, np.int32([3, 5]), np.int32([4, 5, 1, 2]), np.int32([[1, 0, 1, 1, 0], [1, 1, 0, 1, 1]])])
    heads = {"num_heads": 2, "unidirectional": int(mask is None)}
    bias, bits = pick([None, real(1, 2, 5, 5)]), pick([2, 4, 8])
    zeros = pick([None, whole(np.uint8, 0, 256, 5, (3 * bits + 7) // 8)])
    blocks = [real(2, 3, 40), whole(np.uint8, 0, 256, 5, 3, 2 * bits), real(15), zeros]
    tables = [real(9, 8), real(7, 8), real(2, 8), real(8), real(8)]
    return pick(
        [
            (ms + "Attention", 13, [x, real(8, 24), real(24), mask, None, bias], 1, heads),
            (ms + "MultiHeadAttention", 13, [x, real(2, 5, 8), real(2, 5, 6), real(22), mask, bias], 1, heads),
            (ms + "MatMulNBits", 13, blocks, 1, {"K": 40, "N": 5, "bits": bits, "block_size": 16}),
            (ms + "SkipSimplifiedLayerNormalization", 13, [x, real(2, 5, 8), real(8), real(8)], 1, {}),
            (ms + "EmbedLayerNormalization", 13, [*(whole(np.int32, 0, n, 2, 5) for n in (9, 2)), *tables], 2, {}),
        ]
    )


def make_model(nodes, opset, values, outputs):
    """The first value is the model's input, and the others are weights."""
    x, *weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in values.items()]
    ports = [helper.make_tensor_value_info(x.name, x.data_type, x.dims)]
    graph = helper.make_graph(nodes, "case", ports, map(helper.make_empty_tensor_value_info, outputs), weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def write_case(folder, op, opset, inputs, n_outputs, attributes):
    domain, _, name = op.rpartition(".")
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    outputs = [f"y{i}" for i in range(n_outputs)]
    node = helper.make_node(name, names, outputs, domain=domain, **attributes)
    model = make_model([node], opset, {key: value for key, value in zip(names, inputs, strict=True) if key}, outputs)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        results = ort.InferenceSession(model, options).run(None, {"x0": inputs[0]})
    except (Fail, InvalidArgument, NotImplemented, RuntimeException):
        return
    data = Path(f"{folder}-{name}") / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    (data.parent / "model.onnx").write_bytes(model)
    for file, value in [("input_0", inputs[0]), *((f"output_{i}", result) for i, result in enumerate(results))]:
        (data / f"{file}.pb").write_bytes(numpy_helper.from_array(value).SerializeToString())


def write_small_ort(path):
    nodes = [helper.make_node("Conv", ["x", "w", "b"], ["t"]), helper.make_node("LeakyRelu", ["t"], ["y"], alpha=0.5)]
    values = {"x": real(1, 1, 2, 2), "w": np.float32([[[[-2]]]]), "b": np.float32([3])}
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    ort.InferenceSession(make_model(nodes, 13, values, ["y"]), options)


def main(folder, count="100"):
    ort.set_default_logger_severity(4)
    for kind in (conv, pool, resize, grid_sample, regions, recurrent, einsum, movement, quantized, transformer):
        for seed in range(int(count)):
            random.seed(seed)
            write_case(Path(folder) / str(seed), *kind())
    write_small_ort(Path(folder) / "small.ort")


if __name__ == "__main__":
    main(*sys.argv[1:])
