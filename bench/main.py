# SPDX-License-Identifier: LGPL-2.1-or-later
"""Measures gst-nn and its peers on the same device in one run, and prints their ratios.

Every answer is checked against the reference before it is timed. Preparation runs in parallel;
then each contestant is timed alone. Fails if gst-nn has no time for some model.
"""

import argparse
import json
import os
import shlex
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import report
from measure import Case, Cell
from models import SETS
from worker import Worker, WorkerError

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Entry:
    column: str  # where a failure of the whole process is shown
    factory: str
    arguments: tuple[str, ...] = ()
    formats: tuple[str, ...] = (".onnx",)


CONTESTANTS = {
    "cudnn": [Entry("graph", "peers.pytorch:Cudnn")],
    "compile": [Entry("compile", "peers.pytorch:Compiled", (layout,)) for layout in ("NCHW", "NHWC")],
    "ncnn": [Entry("ncnn", "peers.ncnn_vulkan:Ncnn")],
    "onnxruntime": [Entry("ONNX Runtime", "peers.ort:OnnxRuntime")],
    "openvino": [Entry("OpenVINO", "peers.intel:OpenVino")],
    "litert": [Entry("LiteRT", "peers.litert:LiteRt", formats=(".tflite",))],
}
DEVICES = {"gl": "gpu", "vulkan": "gpu", "cpu": "cpu"}
FORMATS = {"fp32": (".onnx", ".tflite"), "fp16": (".onnx",)}
PEERS = {"gpu": ["cudnn", "compile", "ncnn"], "cpu": ["onnxruntime", "openvino", "litert"]}
PRECISIONS = {"gpu": ["fp32", "fp16"], "cpu": ["fp32"]}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    add = parser.add_argument
    tool = shutil.which("gst-nn") or ROOT / "build/tools/gst-nn"
    add("--backend", nargs="+", choices=DEVICES, default=["gl"], dest="backends", help="ours, on one kind of device")
    add("--models", nargs="+", metavar="NAME", help="models or sets (see bench/README.md); default: all")
    add("--peers", nargs="*", choices=PEERS["gpu"] + PEERS["cpu"], help="default: all of the back end's")
    add("--precisions", nargs="*", choices=PRECISIONS["gpu"], help="ours to measure; default: all of the back end's")
    add("--tune", action="store_true", help="let gst-nn tune its kernels")
    add("--threads", type=int, default=2, help="cores for the CPU back end and its peers (default: 2)")
    add("--seconds", type=float, help="time for each of a peer's variants (default: 0.2, or 2 on the CPU)")
    add("--rounds", type=int, default=1, help="time a model's contestants in turn so often, and show each one's best")
    add("--cpu-time", action="store_true", help="on the CPU, count processor time, as a busy machine needs")
    add("--quick", action="store_true", help="let cuDNN search during preparation, where it may choose worse")
    add("--timeout", type=float, default=400, help="seconds that one process may take to prepare, or to measure")
    add("--reference", choices=["onnxruntime", "torch"], default="onnxruntime", help="run on the CPU")
    add("--torch-device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries out the benchmark itself")
    add("--gst-nn", type=Path, default=tool, help="default: on PATH, or in build/tools")
    add("--models-dir", type=Path, default=ROOT.parent / "shared/models", help="holds NAME/model.onnx")
    add("--tflite-dir", type=Path, default=ROOT.parent / "shared/zoo/tflite", help="holds NAME.tflite")
    add("--work-dir", type=Path, default=ROOT / "build/bench", help="keeps generated models")
    add("--output-dir", type=Path, help="gets results.md and results.json (default: the work folder)")
    return parser


def _options() -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args()
    options.device, *others = {DEVICES[backend] for backend in options.backends}
    if others:
        parser.error("the CPU has other models and peers, and so a run of its own")
    sets = SETS[options.device]
    known = [name for members in sets.values() for name in members]
    wanted = {name for choice in options.models or sets for name in sets.get(choice, [choice])}
    if unknown := wanted - set(known):
        parser.error(f"no model {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    options.models = [name for name in known if name in wanted]
    for name, defaults in (("peers", PEERS), ("precisions", PRECISIONS)):
        if getattr(options, name) is None:
            setattr(options, name, defaults[options.device])
    if options.precisions and not shutil.which(options.gst_nn):
        parser.error(f"{options.gst_nn} is missing: build the project, or give --gst-nn")
    if options.cpu_time and options.device != "cpu":
        parser.error("--cpu-time is for --backend cpu")
    options.seconds = options.seconds or (2 if options.device == "cpu" else 0.2)
    options.output_dir = options.output_dir or options.work_dir
    return options


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.ours = [
            Entry(f"{backend} {precision}", "ours:Ours", (backend, precision), FORMATS[precision])
            for backend in options.backends
            for precision in options.precisions
        ]
        self.entries = self.ours + [entry for name in options.peers for entry in CONTESTANTS[name]]
        self.results: report.Results = {name: [] for name in options.models}
        self.workers: list[Worker] = []
        self.start = time.monotonic()

    def _say(self, text: str) -> None:
        print(f"[{time.monotonic() - self.start:5.1f} s] {text}", file=sys.stderr, flush=True)

    def _record(self, name: str, cells: list[Cell]) -> None:
        self.results[name] += cells
        for cell in cells:
            self._say(f"{name}, {cell.column}: {report.summary(cell)} {cell.failure or ''}")

    def _spawn(self, factory: str, *arguments: Any) -> Worker:
        worker = Worker(factory, arguments, self.options.timeout)
        self.workers.append(worker)
        return worker

    def _prepare_case(self, name: str) -> Case | None:
        try:
            case: Case = self._spawn("models:prepare", name, self.options).result()
        except WorkerError as error:
            self._record(name, [Cell("preparation", failure=str(error))])
            return None
        return case

    def _prepare_entry(self, name: str, case: Case, entry: Entry) -> Worker | None:
        worker = self._spawn(entry.factory, case, self.options, *entry.arguments)
        try:
            worker.wait()
        except WorkerError as error:
            self._record(name, [Cell(entry.column, failure=str(error))])
            return None
        return worker

    def _prepare(self) -> list[tuple[str, Entry, Worker]]:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            names = self.options.models
            jobs = [
                (name, entry, pool.submit(self._prepare_entry, name, case, entry))
                for name, case in zip(names, pool.map(self._prepare_case, names), strict=True)
                for entry in self.entries
                if case and case.model.suffix in entry.formats
            ]
            return [(name, entry, worker) for name, entry, job in jobs if (worker := job.result())]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def save(self) -> str:
        text = report.markdown(self.results, SETS[self.options.device], shlex.join(["bench/run", *sys.argv[1:]]))
        cells = {name: [asdict(cell) for cell in row] for name, row in self.results.items()}
        folder = self.options.output_dir
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "results.md").write_text(text, encoding="utf-8")
        (folder / "results.json").write_text(json.dumps({"version": 1, "models": cells}, indent=1))
        return text

    def run(self) -> None:
        self._say("preparing")
        ready = self._prepare()
        self._say("timing")
        for model in self.options.models:
            for name, entry, worker in [job for job in ready if job[0] == model] * self.options.rounds:
                try:
                    self._record(name, worker.measure() if worker.is_alive() else [])
                except WorkerError as error:
                    self._record(name, [Cell(entry.column, failure=str(error))])
                self.save()
            for name, _, worker in ready:
                if name == model:
                    worker.stop()

    def succeeded(self) -> bool:
        timed = [{cell.column for cell in cells if cell.median_ms} for cells in self.results.values()]
        return all(entry.column in columns for columns in timed for entry in self.ours)


def main() -> int:
    options = _options()
    if options.device == "cpu":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    # The processes fill the cores between them.
    for name in ("OMP_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"):
        os.environ.setdefault(name, "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    benchmark = Benchmark(options)
    try:
        benchmark.run()
    except KeyboardInterrupt:
        return 1
    finally:
        for worker in benchmark.workers:
            worker.stop()
        print(benchmark.save())
    return 0 if benchmark.succeeded() else 1


if __name__ == "__main__":
    sys.exit(main())
