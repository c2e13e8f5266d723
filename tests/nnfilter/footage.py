# SPDX-License-Identifier: LGPL-2.1-or-later
"""Cascades and live rates with stock models on real footage. Usage: footage.py SHARED"""

import sys
import tempfile
import unittest
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image
from pipeline import corners, quoted, run, run_picture

SHARED = Path(sys.argv.pop(1))
CLIP = f"filesrc location={quoted(SHARED / 'media/asl_book.webm')} ! decodebin"
MESH_POINTS = 468


def stage(model, options=""):
    return f"nnfilter model={quoted(SHARED / 'models' / model / 'model.onnx')} {options} ! nndecode"


def crops_of(face):
    """The square that the face mesh sees. Where the JSON's two decimals leave that open, all that it may be."""
    for left, top, right, bottom in product(*({round(at - 0.011), round(at + 0.011)} for at in corners(face))):
        side = round(1.5 * max(right - left, bottom - top))
        x, y = left - (side - (right - left)) // 2, top - (side - (bottom - top)) // 2
        yield x, y, x + side, y + side


def difference(folder, first, frame):
    """Between the two outputs of the cascade from `first` on, and those of one crop alone."""
    together = [np.load(folder / f"cascade/000000-{first + i}.npy") for i in (0, 1)]
    alone = [np.load(folder / f"alone/{frame:06}-{i}.npy") for i in (0, 1)]
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(together, alone, strict=True))


class Cascades(unittest.TestCase):
    def test_the_mesh_lies_on_the_face(self):
        mesh = stage("facemesh", "inference-region=objects")
        frames = run(f"{CLIP} ! {stage('ultraface_rfb320')} ! {mesh} ! nnoverlay")
        self.assertGreater(len(frames), 50)
        for frame in frames:
            (face,) = frame["objects"]
            points = np.array(face["keypoints"])[:, :2]
            self.assertEqual(len(points), MESH_POINTS)
            outline = [*points.min(0), *points.max(0)]
            self.assertLess(np.abs(np.subtract(outline, corners(face))).max(), 0.25 * face["box"][3])

    def check_faces_against_their_crops(self, head, backend):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        picture = Image.open(SHARED / "media/solvay_1927.jpg").convert("RGB")
        detector = stage("yunet_n_dynamic", "backend=cpu")
        mesh = stage("facemesh", f"backend={backend} inference-region=objects object-align=none")
        found = run_picture(picture, f"{head} {detector} ! {mesh} ! nnlog tensor-dir={quoted(folder / 'cascade')}")
        faces = found["objects"]
        self.assertEqual(len(faces), 29)

        crops = [(i, crop) for i, face in enumerate(faces) for crop in crops_of(face)]
        for frame, (_, crop) in enumerate(crops):
            picture.crop(crop).save(folder / f"{frame}.png")
        source = f"multifilesrc location={quoted(folder / '%d.png')} caps=image/png,framerate=1/1 ! pngdec"
        run(f"{source} ! {stage('facemesh', 'backend=cpu')} ! nnlog tensor-dir={quoted(folder / 'alone')}")

        first = len(list((folder / "cascade").iterdir())) - 2 * len(faces)
        worst = max(
            min(difference(folder, first + 2 * i, frame) for frame, (owner, _) in enumerate(crops) if owner == i)
            for i in range(len(faces))
        )
        print(f"{backend}: the largest relative difference is {worst:.1e}")
        self.assertLess(worst, 1e-4)

    def test_29_faces_on_the_cpu(self):
        self.check_faces_against_their_crops("", "cpu")

    def test_29_faces_on_gl(self):
        self.check_faces_against_their_crops("glupload !", "gl")


class LiveRates(unittest.TestCase):
    def test_a_track_keeps_its_id_between_inferences(self):
        frames = run(f"{CLIP} ! {stage('ultraface_rfb320', 'inference-interval=5')} ! nntrack")
        self.assertEqual(
            [[face["track"] for face in frame["objects"]] for frame in frames], [[1]] * max(len(frames), 50)
        )

    def test_async_delivers_every_frame_in_order(self):
        camera = "videotestsrc is-live=true num-buffers=90 ! video/x-raw,framerate=30/1 ! glupload"
        frames = run(f"{camera} ! {stage('yolox_nano', 'backend=gl async=true')}")
        self.assertEqual(len(frames), 90)
        for before, after in pairwise(frames):
            self.assertAlmostEqual(after["pts"] - before["pts"], 1e9 / 30, delta=1)


unittest.main()
