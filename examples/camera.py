#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints a model's objects and tensors, from a pad probe.

Usage: camera.py MODEL ["filesrc location=clip.webm ! decodebin"]
"""

import sys

import gstnn
from gi.repository import Gst


def on_frame(pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    buffer = info.get_buffer()
    for name, array in gstnn.tensors(buffer).items():
        print(f"{name}: {array.dtype} {array.shape}")
    for found in gstnn.objects(buffer):
        print(f"{found.label} ({found.score:.2f}) at {found.box.x:.0f},{found.box.y:.0f}")
    return Gst.PadProbeReturn.OK


def main(model: str, source: str = "v4l2src ! decodebin") -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        f"{source} ! videoconvert ! nnfilter name=filter ! queue ! nndecode ! fakesink name=sink"
    )
    pipeline.get_by_name("filter").set_property("model", model)
    pipeline.get_by_name("sink").get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, on_frame)

    pipeline.set_state(Gst.State.PLAYING)
    try:
        message = None
        while message is None:  # In short waits, so that Ctrl-C gets through.
            message = pipeline.get_bus().timed_pop_filtered(
                Gst.SECOND // 5, Gst.MessageType.EOS | Gst.MessageType.ERROR
            )
    finally:
        pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
