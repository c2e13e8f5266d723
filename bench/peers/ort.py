# SPDX-License-Identifier: LGPL-2.1-or-later
"""ONNX Runtime on the CPU: the reference, and the CPU back end's peer."""

from argparse import Namespace

import numpy as np
import onnxruntime
from measure import Case, Cell, attempt, check_and_time


def open_session(case: Case, threads: int, optimise: bool) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.log_severity_level = 3
    if not optimise:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(case.model, settings, ["CPUExecutionProvider"])


class OnnxRuntime:
    def __init__(self, case: Case, options: Namespace) -> None:
        self.case, self.options = case, options

    def measure(self) -> list[Cell]:
        # Opened late: its threads spin, and would disturb whoever is timed first.
        session = open_session(self.case, self.options.threads, optimise=True)
        feed = {self.case.input_name: np.load(self.case.input_file)}
        timing = (self.options.seconds, self.options.cpu_time)
        cell = attempt(
            "ONNX Runtime", "", lambda: check_and_time(self.case, lambda: session.run(None, feed), "fp32", *timing)
        )
        cell.details["peer"] = f"ONNX Runtime {onnxruntime.__version__}"
        return [cell]
