# SPDX-License-Identifier: LGPL-2.1-or-later
"""Small image-to-image models with NumPy twins, and a pipeline to feed frames to nnvideo."""

import gi
import numpy as np
from onnx import TensorProto, helper, numpy_helper

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)

TEXTURES = "video/x-raw(memory:GLMemory)"
NEEDS_DOWNLOAD = int(Gst.MemoryFlags.LAST)  # GST_GL_BASE_MEMORY_TRANSFER_NEED_DOWNLOAD


def save_model(path, shape, nodes, outputs=("y",), weights=None, inputs=()):
    """`nodes` are (operator, inputs, output, attributes), and the image is "x"."""
    graph = helper.make_graph(
        [helper.make_node(operator, sources, [name], **attributes) for operator, sources, name, attributes in nodes],
        "test",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("x", *inputs)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.float32(value), name) for name, value in (weights or {}).items()],
    )
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString())
    return path


def save_enlarger(path, channels, height="h", width="w", scale=2):
    """A 3x3 mean, and each pixel repeated; enlarge() does the same."""
    conv = ("Conv", ["x", "mean"], "wide", {"pads": [1] * 4, "group": channels})
    shuffle = ("DepthToSpace", ["wide"], "y", {"blocksize": scale, "mode": "CRD"})
    weights = {"mean": np.full((channels * scale * scale, 1, 3, 3), 1 / 9)}
    return save_model(path, [1, channels, height, width], [conv, shuffle], weights=weights)


def enlarge(picture, scale=2):
    height, width = picture.shape[:2]
    padded = np.pad(picture.astype(float), ((1, 1), (1, 1), (0, 0)))
    mean = sum(padded[y : y + height, x : x + width] for y in range(3) for x in range(3)) / 9
    return mean.repeat(scale, 0).repeat(scale, 1)


class Video:
    """appsrc ! BEFORE ! nnvideo ! AFTER ! appsink. Errors on the bus are raised."""

    def __init__(self, before="identity", after="identity", **properties):
        self.pipeline = Gst.parse_launch(
            f"appsrc name=source format=time ! {before} ! nnvideo name=video ! {after} ! appsink name=sink sync=false"
        )
        self.source, self.element, self.sink = map(self.pipeline.get_by_name, ("source", "video", "sink"))
        for name, value in properties.items():
            Gst.util_set_object_arg(self.element, name.replace("_", "-"), str(value))
        self.warnings = ""
        self.pipeline.set_state(Gst.State.PLAYING)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.pipeline.set_state(Gst.State.NULL)

    def read_bus(self):
        while message := self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING):
            if message.type == Gst.MessageType.ERROR:
                raise RuntimeError(message.parse_error()[0].message)
            self.warnings += message.parse_warning()[0].message

    def tag(self, orientation):
        """Between frames."""
        tags = Gst.TagList.new_from_string(f"taglist, image-orientation={orientation}")
        self.element.get_static_pad("sink").send_event(Gst.Event.new_tag(tags))

    def push(self, rgb):
        """Gives the output as an array, and notes its `caps` and whether it was `drawn_on_gpu`."""
        height, width = rgb.shape[:2]
        caps = Gst.Caps.from_string(f"video/x-raw,format=RGBA,width={width},height={height},framerate=30/1")
        buffer = Gst.Buffer.new_wrapped(np.dstack([rgb, np.full((height, width), 255)]).astype(np.uint8).tobytes())
        self.source.emit("push-sample", Gst.Sample.new(buffer, caps, None, None))
        sample = None
        while not sample:
            self.read_bus()
            sample = self.sink.emit("try-pull-sample", 50 * Gst.MSECOND)

        self.caps = sample.get_caps()
        size = [self.caps.get_structure(0).get_value(name) for name in ("height", "width")]
        self.drawn_on_gpu = bool(sample.get_buffer().peek_memory(0).mini_object.flags & NEEDS_DOWNLOAD)
        data = sample.get_buffer().extract_dup(0, size[0] * size[1] * 4)
        return np.frombuffer(data, np.uint8).reshape(*size, 4).astype(float)


def run(rgb, **properties):
    with Video(**properties) as video:
        return video.push(rgb)
