# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch with cuDNN: eager, in a CUDA graph, and through torch.compile in a CUDA graph."""

import copy
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from measure import Array, Case, Cell, attempt, check_and_time
from torch import Tensor

from peers.onnx_to_torch import convert

LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
Forward = Callable[[], list[Tensor]]


def load_module(case: Case) -> torch.nn.Module:
    module: torch.nn.Module
    if case.module_file.exists():
        module = torch.load(case.module_file, weights_only=False)
    else:
        module = convert(case.model, case.input_name, case.shape)
    return module.eval()


def run_module(module: Callable[[Tensor], Any], image: Tensor) -> list[Tensor]:
    outputs = module(image)
    return [output.contiguous() for output in ([outputs] if isinstance(outputs, Tensor) else outputs)]


def _captured(forward: Forward) -> Forward:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # all choosing of algorithms and workspaces must precede the capture
            forward()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        outputs = forward()
    for output in outputs:  # so that only a replay can pass the check
        output.fill_(torch.nan)

    def replay() -> list[Tensor]:
        graph.replay()
        return outputs

    return replay


def _read_back(forward: Forward) -> Callable[[], list[Array]]:
    """Adds the cheapest way to the host: queued copies into pinned memory, and one wait."""
    examples = forward()
    on_gpu = examples[0].is_cuda
    hosts = [torch.empty(example.shape, dtype=example.dtype, pin_memory=on_gpu) for example in examples]
    arrays = [host.numpy() for host in hosts]
    wait = torch.cuda.current_stream().synchronize if on_gpu else torch.cpu.synchronize

    def run() -> list[Array]:
        for host, output in zip(hosts, forward(), strict=True):
            host.copy_(output, non_blocking=True)
        wait()
        return arrays

    return run


class Variant:
    """A model and its input on the device, in one precision and layout."""

    def __init__(
        self, module: torch.nn.Module, case: Case, options: Namespace, precision: str, layout: str, compiled: bool
    ) -> None:
        self.case, self.options, self.precision = case, options, precision
        self.name = f"{precision} {layout}"
        placement: dict[str, Any] = {
            "device": options.torch_device,
            "dtype": torch.float16 if precision == "fp16" else torch.float32,
            "memory_format": LAYOUTS[layout],
        }
        placed = copy.deepcopy(module).to(**placement)
        image = torch.from_numpy(np.load(case.input_file)).to(**placement)
        self.forward = partial(run_module, torch.compile(placed, dynamic=False) if compiled else placed, image)
        # Loads libraries and compiles now, beside the others. cuDNN's search times kernels and so must
        # wait; it caches deterministic choices apart, so this run's untimed ones are not reused.
        self._configure(search=options.quick)
        self.forward()[0].cpu()

    def _configure(self, search: bool) -> None:
        torch.set_grad_enabled(False)
        torch.backends.cudnn.benchmark = search
        torch.backends.cudnn.deterministic = not search
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = self.precision == "tf32"

    def _time(self, in_graph: bool) -> dict[str, Any]:
        self._configure(search=True)
        on_gpu = self.options.torch_device == "cuda"
        run = _read_back(_captured(self.forward) if in_graph and on_gpu else self.forward)
        device = f"cuDNN {torch.backends.cudnn.version()} on {torch.cuda.get_device_name()}" if on_gpu else "on the CPU"
        figures = check_and_time(self.case, run, self.precision, self.options.seconds)
        return {**figures, "peer": f"PyTorch {torch.__version__} {device}"}

    def measure(self, column: str, in_graph: bool) -> Cell:
        return attempt(column, self.name, partial(self._time, in_graph))


class Cudnn:
    def __init__(self, case: Case, options: Namespace) -> None:
        module = load_module(case)
        self.variants = [
            Variant(module, case, options, precision, layout, compiled=False)
            for precision in ("fp32", "tf32", "fp16")
            for layout in LAYOUTS
        ]

    def measure(self) -> list[Cell]:
        eager = [variant.measure("eager", in_graph=False) for variant in self.variants]
        return eager + [variant.measure("graph", in_graph=True) for variant in self.variants]


class Compiled:
    def __init__(self, case: Case, options: Namespace, layout: str) -> None:
        self.variant = Variant(load_module(case), case, options, "fp16", layout, compiled=True)

    def measure(self) -> list[Cell]:
        return [self.variant.measure("compile", in_graph=True)]
