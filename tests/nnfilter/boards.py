# SPDX-License-Identifier: LGPL-2.1-or-later
"""Which GL a pipeline gets where the driver's desktop GL is old. Usage: boards.py GST-NN [TEST...]

Mesa reads its overrides once, so each case is a process of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BOARD = {"MESA_GL_VERSION_OVERRIDE": "3.1", "MESA_GLES_VERSION_OVERRIDE": "3.1"}
MODEL = '<ir_version: 8, opset_import: ["" : 13]> g (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }'
TEXTURES = "video/x-raw(memory:GLMemory)"


def play(line, gift):
    """Prints the API and version of the context of the element "nn", or the error."""
    import gi

    gi.require_versions({"Gst": "1.0", "GstGL": "1.0", "GstGLEGL": "1.0"})
    from gi.repository import Gst, GstGL, GstGLEGL

    Gst.init(None)
    source = "videotestsrc num-buffers=2 pattern=white ! video/x-raw,format=RGBA,width=16,height=16"
    pipeline = Gst.parse_launch(f"{source} ! {line}")
    if gift:
        display = GstGL.GLDisplay.new() if "DISPLAY" in os.environ else GstGLEGL.GLDisplayEGLDevice.new(0)
        given = Gst.Context.new("gst.gl.GLDisplay", True)
        GstGL.context_set_gl_display(given, display)
        pipeline.set_context(given)
    if gift == "context":
        own = GstGL.GLContext.new(display)
        own.create(None)
        display.add_context(own)

    pipeline.set_state(Gst.State.PLAYING)
    end = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    if end.type == Gst.MessageType.ERROR:
        print(end.parse_error()[0].message)
    else:
        query = Gst.Query.new_context("gst.gl.local_context")
        pipeline.get_by_name("nn").get_static_pad("sink").query(query)
        context = query.parse_context().get_structure().get_value("context")
        api = "ES" if context.get_gl_api() == GstGL.GLAPI.GLES2 else "GL"
        print(api, "{}.{}".format(*context.get_gl_version()))
    pipeline.set_state(Gst.State.NULL)


class Headless(unittest.TestCase):
    sink = "glcolorconvert ! fakesink"

    @classmethod
    def setUpClass(cls):
        import onnx.parser

        for name in ("DISPLAY", "WAYLAND_DISPLAY", "GST_GL_WINDOW", "GST_GL_PLATFORM", "GST_GL_API"):
            os.environ.pop(name, None)
        cls.model = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "m.onnx"
        onnx.save(onnx.parser.parse_model(MODEL), str(cls.model))
        cls.settings = f"name=nn backend=gl family=none model={cls.model}"

    def gets(self, line, gift="", environment=BOARD):
        command = [sys.executable, "-B", __file__, "--play", line, gift]
        return subprocess.check_output(command, env=os.environ | environment, text=True).strip()

    def test_each_element_gets_es(self):
        for line in (
            f"nnfilter {self.settings} ! fakesink",
            f"glupload ! nnfilter {self.settings} ! fakesink",
            f"nnfilter {self.settings} ! glupload ! {self.sink}",
            f"nnvideo {self.settings} ! {TEXTURES} ! {self.sink}",
            f"glupload ! nnoverlay name=nn ! {TEXTURES} ! {self.sink}",
        ):
            with self.subTest(line):
                self.assertEqual(self.gets(line), "ES 3.1")

    def test_the_applications_display_gets_es(self):
        self.assertEqual(self.gets(f"glupload ! nnfilter {self.settings} ! {self.sink}", "display"), "ES 3.1")

    def test_compute_shaders_beat_fragment_shaders(self):
        environment = BOARD | {"MESA_GL_VERSION_OVERRIDE": "3.3"}
        self.assertEqual(self.gets(f"nnfilter {self.settings} ! fakesink", "", environment), "ES 3.1")

    def test_a_choice_is_respected(self):
        line = f"glupload ! nnfilter {self.settings} ! fakesink"
        environment = BOARD | {"MESA_GL_VERSION_OVERRIDE": "3.3"}
        self.assertEqual(self.gets(line, "context", environment), "GL 3.3")
        self.assertEqual(self.gets(line, "", environment | {"GST_GL_API": "opengl3"}), "GL 3.3")

    def test_a_desktop_keeps_its_gl(self):
        environment = {"MESA_GL_VERSION_OVERRIDE": "4.3"}
        self.assertEqual(self.gets(f"nnfilter {self.settings} ! fakesink", "", environment), "GL 4.3")

    def test_gst_nn(self):
        command = [TOOL, "bench", self.model, "--backend=gl", "--runs=1", "--json"]
        report = json.loads(subprocess.check_output(command, env=os.environ | BOARD))
        self.assertNotIn("fragment", report["renderer"])


class X11(Headless):
    """There gst-gl takes GLX, which has no ES, and the sink makes its context before we start."""

    sink = "glimagesink sync=false"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "64x64x24"]
        server = cls.enterClassContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        cls.addClassCleanup(server.terminate)
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"


TOOL = sys.argv.pop(1)
if TOOL == "--play":
    play(*sys.argv[1:])
else:
    unittest.main()
