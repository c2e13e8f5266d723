# SPDX-License-Identifier: LGPL-2.1-or-later
"""A piece of pipeline between two pads of our own, so that each push is done when it returns."""

import json
import tempfile
import time
from pathlib import Path

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)

PERIOD = Gst.SECOND // 30


def any_pad(direction):
    template = Gst.PadTemplate.new("pad", direction, Gst.PadPresence.ALWAYS, Gst.Caps.from_string("video/x-raw"))
    return Gst.Pad.new_from_template(template, "pad")


class Stream:
    """Takes and gives RGBA arrays. The results at its end are in `line`, as nnlog writes them."""

    def __init__(self, description, rate="30/1"):
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log.jsonl"
        self.pipeline = Gst.parse_launch(f"identity name=first ! {description} ! nnlog name=last location={self.log}")
        self.source = any_pad(Gst.PadDirection.SRC)
        self.sink = any_pad(Gst.PadDirection.SINK)
        self.buffers = []
        self.sink.add_probe(Gst.PadProbeType.BUFFER, self.receive, self.buffers)
        self.source.link(self["first"].get_static_pad("sink"))
        self["last"].get_static_pad("src").link(self.sink)
        for pad in self.source, self.sink:
            pad.set_active(True)
        self.pipeline.set_state(Gst.State.PLAYING)
        self.rate, self.size, self.pts, self.streams = rate, None, 0, 0
        self.begin()

    @staticmethod
    def receive(pad, info, buffers):
        buffers.append(info.get_buffer())
        return Gst.PadProbeReturn.DROP

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.pipeline.set_state(Gst.State.NULL)
        self.folder.cleanup()

    def __getitem__(self, name):
        return self.pipeline.get_by_name(name)

    def send(self, event):
        self.source.push_event(event)

    def begin(self):
        """Starts a new stream, whose times go on."""
        self.streams += 1
        self.send(Gst.Event.new_stream_start(f"stream-{self.streams}"))
        self.size = None

    def segment(self, start=0):
        segment = Gst.Segment()
        segment.init(Gst.Format.TIME)
        segment.start = start
        self.send(Gst.Event.new_segment(segment))

    def describe(self, width, height):
        if self.size == (width, height):
            return
        text = f"video/x-raw,format=RGBA,width={width},height={height},framerate={self.rate},pixel-aspect-ratio=1/1"
        self.send(Gst.Event.new_caps(Gst.Caps.from_string(text)))
        if not self.size:
            self.segment()
        self.size = width, height

    def push_buffer(self, buffer):
        """Gives the buffer that comes out. An error on the bus is raised."""
        if self.pts is not None:
            buffer.pts = self.pts
            self.pts += PERIOD
        if self.source.push(buffer) != Gst.FlowReturn.OK:
            raise RuntimeError(self.said(Gst.MessageType.ERROR))
        return self.buffers.pop()

    def push(self, picture, tag=None):
        self.describe(picture.shape[1], picture.shape[0])
        if tag:
            self.send(Gst.Event.new_tag(Gst.TagList.new_from_string(f"taglist,image-orientation={tag}")))
        out = self.push_buffer(Gst.Buffer.new_wrapped(picture.tobytes()))
        caps = self.sink.get_current_caps()
        shape = [caps.get_structure(0).get_value(side) for side in ("height", "width")]
        return np.frombuffer(out.extract_dup(0, out.get_size()), np.uint8).reshape(*shape, 4)

    def push_until_result(self, picture):
        """For `async`. The time stands still meanwhile."""
        while True:
            out = self.push(picture)
            if "results" not in self.line:
                return out
            if self.pts is not None:
                self.pts -= PERIOD
            time.sleep(0.002)

    @property
    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    @property
    def line(self):
        return self.lines[-1]

    @property
    def boxes(self):
        return [found["box"] for found in self.line["objects"]]

    def said(self, kind=Gst.MessageType.WARNING):
        """The texts of the errors or warnings since the last call."""
        texts = []
        while message := self.pipeline.get_bus().pop_filtered(kind):
            error, _ = message.parse_error() if kind == Gst.MessageType.ERROR else message.parse_warning()
            texts.append(error.message)
        return "\n".join(texts)
