# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes well-formed models with absurd sizes, types and attributes, which changing bytes seldom makes.

Usage: mutate_operators.py OUTPUT-FOLDER COUNT SEED TEST-FOLDER...
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

INTEGERS = [0, 0, 1, 1, 2, 3, 4, 9, 64, -1, -1, -2, -9, 1 << 14, 1 << 28, -(1 << 28), 2**31 - 1, 2**63 - 1, -(2**63)]
REALS = [0, -1, 0.5, 1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]
SIZES = [0, 0, 1, 1, 2, 3, 5]
pick = random.choice


def change_list(items, choices):
    action = random.randrange(4)
    if action == 0 or not items:
        items.append(pick(choices))
    elif action == 1:
        del items[random.randrange(len(items)) :]
    else:
        items[random.randrange(len(items))] = pick(choices)


def change_array(array):
    values, shape = array.ravel().tolist(), list(array.shape)
    action = random.randrange(4)
    if action == 0:
        return array.astype(pick([np.float32, np.float16, np.float64, np.int8, np.int32, np.int64, np.uint64, bool]))
    if action == 1:
        change_list(shape, SIZES)
        return np.resize(array, shape)
    change_list(values, REALS if array.dtype.kind == "f" else INTEGERS)
    changed = np.array(values).astype(array.dtype)
    return changed if array.ndim == 1 else np.resize(changed, shape)


def change_node(node, known):
    action = random.randrange(5)
    if action == 0:
        change_list(node.input, ["", *node.input])
    elif action == 1:
        change_list(node.output, ["", "extra"])
    elif known[node.op_type]:
        attribute = node.attribute.add()
        attribute.CopyFrom(pick(list(known[node.op_type].values())))
        for index in reversed([i for i, old in enumerate(node.attribute[:-1]) if old.name == attribute.name]):
            del node.attribute[index]
        attribute.i, attribute.f = pick(INTEGERS), pick(REALS)
        change_list(attribute.ints, INTEGERS)


def mutate(folder, known):
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    arrays = [numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob("*_0/input_*.pb"))]
    for _ in range(random.randint(1, 3)):
        if arrays and pick([0, 1]):
            index = random.randrange(len(arrays))
            arrays[index] = change_array(arrays[index])
        else:
            change_node(pick(graph.node), known)
    for port, array in zip(graph.input, arrays, strict=False):
        tensor = numpy_helper.from_array(array, port.name)
        port.CopyFrom(onnx.helper.make_tensor_value_info(port.name, tensor.data_type, array.shape))
        if array.size <= 64 and pick([0, 1, 1]):
            graph.initializer.append(tensor)
    return model.SerializeToString()


def main(output, count, seed, *folders):
    random.seed(seed)
    np.seterr(all="ignore")
    tests, known = defaultdict(list), defaultdict(dict)
    for folder in map(Path, folders):
        graph = onnx.load(folder / "model.onnx").graph
        ports = [port.type.tensor_type for port in graph.input]
        small = sum(path.stat().st_size for path in folder.glob("*_0/input_*.pb")) < 10000
        if len(graph.node) == 1 and small and all(0 < port.elem_type < 14 and port.elem_type != 8 for port in ports):
            tests[graph.node[0].op_type].append(folder)
            known[graph.node[0].op_type] |= {a.name + str(a.s): a for a in graph.node[0].attribute}
    # Operators with many attributes have more ways to go wrong.
    operators = [op for op in tests for _ in range(1 + min(len(known[op]), 6))]
    for index in range(int(count)):
        op = pick(operators)
        Path(output, f"{op}-{seed}-{index}").write_bytes(mutate(pick(tests[op]), known))


if __name__ == "__main__":
    main(*sys.argv[1:])
