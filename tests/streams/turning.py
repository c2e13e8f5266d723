# SPDX-License-Identifier: LGPL-2.1-or-later
"""A model sees a tagged frame upright, and its results refer to the frame as it is stored."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from scenes import FACES, MASK, PLATES, STORED, cells_of, red_box, scene
from stream import Stream

THING = 30, 16, 24, 40


def upright():
    picture = scene(THING, width=120, height=80)
    picture[..., 2] = np.random.default_rng(1).integers(0, 256, (80, 120))
    return picture


class Turning(unittest.TestCase):
    def inputs(self, line, picture, tag):
        """What the models with attach-input saw, and the results."""
        with tempfile.TemporaryDirectory() as folder, Stream(f"{line} ! nnlog tensor-dir={folder}") as stream:
            stream.push(picture, tag)
            tensors = [np.load(path) for path in sorted(Path(folder).iterdir())]
            return [tensor for tensor in tensors if tensor.ndim == 4], stream.line

    def test_the_tags_are_those_of_videoflip(self):
        for tag, store in STORED.items():
            with Stream("videoflip video-direction=auto") as stream:
                np.testing.assert_array_equal(stream.push(store(upright()), tag), upright(), tag)

    def test_frames_and_objects(self):
        fixed = "input-width=60 input-height=60"
        for options in "", f"{fixed} resize-mode=letterbox-top-left", f"{fixed} resize-mode=crop", "backend=gl":
            line = f"{FACES} attach-input=true {options} ! nndecode"
            if fixed not in options:
                line += f" ! {PLATES} attach-input=true object-margin=1 resize-mode=letterbox ! nndecode"
            expected, _ = self.inputs(line, upright(), None)
            for tag, store in STORED.items():
                with self.subTest(tag=tag, options=options):
                    seen, results = self.inputs(line, store(upright()), tag)
                    for actual, wanted in zip(seen, expected, strict=True):
                        np.testing.assert_allclose(actual, wanted, atol=1e-3)
                    (found,) = results["objects"]
                    for thing in found, *found.get("objects", []):
                        np.testing.assert_allclose(thing["box"], red_box(store(upright())), atol=2.1)

    def test_masks(self):
        for tag, store in STORED.items():
            with Stream(f"{MASK} ! nndecode") as stream:
                picture = store(upright())
                stream.push(picture, tag)
                np.testing.assert_array_equal(cells_of(stream.line["masks"][0]), picture[..., 0] > 150, tag)

    def test_the_property(self):
        line = f"{FACES} attach-input=true"
        (expected,), _ = self.inputs(line, upright(), None)
        for options, stored, tag in ("90r", "rotate-90", "rotate-180"), ("identity", "rotate-0", "rotate-90"):
            (seen,), _ = self.inputs(f"{line} video-direction={options}", STORED[stored](upright()), tag)
            np.testing.assert_allclose(seen, expected, atol=1e-3)

    def test_it_is_not_turned_twice(self):
        line = f"{FACES} attach-input=true"
        (expected,), _ = self.inputs(line, upright(), None)
        cases = [("videoflip video-direction=auto ! identity", tag) for tag in STORED] + [
            ("videoflip method=automatic", "rotate-270"),
            ("( videoflip video-direction=auto ) ! tee", "rotate-90"),
            ("videoflip video-direction=90r", "rotate-90"),
            ("videoflip video-direction=90r ! videoflip video-direction=horiz", "flip-rotate-180"),
            ("videoflip", "rotate-90"),
        ]
        for flip, tag in cases:
            with self.subTest(flip=flip, tag=tag):
                (seen,), _ = self.inputs(f"{flip} ! {line}", STORED[tag](upright()), tag)
                np.testing.assert_allclose(seen, expected, atol=1e-3)

    def test_a_tag_ends_with_its_stream(self):
        with tempfile.TemporaryDirectory() as folder:
            with Stream(f"{FACES} attach-input=true ! nnlog tensor-dir={folder}") as stream:
                stream.push(upright(), "rotate-90")
                stream.push(upright())
                stream.begin()
                stream.push(upright())
            shapes = [np.load(path).shape[2:] for path in sorted(Path(folder).glob("*-2.npy"))]
            self.assertEqual(shapes, [(120, 80), (120, 80), (80, 120)])

    def test_text_reads_upright(self):
        picture = scene((150, 60, 60, 90))
        with Stream(f"{FACES} ! nndecode ! nnoverlay") as stream:
            expected = stream.push(picture)
        for tag, store in STORED.items():
            with Stream(f"{FACES} ! nndecode ! nnoverlay") as stream:
                np.testing.assert_allclose(stream.push(store(picture), tag), store(expected), atol=1, err_msg=tag)


unittest.main()
