# SPDX-License-Identifier: LGPL-2.1-or-later
"""Grey pictures, and the random numbers and smooth noise that they are drawn from."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Picture = NDArray[np.uint8]
Field = NDArray[np.float32]

SIZE = 384


def picture(values: ArrayLike) -> Picture:
    return np.clip(values, 0, 255).astype(np.uint8)


def spread(rng: Generator, low: float, high: float) -> float:
    """A number between the two, with each octave as likely as another."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def waves(rng: Generator, cells: int, size: int = SIZE) -> Field:
    """Smooth noise with a deviation of about 1."""
    noise = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC), np.float32)


def clouds(rng: Generator) -> Field:
    decay = rng.uniform(0.5, 1.2)
    field = np.sum([waves(rng, 2**octave) * decay**octave for octave in range(1, 9)], 0, np.float32)
    return field / field.std()


def bent(rng: Generator, flat: Picture, reach: float) -> Picture:
    """As on cloth or crumpled paper: each point moves by about this share of the side."""
    size, cells = len(flat), int(rng.integers(3, 8))
    y, x = np.indices((size, size), np.float32)
    x, y = (axis + waves(rng, cells, size) * np.float32(reach * size) for axis in (x, y))
    return picture(cv2.remap(flat, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
