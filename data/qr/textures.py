# SPDX-License-Identifier: LGPL-2.1-or-later
"""Flat pictures that training scenes are made of: codes, look-alikes and backgrounds."""

import string

import cv2
import numpy as np
import segno
from numpy.random import Generator
from numpy.typing import NDArray

Picture = NDArray[np.uint8]

MODULE = 6  # pixels a module in a flat picture


def words(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list(string.ascii_letters + string.digits + "    ./"), length))


def colour(rng: Generator) -> list[float]:
    """Mostly dull colours, as in a room."""
    return [
        *map(
            float,
            np.clip(rng.uniform(0, 255) + rng.normal(0, rng.choice([8, 25, 70]), 3), 0, 255),
        )
    ]


def _draw_modules(rng: Generator, dark: NDArray[np.bool_]) -> Picture:
    """Draws a grid with square or rounded modules, and sometimes a logo. Paper is 255."""
    picture = np.kron(~dark, np.full((MODULE, MODULE), 255)).astype(np.uint8)
    if rng.random() < 0.15:
        picture = ((cv2.GaussianBlur(picture, (0, 0), 2) > rng.uniform(80, 128)) * 255).astype(np.uint8)
    if rng.random() < 0.15:
        middle, radius = len(picture) // 2, int(len(picture) * rng.uniform(0.08, 0.15))
        picture[middle - radius : middle + radius, middle - radius : middle + radius] = 255
        cv2.circle(picture, (middle, middle), int(radius * 0.8), [rng.uniform(0, 180)], -1)
    return picture


def code(rng: Generator) -> Picture:
    """A QR code with no quiet zone."""
    version = int(rng.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 10]))
    text = words(rng, int(rng.integers(3, 4 + 13 * version)))
    symbol = segno.make_qr(text, version=version, mask=int(rng.integers(8)))
    return _draw_modules(rng, np.array(symbol.matrix, dtype=bool))


def block_grid(rng: Generator) -> Picture:
    """All of a QR code's texture, without its finder patterns."""
    size = int(rng.integers(10, 42))
    dark = rng.random((size, size)) < rng.uniform(0.42, 0.58)
    if rng.random() < 0.25:  # the solid and dotted edges of a Data Matrix
        dark[0] = dark[:, -1] = np.arange(size) % 2 == 0
        dark[-1] = dark[:, 0] = True
    return _draw_modules(rng, dark)


def checkerboard(rng: Generator) -> Picture:
    size = int(rng.integers(3, 26))
    board = (np.indices((size, size)).sum(0) % 2 * 255).astype(np.uint8)
    return np.kron(board, np.ones((160 // size,) * 2)).astype(np.uint8)


def barcode(rng: Generator) -> Picture:
    bars = rng.random((int(rng.choice([1, 1, 1, 12])), int(rng.integers(30, 90)))) < 0.5
    return np.kron(bars, np.full((144 // len(bars), 3), 255)).astype(np.uint8)


def text(rng: Generator) -> Picture:
    picture = np.full((200, 200), 255, np.uint8)
    scale, font = rng.uniform(0.3, 1.4), int(rng.integers(8))
    weight = int(rng.integers(1, int(2 + 2 * scale)))
    for y in range(10, 220, int(scale * rng.uniform(22, 36))):
        cv2.putText(picture, words(rng, 40), (0, y), font, scale, [0], weight, cv2.LINE_AA)
    return picture


def tiles(rng: Generator) -> Picture:
    """Windows, keys and icons: rows of squares, some nested like finder patterns."""
    picture = np.full((180, 180), 255, np.uint8)
    step = 180 // int(rng.integers(1, 10))
    gap, rings, share = (
        int(step * rng.uniform(0.04, 0.2)),
        rng.integers(1, 4),
        rng.uniform(0.6, 1.3),
    )
    for y, x in np.ndindex(180 // step, 180 // step):
        for ring in range(rings if rng.random() < share else 0):
            inset = gap + ring * (step - 2 * gap) // 7
            picture[
                y * step + inset : (y + 1) * step - inset,
                x * step + inset : (x + 1) * step - inset,
            ] = ring % 2 * 255
    return picture


def blotches(rng: Generator) -> Picture:
    field = cv2.GaussianBlur(rng.normal(size=(160, 160)), (0, 0), rng.uniform(1.2, 6))
    return np.clip(128 + field / field.std() * rng.uniform(60, 500), 0, 255).astype(np.uint8)


def look_alike(rng: Generator) -> Picture:
    makers = [block_grid] * 6 + [checkerboard, barcode, text, text, tiles, blotches]
    return makers[rng.integers(len(makers))](rng)


def _clouds(rng: Generator, size: int) -> NDArray[np.float32]:
    field = np.zeros((size, size, 3), np.float32)
    decay = rng.uniform(0.5, 1.1)
    for octave in range(1, 9):
        noise = rng.normal(size=(2**octave, 2**octave, 1)) + rng.normal(0, 0.3, (2**octave, 2**octave, 3))
        field += cv2.resize(noise.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC) * decay**octave
    return field / field.std()


def background(rng: Generator, size: int = 512) -> Picture:
    """Shapes of all sizes that hide each other, which gives the statistics of a photograph."""
    picture = np.full((size, size, 3), colour(rng), np.uint8)
    for _ in range(int(2 ** rng.uniform(2, 11))):
        centre = rng.integers(0, size, 2)
        radius = int(min(rng.uniform(2, 14) / rng.uniform(0.01, 1), 200))
        points = (centre + rng.integers(-radius, radius + 1, (4, 2))).tolist()
        match rng.integers(4):
            case 0:
                axes = (radius, int(radius * rng.uniform(0.2, 1)))
                cv2.ellipse(
                    picture,
                    centre.tolist(),
                    axes,
                    rng.uniform(0, 180),
                    0,
                    360,
                    colour(rng),
                    -1,
                    cv2.LINE_AA,
                )
            case 1:
                cv2.rectangle(
                    picture,
                    points[0],
                    points[1],
                    colour(rng),
                    int(rng.choice([-1, -1, 2, 5])),
                )
            case 2:
                cv2.fillPoly(picture, [np.array(points)], colour(rng), cv2.LINE_AA)
            case _:
                cv2.line(
                    picture,
                    points[0],
                    points[1],
                    colour(rng),
                    int(rng.integers(1, 6)),
                    cv2.LINE_AA,
                )
    if rng.random() < 0.2:
        height, width = rng.integers(150, size + 1, 2)
        picture[:height, :width] = np.tile(look_alike(rng), (9, 9))[:height, :width, None]
    return np.clip(picture + _clouds(rng, size) * rng.uniform(2, 45), 0, 255).astype(np.uint8)
