# SPDX-License-Identifier: LGPL-2.1-or-later
"""Print, in many typefaces and scripts. Small print is what is most easily taken for a code."""

import string
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from fields import SIZE, Picture, picture, spread
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

FONTS = Path("/usr/share/fonts")
LATIN = ["dejavu", "liberation*", "urw-base35", "urw-base35", "league-spartan", "comic-neue", "lobster"]  # folders
LOWER, UPPER = string.ascii_lowercase + "aeeiotnrs", string.ascii_uppercase + "AEEIOTNRS"
ALPHABETS = [LOWER + "BMST.,", LOWER, UPPER, UPPER, UPPER + string.digits * 2 + "./:-", string.digits]
KANA, HAN, HANGUL = range(0x3041, 0x3094), range(0x4E00, 0x9FA0, 7), range(0xAC00, 0xD7A0, 28)
HEIGHT, LENGTH = 32, 1280  # of a line
LINES = 500


def words(rng: Generator, length: int) -> str:
    letters = [string.ascii_lowercase + "aeeiot", string.ascii_letters + string.digits + "./", string.digits]
    return "".join(rng.choice(list(letters[rng.choice(3, p=[0.5, 0.4, 0.1])] + "    "), length))


@cache
def _fonts(folder: str) -> list[ImageFont.FreeTypeFont]:
    files = sorted(FONTS.glob(f"*type/{folder}/*.[ot]tf"))
    if not files:
        raise FileNotFoundError(f"no {folder} fonts in {FONTS}: install those that data/README.md lists")
    return [ImageFont.truetype(file, 40, layout_engine=ImageFont.Layout.BASIC) for file in files]


def _typeface(rng: Generator) -> tuple[ImageFont.FreeTypeFont, list[str]]:
    """A font, and letters that it has."""
    if rng.random() < 0.22:
        return _fonts("droid")[0], list(map(chr, [*HAN, *list(KANA) * int(rng.choice([0, 30]))]))
    fonts = _fonts(LATIN[rng.integers(len(LATIN))])
    return fonts[rng.integers(len(fonts))], list(ALPHABETS[rng.integers(len(ALPHABETS))] + " " * 4)


@cache
def _line(seed: int) -> Picture:
    """Letters are slow to draw, so all paragraphs are cut from a few hundred long lines."""
    rng = np.random.default_rng(seed)
    (font, alphabet), outline = _typeface(rng), int(rng.choice([0, 0, 0, 1, 2]))
    letters = "".join(rng.choice(alphabet, 45 if len(alphabet) > 100 else 70))
    left, top, right, bottom = map(int, font.getbbox(letters, stroke_width=outline))
    row = Image.new("L", (right - left + 1, bottom - top + 1), 255)
    shade = 255 if outline == 2 and rng.random() < 0.3 else 0
    ImageDraw.Draw(row).text((-left, -top), letters, shade, font, stroke_width=outline, stroke_fill=0)
    return picture(cv2.resize(np.array(row), (LENGTH, HEIGHT), interpolation=cv2.INTER_AREA))


def paragraph(rng: Generator, rows: int, aspect: float) -> Picture:
    """So many lines, in a block that will be shown this much wider than high."""
    pitch = int(HEIGHT * spread(rng, 1.02, 1.6))
    width = int(np.clip(rows * pitch * aspect * spread(rng, 0.6, 1.3), HEIGHT, LENGTH - 1))
    flat = np.full((rows * pitch, width), 255, np.uint8)
    raggedness, indent, variety = rng.uniform(-0.5, 0.7), rng.integers(2) / 2, rng.uniform(-0.3, 0.6)
    line = _line(int(rng.integers(LINES)))
    for top in range(0, len(flat), pitch):
        if rng.random() < variety:
            line = _line(int(rng.integers(LINES)))
        length = int(width * min(1 - raggedness * rng.random(), 1))
        left, start = int((width - length) * indent), rng.integers(LENGTH - length)
        flat[top : top + HEIGHT, left : left + length] = line[:, start : start + length]
    return flat[: len(flat) - pitch + HEIGHT]


def text(rng: Generator) -> Picture:
    """A page of paragraphs of several sizes."""
    heights = np.diff([0, *np.sort(rng.choice(np.arange(32, SIZE, 32), rng.integers(4), False)), SIZE]).tolist()
    blocks = [paragraph(rng, int(height / spread(rng, 9, 90)) + 1, SIZE / height) for height in heights]
    rows = zip(blocks, heights, strict=True)
    return np.vstack([cv2.resize(block, (SIZE, height), interpolation=cv2.INTER_AREA) for block, height in rows])


def sign(rng: Generator) -> Picture:
    """Lines of letters that fill their plate, sometimes outlined or framed."""
    lines, letters = int(spread(rng, 1, 7)), int(spread(rng, 2, 14))
    (font, alphabet), outline = _typeface(rng), int(rng.choice([0, 0, 1, 2, 3]))
    shade = 255 if outline > 1 and rng.random() < 0.4 else 0
    rows = []
    for _ in range(lines):
        line = "".join(rng.choice(alphabet, letters)).strip() or "o"
        left, top, right, bottom = map(int, font.getbbox(line, stroke_width=outline))
        row = Image.new("L", (right - left + 2, bottom - top + int(rng.integers(2, 12))), 255)
        ImageDraw.Draw(row).text((1 - left, 1 - top), line, shade, font, stroke_width=outline, stroke_fill=0)
        rows.append(cv2.resize(np.array(row), (SIZE, int(rng.integers(40, 90)))))
    flat = np.vstack(rows)
    if rng.random() < 0.3:
        flat = np.pad(np.pad(flat, rng.integers(5, 30), constant_values=255), rng.integers(4, 25))
    flat = picture(cv2.resize(flat, (SIZE, SIZE)))
    return 255 - flat if rng.random() < 0.3 else flat
