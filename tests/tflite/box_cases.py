# SPDX-License-Identifier: LGPL-2.1-or-later
"""Operators that choose among boxes."""

import numpy as np
from cases import CASES, Builder, Case, Weights, case, noise
from numpy import float32 as f32
from numpy import int32 as i32
from writer import flexbuffer

ANCHORS = np.concatenate([noise(40, 2, low=0.3, high=0.7), noise(40, 2, low=0.2, high=0.5)], 1)
ENCODINGS, SCORES = noise(1, 40, 4), noise(1, 40, 4, low=0, high=1)
DETECTION = {
    **dict(y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0),
    **dict(num_classes=3, max_detections=8, max_classes_per_detection=1),
    **dict(nms_score_threshold=0.5, nms_iou_threshold=0.3),
}


def overlap(a, b):
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def suppress(boxes, scores, threshold, most):
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        if scores[i] >= threshold and all(overlap(boxes[i], boxes[k]) <= 0.3 for k in kept):
            kept.append(i)
    return kept[:most]


def detect(encodings, scores, anchors, options):
    steps = encodings[0] / [10, 8, 5, 4]
    centres, sizes = steps[:, :2] * anchors[:, 2:] + anchors[:, :2], np.exp(steps[:, 2:]) * anchors[:, 2:]
    boxes, scores = np.concatenate([centres - sizes / 2, centres + sizes / 2], 1), scores[0, :, 1:]
    most, each, threshold = (options[k] for k in ["max_detections", "max_classes_per_detection", "nms_score_threshold"])
    if options.get("use_regular_nms"):
        per_class = options["detections_per_class"]
        found = [(i, c) for c in range(3) for i in suppress(boxes, scores[:, c], threshold, per_class)]
        found = sorted(found, key=lambda pair: -scores[pair])[:most]
    else:
        kept = suppress(boxes, scores.max(1), threshold, most)
        found = [(i, c) for i in kept for c in np.argsort(-scores[i], kind="stable")[:each]]
    rows = np.zeros((1, most * each, 6), f32)
    rows[0, : len(found)] = [[*boxes[i], c, scores[i, c]] for i, c in found]
    return [rows[..., :4], rows[..., 4], rows[..., 5], f32([len(found) // each])]


def post_process(name, dtype=None, **changes):
    builder, options = Builder(dtype, False, None), DETECTION | changes
    tensors, values = zip(*map(builder.add, [ENCODINGS, SCORES, Weights(ANCHORS)]), strict=True)
    outputs = [builder.model.output([]) for _ in range(4)]
    builder.model.step("TFLite_Detection_PostProcess", tensors, outputs, flexbuffer(options))
    CASES.append(Case(f"TFLite_Detection_PostProcess-{name}", builder.model, builder.inputs, detect(*values, options)))


post_process("fast")
post_process("uint8", "uint8", use_regular_nms=False)
post_process("two-classes", max_classes_per_detection=2)
post_process("regular", use_regular_nms=True, detections_per_class=3)
post_process("few", use_regular_nms=True, detections_per_class=100, nms_score_threshold=0.97)


def select(boxes, scores, most, *_):
    kept = suppress(boxes, scores, 0.6, most)
    padding = (0, most - len(kept))
    return [np.pad(kept, padding).astype(i32), np.pad(scores[kept], padding), i32(len(kept))]


OPERANDS = [np.concatenate([ANCHORS[:, :2], ANCHORS[:, :2] + ANCHORS[:, 2:]], 1), SCORES[0, :, 0]]
case("NON_MAX_SUPPRESSION_V4", [*OPERANDS, 3, f32(0.3), f32(0.6)], lambda *operands: select(*operands)[::2])
case("NON_MAX_SUPPRESSION_V5", [*OPERANDS, 30, f32(0.3), f32(0.6), f32(0)], select)
