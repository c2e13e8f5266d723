# SPDX-License-Identifier: LGPL-2.1-or-later
"""Uses an installation as its user would: the pipeline, the examples by pkg-config, Python and MQTT.

Usage: installed.py (--build BUILD | --tree FOLDER) [TEST...]
The first installs a build folder into a temporary one; the second takes an installed tree.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import qrcode
from PIL import Image

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
MAX_STRIPPED_BYTES = 2_000_000


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}"
    return result.stdout


def find(pattern):
    return next(TREE.rglob(pattern))


def use_tree():
    """Points the environment at the tree alone, and pkg-config at where the tree now is."""
    prefix = find("include").parent
    for file in TREE.rglob("*.pc"):
        (WORK / file.name).write_text(re.sub(r"(?m)^prefix=.*", f"prefix={prefix}", file.read_text()))
    folders = {
        "LD_LIBRARY_PATH": "libgstnn-1.0.so.0",
        "GST_PLUGIN_PATH": "libgstnnfilter.so",
        "GI_TYPELIB_PATH": "GstNn-1.0.typelib",
        "PYTHONPATH": "gstnn.py",
    }
    for variable, name in folders.items():
        os.environ[variable] = os.pathsep.join(str(file.parent) for file in TREE.rglob(name))
    os.environ.update(PKG_CONFIG_PATH=str(WORK), GST_REGISTRY=str(WORK / "registry"))


def compile_example(name):
    """With the command in the example's own comment."""
    text = (EXAMPLES / f"{name}.c").read_text()
    shutil.copy(EXAMPLES / f"{name}.c", WORK)
    run("sh", "-c", re.search(r"cc \S+\.c .*?\)", text, re.S)[0].replace("\\\n *", ""), cwd=WORK)
    return WORK / name


class Installation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        picture = Image.new("RGB", (640, 480), "gray")
        picture.paste(qrcode.make("gst-nnfilter").get_image().convert("RGB").resize((240, 240)), (200, 120))
        picture.save(WORK / "code.png")
        cls.source = f"filesrc location={WORK / 'code.png'} ! pngdec ! imagefreeze num-buffers=2"
        cls.model = find("qr-detector.onnx")

    def test_pipeline(self):
        line = f"{self.source} ! glupload ! nnfilter backend=gl model={self.model} ! nndecode ! nnlog location=-"
        frames = run("gst-launch-1.0", "-q", *line.split(), "!", "fakesink").splitlines()
        self.assertEqual([json.loads(frame)["objects"][0]["label"] for frame in frames], ["QR code"] * 2)

    def test_camera(self):
        program = compile_example("camera")
        self.assertEqual(run(program, self.model, self.source).count("QR code"), 2)
        with self.assertRaisesRegex(AssertionError, "gave 1:\n.*absent.onnx"):
            run(program, "absent.onnx", self.source)

    def test_own_context(self):
        output = run(compile_example("own-context"), self.model, self.source)
        self.assertEqual(output.count("is in our context, with 1 objects"), 2, output)

    def test_build_graph(self):
        # The checkers are red and green, whose greys differ by 0.587 - 0.299; the filter gives four times that.
        self.assertRegex(run(compile_example("build-graph")), r"stripes: 2.00, on .+\ncheckers: 1.15\n")

    def test_python_example(self):
        output = run(sys.executable, EXAMPLES / "camera.py", self.model, self.source)
        self.assertEqual((output.count("output0: float32 (1, 17, 400)"), output.count("QR code")), (2, 2))

    def test_python_values(self):
        run(sys.executable, Path(__file__).with_name("values.py"), self.model, self.source)

    def test_mqtt(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (WORK / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type all\n")
        where = ["-h", "127.0.0.1", "-p", str(port), "-t", "cameras/door", "-q", "1"]

        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        broker = self.start(program, "-c", WORK / "broker.conf")
        self.assertTrue(any("running" in line for line in broker.stdout))
        subscriber = self.start("mosquitto_sub", *where, "-C", "2", "-W", "300")
        self.assertTrue(any("SUBACK" in line for line in broker.stdout))

        run(EXAMPLES / "mqtt", self.model, self.source, *where)
        messages = [json.loads(line) for line in subscriber.stdout]
        self.assertEqual([(m["frame"], m["objects"][0]["label"]) for m in messages], [(0, "QR code"), (1, "QR code")])

    def start(self, *command):
        process = self.enterContext(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        self.addCleanup(process.terminate)
        return process

    def test_tool(self):
        self.assertIn("Passes", run(find("gst-nn"), "inspect", self.model, "--backend", "cpu"))
        self.assertGreater(find("gst-nn.1*").stat().st_size, 0)


class Size(unittest.TestCase):
    def test_stripped_size(self):
        sizes = {}
        for name in ["libgstnnfilter.so", "libgstnn-1.0.so.0", "libnnengine-1.0.so.0"]:
            run("strip", "-o", WORK / "stripped", find(name))
            sizes[name] = (WORK / "stripped").stat().st_size
        print(sizes)
        self.assertLess(sum(sizes.values()), MAX_STRIPPED_BYTES)


parser = argparse.ArgumentParser()
parser.add_argument("--build", type=Path)
parser.add_argument("--tree", type=Path)
arguments, tests = parser.parse_known_args()
with tempfile.TemporaryDirectory() as folder:
    WORK = Path(folder)
    TREE = arguments.tree or WORK / "tree"
    if arguments.build:
        run("meson", "install", "-C", arguments.build, "--no-rebuild", "--destdir", TREE)
    use_tree()
    unittest.main(argv=sys.argv[:1] + tests)
