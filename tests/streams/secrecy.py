# SPDX-License-Identifier: LGPL-2.1-or-later
"""A URI where a path belongs is refused, and its password and token are not quoted."""

import contextlib
import tempfile
import unittest
from pathlib import Path

from scenes import FACES, FOLDER, detector
from stream import Gst

URI = "http://user:SECRET@127.0.0.1:1/file?token=SECRET"


class Uris(unittest.TestCase):
    def check_refused(self, line):
        pipeline = Gst.parse_launch(f"videotestsrc num-buffers=1 ! {line} ! fakesink")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            pipeline.set_state(Gst.State.PLAYING)
            message = pipeline.get_bus().timed_pop_filtered(
                60 * Gst.SECOND, Gst.MessageType.ERROR | Gst.MessageType.EOS
            )
            pipeline.set_state(Gst.State.NULL)
        self.assertEqual(message.type, Gst.MessageType.ERROR, line)
        error, debug = message.parse_error()
        self.assertNotIn("SECRET", f"{error.message} {debug}")
        self.assertIn("not a URI", error.message)

    def test_properties(self):
        for setting in "nndecode labels-file", "nnlog location", "nnlog tensor-dir", f"{FACES} profile-file":
            self.check_refused(f'{setting}="{URI}"')
        self.check_refused(f'{FACES} inputs="gain={URI}"')

    def test_a_sidecar(self):
        model = detector("sidecar")
        (Path(FOLDER.name) / "sidecar.onnx.modelinfo").write_text(f"[modelinfo]\nlabels-file={URI}\n")
        self.check_refused(model)


unittest.main()
