# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the models that models.h describes. Usage: make_models.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from onnx.helper import make_node

FLOAT = TensorProto.FLOAT
FREE = -1
SUMMARIES = {
    "float32": [(1, 3, size, size) for size in (4, 8, 16, 32, FREE)]
    + [(1, 3, 23, 37), (1, 3, 12, 20), (1, 12, 16, 3), (1, 1, 12, 16), (1, 12, 16, 1), (1, 100)],
    "float16": [(1, 3, 12, 16)],
    "uint8": [(1, 12, 16, 3)],
    "int32": [(1, 12, 16, 3)],
}
MEAN = make_node("ReduceMean", ["image"], ["mean"])


def port(name, shape=None, kind=FLOAT):
    sizes = shape and [f"{name}{axis}" if size == FREE else size for axis, size in enumerate(shape)]
    return helper.make_tensor_value_info(name, kind, sizes)


def model(nodes, inputs, outputs, **constants):
    weights = [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, [port(name) for name in outputs], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])


def summary(kind, shape):
    nodes = [
        make_node("Cast", ["image"], ["x"], to=FLOAT),
        make_node("ReduceMean", ["x"], ["mean"]),
        make_node("ReduceMax", ["x"], ["peak"]),
    ]
    code = FLOAT if kind == "float32" else TensorProto.DataType.Value(kind.upper())
    return model(nodes, [port("image", shape, code)], ["mean", "peak"])


def with_inputs():
    nodes = [
        make_node("ReduceMean", ["image"], ["mean"], keepdims=0),
        make_node("Mul", ["mean", "gain"], ["scaled"]),
        make_node("Cast", ["bias"], ["offset"], to=FLOAT),
        make_node("Add", ["scaled", "offset"], ["out"]),
    ]
    return model(nodes, [port("gain", [1]), port("image", [1, 3, 8, 8]), port("bias", [3], TensorProto.INT64)], ["out"])


def recurrent():
    nodes = [
        make_node("Mul", ["h:in", "decay"], ["kept"]),
        make_node("Sqrt", ["image"], ["root"]),
        make_node("Add", ["kept", "root"], ["h:out"]),
        make_node("ReduceMean", ["h:out"], ["y"]),
    ]
    return model(nodes, [port("image", [1, 3, FREE, FREE]), port("h:in", [FREE] * 4)], ["y", "h:out"], decay=0.75)


def unsupported(size):
    nodes = [MEAN, make_node("NoSuchOperator", ["image"], ["odd"])]
    return model(nodes, [port("image", [1, 3, size, size])], ["mean", "odd"])


def deep(layers=6):
    names = ["image", *(f"x{i}" for i in range(layers))]
    nodes = [make_node("Conv", [names[i], f"w{i}"], [names[i + 1]]) for i in range(layers)]
    weights = {f"w{i}": np.full((4 + i, 3 + i, 2, 2), 0.01) for i in range(layers)}
    return model([*nodes, MEAN], [port("image", [1, 3, 16, 16])], ["mean", names[-1]], **weights)


def main():
    models = {
        f"summary-{kind}-{'x'.join(map(str, shape))}": summary(kind, shape)
        for kind, shapes in SUMMARIES.items()
        for shape in shapes
    }
    models |= {f"unsupported{size}": unsupported(size) for size in (8, FREE)}
    models |= {"inputs": with_inputs(), "recurrent": recurrent(), "deep": deep()}

    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, made in models.items():
        save(made, str(folder / f"{name}.onnx"))
    folder.touch()


main()
