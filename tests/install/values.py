# SPDX-License-Identifier: LGPL-2.1-or-later
"""The gstnn module gives what nnlog writes, in values that outlive the pipeline. Usage: values.py MODEL SOURCE"""

import gc
import json
import sys
import tempfile
from pathlib import Path

import gstnn
import numpy as np
from gi.repository import Gst

Gst.init(None)
assert (gstnn.results(Gst.Buffer.new()), gstnn.objects(Gst.Buffer.new()), gstnn.tensors(Gst.Buffer.new())) == (
    None,
    [],
    {},
)

with tempfile.TemporaryDirectory() as folder:
    pipeline = Gst.parse_launch(
        f"{sys.argv[2]} ! nnfilter model={sys.argv[1]} attach-input=true ! nndecode ! nntrack"
        " ! nnzones zones=all:0,0,640,0,640,480,0,480"
        f" ! nnlog location={folder}/log tensor-dir={folder} ! appsink name=sink sync=false"
    )
    pipeline.set_state(Gst.State.PLAYING)
    buffer = pipeline.get_by_name("sink").emit("try-pull-sample", 300 * Gst.SECOND).get_buffer().copy()
    results, tensors = gstnn.results(buffer), gstnn.tensors(buffer)
    pipeline.set_state(Gst.State.NULL)
    del buffer, pipeline
    gc.collect()

    assert list(tensors) == ["output0", "images"], list(tensors)
    for index, array in enumerate(tensors.values()):
        np.testing.assert_array_equal(array, np.load(f"{folder}/000000-{index}.npy"), strict=True)
    (logged,) = json.loads(Path(folder, "log").read_text().splitlines()[0])["objects"]

(found,) = results.objects
assert (results.width, results.height, results.text, results.embedding) == (640, 480, None, None)
assert (found.label, found.class_id, found.track_id, found.parent_id) == ("QR code", 0, logged.get("track"), None)
np.testing.assert_allclose(found.box, logged["box"], atol=0.51)
np.testing.assert_allclose([(p.x, p.y, p.score) for p in found.keypoints], logged["keypoints"], atol=0.51)
assert results.events[1:] == [("enter", "all", None, None, 1, "QR code")], results.events
assert results.zones == {"all": (False, 1, 0)}, results.zones
