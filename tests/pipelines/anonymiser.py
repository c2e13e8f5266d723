# SPDX-License-Identifier: LGPL-2.1-or-later
"""Usage: anonymiser.py BUILD-FOLDER [TEST...]"""

import json
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from media import BLUE, RED_DETECTOR, ROOT, STORED, Gst, call, encode, frames, launch, samples, scene, turn_like_a_phone
from PIL import Image

SHARED = ROOT.parent / "shared"
SOUND = "audiotestsrc num-buffers=30 samplesperbuffer=4800 ! audio/x-raw,rate=48000"
PLACE = "taginject tags=comment=Atlantis,geo-location-latitude=48.85,geo-location-longitude=2.29"


def is_filled(picture, box):
    x, y, width, height = box[:4]
    return picture[y : y + height, x : x + width, :3].max() < 16


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def anonymise(self, name, output, *options, model=RED_DETECTOR, **keywords):
        return call("anonymise", *options, model, self.folder / name, self.folder / output, **keywords)


class Scripted(Case):
    def test_a_video(self):
        """The face is blue, and so not found, as it comes, for over a second on its way, and as it goes."""
        boxes = [(20 + 8 * n, 60, 40, 40) for n in range(30)]
        pictures = [scene(box if 4 <= n < 9 or 22 <= n < 26 else (*box, BLUE)) for n, box in enumerate(boxes)]
        mux = f"matroskamux name=mux ! filesink location={self.folder}/in.mkv"
        encode(pictures, f"{PLACE} ! jpegenc ! {mux} {SOUND} ! opusenc ! mux. {SOUND} ! {PLACE} ! vorbisenc ! mux.")
        self.assertIn(b"Atlantis", (self.folder / "in.mkv").read_bytes())

        said = self.anonymise("in.mkv", "out.webm", "--style=fill")
        self.assertRegex(said, r"(?s)Hid 1 track, in 30 of 30 frames.*face at .* in 9 of those 22.*Hiding: 100%")
        out, original = frames(self.folder / "out.webm"), frames(self.folder / "in.mkv")
        self.assertEqual(list(out), list(original))
        for n, (time, picture) in enumerate(out.items()):
            self.assertTrue(is_filled(picture, boxes[n]), f"frame {n}")
            self.assertAlmostEqual(picture[200:].mean(), original[time][200:].mean(), delta=2)
        self.assertEqual(picture.shape, pictures[0].shape)

        self.assertNotIn(b"Atlantis", (self.folder / "out.webm").read_bytes())
        for kind in "opus", "vorbis":
            self.assertEqual(*(self.sound(name, f"audio/x-{kind}") for name in ("in.mkv", "out.webm")))

    def sound(self, name, line):
        """Without the headers, which hold tags."""
        packets = samples(self.folder / name, f"matroskademux ! {line}")
        return b"".join(data for _, _, data in packets if not data.startswith((b"\3vorbis", b"OpusTags")))

    def test_flac_loses_nothing_but_its_place(self):
        mux = f"matroskamux name=mux ! filesink location={self.folder}/in.mkv"
        french = PLACE + ",language-code=fr"
        encode([scene()] * 2, f"jpegenc ! {mux} {SOUND},format=S16LE ! {french} ! flacenc ! mux.")
        self.anonymise("in.mkv", "out.mkv")
        self.assertEqual(*(self.sound(name, "flacparse ! flacdec") for name in ("in.mkv", "out.mkv")))
        self.assertNotIn(b"Atlantis", (self.folder / "out.mkv").read_bytes())
        self.assertRegex((self.folder / "out.mkv").read_bytes(), b"\x22\xb5\x9c.fr")  # Matroska's Language

    def test_a_lost_terminal(self):
        """Under nohup it goes on, though nothing reads its progress any more."""
        encode([scene()] * 20, f"jpegenc ! avimux ! filesink location={self.folder}/in.avi")
        command = ["nohup", ROOT / "pipelines/anonymise", RED_DETECTOR, "in.avi", "out.webm"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, cwd=self.folder, **pipes) as process:
            self.assertTrue(any(b"Finding" in line for line in process.stderr))
            process.stderr.close()
            process.send_signal(signal.SIGHUP)
            self.assertEqual(process.wait(), 0)
        self.assertEqual(len(frames(self.folder / "out.webm")), 20)

    def test_turned(self):
        face = 30, 60, 40, 40
        stored = STORED["rotate-90"](scene(face))
        encode([stored] * 2, f"jpegenc ! qtmux ! filesink location={self.folder}/in.mov")
        turn_like_a_phone(self.folder / "in.mov")
        exif = Image.Exif()
        exif.update({0x112: 6, 0x10E: "Atlantis"})
        for name in "in.jpg", "in.png", "in.webp":
            Image.fromarray(stored[..., :3]).save(self.folder / name, exif=exif)

        outputs = {"in.mov": "out.mkv", "in.jpg": "out.jpg", "in.png": "out.png"}
        if Gst.ElementFactory.find("webpdec"):
            outputs["in.webp"] = "out.png"
        for name, output in outputs.items():
            self.anonymise(name, output, "--style=fill")
            self.assertNotIn(b"Atlantis", (self.folder / output).read_bytes())
            for picture in frames(self.folder / output).values():
                self.assertTrue(picture.shape == (320, 480, 4) and is_filled(picture, face), name)

    def test_an_input_that_is_cut_short(self):
        video = self.folder / "in.mkv"
        encode([scene()] * 4, f"jpegenc ! matroskamux ! filesink location={video}", rate=1)
        video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
        self.assertIn("at 1.00 s of its 4.00 s", self.anonymise("in.mkv", "out.webm"))

    def test_nothing_found(self):
        Image.fromarray(scene()).save(self.folder / "in.png")
        self.assertIn("NOTHING IS HIDDEN", self.anonymise("in.png", "out.png"))
        np.testing.assert_array_equal(Image.open(self.folder / "out.png"), scene())

    def test_failures_leave_nothing(self):
        encode([scene()] * 2, f"jpegenc ! avimux ! filesink location={self.folder}/in.avi")
        launch(f"{SOUND} ! opusenc ! webmmux ! filesink location={self.folder}/sound.webm")
        (self.folder / "link.webm").symlink_to("sound.webm")
        (self.folder / "empty.webm").touch()
        (self.folder / "out.webm").write_text("an earlier result")
        before = {file: file.read_bytes() for file in self.folder.iterdir()}

        def full_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

        for cause, name, output, keywords in [
            ("overwritten", "sound.webm", "link.webm", {}),
            ("no video", "sound.webm", "out.webm", {}),
            ("no data", "empty.webm", "out.webm", {}),
            ("No such file", "absent.webm", "out.webm", {}),
            ("must end in", "in.avi", "out.gif", {}),
            ("no picture", "in.avi", "out.png", {}),
            ("absent.onnx", "in.avi", "out.webm", {"model": "absent.onnx"}),
            ("File too large", "in.avi", "out.webm", {"preexec_fn": full_disk}),
        ]:
            self.assertIn(cause, self.anonymise(name, output, status=1, **keywords))
            self.assertEqual({file: file.read_bytes() for file in self.folder.iterdir()}, before, cause)


class Faces(Case):
    """One stock detector hides, and another looks."""

    def count(self, path):
        model = SHARED / "models/ultraface_rfb320/model.onnx"
        line = f"filesrc location={path} ! decodebin ! nnfilter backend=cpu model={model} ! nndecode ! nnlog location=-"
        log = subprocess.check_output(["gst-launch-1.0", "-q", *line.split(), "!", "fakesink"])
        return sum(len(json.loads(line)["objects"]) for line in log.splitlines())

    def test_none_is_left(self):
        book, phone = SHARED / "media/asl_book.webm", self.folder / "phone.mov"
        turned = "videoflip video-direction=90l ! identity eos-after=20 ! jpegenc ! qtmux"
        launch(f"filesrc location={book} ! decodebin ! video/x-raw ! {turned} ! filesink location={phone}")
        turn_like_a_phone(phone)
        for source, output in (book, "out.webm"), (phone, "out.webm"), (SHARED / "media/solvay_1927.jpg", "out.jpg"):
            self.anonymise(source, output, model=SHARED / "models/yunet_n_dynamic/model.onnx")
            before, after = self.count(source), self.count(self.folder / output)
            print(f"{source.name}: {before} faces before, and {after} after")
            self.assertGreater(before, 10)
            self.assertEqual(after, 0)


unittest.main()
