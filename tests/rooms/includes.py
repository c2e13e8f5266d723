# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fails on an include that points the wrong way: each room depends only on those above it."""

import os
import re
import tempfile
import unittest
from pathlib import Path

# From the top. Rooms on one line do not know each other.
FLOORS = [
    ["src/engine"],
    ["src/import"],
    ["src/cpu"],
    ["src/shader"],
    ["src/gpu"],
    ["src/gl", "src/vulkan"],
    ["src/vision"],
    ["src/draw"],
    ["src/runtime"],
    ["src/nnengine"],
    ["gst/nn"],
    ["gst/nnfilter", "tools"],
]
FLOOR_OF = {room: floor for floor, rooms in enumerate(FLOORS) for room in rooms}
PORTABLE_ROOMS = ["src/engine", "src/import", "src/cpu", "src/shader", "src/gpu"]
PLATFORM_HEADER = r"(GL\w*|EGL|KHR|epoxy|vulkan|gst|gstreamer-1\.0)/"


def room_of(path):
    return "/".join(path.parts[: 2 if path.parts[0] in ("src", "gst") else 1])


def resolve(root, file, name):
    """The project's file that an include names, or None for one of the system's."""
    for folder in [file.parent, Path("src"), Path()]:
        path = Path(os.path.normpath(folder / name))
        if (root / path).is_file() and not path.is_absolute():
            return path
    generated = Path(os.path.normpath("src/" + name))
    return generated if name.endswith(".pb-c.h") else None


def faults_of(root, file):
    room = room_of(file)
    if room not in FLOOR_OF:
        yield f"{file}: {room} is not among the rooms in {Path(__file__).name}"
        return
    for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', (root / file).read_text()):
        if path := resolve(root, file, name):
            other = room_of(path)
            if other != room and FLOOR_OF.get(other, len(FLOORS)) >= FLOOR_OF[room]:
                yield f"{file} includes {name}, but {other} is not above {room}"
        elif room in PORTABLE_ROOMS and re.match(PLATFORM_HEADER, name):
            yield f"{file} includes {name}, but {room} knows no GPU API and no GStreamer"


def faults(root):
    files = sorted(file for top in ["src", "gst", "tools"] for file in (root / top).rglob("*"))
    sources = [file.relative_to(root) for file in files if file.suffix in (".c", ".h", ".def")]
    assert sources, f"{root} has no sources"
    return [fault for file in sources for fault in faults_of(root, file)]


class Includes(unittest.TestCase):
    def test_project(self):
        found = faults(Path(__file__).resolve().parents[2])
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_the_check_itself(self):
        for file, include, allowed in [
            ("src/gl/a.c", '"cpu/a.h"', True),
            ("src/gl/deep/a.c", '"../a.h"', True),
            ("src/gl/a.c", "<gst/gl/gl.h>", True),
            ("gst/nnfilter/a.c", "<gst/nn/a.h>", True),
            ("src/cpu/a.c", '"gl/a.h"', False),
            ("src/cpu/a.c", "<gl/a.h>", False),
            ("src/cpu/deep/a.h", '"../../gl/a.h"', False),
            ("src/cpu/a.c", '"cpu/../gl/a.h"', False),
            ("src/engine/a.c", '"import/onnx.pb-c.h"', False),
            ("src/runtime/a.c", "<gst/nn/a.h>", False),
            ("src/vulkan/a.c", '"gl/a.h"', False),
            ("tools/a.c", '"../tests/a.h"', False),
            ("src/shader/a.c", "<GLES3/gl3.h>", False),
            ("src/import/a.c", "<gst/gst.h>", False),
            ("src/new/a.c", "<glib.h>", False),
        ]:
            with self.subTest(file=file, include=include), tempfile.TemporaryDirectory() as folder:
                headers = dict.fromkeys(["src/cpu/a.h", "src/gl/a.h", "gst/nn/a.h", "tests/a.h"], "")
                for name, text in (headers | {file: f"#include {include}\n"}).items():
                    Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, name).write_text(text)
                self.assertEqual(len(faults(Path(folder))), 0 if allowed else 1)


unittest.main()
