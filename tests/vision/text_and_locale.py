# SPDX-License-Identifier: LGPL-2.1-or-later
"""From gst-launch-1.0 to the files that it writes, nothing changes with a model's names, the locale, or the
way that Windows saves text. Usage: text_and_locale.py GST-NN FOLDER-FOR-THE-LOCALE"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

TOOL, LOCALES = Path(sys.argv.pop(1)).resolve(), Path(sys.argv.pop(1)).resolve()
COMMA = "de_DE.UTF-8"

# It would end a comment, a line or a string in a shader, in JSON or in markup, and leave a folder.
AWKWARD = '../../*/ "},\n#error <b>&amp; %s%n \\n \x1f 猫'
LABELS = ["<b>café</b> & 1,5", '"},\\ %s\x1f 猫']
SIDECAR = """[modelinfo]
version=1.0
mean=100.5,110.25,120.75
std=57.5
threshold=0.35
labels-file=labels.txt
"""
PIPELINE = (
    "videotestsrc num-buffers=2 pattern=smpte75 horizontal-speed=9 ! video/x-raw,format=RGBA,width=240,height=160"
    " ! glupload ! nnfilter model=m.onnx backend=gl attach-input=true profile-file=trace.json"
    " ! nndecode iou-threshold=0.45 ! nntrack iou-threshold=0.25 ! nnoverlay scale=1.5"
    " ! nnlog location=log.jsonl tensor-dir=a/b/tensors ! gldownload ! video/x-raw ! filesink location=frames.rgba"
)


def detector(prefix):
    """Untrained, in YOLOv8's layout, with fractions that end up in its shaders."""
    constants = {
        "weights": np.random.default_rng(1).normal(0, 0.06, (6, 3, 8, 8)).astype(np.float32),
        "gain": np.float32(1.75),
        "sizes": np.float32([32, 32, 12.5, 12.5, 1, 1]).reshape(6, 1, 1),
        "shape": np.int64([1, 6, 16]),
    }
    steps = [
        ("Conv", ["weights"], {"strides": [8, 8]}),
        ("LeakyRelu", [], {"alpha": 0.625}),
        ("Mul", ["gain"], {}),
        ("Sigmoid", [], {}),
        ("Mul", ["sizes"], {}),
        ("Reshape", ["shape"], {}),
    ]
    names = [f"{prefix}{i}" for i in range(len(steps) + 1)]
    nodes = [
        helper.make_node(op, [names[i], *(prefix + name for name in others)], [names[i + 1]], names[i], **attributes)
        for i, (op, others, attributes) in enumerate(steps)
    ]
    graph = helper.make_graph(
        nodes,
        prefix,
        [helper.make_tensor_value_info(names[0], TensorProto.FLOAT, [1, 3, 32, 32])],
        [helper.make_tensor_value_info(names[-1], TensorProto.FLOAT, [1, 6, 16])],
        [numpy_helper.from_array(value, prefix + name) for name, value in constants.items()],
    )
    model = helper.make_model(graph)
    helper.set_model_props(model, {"task": "detect"})
    return model.SerializeToString()


def run_all(prefix="t", locale="C.UTF-8", windows=False):
    """What is written, by its name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.onnx").write_bytes(detector(prefix))
        for file, text in ("m.modelinfo", SIDECAR), ("labels.txt", "\n".join(LABELS)):
            saved = ("\ufeff" + text + "\n\n").replace("\n", "\r\n") if windows else text
            (folder / file).write_bytes(saved.encode())
        given = set(folder.iterdir())

        # GStreamer's log prints the segment's rate as the process's locale does.
        env = os.environ | {"LC_ALL": locale, "LOCPATH": str(LOCALES), "GST_DEBUG": "basesrc:5"}

        def call(*command):
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
            said = (done.stdout + done.stderr).decode(errors="replace")
            assert done.returncode == 0 and "WARNING" not in said, said
            return done

        log = call("gst-launch-1.0", *PIPELINE.split()).stderr
        assert (b"rate=1,0" if locale == COMMA else b"rate=1.0") in log, f"{locale} did not take effect"
        feed = f"{prefix}0=a/b/tensors/000000-1.npy"
        call(TOOL, "run", "m.onnx", "--backend=gl", "--input", feed, "--output-dir=run")
        report = json.loads(call(TOOL, "inspect", "m.onnx", "--backend=gl", "--json").stdout)

        files = {path for path in folder.rglob("*") if path.is_file()} - given
        written = {str(path.relative_to(folder)): path.read_bytes() for path in files}
        assert report["outputs"][0]["name"] == f"{prefix}6"
        assert json.loads(written.pop("trace.json"))["traceEvents"]
        return written | {"settings": report["preprocessing"] + report["decoding"]}


class SameOutput(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if not (LOCALES / COMMA / "LC_NUMERIC").exists():
            LOCALES.mkdir(exist_ok=True)
            subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", LOCALES / COMMA], check=True)
        cls.plain = run_all()

    def check(self, written):
        self.assertEqual(written.keys(), self.plain.keys())
        self.assertEqual([name for name in written if written[name] != self.plain[name]], [])

    def test_plain(self):
        tensors = {f"a/b/tensors/00000{frame}-{index}.npy" for frame in (0, 1) for index in (0, 1)}
        self.assertEqual(self.plain.keys(), tensors | {"log.jsonl", "frames.rgba", "run/output_0.npy", "settings"})
        objects = [found for line in self.plain["log.jsonl"].splitlines() for found in json.loads(line)["objects"]]
        self.assertEqual({found["label"] for found in objects}, set(LABELS))
        self.assertIn({"name": "std", "value": "57.5", "source": "sidecar"}, self.plain["settings"])

    def test_decimal_commas(self):
        self.check(run_all(locale=COMMA))

    def test_awkward_names(self):
        self.check(run_all(prefix=AWKWARD))

    def test_windows_files(self):
        self.check(run_all(windows=True))


if __name__ == "__main__":
    unittest.main()
