# SPDX-License-Identifier: LGPL-2.1-or-later
"""Stock TFLite models, with only `model` set, find what is in the pictures. Usage: zoo.py SHARED"""

import os
import sys
import unittest
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "vision"))
from pipeline import cells_of, corners, iou, quoted, run_picture

SHARED = Path(sys.argv.pop(1))
PATHS = [("cpu", {}), ("gl", {}), ("gl", {"GST_GL_API": "gles2", "MESA_GLES_VERSION_OVERRIDE": "3.0"})]
PERSON = 15  # in Pascal VOC


def results(model, picture, options=""):
    image, path = Image.open(SHARED / "media" / picture), quoted(SHARED / "zoo/tflite" / f"{model}.tflite")
    for backend, environment in PATHS:
        with patch.dict(os.environ, environment):
            frame = run_picture(image, f"nnfilter model={path} backend={backend} ! nndecode {options}")
        yield frame


class Zoo(unittest.TestCase):
    def test_classes(self):
        for frame in results("mobilenet_v1_quant", "coffee.png"):
            self.assertEqual(frame["classes"][0]["label"], "espresso")
            self.assertTrue(0.5 < frame["classes"][0]["score"] < 0.95)

    def test_mask(self):
        for frame in results("deeplabv3_quant", "astronaut.png"):
            cells = cells_of(frame["masks"][0])
            self.assertEqual([cells[120, 225], cells[350, 180], cells[30, 480]], [PERSON, PERSON, 0])

    def test_pose(self):
        for frame in results("movenet_int8", "astronaut.png"):
            nose_and_eyes = np.array(frame["objects"][0]["keypoints"])[:3, :2]
            np.testing.assert_allclose(nose_and_eyes, [[224, 126], [247, 103], [203, 101]], atol=10)

    def test_boxes(self):
        """It was made for a road seen from the side, so here it only has doubts. This is one of LiteRT's."""
        for frame in results("ssd_traffic_quant", "street.png", "threshold=0.05"):
            overlaps = [iou(corners(found), (505, 102, 758, 345)) for found in frame["objects"] if found["class"] == 1]
            self.assertGreater(max(overlaps), 0.5)

    def test_edge_tpu(self):
        with self.assertRaisesRegex(AssertionError, "compiled for Coral's Edge TPU"):
            next(results("mobilenet_v1_edgetpu", "coffee.png"))


unittest.main()
