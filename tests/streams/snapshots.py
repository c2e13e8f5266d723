# SPDX-License-Identifier: LGPL-2.1-or-later
"""nnsnapshot's files."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image
from scenes import FACES, STORED, detector, red_box, scene
from stream import Gst, Stream


class Snapshots(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "new" / "pictures"

    def take(self, pictures, before=FACES, after="", tag=None):
        """Gives the pictures by their names, less the time."""
        with Stream(f"{before} ! nndecode ! nntrack ! {after} nnsnapshot directory={self.folder}") as stream:
            for picture in pictures:
                stream.push(picture, tag)
            stream.send(Gst.Event.new_eos())
            return {file.stem.split("-", 1)[1]: np.asarray(Image.open(file)) for file in self.folder.iterdir()}

    def test_the_best_view_and_each_event(self):
        pictures = [scene((200, 80 + 10 * n, size, size)) for n, size in enumerate([40, 44, 48, 44, 40, 40, 40])]
        files = self.take(pictures, after="nnzones lines=gate:0,160,480,160 !")
        self.assertEqual(set(files), {f"track1-face{end}" for end in ["", "-appear", "-cross-gate-in", "-disappear"]})
        np.testing.assert_allclose(red_box(files["track1-face"])[2:], [48, 48], atol=2)
        self.assertLess(max(files["track1-face"].shape), 72)
        np.testing.assert_allclose(red_box(files["track1-face-cross-gate-in"]), [200, 130, 40, 40], atol=2)
        np.testing.assert_array_equal(files["track1-face-disappear"], files["track1-face"])

    def test_formats(self):
        for name in "I420", "NV12,colorimetry=bt709", "YUY2", "v210", "P010_10LE":
            with self.subTest(name):
                self.check_colors(f"videoconvert ! video/x-raw,format={name}", "videoconvert")
        self.check_colors("glupload ! video/x-raw(memory:GLMemory)", "gldownload")

    def check_colors(self, there, back):
        self.setUp()
        line = f"{FACES} ! nndecode ! nntrack ! nnzones ! nnsnapshot directory={self.folder}"
        with Stream(f"{there} ! {line} ! {back} ! video/x-raw,format=RGBA") as stream:
            stream.push(scene((201, 83, 40, 60)))
        files = list(self.folder.iterdir())
        self.assertEqual(len(files), 2)
        for file in files:
            picture = np.asarray(Image.open(file))
            x, y, width, height = red_box(picture)
            np.testing.assert_allclose([width, height], [40, 60], atol=2)
            np.testing.assert_allclose(picture[y + 8 : y + 52, x + 8 : x + 32].mean((0, 1)), [210, 60, 60], atol=6)

    def test_upright(self):
        for tag, store in STORED.items():
            self.setUp()
            files = self.take([store(scene((50, 40, 30, 60)))], after="nnzones !", tag=tag)
            np.testing.assert_allclose(red_box(files["track1-face-appear"]), [50, 40, 30, 60], atol=2, err_msg=tag)

    def test_a_label_steers_no_path(self):
        files = self.take([scene((50, 40, 30, 60))], detector("sly", labels="../../é %s/" + "x" * 300))
        self.assertEqual(list(files), ["track1-______é__s_" + "x" * 36])

    def test_only_some_classes(self):
        for wanted, count in ("face", 1), ("ball", 0):
            self.setUp()
            line = detector("two", labels="face\nball") + " ! nndecode ! nntrack"
            with Stream(f"{line} ! nnsnapshot directory={self.folder} object-class={wanted}") as stream:
                stream.push(scene((50, 40, 30, 60)))
            self.assertEqual(len(list(self.folder.iterdir())), count)

    def test_refusals(self):
        for options, cause in ("", "Set directory"), ("directory=/dev/null/x", "Cannot write to /dev/null/x"):
            with Stream(f"nnsnapshot {options}") as stream:
                self.assertIn(cause, stream.said(Gst.MessageType.ERROR))


unittest.main()
