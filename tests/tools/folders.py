# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs `gst-nn test` on each model's folder in FOLDER.

Usage: folders.py GST-NN PATH FOLDER

PATH is where the work must run, as tests/common/fallbacks.py says.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "common"))
from fallbacks import run_folders


def main(gst_nn, where, folder):
    results = run_folders(gst_nn, where, [data.parent for data in sorted(Path(folder).glob("*/test_data_set_0"))])
    failures = [result for result in results if result["misplaced"] or not result["passed"]]
    for result in failures:
        print(f"{result['folder']}: {result['error'] or result['misplaced']}")
    print(f"{len(results) - len(failures)} passed, {len(failures)} failed on {results[0]['path']}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
