# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs ONNX's operator tests. Exactly those in exceptions.txt may fail, each in the way that it says.

Usage: conformance.py GST-NN BACKEND [FOLDER]

FOLDER holds tests from write_operator_tests.py. The default is Debian's libonnx-testdata.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

DEBIAN = Path("/usr/share/libonnx-testdata/data")
DIFFERENCE = re.compile(r"output \d+, '")


def read_exceptions():
    lines = Path(__file__).with_name("exceptions.txt").read_text().splitlines()
    return [line.split(None, 2) for line in lines if line and not line.startswith("#")]


def main(gst_nn, backend, folder=None):
    suites = [Path(folder)] if folder else [DEBIAN / name for name in ("node", "pytorch-converted", "pytorch-operator")]
    folders = [str(test) for suite in suites for test in sorted(suite.iterdir())]
    command = [gst_nn, "test", "--json", "--elementwise", "--backend", backend, *folders]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["results"]
    assert len(results) == len(folders) > 0

    exceptions = read_exceptions()
    counts = {suite.name: Counter() for suite in suites}
    for result in results:
        path = Path(result["folder"])
        verdict = "passed" if result["passed"] else "differs" if DIFFERENCE.search(result["error"]) else "refused"
        allowed = [kind for kind, pattern, _ in exceptions if re.match(pattern, path.name.removeprefix("test_"))]
        if verdict != "passed" and verdict not in allowed:
            print(f"{path}: {result['error']}")
            verdict = "unexpected"
        counts[path.parent.name][verdict] += 1
        counts[path.parent.name]["with a CPU step"] += result["passed"] and result["cpu_steps"] > 0
    for name, count in counts.items():
        print(f"{name} on {backend}:", ", ".join(f"{number} {what}" for what, number in sorted(count.items())))
    return any(count["unexpected"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
