# SPDX-License-Identifier: LGPL-2.1-or-later
"""No result, state or track crosses a break in the stream, and a buffer that is no frame passes through."""

import json
import time
import unittest
from pathlib import Path

import numpy as np
from scenes import FACES, FOLDER, element, scene
from stream import PERIOD, Gst, Stream

HERE, THERE = (20, 20, 40, 40), (200, 100, 40, 40)


def jump(by):
    def move(stream):
        stream.pts += by

    return move


BREAKS = {
    "a new stream": Stream.begin,
    "a segment seek": lambda stream: stream.segment(stream.pts),
    "an hour on": jump(3600 * Gst.SECOND),
    "three seconds on": jump(3 * Gst.SECOND),
    "back in time": jump(-3 * PERIOD),
}
NO_BREAKS = {"dropped frames": jump(10 * PERIOD), "the same segment": Stream.segment, "a standstill": jump(-PERIOD)}


class Breaks(unittest.TestCase):
    def after(self, change, line, thing):
        """The object on the first frame after the change."""
        with Stream(line) as stream:
            for _ in range(4):
                stream.push(scene(HERE))
            change(stream)
            stream.push(scene(thing))
            return stream.line["objects"][0]

    def test_results(self):
        for name, change in (BREAKS | NO_BREAKS).items():
            found = self.after(change, f"{FACES} inference-interval=8 ! nndecode", THERE)
            self.assertEqual(tuple(found["box"]), THERE if name in BREAKS else HERE, name)

    def test_tracks(self):
        for name, change in (BREAKS | NO_BREAKS).items():
            found = self.after(change, f"{FACES} ! nndecode ! nntrack", HERE)
            self.assertEqual(found["track"], 2 if name in BREAKS else 1, name)

    def test_state(self):
        body = "m = ReduceMax (x) next = Add (count, m) y = Mul (x, next)"
        counter = element(
            "counter",
            "float[1,3,h,w] y, float[1,1,1,1] next",
            body,
            "float[1,3,h,w] x, float[1,1,1,1] count",
            state="next:count",
        ).replace("nnfilter", "nnvideo", 1)
        picture = np.full((16, 16, 4), 51, np.uint8)
        for name, change in (BREAKS | NO_BREAKS).items():
            with self.subTest(name), Stream(f"{counter} ! video/x-raw") as stream:
                levels = [stream.push(picture)[0, 0, 0] for _ in range(4)]
                change(stream)
                self.assertEqual(
                    [*levels, stream.push(picture)[0, 0, 0]], [10, 20, 31, 41, 10 if name in BREAKS else 51]
                )

    def test_async(self):
        for name, change in (BREAKS | {"held up": lambda stream: time.sleep(2.1)}).items():
            with self.subTest(name), Stream(f"{FACES} async=true ! nndecode") as stream:
                for _ in range(4):
                    stream.push_until_result(scene(HERE))
                change(stream)
                stream.push(scene(THERE))
                self.assertEqual((stream.line.get("results"), stream.boxes), ("none", []))
                stream.push_until_result(scene(THERE))
                self.assertEqual(stream.boxes, [list(THERE)])

    def test_slow_frames_are_no_jumps(self):
        for rate, tracks in ("1/5", [1, 1, 1, 1]), ("0/1", [1, 2, 2, 2]):
            with Stream(f"{FACES} ! nndecode ! nntrack", rate) as stream:
                for n in range(4):
                    stream.pts = n * 5 * Gst.SECOND
                    stream.push(scene(HERE))
                self.assertEqual([line["objects"][0]["track"] for line in stream.lines], tracks)

    def test_a_track_ends_while_results_are_absent(self):
        with Stream(f"{FACES} name=nn ! nndecode ! nntrack max-lost-time={5 * PERIOD}") as stream:
            for roi in [None] + ["1000,0,9,9"] * 3 + [None] + ["1000,0,9,9"] * 8 + [None]:
                stream["nn"].set_property("roi", roi)
                stream.push(scene(HERE))
            self.assertEqual([found["track"] for line in stream.lines for found in line["objects"]], [1, 1, 2])

    def test_two_clips(self):
        caps = "video/x-raw,format=RGBA,width=32,height=32,framerate=30/1"
        for joiner in "concat", "funnel":
            clips = " ".join(f"videotestsrc pattern={color} num-buffers=9 ! {caps} ! j." for color in ("red", "blue"))
            pipeline = Gst.parse_launch(
                f"{clips} {joiner} name=j ! {FACES} inference-interval=8 ! nndecode ! appsink name=sink sync=false"
            )
            pipeline.set_state(Gst.State.PLAYING)
            frames = []
            while sample := pipeline.get_by_name("sink").emit("pull-sample"):
                buffer = sample.get_buffer()
                regions = Gst.meta_get_info("GstVideoRegionOfInterestMeta")
                frames.append((buffer.extract_dup(0, 1) == b"\xff", bool(regions and buffer.get_n_meta(regions.api))))
            pipeline.set_state(Gst.State.NULL)
            self.assertEqual(sorted(frames), [(False, False)] * 9 + [(True, True)] * 9)

    def test_a_camera_that_was_paused(self):
        """Its times go on as if it had not been. A pause only moves the base time."""
        for live, tracks in (True, [1, 1, 2]), (False, [1, 1, 1]):
            pipeline = Gst.parse_launch(
                f"appsrc name=camera is-live={live} format=time caps=video/x-raw,format=RGBA,width=480,height=320 "
                f"! {FACES} ! nndecode ! nntrack name=track ! nnlog location={FOLDER.name}/{live}.jsonl "
                "! appsink name=sink sync=false async=false"
            )
            pipeline.set_state(Gst.State.PLAYING)
            for n, base_time in enumerate([100, 100, 200]):
                frame = Gst.Buffer.new_wrapped(scene(HERE).tobytes())
                frame.pts = n * PERIOD
                pipeline.get_by_name("track").set_base_time(base_time * Gst.SECOND)
                pipeline.get_by_name("camera").emit("push-buffer", frame)
                pipeline.get_by_name("sink").emit("pull-sample")
            pipeline.set_state(Gst.State.NULL)
            lines = Path(FOLDER.name, f"{live}.jsonl").read_text().splitlines()
            self.assertEqual([json.loads(line)["objects"][0]["track"] for line in lines], tracks)


class Gaps(unittest.TestCase):
    def test_an_empty_buffer_passes_every_element(self):
        copier = element("copier", "float[1,3,h,w] y", "y = Relu (x)").replace("nnfilter", "nnvideo", 1)
        line = (
            f"{FACES} inference-interval=2 ! nndecode ! nntrack ! nnoverlay mode=blur-objects ! {copier} ! video/x-raw"
        )
        with Stream(line) as stream:
            stream.describe(480, 320)
            for _ in range(3):
                gap = Gst.Buffer.new()
                gap.set_flags(Gst.BufferFlags.GAP)
                out = stream.push_buffer(gap)
                self.assertEqual((out.get_size(), out.pts), (0, stream.pts - PERIOD))
                self.assertTrue(out.has_flags(Gst.BufferFlags.GAP))
                stream.push(scene(HERE))
            self.assertEqual([line["objects"][0]["track"] for line in stream.lines], [1, 1, 1])

    def test_a_flagged_frame_is_still_hidden(self):
        with Stream(f"{FACES} ! nndecode ! nnoverlay mode=blur-objects hide-style=fill") as stream:
            stream.describe(480, 320)
            copy = Gst.Buffer.new_wrapped(scene(HERE).tobytes())
            copy.set_flags(Gst.BufferFlags.GAP)
            self.assertEqual(stream.push_buffer(copy).extract_dup(4 * (480 * 30 + 30), 3), bytes(3))


unittest.main()
