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

import onnx.parser
import qrcode
from PIL import Image

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
MAX_STRIPPED_BYTES = 1_600_000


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
        self.assertEqual((output.count("output0: float32 (1, 17, 1296)"), output.count("QR code")), (2, 2))

    def test_own_decoders(self):
        """Two anchors find one thing, as class 1. The detector's keypoints are no scores."""
        rows = "Constant<value = float[1,6,2] {32, 33, 32, 32, 16, 16, 16, 16, 0, 0, 0.75, 0.5}>()"
        graph = f"g (float[1,3,64,64] x) => (float[1,6,2] y) {{ y = {rows} }}"
        onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 13]>' + graph), str(WORK / "two.onnx"))
        for program in [compile_example("own-decoder")], [sys.executable, EXAMPLES / "own-decoder.py"]:
            frame = json.loads(run(*program, WORK / "two.onnx", self.source).splitlines()[-1])
            self.assertEqual(frame["objects"], [{"class": 1, "score": 0.75, "box": [240, 160, 160, 160], "track": 1}])
            with self.assertRaisesRegex(AssertionError, "decode handler failed: a score is"):
                run(*program, self.model, self.source)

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

    def test_programs(self):
        """They find the plugin beside their library."""
        bare = {name: value for name, value in os.environ.items() if name != "GST_PLUGIN_PATH"}
        options = {"cwd": WORK, "env": bare | {"GST_REGISTRY": str(WORK / "bare-registry")}}
        self.assertIn("QR code at", run(find("gst-nn-anonymise"), self.model, "code.png", "hidden.png", **options))
        (WORK / "cameras.ini").write_text(f"[recorder]\ndirectory=out\n[camera a]\nsource=code.png\nmodel={self.model}")
        run(find("gst-nn-record"), "cameras.ini", **options)
        self.assertIn('"type":"appear"', (WORK / "out/a/events.jsonl").read_text())

    def test_tool(self):
        self.assertIn("Passes", run(find("gst-nn"), "inspect", self.model, "--backend", "cpu"))
        self.assertGreater(find("gst-nn.1*").stat().st_size, 0)


class Linking(unittest.TestCase):
    def users(self):
        """What links the libraries, each with a command that loads it. A build may lack the tool."""
        plugin = find("libgstnnfilter.so")
        return {plugin: ["gst-inspect-1.0", plugin]} | {tool: [tool, "--help"] for tool in TREE.rglob("gst-nn")}

    def test_libraries_are_found(self):
        in_usr = "prefix=/usr" in find("nnengine-1.0.pc").read_text().splitlines()
        bare = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        for file, command in self.users().items():
            if in_usr:
                self.assertNotRegex(run("readelf", "--dynamic", file), "RPATH|RUNPATH")
            else:
                self.assertIn(f"libnnengine-1.0.so.0 => {TREE.resolve()}/", run("ldd", file.resolve(), env=bare))
                run(*command, env=bare | {"GST_REGISTRY": str(WORK / "bare-registry")})

    def test_the_engine_is_in_one_file(self):
        files = [*self.users(), find("libgstnn-1.0.so.0"), find("libnnengine-1.0.so.0")]
        holders = [file.name for file in files if b"is over the fixed limit of 2^31 elements" in file.read_bytes()]
        self.assertEqual(holders, ["libnnengine-1.0.so.0"])

    def test_inner_calls_are_direct(self):
        for name in ["libgstnn-1.0.so.0", "libnnengine-1.0.so.0"]:
            slots = re.findall(r"JUMP_SLOT +(\w+)", run("readelf", "--relocs", "--wide", find(name)))
            self.assertEqual({int(address, 16) for address in slots}, {0}, "only what is undefined has no address")

    def test_another_build_is_refused(self):
        for name in ["libgstnn-1.0.so.0", "libnnengine-1.0.so.0"]:
            other = WORK / f"other-{name}"
            other.mkdir()
            (other / name).write_bytes(re.sub(rb"_PRIVATE_\w{16}", b"_PRIVATE_" + b"0" * 16, find(name).read_bytes()))
            mixed = os.environ | {"LD_LIBRARY_PATH": f"{other}:{os.environ['LD_LIBRARY_PATH']}"}
            with self.assertRaisesRegex(AssertionError, r"_PRIVATE_\w+. not found"):
                run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{find('libgstnnfilter.so')}')", env=mixed)


class Vulkan(unittest.TestCase):
    def test_the_module_is_found(self):
        inspected = run(find("gst-nn"), "inspect", find("qr-detector.onnx"), "--backend", "vulkan")
        self.assertIn("Back end: vulkan on", inspected)

    def test_only_the_module_needs_the_loader(self):
        files = {file.resolve() for file in [*TREE.rglob("lib*.so*"), find("gst-nn")]}
        users = [file.name for file in files if "[libvulkan" in run("readelf", "--dynamic", file)]
        self.assertEqual(users, ["libnnengine-vulkan-1.0.so.0"])


class Size(unittest.TestCase):
    def test_stripped_size(self):
        sizes = {}
        for name in ["libgstnnfilter.so", "libgstnn-1.0.so.0", "libnnengine-1.0.so.0", "gst-nn"]:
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
