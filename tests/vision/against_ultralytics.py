# SPDX-License-Identifier: LGPL-2.1-or-later
"""Compares nndecode with Ultralytics' own post-processing of the same tensors.

    pip install -r tests/exports/requirements.txt
    GST_PLUGIN_PATH=build/gst/nnfilter python tests/vision/against_ultralytics.py PHOTO MODEL.onnx...

Any Ultralytics export will do; tests/exports/make_exports.py makes one of each layout.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pipeline import cells_of, corners, quoted, run_picture
from ultralytics import YOLO
from ultralytics.models.rtdetr import RTDETRPredictor

# Models with random weights score anywhere, so the threshold is set to let about so many through.
CANDIDATES = 60
PIXELS = 0.02
SCORE = 1e-3
MASK_AGREEMENT = 0.99


def decode(model, picture, threshold):
    """nndecode's frame, the model's outputs, and its input."""
    with tempfile.TemporaryDirectory() as folder:
        frame = run_picture(
            picture,
            f"nnfilter model={quoted(model)} backend=cpu attach-input=true ! nnlog tensor-dir={quoted(folder)}"
            f" ! nndecode threshold={threshold}",
        )
        *outputs, image = (torch.from_numpy(np.load(path)) for path in sorted(Path(folder).glob("*.npy")))
    return frame, outputs, image


def make_predictor(model, picture):
    wrapper = YOLO(model)
    wrapper.predict(picture, verbose=False)
    if wrapper.predictor.model.metadata.get("head") == "RTDETRDecoder":
        predictor = RTDETRPredictor(overrides={"verbose": False, "save": False, "imgsz": wrapper.predictor.imgsz})
        predictor.setup_model(model, verbose=False)
        predictor(picture)
        return predictor
    return wrapper.predictor


def pick_threshold(predictor, output):
    ranked = output.shape[1] > output.shape[2]
    scores = output[0, :, 4] if ranked else output[0, 4 : 4 + len(predictor.model.names)].amax(0)
    distinct = scores.unique().flip(0)
    at = min(CANDIDATES, len(distinct) // 2)
    return float(distinct[at] + distinct[at + 1]) / 2


def mask_agreement(found, wanted):
    """For each of our mask's cells inside the box, whether `wanted`, at the frame's size, agrees at its centre."""
    (mask,) = found["masks"]
    x, y, width, height = mask["box"]
    xs = x + (np.arange(mask["width"]) + 0.5) * width / mask["width"]
    ys = y + (np.arange(mask["height"]) + 0.5) * height / mask["height"]
    x1, y1, x2, y2 = corners(found)
    columns, rows = (xs > x1 + 1) & (xs < x2 - 1), (ys > y1 + 1) & (ys < y2 - 1)
    theirs = wanted[np.ix_(ys[rows].astype(int), xs[columns].astype(int))]
    return (cells_of(mask)[np.ix_(rows, columns)] == theirs).ravel()


def compare_objects(frame, wanted, size):
    boxes = wanted.boxes.data.numpy().copy()
    boxes[:, :4] = boxes[:, :4].clip(0, size * 2)
    visible = np.flatnonzero((boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1]))
    assert len(frame["objects"]) == len(visible) > 0, f"{len(frame['objects'])} objects for {len(visible)}"

    worst, agreements = 0, []
    for index in visible:
        rivals = [found for found in frame["objects"] if found["class"] == boxes[index, 5]]
        found = rivals[np.argmin([np.abs((*corners(r), r["score"]) - boxes[index, :5]).max() for r in rivals])]
        worst = max(worst, np.abs(corners(found) - boxes[index, :4]).max())
        np.testing.assert_allclose(found["score"], boxes[index, 4], atol=SCORE)
        assert found["label"] == wanted.names[found["class"]]
        if wanted.keypoints is not None:
            # Ultralytics moves points that lie outside the frame onto its edge.
            points = np.clip(found["keypoints"], 0, (*size, 1))
            np.testing.assert_allclose(points, wanted.keypoints.data[index], atol=PIXELS)
        if wanted.masks is not None:
            agreements.append(mask_agreement(found, wanted.masks.data[index].numpy() > 0))
    assert worst <= PIXELS, f"a box is {worst} pixels off"
    summary = f"{len(visible)} objects, boxes within {worst:.3f} pixels"
    if agreements:
        agreement = np.concatenate(agreements).mean()
        assert agreement >= MASK_AGREEMENT, f"masks agree on {agreement:.3f}"
        summary += f", masks agree on {agreement:.1%}"
    return summary


def check(model, picture):
    predictor = make_predictor(model, picture)
    frame, outputs, image = decode(model, picture, 0)
    original = [np.asarray(picture)[..., ::-1].copy()]
    difference = (predictor.preprocess(original) - image).abs().mean() * 255

    if predictor.args.task == "classify":
        (wanted,) = predictor.postprocess(outputs[0], image, original)
        assert [entry["class"] for entry in frame["classes"]] == wanted.probs.top5
        np.testing.assert_allclose([entry["score"] for entry in frame["classes"]], wanted.probs.top5conf, atol=SCORE)
        summary = "the same five classes"
    else:
        predictor.args.conf = pick_threshold(predictor, outputs[0])
        predictor.args.retina_masks = True
        frame, outputs, image = decode(model, picture, predictor.args.conf)
        (wanted,) = predictor.postprocess(outputs if len(outputs) > 1 else outputs[0], image, original)
        summary = compare_objects(frame, wanted, picture.size)
    return f"{summary}; inputs differ by {difference:.2f} of 255 on average"


if __name__ == "__main__":
    photo = Image.open(sys.argv[1]).convert("RGB")
    for path in sys.argv[2:]:
        for size in (720, 540), (540, 720):
            print(path, size, check(path, photo.resize(size)), flush=True)
