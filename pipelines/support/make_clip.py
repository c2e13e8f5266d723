#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes the demo's clip, parcels with QR codes on two conveyor belts, and its ground truth."""

import argparse
import json
import math
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import qrcode
from PIL import Image, ImageChops, ImageDraw, ImageFilter

WIDTH, HEIGHT, RATE = 960, 540, 30
BELT_HEIGHT = 236
SLAT = 48
FINE = 3  # parcels are drawn this many times larger, then reduced
SPRITE = 360

Point = tuple[float, float]


@dataclass(frozen=True)
class Belt:
    top: int
    speed: int  # pixels a frame


@dataclass(frozen=True)
class Parcel:
    belt: Belt
    start: int
    size: tuple[int, int]
    angle: float
    color: tuple[int, int, int]
    code_side: int  # 0 gives a bar code, which the detector must pass over

    def centre(self, frame: int) -> tuple[int, int]:
        return self.start + self.belt.speed * frame, self.belt.top + BELT_HEIGHT // 2

    def code_left(self) -> float:
        return self.size[0] / 2 - self.code_side - 26

    def corners(self, frame: int) -> list[Point]:
        """The code's corners in the frame, clockwise from its own top left."""
        x, y = self.centre(frame)
        left, half = self.code_left(), self.code_side / 2
        right = left + self.code_side
        cos, sin = (f(math.radians(self.angle)) for f in (math.cos, math.sin))
        square = [(left, -half), (right, -half), (right, half), (left, half)]
        return [(x + u * cos + v * sin, y - u * sin + v * cos) for u, v in square]


UPPER, LOWER = Belt(22, 4), Belt(282, -3)
PARCELS = [
    Parcel(UPPER, 540, (262, 178), 7, (198, 156, 106), 120),
    Parcel(UPPER, 200, (250, 184), -9, (214, 178, 130), 126),
    Parcel(UPPER, -170, (270, 176), 4, (184, 140, 94), 116),
    Parcel(LOWER, 290, (256, 182), 186, (92, 132, 178), 122),
    Parcel(LOWER, 610, (226, 160), -6, (206, 166, 116), 0),
    Parcel(LOWER, 930, (266, 180), 10, (222, 214, 200), 120),
]


def grain(image: Image.Image, strength: int, seed: int) -> Image.Image:
    noise = random.Random(seed).randbytes(image.width * image.height)
    shade = Image.frombytes("L", image.size, noise)
    shade = shade.point(lambda value: 255 - value * strength // 255)
    return ImageChops.multiply(image, shade.convert(image.mode))


def draw_label(face: Image.Image, parcel: Parcel, number: int) -> None:
    draw = ImageDraw.Draw(face)
    side = (parcel.code_side or 96) * FINE
    left = face.width - side - 26 * FINE
    top = (face.height - side) // 2
    margin = 14 * FINE
    paper = (left - margin, top - margin, left + side + margin, top + side + margin)
    draw.rounded_rectangle(paper, 4 * FINE, fill=(250, 249, 244))

    if parcel.code_side:
        code = qrcode.QRCode(border=0, box_size=1)
        # Short, so that a module keeps over two pixels in the detector's 448x448 input.
        code.add_data(f"PARCEL {number}")
        modules = code.make_image().convert("RGB")
        face.paste(modules.resize((side, side), Image.Resampling.NEAREST), (left, top))
        return
    bars = random.Random(number)
    for x in range(left, left + side, 2 * FINE):
        if bars.random() < 0.55:
            draw.rectangle((x, top, x + 2 * FINE, top + side), fill=(24, 24, 24))


def draw_parcel(parcel: Parcel, number: int) -> Image.Image:
    """The parcel over its shadow, centred on a transparent square."""
    width, height = (side * FINE for side in parcel.size)
    dark = tuple(channel * 3 // 4 for channel in parcel.color)
    tape = tuple(min(channel + 22, 255) for channel in parcel.color)
    face = grain(Image.new("RGB", (width, height), parcel.color), 36, number)
    draw = ImageDraw.Draw(face)
    draw.rectangle((0, height // 2 - 16 * FINE, width, height // 2 + 16 * FINE), tape)
    draw.line((0, height // 2, width, height // 2), dark, FINE)
    for row, length in enumerate((56, 40, 48)):
        y = (18 + 10 * row) * FINE
        draw.line((16 * FINE, y, (16 + length) * FINE, y), dark, 4 * FINE)
    draw.rectangle((0, 0, width - 1, height - 1), outline=dark, width=2 * FINE)
    draw_label(face, parcel, number)

    box = Image.new("RGBA", (SPRITE * FINE, SPRITE * FINE))
    box.paste(face, ((box.width - width) // 2, (box.height - height) // 2))
    box = box.rotate(parcel.angle, Image.Resampling.BILINEAR).reduce(FINE)
    shadow = ImageChops.offset(box.getchannel("A"), 7, 9)
    sprite = Image.new("RGBA", box.size)
    sprite.putalpha(shadow.filter(ImageFilter.GaussianBlur(7)).point(lambda a: a * 0.7))
    return Image.alpha_composite(sprite, box)


def draw_slats() -> Image.Image:
    slats = Image.new("RGB", (WIDTH + SLAT, BELT_HEIGHT), (58, 63, 72))
    draw = ImageDraw.Draw(slats)
    for x in range(0, slats.width, SLAT):
        draw.rectangle((x, 0, x + 2, BELT_HEIGHT), (36, 39, 46))
        draw.line((x + 3, 0, x + 3, BELT_HEIGHT), (76, 82, 92))
    return slats


def draw_rails() -> Image.Image:
    rails = grain(Image.new("RGB", (WIDTH, HEIGHT), (156, 163, 172)), 18, 0)
    draw = ImageDraw.Draw(rails)
    for belt in (UPPER, LOWER):
        draw.rectangle((0, belt.top - 3, WIDTH, belt.top + BELT_HEIGHT + 2), (30, 32, 38))
    for y in (9, HEIGHT // 2, HEIGHT - 10):
        for x in range(60, WIDTH, 120):
            draw.ellipse((x - 4, y - 4, x + 4, y + 4), (108, 114, 124), (84, 88, 96))
    return rails


def truth_of(frame: int) -> list[dict[str, object]]:
    """Each code that is at least partly in view; `whole` if all of it is."""
    codes: list[dict[str, object]] = []
    for number, parcel in enumerate(PARCELS):
        corners = parcel.corners(frame)
        xs, ys = zip(*corners, strict=True)
        left, right = max(min(xs), 0), min(max(xs), WIDTH)
        if parcel.code_side and left < right:
            box = [left, min(ys), right - left, max(ys) - min(ys)]
            whole = min(xs) >= 0 and max(xs) <= WIDTH
            codes.append({"id": number, "box": box, "corners": corners, "whole": whole})
    return codes


def write_clip(path: Path, frames: int) -> None:
    rails, slats = draw_rails(), draw_slats()
    sprites = [draw_parcel(parcel, number) for number, parcel in enumerate(PARCELS)]
    pipeline = (
        f"fdsrc blocksize=1048576 ! rawvideoparse format=rgb width={WIDTH} height={HEIGHT} "
        f"framerate={RATE}/1 ! videoconvert ! video/x-raw,format=I420,colorimetry=1:4:0:0 "
        "! jpegenc quality=90 ! avimux ! filesink"
    )
    command = ["gst-launch-1.0", "-q", *pipeline.split(), f"location={path}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for frame in range(frames):
            picture = rails.copy()
            for belt in (UPPER, LOWER):
                picture.paste(slats, (belt.speed * frame % SLAT - SLAT, belt.top))
            for parcel, sprite in zip(PARCELS, sprites, strict=True):
                x, y = parcel.centre(frame)
                picture.paste(sprite, (x - SPRITE // 2, y - SPRITE // 2), sprite)
            encoder.stdin.write(picture.tobytes())
    if encoder.returncode:
        raise SystemExit(f"could not write {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="the AVI file to write")
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--truth", type=Path, help="gets a list of codes for each frame")
    arguments = parser.parse_args()

    write_clip(arguments.clip, arguments.frames)
    if arguments.truth:
        truth = [truth_of(frame) for frame in range(arguments.frames)]
        arguments.truth.write_text(json.dumps(truth))


if __name__ == "__main__":
    main()
