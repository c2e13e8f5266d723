# SPDX-License-Identifier: LGPL-2.1-or-later
"""Flat grey pictures with no QR code in them: fabrics, ornaments, clutter and other symbols. Paper is 255."""

import cv2
import numpy as np
import zxingcpp
from fields import SIZE, Picture, bent, clouds, picture, spread, waves
from lettering import sign, text, words
from nature import ground
from numpy.random import Generator
from numpy.typing import NDArray


def modules(rng: Generator, dark: NDArray[np.bool_]) -> Picture:
    """Draws a grid with square, rounded, dotted or smeared modules."""
    module = max(3, 400 // max(dark.shape))
    stamp = np.ones((module, module))
    style = rng.choice(["square", "rounded", "dots", "smeared"], p=[0.72, 0.08, 0.07, 0.13])
    if style == "dots":
        stamp = np.hypot(*(np.indices(stamp.shape) - (module - 1) / 2)) < module * rng.uniform(0.38, 0.62)
    flat = picture(255 - 255 * np.kron(dark, stamp))
    if style in ("rounded", "smeared"):
        level = 128 if style == "rounded" else rng.uniform(60, 195)
        flat = picture((cv2.GaussianBlur(flat, (0, 0), module * 0.33) > level) * 255)
    return flat


def block_grid(rng: Generator) -> NDArray[np.bool_]:
    """All of a QR code's texture, without its finder patterns."""
    size = int(spread(rng, 6, 90))
    dark = rng.random((size, size)) < rng.uniform(0.38, 0.6)
    return np.pad(dark, 1, constant_values=True) if size < 10 else dark  # a small one is a fiducial marker


def _symbol(rng: Generator, names: list[str], length: int) -> NDArray[np.bool_]:
    kind = getattr(zxingcpp.BarcodeFormat, rng.choice(names))
    return np.asarray(zxingcpp.create_barcode(words(rng, length), kind).to_image(add_quiet_zones=False)) == 0


def other_matrix(rng: Generator) -> NDArray[np.bool_]:
    return _symbol(rng, ["Aztec", "DataMatrix"], int(spread(rng, 3, 600)))


def mosaic(rng: Generator) -> Picture:
    return modules(rng, block_grid(rng))


def barcode(rng: Generator) -> Picture:
    bars = picture(~_symbol(rng, ["Code128", "PDF417"], int(spread(rng, 3, 40))) * 255)
    flat = text(rng)
    top, height = int(rng.choice([0, 60])), int(rng.uniform(0.4, 1) * (SIZE - 60))
    flat[top : top + height] = cv2.resize(bars, (SIZE, height), interpolation=cv2.INTER_AREA)
    return flat


def checkerboard(rng: Generator) -> Picture:
    size = int(spread(rng, 3, 40))
    return picture(np.kron(np.indices((size, size)).sum(0) % 2 * 255, np.ones((SIZE // size,) * 2)))


def ideographs(rng: Generator) -> Picture:
    """Squares of strokes and boxes, like Chinese print."""
    flat = np.full((SIZE, SIZE), 255, np.uint8)
    step = SIZE // int(spread(rng, 1, 24))
    weight = int(step * rng.uniform(0.03, 0.1)) + 1
    for cell in np.ndindex(SIZE // step, SIZE // step):
        for _ in range(rng.integers(3, 10)):
            start, end = ((np.array(cell) + rng.integers(1, 8, (2, 2)) / 8) * step).astype(int).tolist()
            end = [end, [start[0], end[1]], [end[0], start[1]]][rng.integers(3)]
            (cv2.rectangle if rng.random() < 0.6 else cv2.line)(flat, start, end, [0], weight, cv2.LINE_AA)
    return flat


def tiles(rng: Generator) -> Picture:
    """Windows, keys, icons and crosswords: rows of squares or discs, some nested like finder patterns."""
    flat = np.full((SIZE, SIZE), 255, np.uint8)
    step = SIZE // int(spread(rng, 1, 50))
    gap, rings, share = step * rng.uniform(0.03, 0.2), rng.choice([1, 1, 2, 3]), rng.uniform(0.3, 1.4)
    is_round, shades = rng.random() < 0.35, rng.choice([1, 200])
    for cell in np.ndindex(SIZE // step, SIZE // step):
        centre = ((np.array(cell) + 0.5) * step).astype(int)
        for ring in range(rings if rng.random() < share else 0):
            radius, shade = int((step / 2 - gap) * (1 - ring * 2 / 7)), [ring % 2 * 255 or int(rng.integers(shades))]
            if is_round:
                cv2.circle(flat, centre.tolist(), radius, shade, -1, cv2.LINE_AA)
            else:
                cv2.rectangle(flat, (centre - radius).tolist(), (centre + radius).tolist(), shade, -1)
    return flat


def blotches(rng: Generator) -> Picture:
    """Gravel, marbling and veins."""
    cells = spread(rng, 10, 200)
    field = waves(rng, int(cells)) + waves(rng, int(cells * 1.9)) * rng.uniform(0, 0.8)
    field = np.abs(field) - 0.5 if rng.random() < 0.3 else field + rng.normal(0, 0.4)
    return picture(128 + field * spread(rng, 40, 600))


def fabric(rng: Generator) -> Picture:
    """A motif that repeats, woven unevenly."""
    period = [int(spread(rng, 3, 40)) for _ in range(2)]
    motif = cv2.resize(rng.standard_normal(rng.integers(2, 6, 2)), period, interpolation=cv2.INTER_CUBIC)
    field = np.tile(motif / motif.std(), (SIZE // period[1] + 1, SIZE // period[0] + 1))[:SIZE, :SIZE]
    for shape in ((SIZE, 12), (12, SIZE), (SIZE // 2, SIZE // 2)):
        field = field + cv2.resize(rng.standard_normal(shape), (SIZE, SIZE)) * rng.exponential(0.4)
    return bent(rng, picture(128 + field * spread(rng, 30, 200)), rng.uniform(0, 0.01))


def clutter(rng: Generator) -> Picture:
    """Shapes of all sizes that hide each other, which gives the statistics of a photograph."""
    flat = np.full((SIZE, SIZE), rng.integers(256), np.uint8)
    kinds = rng.dirichlet([0.6] * 4)
    for _ in range(int(spread(rng, 4, 2500))):
        centre, shade = rng.integers(0, SIZE, 2), [rng.uniform(0, 255)]
        radius = int(min(rng.uniform(2, 10) / rng.uniform(0.01, 1), 150))
        points = (centre + rng.integers(-radius, radius + 1, (4, 2))).tolist()
        match rng.choice(4, p=kinds):
            case 0:
                axes = (radius, int(radius * rng.uniform(0.2, 1)))
                cv2.ellipse(flat, centre.tolist(), axes, rng.uniform(0, 180), 0, 360, shade, -1, cv2.LINE_AA)
            case 1:
                cv2.rectangle(flat, points[0], points[1], shade, int(rng.choice([-1, -1, 1, 2, 5])))
            case 2:
                cv2.fillPoly(flat, [np.array(points)], shade, cv2.LINE_AA)
            case _:
                cv2.line(flat, points[0], points[1], shade, int(rng.integers(1, 6)), cv2.LINE_AA)
    return picture(bent(rng, flat, rng.choice([0, 0.015])) + clouds(rng) * spread(rng, 2, 45))


def emblem(rng: Generator, strokes: int = 0) -> Picture:
    """A logo or an ornament: curls and rings, sometimes in a frame."""
    flat = np.full((SIZE, SIZE), 255, np.uint8)
    reach = 1 / np.sqrt(strokes / 8) if strokes else 1
    weight = spread(rng, 5, 30) * reach
    for _ in range(strokes or int(spread(rng, 2, 25))):
        centre = (SIZE / 2 + rng.uniform(-1, 1, 2) * SIZE * (0.5 if strokes else 0.27)).astype(int).tolist()
        axes = (rng.uniform(8, 100, 2) * reach).astype(int).tolist()
        thickness = -1 if rng.random() < 0.2 else int(weight * rng.uniform(0.5, 1.5)) + 1
        shade = [255 * int(rng.random() < 0.2)]
        cv2.ellipse(flat, centre, axes, rng.uniform(0, 360), 0, rng.uniform(90, 500), shade, thickness, cv2.LINE_AA)
    if not strokes and rng.random() < 0.3:
        cv2.rectangle(flat, (0, 0), (SIZE, SIZE), [0], int(3 * weight))
    return flat


def wallpaper(rng: Generator) -> Picture:
    return emblem(rng, int(spread(rng, 40, 900)))


def specks(rng: Generator) -> Picture:
    """Leaves, scales, beads and polka dots: one small shape, many times over."""
    flat = np.full((SIZE, SIZE), rng.integers(256), np.uint8)
    step = spread(rng, 9, 60)
    places = np.indices((int(SIZE / step) + 1,) * 2).reshape(2, -1).T * step
    places += rng.normal(0, step * spread(rng, 0.02, 0.8), places.shape)
    axes = rng.uniform(0.15, 0.7, 2) * step * np.exp(rng.normal(0, rng.uniform(0, 0.4), (len(places), 1)))
    turns = rng.normal(rng.uniform(0, 180), spread(rng, 3, 200), len(places))
    shades = rng.normal(255 * (flat[0, 0] < 128), spread(rng, 10, 150), len(places)).clip(0, 255)
    for place, size, turn, shade in zip(places.astype(int), axes.astype(int), turns, shades, strict=True):
        cv2.ellipse(flat, place.tolist(), size.tolist(), turn, 0, 360, [shade], -1)
    return flat


def sketch(rng: Generator) -> Picture:
    """Line art, stencils and animals' stripes."""
    field = waves(rng, int(spread(rng, 3, 20))) + clouds(rng) * spread(rng, 0.03, 0.6)
    flat = picture(128 + (np.sin(field * spread(rng, 1, 8)) + rng.uniform(-0.3, 0.9)) * spread(rng, 100, 1000))
    if rng.random() < 0.5:
        flat[:, SIZE // 2 :] = flat[:, SIZE // 2 - 1 :: -1]
    return flat


def look_alike(rng: Generator) -> Picture:
    makers = [barcode, text, sign, sign, tiles, blotches, clutter, emblem, sketch] * 2
    makers += [checkerboard, ideographs, fabric, wallpaper, specks, tiles]
    return makers[rng.integers(len(makers))](rng)


def mark(rng: Generator) -> Picture:
    makers = [emblem, emblem, sign, sign, sketch, ideographs, look_alike, look_alike]
    return makers[rng.integers(len(makers))](rng)


def background(rng: Generator) -> Picture:
    if rng.random() < 0.5:
        return clutter(rng) if rng.random() < 0.45 else ground(rng)
    makers = [fabric, fabric, blotches, blotches, text, text, tiles, tiles, ideographs, barcode, mosaic, wallpaper]
    makers += [specks, specks, specks, sketch, sign, blotches]
    flat = cv2.resize(makers[rng.integers(len(makers))](rng), (SIZE, SIZE))
    dark, light = (rng.uniform(0, 90), rng.uniform(150, 255)) if rng.random() < 0.6 else rng.uniform(0, 255, 2)
    return picture(dark + flat / 255 * (light - dark) + clouds(rng) * spread(rng, 1, 20))
