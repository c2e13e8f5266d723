# SPDX-License-Identifier: LGPL-2.1-or-later
"""Scores a QR code detector on photographs, through nnfilter and nndecode with only `model` set."""

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zxingcpp
from numpy.typing import NDArray
from PIL import Image

Points = NDArray[np.float64]  # rows of x and y

MATCH_IOU = 0.5


@dataclass(eq=False)
class Detection:
    box: Points  # top left and bottom right
    corners: Points


def detect(model: Path, picture: Path) -> list[Detection]:
    source = ["filesrc", f"location={picture}", "!", "decodebin", "!", "videoconvert"]
    rest = ["nnfilter", f"model={model}", "!", "nndecode", "!", "nnlog", "location=-", "!", "fakesink"]
    done = subprocess.run(["gst-launch-1.0", "-q", *source, "!", *rest], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise SystemExit(f"{picture}: the pipeline failed; if GStreamer cannot decode it, convert it to PNG")
    objects = json.loads(done.stdout)["objects"]
    return [Detection(np.reshape(one["box"], (2, 2)).cumsum(0), np.array(one["keypoints"])[:, :2]) for one in objects]


def labelled_codes(picture: Path) -> Points:
    """The corners in a .txt file beside the picture, in BoofCV's format."""
    return np.loadtxt(picture.with_suffix(".txt"), comments=["#", "SETS"]).reshape(-1, 4, 2)


def read_codes(picture: Path) -> Points:
    """The corners of those that ZXing-C++ can read."""
    read = zxingcpp.read_barcodes(Image.open(picture).convert("RGBA"), zxingcpp.BarcodeFormat.QRCode)
    places = [code.position for code in read]
    corners = [(at.top_left, at.top_right, at.bottom_right, at.bottom_left) for at in places]
    return np.array([[(corner.x, corner.y) for corner in code] for code in corners], np.float64)


def iou(a: Points, b: Points) -> float:
    shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(min=0).prod()
    return float(shared / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - shared))


def side_of(code: Points) -> float:
    return float(np.linalg.norm(code - np.roll(code, 1, 0), axis=1).mean())


def corner_error(found: Points, code: Points) -> float:
    """The corners' mean distance from the truth, over the code's side."""
    return float(np.linalg.norm(found[:, None] - code, axis=2).min(0).mean() / side_of(code))


def judge(found: list[Detection], codes: Points, smallest: float, errors: list[float]) -> Counter[str]:
    counts: Counter[str] = Counter()
    claimed = set()
    for code in codes:
        box = np.array([code.min(0), code.max(0)])
        on = [one for one in found if ((box[0] < one.box.mean(0)) & (one.box.mean(0) < box[1])).all()]
        claimed.update(on)
        if side_of(code) >= smallest:
            fits = [corner_error(one.corners, code) for one in on if iou(one.box, box) >= MATCH_IOU]
            errors += fits[:1]
            counts.update(codes=1, missed=int(not fits), doubled=int(len(on) > 1))
        else:
            counts.update(too_small=1)
    counts["stray"] = len(found) - len(claimed)
    return counts


def score_codes(model: Path, pictures: list[Path], truth: Callable[[Path], Points], smallest: float) -> None:
    total: Counter[str] = Counter()
    errors: list[float] = []
    for picture in pictures:
        codes = truth(picture)
        if len(codes) == 0:  # no box can be called right or wrong
            total.update(pictures_left_out=1)
            continue
        counts = judge(detect(model, picture), codes, smallest * max(Image.open(picture).size), errors)
        if counts["missed"] or counts["doubled"] or counts["stray"]:
            print(f"{picture}: {dict(+counts)}")
        total.update(counts)
    print(f"{len(pictures)} pictures: {dict(total)}")
    if errors:
        print(f"median corner error: {np.median(errors):.1%} of the code's side")


def score_empty(model: Path, pictures: list[Path]) -> None:
    fired = [picture for picture in pictures if detect(model, picture)]
    for picture in fired:
        print(f"{picture}: fires")
    print(f"{len(pictures)} pictures with no code: fires on {len(fired)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--labelled", type=Path, nargs="+", metavar="PICTURE", help="pictures with corners in a .txt")
    parser.add_argument("--codes", type=Path, nargs="+", metavar="PICTURE", help="pictures with a code, unlabelled")
    parser.add_argument("--empty", type=Path, nargs="+", metavar="PICTURE", help="pictures without")
    parser.add_argument("--smallest", type=float, default=0, help="skip codes under this share of the longer side")
    args = parser.parse_args()
    if args.labelled:
        score_codes(args.model, args.labelled, labelled_codes, args.smallest)
    if args.codes:
        score_codes(args.model, args.codes, read_codes, args.smallest)
    if args.empty:
        score_empty(args.model, args.empty)


if __name__ == "__main__":
    main()
