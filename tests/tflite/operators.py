# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs a small model of each operator against NumPy's answer.

Usage: operators.py GST-NN PATH [NAME...]    PATH is where the work must run, as tests/common/fallbacks.py says
       operators.py --litert                 checks the answers themselves against LiteRT's reference kernels
       operators.py --write FOLDER           writes the models
"""

import importlib
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "common"))
from fallbacks import run_folders

for module in ["plain_cases", "layer_cases", "box_cases", "storage_cases"]:
    importlib.import_module(module)

# With this added to quantised results, a relative tolerance allows one step and not two.
OFFSET = 1e6
ONE_STEP = 1.5 / OFFSET


def add_offset(case):
    model = case.model
    for i, output in enumerate(case.outputs):
        real = model.step("CAST", [model.outputs[i]], [model.tensor(output.shape)])
        offset = model.constant(np.array(OFFSET, np.float32))
        model.outputs[i] = model.step("ADD", [real, offset], [model.tensor(output.shape)])
        case.outputs[i] = np.asarray(output + OFFSET, np.float32)


def write_folder(case, parent):
    from onnx.numpy_helper import from_array

    data = parent / f"tflite_{case.name}" / "test_data_set_0"
    data.mkdir(parents=True)
    if case.quantized:
        add_offset(case)
    (data.parent / "model.tflite").write_bytes(case.bytes())
    for kind, arrays in [("input", case.inputs), ("output", case.outputs)]:
        for i, array in enumerate(arrays):
            (data / f"{kind}_{i}.pb").write_bytes(from_array(array).SerializeToString())
    return data.parent


def untested():
    page = (Path(__file__).resolve().parents[2] / "docs/operators.md").read_text()
    listed = re.findall(r"^\| (\w+) \|", page.split("| TFLite's operator |")[1], re.MULTILINE)
    assert listed
    return set(listed) - {case.name.split("-")[0] for case in CASES}


def run(gst_nn, where, *names):
    failures = [f"{name} has no test" for name in untested()]
    cases = [case for case in CASES if case.name.startswith(names or "")]
    with tempfile.TemporaryDirectory() as parent:
        for quantized, tolerance in [(False, 1e-4), (True, ONE_STEP)]:
            folders = [write_folder(case, Path(parent)) for case in cases if case.quantized == quantized]
            options = ["--elementwise", "--tolerance", str(tolerance)]
            for result in run_folders(gst_nn, where, folders, *options) if folders else []:
                name = Path(result["folder"]).name
                if problem := result["error"] or result["misplaced"]:
                    failures.append(f"{name}: {problem}")
    print(*failures, f"{len(cases)} models, {len(failures)} failures", sep="\n")
    return bool(failures)


def ask_litert():
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    refused, wrong = [], []
    for case in CASES:
        try:
            # The reference kernels lack the first, and leave a channel out of the second's window.
            others = case.name.startswith(("Convolution2DTransposeBias", "LOCAL_RESPONSE_NORMALIZATION"))
            kernels = OpResolverType.AUTO if others else OpResolverType.BUILTIN_REF
            litert = Interpreter(model_content=case.bytes(), experimental_op_resolver_type=kernels)
            litert.allocate_tensors()
            for port, array in zip(litert.get_input_details(), case.inputs, strict=True):
                litert.set_tensor(port["index"], array)
            litert.invoke()
        except (RuntimeError, ValueError):
            refused.append(case.name)
            continue
        for port, expected in zip(litert.get_output_details(), case.outputs, strict=True):
            found = litert.get_tensor(port["index"]).astype(float)
            slack = (0, 1) if case.quantized else (1e-4, 1e-5)
            if found.shape != expected.shape or not np.allclose(found, expected, *slack):
                wrong.append(case.name)
    print(f"Of {len(CASES)} models, LiteRT refuses {len(refused)}:", *refused, f"\n{len(wrong)} differ:", *wrong)
    return bool(wrong)


if __name__ == "__main__":
    if sys.argv[1] == "--write":
        for each in CASES:
            Path(sys.argv[2], each.name).write_bytes(each.bytes())
    else:
        sys.exit(ask_litert() if sys.argv[1] == "--litert" else run(*sys.argv[1:]))
