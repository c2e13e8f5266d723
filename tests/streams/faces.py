# SPDX-License-Identifier: LGPL-2.1-or-later
"""A stock face detector, on real pictures and again on nnoverlay's output. Usage: faces.py SHARED"""

import sys
import unittest
from pathlib import Path

import numpy as np
from PIL import Image
from scenes import STORED
from stream import Stream

SHARED = Path(sys.argv.pop(1))
YUNET = f"nnfilter backend=cpu model={SHARED / 'models/yunet_n_dynamic/model.onnx'}"
HIDE = "nnoverlay mode=blur-objects"
STYLES = ["blur", "pixelate", "fill"]


def photo(name):
    return Image.open(SHARED / "media" / name).convert("RGBA")


def count_faces(*pictures):
    with Stream(f"{YUNET} ! nndecode max-detections=10000") as stream:
        for picture in pictures:
            stream.push(picture)
        return [len(line["objects"]) for line in stream.lines]


def hidden(line, *pictures):
    with Stream(line) as stream:
        return [stream.push(picture) for picture in pictures]


class Faces(unittest.TestCase):
    def test_every_tag(self):
        picture = np.asarray(photo("solvay_1927.jpg"))
        for tag, store in STORED.items():
            with Stream(f"{YUNET} ! nndecode") as stream:
                stream.push(store(picture), tag)
                self.assertEqual(len(stream.boxes), 29, tag)

    def test_every_style(self):
        for name in "solvay_1927.jpg", "astronaut.png":
            picture = np.asarray(photo(name))
            for style in STYLES:
                (out,) = hidden(f"{YUNET} ! nndecode ! {HIDE} hide-style={style} object-class=Face", picture)
                self.assertEqual(count_faces(out), [0], f"{name}, {style}")

    def test_twelve_crowds(self):
        picture = np.tile(np.asarray(photo("solvay_1927.jpg")), (4, 3, 1))
        self.assertEqual(count_faces(picture, *hidden(f"{YUNET} ! nndecode ! {HIDE}", picture)), [348, 0])

    def test_overlapping_boxes(self):
        picture = np.asarray(photo("astronaut.png"))
        self.assertEqual(
            count_faces(*hidden(f"{YUNET} ! nndecode threshold=0.02 iou-threshold=1 ! {HIDE}", picture)), [0]
        )

    def test_borders(self):
        picture = np.asarray(photo("astronaut.png"))
        for options in "", "add-borders=false":
            scaler = f"videoscale {options} ! video/x-raw,width=960,height=540,pixel-aspect-ratio=1/1"
            plain, out = (hidden(line, picture)[0] for line in (scaler, f"{YUNET} ! nndecode ! {scaler} ! {HIDE}"))
            self.assertEqual(count_faces(plain, out), [1, 0])
            self.assertGreater(np.all(plain == out, axis=2).mean(), 0.9)

    def test_a_face_in_the_background(self):
        picture = np.asarray(photo("astronaut.png").crop((130, 20, 330, 220)).resize((480, 480)))
        line = f"{YUNET} ! nndecode threshold=1 ! nnoverlay mode=blur-background"
        self.assertEqual(count_faces(picture, *hidden(line, picture)), [1, 0])

    def test_a_face_anywhere(self):
        head = photo("astronaut.png").crop((150, 30, 300, 210)).resize((90, 108))
        pictures = []
        for x in range(0, 520, 24):
            picture = photo("coffee.png").resize((640, 480))
            picture.paste(head, (x, 100))
            pictures.append(np.asarray(picture))
        for options in "", "inference-interval=5":
            self.assertEqual(max(count_faces(*hidden(f"{YUNET} {options} ! nndecode ! {HIDE}", *pictures))), 0)

    def test_a_moving_face(self):
        head = photo("astronaut.png").crop((150, 30, 300, 210))
        pictures = []
        for x in [*range(0, 480, 20), *range(480, 200, -20)]:
            picture = photo("coffee.png").resize((640, 480))
            picture.paste(head, (x, 20))
            pictures.append(np.asarray(picture))
        self.assertEqual(min(count_faces(*pictures)), 1)
        for tracker in "", "nntrack !":
            outs = hidden(f"{YUNET} inference-interval=5 ! nndecode ! {tracker} {HIDE}", *pictures)
            self.assertEqual(max(count_faces(*outs)), 0)
            for picture, out in zip(pictures, outs, strict=True):
                np.testing.assert_array_equal(out[340:], picture[340:])


unittest.main()
