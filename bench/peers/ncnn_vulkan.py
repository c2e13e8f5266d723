# SPDX-License-Identifier: LGPL-2.1-or-later
"""ncnn's Vulkan back end. Its Python package takes input from the host, so times include the upload."""

import importlib.util
import shutil
import subprocess
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnx
from measure import Array, Case, Cell, attempt, check_and_time


def _replace_focus(graph: onnx.GraphProto, case: Case) -> None:
    """ncnn has no strided slice. Where a model opens by stacking pixels with them, a 2x2 convolution does it."""
    slices = {node.output[0]: node for node in graph.node if node.op_type == "Slice"}
    stack = next((node for node in graph.node if node.op_type != "Slice"), None)
    if not stack or stack.op_type != "Concat" or not set(stack.input) <= set(slices):
        return
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    channels = case.shape[1]
    weights = np.zeros((len(stack.input), channels, channels, 2, 2), np.float32)
    for block, name in zip(weights, stack.input, strict=True):
        start = [0, 0, 0, 0]
        while name in slices:
            node = slices[name]
            name, starts, _, axes, _ = node.input
            start[constants[axes].item()] = constants[starts].item()
        block[:, :, start[2], start[3]] = np.eye(channels)
    graph.initializer.append(onnx.numpy_helper.from_array(np.concatenate(list(weights)), "focus"))
    inputs, outputs = [case.input_name, "focus"], list(stack.output)
    stack.CopyFrom(onnx.helper.make_node("Conv", inputs, outputs, kernel_shape=[2, 2], strides=[2, 2]))
    del graph.node[: list(graph.node).index(stack)]


def _convert(case: Case) -> Path:
    """Runs pnnx, and returns the folder with its files."""
    package = importlib.util.find_spec("pnnx")  # importing it would load PyTorch for nothing
    if not package or not package.origin:
        raise ModuleNotFoundError("No module named 'pnnx'")
    folder = case.folder / "ncnn"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    model = onnx.load(case.model)
    _replace_focus(model.graph, case)
    onnx.save(model, folder / "model.onnx")
    shape = ",".join(map(str, case.shape))
    line = [str(Path(package.origin).with_name("pnnx")), "model.onnx", f"inputshape=[{shape}]", "fp16=0"]
    subprocess.run(line, cwd=folder, capture_output=True, check=True)
    return folder


def _load(folder: Path, precision: str) -> Any:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = precision != "fp32"
    net.opt.use_fp16_arithmetic = precision == "fp16"
    if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
        raise RuntimeError("ncnn cannot load what pnnx made of this model")
    return net


class Ncnn:
    def __init__(self, case: Case, options: Namespace) -> None:
        if ncnn.get_gpu_count() == 0:
            raise RuntimeError("ncnn finds no Vulkan device")
        self.case, self.seconds = case, options.seconds
        self.pixels = np.load(case.input_file)[0]
        self.input = ncnn.Mat(self.pixels)
        folder = _convert(case)
        self.nets = {precision: _load(folder, precision) for precision in ("fp32", "fp16 storage", "fp16")}

    def _run(self, net: Any, names: list[str]) -> list[Array]:
        outputs = []
        with net.create_extractor() as extractor:
            extractor.input("in0", self.input)
            for name in names:
                status, output = extractor.extract(name)
                if status != 0:
                    raise RuntimeError(f"ncnn failed with {status} on {name}")
                outputs.append(np.asarray(output))
        return outputs

    def _time(self, precision: str) -> dict[str, Any]:
        net = self.nets[precision]
        names = [f"out{index}" for index in range(len(net.output_names()))]
        figures = check_and_time(self.case, partial(self._run, net, names), precision.split()[0], self.seconds)
        return {**figures, "peer": f"ncnn {ncnn.__version__} on {ncnn.get_gpu_info().device_name()}"}

    def measure(self) -> list[Cell]:
        return [attempt("ncnn", precision, partial(self._time, precision)) for precision in self.nets]
