# SPDX-License-Identifier: LGPL-2.1-or-later
"""Compares gst-nn with LiteRT's reference kernels, on whole models and real pictures.

A float model's outputs must be within 1e-4 of their norm. In a quantised model, each operator is given the
operands that it has in LiteRT, and must be within one step. A whole network magnifies such steps, so its error is
only shown, beside that of LiteRT's own faster kernels. LiteRT gets dynamic-range weights as floats, since it would
quantise their layers' inputs too. Needs PyPI's ai-edge-litert.
"""

import argparse
import copy
import subprocess
import sys
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image


def feed(port, picture):
    shape, dtype = port["shape"], port["dtype"]
    if len(shape) != 4 or shape[3] != 3:
        return np.zeros(shape, dtype)
    pixels = np.asarray(picture.resize((shape[2], shape[1]), Image.BILINEAR), np.float32)[None]
    return (pixels / 255 if dtype == np.float32 else pixels - 128 * (dtype == np.int8)).astype(dtype)


def pack(parsed):
    builder = flatbuffers.Builder()
    builder.Finish(parsed.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def widen_weights(content):
    """Makes floats of the 8-bit weights of layers that take and give floats."""
    parsed = schema.ModelT.InitFromPackedBuf(content)
    graph, types, changed = parsed.subgraphs[0], schema.TensorType, False
    for step in graph.operators:
        tensors = [graph.tensors[tensor] for tensor in [*step.inputs, *step.outputs] if tensor >= 0]
        if len(tensors) < 3 or tensors[-1].type != types.FLOAT32 or step.customOptions is not None:
            continue
        weights, rule = tensors[1], tensors[1].quantization
        if weights.type in (types.INT8, types.UINT8) and parsed.buffers[weights.buffer].data is not None:
            integers = np.frombuffer(parsed.buffers[weights.buffer].data, np.int8).reshape(weights.shape)
            scales = np.reshape(rule.scale, [-1] + [1] * (integers.ndim - 1 - rule.quantizedDimension))
            parsed.buffers.append(schema.BufferT())
            parsed.buffers[-1].data = np.frombuffer((integers * scales).tobytes(), np.uint8)
            weights.type, weights.buffer, weights.quantization = types.FLOAT32, len(parsed.buffers) - 1, None
            changed = True
    return pack(parsed) if changed else content


def ask_litert(model, picture, kernels):
    every = kernels == OpResolverType.BUILTIN_REF
    content = widen_weights(model.read_bytes()) if every else model.read_bytes()
    litert = Interpreter(
        model_content=content, experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=every
    )
    litert.allocate_tensors()
    for port in litert.get_input_details():
        litert.set_tensor(port["index"], feed(port, picture))
    litert.invoke()
    return litert


def outputs_of(litert):
    return [litert.get_tensor(port["index"]) for port in litert.get_output_details()]


def take_apart(model, litert):
    """A file in which every operator has inputs and outputs of its own, and LiteRT's values for those."""
    parsed = schema.ModelT.InitFromPackedBuf(model.read_bytes())
    graph = parsed.subgraphs[0]
    computed = [int(tensor) for step in graph.operators for tensor in step.outputs]
    inputs, first = {}, len(graph.tensors)
    for step in graph.operators:
        step.inputs = list(step.inputs)
        for i, tensor in enumerate(step.inputs):
            if tensor in computed or tensor in graph.inputs:
                step.inputs[i] = len(graph.tensors)
                graph.tensors.append(copy.copy(graph.tensors[tensor]))
                graph.tensors[-1].name = name = f"operand{len(inputs)}"
                inputs[name] = litert.get_tensor(tensor)
    graph.inputs, graph.outputs = list(range(first, len(graph.tensors))), computed
    # A branch that training left dead has steps so small that LiteRT's multiplier overflows.
    dead = {tensor["index"] for tensor in litert.get_tensor_details() if 0 < tensor["quantization"][0] < 1e-20}
    return pack(parsed), inputs, [None if tensor in dead else litert.get_tensor(tensor) for tensor in computed]


def ask_ours(gst_nn, model, backend, inputs):
    with tempfile.TemporaryDirectory() as folder:
        command = [gst_nn, "run", model, "--backend", backend, "--output-dir", folder]
        for i, (name, array) in enumerate(inputs.items()):
            np.save(f"{folder}/{i}.npy", array)
            command += ["--input", f"{name}={folder}/{i}.npy"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return [np.load(f"{folder}/output_{i}.npy") for i in range(len(list(Path(folder).glob("output_*"))))]


def error(found, expected):
    """Relative to the norm, with gst-nn's allowance for each value. For indices, the share that differs."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype in (np.int32, np.int64):
        return np.mean(found != expected)
    norm = np.linalg.norm(expected.astype(float)) + 0.1 * expected.size**0.5
    return np.linalg.norm(found.astype(float) - expected) / norm


def worst(found, expected):
    return max(error(*pair) for pair in zip(found, expected, strict=True))


def steps_off(found, expected):
    """Floats and indices have no steps, so they are 0 off or infinitely."""
    if expected.dtype in (np.uint8, np.int8, np.int16):
        return np.abs(found.astype(int) - expected).max()
    return 0 if error(found, expected) <= 1e-4 else np.inf


def compare(arguments, model, path):
    picture = Image.open(path).convert("RGB")
    fastest = ask_litert(model, picture, OpResolverType.AUTO)
    try:
        litert = ask_litert(model, picture, OpResolverType.BUILTIN_REF)
    except RuntimeError:  # only XNNPACK has MediaPipe's operator
        litert = fastest
    inputs = {port["name"]: feed(port, picture) for port in litert.get_input_details()}
    quantized = any(tensor["quantization"][0] for tensor in litert.get_tensor_details())
    good, figures = True, [f"XNNPACK {worst(outputs_of(fastest), outputs_of(litert)):.1e}"]
    for backend in arguments.backends:
        whole = worst(ask_ours(arguments.gst_nn, model, backend, inputs), outputs_of(litert))
        figures.append(f"{backend} {whole:.1e}")
        good &= quantized or whole <= 1e-4
        if quantized:
            content, operands, expected = take_apart(model, litert)
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(content)
                found = ask_ours(arguments.gst_nn, file.name, backend, operands)
            steps = [0 if want is None else steps_off(got, want) for got, want in zip(found, expected, strict=True)]
            figures[-1] += f" (steps off: {max(steps)}, at result {np.argmax(steps)} of {len(steps)})"
            good &= max(steps) <= 1
    print("PASS" if good else "FAIL", f"{model.name}, {path.name}:", ", ".join(figures), flush=True)
    return good


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gst_nn")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--pictures", type=Path, nargs="+", required=True)
    parser.add_argument("--backends", nargs="+", default=["cpu", "gl"])
    given = parser.parse_args()
    results = [compare(given, model, path) for model in given.models for path in given.pictures]
    sys.exit(not all(results))
