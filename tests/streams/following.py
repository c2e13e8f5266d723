# SPDX-License-Identifier: LGPL-2.1-or-later
"""Results stay on their objects through elements that scale the frame."""

import unittest

import numpy as np
from scenes import FACES, MASK, PLATES, red_box, scene
from stream import Gst, Stream

THING = 40, 24, 48, 64
FILL = "nnoverlay mode=blur-objects hide-style=fill"


def scaler(width, height, options=""):
    return f"videoscale method=0 {options} ! video/x-raw,width={width},height={height},pixel-aspect-ratio=1/1"


SCALERS = [scaler(*size, options) for size in [(480, 640), (720, 160)] for options in ["", "add-borders=false"]]
CHAINS = [f"{SCALERS[0]} ! {SCALERS[3]}", f"{SCALERS[1]} ! {SCALERS[2]}"]


def has_red(picture):
    return (picture[..., 0].astype(int) - picture[..., 1] > 100).any()


class Following(unittest.TestCase):
    def test_boxes(self):
        for change in SCALERS + CHAINS:
            for line in f"{FACES} ! nndecode ! {change}", f"{FACES} ! {change} ! nndecode":
                with self.subTest(line), Stream(line) as stream:
                    for _ in range(2):
                        out = stream.push(scene(THING))
                        np.testing.assert_allclose(stream.boxes, [red_box(out)], atol=1.5)

    def test_hiding(self):
        for change in SCALERS:
            with self.subTest(change), Stream(f"{FACES} ! nndecode ! {change} ! {FILL}") as stream:
                out = stream.push(scene(THING))
                self.assertFalse(has_red(out))
                x, y, width, height = (round(at) for at in stream.boxes[0])
                with Stream(change) as plain:
                    changed = np.any(plain.push(scene(THING)) != out, axis=2)
                self.assertLess(changed.sum(), 1.7 * width * height)

    def test_a_second_stage(self):
        for change in SCALERS:
            with Stream(f"{FACES} ! nndecode ! {change} ! {PLATES} ! nndecode") as stream:
                out = stream.push(scene(THING))
                np.testing.assert_allclose(stream.line["objects"][0]["objects"][0]["box"], red_box(out), atol=2)

    def test_a_flip_shows_nothing(self):
        with Stream(f"{FACES} ! nndecode ! videoflip video-direction=180 ! {FILL}") as stream:
            self.assertFalse(has_red(stream.push(scene(THING))))

    def test_a_scaler_that_cannot_be_asked(self):
        """It is in a pipeline of its own, with none of our elements. Both places are hidden."""
        for model in FACES, MASK:
            for change in SCALERS:
                with self.subTest(change), Stream(f"{model} ! nndecode") as finder, Stream(FILL) as hider:
                    finder.describe(480, 320)
                    frame = finder.push_buffer(Gst.Buffer.new_wrapped(scene(THING).tobytes()))
                    apart = Gst.parse_launch(f"appsrc name=in format=time ! {change} ! appsink name=out sync=false")
                    apart.set_state(Gst.State.PLAYING)
                    apart.get_by_name("in").emit(
                        "push-sample", Gst.Sample(frame, finder.sink.get_current_caps(), None, None)
                    )
                    sample = apart.get_by_name("out").emit("pull-sample")
                    apart.set_state(Gst.State.NULL)

                    hider.describe(
                        *(sample.get_caps().get_structure(0).get_value(side) for side in ("width", "height"))
                    )
                    out = hider.push_buffer(sample.get_buffer().copy())
                    out = np.frombuffer(out.extract_dup(0, out.get_size()), np.uint8).reshape(-1, 4)
                    self.assertFalse(has_red(out))
                    if model == FACES:
                        self.assertGreater(out[:, 1].astype(bool).mean(), 0.25)


unittest.main()
