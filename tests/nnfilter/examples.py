# SPDX-License-Identifier: LGPL-2.1-or-later
"""pipelines/swap and pipelines/recurrent. Usage: examples.py BUILD-FOLDER"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx.parser

SCRIPTS = Path(__file__).resolve().parents[2] / "pipelines"
DETECTOR = SCRIPTS.parent / "data/qr-detector.onnx"
os.environ["NN_BUILD_DIR"] = sys.argv.pop(1)
SUM_OF_FRAMES = """
<ir_version: 8, opset_import: ["" : 13]>
sum (float[1,3,8,8] image, float[1,3,8,8] before) => (float[1,1,1,1] mean, float[1,3,8,8] after) {
    after = Add(before, image)
    mean = ReduceMean(after)
}
"""


def record(path, frames):
    """The command that writes a white clip."""
    source = f"videotestsrc is-live=true pattern=white num-buffers={frames} ! video/x-raw,width=16,height=16"
    line = f"{source} ! vp8enc deadline=1 ! webmmux streamable=true ! filesink buffer-mode=unbuffered"
    return ["gst-launch-1.0", "-q", *line.split(), f"location={path}"]


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.clip = self.folder / "white.webm"

    def test_recurrent(self):
        subprocess.run(record(self.clip, 3), check=True)
        onnx.save(onnx.parser.parse_model(SUM_OF_FRAMES), str(self.folder / "sum.onnx"))
        command = [SCRIPTS / "recurrent", self.folder / "sum.onnx", "after:before", self.clip, self.folder]
        subprocess.run(command, check=True)
        outputs = [np.load(self.folder / f"00000{i}-0.npy").item() for i in range(3)]
        np.testing.assert_allclose(outputs, [1, 2, 3], rtol=0.01)

    def test_swap(self):
        """The video comes through a pipe, and lasts until the new model runs."""
        os.mkfifo(self.clip)
        command = [SCRIPTS / "swap", DETECTOR, self.clip, self.folder / "out.webm"]
        with (
            subprocess.Popen(record(self.clip, -1)) as camera,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as swap,
        ):
            try:
                self.assertRegex(swap.stdout.readline(), "Now running .*qr-detector.onnx")
                print(shutil.copy(DETECTOR, self.folder / "next.onnx"), file=swap.stdin)
                self.assertRegex(swap.stdout.readline(), "Now running .*next.onnx")
            finally:
                camera.kill()
        self.assertEqual(swap.returncode, 0)


unittest.main()
