# SPDX-License-Identifier: LGPL-2.1-or-later
"""Scores the QR code detector on scenes that it was not trained on.

    evaluate.py scenes DIR        writes DIR/0000.png... and DIR/truth.json
    evaluate.py model DIR MODEL   scores MODEL under ONNX Runtime
    evaluate.py log DIR LOG       scores what nnlog wrote for those pictures

Scoring fails if precision or recall is under 0.9.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from held_out import make_scene
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float64]

REQUIRED = 0.9
MATCH_IOU = 0.5
SUPPRESSION_IOU = 0.7  # the usual default for this output layout


@dataclass
class Detection:
    score: float
    box: Array  # [[left, top], [right, bottom]]
    corners: Array


def iou(a: Array, b: Array) -> float:
    shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(min=0).prod()
    return float(shared / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - shared))


def write_scenes(folder: Path, count: int, photos: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    truth = []
    for index in range(count):
        scene = make_scene(index, Image.open(photos[index % len(photos)]) if photos else None)
        scene.picture.save(folder / f"{index:04}.png", compress_level=1)
        truth.append(scene.codes)
    (folder / "truth.json").write_text(json.dumps(truth))


def decode(rows: Array, offset: Array, scale: float) -> list[Detection]:
    kept: list[Detection] = []
    for row in sorted(rows, key=lambda row: -row[4]):
        box = (np.array([row[:2] - row[2:4] / 2, row[:2] + row[2:4] / 2]) - offset) / scale
        if all(iou(box, other.box) <= SUPPRESSION_IOU for other in kept):
            kept.append(Detection(row[4], box, (row[5:].reshape(4, 3)[:, :2] - offset) / scale))
    return kept


def run_model(model: Path, pictures: list[Path]) -> list[list[Detection]]:
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    size = session.get_inputs()[0].shape[2]
    threshold = float(session.get_modelmeta().custom_metadata_map["nnfilter.threshold"])
    found = []
    for path in pictures:
        picture = Image.open(path).convert("RGB")
        scale = size / max(picture.size)
        width, height = (round(side * scale) for side in picture.size)
        left, top = (size - width) // 2, (size - height) // 2
        # transform() samples like a GPU, with no antialiasing.
        small = picture.transform(
            (width, height),
            Image.Transform.EXTENT,
            (0, 0, *picture.size),
            Image.Resampling.BILINEAR,
        )
        canvas = Image.new("RGB", (size, size), (114, 114, 114))
        canvas.paste(small, (left, top))
        (output,) = session.run(
            None,
            {"images": np.asarray(canvas, np.float32).transpose(2, 0, 1)[None] / 255},
        )
        rows = output[0].T
        found.append(decode(rows[rows[:, 4] > threshold], np.array([left, top]), scale))
    return found


def read_log(log: Path, count: int) -> list[list[Detection]]:
    frames = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    if len(frames) != count:
        sys.exit(f"{log} has {len(frames)} frames, but there are {count} scenes")
    return [
        [
            Detection(
                item["score"],
                np.reshape(item["box"], (2, 2)).cumsum(0),
                np.array(item["keypoints"])[:, :2],
            )
            for item in frame["objects"]
        ]
        for frame in frames
    ]


def corner_error(found: Array, truth: Array) -> float:
    """The corners' mean distance from the truth, over the code's side, whichever corner is first."""
    distance = min(np.linalg.norm(np.roll(found, turn, 0) - truth, axis=1).mean() for turn in range(4))
    return float(distance / np.linalg.norm(truth - np.roll(truth, 1, 0), axis=1).mean())


def report(found: list[list[Detection]], truth: list[list[Array]]) -> bool:
    overlaps, errors = [], []
    for detections, codes in zip(found, truth, strict=True):
        unmatched = list(codes)
        for detection in sorted(detections, key=lambda detection: -detection.score):
            fits = [iou(detection.box, np.array([code.min(0), code.max(0)])) for code in unmatched]
            if fits and max(fits) >= MATCH_IOU:
                overlaps.append(max(fits))
                errors.append(corner_error(detection.corners, unmatched.pop(int(np.argmax(fits)))))
    total = sum(map(len, truth))
    precision, recall = (
        len(overlaps) / max(sum(map(len, found)), 1),
        len(overlaps) / max(total, 1),
    )
    print(f"{len(truth)} scenes, {total} codes: precision {precision:.3f}, recall {recall:.3f}")
    if overlaps:
        print(f"median IoU {np.median(overlaps):.3f}, median corner error {np.median(errors):.1%} of the side")
    return min(precision, recall) >= REQUIRED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    scenes, model, log = (commands.add_parser(name) for name in ("scenes", "model", "log"))
    for command in (scenes, model, log):
        command.add_argument("dir", type=Path)
    scenes.add_argument("--count", type=int, default=500)
    scenes.add_argument(
        "--photos",
        type=Path,
        nargs="+",
        default=[],
        help="backgrounds, in place of drawn rooms",
    )
    model.add_argument("model", type=Path)
    log.add_argument("log", type=Path)
    args = parser.parse_args()

    if args.command == "scenes":
        write_scenes(args.dir, args.count, args.photos)
        return 0
    truth = [[np.array(code) for code in codes] for codes in json.loads((args.dir / "truth.json").read_text())]
    if args.command == "log":
        found = read_log(args.log, len(truth))
    else:
        found = run_model(args.model, [args.dir / f"{index:04}.png" for index in range(len(truth))])
    return 0 if report(found, truth) else 1


if __name__ == "__main__":
    sys.exit(main())
