# SPDX-License-Identifier: LGPL-2.1-or-later
"""Small TFLite models in pipelines, with only `model` set. Usage: pipelines.py GST-NN"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from PIL import Image
from writer import Model, flexbuffer, ints

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "vision"))
from pipeline import quoted, run, run_picture

GST_NN = sys.argv.pop(1)
COLOUR = np.array([200, 100, 30])
PICTURE = Image.new("RGB", (64, 64), tuple(COLOUR))
UNIT, SIGNED, IMAGENET = (1 / 255, -128), (1 / 128, 128), (0.018658, -14)


def classifier(dtype, quantization):
    """Its logits are the means of the channels."""
    model = Model()
    image = model.input([1, 8, 8, 3], dtype, quantization, "image")
    means = model.step("MEAN", [image, model.constant(ints(1, 2))], [model.tensor([1, 3], "int16", (1e-4, 0))])
    model.step("SOFTMAX", [means], [model.output([1, 3], "int8", (1 / 256, -128), "out; 1")], {0: f32(1)})
    return model


def detector(order, n_classes=2):
    """Finds class 1 in the anchor at the top right, with the mean of red for its score."""
    model = Model()
    image = model.input([1, 8, 8, 3], "uint8", (1 / 255, 0))
    means = model.step("MEAN", [image, model.constant(ints(1, 2))], [model.tensor([1, 3])])
    picks = model.constant(np.pad(ints([2, 2, 2], [2, 2, 0]), [(0, 0), (0, n_classes - 2)], constant_values=2))
    scores = model.step("GATHER", [means, picks], [model.tensor([1, 2, 1 + n_classes])], {0: i32(1)})
    anchors = model.constant(f32([[0.75, 0.25, 0.5, 0.5], [0.25, 0.75, 0.25, 0.5]]))
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"], 0.5)
    options |= {"num_classes": n_classes, "max_detections": 5, "max_classes_per_detection": 1}
    results = [model.tensor([], name=f"StatefulPartitionedCall:{3 - i}") for i in range(4)]
    operands = [model.constant(np.zeros((1, 2, 4), f32)), scores, anchors]
    model.step("TFLite_Detection_PostProcess", operands, results, flexbuffer(options))
    model.outputs = [results[i] for i in order]
    return model


def mediapipe_detector(n_classes, scale=1, shift=0):
    """Has a 40x24 input, and finds its last class a little off one anchor of the second level."""
    model = Model()
    image = model.input([1, 24, 40, 3], "uint8", SIGNED)
    anchors = [
        [(x + 0.5 + shift) / columns, (y + 0.5) / rows, (level + 1) * (k + 1) / 40, (level + 1) * (9 - k) / 24]
        for level, (rows, columns) in enumerate([(3, 5), (2, 3), (1, 2), (1, 1), (1, 1)])
        for y, x, k in np.ndindex(rows, columns, 9)
    ]
    offsets, scores = np.zeros((1, len(anchors), 4), f32), np.zeros((1, len(anchors), n_classes), f32)
    row = 9 * (15 + 4) + 3  # 8x12, around (20, 18)
    offsets[0, row], scores[0, row, -1] = [-0.5, 0.25, np.log(0.5), np.log(2)], 0.75
    means = model.step("MEAN", [image, model.constant(ints(1, 2, 3))], [model.tensor([1])])
    nothing = model.step("MUL", [means, model.constant(f32([0]))], [model.tensor([1])])
    for values, name in [(scores, "StatefulPartitionedCall:1"), (offsets, "StatefulPartitionedCall:0")]:
        model.step("ADD", [nothing, model.constant(values)], [model.output(values.shape, name=name)])
    listed = [dict(enumerate(f32(anchor))) for anchor in anchors]
    decoding = dict.fromkeys(range(6, 10), f32(scale)) | {10: np.uint8(1)}
    model.describe([127.5], [127.5], {"": "\n".join("abcd"[:n_classes])}, detector={1: {0: {0: listed}}, 2: decoding})
    return model


class Pipelines(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, model):
        path = self.folder / "m.tflite"
        path.write_bytes(model if isinstance(model, bytes) else model.bytes())
        return f"model={quoted(path)} backend=cpu"

    def decode(self, model, options=""):
        return run_picture(PICTURE, f"nnfilter {self.save(model)} {options} ! nndecode")

    def expect_logits(self, logits, model, options=""):
        scores = {found["class"]: found["score"] for found in self.decode(model, options)["classes"]}
        np.testing.assert_allclose([scores[i] for i in range(3)], np.exp(logits) / np.exp(logits).sum(), atol=0.008)

    def test_an_input_range_gives_the_normalisation(self):
        self.expect_logits(COLOUR / 255, classifier("int8", UNIT))
        self.expect_logits(COLOUR / 128, classifier("uint8", SIGNED))
        self.expect_logits((COLOUR - [123.7, 116.3, 103.5]) / [58.4, 57.1, 57.4], classifier("int8", IMAGENET))

    def test_a_given_normalisation_is_quantised(self):
        self.expect_logits(COLOUR / 255, classifier("int8", IMAGENET), "mean=0 std=255")
        for dtype, quantization in [("float32", None), ("uint8", SIGNED), ("int16", (1 / 32767, 0))]:
            model = classifier(dtype, quantization)
            model.describe([150, 20, 10], [200])
            self.expect_logits((COLOUR - [150, 20, 10]) / 200, model)

    def test_metadata_that_speaks_of_the_integers(self):
        model = classifier("uint8", SIGNED)
        model.describe([0], [1])
        self.expect_logits(COLOUR / 128, model)

    def test_labels(self):
        model = classifier("uint8", SIGNED)
        model.describe(labels={"": "/m/1\n/m/2\n/m/3", "en": "\ufeffrouge é\r\ngreen\r\nblue\r\n", "de": "r\ng\nb"})
        self.assertEqual([found["label"] for found in self.decode(model)["classes"]], ["rouge é", "green", "blue"])

    def test_ultralytics_dictionary(self):
        facts = {"author": "a, {b", "task": "classify", "imgsz": [8, 8], "names": {0: "it's", 1: "é", 2: "c: d"}}
        for name, text in [("metadata.json", json.dumps(facts, indent=2)), ("temp_meta.txt", str(facts))]:
            model = classifier("int8", IMAGENET)
            model.files[name] = text
            self.assertEqual([found["label"] for found in self.decode(model)["classes"]], ["it's", "é", "c: d"])
            self.expect_logits(COLOUR / 255, model)

    def test_detections_in_any_order(self):
        for order in [[0, 1, 2, 3], [2, 0, 3, 1]]:
            model = detector(order)
            model.describe(labels={"": "cat\ndog\n"}, output=order.index(1))
            (found,) = self.decode(model)["objects"]
            self.assertEqual((found["label"], found["box"]), ("dog", [32, 8, 32, 16]))
            self.assertAlmostEqual(found["score"], 200 / 255, 3)

    def test_ninety_classes_are_cocos(self):
        for n_classes, label in [(90, "bicycle"), (89, None)]:
            (found,) = self.decode(detector([0, 1, 2, 3], n_classes))["objects"]
            self.assertEqual((found["class"], found.get("label")), (1, label))

    def test_an_ssd_with_quantised_logits(self):
        """Every anchor has the logit of red's mean for the last class. Rounded logits must not pass for boxes."""
        model = Model()
        image = model.input([1, 128, 128, 3], "uint8", (1 / 255, 0))
        for width, shape in [(4, [1, -1, 1, 4]), (91, [1, -1, 91])]:
            parts = []
            for level, count in enumerate([3, 6, 6, 6, 6, 6]):
                weights, bias = np.zeros((count, width, 3), np.uint8), np.zeros((count, width), i32)
                if width > 4:
                    weights[:, -1, 0], bias[:, :-1] = 1, -1000
                layer = [model.constant(weights.reshape(-1, 1, 1, 3), (1, 0)), model.constant(bias.ravel())]
                steps, stride = (0.03 + level / 200, 200), i32(16 << level)
                y = model.step("CONV_2D", [image, *layer], [model.tensor([], "uint8", steps)], {1: stride, 2: stride})
                y = model.step("RESHAPE", [y, model.constant(ints(*shape))], [model.tensor([], "uint8", steps)])
                parts.append(y)
            shape[1] = 3 * 64 + 6 * (16 + 4 + 1 + 1 + 1)
            model.step("CONCATENATION", parts, [model.output(shape, "uint8", (0.06, 200))], {0: i32(1)})
        best = self.decode(model)["objects"][0]
        self.assertEqual(best["label"], "toothbrush")
        self.assertAlmostEqual(best["score"], 1 / (1 + np.exp(-200 / 255)), delta=0.02)

    def test_mediapipe_anchors(self):
        for n_classes, label in [(2, "b"), (4, "d")]:
            (found,) = self.decode(mediapipe_detector(n_classes))["objects"]
            self.assertEqual((found["label"], found["score"]), (label, 0.75))
            np.testing.assert_allclose(found["box"], np.array([14, 9, 16, 6]) * 64 / [40, 24, 40, 24], atol=0.1)

    def test_other_anchors_are_not_misread(self):
        for model in [mediapipe_detector(2, scale=10), mediapipe_detector(2, shift=-0.5)]:
            self.save(model)
            self.assertIn(b"Family: none", subprocess.check_output([GST_NN, "inspect", self.folder / "m.tflite"]))

    def test_a_state_is_carried(self):
        model = classifier("uint8", SIGNED)
        state = model.input([1, 2], name="init_lstm_c")
        model.step("ADD", [state, model.constant(f32([1]))], [model.output([1, 2], name="out/lstm_c")])
        model.step("NEG", [state], [model.output([1, 2], name="seen")])
        log = f"nnlog location=/dev/null tensor-dir={quoted(self.folder / 'tensors')}"
        run(f"videotestsrc num-buffers=3 ! nnfilter {self.save(model)} outputs=seen family=none ! {log}")
        self.assertEqual([np.load(path)[0, 0] for path in sorted(self.folder.rglob("*.npy"))], [0, -1, -2])

    def test_a_quantised_picture(self):
        model = Model()
        image = model.input([1, 8, 8, 3], "uint8", SIGNED)
        model.step("NEG", [image], [model.output([1, 8, 8, 3], "int8", (1 / 100, 9))])
        line = (
            f"videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc8641e ! nnvideo {self.save(model)}"
        )
        line = line.replace(" ! ", " ! video/x-raw,format=RGBA,width=8,height=8 ! ")
        line += " ! video/x-raw,format=RGBA ! fdsink"
        pixels = subprocess.run(f"gst-launch-1.0 -q {line}", shell=True, capture_output=True, check=True).stdout
        np.testing.assert_allclose(list(pixels[:3]), 256 - COLOUR, atol=1)


unittest.main()
