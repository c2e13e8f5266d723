# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-nnfilter, through its command line."""

import json
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from measure import Case, Cell, attempt, check


class Ours:
    def __init__(self, case: Case, options: Namespace, backend: str, precision: str) -> None:
        self.case, self.options, self.backend, self.precision = case, options, backend, precision
        # Tuning times kernels, so it must wait until nothing else runs.
        if not options.tune:
            self._check()

    def _call(self, command: str, *arguments: str) -> str:
        options = self.options
        line = [options.gst_nn, command, self.case.model, "--backend", self.backend, "--precision", self.precision]
        line += ["--threads", str(options.threads)] if self.backend == "cpu" else []
        line += ["--tune"] if options.tune else []
        result = subprocess.run([*line, *arguments], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"gst-nn {command} exited with {result.returncode}: {result.stderr[-250:]}")
        return result.stdout

    def _check(self) -> None:
        if self.case.model.suffix == ".tflite":  # its preparation has done that
            return
        with tempfile.TemporaryDirectory() as folder:
            self._call("run", "--input", f"{self.case.input_name}={self.case.input_file}", "--output-dir", folder)
            count = len(list(Path(folder).glob("output_*.npy")))
            check(self.case, [np.load(f"{folder}/output_{index}.npy") for index in range(count)], self.precision)

    def _bench(self) -> dict[str, Any]:
        if self.options.tune:
            self._check()
        shape = "x".join(map(str, self.case.shape))
        arguments = ["--shape", f"{self.case.input_name}={shape}", "--json"]
        # A GPU needs some tenths of a second to raise its clocks, and gst-nn warms up for a quarter of this.
        arguments += ["--seconds", str(self.options.seconds if self.backend == "cpu" else max(self.options.seconds, 1))]
        figures = dict(json.loads(self._call("bench", *arguments)))
        if self.options.cpu_time:
            figures.update(median_ms=figures["cpu_median_ms"], p99_ms=figures["cpu_p99_ms"])
        return figures

    def measure(self) -> list[Cell]:
        return [attempt(f"{self.backend} {self.precision}", "", self._bench)]
