# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs gst-launch-1.0 lines and reads what nnlog writes."""

import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def quoted(path):
    return shlex.quote(str(path))


def run(line):
    """The JSON of each frame that leaves `line`."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        command = ["gst-launch-1.0", "-q", *shlex.split(f"{line} ! nnlog location={quoted(log)} ! fakesink")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return [json.loads(frame) for frame in log.read_text(encoding="utf-8").splitlines()]


def run_picture(picture, line):
    """The JSON for one PIL image."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "picture.png"
        picture.convert("RGB").save(path, compress_level=0)
        (frame,) = run(f"filesrc location={quoted(path)} ! pngdec ! {line}")
        return frame


def corners(found):
    x, y, width, height = found["box"]
    return x, y, x + width, y + height


def iou(a, b):
    both = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return both / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both)


def cells_of(mask):
    values, lengths = np.reshape(mask["runs"], (-1, 2)).T
    return np.repeat(values, lengths).reshape(mask["height"], mask["width"])
