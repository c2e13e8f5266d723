# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the tests of the recorder and the anonymiser share. The first argument is the build folder."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/streams"))
import scenes  # noqa: E402

os.environ["NN_BUILD_DIR"] = sys.argv.pop(1)
os.environ["GIO_USE_PROXY_RESOLVER"] = "dummy"
os.environ.pop("http_proxy", None)
Gst.init(None)

RED_DETECTOR = scenes.FACES.partition("model=")[2]
scene, sharpness, BLUE, STORED = scenes.scene, scenes.sharpness, scenes.BLUE, scenes.STORED


def call(script, *arguments, status=0, **options):
    result = subprocess.run([ROOT / "pipelines" / script, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == status, f"{script} gave {result.returncode}:\n{result.stdout}{result.stderr}"
    assert "CRITICAL" not in result.stderr, result.stderr
    return result.stdout + result.stderr


def launch(line, **options):
    subprocess.run(["gst-launch-1.0", "-q", *shlex.split(line)], check=True, **options)


def encode(pictures, line, rate=10):
    height, width, _ = pictures[0].shape
    parser = f"rawvideoparse format=rgba width={width} height={height} framerate={rate}/1"
    launch(f"fdsrc ! {parser} ! videoconvert ! {line}", input=b"".join(picture.tobytes() for picture in pictures))


def samples(path, line):
    """The time, the caps and the bytes of each buffer."""
    pipeline = Gst.parse_launch(f"filesrc location={path} ! {line} ! appsink name=sink sync=false")
    pipeline.set_state(Gst.State.PLAYING)
    found = []
    while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 120 * Gst.SECOND):
        buffer = sample.get_buffer()
        found.append((buffer.pts, sample.get_caps().copy(), buffer.extract_dup(0, buffer.get_size())))
    error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    assert found and not error, f"{path} cannot be read"
    return found


def frames(path):
    """As a player shows them, by their times."""
    line = "decodebin ! videoconvert ! videoflip video-direction=auto ! video/x-raw,format=RGBA"
    return {
        pts: np.frombuffer(data, np.uint8).reshape(caps.get_structure(0).get_value("height"), -1, 4)
        for pts, caps, data in samples(path, line)
    }


def turn_like_a_phone(path):
    """Makes an MP4 file's track say that it is to be turned right."""
    data = bytearray(path.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -(1 << 16), 0], ">i4").tobytes()
    path.write_bytes(data)
