# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the commands that the manual shows, and follows its links and paths.

A generated clip stands in for the camera, and small models for the reader's own.
Usage: pages.py BUILD-FOLDER [TEST...]
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import onnx.parser
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1)).resolve()
FOLDERS = [".ci", "bench", "data", "docs", "examples", "gst", "pipelines", "scripts", "src", "tests", "tools"]
PAGES = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).glob("*.md"))]

# Of these, only the program and its options are looked up.
NOT_RUN_HERE = {
    r"tests/run": "runs this test",
    r"pipelines/demo$": "tests/pipelines runs it against the truth",
    r"pipelines/demo (objects|resnet18)": "downloads a model",
    r"pipelines/demo qr /dev/video0": "needs a camera",
    r"bench/run|build/bench/": "is a benchmark",
    r"meson test -C build --benchmark": "is a benchmark",
    r"tests/fuzz/run|tests/nnfilter/endurance": "takes many minutes; CI runs a short form",
    r"sudo apt install": "changes the system",
    r"pip install|python data/qr/|python3 tests/onnx/": "needs packages from PyPI",
}

DEVICES = {
    "v4l2src": "filesrc location=clip.avi ! avidemux ! jpegdec",
    "glimagesink": "glupload ! glcolorconvert ! fakesink",
}
HEADER = '<ir_version: 8, opset_import: ["" : 13]>'
CLASSIFIER = "g (float[1,3,32,32] x) => (float[1,3] y) { p = GlobalAveragePool(x) y = Flatten(p) }"
FILTER = "g (float[1,3,64,64] x) => (float[1,3,64,64] y) { y = Sqrt(x) }"


def commands_of(page):
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text()):
        for line in block.replace("\\\n", "").splitlines():
            yield re.sub(r"\s+#.*", "", line)


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


class Commands(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ["data", "pipelines", "examples"]:
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BUILD)
        os.environ.update(
            PATH=f"{BUILD / 'tools'}:{os.environ['PATH']}", NN_BUILD_DIR=str(BUILD), NN_DEMO_DIR=str(self.folder)
        )

        self.shell("pipelines/support/make_clip.py clip.avi --frames=2")
        self.shell(f"gst-launch-1.0 {DEVICES['v4l2src']} ! vp8enc deadline=1 ! webmmux ! filesink location=street.webm")
        Image.new("RGB", (64, 64), "teal").save(self.folder / "small.png")
        for name in ["model", "yolo11n", "yunet", "ultraface"]:
            shutil.copy(ROOT / "data/qr-detector.onnx", self.folder / f"{name}.onnx")
        for name, text in {"facemesh": CLASSIFIER, "espcn_x3": FILTER}.items():
            onnx.save(onnx.parser.parse_model(HEADER + text), str(self.folder / f"{name}.onnx"))

    def shell(self, command):
        for device, stand_in in DEVICES.items():
            command = command.replace(device, stand_in)
        result = subprocess.run(["bash", "-c", command], cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertNotIn("CRITICAL", result.stderr)

    def look_up(self, command):
        words = shlex.split(command)
        scripts = [ROOT / word for word in words if word.split("/")[0] in FOLDERS]
        for script in scripts:
            self.assertTrue(script.exists(), script)
        if scripts:
            sources = "".join(
                file.read_text(errors="replace") for file in scripts[0].parent.iterdir() if file.is_file()
            )
            for option in (word for word in words if word.startswith("--")):
                self.assertIn(option, sources)

    def test_commands(self):
        commands = dict.fromkeys(command for page in PAGES for command in commands_of(page))
        self.assertGreater(len(commands), 20)
        for command in commands:
            with self.subTest(command):
                if any(re.match(pattern, command) for pattern in NOT_RUN_HERE):
                    self.look_up(command)
                else:
                    self.shell(command)


class References(unittest.TestCase):
    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_of(target))

    def test_paths(self):
        """A path may leave out its first folders."""
        known = [f"/{path.relative_to(ROOT)}" for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
        for page in PAGES:
            for path in re.findall(r"`([\w.-]+/[\w./-]*\w)[` ]", page.read_text()):
                if path.split("/")[0] in FOLDERS or path.endswith((".c", ".def")):
                    with self.subTest(page=page.name, path=path):
                        self.assertTrue(any(name.endswith(f"/{path}") for name in known))


unittest.main()
