#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Decodes a YOLOv8's [1, 4 + classes, anchors] by hand. nndecode maps, suppresses and attaches the objects.

Usage: own-decoder.py MODEL "filesrc location=clip.webm ! decodebin"
"""

import sys
from typing import Any

import gstnn
import numpy as np
from gi.repository import Gst, GstNn
from numpy.typing import NDArray


def decode(tensors: dict[str, NDArray[Any]], reading: GstNn.Reading) -> None:
    rows = next(iter(tensors.values()))[0].T
    for row in rows[rows[:, 4:].max(axis=1) > 0.25]:
        centre, size, scores = row[:2], row[2:4], row[4:]
        reading.add_object(np.argmax(scores), scores.max(), *(centre - size / 2), *(centre + size / 2))


def main(model: str, source: str) -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        f"{source} ! nnfilter name=filter family=none resize-mode=letterbox ! nndecode name=decoder"
        " ! nntrack ! nnlog location=- ! fakesink"
    )
    pipeline.get_by_name("filter").set_property("model", model)
    gstnn.set_decoder(pipeline.get_by_name("decoder"), decode)

    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
