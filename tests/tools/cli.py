# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-nn, as a user calls it. Usage: cli.py GST-NN DETECTOR.onnx"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from onnx import TensorProto, helper

TOOL, DETECTOR = sys.argv[1:3]
NODES = Path("/usr/share/libonnx-testdata/data/node")
SUB = NODES / "test_sub_example"  # z = x - y, each of three floats


def call(*arguments, status=0):
    result = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert result.returncode == status, f"{arguments} gave {result.returncode}:\n{result.stdout}{result.stderr}"
    return result


def report(*arguments, status=0):
    return json.loads(call(*arguments, "--json", status=status).stdout)


class Commands(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, name, array):
        np.save(self.folder / name, array)
        return self.folder / name

    def altered(self, source, change, dtype):
        """A copy of a test folder, with `change` applied to the last expected value."""
        copy = Path(shutil.copytree(source, tempfile.mkdtemp(dir=self.folder), dirs_exist_ok=True))
        file = copy / "test_data_set_0/output_0.pb"
        data, size = file.read_bytes(), np.dtype(dtype).itemsize
        file.write_bytes(data[:-size] + np.asarray(change(np.frombuffer(data[-size:], dtype)), dtype).tobytes())
        return copy

    def test_secrets_are_not_printed(self):
        uri = "ftp://Annabel:Hunter2@127.0.0.1/m.onnx?token=Sesame#Fragrant"
        for arguments, status in [
            (["inspect", uri, "--json"], 1),
            (["bench", uri, "--backend=cpu"], 1),
            (["test", uri, "--backend=cpu"], 1),
            (["test", uri, "--backend=cpu", "--json"], 1),
            (["inspect", DETECTOR, uri], 2),
            ([uri], 2),
        ]:
            result = call(*arguments, status=status)
            self.assertIn("ftp://127.0.0.1/m.onnx", result.stderr)
            self.assertNotRegex(result.stdout + result.stderr, "Annabel|Hunter2|Sesame|Fragrant")

    def test_wrong_calls(self):
        model = SUB / "model.onnx"
        for arguments, words in [
            ([], "Usage"),
            (["frob"], "no command 'frob'"),
            (["inspect"], "needs MODEL"),
            (["inspect", model, model], "one model"),
            (["inspect", model, "--runs", 3], "--runs"),
            (["run", model], "--output-dir"),
            (["bench", model, "--backend", "cuda"], "auto, gl, cpu, vulkan"),
            (["bench", model, "--precision", "int8"], "fp32 or fp16"),
            (["bench", model, "--shape", "x=1,3"], "1x3x640x640"),
            (["test", SUB, "--tolerance", "-1"], "--tolerance"),
            (["check", model, "--backend", "gl,cpu"], "one back end"),
        ]:
            self.assertIn(words, call(*arguments, status=2).stderr)

    def test_manual_has_every_option(self):
        manual = (Path(__file__).parents[2] / "tools/gst-nn.1").read_text().replace("\\-", "-")
        for command in ["inspect", "run", "test", "check", "bench"]:
            lines = call(command, "--help").stdout.splitlines()
            options = [line.split()[0].split("=")[0] for line in lines if line.startswith("  --")]
            self.assertIn("--backend", options)
            self.assertEqual([option for option in options if option not in manual], [])

    def test_run(self):
        x, y = self.save("x.npy", np.float32([5, 7, 9])), self.save("y.npy", np.array([1, 2, 3], ">f4"))
        run = ["run", SUB / "model.onnx", "--output-dir", self.folder / "a/b"]
        for backend, inputs in [("gl", [f"y={y}", f"x={x}"]), ("cpu", [x, y])]:
            result = report(*run, "--backend", backend, "--input", inputs[0], "--input", inputs[1])
            self.assertEqual((result["backend"], result["outputs"][0]["name"]), (backend, "z"))
            output = np.load(self.folder / "a/b/output_0.npy")
            self.assertEqual((output.dtype, output.tolist()), (np.float32, [4, 5, 6]))
            shutil.rmtree(self.folder / "a")

        run += ["--backend", "cpu", "--input", f"x={x}"]
        self.assertIn("'y'", call(*run, status=1).stderr)
        self.assertIn("'w'", call(*run, "--input", f"w={y}", status=1).stderr)
        self.assertIn("float64", call(*run, "--input", f"y={self.save('d.npy', np.zeros(3))}", status=1).stderr)
        self.assertIn("not a .npy", call(*run, "--input", f"y={SUB / 'model.onnx'}", status=1).stderr)

    def test_test_notices_errors(self):
        wrong = [
            self.altered(SUB, lambda value: value * 1.01, np.float32),
            self.altered(SUB, lambda value: value * np.nan, np.float32),
            self.altered(NODES / "test_shape_example", lambda value: value + 1, np.int64),
            self.folder / "absent",
        ]
        result = report("test", "--backend", "cpu", SUB, *wrong, status=1)
        self.assertEqual([entry["passed"] for entry in result["results"]], [True] + [False] * 4)
        call("test", "--backend", "cpu", wrong[0], "--tolerance", 0.02)
        call("test", "--backend", "cpu", wrong[0], "--precision", "fp16")
        call("test", "--backend", "cpu", wrong[0], "--elementwise", status=1)
        self.assertTrue(call("test", "--backend", "gl,cpu", SUB).stdout.endswith("2 passed, 0 failed\n"))

    def test_tolerance_follows_content(self):
        call("test", "--backend", "cpu", self.altered(NODES / "test_max_float16", lambda v: v * 1.01, np.float16))
        call("test", "--backend", "cpu", self.altered(NODES / "test_max_float32", lambda v: v * 1.01, "f4"), status=1)

    def test_inspect(self):
        result = report("inspect", DETECTOR, "--backend", "cpu")
        self.assertEqual(result["inputs"], [{"name": "images", "type": "float32", "shape": [1, 3, 576, 576]}])
        self.assertEqual((result["unsupported"], result["passes"]), ([], len(result["steps"])))
        self.assertGreater(result["flops"], 1e6)
        dot = call("inspect", DETECTOR, "--backend", "cpu", "--dot").stdout
        self.assertEqual(dot.count("[label="), result["passes"])
        self.assertGreater(report("inspect", DETECTOR, "--backend", "cpu", "--no-optimise")["passes"], result["passes"])

    def test_inspect_names_causes(self):
        self.assertEqual(report("inspect", NODES / "test_det_2d/model.onnx", status=1)["unsupported"], ["Det"])
        text = call("inspect", NODES / "test_nonzero_example/model.onnx", "--backend", "gl").stdout
        self.assertIn("sizes depend on the data", text)
        self.assertIn("absent.onnx", call("inspect", self.folder / "absent.onnx", status=1).stderr)

    def test_check(self):
        model = NODES / "test_conv_with_strides_padding/model.onnx"
        result = report("check", model)
        self.assertEqual((result["backend"], result["passed"]), ("gl", True))
        self.assertTrue(result["steps"])

    def test_batch(self):
        model = NODES / "test_softmax_axis_0/model.onnx"
        result = report("check", model, "--batch", 3)
        self.assertEqual((result["batch"], result["passed"]), (3, True))
        self.assertEqual([output["member"] for output in result["outputs"]], [0, 1, 2])
        self.assertRegex(call("check", model, "--batch", 3).stdout, "member 2, output +0 ok")
        self.assertEqual(report("bench", model, "--batch", 2, "--runs", 2)["batch"], 2)
        self.assertIn("from 1 to 64", call("check", model, "--batch", 0, status=2).stderr)

    def test_check_names_the_step(self):
        # Powers this large differ in their last bits, which a tolerance of 0 does not allow.
        large = self.save("x.npy", np.linspace(60, 80, 60, dtype=np.float32).reshape(3, 4, 5))
        check = ["check", NODES / "test_exp/model.onnx", "--input", large]
        call(*check)
        self.assertRegex(call(*check, "--tolerance", 0, status=1).stderr, "step 0, .*EXP.* is the first to differ")

    def test_free_sizes_and_awkward_names(self):
        name = 'a=b "c" \\ &lt; \u00e9\n'
        port = helper.make_tensor_value_info
        nodes = [helper.make_node("Relu", [name], ["y"], name), helper.make_node("Neg", [name], ["z"])]
        outputs = [port(output, TensorProto.FLOAT, None) for output in "yz"]
        graph = helper.make_graph(nodes, "g", [port(name, TensorProto.FLOAT, [1, "n"])], outputs)
        model = self.folder / "m.onnx"
        model.write_bytes(helper.make_model(graph).SerializeToString())

        self.assertEqual(report("inspect", model)["inputs"], [{"name": name, "type": "float32", "shape": [1, None]}])
        self.assertIn("give --shape", call("inspect", model).stdout)
        self.assertEqual(report("inspect", model, "--shape", f"{name}=1x5")["outputs"][0]["shape"], [1, 5])
        dot = call("inspect", model, "--shape", "1x5", "--dot").stdout
        self.assertIn('a=b \\"c\\" \\\\ &amp;lt; \u00e9\\\\x0a', dot)

        x = self.save("x.npy", np.float32([[1, -2]]))
        call("run", model, "--input", f"{name}={x}", "--output", "z", "--output-dir", self.folder)
        self.assertEqual(np.load(self.folder / "output_0.npy").tolist(), [[-1, 2]])

    def test_bench(self):
        trace = self.folder / "trace.json"
        bench = ["bench", NODES / "test_conv_with_strides_padding/model.onnx", "--runs", 7]
        result = report(*bench, "--backend", "gl", "--profile", "--profile-file", trace)
        self.assertEqual((result["backend"], result["runs"]), ("gl", 7))
        self.assertTrue(0 < result["median_ms"] <= result["p99_ms"] and result["load_ms"] > 0 and result["renderer"])
        self.assertEqual(len(json.loads(trace.read_text())["traceEvents"]), 7 * result["passes"])
        self.assertEqual([row["backend"] for row in report(*bench, "--backend", "gl,cpu")], ["gl", "cpu"])

    def test_auto_avoids_software_rendering(self):
        renderer = report("inspect", SUB / "model.onnx", "--backend", "gl")["renderer"]
        software = "llvmpipe" in renderer or "softpipe" in renderer
        result = report("inspect", SUB / "model.onnx")
        self.assertEqual("software" in result["backend_reason"], software)
        self.assertTrue(result["backend"] == "cpu" or not software)

    def pose_as_gpu(self, batch_mflops):
        caps = f"software=0,batch_mflops={batch_mflops}"
        self.enterContext(mock.patch.dict(os.environ, GST_NN_GL_CAPS=caps, XDG_CACHE_HOME=str(self.folder)))
        return self.folder / "gst-nnfilter/contests"

    def test_auto_times_no_desktop_gpu(self):
        contests = self.pose_as_gpu(4000)
        result = report("inspect", SUB / "model.onnx")
        self.assertEqual(result["backend"], "gl")
        self.assertIn("desktop", result["backend_reason"])
        self.assertFalse(contests.exists())

    def test_auto_times_a_board_once(self):
        contests, model = self.pose_as_gpu(500), SUB / "model.onnx"
        x = self.save("x.npy", np.ones(3, np.float32))
        run = ["run", model, "--input", x, "--input", x, "--output-dir", self.folder]
        self.assertIn("not timed", report(*run)["backend_reason"])
        self.assertRegex(report("inspect", model)["backend_reason"], r"takes [\d.]+ ms on gl and [\d.]+ ms on cpu")

        (file,) = contests.iterdir()
        for cpu, winner in (4900, "cpu"), (5100, "gl"), (0, "gl"):
            file.write_text(f"[microseconds]\ngl=10000\ncpu={cpu}\nvulkan=0\nreference=0\n")
            for command in ["inspect", model], ["bench", model, "--runs=1"], run:
                result = report(*command)
                self.assertEqual(result["backend"], winner)
                self.assertIn("once took 10.00 ms on gl", result["backend_reason"])
            self.assertEqual(report(*run, "--backend=gl")["backend"], "gl")


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
