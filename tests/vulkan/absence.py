# SPDX-License-Identifier: LGPL-2.1-or-later
"""What gst-nn says and does where a part of Vulkan is missing.

Usage: absence.py GST-NN LIBNNENGINE MODEL GLSLANG-VERSION
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL, LIBRARY, MODEL, GLSLANG = sys.argv[1:5]
WITHOUT_GL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}

# Both drivers pass for those of a GPU on which backend=auto takes Vulkan.
FAST_GPU = "software=0,batch_mflops=9999,prefers_vulkan=1"
POSING = {"GST_NN_GL_CAPS": FAST_GPU, "GST_NN_VULKAN_CAPS": FAST_GPU}


def call(command, backend, variables, *options):
    line = [TOOL, command, MODEL, "--backend", backend, *options]
    return subprocess.run(line, env=os.environ | variables, capture_output=True, text=True, check=False)


def inspect(backend, variables):
    return json.loads(call("inspect", backend, variables, "--json").stdout)


def choices(variables):
    """Of backend=auto, with GL and without."""
    return [inspect("auto", variables | more)["backend"] for more in ({}, WITHOUT_GL)]


class Absence(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, variables, words):
        refused = call("inspect", "vulkan", variables)
        self.assertEqual(refused.returncode, 1)
        self.assertRegex(refused.stderr, words)
        self.assertEqual(choices(POSING | variables), ["gl", "cpu"])

    def test_nothing(self):
        self.assertEqual(choices(POSING), ["vulkan", "vulkan"])

    def test_module(self):
        shutil.copy(LIBRARY, self.folder / "libnnengine-1.0.so.0")
        self.check({"LD_LIBRARY_PATH": str(self.folder)}, "libnnengine-vulkan.*install gst-nnfilter-vulkan")

    def test_loader(self):
        (self.folder / "libvulkan.so.1").touch()
        self.check({"LD_LIBRARY_PATH": str(self.folder)}, "libvulkan.so.1.*install gst-nnfilter-vulkan")

    def test_driver(self):
        self.check(
            {"VK_DRIVER_FILES": str(self.folder / "none.json")}, "no Vulkan device; install .*mesa-vulkan-drivers"
        )

    def test_hardware(self):
        software = POSING | {"GST_NN_VULKAN_CAPS": FAST_GPU + ",software=1"}
        self.assertEqual(inspect("vulkan", software)["backend"], "vulkan")
        self.assertEqual(choices(software), ["gl", "cpu"])

    def test_compiler(self):
        self.assertNotIn("backend_shortfall", inspect("vulkan", {"GST_NN_VULKAN_CAPS": "subgroup=0"}))
        matrices = {"GST_NN_VULKAN_CAPS": "subgroup=8,matrix_pixels=8,matrix_filters=8,matrix_depth=8"}
        if tuple(map(int, GLSLANG.split("."))) >= (12, 3):
            self.assertNotIn("backend_shortfall", inspect("vulkan", matrices))
            return
        self.assertRegex(
            call("inspect", "vulkan", matrices).stdout, f"but .*glslang {GLSLANG} lacks .*-Dglslang_prefix"
        )
        matrices["GST_NN_VULKAN_CAPS"] += ",only_matrices=1"
        checked = call("check", "vulkan", matrices, "--precision", "fp16")
        self.assertEqual(checked.returncode, 0, checked.stderr)


unittest.main(argv=sys.argv[:1])
