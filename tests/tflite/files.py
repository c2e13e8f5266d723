# SPDX-License-Identifier: LGPL-2.1-or-later
"""What gst-nn makes of whole files: good, unsupported and damaged. Usage: files.py GST-NN"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from numpy import int32 as i32
from numpy import uint8 as u8
from writer import Model, flexbuffer, ints

GST_NN = sys.argv.pop(1)


def call(model, *arguments, **limits):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(model if isinstance(model, bytes) else model.bytes())
        command = [GST_NN, arguments[0], path, "--backend", "cpu", *arguments[1:]]
        return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | limits)


def chain(*operators, **output):
    model = Model()
    tensor = model.input([1, 4, 4, 3], name="image")
    for operator in operators:
        tensor = model.step(operator, [tensor], [model.tensor([1, 4, 4, 3], **output)])
    model.outputs.append(tensor)
    return model


def weighted(array, quantization=None, fields=None):
    model = Model()
    model.step("ADD", [model.input([1]), model.constant(array, quantization, fields)], [model.output([4])])
    return model


class Files(unittest.TestCase):
    def ports(self, model, *arguments):
        done = call(model, "inspect", "--json", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        report = json.loads(done.stdout)
        return [(port["name"], port["type"], port["shape"]) for port in report["inputs"] + report["outputs"]]

    def refused(self, model, *words, **limits):
        done = call(model, "bench", **limits)
        self.assertEqual(done.returncode, 1, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)

    def test_ports_keep_their_names_order_and_types(self):
        model = Model()
        second, first = model.input([2], "int8", (0.5, 1), "b;é"), model.input([2], "int16", (0.5, 0), "a")
        model.inputs.reverse()
        model.step("QUANTIZE", [second], [model.output([2], "uint8", (1, 3), "z:1")])
        model.step("DEQUANTIZE", [first], [model.output([2], fields={3: ""})])
        expected = [("a", "int16"), ("b;é", "int8"), ("z:1", "uint8"), ("output_1", "float32")]
        self.assertEqual([port[:2] for port in self.ports(model)], expected)

    def test_a_signature_leaves_sizes_free(self):
        model = chain("RELU")
        self.assertIn("must be [1,4,4,3]", call(model, "bench", "--shape", "image=1x6x5x3").stderr)
        model.tensors[0][7] = ints(-1, -1, -1, 3)
        self.assertEqual(self.ports(model, "--shape", "image=1x6x5x3")[-1][2], [1, 6, 5, 3])

    def test_edge_tpu(self):
        self.refused(chain("edgetpu-custom-op"), "Edge TPU", "before it was compiled")

    def test_all_unknown_operators_are_listed(self):
        model = chain("FlexErf", "RELU", "LSTM", "Mine", "FlexErf", "ABS")
        model.codes[-1] = {0: u8(127), 3: i32(999)}
        self.refused(model, "FlexErf, LSTM, Mine, built-in operator 999;", "SELECT_TF_OPS")

    def test_an_unused_operator_does_no_harm(self):
        model = chain("RELU", "FlexErf")
        model.outputs = [1]
        self.assertEqual(self.ports(model)[-1][0], "t1")

    def test_unsupported_tensors(self):
        self.refused(chain("RELU", fields={1: u8(5)}), "'t1' has strings")
        self.refused(weighted(np.ones(4, np.int8), fields={4: {4: u8(2)}}), "quantised in blocks")
        self.refused(weighted(np.ones([1] * 9, np.float32)), "limit of 8")

    def test_truncation(self):
        data = weighted(np.ones(64, np.float32)).bytes(weights_after=True)
        for size in range(8, len(data), 97):
            self.refused(data[:size], "truncated or damaged TFLite")

    def test_wrong_links(self):
        for field, value in [(0, i32(7)), (1, ints(9)), (1, ints(2)), (1, ints(-2)), (2, ints(2)), (2, ints(0))]:
            model = chain("RELU", "RELU")
            model.steps[0][field] = value
            self.refused(model, "damaged")

    def test_wrong_weights(self):
        self.refused(weighted(np.ones(3, np.float32), fields={0: ints(4)}), "'t1'", "does not fit its shape")
        self.refused(weighted(np.ones(4, np.int8), (np.nan, 0)), "damaged")
        self.refused(weighted(np.ones(4, np.int8), (1, 200)), "zero point is out of range")
        for segments, indices in [([0, 2], [1, 4]), ([0, 2], [1, 1]), ([0, 3], [0, 1, 2]), ([0], [0])]:
            level = {0: u8(1), 2: u8(1), 3: {0: ints(*segments)}, 4: u8(1), 5: {0: ints(*indices)}}
            self.refused(weighted(np.ones(2, np.float32), None, {0: ints(4), 6: {0: ints(0), 2: [level]}}), "damaged")

    def test_wrong_options(self):
        self.refused(chain("MAX_POOL_2D"), "node 't1' (MAX_POOL_2D)", "stride")
        for options in [b"", b"\xff" * 40, flexbuffer({"num_classes": 3})]:
            model = Model()
            inputs = [model.input(shape) for shape in ([1, 2, 4], [1, 2, 3], [2, 4])]
            model.step("TFLite_Detection_PostProcess", inputs, [model.output([]) for _ in range(4)], options)
            self.refused(model, "options are missing")

    def test_limits(self):
        self.refused(chain(*["RELU"] * 20), "GST_NN_MAX_NODES", GST_NN_MAX_NODES="10")
        huge = {0: ints(30000, 30000), 6: {}}
        self.refused(weighted(np.ones(1, np.float32), fields=huge), "GST_NN_MAX_TENSOR_BYTES")
        model = chain("RELU")
        model.describe(labels={"": "label\n" * 1000})
        self.refused(model, "labels.txt", "GST_NN_MAX_TEXT_BYTES", GST_NN_MAX_TEXT_BYTES="1000")

    def test_damaged_metadata(self):
        model = chain("RELU")
        model.describe([1], [2], {"": "cat\ndog\n"})
        data = model.bytes()
        start = data.index(b"PK\3\4") + 30 + len("labels.txt")
        self.refused(data[:start] + b"\0" + data[start + 1 :], "'labels.txt' in its archive")
        self.assertTrue(self.ports(data[: data.index(b"PK\3\4")]), "tools that rewrite a model drop its archive")
        model.metadata = model.metadata[:40]
        self.refused(model, "its metadata")


unittest.main()
