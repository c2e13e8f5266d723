# SPDX-License-Identifier: LGPL-2.1-or-later
"""The scripts in pipelines/, run on the generated clip and checked against its truth.

Usage: scripts.py BUILD-FOLDER [TEST...]
"""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import gi
import numpy as np
from onnx import TensorProto, helper, save
from onnx.parser import parse_model
from PIL import Image

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "pipelines"
DETECTOR = ROOT / "data/qr-detector.onnx"
os.environ["NN_BUILD_DIR"] = sys.argv[1]
os.environ["GIO_USE_PROXY_RESOLVER"] = "dummy"
os.environ.pop("http_proxy", None)
SIGNATURE = base64.b64encode(b"Annabel:Hunter2").decode()
SECRETS = f"Annabel|Hunter2|Sesame|Fragrant|{SIGNATURE}"


def call(script, *arguments, status=0):
    result = subprocess.run([SCRIPTS / script, *arguments], input="", capture_output=True, text=True, check=False)
    assert result.returncode == status, f"{script} gave {result.returncode}:\n{result.stdout}{result.stderr}"
    return result


def decode(path, width=960, height=540):
    """The frames of a video or a picture, as RGB."""
    caps = f"video/x-raw,format=RGB,width={width},height={height}"
    line = ["filesrc", f"location={path}", *f"! decodebin ! videoconvert ! {caps} ! fdsink".split()]
    data = subprocess.check_output(["gst-launch-1.0", "-q", *line])
    return np.frombuffer(data, np.uint8).reshape(-1, height, width, 3)


def overlap(a, b):
    sides = [max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)]
    return sides[0] * sides[1] / (a[2] * a[3] + b[2] * b[3] - sides[0] * sides[1])


def inside(frame, box):
    x, y, width, height = map(round, box)
    return frame[y + 8 : y + height - 8, x + 8 : x + width - 8].astype(int)


def detail(part):
    return np.abs(np.diff(part, axis=1)).mean()


def is_boxed(frame, box):
    """Whether a bright, coloured line runs down near the left edge, where the label is white."""
    x, y, _, height = map(round, box)
    strip = frame[y + height // 3 : y + 2 * height // 3, x - 8 : x + 8].astype(int)
    return (np.ptp(strip, axis=2).min(0) > 40).any()


def serve_guarded(test, folder):
    """Gives a function from the name of a file to its URI, on a server that demands a password and a token."""

    class Guard(BaseHTTPRequestHandler):
        def do_GET(self):
            file = folder / self.path.removesuffix("?token=Sesame").lstrip("/")
            signed = self.headers["Authorization"] == f"Basic {SIGNATURE}"
            found = signed and "Sesame" in self.path and file.is_file()
            body = file.read_bytes() if found else b""
            self.send_response_only(200 if found else 404 if signed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="files"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body)

    server = test.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Guard))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    test.addCleanup(server.shutdown)
    return lambda name: f"http://Annabel:Hunter2@127.0.0.1:{server.server_port}/{name}?token=Sesame#Fragrant"


class Demo(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["NN_DEMO_DIR"] = str(self.folder)

    def results(self):
        return [json.loads(line) for line in (self.folder / "results.jsonl").read_text().splitlines()]

    def test_against_the_truth(self):
        result = call("demo")
        self.assertRegex(result.stderr, r"gst-launch-1.0 .* nnfilter model=.*qr-detector.onnx")
        self.assertRegex(result.stdout, r"Device: +(?!unknown)\S.*\nSpeed: +[\d.]+ frames a second over 120 frames")
        self.assertIn("QR code: 5 tracked, in 120 frames", result.stdout)
        self.assertNotRegex(result.stdout, "Warning|Hint")

        truth = json.loads((self.folder / "parcels-truth.json").read_text())
        tracks, overlaps = defaultdict(set), []
        for line, codes in zip(self.results(), truth, strict=True):
            for found in line["objects"]:
                self.assertGreater(max(overlap(found["box"], code["box"]) for code in codes), 0.1, line)
            for code in (code for code in codes if code["whole"]):
                found = max(line["objects"], key=lambda found, code=code: overlap(found["box"], code["box"]))
                overlaps.append(overlap(found["box"], code["box"]))
                tracks[code["id"]].add(found["track"])
                for corner in code["corners"]:
                    self.assertLess(np.hypot(*(np.array(found["keypoints"])[:, :2] - corner).T).min(), 15)
        print(f"{len(overlaps)} codes, IoU from {min(overlaps):.3f}, mean {np.mean(overlaps):.3f}")
        self.assertGreater(min(overlaps), 0.8)
        self.assertGreater(np.mean(overlaps), 0.9)
        self.assertEqual([len(ids) for ids in tracks.values()], [1] * 5)
        self.assertEqual(len(set.union(*tracks.values())), 5)

        frames = decode(self.folder / "annotated.webm")
        self.assertEqual(len(frames), 120)
        self.assertTrue(all(is_boxed(frames[55], code["box"]) for code in truth[55]))

    def test_a_picture_with_an_awkward_name(self):
        call("support/make_clip.py", self.folder / "clip.avi", "--frames=1")
        picture = self.folder / 'it\'s a "code" ! \\ 1,2.png'
        Image.fromarray(decode(self.folder / "clip.avi")[0]).save(picture, compress_level=1)
        model = shutil.copy(DETECTOR, self.folder / "my model.onnx")
        for source in (picture, picture.as_uri()):
            result = call("demo", model, source)
            self.assertEqual(len(self.results()[0]["objects"]), 4)  # the frame's edge cuts one
            self.assertTrue(is_boxed(decode(self.folder / "annotated.png")[0], self.results()[0]["objects"][0]["box"]))

        (self.folder / "results.jsonl").unlink()
        subprocess.run(["bash", "-c", result.stderr.splitlines()[0]], check=True, capture_output=True)
        self.assertEqual(len(self.results()), 1)

    def save_classifier_and_picture(self):
        model, picture = self.folder / "m.onnx", self.folder / "red.png"
        text = "g (float[1,3,32,32] x) => (float[1,3] y) { p = GlobalAveragePool(x) y = Flatten(p) }"
        save(parse_model(f'<ir_version: 8, opset_import: ["" : 13]> {text}'), str(model))
        Image.new("RGB", (32, 32), "red").save(picture)
        return model, picture

    def test_a_model_without_labels(self):
        result = call("demo", *self.save_classifier_and_picture())
        self.assertRegex(result.stdout, r"class 0: .*\nHint: .*m\.onnx\.modelinfo")

    def test_secrets_are_not_printed(self):
        self.save_classifier_and_picture()
        uri = serve_guarded(self, self.folder)
        for script, arguments, status, words in [
            ("demo", [uri("m.onnx"), uri("red.png")], 0, "Hint"),
            ("demo", [uri("m.onnx"), uri("absent.png")], 1, "Not Found"),
            ("demo", [uri("m.onnx").replace("Hunter2", "x /?Hunter2"), uri("red.png")], 1, "%2F"),
            ("swap", [uri("absent.onnx"), self.folder / "red.png", self.folder / "out.png"], 1, "404"),
        ]:
            result = call(script, *arguments, status=status)
            printed = result.stdout + result.stderr + (self.folder / "messages.log").read_text()
            self.assertIn(words, printed)
            self.assertNotRegex(printed, SECRETS)

    def test_one_download_gives_all_of_mediapipe(self):
        """With a wheel of our own, whose checksum a copy of the script is told."""
        support = Path(shutil.copytree(SCRIPTS / "support", self.folder / "support"))
        wheel = self.folder / "mediapipe-0.10.14-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("mediapipe-0.10.14.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            archive.writestr("mediapipe-0.10.14.dist-info/METADATA", "Name: mediapipe\nVersion: 0.10.14\n")
            for name in re.findall(r"\w+/\w+\.tflite", (support / "fetch-model").read_text()):
                archive.writestr(f"mediapipe/modules/{name}", name)
        offline = {"XDG_CACHE_HOME": str(self.folder), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.folder)}
        self.enterContext(patch.dict(os.environ, offline))
        self.assertIn("DO NOT MATCH THE HASHES", call(support / "fetch-model", "faces", status=1).stderr)

        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        (support / "mediapipe.txt").write_text(f"mediapipe==0.10.14 --hash=sha256:{digest}")
        for name, family in [("pose", "blazepose"), ("bodies", "blazepose-detector"), ("selfie", "mask")]:
            model = Path(call(support / "fetch-model", name).stdout.strip())
            self.assertIn(model.name, model.read_text())
            self.assertIn(f"family={family}\n", Path(f"{model}.modelinfo").read_text())
            wheel.unlink(missing_ok=True)

    def test_wrong_calls(self):
        self.assertIn("Usage: pipelines/demo", call("demo", "--help").stdout)
        self.assertIn("Usage: pipelines/demo", call("demo", "a", "b", "c", status=2).stderr)
        self.assertIn("neither a file nor a model's name", call("demo", "yolo99", status=1).stderr)
        self.assertIn("no file or camera missing.webm", call("demo", "qr", "missing.webm", status=1).stderr)
        self.assertIn("COPYING", call("demo", ROOT / "COPYING", DETECTOR, status=1).stderr)


class Examples(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.clip, truth = cls.folder / "clip.avi", cls.folder / "truth.json"
        call("support/make_clip.py", cls.clip, "--frames=6", "--truth", truth)
        cls.original = decode(cls.clip)[0]
        cls.boxes = [code["box"] for code in json.loads(truth.read_text())[0] if code["whole"]]
        cls.bar_code = [610, 370, 70, 70]

    def output(self, script, *models, name="out.png"):
        call(script, *models, self.clip, self.folder / name)
        return decode(self.folder / name)

    def serve(self):
        """The clip's first frame as a network camera on loopback."""
        Gst.init(None)
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(
            f"( filesrc location={self.clip} ! avidemux ! jpegdec ! imagefreeze is-live=true "
            "! video/x-raw,framerate=10/1 ! jpegenc ! rtpjpegpay name=pay0 )"
        )
        server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
        server.get_mount_points().add_factory("/camera", factory)
        server.attach(None)
        loop = GLib.MainLoop()
        threading.Thread(target=loop.run, daemon=True).start()
        self.addCleanup(loop.quit)
        return f"rtsp://127.0.0.1:{server.get_bound_port()}/camera"

    def test_annotate(self):
        frames = self.output("annotate", DETECTOR, name="out.webm")
        self.assertEqual(len(frames), 6)
        self.assertTrue(all(is_boxed(frames[0], box) and not is_boxed(self.original, box) for box in self.boxes))

    def test_the_input_is_not_overwritten(self):
        picture = self.folder / "both.png"
        Image.fromarray(self.original[:8, :8]).save(picture)
        self.assertIn("overwritten", call("annotate", DETECTOR, picture, picture, status=1).stderr)
        np.testing.assert_array_equal(decode(picture, 8, 8)[0], self.original[:8, :8])

    def test_camera(self):
        """Which frames get boxes depends on the machine's speed; that all of them come out does not."""
        frames = self.output("camera", DETECTOR, name="out.webm")
        self.assertEqual(len(frames), 6)
        self.assertLess(np.abs(inside(frames[0], self.bar_code) - inside(self.original, self.bar_code)).mean(), 8)

    def test_rtsp(self):
        command = [SCRIPTS / "rtsp", DETECTOR, self.serve().replace("//", "//Annabel:Hunter2@")]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as client:
            try:
                lines = [json.loads(client.stdout.readline()) for _ in range(3)]
            finally:
                os.killpg(client.pid, signal.SIGTERM)
            self.assertNotRegex(client.stderr.read(), SECRETS)
        for box in self.boxes:
            self.assertGreater(max(overlap(box, found["box"]) for found in lines[-1]["objects"]), 0.8)

    def check_blur(self, frame, blurred, sharp):
        for box in blurred:
            self.assertLess(detail(inside(frame, box)), detail(inside(self.original, box)) / 8)
        for box in sharp:
            np.testing.assert_array_equal(inside(frame, box), inside(self.original, box))

    def test_blur_faces(self):
        self.check_blur(self.output("blur-faces", DETECTOR)[0], self.boxes, [self.bar_code])

    def test_blur_background(self):
        self.check_blur(self.output("blur-background", DETECTOR)[0], [self.bar_code], self.boxes)

    def save_model(self, operators, output_shape):
        names = ["x", *operators]
        nodes = [helper.make_node(name, [source], [name]) for source, name in zip(names, operators, strict=False)]
        ends = (("x", [1, 3, 128, 128]), (names[-1], output_shape))
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends)
        save(helper.make_model(helper.make_graph(nodes, "test", [x], [y])), self.folder / "model.onnx")
        return self.folder / "model.onnx"

    def test_cascade(self):
        """The second model's class makes each tag longer."""
        classifier = self.save_model(["GlobalAveragePool", "Flatten"], [1, 3])
        plain = self.output("annotate", DETECTOR)[0]
        frame = self.output("cascade", DETECTOR, classifier)[0]
        for x, y, _, _ in self.boxes:
            beyond = np.s_[round(y) - 14 : round(y) - 6, round(x) + 150 : round(x) + 160]
            np.testing.assert_array_equal(plain[beyond], self.original[beyond])
            self.assertGreater((frame[beyond] != plain[beyond]).mean(), 0.9)

    def test_enhance(self):
        frame = self.output("enhance", self.save_model(["Sqrt"], [1, 3, 128, 128]))[0]
        self.assertLess(np.abs(frame - 255 * np.sqrt(self.original / 255)).mean(), 4)


unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
