# SPDX-License-Identifier: LGPL-2.1-or-later
"""Flat QR codes, as people style, print and damage them."""

from dataclasses import dataclass

import cv2
import numpy as np
import segno
import textures
from fields import Picture, bent, picture, spread, waves
from lettering import paragraph, words
from numpy.random import Generator


@dataclass
class Code:
    flat: Picture  # with no quiet zone
    modules: int  # along a side


def _redraw_finders(rng: Generator, flat: Picture, count: int) -> None:
    """Solid whatever the other modules' style, and sometimes round."""
    module = len(flat) // count
    power = rng.choice([2, 4, 60], p=[0.05, 0.08, 0.87])
    offsets = np.abs(np.indices((7 * module,) * 2) + 0.5 - 3.5 * module) / module
    radius = (offsets**power).sum(0) ** (1 / power)
    finder = picture(((radius > 3.5) | (np.abs(radius - 2) < 0.5)) * 255)
    size = len(finder)
    flat[:size, :size] = flat[:size, -size:] = flat[-size:, :size] = finder


def _add_logo(rng: Generator, flat: Picture) -> None:
    side = len(flat)
    width = int(side * rng.uniform(0.15, 0.45))
    height = width
    if rng.random() < 0.3:  # a word
        width, height = int(side * rng.uniform(0.3, 0.95)), int(side * rng.uniform(0.12, 0.28))
    left, top = (side - width) // 2, (side - height) // 2
    if width == height and rng.random() < 0.25:
        left, top = int(rng.integers(left, side - width)), int(rng.integers(top, side - height))
    if rng.random() < 0.5:
        art = paragraph(rng, int(rng.integers(1, 3)), width / height)
    else:
        art = textures.clutter(rng)[: int(spread(rng, 30, 200)), : int(spread(rng, 30, 300))]
    art = picture(cv2.resize(art, (width, height)))
    y, x = np.indices((height, width))
    inside = np.hypot(x / width - 0.5, y / height - 0.5) < rng.choice([0.5, 1])
    flat[top : top + height, left : left + width][inside] = (art if rng.random() < 0.6 else 255 - art)[inside]


def _damage(rng: Generator, flat: Picture) -> None:
    """Scratches, scribbles and torn spots."""
    for _ in range(rng.integers(1, 5)):
        points = rng.uniform(0, len(flat), 2) + rng.normal(0, len(flat) * spread(rng, 0.02, 0.3), (4, 2))
        weight = int(len(flat) * spread(rng, 0.005, 0.07))
        cv2.polylines(flat, [points.astype(np.int32)], False, [int(rng.choice([0, 130, 255, 255]))], weight)


def code(rng: Generator) -> Code:
    version = int(spread(rng, 1.5, 11) if rng.random() < 0.86 else spread(rng, 7, 41))
    # A short text leaves regular padding.
    length = int((10 * version + 1.4 * version**2) * rng.uniform(0.05, 1)) + 1
    symbol = segno.make_qr(words(rng, length).encode(), version=version, mask=int(rng.integers(8)))
    dark = np.array(symbol.matrix, dtype=bool)
    flat = textures.modules(rng, dark)
    if rng.random() < 0.7:
        _redraw_finders(rng, flat, len(dark))
    if rng.random() < 0.18:
        _add_logo(rng, flat)
    if rng.random() < 0.08:
        _damage(rng, flat)
    return Code(worn(rng, flat), len(dark))


def other_symbol(rng: Generator) -> Code:
    """A grid that only its lack of finder patterns tells from a code."""
    dark = textures.block_grid(rng) if rng.random() < 0.4 else textures.other_matrix(rng)
    return Code(worn(rng, textures.modules(rng, dark)), max(dark.shape))


def _rolled(rng: Generator, flat: Picture) -> Picture:
    """As on a bottle or a cup."""
    side, turn, sag = len(flat), rng.uniform(0.4, 1.2), rng.uniform(-0.09, 0.09)
    y, x = np.indices(flat.shape, np.float32) / np.float32(side)
    across = 2 * x - 1
    x = np.arcsin(across * np.sin(turn)) / turn / 2 + 0.5
    y = (y - sag * across**2 + min(sag, 0)) / (1 - abs(sag))
    x, y = ((axis * side).astype(np.float32) for axis in (x, y))
    return picture(cv2.remap(flat, x, y, cv2.INTER_LINEAR, borderValue=[255]))


def worn(rng: Generator, flat: Picture) -> Picture:
    """Uneven ink and bent paper. Look-alikes get them too, or they would give a code away."""
    side = len(flat)
    flat = picture(cv2.resize(flat, (side, side), interpolation=cv2.INTER_AREA))
    if rng.random() < 0.2:
        fading = (waves(rng, int(spread(rng, 2, 100)), side) * 0.25 + 0.1).clip(0, 0.65)
        flat = picture(flat + (255 - flat) * fading)
    if rng.random() < 0.1:
        flat = _rolled(rng, flat) if rng.random() < 0.5 else _rolled(rng, flat.T.copy()).T.copy()
    return bent(rng, flat, spread(rng, 0.003, 0.018)) if rng.random() < 0.22 else flat
