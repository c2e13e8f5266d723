# SPDX-License-Identifier: LGPL-2.1-or-later
"""Usage: recorder.py BUILD-FOLDER [TEST...]

Network starts its own RTSP servers and Mosquitto, on the loopback address.
"""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from media import RED_DETECTOR, ROOT, call, encode, frames, samples, scene
from PIL import Image

VP8 = "vp8enc deadline=1 keyframe-max-dist=10"
SECRETS = "Open#|s@me|Hunter2|s%40me"


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out, self.keys = self.folder / "out", self.folder / "cameras.ini"

    def configure(self, text):
        self.keys.write_text(f"[recorder]\nmodel={RED_DETECTOR}\nbackend=cpu\ndirectory=out\n{text}\n")

    def lines(self, camera):
        logs = sorted((self.out / camera).glob("*.jsonl"))
        return [json.loads(line) for log in logs for line in log.read_text().split("\n")[:-1]]

    def story(self, camera):
        return [event["type"] for line in self.lines(camera) for event in line["events"]]

    def files(self, pattern):
        return sorted(self.out.glob(pattern))


class Files(Case):
    def film(self, name, encoder, empty=60):
        """At ten frames a second, something walks by between two empty stretches."""
        nothing = [scene(width=160, height=120)] * empty
        walk = [scene((60, 10 + 8 * n, 20, 20), width=160, height=120) for n in range(10)]
        encode(nothing + walk + nothing, f"{encoder} ! matroskamux ! filesink location={self.folder / name}")

    def test_events_snapshots_and_clips(self):
        self.film("a.mkv", VP8)
        self.film("b.mkv", "video/x-raw,format=I420")
        self.configure("lines=gate:0,60,160,60\nseconds-after=1\n[camera a]\nsource=a.mkv\n[camera b]\nsource=b.mkv")
        self.keys.write_text(
            "\ufeff; as Notepad saves it\n" + self.keys.read_text().replace("=", " = "), newline="\r\n"
        )
        call("record", self.keys)
        for camera in "ab":
            self.assertEqual(self.story(camera), ["appear", "cross", "disappear"])
            self.assertEqual({line["source"] for line in self.lines(camera)}, {camera})
            self.assertEqual(len(self.files(f"{camera}/snapshots/*.jpg")), 4)
            self.assertGreater(sum(len(frames(clip)) for clip in self.files(f"{camera}/clips/*.mkv")), 55)

        # It appears on frame 61, so the clip begins at the key frame before 31.
        packets = [data for _, _, data in samples(self.folder / "a.mkv", "matroskademux")]
        clip = [data for _, _, data in samples(self.files("a/clips/*.mkv")[0], "matroskademux")]
        self.assertEqual(clip[:45], packets[30:75])
        self.assertLess(len(clip), 75)

    def test_the_size_limit(self):
        self.film("a.mkv", VP8, empty=2)
        self.configure("[camera a]\nsource=a.mkv")
        call("record", self.keys)
        first = self.files("a/*/*")
        size = sum(file.stat().st_size for file in first)
        others = [shutil.copy(first[0], first[0].with_name(name)) for name in ("20200101T000000Z.mkv", "mine.jpg")]

        self.configure(f"size-limit={size * 1.5 / 1000:.1f} kB\n[camera a]\nsource=a.mkv")
        for _ in range(2):
            call("record", self.keys)
        own = [file for file in self.files("a/**/*.*") if file not in others]
        self.assertLessEqual(sum(file.stat().st_size for file in own), size * 1.5 + 50)
        self.assertGreaterEqual(len(self.files("a/*/*")), len(first) + len(others))
        self.assertTrue(all(file.exists() for file in others))
        self.assertFalse(any(file.exists() for file in first))

    def test_motion_threshold(self):
        """What comes into a still scene wakes the model, unless the threshold is too high for it."""
        self.film("a.mkv", VP8, empty=20)
        cameras = "[camera a]\nsource=a.mkv\n[camera b]\nsource=a.mkv\nmotion-threshold=0.5"
        self.configure(f"lines=gate:0,60,160,60\nmotion-threshold=0.001\n{cameras}")
        call("record", self.keys)
        self.assertEqual(self.story("a"), ["appear", "cross", "disappear"])
        self.assertEqual(self.story("b"), [])

    def test_an_at_sign_in_the_path(self):
        """Some cameras take their password there."""
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(120)
            address = f"rtsp://127.0.0.1:{server.getsockname()[1]}/user=viewer&password=s@me&channel=1"
            self.configure(f"[camera a]\nsource={address}")
            with subprocess.Popen(
                [ROOT / "pipelines/record", self.keys], stderr=subprocess.PIPE, text=True
            ) as recorder:
                try:
                    with server.accept()[0] as connection, connection.makefile() as request:
                        self.assertEqual(request.readline().split()[1], address)
                finally:
                    recorder.send_signal(signal.SIGTERM)
                self.assertNotRegex(recorder.communicate()[1], SECRETS)
                self.assertEqual(recorder.returncode, 0)

    def test_refusals(self):
        self.film("a.mkv", VP8, empty=0)
        camera = "[camera a]\nsource=a.mkv\n"
        for text, cause in {
            "": "no \\[camera NAME",
            "[camera a]": "needs a source",
            "[camera ../a]": "name has",
            "[camera a]\nsource=viewer:Hunter2@camera": "no file that exists",
            "password Hunter2": "line 5",
            "size-limit=20": "unit",
            "password=Hunter2  # the old one": "line 5: a comment needs",
            "[camera a]\nsource=rtsp://viewer:Hunter2@127.0.0.1/a@127.0.0.1/b": "unclear where",
            camera * 2: "comes twice",
            camera + "zone=a": 'no key "zone"',
            camera + "zones=a:1,2": 'zone "a"',
            camera + "lines=a:0,900,9,900": "a: stopped: .*outside the picture",
            camera + "threshold=high": "threshold cannot be",
            camera + "model=absent.onnx": "absent.onnx",
            camera + "[mqtt]\npassword=Hunter2": "host must be|no MQTT",
            "[camera a]\nsource=cameras.ini": "1 of 1 cameras failed",
        }.items():
            self.configure(text)
            said = call("record", self.keys, status=1)
            self.assertRegex(said, cause)
            self.assertNotRegex(said, SECRETS)


class Network(Case):
    ENCODERS = {"door": f"{VP8} ! rtpvp8pay", "yard": "jpegenc ! rtpjpegpay"}

    def start(self, *command, **options):
        process = self.enterContext(subprocess.Popen(command, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def start_camera(self, name, port=0):
        script = Path(__file__).with_name("rtsp_camera.py")
        camera = self.start(sys.executable, script, str(port), self.ENCODERS[name], stdout=subprocess.PIPE)
        return camera, int(camera.stdout.readline())

    def start_broker(self, port):
        (self.folder / "broker.conf").write_text(
            f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\npassword_file {self.folder}/passwords\n"
            f"persistence true\npersistence_location {self.folder}/\n"
        )
        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        broker = self.start(program, "-c", self.folder / "broker.conf", stderr=subprocess.PIPE)
        self.assertTrue(any("running" in line for line in broker.stderr))
        return broker

    def subscriber(self, port, *options):
        """The broker keeps its messages while it is away."""
        login = ["-h", "127.0.0.1", "-p", str(port), "-u", "viewer", "-P", "Hunter2", "-c", "-i", "test"]
        return self.start("mosquitto_sub", *login, "-q", "1", "-t", "site/#", "-v", *options, stdout=subprocess.PIPE)

    def start_recorder(self):
        with (self.folder / "said").open("a") as said:
            return self.start(ROOT / "pipelines/record", self.keys, stdout=said, stderr=said)

    @property
    def said(self):
        return (self.folder / "said").read_text()

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, self.said)
            time.sleep(0.1)

    def wait_for_crossings(self, *cameras):
        for camera in cameras:
            before = self.story(camera).count("cross")
            self.wait_for(lambda camera=camera, before=before: self.story(camera).count("cross") > before + 1)

    def test_deaths(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        subprocess.run(["mosquitto_passwd", "-c", "-b", self.folder / "passwords", "viewer", "Hunter2"], check=True)
        broker = self.start_broker(port)
        self.assertEqual(self.subscriber(port, "-E").wait(), 0)
        (door, door_port), (_, yard_port) = map(self.start_camera, self.ENCODERS)
        self.configure(
            "lines=gate:0,60,160,60\nzones=all:0,0,160,0,160,120,0,120\nanchor=center\npassword=of-other-cameras\n"
            f"[camera door]\nsource=rtsp://viewer:Open#Se/s@me@127.0.0.1:{door_port}/ball\n"
            f"[camera yard]\nsource=rtsp://viewer:Open%23Se%2Fs%40me@127.0.0.1:{yard_port}/ball\n"
            f"[mqtt]\nhost=127.0.0.1\nport={port}\ntopic=site\nuser=viewer\npassword=Hunter2"
        )
        recorder = self.start_recorder()
        self.wait_for_crossings("door", "yard")

        door.kill()
        self.wait_for(lambda: "door: trying again in 2 s" in self.said and self.files("door/clips/*.mkv"))
        self.assertEqual(self.lines("door")[-1]["counts"]["all"]["now"], 0)
        crossings = sum(self.lines("door")[-1]["counts"]["gate"].values())
        broker.terminate()
        broker.wait()
        self.wait_for_crossings("yard")
        self.start_camera("door", door_port)
        self.wait_for_crossings("door")
        self.assertGreater(sum(self.lines("door")[-1]["counts"]["gate"].values()), crossings + 1)
        self.start_broker(port)
        self.wait_for(lambda: self.said.count("mqtt: connected") == 2)
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0, self.said)

        self.assertNotIn("yard: trying", self.said)
        self.assertEqual([line.get("closing") for line in self.lines("yard")].count(True), 1)
        self.assertEqual(self.files("*/clips/*.part"), [])
        logs = {log.parent.name: log.read_text().splitlines(True) for log in self.files("*/*.jsonl")}
        wanted = {f"site/{camera} {line}" for camera, lines in logs.items() for line in lines}
        for message in self.subscriber(port, "-W", "120").stdout:
            wanted.discard(message)
            if not wanted:
                break
        self.assertEqual(wanted, set())

        earlier = {file: file.read_bytes() for file in self.files("*/*/*")}
        recorder = self.start_recorder()
        self.wait_for_crossings("door", "yard")
        recorder.kill()
        recorder.wait()
        self.assertEqual({file: file.read_bytes() for file in earlier}, earlier)
        self.assertTrue(all(log.read_text().endswith("}\n") for log in self.files("*/*.jsonl")))
        for clip in self.files("*/clips/*.mkv"):
            self.assertGreater(len(frames(clip)), 10)
        for picture in (file for file in earlier if file.suffix == ".jpg"):
            Image.open(picture).load()
        self.assertNotRegex(self.said, f"{SECRETS}|CRITICAL|WARNING")
        print(self.said)


unittest.main()
