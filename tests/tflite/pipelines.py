# SPDX-License-Identifier: LGPL-2.1-or-later
"""Small TFLite models in pipelines, with only `model` set."""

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


def detector(order):
    """Finds class 1 in the anchor at the top right, with the mean of red for its score."""
    model = Model()
    image = model.input([1, 8, 8, 3], "uint8", (1 / 255, 0))
    means = model.step("MEAN", [image, model.constant(ints(1, 2))], [model.tensor([1, 3])])
    picks = model.constant(ints([2, 2, 2], [2, 2, 0]))
    scores = model.step("GATHER", [means, picks], [model.tensor([1, 2, 3])], {0: i32(1)})
    anchors = model.constant(f32([[0.75, 0.25, 0.5, 0.5], [0.25, 0.75, 0.25, 0.5]]))
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"], 0.5)
    options |= {"num_classes": 2, "max_detections": 5, "max_classes_per_detection": 1}
    results = [model.tensor([], name=f"StatefulPartitionedCall:{3 - i}") for i in range(4)]
    operands = [model.constant(np.zeros((1, 2, 4), f32)), scores, anchors]
    model.step("TFLite_Detection_PostProcess", operands, results, flexbuffer(options))
    model.outputs = [results[i] for i in order]
    model.describe(labels={"": "cat\ndog\n"}, output=order.index(1))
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
            (found,) = self.decode(detector(order))["objects"]
            self.assertEqual((found["label"], found["box"]), ("dog", [32, 8, 32, 16]))
            self.assertAlmostEqual(found["score"], 200 / 255, 3)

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
