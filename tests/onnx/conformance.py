# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs ONNX's operator tests. Exactly those in exceptions.txt may fail, each in the way that it says.

Usage: conformance.py GST-NN PATH [FOLDER]

PATH is where the work must run, as tests/common/fallbacks.py says.
FOLDER holds tests from write_operator_tests.py. The default is Debian's libonnx-testdata.
fallbacks.txt lists only Debian's tests, so in a FOLDER other fallbacks are printed and do not fail.
"""

import re
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "common"))
from fallbacks import run_folders

DEBIAN = Path("/usr/share/libonnx-testdata/data")
DIFFERENCE = re.compile(r"output \d+, '")


def read_exceptions():
    lines = Path(__file__).with_name("exceptions.txt").read_text().splitlines()
    return [line.split(None, 2) for line in lines if line and not line.startswith("#")]


def main(gst_nn, where, folder=None):
    suites = [Path(folder)] if folder else [DEBIAN / name for name in ("node", "pytorch-converted", "pytorch-operator")]
    folders = [str(test) for suite in suites for test in sorted(suite.iterdir())]
    results = run_folders(gst_nn, where, folders, "--elementwise")

    exceptions = read_exceptions()
    counts = {suite.name: Counter() for suite in suites}
    for result in results:
        path = Path(result["folder"])
        verdict = "passed" if result["passed"] else "differs" if DIFFERENCE.search(result["error"]) else "refused"
        allowed = [kind for kind, pattern, _ in exceptions if re.match(pattern, path.name.removeprefix("test_"))]
        if verdict != "passed" and verdict not in allowed:
            print(f"{path}: {result['error']}")
            verdict = "unexpected"
        if result["misplaced"]:
            print(f"{path}: {result['misplaced']}")
            verdict = verdict if folder else "unexpected"
        counts[path.parent.name][verdict] += 1
        counts[path.parent.name]["with a CPU step"] += result["passed"] and result["cpu_steps"] > 0
    for name, count in counts.items():
        tally = ", ".join(f"{number} {what}" for what, number in sorted(count.items()))
        print(f"{name} on {results[0]['path']}: {tally}")
    return any(count["unexpected"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
