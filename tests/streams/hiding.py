# SPDX-License-Identifier: LGPL-2.1-or-later
"""nnoverlay hides whatever is not known to be safe to show, and little else."""

import unittest
from itertools import product
from pathlib import Path

import numpy as np
import qrcode
from PIL import Image
from scenes import (
    BLUE,
    CLASSIFIER,
    FACES,
    MASK,
    PLATES,
    RED_BOX,
    RED_MAP,
    SEGMENTS,
    constant,
    detector,
    element,
    is_black,
    scene,
    sharpness,
)
from stream import PERIOD, Gst, Stream

HIDE = "nnoverlay mode=blur-objects"
CODES = f"nnfilter backend=cpu model={Path(__file__).parents[2] / 'data/qr-detector.onnx'}"
UPLOADS = "", "glupload ! video/x-raw(memory:GLMemory) ! "
FACE = 200, 60, 40, 40
NOTHING = constant("nothing", [(0, 0, 9, 9)], [0.01])
FAR = 0, 270, 480, 50


def path(step):
    """It waits, sets off, and turns back at once."""
    return [20] * 6 + [20 + step * n for n in range(23)] + [20 + step * n for n in range(21, 5, -1)]


class Ages(unittest.TestCase):
    def check_walk(self, line, step=8, before=lambda stream, n: None, missed=(), timed=True):
        with Stream(line) as stream:
            stream.pts = 0 if timed else None
            for n, x in enumerate(path(step)):
                face = x, 60, 40, 40
                before(stream, n)
                out = stream.push(scene((*face, BLUE) if n in missed else face))
                self.assertEqual(sharpness(out, face), 0, f"frame {n} of {line}")
                self.assertEqual(sharpness(out, FAR), 1, f"frame {n} of {line}")
            return stream.lines

    def test_between_inferences(self):
        for tracker in "", "nntrack !":
            self.check_walk(f"{FACES} inference-interval=5 ! nndecode ! {tracker} {HIDE}")

    def test_before_a_track_has_its_id(self):
        with Stream(f"{FACES} ! nndecode ! nntrack min-hits=5 ! {HIDE}") as stream:
            stream.push(scene())
            self.assertEqual(sharpness(stream.push(scene(FACE)), FACE), 0)
            self.assertNotIn("track", stream.line["objects"][0])

    def test_a_class_that_is_outvoted(self):
        body = (
            RED_MAP
            + RED_BOX.replace("boxes =", "box =")
            + """
            boxes = Concat <axis = 0> (box, box)
            shares = Constant <value = float[2] {0.9, 0.6}> ()
            scores = Mul (found, shares)
            classes = Constant <value = float[2] {0.0, 1.0}> ()
        """
        )
        outputs = "float[2,4] boxes, float[2] scores, float[2] classes"
        line = element("two", outputs, body, family="boxes", labels="ball\nface") + " ! nndecode ! nntrack"
        with Stream(line) as stream:
            stream.push(scene(FACE))
            self.assertEqual([found["label"] for found in stream.line["objects"]], ["ball"])
        with Stream(f"{line} ! {HIDE} object-class=face") as stream:
            self.assertEqual(sharpness(stream.push(scene(FACE)), FACE), 0)

    def test_between_inferences_without_times(self):
        self.check_walk(f"{FACES} inference-interval=5 ! nndecode ! {HIDE}", timed=False)

    def test_masks_between_inferences(self):
        self.check_walk(f"{MASK} inference-interval=5 ! nndecode ! {HIDE}", step=4)

    def check_run(self, size, xs, tracker="", rate=30):
        """Gives the share of each frame that stays sharp."""
        shown = []
        with Stream(f"{FACES} inference-interval=5 ! nndecode ! {tracker} {HIDE}", f"{rate}/1") as stream:
            for n, x in enumerate(xs):
                face = x, 60, size, size
                stream.pts = n * Gst.SECOND // rate
                out = stream.push(scene(face, width=640, height=360))
                self.assertEqual(sharpness(out, face), 0, f"frame {n} of {size} px {tracker}")
                shown.append(sharpness(out))
        return shown

    def test_a_fast_object(self):
        for (size, step), tracker in product([(30, 18), (55, 30)], ["", "nntrack !"]):
            self.assertGreater(min(self.check_run(size, range(0, 580, step)[:20], tracker)), 0.4)

    def test_an_object_that_stands_and_then_runs(self):
        self.check_run(55, [20] * 11 + list(range(40, 320, 20)))

    def test_an_object_that_stays_slow_takes_ever_less(self):
        shown = self.check_run(55, [300] * 20, rate=5)
        self.assertLess(shown[9], shown[19])
        self.assertGreater(shown[19], 0.8)

    def test_async(self):
        with Stream(f"{FACES} async=true ! nndecode ! {HIDE}") as stream:
            stream.push_until_result(scene((20, 60, 40, 40)))
            for x in path(8):
                self.assertEqual(sharpness(stream.push(scene((x, 60, 40, 40))), (x, 60, 40, 40)), 0)

    def test_a_late_sink_skips_no_inference(self):
        def report_lateness(stream, n):
            if n % 8 == 1:
                stream.sink.push_event(Gst.Event.new_qos(Gst.QOSType.UNDERFLOW, 2, 6 * PERIOD, stream.pts))

        lines = self.check_walk(f"{FACES} ! nndecode ! {HIDE}", step=18, before=report_lateness)
        self.assertFalse(any("source_pts" in line for line in lines))
        with Stream(f"{FACES} ! nndecode ! nnoverlay") as stream:
            for n in range(3):
                report_lateness(stream, n)
                stream.push(scene(FACE))
            self.assertIn("source_pts", stream.line)

    def test_misses(self):
        missed = {3, 7, 12, 13, 17, 18, 19, 28, 29, 30}
        self.check_walk(f"{FACES} ! nndecode ! {HIDE}", missed=missed)
        self.check_walk(f"{MASK} ! nndecode ! {HIDE}", missed=missed, step=4)

    def test_hold_time(self):
        for model in FACES, MASK:
            for options, frames in ("", 15), (f"hold-time={3 * PERIOD}", 3), ("hold-time=0", 0):
                with Stream(f"{model} ! nndecode ! {HIDE} {options}") as stream:
                    stream.push(scene(FACE))
                    shown = [sharpness(stream.push(scene()), FACE) for _ in range(frames + 2)]
                    self.assertEqual(shown, [0] * frames + [1, 1])

    def test_a_followed_object_leaves_no_trail(self):
        with Stream(f"{FACES} ! nndecode ! {HIDE}") as stream:
            for x in range(20, 130, 10):
                out = stream.push(scene((x, 60, 40, 40)))
            self.assertEqual(sharpness(out, (0, 0, 100, 320)), 1)

    def test_a_miss_at_a_change_of_size(self):
        for model in FACES, MASK:
            with Stream(f"{model} ! nndecode ! {HIDE}") as stream:
                stream.push(scene(FACE))
                out = stream.push(scene(width=720, height=480))
                self.assertEqual(sharpness(out, [1.5 * at for at in FACE]), 0)
                self.assertEqual(sharpness(out, (0, 0, 200, 480)), 1)

    def test_a_new_stream_holds_nothing(self):
        with Stream(f"{FACES} ! nndecode ! {HIDE}") as stream:
            stream.push(scene(FACE))
            stream.begin()
            self.assertEqual(sharpness(stream.push(scene())), 1)

    def test_an_old_result_vouches_for_nothing(self):
        with Stream(f"{FACES} inference-interval=1000 ! nndecode ! {HIDE}") as stream:
            black = [is_black(stream.push(scene(width=64, height=64))) for _ in range(64)]
            self.assertEqual(black, [False] * 61 + [True] * 3)
            self.assertIn("inference-interval", stream.said())

    def test_retiming_ages_nothing(self):
        def retime(pad, info, factor):
            info.get_buffer().pts = int(info.get_buffer().pts * factor) + 60 * Gst.SECOND
            return Gst.PadProbeReturn.OK

        def film(model, tracker, factor):
            with Stream(f"{model} inference-interval=3 ! nndecode name=decode ! {tracker} {HIDE}") as stream:
                if factor:
                    stream["decode"].get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, retime, factor)
                return [sharpness(stream.push(scene((x, 60, 40, 40)))) for x in range(20, 100, 10)]

        for (model, tracker), factor in product([(FACES, ""), (FACES, "nntrack !"), (MASK, "")], [0.5, 4]):
            np.testing.assert_allclose(film(model, tracker, factor), film(model, tracker, None), atol=0.005)

    def test_a_frozen_frame_does_not_age(self):
        with Stream(f"{FACES} ! nndecode ! videorate ! video/x-raw,framerate=5/1 ! {HIDE}", "1/3") as stream:
            stream.describe(480, 320)
            for n in range(3):
                frame = Gst.Buffer.new_wrapped(scene(FACE).tobytes())
                frame.pts = 3 * n * Gst.SECOND
                stream.source.push(frame)
            self.assertGreater(len(stream.buffers), 15)
            self.assertEqual(len({out.extract_dup(0, out.get_size()) for out in stream.buffers}), 1)

    def test_an_old_foreground_shrinks(self):
        for model in FACES, MASK:
            with Stream(f"{model} inference-interval=5 ! nndecode ! nnoverlay mode=blur-background") as stream:
                for n in range(10):
                    x = 100 + 4 * n
                    out = stream.push(scene((x, 60, 200, 200)))
                    # What it has left, beyond the margin and the feather of a box.
                    self.assertEqual(sharpness(out, (0, 0, x - (40 if model == FACES else 1), 320)), 0)
                    self.assertEqual(sharpness(out, (x + 85, 140, 30, 40)), 1)


class Doubts(unittest.TestCase):
    def check_black(self, line, results, cause, frames=1):
        with Stream(f"{line} ! {HIDE}") as stream:
            self.assertTrue(all(is_black(stream.push(scene(FACE))) for _ in range(frames)))
            self.assertEqual(stream.line.get("results"), results)
            self.assertEqual(stream.said().count(cause), 1)

    def test_a_crowd(self):
        grid = [(x, y, x + 8, y + 8) for x in range(10, 470, 16) for y in range(10, 200, 16)]
        self.assertGreater(len(grid), 300)
        with Stream(f"{constant('crowd', grid)} ! nndecode ! {HIDE}") as stream:
            out = stream.push(scene())
            self.assertEqual(len(stream.boxes), len(grid))
            self.assertEqual(max(sharpness(out, box) for box in stream.boxes), 0)
            self.assertEqual(sharpness(out, FAR), 1)

    def test_a_list_that_was_cut(self):
        two = constant("two", [(10, 10, 50, 50), (100, 10, 150, 50)])
        self.check_black(f"{two} ! nndecode max-detections=1", "partial", "max-detections", frames=2)
        with Stream(f"{two} ! nndecode max-detections=2 ! {HIDE}") as stream:
            self.assertEqual(sharpness(stream.push(scene()), FAR), 1)
            self.assertNotIn("results", stream.line)

    def test_nan(self):
        broken = detector("nan", "nothing = Sub (found, found) scores = Div (nothing, nothing)")
        self.check_black(f"{broken} ! nndecode", "partial", "results are partial")

    def test_a_second_model_that_was_not_decoded(self):
        self.check_black(f"{MASK} ! nndecode ! {FACES}", "partial", "not decoded")

    def test_a_second_model_that_is_pending(self):
        with Stream(f"{MASK} ! {FACES} async=true ! nndecode ! {HIDE}") as stream:
            self.assertTrue(is_black(stream.push(scene(FACE))))
            self.assertEqual(stream.line["results"], "partial")
            self.assertEqual(sharpness(stream.push_until_result(scene(FACE)), FAR), 1)

    def test_an_object_that_may_hold_another(self):
        for plates in f"{PLATES} async=true ! nndecode", PLATES:
            with Stream(f"{FACES} ! nndecode ! {plates} ! {HIDE} object-class=plate") as stream:
                out = stream.push(scene(FACE))
                self.assertEqual((sharpness(out, FACE), sharpness(out, FAR)), (0, 1))
                self.assertEqual(stream.line["results"], "partial")

    def test_results_that_were_dropped(self):
        self.check_black(f"{FACES} ! nndecode ! videocrop left=8", "none", "videocrop")

    def test_results_that_were_dropped_before_a_second_model(self):
        for dropper in "videocrop left=8", "videoflip video-direction=horiz":
            self.check_black(f"{FACES} ! nndecode ! {dropper} ! {NOTHING} ! nndecode", "partial", "were dropped")

    def test_models_that_lost_nothing(self):
        for line in (
            f"{FACES} ! nndecode ! videocrop left=8 ! {FACES}",
            f"{FACES} ! nndecode ! {PLATES} ! {NOTHING}",
            f"funnel name=f ! {NOTHING} ! nndecode name=d {FACES} ! f. d. ! {FACES}",
        ):
            with Stream(f"{line} ! nndecode ! {HIDE}") as stream:
                self.assertEqual(sharpness(stream.push(scene())), 1, line)
                self.assertNotIn("results", stream.line)

    def test_a_background_with_such_results(self):
        two = constant("two", [(10, 10, 50, 50), (100, 10, 150, 50)])
        for line in "identity", FACES, f"{two} ! nndecode max-detections=1":
            with Stream(f"{line} ! nnoverlay mode=blur-background") as stream:
                self.assertTrue(is_black(stream.push(scene(FACE))))
                self.assertIn("The whole frame is hidden", stream.said())

    def test_a_model_that_tells_no_places(self):
        self.check_black(f"{CLASSIFIER} ! nndecode", None, "not where")

    def test_what_the_model_did_not_see(self):
        left, right = f"{FACES} roi=0,0,180,320", f"{FACES} roi=180,0,300,320"
        with Stream(f"{left} ! nndecode ! {HIDE}") as stream:
            out = stream.push(scene(FACE))
            self.assertEqual((sharpness(out, (0, 0, 180, 320)), sharpness(out, (180, 0, 300, 320))), (1, 0))
        with Stream(f"{left} ! {right} ! {CLASSIFIER} ! nndecode ! {HIDE}") as stream:
            self.assertEqual(sharpness(stream.push(scene())), 1)


class Classes(unittest.TestCase):
    def test_case_does_not_matter(self):
        model = detector("german", labels="Straßenschild\nÄpfel")
        for names in "STRASSENSCHILD", "äPFEL,straßenschild", "0":
            with Stream(f"{model} ! nndecode ! {HIDE} object-class={names}") as stream:
                self.assertEqual(sharpness(stream.push(scene(FACE)), FACE), 0)
            with Stream(f"{model} ! nndecode ! {PLATES} object-class={names} ! nndecode") as stream:
                stream.push(scene(FACE))
                self.assertEqual(stream.line["objects"][0]["objects"][0]["label"], "plate")

    def test_a_class_that_no_model_has(self):
        for line, text in [
            (f"{FACES} ! nndecode ! {HIDE} object-class=faces", '"faces"; the labels are: face$'),
            (f"{FACES} ! nndecode ! {HIDE} object-class=face,7", '"7"'),
            (f"{FACES} ! nndecode ! nnoverlay mode=blur-background object-class=faces", '"faces"'),
            (f"{FACES} ! nndecode ! {PLATES} object-class=faces", '"faces"'),
            (f"{FACES} ! nndecode ! {PLATES} ! nndecode ! {HIDE} object-class=plates", '"plates"'),
            (f"{detector('bare')} ! nndecode ! {HIDE} object-class=face", "no labels.*labels-file"),
        ]:
            with Stream(line) as stream, self.assertRaisesRegex(RuntimeError, text):
                stream.push(scene())

    def test_a_class_of_a_second_stage_that_has_not_run(self):
        with Stream(f"{FACES} ! nndecode ! {PLATES} ! nndecode ! {HIDE} object-class=Plate") as stream:
            self.assertEqual(sharpness(stream.push(scene())), 1)
            self.assertEqual(sharpness(stream.push(scene(FACE)), FACE), 0)

    def test_a_masks_class_0_counts_if_it_is_named(self):
        for option, expected in ("", (0, 1)), ("object-class=0", (1, 0)):
            with Stream(f"{SEGMENTS} ! nndecode ! {HIDE} {option}") as stream:
                out = stream.push(scene(FACE))
                self.assertEqual((sharpness(out, (205, 65, 30, 30)), sharpness(out, FAR)), expected)

    def test_labels_are_read_only_when_their_file_is_set(self):
        with Stream(f"{FACES} ! nndecode name=decode") as stream:
            labels = Path(stream.folder.name) / "labels.txt"
            seen = []
            for text, change in ("cat", "labels-file"), ("dog", "threshold"), ("dog", "labels-file"):
                labels.write_text(text)
                stream["decode"].set_property(change, 0.4 if change == "threshold" else str(labels))
                stream.push(scene(FACE))
                seen.append(stream.line["objects"][0]["label"])
            self.assertEqual(seen, ["cat", "cat", "dog"])


class Styles(unittest.TestCase):
    def hidden(self, model, options, picture):
        with Stream(f"{model} ! nndecode ! {options}") as stream:
            return stream.push(picture)

    def test_more_hiding_shows_no_more(self):
        picture = scene()
        picture[..., :3] = np.random.default_rng(1).integers(0, 256, (32, 48, 3)).repeat(10, 0).repeat(10, 1)
        large, small = (100, 40, 340, 280), (190, 130, 250, 190)
        for upload, overlay in product(UPLOADS, [HIDE, f"{HIDE} hide-style=pixelate"]):
            alone = self.hidden(upload + constant("large", [large]), overlay, picture)
            np.testing.assert_array_equal(alone[:, :40], picture[:, :40])
            for boxes in [large, small], [small, large]:
                both = self.hidden(upload + constant("both", boxes, [0.9, 0.8]), overlay, picture)
                np.testing.assert_array_equal(both, alone)

    def test_a_background_keeps_no_large_features(self):
        picture = scene()
        picture[..., :3] = np.where(np.arange(480) % 60 < 30, 0, 200)[:, None]
        out = self.hidden(FACES, "nnoverlay mode=blur-background", picture)
        self.assertLess(np.ptp(out[160, 80:400, 1]), 100)

    def test_styles_and_margins(self):
        picture = scene(FACE)
        for upload in UPLOADS:
            for margin, reach in ("object-margin=0", 0), ("object-margin=0.5", 20):
                out = self.hidden(upload + FACES, f"{HIDE} hide-style=fill {margin}", picture)
                expected = picture.copy()
                expected[60 - reach : 100 + reach, 200 - reach : 240 + reach, :3] = 0
                # The edge fades over one pixel.
                self.assertLessEqual(np.any(out != expected, axis=2).sum(), 4 * (42 + 2 * reach))
                self.assertTrue(is_black(out[60 - reach : 100 + reach, 200 - reach : 240 + reach]))

            ramp = picture.copy()
            ramp[..., 1] = np.arange(480) % 80
            out = self.hidden(upload + FACES, f"{HIDE} hide-style=pixelate", ramp)
            self.assertEqual(len(np.unique(out[80, 200:240, 1])), 3)

    def test_the_detector_finds_nothing_in_the_output(self):
        code = qrcode.make("hide me", box_size=4, border=2).get_image().convert("RGBA")
        for style in "blur", "pixelate", "fill":
            line = f"{CODES} inference-interval=5 ! nndecode ! nntrack ! {HIDE} hide-style={style}"
            with Stream(line) as hider, Stream(f"{CODES} ! nndecode") as finder:
                for n, x in enumerate(path(12)[3:35]):
                    picture = Image.new("RGBA", (480, 320), "tan")
                    picture.paste(code, (x, 100))
                    finder.push(hider.push(np.asarray(picture)))
                    self.assertEqual((len(hider.boxes), finder.boxes), (1, []), f"{style}, frame {n}")


unittest.main()
