# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs `gst-nn test`, and checks where the work ran. See fallbacks.h."""

import json
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

LINES = Path(__file__).with_name("fallbacks.txt").read_text().splitlines()
EXPECTED = [line.split(" ")[:3] for line in LINES if line and not line.startswith("#")]


def nodes_by_reference(result):
    if not result["steps"]:
        yield "nothing"
    for step in result["steps"]:
        if listed := re.search(r" \(reference: (.*)\)$", step["kernel"]):
            yield from listed[1].split(", ")
        elif step["backend"] != result["backend"] or step["kernel"] == "tail":
            yield step["kernel"]


def find_misplacements(result, path):
    if path != "gl" and not fnmatch(result["path"], path):
        yield f"it ran on {result['path']}, not {path}"
    for node in sorted(set(nodes_by_reference(result))):
        facts = result["backend"], Path(result["folder"]).name, node
        if not any(all(map(re.match, patterns, facts)) for patterns in EXPECTED):
            yield f"{result['backend']} left '{node}' to the reference"


def run_folders(gst_nn, path, folders, *options):
    """`path` is a back end, or a pattern for one of GL's: es or desktop, a dash, and compute or fragment.

    Each result gets "misplaced", which is empty or says what ran in the wrong place.
    """
    backend = path if path in ("cpu", "vulkan") else "gl"
    command = [gst_nn, "test", "--json", "--backend", backend, *options, *folders]
    process = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    results = json.loads(process.stdout)["results"]
    assert len(results) == len(folders) > 0
    assert process.returncode == any(not result["passed"] for result in results)
    for result in results:
        result["misplaced"] = "; ".join(find_misplacements(result, path)) if result["passed"] else ""
    return results
