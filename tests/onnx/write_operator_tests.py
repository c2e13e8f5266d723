# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the installed onnx package's operator tests as folders for `gst-nn test --elementwise`.

Usage: write_operator_tests.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case import node


def write_case(folder, case):
    """Leaves out the cases that have sequences or optionals at their edges."""
    if not all(port.type.HasField("tensor_type") for port in [*case.model.graph.input, *case.model.graph.output]):
        return
    for index, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{index}"
        data.mkdir(parents=True, exist_ok=True)
        for kind, values in (("input", inputs), ("output", outputs)):
            for position, value in enumerate(values):
                tensor = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
                (data / f"{kind}_{position}.pb").write_bytes(tensor.SerializeToString())
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for test in node.collect_testcases(None):
        write_case(Path(sys.argv[1]) / test.name, test)
