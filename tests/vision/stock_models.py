# SPDX-License-Identifier: LGPL-2.1-or-later
"""Stock models, with only `model` set, give the results in their about.json. Usage: stock_models.py SHARED"""

import json
import math
import re
import sys
import tempfile
import unittest
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image
from pipeline import cells_of, corners, iou, quoted, run, run_picture

SHARED = Path(sys.argv.pop(1))
CONFIDENT = 0.6
# A score this near the model's threshold may fall under it when the picture is converted or scaled.
MARGIN = 0.05
LEAST_IOU = 0.9
NV12 = "videoconvert ! video/x-raw,format=NV12 ! "


def stage(model, backend="cpu", filter_options="", decode_options=""):
    path = quoted(SHARED / "models" / model / "model.onnx")
    return f"nnfilter model={path} backend={backend} {filter_options} ! nndecode {decode_options}"


def picture(name):
    return Image.open(SHARED / "media" / name).convert("RGB")


def detectors():
    for path in sorted(SHARED.glob("models/*/about.json")):
        about = json.loads(path.read_text())
        for result in about["results"]:
            if "detections" in result:
                threshold = re.search(r"Threshold (0\.\d+)", about["decoding"])
                result["confident"] = max(CONFIDENT, float(threshold[1]) + MARGIN if threshold else 0)
                yield path.parent.name, about, result


class Detectors(unittest.TestCase):
    def check(self, model, result, image, line, scale=(1, 1)):
        with self.subTest(model=model, picture=result["picture"]):
            objects = run_picture(image, line)["objects"]
            overlaps = []
            for wanted in result["detections"]:
                box = np.clip(np.multiply(wanted["box"], scale * 2), 0, image.size * 2)
                rivals = [found for found in objects if found.get("label", wanted["label"]) == wanted["label"]]
                if wanted.get("score", 1) >= result["confident"]:
                    overlaps.append(max((iou(box, corners(found)) for found in rivals), default=0))
            print(
                f"{self.id()} {model} {result['picture']}: {len(objects)} for {len(result['detections'])},"
                f" least IoU {min(overlaps):.3f}"
            )
            self.assertGreaterEqual(min(overlaps), LEAST_IOU)

    def test_as_they_are(self):
        for model, _, result in detectors():
            self.check(model, result, picture(result["picture"]), stage(model))

    def test_nv12(self):
        for model, _, result in detectors():
            self.check(model, result, picture(result["picture"]), NV12 + stage(model))

    def test_gl(self):
        for model, _, result in {model: (model, about, result) for model, about, result in detectors()}.values():
            self.check(model, result, picture(result["picture"]), "glupload ! glcolorconvert ! " + stage(model, "gl"))

    def test_larger(self):
        for model, about, result in detectors():
            image = picture(result["picture"])
            size = image.width * 2, image.height * 2
            if "multiple of" in about["preprocessing"]:
                # Its input follows the frame, so only a wider view shows it the same faces.
                self.check(model, result, image.crop((0, 0, *size)), stage(model))
            elif "score" in result["detections"][0] or len(result["detections"]) == 1:
                # Without scores, there is no telling which of a crowd only just passed.
                self.check(model, result, image.resize(size, Image.BICUBIC), stage(model), (2, 2))

    def test_portrait(self):
        """Made so that the model sees much the same: stretched if it stretches, and else cut."""
        for model, about, result in detectors():
            image = picture(result["picture"])
            letterboxed = "letterbox" in about["preprocessing"] or model == "blazeface_front"
            if result["picture"] == "astronaut.png" and letterboxed:
                self.check(model, result, image.crop((0, 0, 448, 512)), stage(model))
            elif result["picture"] == "astronaut.png":
                self.check(model, result, image.resize((512, 1024), Image.BICUBIC), stage(model), (1, 2))


class Views(unittest.TestCase):
    def test_close_up(self):
        face = picture("astronaut.png").crop((120, 10, 330, 290))
        for width in (480, 1080, 1440, 2160, 3024):
            with self.subTest(width=width):
                (found,) = run_picture(face.resize((width, width * 4 // 3)), stage("yunet_n_dynamic"))["objects"]
                self.assertGreater(iou(np.multiply(corners(found), 210 / width), (59, 51, 149, 168)), 0.85)

    def test_small_faces_beside_a_close_up(self):
        frame = picture("astronaut.png").crop((120, 10, 330, 290)).resize((2160, 2880))
        frame.paste(picture("astronaut.png"), (1640, 2360))
        self.assertEqual(len(run_picture(frame, stage("yunet_n_dynamic"))["objects"]), 2)

    def test_mosaic(self):
        street = picture("street.png")
        mosaic = Image.fromarray(np.tile(np.array(street), (2, 3, 1)))

        def people(image, options):
            objects = run_picture(image, stage("yolox_nano", "cpu", options))["objects"]
            return [found for found in objects if found["label"] == "person"]

        tiled = people(mosaic, "inference-region=tiles")
        sure = [corners(found) for found in people(street, "") if found["score"] > CONFIDENT]
        self.assertEqual(len(sure), 3)
        for box in sure:
            for cell in np.ndindex(3, 2):
                moved = np.add(box, np.tile(np.multiply(cell, street.size), 2))
                (overlap,) = [share for found in tiled if (share := iou(moved, corners(found))) > 0]
                self.assertGreater(overlap, 0.75)


class Others(unittest.TestCase):
    def test_classifier(self):
        labels = f"labels-file={quoted(SHARED / 'labels' / 'imagenet1000.txt')}"
        best = run_picture(picture("chelsea.png"), stage("squeezenet_fp16", decode_options=labels))["classes"][0]
        self.assertEqual(best["label"], "Egyptian cat")
        self.assertAlmostEqual(best["score"], 0.89, delta=0.03)

    def test_digit(self):
        frame = run_picture(picture("digits.png").crop((0, 700, 20, 720)), stage("mnist"))
        self.assertEqual(frame["classes"][0]["class"], 7)

    def test_selfie(self):
        person = cells_of(run_picture(picture("astronaut.png"), stage("selfie_landscape"))["masks"][0]) > 0
        self.assertAlmostEqual(person.mean(), 0.58, delta=0.02)
        self.assertTrue(person[34, 112] and person[100, 100] and not person[10, 20])

    def test_semantic(self):
        (mask,) = run_picture(picture("chelsea.png"), stage("deeplabv3_257"))["masks"]
        shares = {entry["label"]: entry["score"] for entry in mask["classes"]}
        self.assertAlmostEqual(shares["cat"], 0.74, delta=0.02)

    def test_text(self):
        line = picture("page.png").crop((2, 8, 298, 38))
        for options in "", f"labels-file={quoted(SHARED / 'labels' / 'ppocr_en_dict.txt')}":
            frame = run_picture(line, stage("ppocr_rec_lstm", decode_options=options))
            self.assertEqual(frame["text"], "Region-based segmentation")

    def test_landmarks(self):
        """Three models, two of them on the first one's box, agree on the tip of the nose."""
        image = picture("astronaut.png")
        nose = run_picture(image, stage("yunet_n_dynamic"))["objects"][0]["keypoints"][2]
        for model, count, tip in ("facemesh", 468, 1), ("openseeface_lm0", 66, 30):
            line = stage("ultraface_rfb320") + " ! " + stage(model, filter_options="inference-region=objects")
            (face,) = run_picture(image, line)["objects"]
            self.assertEqual(len(face["keypoints"]), count)
            np.testing.assert_allclose(face["keypoints"][tip][:2], nose[:2], atol=5)


def zoo(model, options=""):
    return f"nnfilter model={quoted(SHARED / 'zoo/onnx' / model)} backend=cpu {options} ! nndecode"


class Zoo(unittest.TestCase):
    def test_scrfd(self):
        faces = run_picture(picture("solvay_1927.jpg"), zoo("scrfd_500m.onnx"))["objects"]
        self.assertIn(len(faces), (27, 28, 29))

    def test_plates_have_no_further_classes(self):
        objects = run_picture(picture("page.png"), zoo("y5_plate_320.onnx") + " threshold=0.0001")["objects"]
        self.assertLessEqual({found["class"] for found in objects}, {0, 1})
        self.assertEqual({len(found["corners"]) for found in objects}, {4})

    def test_depth(self):
        (mask,) = run_picture(picture("street.png"), zoo("tcmonodepth.onnx"))["masks"]
        nearness = cells_of(mask).mean(axis=1)
        self.assertEqual(mask["kind"], "depth")
        self.assertGreater(nearness[-20], nearness[20] + 100)

    def test_depth_is_shown(self):
        """Both elements paint the far top dark blue, and the near bottom yellow."""
        model = quoted(SHARED / "zoo/onnx/tcmonodepth.onnx")
        for line in zoo("tcmonodepth.onnx") + " ! nnoverlay", f"nnvideo model={model} backend=cpu":
            with tempfile.NamedTemporaryFile(suffix=".png") as file:
                sink = f"tee name=t ! queue ! pngenc ! filesink location={quoted(file.name)} t. ! queue"
                run_picture(picture("street.png"), f"{line} ! videoconvert ! video/x-raw,format=RGB ! {sink}")
                rows = np.asarray(Image.open(file.name)).mean(axis=1)
            self.assertTrue(rows[0, 1] < 40 < rows[0, 2] and min(rows[-1, :2]) > 180, (rows[0], rows[-1]))

    def test_a_graph_that_normalises(self):
        """This re-identification model takes pixels from 0 to 255."""
        found, wanted = (
            run_picture(picture("astronaut.png"), zoo("reid_0288.onnx", options))["embedding"]
            for options in ("", "mean=0 std=1")
        )
        self.assertEqual((len(found), found), (256, wanted))


class Aligned(unittest.TestCase):
    def test_a_tilted_mesh(self):
        """Turned back, its points are those of the upright face."""
        image, turn = picture("astronaut.png").crop((97, 0, 353, 256)), math.radians(40)
        back = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
        for backend, upload in ("cpu", ""), ("gl", "glupload ! glcolorconvert ! "):
            line = upload + stage("blazeface_front") + " ! " + stage("facemesh", backend, "inference-region=objects")
            upright, tilted = (
                np.array(run_picture(view, line)["objects"][0]["keypoints"])[:, :2] - 128
                for view in (image, image.rotate(40, Image.BICUBIC))
            )
            self.assertLess(np.linalg.norm(tilted @ back - upright, axis=1).mean(), 2)

    def test_a_short_word_keeps_its_proportions(self):
        word = picture("page.png").crop((2, 8, 76, 38))
        frame = run_picture(word, stage("ppocr_rec_lstm", filter_options="input-width=640"))
        self.assertEqual(frame["text"], "Region")
        self.assertGreater(frame["text_score"], 0.8)


class Tracks(unittest.TestCase):
    """In street.webm, people are hidden only by a sign in the middle and by the building's corner."""

    HIDING_PLACES = ((340, 150, 470, 290), (255, 30, 320, 100))

    def in_plain_view(self, frame, found):
        x1, y1, x2, y2 = corners(found)
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        hidden = any(left < x < right and top < y < bottom for left, top, right, bottom in self.HIDING_PLACES)
        return not hidden and 0 < frame["frame"] < 99 and x2 < frame["width"] - 5

    def test_the_van_has_one_track(self):
        """The model takes it for a car and for a truck."""
        video = f"filesrc location={quoted(SHARED / 'media' / 'street.webm')} ! decodebin"
        vans = [
            [found for found in frame["objects"] if math.dist(found["box"][:2], (650, 45)) < 15]
            for frame in run(f"{video} ! {stage('yolox_nano')} ! nntrack")
        ]
        self.assertEqual({len(van) for van in vans}, {1})
        self.assertEqual(len({(van["track"], van["label"]) for (van,) in vans[10:]}), 1)

    def test_people_keep_their_ids(self):
        video = f"filesrc location={quoted(SHARED / 'media' / 'street.webm')} ! decodebin"
        for interval in 1, 2:
            line = stage("yolox_nano", filter_options=f"inference-interval={interval}")
            tracks = defaultdict(list)
            for frame in run(f"{video} ! {line} ! nntrack min-hits=1"):
                for found in frame["objects"]:
                    if found["label"] == "person":
                        tracks[found["track"]].append((frame, found))

            self.assertGreaterEqual(sum(len(track) > 50 for track in tracks.values()), 6)
            for number, track in tracks.items():
                self.assertFalse(self.in_plain_view(*track[0]), f"track {number} starts in plain view")
                self.assertFalse(self.in_plain_view(*track[-1]), f"track {number} ends in plain view")
                for before, after in pairwise(track):
                    if self.in_plain_view(*before) and self.in_plain_view(*after):
                        old, new = before[1]["box"], after[1]["box"]
                        self.assertLess(math.dist(old[:2], new[:2]), old[3] / 2, f"track {number} jumps")


if __name__ == "__main__":
    unittest.main()
