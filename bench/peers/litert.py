# SPDX-License-Identifier: LGPL-2.1-or-later
"""LiteRT with XNNPACK: the peer for TFLite models."""

import subprocess
import sys
import zipfile
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from measure import Array, Case, Cell, WrongAnswerError, attempt, time_runs
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def _unpack(path: Path) -> None:
    """Takes a model out of the package that the demo has its own from."""
    options = ["--quiet", "--no-deps", "--only-binary=:all:"]
    options += ["--platform=manylinux2014_x86_64", "--python-version=3.11"]
    pin = ROOT / "pipelines/support/mediapipe.txt"
    subprocess.run([sys.executable, "-m", "pip", "download", *options, "-r", pin, "-d", path.parent], check=True)
    wheel = next(path.parent.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        members = {Path(member).name: member for member in archive.namelist()}
        path.write_bytes(archive.read(members[path.name]))
    wheel.unlink()


def _open(model: Path, threads: int) -> Interpreter:
    """With noise for input, as gst-nn has."""
    litert = Interpreter(str(model), num_threads=threads)
    litert.allocate_tensors()
    for port in litert.get_input_details():
        noise = np.random.default_rng(0).uniform(0, 1 if port["dtype"] == np.float32 else 255, port["shape"])
        litert.set_tensor(port["index"], noise.astype(port["dtype"]))
    return litert


def _check_ours(model: Path, picture: Path, options: Namespace) -> None:
    """No tolerance suits a quantised network's outputs, so the tests' rule judges each of its operators."""
    script = ROOT / "tests/tflite/against_litert.py"
    line = [sys.executable, script, options.gst_nn, model, "--backends", "cpu", "--pictures", picture]
    result = subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise WrongAnswerError(result.stdout or result.stderr[-250:])


def make_case(name: str, options: Namespace, picture: Array) -> Case:
    folder, model = options.work_dir / name, options.tflite_dir / f"{name}.tflite"
    if not model.exists():
        model = folder / model.name
        if not model.exists():
            _unpack(model)
    Image.fromarray(picture.astype(np.uint8)).save(folder / "picture.png")
    _check_ours(model, folder / "picture.png", options)
    image = Interpreter(str(model)).get_input_details()[0]
    return Case(model, folder, image["name"], tuple(image["shape"].tolist()))


class LiteRt:
    def __init__(self, case: Case, options: Namespace) -> None:
        self.case, self.options = case, options

    def measure(self) -> list[Cell]:
        litert = _open(self.case.model, self.options.threads)
        timing = (self.options.seconds, self.options.cpu_time)
        cell = attempt("LiteRT", "", lambda: time_runs(litert.invoke, *timing))
        cell.details["peer"] = f"LiteRT {version('ai-edge-litert')}"
        return [cell]
