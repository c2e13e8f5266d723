# SPDX-License-Identifier: LGPL-2.1-or-later
"""A chequered picture with chequered things on it, and models that find the red one exactly."""

import atexit
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser

WIDTH, HEIGHT = 480, 320
RED, BLUE = 0, 2

FOLDER = tempfile.TemporaryDirectory()
atexit.register(FOLDER.cleanup)

RED_MAP = """
    zero = Constant <value = int64[1] {0}> ()
    one = Constant <value = int64[1] {1}> ()
    half = Constant <value = float {0.5}> ()
    r = Gather <axis = 1> (x, zero)
    g = Gather <axis = 1> (x, one)
    redness = Sub (r, g)
    is_red = Greater (redness, half)
    red = Cast <to = 1> (is_red)
"""
RED_BOX = """
    columns = ReduceMax <axes = [1, 2], keepdims = 0> (red)
    rows = ReduceMax <axes = [1, 3], keepdims = 0> (red)
    left = ArgMax <axis = 1> (columns)
    top = ArgMax <axis = 1> (rows)
    last_x = ArgMax <axis = 1, select_last_index = 1> (columns)
    last_y = ArgMax <axis = 1, select_last_index = 1> (rows)
    right = Add (last_x, one)
    bottom = Add (last_y, one)
    corners = Concat <axis = 1> (left, top, right, bottom)
    boxes = Cast <to = 1> (corners)
    found = ReduceMax <axes = [1], keepdims = 0> (rows)
"""
BOXES = "float[1,4] boxes, float[1] scores"


def element(name, outputs, body, inputs="float[1,3,h,w] x", **metadata):
    """An nnfilter with that model."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> g ({inputs}) => ({outputs}) {{{body}}}')
    onnx.helper.set_model_props(model, {f"nnfilter.{key}": value for key, value in {"std": "255", **metadata}.items()})
    path = Path(FOLDER.name) / f"{name}.onnx"
    path.write_bytes(model.SerializeToString())
    return f"nnfilter backend=cpu model={path}"


def detector(name, score="scores = Identity (found)", **metadata):
    return element(name, BOXES, RED_MAP + RED_BOX + score, family="boxes", **metadata)


def constant(name, boxes, scores=None, family="boxes"):
    """Finds these x1, y1, x2, y2 in any picture."""
    count = len(boxes)
    body = f"""
        peak = ReduceMax <keepdims = 0> (x)
        nothing = Sub (peak, peak)
        b = Constant <value = float[{count},4] {{{",".join(f"{at:.1f}" for at in np.ravel(boxes))}}}> ()
        s = Constant <value = float[{count}] {{{",".join(map(str, scores or [0.9] * count))}}}> ()
        boxes = Add (b, nothing)
        scores = Add (s, nothing)
    """
    return element(name, f"float[{count},4] boxes, float[{count}] scores", body, family=family, labels="face")


FACES = detector("faces", labels="face")
PLATES = detector("plates", labels="plate") + " inference-region=objects input-width=60 input-height=60"
MASK = element("mask", "float[1,1,h,w] red", RED_MAP, family="mask", activation="none")
SEGMENTS = element(
    "segments",
    "float[1,2,h,w] y",
    RED_MAP + "rest = Sub (half, red) y = Concat <axis = 1> (rest, red)",
    family="segmentation",
)
CLASSIFIER = element(
    "classifier", "float[1,3] y", "p = GlobalAveragePool (x) y = Flatten (p)", family="classifier", activation="none"
)


def scene(*things, width=WIDTH, height=HEIGHT):
    """Each thing is x, y, width, height and perhaps a colour."""
    y, x = np.mgrid[:height, :width]
    picture = np.full((height, width, 4), 255, np.uint8)
    picture[..., :3] = np.where((x + y) % 2, 100, 20)[..., None]
    for left, top, across, down, *color in things:
        picture[top : top + down, left : left + across, color[0] if color else RED] += 150
    return picture


def sharpness(picture, box=None):
    """The share of that part's pixels in which the chequers show."""
    x, y, width, height = (round(at) for at in box[:4]) if box else (0, 0, picture.shape[1], picture.shape[0])
    green = picture[y : y + height, x : x + width, 1].astype(int)
    return np.mean(np.abs(green[:, 2:] - 2 * green[:, 1:-1] + green[:, :-2]) > 100)


def is_black(picture):
    return not picture[..., :3].any()


# How a picture is stored so that a player, following that tag, shows it upright.
STORED = {
    "rotate-0": lambda picture: picture,
    "rotate-90": lambda picture: np.rot90(picture, 1),
    "rotate-180": lambda picture: np.rot90(picture, 2),
    "rotate-270": lambda picture: np.rot90(picture, 3),
    "flip-rotate-0": lambda picture: picture[:, ::-1],
    "flip-rotate-90": lambda picture: np.rot90(picture, 3)[::-1],
    "flip-rotate-180": lambda picture: picture[::-1],
    "flip-rotate-270": lambda picture: np.rot90(picture, 1)[::-1],
}


def red_box(picture):
    y, x = np.nonzero(picture[..., 0].astype(int) - picture[..., 1] > 100)
    return [x.min(), y.min(), x.max() + 1 - x.min(), y.max() + 1 - y.min()]


def cells_of(mask):
    return np.repeat(mask["runs"][::2], mask["runs"][1::2]).reshape(mask["height"], mask["width"])
