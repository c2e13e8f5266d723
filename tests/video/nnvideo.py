# SPDX-License-Identifier: LGPL-2.1-or-later
"""nnvideo against NumPy. Usage: nnvideo.py BACKEND"""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from harness import TEXTURES, Video, enlarge, run, save_enlarger, save_model
from PIL import Image

BACKEND = sys.argv[1]
FREE = [1, 3, "h", "w"]
LUMA = np.array([0.299, 0.587, 0.114])
IDENTITY = [("Identity", ["x"], "y", {})]
GREY = ("ReduceMean", ["x"], "y", {"axes": [1]})


def noise(height, width, low=0, high=256):
    return np.random.default_rng(height).integers(low, high, (height, width, 3))


def resize(picture, height, width, kind):
    planes = [Image.fromarray(np.float32(plane)).resize((width, height), kind) for plane in np.moveaxis(picture, 2, 0)]
    return np.dstack(planes)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.folder / "model.onnx"

    def video(self, **properties):
        return self.enterContext(Video(model=self.model, backend=BACKEND, **properties))

    def show(self, rgb, **properties):
        return run(rgb, model=self.model, backend=BACKEND, **properties)

    def check(self, actual, color, alpha=255, tolerance=1):
        """The default allows for rounding to 8 bits, after 16-bit floats on a GPU."""
        np.testing.assert_allclose(actual[..., :3], color, atol=tolerance)
        np.testing.assert_allclose(actual[..., 3], alpha, atol=tolerance)


class Pictures(Case):
    def test_memories_and_sizes(self):
        save_enlarger(self.model, 3)
        for before in ("identity", "glupload"):
            for after in ("video/x-raw", TEXTURES):
                with self.subTest(before=before, after=after):
                    video = self.video(before=before, after=after)
                    for frame in (noise(21, 33), noise(40, 17)):
                        self.check(video.push(frame), enlarge(frame))
                    self.assertEqual(TEXTURES in video.caps.to_string(), after == TEXTURES)
                    self.assertEqual(video.drawn_on_gpu, BACKEND != "cpu" and "GST_NN_TEST_NO_BRIDGE" not in os.environ)

    def test_luma_keeps_the_colour(self):
        save_enlarger(self.model, 1)
        frame = noise(24, 36, 90, 170)
        scaled = resize(frame, 48, 72, Image.Resampling.BICUBIC)
        expected = scaled - (scaled @ LUMA)[..., None] + enlarge((frame @ LUMA)[..., None])
        for before in ("identity", "glupload"):
            # Pillow treats the border differently.
            self.check(self.show(frame, before=before)[4:-4, 4:-4], expected[4:-4, 4:-4])

    def test_luma_from_yuv(self):
        save_enlarger(self.model, 1, 32, 32)
        frame = np.broadcast_to([200, 90, 40], (41, 51, 3))
        for name, upload in (("NV12", "glupload"), ("I420", "identity"), ("YUY2", "identity"), ("BGR", "identity")):
            with self.subTest(name):
                picture = self.show(frame, before=f"videoconvert ! video/x-raw,format={name} ! {upload}")
                self.check(picture[2:-2, 2:-2], np.broadcast_to([200, 90, 40], (78, 98, 3)), tolerance=3)

    def test_normalisation_is_undone(self):
        frame = noise(8, 12)
        for shape in (FREE, [1, 8, 12, 3]):
            save_model(self.model, shape, [("Neg", ["x"], "y", {})])
            picture = self.show(frame, color_order="bgr", mean="120,125,130", std="50,60,70")
            self.check(picture, np.clip([260, 250, 240] - frame, 0, 255))

    def test_output_range(self):
        save_model(self.model, FREE, IDENTITY)
        frame = noise(8, 12)
        self.check(self.show(frame, output_range="-1,1"), (frame + 255) / 2)

    def test_nan_is_black(self):
        save_model(self.model, FREE, [("Div", ["x", "x"], "y", {})])
        self.check(self.show(np.zeros((8, 8, 3))), 0)

    def test_matte_is_scaled_to_the_frame(self):
        save_model(self.model, [1, 3, 16, 16], [GREY])
        frame = noise(32, 32)
        small = frame.reshape(16, 2, 16, 2, 3).mean((1, 3, 4))[..., None]
        for before in ("identity", "glupload"):
            self.check(self.show(frame, before=before), frame, resize(small, 32, 32, Image.Resampling.BILINEAR)[..., 0])

    def test_foreground_and_matte(self):
        save_model(self.model, FREE, [("Sub", ["one", "x"], "fg", {}), GREY], ("y", "fg"), {"one": 1})
        frame = noise(9, 14)
        self.check(self.show(frame), 255 - frame, frame.mean(2))
        self.check(self.show(frame, outputs="y", output_mode="color"), frame.mean(2, keepdims=True).repeat(3, 2))

    def test_fourth_channel_is_alpha(self):
        save_model(self.model, FREE, [GREY, ("Concat", ["x", "y"], "rgba", {"axis": 1})], ["rgba"])
        frame = noise(9, 14)
        self.check(self.show(frame), frame, frame.mean(2))

    def test_state(self):
        nodes = [("Add", ["x", "before"], "y", {}), ("Identity", ["x"], "now", {})]
        save_model(self.model, [1, 3, 8, 8], nodes, ("now", "y"), inputs=["before"])
        video = self.video(state="now:before")
        for value, expected in ((10, 10), (30, 40), (5, 35)):
            self.check(video.push(np.full((8, 8, 3), value)), expected)
        with self.assertRaisesRegex(RuntimeError, "state cannot run in tiles"):
            video.push(noise(20, 20))


class Tiles(Case):
    def test_equal_one_large_run(self):
        save_enlarger(self.model, 3, 24, 32)
        video = self.video()
        sizes = [(24, 32), (25, 33), (70, 101), (7, 90), (5, 3)]
        for size in sizes:
            with self.subTest(size):
                frame = noise(*size)
                extended = np.pad(frame, ((0, max(24 - size[0], 0)), (0, max(32 - size[1], 0)), (0, 0)), "edge")
                self.check(video.push(frame), enlarge(extended)[: 2 * size[0], : 2 * size[1]], tolerance=2)
        self.assertEqual(video.element.get_property("stats").get_value("frames-inferred"), len(sizes))

    def test_of_a_free_size(self):
        save_enlarger(self.model, 3)
        frame = noise(50, 60)
        self.check(self.show(frame, input_width=32, input_height=24), enlarge(frame), tolerance=2)

    def test_fade_where_they_disagree(self):
        """Each tile gives its own mean, so on a ramp they differ by some 45 levels, or 90 at a corner."""
        nodes = [("GlobalAveragePool", ["x"], "mean", {}), ("Sub", ["x", "x"], "zero", {})]
        save_model(self.model, [1, 3, 96, 96], [*nodes, ("Add", ["zero", "mean"], "y", {})])
        ramp = np.add.outer(np.arange(150), np.arange(150)) * 255 / 300
        picture = self.show(ramp[..., None].repeat(3, 2))[..., 0]
        self.assertGreater(picture[-1, -1] - picture[0, 0], 85)
        self.assertLessEqual(max(np.abs(np.diff(picture, axis=axis)).max() for axis in (0, 1)), 7)
        np.testing.assert_allclose(picture, picture.T, atol=2)

    def test_off(self):
        save_enlarger(self.model, 3, 16, 16)
        video = self.video(tile="false")
        frame = noise(16, 16)
        self.check(video.push(frame.repeat(2, 1)), enlarge(frame))
        self.assertIn("pixel-aspect-ratio=(fraction)2/1", video.caps.to_string())


class Turns(Case):
    # From a stored frame to the upright one.
    UPRIGHT = {
        "rotate-0": lambda a: a,
        "rotate-90": lambda a: np.rot90(a, -1),
        "rotate-180": lambda a: np.rot90(a, 2),
        "rotate-270": np.rot90,
        "flip-rotate-0": np.fliplr,
        "flip-rotate-270": lambda a: a.swapaxes(0, 1),
        "flip-rotate-180": np.flipud,
        "flip-rotate-90": lambda a: np.rot90(a, 2).swapaxes(0, 1),
    }

    def save_lopsided(self, channels, height, width):
        """Twice the size, with another gain at each of a pixel's four corners."""
        conv = ("Conv", ["x", "gains"], "wide", {"group": channels})
        shuffle = ("DepthToSpace", ["wide"], "y", {"blocksize": 2, "mode": "CRD"})
        gains = np.tile([1, 0.9, 0.8, 0.7], channels).reshape(-1, 1, 1, 1)
        save_model(self.model, [1, channels, height, width], [conv, shuffle], weights={"gains": gains})

    def check_tags(self, **properties):
        frame = noise(30, 50, 90, 170)
        plain, tagged = self.video(**properties), self.video(**properties)
        tagged.push(frame)
        for tag, upright in self.UPRIGHT.items():
            with self.subTest(tag):
                tagged.tag(tag)
                self.check(upright(tagged.push(frame)), plain.push(upright(frame))[..., :3])

    def test_tiles(self):
        self.save_lopsided(3, 24, 32)
        self.check_tags()

    def test_luma_at_another_size(self):
        self.save_lopsided(1, 24, 32)
        self.check_tags(tile=False)

    def test_property_overrides_the_tag(self):
        self.save_lopsided(3, "h", "w")
        frame = noise(30, 50)
        video = self.video(video_direction="identity")
        untagged = video.push(frame)
        video.tag("rotate-90")
        self.check(video.push(frame), untagged[..., :3])


class Changes(Case):
    def push_until(self, video, frame, done):
        while not done(picture := video.push(frame)):
            pass
        return picture

    def test_swap_to_another_scale_and_to_a_classifier(self):
        save_enlarger(self.model, 3)
        video, frame = self.video(), noise(12, 20)
        self.check(video.push(frame), enlarge(frame))

        video.element.set_property("model", str(save_enlarger(self.folder / "triple.onnx", 3, scale=3)))
        self.check(self.push_until(video, frame, lambda picture: len(picture) != 24), enlarge(frame, 3))

        flat = save_model(self.folder / "flat.onnx", [1, 3, 8, 8], [("Flatten", ["x"], "y", {})])
        video.element.set_property("model", str(flat))
        self.check(self.push_until(video, frame, lambda _: "flat.onnx" in video.warnings), enlarge(frame, 3))

    def test_swap_to_a_model_that_only_a_frame_shows_unfit(self):
        save_enlarger(self.model, 3)
        video, frame = self.video(), noise(12, 20)
        video.push(frame)
        for name, shape, nodes in (
            ("flat.onnx", FREE, [("Flatten", ["x"], "y", {})]),
            ("untiled.onnx", [1, 3, 8, 8], [("MaxPool", ["x"], "y", {"kernel_shape": [3, 3]})]),
        ):
            video.element.set_property("model", str(save_model(self.folder / name, shape, nodes)))
            self.check(self.push_until(video, frame, lambda _, name=name: name in video.warnings), enlarge(frame))

    def test_bad_option_while_playing(self):
        save_model(self.model, FREE, IDENTITY)
        video, frame = self.video(), noise(12, 20)
        video.push(frame)
        video.element.set_property("output-range", "wide")
        self.check(self.push_until(video, frame, lambda _: "output-range" in video.warnings), frame)
        video.element.set_property("output-range", "-1,1")
        self.check(video.push(frame), (frame + 255) / 2)

    def test_options_wait_for_their_model(self):
        save_model(self.model, FREE, IDENTITY)
        video, frame = self.video(), noise(12, 20)
        video.push(frame)
        video.element.set_property("model", str(save_enlarger(self.folder / "double.onnx", 3)))
        video.element.set_property("output-range", "-1,1")
        while len(picture := video.push(frame)) == 12:
            self.check(picture, frame)
        self.check(picture, (enlarge(frame) + 255) / 2)

    def test_options_stay_with_a_model_that_failed(self):
        save_model(self.model, FREE, IDENTITY)
        video, frame = self.video(), noise(12, 20)
        video.push(frame)
        with video.element.freeze_notify():
            video.element.set_property("model", str(self.folder / "missing.onnx"))
            video.element.set_property("output-range", "-1,1")
        self.check(self.push_until(video, frame, lambda _: "missing.onnx" in video.warnings), frame)
        video.element.set_property("tile-margin", 4)
        self.check(video.push(frame), frame)

        video.element.set_property("model", str(save_enlarger(self.folder / "double.onnx", 3)))
        self.check(self.push_until(video, frame, lambda picture: len(picture) != 12), (enlarge(frame) + 255) / 2)

    def test_refusals(self):
        crop = [("MaxPool", ["x"], "y", {"kernel_shape": [3, 3]})]
        for shape, nodes, properties, words in [
            (FREE, [("Flatten", ["x"], "y", {})], {}, "model.onnx: no output is a picture"),
            (FREE, [("MaxPool", ["x"], "y", {"kernel_shape": [18, 1]})], {}, "no output is a picture"),
            (FREE, IDENTITY, {"output_mode": "alpha"}, "one channel"),
            (FREE, IDENTITY, {"output_range": "1"}, "output-range"),
            (FREE, IDENTITY, {"after": "video/x-raw,width=7"}, "frames of 20x20"),
            ([1, 3, 8, 8], crop, {}, "tile=false"),
            ([1, 1, 20, 20], crop, {}, "output-mode=color"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                save_model(self.model, shape, nodes)
                self.show(noise(20, 20), **properties)


unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
