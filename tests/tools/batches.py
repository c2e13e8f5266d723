# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs `gst-nn check --batch 3` on each model's folder in FOLDER, or on the named ones, with its first set of inputs.

Usage: batches.py GST-NN BACKEND FOLDER [NAME...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


def check(gst_nn, backend, data):
    (model,) = (path for path in data.parent.glob("model.*") if path.suffix in (".onnx", ".ort"))
    command = [gst_nn, "check", model, "--batch", "3", "--json", "--backend", backend]
    with tempfile.TemporaryDirectory() as scratch:
        for source in sorted(data.glob("input_*.pb"), key=lambda path: int(path.stem[6:])):
            path = Path(scratch) / f"{source.stem}.npy"
            np.save(path, numpy_helper.to_array(onnx.load_tensor(str(source))))
            command += ["--input", path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{model}: {done.stderr}")
        return False
    report = json.loads(done.stdout)
    return report["backend"] == backend and bool(report["outputs"])


def main(gst_nn, backend, folder, *names):
    sets = [Path(folder, name, "test_data_set_0") for name in names] or sorted(Path(folder).glob("*/test_data_set_0"))
    results = [check(gst_nn, backend, data) for data in sets]
    print(f"{sum(results)} of {len(results)} passed")
    return not results or not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
