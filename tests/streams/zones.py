# SPDX-License-Identifier: LGPL-2.1-or-later
"""nnzones gives exactly the events of scripted paths."""

import unittest
from itertools import product

import numpy as np
from scenes import FACES, scene
from stream import PERIOD, Gst, Stream

SECOND = Gst.SECOND
TILL = "zones=till:200,100,300,100,300,200,200,200"
GATE = "lines=gate:100,160,400,160"
APPEAR, DISAPPEAR, ENTER, LEAVE = "appear", "disappear", "enter till", "leave till"
KEYS = "type", "name", "direction"
IN, OUT = "cross gate in", "cross gate out"


def walk(*stops, step=10):
    """The places of a foot that goes straight from stop to stop."""
    legs = zip(stops, stops[1:], strict=False)
    return [tuple(at) for a, b in legs for at in np.linspace(a, b, int(np.hypot(*np.subtract(b, a)) / step) + 1)]


def standing_at(foot, scale=1):
    things = [[round(scale * side) for side in (foot[0] - 15, foot[1] - 60, 30, 60)]] if foot else []
    return scene(*things, width=round(480 * scale), height=round(320 * scale))


def name_of(event):
    return " ".join(event[key] for key in KEYS if key in event)


class Watched(Stream):
    def __init__(self, options, interval=1, after=""):
        tracks = f"{FACES} name=nn inference-interval={interval} ! nndecode ! nntrack name=track"
        super().__init__(f"{tracks} ! nnzones name=zones {options} {after}")

    def go(self, feet, scale=1):
        for foot in feet:
            out = self.push(standing_at(foot, scale))
        return out

    def end(self):
        self.send(Gst.Event.new_eos())

    @property
    def events(self):
        return [event for line in self.lines for event in line.get("events", [])]

    @property
    def story(self):
        return [name_of(event) for event in self.events]

    def posted(self):
        messages = iter(lambda: self.pipeline.get_bus().pop_filtered(Gst.MessageType.ELEMENT), None)
        events = [message.get_structure().copy() for message in messages if message.has_name("nn-event")]
        return [" ".join(filter(None, map(event.get_string, KEYS))) for event in events]


class Paths(unittest.TestCase):
    def check(self, options, feet, story, interval=1, scale=1):
        with Watched(options, interval) as stream:
            stream.go(feet, scale)
            stream.end()
            self.assertEqual(stream.story, [APPEAR, *story, DISAPPEAR], f"{options}, every {interval}, x{scale}")
            self.assertEqual(stream.posted(), stream.story)
            return stream.lines

    def test_a_halt_under_motion_threshold(self):
        """The box stops with its object. A scene that rests shows it to be there, so a miss does not end it."""
        with Watched(TILL) as stream:
            stream["nn"].set_property("motion-threshold", 0.001)
            stream.go(walk((100, 150), (250, 150)))
            for _ in range(45):
                stream.go([(250, 150)])
                self.assertEqual(stream.boxes, [[235, 90, 30, 60]])
            stream.go([None] * 30 + [(250, 150)] * 3)
            self.assertEqual(stream.story, [APPEAR, ENTER])
            self.assertLess(stream["nn"].get_property("stats").get_value("frames-inferred"), 22)

    def test_units_sizes_and_intervals(self):
        fractions = "zones=till:.4,.3,.6,.3,.6,.625,.4,.625 lines=gate:.2,.5,.8,.5 reference-size=1x1"
        feet = walk((250, 70), (250, 250), (350, 250), (350, 100), (440, 100), (440, 240))
        for (options, scale), interval in product(
            [(f"{TILL} {GATE}", 1), (f"{TILL} {GATE} reference-size=480x320", 0.5), (fractions, 1), (fractions, 0.5)],
            [1, 3],
        ):
            lines = self.check(options, feet, [ENTER, IN, LEAVE, OUT], interval, scale)
            self.assertEqual(lines[-1]["counts"], {"till": {"now": 0, "total": 1}, "gate": {"in": 1, "out": 1}})
            self.assertEqual(lines[8]["objects"][0]["zones"], ["till"])
            self.assertEqual(lines[8]["counts"]["till"], {"now": 1, "total": 1})

    def test_dithering(self):
        for reach in 3, 12:
            dither = walk(*[(250, 160 - reach), (250, 160 + reach)] * 5, step=6)
            self.check(GATE, walk((250, 100), (250, 150)) + dither + walk((250, 170), (250, 220)), [IN])
            dither = walk(*[(200 - reach, 150), (200 + reach, 150)] * 5, step=6)
            self.check(TILL, walk((150, 150), (190, 150)) + dither + walk((210, 150), (250, 150)), [ENTER, LEAVE])

    def test_touching_a_line(self):
        self.check(GATE, walk((250, 100), (250, 162), (250, 100)), [])

    def test_ending_just_over_a_line(self):
        self.check(GATE, walk((250, 100), (250, 163)), [IN])

    def test_a_jump_before_the_id(self):
        self.check(GATE, [None] * 5 + walk((250, 140), (250, 300), step=8), [IN], interval=5)

    def test_a_guess_that_overshoots(self):
        self.check(GATE, walk((250, 70), (250, 150), step=8) + [(250, 150)] * 11, [], interval=5)

    def test_a_concave_zone(self):
        cup = "zones=till:100,100,160,100,160,220,300,220,300,100,360,100,360,280,100,280"
        self.check(cup, walk((50, 150), (420, 150)), [ENTER, LEAVE] * 2)

    def test_a_bent_line(self):
        self.check("lines=gate:100,100,250,160,400,100", walk((250, 100), (250, 220)), [IN])

    def test_a_zone_at_the_edge(self):
        self.check("zones=till:200,250,480,250,480,320,200,320", walk((100, 320), (300, 320)), [ENTER, LEAVE])

    def test_the_centre(self):
        self.check(f"{GATE} anchor=center", walk((250, 100), (250, 180)), [])

    def test_hidden_for_a_moment(self):
        lines = self.check(TILL, [(250, 150)] * 4 + [None] * 20 + [(250, 150)] * 4, [ENTER, LEAVE])
        self.assertEqual(lines[15]["counts"]["till"]["now"], 1)
        self.assertEqual((lines[-1]["closing"], lines[-1]["frame"]), (True, 27))

    def test_dwell(self):
        lines = self.check(f"{TILL} dwell-time={7 * PERIOD}", [(250, 150)] * 21, [ENTER, "dwell till", LEAVE], 5)
        self.assertEqual(lines[7]["events"][0]["duration"], 7 * PERIOD)
        self.assertEqual([event["duration"] for event in lines[-1]["events"]], [20 * PERIOD] * 2)


class Ends(unittest.TestCase):
    def test_a_lost_track(self):
        with Watched(TILL) as stream:
            stream["track"].set_property("max-lost-time", 5 * PERIOD)
            stream.go([(250, 150)] * 3 + [None] * 5)
            self.assertEqual(stream.story, [APPEAR, ENTER])
            stream.go([None])
            self.assertEqual(stream.story, [APPEAR, ENTER, LEAVE, DISAPPEAR])
            self.assertEqual(stream.line["counts"]["till"], {"now": 0, "total": 1})

    def test_absent_results(self):
        with Watched(f"{TILL} dwell-time={SECOND}") as stream:
            stream.go([(250, 150)] * 3)
            stream["nn"].set_property("roi", "1000,0,9,9")
            stream.go([None] * 70)
            self.assertEqual(stream.story, [APPEAR, ENTER])

    def test_a_break_and_a_stop(self):
        with Watched(TILL) as stream:
            stream.pipeline.set_auto_flush_bus(False)
            stream.go([(250, 150)] * 2)
            stream.begin()
            stream.go([(250, 150)])
            self.assertEqual(stream.story, [APPEAR, ENTER, LEAVE, DISAPPEAR, APPEAR, ENTER])
            stream.pipeline.set_state(Gst.State.NULL)
            self.assertEqual(stream.posted(), [APPEAR, ENTER, LEAVE, DISAPPEAR] * 2)

    def test_changes_while_playing(self):
        with Watched(TILL) as stream:
            for zones in "all:0,0,480,0,480,320,0,320;till:0,0,400,0,400,300,0,300", "till:1,2", "all:0,0,900,0,0,900":
                stream.go([(250, 150)])
                stream["zones"].set_property("zones", zones)
            stream.go([(250, 150)])
            self.assertEqual(stream.story, [APPEAR, ENTER, "enter all", LEAVE])
            self.assertEqual(stream.line["counts"], {"all": {"now": 1, "total": 1}})
            self.assertIn('stay as they were: zone "till"', stream.said())


class Others(unittest.TestCase):
    def test_refusals(self):
        for options, cause in {
            "zones=a:0,0,9,9": "at least 3",
            "zones=a:0,0,9,9,9": "odd number",
            "zones=a:0,0,9,9,20,20": "no area",
            "zones=a:0,0,9,9,9,0,0,9": "sides cross",
            "zones=0,0,9,9,9,0": "no name",
            "zones=a:0,0,9,9,9,nan": '"nan" is no coordinate',
            "zones=a:0,0,9,9,9,0,b:1,1": "semicolon",
            "zones=a:0,0,9,9,9,0 lines=a:0,0,9,9": "used twice",
            "lines=a:5,5,5,5": "at least 2",
            "lines=a:0,.5,1,.5": "reference-size=1x1",
            "lines=a:0,500,900,500": "outside the picture of 480x320",
            "reference-size=big": "no size",
            "object-class=cat": 'no class "cat"',
        }.items():
            with self.subTest(options), Watched(options) as stream, self.assertRaisesRegex(RuntimeError, cause):
                stream.go([(250, 150)])

    def test_no_tracks(self):
        with Stream(f"{FACES} ! nndecode ! nnzones") as stream, self.assertRaisesRegex(RuntimeError, "Put nntrack"):
            stream.push(standing_at((250, 150)))

    def test_drawn_after_scaling(self):
        with Watched(f"{TILL} {GATE}", after="! videoscale ! video/x-raw,width=960,height=640 ! nnoverlay") as stream:
            out = stream.go([None])
            self.assertEqual([out[y, x, 1] for x, y in [(700, 320), (500, 400), (600, 250)]], [255] * 3)
            self.assertLess(out[250, 500, 1], 128)

    def test_what_is_logged(self):
        for only, frames in ("events", [2, 5]), ("objects", [1, 2, 3, 4, 5]):
            with Watched(GATE) as stream:
                stream["last"].set_properties(only=only, source_id='a "door"', wall_clock=True)
                stream.go([None, *walk((250, 130), (250, 170)), None])
                self.assertEqual([line["frame"] for line in stream.lines], frames)
                self.assertEqual(stream.line["source"], 'a "door"')
                self.assertRegex(stream.line["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")


if __name__ == "__main__":
    unittest.main()
