# SPDX-License-Identifier: LGPL-2.1-or-later
"""OpenVINO on the CPU."""

import sys
from argparse import Namespace

import numpy as np
from measure import Array, Case, Cell, attempt, check_and_time


class OpenVino:
    def __init__(self, case: Case, options: Namespace) -> None:
        # Importing it would report usage over the network, unless this module is missing.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        self.case, self.options, self.version = case, options, openvino.__version__.split("-")[0]
        core = openvino.Core()
        model = core.read_model(case.model)
        model.reshape({case.input_name: list(case.shape)})
        # Left alone, it computes in bfloat16 where the processor can.
        settings = {"INFERENCE_NUM_THREADS": options.threads, "INFERENCE_PRECISION_HINT": "f32"}
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()
        self.feed = {case.input_name: np.load(case.input_file)}

    def _run(self) -> list[Array]:
        return list(self.request.infer(self.feed, share_inputs=True, share_outputs=True).to_tuple())

    def measure(self) -> list[Cell]:
        timing = (self.options.seconds, self.options.cpu_time)
        cell = attempt("OpenVINO", "", lambda: check_and_time(self.case, self._run, "fp32", *timing))
        cell.details["peer"] = f"OpenVINO {self.version}"
        return [cell]
