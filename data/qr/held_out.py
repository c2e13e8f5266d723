# SPDX-License-Identifier: LGPL-2.1-or-later
"""Webcam-sized scenes for scoring the detector.

Shares no code with the training scenes, and draws with other libraries (Pillow and qrcode).
"""

import io
import math
import random
from dataclasses import dataclass

import numpy as np
import qrcode
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

WIDTH, HEIGHT = 640, 480
FACE = 300  # the side of a code on its sheet, before projection
Point = tuple[float, float]


@dataclass
class Scene:
    picture: Image.Image
    codes: list[list[Point]]  # corners, clockwise


def _tint(dice: random.Random, low: int = 0, high: int = 255) -> tuple[int, ...]:
    return tuple(dice.randint(low, high) for _ in range(3))


def _prose(dice: random.Random, count: int) -> str:
    return " ".join("".join(dice.choices("etaoinshrdlucmfwypEHTM047", k=dice.randint(2, 8))) for _ in range(count))


def _room(dice: random.Random) -> Image.Image:
    """A shaded wall with furniture, blinds, a fractal poster and signs."""
    wall = Image.linear_gradient("L").rotate(dice.choice([0, 90, 180, 270])).resize((WIDTH, HEIGHT))
    room = ImageOps.colorize(wall, _tint(dice, 20, 140), _tint(dice, 120, 250))
    poster = Image.effect_mandelbrot((260, 200), (-0.8, 0.05, dice.uniform(-0.74, -0.4), 0.3), 60)
    room.paste(
        ImageOps.colorize(poster, _tint(dice), _tint(dice)),
        (dice.randint(-50, 500), dice.randint(-50, 350)),
    )
    pen = ImageDraw.Draw(room)
    for _ in range(dice.randint(5, 30)):
        x, y = dice.randint(-40, WIDTH), dice.randint(-40, HEIGHT)
        box = (x, y, x + dice.randint(10, 220), y + dice.randint(10, 220))
        match dice.choice(["box", "round", "blinds", "sign"]):
            case "box":
                pen.rectangle(box, _tint(dice), _tint(dice, 0, 80), dice.randint(0, 8))
            case "round":
                pen.ellipse(box, _tint(dice))
            case "blinds":
                for row in range(y, box[3], dice.randint(6, 16)):
                    pen.line((x, row, box[2], row), (40, 40, 40), 3)
            case "sign":
                pen.text(
                    (x, y),
                    _prose(dice, 3),
                    _tint(dice),
                    ImageFont.load_default(dice.randint(12, 48)),
                )
    return room


def _qr_face(dice: random.Random) -> Image.Image:
    payload = dice.choice(["https://example.org/", "WIFI:T:WPA;S:", "tel:+", ""]) + _prose(dice, dice.randint(1, 7))
    symbol = qrcode.QRCode(error_correction=dice.randrange(4), border=0, box_size=4)
    symbol.add_data(payload)
    return symbol.make_image().get_image().convert("L")


def _decoy_face(dice: random.Random) -> Image.Image:
    kind, count = dice.choice(["blocks", "chess", "bars", "text"]), dice.randint(12, 33)
    if kind == "text":
        page = Image.new("L", (FACE, FACE), 255)
        lines = "\n".join(_prose(dice, 12) for _ in range(25))
        ImageDraw.Draw(page).text((0, 0), lines, 0, ImageFont.load_default(count))
        return page
    if kind == "chess":
        cells = [[(x + y) % 2 for x in range(count // 2)] for y in range(count // 2)]
    elif kind == "bars":
        cells = [dice.choices([0, 1], k=2 * count)]
    else:
        cells = [dice.choices([0, 1], k=count) for _ in range(count)]
    return Image.fromarray(np.array(cells, np.uint8) * 255)


def _sheet(dice: random.Random, face: Image.Image) -> Image.Image:
    """The face in the middle of a phone or a piece of paper."""
    is_phone = dice.random() < 0.5
    width, height = (420, 760) if is_phone else (dice.randint(350, 520), dice.randint(350, 600))
    ink, paper = _tint(dice, 0, 70), _tint(dice, 205, 255)
    sheet = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(sheet)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 50 * is_phone, paper, (15, 15, 18), 22 * is_phone)
    pen.text((50, height / 2 + FACE * 0.62), _prose(dice, 3), ink, ImageFont.load_default(26))
    printed = ImageOps.colorize(face.resize((FACE, FACE), Image.Resampling.NEAREST), ink, paper)
    sheet.paste(printed, ((width - FACE) // 2, (height - FACE) // 2))
    return sheet


def _hold_up(
    dice: random.Random,
    room: Image.Image,
    sheet: Image.Image,
    centre: Point,
    side: float,
) -> list[Point]:
    """Pastes the sheet turned and foreshortened, and returns the corners of its face."""
    angle = dice.uniform(0, math.tau) if dice.random() < 0.5 else dice.uniform(-0.3, 0.3)
    cos, sin = math.cos(angle) * side / FACE, math.sin(angle) * side / FACE
    slant = [
        [dice.uniform(0.75, 1), dice.uniform(-0.12, 0.12), 0],
        [0, dice.uniform(0.75, 1), 0],
    ]
    forward = (
        np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0, 0, 1]])
        @ np.array(
            [
                *slant,
                [dice.uniform(-0.2, 0.2) / FACE, dice.uniform(-0.2, 0.2) / FACE, 1],
            ]
        )
        @ np.array([[1, 0, -sheet.width / 2], [0, 1, -sheet.height / 2], [0, 0, 1]])
    )
    backward = np.linalg.inv(forward)
    lens = sheet.filter(ImageFilter.BoxBlur(FACE / side / 3))
    coefficients = (backward / backward[2, 2]).flatten()[:8].tolist()
    layer = lens.transform(room.size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR)
    room.paste(layer, mask=layer)
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    corners = [forward @ ((sheet.width + x * FACE) / 2, (sheet.height + y * FACE) / 2, 1) for x, y in signs]
    return [(x / w, y / w) for x, y, w in corners]


def _through_webcam(dice: random.Random, room: Image.Image) -> Image.Image:
    vignette = Image.radial_gradient("L").resize(room.size).point(lambda value: value // 2)
    room.paste((0, 0, 0), mask=vignette)
    room = ImageEnhance.Contrast(room).enhance(dice.uniform(0.6, 1.1))
    room = ImageEnhance.Brightness(room).enhance(dice.uniform(0.55, 1.4))
    room = room.filter(ImageFilter.GaussianBlur(dice.uniform(0, 1.4)))
    grain = np.random.default_rng(dice.getrandbits(32)).normal(0, dice.uniform(1, 9), (HEIGHT, WIDTH, 3))
    stream = io.BytesIO()
    noisy = Image.fromarray((np.asarray(room) + grain).clip(0, 255).astype(np.uint8))
    noisy.save(stream, "JPEG", quality=dice.randint(45, 90))
    return Image.open(stream).convert("RGB")


def make_scene(index: int, photo: Image.Image | None = None) -> Scene:
    """One large sheet or two small ones, each a code or a decoy, in a drawn room or on a photo."""
    dice = random.Random(index)
    room = ImageOps.fit(photo.convert("RGB"), (WIDTH, HEIGHT)) if photo else _room(dice)
    if dice.random() < 0.5:
        side = dice.uniform(100, 300)
        edge = side * 0.72
        spots = [
            (
                (dice.uniform(edge, WIDTH - edge), dice.uniform(edge, HEIGHT - edge)),
                side,
            )
        ]
    else:
        spots = [((x + dice.uniform(-30, 30), dice.uniform(110, 370)), dice.uniform(70, 140)) for x in (140, 500)]
    codes = []
    for centre, side in spots:
        is_code = dice.random() < 0.6
        corners = _hold_up(
            dice,
            room,
            _sheet(dice, _qr_face(dice) if is_code else _decoy_face(dice)),
            centre,
            side,
        )
        if is_code:
            codes.append(corners)
    return Scene(_through_webcam(dice, room), codes)
